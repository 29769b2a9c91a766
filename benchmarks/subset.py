"""The compiler's calls and containers: the time to compile many call sites, A*, and sorting."""

import heapq
import itertools
import linecache
import os
import random
import tempfile
from unittest.mock import patch

import retick as rt
from retick import Fixed, Vec2

from .timing import medians, ratio, row, shown

SIDE = 100
_SOLVER = """
def solve(a, b, normal, stiffness):
    for _ in range(4):
        closing = (b - a).dot(normal)
        if closing < {salt}:
            impulse = normal * rt.clamp(closing * stiffness, -8, 8) / 2
            a, b = a + impulse, b - impulse
            along = Vec2(-normal.y, normal.x)
            rub = along * rt.clamp((b - a).dot(along), -impulse.length(), impulse.length())
            a, b = a + rub, b - rub
    return a, b

def step(a, b, normal):
{calls}
    return a, b
"""
_salts = itertools.count()


def _compile_anew(sites: int) -> None:
    """Each copy has a constant of its own, so that no cache has it."""
    calls = "\n".join(f"    b, a = solve(a, b, normal, Fixed({site + 1}) / 64)" for site in range(sites))
    salt = next(_salts)
    text, file = _SOLVER.format(calls=calls, salt=salt), f"<solver {salt}>"
    linecache.cache[file] = len(text), None, text.splitlines(True), file
    names = {"rt": rt, "Fixed": Fixed, "Vec2": Vec2}
    exec(compile(text, file, "exec"), names)
    rt.compiled(names["step"])(Vec2(1, 2), Vec2(3, 1), Vec2(0, 1))


def call_sites() -> None:
    with tempfile.TemporaryDirectory() as cache, patch.dict(os.environ, RETICK_CACHE=cache):
        times = medians({"many": lambda: _compile_anew(32), "few": lambda: _compile_anew(4)}, rounds=7)
    ratio("compiling 32 call sites of a contact solver, against 4", times["many"], times["few"], 2)


def shortest_path(walls, start_x, start_y, goal_x, goal_y):
    start, goal = (start_x, start_y), (goal_x, goal_y)
    frontier, came_from, cost = [(0, start)], {start: start}, {start: 0}
    while frontier:
        _, current = heapq.heappop(frontier)
        if current == goal:
            length = 0
            while current != start:
                current = came_from[current]
                length += 1
            return length, len(cost)
        for dx, dy in ((1, 0), (-1, 0), (0, 1), (0, -1)):
            x, y = current[0] + dx, current[1] + dy
            if not (0 <= x < SIDE and 0 <= y < SIDE) or walls[y][x]:
                continue
            new_cost = cost[current] + 1
            if (x, y) not in cost or new_cost < cost[x, y]:
                cost[x, y] = new_cost
                came_from[x, y] = current
                heapq.heappush(frontier, (new_cost + abs(goal_x - x) + abs(goal_y - y), (x, y)))
    return None


def a_star() -> None:
    """The interpreter is timed on the state's kind of map, and on lists, which suit it best."""
    rng = random.Random(2)
    cells = [
        [int(rng.random() < 0.25 and 2 < x + y < 2 * SIDE - 5) for x in range(SIDE)] for y in range(SIDE)
    ]
    array, fast, ends = rt.IntArray(cells), rt.compiled(shortest_path), (0, 0, SIDE - 1, SIDE - 1)
    found = shortest_path(cells, *ends)
    assert found and found == fast(array, *ends)
    times = medians(
        {
            "compiled": lambda: fast(array, *ends),
            "an `IntArray`": lambda: shortest_path(array, *ends),
            "lists": lambda: shortest_path(cells, *ends),
        }
    )
    for name in ("an `IntArray`", "lists"):
        gain = times[name] / times["compiled"]
        result = f"{gain:.0f}× faster ({shown(times['compiled'])} against {shown(times[name])})"
        row(
            f"compiled A* over 100 × 100 cells, against the interpreter on {name}",
            result,
            "≥ 30×",
            gain >= 30,
        )


def sorting() -> None:
    rng = random.Random(1)
    numbers = [rng.randrange(1 << 30) for _ in range(10_000)]
    array, fast = rt.IntArray(numbers), rt.compiled(lambda items: sorted(items)[5000])
    assert fast(array) == sorted(numbers)[5000]
    times = medians({"ours": lambda: fast(array), "python": lambda: sorted(numbers)})
    result = (
        f"{times['ours'] / times['python']:.2f}× ({shown(times['ours'])} against {shown(times['python'])})"
    )
    row("a compiled sort of 10,000 ints, against Python's", result)
