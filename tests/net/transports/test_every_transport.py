"""One suite that every transport passes: in memory, ZeroMQ, and QUIC by each of its ways."""

import time
from contextlib import ExitStack
from dataclasses import replace

import pytest
from games import GENERAL, SHOOTER, Move, Orders, Pick, Rules, World, shooter
from internetkit import Internet
from netkit import Table

import retick as rt
from retick.cli.relay import own_relay
from retick.net.transports.quic.paths import Paths
from retick.net.transports.quic.sockets import Sockets
from retick.testing import Network


class Loopback:
    """Real sockets and the real clock, in the place of a `testing.Network`."""

    def __init__(self, stack, **where):
        self._stack, self._where = stack, where

    def host(self, game, **options):
        self._host = self._stack.enter_context(rt.host(game, **self._where, **options))
        return self._host

    def join(self, game, **options):
        return self._stack.enter_context(rt.join(game, self._host.invite, **options))

    advance = staticmethod(time.sleep)


def without_udp(monkeypatch):
    send = Sockets.send
    monkeypatch.setattr(Sockets, "send", lambda self, to, packet: to.tcp and send(self, to, packet))


def without_punching(monkeypatch):
    learn = Paths.learn
    monkeypatch.setattr(Paths, "learn", lambda self, now, name, addresses: learn(self, now, name, []))


VIRTUAL = {
    "memory": Network,
    "virtual-direct": lambda: Internet(rtt_ms=20),
    "virtual-relayed": lambda: Internet("symmetric", *["symmetric"] * 9, rtt_ms=20),
}


@pytest.fixture(params=[*VIRTUAL, "zeromq", "udp", "punched", "relayed", "relayed-by-tcp"])
def network(request, monkeypatch):
    kind = request.param
    with ExitStack() as stack:
        if kind in VIRTUAL:
            made = VIRTUAL[kind]()
        elif kind in ("zeromq", "udp"):
            made = Loopback(stack, address="udp://127.0.0.1:0" if kind == "udp" else "127.0.0.1:0")
        else:
            made = Loopback(stack, relay=str(stack.enter_context(own_relay()).address))
            if kind != "punched":
                (without_udp if kind == "relayed-by-tcp" else without_punching)(monkeypatch)
        made.path = "relayed" if "relayed" in kind else "direct"
        yield made


def test_a_lobby_agrees_and_plays_two_matches(network):
    table = Table(GENERAL, network=network, ready_up=True, rematch=True, frames=20)
    host, guest = table.peers
    table.run(until=lambda: len(guest.members) == 2)
    host.set_settings(Rules(rounds=7))
    guest.set_profile(Pick(name="Zoë"))
    guest.say("hello")
    table.run(until=lambda: guest.settings.rounds == 7 and table.of(host, rt.Chat))
    for played in (1, 2):
        host.ready()
        guest.ready()
        table.run(
            until=lambda played=played: all(len(table.of(p, rt.MatchEnded)) == played for p in table.peers)
        )
        table.assert_lawful(20)
    assert host.profiles[1].name == "Zoë" and table.of(host, rt.Chat) == [rt.Chat(1, "hello")]
    assert host.stats.path == guest.stats.path == network.path


def test_a_player_a_spectator_and_a_thin_client_drop_into_a_large_state(network):
    class Large(World):
        noise: rt.IntArray = rt.array(20_000)

    def setup(world, ctx):
        for at in range(0, 20_000, 2):
            world.noise[at] = ctx.rng.below(1 << 60)

    table = Table(shooter(state=Large, setup=setup), guests=0, network=network, players=2, min_players=1)
    table.run(until=lambda: table.host.frame > 5)
    player, spectator, thin = table.join(), table.join(seats=0), table.join(seats=0, thin=True)
    table.run(until=lambda: table.host.log[-1][1] and spectator.confirmed_frame and thin.confirmed_frame)
    frame = table.host.frame + 5
    table.run(until=lambda: all(peer.confirmed_frame > frame for peer in table.peers))
    table.assert_lawful(frame, [table.host, player, spectator])
    assert thin.state == table.host.state_at(thin.confirmed_frame)
    assert player.stats.received_bytes > 70_000


