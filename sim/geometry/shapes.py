"""Circles, boxes and tile maps, and whether two shapes overlap."""

from __future__ import annotations

from typing import Any, Generic, NamedTuple, TypeAlias, overload

from ..numbers import checked
from ..numbers.arrays import FixedArray, IntArray, raw_value
from ..numbers.circle import Circle as Circle
from ..numbers.circle import V
from ..numbers.fixed import ONE, Fixed
from ..numbers.kernels import Raw
from ..numbers.masks import Mask
from ..numbers.vec2 import Vec2, Vec2Array, vector, vectors
from ..subset import compiled_as
from . import contacts
from .contacts import Shape

COMPILABLE = True  # compiled code runs this file's source


class Box(NamedTuple, Generic[V]):
    """An upright box that reaches `half` from its centre `pos`, or one around each of many points."""

    pos: V
    half: Vec2 | Vec2Array


class TileMap(NamedTuple):
    """Square tiles from (0, 0) on, as `cells[row, column]`. Zero is empty, and so is all outside the map."""

    cells: IntArray
    size: Fixed | int


One: TypeAlias = Circle[Vec2] | Box[Vec2]
Many: TypeAlias = Circle[Vec2Array] | Box[Vec2Array]


@compiled_as(lambda value: Fixed(value).raw)
def raw(value: Any) -> Raw:
    """A number or an array as raw fixed-point."""
    return value._raw if type(value) is Fixed else checked.fitted(raw_value(value))


@compiled_as(vector)
def as_vector(x: Raw, y: Raw) -> Any:
    if type(x) is int:
        return vector(x, y)
    return vectors(FixedArray._of((x, None)), FixedArray._of((y, None)))


def raw_shape(shape: Any) -> Shape:
    if not isinstance(shape, (Circle, Box)):
        raise TypeError("expected an rt.Circle or an rt.Box")
    if not isinstance(shape.pos, (Vec2, Vec2Array)):
        raise TypeError("a shape's pos is a Vec2, or a Vec2Array for many shapes")
    x, y = raw(shape.pos.x), raw(shape.pos.y)
    if isinstance(shape, Circle):
        return contacts.checked_shape(x, y, 0, 0, raw(shape.radius))
    if not isinstance(shape.half, (Vec2, Vec2Array)):
        raise TypeError("a box's half is a Vec2 of half its width and half its height")
    return contacts.checked_shape(x, y, raw(shape.half.x), raw(shape.half.y), 0)


def _item(value: Any, at: int) -> Any:
    return value[at] if isinstance(value, (Vec2Array, FixedArray, IntArray)) else value


def count_of(shapes: Any) -> int:
    """How many shapes these are."""
    if isinstance(shapes[1], (Vec2Array, FixedArray, IntArray)) and len(shapes[1]) != len(shapes.pos):
        raise ValueError("many shapes need one size for all, or one for each")
    return len(shapes.pos)


def shape_at(shapes: Any, at: int) -> Any:
    """One of many shapes."""
    if isinstance(shapes, Circle):
        return Circle(_item(shapes.pos, at), _item(shapes.radius, at))
    return Box(_item(shapes.pos, at), _item(shapes.half, at))


def tile_size(tiles: TileMap) -> int:
    size: int = raw(tiles.size)
    if len(tiles.cells.shape) != 2 or not ONE <= size < contacts.MAX_RADIUS:
        raise ValueError("a TileMap needs cells with rows and columns, and a size from 1 to below 16384")
    return size


@compiled_as(lambda a, b: (a, b))
def _alike(a: Shape, b: Shape) -> tuple[Shape, Shape]:
    """Two shapes whose parts are all ints, or all arrays."""
    if all(type(part) is int for part in (*a, *b)):
        return a, b
    parts: Any = checked.broadcast(*a, *b)
    return parts[:5], parts[5:]


@overload
def overlaps(a: One, b: One) -> bool: ...
@overload
def overlaps(a: Many, b: One | Many) -> Mask: ...
@overload
def overlaps(a: One, b: Many) -> Mask: ...
def overlaps(a: Any, b: Any) -> Any:
    """Whether two shapes overlap, exactly. Touching does not count. Many shapes are compared in step."""
    return contacts.overlap(*_alike(raw_shape(a), raw_shape(b)))


@overload
def separation(a: One, b: One) -> Vec2: ...
@overload
def separation(a: Many, b: One | Many) -> Vec2Array: ...
@overload
def separation(a: One, b: Many) -> Vec2Array: ...
def separation(a: Any, b: Any) -> Any:
    """The shortest move of `a` that ends its overlap with `b`: (0, 0) if there is none. A tie goes to +x."""
    return as_vector(*contacts.separation(*_alike(raw_shape(a), raw_shape(b))))
