"""Lists, heaps, dicts, sets and whole arrays in compiled code."""

import heapq
import random

import pytest
from compilekit import agree, load, really_compiled
from games import once

import retick as rt
from retick import Fixed, Vec2
from retick.examples import armies
from retick.sim.compiler.entry import interpreted

# Each runs after `a = list(first)` and `b = list(second)`, with the ints i, j and k.
LIST_LINES = [
    "a.insert(i, j)",
    "x = a.pop(i)",
    "x = a.pop()",
    "a.remove(j)",
    "x = a.index(j)",
    "x = a.index(j, i, k)",
    "x = a.count(j) + first.count(j) + first.index(first[0])",
    "a.extend(b); a.extend(a); a += (1, 2)",
    "a.extend(v + 1 for v in b)",
    "a.reverse(); b.clear()",
    "b = a.copy(); b.append(5)",
    "b = a; a *= k",
    "b = a + b + a * k + k * b",
    "b = a[i:j]",
    "b = a[i:j:k]",
    "b = a[::-1] + a[i:] + a[:j]",
    "b = list(first[i:j] + second * k + (i, j))",
    "a[i:j] = b",
    "a[i:j:k] = b[:2]",
    "a[:] = a[1:]",
    "del a[i]",
    "del a[i:j:k]",
    "x = (a == b) + 2 * (a < b) + 4 * (a >= b) + 8 * (first <= second) + 16 * (a != a[:i])",
    "x = (j in a) + 2 * (j in range(i, 9, k))",
    "a.sort(); b.sort(reverse=True)",
    "a.sort(key=lambda v: v % 3, reverse=i > 0)",
    "b = sorted(a, key=abs)",
    "x, *b, j = a",
    "b = [*a, i, *second]",
    "x = next((v for v in a if v > j), -9) + next(iter(b))",
    "b = list(map(abs, filter(lambda v: v > i, a)))",
    "heapq.heapify(a); heapq.heappush(a, j); x = heapq.heappop(a)",
    "heapq.heapify(a); x = heapq.heappushpop(a, j) + heapq.heapreplace(a, i)",
    "b = heapq.nsmallest(k, a) + heapq.nlargest(j, a, key=abs)",
    "for v in a: x += v; len(a) < 12 and a.append(1)",
    "for v in a: a.remove(v)",
]


def list_calls(seed):
    rng = random.Random(seed)

    def some():
        return tuple(rng.randint(-4, 4) for _ in range(rng.randint(1, 9)))

    return [(some(), some(), *(rng.randint(-5, 5) for _ in "ijk")) for _ in range(150)]


@pytest.mark.parametrize("line", LIST_LINES)
def test_a_local_list_is_a_python_list(line):
    source = f"def f(first, second, i, j, k):\n    a, b, x = list(first), list(second), 0\n    {line}\n"
    results = agree(load(source + "    return a, b, x", heapq=heapq)["f"], *list_calls(1))
    assert sum(isinstance(result, str) for result in results) > 3


class Holder(rt.Record):
    before: int = rt.bounded(0, 9, default=7)
    items: rt.List[int] = rt.many(14)


class Holders(rt.State):
    rows: rt.Pool[Holder] = rt.pool(3)


@pytest.mark.parametrize(
    "line", [line for line in LIST_LINES if "heapq.heap" not in line and "b = a;" not in line]
)
def test_a_list_field_has_the_same_bytes_either_way(line):
    source = (
        "def f(world, first, second, i, j, k):\n"
        "    world.rows.kill(world.rows.spawn(items=second))\n"
        "    a, b, x = world.rows.spawn(items=first).items, list(second), 0\n"
        f"    {line}\n"
        "    return list(a), b, x"
    )
    function = load(source, heapq=heapq)["f"]

    def outcome(function, call):
        found = []
        try:
            return rt.checksum(once(Holders, lambda world, ctx: found.append(function(world, *call)))), found
        except (IndexError, ValueError, OverflowError, StopIteration) as error:
            return type(error)

    fast, calls = really_compiled(function), list_calls(2)[:60]
    expected = [outcome(function, call) for call in calls]
    assert [outcome(fast, call) for call in calls] == expected
    assert sum(isinstance(result, tuple) for result in expected) > 2


