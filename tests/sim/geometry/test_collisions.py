"""The collision kit against exact geometry in fractions, in all three styles."""

import math
import random
from fractions import Fraction

import pytest
from compilekit import really_compiled

import retick as rt
from retick import Box, Circle, Fixed, Vec2, Vec2Array
from retick.sim.compiler.entry import interpreted

overlaps = really_compiled(lambda a, b: (rt.overlaps(a, b), rt.separation(a, b)))
raycast = really_compiled(lambda start, end, target: rt.raycast(start, end, target))
slide = really_compiled(lambda box, motion, tiles, boxes: rt.move_and_slide(box, motion, tiles, boxes))


def number(rng, low, high):
    """Whole as often as not, so that shapes often just touch."""
    return (
        Fixed(rng.randint(low, high))
        if rng.random() < 0.6
        else Fixed.from_raw(rng.randint(low << 16, high << 16))
    )


def point(rng, low=-8, high=8):
    return Vec2(number(rng, low, high), number(rng, low, high))


def shape(rng, kind, reach=8):
    return kind(point(rng, -reach, reach), number(rng, 1, 5) if kind is Circle else point(rng, 1, 5))


def many(shapes):
    sizes = [size for _, size in shapes]
    kind = type(shapes[0])
    return kind(
        Vec2Array([pos for pos, _ in shapes]), (rt.FixedArray if kind is Circle else Vec2Array)(sizes)
    )


def depth(a, b):
    """How far two shapes overlap, in raw units; negative if they are apart."""
    halves = [(s.half.x.raw, s.half.y.raw) if isinstance(s, Box) else (0, 0) for s in (a, b)]
    x, y = (abs(d.raw) - p - q for d, p, q in zip(a.pos - b.pos, *halves, strict=True))
    apart = math.hypot(x, y) if min(x, y) > 0 else max(x, y)
    return sum(s.radius.raw for s in (a, b) if isinstance(s, Circle)) - apart


@pytest.mark.parametrize("kinds", [(Circle, Circle), (Circle, Box), (Box, Circle), (Box, Box)])
def test_overlap_and_the_shortest_separation(kinds):
    rng = random.Random(1)
    pairs = [[shape(rng, kind) for kind in kinds] for _ in range(600)]
    results = [(rt.overlaps(a, b), rt.separation(a, b)) for a, b in pairs]
    for (a, b), (touching, push) in zip(pairs, results, strict=True):
        assert touching is (depth(a, b) > 0)
        assert not rt.overlaps(a._replace(pos=a.pos + push), b)
        assert abs(push.length().raw - max(depth(a, b), 0)) < 3
        assert overlaps(a, b) == (touching, push)
    a, b = map(many, zip(*pairs, strict=True))
    assert list(zip(rt.overlaps(a, b), rt.separation(a, b), strict=True)) == results
    assert 100 < sum(touching for touching, _ in results) < 500


def times(start, move, box, *, closed):
    """When a moving point is inside a box, as fractions of the move. None if it never is."""
    enter, leave = -math.inf, math.inf
    for at, way, centre, half in zip(start, move, box.pos, box.half, strict=True):
        low, high = (centre - half - at).raw, (centre + half - at).raw
        if way:
            ends = sorted((Fraction(low, way.raw), Fraction(high, way.raw)))
            enter, leave = max(enter, ends[0]), min(leave, ends[1])
        elif not (low <= 0 <= high if closed else low < 0 < high):
            return None
    return (enter, leave) if enter < leave or (closed and enter == leave) else None


def true_distance(start, end, target):
    move = end - start
    length = math.hypot(*move.to_float())
    if isinstance(target, Box):
        span = times(start, move, target, closed=True)
        return span[0] * length if span and 0 <= span[0] < 1 and span[1] > 0 else None
    (x, y), (dx, dy) = (target.pos - start).to_float(), move.to_float()
    ahead, square = (x * dx + y * dy) / length, float(target.radius) ** 2 - (x * dy - y * dx) ** 2 / length**2
    found = ahead - math.sqrt(square) if square >= 0 else -1
    return found if -1e-9 <= found < length - 1e-9 and ahead > 0 else None


@pytest.mark.parametrize("kind", [Circle, Box])
def test_a_ray_hits_the_first_shape(kind):
    rng, hits = random.Random(2), 0
    for _ in range(400):
        start, end, shapes = (
            point(rng, -30, 30),
            point(rng, -30, 30),
            [shape(rng, kind, 25) for _ in range(6)],
        )
        hit, distances = rt.raycast(start, end, many(shapes)), [true_distance(start, end, s) for s in shapes]
        assert raycast(start, end, many(shapes)) == hit
        assert (hit is None) == all(distance is None for distance in distances)
        if hit:
            hits += 1
            assert float(hit.distance) == pytest.approx(min(d for d in distances if d is not None), abs=0.002)
            assert rt.raycast(start, end, shapes[hit.number]) == hit._replace(number=0)
            assert abs(depth(Circle(hit.point, Fixed(0)), shapes[hit.number])) < 8
            assert not rt.overlaps(Circle(hit.point + hit.normal, 0), shapes[hit.number])
    assert hits > 100


def level(rng):
    cells = [[int(rng.random() < 0.15) for _ in range(9)] for _ in range(7)]
    boxes = [Box(Vec2(4 * x + 2, 4 * y + 2), Vec2(2, 2)) for y in range(7) for x in range(9) if cells[y][x]]
    return rt.TileMap(rt.IntArray(cells), 4), boxes


