"""`within`: the points inside one circle, found without a grid."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..compiler.entry import kernel
from ..compiler.runtime.primitives import address_of, allocate, lowest_bit, unsigned_below, words
from ..numbers.arrays import IntArray
from ..numbers.circle import Circle
from ..numbers.fixed import Fixed
from ..numbers.vec2 import Vec2, Vec2Array
from .contacts import checked_shape

TRUSTED = True
_BLOCK = 64  # points, which get a bit each


def _checked(points: Vec2Array, circle: Circle[Vec2]) -> tuple[int, int, int]:
    if not isinstance(points, Vec2Array) or len(points.x.shape) != 1:
        raise TypeError("within takes points first, such as world.ships.col(Ship.pos)")
    if not isinstance(circle, Circle) or not isinstance(circle.pos, Vec2):
        raise TypeError("within takes one rt.Circle after the points")
    if not isinstance(circle.radius, (Fixed, int)):
        raise TypeError("within takes a circle with one radius")
    x, y, _, _, radius = checked_shape(circle.pos.x.raw, circle.pos.y.raw, 0, 0, Fixed(circle.radius).raw)
    return x, y, radius


def _with_numpy(points: Vec2Array, circle: Circle[Vec2]) -> IntArray:
    x, y, radius = _checked(points, circle)
    xs, ys = points.x.raw, points.y.raw
    boxed = np.flatnonzero((xs > x - radius) & (xs < x + radius) & (ys > y - radius) & (ys < y + radius))
    inside = (xs[boxed] - x) ** 2 + (ys[boxed] - y) ** 2 < radius * radius
    return IntArray._of((boxed[inside].astype(np.int64, copy=False), None))


def _boxed(xs: Any, ys: Any, count: int, left: int, top: int, side: int) -> int:
    """A bit for each point in a square. LLVM makes vector instructions of this loop."""
    bits = 0
    for at in range(count):
        bits |= (unsigned_below(xs[at] - left, side) & unsigned_below(ys[at] - top, side)) << (at & 63)
    return bits


@kernel(_with_numpy)
def within(points: Vec2Array, circle: Circle[Vec2]) -> IntArray:
    """The indices of the points inside a circle, ascending.

    It reads every point. For many circles, a `Grid` is quicker.

    Examples:
        >>> rt.within(rt.Vec2Array([0, 9, 2], [0, 0, 0]), rt.Circle(Vec2(0, 0), 5)).tolist()
        [0, 2]
    """
    x, y, radius = _checked(points, circle)
    xs = address_of(points.x)
    ys = address_of(points.y)
    count = len(points)
    found = allocate(8 * count + 8)
    used = 0
    for first in range(0, count, _BLOCK):
        block = min(count - first, _BLOCK)
        bits = _boxed(words(xs + 8 * first), words(ys + 8 * first), block, x - radius, y - radius, 2 * radius)
        while bits:
            at = first + lowest_bit(bits)
            bits &= bits - 1
            dx, dy = words(xs)[at] - x, words(ys)[at] - y
            words(found)[used] = at
            used += dx * dx + dy * dy < radius * radius
    result: IntArray = words(found, used)
    return result
