"""Secrets: a guest gets the hidden copy of the state, and nothing else."""

import copy
import random
from itertools import pairwise

import pytest
from netkit import connections
from thinkit import SPIES, Pad, Rig, Whispered, conceal, place_spies, spies

import retick as rt
from retick import Vec2
from retick.examples import armies, cards
from retick.net.wire import messages
from retick.sim.storage.arena import RNG

STEADY = rt.Link(rtt_ms=100)


def with_one_known_code(world, ctx):
    place_spies(world, ctx)
    world.spies[1].code = 7


def overheard(seed, secretly):
    """Every byte that seat 1 is sent, while the two others crouch and do as they like."""
    heard = []
    game = spies(setup=with_one_known_code)
    network = rt.testing.Network(seed=1)
    peers = [network.host(game, players=3, seed=seed, frames=240)]
    peers += [network.join(game, link=STEADY, seat=seat) for seat in (1, 2)]
    receive = peers[1]._node.receive
    peers[1]._node.receive = lambda now, key, data: heard.append((now, data)) or receive(now, key, data)
    rng = random.Random(seed)
    while peers[1].running:
        frame = peers[0].frame
        for peer in peers:
            pad = Pad(dx=1, jump=frame % 30 == 0)
            if peer is not peers[1]:
                pad = Pad(aim=1, shove=frame % 40 == 0, **secretly(rng) if frame > 30 else {})
            peer.update(*[pad] * len(peer.seats))
        network.advance(1 / 60)
    return heard, peers[0].state


def test_two_matches_that_differ_only_in_secrets_send_a_seat_the_same_bytes():
    def busy(rng):
        taps = {name: rng.random() < 0.2 for name in ("fire", "jump", "respawn")}
        return {"dx": rng.randint(-1, 1), **taps}

    quiet, first = overheard(1, lambda rng: {})
    loud, second = overheard(2, busy)
    assert first.spies[2].pos != second.spies[2].pos and first.spies[2].code != second.spies[2].code
    assert len(quiet) > 300 and quiet == loud


def test_every_guest_is_thin_and_has_no_seed_generator_input_or_secret(tmp_path):
    rig = Rig(SPIES, [{"thin": False}, {"seats": 0}], seed=77)
    rig.hands = dict.fromkeys(rig.peers, lambda view: Pad(fire=True, shove=True))
    rig.run(2)
    for peer in rig.peers[1:]:
        expected = copy.copy(rig.host.state_at(peer.frame))
        conceal(expected, peer.seats)
        assert {difference.path for difference in rt.diff(expected, peer.state)} == {
            "ctx.rng",
            "the remembered past of spies",
        }
        assert (peer.log.seed, len(peer.log), peer.state._arena.view[8 * RNG]) == (0, 0, 0)
        assert bool(rig.of(peer, rt.Confirmed, Whispered)) == bool(peer.seats)
        assert all(remote.sent_bytes == 0 for number, remote in peer.stats.remotes.items() if number)
    with pytest.raises(ValueError, match="save on the host"):
        rig.guest.save(tmp_path / "save")


def test_a_host_that_plays_draws_a_hidden_view_also_before_and_after_the_match():
    host = rt.testing.Network().host(cards.game, players=2, min_players=1, frames=5, loading=True)
    for _ in range(2):
        ours, theirs = (player.hand for player in host.view.players)
        assert ours == host.state.players[0].hand and set(theirs) == set(host.view.deck) == {cards.FACE_DOWN}
        assert cards.FACE_DOWN not in host.state.players[1].hand
        host.loaded()
        while host.running:
            host.update(cards.Pad())
            host.wait()


def test_a_changed_guest_gets_no_more_by_asking():
    rig = Rig(SPIES, players=3, min_players=2)
    rig.peers.append(full := rig.network.join(spies(hide=None)))
    connections(rig.guest)[0].tell(messages.Mismatch(1))
    rig.run(1)
    assert full.ending.reason is rt.Reason.REFUSED and "only thin clients may join" in full.ending.message
    assert (rig.host.stats.malformed_messages, rig.guest.stats.malformed_messages) == (1, 0)


def test_the_seed_of_a_game_with_secrets_is_too_long_to_guess():
    assert max(rt.local(cards.game, players=2).log.seed for _ in range(3)) >> 40


@pytest.mark.parametrize("watcher", ["guest", "host"])
def test_a_row_that_is_blanked_and_shown_elsewhere_never_slides(watcher):
    rig = Rig(SPIES, link=rt.Link(rtt_ms=150, jitter_ms=20, loss_percent=5))
    eye, spy = (rig.guest, rig.host) if watcher == "guest" else (rig.host, rig.guest)
    rig.hands[spy] = lambda view: Pad(dx=1, aim=rig.host.frame // 25 % 2)
    drawn = []
    rig.run(until=lambda: drawn.append(eye.view.spies[spy.seats[0]].pos) or rig.host.frame > 300)
    assert {pos.y for pos in drawn} == {0, 50} and {pos.x for pos in drawn if not pos.y} == {0}
    assert sum(before.y != after.y for before, after in pairwise(drawn)) >= 10


def test_a_unit_that_leaves_the_fog_enters_it_and_leaves_it_elsewhere_never_slides_or_lingers():
    def two_units(world, ctx):
        world.units.spawn(pos=Vec2(470, 310), goal=Vec2(470, 310), seat=1)
        world.units.spawn(pos=Vec2(330, 350), goal=Vec2(330, 350), seat=0)

    game = rt.Game(
        "fog",
        state=armies.World,
        input=armies.Orders,
        setup=two_units,
        step=armies.step,
        hide=armies.fog,
        settings=armies.Rules,
        capacity={"units": 2},
    )
    rig = Rig(game, link=rt.Link(rtt_ms=150, jitter_ms=20, loss_percent=2))
    _, handle = map(rt.Handle, rig.host.state.units.handles)
    drawn = []

    def look():
        unit = rig.guest.view.units.get(handle)
        drawn.append(unit and unit.pos)
        assert not unit or unit.goal == Vec2(0, 0)
        return rig.host.state.units.get(handle).pos == rig.host.state.units.get(handle).goal

    for place in ((420, 350), (420, 440), (520, 440), (520, 350)):
        rig.press(rig.host, armies.Orders(orders=(armies.Move(units=(handle,), to=Vec2(*place)),)))
        rig.run(0.2)
        rig.run(until=look, rate=60)
    rig.run(0.5, rate=60)
    assert [bool(after) for before, after in pairwise(drawn) if bool(before) != bool(after)] == [
        True,
        False,
        True,
    ]
    seen = [pos for pos in drawn if pos]
    assert all(abs(pos.y - 347) < 4 or min(abs(pos.x - 415), abs(pos.x - 515)) < 4 for pos in seen)
    assert max(pos.y for pos in seen) < 410
