"""One move, from the game's numbers into the character's own frame, and back."""

from __future__ import annotations

from typing import NamedTuple

from ..compiler.entry import linked
from ..numbers.fixed import Fixed
from ..numbers.vec2 import Vec2, vector
from ..physics.figures import CONVEX, LOOP, Figure
from ..physics.fine import ONE, direction, div, mul, rotation, rounded, turned
from ..physics.hulls import bounds, convex_hull, hull_through, inner_radius, new_points
from ..physics.limits import MAX_OFFSET
from ..physics.rows import Body
from ..schema.handles import Handle
from .pieces import NO_BODY, Piece
from .sweeps import LAST_BIT, NOTHING, Contact, Scene, Solid
from .walking import Walker, glide, meet_the_solids, push_out, travel

COMPILABLE = True

_GRAZE_SHIFT = 7  # a graze is 1/128 of the distance from a character's middle to its nearest side
_LEAST_HALF_WIDTH = ONE // 201
_SLOPE_ALLOWANCE = 2 * LAST_BIT  # so that a slope of just `max_slope` is a floor, however it was rounded


class Move(NamedTuple):
    """Where a character ended, and what it met.

    Examples:
        >>> ground = rt.Box(Vec2(0, 20), Vec2(100, 10))
        >>> moved = characters.move(rt.Circle(Vec2(0, 0), 4), Vec2(0, 50), ground)
        >>> moved.floor, moved.normal, moved.motion
        (True, Vec2(0, -1), Vec2(0, 0))
    """

    pos: Vec2
    motion: Vec2
    """The motion that was given, without the parts that a floor, a wall or a ceiling stopped."""
    floor: bool
    wall: bool
    ceiling: bool
    stuck: bool
    """Whether it overlaps something that it could not be pushed out of."""
    normal: Vec2
    """Of the floor, or else the wall, or else the ceiling; otherwise (0, 0)."""
    carried: Vec2
    """How far its floor took it."""
    body: Handle[Body]
    """The body of a space that it stands on, or `rt.NO_HANDLE`."""


class Gait(NamedTuple):
    up: Vec2
    max_slope: Fixed
    step: Fixed
    snap: bool
    drop: bool
    pushes: bool
    reach: Fixed


class Push(NamedTuple):
    """How much faster than a dynamic body the character went toward it, in lengths a frame."""

    body: int
    motion: Vec2
    underfoot: bool


class _Frame(NamedTuple):
    """The character's start, and the direction that is its +x."""

    origin: Vec2
    cos: int
    sin: int


def _inward(frame: _Frame, way: Vec2) -> tuple[int, int]:
    return turned(way.x.raw << 16, way.y.raw << 16, frame.cos, -frame.sin)


def _outward(frame: _Frame, x: int, y: int) -> Vec2:
    x, y = turned(x, y, frame.cos, frame.sin)
    return vector(rounded(x, 16), rounded(y, 16))


def _solid(frame: _Frame, piece: Piece, points: list[tuple[int, int]]) -> Solid:
    hull = hull_through(points, piece.figure.radius.raw << 16)
    left, bottom, right, top = bounds(hull)
    moved_x, moved_y = _inward(frame, piece.motion)
    one_way = piece.figure.one_way or piece.only_a_floor
    facing_x, facing_y = (hull.corners[0].nx, hull.corners[0].ny) if piece.figure.one_way else (0, 0)
    return Solid(hull, left, right, bottom, top, moved_x, moved_y, one_way, facing_x, facing_y)


def _corners(frame: _Frame, piece: Piece) -> list[tuple[int, int]]:
    """A convex piece's corners, in order. Those of a game's own polygon are checked on the way."""
    figure = piece.figure
    points = new_points()
    offset = figure.pos - frame.origin
    if piece.body != NO_BODY:
        for point in figure.points:
            points.append(_inward(frame, offset + point))
    else:
        for corner in convex_hull(figure, offset.x.raw, offset.y.raw, 0, 16).corners:
            points.append(turned(corner.x, corner.y, frame.cos, -frame.sin))
    return points


def _solids_of(frame: _Frame, piece: Piece, reach: Fixed) -> list[Solid]:
    figure = piece.figure
    solids = []
    offset = figure.pos - frame.origin
    reach += abs(piece.motion.x) + abs(piece.motion.y)
    if figure.sort == CONVEX:
        if max(abs(offset.x), abs(offset.y)) <= reach + Fixed.from_raw(2 * MAX_OFFSET):
            solids.append(_solid(frame, piece, _corners(frame, piece)))
        return solids
    count = len(figure.points)
    for at in range(count if figure.sort == LOOP else count - 1):
        a, b = offset + figure.points[at], offset + figure.points[(at + 1) % count]
        if a != b and max(min(a.x, b.x), min(a.y, b.y), -max(a.x, b.x), -max(a.y, b.y)) <= reach:
            ends = new_points()
            ends.append(_inward(frame, a))
            ends.append(_inward(frame, b))
            solids.append(_solid(frame, piece, ends))
    return solids


