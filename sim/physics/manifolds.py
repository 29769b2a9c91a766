"""The one or two points at which two hulls press on each other."""

from __future__ import annotations

from typing import NamedTuple

from ..subset import never_inlined
from .fine import ONE, div, dot, mul
from .gaps import Facing, Gap, facing, facing_from, gap_of, gap_of_circles, is_behind
from .hulls import ONE_WAY, SOLID, Hull, height_over
from .limits import SLOP

TRUSTED = True

_SAME_WAY = ONE - (ONE >> 11)  # the cosine of about two degrees
_LEAN = ONE >> 14  # the sine of an angle that is only rounding


class Point(NamedTuple):
    """Half way between the two surfaces, which are `gap` apart."""

    x: int
    y: int
    gap: int


class Manifold(NamedTuple):
    """The normal points from the first hull to the second. With one point, both are the same."""

    points: int
    nx: int
    ny: int
    first: Point
    second: Point


def apart() -> Manifold:
    return Manifold(0, 0, 0, Point(0, 0, 0), Point(0, 0, 0))


def single(found: Gap) -> Manifold:
    half = found.distance >> 1
    point = Point(found.x + mul(found.nx, half), found.y + mul(found.ny, half), found.distance)
    return Manifold(1, found.nx, found.ny, point, point)


def _point(view: Facing, along: int, over: int, own_radius: int, other_radius: int) -> Point:
    face = view.face
    out = (over + own_radius - other_radius) >> 1
    x = face.x + dot(face.ny, -along, face.nx, out)
    y = face.y + dot(face.nx, along, face.ny, out)
    return Point(x, y, over - own_radius - other_radius)


@never_inlined
def _clipped(view: Facing, a: Hull, b: Hull) -> Manifold:
    """The ends of the part of the edge that is over the face. Nothing, if that part is very short."""
    low, high = max(view.along_1, 0), min(view.along_2, view.length)
    if high - low < SLOP:
        return apart()
    low_over, high_over = view.over_1, view.over_2
    if low_over != high_over and (low != view.along_1 or high != view.along_2):
        slope = div(high_over - low_over, view.along_2 - view.along_1)
        low_over += mul(slope, low - view.along_1)
        high_over += mul(slope, high - view.along_2)
    own, other = (b.radius, a.radius) if view.flipped else (a.radius, b.radius)
    first, second = _point(view, low, low_over, own, other), _point(view, high, high_over, own, other)
    if view.flipped:
        return Manifold(2, -view.face.nx, -view.face.ny, second, first)
    return Manifold(2, view.face.nx, view.face.ny, first, second)


def _of_hulls(a: Hull, b: Hull, dx: int, dy: int, margin: int) -> Manifold:
    if len(a.corners) == 1 and len(b.corners) == 1:
        found = gap_of_circles(a, b, dx, dy)
        return single(found) if found.distance <= margin else apart()
    view = facing(a, b, dx, dy)
    if min(view.over_1, view.over_2) - a.radius - b.radius > margin:
        return apart()
    found = gap_of(view, a, b)
    if found.distance > margin:
        return apart()
    if abs(mul(found.nx, view.face.nx) + mul(found.ny, view.face.ny)) > _SAME_WAY:
        both = _clipped(view, a, b)
        if both.points and min(both.first.gap, both.second.gap) <= found.distance + SLOP:
            return both
    return single(found)


@never_inlined
def _smoothed(found: Manifold, a: Hull, b: Hull, dx: int, dy: int, margin: int) -> Manifold:
    """A segment's manifold, without the push that its end would give where the chain goes on."""
    side = 0 if height_over(a.corners[0], b.x, b.y) >= 0 else 1
    face = a.corners[side]
    lean = mul(face.nx, found.ny) - mul(face.ny, found.nx)  # toward the face's end, if positive
    upright = mul(face.nx, found.nx) + mul(face.ny, found.ny)
    if abs(lean) < _LEAN and upright > 0:
        return found
    toward = 1 if lean > 0 else -1
    next_x, next_y = a.after if (lean > 0) == (side == 0) else a.before
    if side:
        next_x, next_y = -next_x, -next_y
    if next_x == 0 and next_y == 0:
        return found if a.form != ONE_WAY or upright > ONE // 2 else apart()
    if abs(lean) >= _LEAN and toward * (mul(face.nx, next_y) - mul(face.ny, next_x)) > _LEAN:
        # The chain bends away. Around its corner, the push may turn as far as the next segment's normal.
        beyond = toward * (mul(next_x, found.ny) - mul(next_y, found.nx)) > _LEAN
        return apart() if beyond else found
    flat = _clipped(facing_from(a, side, b, dx, dy), a, b)
    return flat if min(flat.first.gap, flat.second.gap) <= margin else apart()


@never_inlined
def manifold(a: Hull, b: Hull, dx: int, dy: int, margin: int) -> Manifold:
    """For hulls that are within the margin once `b` is moved by (dx, dy). Only `a` may be a segment."""
    if is_behind(a, b):
        return apart()
    found = _of_hulls(a, b, dx, dy, margin)
    if found.points and a.form != SOLID:
        return _smoothed(found, a, b, dx, dy, margin)
    return found
