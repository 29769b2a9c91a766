"""The match goes on when its host dies, leaves or is cut off, and no confirmed frame is lost."""

import pytest
from games import SHOOTER, shooter
from migratekit import Court, Orderly, commands_in, hear_the_host_in_mid_vote, stall_a_change_of_heirs

import retick as rt
from retick.net.wire.kinds import VOTE

POLICIES = [{"late": "wait"}, {"late": "deadline"}, {"max_prediction": 0}]


@pytest.mark.parametrize("policy", POLICIES)
@pytest.mark.parametrize("how", ["kill", "close"])
def test_a_guest_takes_over_and_nobody_else_loses_a_seat(policy, how):
    court = Court(frames=240, **policy)
    court.play_to(60)
    old = court.replace_host(how)
    court.run()

    court.assert_one_line(240)
    reason = rt.Reason.HOST_LOST if how == "kill" else rt.Reason.HOST_LEFT
    assert [peer.number for peer in court.peers] == [1, 2, 3] and old.confirmed_frame >= 60
    for peer in court.peers:
        assert court.of(peer, rt.HostChanged) == [rt.HostChanged(court.host.number, False)]
        assert court.of(peer, rt.PeerLeft) == [rt.PeerLeft(0, (0,), reason)]
        assert not court.of(peer, rt.Reconnecting) and peer.log.start == 0
        assert peer.ending.reason is rt.Reason.FINISHED and not peer.stats.malformed_messages
    assert court.host.log[-1][0] is None and all(None not in pads[1:] for pads in court.host.log)


def test_a_handover_stops_no_picture_and_replaces_no_input():
    court = Court(SHOOTER, link=rt.Link(rtt_ms=100), frames=200)
    court.play_to(60)
    court.replace_host("close")
    court.run()
    court.assert_one_line(200)
    assert [(peer.stats.stalled_ticks, peer.stats.substituted_inputs) for peer in court.peers] == [(0, 0)] * 3


def test_the_match_outlives_one_host_after_another():
    court = Court(guests=4, frames=600)
    court.play_to(30)
    for how in ("kill", "close", "kill", "close"):
        court.await_heirs(min(2, len(court.peers) - 1))
        court.replace_host(how)
    court.run()
    court.assert_one_line(600)
    assert [event.forked for event in court.of(court.host, rt.HostChanged)] == [False] * 4


def test_nothing_is_confirmed_that_no_heir_holds():
    court = Court(guests=2, frames=300, late="deadline")
    third = court.join(seats=0, share_address=False)
    court.play_to(60)
    old = court.host
    court.cut(old, court.heirs(), 100)
    court.run(seconds=0.3)
    before = old.confirmed_frame
    court.run(seconds=0.4)
    assert old.confirmed_frame == before >= third.confirmed_frame and old.frame > before + 20


@pytest.mark.parametrize("policy", POLICIES)
def test_a_command_that_a_dead_host_had_acknowledged_runs_once(policy):
    court = Court(frames=330, **policy)
    court.pad = orders = Orderly()
    court.play_to(60)
    last = next(peer for peer in court.peers[1:] if peer not in court.heirs())
    court.cut(court.host, court.heirs(), 100)
    court.run(seconds=0.25)
    heard = last._node.role.play.exchange.acked
    court.lose(court.host)
    assert heard > max(heir._engine.frontier for heir in court.peers if heir is not last)
    court.play_to(200)
    orders.on = False
    court.run()
    court.assert_one_line(330)
    for seat in (1, 2, 3):
        assert commands_in(court.host.log, seat) == orders.given[seat] and len(orders.given[seat]) > 30


@pytest.mark.parametrize("policy", POLICIES[:2])
def test_a_host_that_is_cut_off_from_some_guests_comes_back_as_a_guest(policy):
    court = Court(frames=480, **policy)
    court.pad = orders = Orderly()
    court.play_to(60)
    old = court.host
    court.cut(old, court.heirs(), 2.5)
    court.play_to(380)
    orders.on = False
    court.run()

    court.assert_one_line(480)
    assert court.host is not old and (old.number, old.host, old.log.start) == (0, court.host.number, 0)
    assert court.of(old, rt.HostChanged) == [rt.HostChanged(court.host.number, False)]
    assert None in [pads[0] for pads in old.log] and None not in old.log[-1]
    assert all(commands_in(old.log, seat) == orders.given[seat] for seat in range(4))
    with pytest.raises(TypeError, match="only the host can"):
        old.lock()


def test_one_heir_that_is_cut_off_deposes_nobody_and_is_replaced():
    court = Court(frames=360)
    court.play_to(60)
    first = court.host
    heir = court.heirs()[0]
    court.cut(heir, [first], 3)
    court.run(seconds=2.8)
    assert heir not in court.heirs() and len(court.heirs()) == 2 and first.confirmed_frame > 180
    court.run()
    court.assert_one_line(360)
    assert not any(court.of(peer, rt.HostChanged) for peer in court.peers)


def test_a_host_that_is_heard_but_hears_nothing_is_replaced():
    court = Court(frames=300)
    court.play_to(60)
    old = court.host
    court.cut(old, court.peers[1:], 2, out=False)
    court.run()
    court.assert_one_line(300)
    assert court.host is not old and not any(event.forked for event in court.of(old, rt.HostChanged))


def test_a_host_confirms_nothing_while_it_changes_its_heirs():
    stall_a_change_of_heirs()


def test_an_heir_acknowledges_nothing_after_its_promise():
    hear_the_host_in_mid_vote()


