"""`Link`: a joint for the length of one step. Loading it, following its bodies, and storing it again."""

from __future__ import annotations

from dataclasses import dataclass

from ...numbers.fixed import Fixed
from ...numbers.wide import held_multiply, wide_multiply
from ...storage.places import row_at
from ...subset import never_inlined
from ..fine import ONE, div, length, limited, mul, rotation, rounded, turned
from ..islands import disturb
from ..limits import MAX_IMPULSE
from ..poses import in_frame
from ..rows import Joint, JointKind
from ..scene import Scene
from ..softness import Softness, softness
from ..solids import Clock, Solid, reduced_mass, share_of
from ..state import SpaceState
from . import distance, prismatic, revolute, weld, wheel
from .axes import Axes, Axis, Stance, unused
from .joining import Tuning, check_tuning, is_angular

TRUSTED = True

_DAMPING = 2 * ONE
_DIGEST_PRIME = (1 << 40) - 87
_MOST_APART = ONE << 15
_MOST_YIELD = ONE << 22  # of a small body on a long arm, so that its products fit


@dataclass(slots=True)
class Link:
    a: Solid
    b: Solid
    place: int
    kind: JointKind
    share: int
    anchor_a: tuple[int, int]  # from the centre, in the body's frame
    anchor_b: tuple[int, int]
    axis: tuple[int, int]
    angle: int  # between the bodies when they were joined
    tuning: Tuning  # in the engine's numbers, with the motor's force as an impulse
    is_held: bool  # whether the free axis is locked too
    soft: Softness
    spring_soft: Softness
    # The impulses.
    first: int
    second: int
    spring: int
    lower: int
    upper: int
    motor: int
    # What `follow` works out. An axis's yield is the speed that an impulse of one gives it.
    axes: Axes
    turning_a: int = 0
    turning_b: int = 0
    first_yield: int = 0
    coupling: int = 0  # the speed of the second axis, for each of the first that an impulse on that gives
    second_yield: int = 0  # with the first one locked
    free_yield: int = 0  # with both locked
    driven_yield: int = 0


def _tuning(joint: Joint) -> Tuning:
    return Tuning(
        joint.limited,
        joint.lower.raw,
        joint.upper.raw,
        joint.hertz.raw,
        joint.damping.raw,
        joint.rest.raw,
        joint.motor_speed.raw,
        joint.motor_force.raw,
    )


@never_inlined
def disturb_changed(space: SpaceState, scene: Scene) -> None:
    """Wake the bodies of joints that are new, that the game has changed, or whose motors run."""
    for place in range(len(space.joints)):
        joint = row_at(space.joints, place)
        tuning = _tuning(joint)
        check_tuning(joint.kind, tuning, scene.clock.unit)
        digest = 2 * joint.limited + joint.collide
        for setting in tuning[1:]:
            digest = (digest * 1_000_003 + setting) % _DIGEST_PRIME
        if digest != joint.inner.settings or (tuning.motor_speed != 0 and tuning.motor_force != 0):
            joint.inner.settings = digest
            for end in scene.joined[place]:
                disturb(scene, scene.solids[end])
                scene.solids[end].rest = 0


def _from_center(solid: Solid, x: int, y: int) -> tuple[int, int]:
    center_x, center_y = in_frame(solid.pose, solid.x, solid.y)
    return x - center_x, y - center_y


def _scaled(joint: Joint, mass: int, clock: Clock) -> Tuning:
    """A torque has two lengths in it, and an angle none."""
    shift = 16 if is_angular(joint.kind) else clock.shift
    spins = is_angular(joint.kind) or joint.kind == JointKind.WHEEL
    strongest = div(joint.motor_force.raw, max(mass, 1) << (2 if spins else 1) * (16 - clock.shift))
    return Tuning(
        joint.limited,
        joint.lower.raw << shift,
        joint.upper.raw << shift,
        joint.hertz.raw << 16,
        joint.damping.raw << 16,
        joint.rest.raw << shift,
        joint.motor_speed.raw << (16 if spins else clock.shift),
        min(mul(strongest, clock.substep_time), MAX_IMPULSE),
    )


