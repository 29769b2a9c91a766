"""All that a character may touch in one frame, as seen from where it starts, and what it finds there."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from ..geometry3.gaps import GRAZE, NO_HIT, Gap, gap, sweep
from ..geometry3.hulls import Hull, extent, face_count, face_normal
from ..geometry3.triples import (
    FAR,
    SLACK,
    STEP,
    UNIT,
    ZERO,
    Triple,
    along,
    dot,
    largest,
    minus,
    negated,
    over,
)

TRUSTED = True

TOUCH = STEP * 9 // 10  # rounding a place to a `Vec3` moves it by less
_UNDERFOOT = 2 * GRAZE
_LEAST_LEDGE_SLOPE = UNIT // 64  # a corner that holds a character is this far under its round end
_MAX_PUSHES = 16


@dataclass
class Solid:
    """One piece of an obstacle, where it is now."""

    hull: Hull
    obstacle: int
    motion: Triple
    one_way: bool
    low: Triple  # with `high`, an upright box that holds each place from which the character touches it
    high: Triple


def _touching(hull: Hull, body: Hull, axis: Triple) -> tuple[int, int]:
    low, high = extent(hull, axis)
    reach = extent(body, axis)[1] + body.radius + hull.radius + 2 * _UNDERFOOT
    return low - reach, high + reach


def solid_of(hull: Hull, body: Hull, obstacle: int, motion: Triple, one_way: bool) -> Solid:
    x = _touching(hull, body, (UNIT, 0, 0))
    y = _touching(hull, body, (0, UNIT, 0))
    z = _touching(hull, body, (0, 0, UNIT))
    return Solid(hull, obstacle, motion, one_way, (x[0], y[0], z[0]), (x[1], y[1], z[1]))


def _is_near(solid: Solid, start: Triple, end: Triple) -> bool:
    """Whether the character may touch a solid on its way between two places."""
    low, high = solid.low, solid.high
    return (
        (start[0] >= low[0] or end[0] >= low[0])
        and (start[0] <= high[0] or end[0] <= high[0])
        and (start[1] >= low[1] or end[1] >= low[1])
        and (start[1] <= high[1] or end[1] <= high[1])
        and (start[2] >= low[2] or end[2] >= low[2])
        and (start[2] <= high[2] or end[2] <= high[2])
    )


@dataclass
class Scene:
    body: Hull
    solids: list[Solid]
    up: Triple
    flat: int  # the least that a floor's normal points up
    step: int
    feet: int  # the height of the body's lowest point
    climb: int  # the height above which no step starts, as the scene may lack what is up there


class Footing(NamedTuple):
    """What a character stands on. The corner of a ledge counts as level."""

    normal: Triple
    height: int  # of the point that it touches
    on_ledge: bool
    gap: int


NO_FOOTING = Footing(ZERO, 0, False, 0)


def is_floor(scene: Scene, normal: Triple) -> bool:
    return dot(normal, scene.up) >= scene.flat


def is_ceiling(scene: Scene, normal: Triple) -> bool:
    return -dot(normal, scene.up) >= scene.flat


def contact_with(scene: Scene, solid: Solid, at: Triple, way: Triple, length: int) -> Gap:
    found = sweep(scene.body, at, way, length, solid.hull, TOUCH)
    if solid.one_way and (found.distance < -_UNDERFOOT or not is_floor(scene, found.normal)):
        return NO_HIT
    return found


def first_contact(scene: Scene, at: Triple, way: Triple, length: int, ignored: int) -> Gap:
    """With any obstacle but the ignored one. Its distance is from 0 to the length, or `FAR`."""
    best = NO_HIT
    end = along(at, way, length)
    for solid in scene.solids:
        if solid.obstacle != ignored and _is_near(solid, at, end):
            found = contact_with(scene, solid, at, way, length)
            if found.distance < best.distance:
                best = found
    return Gap(max(best.distance, 0), best.normal, best.point)


def _is_on_a_floor_face(scene: Scene, hull: Hull, point: Triple) -> bool:
    for index in range(face_count(hull)):
        normal = face_normal(hull, index)
        if dot(normal, scene.up) < 0:
            normal = negated(normal)
        if is_floor(scene, normal) and extent(hull, normal)[1] - dot(point, normal) <= STEP:
            return True
    return False


def footing_on(scene: Scene, solid: Solid, at: Triple) -> Footing:
    if not _is_near(solid, at, at):
        return NO_FOOTING
    found = gap(scene.body, at, solid.hull, _UNDERFOOT)
    if found.distance > _UNDERFOOT or (solid.one_way and found.distance < -_UNDERFOOT):
        return NO_FOOTING
    height = dot(found.point, scene.up)
    if is_floor(scene, found.normal):
        return Footing(found.normal, height, False, found.distance)
    # On narrow stairs the feet are still below one corner when the round end meets the next.
    is_low = height - dot(at, scene.up) - scene.feet <= 2 * scene.step
    is_under = dot(found.normal, scene.up) >= _LEAST_LEDGE_SLOPE
    if is_low and is_under and not solid.one_way and _is_on_a_floor_face(scene, solid.hull, found.point):
        return Footing(scene.up, height, True, found.distance)
    return NO_FOOTING


def merit(footing: Footing) -> int:
    """The nearest floor counts, as the rim of the next has a tilted normal. A ledge comes last."""
    if footing.normal == ZERO:
        return 0
    return 1 if footing.on_ledge else FAR - footing.gap


def footing_at(scene: Scene, at: Triple) -> Footing:
    best = NO_FOOTING
    for solid in scene.solids:
        found = footing_on(scene, solid, at)
        if merit(found) > merit(best):
            best = found
    return best


def _deepest(scene: Scene, at: Triple) -> Gap:
    best = NO_HIT
    for solid in scene.solids:
        if not solid.one_way and _is_near(solid, at, at):
            found = gap(scene.body, at, solid.hull, -SLACK)
            if found.distance < best.distance:
                best = found
    return best


def freed(scene: Scene, start: Triple) -> tuple[Triple, bool]:
    """A place near this one that overlaps nothing, and whether there is one. If not, the same place.

    A character that has not moved may stay as deep as the last frame's rounding left it, or it would creep.
    """
    at = start
    found = _deepest(scene, at)
    for _ in range(_MAX_PUSHES):
        if found.distance >= (-TOUCH if at == ZERO else -SLACK):
            return at, True
        rise = dot(found.normal, scene.up)
        if rise >= scene.flat:  # straight up, so that it does not slip down a slope
            at = along(at, scene.up, over(-found.distance, rise))
        else:
            at = along(at, found.normal, -found.distance)
        found = _deepest(scene, at)
        if largest(minus(at, start)) > push_reach(scene.body):
            return start, False
    return (at, True) if found.distance >= -GRAZE else (start, False)


def push_reach(body: Hull) -> int:
    """The furthest that a character is pushed out of what it overlaps."""
    return 2 * body.radius + body.first.length
