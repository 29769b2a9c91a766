"""The shapes that an author writes, and `Figure`, the one form in which the engine takes them all."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

from ..geometry.shapes import Box, Circle, TileMap
from ..numbers.fixed import Fixed
from ..numbers.vec2 import Vec2, Vec2Array
from ..subset import compiled_as

COMPILABLE = True

CONVEX, OPEN_CHAIN, LOOP, TILES = range(4)
_ORIGIN = Vec2(0, 0)


class Capsule(NamedTuple):
    """All that is within `radius` of the line from `pos - half` to `pos + half`.

    Examples:
        >>> log = space.add(physics.Capsule(Vec2(0, 5), Vec2(2, 0), Fixed("0.5")))
    """

    pos: Vec2
    half: Vec2
    radius: Fixed | int


class Polygon(NamedTuple):
    """A convex shape. Its 3 to 8 `points` are relative to `pos`, and go round it either way.

    Examples:
        >>> wedge = space.add(physics.Polygon(Vec2(0, 5), (Vec2(-1, 0), Vec2(1, 0), Vec2(0, 2))))
        >>> wedge.mass
        Fixed(2)
    """

    pos: Vec2
    points: Sequence[Vec2] | Vec2Array


class Chain(NamedTuple):
    """Segments through `points`, which are relative to `pos`. Bodies slide over its seams without a bump.

    One that is `one_way` is solid only from the side of -y where it runs toward +x.

    Examples:
        >>> valley = physics.Chain(Vec2(0, 0), (Vec2(-9, 3), Vec2(0, 0), Vec2(9, 3)))
        >>> ground = space.add(valley, kind="static")
    """

    pos: Vec2
    points: Sequence[Vec2] | Vec2Array
    loop: bool = False
    one_way: bool = False


Convex: TypeAlias = Circle[Vec2] | Box[Vec2] | Capsule | Polygon
AnyShape: TypeAlias = Convex | Chain | TileMap


class Figure(NamedTuple):
    """Points around `pos`, grown by `radius`. For tiles, that is their size, and `cells` are row by row."""

    sort: int
    pos: Vec2
    radius: Fixed
    points: tuple[Vec2, ...]
    one_way: bool = False
    cells: tuple[int, ...] = ()
    columns: int = 0


def checked_vector(value: object, name: str) -> Vec2:
    if not isinstance(value, Vec2):
        raise TypeError(f"{name} must be one Vec2")
    return value


def _size(value: Any) -> Fixed:
    size = Fixed(value)
    if size < 0:
        raise ValueError("a shape's size cannot be negative")
    return size


def _points(points: Any) -> tuple[Vec2, ...]:
    return tuple([checked_vector(point, "each point of a shape") for point in points])


def _cells_in_turn(cells: Any) -> tuple[int, ...]:
    return tuple([int(cell) for row in cells for cell in row])


@compiled_as(_cells_in_turn)
def _cells(cells: Any) -> tuple[int, ...]:
    return tuple([cell for row in cells.tolist() for cell in row])


def figure_of(shape: Any) -> Figure:
    """Any shape as a figure. A `Vec2` stands for a point."""
    if isinstance(shape, Vec2):
        return Figure(CONVEX, shape, Fixed(0), (_ORIGIN,))
    if isinstance(shape, TileMap):
        if len(shape.cells.shape) != 2:
            raise ValueError("a TileMap needs cells with rows and columns")
        return Figure(
            TILES, _ORIGIN, _size(shape.size), (), False, _cells(shape.cells), shape.cells.shape[-1]
        )
    if not isinstance(shape, (Circle, Box, Capsule, Polygon, Chain)):
        raise TypeError(
            "a shape is an rt.Circle, rt.Box or rt.TileMap, or a physics.Capsule, Polygon or Chain"
        )
    pos = checked_vector(shape.pos, "a shape's pos")
    if isinstance(shape, Circle):
        return Figure(CONVEX, pos, _size(shape.radius), (_ORIGIN,))
    if isinstance(shape, Box):
        half = checked_vector(shape.half, "a box's half")
        x, y = _size(half.x), _size(half.y)
        return Figure(CONVEX, pos, Fixed(0), (Vec2(-x, -y), Vec2(x, -y), Vec2(x, y), Vec2(-x, y)))
    if isinstance(shape, Capsule):
        half = checked_vector(shape.half, "a capsule's half")
        return Figure(CONVEX, pos, _size(shape.radius), (-half, half))
    points = _points(shape.points)
    if isinstance(shape, Chain):
        return Figure(LOOP if shape.loop else OPEN_CHAIN, pos, Fixed(0), points, bool(shape.one_way))
    if len(points) < 3:
        raise ValueError("a polygon needs at least 3 points")
    return Figure(CONVEX, pos, Fixed(0), points)
