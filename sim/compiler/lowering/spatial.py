"""The grid and the collision kit in compiled code."""

from __future__ import annotations

from typing import Any

from ...geometry import grid, rays, shapes, slides
from ...geometry.contacts import MISS, Shape
from ...geometry.grid import BAD_RADIUS, MAX_RADIUS, Grid
from ...numbers.vec2 import Vec2Array
from ..backend.ir import Part
from ..runtime import buckets
from ..types import values as t
from ..types.boundary import GRID
from ..types.values import INT, Unsupported, Value, scalar
from . import sequences
from .arithmetic import raw
from .emitter import Emitter
from .rules import rule, stands_in

COMPILABLE = True

rule(shapes.raw)(lambda e, value: scalar(INT, raw(e, value)))
rule(shapes.as_vector)(lambda e, x, y: Value(t.VEC2, (e.ready(x).word, e.ready(y).word)))
rule(shapes._alike)(lambda e, a, b: t.struct(tuple, (a, b)))


@stands_in(slides.boxes_near)
def _every_box(boxes: Any, area: Shape) -> range:
    return range(shapes.count_of(boxes))


@stands_in(rays.first_of_many)
def _first_of_many(ray: rays.Ray, targets: Any) -> int:
    best, least = -1, MISS
    for at in range(shapes.count_of(targets)):
        distance = rays.distance_to(ray, targets, shapes.raw_shape(shapes.shape_at(targets, at)))
        if distance < least:
            best, least = at, distance
    return best


def _ints(*parts: Part) -> list[Value]:
    return [scalar(INT, part) for part in parts]


def _radius(e: Emitter, value: Value) -> Part:
    radius = raw(e, value)
    e.require((radius > 0) & (radius <= MAX_RADIUS), lambda: ValueError(BAD_RADIUS))
    return radius


def _points(e: Emitter, points: Value) -> tuple[Part, Part, Part]:
    """The addresses of the x and the y values, and their number."""
    if (points := e.ready(points)).type.cls is not Vec2Array:
        raise Unsupported(f"expected points, such as world.ships.col(Ship.pos), not {points.type}")
    x, y = t.members(points)
    return x.word, y.word, sequences.length(e, x)


def _point(e: Emitter, point: Value) -> tuple[Part, ...]:
    if (point := e.ready(point)).type != t.VEC2:
        raise Unsupported(f"expected one Vec2, not {point.type}")
    return point.parts


@rule(Grid)
def _grid(e: Emitter, points: Value, reach: Value) -> Value:
    radius, (xs, ys, count) = _radius(e, reach), _points(e, points)
    index = e.allocate(8 * e.kernel(buckets.index_words, count))
    e.kernel(buckets.build, index, xs, ys, count, radius)
    return scalar(GRID, index)


@rule(grid.fill_index)
def _fill_index(e: Emitter, index: Value, points: Value, reach: Value) -> Value:
    return e.routine(buckets.build, *_ints(index.word, *_points(e, points), reach.word))


@rule(Grid.pairs)
def _pairs(e: Emitter, index: Value) -> Value:
    return e.routine(buckets.pairs, *_ints(e.ready(index).word))


@rule(Grid.pairs_with)
def _pairs_with(e: Emitter, index: Value, others: Value) -> Value:
    return e.routine(buckets.pairs_with, *_ints(e.ready(index).word, *_points(e, others)))


@rule(Grid.within)
def _within(e: Emitter, index: Value, point: Value, radius: Value) -> Value:
    return e.routine(buckets.within, *_ints(e.ready(index).word, *_point(e, point), _radius(e, radius)))


@rule(Grid.nearest)
def _nearest(e: Emitter, index: Value, point: Value, radius: Value) -> Value:
    address, limit = e.ready(index).word, _radius(e, radius)
    if point.type.cls is not Vec2Array:
        return scalar(INT, e.kernel(buckets.nearest, address, *_point(e, point), limit))
    points, count = e.ready(point), _points(e, point)[2]
    found = e.allocate(8 * count)

    def search(at: Part) -> None:
        best = e.kernel(buckets.nearest, address, *sequences.item_at(e, points, at).parts, limit)
        e.store(found, at, best, t.SCRATCH)

    e.repeat(count, search)
    return Value(t.Array(t.INTS, tag=t.SCRATCH), (found, 0, 0, 0, count))
