"""`Solid`: a body for the length of one step. Loading it, moving it, and storing it again."""

from __future__ import annotations

from dataclasses import dataclass

from ..numbers.fixed import Fixed
from ..numbers.vec2 import vector
from ..storage.places import row_at
from ..subset import never_inlined
from . import limits
from .fine import ONE, PI, div, limited, mul, rotation, rounded, turned
from .limits import MAX_FACTOR, MAX_SPIN, within
from .poses import Pose, in_world, pose_of
from .rows import Body, Kind
from .state import SpaceState

TRUSTED = True

_SUBSTEP_RATE = 240
_GENTLE_GRAVITY = 15  # under more, a tower needs the stiffer contacts that twice the rate gives
_WRAP_ANGLE = (limits.MAX_ANGLE // 8) * 2 * PI  # whole turns


@dataclass(slots=True)
class Clock:
    """What is the same for every body in a step, in the engine's numbers."""

    unit: int
    shift: int
    fps: int
    substeps: int
    rate: int  # substeps a second
    frame_time: int
    substep_time: int
    top_speed: int
    slow_speed: int  # below which a body may sleep
    gravity_x: int
    gravity_y: int
    wakes_all: bool  # whether gravity has changed, or sleep is off


@dataclass(slots=True)
class Solid:
    # What the solver changes: the velocity, and how far the centre has moved and turned in this step.
    vx: int
    vy: int
    spin: int
    dx: int
    dy: int
    turn: int
    # Where the step began.
    pose: Pose
    x: int  # of the centre
    y: int
    place: int  # of its row
    kind: Kind
    active: bool  # whether it moves, or the game has just changed it: only these look for contacts
    island: int  # zero unless it is asleep
    rest: int
    reach: int  # of its shapes, from its centre, at most
    top_spin: int  # at which its farthest point moves at the top speed
    # Set only if it is dynamic and awake.
    mass: int = 0  # the raw value of a Fixed
    turning: int = 0  # the mass over the inertia
    gain_x: int = 0  # what a substep adds to the velocity
    gain_y: int = 0
    gain_spin: int = 0
    drag: int = ONE  # and what it multiplies it by
    spin_drag: int = ONE
    pressed: bool = False  # whether it is being squeezed deep into something that does not yield
    first_joint: int = -1  # of those that keep it from colliding with another body


def clock_of(space: SpaceState, fps: int) -> Clock:
    unit = space.inner.unit
    gravity = space.gravity
    if not within(gravity.x.raw, gravity.y.raw, limits.MAX_GRAVITY * unit << 16):
        raise ValueError(limits.BAD_GRAVITY)
    shift = limits.shift_of(unit)
    fps = max(fps, 1)
    is_gentle = within(gravity.x.raw, gravity.y.raw, _GENTLE_GRAVITY * unit << 16)
    substeps = space.substeps or (_SUBSTEP_RATE * (1 if is_gentle else 2) + fps - 1) // fps
    rate = fps * substeps
    metre = unit << 16 << shift
    speeds = limits.MAX_SPEED * metre, metre // 20
    gravity_x, gravity_y = gravity.x.raw << shift, gravity.y.raw << shift
    wakes_all = not space.sleep or gravity != space.inner.gravity
    times = ONE // fps, ONE // rate
    return Clock(unit, shift, fps, substeps, rate, *times, *speeds, gravity_x, gravity_y, wakes_all)


def _refuse(body: Body, reason: str) -> None:
    raise ValueError(f"the body {body.handle}: {reason}")


def _take_changes(body: Body, pose: Pose) -> bool:
    """Whether the game has moved the body or changed its settings since the last step."""
    inner = body.inner
    if not within(body.gravity_scale.raw, 0, MAX_FACTOR << 16):
        _refuse(body, limits.BAD_DAMPING)
    settings = (body.gravity_scale.raw + (MAX_FACTOR << 16)) << 3 | int(body.kind) << 1 | body.fixed_rotation
    if pose.x == inner.x and pose.y == inner.y and pose.angle == inner.angle and settings == inner.settings:
        return False
    inner.settings = settings
    _store_pose(body, pose)
    return True


def _store_pose(body: Body, pose: Pose) -> None:
    inner = body.inner
    inner.x = pose.x
    inner.y = pose.y
    inner.angle = pose.angle
    inner.cos = pose.cos
    inner.sin = pose.sin


@never_inlined
def load_solid(body: Body, place: int, clock: Clock, woken: list[int]) -> Solid:
    """If the game has disturbed a sleeping body, its island is added to `woken`."""
    inner = body.inner
    shift = clock.shift
    kind = body.kind
    pose = pose_of(body, clock.unit)
    changed = _take_changes(body, pose)
    vx, vy, spin = (0, 0, 0) if kind == Kind.STATIC else (body.vel.x.raw, body.vel.y.raw, body.spin.raw)
    if not within(vx, vy, clock.top_speed >> shift) or not within(spin, 0, MAX_SPIN << 16):
        _refuse(body, limits.TOO_FAST)
    moves = (vx | vy | spin) != 0
    pushed = (body.force.x.raw | body.force.y.raw | body.torque.raw) != 0
    x = pose.x
    y = pose.y
    island = 0
    active = moves or changed
    if kind == Kind.DYNAMIC:
        x, y = in_world(pose, inner.center.x.raw << shift, inner.center.y.raw << shift)
        is_disturbed = (changed or clock.wakes_all) and inner.island != 0  # a new body may start asleep
        if body.asleep and not (moves or pushed or is_disturbed):
            island = inner.island or int(body.handle)
        active = island == 0
    elif pushed or body.asleep:
        _clear(body)
    if inner.island != 0 and island == 0:
        woken.append(inner.island)
    inner.island = island
    rest = 0 if changed or pushed or body.asleep else inner.rest
    top_spin = MAX_SPIN * ONE
    reach = inner.reach.raw << shift
    if reach > clock.top_speed // MAX_SPIN:
        top_spin = div(clock.top_speed, reach)
    spin = limited(spin << 16, top_spin)
    return Solid(
        vx << shift,
        vy << shift,
        spin,
        0,
        0,
        0,
        pose,
        x,
        y,
        place,
        kind,
        active,
        island,
        rest,
        2 * reach,
        top_spin,
    )


def _clear(body: Body) -> None:
    body.force = vector(0, 0)
    body.torque = Fixed(0)
    body.asleep = False


def _drag(damping: int, clock: Clock) -> int:
    return div(ONE, ONE + mul(damping << 16, clock.substep_time)) if damping else ONE


@never_inlined
def prepare_dynamic(solid: Solid, body: Body, clock: Clock) -> None:
    """Work out what each substep does to an awake body."""
    mass = body.mass.raw
    shift = clock.shift
    time = clock.substep_time
    if not limits.MIN_MASS <= mass <= limits.MAX_MASS << 16:
        _refuse(body, limits.BAD_MASS)
    if body.inner.reach.raw > limits.MAX_REACH * clock.unit << 16:
        _refuse(body, limits.TOO_WIDE)
    if not (0 <= body.damping.raw <= MAX_FACTOR << 16 and 0 <= body.spin_damping.raw <= MAX_FACTOR << 16):
        _refuse(body, limits.BAD_DAMPING)
    # A speck with a weightless shape far from it would turn too easily for 64 bits.
    gyration = 0 if body.fixed_rotation else max(body.inner.gyration.raw, body.inner.reach.raw >> 8) << shift
    spread = mul(gyration, gyration)
    solid.mass = mass
    solid.turning = div(ONE, spread)
    solid.gain_x = mul(mul(clock.gravity_x, body.gravity_scale.raw << 16), time)
    solid.gain_y = mul(mul(clock.gravity_y, body.gravity_scale.raw << 16), time)
    if body.force.x.raw | body.force.y.raw | body.torque.raw:
        solid.gain_x += mul(div(body.force.x.raw, mass << (16 - shift)), time)
        solid.gain_y += mul(div(body.force.y.raw, mass << (16 - shift)), time)
        solid.gain_spin = div(mul(div(body.torque.raw, mass << 2 * (16 - shift)), time), spread)
    solid.drag = _drag(body.damping.raw, clock)
    solid.spin_drag = _drag(body.spin_damping.raw, clock)
    if body.fixed_rotation:
        solid.spin = 0


def hold_to_limits(solid: Solid, clock: Clock) -> None:
    fastest = max(abs(solid.vx), abs(solid.vy))
    if fastest > clock.top_speed:
        share = div(clock.top_speed, fastest)
        solid.vx = limited(mul(solid.vx, share), clock.top_speed)
        solid.vy = limited(mul(solid.vy, share), clock.top_speed)
    solid.spin = limited(solid.spin, solid.top_spin)


@never_inlined
def accelerate(moving: list[Solid], clock: Clock) -> None:
    for solid in moving:
        solid.vx = mul(solid.vx, solid.drag) + solid.gain_x
        solid.vy = mul(solid.vy, solid.drag) + solid.gain_y
        solid.spin = mul(solid.spin, solid.spin_drag) + solid.gain_spin
        hold_to_limits(solid, clock)


@never_inlined
def advance(moving: list[Solid], clock: Clock) -> None:
    for solid in moving:
        hold_to_limits(solid, clock)
        solid.dx += mul(solid.vx, clock.substep_time)
        solid.dy += mul(solid.vy, clock.substep_time)
        solid.turn += mul(solid.spin, clock.substep_time)


def share_of(a: Solid, b: Solid) -> int:
    """The part of a change in their relative velocity that falls to `a`.

    The solver works with these shares, so its impulses are velocities. One over a mass would underflow.
    """
    if a.mass == 0 or b.mass == 0:
        return ONE if a.mass else 0
    return ONE // 2 if a.mass == b.mass else div(b.mass, a.mass + b.mass)


def reduced_mass(a: Solid, b: Solid, share: int) -> int:
    """What turns one of the solver's impulses into a true one, as the raw value of a Fixed."""
    return mul(a.mass, share) if share > ONE // 2 else mul(b.mass, ONE - share)


@never_inlined
def store_solid(space: SpaceState, solid: Solid, clock: Clock) -> None:
    body = row_at(space.bodies, solid.place)
    shift = clock.shift
    pose = solid.pose
    x = pose.x + solid.dx
    y = pose.y + solid.dy
    angle = pose.angle + solid.turn
    cos = pose.cos
    sin = pose.sin
    if solid.turn:
        if abs(angle) > _WRAP_ANGLE:
            angle -= _WRAP_ANGLE if angle > 0 else -_WRAP_ANGLE
        cos, sin = rotation(angle)
        if solid.kind == Kind.DYNAMIC:
            center = body.inner.center
            arm_x, arm_y = turned(center.x.raw << shift, center.y.raw << shift, cos, sin)
            x, y = solid.x + solid.dx - arm_x, solid.y + solid.dy - arm_y
    edge = limits.MAX_PLACE * clock.unit << 16 << shift
    x, y = limited(x, edge), limited(y, edge)
    _store_pose(body, Pose(x, y, angle, cos, sin))
    body.pos = vector(rounded(x, shift), rounded(y, shift))
    body.angle = Fixed.from_raw(rounded(angle, 16))
    hold_to_limits(solid, clock)
    body.vel = vector(rounded(solid.vx, shift), rounded(solid.vy, shift))
    body.spin = Fixed.from_raw(rounded(solid.spin, 16))
    _clear(body)
    body.asleep = solid.island != 0
    body.inner.island = solid.island
    body.inner.rest = solid.rest
