"""The readers of files. A file's checks are put right first, so that mutations reach what is behind them."""

import contextlib
import struct
import tempfile
import warnings
import zlib
from functools import cache
from pathlib import Path

import fieldkit
from games import GENERAL, Pick
from netkit import Table
from xxhash import xxh3_64_digest, xxh32_intdigest

import retick as rt
from retick.cli.traces import chrome_events, pauses, read_traces, time_span
from retick.net.transports.identity import identity_at
from retick.resuming import resumption
from retick.rollback.diagnose.desyncs import diagnose, load_report
from retick.rollback.replay.recording import verify
from retick.sim.machine import Machine
from retick.sim.replayfile import ReplayFile
from retick.sim.saves import savefile

FORMATS = Path(__file__).parents[1] / "formats"
_FIELDS = fieldkit.game()
_MAX_STATE_BYTES = 5000


@cache
def _scratch():
    return tempfile.TemporaryDirectory()


def written(data):
    """The one file of the scratch folder, which now holds these bytes."""
    path = Path(_scratch().name, "peer-0.trace")
    path.unlink(missing_ok=True)  # which some disks do far sooner than they shorten a file
    path.write_bytes(data)
    return path


def with_good_checks(data):
    """The same records with their checks put right, so that mutations reach what is behind them."""
    out, at = data[:10], 10
    while at + 17 <= len(data):
        body = data[at : at + 13 + struct.unpack_from("<I", data, at + 1)[0]]
        out += body + struct.pack("<I", xxh32_intdigest(body))
        at += len(body) + 4
    return out


def replay(data):
    """The index, every block of inputs, and every stored state."""
    with contextlib.suppress(rt.ReplayError):
        file = ReplayFile(written(with_good_checks(data)))
        for record in file.blocks:
            with contextlib.suppress(rt.ReplayError):
                assert all(len(row) == file.origin.players for row in file.block(record.frame).rows)
        for record in file.keyframes + file.evidence:
            with contextlib.suppress(rt.ReplayError):
                assert len(file.state(record, _MAX_STATE_BYTES)) <= _MAX_STATE_BYTES


def rerun(data):
    """A replay or a desync report, played by its game."""
    with warnings.catch_warnings(), contextlib.suppress(rt.ReplayError):
        warnings.simplefilter("ignore")
        path = written(with_good_checks(data))
        file = ReplayFile(path)
        if "desync" in file.notes:
            diagnose(load_report(GENERAL, file))
        with contextlib.suppress(OverflowError):  # the game's own step may overflow on a forged state
            verify(GENERAL, file)
            opened = rt.replay(GENERAL, path)
            opened.seek(opened.frames[len(opened.frames) // 2])
            opened.step(3)


def replay_corpus():
    """A replay and a desync report of `GENERAL`, and the small released files."""
    with tempfile.TemporaryDirectory() as folder:
        table = Table(
            GENERAL, guests=0, players=2, frames=40, record=Path(folder, "a"), profile=Pick(name="é")
        )
        table.join(desync_reports=folder)._local.corruptions.append(20)
        table.run()
        released = [FORMATS / name for name in ("log-1.replay", "desync-1.replay", "patches-2.replay")]
        return [path.read_bytes() for path in (*Path(folder).iterdir(), *released)]


def save(data):
    """The input is a save's index, a line break, and its columns. What is accepted must be a valid state."""
    index, _, columns = data.partition(b"\n")
    packed = savefile._START.pack(savefile.MAGIC, savefile.VERSION, len(index))
    packed += zlib.compress(index + columns, 0)
    try:
        origin = resumption(_FIELDS, written(packed + xxh3_64_digest(packed))).origin
    except rt.ReplayError:
        return None
    except ValueError as error:
        assert "so it cannot go on" in str(error)
        return None
    Machine.at(_FIELDS, origin, set_up=False).validate(origin.state)
    return origin


def save_corpus():
    """A save with every kind of field, in the form that `save` takes."""
    with tempfile.TemporaryDirectory() as folder:
        table = Table(_FIELDS, guests=1, frames=1000)
        table.run(until=lambda: table.host.confirmed_frame > 100)
        table.host.save(Path(folder, "a"))
        data = Path(folder, "a").read_bytes()
    index_bytes = savefile._START.unpack_from(data)[2]
    body = zlib.decompressobj().decompress(data[savefile._START.size :])
    return [body[:index_bytes] + b"\n" + body[index_bytes:]]


def trace(data):
    """All that `retick plot` works out before it draws."""
    with contextlib.suppress(rt.ReplayError):
        traces, _ = read_traces(written(data).parent)
        chrome_events(traces, time_span(traces, None))
        pauses(traces)


def trace_corpus():
    """The released trace, cut down to two lines of each kind."""
    header, *lines = (FORMATS / "trace-1.trace").read_bytes().splitlines()
    by_kind = {}
    for line in lines:
        by_kind.setdefault(line.split(b",")[1], []).append(line)
    kept = {line for same in by_kind.values() for line in same[:2]}
    return [b"\n".join([header, *(line for line in lines if line in kept)])]


def identity(data):
    try:
        assert len(identity_at(written(data))) == 32
    except ValueError as error:
        assert "is not a retick identity" in str(error)


def identity_corpus():
    return [b"retick identity " + b"5a" * 32 + b"\n"]
