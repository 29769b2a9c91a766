"""`Grid`: which points are near which, without comparing every pair."""

from __future__ import annotations

from typing import Any, ClassVar, overload

import numpy as np

from ..compiler.entry import kernel
from ..compiler.errors import Mismatch
from ..compiler.runtime.primitives import address_of, allocate, words
from ..numbers.arrays import FixedArray, IntArray
from ..numbers.checked import Ints
from ..numbers.fixed import Fixed, make, raw_of
from ..numbers.vec2 import Vec2, Vec2Array, vectors
from ..subset import assemble, compiled_as, declared, refuse
from . import buckets, pairing
from .cells import Cells, in_order
from .points import MAX_COORDINATE, TOO_FAR, copy_points

MAX_RADIUS = (1 << 31) - 1  # raw, so that a squared distance fits 64 bits
BAD_RADIUS = "a grid's reach or radius must be above 0 and below 32768"


def _radius(value: Fixed | int) -> int:
    raw = raw_of(value)
    if not 0 < raw <= MAX_RADIUS:
        raise ValueError(f"{BAD_RADIUS}, not {value}")
    return raw


def _indices(*arrays: Ints) -> Any:
    return tuple(IntArray._of((array.astype(np.int64, copy=False), None)) for array in arrays)


def _many(points: Vec2 | Vec2Array) -> Vec2Array:
    if isinstance(points, Vec2):
        return vectors(
            *(FixedArray._of((np.array([raw], np.int64), abs(raw))) for raw in (points._x, points._y))
        )
    if not isinstance(points, Vec2Array):
        raise TypeError(f"expected points, such as world.ships.col(Ship.pos), not {type(points).__name__}")
    return points


def _coordinates(points: Vec2 | Vec2Array) -> tuple[Ints, Ints]:
    points = _many(points)
    x, wide = points._x._value()
    y, high = points._y._value()
    if max(wide, high) >= MAX_COORDINATE and len(x):
        points._x._bound = points._y._bound = None  # the bounds were estimates: measure
        if max(points._x._value()[1], points._y._value()[1]) >= MAX_COORDINATE:
            raise OverflowError(TOO_FAR)
    return x, y


# In compiled code a grid is the copy that `points.py` makes, with room for its buckets.


def _checked_radius(value: Fixed | int) -> int:
    raw = Fixed(value).raw
    if not 0 < raw <= MAX_RADIUS:
        raise ValueError(BAD_RADIUS)
    return raw


def _addresses(points: Vec2Array) -> tuple[int, int, int]:
    """Where the x and the y values are, and their number."""
    if not isinstance(points, Vec2Array) or len(points.x.shape) != 1:
        refuse("expected points, such as world.ships.col(Ship.pos)")
    return address_of(points.x), address_of(points.y), len(points)


def _compiled_grid(points: Vec2Array, reach: Fixed | int) -> Grid:
    radius = _checked_radius(reach)
    xs, ys, count = _addresses(points)
    size = buckets.index_words(count)
    index = allocate(8 * size)
    copy_points(index, xs, ys, count, radius)
    return assemble(Grid, words(index, size))


def _compiled_within(self: Grid, point: Vec2, radius: Fixed | int) -> Any:
    if not isinstance(point, Vec2):
        refuse("within takes one Vec2; for many, use pairs_with")
    return buckets.within(address_of(self._index), point.x.raw, point.y.raw, _checked_radius(radius))


def _compiled_nearest(self: Grid, point: Any, radius: Fixed | int) -> Any:
    limit = _checked_radius(radius)
    if isinstance(point, Vec2):
        return buckets.nearest(address_of(self._index), point.x.raw, point.y.raw, limit)
    found = IntArray.zeros(_addresses(point)[2])
    for at in range(len(found)):
        found[at] = buckets.nearest(address_of(self._index), point.x[at].raw, point.y[at].raw, limit)
    return found


# Each query below is machine code where that is ready, and otherwise numpy.


def _numpy_pairs(grid: Grid) -> Any:
    return _indices(*(grid._cells(grid._reach).pairs(grid._reach) if len(grid._x) else (grid._x, grid._y)))


def _numpy_pairs_with(grid: Grid, others: Vec2Array) -> Any:
    theirs, ours, _ = grid._near(*_coordinates(others), grid._reach)
    return _indices(*in_order(ours, theirs))


def _numpy_within(grid: Grid, point: Vec2, radius: Fixed) -> IntArray:
    return IntArray._of((np.sort(grid._near(*_coordinates(point), radius.raw)[1]).astype(np.int64), None))


