"""How far apart two hulls are, and how far one can move before they touch.

Along any direction, the space between two hulls is at most their distance. The best of a few candidates is
the distance itself. So rounding can make a gap a little too small, but never lets a hull through another.
"""

from __future__ import annotations

from typing import NamedTuple

from .hulls import Hull, Side, edge_start, extent, face_count, face_normal, lowest_end, side_at
from .triples import (
    FAR,
    SLACK,
    STEP,
    UNIT,
    ZERO,
    Triple,
    along,
    cross,
    dot,
    largest,
    measured,
    minus,
    negated,
    over,
    plus,
    times,
)

TRUSTED = True

GRAZE = 4 * STEP  # a move that goes no deeper into a hull passes it, so that no seam catches it
_PARALLEL = 1 << 20  # a cross product of two directions that is too short to have one of its own
_MAX_ADVANCES = 64  # a move that only just touches halves its distance each time


class Gap(NamedTuple):
    """A distance, negative for a depth; the direction out of the second hull; and a point on that."""

    distance: int
    normal: Triple
    point: Triple


NO_HIT = Gap(FAR, ZERO, ZERO)


def _apart(a: Hull, at: Triple, b: Hull, axis: Triple) -> tuple[int, Triple]:
    """The space between the two along an axis, less their radii, and the way along it from `b` to `a`."""
    shift = dot(at, axis)
    a_low, a_high = extent(a, axis)
    b_low, b_high = extent(b, axis)
    ahead = a_low + shift - b_high
    behind = b_low - a_high - shift
    if ahead >= behind:
        return ahead - a.radius - b.radius, axis
    return behind - a.radius - b.radius, negated(axis)


def _across_faces(a: Hull, at: Triple, b: Hull) -> tuple[int, Triple]:
    best = -FAR
    normal = ZERO
    faces = face_count(b)
    for index in range(faces + face_count(a)):
        axis = face_normal(b, index) if index < faces else face_normal(a, index - faces)
        distance, way = _apart(a, at, b, axis)
        if distance > best:
            best = distance
            normal = way
    return best, normal


def _across_edges(a: Hull, at: Triple, b: Hull, best: int, normal: Triple) -> tuple[int, Triple]:
    """The best of a known axis and those at right angles to an edge of each hull."""
    for ours in range(min(a.edges, 3)):
        for theirs in range(3):
            # A segment has one side. The other two axes part it from one that lies along it.
            spare = (0, 0, UNIT) if theirs == 1 else (0, UNIT, 0)
            other = side_at(b, theirs).direction if theirs < b.edges else spare
            axis = cross(side_at(a, ours).direction, other)
            if largest(axis) > _PARALLEL:
                distance, way = _apart(a, at, b, measured(axis)[0])
                if distance > best + SLACK:
                    best = distance
                    normal = way
    return best, normal


def _closest(start: Triple, ours: Side, other: Triple, theirs: Side) -> tuple[Triple, Triple]:
    """The point of each of two edges that is nearest to the other edge."""
    offset = minus(start, other)
    cosine = dot(ours.direction, theirs.direction)
    on_ours = dot(offset, ours.direction)
    on_theirs = dot(offset, theirs.direction)
    top = times(on_theirs, cosine) - on_ours
    bottom = UNIT - times(cosine, cosine)
    s = 0 if top <= 0 else ours.length if top >= times(ours.length, bottom) else over(top, bottom)
    t = min(max(times(s, cosine) + on_theirs, 0), theirs.length)
    s = min(max(times(t, cosine) - on_ours, 0), ours.length)
    return along(start, ours.direction, s), along(other, theirs.direction, t)


def _nearest_edges(a: Hull, at: Triple, b: Hull) -> Gap:
    best = NO_HIT
    for ours in range(a.edges):
        start = plus(edge_start(a, ours), at)
        for theirs in range(b.edges):
            here, there = _closest(start, side_at(a, ours), edge_start(b, theirs), side_at(b, theirs))
            if largest(minus(here, there)) < best.distance:
                normal, distance = measured(minus(here, there))
                if distance < best.distance:
                    best = Gap(distance, normal, there)
    return best


def gap(a: Hull, at: Triple, b: Hull, enough: int) -> Gap:
    """From `b` to `a`, with `a` moved by `at`. A distance above `enough` may be too small, but is above it.

    The point is right only if `a` is a segment, and the distance is at most `enough`.
    """
    radii = a.radius + b.radius
    best, normal = _across_faces(a, at, b)
    if best > enough:
        return Gap(best, normal, ZERO)
    if radii:
        nearest = _nearest_edges(a, at, b)
        if nearest.distance - radii <= best + SLACK:  # the face is nearest at its rim
            return Gap(best, normal, nearest.point)
        distance, way = _apart(a, at, b, nearest.normal)
        if distance > best and distance + radii > SLACK:
            return Gap(distance, way, along(nearest.point, way, b.radius))
    if best + radii <= SLACK:
        best, normal = _across_edges(a, at, b, best, normal)
    return Gap(best, normal, along(plus(lowest_end(a, normal), at), normal, -best - a.radius))


def advance(a: Hull, at: Triple, way: Triple, limit: int, b: Hull, level: int) -> Gap:
    """How far `a` moves in a direction until its gap falls to `level`, or `NO_HIT` if further than the limit.

    The gap is a convex function of the distance moved, so Newton's method never passes the first contact.
    """
    moved = 0
    normal = ZERO
    for _ in range(_MAX_ADVANCES):
        found = gap(a, along(at, way, moved), b, level + SLACK)
        approach = -dot(found.normal, way)
        excess = found.distance - level
        if approach > _PARALLEL:
            normal = found.normal
        if excess <= SLACK >> 4:
            return Gap(moved, normal, found.point)
        if approach <= _PARALLEL or times(limit - moved, approach) < excess:
            return NO_HIT
        moved += over(excess, approach)
    return NO_HIT


def sweep(a: Hull, at: Triple, way: Triple, length: int, b: Hull, touch: int) -> Gap:
    """The first contact of a move that would go more than a graze deeper into `b`, or `NO_HIT`.

    If the gap is at most `touch` from the start, the distance is not above 0, and lower for a deeper start.
    """
    distance, normal = _across_faces(a, at, b)
    if min(distance, distance + times(length, dot(normal, way))) > -GRAZE:
        return NO_HIT  # it stays outside one face, as on every frame of a walk
    start = gap(a, at, b, touch + SLACK)
    if advance(a, at, way, length, b, min(start.distance, 0) - GRAZE).distance == FAR:
        return NO_HIT
    if start.distance <= touch:
        return Gap(start.distance - touch, start.normal, start.point)
    return advance(a, at, way, length, b, 0)
