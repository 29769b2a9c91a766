"""Making a joint, and checking its settings."""

from __future__ import annotations

from typing import NamedTuple

from ...errors import PoolFull, StaleError
from ...numbers.fixed import Fixed
from ...numbers.vec2 import Vec2
from ..building import GONE
from ..fine import direction, length, rounded, turned
from ..limits import (
    MAX_FACTOR,
    MAX_OFFSET,
    MAX_PLACE,
    MAX_REACH,
    MAX_SPEED,
    MAX_SPIN,
    TOO_FAR,
    shift_of,
    within,
)
from ..poses import Pose, in_frame, pose_of
from ..rows import Body, JointKind, Kind
from ..state import SpaceState

TRUSTED = True

_MAX_MOTOR_FORCE = 1 << 56


class Placing(NamedTuple):
    """A joint's kind, and its anchors and axis in the world."""

    kind: JointKind
    at_a: Vec2
    at_b: Vec2
    axis: Vec2


class Tuning(NamedTuple):
    """The settings of a joint that may change, as raw values."""

    limited: bool
    lower: int
    upper: int
    hertz: int
    damping: int
    rest: int
    motor_speed: int
    motor_force: int


def is_angular(kind: JointKind) -> bool:
    """Whether the joint's position is an angle."""
    return kind == JointKind.REVOLUTE or kind == JointKind.WELD


def check_tuning(kind: JointKind, tuning: Tuning, unit: int) -> None:
    if not within(tuning.lower, tuning.upper, MAX_OFFSET) or not within(tuning.rest, 0, MAX_OFFSET):
        raise ValueError("a joint's limits and rest must be within ±32,767")
    if tuning.limited and tuning.lower > tuning.upper:
        raise ValueError("a joint's lower limit cannot be above its upper one")
    if not (0 <= tuning.hertz <= MAX_FACTOR << 16 and 0 <= tuning.damping <= MAX_FACTOR << 16):
        raise ValueError("a joint's hertz and damping must be from 0 to 1,000")
    fastest = MAX_SPIN if is_angular(kind) or kind == JointKind.WHEEL else MAX_SPEED * unit
    if not within(tuning.motor_speed, 0, fastest << 16):
        raise ValueError("a joint's motor_speed must be within 400 radians or 1,000 metres a second")
    if not 0 <= tuning.motor_force <= _MAX_MOTOR_FORCE:
        raise ValueError("a joint's motor_force must be from 0 to 1e12; motor_speed gives the direction")


def _anchor(body: Body, pose: Pose, at: Vec2, unit: int) -> tuple[int, int]:
    shift = shift_of(unit)
    if not within(at.x.raw, at.y.raw, MAX_PLACE * unit << 16):
        raise ValueError(TOO_FAR)
    x, y = in_frame(pose, at.x.raw << shift, at.y.raw << shift)
    if body.kind == Kind.DYNAMIC and not within(x, y, MAX_REACH * unit << 16 << shift):
        raise ValueError("a joint's anchor must be within 1,000 metres of a dynamic body")
    return x, y


def join(space: SpaceState, first: int, second: int, placing: Placing, tuning: Tuning, collide: bool) -> int:
    a = space.bodies.get(first)
    b = space.bodies.get(second)
    unit = space.inner.unit
    if a is None or b is None:
        raise StaleError(GONE)
    if first == second:
        raise ValueError("a joint needs two different bodies")
    pose_a, pose_b = pose_of(a, unit), pose_of(b, unit)
    a_x, a_y = _anchor(a, pose_a, placing.at_a, unit)
    b_x, b_y = _anchor(b, pose_b, placing.at_b, unit)
    axis_x, axis_y, size = direction(placing.axis.x.raw, placing.axis.y.raw)
    if size == 0:
        raise ValueError("a joint's axis cannot be (0, 0)")
    apart = placing.at_b - placing.at_a
    rest = rounded(length(apart.x.raw << 8, apart.y.raw << 8), 8)
    check_tuning(placing.kind, tuning._replace(rest=rest), unit)
    if space.joints.free == 0:
        raise PoolFull(
            f"the space is full at {space.joints.capacity} joints; raise physics.space(joints=...)"
        )
    joint = space.joints.spawn(a=first, b=second, kind=placing.kind, collide=collide, limited=tuning.limited)
    joint.lower = Fixed.from_raw(tuning.lower)
    joint.upper = Fixed.from_raw(tuning.upper)
    joint.hertz = Fixed.from_raw(tuning.hertz)
    joint.damping = Fixed.from_raw(tuning.damping)
    joint.rest = joint.position = Fixed.from_raw(rest)
    joint.motor_speed = Fixed.from_raw(tuning.motor_speed)
    joint.motor_force = Fixed.from_raw(tuning.motor_force)
    inner = joint.inner
    inner.a_x, inner.a_y = a_x, a_y
    inner.b_x, inner.b_y = b_x, b_y
    inner.axis_x, inner.axis_y = turned(axis_x, axis_y, pose_a.cos, -pose_a.sin)
    inner.angle = pose_b.angle - pose_a.angle
    return int(joint.handle)
