"""The revolute joint: a hinge."""

from __future__ import annotations

from typing import NamedTuple

from ...numbers.vec2 import Vec2
from ..fine import ONE
from .axes import Axes, Stance, between_anchors, turning

TRUSTED = True


class Revolute(NamedTuple):
    """A hinge at a point. Its limits, spring and motor act on the angle.

    Examples:
        >>> post = space.add(rt.Circle(Vec2(0, 0), 1), kind="static")
        >>> door = space.add(rt.Box(Vec2(3, 0), Vec2(2, Fixed("0.1"))))
        >>> hinge = space.join(post, door, physics.Revolute(post.pos), limits=(0, rt.radians(90)))
    """

    at: Vec2


def axes(stance: Stance) -> Axes:
    angle = turning(stance)
    return Axes(between_anchors(stance, ONE, 0), between_anchors(stance, 0, ONE), angle, angle)
