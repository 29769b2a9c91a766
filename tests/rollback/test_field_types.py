"""Every kind of field in matches, views, diffs, checks and the command line."""

import copy
import csv
import itertools
from pathlib import Path

import pytest
from clikit import report, retick
from fieldkit import GAME, Card, Pad, Player, Stats, Status, Suit, World, game
from games import once
from hypothesis import find, given, settings
from netkit import Table

import retick as rt
from retick import Fixed, Vec2, testing
from retick.sim.bots import random_form, random_pad
from retick.sim.numbers.wide import Fine


def test_a_match_with_rollbacks_a_thin_client_and_a_late_joiner_agrees_with_the_offline_run():
    link = rt.Link(rtt_ms=120, jitter_ms=20, loss_percent=3, kind="datagram")
    table = Table(GAME, guests=1, players=3, min_players=2, link=link, delay=0, frames=400)
    thin = table.join(thin=True, link=link)
    table.run(until=lambda: table.host.frame > 200)
    table.join(seats=0, link=link)
    while any(peer.running for peer in table.peers):
        table.run(seconds=0.05)
        assert table.host.view.pile == table.host.state.pile
        arena = thin.view._arena
        arena.layout.validate(arena.save())
    final = rt.run(GAME, table.host.log)
    assert [peer.state for peer in table.peers] == [final] * 4
    assert table.host.stats.rollbacks > 10 and thin.stats.states_received > 20
    assert not any(table.of(peer, rt.Desynced) for peer in table.peers)
    assert len(final.pile) == 8 and len(final.space.bodies) == 6 and final.players[2].stats.attack > 5


class Mover(rt.Record):
    plain: Fixed
    box: rt.Box
    stats: Stats
    fine: Fine
    cells: rt.FixedArray = rt.array((2, 3))
    trail: rt.Vec2Array = rt.array(2)
    snapped: rt.Circle = rt.blend("snap")
    snapped_cells: rt.FixedArray = rt.array(2, default=rt.blend("snap"))
    path: rt.List[Vec2] = rt.many(2)


class Movers(rt.State):
    table: rt.Table[Mover] = rt.table(2)
    pool: rt.Pool[Mover] = rt.pool(3)


def move(world, pads, ctx):
    """Every number of a row is a multiple of `plain`. The pool's other rows come and go."""
    if ctx.frame % 7 == 0:
        world.pool.kill(world.pool.handles[1:])
        world.pool.spawn()
    for row in (world.table[1], *world.pool):
        x = row.plain = row.plain + 10 * pads[0].dx
        row.box, row.stats, row.fine = rt.Box(Vec2(x, 0), Vec2(0, x)), Stats(reach=x), Fine(x) * Fine(1 << 17)
        row.cells[1, 2], row.cells[0, 1], row.trail[1] = x, -x, Vec2(x, 2 * x)
        row.snapped, row.snapped_cells, row.path = rt.Circle(Vec2(x, 0), 1), x, [Vec2(x, 0)]


