"""The statistics of each remote peer, against the links that the network was given."""

import pytest
from netkit import Table

import retick as rt


@pytest.mark.parametrize("playing", [False, True], ids=["lobby", "match"])
def test_every_peer_sees_the_link_of_every_other(playing):
    table = Table(guests=0, players=3, delay=4, ready_up=not playing)
    near = table.join(link=rt.Link(rtt_ms=40), delay=1)
    far = table.join(link=rt.Link(rtt_ms=200, jitter_ms=30, loss_percent=10, kind="datagram"), delay=7)
    watcher = table.join(seats=0, thin=True, link=rt.Link(rtt_ms=90))
    assert far.stats.remotes == {}
    table.run(seconds=14)
    for peer in table.peers:
        assert set(peer.stats.remotes) == {other.number for other in table.peers if other is not peer}
    for peer in (table.host, watcher):
        good, bad = peer.stats.remotes[near.number], peer.stats.remotes[far.number]
        assert (good.rtt_ms, bad.rtt_ms) == pytest.approx((40, 200), rel=0.12, abs=9)
        assert (good.loss_percent, good.delay_frames, bad.delay_frames) == (0, 1, 7)
        assert good.jitter_ms < 3 and 8 < bad.jitter_ms < 30 and 5 < bad.loss_percent < 15
        assert good.received_bytes == pytest.approx(near.stats.sent_bytes, rel=0.15)
    own = far.stats.remotes[0]
    assert (own.delay_frames, own.sent_bytes, own.rtt_ms) == (4, far.stats.sent_bytes, round(own.rtt_ms))
    assert (
        sum(remote.sent_bytes for remote in table.host.stats.remotes.values()) == table.host.stats.sent_bytes
    )
    near.close()
    table.run(seconds=1)
    assert near.number not in {*table.host.stats.remotes, *far.stats.remotes}


def test_the_figures_follow_a_link_that_changes_and_a_loss_on_tcp_shows():
    table = Table(link=rt.Link(rtt_ms=40))
    host, guest = table.peers
    table.run(seconds=3)
    table.network.set_link(guest, host, rt.Link(rtt_ms=150, loss_percent=5))
    table.run(seconds=16)
    for remote in (host.stats.remotes[1], guest.stats.remotes[0]):
        assert remote.rtt_ms == pytest.approx(155, abs=10) and 2 < remote.loss_percent < 12
    table.assert_lawful(1000)
