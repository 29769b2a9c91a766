"""Paths and flow fields, against relaxing every move until nothing changes, in 40-digit decimals."""

import itertools
import random
from decimal import Decimal, localcontext

import pytest
from compilekit import really_compiled
from hypothesis import given, settings
from hypothesis import strategies as st

import retick as rt
from retick import Fixed, Vec2, paths
from retick.examples import armies
from retick.sim.compiler.entry import interpreted
from retick.sim.paths import kept, plain, queries
from retick.testing import Network

ORDER = [(1, 0), (0, 1), (-1, 0), (0, -1), (1, 1), (-1, 1), (-1, -1), (1, -1)]
TINY = Decimal("1e-15")
ROOT_2 = Decimal(2).sqrt()
OPEN = rt.TileMap(rt.IntArray([[0] * 4] * 3), 10)


def moves(cells, costs, diagonal, x, y):
    def free(x, y):
        return 0 <= y < len(cells) and 0 <= x < len(cells[0]) and not cells[y][x]

    for dx, dy in ORDER[: 8 if diagonal else 4]:
        if free(x, y) and free(x + dx, y + dy) and free(x + dx, y) and free(x, y + dy):
            mean = Decimal(costs[y][x] + costs[y + dy][x + dx]) / 2 if costs else 1
            yield (x + dx, y + dy), mean * (ROOT_2 if dx and dy else 1)


def brute_force(cells, costs, diagonal, goals):
    """The least cost from each tile that has a way, and the next tile by the documented rule."""
    with localcontext(prec=40):
        tiles = list(itertools.product(range(len(cells[0])), range(len(cells))))
        links = {tile: list(moves(cells, costs, diagonal, *tile)) for tile in tiles}
        best = {(x, y): 0 for x, y in goals if (x, y) in links and not cells[y][x]}
        changed = True
        while changed:
            changed = False
            for tile in tiles:
                for other, cost in links[tile]:
                    if other in best and best[other] + cost < best.get(tile, 10**9) - TINY:
                        best[tile], changed = best[other] + cost, True
        ahead = {
            tile: next((other for other, cost in links[tile] if abs(best[other] + cost - total) < TINY), tile)
            for tile, total in best.items()
        }
    return best, ahead


@st.composite
def maps(draw):
    columns, rows = draw(st.integers(1, 9)), draw(st.integers(1, 9))
    rng = random.Random(draw(st.integers(0, 1 << 20)))
    walls = draw(st.sampled_from([0, 0.1, 0.25, 0.4]))
    cells = [[(rng.random() < walls) * rng.choice([1, -3]) for _ in range(columns)] for _ in range(rows)]
    kinds = draw(st.sampled_from([None, [1, 2], [1, 1, 1, 255], [7], range(1, 256)]))
    costs = kinds and [[0 if cell else rng.choice(kinds) for cell in row] for row in cells]
    inside = [(rng.randrange(columns), rng.randrange(rows)) for _ in range(4)]
    outside = [(-1, 0), (columns, 0), (0, -1), (0, rows)]
    places = [rng.choice(outside) if rng.random() < 0.05 else tile for tile in inside]
    return cells, costs, draw(st.booleans()), draw(st.sampled_from([1, 16, Fixed("2.5")])), places


def centre(tile, size):
    return Vec2(*tile) * size + Vec2(size, size) / 2


def find(tiles, start, goal, costs, diagonal):
    return paths.find(tiles, start, goal, costs=costs, diagonal=diagonal)


def read_flow(tiles, goals, costs, diagonal, places):
    field = paths.flow(tiles, goals, costs=costs, diagonal=diagonal)
    for at in range(len(places)):
        assert field.ahead(places[at]) == field.ahead(places)[at]
    assert field.distance(places[0]) == field.distance(places)[0]
    assert field.direction(places[0]) == field.direction(places)[0]
    return field.ahead(places), field.distance(places), field.direction(places)


def three_ways(function):
    """From the interpreter alone, from the interpreter with machine code, and compiled."""
    return interpreted()(function), function, really_compiled(function)


FINDS, FLOWS = three_ways(find), three_ways(read_flow)


def arrays(cells, costs, size):
    """Compiled code gets costs in either case, to compile it only once."""
    ones = rt.IntArray([[1] * len(cells[0])] * len(cells))
    given = costs and rt.IntArray(costs)
    return rt.TileMap(rt.IntArray(cells), Fixed(size)), (given, given, ones if given is None else given)


