"""The level of `rails`, in metres: a walled yard with a tower, a bridge, a balcony, a ramp and stairs.

x is east, y is up and z is south. A game with an artist would load the same two arrays from a file.
"""

import itertools
from typing import NamedTuple

import retick as rt
from retick import Fixed, Vec3, geometry3


class Face(NamedTuple):
    """Four corners, counter-clockwise as seen from outside. The paint is only for drawing."""

    corners: tuple[Vec3, Vec3, Vec3, Vec3]
    paint: str


def ramp(low: Vec3, high: Vec3, south_top: Fixed, paint: str) -> list[Face]:
    """A block between two corners, whose top slopes to another height at its south end."""
    a, b, c, d = low, low.with_x(high.x), high.with_y(low.y), low.with_z(high.z)
    e, f, g, h = a.with_y(high.y), b.with_y(high.y), c.with_y(south_top), d.with_y(south_top)
    sides = [(e, h, g, f), (d, c, g, h), (b, a, e, f), (a, d, h, e), (c, b, f, g)]
    if low.y > 0:
        sides.append((a, b, c, d))
    return [Face(corners, paint) for corners in sides]


def block(low: Vec3, high: Vec3, paint: str) -> list[Face]:
    return ramp(low, high, high.y, paint)


def pillar(x: int, z: int, half: str, height: str, paint: str) -> list[Face]:
    centre = Vec3(x, 0, z)
    return block(centre - Vec3(half, 0, half), centre + Vec3(half, height, half), paint)


def faces() -> list[Face]:
    ground = Vec3(-18, 0, -18), Vec3(-18, 0, 18), Vec3(18, 0, 18), Vec3(18, 0, -18)
    found = [Face(ground, "ground")]
    for a, b in zip(ground, ground[1:] + ground[:1], strict=True):
        found.append(Face((b, a, a.with_y(9), b.with_y(9)), "wall"))
    found += block(Vec3(-18, "3.5", -18), Vec3(18, 4, -13), "deck")  # the balcony
    found += block(Vec3("-1.5", "3.5", -13), Vec3("1.5", 4, -4), "deck")  # the bridge
    found += block(Vec3(-4, 0, -4), Vec3(4, 4, 4), "tower")
    found += block(Vec3(-1, 4, -1), Vec3(1, 7, 1), "pillar")
    found += ramp(Vec3(-18, 0, -13), Vec3(-14, 4, -1), Fixed(0), "way")
    for stair in range(16):
        north = Fixed(stair) / 2 - 13
        found += block(Vec3(14, 0, north), Vec3(18, 4 - Fixed(stair) / 4, north + Fixed("0.5")), "way")
    for side in (-1, 1):
        found += pillar(7 * side, -12, "1", "6.5", "pillar")
        found += pillar(10 * side, -3, "0.75", "5", "pillar")
        found += pillar(7 * side, 9, "1", "5", "pillar")
        found += pillar(9 * side, 9, "1", "1", "crate")
        found += pillar(16 * side, 16, "2", "1", "crate")
    return found


def route(*corners: Vec3) -> rt.Vec3Array:
    """Points about a metre apart on a round trip, for the bots."""
    points = []
    for start, end in itertools.pairwise((*corners, corners[0])):
        count = rt.ceil(start.distance_to(end))
        points += [rt.lerp(start, end, Fixed(at) / count) for at in range(count)]
    return rt.Vec3Array(points)


FACES = faces()
MESH = geometry3.Mesh(
    [corner for face in FACES for corner in face.corners],
    [(at, at + n, at + n + 1) for at in range(0, 4 * len(FACES), 4) for n in (1, 2)],
)
JUMP_PAD = Vec3(0, 0, 10)
LAUNCH = Vec3(0, "0.25", "-0.11")  # in metres a frame: enough to land on the tower
SPAWNS = (
    *(Vec3(-16, 0, 3), Vec3(16, 0, 3), Vec3(-10, 0, 15), Vec3(10, 0, 15)),
    *(Vec3(-15, 4, -16), Vec3(15, 4, -16), Vec3(-4, 4, -16), Vec3(4, 4, -16)),
)

_OVER_THE_TOWER = Vec3(0, 0, 14), JUMP_PAD, Vec3(0, 4, 3), Vec3(3, 4, 1), Vec3(0, 4, -4), Vec3(0, 4, -16)
_DOWN_THE_RAMP = Vec3(-16, 4, -16), Vec3(-16, 4, -13), Vec3(-16, 0, -1), Vec3(-15, 0, 5), Vec3(-10, 0, 14)
_DOWN_THE_STAIRS = Vec3(16, 4, -16), Vec3(16, 4, -13), Vec3(16, 0, -5), Vec3(15, 0, 5), Vec3(10, 0, 14)
ROUTES = (
    route(*_DOWN_THE_RAMP, *reversed(_DOWN_THE_STAIRS)),
    route(*_OVER_THE_TOWER, *_DOWN_THE_STAIRS),
    route(*_DOWN_THE_STAIRS, *reversed(_DOWN_THE_RAMP)),
    route(*_OVER_THE_TOWER, *_DOWN_THE_RAMP),
)
