"""What obstacles that move do to a character before its own move: they carry it, and they shove it."""

from __future__ import annotations

from ..geometry3.gaps import NO_HIT
from ..geometry3.triples import (
    FAR,
    SLACK,
    ZERO,
    Triple,
    along,
    dot,
    flattened,
    measured,
    minus,
    over,
    plus,
    scaled,
    times,
)
from .scene import Scene, contact_with, first_contact, footing_on, is_floor, merit

TRUSTED = True

_MAX_SLIDES = 4


def _glided(scene: Scene, at: Triple, motion: Triple, pusher: int) -> Triple:
    """The end of a move that slides along all but the obstacle that causes it."""
    for _ in range(_MAX_SLIDES):
        way, length = measured(motion)
        if length <= SLACK:
            break
        contact = first_contact(scene, at, way, length, pusher)
        if contact.distance == FAR:
            return plus(at, motion)
        at = along(at, way, contact.distance)
        motion = flattened(scaled(way, length - contact.distance), contact.normal)
    return at


def carried(scene: Scene) -> tuple[Triple, int]:
    """Where the floor that the character stood on takes it, and which obstacle that is, or -1."""
    best = 0
    motion = ZERO
    carrier = -1
    for solid in scene.solids:
        found = merit(footing_on(scene, solid, solid.motion))  # as it was before the solid moved
        if found > best:
            best = found
            motion = solid.motion
            carrier = solid.obstacle
    return _glided(scene, ZERO, motion, carrier), carrier


def shoved(scene: Scene, at: Triple, obstacle: int, motion: Triple) -> Triple:
    """As an obstacle that moved sees it, the character has come from the far end of that move."""
    way, length = measured(minus(at, motion))
    first = NO_HIT
    for solid in scene.solids:
        if solid.obstacle == obstacle and length:
            found = contact_with(scene, solid, motion, way, length)
            if found.distance < first.distance:
                first = found
    if first.distance == FAR:
        return at
    depth = times(length - max(first.distance, 0), -dot(way, first.normal))
    rise = dot(first.normal, scene.up)
    if is_floor(scene, first.normal):
        return _glided(scene, at, scaled(scene.up, over(depth, rise)), obstacle)
    return _glided(scene, at, scaled(first.normal, depth), obstacle)