@settings(max_examples=300)
@given(maps())
def test_a_path_is_the_cheapest_and_breaks_ties_by_the_rule(case):
    cells, costs, diagonal, size, (start, goal, *_) = case
    _, ahead = brute_force(cells, costs, diagonal, [goal])
    expected = [start] if start in ahead else []
    while expected and expected[-1] != goal:
        expected.append(ahead[expected[-1]])
    tiles, each = arrays(cells, costs, size)
    for way, given_costs in zip(FINDS, each, strict=True):
        found = way(tiles, Vec2(*start) * size, centre(goal, size), given_costs, diagonal)
        assert found.tolist() == [centre(tile, size) for tile in expected]


@settings(max_examples=60)
@given(maps(), st.integers(0, 4))
def test_a_flow_field_leads_every_tile_to_its_nearest_goal(case, count):
    cells, costs, diagonal, size, goals = case
    best, ahead = brute_force(cells, costs, diagonal, goals[:count])
    asked = list(itertools.product(range(-1, len(cells[0]) + 1), range(-1, len(cells) + 1)))[::2]
    places = rt.Vec2Array([Vec2(*tile) * size for tile in asked])
    ends = rt.Vec2Array([centre(goal, size) for goal in goals[:count]])
    tiles, each = arrays(cells, costs, size)
    results = [way(tiles, ends, c, diagonal, places) for way, c in zip(FLOWS, each, strict=True)]
    assert len({repr([part.tolist() for part in result]) for result in results}) == 1
    for tile, place, point, distance, direction in zip(asked, places, *results[0], strict=True):
        if tile in best:
            assert point == centre(ahead[tile], size)
            assert float(distance) == pytest.approx(float(best[tile]) * float(size), abs=2**-15)
            assert direction == ((point - place).normalized() if best[tile] else Vec2())
        else:
            assert (point, distance, direction) == (place, -1, Vec2())


@pytest.mark.parametrize("kinds", [None, [1, 2, 3], [1, 255], [40, 41]])
def test_machine_code_and_the_heap_agree_on_large_maps(kinds, monkeypatch):
    monkeypatch.setattr(queries._flat_path, "_fallback", None)
    rng = random.Random(1)
    cells = rt.IntArray([[rng.random() < 0.22 for _ in range(70)] for _ in range(90)])
    costs = kinds and rt.IntArray([[rng.choice(kinds) for _ in range(70)] for _ in range(90)])
    tiles, lengths = rt.TileMap(cells, 1), []
    for _ in range(8):
        start, goal = (Vec2(rng.randrange(70), rng.randrange(90)) for _ in range(2))
        with interpreted():
            field = paths.flow(tiles, goal, costs=costs)
        found = paths.find(tiles, start, goal, costs=costs)
        assert bool(len(found)) == (field.distance(start) >= 0)
        assert field.ahead(found)[:-1].tolist() == found[1:].tolist()
        assert paths.flow(tiles, goal, costs=costs)._words.tolist() == field._words.tolist()
        lengths.append(len(found))
    assert max(lengths) > 40


def test_no_path_slips_between_walls_that_meet_at_a_corner():
    assert not len(paths.find(rt.TileMap(rt.IntArray([[0, 1], [1, 0]]), 1), Vec2(0, 0), Vec2(1, 1)))


@pytest.mark.parametrize(
    ("arguments", "options", "error", "words"),
    [
        ((OPEN.cells, Vec2(), Vec2()), {}, TypeError, "rt.TileMap first"),
        ((OPEN, (0, 0), (1, 1)), {}, TypeError, "is a Vec2"),
        ((OPEN, rt.Vec2Array([0], [0]), Vec2()), {}, TypeError, "use paths.flow"),
        ((rt.TileMap(rt.IntArray([[0] * 4097]), 1), Vec2(), Vec2()), {}, ValueError, "4096 tiles a side"),
        ((OPEN, Vec2(), Vec2()), {"costs": [[1] * 4] * 3}, TypeError, "rt.IntArray"),
        ((OPEN, Vec2(), Vec2()), {"costs": rt.IntArray([[1] * 3] * 4)}, ValueError, "rows and columns"),
        ((OPEN, Vec2(), Vec2()), {"costs": OPEN.cells}, ValueError, "from 1 to 255"),
        ((OPEN, Vec2(), Vec2()), {"costs": OPEN.cells + 256}, ValueError, "from 1 to 255"),
    ],
)
def test_bad_arguments_are_named(arguments, options, error, words):
    for way in (paths.find, interpreted()(paths.find)):
        with pytest.raises(error, match=words):
            way(*arguments, **options)


