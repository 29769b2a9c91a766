"""Whether a ray is blocked, against exact geometry in fractions, where rays touch and graze."""

import math
import random
from collections import Counter
from fractions import Fraction

import pytest
from compilekit import really_compiled

import retick as rt
from retick import Box, Circle, Fixed, Vec2, Vec2Array

compiled_raycast = really_compiled(lambda start, end, target: rt.raycast(start, end, target))


def raw_vector(x, y):
    return Vec2(Fixed.from_raw(x), Fixed.from_raw(y))


def raws(vector):
    return vector.x.raw, vector.y.raw


def cast(start, end, target):
    """The hit, which must be the same compiled, and for a shape in an array."""
    hit = rt.raycast(start, end, target)
    assert compiled_raycast(start, end, target) == hit
    if not isinstance(target, rt.TileMap):
        assert rt.raycast(start, end, target._replace(pos=Vec2Array([target.pos]))) == hit
    return hit


def span(start, end, box):
    """From when to when the ray's endless line is in a box or on its edge, as fractions of the ray."""
    enter, leave = -math.inf, math.inf
    for at, way, centre, half in zip(raws(start), raws(end - start), *map(raws, box), strict=True):
        if way:
            first, last = sorted(Fraction(centre + side - at, way) for side in (-half, half))
            enter, leave = max(enter, first), min(leave, last)
        elif abs(at - centre) > half:
            return None
    return (enter, leave) if enter <= leave else None


def box_verdict(start, end, box):
    times = span(start, end, box)
    if times is None or times[1] <= 0 or times[0] >= 1:
        return "clear"
    return "held" if times[0] < 0 else "blocked"


def circle_verdict(start, end, circle):
    (x, y), (dx, dy) = raws(circle.pos - start), raws(end - start)

    def depth(time):
        return circle.radius.raw**2 - (x - time * dx) ** 2 - (y - time * dy) ** 2

    if depth(0) > 0:
        return "held"
    closest = Fraction(x * dx + y * dy, dx * dx + dy * dy)
    return "blocked" if depth(1) > 0 or (0 < closest < 1 and depth(closest) >= 0) else "clear"


def on_a_lattice(rng, kind):
    """Small whole numbers, so that rays often start, end and graze exactly on an edge."""
    start, end = (Vec2(rng.randint(-6, 6), rng.randint(-6, 6)) for _ in range(2))
    size = Fixed(rng.choice([0, 2, 5])) if kind is Circle else Vec2(rng.randint(0, 3), rng.randint(0, 3))
    return start, end, kind(Vec2(), size)


