"""The prismatic joint: a slider."""

from __future__ import annotations

from typing import NamedTuple

from ...numbers.vec2 import Vec2
from .axes import Axes, Stance, on_rail, turning

TRUSTED = True


class Prismatic(NamedTuple):
    """A rail on `a`, along which `b` slides without turning. Limits, spring and motor act on the travel."""

    at: Vec2
    axis: Vec2


def axes(stance: Stance) -> Axes:
    along = on_rail(stance, stance.axis_x, stance.axis_y)
    return Axes(on_rail(stance, -stance.axis_y, stance.axis_x), turning(stance), along, along)
