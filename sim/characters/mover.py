"""`characters.move`: it checks its arguments, gathers what is near, and passes on the pushes."""

from __future__ import annotations

from ..geometry.shapes import Box, Circle
from ..numbers.fixed import Fixed
from ..numbers.maths import radians, tan
from ..numbers.vec2 import Vec2
from ..physics.figures import Capsule, checked_vector, figure_of
from ..physics.limits import ALL_LAYERS
from ..physics.rows import Body
from ..physics.space import Space, handle_of
from ..schema.handles import NO_HANDLE, Handle
from .pieces import Area, Obstacle, pieces_near, pieces_of_space
from .solving import Gait, Move, Push, solve

COMPILABLE = True

_UP_THE_SCREEN = Vec2(0, -1)
_USUAL_SLOPE = radians(50)
_STEEPEST_SLOPE = radians(80)
_LONGEST = 1024  # so that all that a move can reach is within the engine's limit on a shape's size
_TOO_LONG = "a character's size, step and motion, and a platform's motion, must each be at most 1,024"


def _size_of(shape: Box[Vec2] | Circle[Vec2] | Capsule) -> Fixed:
    """At least the distance from its middle to its farthest point."""
    figure = figure_of(shape)
    return abs(figure.points[0].x) + abs(figure.points[0].y) + figure.radius


def _pass_on(space: Space, push: Push, mass: Fixed, pos: Vec2) -> None:
    """As in a collision with no bounce, between the body and a free mass. A weight acts under the middle."""
    body = space.get(Handle(push.body))
    if body is not None:
        impulse = (
            push.motion
            * space.inner.fps
            * (min(mass, body.mass) * (max(mass, body.mass) / (mass + body.mass)))
        )
        body.apply_impulse(impulse, pos if push.underfoot else body.center)


def move(
    shape: Box[Vec2] | Circle[Vec2] | Capsule,
    motion: Vec2,
    *obstacles: Obstacle,
    up: Vec2 = _UP_THE_SCREEN,
    max_slope: Fixed | int = _USUAL_SLOPE,
    step: Fixed | int = 0,
    snap: bool = True,
    drop: bool = False,
    mass: Fixed | int = 0,
    mask: int = ALL_LAYERS,
    ignore: Body | Handle[Body] = NO_HANDLE,
) -> Move:
    """Move a character by `motion` among shapes, platforms and a space, once those have moved this frame.

    It walks on slopes up to `max_slope` radians, and up and down ledges of at most `step`. With `snap` it
    stays on the ground until its motion points `up`. With `drop` it falls through what is one-way. With a
    `mass` it pushes a space's dynamic bodies; `mask` and `ignore` choose among those as for a query.

    Examples:
        >>> wall = rt.Box(Vec2(20, 0), Vec2(5, 50))
        >>> characters.move(rt.Box(Vec2(0, 0), Vec2(4, 6)), Vec2(30, 0), wall).pos
        Vec2(11, 0)
    """
    if not isinstance(shape, (Box, Circle, Capsule)):
        raise TypeError("a character is an rt.Box, an rt.Circle or a physics.Capsule")
    checked_vector(motion, "a character's motion")
    checked_vector(up, "up")
    if not 0 <= Fixed(max_slope) <= _STEEPEST_SLOPE:
        raise ValueError("max_slope is in radians, from 0 to rt.radians(80)")
    if step < 0 or mass < 0:
        raise ValueError("a character's step and mass cannot be negative")
    size = _size_of(shape)
    if max(abs(motion.x), abs(motion.y), Fixed(step), size / 2) > _LONGEST:
        raise ValueError(_TOO_LONG)

    # It may be pushed out by twice its size, and carried by about its size before a second look is needed.
    reach = 4 * size + Fixed(step) + (abs(motion.x) + abs(motion.y)) * (1 + tan(Fixed(max_slope)))
    area = Area(shape.pos.x.raw, shape.pos.y.raw, reach.raw, int(mask), handle_of(ignore))
    pieces = pieces_near(area, obstacles)
    fastest = Fixed(0)
    for piece in pieces:
        fastest = max(fastest, abs(piece.motion.x), abs(piece.motion.y))
    if fastest > _LONGEST:
        raise ValueError(_TOO_LONG)
    if 2 * fastest > size:
        reach += 2 * fastest
        pieces = pieces_near(area._replace(half=reach.raw), obstacles)

    gait = Gait(up, Fixed(max_slope), Fixed(step), bool(snap), bool(drop), mass > 0, reach)
    moved, pushes = solve(figure_of(shape), motion, pieces, gait)
    for obstacle in obstacles:
        if isinstance(obstacle, Space) and mass > 0:
            for push in pushes:
                _pass_on(obstacle, push, Fixed(mass), moved.pos)
    return moved


vars(move)["_kernels"] = solve, pieces_of_space
