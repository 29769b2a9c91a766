"""`python tests/fuzz.py TARGET [libFuzzer flags]`: atheris on what reads bytes from strangers.

The targets are at the end. An input that finds a fault is saved in the current folder.
"""

import contextlib
import shutil
import struct
import sys
import tempfile
import warnings
import zlib
from pathlib import Path

import pytest

if __name__ == "__main__":
    import atheris

with atheris.instrument_imports(include=["retick"]) if __name__ == "__main__" else contextlib.nullcontext():
    from games import GENERAL, Pick
    from internetkit import Internet
    from migratekit import Court
    from netkit import Table, connections
    from thinkit import SPIES, Stepped, Whispered
    from xxhash import xxh32_intdigest

    import retick as rt
    from retick.net.connection.channel import Channel
    from retick.net.relay import wire as relay_wire
    from retick.net.relay.limits import Limits
    from retick.net.relay.relay import Relay
    from retick.net.transports.address import Address
    from retick.net.transports.invite import Invite
    from retick.net.transports.quic import admission
    from retick.net.transports.quic.keys import Card
    from retick.net.wire import messages
    from retick.net.wire.delta import decode_delta, patched
    from retick.net.wire.effects import EffectCodec
    from retick.net.wire.forecast import decode_picture
    from retick.net.wire.pings import Ping, Pong
    from retick.net.wire.streams import decode_inputs
    from retick.net.wire.terms import Hint, Term, Vote
    from retick.rollback.diagnose.desyncs import diagnose, load_report
    from retick.rollback.replay.recording import verify
    from retick.sim.codec import Malformed
    from retick.sim.machine import Machine
    from retick.sim.replayfile import ReplayFile

_table, _uses = None, 0
_CODEC = EffectCodec(SPIES)
_LAYOUT = SPIES._layout(2).without_past()
_BASES = [(frame, Machine.start(SPIES, 2, frame).save()[: _LAYOUT.size]) for frame in (0, 2)]


def new_table(**options):
    table = Table(GENERAL, guests=1, **{"rematch": True, "frames": 10_000} | options)
    table.join(seats=0, thin=True)
    table.run(until=lambda: all(peer.frame > 5 for peer in table.peers), rate=60)
    return table


def decoders(data):
    """Each decoder alone, which is far quicker than a match."""
    for decode in (
        messages.decode,
        messages.split_pictures,
        lambda body: _CODEC.decode(messages.decode_cue(body)[2]),
        lambda body: decode_picture(_LAYOUT, _BASES, 4, _LAYOUT.size, zlib.compress(body)),
        Ping.decode,
        relay_wire.decode,
        admission.decode,
        Card.decode,
        Pong.decode,
        Term.decode,
        Vote.decode,
        Hint.decode,
        lambda body: decode_inputs(body, [(0, 0), (1, 5)]),
        lambda body: decode_delta(body, b"base", len(data) % 64),
        lambda body: patched(zlib.compress(body), bytes(50), 0, 64),
        Channel(1000, 1).on_chunk,
        lambda body: Channel(1000, 1).on_receipt(0, body),
    ):
        with contextlib.suppress(Malformed):
            decode(data[1:] or b"\0")


def wire(data):
    """The first byte picks the sender, and whether the rest is a whole message or a control message."""
    global _table, _uses
    if not _uses % 300:
        _table = new_table()
    _uses += 1
    choice, body = (data or b"\0")[0], data[1:]
    sender = _table.peers[choice % 3]
    for remote in connections(sender):
        if choice & 4:
            remote.channel.send(body)
        else:
            sender._transport.send([(remote.key, body, False)])
    _table.run(seconds=1 / 60, rate=60)
    for peer in _table.peers:
        assert len(peer.view.ships) and peer.settings.rounds and peer.number not in peer.stats.remotes
    if not all(peer.phase == "playing" for peer in _table.peers):
        _uses = 0


def new_court():
    court = Court(guests=2, link=rt.Link(), players=4, frames=10_000, rematch=True)
    court.join(thin=True)
    court.run(until=lambda: all(peer.frame > 5 for peer in court.peers), rate=60)
    return court


def migration(data):
    """As `wire`, among four peers of a match that can migrate. The first byte may also bring a takeover."""
    global _table, _uses
    if not _uses % 300:
        _table = new_court()
    _uses += 1
    choice, body = (data or b"\0")[0], data[1:]
    sender = _table.peers[choice % 4 % len(_table.peers)]
    if choice & 4:
        for remote in connections(sender):
            remote.channel.send(body)
    elif choice & 8 and sender.number != sender.host:  # a new connection, which begins with these bytes
        uplink = sender._node.role
        uplink._connect(sender._local.now)
        uplink.host.channel._queue[0].data = body or b"\0"
    else:
        keys = [b"", *(peer._transport.key for peer in _table.peers)]
        sender._transport.send([(key, body, False) for key in keys])
    if choice == 0xF0:
        _table.lose(sender, "close")
    _table.run(seconds=3 / 60, rate=60)
    for peer in _table.peers:
        assert len(peer.view.ships) and peer.settings.rounds
    if len(_table.peers) < 3 or not all(peer.phase == "playing" for peer in _table.peers):
        _uses = 0


