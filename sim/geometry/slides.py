"""`move_and_slide`: moving a box as far as it can go, in exact integers."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, Generic, NamedTuple, TypeAlias, TypeVar, overload

import numpy as np

from ..compiler.entry import kernel
from ..numbers.arrays import IntArray
from ..numbers.circle import V
from ..numbers.masks import Mask
from ..numbers.vec2 import Vec2, Vec2Array
from ..subset import compiled_as
from . import contacts
from .contacts import Shape
from .shapes import Box, TileMap, as_vector, count_of, raw_shape, shape_at, tile_size

COMPILABLE = True

B = TypeVar("B", bool, Mask)
Obstacle: TypeAlias = Box[Vec2] | Box[Vec2Array] | TileMap
# A contact comes after `gap / length` of a move. Of two at once, the lower rank counts.
Contact: TypeAlias = tuple[int, int, int]  # gap, length and rank
_LEVEL, _UPRIGHT, _CORNER, _NOTHING = range(4)  # a corner comes last, so that no seam catches a box


class Slide(NamedTuple, Generic[V, B]):
    """Where a box ended, and what stopped it on the way."""

    pos: V
    floor: B
    wall: B
    ceiling: B


def _extent(low: int, high: int, move: int) -> tuple[int, int]:
    """How far the mover goes on one axis until it meets the other's extent, and until it has passed it."""
    near, far = (-high, -low) if move < 0 else (low, high)
    return max(near, -1), min(far, abs(move) + 1)


def _earlier(
    best: Contact, mover: Shape, dx: int, dy: int, left: int, top: int, right: int, bottom: int
) -> Contact:
    """The contact with a rectangle if it comes before the best so far."""
    x, y, wide, high, _ = mover
    near_x, far_x = _extent(left - wide - x, right + wide - x, dx)
    near_y, far_y = _extent(top - high - y, bottom + high - y, dy)
    size_x, size_y = abs(dx), abs(dy)
    if min(far_x, far_y) <= 0 or near_x > size_x - (dx == 0) or near_y > size_y - (dy == 0):
        return best
    if near_y >= 0 and (near_x < 0 or near_y * size_x >= near_x * size_y):
        found = near_y, size_y, _CORNER if dx and near_y * size_x == near_x * size_y else _LEVEL
        passed = near_y * size_x >= far_x * size_y
    else:
        found = (near_x, size_x, _UPRIGHT)
        passed = near_x < 0 or near_x * size_y >= far_y * size_x
    return found if not passed and (found[0] * best[1], found[2]) < (best[0] * found[1], best[2]) else best


@compiled_as(lambda boxes, area: range(count_of(boxes)))
def boxes_near(boxes: Any, area: Shape) -> Iterable[int]:
    """The indices of at least those boxes that touch the area."""
    x, y, wide, high, _ = raw_shape(boxes)
    near = (abs(x - area[0]) <= wide + area[2]) & (abs(y - area[1]) <= high + area[3])
    return np.flatnonzero(near).tolist()


def _against_box(best: Contact, mover: Shape, dx: int, dy: int, box: Any) -> Contact:
    x, y, wide, high, _ = raw_shape(box)
    return _earlier(best, mover, dx, dy, x - wide, y - high, x + wide, y + high)


def _against_tiles(best: Contact, mover: Shape, dx: int, dy: int, tiles: TileMap) -> Contact:
    x, y, wide, high, _ = mover
    size = tile_size(tiles)
    cells = tiles.cells
    first, last = (x + min(dx, 0) - wide - 1) // size, (x + max(dx, 0) + wide) // size
    columns = range(max(first, 0), min(last + 1, cells.shape[-1]))
    first, last = (y + min(dy, 0) - high - 1) // size, (y + max(dy, 0) + high) // size
    for row in range(max(first, 0), min(last + 1, cells.shape[0])):
        for column in columns:
            if cells[row, column]:
                left, top = column * size, row * size
                best = _earlier(best, mover, dx, dy, left, top, left + size, top + size)
    return best


