"""`move3`: one frame of a character in three dimensions."""

from __future__ import annotations

from typing import Any, NamedTuple

from ..characters.pieces import Platform
from ..compiler.entry import linked
from ..geometry3.gaps import GRAZE
from ..geometry3.hulls import extent
from ..geometry3.mesh import Mesh
from ..geometry3.pieces import hull_of, next_piece, reach_of, search
from ..geometry3.shapes import Figure, Round, Target, figure_of, moving_figure
from ..geometry3.triples import (
    EXTRA_BITS,
    UNIT_BITS,
    ZERO,
    Triple,
    as_lengths,
    as_unit_vector,
    as_vector,
    largest,
    measured,
    minus,
    over,
    plus,
)
from ..numbers.fixed import Fixed
from ..numbers.maths import cos, radians
from ..numbers.vec2 import Vec2
from ..numbers.vec3 import Vec3, raws_of
from .riding import carried, shoved
from .scene import Scene, freed, push_reach, solid_of
from .walking import Walker, travel

COMPILABLE = True

_UP = Vec3(0, 1, 0)
_SLOPE = radians(50)
_STEEPEST = radians(80)
_LONGEST = 1024


class Move3(NamedTuple):
    """Where a character ended, and what it met on the way.

    Examples:
        >>> ground = geometry3.Box(Vec3(0, -1, 0), Vec3(9, 1, 9))
        >>> moved = characters.move3(geometry3.Sphere(Vec3(0, 3, 0), 1), Vec3(0, -5, 0), ground)
        >>> moved.floor, moved.normal
        (True, Vec3(0, 1, 0))
    """

    pos: Vec3
    """The shape's new centre."""
    motion: Vec3
    """The motion without what was stopped: the velocity for the next frame. Slopes do not bend it."""
    floor: bool
    wall: bool
    ceiling: bool
    stuck: bool
    """It overlaps something, and could not be pushed out."""
    normal: Vec3
    """The floor's, or else the wall's, or else the ceiling's, or else zero."""
    carried: Vec3
    """How far its floor took it."""


class Obstacle(NamedTuple):
    figure: Figure
    motion: Vec3
    one_way: bool


_NOTHING = Obstacle(figure_of(Mesh((), ())), Vec3(), False)


class Manner(NamedTuple):
    up: Vec3
    max_slope: Fixed
    step: Fixed
    snap: bool
    drop: bool


def _scene(
    shape: Figure, motion: Vec3, obstacles: tuple[Obstacle, ...], manner: Manner, roomy: bool
) -> Scene:
    """Only a `roomy` scene has all that a character may meet once it is pushed out of an overlap."""
    origin = raws_of(shape.pos)
    body = hull_of(shape, 0, origin)
    up = measured(raws_of(manner.up))[0] if manner.up else ZERO
    flat = (cos(manner.max_slope).raw - 2) << (UNIT_BITS - 16)  # a slope of just that angle is a floor
    step = manner.step.raw << EXTRA_BITS
    fastest = 0
    for obstacle in obstacles:
        fastest = max(fastest, measured(as_lengths(obstacle.motion))[1])
    # It may be carried, shoved and walk, and each of those may end with a way up or down a slope.
    way = measured(as_lengths(motion))[1] + 2 * fastest
    climb = way + over(way, flat)
    margin = (climb + 2 * step + (push_reach(body) if roomy else 32 * GRAZE)) >> EXTRA_BITS
    solids = []
    for number, obstacle in enumerate(obstacles):
        area = search(obstacle.figure, origin, ZERO, plus(reach_of(shape), (margin, margin, margin)))
        while not (obstacle.one_way and manner.drop) and (piece := next_piece(area, obstacle.figure)) >= 0:
            hull = hull_of(obstacle.figure, piece, origin)
            solids.append(solid_of(hull, body, number, as_lengths(obstacle.motion), obstacle.one_way))
    return Scene(body, solids, up, flat, step, extent(body, up)[0] - body.radius, climb)


def _shoved_by_all(scene: Scene, at: Triple, obstacles: tuple[Obstacle, ...], carrier: int) -> Triple:
    for number, obstacle in enumerate(obstacles):
        if obstacle.motion and number != carrier:
            at = shoved(scene, at, number, as_lengths(obstacle.motion))
    return at


