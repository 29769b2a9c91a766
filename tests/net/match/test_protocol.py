"""Whole matches in virtual time."""

import itertools

import pytest
from games import SHOOTER, Existing, Pad, Ship, World, shooter, step
from netkit import Table

import retick as rt
from retick.examples import swarm
from retick.net import limits
from retick.testing import Corrupt, Network, Outage
from retick.testing.plan import Plan
from retick.testing.virtual import VirtualMatch

FAR = rt.Link(rtt_ms=150, jitter_ms=15)


def played(game=SHOOTER, **plan):
    report = VirtualMatch(game, Plan(**{"frames": 300, "seed": 3} | plan)).run()
    assert report["failures"] == []
    assert report["frames"] == plan.get("frames", 300)
    return report["peers"]


@pytest.mark.parametrize("peers", [2, 3, 8])
@pytest.mark.parametrize("kind", ["tcp", "datagram"])
@pytest.mark.parametrize("late", ["wait", "deadline"])
def test_rollback_ends_on_the_offline_bits(peers, kind, late):
    reports = played(
        peers=peers, late=late, link=rt.Link(rtt_ms=150, jitter_ms=30, loss_percent=10, kind=kind)
    )
    assert all(peer["rollbacks"] and not peer["malformed_messages"] for peer in reports)
    assert all(peer["lost_messages"] and peer["states_received"] for peer in reports[1:])


@pytest.mark.parametrize("peers", [2, 8])
def test_lockstep_never_rolls_back(peers):
    link = rt.Link(rtt_ms=100, loss_percent=10, kind="datagram")
    reports = played(peers=peers, max_prediction=0, link=link, faults=(Outage(1, 100, 300),))
    assert not any(peer["rollbacks"] for peer in reports)
    assert any(peer["stalled_ticks"] for peer in reports)


@pytest.mark.parametrize("frames", [(0,), (100,), (101,), (120,), (300,), (50, 200)])
def test_a_corruption_counts_as_one_desync_and_one_repair(frames):
    reports = played(peers=3, link=FAR, faults=tuple(Corrupt(2, frame) for frame in frames))
    assert [(peer["desyncs"], peer["repairs"]) for peer in reports] == [(0, 0), (0, 0), (len(frames),) * 2]


def test_a_state_of_many_chunks_repairs_over_a_lossy_link():
    link = rt.Link(rtt_ms=60, loss_percent=20, kind="datagram")
    guest = played(swarm.game(4000), peers=2, frames=90, link=link, faults=(Corrupt(1, 20),))[1]
    assert guest["repairs"] == 1
    assert guest["received_bytes"] > 3 * limits.CHUNK_BYTES


def test_an_existing_simulation_is_repaired_too():
    game = rt.Game("own", input=Pad, simulation=Existing)
    assert played(game, peers=2, link=FAR, faults=(Corrupt(1, 130),))[1]["repairs"] == 1


def test_all_advance_again_after_one_peer_has_stalled_the_others():
    reports = played(peers=4, late="wait", max_prediction=8, link=FAR, faults=(Outage(3, 60, 2000, "up"),))
    assert all(peer["stalled_ticks"] for peer in reports)


def test_under_a_deadline_one_bad_link_stalls_nobody_else():
    reports = played(peers=4, link=rt.Link(rtt_ms=100), faults=(Outage(3, 60, 1000),))
    assert [peer["stalled_ticks"] + peer["substituted_inputs"] for peer in reports[:3]] == [0, 0, 0]
    assert reports[3]["substituted_inputs"] > 30


def test_constant_rollbacks_raise_no_false_alarm_and_each_checkpoint_is_sent_once(monkeypatch):
    monkeypatch.setattr(limits, "CHECKSUMS_PER_SECOND", 60)
    table = Table(link=rt.Link(rtt_ms=300), delay=0, frames=600)
    table.pad = lambda peer, seat: Pad(dx=peer.frame % 3 - 1)
    table.run()
    table.assert_lawful(600)
    stats = table.peers[1].stats
    assert (stats.desyncs, stats.checksums_compared, stats.states_received) == (0, 601, 5)
    assert stats.rollbacks > 500


