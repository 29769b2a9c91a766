"""Pushing a character out of the solids that it overlaps."""

from __future__ import annotations

from ..physics.fine import ONE, div, length, mul
from ..physics.gaps import gap
from .sweeps import (
    CLEAR,
    NOTHING,
    ROUNDING,
    Contact,
    Scene,
    blocks,
    contact_at,
    is_moving,
    is_near,
    sweep_one,
)

COMPILABLE = True

_MAX_PUSHES = 8
_MAX_LAYERS = 16


def _deepest(scene: Scene, x: int, y: int, still_only: bool) -> Contact:
    """The deepest overlap, with its depth as the distance. A one-way solid lifts only what grazes it."""
    deepest = CLEAR
    for number, solid in enumerate(scene.solids):
        if is_near(scene, solid, x, y, 0, 0) and not (still_only and is_moving(solid)):
            found = gap(solid.hull, scene.body.hull, x, y)
            depth = -found.distance
            if depth > max(deepest.distance, ROUNDING) and (depth <= scene.graze or not solid.one_way):
                contact = contact_at(scene, number, depth, found)
                if blocks(solid, contact):
                    deepest = contact
    return deepest


def _pushed(scene: Scene, x: int, y: int, still_only: bool) -> tuple[int, int, bool]:
    """The place after pushes out of each deepest overlap in turn, and whether it is free."""
    for _ in range(_MAX_PUSHES):
        overlap = _deepest(scene, x, y, still_only)
        if overlap.solid == NOTHING:
            return x, y, True
        if overlap.ny >= scene.flat:  # straight up, or the character would creep down a slope
            y += div(overlap.distance, overlap.ny)
        else:
            x += mul(overlap.nx, overlap.distance)
            y += mul(overlap.ny, overlap.distance)
    return x, y, _deepest(scene, x, y, still_only).distance <= scene.graze


def _way_out(scene: Scene, x: int, y: int, ux: int, uy: int, limit: int) -> int:
    """How far along a unit vector the first free place is, or `NOTHING` if that is past the limit."""
    far_x, far_y = mul(ux, limit), mul(uy, limit)
    gone = 0
    for _ in range(_MAX_LAYERS):
        overlap = _deepest(scene, x + mul(ux, gone), y + mul(uy, gone), False)
        if overlap.distance <= scene.graze:
            return gone
        back = sweep_one(scene, overlap.solid, x + far_x, y + far_y, -far_x, -far_y)
        if back.distance == 0:  # the far end is in it too
            return NOTHING
        gone = limit - back.distance
    return NOTHING


def freed(scene: Scene, x: int, y: int, room: int) -> tuple[int, int, bool]:
    """A free place within `room`, and True. For a crushed character, a place out of what stands still."""
    first = _deepest(scene, x, y, False)
    if first.solid == NOTHING:
        return x, y, True
    free_x, free_y, is_free = _pushed(scene, x, y, False)
    limit = length(free_x - x, free_y - y)
    if not is_free or limit > room:
        is_free = False
        limit = min(4 * first.distance, room)
    elif limit <= first.distance + scene.graze or (first.ny >= scene.flat and free_x == x):
        return free_x, free_y, True
    # Among tiles or segments, the shortest way out of each may lead into the next.
    for ux, uy in ((0, ONE), (ONE, 0), (-ONE, 0), (0, -ONE)):
        gone = _way_out(scene, x, y, ux, uy, limit)
        if gone != NOTHING and (gone < limit or not is_free):
            free_x = x + mul(ux, gone)
            free_y = y + mul(uy, gone)
            is_free = True
            limit = gone
    if is_free:
        return free_x, free_y, True
    free_x, free_y, is_free = _pushed(scene, x, y, True)
    if is_free and max(abs(free_x - x), abs(free_y - y)) <= room:
        return free_x, free_y, False
    return x, y, False