def _before_the_move(scene: Scene, obstacles: tuple[Obstacle, ...]) -> tuple[Triple, Triple, bool]:
    """Where the obstacles have left a character, how much of that was a ride, and whether it is free."""
    ride = ZERO
    carrier = -1
    if any(obstacle.motion for obstacle in obstacles):
        ride, carrier = carried(scene)
    pushed = _shoved_by_all(scene, ride, obstacles, carrier)
    at, is_free = freed(scene, pushed)
    if at != pushed and largest(minus(_shoved_by_all(scene, at, obstacles, -1), at)) > GRAZE:
        return pushed, ride, False  # its way out led through the obstacle that crushes it
    return at, ride, is_free


@linked()
def _move(shape: Figure, motion: Vec3, obstacles: tuple[Obstacle, ...], manner: Manner) -> Move3:
    scene = _scene(shape, motion, obstacles, manner, False)
    start, ride, is_free = _before_the_move(scene, obstacles)
    if start != ride or not is_free:
        scene = _scene(shape, motion, obstacles, manner, True)
        start, ride, is_free = _before_the_move(scene, obstacles)
    walker = Walker(scene, manner.snap, start, as_lengths(motion), as_lengths(motion))
    travel(walker)
    end = walker.at
    if is_free and end != start:
        end, is_free = freed(scene, end)
    floor = walker.floor.normal != ZERO
    wall = walker.wall != ZERO
    ceiling = walker.ceiling != ZERO
    normal = walker.floor.normal if floor else walker.wall if wall else walker.ceiling
    return Move3(
        shape.pos + as_vector(end),
        as_vector(walker.velocity),
        floor,
        wall,
        ceiling,
        not is_free,
        as_unit_vector(normal),
        as_vector(ride),
    )


def _check_speed(motion: Vec3) -> None:
    if max(abs(motion.x), abs(motion.y), abs(motion.z)) > _LONGEST:
        raise ValueError("a character's motion, and a platform's, must be at most 1,024 along each axis")


def _obstacle_of(given: Any) -> Obstacle:
    if not isinstance(given, Platform):
        return Obstacle(figure_of(given), Vec3(), False)
    if isinstance(given.motion, Vec2) and not given.motion:  # the default
        return Obstacle(figure_of(given.shape), Vec3(), bool(given.one_way))
    if not isinstance(given.motion, Vec3):
        raise TypeError("in three dimensions, a platform's motion is a Vec3")
    _check_speed(given.motion)
    return Obstacle(figure_of(given.shape), given.motion, bool(given.one_way))


def move3(
    shape: Round,
    motion: Vec3,
    *obstacles: Target | Platform,
    up: Vec3 = _UP,
    max_slope: Fixed | int = _SLOPE,
    step: Fixed | int = 0,
    snap: bool = True,
    drop: bool = False,
) -> Move3:
    """`move` in three dimensions, for a capsule or a sphere among the shapes and meshes of `geometry3`.

    Examples:
        >>> wall = geometry3.Box(Vec3(5, 0, 0), Vec3(1, 9, 9))
        >>> characters.move3(geometry3.Sphere(Vec3(0, 0, 0), 1), Vec3(9, 0, 0), wall).pos
        Vec3(3, 0, 0)
    """
    figure = moving_figure(shape, motion)
    _check_speed(motion)
    if not isinstance(up, Vec3):
        raise TypeError("up is a direction, such as Vec3(0, 1, 0)")
    if not 0 <= max_slope <= _STEEPEST:
        raise ValueError("max_slope is in radians, from 0 to rt.radians(80)")
    if not 0 <= step <= _LONGEST:
        raise ValueError("step is a height from 0 to 1,024")
    manner = Manner(up, Fixed(max_slope), Fixed(step), bool(snap), bool(drop))
    checked = [_NOTHING][:0]  # compiled, this gives the list the type that the kernel takes
    for obstacle in obstacles:
        checked.append(_obstacle_of(obstacle))
    return _move(figure, motion, tuple(checked), manner)


vars(move3)["_kernels"] = (_move,)
