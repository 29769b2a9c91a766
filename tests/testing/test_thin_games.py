"""`check`, `simulate`, `soak` and `plot` for games that predict, remember and hide."""

import json
import random

import mutants
import pytest
from clikit import report
from thinkit import GRAVITY, RANGE, SPIES, Pad, conceal, move, shooting_range, spies, step

import retick as rt
from retick.examples import cards
from retick.testing import Corrupt, Failed, simulate, soak
from retick.testing.determinism import examine


def examined(game):
    return examine(game, None, frames=400, save=None)


def test_honest_games_pass():
    assert len(examined(SPIES)["thin_clients"]) == 4
    assert examined(RANGE)["ok"] and examined(cards.game)["ok"]


def spawning(world, seats):
    if world.decoys.free:
        world.decoys.spawn()


def fickle(world, seats):
    conceal(world, seats)
    world.sighted = random.randrange(1 << 30)


def meddling(world, seat, pad, ctx):
    move(world, seat, pad, ctx)
    world.targets[0].speed += pad.fire


def floating(world, seat, pad, ctx):
    move(world, seat, pad, ctx)
    if not world.soldiers[seat].grounded:
        world.soldiers[seat].rise += GRAVITY


def with_recoil(world, pads, ctx):
    step(world, pads, ctx)
    for seat in ctx.present:
        world.soldiers[seat].pos -= rt.Vec2(pads[seat].fire, 0)


class Odd(rt.Effect):
    things: dict


@pytest.mark.parametrize(
    ("game", "words"),
    [
        (spies(hide=spawning), "hide spawns into decoys in state 0"),
        (spies(hide=fickle), "hide gives two results in state 0, for the seats (): sighted is"),
        (spies(hide=lambda world, seats: world.spies[seats[0]]), "in the hide function of spies"),
        (shooting_range(predict=meddling), "predict changes more than the rows of seat 0"),
        (shooting_range(predict=floating), "soldiers[2].rise is"),
        (shooting_range(step=with_recoil), "nobody disturbs: after frame"),
        (shooting_range(predict=lambda world, seat, pad, ctx: ctx.rng.below(2)), "drew from ctx.rng"),
        (spies(predict=None, step=lambda world, pads, ctx: ctx.emit(Odd(things={}))), "as it holds a dict"),
    ],
    ids=["spawn", "random", "raise", "reach", "gravity", "recoil", "generator", "effect"],
)
def test_check_names_what_is_wrong(game, words):
    (failure,) = examined(game)["failures"]
    assert words in failure


def test_a_world_that_pushes_now_and_then_is_no_disagreement():
    def windy(world, pads, ctx):
        step(world, pads, ctx)
        for soldier in world.soldiers:
            soldier.pos += rt.Vec2(ctx.frame % 37 == 0, 0)

    assert examined(shooting_range(step=windy))["ok"]


@pytest.mark.parametrize("game", [RANGE, SPIES, cards.game], ids=lambda game: game.name)
def test_simulate_holds_thin_clients_to_what_they_may_know(game):
    found = simulate(game, peers=3, frames=200, seed=3, link=rt.Link(rtt_ms=120, loss_percent=3), thin=[1])
    assert [peer["thin"] for peer in found["peers"]] == [False, True, bool(game.hide)]
    assert found["peers"][1]["states_received"] > 80 and found["peers"][1]["lost_messages"]


def test_a_guest_of_a_game_with_secrets_has_no_state_to_corrupt():
    with pytest.raises(ValueError, match="no state to corrupt"):
        simulate(SPIES, peers=2, faults=[Corrupt(1, 5)])


def test_the_soak_plays_a_game_with_secrets():
    assert [soak.play(mutants.SPIES, seed, 120)["failures"] for seed in range(3)] == [[]] * 3


def test_the_referee_notices_a_leak():
    leak = mutants.MUTANTS["a thin client is shown the generator"]
    with mutants.planted(leak), pytest.raises(Failed, match="than its seats may know"):
        simulate(SPIES, peers=2, frames=30)


@pytest.mark.parametrize("game", [RANGE, SPIES], ids=lambda game: game.name)
def test_a_plot_shows_each_clients_prediction_error(game, tmp_path):
    network = rt.testing.Network(seed=1)
    peers = [network.host(game, players=3, frames=120, trace=tmp_path)]
    peers += [
        network.join(game, thin=True, seat=seat, link=rt.Link(rtt_ms=100), trace=tmp_path) for seat in (1, 2)
    ]
    while any(peer.running for peer in peers):
        for peer in peers:
            pad = Pad(dx=1, shove=peer is peers[0] and peer.frame == 60)
            peer.update(*[pad] * len(peer.seats))
        network.advance(1 / 60)
    for peer in peers:
        peer.close()
    assert report("plot", tmp_path, "--out", tmp_path / "plot.json")["peers"] == [0, 1, 2]
    errors = {}
    for event in json.loads((tmp_path / "plot.json").read_text())["traceEvents"]:
        if event["name"] == "prediction error":
            errors.setdefault(event["pid"] - 1, []).append(event["args"]["value"])
    assert (max(errors[1]), max(errors[2])) == (20 if game is RANGE else 0, 0) and len(errors[2]) > 50
