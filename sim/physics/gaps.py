"""The distance between two hulls, and how far one can move before it meets the other.

Among all faces of both, take the one that the other hull is farthest outside of. If the hulls overlap, it
is the shortest way out. If not, the nearest points are on it and on the edge that faces it. So no search
is needed, and no length is squared.
"""

from __future__ import annotations

from typing import NamedTuple

from ..subset import never_inlined
from .fine import FAR, ONE, direction, div, dot, mul
from .hulls import ONE_WAY, SOLID, TWO_SIDED, Corner, Hull, height_over
from .limits import SLOP

TRUSTED = True

MISS = 2 * ONE  # the fraction of a sweep that meets nothing
TOUCH = ONE >> 18  # a sweep ends this near
_TIE = ONE >> 24
_MOST_ADVANCES = 48


class Gap(NamedTuple):
    """A negative distance is a depth. The normal points from the first hull, and (x, y) is on that one."""

    distance: int
    nx: int
    ny: int
    x: int
    y: int


class Facing(NamedTuple):
    """A face of one hull, and the ends of the other's edge as distances along that face and over it."""

    flipped: bool  # whether the face is the second hull's
    face: Corner
    length: int
    along_1: int
    over_1: int
    along_2: int
    over_2: int


def _farthest_face(a: Hull, b: Hull, dx: int, dy: int, most: int) -> tuple[int, int]:
    """How far the moved `b` is outside a face of `a`, and which face that is, if any beats `most`."""
    best = -1
    if len(a.corners) > 1:
        for at in range(len(a.corners)):
            face = a.corners[at]
            least = height_over(face, b.x + dx, b.y + dy)
            other = len(b.corners)
            while other > 0 and least > most:
                other -= 1
                corner = b.corners[other]
                least = min(least, height_over(face, corner.x + dx, corner.y + dy))
            if least > most:
                most = least
                best = at
    return most, best


def _after(hull: Hull, at: int) -> Corner:
    return hull.corners[at + 1 if at + 1 < len(hull.corners) else 0]


def _along(face: Corner, x: int, y: int) -> int:
    return dot(face.nx, y - face.y, face.ny, face.x - x)


def facing_from(a: Hull, at: int, b: Hull, dx: int, dy: int) -> Facing:
    """One face of `a`, and the edge of the moved `b` that is turned most toward it."""
    face = a.corners[at]
    end = _after(a, at)
    least = FAR
    edge = 0
    for other in range(len(b.corners)):
        agreement = dot(face.nx, b.corners[other].nx, face.ny, b.corners[other].ny)
        if agreement < least:
            least = agreement
            edge = other
    first, second = _after(b, edge), b.corners[edge]
    return Facing(
        False,
        face,
        _along(face, end.x, end.y),
        _along(face, first.x + dx, first.y + dy),
        height_over(face, first.x + dx, first.y + dy),
        _along(face, second.x + dx, second.y + dy),
        height_over(face, second.x + dx, second.y + dy),
    )


@never_inlined
def facing(a: Hull, b: Hull, dx: int, dy: int) -> Facing:
    """For two hulls that are not both circles, with `b` moved by (dx, dy)."""
    ours, our_face = _farthest_face(a, b, dx, dy, -FAR)
    _, their_face = _farthest_face(b, a, -dx, -dy, ours + _TIE)
    flipped = their_face >= 0
    if flipped:
        a, b, our_face, dx, dy = b, a, their_face, -dx, -dy
    found = facing_from(a, max(our_face, 0), b, dx, dy)
    face = found.face
    if flipped:
        face = Corner(face.x - dx, face.y - dy, face.nx, face.ny)
    return found._replace(flipped=flipped, face=face)


def _from_face(view: Facing, flat: bool) -> tuple[int, int, int, int]:
    """Where along the face the other hull is nearest, and from there the unit vector and the distance."""
    along = view.along_1
    over = view.over_1
    far_along = view.along_2
    far_over = view.over_2
    if far_over < over:
        along, over, far_along, far_over = far_along, far_over, along, over
    end = max(0, min(along, view.length))
    if end == along or over < (-_TIE if flat else 1):
        return along if over < 0 else end, 0, ONE, over
    if (far_along - end > 0) != (along - end > 0):  # the edge passes over the face's end
        if mul(far_over - over, div(abs(along - end), abs(along - far_along))) <= 4 * _TIE:
            return end, 0, ONE, over
    elif abs(far_along - end) < abs(along - end) and far_over - over <= 4 * _TIE:
        along = far_along
        over = far_over
    x, y, distance = direction(along - end, over)
    return end, x, y, distance


def gap_of(view: Facing, a: Hull, b: Hull) -> Gap:
    along, sideways, outward, distance = _from_face(view, len(a.corners) < 3 and len(b.corners) < 3)
    face = view.face
    nx = dot(face.nx, outward, face.ny, -sideways)
    ny = dot(face.ny, outward, face.nx, sideways)
    reach = distance - a.radius if view.flipped else a.radius
    x, y = face.x - mul(face.ny, along) + mul(nx, reach), face.y + mul(face.nx, along) + mul(ny, reach)
    sign = -1 if view.flipped else 1
    return Gap(distance - a.radius - b.radius, sign * nx, sign * ny, x, y)


def gap_of_circles(a: Hull, b: Hull, dx: int, dy: int) -> Gap:
    nx, ny, distance = direction(b.x + dx - a.x, b.y + dy - a.y)
    if distance == 0:
        nx, ny = 0, ONE
    return Gap(distance - a.radius - b.radius, nx, ny, a.x + mul(nx, a.radius), a.y + mul(ny, a.radius))


@never_inlined
def gap(a: Hull, b: Hull, dx: int, dy: int) -> Gap:
    """From `a` to `b`, which is moved by (dx, dy)."""
    if len(a.corners) == 1 and len(b.corners) == 1:
        return gap_of_circles(a, b, dx, dy)
    return gap_of(facing(a, b, dx, dy), a, b)


def is_behind(a: Hull, b: Hull) -> bool:
    """Whether `a` is a segment with one solid side, and the middle of `b` is on the other."""
    return a.form != SOLID and a.form != TWO_SIDED and height_over(a.corners[0], b.x, b.y) < -TOUCH


@never_inlined
def tolerance(dx: int, dy: int) -> int:
    """How near counts as touching, on a move this long."""
    return TOUCH + ((abs(dx) + abs(dy)) >> 26)


def sweep(a: Hull, b: Hull, dx: int, dy: int) -> tuple[int, Gap]:
    """The fraction of the move (dx, dy) after which `b` meets `a`, or `MISS`, and their gap there.

    Hulls that touch or overlap at the start meet at 0, unless the move does not take them deeper. The
    distance is a convex function of the fraction, so following its slope never goes too far.
    """
    size = abs(dx) + abs(dy)
    near = tolerance(dx, dy)
    fraction = 0
    found = Gap(FAR, 0, 0, 0, 0)
    if is_behind(a, b):
        return MISS, found
    if a.form != SOLID and a.form != TWO_SIDED and mul(a.corners[0].nx, dx) + mul(a.corners[0].ny, dy) >= 0:
        return MISS, found
    for _ in range(_MOST_ADVANCES):
        found = gap(a, b, mul(dx, fraction), mul(dy, fraction))
        closing = -mul(found.nx, dx) - mul(found.ny, dy)
        if closing <= size >> 24 or (a.form == ONE_WAY and found.distance < -2 * SLOP):
            return MISS, found
        if found.distance <= near:
            break
        fraction += div(found.distance - near // 2, closing)
        if fraction > ONE:
            return MISS, found
    return fraction, found
