"""`raycast`: the first thing that a straight line meets."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ..numbers.fixed import Fixed
from ..numbers.kernels import Raw
from ..numbers.vec2 import Vec2, Vec2Array
from . import contacts
from .contacts import MISS, Shape
from .shapes import Circle, Many, One, TileMap, as_vector, raw_shape, shape_at, tile_size

COMPILABLE = True


class Hit(NamedTuple):
    """Where a ray entered a shape, and the unit vector that points out of the shape there."""

    number: int
    """The shape's index among many; 0 for one shape; `row * columns + column` for a tile."""
    point: Vec2
    normal: Vec2
    distance: Fixed


Ray = tuple[int, int, int, int]  # the raw start, and the way from there to the end


def distance_to(ray: Ray, target: Any, shape: Shape) -> Raw:
    if isinstance(target, Circle):
        return contacts.ray_to_circle(*ray, shape)
    return contacts.ray_to_box(*ray, shape)[0]


def first_of_many(ray: Ray, targets: Any) -> int:
    """The index of the first shape hit, or -1."""
    parts: Any = np.broadcast_arrays(*raw_shape(targets))
    distances = distance_to(ray, targets, parts)
    return int(distances.argmin()) if len(distances) and distances.min() < MISS else -1


def _on_side(ray: Ray, number: int, distance: int, sideways: bool, line: int) -> Hit:
    """A hit on the upright or level line at this coordinate."""
    x, y, dx, dy = ray
    along_x, along_y = contacts.point_along(dx, dy, distance)
    if sideways:
        return Hit(
            number, as_vector(line, y + along_y), Vec2(-1 if dx > 0 else 1, 0), Fixed.from_raw(distance)
        )
    return Hit(number, as_vector(x + along_x, line), Vec2(0, -1 if dy > 0 else 1), Fixed.from_raw(distance))


def _hit_shape(ray: Ray, number: int, target: Any) -> Hit | None:
    (x, y, dx, dy), shape = ray, raw_shape(target)
    distance = distance_to(ray, target, shape)
    if distance == MISS:
        return None
    if isinstance(target, Circle):
        along_x, along_y = contacts.point_along(dx, dy, distance)
        point = as_vector(x + along_x, y + along_y)
        return Hit(number, point, (point - target.pos).normalized(), Fixed.from_raw(distance))
    if contacts.ray_to_box(x, y, dx, dy, shape)[1]:
        return _on_side(ray, number, distance, True, shape[0] + (-shape[2] if dx > 0 else shape[2]))
    return _on_side(ray, number, distance, False, shape[1] + (-shape[3] if dy > 0 else shape[3]))


def _hit_tiles(ray: Ray, tiles: TileMap) -> Hit | None:
    """Walk from tile to tile. At a corner it steps one axis at a time, so it cannot slip between two."""
    (x, y, dx, dy), size, cells = ray, tile_size(tiles), tiles.cells
    rows, columns, length = cells.shape[0], cells.shape[-1], contacts.direction(dx, dy)[2]
    column, row = (x - (dx > 0)) // size, (y - (dy > 0)) // size  # a start on an edge is before it
    while True:
        line_x, line_y = (column + (dx > 0)) * size, (row + (dy > 0)) * size
        gap_x, gap_y = min(abs(line_x - x), abs(dx) + 1), min(abs(line_y - y), abs(dy) + 1)
        open_x, open_y = dx != 0 and gap_x <= abs(dx), dy != 0 and gap_y <= abs(dy)
        if not open_x and not open_y:
            return None
        sideways = open_x and (not open_y or gap_x * abs(dy) < gap_y * abs(dx))
        if sideways:
            column += 1 if dx > 0 else -1
        else:
            row += 1 if dy > 0 else -1
        if 0 <= row < rows and 0 <= column < columns and cells[row, column]:
            distance = gap_x * length // abs(dx) if sideways else gap_y * length // abs(dy)
            return _on_side(ray, row * columns + column, distance, sideways, line_x if sideways else line_y)


def raycast(start: Vec2, end: Vec2, target: One | Many | TileMap) -> Hit | None:
    """The first shape or solid tile that the line from `start` to `end` enters, or None.

    A shape that holds the start is passed over, so a shooter does not hit itself. A tie goes to the
    lower index.
    """
    if not isinstance(start, Vec2) or not isinstance(end, Vec2):
        raise TypeError("raycast takes one ray, from a Vec2 to a Vec2")
    x, y = raw_shape(Circle(start, 0))[0], start.y.raw
    ray = x, y, end.x.raw - x, end.y.raw - y
    contacts.check_move(ray[2], ray[3])
    if isinstance(target, TileMap):
        return _hit_tiles(ray, target)
    if not isinstance(target, tuple):
        raise TypeError("a ray's target is an rt.Circle, an rt.Box or an rt.TileMap")
    if not isinstance(target.pos, Vec2Array):
        return _hit_shape(ray, 0, target)
    number = first_of_many(ray, target)
    return None if number < 0 else _hit_shape(ray, number, shape_at(target, number))
