"""The wheel joint: an axle on a suspension."""

from __future__ import annotations

from typing import NamedTuple

from ...numbers.vec2 import Vec2
from .axes import Axes, Stance, on_rail, turning, unused

TRUSTED = True


class Wheel(NamedTuple):
    """The wheel `b` spins on an axle, which a spring or limits let move along an axis of the chassis `a`.

    The motor acts on the spin.
    """

    at: Vec2
    axis: Vec2


def axes(stance: Stance) -> Axes:
    across = on_rail(stance, -stance.axis_y, stance.axis_x)
    return Axes(across, unused(), on_rail(stance, stance.axis_x, stance.axis_y), turning(stance))
