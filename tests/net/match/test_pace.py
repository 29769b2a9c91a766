"""Peers that freeze, are updated rarely, are cut off, or send a great deal."""

import pytest
from games import Pad, shooter, step
from netkit import Table

import retick as rt
from retick.net import limits
from retick.testing import Network

LINK = rt.Link(rtt_ms=100)
POLICIES = [{"late": "wait"}, {"late": "deadline"}, {"max_prediction": 0}, {"max_prediction": 120}]


def shown_after(table, guest):
    """The seconds until a key that the guest presses now is in its own state."""
    shots, pressed_at = guest.state.shots, table.network.time
    guest.update(Pad(fire=True))
    table.run(until=lambda: guest.state.shots > shots)
    return table.network.time - pressed_at


@pytest.mark.parametrize("policy", POLICIES)
@pytest.mark.parametrize("thin", [False, True])
def test_after_the_host_has_frozen_every_peer_is_soon_in_step_and_keys_show_at_once(policy, thin):
    table = Table(guests=1, players=3, link=LINK, frames=500, **policy)
    table.pad = lambda peer, seat: Pad()
    guest = table.join(link=LINK, thin=thin)
    table.join(seats=0, link=LINK)
    table.join(seats=0, link=LINK, thin=True)
    table.run(until=lambda: table.host.frame > 100)
    usual_s = shown_after(table, guest)
    usual_gaps = [table.host.frame - peer.frame for peer in table.peers]
    table.asleep.add(table.host)
    table.run(seconds=3)
    table.asleep.clear()
    woke_at = table.network.time
    table.run(seconds=0.25)
    assert shown_after(table, guest) <= usual_s + 2 / 60
    table.run(until=lambda: table.network.time >= woke_at + 0.5)
    for _ in range(10):
        gaps = [table.host.frame - peer.frame for peer in table.peers]
        assert gaps == pytest.approx(usual_gaps, abs=3)
        table.run(seconds=0.1)
    table.run()
    table.assert_lawful(500)


def test_keys_show_at_once_after_an_outage_that_has_stalled_the_host():
    table = Table(link=rt.Link(rtt_ms=100, kind="datagram"), late="wait")
    table.pad = lambda peer, seat: Pad()
    guest = table.peers[1]
    table.run(until=lambda: guest.frame > 100)
    usual_s = shown_after(table, guest)
    table.network.cut(guest, 3)
    table.run(seconds=3.5)
    assert table.host.stats.stalled_ticks > 100 and shown_after(table, guest) <= usual_s + 2 / 60


def run_rarely(table, peer, hz, seconds):
    table.asleep.add(peer)
    for _ in range(round(seconds * hz)):
        table.run(seconds=1 / hz, rate=60)
        table.events[peer] += peer.update(*[Pad()] * len(peer.seats))


@pytest.mark.parametrize(("number", "hz"), [(2, 10), (2, 1), (0, 10), (0, 2)])
def test_a_peer_that_is_updated_rarely_keeps_up(number, hz):
    table = Table(guests=2)
    table.run(until=lambda: table.host.frame >= 60)
    run_rarely(table, table.peers[number], hz, 15)
    assert all(peer.running for peer in table.peers) and not table.of(table.host, rt.PeerLeft)
    assert table.peers[number].frame == pytest.approx(60 + 15 * 60, abs=60 / hz / 2 + 2)
    table.assert_lawful(850)


def test_a_guest_that_is_updated_too_rarely_is_told_that_and_its_machine_is_not_blamed():
    table = Table(guests=2)
    table.run(until=lambda: table.host.frame >= 60)
    run_rarely(table, guest := table.peers[2], 0.5, 20)
    assert guest.ending.reason is rt.Reason.TOO_SLOW and "update is called too rarely" in guest.ending.message


def test_the_time_that_a_slow_step_takes_does_not_make_the_next_update_longer():
    def slow_step(world, pads, ctx):
        network.advance(2 / 60)

    network = Network()
    host = network.host(shooter(step=slow_step), players=1)
    for _ in range(30):
        before = host.frame
        host.update(Pad())
        assert host.frame - before <= 1 + limits.CATCH_UP_STEPS
        network.advance(1 / 60)
    assert host.frame > 100


@pytest.mark.parametrize(("window", "ahead"), [(32, 74), (0, 14)])
def test_the_window_counts_from_the_last_frame_with_every_seats_input(window, ahead):
    table = Table(link=LINK, max_prediction=window)
    guest = table.peers[1]
    table.run(until=lambda: guest.frame > 100)
    table.network.cut(guest, 3, from_host=False)
    table.run(seconds=2.9)
    assert guest.frame == guest._engine.frontier + window
    assert guest.frame - guest.confirmed_frame == pytest.approx(ahead, abs=1)


class Huge(rt.Command):
    numbers: tuple[int, ...] = rt.many(1200)


class Heavy(Pad):
    orders: tuple[Huge, ...] = rt.commands(per_frame=1)


@pytest.mark.parametrize("late", ["wait", "deadline"])
@pytest.mark.parametrize("link", [LINK, rt.Link(rtt_ms=100, loss_percent=2, kind="datagram")], ids=str)
def test_the_largest_command_on_every_frame_leaves_the_frame_rate_alone(late, link):
    pads = [Heavy(orders=[Huge(numbers=[number - (1 << 62)] * 1200)]) for number in range(3)]
    table = Table(shooter(input=Heavy), guests=2, link=link, late=late, frames=240)
    table.pad = lambda peer, seat: Heavy()
    table.run(until=lambda: table.host.frame >= 10)
    for turn in range(180):
        table.peers[1].update(pads[turn % 3])
        table.run(seconds=1 / 60, rate=60)
    assert all(peer.frame >= 188 for peer in table.peers)
    table.run()
    assert all(peer.frame == 240 and peer.log._codes == table.host.log._codes for peer in table.peers)
    given = [code for code in table.host.log._codes[1::3] if code != Heavy()._code]
    assert given == [pads[turn % 3]._code for turn in range(180)]


@pytest.mark.parametrize("seconds", [0, 1.2])
def test_every_checksum_is_either_compared_or_counted_as_skipped(seconds):
    table = Table(guests=2, link=LINK, frames=300)
    guest = table.peers[1]
    guest._local.corruptions.append(130)
    table.run(until=lambda: guest.frame >= 130)
    table.network.cut(guest, seconds, to_host=False)
    table.run()
    stats = guest.stats
    assert stats.checksums_compared + stats.checksums_skipped == table.peers[2].stats.checksums_compared == 21
    assert stats.repairs == 1 and (stats.checksums_skipped > 3 if seconds else not stats.checksums_skipped)


@pytest.mark.parametrize("draws", [True, False])
@pytest.mark.parametrize("thin", [True, False])
def test_a_late_joiner_runs_setup_once_also_if_it_reconnects(draws, thin):
    runs = []
    game = shooter(setup=lambda world, ctx: runs.append(ctx.players), step=step)
    table = Table(guests=0, players=2, min_players=1, frames=500, timeout_s=1)
    table.pad = lambda peer, seat: Pad(dx=1)
    table.run(until=lambda: table.host.frame > 20)
    table.peers.append(guest := table.network.join(game, link=LINK, thin=thin, timeout_s=1, reconnect_s=9))
    table.run(until=lambda: (draws and guest.view is None) or guest.frame > 100)
    table.network.cut(guest, 2)
    table.run()
    assert table.of(guest, rt.Reconnected) and guest.state == table.host.state and len(runs) == 1