@pytest.mark.parametrize("thin", [False, True])
def test_members_and_cells_are_drawn_and_corrected_as_a_plain_field_is_and_lists_snap(thin):
    network = testing.Network(seed=1)
    movers = rt.Game("movers", state=Movers, input=Pad, step=move)
    host = network.host(movers, players=2, delay=0)
    guest = network.join(movers, link=rt.Link(rtt_ms=150), thin=thin)
    drawn, exact = [], []
    while host.frame < 240:
        network.advance(1 / 144)
        host.update(Pad(dx=1 if host.frame // 50 % 2 else -1))
        guest.update(Pad())
        if host.frame < 60:
            continue
        for row in (guest.view.table[1], *guest.view.pool):
            x = float(row.plain)
            smooth = (
                row.box.pos.x,
                row.box.half.y,
                row.stats.reach,
                float(row.fine) / (1 << 17),
                *row.trail[1],
            )
            assert list(map(float, smooth)) == pytest.approx([x] * 5 + [2 * x], abs=0.01)
            assert row.cells.to_float().ravel().tolist() == pytest.approx([0, -x, 0, 0, 0, x], abs=0.01)
            assert row.snapped.pos.x == row.snapped_cells[1] == row.path[0].x
            assert row.path[0].x % 10 == 0
        drawn.append(float(guest.view.table[1].cells[1, 2]))
        exact.append(float(guest.state.table[1].cells[1, 2]))
    longest = [max(abs(b - a) for a, b in itertools.pairwise(places)) for places in (drawn, exact)]
    assert 0 < longest[0] < longest[1] / 2


def test_a_diff_names_each_value_as_the_step_would():
    first = once(World, lambda world, ctx: world.other.bodies.spawn())
    second = copy.copy(first)
    player = second.players[1]
    player.stats, player.status = Stats(best=Card(7, Suit.CUPS)), Status.BURNING | Status.FROZEN
    player.trail[2], player.heat[1, 0], player.bag.coins = Vec2(0, 3), 2, [0]
    second.pile, second.space.gravity = [Card(4)], 1
    next(iter(second.other.bodies)).spin = Fine(1)
    assert [difference.describe("here", "there") for difference in rt.diff(first, second)] == [
        "space.gravity is 2 here and 1 there",
        "pile is [] here and [Card(rank=4, suit=<Suit.COINS: 2>, face_up=False)] there",
        "players[1].stats.best.suit is COINS here and CUPS there",
        "players[1].status is 0 here and BURNING|FROZEN there",
        "players[1].trail.y[2] is 0 here and 3 there",
        "players[1].heat[1, 0] is 0.5 here and 2 there",
        "players[1].bag.coins is [] here and [0] there",
        "other.bodies[0].spin is 0.0000000000 here and 1.0000000000 there",
    ]


def test_a_long_list_is_described_from_where_it_differs():
    difference = rt.Difference("deck", list(range(40)), list(range(21)))
    assert difference.describe("here", "there") == (
        "deck is [21 equal items, 21, 22, 23, 24, 25, 26, 27, 28, 11 more] here and [21 equal items] there"
    )


def test_check_passes_the_game_and_names_a_list_that_depends_on_a_global():
    assert testing.check(GAME, frames=60, save=None)["ok"]
    counter = itertools.count()

    def leaky(world, pads, ctx):
        world.players[2].bag.coins = [next(counter)]

    with pytest.raises(testing.Failed, match=r"players\[2\]\.bag\.coins is \[\d+\] in the first run"):
        testing.check(game(step=leaky), frames=20, save=None)


class Play(rt.Command):
    card: Card
    status: Status
    areas: tuple[rt.Circle, ...] = rt.many(2)


class Hands(rt.Input):
    status: Status = rt.held(default=Status.FROZEN)
    plays: tuple[Play, ...] = rt.commands()


def test_bots_reach_every_combination_of_flags_and_fill_structs():
    rng = rt.Random(1)
    assert {random_pad(Hands, rng).status for _ in range(200)} == {0, 1, 4, 5, 256, 257, 260, 261}
    plays = [random_form(Play, rng) for _ in range(50)]
    assert {play.card.suit for play in plays} == set(Suit)
    assert any(area.radius for play in plays for area in play.areas)


def test_the_strategy_for_pads_reaches_combinations_of_flags_and_structs():
    pad = find(testing.pads(Hands), lambda pad: pad.status == 261 and any(p.card.rank for p in pad.plays))
    assert Hands._decode(pad._code).plays == pad.plays


@settings(max_examples=10)
@given(testing.inputs(GAME, frames=60))
def test_whatever_is_played_leaves_a_state_that_another_peer_accepts(log):
    arena = rt.run(GAME, log)._arena
    arena.layout.validate(arena.save())


def test_the_command_line_shows_and_exports_every_kind(tmp_path):
    log, file = rt.Log(GAME, players=1), tmp_path / "match.replay"
    for _ in range(2):
        log.append([Pad(dx=1, draw=True, wanted=Status.BURNING | Status.FROZEN)])
    log.save(file)
    hand, here = rt.run(GAME, log).players[0].hand, {"cwd": Path(__file__).parents[1]}
    state = report("replay", "show", "fieldkit:GAME", file, **here)["state"]
    player = state["players"][0]
    assert player["hand"] == [{"rank": c.rank, "suit": c.suit.name, "face_up": False} for c in hand]
    assert (player["stats"]["reach"], player["box"]) == (3.5, {"pos": [2, 0], "half": [1, 2]})
    assert (player["trail"], player["heat"]) == ([[1, 0], [2, 0], [0, 0]], [[2.5, 2.5]] * 2)
    assert (player["status"], state["players"][1]["status"]) == ("BURNING|FROZEN", "0")
    assert state["space"]["bodies"][0]["spin"] == pytest.approx(2 / 3)
    assert (
        "space.bodies[1] = Body(pos=Vec2(2, 2)" in retick("replay", "show", "fieldkit:GAME", file, **here)[1]
    )
    changes = report("replay", "diff", "fieldkit:GAME", file, "--frame", 0, "--to", 2, **here)["differences"]
    assert {"path": "players[0].hand", "first": [], "second": player["hand"]} in changes

    paths = "players[0].hand[1].rank,players[0].bag.coins,players[0].trail.x[1],space.bodies[1].pos.y,other"
    out = retick("replay", "export", "fieldkit:GAME", file, "--field", paths, **here)[1]
    columns = {name: values for name, *values in zip(*csv.reader(out.splitlines()), strict=True)}
    assert columns["players[0].hand[1].rank"] == ["", "", str(hand[1].rank)]
    assert (columns["len(players[0].bag.coins)"], columns["players[0].bag.coins[3]"]) == (["0"] * 3, [""] * 3)
    assert (columns["players[0].trail.x[1]"], columns["space.bodies[1].pos.y"]) == (
        list("002"),
        ["", "", "2"],
    )
    assert (columns["other.gravity"], columns["other.anchors[1].at.y"]) == (["2"] * 3, ["0"] * 3)
    assert "players[0].hand[0].rank" not in columns


def test_the_generic_screen_draws_such_a_state():
    pygame = pytest.importorskip("pygame")
    from retick.examples.screens.base import Screen

    class Token(Player):
        pos: Vec2 = Vec2(50, 50)

    class Board(World):
        tokens: rt.Table[Token] = rt.table(1)

    surface = pygame.Surface(Screen.size)
    with rt.local(game(state=Board), players=1) as peer:
        peer.update(Pad())
        Screen(GAME).draw(surface, peer)
    assert surface.get_at((50, 50)) != surface.get_at((500, 500))
