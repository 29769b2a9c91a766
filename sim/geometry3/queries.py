"""Rays, casts and overlaps. Each checks its arguments, and hands them to a kernel as figures."""

from __future__ import annotations

from typing import NamedTuple

from ..compiler.entry import linked
from ..numbers.arrays import IntArray
from ..numbers.fixed import Fixed
from ..numbers.vec3 import Vec3, raws_of, vector3
from .crossings import crossing
from .gaps import NO_HIT, Gap, advance, gap, sweep
from .hulls import Hull, exact_cross, segment_hull
from .mesh import Mesh
from .pieces import corners_of, hull_of, next_piece, number_of, reach_of, search, shorten
from .shapes import (
    MANY,
    MESH,
    Figure,
    One,
    Round,
    Target,
    check_move,
    check_point,
    figure_of,
    moving_figure,
    one_figure,
)
from .triples import (
    EXTRA_BITS,
    FAR,
    SLACK,
    STEP,
    ZERO,
    Triple,
    as_lengths,
    as_unit_vector,
    as_vector,
    dot,
    measured,
    minus,
    nearest_raw,
    negated,
    over,
    scaled,
    times,
)

COMPILABLE = True


class Hit(NamedTuple):
    """Where a ray or a cast first touched its target, and the unit vector that points out of that there.

    Examples:
        >>> hit = geometry3.raycast(Vec3(0, 0, 0), Vec3(8, 0, 0), geometry3.Sphere(Vec3(5, 0, 0), 1))
        >>> hit.point, hit.normal, hit.fraction
        (Vec3(4, 0, 0), Vec3(-1, 0, 0), Fixed("0.5"))
    """

    number: int
    """The triangle's index in a mesh, the shape's index among many, or 0 for one shape."""
    point: Vec3
    normal: Vec3
    distance: Fixed
    """How far the ray or the shape had come."""
    fraction: Fixed
    """The same as a share of the whole way, rounded down."""


def _is_earlier(found: Gap, number: int, best: Gap, best_number: int) -> bool:
    """Two contacts that only rounding tells apart go by their numbers."""
    if abs(found.distance - best.distance) <= SLACK:
        return number < best_number
    return found.distance < best.distance


def _hit(start: Vec3, length: int, number: int, contact: Gap) -> Hit | None:
    if number < 0:
        return None
    distance = max(contact.distance, 0)
    return Hit(
        number,
        start + as_vector(contact.point),
        as_unit_vector(contact.normal),
        Fixed.from_raw(nearest_raw(distance)),
        Fixed.from_raw(min(over(distance + (SLACK >> 2), length) >> 44, 0xFFFF)),
    )


def _ray_to_triangle(start: Triple, motion: Triple, way: Triple, length: int, mesh: Mesh, piece: int) -> Gap:
    a, b, c = corners_of(mesh._words, piece)
    share = crossing(motion, minus(a, start), minus(b, start), minus(c, start))
    if share < 0:
        return NO_HIT
    normal = measured(exact_cross(minus(b, a), minus(c, a)))[0]
    distance = times(length, share)
    return Gap(distance, negated(normal) if dot(normal, way) > 0 else normal, scaled(way, distance))


def _ray_to_hull(way: Triple, length: int, hull: Hull) -> Gap:
    point = segment_hull(ZERO, ZERO, 0)
    if gap(point, ZERO, hull, 0).distance < -SLACK:
        return NO_HIT
    found = advance(point, ZERO, way, length, hull, 0)
    if found.normal == ZERO or found.distance > length - STEP // 2:  # it runs away, or only ends there
        return NO_HIT
    return Gap(found.distance, found.normal, scaled(way, found.distance))


@linked()
def _raycast(start: Vec3, motion: Vec3, target: Figure) -> Hit | None:
    origin = raws_of(start)
    way, length = measured(as_lengths(motion))
    line = search(target, origin, raws_of(motion), ZERO)
    best = NO_HIT
    best_number = -1
    while length and (piece := next_piece(line, target)) >= 0:
        if target.form == MESH:
            found = _ray_to_triangle(origin, raws_of(motion), way, length, target.mesh, piece)
        else:
            found = _ray_to_hull(way, length, hull_of(target, piece, origin))
        if found.distance < FAR and _is_earlier(found, number_of(target, piece), best, best_number):
            best = found
            best_number = number_of(target, piece)
            shorten(line, over(best.distance, length))
    return _hit(start, length, best_number, best)


