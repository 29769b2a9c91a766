"""The weld joint: a hinge whose angle is held too."""

from __future__ import annotations

from typing import NamedTuple

from ...numbers.vec2 import Vec2
from . import revolute
from .axes import Axes, Stance

TRUSTED = True


class Weld(NamedTuple):
    """Two bodies made one at a point. With a spring, it bends there."""

    at: Vec2


def axes(stance: Stance) -> Axes:
    """The solver holds the free axis of a weld, unless it has a spring, limits or a motor."""
    return revolute.axes(stance)
