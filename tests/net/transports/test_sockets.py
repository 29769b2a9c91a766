"""Real ZeroMQ sockets on loopback, with the peers sharing one thread."""

import time

import pytest
from clikit import start
from games import SHOOTER, Pad

import retick as rt
from retick.examples import tag
from retick.net.transports.invite import Invite, new_secret


def serve(*peers, until):
    give_up = time.perf_counter() + 60
    while not until():
        assert time.perf_counter() < give_up
        for peer in peers:
            peer.update(*[Pad(dx=peer.frame // 7 % 3 - 1, fire=peer.frame % 11 == 0) for _ in peer.seats])
        time.sleep(0.002)


@pytest.mark.parametrize("link", [None, rt.Link(rtt_ms=100, jitter_ms=10, loss_percent=5)])
def test_two_peers_share_a_thread_and_end_on_the_offline_bits(link):
    with (
        rt.host(SHOOTER, "127.0.0.1:0", players=3, frames=90) as host,
        rt.join(SHOOTER, host.invite, seats=2, link=link) as guest,
    ):
        serve(host, guest, until=lambda: not (host.running or guest.running))
        assert host.ending.reason == guest.ending.reason == rt.Reason.FINISHED
        assert host.state == guest.state == rt.run(SHOOTER, guest.log)
        assert (len(host.log), guest.seats) == (90, (1, 2))
        assert not link or (guest.stats.rollbacks and guest.stats.rtt_ms > 80)


def test_a_wrong_invite_never_finishes_the_handshake():
    with rt.host(SHOOTER, "127.0.0.1:0", players=2) as host:
        wrong = Invite("localhost", Invite.parse(host.invite).port, new_secret())
        with rt.join(SHOOTER, str(wrong), timeout_s=50) as guest:
            serve(host, guest, until=lambda: not guest.running)
        assert "does not accept this invite" in guest.ending.message
        assert host.stats.received_bytes == 0


def test_a_port_in_use_is_explained_and_free_again_after_closing():
    with rt.host(SHOOTER, "127.0.0.1:0", players=2) as first:
        address = Invite.parse(first.invite).address
        with pytest.raises(rt.NetworkError, match="port is in use"):
            rt.host(SHOOTER, address, players=2)
    with rt.host(SHOOTER, address, players=2, advertise="game.example.org") as second:
        assert second.invite.startswith(f"game.example.org:{address.partition(':')[2]}/")


def test_a_message_of_many_parts_is_dropped_and_counted():
    with (
        rt.host(SHOOTER, "127.0.0.1:0", players=2, frames=60) as host,
        rt.join(SHOOTER, host.invite) as guest,
    ):
        serve(host, guest, until=lambda: guest.frame > 5)
        guest._transport._calls[b""]._lanes[0].dealer.send_multipart([b"\5\0\0"] * 3)
        serve(host, guest, until=lambda: not (host.running or guest.running))
        assert (host.stats.malformed_messages, host.confirmed_frame) == (1, 60)


def test_a_local_match_has_the_same_loop():
    with rt.local(SHOOTER, players=2, frames=12) as peer:
        while peer.running:
            peer.update(Pad(dx=1), Pad())
            peer.wait()
    assert peer.state.ships[0].pos.x >= 20
    assert peer.state == rt.run(SHOOTER, peer.log)


def test_a_guest_is_killed_and_restarted_with_its_identity(tmp_path):
    with rt.host(tag.game, "127.0.0.1:0", players=3, min_players=2, timeout_s=2, late="deadline") as host:

        def until(condition):
            while not condition():
                events.extend(host.update(tag.Pad()))
                host.wait()

        events, arguments = [], ("join", "tag", host.invite, "--identity", tmp_path / "key")
        for _ in range(2):
            with start(*arguments) as guest:
                try:
                    since = host.confirmed_frame
                    until(
                        lambda since=since: (
                            host.confirmed_frame > since + 30 and host.log[-1][1] and len(host.members) == 2
                        )
                    )
                finally:
                    guest.kill()
            until(lambda: len(host.members) == 1 and host.log[-1][1] is None)
    comings = [event for event in events if isinstance(event, rt.PeerJoined | rt.PeerLeft)]
    assert comings == [rt.PeerJoined(1, (1,)), rt.PeerLeft(1, (1,), rt.Reason.TIMED_OUT)] * 2


def test_a_guest_ends_with_the_reason_when_the_host_is_killed():
    with start("host", "tag", "--address", "127.0.0.1:0", "--players", 1) as host:
        try:
            with rt.join(tag.game, host.stdout.readline().split()[-1], timeout_s=3, reconnect_s=0.5) as guest:
                while guest.running:
                    guest.update(tag.Pad())
                    guest.wait()
                    if guest.confirmed_frame > 30:
                        host.kill()
        finally:
            host.kill()
    assert guest.ending.reason is rt.Reason.HOST_LOST and guest.confirmed_frame > 30


def test_a_guest_that_was_busy_while_the_host_left_is_told_in_its_own_loop():
    with rt.host(SHOOTER, "127.0.0.1:0", players=2) as host, rt.join(SHOOTER, host.invite) as guest:
        serve(host, guest, until=lambda: guest.frame > 5)
        host.close()
        time.sleep(0.3)  # for the connection to break
        events = []
        guest._serve()
        while guest.running:
            events += guest.update(Pad())
            guest.wait()
    assert [event.reason for event in events if isinstance(event, rt.MatchEnded)] == [rt.Reason.HOST_LEFT]