def migration_corpus():
    """One of each message of a takeover, from each sender and by each way."""
    found, encode = [], messages.encode
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            "retick.net.connection.connection.encode",
            lambda message: found.append(encode(message)) or found[-1],
        )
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
    with contextlib.suppress(ValueError):
        Invite.parse(data.decode(errors="replace"), "relay.test")


def quic(data):
    """The first byte picks the sender, and how far into the transport the rest gets before it is bad."""
    global _table, _uses
    if not _uses % 300:
        _table = Table(GENERAL, network=Internet(rtt_ms=0))
        _table.run(until=lambda: all(peer.frame > 5 for peer in _table.peers), rate=60)
    _uses += 1
    choice, body = (data or b"\0")[0], data[1:]
    sender = _table.peers[choice % 2]._transport
    for line in sender._open.values():
        if choice & 2:
            line.tunnel.send_own(body)
        elif choice & 4:
            sender._membership.forward(sender.now(), line.card.name, body[:1200])
        elif line.paths.best:
            sender._carrier.send(line.paths.best, body)
    _table.run(seconds=1 / 60, rate=60)
    if not all(peer.phase == "playing" and peer.stats.path for peer in _table.peers):
        _uses = 0


def with_good_checks(data):
    """The same records with their checks put right, so that mutations reach what is behind them."""
    out, at = data[:10], 10
    while at + 17 <= len(data):
        body = data[at : at + 13 + struct.unpack_from("<I", data, at + 1)[0]]
        out += body + struct.pack("<I", xxh32_intdigest(body))
        at += len(body) + 4
    return out


def replay(data):
    with (
        tempfile.TemporaryDirectory() as folder,
        warnings.catch_warnings(),
        contextlib.suppress(rt.ReplayError),
    ):
        warnings.simplefilter("ignore")
        (path := Path(folder, "file")).write_bytes(with_good_checks(data))
        file = ReplayFile(path)
        for record in file.keyframes:  # also of another game, as this one's states are too small for patches
            with contextlib.suppress(rt.ReplayError):
                assert len(file.state(record, 5000)) <= 5000
        if "desync" in file.notes:
            diagnose(load_report(GENERAL, file))
        with contextlib.suppress(OverflowError):  # the game's own step may overflow on a forged state
            verify(GENERAL, file)
            opened = rt.replay(GENERAL, path)
            opened.seek(opened.frames[len(opened.frames) // 2])
            opened.step(3)


def seed_corpus(target, folder):
    """Real traffic, or real files."""
    if target is replay:
        table = Table(GENERAL, guests=0, players=2, frames=40, record=folder / "a", profile=Pick(name="é"))
        table.join(desync_reports=folder)._local.corruptions.append(20)
        table.run()
        for name in ("replay-1.replay", "patches-2.replay"):
            shutil.copy(Path(__file__).with_name("formats") / name, folder)
        return
    if target is migration:
        for at, data in enumerate(migration_corpus()):
            (folder / str(at)).write_bytes(data)
        return
    if target in (relay, quic):
        packets, internet = {}, Internet()
        internet.drops = lambda source, target, packet: not packets.setdefault(packet[0], packet)
        table = Table(GENERAL, network=internet, frames=20)
        table.run()
        whereabouts = admission.Whereabouts(table.host._transport.listen(), bytes(18))
        (folder / "whereabouts").write_bytes(b"\2" + admission.encode(whereabouts))
        for kind, packet in packets.items():
            before = bytes([0, min(len(packet), 255)]) if target is relay else b"\0"
            (folder / str(kind)).write_bytes(before + packet)
        return
    found, encode = [], messages.encode
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            "retick.net.connection.connection.encode",
            lambda message: found.append(encode(message)) or found[-1],
        )
        table = new_table(frames=130)
        inputs = table.peers[1]._node.role.play.exchange.encode()
        table.peers[1].say("hi")
        table.peers[1]._local.corruptions.append(20)
        table.run(seconds=3)
    for at, message in enumerate({data[0]: data for data in found}.values()):
        for sender in range(2):
            (folder / f"{at}-{sender}").write_bytes(bytes([4 + (3 + sender - 1) % 3]) + message)
    for at, effect in enumerate(
        (Stepped(pos=rt.Vec2(1, 2)), Whispered(code=(None, "é", [rt.IntArray([1])], 0.5)))
    ):
        (folder / f"effect-{at}").write_bytes(b"\0" + messages.encode_cue(5, 9, _CODEC.encode(effect)))
    (folder / "inputs").write_bytes(b"\1" + inputs[1:].rjust(8, b"\4"))


if __name__ == "__main__":
    target = {
        "decoders": decoders,
        "wire": wire,
        "replay": replay,
        "relay": relay,
        "quic": quic,
        "migration": migration,
    }[sys.argv[1]]
    with tempfile.TemporaryDirectory() as corpus:
        seed_corpus(target, Path(corpus))
        limits = ["-max_total_time=300", "-rss_limit_mb=1024", "-timeout=20"]
        atheris.Setup([sys.argv[0], corpus, *limits, *sys.argv[2:]], target)
        atheris.Fuzz()
