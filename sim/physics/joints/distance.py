"""The distance joint: a rod, a rope or a spring between two points."""

from __future__ import annotations

from typing import NamedTuple

from ...numbers.vec2 import Vec2
from ..fine import direction
from .axes import Axes, Stance, between_anchors, unused

TRUSTED = True


class Distance(NamedTuple):
    """A rod between a point of each body. With limits it is a rope, and with a spring or a motor it gives.

    Examples:
        >>> a, b = space.add(rt.Circle(Vec2(0, 0), 1)), space.add(rt.Circle(Vec2(3, 0), 1))
        >>> rope = space.join(a, b, physics.Distance(a.pos, b.pos), limits=(0, 5))
    """

    at_a: Vec2
    at_b: Vec2


def axes(stance: Stance) -> Axes:
    x, y, _ = direction(stance.dx, stance.dy)
    along = between_anchors(stance, x, y)
    return Axes(unused(), unused(), along, along)
