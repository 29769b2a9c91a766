"""A replay as a source of final inputs for a replica: the same frames and effects, from a file."""

from __future__ import annotations

import math
from collections.abc import Callable

from xxhash import xxh3_64_intdigest

from ...rollback.effects import Event
from ...rollback.engine import Engine
from ...rollback.replay.reel import Reel
from ...sim.errors import ReplayError
from ..events import MatchBegan, MatchEnded, Phase, Reason
from .replicas import Rollback

_MAX_CATCH_UP_S = 0.1
_IDLE_TICK_S = 0.02
_MAX_TICK_S = 0.05


class Playback:
    def __init__(self, reel: Reel, events: list[Event], timer: Callable[[], float], now: float) -> None:
        self.reel = reel
        self.speed = 1.0
        self.paused = False
        self.ending: MatchEnded | None = None
        self.next_tick = now
        self.replica = Rollback(Engine(reel.game, reel.origin_at(reel.file.start), timer=timer))
        self._events = events
        self._timer = timer
        self._checksum: int | None = None  # of the state after the inputs read so far
        self._stand_still()
        events.append(MatchBegan())

    @property
    def phase(self) -> Phase:
        if self.ending:
            return Phase.ENDED
        return Phase.PAUSED if self.paused else Phase.PLAYING

    def _stand_still(self) -> None:
        self._position = float(self.replica.engine.frame)
        self._moved_at: float | None = None

    def seek(self, frame: int) -> None:
        engine = Engine(self.reel.game, self.reel.origin_at(frame), timer=self._timer)
        engine.continue_from(self.replica.engine)
        self.replica = Rollback(engine)
        self._stand_still()
        if self.ending:
            self.ending = None
            self.paused = False

    def set_paused(self, paused: bool) -> None:
        self.paused = paused
        self._stand_still()

    def stop(self, reason: Reason, message: str) -> None:
        if not self.ending:
            self.ending = MatchEnded(reason, message, self.replica.confirmed)
            self._events.append(self.ending)

    def position(self, now: float) -> float:
        """The time in frames."""
        if self._moved_at is None:
            return self._position
        return self._position + (now - self._moved_at) * self.speed * self.reel.game.fps

    def update(self, now: float) -> None:
        """Run the frames that are due."""
        if now < self.next_tick:
            return
        self.next_tick = now + _IDLE_TICK_S
        if self.phase is Phase.PLAYING:
            rate = self.speed * self.reel.game.fps
            self._position = min(self.position(now), self._position + max(1, _MAX_CATCH_UP_S * rate))
            self._moved_at = now
            self.play_to(math.floor(self._position + 1e-3) + 1)
            self.next_tick = now + min((self.replica.engine.frame - self._position) / rate, _MAX_TICK_S)

    def play_to(self, frame: int) -> None:
        engine = self.replica.engine
        end = self.reel.file.end
        try:
            while engine.frame < min(frame, end):
                if engine.frontier == engine.frame:
                    self._read_block()
                engine.play_to(min(frame, engine.frontier))
                if engine.frame == engine.frontier:
                    self._check_block()
        except ReplayError as error:
            self.stop(Reason.DESYNC, str(error))
            return
        self._events += self.replica.play_to(engine.frame, end)
        if engine.frame == end:
            self.stop(Reason.FINISHED, f"the replay ends on frame {end}")

    def _read_block(self) -> None:
        engine = self.replica.engine
        start = engine.frontier
        first, rows, self._checksum = self.reel.block(start)
        for frame, row in enumerate(rows[start - first :], start):
            for seat, code in enumerate(row):
                engine.finalise(seat, code, frame + 1)

    def _check_block(self) -> None:
        engine = self.replica.engine
        if self._checksum not in (None, xxh3_64_intdigest(engine.saved_at(engine.frame))):
            raise self.reel.mismatch(engine.frame)
