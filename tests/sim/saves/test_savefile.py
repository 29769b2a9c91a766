"""Save files that are damaged, foreign or old."""

import json
import random
import struct
import zlib
from pathlib import Path

import fieldkit
import pytest
from games import SHOOTER, shooter
from netkit import Table
from savekit import resumed
from xxhash import xxh3_64_digest

import retick as rt
from retick.examples import tag

PINNED = Path(__file__).parents[2] / "formats/save-1.save"


@pytest.fixture
def path(tmp_path):
    table = Table(fieldkit.GAME, guests=0, frames=200)
    table.run()
    table.host.save(tmp_path / "match.save")
    return tmp_path / "match.save"


def sealed(index, columns, version=1):
    """A file with a good check, as docs/formats.md describes it."""
    text = json.dumps(index).encode()
    data = b"\x89rtsave\n" + struct.pack("<HI", version, len(text)) + zlib.compress(text + columns)
    return data + xxh3_64_digest(data)


def opened(data):
    body = zlib.decompress(data[14:-8])
    (size,) = struct.unpack("<I", data[10:14])
    return json.loads(body[:size]), body[size:]


def test_damage_to_any_byte_and_any_cut_is_refused(path):
    data = path.read_bytes()
    for at in range(len(data)):
        for damaged in (data[:at], data[:at] + bytes([data[at] ^ 1 << at % 8]) + data[at + 1 :]):
            path.write_bytes(damaged)
            with pytest.raises(rt.ReplayError, match=r"damaged|not a retick save|empty"):
                resumed(fieldkit.GAME, path)


def slots(node):
    for key in node if isinstance(node, dict) else range(len(node)):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from slots(node[key])


def test_nonsense_under_a_good_check_is_refused_or_gives_a_possible_state(path):
    data = path.read_bytes()
    rng = random.Random(1)
    junk = [None, -1, 0, 1, 2, 1 << 70, 0.5, "", "|O", "<i8", "list", "handle", [], [1], {}, {"a": 1}]
    refused = 0
    for attempt in range(600):
        index, columns = opened(data)
        if attempt % 3:
            node, key = rng.choice(list(slots(index)))
            node[key] = rng.choice(junk)
        else:
            at = rng.randrange(len(columns))
            columns = columns[:at] + rng.randbytes(1) + columns[at + 1 :]
        path.write_bytes(sealed(index, columns))
        try:
            arena = resumed(fieldkit.game(upgrade=lambda *_: None), path).state._arena
            arena.layout.validate(arena.save())
        except rt.ReplayError:
            refused += 1
    assert 200 < refused < 590


def test_each_foreign_file_or_wrong_option_gets_its_own_message(path, tmp_path):
    (tmp_path / "newer").write_bytes(sealed(*opened(path.read_bytes()), version=2))
    for source, words in [
        (path, "another game: 'fields'"),
        (tmp_path / "newer", "format 2"),
        (tmp_path / "missing", "cannot read"),
        (tmp_path, "cannot read"),
        (__file__, "not a retick save or replay"),
    ]:
        with pytest.raises(rt.ReplayError, match=words):
            resumed(SHOOTER, source)
    with pytest.raises(ValueError, match="has 1 players, not 2"):
        resumed(fieldkit.GAME, path, players=2)
    with pytest.raises(ValueError, match="its own seed"):
        resumed(fieldkit.GAME, path, seed=99)
    with pytest.raises(rt.ReplayError, match="already exists"):
        resumed(fieldkit.GAME, path).save(path)


def test_a_finished_match_cannot_be_resumed(tmp_path):
    game = shooter(step=lambda world, pads, ctx: ctx.finish())
    table = Table(game, guests=0)
    table.run()
    table.host.save(tmp_path / "over")
    with pytest.raises(ValueError, match="finished on frame 1"):
        resumed(game, tmp_path / "over")


def test_a_save_of_format_1_still_opens(tmp_path):
    """It was made from the last state of the replay beside it."""
    replay = rt.replay(tag.game, PINNED.with_name("replay-1.replay"))
    replay.seek(1200)
    replay.save(tmp_path / "again")
    for path in (PINNED, tmp_path / "again"):
        peer = resumed(tag.game, path, players=replay.log.players)
        assert (peer.frame, peer.state) == (1200, replay.state_at(1200))
