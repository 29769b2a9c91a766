"""A peer's copy of the state. It outlives its match, so that there is always something to draw."""

from __future__ import annotations

import math
from typing import Any, TypeAlias

from ...rollback.effects import Event
from ...rollback.engine import Engine
from ...rollback.thin.sight import Sight
from ...rollback.view.views import PredictedView
from .snapshots import Snapshots
from .verifier import Verifier


class Rollback:
    """Runs the step: it predicts the inputs that have not come, and resimulates when they do.

    Its view and its effects are those of `seats`. A replay has none, and shows everything.
    """

    def __init__(self, engine: Engine, seats: tuple[int, ...] | None = None) -> None:
        self.engine = engine
        self.confirmed = engine.frame
        self.finished_at: int | None = None  # the last state of a match that has finished
        self.verifier: Verifier | None = None  # on a guest; the host is right by definition
        self.drawn_at: float | None = None  # the time in frames that the last view showed
        self._view: PredictedView | None = None
        self._sight: Sight | None = None
        self._last_shown: Any = None  # the last state of a match with secrets
        if seats is not None:
            engine.listen_as(seats)
            if engine.game.hide:
                self._sight = Sight(engine.game, engine.origin.players, seats)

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
        if self.finished_at and self._sight and self._sight.layout:
            if self._last_shown is None:
                shown = self._sight.of(self.engine.saved_at(self.engine.frame))
                self._last_shown = self._sight.layout.reading(shown)
            return self._last_shown
        if self.engine.game.state is None or self.finished_at:
            return self.engine.state
        if self._view is None:
            self._view = PredictedView(self.engine, now, self._sight)
        self.drawn_at = self._view.draw(now, position)
        return self._view.world


Replica: TypeAlias = Rollback | Snapshots