def test_only_the_corrupted_spectator_is_named_and_its_history_is_mended():
    table = Table(frames=200, link=FAR)
    spectator = table.network.join(SHOOTER, seats=0)
    table.peers.append(spectator)
    spectator._local.corruptions.append(70)
    table.run()
    assert (
        table.of(table.host, rt.Desynced)
        == table.of(spectator, rt.Desynced)
        == [rt.Desynced(spectator.number, 70)]
    )
    assert [len(table.of(peer, rt.Repaired)) for peer in table.peers] == [0, 0, 1]
    for frame in (70, 76, 200):
        table.assert_lawful(frame)
    assert len(table.of(spectator, rt.Confirmed)) == spectator.state.shots > 0


def test_a_guest_that_differs_after_every_repair_stops_with_a_reason():
    counter = itertools.count()

    def unsound(world, pads, ctx):
        world.mix = next(counter)

    table = Table(shooter(step=unsound), link=FAR)
    guest = table.peers[1]
    table.run(until=lambda: table.of(table.host, rt.PeerLeft))
    assert guest.ending.reason == table.of(table.host, rt.PeerLeft)[0].reason == rt.Reason.DESYNC
    assert "not deterministic" in guest.ending.message
    assert guest.stats.repairs == limits.MAX_REPAIRS_PER_MINUTE + 1


class WiderWorld(World):
    extra: rt.Table[Ship] = rt.table(2)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"fps": 30}, "fps is '60' on the host and '30' on the guest"),
        ({"version": "2"}, "version is '1' on the host and '2' on the guest"),
        ({"name": "other"}, "game is 'shooter' on the host and 'other' on the guest"),
        (
            {"capacity": {"bullets": 9}},
            "bullets is 'pool of 16 rows' on the host and 'pool of 9 rows' on the guest",
        ),
        ({"state": WiderWorld}, "extra is missing on the host"),
        ({"input": swarm.Pad}, "input shield is 'held bool' on the host and missing on the guest"),
    ],
)
def test_a_different_game_is_refused_before_frame_0_with_both_values(change, words):
    table = Table(guests=0, players=2)
    table.peers.append(guest := table.network.join(shooter(**change)))
    table.run(until=lambda: not guest.running)
    assert (guest.ending.reason, guest.frame, table.host.phase) == (rt.Reason.REFUSED, 0, "lobby")
    assert words in guest.ending.message


def test_a_guest_with_no_host_gives_up():
    guest = Network().join(SHOOTER, timeout_s=3)
    while guest.running:
        guest.update(Pad())
        assert len(guest.view.ships)
        guest.wait()
    assert guest.ending.reason == rt.Reason.UNREACHABLE


@pytest.mark.parametrize("late", ["wait", "deadline"])
@pytest.mark.parametrize("vanishes", [True, False])
def test_a_departure_empties_the_seat_on_one_frame_for_everyone(late, vanishes):
    table = Table(guests=2, link=FAR, late=late, timeout_s=2, frames=400)
    table.run(until=lambda: table.host.frame >= 100)
    leaver = table.peers.pop()
    if not vanishes:
        leaver.close()
    table.run()
    table.assert_lawful(400)
    reason = rt.Reason.TIMED_OUT if vanishes else rt.Reason.LEFT
    assert all(
        table.of(peer, rt.PeerLeft) == [rt.PeerLeft(leaver.number, leaver.seats, reason)]
        for peer in table.peers
    )
    present = [pads[leaver.seats[0]] is not None for pads in table.host.log]
    assert present == sorted(present, reverse=True)
    assert 95 < sum(present) < 300


def test_a_guest_confirms_none_of_its_inputs_that_the_host_never_heard():
    table = Table(link=FAR, late="wait", timeout_s=1, frames=200)
    table.run(until=lambda: table.host.frame >= 50)
    table.network.cut(guest := table.peers[1], 60, from_host=False)
    table.run(seconds=0.9)
    confirmed, state = guest.confirmed_frame, guest.state_at(guest.confirmed_frame)
    assert guest.frame > confirmed + 10
    table.run(until=lambda: not table.host.running)
    assert table.host.log[confirmed + 10][1] is None
    assert state == rt.run(table.game, table.host.log.head(confirmed))