def test_a_corrupted_guest_on_a_bad_link_is_repaired(network, tmp_path):
    table = Table(guests=0, network=network, players=2, frames=90)
    guest = table.join(link=rt.Link(rtt_ms=80, jitter_ms=10, loss_percent=5), desync_reports=tmp_path)
    guest._local.corruptions.append(20)
    table.run()
    assert (guest.stats.desyncs, guest.stats.repairs) == (1, 1) and guest.stats.rtt_ms > 60
    assert guest.state == table.host.state == rt.run(SHOOTER, guest.log) and len(guest.log) == 90


def test_inputs_that_are_too_large_for_a_packet_arrive_once(network):
    table = Table(GENERAL, network=network, frames=40)
    units = tuple((number + 1) << 40 for number in range(200))
    waiting = [Move(units=units, to=rt.Vec2(number, 0)) for number in range(5)]
    table.pad = lambda peer, seat: Orders(orders=(waiting.pop(),) if seat and peer.frame and waiting else ())
    table.run()
    table.assert_lawful(40)
    assert [(move.to.x, move.units) for pads in table.host.log for move in pads[1].orders] == [
        (number, units) for number in (4, 3, 2, 1, 0)
    ]


def test_a_guest_that_has_timed_out_reconnects_to_its_seat(network):
    table = Table(network=network, late="deadline")
    host, guest = table.peers
    table.run(until=lambda: guest.confirmed_frame > 5)
    options = host._local.options
    host._local.options = replace(options, timeout_s=0.3)  # only now, as a busy machine could exceed it
    table.asleep.add(guest)
    table.run(until=lambda: table.of(host, rt.PeerLeft))
    host._local.options = options
    table.asleep.clear()
    table.run(until=lambda: table.of(guest, rt.Reconnected) and host.log[-1][1] and guest.phase == "playing")
    frame = host.frame + 5
    table.run(until=lambda: min(host.confirmed_frame, guest.confirmed_frame) > frame)
    table.assert_lawful(frame)
    assert table.of(host, rt.PeerJoined) == [rt.PeerJoined(1, (1,))] * 2


def test_of_two_programs_with_one_identity_the_older_ends(network, tmp_path):
    table = Table(guests=0, network=network, players=2)
    older = table.join(identity=tmp_path / "key")
    table.run(until=lambda: older.confirmed_frame > 5)
    newer = table.join(identity=tmp_path / "key")
    table.run(until=lambda: newer.confirmed_frame > older.confirmed_frame + 5)
    older._local.options = replace(older._local.options, timeout_s=0.3, reconnect_s=1)
    table.run(until=lambda: not older.running)
    frame = table.host.frame + 5
    table.run(until=lambda: min(table.host.confirmed_frame, newer.confirmed_frame) > frame)
    table.assert_lawful(frame, [table.host, newer])
    assert newer.seats == (1,) and not table.of(newer, rt.Reconnecting)


def test_a_refusal_a_kick_and_the_hosts_goodbye_arrive_with_their_reasons(network):
    table = Table(guests=2, network=network, players=4)
    table.peers.append(stranger := network.join(shooter(version="2")))
    host, *guests, _ = table.peers
    table.run(until=lambda: not stranger.running and all(guest.number for guest in guests))
    host.kick(guests[0].number)
    table.run(until=lambda: not guests[0].running)
    host.close()
    table.run()
    assert [peer.ending.reason for peer in (stranger, *guests)] == ["refused", "kicked", "host left"]
    assert "version" in stranger.ending.message


def test_a_released_identity_file_is_the_same_player_on_every_transport(tmp_path):
    """The seat is saved over ZeroMQ, and given back over QUIC although another guest comes first."""
    identity = tmp_path / "key"
    identity.write_text(f"retick identity {'5a' * 32}\n")
    with ExitStack() as stack:
        table = Table(guests=0, network=Loopback(stack, address="127.0.0.1:0"), players=3)
        first = table.join(identity=identity)
        table.run(until=lambda: first.seats)
        table.join()
        table.run(until=lambda: table.host.confirmed_frame > 5)
        table.host.save(tmp_path / "save")
    table = Table(network=Internet(), players=3, resume=tmp_path / "save")
    table.run(until=lambda: table.peers[1].seats)
    back = table.join(identity=identity)
    table.run(until=lambda: back.seats)
    assert first.seats == back.seats == (1,) and back._transport.key == first._transport.key