def test_sorting_is_stable_at_every_length():
    def sorts(keys):
        pairs = [(key, at) for at, key in enumerate(keys)]
        return sorted(pairs, key=lambda pair: pair[0]), sorted(pairs, key=lambda pair: pair[0], reverse=True)

    rng = random.Random(1)
    agree(sorts, *[(tuple(rng.randrange(6) for _ in range(count)),) for count in (*range(1, 70), 1000, 1025)])


def dict_operations(codes):
    table, seen, total = {}, set(), 0
    for code in codes:
        key = (code // 8 % 40, Fixed(code % 3))
        match code % 8:
            case 0 | 1:
                table[key] = code
                seen.add(key[0])
            case 2:
                total += table.pop(key, 1) + table.get(key, 2)
            case 3 if key in table:
                del table[key]
                seen.discard(key[0])
            case 4:
                total += table.setdefault(key, 5)
            case 5 if len(table) > 30:
                total += table.popitem()[1]
            case 6:
                table[key[0], code % 3] = table.get(key, 0) + 1  # an int equals its Fixed
            case 7 if code % 1000 == 7:
                table.clear()
    small = {key: value for key, value in table.items() if value < 9}
    return (
        table,
        sorted(seen),
        total,
        sum(table.values()),
        list(small),
        dict(small.items()),
        {**small, (1, 1): 2},
    )


def test_a_local_dict_keeps_its_insertion_order():
    rng = random.Random(2)
    calls = [(tuple(rng.randrange(100_000) for _ in range(count)),) for count in (1, 5, 50, 500, 5000)]
    assert all(isinstance(result, str) for result in agree(dict_operations, *calls))


def test_a_dict_raises_as_in_python():
    def misuse(n):
        table = {1: 2, 3: 4}
        for key in table:
            if key == n:
                table[n + 10] = 0
        return table[n]

    assert agree(misuse, (0,), (1,), (3,)) == [KeyError, RuntimeError, RuntimeError]


def shortest_path(walls, start, goal):
    """As a textbook has it."""
    frontier, came_from, cost = [(0, start)], {start: None}, {start: 0}
    while frontier:
        _, current = heapq.heappop(frontier)
        if current == goal:
            path = []
            while current is not None:
                path.append(current)
                current = came_from[current]
            return path[::-1]
        x, y = current
        for step in ((x + 1, y), (x - 1, y), (x, y + 1), (x, y - 1)):
            if not (0 <= step[0] < 20 and 0 <= step[1] < 20) or walls[step[1], step[0]]:
                continue
            new_cost = cost[current] + 1
            if step not in cost or new_cost < cost[step]:
                cost[step] = new_cost
                heapq.heappush(frontier, (new_cost + abs(goal[0] - step[0]) + abs(goal[1] - step[1]), step))
                came_from[step] = current
    return None


def test_textbook_a_star():
    rng = random.Random(3)
    maps = [
        rt.IntArray([[int(rng.random() < 0.25) for _ in range(20)] for _ in range(20)]) for _ in range(20)
    ]
    results = agree(shortest_path, *[(walls, (0, 0), (19, 19)) for walls in maps])
    assert "None" in results and len(set(results)) > 5


# Each runs with the int arrays n and rows, the fixed array f, the vectors v, the mask m and the int k.
ARRAY_LINES = [
    "x = n + 1, 2 - n, n * n, n // 3, n % k, n << 2, n & k, ~n, -f, abs(f), f / 3, f * n, n + f",
    "x = f // 2, f**2, f % n",
    "x = m, n == k, f < n, (n > 0) & (f > 0), ~m | (n != 2), m ^ True, n * m, v == v[0], v != v * 2",
    "x = int(m.sum()), bool(m.any()), bool(m.all()), m.any(), m.tolist()",
    "x = [at for at, y in enumerate(m) if y]",
    "x = n.sum(), f.sum(), v.sum(), n.min(), f.max(), n.argmin(), f.argmax(), n.argsort()",
    "x = f.tolist(), v.tolist()",
    "x = n[m], f[rows], v[m], v[rows], n[[0, -1]], m[rows], n[1:k].copy(), f[:k].sum()",
    "n[m] = k; f[m] = f[m] * 2; v[m] = Vec2(k, 1)",
    "n[rows] = rows",
    "n[rows] = 7; f[1:] = f[:-1]; v[...] = v[0]",
    "n.add_at(rows, 2); f.add_at(rows, f[rows]); v.add_at(rows, v[rows])",
    "n += k; f *= f; v += v; v.x -= 1; v *= k; n[m] += 1",
    "x = v + v, v - Vec2(1, 2), Vec2(1, 2) - v, v * f, f * v, Vec2(1, 2) * n, v / 3, -v",
    "x = v.dot(v), v.length(), v.cross(Vec2(1, 2))",
    "x = v.normalized(), v.rotated(f), v.angle(), rt.lerp(v, v * 2, f)",
    "x = rt.Vec2Array(n, 3), rt.Vec2Array(list(v))",
    "x = rt.where(m, n, 0), rt.where(m, f, n), rt.where(m, v, Vec2()), rt.clamp(f, 0, n)",
    "x = rt.sign(f), rt.floor(f), rt.round(n)",
    "x = rt.sqrt(abs(f)), rt.sin(n), rt.atan2(f, 1), rt.IntArray(m), rt.FixedArray(n), rt.IntArray(range(k))",
    "x = n + rows",
    "x = TILES[rows % 2, rows % 3]",
]


@pytest.mark.parametrize("line", ARRAY_LINES)
def test_whole_arrays_give_numpys_results(line):
    source = (
        "def f(n, f, v, rows, k):\n"
        "    n, f, v, x = n.copy(), f.copy(), v.copy(), 0\n"
        f"    m = n > k\n    {line}\n"
        "    return n, f, v, x"
    )
    rng, calls = random.Random(5), []
    for _ in range(40):
        count = rng.randint(1, 6)
        n, raws, other = (
            rt.IntArray([rng.randint(-size, size) for _ in range(count)]) for size in (5, 1 << 19, 9)
        )
        f = rt.FixedArray.from_raw(raws)
        rows = rt.IntArray([rng.randint(-count, count) for _ in range(rng.randint(1, 3))])
        calls.append((n, f, rt.Vec2Array(f, other), rows, rng.randint(-2, 4)))
    results = agree(load(source, TILES=rt.IntArray([[1, 2, 3], [4, 5, 6]]))["f"], *calls)
    assert sum(isinstance(result, str) for result in results) > 8


def test_the_whole_step_of_armies_is_compiled_and_agrees_with_numpy(monkeypatch):
    monkeypatch.setattr(armies.step, "_fallback", lambda *_: pytest.fail("the step was interpreted"))
    declared = {
        "state": armies.World,
        "input": armies.Orders,
        "settings": armies.Rules,
        "setup": armies.setup,
    }
    slow, fast = (
        rt.Timeline(
            rt.Game("armies", step=step, capacity={"units": 400}, **declared),
            players=2,
            settings=armies.rocky(1),
        )
        for step in (armies.step.__wrapped__, armies.step)
    )
    everyone = tuple(map(rt.Handle, slow.state.units.handles))
    charge = armies.Orders(orders=(armies.Move(units=everyone[::-1] + everyone[:9], to=Vec2(480, 300)),))
    for frame in range(560):
        for timeline in (slow, fast):
            for seat in range(2):
                timeline.add_input(seat, frame, charge if frame % 100 == 0 else armies.Orders())
        with interpreted():
            expected = slow.advance()
        assert (fast.advance(), fast.checksum()) == (expected, slow.checksum())
    assert len(fast.state.units) < 380