def forget():
    kept._MEMORY[: kept._ENTRIES] = 0
    plain._small_field.cache_clear()


def test_a_field_is_found_once_and_outlives_its_place_in_the_cache():
    forget()
    first = paths.flow(OPEN, Vec2(1, 1))
    paths.flow(OPEN, Vec2(9, 9))
    assert kept._MEMORY[kept._FIELDS] == 1
    line = rt.TileMap(rt.IntArray([[0] * 50]), 1)
    for a, b in itertools.product(range(50), repeat=2):
        assert paths.flow(line, rt.Vec2Array([a, b], [0, 0])).distance(Vec2()) == min(a, b)
    assert kept._MEMORY[kept._FIELDS] < 2500
    assert first.distance(Vec2(35, 5)) == 30


class Dig(rt.Input):
    tile: int = rt.held(0, 63)


class Maze(rt.State):
    cells: rt.IntArray = rt.array((8, 8), low=0, high=1)
    walker: Vec2
    travelled: int


def wander(world, pads, ctx):
    """The players change the walls under a walker, so predicted maps get into the cache."""
    for seat in ctx.present:
        world.cells[pads[seat].tile // 8, pads[seat].tile % 8] = int(ctx.frame % 5 == 0)
    tiles, goal = rt.TileMap(world.cells, 4), Vec2(30, 30) * (ctx.frame // 40 % 2)
    world.walker = world.walker.move_toward(paths.flow(tiles, goal).ahead(world.walker), 1)
    world.travelled += len(paths.find(tiles, world.walker, goal))


@pytest.mark.parametrize("step", [wander, really_compiled(wander)], ids=["interpreted", "compiled"])
def test_a_warm_peer_that_previews_paths_and_a_cold_late_joiner_agree(step, monkeypatch):
    game, network, rng = rt.Game("maze", state=Maze, input=Dig, step=step), Network(), random.Random(1)
    with monkeypatch.context() as patch:
        for kernel in (queries._flat_path, queries._flat_field):
            patch.setattr(kernel, "_fallback", lambda *_: pytest.fail("a search was interpreted"))
        peers = [network.host(game, players=2, min_players=1)]
        for turn in range(240):
            if turn == 60:
                peers.append(network.join(game, link=rt.Link(rtt_ms=100)))
            network.advance(1 / 60)
            for peer in peers:
                if peer is peers[0]:
                    paths.flow(rt.TileMap(peer.view.cells, 4), Vec2(turn % 32, 9))
                elif turn % 7 == 0:
                    forget()
                events = peer.update(*(Dig(tile=rng.randrange(64)) for _ in peer.seats))
                assert not any(isinstance(event, rt.Desynced) for event in events)
    host, guest = peers
    frame = min(guest.confirmed_frame, host.confirmed_frame)
    assert frame > 200 and guest.stats.rollbacks > 10 and guest.state.travelled > 200
    with interpreted():
        offline = rt.run(rt.Game("maze", state=Maze, input=Dig, step=wander), host.log.head(frame))
    assert rt.checksum(guest.state_at(frame)) == rt.checksum(host.state_at(frame)) == rt.checksum(offline)


def test_the_walled_armies_reach_the_far_side_and_never_stand_in_a_wall():
    def marching(step):
        declared = {"state": armies.World, "input": armies.Orders, "setup": armies.setup}
        timeline = rt.Timeline(rt.Game("a", step=step, capacity={"units": 60}, **declared), players=1)
        everyone = tuple(unit.handle for unit in timeline.state.units)
        orders = armies.Orders(orders=(armies.Move(units=everyone, to=Vec2(618, 400)),))  # across a wall
        for frame in itertools.count():
            timeline.add_input(0, frame, armies.Orders() if frame else orders)
            timeline.advance()
            yield timeline.state

    slow = marching(armies.step_walled.__wrapped__)
    for frame, world in zip(range(1800), marching(armies.step_walled), strict=False):
        pos = world.units.col(armies.Unit.pos)
        assert not armies.WALLS.cells[pos.y // armies.TILE, pos.x // armies.TILE].sum()
        assert frame > 40 or rt.checksum(next(slow)) == rt.checksum(world)
    assert all(unit.pos == unit.goal and unit.pos.distance_to(Vec2(618, 400)) < 45 for unit in world.units)