def _load(joint: Joint, place: int, a: Solid, b: Solid, clock: Clock) -> Link:
    inner = joint.inner
    kind = joint.kind
    share = share_of(a, b)
    tuning = _scaled(joint, reduced_mass(a, b, share), clock)
    is_loose = tuning.hertz > 0 or tuning.limited or (joint.motor_force.raw > 0 and kind != JointKind.WHEEL)
    is_held = not is_loose and kind != JointKind.REVOLUTE and kind != JointKind.PRISMATIC
    return Link(
        a,
        b,
        place,
        kind,
        share,
        _from_center(a, inner.a_x, inner.a_y),
        _from_center(b, inner.b_x, inner.b_y),
        (inner.axis_x, inner.axis_y),
        inner.angle,
        tuning,
        is_held,
        softness(clock.rate * ONE // 4, _DAMPING, clock),
        softness(tuning.hertz, tuning.damping, clock),
        inner.first,
        inner.second,
        inner.spring if is_held or tuning.hertz else 0,
        inner.lower if tuning.limited else 0,
        inner.upper if tuning.limited else 0,
        limited(inner.motor, tuning.motor_force),
        Axes(unused(), unused(), unused(), unused()),
    )


@never_inlined
def load_links(space: SpaceState, scene: Scene) -> list[Link]:
    """Those that have an awake, dynamic body."""
    links = []
    for place in range(len(space.joints)):
        a, b = scene.solids[scene.joined[place][0]], scene.solids[scene.joined[place][1]]
        if a.mass or b.mass:
            links.append(_load(row_at(space.joints, place), place, a, b, scene.clock))
    follow(links)
    return links


def _stance(link: Link) -> Stance:
    a, b = link.a, link.b
    cos, sin = rotation(a.pose.angle + a.turn)
    a_x, a_y = turned(*link.anchor_a, cos, sin)
    axis_x, axis_y = turned(*link.axis, cos, sin)
    b_x, b_y = turned(*link.anchor_b, *rotation(b.pose.angle + b.turn))
    dx = limited(b.x + b.dx + b_x - a.x - a.dx - a_x, _MOST_APART)
    dy = limited(b.y + b.dy + b_y - a.y - a.dy - a_y, _MOST_APART)
    angle = b.pose.angle - a.pose.angle + b.turn - a.turn - link.angle
    return Stance(a_x, a_y, b_x, b_y, dx, dy, axis_x, axis_y, angle)


def _axes(kind: JointKind, stance: Stance) -> Axes:
    if kind == JointKind.DISTANCE:
        return distance.axes(stance)
    if kind == JointKind.REVOLUTE:
        return revolute.axes(stance)
    if kind == JointKind.PRISMATIC:
        return prismatic.axes(stance)
    if kind == JointKind.WELD:
        return weld.axes(stance)
    return wheel.axes(stance)


@never_inlined
def _effect(link: Link, one: Axis, other: Axis) -> int:
    """The speed along one axis that an impulse of one along the other gives."""
    spins = held_multiply(mul(link.turning_a, one.a), other.a) + held_multiply(
        mul(link.turning_b, one.b), other.b
    )
    return mul(one.x, other.x) + mul(one.y, other.y) + spins


@never_inlined
def impulses_for(link: Link, first_speed: int, second_speed: int) -> tuple[int, int]:
    """Those along the two locked axes that together give them these speeds."""
    second = div(second_speed - held_multiply(link.coupling, first_speed), link.second_yield)
    return div(first_speed, link.first_yield) - held_multiply(link.coupling, second), second


@never_inlined
def _within_locks(link: Link, axis: Axis, one: Axis, two: Axis) -> Axis:
    """An axis along which an impulse leaves the locked ones at rest, so that it need not fight them."""
    first, second = impulses_for(link, _effect(link, axis, one), _effect(link, axis, two))
    return Axis(
        axis.x - mul(first, one.x) - mul(second, two.x),
        axis.y - mul(first, one.y) - mul(second, two.y),
        axis.a - mul(first, one.a) - mul(second, two.a),
        axis.b - mul(first, one.b) - mul(second, two.b),
        axis.position,
    )


def _turning(turning: int, arm: int) -> int:
    if mul(turning >> 16, arm) < ONE >> 8 and arm < ONE << 10:
        return turning
    return min(turning, div(div(_MOST_YIELD, arm), arm))


@never_inlined
def follow(links: list[Link]) -> None:
    """Bring the axes up to date with the bodies' moves."""
    for link in links:
        stance = _stance(link)
        arm_a = abs(stance.a_x) + abs(stance.a_y) + abs(stance.dx) + abs(stance.dy)
        link.turning_a = _turning(mul(link.share, link.a.turning), arm_a)
        link.turning_b = _turning(mul(ONE - link.share, link.b.turning), abs(stance.b_x) + abs(stance.b_y))
        first, second, free, driven = _axes(link.kind, stance)
        both = _effect(link, first, second)
        link.first_yield = _effect(link, first, first)
        link.coupling = div(both, link.first_yield)
        link.second_yield = _effect(link, second, second) - mul(link.coupling, both)
        free = _within_locks(link, free, first, second)
        driven = _within_locks(link, driven, first, second) if link.kind == JointKind.WHEEL else free
        link.free_yield = _effect(link, free, free)
        link.driven_yield = _effect(link, driven, driven)
        link.axes = Axes(first, second, free, driven)


@never_inlined
def total_impulse(link: Link) -> Axis:
    """All of the link's impulses together."""
    first, second, free, driven = link.axes
    along = link.spring + link.lower - link.upper
    x = y = a = b = 0
    for axis, impulse in ((first, link.first), (second, link.second), (free, along), (driven, link.motor)):
        x += mul(axis.x, impulse)
        y += mul(axis.y, impulse)
        a += held_multiply(axis.a, impulse)
        b += held_multiply(axis.b, impulse)
    return Axis(x, y, a, b, 0)


@never_inlined
def store_links(space: SpaceState, links: list[Link], clock: Clock) -> None:
    for link in links:
        joint = row_at(space.joints, link.place)
        inner = joint.inner
        total = total_impulse(link)
        inner.first = link.first
        inner.second = link.second
        inner.spring = link.spring
        inner.lower = link.lower
        inner.upper = link.upper
        inner.motor = link.motor
        shift = 16 if is_angular(link.kind) else clock.shift
        joint.position = Fixed.from_raw(rounded(link.axes.free.position, shift))
        pull = min(min(length(total.x, total.y), MAX_IMPULSE >> 6) * clock.rate, MAX_IMPULSE >> 3)
        mass = reduced_mass(link.a, link.b, link.share)
        joint.force = Fixed.from_raw(wide_multiply(pull, mass, 16 + clock.shift))
