"""`python tests/fuzz.py decoders|wire|replay [libFuzzer flags]`: atheris on what reads bytes from strangers.

An input that finds a fault is saved in the current folder.
"""

import contextlib
import shutil
import struct
import sys
import tempfile
import warnings
import zlib
from pathlib import Path

if __name__ == "__main__":
    import atheris

with atheris.instrument_imports(include=["retick"]) if __name__ == "__main__" else contextlib.nullcontext():
    from games import GENERAL, Pick
    from netkit import Table, connections
    from xxhash import xxh32_intdigest

    import retick as rt
    from retick.net.connection.channel import Channel
    from retick.net.wire import messages
    from retick.net.wire.delta import decode_delta, patched
    from retick.net.wire.pings import Ping, Pong
    from retick.net.wire.streams import decode_inputs
    from retick.rollback.diagnose.desyncs import diagnose, load_report
    from retick.rollback.replay.recording import verify
    from retick.sim.codec import Malformed
    from retick.sim.replayfile import ReplayFile

_table, _uses = None, 0


def new_table(**options):
    table = Table(GENERAL, guests=1, **{"rematch": True, "frames": 10_000} | options)
    table.join(seats=0, thin=True)
    table.run(until=lambda: all(peer.frame > 5 for peer in table.peers), rate=60)
    return table


def decoders(data):
    """Each decoder alone, which is far quicker than a match."""
    for decode in (
        messages.decode,
        Ping.decode,
        Pong.decode,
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
    (folder / "inputs").write_bytes(b"\1" + inputs[1:].rjust(8, b"\4"))


if __name__ == "__main__":
    import pytest

    target = {"decoders": decoders, "wire": wire, "replay": replay}[sys.argv[1]]
    with tempfile.TemporaryDirectory() as corpus:
        seed_corpus(target, Path(corpus))
        limits = ["-max_total_time=300", "-rss_limit_mb=1024", "-timeout=20"]
        atheris.Setup([sys.argv[0], corpus, *limits, *sys.argv[2:]], target)
        atheris.Fuzz()
