"""An `Authority` can be attached to a former guest's session and match."""

import pytest
from games import GENERAL, Pick, Rules
from netkit import Table

import retick as rt
from retick.arguments import match_of

LINK = rt.Link(rtt_ms=80, jitter_ms=10, loss_percent=2)


@pytest.mark.parametrize("policy", [{"late": "wait"}, {"late": "deadline"}, {"max_prediction": 0}])
@pytest.mark.parametrize("paused", [False, True])
def test_a_guest_becomes_the_host_in_mid_match_and_others_join_it(policy, paused):
    options = {"frames": 500, "seed": 5, "settings": Rules(rounds=3), **policy}
    table = Table(GENERAL, guests=0, players=3, **options)
    heir = table.join(link=LINK)
    other = table.join(link=LINK, timeout_s=1, reconnect_s=9, profile=Pick(power=4))
    table.run(until=lambda: heir.frame >= 100)
    if paused:
        table.host.pause()
        table.run(until=lambda: heir.phase == "paused")
    table.kill(table.host)
    table.run(seconds=0.2)
    confirmed = heir.log

    heir._node.become_host(match_of(GENERAL, 3, 1, options))
    heir._transport.lead(())
    heir._transport.hang_up(b"")
    other._transport._inviter = None
    table.host = heir
    newcomer = table.join(link=LINK)
    table.run()

    table.assert_lawful(500)
    assert heir.log[: len(confirmed)] == confirmed[:] and heir.state == rt.run(GENERAL, heir.log)
    assert (heir.number, newcomer.number, newcomer.settings) == (1, 3, Rules(rounds=3))
    assert all(pads[1] is not None for pads in heir.log) and None not in heir.log[-1]
    assert table.of(heir, rt.PeerLeft)[0] == rt.PeerLeft(0, (0,), rt.Reason.HOST_LOST)
    assert table.of(other, rt.Reconnected) and other.stats.checksums_compared > 20
    assert not any(peer.stats.desyncs or peer.stats.malformed_messages for peer in table.peers)
