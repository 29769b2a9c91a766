"""The impulses that keep bodies apart, and hold them by friction.

An impulse here is a change of relative velocity, which the two bodies take in their shares. A contact's
normal and arms stay as they were when the step began, and its gaps follow the bodies' moves since then.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from ..numbers.wide import wide_multiply, wide_root
from ..storage.places import row_at
from ..subset import never_inlined
from .fine import ONE, dot, limited, mul
from .limits import MARGIN, MAX_FACTOR, MAX_IMPULSE, MAX_PUSH_SPEED, SLOP
from .manifolds import Point
from .scene import Meeting
from .softness import Softness, softness
from .solids import Clock, Solid, reduced_mass, share_of
from .state import SpaceState

TRUSTED = True

_DAMPING = 10 * ONE
_MOST_GAP = ONE << 12


class Lever(NamedTuple):
    """An impulse at one point in one direction: its arms, the spin that it gives, and the mass it meets."""

    a: int
    b: int
    spin_a: int
    spin_b: int
    mass: int


@dataclass(slots=True)
class Constraint:
    """Both points lie on one tangent, so one impulse of friction serves them."""

    a: Solid
    b: Solid
    nx: int
    ny: int
    share: int
    has_two: bool
    soft: Softness
    gaps: tuple[int, int]  # when the step began
    first_lever: Lever
    first_gap: int
    first: int
    second_lever: Lever
    second_gap: int
    second: int
    friction_lever: Lever
    grip: int  # the coefficient of friction
    friction: int
    total: int = 0  # of the impulses along the normal, over the substeps


def contact_softness(clock: Clock) -> tuple[Softness, Softness]:
    """Between two dynamic bodies, and against one that does not yield."""
    return softness(clock.rate * ONE // 8, _DAMPING, clock), softness(clock.rate * ONE // 4, _DAMPING, clock)


def _lever(meeting: Meeting, share: int, point: Point, nx: int, ny: int, aside: int) -> Lever:
    """Along (nx, ny). The two surfaces are `aside` from the line through the point, one on each side."""
    a, b = meeting.a.solid, meeting.b.solid
    arm_a = dot(point.x - a.x, ny, point.y - a.y, -nx) - aside
    arm_b = dot(point.x - meeting.lead_x - b.x, ny, point.y - meeting.lead_y - b.y, -nx) + aside
    arm_a, arm_b = limited(arm_a, a.reach), limited(arm_b, b.reach)  # which a deep overlap could pass
    spin_a, spin_b = mul(mul(share, a.turning), arm_a), mul(mul(ONE - share, b.turning), arm_b)
    yielding = max(ONE + dot(spin_a, arm_a, spin_b, arm_b), ONE)
    return Lever(arm_a, arm_b, spin_a, spin_b, (ONE << 30) // yielding << 2)


def _grip(first: int, second: int) -> int:
    """The geometric mean of two raw frictions."""
    first, second = max(min(first, MAX_FACTOR << 16), 0), max(min(second, MAX_FACTOR << 16), 0)
    return first << 16 if first == second else wide_root(first * second, 32)


def parting(c: Constraint, lever: Lever) -> int:
    """The speed at which the bodies part at one point."""
    a, b = c.a, c.b
    return dot(b.vx - a.vx, c.nx, b.vy - a.vy, c.ny) + dot(b.spin, lever.b, -a.spin, lever.a)


@never_inlined
def prepare(space: SpaceState, meeting: Meeting, soft: tuple[Softness, Softness]) -> Constraint:
    a = meeting.a.solid
    b = meeting.b.solid
    found = meeting.manifold
    shape_a, shape_b = row_at(space.shapes, meeting.a.place), row_at(space.shapes, meeting.b.place)
    share = share_of(a, b)
    nx = found.nx
    ny = found.ny
    one = found.first
    two = found.second
    first = second = friction = 0
    if meeting.row >= 0:
        contact = space.contacts[meeting.row]
        first = contact.first
        second = contact.second
        friction = contact.friction
        if found.points == 1 or two.gap > one.gap + MARGIN:  # the load stays with the point that bears it
            first, second = first + second, 0
        elif one.gap > two.gap + MARGIN:
            first, second = 0, first + second
    first_lever = _lever(meeting, share, one, nx, ny, 0)
    second_lever = _lever(meeting, share, two, nx, ny, 0) if found.points == 2 else first_lever
    nearest = one if one.gap <= two.gap else two
    closed = -mul(nx, meeting.lead_x) - mul(ny, meeting.lead_y)
    gaps = min(one.gap + closed, _MOST_GAP), min(two.gap + closed, _MOST_GAP)
    c = Constraint(
        a,
        b,
        nx,
        ny,
        share,
        found.points == 2,
        soft[0] if a.mass and b.mass else soft[1],
        gaps,
        first_lever,
        gaps[0],
        first,
        second_lever,
        gaps[1],
        second,
        _lever(meeting, share, nearest, -ny, nx, max(nearest.gap, 0) >> 1),
        _grip(shape_a.friction.raw, shape_b.friction.raw),
        friction,
    )
    meeting.speed = max(-parting(c, first_lever), -parting(c, second_lever), 0)
    return c


def push(c: Constraint, along: int, across: int) -> None:
    """Change the relative velocity of the centres, along the normal and across it."""
    a, b = c.a, c.b
    x, y = dot(along, c.nx, -across, c.ny), dot(along, c.ny, across, c.nx)
    own_x, own_y = mul(x, c.share), mul(y, c.share)
    a.vx -= own_x
    a.vy -= own_y
    b.vx += x - own_x
    b.vy += y - own_y


@never_inlined
def warm_start(constraints: list[Constraint]) -> None:
    """Apply the last substep's impulses again, which in a resting pile are nearly right."""
    for c in constraints:
        spin_a = dot(c.first_lever.spin_a, c.first, c.friction_lever.spin_a, c.friction)
        spin_b = dot(c.first_lever.spin_b, c.first, c.friction_lever.spin_b, c.friction)
        if c.has_two:
            spin_a += mul(c.second_lever.spin_a, c.second)
            spin_b += mul(c.second_lever.spin_b, c.second)
        c.a.spin -= spin_a
        c.b.spin += spin_b
        c.total += c.first + c.second
        push(c, c.first + c.second, c.friction)


