"""`raycast`: the first thing that a straight line meets."""

from __future__ import annotations

from typing import Any, NamedTuple

from ..numbers.checked import broadcast
from ..numbers.fixed import Fixed
from ..numbers.kernels import Raw
from ..numbers.vec2 import Vec2, Vec2Array
from ..subset import compiled_as
from . import contacts
from .contacts import MISS, Shape
from .shapes import Circle, Many, One, TileMap, as_vector, count_of, raw_shape, shape_at, tile_size

COMPILABLE = True


class Hit(NamedTuple):
    """Where a ray entered a shape, and the unit vector that points out of the shape there."""

    number: int
    """The shape's index among many; 0 for one shape; `row * columns + column` for a tile."""
    point: Vec2
    normal: Vec2
    distance: Fixed


Ray = tuple[int, int, int, int]  # the raw start, and the way from there to the end
Tile = tuple[int, int]  # a row and a column


def distance_to(ray: Ray, target: Any, shape: Shape) -> Raw:
    if isinstance(target, Circle):
        return contacts.ray_to_circle(*ray, shape)
    return contacts.ray_to_box(*ray, shape)[0]


def _first_in_turn(ray: Ray, targets: Any) -> int:
    best = -1
    least = MISS
    for at in range(count_of(targets)):
        distance = distance_to(ray, targets, raw_shape(shape_at(targets, at)))
        if distance < least:
            best = at
            least = distance
    return best


@compiled_as(_first_in_turn)
def first_of_many(ray: Ray, targets: Any) -> int:
    """The index of the first shape hit, or -1."""
    parts: Any = broadcast(*raw_shape(targets))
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
    x, y, dx, dy = ray
    shape = raw_shape(target)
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


def _solid(tiles: TileMap, row: int, column: int) -> bool:
    cells = tiles.cells
    return 0 <= row < cells.shape[0] and 0 <= column < cells.shape[-1] and cells[row, column] != 0


def _corner_blocks(tiles: TileMap, here: Tile, ahead: Tile, at_start: bool, at_end: bool) -> bool:
    """Whether a ray is stopped at the corner between its tile and the one diagonally ahead.

    The two tiles beside the corner stop a ray that grazes them. A ray that only starts or ends there
    does not graze them, but it must not slip through a wall of tiles that meet corner to corner.
    """
    next_row = _solid(tiles, ahead[0], here[1])
    next_column = _solid(tiles, here[0], ahead[1])
    diagonal = _solid(tiles, ahead[0], ahead[1])
    if at_start:
        return diagonal or (next_row and next_column and not _solid(tiles, here[0], here[1]))
    if at_end:
        return next_row and next_column and not diagonal
    return diagonal or next_row or next_column


def _on_tile(ray: Ray, tiles: TileMap, tile: Tile, sideways: bool) -> Hit:
    """A hit on the upright or the level side of a tile that faces the ray."""
    x, y, dx, dy = ray
    start, move, place = (x, dx, tile[1]) if sideways else (y, dy, tile[0])
    line = (place + (move < 0)) * tile_size(tiles)
    distance = abs(line - start) * contacts.direction(dx, dy)[2] // abs(move)
    return _on_side(ray, tile[0] * tiles.cells.shape[-1] + tile[1], distance, sideways, line)


def _hit_tiles(ray: Ray, tiles: TileMap) -> Hit | None:
    """Walk from tile to tile, across whichever line between tiles comes next."""
    x, y, dx, dy = ray
    size = tile_size(tiles)
    wide, high = abs(dx), abs(dy)
    column, row = (x - (dx > 0)) // size, (y - (dy > 0)) // size  # a start on an edge is before it
    while True:
        next_column, next_row = column + (1 if dx > 0 else -1), row + (1 if dy > 0 else -1)
        gap_x, gap_y = abs((column + (dx > 0)) * size - x), abs((row + (dy > 0)) * size - y)
        reaches_x, reaches_y = dx != 0 and gap_x <= wide, dy != 0 and gap_y <= high
        if reaches_x and reaches_y and gap_x * high == gap_y * wide:
            if _corner_blocks(tiles, (row, column), (next_row, next_column), gap_x == 0, gap_x == wide):
                if _solid(tiles, next_row, column):
                    return _on_tile(ray, tiles, (next_row, column), False)
                hit_row = next_row if _solid(tiles, next_row, next_column) else row
                return _on_tile(ray, tiles, (hit_row, next_column), True)
            column, row = next_column, next_row
            continue
        sideways = reaches_x and (not reaches_y or gap_x * high < gap_y * wide)
        if sideways and gap_x < wide:
            column = next_column
        elif not sideways and gap_y < high:
            row = next_row
        else:
            return None
        if _solid(tiles, row, column):
            return _on_tile(ray, tiles, (row, column), sideways)


def raycast(start: Vec2, end: Vec2, target: One | Many | TileMap) -> Hit | None:
    """The first shape or solid tile that the line from `start` to `end` enters, or None.

    A shape that holds the start is passed over, so a shooter does not hit itself. So is one that the
    ray touches only with its start or its end. A tie goes to the lower index.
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
