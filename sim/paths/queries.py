"""`find` and `flow`: from places in the world to tiles, through a search, and back."""

from __future__ import annotations

from typing import Any, overload

import numpy as np

from ..compiler.entry import kernel
from ..geometry.shapes import TileMap, tile_size
from ..numbers.arrays import FixedArray, IntArray
from ..numbers.choose import clamp, where
from ..numbers.fixed import Fixed
from ..numbers.vec2 import Vec2, Vec2Array, join
from ..subset import assemble, compiled_as, declared
from . import native, plain
from .moves import ARRIVED, MAX_SIDE, MOVES, NO_WAY, STRAIGHT, WAY_BITS

COMPILABLE = True

_ACROSS = IntArray([x for x, _ in MOVES] + [0])
_DOWN = IntArray([y for _, y in MOVES] + [0])
_NO_COSTS = IntArray.zeros(0)
_TOO_LARGE = f"paths need a map of 1 to {MAX_SIDE} tiles a side"
_UNIT = 2 * STRAIGHT  # the total of a straight move at cost 1


def _centre(row: Any, column: Any, size: Fixed) -> Any:
    return join(size * column + size / 2, size * row + size / 2)


def _centres(tiles: IntArray, columns: int, size: Fixed) -> Vec2Array:
    centres: Vec2Array = _centre(tiles // columns, tiles % columns, size)
    return centres


def _native_path(
    cells: IntArray,
    costs: IntArray,
    rows: int,
    columns: int,
    size: Fixed,
    ends: tuple[int, int],
    diagonal: bool,
) -> Vec2Array:
    tiles = native.path(cells, costs, int(rows), int(columns), int(ends[0]), int(ends[1]), diagonal)
    return _centres(tiles, int(columns), Fixed(size))


def _plain_path(
    cells: IntArray,
    costs: IntArray,
    rows: int,
    columns: int,
    size: Fixed,
    ends: tuple[int, int],
    diagonal: bool,
) -> Vec2Array:
    return _centres(plain.path(cells, costs, columns, ends[0], ends[1], diagonal), columns, size)


_flat_path = kernel(_plain_path)(_native_path)


@kernel(plain.field)
def _flat_field(cells: IntArray, costs: IntArray, columns: int, goals: IntArray, diagonal: bool) -> IntArray:
    return native.field(cells, costs, len(cells) // columns, int(columns), goals, diagonal)


def _flat(array: IntArray) -> IntArray:
    """With one axis and 64 bits a cell, so that one piece of machine code serves every map."""
    return IntArray._of((np.ascontiguousarray(array._read(), np.int64).reshape(-1), None))


@compiled_as(_native_path)
def _path(
    cells: IntArray,
    costs: IntArray,
    rows: int,
    columns: int,
    size: Fixed,
    ends: tuple[int, int],
    diagonal: bool,
) -> Vec2Array:
    return _flat_path(_flat(cells), _flat(costs), rows, columns, size, ends, diagonal)


@compiled_as(native.field)
def _field(cells: Any, costs: Any, rows: int, columns: int, goals: IntArray, diagonal: bool) -> IntArray:
    return _flat_field(_flat(cells), _flat(costs), columns, goals, diagonal)


def _checked_map(tiles: TileMap, costs: IntArray | None) -> tuple[int, int, Fixed]:
    """The rows, the columns and the size of a tile."""
    if not isinstance(tiles, TileMap) or not isinstance(tiles.cells, IntArray):
        raise TypeError("paths take an rt.TileMap first, whose cells are an rt.IntArray")
    size = Fixed.from_raw(tile_size(tiles))
    rows, columns = tiles.cells.shape[0], tiles.cells.shape[-1]
    if not (0 < rows <= MAX_SIDE and 0 < columns <= MAX_SIDE):
        raise ValueError(_TOO_LARGE)
    if costs is not None:
        if not isinstance(costs, IntArray):
            raise TypeError("costs must be an rt.IntArray")
        if len(costs.shape) != 2 or costs.shape[0] != rows or costs.shape[-1] != columns:
            raise ValueError("costs must have the rows and columns of the map's cells")
    return rows, columns, size


def _tile_at(pos: Any, rows: int, columns: int, size: Fixed) -> Any:
    """`row * columns + column` for one place or for many, and -1 outside the map."""
    if not isinstance(pos, (Vec2, Vec2Array)):
        raise TypeError("a place on a map is a Vec2 in the world's units, and not a row and a column")
    row, column = pos.y // size, pos.x // size
    inside = (row >= 0) & (row < rows) & (column >= 0) & (column < columns)
    if isinstance(pos, Vec2):
        return row * columns + column if inside else -1
    return where(inside, clamp(row, 0, rows) * columns + column, -1)


def find(
    tiles: TileMap, start: Vec2, goal: Vec2, *, costs: IntArray | None = None, diagonal: bool = True
) -> Vec2Array:
    """The centres of the tiles on a cheapest way from `start` to `goal`, or none if there is no way.

    A tile that is not zero is a wall, and a path stays on the map. It moves in eight directions, or four
    without `diagonal`, and cuts no corner. `costs[row, column]`, from 1 to 255, multiplies the length of
    the part of a path that is in that tile. Of equal ways on, the first of +x, +y, −x and −y is taken,
    and then the first of the diagonals that follow each of those.

    Examples:
        >>> level = rt.TileMap(rt.IntArray([[0, 1], [0, 0]]), 16)
        >>> paths.find(level, Vec2(3, 5), Vec2(20, 20)).tolist()
        [Vec2(8, 8), Vec2(8, 24), Vec2(24, 24)]
    """
    rows, columns, size = _checked_map(tiles, costs)
    if isinstance(start, Vec2Array) or isinstance(goal, Vec2Array):
        raise TypeError("find takes one start and one goal; for many of either, use paths.flow")
    first, last = _tile_at(start, rows, columns, size), _tile_at(goal, rows, columns, size)
    if first < 0 or last < 0:
        return Vec2Array.zeros(0)
    given = _NO_COSTS if costs is None else costs
    return _path(tiles.cells, given, rows, columns, size, (first, last), bool(diagonal))


def _new_flow(words: IntArray, columns: int, size: Fixed) -> Flow:
    made = object.__new__(Flow)
    made._words = words
    made._columns = columns
    made._size = size
    return made


@declared(_new_flow, _words=IntArray, _columns=int, _size=Fixed)
class Flow:
    """The way on from every tile of a map, as `paths.flow` gives it. Each method takes one place or many.

    Examples:
        >>> flow = paths.flow(rt.TileMap(rt.IntArray([[0, 0, 0]]), 16), Vec2(40, 8))
        >>> flow.ahead(Vec2(3, 5)), flow.distance(Vec2(3, 5))
        (Vec2(24, 8), Fixed(32))
    """

    __slots__ = ("_columns", "_size", "_words")
    _words: IntArray
    _columns: int
    _size: Fixed

    def _word(self, pos: Any) -> Any:
        tile = _tile_at(pos, len(self._words) // self._columns, self._columns, self._size)
        return where(tile >= 0, self._words[tile], NO_WAY)

    @overload
    def ahead(self, pos: Vec2) -> Vec2: ...
    @overload
    def ahead(self, pos: Vec2Array) -> Vec2Array: ...
    def ahead(self, pos: Any) -> Any:
        """The centre of the next tile, or of this one if it is a goal. With no way on, it is `pos` itself.

        The straight line to any point of the next tile meets no wall.

        Examples:
            >>> tiles = rt.TileMap(rt.IntArray([[0, 0, 0]]), 10)
            >>> flow = paths.flow(tiles, Vec2(25, 5))
            >>> flow.ahead(Vec2(3, 3))
            Vec2(15, 5)
        """
        word = self._word(pos)
        way = where(word >= 0, word & ((1 << WAY_BITS) - 1), ARRIVED)
        centre = _centre(pos.y // self._size + _DOWN[way], pos.x // self._size + _ACROSS[way], self._size)
        return where(word >= 0, centre, pos)

    @overload
    def direction(self, pos: Vec2) -> Vec2: ...
    @overload
    def direction(self, pos: Vec2Array) -> Vec2Array: ...
    def direction(self, pos: Any) -> Any:
        """The unit vector toward `ahead(pos)`. It is (0, 0) on a goal's tile, and where there is no way.

        Examples:
            >>> tiles = rt.TileMap(rt.IntArray([[0, 0, 0]]), 10)
            >>> flow = paths.flow(tiles, Vec2(25, 5))
            >>> flow.direction(Vec2(5, 5))
            Vec2(1, 0)
        """
        return where(self._word(pos) > ARRIVED, self.ahead(pos) - pos, Vec2()).normalized()

    @overload
    def distance(self, pos: Vec2) -> Fixed: ...
    @overload
    def distance(self, pos: Vec2Array) -> FixedArray: ...
    def distance(self, pos: Any) -> Any:
        """The length, times its costs, of the path from this tile to the nearest goal; −1 with no way.

        Examples:
            >>> tiles = rt.TileMap(rt.IntArray([[0, 0, 0]]), 10)
            >>> flow = paths.flow(tiles, Vec2(25, 5))
            >>> flow.distance(Vec2(5, 5))
            Fixed(20)
        """
        word = self._word(pos)
        total = word >> WAY_BITS
        length = self._size * (total // _UNIT) + self._size * (total % _UNIT) / _UNIT
        return where(word >= 0, length, Fixed(-1))


def flow(
    tiles: TileMap, goals: Vec2 | Vec2Array, *, costs: IntArray | None = None, diagonal: bool = True
) -> Flow:
    """The way from every tile to the nearest of the goals, by the rules of `find`.

    A goal in a wall or off the map is passed over. Call this in each step that needs the field: the process
    keeps recent fields, and finds one again only for another map, other costs or other goals.

    Examples:
        >>> level = rt.TileMap(rt.IntArray([[0, 1], [0, 0]]), 16)
        >>> paths.flow(level, Vec2(20, 20)).direction(Vec2(8, 8))
        Vec2(0, 1)
    """
    rows, columns, size = _checked_map(tiles, costs)
    ends = _tile_at(goals, rows, columns, size)
    many = ends if isinstance(ends, IntArray) else IntArray([ends])
    words = _field(
        tiles.cells, _NO_COSTS if costs is None else costs, rows, columns, many[many >= 0], bool(diagonal)
    )
    return assemble(Flow, words, columns, size)


vars(find)["_kernels"] = (_flat_path,)
vars(flow)["_kernels"] = (_flat_field,)
