"""A peer's copy of the state. It outlives its match, so that there is always something to draw."""

from __future__ import annotations

import math
from collections import deque
from statistics import median
from typing import Any, TypeAlias

from ...rollback.effects import Event
from ...rollback.engine import Engine
from ...rollback.view.views import DelayedView, PredictedView, Received
from ...sim.codec import Malformed
from ..wire.delta import extrapolated, inflated
from ..wire.messages import Picture
from .verifier import Verifier

_KEPT_S = 2.0
_MAX_KEPT = 64
_MAX_LEAP_FRAMES = 1 << 30


class Rollback:
    """Runs the step: it predicts the inputs that have not come, and resimulates when they do."""

    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self.confirmed = engine.frame
        self.finished_at: int | None = None  # the last state of a match that has finished
        self.verifier: Verifier | None = None  # on a guest; the host is right by definition
        self._view: PredictedView | None = None

    def play_to(self, frame: int, end: int) -> list[Event]:
        """Give what became of the effects. No state after `end` counts as confirmed."""
        self.engine.play_to(frame)
        confirmed, events = self.engine.settle()
        self.confirmed = confirmed if confirmed < end else end
        return events

    def verified(self) -> tuple[int, bytes] | None:
        """The newest state that is known to be the host's, with its frame."""
        if self.verifier is None:
            return self.confirmed, self.engine.saved_at(self.confirmed)
        return (self.verifier.agreed, self.verifier.agreed_state) if self.verifier.agreed_state else None

    def view(self, now: float, position: float = math.inf) -> Any:
        """The state to draw at this time in frames. By default that is the present, in full."""
        if self.engine.game.state is None or self.finished_at:
            return self.engine.state
        if self._view is None:
            self._view = PredictedView(self.engine, now)
        self._view.draw(now, position)
        return self._view.world


class Snapshots:
    """A thin client's: it never runs the step, and its engine only holds the newest of the host's states."""

    def __init__(self, engine: Engine, view_delay_s: float) -> None:
        self.engine = engine
        self.confirmed = engine.frame
        self.finished_at: int | None = None
        self._fps = engine.game.fps
        self._layout = engine.game._layout(engine.origin.players)
        self._max_bytes = engine.game._max_state_bytes(engine.origin.players)
        self._view_delay_s = view_delay_s
        self._states = deque([Received(engine.frame, engine.saved_at(engine.frame))], maxlen=_MAX_KEPT)
        self._bases = deque([(engine.frame, engine.origin.state or b"")], maxlen=2)
        self._lags: deque[float] = deque(maxlen=15)  # how old the newest state was when the next one came
        self._view: DelayedView | None = None
        self._drawn: tuple[float, float] | None = None  # the time of the last view, and the clock's position

    def take(self, picture: Picture, position: float) -> bool:
        """Move on to a state from the host, unless it is stale. `position` is the time in frames."""
        frame = picture.frame
        if not self.confirmed < frame <= self.confirmed + _MAX_LEAP_FRAMES:
            return False
        if any(handle >> 63 for handle in picture.jumped):
            raise Malformed("a handle that is out of range")
        base = extrapolated(self._bases, frame)
        saved = inflated(picture.delta, base, picture.size, picture.checksum, self._max_bytes)
        try:
            self.engine.validate(saved)
        except ValueError as error:
            raise Malformed(str(error)) from None
        self._bases.append((frame, saved))
        self._lags.append(position - self.confirmed)
        self._states.append(Received(frame, saved, picture.jumped))
        while len(self._states) > 2 and self._states[1].frame < frame - _KEPT_S * self._fps:
            self._states.popleft()
        self.engine.jump(frame, saved)
        self.confirmed = frame
        return True

    def view(self, now: float, position: float | None = None, limit: int | None = None) -> Any:
        """The state to draw. With no clock's `position`, the view runs on to the newest state and rests.

        The delay is the one asked for, or more where states typically come too late for that.
        """
        if position is None and self._drawn:
            position = self._drawn[1] + (now - self._drawn[0]) * self._fps
        if self._layout is None or position is None:
            return self.engine.state
        if self._view is None:
            self._view = DelayedView(self._layout, now, self._states, self._fps)
        self._drawn = now, position
        delay = max(self._view_delay_s * self._fps, median(self._lags or [0]) + 1)
        self._view.draw(now, position, delay, self.confirmed if limit is None else limit)
        return self._view.world


Replica: TypeAlias = Rollback | Snapshots
