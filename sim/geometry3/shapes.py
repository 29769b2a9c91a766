"""Spheres, capsules and boxes, and `Figure`, the one form in which a kernel takes any of them."""

from __future__ import annotations

from typing import Any, Generic, NamedTuple, TypeAlias, TypeVar

from ..numbers.fixed import Fixed
from ..numbers.quat import Quat
from ..numbers.vec3 import Vec3, Vec3Array, raws_of
from .mesh import MAX_COORDINATE, MAX_MOVE, MAX_SIZE, Mesh

COMPILABLE = True

V = TypeVar("V", Vec3, Vec3Array)
MIN_CAST_RADIUS = 1 << 8  # raw
_NOTHING = Vec3()
_NO_TURN = Quat()
_NO_MESH = Mesh((), ())
_NO_PLACES = Vec3Array()


class Sphere(NamedTuple, Generic[V]):
    """A ball around `pos`, or one around each of many points.

    Examples:
        >>> heads = geometry3.Sphere(rt.Vec3Array([0, 5], [2, 2], [0, 0]), Fixed("0.25"))
        >>> geometry3.raycast(Vec3(9, 2, 0), Vec3(-9, 2, 0), heads).number
        1
    """

    pos: V
    radius: Fixed | int


class Capsule(NamedTuple, Generic[V]):
    """All within `radius` of the line from `pos - half` to `pos + half`, or the same at many points.

    Examples:
        >>> soldier = geometry3.Capsule(Vec3(0, 1, 0), Vec3(0, "0.5", 0), Fixed("0.5"))
        >>> geometry3.raycast(Vec3(0, 9, 0), Vec3(0, 0, 0), soldier).point
        Vec3(0, 2, 0)
    """

    pos: V
    half: Vec3
    radius: Fixed | int


class Box(NamedTuple, Generic[V]):
    """A box that reaches `half` from its centre `pos` and is then turned, or one at each of many points.

    Examples:
        >>> ramp = geometry3.Box(Vec3(0, 0, 0), Vec3(4, 1, 2), Quat.from_euler(roll=rt.radians(20)))
    """

    pos: V
    half: Vec3
    rotation: Quat = _NO_TURN


Round: TypeAlias = Sphere[Vec3] | Capsule[Vec3]
One: TypeAlias = Round | Box[Vec3]
Target: TypeAlias = One | Sphere[Vec3Array] | Capsule[Vec3Array] | Box[Vec3Array] | Mesh
ONE, MANY, MESH = range(3)


class Figure(NamedTuple):
    """A *piece* of a figure is its one shape, the shape at one of its places, or a triangle of its mesh."""

    form: int
    is_box: bool
    pos: Vec3
    half: Vec3
    radius: Fixed
    rotation: Quat
    places: Vec3Array
    mesh: Mesh


def _is_within(vector: Vec3, limit: int) -> bool:
    x, y, z = raws_of(vector)
    return -limit < x < limit and -limit < y < limit and -limit < z < limit


def check_point(point: Vec3) -> None:
    if not _is_within(point, MAX_COORDINATE):
        raise OverflowError("coordinates must be within about ±1.7e13")


def check_move(motion: Vec3) -> None:
    if not _is_within(motion, MAX_MOVE):
        raise ValueError("a ray or a move must be shorter than 32768 along each axis")


def _placed(pos: Any, is_box: bool, half: Any, radius: Any, rotation: Any) -> Figure:
    if not isinstance(pos, (Vec3, Vec3Array)):
        raise TypeError("a shape's pos is a Vec3, or a Vec3Array for many shapes")
    if not isinstance(half, Vec3) or not isinstance(rotation, Quat):
        raise TypeError("a shape's half is one Vec3, and a box's rotation is one Quat")
    size = Fixed(radius)
    if not _is_within(half, MAX_SIZE) or not 0 <= size.raw < MAX_SIZE:
        raise ValueError("a shape's radius is from 0 to below 16384, and so is the size of its half")
    if is_box and min(half.x, half.y, half.z) < 0:
        raise ValueError("a box's half has no negative part")
    if isinstance(pos, Vec3):
        check_point(pos)
        return Figure(ONE, is_box, pos, half, size, rotation, _NO_PLACES, _NO_MESH)
    if len(pos.x.shape) != 1:
        raise TypeError("many shapes need a Vec3Array with one axis")
    return Figure(MANY, is_box, _NOTHING, half, size, rotation, pos, _NO_MESH)


def figure_of(shape: Any) -> Figure:
    if isinstance(shape, Mesh):
        return Figure(MESH, False, _NOTHING, _NOTHING, Fixed(0), _NO_TURN, _NO_PLACES, shape)
    if isinstance(shape, Sphere):
        return _placed(shape.pos, False, _NOTHING, shape.radius, _NO_TURN)
    if isinstance(shape, Capsule):
        return _placed(shape.pos, False, shape.half, shape.radius, _NO_TURN)
    if isinstance(shape, Box):
        return _placed(shape.pos, True, shape.half, 0, shape.rotation)
    raise TypeError("expected a Sphere, a Capsule, a Box or a Mesh from retick.geometry3")


def one_figure(shape: Any) -> Figure:
    figure = figure_of(shape)
    if figure.form != ONE:
        raise TypeError("the first shape is one Sphere, Capsule or Box; a Mesh or many shapes come second")
    return figure


def moving_figure(shape: Any, motion: Any) -> Figure:
    if not isinstance(shape, (Sphere, Capsule)) or not isinstance(motion, Vec3):
        raise TypeError("give a Sphere or a Capsule from retick.geometry3, and then its motion as a Vec3")
    check_move(motion)
    figure = one_figure(shape)
    if figure.radius.raw < MIN_CAST_RADIUS:
        raise ValueError("a shape that moves needs a radius of at least 1/256; for a point, use raycast")
    return figure
