"""The obstacles near a character, of whatever kind, as one list of pieces."""

from __future__ import annotations

from typing import Any, NamedTuple, TypeAlias

from ..compiler.entry import linked
from ..geometry.shapes import Box, Circle, TileMap, raw_shape, shape_at, tile_size
from ..geometry.slides import boxes_near
from ..geometry3.shapes import Target
from ..numbers.fixed import Fixed
from ..numbers.vec2 import Vec2, Vec2Array, vector
from ..numbers.vec3 import Vec3
from ..physics import queries
from ..physics.figures import (
    CONVEX,
    OPEN_CHAIN,
    AnyShape,
    Capsule,
    Chain,
    Figure,
    Polygon,
    checked_vector,
    figure_of,
)
from ..physics.limits import shift_of
from ..physics.poses import extent, pose_of
from ..physics.rows import Kind
from ..physics.space import Space

COMPILABLE = True

_STILL = Vec2(0, 0)
NO_BODY = 0
_NOT_AN_OBSTACLE = (
    "an obstacle is a shape, a characters.Platform or a physics.Space; for a list, write *items"
)


class Platform(NamedTuple):
    """An obstacle that moves, or that is a floor only from above.

    `shape` is where it is now, and `motion` is how far it has moved in this frame to get there.

    Examples:
        >>> lift = characters.Platform(rt.Box(Vec2(0, 9), Vec2(20, 2)), Vec2(0, -1))
        >>> characters.move(rt.Box(Vec2(0, 2), Vec2(4, 6)), Vec2(0, 0), lift).pos
        Vec2(0, 1)
    """

    shape: AnyShape | Box[Vec2Array] | Target
    motion: Vec2 | Vec3 = _STILL
    one_way: bool = False


Obstacle: TypeAlias = AnyShape | Box[Vec2Array] | Platform | Space


class Piece(NamedTuple):
    """A convex shape or a chain. One of a space has the handle of its body."""

    figure: Figure
    motion: Vec2
    only_a_floor: bool
    body: int
    dynamic: bool


class Area(NamedTuple):
    """A square, in raw numbers, and which of a space's shapes count."""

    x: int
    y: int
    half: int
    mask: int
    ignore: int


def _piece(figure: Figure, motion: Vec2, only_a_floor: bool, body: int, dynamic: bool) -> Piece:
    """Compiled, all the pieces of a list need one type, so no tuple in them may have a fixed length."""
    points, cells = tuple(list(figure.points)), tuple(range(0))  # noqa: C414
    return Piece(figure._replace(points=points, cells=cells), motion, only_a_floor, body, dynamic)


def _add_rectangle(
    pieces: list[Piece], area: Area, sides: tuple[int, int, int, int], motion: Vec2, one_way: bool
) -> None:
    """Only the part that is in the area, so that a box may be of any size."""
    left, right = max(sides[0] - area.x, -area.half), min(sides[2] - area.x, area.half)
    low, high = max(sides[1] - area.y, -area.half), min(sides[3] - area.y, area.half)
    if left <= right and low <= high:
        points = [vector(left, low), vector(right, low), vector(right, high), vector(left, high)]
        figure = Figure(CONVEX, vector(area.x, area.y), Fixed(0), tuple(points))
        pieces.append(_piece(figure, motion, one_way, NO_BODY, False))


def _add_box(pieces: list[Piece], area: Area, box: Any, motion: Vec2, one_way: bool) -> None:
    x, y, wide, high, _ = raw_shape(box)
    _add_rectangle(pieces, area, (x - wide, y - high, x + wide, y + high), motion, one_way)


def _add_tiles(pieces: list[Piece], area: Area, tiles: TileMap, motion: Vec2, one_way: bool) -> None:
    """Each run of tiles in a row is one rectangle."""
    size = tile_size(tiles)
    cells = tiles.cells
    first = max((area.x - area.half) // size, 0)
    end = min((area.x + area.half) // size + 1, cells.shape[-1])
    for row in range(max((area.y - area.half) // size, 0), min((area.y + area.half) // size + 1, len(cells))):
        start = first
        for column in range(first, end + 1):
            if column == end or not cells[row, column]:
                if start < column:
                    sides = start * size, row * size, column * size, (row + 1) * size
                    _add_rectangle(pieces, area, sides, motion, one_way)
                start = column + 1


def _add_shape(pieces: list[Piece], near: Area, shape: Any, motion: Vec2, one_way: bool) -> None:
    area = near._replace(half=near.half + max(abs(motion.x.raw), abs(motion.y.raw)))
    if isinstance(shape, TileMap):
        _add_tiles(pieces, area, shape, motion, one_way)
    elif not isinstance(shape, Box):
        pieces.append(_piece(figure_of(shape), motion, one_way, NO_BODY, False))
    elif isinstance(shape.pos, Vec2Array):
        for at in boxes_near(shape, (area.x, area.y, area.half, area.half, 0)):
            _add_box(pieces, area, shape_at(shape, at), motion, one_way)
    else:
        _add_box(pieces, area, shape, motion, one_way)


@linked()
def pieces_of_space(space: Space, area: Area) -> tuple[Piece, ...]:
    """The shapes that are in the area, or that were before the last step."""
    pieces = []
    unit = space.inner.unit
    middle = vector(area.x, area.y)
    shift = shift_of(unit)
    fps = space.inner.fps
    for shape in space.shapes:
        body = space.bodies.get(shape.body)
        if body is None or shape.sensor or not shape.layer & area.mask or shape.body == area.ignore:
            continue
        is_still = body.kind == Kind.STATIC or body.asleep
        half = area.half + (0 if is_still else max(abs(body.vel.x.raw), abs(body.vel.y.raw)) // fps)
        if max(abs(body.pos.x.raw - area.x), abs(body.pos.y.raw - area.y)) > half + body.inner.reach.raw:
            continue
        x, y, half_x, half_y = extent(shape, pose_of(body, unit), shift)
        if max(abs(x - (area.x << shift)) - half_x, abs(y - (area.y << shift)) - half_y) > half << shift:
            continue
        points = tuple([corner - body.pos for corner in queries.corners(space, shape.handle)])
        figure = Figure(
            OPEN_CHAIN if shape.one_way else CONVEX, body.pos, shape.radius, points, shape.one_way
        )
        motion = _STILL if is_still else body.velocity_at(middle) / fps
        pieces.append(_piece(figure, motion, False, int(body.handle), body.kind == Kind.DYNAMIC))
    return tuple(pieces)


def pieces_near(area: Area, obstacles: Any) -> tuple[Piece, ...]:
    pieces: list[Piece] = []
    spaces = 0
    for obstacle in obstacles:
        if isinstance(obstacle, Space):
            pieces.extend(pieces_of_space(obstacle, area))
            spaces += 1
        elif isinstance(obstacle, Platform):
            motion = checked_vector(obstacle.motion, "a platform's motion")
            _add_shape(pieces, area, obstacle.shape, motion, bool(obstacle.one_way))
        elif isinstance(obstacle, (Box, Circle, TileMap, Capsule, Polygon, Chain)):
            _add_shape(pieces, area, obstacle, _STILL, False)
        else:
            raise TypeError(_NOT_AN_OBSTACLE)
    if spaces > 1:
        raise ValueError("a character moves in one physics.Space at most")
    return tuple(pieces)