def nearly_grazing(rng, kind):
    """A ray of any length up to the limit, within a few last bits of an edge or a corner."""
    limit = (1 << rng.choice([18, 24, 31, 31])) - 1
    dx, dy = (rng.choice([-limit, limit, rng.randint(-limit, limit)]) for _ in "xy")
    time = rng.choice([0, 1, rng.random(), rng.random(), rng.random()])
    x, y = int(dx * time) + rng.randint(-1, 1), int(dy * time) + rng.randint(-1, 1)
    size = rng.choice([limit // 2, rng.randint(0, limit // 2)])
    if kind is Circle:
        angle = rng.uniform(0, math.tau) if time in (0, 1) else math.atan2(dx, -dy)
        shape = Circle(
            raw_vector(x + round(size * math.cos(angle)), y + round(size * math.sin(angle))),
            Fixed.from_raw(size),
        )
    else:
        centre = raw_vector(x + rng.choice([-size, size]), y + rng.choice([-size, size]))
        shape = Box(centre, raw_vector(size, size))
    return Vec2(), raw_vector(dx, dy), shape


@pytest.mark.parametrize("draw", [on_a_lattice, nearly_grazing])
@pytest.mark.parametrize(("kind", "verdict"), [(Box, box_verdict), (Circle, circle_verdict)])
def test_a_shape_blocks_a_ray_exactly_and_in_both_directions(kind, verdict, draw):
    rng = random.Random(6)
    seen = Counter()
    for _ in range(2000):
        start, end, shape = draw(rng, kind)
        if start == end:
            continue
        verdicts = [verdict(start, end, shape), verdict(end, start, shape)]
        blocked = [cast(start, end, shape) is not None, cast(end, start, shape) is not None]
        assert blocked == [found == "blocked" for found in verdicts], (start, end, shape)
        assert blocked[0] == blocked[1] or "held" in verdicts
        seen[verdicts[0]] += 1
    assert seen["blocked"] > 200 and seen["clear"] > 200


def tile_verdict(start, end, solid, size):
    """When the ray is first blocked, or None; and whether a tile holds its start."""
    times = []
    held = False
    for row, column in solid:
        box = Box(Vec2(column, row) * size + Vec2(size, size) / 2, Vec2(size, size) / 2)
        if start.x == end.x == (column + 1) * size or start.y == end.y == (row + 1) * size:
            continue  # a line between tiles belongs to the tile below it or to its right
        verdict = box_verdict(start, end, box)
        held |= verdict == "held"
        if verdict == "blocked":
            times.append(span(start, end, box)[0])
    slope = rt.sign(end.x - start.x) * rt.sign(end.y - start.y)
    for time, point, other in ((0, start, end), (1, end, start)):
        if slope and point.x % size == 0 and point.y % size == 0:
            row, column = point.y // size, point.x // size
            around = {
                (row - up, column - left): (up == left) == (slope > 0) for up in (0, 1) for left in (0, 1)
            }
            beside = {tile for tile, on_the_line in around.items() if not on_the_line}
            beyond = (row - (other.y > point.y), column - (other.x > point.x))
            if beside <= solid and beyond not in solid:
                times.append(time)
    return min(times, default=None), held


def test_tiles_block_a_ray_exactly_and_in_both_directions():
    rng = random.Random(7)
    seen = Counter()
    for _ in range(4000):
        cells = [[int(rng.random() < 0.25) for _ in range(4)] for _ in range(3)]
        solid = {(row, column) for row in range(3) for column in range(4) if cells[row][column]}
        tiles = rt.TileMap(rt.IntArray(cells), 4)
        spacing = rng.choice([1, 2, 2, 4])
        a, b = (Vec2(rng.randrange(-4, 21, spacing), rng.randrange(-4, 17, spacing)) for _ in range(2))
        blocked = []
        held = []
        for start, end in ((a, b), (b, a)):
            hit = cast(start, end, tiles)
            time, holds = tile_verdict(start, end, solid, 4)
            assert (hit is None) == (time is None), (start, end, cells)
            if hit:
                assert abs(hit.distance.raw - time * math.hypot(*raws(end - start))) < 2
                assert divmod(hit.number, 4) in solid and hit.normal.dot(end - start) < 0
            blocked.append(hit is not None)
            held.append(holds)
        assert blocked[0] == blocked[1] or any(held)
        seen[blocked[0]] += 1
    assert min(seen[True], seen[False]) > 1000


def test_a_ray_that_only_touches_a_wall_with_one_end_is_clear():
    wall = rt.TileMap(rt.IntArray([[1, 0], [1, 0]]), 16)
    assert cast(Vec2(16, 16), Vec2(24, 24), wall) is None
    assert cast(Vec2(24, 24), Vec2(16, 16), wall) is None
    assert cast(Vec2(16, 16), Vec2(8, 24), wall).distance == 0


@pytest.mark.parametrize("cells", [[[0, 1], [1, 0]], [[0, 1], [1, 1]], [[0, 0], [0, 1]]])
def test_a_bullet_that_stops_on_a_corner_does_not_pass_it_in_the_next_frame(cells):
    tiles = rt.TileMap(rt.IntArray(cells), 8)
    assert cast(Vec2(8, 8), Vec2(12, 12), tiles).point == Vec2(8, 8)
