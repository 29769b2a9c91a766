"""A thin client: a guest that never runs the step, and is sent states instead of inputs."""

from __future__ import annotations

from collections import deque
from collections.abc import Collection
from statistics import median
from typing import Any

from ..rollback.view.views import DelayedView, Received
from ..sim.codec import Malformed
from ..sim.game import Game
from . import limits
from .checkpoints import state_of
from .events import Phase, Reason
from .guest import Guest
from .options import Options
from .play import IN_MATCH
from .remote import Remote
from .wire.delta import extrapolated
from .wire.messages import Control, Load, Picture
from .wire.streams import decode_inputs

_KEPT_S, _MAX_KEPT = 2.0, 64


class ThinGuest(Guest):
    """Its engine only holds the newest state."""

    _states: deque[Received]

    def _load(self, load: Load) -> None:
        super()._load(load)
        self._states = deque([Received(self.engine.frame, self.engine.machine.save())], maxlen=_MAX_KEPT)
        self._bases = deque([(self.engine.frame, self.engine.origin.state or b"")], maxlen=2)
        self._lags: deque[float] = deque(maxlen=15)

    def _on_play(self, now: float, message: Control) -> None:
        if not isinstance(message, Picture) or self.phase not in IN_MATCH:
            super()._on_play(now, message)
        elif self.engine.frame < message.frame <= self.engine.frame + (1 << 30):  # others are stale
            self._take(now, message.frame, message, message.jumped)

    def _take(self, now: float, frame: int, picture: Picture, jumped: Collection[int]) -> None:
        if any(handle >> 63 for handle in jumped):
            raise Malformed("a handle that is out of range")
        base = extrapolated(self._bases, frame)
        saved = state_of(self.engine.machine, picture.delta, base, picture.size, picture.checksum)
        self._bases.append((frame, saved))
        self._lags.append(self.clock.position(now) - self._states[-1].frame)
        self._states.append(Received(frame, saved, jumped))
        while len(self._states) > 2 and self._states[1].frame < frame - _KEPT_S * self.game.fps:
            self._states.popleft()
        self.engine.jump(frame, saved)
        self.confirmed = frame
        self.stats.states_received += 1

    def _play(self, due: int) -> None:
        self._notice_pause()

    def _after_play(self, now: float) -> None:
        self._claim_when_caught_up()
        if self._finishing and self.engine.frame >= self._end:
            self._complete()
        elif self._host_closed:
            self._stop(Reason.HOST_LEFT, "the host left before the last state came")

    def _stamp_limit(self) -> int:
        return max(self._host.acked, self.engine.frame) + limits.MAX_AHEAD // 2

    def _enter_input(self, seat: int, code: int, end: int) -> None:
        """There is nothing to predict."""

    def _on_inputs(self, host: Remote, data: bytes) -> None:
        ack = decode_inputs(data, ())[0]
        if self._own and host.acked < ack <= self._stamped_to:
            host.acked = ack

    @property
    def waiting_for(self) -> tuple[int, ...]:
        return ()

    def view(self, *, on_tick: bool) -> Any:
        """The delay is the one asked for, or more where states typically come too late for that."""
        layout, fps = self.engine.machine.layout, self.game.fps
        if (
            layout is None
            or not hasattr(self, "clock")
            or (self.phase is Phase.LOBBY and not self.finished_at)
        ):
            return self.engine.machine.state
        if not isinstance(self._view, DelayedView) or self._view.states is not self._states:
            self._view = DelayedView(layout, self.now, self._states, fps)
        delay = max(self.options.view_delay_s * fps, median(self._lags or [0]) + 1)
        limit = min(self._end, self._pause.frame) if self._pause else self._end
        self._view.draw(self.now, self.clock.position(self.now), delay, limit)
        return self._view.world


def guest_of(game: Game, options: Options, now: float, process: int) -> Guest:
    return (ThinGuest if options.states_hz else Guest)(game, options, now, process)
