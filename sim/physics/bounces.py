"""Bouncing. The contact solver stops an impact dead, and in the same substep this gives the speed back."""

from __future__ import annotations

from dataclasses import dataclass

from ..numbers.wide import wide_root
from ..storage.places import row_at
from ..subset import never_inlined
from .contact_solver import Constraint, Lever, parting
from .fine import ONE, dot, limited, mul
from .impacts import strike, strike_both
from .limits import SLOP
from .scene import Meeting
from .solids import Clock
from .state import SpaceState

TRUSTED = True

_MOST_SPEED = ONE << 14  # whose square fits
_FALLING_FRAMES = 4  # an impact that is slower than this many frames of falling does not bounce


@dataclass(slots=True)
class Rebound:
    """A contact that may bounce, and how it stood before the solver's passes in this substep."""

    constraint: Constraint
    bounce: int
    speeds: tuple[int, int] = (0, 0)  # at which its points were closing
    gaps: tuple[int, int] = (0, 0)
    total: int = 0


@never_inlined
def find_rebounds(space: SpaceState, meetings: list[Meeting], constraints: list[Constraint]) -> list[Rebound]:
    rebounds = []
    for at in range(len(meetings)):
        a, b = row_at(space.shapes, meetings[at].a.place), row_at(space.shapes, meetings[at].b.place)
        bounce = min(max(a.bounce.raw, b.bounce.raw), 1 << 16)
        if bounce > 0:
            rebounds.append(Rebound(constraints[at], bounce << 16))
    return rebounds


@never_inlined
def note_approach(rebounds: list[Rebound]) -> None:
    for rebound in rebounds:
        c = rebound.constraint
        rebound.speeds = -parting(c, c.first_lever), -parting(c, c.second_lever)
        rebound.gaps = c.first_gap, c.second_gap
        rebound.total = c.total


@never_inlined
def _wanted(rebound: Rebound, speed: int, gap: int, left: int, clock: Clock) -> int:
    """The speed at which a point is to part, or 0.

    A velocity is half a substep ahead of its position, and gravity adds to it across the gap. Without
    those two corrections a ball would lose a little height on each bounce.
    """
    c = rebound.constraint
    gain = limited(dot(c.a.gain_x - c.b.gain_x, c.nx, c.a.gain_y - c.b.gain_y, c.ny), _MOST_SPEED)
    falling = max(mul(abs(clock.gravity_x) + abs(clock.gravity_y), clock.frame_time), gain * clock.substeps)
    if left > SLOP or speed < max(clock.slow_speed, _FALLING_FRAMES * falling):
        return 0
    speed = min(speed, _MOST_SPEED) - gain // 2
    gained = 2 * mul(gain, limited((gap - left) * clock.rate, _MOST_SPEED))
    return max(mul(rebound.bounce, wide_root(max(mul(speed, speed) + gained, 0), 32)) + gain // 2, 0)


def _kick(c: Constraint, lever: Lever, wanted: int) -> None:
    if wanted:
        strike(c, lever, max(mul(lever.mass, wanted - parting(c, lever)), 0))


@never_inlined
def bounce(rebounds: list[Rebound], clock: Clock) -> None:
    for rebound in rebounds:
        c = rebound.constraint
        if c.total == rebound.total:
            continue
        first_speed = _wanted(rebound, rebound.speeds[0], rebound.gaps[0], c.first_gap, clock)
        second_speed = 0
        if c.has_two:
            second_speed = _wanted(rebound, rebound.speeds[1], rebound.gaps[1], c.second_gap, clock)
        if not (first_speed and second_speed and strike_both(c, first_speed, second_speed)):
            _kick(c, c.first_lever, first_speed)
            _kick(c, c.second_lever, second_speed)
        # A point that has bounced has no load for the next substep to start from.
        c.first = 0 if first_speed else c.first
        c.second = 0 if second_speed else c.second
        if c.first + c.second == 0:
            c.friction = 0
