"""The terms in which each kind of joint is described."""

from __future__ import annotations

from typing import NamedTuple

from ..fine import ONE, mul

TRUSTED = True


class Stance(NamedTuple):
    """How two joined bodies stand, in the world's directions."""

    a_x: int  # from the centre of `a` to its anchor
    a_y: int
    b_x: int
    b_y: int
    dx: int  # from that anchor to the other
    dy: int
    axis_x: int
    axis_y: int
    angle: int  # by which `b` has turned on `a`


class Axis(NamedTuple):
    """One way in which the bodies can move on each other, and the `position` that they have along it.

    Its speed is that of `b` less that of `a` along (x, y), plus `b` times that body's spin, less `a`
    times the other's.
    """

    x: int
    y: int
    a: int
    b: int
    position: int


class Axes(NamedTuple):
    """The first two are locked at 0. The limits and the spring act on `free`, and the motor on `driven`."""

    first: Axis
    second: Axis
    free: Axis
    driven: Axis


def unused() -> Axis:
    return Axis(0, 0, 0, 0, 0)


def turning(stance: Stance) -> Axis:
    return Axis(0, 0, ONE, ONE, stance.angle)


def between_anchors(stance: Stance, x: int, y: int) -> Axis:
    """Along a unit vector."""
    a, b = mul(stance.a_x, y) - mul(stance.a_y, x), mul(stance.b_x, y) - mul(stance.b_y, x)
    return Axis(x, y, a, b, mul(stance.dx, x) + mul(stance.dy, y))


def on_rail(stance: Stance, x: int, y: int) -> Axis:
    """Along a unit vector that turns with `a`."""
    axis = between_anchors(stance, x, y)
    return Axis(x, y, axis.a + mul(stance.dx, y) - mul(stance.dy, x), axis.b, axis.position)
