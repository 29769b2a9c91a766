"""`Hull`: a convex shape as a segment, a triangle or a box, grown by a radius."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from .triples import ZERO, Triple, along, dot, measured, minus, negated, plus, times, widened

TRUSTED = True

SEGMENT, TRIANGLE, BOX = 1, 3, 12  # each is its number of edges


class Side(NamedTuple):
    direction: Triple
    length: int


@dataclass
class Hull:
    """A segment is `first` from `corner`, and a box has all three sides from there.

    A triangle has `first` and `second` from `corner`, and `third` between their ends.
    """

    edges: int
    corner: Triple
    first: Side
    second: Side
    third: Side
    normal: Triple  # of a triangle
    radius: int


def _side(way: Triple) -> Side:
    direction, length = measured(way)
    return Side(direction, length)


def segment_hull(centre: Triple, half: Triple, radius: int) -> Hull:
    none = Side(ZERO, 0)
    return Hull(SEGMENT, minus(centre, half), _side(plus(half, half)), none, none, ZERO, radius)


def exact_cross(a: Triple, b: Triple) -> Triple:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


def triangle_hull(a: Triple, b: Triple, c: Triple) -> Hull:
    """From raw corners, whose cross product is exact however thin the triangle is."""
    first, second = minus(b, a), minus(c, a)
    normal = measured(exact_cross(first, second))[0]
    third = _side(widened(minus(c, b)))
    return Hull(TRIANGLE, widened(a), _side(widened(first)), _side(widened(second)), third, normal, 0)


def box_hull(centre: Triple, half: Triple, axes: tuple[Triple, Triple, Triple]) -> Hull:
    x, y, z = axes
    corner = along(along(along(centre, x, -half[0]), y, -half[1]), z, -half[2])
    return Hull(BOX, corner, Side(x, 2 * half[0]), Side(y, 2 * half[1]), Side(z, 2 * half[2]), ZERO, 0)


def side_at(hull: Hull, index: int) -> Side:
    """The first, second or third side, counted round and round."""
    return hull.first if index % 3 == 0 else hull.second if index % 3 == 1 else hull.third


def edge_start(hull: Hull, index: int) -> Triple:
    """Where the edge starts that runs as `side_at` does."""
    start = hull.corner
    if hull.edges == TRIANGLE and index == 2:
        return along(start, *hull.first)
    if index // 3 & 1:
        start = along(start, *side_at(hull, index + 1))
    if index // 3 & 2:
        start = along(start, *side_at(hull, index + 2))
    return start


def face_count(hull: Hull) -> int:
    """Opposite faces count once."""
    return 3 if hull.edges == BOX else 1 if hull.edges == TRIANGLE else 0


def face_normal(hull: Hull, index: int) -> Triple:
    return hull.normal if hull.edges == TRIANGLE else side_at(hull, index).direction


def extent(hull: Hull, direction: Triple) -> tuple[int, int]:
    """Where a hull starts and ends along a direction, without its radius."""
    at = dot(hull.corner, direction)
    a = times(hull.first.length, dot(hull.first.direction, direction))
    if hull.edges == SEGMENT:
        return at + min(a, 0), at + max(a, 0)
    b = times(hull.second.length, dot(hull.second.direction, direction))
    if hull.edges == TRIANGLE:
        return at + min(a, b, 0), at + max(a, b, 0)
    c = times(hull.third.length, dot(hull.third.direction, direction))
    return at + min(a, 0) + min(b, 0) + min(c, 0), at + max(a, 0) + max(b, 0) + max(c, 0)


def lowest_end(segment: Hull, up: Triple) -> Triple:
    falls = dot(segment.first.direction, negated(up)) > 0
    return along(segment.corner, *segment.first) if falls else segment.corner
