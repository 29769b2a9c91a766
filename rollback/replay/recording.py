"""Writing a replay while a match runs, and verifying one afterwards."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from shutil import copyfileobj
from typing import Any, BinaryIO, NamedTuple, Self

from xxhash import xxh3_64_intdigest

from ...sim.disk import FilePath, check_writable, destination, whole_file
from ...sim.errors import ReplayError
from ...sim.game import Game
from ...sim.machine import Machine
from ...sim.origin import Origin
from ...sim.replaychecks import checked_rows, checked_state, open_machine
from ...sim.replayfile import KEYFRAME, ReplayFile, create
from ...sim.replaywriter import Writer
from ..diagnose.diffs import Difference, diff_saved

BLOCK_FRAMES = 30
KEYFRAME_FRAMES = 240  # at least; they are at most 300 frames apart


def _keep_aside(path: Path) -> Path:
    """Give a file a second name, which outlives its replacement."""
    names = (f"{path.name}.old{number if number > 1 else ''}" for number in count(1))
    aside = next(path.with_name(name) for name in names if not os.path.lexists(path.with_name(name)))
    try:
        os.link(path, aside)
    except OSError:  # this disk has no hard links
        with whole_file(aside, False) as copy, path.open("rb") as original:
            copyfileobj(original, copy)
    return aside


class Recorder:
    """A bad path is known at once, before the match.

    A file that is to be overwritten is left alone until the match begins, and is then kept as
    `NAME.old` until the new one has its end.
    """

    def __init__(self, path: FilePath, overwrite: bool) -> None:
        self.path = path
        self.frame = self.due = self._keyframe = 0  # what is written, and when more should be
        self._target = destination(path)
        self._file: BinaryIO | None = None
        self._old: Path | None = None
        self._start = 0
        if overwrite and os.path.isfile(self._target) and self._target.stat().st_size:
            check_writable(path, overwrite)
        else:
            self._file = create(path, overwrite)

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
            assert self._file
            self._file.flush()
        except OSError as error:
            self.close()
            raise ReplayError(f"cannot write {self.path} past frame {self.frame}: {error.strerror}") from None
        self.frame = self._writer.frame
        self.due = self.frame + self._block

    def begin(self, game: Game, origin: Origin) -> None:
        self._block = max(1, min(BLOCK_FRAMES, game.fps // 2))
        self._keyframe = origin.frame
        self._start = origin.frame
        with self._writing():
            if self._file:
                self._writer = Writer(self._file, game, origin)
                return
            with whole_file(self._target, True) as draft:
                self._writer = Writer(draft, game, origin)
                draft.flush()
                with suppress(FileNotFoundError):
                    self._old = _keep_aside(self._target)
            self._file = self._writer.file = self._target.open("ab")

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
        if self._file and self._old and self.frame > self._start:  # a match without a frame replaces nothing
            with suppress(OSError):  # the old file then stays, which loses nothing
                os.fsync(self._file.fileno())
                self._old.unlink()

    def close(self) -> None:
        if self._file:
            with suppress(OSError):  # the same full disk, which `add` has reported
                self._file.close()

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
    problem = f"{file.path}: the game first differs from the file after state {agreed}, by state {frame}"
    differences = []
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
    machine = open_machine(game, file)
    agreed = file.start
    checksums = 0
    keyframes = {record.frame: record for record in file.keyframes}
    step = machine.step
    for record in file.blocks:
        frame, rows, checksum = checked_rows(machine, file, record.frame)
        for row in rows:
            step(frame, row)
            frame += 1
        if checksum is not None:
            if xxh3_64_intdigest(machine.save()) != checksum:
                return _mismatch(machine, file, agreed, frame, checksums)
            agreed = frame
            checksums = checksums + 1
        if frame in keyframes:
            try:
                if file.state(keyframes[frame], machine.max_bytes) != machine.save():
                    return _mismatch(machine, file, agreed, frame, checksums)
            except ReplayError as error:
                file.note_damage(f"{error}, in a keyframe that can be done without")
    return Verdict(machine.world, file.end, checksums)