def _pressed(impulse: int, gap: int, speed: int, mass: int, soft: Softness, rate: int, firm: bool) -> int:
    """A point's new impulse. It may close a gap, and only a pass that is not firm undoes an overlap."""
    if firm:
        firmed = max(impulse - mul(mass, speed + max(gap, 0) * rate), 0)
        return min(firmed, impulse) if gap > SLOP else firmed  # braking early would take from a bounce
    wanted = gap * rate if gap > 0 else max(mul(soft.rate, gap), -MAX_PUSH_SPEED)
    impulse -= mul(mass, speed + wanted)
    return max(impulse if gap > 0 else impulse - mul(soft.give, impulse), 0)


def follow(c: Constraint) -> None:
    """Bring the gaps up to date with the bodies' moves."""
    a, b = c.a, c.b
    moved = dot(b.dx - a.dx, c.nx, b.dy - a.dy, c.ny)
    c.first_gap = c.gaps[0] + moved + dot(b.turn, c.first_lever.b, -a.turn, c.first_lever.a)
    if c.has_two:
        c.second_gap = c.gaps[1] + moved + dot(b.turn, c.second_lever.b, -a.turn, c.second_lever.a)


@never_inlined
def solve(constraints: list[Constraint], rate: int, firm: bool) -> None:
    """One pass. A soft one comes before the bodies move; a firm one then takes back the speed of its push."""
    for c in constraints:
        a, b = c.a, c.b
        spin_a, spin_b = a.spin, b.spin
        along = dot(b.vx - a.vx, c.nx, b.vy - a.vy, c.ny)
        across = dot(b.vy - a.vy, c.nx, a.vx - b.vx, c.ny)
        if firm:
            follow(c)

        lever = c.first_lever
        speed = along + dot(spin_b, lever.b, -spin_a, lever.a)
        pushed = _pressed(c.first, c.first_gap, speed, lever.mass, c.soft, rate, firm) - c.first
        c.first += pushed
        spin_a -= mul(lever.spin_a, pushed)
        spin_b += mul(lever.spin_b, pushed)

        if c.has_two:
            lever = c.second_lever
            speed = along + pushed + dot(spin_b, lever.b, -spin_a, lever.a)
            change = _pressed(c.second, c.second_gap, speed, lever.mass, c.soft, rate, firm) - c.second
            c.second += change
            pushed += change
            spin_a -= mul(lever.spin_a, change)
            spin_b += mul(lever.spin_b, change)

        lever = c.friction_lever
        speed = across + dot(spin_b, lever.b, -spin_a, lever.a)
        rubbed = limited(c.friction - mul(lever.mass, speed), mul(c.grip, c.first + c.second)) - c.friction
        c.friction += rubbed
        a.spin = spin_a - mul(lever.spin_a, rubbed)
        b.spin = spin_b + mul(lever.spin_b, rubbed)
        push(c, pushed, rubbed)
        c.total += pushed


@never_inlined
def report(space: SpaceState, c: Constraint, meeting: Meeting, clock: Clock) -> None:
    """Tell a meeting what came of it."""
    gap = min(c.first_gap, c.second_gap) if c.has_two else c.first_gap
    meeting.touches = c.total > 0 or gap < (MARGIN if meeting.leader >= 0 else SLOP // 2)
    meeting.first = min(c.first, MAX_IMPULSE)
    meeting.second = min(c.second, MAX_IMPULSE)
    meeting.friction = limited(c.friction, MAX_IMPULSE)
    mass = reduced_mass(c.a, c.b, c.share)
    meeting.strength = wide_multiply(min(c.total, MAX_IMPULSE >> 3), mass, 16 + clock.shift)
    if gap < -SLOP and not (c.a.mass and c.b.mass):
        squeezed = meeting.a if c.a.mass else meeting.b
        if -4 * gap > row_at(space.shapes, squeezed.place).inner.core << clock.shift:
            squeezed.solid.pressed = True