@pytest.mark.parametrize(("closes", "reason"), [(True, rt.Reason.HOST_LEFT), (False, rt.Reason.HOST_LOST)])
def test_the_match_ends_when_the_host_goes(closes, reason):
    table = Table(link=FAR)
    table.run(until=lambda: table.host.frame >= 50)
    host, guest = table.peers.pop(0), table.peers[0]
    if closes:
        host.close()
    table.run()
    assert [event.reason for event in table.of(guest, rt.MatchEnded)] == [reason]
    assert guest.confirmed_frame > 40


@pytest.mark.parametrize("winner", [0, 1])
def test_a_predicted_knockout_is_undone_and_the_real_one_ends_the_match_once(winner):
    knockouts = []

    def rules(world, pads, ctx):
        if ctx.frame in (100, 139) and not pads[1 - winner].shield:
            knockouts.append(ctx.frame)
            ctx.finish()

    table = Table(shooter(step=rules), link=rt.Link(rtt_ms=200, loss_percent=10, kind="datagram"), delay=0)
    table.pad = lambda peer, seat: Pad(shield=98 <= peer.frame < 110)
    table.run(until=lambda: not table.peers[winner].running)
    table.peers[winner].close()
    table.run()
    assert 100 in knockouts
    for peer in table.peers:
        assert [(e.reason, e.frame) for e in table.of(peer, rt.MatchEnded)] == [(rt.Reason.FINISHED, 140)]
    table.assert_lawful(140)


def test_a_step_that_fails_only_on_a_wrong_guess_does_not_end_the_match():
    failures = []

    def rules(world, pads, ctx):
        step(world, pads, ctx)
        if ctx.frame == 60 and not pads[1].shield:
            failures.append(ctx.frame)
            raise ZeroDivisionError

    table = Table(shooter(step=rules), link=rt.Link(rtt_ms=300), delay=0, frames=120)
    table.pad = lambda peer, seat: Pad(shield=peer.frame > 56)
    table.run()
    assert failures
    table.assert_lawful(120)


def test_two_local_seats_with_a_delay_of_three():
    peer = Network().host(SHOOTER, players=2, seats=2, delay=3, frames=20)
    while peer.running:
        peer.update(Pad(dx=1), Pad(fire=peer.frame == 10))
        peer.wait()
    assert [pads[0].dx for pads in peer.log] == [0] * 3 + [1] * 17
    assert [frame for frame, pads in enumerate(peer.log) if pads[1].fire] == [13]


@pytest.mark.parametrize("rate", [144, 20])
@pytest.mark.parametrize("late", ["wait", "deadline"])
def test_each_tap_reaches_exactly_one_frame_at_any_drawing_rate_and_through_an_outage(rate, late):
    network = Network()
    host = network.host(SHOOTER, players=2, max_prediction=16, late=late)
    guest, taps = network.join(SHOOTER, link=rt.Link(rtt_ms=80)), 0
    for turn in range(10 * rate):
        if turn == 3 * rate:
            network.cut(guest, 1)
        fire = turn in (2 * rate + 1, 3 * rate + 3 * rate // 4, 7 * rate + 2)
        taps += fire
        host.update(Pad())
        guest.update(Pad(fire=fire))
        network.advance(1 / rate)
    assert guest.stats.stalled_ticks
    assert host.state.shots == guest.state.shots == taps == 3


def test_wrong_pads_are_the_callers_mistake():
    peer = rt.local(SHOOTER, players=2)
    with pytest.raises(TypeError, match="needs 2 pads"):
        peer.update(Pad())
    with pytest.raises(TypeError, match="needs a Pad"):
        peer.update(Pad(), swarm.Pad())
    with pytest.raises(TypeError, match="read-only"):
        peer.view.shots = 1
