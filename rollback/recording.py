"""Writing a replay while a match runs, and verifying one afterwards."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Self

from xxhash import xxh3_64_intdigest

from ..sim.errors import ReplayError
from ..sim.game import Game
from ..sim.log import checked_rows, checked_state, open_machine
from ..sim.machine import Machine
from ..sim.origin import Origin
from ..sim.replayfile import KEYFRAME, FilePath, ReplayFile, Writer, create
from .diffs import Difference, diff_saved

KEYFRAME_FRAMES = 300


class Recorder:
    """The file is opened at once, so that a bad path is known before the match."""

    def __init__(self, path: FilePath, overwrite: bool) -> None:
        self.path, self._file = path, create(path, overwrite)
        self._writer: Writer | None = None
        self.next_frame = 1 << 62  # `extend` has work once this frame is confirmed

    def _failed(self, error: OSError) -> ReplayError:
        frames = f", which keeps what came before frame {self._writer.frame}" if self._writer else ""
        self._writer, self.next_frame = None, 1 << 62
        return ReplayError(f"cannot write {self.path}{frames}: {error.strerror}")

    def begin(self, game: Game, origin: Origin, block_frames: int | None = None) -> None:
        period = block_frames or game.fps
        self._block = max(
            size for size in range(1, min(period, KEYFRAME_FRAMES) + 1) if not KEYFRAME_FRAMES % size
        )
        try:
            self._writer = Writer(self._file, game, origin)
            self._file.flush()
        except OSError as error:
            raise self._failed(error) from None
        self.next_frame = (origin.frame // self._block + 1) * self._block

    def extend(
        self,
        end: int,
        codes: Callable[[int, int], Sequence[int]],
        saved_at: Callable[[int], bytes],
        last: bool = False,
    ) -> None:
        """Write the whole blocks before a confirmed frame; and the rest too, if the match is over."""
        try:
            while (writer := self._writer) and writer.frame < end and (last or self.next_frame <= end):
                frame = min(self.next_frame, end)
                saved = saved_at(frame)
                writer.inputs(codes(writer.frame, frame), xxh3_64_intdigest(saved))
                if not frame % KEYFRAME_FRAMES or (last and frame == end):
                    writer.state(KEYFRAME, frame, saved)
                self.next_frame += self._block
            if writer and last:
                writer.end()
                self._writer, self.next_frame = None, 1 << 62
            self._file.flush()
        except OSError as error:
            raise self._failed(error) from None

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
