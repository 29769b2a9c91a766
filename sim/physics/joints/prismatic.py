"""The prismatic joint: a slider."""

from __future__ import annotations

from typing import NamedTuple

from ...numbers.vec2 import Vec2
from .axes import Axes, Stance, on_rail, turning

TRUSTED = True


class Prismatic(NamedTuple):
    """A rail on `a`, along which `b` slides without turning. Limits, spring and motor act on the travel.

    Examples:
        >>> shaft = space.add(rt.Circle(Vec2(0, 0), 1), kind="static")
        >>> lift = space.add(rt.Box(Vec2(0, 2), Vec2(2, 1)))
        >>> rail = space.join(shaft, lift, physics.Prismatic(lift.pos, Vec2(0, 1)), limits=(0, 10))
    """

    at: Vec2
    axis: Vec2


def axes(stance: Stance) -> Axes:
    along = on_rail(stance, stance.axis_x, stance.axis_y)
    return Axes(on_rail(stance, -stance.axis_y, stance.axis_x), turning(stance), along, along)