def _walker(frame: _Frame, shape: Figure, solids: list[Solid], gait: Gait) -> Walker:
    own = Piece(shape, Vec2(), False, NO_BODY, False)
    body = _solid(frame, own, _corners(frame, own))
    half_width = inner_radius(body.hull)
    if half_width < _LEAST_HALF_WIDTH:
        raise ValueError("a character must be at least 0.01 across")
    cos, sin = rotation(gait.max_slope.raw << 16)
    flat = cos - _SLOPE_ALLOWANCE if gait.up else 2 * ONE  # with no up, nothing is a floor
    scene = Scene(body, solids, half_width >> _GRAZE_SHIFT, flat, gait.step.raw << 16 if gait.up else 0)
    return Walker(scene, gait.snap, div(sin, cos), gait.reach.raw << 16, [])


def _pushes(frame: _Frame, walker: Walker, owners: list[Piece], dx: int, dy: int) -> tuple[Push, ...]:
    """One for each dynamic body that the character ran into or stands on."""
    pushes: list[Push] = []
    if walker.floor.solid != NOTHING and owners[walker.floor.solid].dynamic and dy < 0:
        pushes.append(Push(owners[walker.floor.solid].body, _outward(frame, 0, dy), True))
    for contact in walker.met:
        owner = owners[contact.solid]
        solid = walker.scene.solids[contact.solid]
        across = solid.moved_x - walker.carried_x - dx
        along = solid.moved_y - walker.carried_y - (dy if walker.floor.solid == NOTHING else 0)
        closing = mul(across, contact.nx) + mul(along, contact.ny)
        if owner.dynamic and closing > 0 and not any(push.body == owner.body for push in pushes):
            motion = _outward(frame, -mul(closing, contact.nx), -mul(closing, contact.ny))
            pushes.append(Push(owner.body, motion, False))
    return tuple(pushes)


def _left_of(walker: Walker, dx: int, dy: int, wall_yields: bool) -> tuple[int, int]:
    """The motion without what was stopped."""
    if walker.wall.solid != NOTHING and not wall_yields:
        if walker.scene.flat > ONE:
            into = min(mul(dx, walker.wall.nx) + mul(dy, walker.wall.ny), 0)
            return dx - mul(into, walker.wall.nx), dy - mul(into, walker.wall.ny)
        if dx * walker.blocked > 0:
            dx = 0
    stopper: Contact = walker.ceiling if dy > 0 else walker.floor
    return dx, dy if stopper.solid == NOTHING else 0


@linked()
def solve(
    shape: Figure, motion: Vec2, pieces: tuple[Piece, ...], gait: Gait
) -> tuple[Move, tuple[Push, ...]]:
    up_x, up_y, _ = direction(gait.up.x.raw, gait.up.y.raw)
    frame = _Frame(shape.pos, up_y, -up_x) if gait.up else _Frame(shape.pos, ONE, 0)
    solids: list[Solid] = []
    owners: list[Piece] = []
    for piece in pieces:
        if not (gait.drop and (piece.only_a_floor or piece.figure.one_way)):
            for solid in _solids_of(frame, piece, gait.reach):
                solids.append(solid)
                owners.append(piece)
    walker = _walker(frame, shape, solids, gait)
    dx, dy = _inward(frame, motion)

    meet_the_solids(walker)
    was_at_rest = walker.x == 0 and walker.y == 0
    if gait.up:
        travel(walker, dx, dy)
    else:
        walker.wall = glide(walker, dx, dy, False)
    push_out(walker)
    if was_at_rest and walker.wall.solid != NOTHING and max(abs(walker.x), abs(walker.y)) < 2 * LAST_BIT:
        walker.x = walker.y = 0  # in a corner, rounding could flip it between two places for ever

    floor = walker.floor
    wall = walker.wall
    ceiling = walker.ceiling
    facing = floor if floor.solid != NOTHING else wall if wall.solid != NOTHING else ceiling
    wall_yields = gait.pushes and wall.solid != NOTHING and owners[wall.solid].dynamic
    move = Move(
        shape.pos + _outward(frame, walker.x, walker.y),
        _outward(frame, *_left_of(walker, dx, dy, wall_yields)),
        floor.solid != NOTHING,
        wall.solid != NOTHING,
        ceiling.solid != NOTHING,
        walker.stuck,
        _outward(frame, facing.nx, facing.ny),
        _outward(frame, walker.carried_x, walker.carried_y),
        Handle(owners[floor.solid].body if floor.solid != NOTHING else NO_BODY),
    )
    return move, _pushes(frame, walker, owners, dx, dy)
