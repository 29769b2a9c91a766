"""Any state of a replay file, from the keyframe before it."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from xxhash import xxh3_64_intdigest

from ...sim.disk import FilePath
from ...sim.errors import ReplayError
from ...sim.game import Game
from ...sim.log import Log
from ...sim.origin import Origin
from ...sim.replaychecks import checked_rows, checked_state, open_machine
from ...sim.replayfile import Block, ReplayFile
from ...sim.schema.declare import whole_number

_PASSED_BYTES = 64 << 20
_PASSED_FRAMES = 240


class Reel:
    """For a `rerun`, the states are those of today's rules, and the file gives only the inputs."""

    def __init__(self, game: Game, path: FilePath, *, rerun: bool = False) -> None:
        self.game = game
        self.rerun = rerun
        self.file = ReplayFile(path)
        self.machine = open_machine(game, self.file, rerun=rerun)
        self.checked_to = self.file.start if rerun else self.file.checked_to
        # States that were run through, by frame. They stand in where there are no keyframes to use.
        self._passed = {self.file.start: self.machine.save()}
        self._spacing = _PASSED_FRAMES

    def block(self, frame: int) -> Block:
        block = checked_rows(self.machine, self.file, frame)
        return block._replace(checksum=None) if self.rerun else block

    def log(self) -> Log[Any]:
        return Log._read(self.machine, self.file, rerun=self.rerun)

    def mismatch(self, frame: int) -> ReplayError:
        advice = "its rules have changed, or it is not deterministic"
        return ReplayError(f"the game no longer gives state {frame} of {self.file.path}: {advice}")

    def _nearest(self, frame: int) -> tuple[int, bytes]:
        """The last state at hand that is not after this frame."""
        passed = max(at for at in self._passed if at <= frame)
        for record in () if self.rerun else reversed(self.file.keyframes):
            if passed < record.frame <= frame:
                try:
                    return record.frame, checked_state(self.machine, self.file, record)
                except ReplayError as error:
                    self.file.keyframes.remove(record)
                    self.file.note_damage(f"{error}, in a keyframe that can be done without")
        return passed, self._passed[passed]

    def _keep(self, frame: int) -> None:
        """Remember the machine's state. When there are too many, every other one goes."""
        saved = self._passed[frame] = self.machine.save()
        if len(self._passed) * len(saved) > _PASSED_BYTES:
            self._passed = dict(sorted(self._passed.items())[::2])
            self._spacing *= 2

    def saved_at(self, frame: int) -> bytes:
        """A state, once the next checksum after it has held."""
        frame = whole_number("frame", frame, self.file.start, self.file.end)
        machine = self.machine
        at, saved = self._nearest(frame)
        machine.load(saved)
        kept_at = checked_at = at
        will_be_checked = frame <= self.checked_to
        while (checked_at if will_be_checked else at) < frame:
            first, rows, checksum = self.block(at)
            for row in rows[at - first : None if will_be_checked else frame - first]:
                machine.step(at, row)
                at += 1
                if at == frame:
                    saved = machine.save()
            if checksum is not None:
                if xxh3_64_intdigest(machine.save()) != checksum:
                    raise self.mismatch(at)
                checked_at = at
            if kept_at + self._spacing <= at < frame and (at == checked_at or at > self.checked_to):
                self._keep(at)
                kept_at = at
        return saved

    def origin_at(self, frame: int) -> Origin:
        return replace(self.machine.origin, frame=frame, state=self.saved_at(frame))

    def codes(self, start: int, end: int) -> list[int]:
        """The codes of some frames, one after another."""
        found: list[int] = []
        while start < end:
            first, rows, _ = self.block(start)
            found += (code for row in rows[start - first : end - first] for code in row)
            start = first + len(rows)
        return found
