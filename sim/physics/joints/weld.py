"""The weld joint: a hinge whose angle is held too."""

from __future__ import annotations

from typing import NamedTuple

from ...numbers.vec2 import Vec2
from . import revolute
from .axes import Axes, Stance

TRUSTED = True


class Weld(NamedTuple):
    """Two bodies made one at a point. With a spring, it bends there.

    Examples:
        >>> a, b = space.add(rt.Circle(Vec2(0, 0), 1)), space.add(rt.Circle(Vec2(3, 0), 1))
        >>> weld = space.join(a, b, physics.Weld(b.pos))
    """

    at: Vec2


def axes(stance: Stance) -> Axes:
    """The solver holds the free axis of a weld, unless it has a spring, limits or a motor."""
    return revolute.axes(stance)
