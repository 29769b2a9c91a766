"""`retick.paths` on a large map, beside A* in plain Python with floats, lists, dicts and a heap."""

import heapq
import itertools
import math
import random
from functools import partial
from time import process_time

import retick as rt
from retick import Vec2, paths

from .timing import medians, row, shown

SIDE = 256
ROOT_2 = math.sqrt(2)
MOVES = [(dx, dy, math.hypot(dx, dy)) for dx in (-1, 0, 1) for dy in (-1, 0, 1) if dx or dy]


def a_star(walls, start, goal):
    """The same moves as `paths.find` makes."""
    frontier, came_from, best = [(0.0, 0.0, start)], {}, {start: 0.0}
    while frontier:
        _, cost, here = heapq.heappop(frontier)
        if here == goal:
            path = [here]
            while path[-1] != start:
                path.append(came_from[path[-1]])
            return path[::-1]
        if cost > best[here]:
            continue
        x, y = here
        for dx, dy, length in MOVES:
            nx, ny = x + dx, y + dy
            if not (0 <= nx < SIDE and 0 <= ny < SIDE) or walls[ny][nx] or walls[y][nx] or walls[ny][x]:
                continue
            there, further = (nx, ny), cost + length
            if further < best.get(there, math.inf) - 1e-9:
                best[there], came_from[there] = further, here
                wide, high = abs(goal[0] - nx), abs(goal[1] - ny)
                rest = wide + high + (ROOT_2 - 2) * (wide if wide < high else high)
                heapq.heappush(frontier, (further + rest, further, there))
    return []


def _walls(seed):
    """A quarter of the tiles, at random, except in the two corners."""
    rng = random.Random(seed)
    return [
        [int(rng.random() < 0.25 and 8 < x + y < 2 * SIDE - 10) for x in range(SIDE)] for y in range(SIDE)
    ]


def _length(path):
    return sum(itertools.starmap(math.dist, itertools.pairwise(path)))


def across_a_map() -> None:
    results = []
    for seed in range(5):
        walls = _walls(seed)
        ours = partial(paths.find, rt.TileMap(rt.IntArray(walls), 1), Vec2(), Vec2(SIDE - 1, SIDE - 1))
        theirs = partial(a_star, walls, (0, 0), (SIDE - 1, SIDE - 1))
        assert theirs() and math.isclose(_length(theirs()), _length(ours().to_float()))
        times = medians({"ours": ours, "theirs": theirs}, rounds=9, clock=process_time)
        results.append((times["theirs"] / times["ours"], times["ours"], times["theirs"]))
    results.sort()
    for name, (gain, ours, theirs) in (("the median", results[2]), ("the worst", results[0])):
        measure = f"a path across 256 × 256 tiles with 25% walls, against A* in Python, {name} of 5 maps"
        row(measure, f"{gain:.0f}× faster ({shown(ours)} against {shown(theirs)})", "≥ 50×", gain >= 50)


def fields() -> None:
    walls = _walls(0)
    tiles = rt.TileMap(rt.IntArray(walls), 1)
    goals = (Vec2(x, y) for y in range(100, SIDE) for x in range(SIDE) if not walls[y][x])
    cases = {"new": lambda: paths.flow(tiles, next(goals)), "kept": partial(paths.flow, tiles, Vec2())}
    times = medians(cases, clock=process_time)
    row("a flow field of such a map", f"{shown(times['new'])} when new, {shown(times['kept'])} when kept")
