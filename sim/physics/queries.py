"""Rays, casts and overlaps. They look at every shape where its body is now, and change nothing."""

from __future__ import annotations

from typing import NamedTuple

from ..numbers.fixed import Fixed
from ..numbers.vec2 import Vec2, vector
from ..schema.handles import Handle
from ..subset import never_inlined
from .figures import Figure
from .fine import FAR, ONE, direction, mul, rounded, turned
from .gaps import TOUCH, Gap, gap, is_behind, sweep, tolerance
from .hulls import TILE_EDGE, Hull, bounds, hull_of
from .limits import MAX_OFFSET, MAX_PLACE, TOO_FAR, TOO_LONG, shift_of, within
from .poses import extent, in_frame, placed_hull, pose_of
from .rows import NORMAL_BITS, Body, Shape
from .state import SpaceState

TRUSTED = True


class Hit(NamedTuple):
    """Where a ray or a cast shape first touches a shape, and the unit vector that points out of that.

    Examples:
        >>> wall = space.add(rt.Box(Vec2(5, 0), Vec2(1, 9)), kind="static")
        >>> hit = space.raycast(Vec2(0, 0), Vec2(8, 0))
        >>> hit.point, hit.normal, hit.fraction
        (Vec2(4, 0), Vec2(-1, 0), Fixed("0.5"))
    """

    body: Handle[Body]
    shape: Handle[Shape]
    point: Vec2
    normal: Vec2
    distance: Fixed
    """How far the ray or the shape has gone."""
    fraction: Fixed
    """The same as a part of the whole way, to the nearest step."""


class Overlap(NamedTuple):
    """A shape that a probe overlaps. Moving the probe by `normal * depth` frees it.

    Examples:
        >>> wall = space.add(rt.Box(Vec2(5, 0), Vec2(1, 9)), kind="static")
        >>> [overlap.normal * overlap.depth for overlap in space.overlapping(rt.Circle(Vec2(3, 0), 2))]
        [Vec2(-1, 0)]
    """

    body: Handle[Body]
    shape: Handle[Shape]
    point: Vec2
    """On the shape's surface."""
    normal: Vec2
    depth: Fixed
    """Negative for a shape that is only within the margin."""


class Filter(NamedTuple):
    mask: int
    ignore: int
    sensors: bool


class Candidate(NamedTuple):
    body: Handle[Body]
    shape: Handle[Shape]
    hull: Hull


class Finding(NamedTuple):
    """What a hit and an overlap are made from."""

    body: Handle[Body]
    shape: Handle[Shape]
    point: Vec2
    normal: Vec2
    distance: Fixed
    fraction: int


class Search(NamedTuple):
    """A figure to move, or with no motion and `overlaps` set, to look around."""

    figure: Figure
    angle: Fixed
    motion: Vec2
    margin: Fixed
    overlaps: bool
    only_first: bool
    filter: Filter


def _passes(shape: Shape, wanted: Filter) -> bool:
    return (
        shape.layer & wanted.mask != 0
        and shape.body != wanted.ignore
        and (wanted.sensors or not shape.sensor)
    )


@never_inlined
def _candidates(
    space: SpaceState, probe: Hull, dx: int, dy: int, margin: int, wanted: Filter
) -> list[Candidate]:
    """The shapes whose boxes come near the probe's as that moves."""
    unit = space.inner.unit
    shift = shift_of(unit)
    left, low, right, high = bounds(probe)
    own_x, own_y = (right - left) // 2 + margin, (high - low) // 2 + margin
    middle_x, middle_y = (left + right + dx) // 2, (low + high + dy) // 2
    wide = own_x + abs(dx) // 2
    tall = own_y + abs(dy) // 2
    along_x, along_y, _ = direction(dx, dy)
    found = []
    for shape in space.shapes:
        body = space.bodies.get(shape.body)
        if body is None or not _passes(shape, wanted):
            continue
        reach = (body.inner.reach.raw + 2) << shift
        if (
            abs(body.pos.x.raw - (middle_x >> shift)) > (wide + reach) >> shift
            or abs(body.pos.y.raw - (middle_y >> shift)) > (tall + reach) >> shift
        ):
            continue
        pose = pose_of(body, unit)
        x, y, half_x, half_y = extent(shape, pose, shift)
        x, y = x - middle_x, y - middle_y
        if abs(x) > wide + half_x or abs(y) > tall + half_y:
            continue
        aside = abs(mul(x, along_y) - mul(y, along_x))
        if aside <= mul(own_x + half_x, abs(along_y)) + mul(own_y + half_y, abs(along_x)):
            found.append(Candidate(shape.body, shape.inner.whole, placed_hull(shape, pose, shift)))
    return found


def _finding(
    body: Handle[Body], shape: Handle[Shape], at: Gap, way: int, fraction: int, shift: int
) -> Finding:
    point = vector(rounded(at.x, shift), rounded(at.y, shift))
    normal = vector(rounded(at.nx, 16), rounded(at.ny, 16))
    return Finding(body, shape, point, normal, Fixed.from_raw(rounded(way, shift)), fraction)


