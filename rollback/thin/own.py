"""`OwnView`: a thin client's own rows as it draws them, with corrections that fade."""

from __future__ import annotations

import math

from ..view.blending import Scene
from ..view.views import View
from .prediction import Prediction


class OwnView(View):
    """Of a prediction's last two states. It finds out about corrections only when it is read."""

    def __init__(self, prediction: Prediction, now: float) -> None:
        super().__init__(prediction.layout, now, prediction.layout.seat_tables)
        self._prediction = prediction
        self._position = -math.inf
        self._frame = -1  # of the last scene's later state
        self._drawn = b""  # that state
        self._teleports = prediction.teleports

    def draw_over(self, view: View, now: float, position: float) -> None:
        """Put our rows, as of this time in frames, in place of those that another view has drawn."""
        prediction = self._prediction
        frame = prediction.frame
        states = prediction.states
        self._position = min(max(position, self._position, frame - 1), frame)
        newest = states[frame]
        if self._teleports != prediction.teleports:
            self._forget()
        elif self._frame in states:
            self._mend(states[self._frame].saved)
        jumped = {row for at in range(max(self._frame + 1, min(states)), frame) for row in states[at].jumped}
        jumped.update(newest.jumped)
        self._teleports = prediction.teleports
        self._frame = frame
        self._drawn = newest.saved
        share = self._position - frame + 1
        self._draw(
            now, Scene(states.get(frame - 1, newest).saved, newest.saved, share, newest.jumped), jumped
        )
        for cell in prediction.cells:
            view.memory[cell.span] = self.memory[cell.span]

    def _mend(self, again: bytes) -> None:
        """The state that was drawn last has been predicted again."""
        drawn = self._drawn
        if again is not drawn and any(
            again[cell.span] != drawn[cell.span] for cell in self._prediction.cells
        ):
            self._correct(Scene(drawn, drawn, 1), Scene(again, again, 1), {})
