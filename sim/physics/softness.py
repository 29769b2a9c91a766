"""A constraint as a damped spring that is stable at any stiffness, after Erin Catto's soft step."""

from __future__ import annotations

from typing import NamedTuple

from ..subset import never_inlined
from .fine import ONE, PI, div, mul
from .solids import Clock

TRUSTED = True


class Softness(NamedTuple):
    rate: int  # the speed at which an error is undone, for each length of it
    give: int  # the part of its impulse that the constraint lets go of in each pass


@never_inlined
def softness(hertz: int, damping: int, clock: Clock) -> Softness:
    """`damping` is a ratio: 1 is just enough not to overshoot."""
    frequency = 2 * mul(PI, hertz)
    phase = mul(frequency, clock.substep_time)
    resistance = 2 * damping + phase
    return Softness(div(frequency, resistance), div(ONE, ONE + mul(phase, resistance)))
