"""Where a body is in the engine's numbers, and its shapes with it."""

from __future__ import annotations

from typing import NamedTuple

from ..subset import never_inlined
from .fine import ONE, mul, rotation, rounded, turned
from .hulls import SOLID, Corner, Hull, new_hull
from .limits import MAX_ANGLE, MAX_PLACE, TOO_FAR, shift_of, within
from .rows import NORMAL_BITS, Body, Shape

TRUSTED = True


class Pose(NamedTuple):
    x: int
    y: int
    angle: int
    cos: int
    sin: int


def own_frame() -> Pose:
    return Pose(0, 0, 0, ONE, 0)


def pose_of(body: Body, unit: int) -> Pose:
    """The pose that the last step left, but for what the game has written since."""
    inner = body.inner
    shift = shift_of(unit)
    x = body.pos.x.raw
    y = body.pos.y.raw
    angle = body.angle.raw
    if not within(x, y, MAX_PLACE * unit << 16) or not within(angle, 0, MAX_ANGLE << 16):
        raise ValueError(f"the body {body.handle}: {TOO_FAR}")
    x = inner.x if rounded(inner.x, shift) == x else x << shift
    y = inner.y if rounded(inner.y, shift) == y else y << shift
    if rounded(inner.angle, 16) == angle:
        return Pose(x, y, inner.angle, inner.cos, inner.sin)
    cos, sin = rotation(angle << 16)
    return Pose(x, y, angle << 16, cos, sin)


def in_world(pose: Pose, x: int, y: int) -> tuple[int, int]:
    across, up = turned(x, y, pose.cos, pose.sin)
    return pose.x + across, pose.y + up


def in_frame(pose: Pose, x: int, y: int) -> tuple[int, int]:
    return turned(x - pose.x, y - pose.y, pose.cos, -pose.sin)


def extent(shape: Shape, pose: Pose, shift: int) -> tuple[int, int, int, int]:
    """The middle and the half sides of an upright box around a shape."""
    inner = shape.inner
    x, y = in_world(pose, inner.x << shift, inner.y << shift)
    cos, sin = abs(pose.cos), abs(pose.sin)
    half_x = inner.half_x << shift
    half_y = inner.half_y << shift
    radius = inner.radius << shift
    return x, y, mul(half_x, cos) + mul(half_y, sin) + radius, mul(half_x, sin) + mul(half_y, cos) + radius


def _normal(shape: Shape, at: int, pose: Pose) -> tuple[int, int]:
    return turned(shape.inner.nxs[at] << NORMAL_BITS, shape.inner.nys[at] << NORMAL_BITS, pose.cos, pose.sin)


@never_inlined
def placed_hull(shape: Shape, pose: Pose, shift: int) -> Hull:
    inner = shape.inner
    middle_x, middle_y = in_world(pose, inner.x << shift, inner.y << shift)
    hull = new_hull(middle_x, middle_y, inner.radius << shift)
    for at in range(inner.corners if inner.form == SOLID else 2):
        x, y = in_world(pose, inner.xs[at] << shift, inner.ys[at] << shift)
        nx, ny = _normal(shape, at, pose)
        hull.corners.append(Corner(x, y, nx, ny))
    if inner.form != SOLID:
        hull.form = inner.form
        hull.before = _normal(shape, 2, pose)
        hull.after = _normal(shape, 3, pose)
    return hull
