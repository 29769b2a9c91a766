"""Any state of a replay file, from the keyframe before it."""

from __future__ import annotations

from dataclasses import replace

from xxhash import xxh3_64_intdigest

from ...sim.errors import ReplayError
from ...sim.game import Game
from ...sim.log import checked_rows, checked_state, open_machine
from ...sim.origin import Origin
from ...sim.replayfile import Block, FilePath, ReplayFile
from ...sim.schema.declare import whole_number


class Reel:
    def __init__(self, game: Game, path: FilePath) -> None:
        self.game = game
        self.file = ReplayFile(path)
        self.machine = open_machine(game, self.file)
        self._first = self.machine.save()

    def block(self, frame: int) -> Block:
        return checked_rows(self.machine, self.file, frame)

    def mismatch(self, frame: int) -> ReplayError:
        advice = "its rules have changed, or it is not deterministic"
        return ReplayError(f"the game no longer gives state {frame} of {self.file.path}: {advice}")

    def _keyframe(self, frame: int) -> tuple[int, bytes]:
        for record in reversed(self.file.keyframes):
            if record.frame <= frame:
                try:
                    return record.frame, checked_state(self.machine, self.file, record)
                except ReplayError as error:
                    self.file.keyframes.remove(record)
                    self.file.damage.append(f"{error}, in a keyframe that can be done without")
        return self.file.start, self._first

    def saved_at(self, frame: int) -> bytes:
        """A state, once the next checksum after it has held."""
        frame = whole_number("frame", frame, self.file.start, self.file.end)
        (at, saved), machine = self._keyframe(frame), self.machine
        machine.load(saved)
        while at < frame:
            _, rows, checksum = self.block(at)
            for row in rows if checksum is not None else rows[: frame - at]:
                machine.step(at, row)
                at += 1
                if at == frame:
                    saved = machine.save()
            if checksum is not None and xxh3_64_intdigest(machine.save()) != checksum:
                raise self.mismatch(at)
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