def _first_contact(mover: Shape, dx: int, dy: int, obstacles: Any) -> Contact:
    best = 1, 1, _NOTHING
    for obstacle in obstacles:
        if isinstance(obstacle, TileMap):
            best = _against_tiles(best, mover, dx, dy, obstacle)
        elif not isinstance(obstacle, Box):
            raise TypeError("an obstacle is an rt.Box or an rt.TileMap")
        elif isinstance(obstacle.pos, Vec2Array):
            for at in boxes_near(obstacle, (mover[0], mover[1], mover[2] + abs(dx), mover[3] + abs(dy), 0)):
                best = _against_box(best, mover, dx, dy, shape_at(obstacle, at))
        else:
            best = _against_box(best, mover, dx, dy, obstacle)
    return best


def _share(move: int, gap: int, length: int) -> int:
    part = abs(move) * gap // length
    return -part if move < 0 else part


def _slide_one(box: Any, motion: Any, obstacles: Any, y_up: bool) -> Slide[Vec2, bool]:
    x, y, wide, high, _ = raw_shape(box)
    dx = motion.x.raw
    dy = motion.y.raw
    contacts.check_move(dx, dy)
    if not wide or not high:
        raise ValueError("a moving box needs a width and a height")
    wall = False
    level = False
    falling = (dy < 0) == y_up
    while dx or dy:  # each contact ends the move along one axis
        gap, length, rank = _first_contact((x, y, wide, high, 0), dx, dy, obstacles)
        moved_x, moved_y = _share(dx, gap, length), _share(dy, gap, length)
        x, y, dx, dy = x + moved_x, y + moved_y, dx - moved_x, dy - moved_y
        if rank == _UPRIGHT:
            wall = True
            dx = 0
        elif rank != _NOTHING:
            level = True
            dy = 0
    return Slide(as_vector(x, y), level and falling, wall, level and not falling)


@kernel()
def _slide_all(boxes: Any, motion: Any, obstacles: Any, y_up: bool) -> tuple[Vec2Array, IntArray]:
    places = Vec2Array.zeros(count_of(boxes))
    flags = IntArray.zeros(len(boxes.pos))
    for at in range(len(places)):
        slide = _slide_one(
            shape_at(boxes, at), motion[at] if isinstance(motion, Vec2Array) else motion, obstacles, y_up
        )
        places[at], flags[at] = slide.pos, slide.floor + 2 * slide.wall + 4 * slide.ceiling
    return places, flags


@overload
def move_and_slide(
    box: Box[Vec2], motion: Vec2, *obstacles: Obstacle, y_up: bool = False
) -> Slide[Vec2, bool]: ...
@overload
def move_and_slide(
    box: Box[Vec2Array], motion: Vec2 | Vec2Array, *obstacles: Obstacle, y_up: bool = False
) -> Slide[Vec2Array, Mask]: ...
def move_and_slide(box: Any, motion: Any, *obstacles: Obstacle, y_up: bool = False) -> Any:
    """Move a box in a straight line, and on along whatever stops it. It never passes through an obstacle.

    The floor is what stops it toward +y, as on a screen, or toward −y with `y_up`. An obstacle that the box
    overlaps at the start is passed over, so that it can get out. Many boxes move each by itself.
    """
    if not isinstance(box, Box) or not isinstance(motion, (Vec2, Vec2Array)):
        raise TypeError("move_and_slide takes an rt.Box, then its motion as a Vec2, then the obstacles")
    if isinstance(motion, Vec2Array) and (isinstance(box.pos, Vec2) or len(motion) != len(box.pos)):
        raise ValueError("move_and_slide needs one motion for all the boxes, or one for each")
    if isinstance(box.pos, Vec2):
        return _slide_one(box, motion, obstacles, y_up)
    places, flags = _slide_all(box, motion, obstacles, y_up)
    return Slide(places, flags & 1 > 0, flags & 2 > 0, flags & 4 > 0)


vars(move_and_slide)["_kernels"] = (_slide_all,)