def test_a_ray_through_tiles_equals_one_through_their_boxes():
    rng, hits = random.Random(3), 0
    for _ in range(300):
        tiles, boxes = level(rng)
        start, end = (Vec2(*(Fixed.from_raw(rng.randint(-9 << 16, 45 << 16)) for _ in "xy")) for _ in "ab")
        hit, expected = rt.raycast(start, end, tiles), rt.raycast(start, end, many(boxes))
        assert raycast(start, end, tiles) == hit and (hit is None) == (expected is None)
        if hit:
            hits += 1
            assert (hit.point - expected.point).length().raw < 8 and hit.normal == expected.normal
            assert Vec2(hit.number % 9, hit.number // 9) * 4 + Vec2(2, 2) == boxes[expected.number].pos
    assert hits > 100


def test_a_ray_slips_neither_along_a_seam_nor_between_corners():
    wall, corners = rt.TileMap(rt.IntArray([[0, 1], [0, 1]]), 8), rt.TileMap(rt.IntArray([[0, 1], [1, 0]]), 8)
    assert rt.raycast(Vec2(0, 8), Vec2(99, 8), wall).point == Vec2(8, 8)
    assert rt.raycast(Vec2(4, 4), Vec2(12, 12), corners).distance == Vec2(4, 4).length()


def test_a_slide_stops_at_the_first_contact_and_never_ends_inside_or_beyond():
    rng, stopped = random.Random(4), 0
    for _ in range(600):
        (tiles, solid), walls = level(rng), [Box(point(rng, 0, 30), point(rng, 0, 2)) for _ in range(3)]
        box, motion = Box(point(rng, -2, 36), point(rng, 1, 2)), point(rng, -60, 60) * rng.choice([1, 1, 500])
        motion = rng.choice([motion, motion, motion.with_x(0), motion.with_y(0), motion / 16])
        result = rt.move_and_slide(box, motion, tiles, many(walls))
        assert (
            result == rt.move_and_slide(box, motion, *walls, *solid) == slide(box, motion, tiles, many(walls))
        )
        ahead = [Box(b.pos, b.half + box.half) for b in solid + walls if not rt.overlaps(box, b)]

        def first(start, move, ahead=ahead):
            spans = filter(None, (times(start, move, b, closed=False) for b in ahead))
            return min([enter for enter, _ in spans if enter >= 0] + [2])

        when = first(box.pos, motion)
        assert (when <= 1) == (result.floor or result.wall or result.ceiling) or (
            when > 1 and result.pos == box.pos + motion
        )
        corner = box.pos + Vec2(*(Fixed.from_raw(int(way.raw * min(when, 1))) for way in motion))
        rest = result.pos - corner
        assert not (rest.x and rest.y) and first(corner, rest) >= 1
        assert not any(rt.overlaps(Circle(result.pos, 0), b) for b in ahead)
        assert (result.pos.x == box.pos.x + motion.x or result.wall) and not (result.floor and motion.y <= 0)
        assert result.pos.y == box.pos.y + motion.y or result.floor or result.ceiling
        stopped += when <= 1
    assert stopped > 150


ROOM = rt.TileMap(rt.IntArray([[1] * 6, *[[1, 0, 0, 0, 0, 1]] * 4, [1] * 6]), 16)


@pytest.mark.parametrize(
    ("start", "motion", "expected"),
    [
        ((28, 76), (20, 3), ((48, 76), True, False, False)),  # along the floor, over the seams
        ((76, 28), (3, 20), ((76, 48), False, True, False)),  # down a wall, from a seam
        ((48, 48), (0, -30000), ((48, 20), False, False, True)),
        ((48, 48), (999, 999), ((76, 76), True, True, False)),
        ((48, 76), (0, -1), ((48, 75), False, False, False)),
    ],
)
def test_floors_walls_and_ceilings(start, motion, expected):
    box, (place, floor, wall, ceiling) = Box(Vec2(*start), Vec2(4, 4)), expected
    assert rt.move_and_slide(box, Vec2(*motion), ROOM) == (Vec2(*place), floor, wall, ceiling)
    assert rt.move_and_slide(box, Vec2(*motion), ROOM, y_up=True) == (Vec2(*place), ceiling, wall, floor)


def test_many_boxes_slide_like_one_with_and_without_machine_code():
    rng = random.Random(5)
    boxes, motions = (
        [Box(point(rng, 22, 74), Vec2(4, 4)) for _ in range(50)],
        [point(rng, -50, 50) for _ in range(50)],
    )
    expected = [rt.move_and_slide(box, motion, ROOM) for box, motion in zip(boxes, motions, strict=True)]
    with interpreted():
        slow = rt.move_and_slide(many(boxes), Vec2Array(motions), ROOM)
    for result in (slow, rt.move_and_slide(many(boxes), Vec2Array(motions), ROOM)):
        assert list(zip(*result, strict=True)) == expected


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: rt.overlaps(Circle(Vec2(), 1.5), Circle(Vec2(), 1)), TypeError, "float"),
        (lambda: rt.overlaps(Circle(Vec2(), -1), Circle(Vec2(), 1)), ValueError, "negative"),
        (lambda: rt.overlaps(Box(Vec2(), 3), Circle(Vec2(), 1)), TypeError, "half"),
        (lambda: rt.overlaps(Vec2(), ROOM), TypeError, "rt.Circle"),
        (lambda: rt.raycast(Vec2(), Vec2(40000, 0), ROOM), ValueError, "32768"),
        (
            lambda: rt.raycast(Vec2(), Vec2(4, 0), rt.TileMap(rt.IntArray([1]), 8)),
            ValueError,
            "rows and columns",
        ),
        (
            lambda: rt.move_and_slide(Box(Vec2(), Vec2(1, 1)), Vec2(1, 0), Circle(Vec2(), 1)),
            TypeError,
            "obstacle",
        ),
    ],
)
def test_bad_shapes_are_refused(call, error, words):
    with pytest.raises(error, match=words):
        call()
