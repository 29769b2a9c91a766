"""Bad bytes for running peers and relays. These targets are slow, but reach what lies behind a decoder."""

import contextlib

import pytest
from games import GENERAL
from internetkit import Internet
from migratekit import Court
from netkit import Table, connections

import retick as rt
from retick.net.relay import wire as relay_wire
from retick.net.relay.limits import Limits
from retick.net.relay.relay import Relay
from retick.net.transports.address import Address
from retick.net.transports.quic import admission
from retick.net.wire import messages

_INPUTS_PER_MATCH = 300
_table = None
_uses = 0


@contextlib.contextmanager
def control_messages():
    """A list that gets each control message that is sent meanwhile."""
    found = []

    def encode(message):
        found.append(messages.encode(message))
        return found[-1]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("retick.net.connection.connection.encode", encode)
        yield found


def _running(make):
    """The match for the next input. `make` gives a new one now and then, and after `_start_over`."""
    global _table, _uses
    if not _uses % _INPUTS_PER_MATCH:
        _table = make()
    _uses += 1
    return _table


def _start_over():
    global _uses
    _uses = 0


def new_table(**options):
    table = Table(GENERAL, guests=1, **{"rematch": True, "frames": 10_000} | options)
    table.join(seats=0, thin=True)
    table.run(until=lambda: all(peer.frame > 5 for peer in table.peers), rate=60)
    return table


def wire(data):
    """The first byte picks the sender, and whether the rest is a whole message or a control message."""
    table = _running(new_table)
    choice, body = (data or b"\0")[0], data[1:]
    sender = table.peers[choice % 3]
    for remote in connections(sender):
        if choice & 4:
            remote.channel.send(body)
        else:
            sender._transport.send([(remote.key, body, False)])
    table.run(seconds=1 / 60, rate=60)
    for peer in table.peers:
        assert len(peer.view.ships) and peer.settings.rounds and peer.number not in peer.stats.remotes
    if not all(peer.phase == "playing" for peer in table.peers):
        _start_over()


def wire_corpus():
    """One of each control message, from the host and from a guest, and a message of inputs."""
    with control_messages() as found:
        table = new_table(frames=130)
        inputs = table.peers[1]._node.role.play.exchange.encode()
        table.peers[1].say("hi")
        table.peers[1]._local.corruptions.append(20)
        table.run(seconds=3)
    one_of_each = {data[0]: data for data in found}.values()
    return [b"\1" + inputs, *(choice + data for choice in (b"\6", b"\4") for data in one_of_each)]


def new_court():
    court = Court(guests=2, link=rt.Link(), players=4, frames=10_000, rematch=True)
    court.join(thin=True)
    court.run(until=lambda: all(peer.frame > 5 for peer in court.peers), rate=60)
    return court


def migration(data):
    """As `wire`, among four peers of a match that can migrate. The first byte may also bring a takeover."""
    table = _running(new_court)
    choice, body = (data or b"\0")[0], data[1:]
    sender = table.peers[choice % 4 % len(table.peers)]
    if choice & 4:
        for remote in connections(sender):
            remote.channel.send(body)
    elif choice & 8 and sender.number != sender.host:  # a new connection, which begins with these bytes
        uplink = sender._node.role
        uplink._connect(sender._local.now)
        uplink.host.channel._queue[0].data = body or b"\0"
    else:
        keys = [b"", *(peer._transport.key for peer in table.peers)]
        sender._transport.send([(key, body, False) for key in keys])
    if choice == 0xF0:
        table.lose(sender, "close")
    table.run(seconds=3 / 60, rate=60)
    for peer in table.peers:
        assert len(peer.view.ships) and peer.settings.rounds
    if len(table.peers) < 3 or not all(peer.phase == "playing" for peer in table.peers):
        _start_over()


def migration_corpus():
    """One of each message of a takeover, from each sender and by each way."""
    with control_messages() as found:
        court = new_court()
        votes = []
        for peer in court.peers:
            send = peer._transport.send
            peer._transport.send = lambda sent, send=send: votes.extend(one[1] for one in sent) or send(sent)
        court.run(seconds=1.2)
        court.replace_host("close")
        court.run(seconds=0.5)
    direct = {(data[0], len(data)): data for data in votes if data[0] in (8, 16)}.values()
    control = {data[0]: data for data in found}.values()
    return [
        bytes([way + sender]) + data
        for way, datas in ((0, direct), (4, control), (8, control))
        for data in datas
        for sender in range(4)
    ]


def relay(data):
    """Packets from four addresses, each after a byte for its sender and one for its length."""
    server = Relay(0, Limits(rooms=2, members=3, lookup_rate=(1, 4)))
    now = at = 0
    while at + 2 <= len(data):
        choice, packet = data[at], data[at + 2 : at + 2 + data[at + 1]]
        at += 2 + len(packet)
        now += choice >> 3
        source = Address(f"2001:db8::{choice & 1}" if choice & 2 else f"192.0.2.{choice & 1}", 1)
        outgoing = server.receive(now, source, packet)
        assert not outgoing or len(outgoing[1]) <= len(packet)
        if outgoing and isinstance(cookie := relay_wire.decode(outgoing[1]), relay_wire.Cookie):
            server.receive(now, source, relay_wire.decode(packet)._replace(cookie=cookie.cookie).encode())
        if choice & 4:
            server.sweep(now)
    assert server.counts()["rooms"] <= min(2, server.counts()["members"]) <= 3


def _packets():
    """One packet of each kind from a match through a relay, and its host's whereabouts."""
    packets = {}
    internet = Internet()
    internet.drops = lambda source, target, packet: not packets.setdefault(packet[0], packet)
    table = Table(GENERAL, network=internet, frames=20)
    table.run()
    whereabouts = admission.Whereabouts(table.host._transport.listen(), bytes(18))
    return list(packets.values()), admission.encode(whereabouts)


def relay_corpus():
    return [bytes([0, min(len(packet), 255)]) + packet for packet in _packets()[0]]


def new_quic_table():
    table = Table(GENERAL, network=Internet(rtt_ms=0))
    table.run(until=lambda: all(peer.frame > 5 for peer in table.peers), rate=60)
    return table


def quic(data):
    """The first byte picks the sender, and how far into the transport the rest gets before it is bad."""
    table = _running(new_quic_table)
    choice, body = (data or b"\0")[0], data[1:]
    sender = table.peers[choice % 2]._transport
    for line in sender._open.values():
        if choice & 2:
            line.tunnel.send_own(body)
        elif choice & 4:
            sender._membership.forward(sender.now(), line.card.name, body[:1200])
        elif line.paths.best:
            sender._carrier.send(line.paths.best, body)
    table.run(seconds=1 / 60, rate=60)
    if not all(peer.phase == "playing" and peer.stats.path for peer in table.peers):
        _start_over()


def quic_corpus():
    packets, whereabouts = _packets()
    return [b"\2" + whereabouts, *(b"\0" + packet for packet in packets)]