def test_a_successor_first_repairs_what_was_never_compared():
    court = Court(guests=2, frames=240)
    court.play_to(70)
    court.lose(court.host)
    court.run(seconds=0.3)
    for peer in court.peers:
        assert peer._local.replica.verifier.agreed < peer.confirmed_frame
        peer._engine.corrupt(peer.confirmed_frame)
    court.run()
    court.assert_lawful(240)
    assert all(court.of(peer, rt.Repaired) for peer in court.peers)


def test_the_only_heir_may_leave_or_be_kicked_without_a_fork():
    for goes in (lambda court: court.lose(court.peers[1], "close"), lambda court: court.host.kick(1)):
        court = Court(guests=1, frames=150)
        court.play_to(40)
        goes(court)
        court.run(seconds=2.5)
        assert court.host.confirmed_frame == 150 and not court.of(court.host, rt.HostChanged)


def test_with_two_players_a_crash_ends_in_a_declared_fork():
    court = Court(guests=0, players=2, frames=200)
    guest = court.join(timeout_s=1, reconnect_s=1)
    court.play_to(60)
    court.lose(court.host)
    court.run(seconds=1.9)
    assert court.of(guest, rt.Reconnecting) and not court.of(guest, rt.HostChanged)
    court.run()
    court.assert_one_line(200)
    assert court.of(guest, rt.HostChanged) == [rt.HostChanged(1, True)]


def test_both_sides_of_a_long_cut_fork_and_one_can_join_the_other_only_as_a_newcomer():
    court = Court(guests=0, players=2, frames=600, timeout_s=1, late="deadline")
    guest = court.join(timeout_s=1, reconnect_s=1, identity="one")
    first = court.host
    court.play_to(60)
    court.cut(first, [guest], 3)
    court.run(seconds=5)
    assert court.of(first, rt.HostChanged) == [rt.HostChanged(0, True)]
    assert court.of(guest, rt.HostChanged) == [rt.HostChanged(1, True)]
    assert first.log[:60] == guest.log[:60] and first.log[150] != guest.log[150]
    assert all(peer.state_at(200) == rt.run(court.game, peer.log.head(200)) for peer in court.peers)
    court.lose(guest, "close")
    again = court.join(identity="one")
    court.run()
    assert again.log.start > 200 and again.ending.reason is rt.Reason.FINISHED


def test_a_guest_without_a_vote_never_forks():
    court = Court(guests=0, players=2, frames=600)
    guest = court.join(timeout_s=1, reconnect_s=1, share_address=False)
    court.run(until=lambda: court.of(court.host, rt.NoHeir))
    assert "keeps its address to itself" in court.of(court.host, rt.NoHeir)[0].message
    assert guest.confirmed_frame > 100 and not guest._transport._card
    court.lose(court.host)
    court.run()
    assert guest.ending.reason is rt.Reason.HOST_LOST and not court.of(guest, rt.HostChanged)


def test_the_host_is_told_if_its_heirs_cannot_reach_each_other():
    court = Court(SHOOTER, guests=2)
    court.cut(court.peers[1], court.peers[2:], 100)
    court.run(until=lambda: court.of(court.host, rt.NoHeir))
    assert "cannot reach each other" in court.of(court.host, rt.NoHeir)[0].message


def test_without_migrate_no_guest_listens_and_the_match_ends_with_its_host():
    network = rt.testing.Network()
    peers = [network.host(SHOOTER, players=3), network.join(SHOOTER), network.join(SHOOTER)]
    while peers[1].running:
        for peer in peers:
            peer.update(*[SHOOTER.input() for _ in peer.seats])
        network.advance(0.01)
        if peers[0].frame > 30:
            peers[0].close()
    assert peers[1].ending.reason is rt.Reason.HOST_LEFT and peers[1].confirmed_frame > 25
    assert not any(peer._transport._card or peer._local.standing for peer in peers)


def test_a_game_with_secrets_cannot_migrate():
    with pytest.raises(ValueError, match="has secrets, so no guest holds its whole state"):
        rt.testing.Network().host(shooter(hide=lambda world, seats: None), players=2, migrate=True)


def test_a_host_forks_with_guests_that_know_a_later_term_than_it():
    court = Court(guests=0, players=2, frames=420, timeout_s=1)
    heir = court.join(timeout_s=1)
    court.play_to(30)
    court.join(seats=0)
    court.run(until=lambda: court.host._local.standing.bound)
    for guest in court.peers[1:]:
        court.cut(guest, [court.host], 1.3, back=False)
    court.run()
    court.assert_one_line(420)
    assert court.of(heir, rt.HostChanged) == [rt.HostChanged(0, True)]


def test_no_guest_confirms_a_frame_of_a_fork_before_it_hears_of_the_fork():
    court = Court(
        guests=1, link=rt.Link(rtt_ms=40, kind="datagram"), frames=300, timeout_s=1, late="deadline"
    )
    watchers = [court.join(seats=0, thin=True), court.join(seats=0, share_address=False)]
    court.play_to(30)
    host = court.host
    court.lose(court.peers[1])
    court.run(seconds=0.8)
    send = host._transport.send
    host._transport.send = lambda sent: send([one for one in sent if not one[2] and one[1][0] != VOTE])
    before = [peer.confirmed_frame for peer in watchers]
    court.run(seconds=0.7)
    assert host.confirmed_frame > max(before) + 30 and [peer.confirmed_frame for peer in watchers] == before
    host._transport.send = send
    court.run()
    court.assert_one_line(300)
    assert all(court.of(peer, rt.HostChanged) == [rt.HostChanged(0, True)] for peer in watchers)