def _insert(found: list[Finding], new: Finding, only_first: bool) -> None:
    """Keep them nearest first. A tie goes to the older shape."""
    if not only_first or len(found) == 0:
        found.append(new)
    elif new.fraction >= found[0].fraction:
        return
    at = len(found) - 1
    while at > 0 and found[at - 1].fraction > new.fraction:
        found[at] = found[at - 1]
        at -= 1
    found[at] = new


@never_inlined
def _way_out(space: SpaceState, first: Shape, probe: Hull) -> Gap:
    """From the nearest edge of a tile map that is straight across from the probe's middle.

    If the middle is behind that edge, it is inside the tiles. Otherwise the gap's distance is `FAR`.
    """
    unit = space.inner.unit
    nearest = FAR
    way = Gap(FAR, 0, 0, 0, 0)
    shift = shift_of(unit)
    body = space.bodies.get(first.body)
    if body is None:
        return way
    pose = pose_of(body, unit)
    x, y = in_frame(pose, probe.x, probe.y)
    for shape in space.shapes:
        edge = shape.inner
        if edge.whole != first.inner.whole:
            continue
        nx, ny = edge.nxs[0] << NORMAL_BITS, edge.nys[0] << NORMAL_BITS
        over, along = turned(x - (edge.xs[0] << shift), y - (edge.ys[0] << shift), nx, -ny)
        _, beyond = turned(x - (edge.xs[1] << shift), y - (edge.ys[1] << shift), nx, -ny)
        if along >= 0 >= beyond and abs(over) < nearest:
            nearest = abs(over)
            nx, ny = turned(nx, ny, pose.cos, pose.sin)
            way = Gap(
                over if over < -TOUCH else FAR, nx, ny, probe.x - mul(nx, over), probe.y - mul(ny, over)
            )
    if way.distance == FAR:
        return way
    deepest = 0
    for corner in probe.corners:
        deepest = min(deepest, mul(way.nx, corner.x - probe.x) + mul(way.ny, corner.y - probe.y))
    return way._replace(distance=way.distance + deepest - probe.radius)


@never_inlined
def _add_buried(space: SpaceState, probe: Hull, wanted: Filter, found: list[Finding]) -> None:
    """A tile map is only an outline, which a probe may be wholly inside."""
    for shape in space.shapes:
        if shape.inner.form == TILE_EDGE and shape.inner.whole == shape.handle and _passes(shape, wanted):
            way = _way_out(space, shape, probe)
            if way.distance != FAR:
                shift = shift_of(space.inner.unit)
                found.append(_finding(shape.body, shape.inner.whole, way, way.distance, 0, shift))


def _goes_in(at: Gap, fraction: int, dx: int, dy: int) -> bool:
    """Whether the rest of a move leads past the surface that it has met. One that ends there does not."""
    closing = -mul(at.nx, dx) - mul(at.ny, dy)
    return mul(closing, ONE - fraction) - max(at.distance, 0) > tolerance(dx, dy)


def search(space: SpaceState, query: Search) -> tuple[Finding, ...]:
    unit = space.inner.unit
    figure = query.figure
    motion = query.motion
    shift = shift_of(unit)
    if not within(figure.pos.x.raw, figure.pos.y.raw, MAX_PLACE * unit << 16):
        raise ValueError(TOO_FAR)
    if not within(motion.x.raw, motion.y.raw, MAX_OFFSET) or not 0 <= query.margin.raw <= MAX_OFFSET:
        raise ValueError(TOO_LONG)
    probe = hull_of(figure, query.angle.raw, shift)
    is_point = len(probe.corners) == 1 and probe.radius == 0
    dx = motion.x.raw << shift
    dy = motion.y.raw << shift
    margin = query.margin.raw << shift
    found: list[Finding] = []
    if query.overlaps:
        _add_buried(space, probe, query.filter, found)
    for body, shape, hull in _candidates(space, probe, dx, dy, margin + 4 * TOUCH, query.filter):
        if query.overlaps:
            at = gap(hull, probe, 0, 0)
            if rounded(at.distance, shift) < query.margin.raw and not is_behind(hull, probe):
                found.append(_finding(body, shape, at, at.distance, 0, shift))
            continue
        fraction, at = sweep(hull, probe, dx, dy)
        starts_inside = is_point and fraction == 0 and at.distance < -TOUCH
        if fraction <= ONE and not starts_inside and _goes_in(at, fraction, dx, dy):
            way = mul(direction(dx, dy)[2], fraction)
            _insert(found, _finding(body, shape, at, way, fraction, shift), query.only_first)
    return tuple(found)


def corners(space: SpaceState, handle: int) -> tuple[Vec2, ...]:
    found = []
    shape = space.shapes.get(handle)
    unit = space.inner.unit
    if shape is not None:
        body = space.bodies.get(shape.body)
        shift = shift_of(unit)
        if body is not None:
            for corner in placed_hull(shape, pose_of(body, unit), shift).corners:
                found.append(vector(rounded(corner.x, shift), rounded(corner.y, shift)))
    return tuple(found)
