"""What a character meets on a straight move.

Here and in `walking.py`, numbers have 32 fraction bits, the character starts at (0, 0), and +y is up.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from ..physics.fine import ONE, direction, div, mul
from ..physics.gaps import Gap, gap
from ..physics.hulls import Hull

COMPILABLE = True

LAST_BIT = 1 << 16  # of a `Fixed`. Rounding a place to those leaves it within `ROUNDING` of where it was
ROUNDING = 3 * LAST_BIT // 4
PARALLEL = 1 << 12  # a unit move that nears a surface more slowly than this runs along it
_ARRIVED = 1 << 8
_ENDLESS = ONE << 16
_MAX_REFINEMENTS = 32
_LEAST_LEDGE_NORMAL = ONE // 8
NOTHING = -1


class Solid(NamedTuple):
    """A convex piece of an obstacle, with its bounds and its move in this frame."""

    hull: Hull
    left: int
    right: int
    bottom: int
    top: int
    moved_x: int
    moved_y: int
    one_way: bool
    facing_x: int  # of a one-way piece; (0, 0) if it is only a floor
    facing_y: int


@dataclass(frozen=True)
class Scene:
    """A character's shape and limits, and the solids near it."""

    body: Solid
    solids: list[Solid]
    graze: int  # a move that would never go deeper than this into a solid passes it, so no seam catches
    flat: int  # the least y of a floor's normal
    step: int


class Contact(NamedTuple):
    """A move meets a solid after this distance. `ledge` is how far above the feet, if that is at a corner."""

    solid: int
    distance: int
    nx: int
    ny: int
    floor: bool
    ledge: int
    broad: bool = True  # false if two sharp corners barely meet, as they do at a seam


CLEAR = Contact(NOTHING, 0, 0, 0, False, 0)


def is_moving(solid: Solid) -> bool:
    return solid.moved_x != 0 or solid.moved_y != 0


def is_near(scene: Scene, solid: Solid, x: int, y: int, dx: int, dy: int) -> bool:
    body = scene.body
    return (
        x + min(dx, 0) + body.left - LAST_BIT <= solid.right
        and x + max(dx, 0) + body.right + LAST_BIT >= solid.left
        and y + min(dy, 0) + body.bottom - LAST_BIT <= solid.top
        and y + max(dy, 0) + body.top + LAST_BIT >= solid.bottom
    )


def _approach(
    scene: Scene, solid: Solid, x: int, y: int, ux: int, uy: int, level: int, limit: int
) -> tuple[int, Gap]:
    """How far a move along a unit vector goes until the gap is down to a level, or `NOTHING`.

    The gap is a convex function of the distance, so Newton's method never goes too far.
    """
    gone = 0
    found = gap(solid.hull, scene.body.hull, x, y)
    for _ in range(_MAX_REFINEMENTS):
        closing = -mul(found.nx, ux) - mul(found.ny, uy)
        room = found.distance - level
        if closing <= PARALLEL or room > mul(limit - gone, closing) + _ARRIVED:
            return NOTHING, found
        if room <= _ARRIVED:
            break
        gone = min(gone + div(room, closing), limit)
        found = gap(solid.hull, scene.body.hull, x + mul(ux, gone), y + mul(uy, gone))
    return gone, found


def _ends_a_floor(scene: Scene, hull: Hull, x: int, y: int) -> bool:
    """Whether a point of a hull is on a side that could be walked on."""
    for corner in hull.corners:
        offset = mul(x - corner.x, corner.nx) + mul(y - corner.y, corner.ny)
        if corner.ny >= scene.flat and abs(offset) <= LAST_BIT:
            return True
    return False


def contact_at(scene: Scene, number: int, distance: int, found: Gap) -> Contact:
    """A round foot on the corner of a low ledge is on the floor, however steep the normal is there."""
    hull = scene.solids[number].hull
    radius = scene.body.hull.radius
    ledge = 0
    if radius and not hull.radius and _LEAST_LEDGE_NORMAL <= found.ny < scene.flat:  # noqa: SIM102
        if _ends_a_floor(scene, hull, found.x, found.y):
            ledge = mul(radius, ONE - found.ny)
    floor = found.ny >= scene.flat or 0 < ledge <= scene.step + scene.graze
    return Contact(number, distance, found.nx, found.ny, floor, ledge)


def blocks(solid: Solid, contact: Contact) -> bool:
    """Whether a contact is on a side of the solid that counts."""
    if not solid.one_way:
        return True
    if solid.facing_x == 0 and solid.facing_y == 0:
        return contact.floor
    return mul(contact.nx, solid.facing_x) + mul(contact.ny, solid.facing_y) > ONE // 2


def sweep_one(scene: Scene, number: int, x: int, y: int, dx: int, dy: int) -> Contact:
    solid = scene.solids[number]
    if not is_near(scene, solid, x, y, dx, dy):
        return CLEAR
    ux, uy, length = direction(dx, dy)
    gone, first = _approach(scene, solid, x, y, ux, uy, 0, length)
    if gone == NOTHING or (solid.one_way and first.distance < -scene.graze):
        return CLEAR
    x, y = x + mul(ux, gone), y + mul(uy, gone)
    further, deep = _approach(scene, solid, x, y, ux, uy, -scene.graze, _ENDLESS)
    if further == NOTHING:
        return CLEAR
    if solid.hull.radius or scene.body.hull.radius:
        contact = contact_at(scene, number, gone, first)
    else:  # where two sharp corners touch there is no normal, so take the side along which they go on to meet
        press = 2 * scene.graze
        pressed = gap(solid.hull, scene.body.hull, x - mul(deep.nx, press), y - mul(deep.ny, press))
        contact = contact_at(scene, number, gone, deep)._replace(broad=pressed.distance < -scene.graze)
    return contact if blocks(solid, contact) else CLEAR


def earlier(best: Contact, other: Contact) -> Contact:
    """Of two contacts that differ only by rounding, a broad one counts, then a floor, then the flatter."""
    if best.solid == NOTHING or other.solid == NOTHING:
        return other if best.solid == NOTHING else best
    if abs(other.distance - best.distance) > 2 * LAST_BIT:
        return other if other.distance < best.distance else best
    chosen = other if (other.broad, other.floor, other.ny) > (best.broad, best.floor, best.ny) else best
    return chosen._replace(distance=min(other.distance, best.distance))


def sweep(scene: Scene, x: int, y: int, dx: int, dy: int, still_only: bool) -> Contact:
    """The first contact of a move from a place."""
    best = CLEAR
    if dx or dy:
        for number, solid in enumerate(scene.solids):
            if not (still_only and is_moving(solid)):
                best = earlier(best, sweep_one(scene, number, x, y, dx, dy))
    return best