def _numpy_nearest(grid: Grid, points: Vec2Array, radius: Fixed) -> IntArray:
    x, y = _coordinates(points)
    limit = radius.raw
    best = np.full(len(x), -1, np.int64)
    asking = np.arange(len(x))
    reach = grid._reach
    while len(asking):  # widening by steps keeps a large radius from pairing everything with everything
        theirs, ours, squares = grid._near(x[asking], y[asking], min(reach, limit))
        order = np.lexsort((ours, squares, theirs))
        answered, firsts = np.unique(theirs[order], return_index=True)
        best[asking[answered]] = ours[order[firsts]]
        asking = asking[best[asking] < 0] if reach < limit else asking[:0]
        reach = 2 * reach
    return IntArray._of((best, None))


def _no_index(index: IntArray, points: Vec2Array, reach: int) -> None:
    raise Mismatch  # only compiled code can build an index, so the query that needs one goes to numpy


@kernel(_no_index)
def _build(index: IntArray, points: Vec2Array, reach: int) -> None:
    copy_points(address_of(index), *_addresses(points), int(reach))


@kernel(_numpy_pairs)
def _pairs(grid: Grid) -> tuple[IntArray, IntArray]:
    return grid.pairs()


@kernel(_numpy_pairs_with)
def _pairs_with(grid: Grid, others: Vec2Array) -> tuple[IntArray, IntArray]:
    return grid.pairs_with(others)


@kernel(_numpy_within)
def _within(grid: Grid, point: Vec2, radius: Fixed) -> IntArray:
    return grid.within(point, radius)


@kernel(_numpy_nearest)
def _nearest(grid: Grid, points: Vec2Array, radius: Fixed) -> IntArray:
    return grid.nearest(points, radius)


@kernel(lambda grid, point, radius: _numpy_nearest(grid, _many(point), radius)[0])
def _nearest_to_one(grid: Grid, point: Vec2, radius: Fixed) -> int:
    return grid.nearest(point, radius)


@compiled_as(_compiled_grid)
@declared(None, _index=IntArray)
class Grid:
    """An index of points as they are now: `rt.Grid(world.ships.col(Ship.pos), 16)`. Make one in each step.

    Results are indices into the points, in ascending order. Two points are near when their exact
    distance is less than the reach, so discs that only touch do not count.
    """

    _kernels: ClassVar[Any] = _build, _pairs, _pairs_with, _within, _nearest, _nearest_to_one

    def __init__(self, points: Vec2Array, reach: Fixed | int) -> None:
        self._reach = _radius(reach)
        self._x, self._y = (part.copy() for part in _coordinates(points))
        self._levels: dict[int, Cells] = {}
        self._built: IntArray | None = None

    @property
    def _index(self) -> IntArray:
        """The index that compiled code searches."""
        if self._built is None:
            index = IntArray._of((np.empty(buckets.index_words(len(self._x)), np.int64), None))
            points = vectors(FixedArray._of((self._x, None)), FixedArray._of((self._y, None)))
            _build(index, points, self._reach)
            self._built = index
        return self._built

    def _cells(self, radius: int) -> Cells:
        side = self._reach << ((radius - 1) // self._reach).bit_length()
        if side not in self._levels:
            self._levels[side] = Cells(self._x, self._y, side)
        return self._levels[side]

    def _near(self, x: Ints, y: Ints, radius: int) -> tuple[Ints, Ints, Ints]:
        return self._cells(radius).near(x, y, radius) if len(self._x) else (self._x,) * 3

    @compiled_as(lambda self: pairing.pairs(address_of(self._index)))
    def pairs(self) -> tuple[IntArray, IntArray]:
        """Every two points that are near each other, as two arrays of indices, the lower index first."""
        return _pairs(self)

    @compiled_as(lambda self, others: buckets.pairs_with(address_of(self._index), *_addresses(others)))
    def pairs_with(self, others: Vec2Array) -> tuple[IntArray, IntArray]:
        """Every point with every other point that is near it: indices into the grid, and into `others`."""
        return _pairs_with(self, _many(others))

    @compiled_as(_compiled_within)
    def within(self, point: Vec2, radius: Fixed | int) -> IntArray:
        """The points that are closer to this one than the radius."""
        if not isinstance(point, Vec2):
            raise TypeError(f"within takes one Vec2, not {type(point).__name__}; for many, use pairs_with")
        return _within(self, point, make(_radius(radius)))

    @overload
    def nearest(self, point: Vec2, radius: Fixed | int) -> int: ...
    @overload
    def nearest(self, point: Vec2Array, radius: Fixed | int) -> IntArray: ...
    @compiled_as(_compiled_nearest)
    def nearest(self, point: Any, radius: Fixed | int) -> Any:
        """The nearest point closer than the radius, or -1 if there is none. A tie goes to the lower index."""
        limit = make(_radius(radius))
        return (
            _nearest_to_one(self, point, limit)
            if isinstance(point, Vec2)
            else _nearest(self, _many(point), limit)
        )