@linked()
def _cast(shape: Figure, motion: Vec3, target: Figure) -> Hit | None:
    origin = raws_of(shape.pos)
    hull = hull_of(shape, 0, origin)
    way, length = measured(as_lengths(motion))
    line = search(target, origin, raws_of(motion), reach_of(shape))
    best = NO_HIT
    best_number = -1
    while length and (piece := next_piece(line, target)) >= 0:
        found = sweep(hull, ZERO, way, length, hull_of(target, piece, origin), SLACK)
        if found.distance < FAR and _is_earlier(found, number_of(target, piece), best, best_number):
            best = found
            best_number = number_of(target, piece)
            shorten(line, over(max(best.distance, 0), length))
    return _hit(shape.pos, length, best_number, best)


def _rounded_outward(length: int) -> int:
    raw = (abs(length) + STEP - 1 - (SLACK >> 2)) >> EXTRA_BITS
    return -raw if length < 0 else raw


@linked()
def _overlapped(shape: Figure, target: Figure) -> tuple[IntArray, Vec3]:
    """The numbers of the pieces that a shape overlaps, and its way out of the deepest."""
    origin = raws_of(shape.pos)
    hull = hull_of(shape, 0, origin)
    area = search(target, origin, ZERO, reach_of(shape))
    numbers = []
    deepest = Gap(0, ZERO, ZERO)
    deepest_number = -1
    while (piece := next_piece(area, target)) >= 0:
        found = gap(hull, ZERO, hull_of(target, piece, origin), 0)
        if found.distance < -SLACK:
            numbers.append(number_of(target, piece))
            if _is_earlier(found, numbers[-1], deepest, deepest_number):
                deepest = found
                deepest_number = numbers[-1]
    x, y, z = scaled(deepest.normal, -deepest.distance)
    return IntArray(sorted(numbers)), vector3(_rounded_outward(x), _rounded_outward(y), _rounded_outward(z))


def raycast(start: Vec3, end: Vec3, target: Target) -> Hit | None:
    """The first shape or triangle that the line from `start` to `end` enters, or None.

    A shape that holds the start is passed over, so a shooter does not hit itself. So is one that the
    ray touches only with its end. A tie goes to the lower index.

    Examples:
        >>> geometry3.raycast(Vec3(0, 0, 0), Vec3(8, 0, 0), geometry3.Sphere(Vec3(5, 0, 0), 1)).distance
        Fixed(4)
    """
    if not isinstance(start, Vec3) or not isinstance(end, Vec3):
        raise TypeError("raycast takes one ray, from a Vec3 to a Vec3")
    motion = end - start
    check_point(start)
    check_move(motion)
    return _raycast(start, motion, figure_of(target))


def cast(shape: Round, motion: Vec3, target: Target) -> Hit | None:
    """The first shape or triangle that a sphere or a capsule runs into as it moves, or None.

    One that it touches or overlaps at the start is hit, at distance 0, only if it moves deeper.

    Examples:
        >>> ball = geometry3.Sphere(Vec3(0, 0, 0), 1)
        >>> geometry3.cast(ball, Vec3(8, 0, 0), geometry3.Box(Vec3(5, 0, 0), Vec3(1, 1, 1))).distance
        Fixed(3)
    """
    return _cast(moving_figure(shape, motion), motion, figure_of(target))


def overlapping(shape: One, target: Target) -> IntArray:
    """The indices of the triangles or shapes that a shape overlaps, ascending. Touching does not count.

    Examples:
        >>> coins = geometry3.Sphere(rt.Vec3Array([0, 5, 1], [0, 0, 0], [0, 0, 0]), 1)
        >>> geometry3.overlapping(geometry3.Sphere(Vec3(0, 0, 0), 1), coins).tolist()
        [0, 2]
    """
    return _overlapped(one_figure(shape), figure_of(target))[0]


def overlaps(a: One, b: One | Mesh) -> bool:
    """Whether a shape overlaps another, or any triangle of a mesh. Touching does not count.

    Examples:
        >>> geometry3.overlaps(geometry3.Sphere(Vec3(0, 0, 0), 2), geometry3.Sphere(Vec3(3, 0, 0), 2))
        True
    """
    target = figure_of(b)
    if target.form == MANY:
        raise TypeError("overlaps compares two shapes; for many, use overlapping")
    return len(_overlapped(one_figure(a), target)[0]) > 0


def separation(a: One, b: Target) -> Vec3:
    """The shortest move of `a` that ends its overlap with `b`, or (0, 0, 0) if there is none.

    With a mesh or many shapes, it is the way out of the one that `a` is deepest in.

    Examples:
        >>> geometry3.separation(geometry3.Sphere(Vec3(0, 0, 0), 2), geometry3.Sphere(Vec3(3, 0, 0), 2))
        Vec3(-1, 0, 0)
    """
    return _overlapped(one_figure(a), figure_of(b))[1]


vars(raycast)["_kernels"] = (_raycast,)
vars(cast)["_kernels"] = (_cast,)
for _query in (overlapping, overlaps, separation):
    vars(_query)["_kernels"] = (_overlapped,)
