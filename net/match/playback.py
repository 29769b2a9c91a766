"""A replay in the place of a match: the same ticks and effects, with inputs from a file."""

from __future__ import annotations

import math
from typing import Any

from xxhash import xxh3_64_intdigest

from ...rollback.replay.reel import Reel
from ...sim.errors import ReplayError
from ..events import MatchBegan, Phase, Reason
from ..options import Options
from ..play import Player

_MAX_CATCH_UP_S = 0.1


class Playback(Player):
    def __init__(self, reel: Reel, options: Options, now: float) -> None:
        super().__init__(reel.machine.game, options, now)
        self.reel, self.speed, self.number, self.phase = reel, 1.0, 0, Phase.PLAYING
        self.players, self.settings = reel.machine.players, reel.file.origin.settings
        self._checksum: int | None = None  # of the state after the inputs read so far
        self._moved_at: float | None = None
        self.events.append(MatchBegan())
        self.seek(reel.file.start)

    def seek(self, frame: int) -> None:
        self._open(self.reel.origin_at(frame), self.reel.file.end)
        self._position, self._moved_at = float(frame), None
        if self.phase is Phase.ENDED:
            self.phase, self.ending = Phase.PLAYING, None

    def position(self, now: float) -> float:
        moving = self.phase is Phase.PLAYING and self._moved_at is not None
        return self._position + ((now - (self._moved_at or 0)) * self.speed * self.game.fps if moving else 0)

    def _tick(self, now: float) -> None:
        if self.phase is Phase.PLAYING:
            most = self._position + max(1, _MAX_CATCH_UP_S * self.speed * self.game.fps)
            self._position, self._moved_at = min(self.position(now), most), now
            self.play_to(math.floor(self._position + 1e-3) + 1)
            self.next_tick = now + min(
                (self.engine.frame - self._position) / self.speed / self.game.fps, 0.05
            )

    def play_to(self, frame: int) -> None:
        engine, frame = self.engine, min(frame, self._end)
        try:
            while engine.frame < frame:
                if engine.ledger.frontier == engine.frame:
                    self._read_block()
                engine.play_to(min(frame, engine.ledger.frontier))
                if engine.frame == engine.ledger.frontier and self._checksum not in (
                    None,
                    xxh3_64_intdigest(engine.saved_at(engine.frame)),
                ):
                    raise self.reel.mismatch(engine.frame)
        except ReplayError as error:
            self._stop(Reason.DESYNC, str(error))
            return
        self.events += engine.events()
        self.confirmed = engine.frame
        if engine.frame == self._end:
            self._stop(Reason.FINISHED, f"the replay ends on frame {self._end}")

    def _read_block(self) -> None:
        ledger = self.engine.ledger
        first, rows, self._checksum = self.reel.block(start := ledger.frontier)
        for frame, row in enumerate(rows[start - first :], start):
            for seat, code in enumerate(row):
                ledger.extend(seat, code, frame + 1)

    def set_paused(self, paused: bool) -> None:
        if self.phase is not Phase.ENDED:
            self.phase, self._position, self._moved_at = (
                Phase.PAUSED if paused else Phase.PLAYING,
                self.engine.frame,
                None,
            )

    def leave(self) -> None:
        self._stop(Reason.LEFT, "you closed the replay")

    def _nobody(self, *arguments: Any, **named: Any) -> Any:
        """A replay has no other peers."""

    _sender = _send_inputs = _on_inputs = _on_timing = _on_control = announce = loaded = say = _nobody
    drained = True
