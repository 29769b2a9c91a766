"""Writing a replay while a match runs, and verifying one afterwards."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple, Self

from xxhash import xxh3_64_intdigest

from ...sim.errors import ReplayError
from ...sim.game import Game
from ...sim.log import checked_rows, checked_state, open_machine
from ...sim.machine import Machine
from ...sim.origin import Origin
from ...sim.replayfile import KEYFRAME, FilePath, ReplayFile, Writer, create
from ..diagnose.diffs import Difference, diff_saved

BLOCK_FRAMES, KEYFRAME_FRAMES = 30, 240  # at least; so that keyframes are at most 300 frames apart


class Recorder:
    """The file is opened at once, so that a bad path is known before the match."""

    def __init__(self, path: FilePath, overwrite: bool) -> None:
        self.path, self._file = path, create(path, overwrite)
        self.frame = self.due = self._keyframe = 0  # what is written, and when more should be

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
            self._file.flush()
        except OSError as error:
            self.close()
            raise ReplayError(f"cannot write {self.path} past frame {self.frame}: {error.strerror}") from None
        self.frame = self._writer.frame
        self.due = self.frame + self._block

    def begin(self, game: Game, origin: Origin) -> None:
        self._block, self._keyframe = max(1, min(BLOCK_FRAMES, game.fps // 2)), origin.frame
        with self._writing():
            self._writer = Writer(self._file, game, origin)

    def add(self, codes: Sequence[int], saved: bytes, *, last: bool = False) -> None:
        """Write more frames, and what is needed of the state after them."""
        with self._writing():
            self._writer.inputs(codes, xxh3_64_intdigest(saved))
            if last or self._writer.frame >= self._keyframe + KEYFRAME_FRAMES:
                self._keyframe = self._writer.frame
                self._writer.state(KEYFRAME, self._keyframe, saved)

    def end(self, codes: Sequence[int] = ()) -> None:
        """Write the last frames, whose states nobody has vouched for."""
        with self._writing():
            self._writer.inputs(codes)
            self._writer.end()

    def close(self) -> None:
        try:
            self._file.close()
        except OSError:  # the same full disk, which `extend` has reported
            return

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


class Verdict(NamedTuple):
    """What a run of a file's inputs showed."""

    state: Any
    frame: int
    checksums: int
    problem: str | None = None
    differences: Sequence[Difference] = ()


def _mismatch(machine: Machine, file: ReplayFile, agreed: int, frame: int, checksums: int) -> Verdict:
    """Play on to the next keyframe, where the fields can be compared."""
    problem, differences = (
        f"{file.path}: the game first differs from the file after state {agreed}, by state {frame}",
        [],
    )
    record = next((record for record in file.keyframes if record.frame >= frame), None)
    if record:
        for block in (
            checked_rows(machine, file, b.frame) for b in file.blocks if frame <= b.frame < record.frame
        ):
            for at, row in enumerate(block.rows, block.frame):
                machine.step(at, row)
        differences = diff_saved(machine, machine.save(), checked_state(machine, file, record), 10)
        problem += "".join(
            f"\n  in state {record.frame}, {d.describe('now', 'in the file')}" for d in differences
        )
    return Verdict(machine.world, frame, checksums, problem, differences)


def verify(game: Game, file: ReplayFile) -> Verdict:
    """Run a file's inputs from its start, and compare every checksum and keyframe in it."""
    machine, agreed, checksums = open_machine(game, file), file.start, 0
    keyframes, step = {record.frame: record for record in file.keyframes}, machine.step
    for record in file.blocks:
        frame, rows, checksum = checked_rows(machine, file, record.frame)
        for row in rows:
            step(frame, row)
            frame += 1
        if checksum is not None:
            if xxh3_64_intdigest(machine.save()) != checksum:
                return _mismatch(machine, file, agreed, frame, checksums)
            agreed, checksums = frame, checksums + 1
        if frame in keyframes:
            try:
                if file.state(keyframes[frame], machine.max_bytes) != machine.save():
                    return _mismatch(machine, file, agreed, frame, checksums)
            except ReplayError as error:
                file.damage.append(f"{error}, in a keyframe that can be done without")
    return Verdict(machine.world, file.end, checksums)
