"""Migration on the real transports: QUIC on a virtual internet, and ZeroMQ on loopback."""

import time
from contextlib import ExitStack

import pytest
from games import SHOOTER, Pad
from internetkit import Internet
from netkit import Table

import retick as rt


@pytest.mark.parametrize("how", ["kill", "close"])
@pytest.mark.parametrize(
    "homes, options",
    [
        (["cone", "cone", "cone", "symmetric"], {}),
        (["symmetric", "symmetric", "blocked", "symmetric"], {}),
        (["public"] * 5, {"relay": None}),
    ],
)
def test_on_quic_a_newcomer_reaches_the_next_host(how, homes, options):
    internet = Internet(*homes)
    table = Table(guests=3, network=internet, migrate=True, frames=360, **options)
    table.run(until=lambda: table.host.confirmed_frame > 90, rate=120)
    old = table.peers.pop(0)
    code = old.code
    if how == "kill":
        internet.machine_of[old].open = False
    else:
        internet.meanwhile = lambda: [table.events[peer].extend(peer.update(Pad())) for peer in table.peers]
        old.close()
        internet.meanwhile = lambda: None
    table.run(until=lambda: all(peer.confirmed_frame > old.frame + 20 for peer in table.peers), rate=120)
    table.host = next(peer for peer in table.peers if peer.number == peer.host)
    assert table.host.code == code and (table.host.invite == old.invite) == bool(code)
    newcomer = table.join(invite=table.host.invite)
    table.run(rate=120)
    table.assert_lawful(360)
    assert newcomer.seats == (0,) and table.host.log[: old.confirmed_frame] == old.log[:]
    for peer in table.peers[:3]:
        assert table.of(peer, rt.HostChanged) == [rt.HostChanged(table.host.number, False)]
        assert not table.of(peer, rt.Reconnecting)


def test_on_zeromq_the_next_host_has_an_invite_of_its_own():
    def serve(until):
        give_up = time.monotonic() + 60
        while not until():
            assert time.monotonic() < give_up
            for peer in peers:
                peer.update(*[Pad(dx=1) for _ in peer.seats])
            time.sleep(0.002)

    with ExitStack() as stack:
        old = stack.enter_context(rt.host(SHOOTER, "127.0.0.1:0", players=3, migrate=True))
        peers = [old, *(stack.enter_context(rt.join(SHOOTER, old.invite)) for _ in range(2))]
        serve(lambda: old.confirmed_frame > 30 and len(old._local.standing.term.heirs) == 2)
        peers.remove(old)  # it stands still, as at a breakpoint
        serve(lambda: all(peer.confirmed_frame > old.frame + 40 for peer in peers))
        host = next(peer for peer in peers if peer.number == peer.host)
        assert host.invite != old.invite and host.invite.startswith("127.0.0.1:")
        peers += [old, stack.enter_context(rt.join(SHOOTER, host.invite, seats=0))]
        frame = host.frame + 60
        serve(lambda: all(peer.confirmed_frame > frame for peer in peers) and None not in host.log[-1])
        assert old.host == host.number and old.log[:frame] == host.log[:frame]
