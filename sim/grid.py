"""`Grid`: which points are near which, without comparing every pair."""

from __future__ import annotations

from typing import Any, overload

import numpy as np

from .arrays import IntArray
from .cells import Cells, in_order
from .checked import Ints
from .fixed import Fixed, raw_of
from .vec2 import Vec2, Vec2Array

MAX_RADIUS = (1 << 31) - 1  # raw, so that a squared distance fits 64 bits
MAX_COORDINATE = 1 << 61
BAD_RADIUS = "a grid's reach or radius must be above 0 and below 32768"
TOO_FAR = "a grid takes coordinates up to about ±3.5e13"


def _radius(value: Fixed | int) -> int:
    raw = raw_of(value)
    if not 0 < raw <= MAX_RADIUS:
        raise ValueError(f"{BAD_RADIUS}, not {value}")
    return raw


def _coordinates(points: Vec2 | Vec2Array) -> tuple[Ints, Ints]:
    if isinstance(points, Vec2):
        points = Vec2Array([points])
    if not isinstance(points, Vec2Array):
        raise TypeError(f"expected points, such as world.ships.col(Ship.pos), not {type(points).__name__}")
    (x, wide), (y, high) = points._x._value(), points._y._value()
    if max(wide, high) >= MAX_COORDINATE and len(x):
        points._x._bound = points._y._bound = None  # the bounds were estimates: measure
        if max(points._x._value()[1], points._y._value()[1]) >= MAX_COORDINATE:
            raise OverflowError(TOO_FAR)
    return x, y


class Grid:
    """An index of points as they are now: `rt.Grid(world.ships.col(Ship.pos), 16)`. Make one in each step.

    Results are indices into the points, in ascending order. Two points are near when their exact
    distance is less than the reach, so discs that only touch do not count.
    """

    def __init__(self, points: Vec2Array, reach: Fixed | int) -> None:
        self._reach = _radius(reach)
        self._x, self._y = (part.copy() for part in _coordinates(points))
        self._levels: dict[int, Cells] = {}

    def _cells(self, radius: int) -> Cells:
        side = self._reach << ((radius - 1) // self._reach).bit_length()
        if side not in self._levels:
            self._levels[side] = Cells(self._x, self._y, side)
        return self._levels[side]

    def _near(self, x: Ints, y: Ints, radius: int) -> tuple[Ints, Ints, Ints]:
        return self._cells(radius).near(x, y, radius) if len(self._x) else (self._x,) * 3

    def _indices(self, *arrays: Ints) -> Any:
        return tuple(IntArray._of((array.astype(np.int64, copy=False), None)) for array in arrays)

    def pairs(self) -> tuple[IntArray, IntArray]:
        """Every two points that are near each other, as two arrays of indices, the lower index first."""
        found = self._cells(self._reach).pairs(self._reach) if len(self._x) else (self._x, self._y)
        first, second = self._indices(*found)
        return first, second

    def pairs_with(self, others: Vec2Array) -> tuple[IntArray, IntArray]:
        """Every point with every other point that is near it: indices into the grid, and into `others`."""
        theirs, ours, _ = self._near(*_coordinates(others), self._reach)
        first, second = self._indices(*in_order(ours, theirs))
        return first, second

    def within(self, point: Vec2, radius: Fixed | int) -> IntArray:
        """The points that are closer to this one than the radius."""
        if not isinstance(point, Vec2):
            raise TypeError(f"within takes one Vec2, not {type(point).__name__}; for many, use pairs_with")
        return IntArray._of((np.sort(self._near(*_coordinates(point), _radius(radius))[1]), None))

    @overload
    def nearest(self, point: Vec2, radius: Fixed | int) -> int: ...
    @overload
    def nearest(self, point: Vec2Array, radius: Fixed | int) -> IntArray: ...
    def nearest(self, point: Any, radius: Fixed | int) -> Any:
        """The nearest point closer than the radius, or -1 if there is none. A tie goes to the lower index."""
        (x, y), limit = _coordinates(point), _radius(radius)
        best, asking, reach = np.full(len(x), -1, np.int64), np.arange(len(x)), self._reach
        while len(asking):  # widening by steps keeps a large radius from pairing everything with everything
            theirs, ours, squares = self._near(x[asking], y[asking], min(reach, limit))
            order = np.lexsort((ours, squares, theirs))
            answered, firsts = np.unique(theirs[order], return_index=True)
            best[asking[answered]] = ours[order[firsts]]
            asking, reach = asking[best[asking] < 0] if reach < limit else asking[:0], 2 * reach
        return int(best[0]) if isinstance(point, Vec2) else IntArray._of((best, None))
