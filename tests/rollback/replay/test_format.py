"""The replay file: its patches, its size, and damage to any byte."""

import random
import warnings

import numpy as np
import pytest
from games import SHOOTER, Pad
from netkit import Table

import retick as rt
from retick.rollback.replay.recording import verify
from retick.sim.codec import Malformed
from retick.sim.origin import Origin
from retick.sim.patches import apply_patch
from retick.sim.replayfile import KEYFRAME, ReplayFile
from retick.sim.replaywriter import Writer


def written(path, states, **options):
    with path.open("wb") as file:
        writer = Writer(file, SHOOTER, Origin(1, 0), **options)
        for state in states:
            writer.inputs([1])
            writer.state(KEYFRAME, writer.frame, state)
        writer.end()
    return ReplayFile(path)


@pytest.mark.parametrize("seed", range(12))
def test_states_that_change_grow_and_shrink_come_back_in_any_order(tmp_path, seed):
    rng = random.Random(seed)
    state = bytearray(rng.randbytes(rng.choice([9_000, 70_001])))
    states = []
    for _ in range(70):
        for _ in range(rng.choice([0, 1, 5])):
            at = rng.randrange(len(state))
            length = min(rng.choice([1, 8, 300]), len(state) - at)
            state[at : at + length] = rng.choice([rng.randbytes(length), bytes(length)])
        if rng.random() < 0.3:
            del state[len(state) - rng.randrange(40) :]
            state += rng.choice([rng.randbytes, bytes])(rng.randrange(40))
        if rng.random() < 0.02:
            state = bytearray(rng.randbytes(len(state)))
        states.append(bytes(state))
    file = written(tmp_path / "f", states, quick=bool(seed % 2))
    assert not file.damage and file.path.stat().st_size < sum(map(len, states)) / 5
    for at in rng.sample(range(70), 70):
        assert file.state(file.keyframes[at], 1 << 20) == states[at]


def test_a_table_that_fills_slowly_is_stored_a_few_times_and_not_once_a_keyframe(tmp_path):
    rng = random.Random(1)
    state = bytearray(256 * 1024)
    states = []
    for at in range(0, len(state), 1024):
        state[at : at + 1024] = rng.randbytes(1024)
        states.append(bytes(state))
    assert written(tmp_path / "f", states).path.stat().st_size < 6 * len(state)


def test_a_forged_patch_is_refused_or_stays_within_the_limit():
    rng = random.Random(3)
    applied = 0
    for _ in range(3000):
        runs = [rng.choice([0, 1, 2, 9, 2**32 - 1]) for _ in range(rng.randrange(5))]
        size = rng.choice([0, 8, 35, 64, 65, 2**32 - 1])
        patch = np.array([size, len(runs), *runs], "<u4").tobytes() + bytes(rng.choice([0, 3, 8, 11, 16]))
        state = bytearray(40)
        try:
            apply_patch(state, patch, 64)
        except Malformed:
            assert state == bytes(40)
        else:
            assert len(state) == size <= 64
            applied += 1
    assert applied > 20


def land(cells):
    """A game with a table of noise that never changes."""

    class Land(rt.State):
        heights: rt.IntArray = rt.array(cells, low=0, high=255)
        walked: int

    def setup(world, ctx):
        world.heights[:] = rt.IntArray(np.random.default_rng(1).integers(0, 256, cells))

    def step(world, pads, ctx):
        world.walked = (world.walked * 3 + pads[0].dx + 1) % 1_000_003

    return rt.Game("land", state=Land, input=Pad, setup=setup, step=step)


def recorded(game, path, frames):
    table = Table(game, guests=0, frames=frames, record=path)
    table.run(seconds=frames / 60 + 2, rate=60)
    table.host.close()
    return table.host.log


def test_an_unchanging_table_is_stored_once(tmp_path):
    game = land(1 << 20)
    log = recorded(game, tmp_path / "f", 3000)
    file = ReplayFile(tmp_path / "f")
    assert len(file.keyframes) > 10 and 1 << 20 < file.path.stat().st_size < (1 << 20) + 10_000
    assert not verify(game, file).problem and not file.damage
    replay = rt.replay(game, file.path)
    for frame in (2999, 1700, 241, 3000):
        assert replay.state_at(frame) == rt.run(game, log.head(frame))


def test_a_flip_in_any_byte_is_reported_on_opening_and_gives_no_wrong_state(tmp_path):
    game = land(1500)
    log = recorded(game, tmp_path / "f", 750)
    data = (tmp_path / "f").read_bytes()
    keyframes = ReplayFile(tmp_path / "f").keyframes
    assert [record.size < 100 for record in keyframes] == [False, True, True, True]
    rng = random.Random(1)
    copy = tmp_path / "copy"
    for at in range(len(data)):
        copy.write_bytes(data[:at] + bytes([data[at] ^ 1 << rng.randrange(8)]) + data[at + 1 :])
        try:
            file = ReplayFile(copy)
        except rt.ReplayError:
            continue
        assert file.corrupt and file.damage, at
        if at % 61 == 0:
            with warnings.catch_warnings(action="ignore"):
                assert rt.replay(game, copy).state_at(file.end) == rt.run(game, log.head(file.end))


@pytest.mark.parametrize("version", [0, 1])
def test_a_version_that_was_changed_to_an_older_one_is_damage(tmp_path, version):
    data = bytearray(written(tmp_path / "f", []).path.read_bytes())
    data[8] = version
    (tmp_path / "f").write_bytes(data)
    with pytest.raises(rt.ReplayError, match="damaged in its header"):
        ReplayFile(tmp_path / "f")


def test_bytes_after_the_end_are_damage_and_a_cut_is_only_a_cut(tmp_path):
    data = written(tmp_path / "f", [bytes(50)] * 2).path.read_bytes()
    (tmp_path / "f").write_bytes(data + b"\0")
    assert "bytes after its end" in ReplayFile(tmp_path / "f").damage[0]
    for cut in range(1, 70):
        (tmp_path / "f").write_bytes(data[:-cut])
        file = ReplayFile(tmp_path / "f")
        assert "cut short" in file.damage[0] and not file.corrupt
