"""The wheel joint: an axle on a suspension."""

from __future__ import annotations

from typing import NamedTuple

from ...numbers.vec2 import Vec2
from .axes import Axes, Stance, on_rail, turning, unused

TRUSTED = True


class Wheel(NamedTuple):
    """The wheel `b` spins on an axle, which a spring or limits let move along an axis of the chassis `a`.

    The motor acts on the spin.

    Examples:
        >>> chassis = space.add(rt.Box(Vec2(0, 2), Vec2(2, Fixed("0.5"))))
        >>> wheel = space.add(rt.Circle(Vec2(1, 1), Fixed("0.5")))
        >>> axle = space.join(chassis, wheel, physics.Wheel(wheel.pos, Vec2(0, 1)), hertz=5, damping=1)
    """

    at: Vec2
    axis: Vec2


def axes(stance: Stance) -> Axes:
    across = on_rail(stance, -stance.axis_y, stance.axis_x)
    return Axes(across, unused(), on_rail(stance, stance.axis_x, stance.axis_y), turning(stance))
