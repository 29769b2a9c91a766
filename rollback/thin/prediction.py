"""`Prediction`: a thin client's own rows, ahead of the newest state by the inputs that it does not hold."""

from __future__ import annotations

from collections.abc import Collection

import numpy as np

from ...sim.game import Game
from ...sim.numbers.fixed import ONE
from ...sim.origin import Origin
from ...sim.schema.handles import SERIAL_SHIFT
from ...sim.schema.inputs import Input
from ...sim.schema.leaves import Kind
from ..teleports import every_row
from ..view.motion import short_way
from .predictor import Cell, Predicted, Predictor, own_cells

MAX_FRAMES = 256  # past the newest state


def _gap(cell: Cell, first: bytes, second: bytes) -> float:
    """How far apart a cell's numbers are in two states, if they are of `Fixed`."""
    leaf = cell.column.leaf
    if leaf.kind not in (Kind.FIXED, Kind.VEC2):
        return 0.0
    gaps = np.frombuffer(first[cell.span], np.int64) - np.frombuffer(second[cell.span], np.int64)
    return float(np.abs(short_way(gaps, leaf.blend)).max()) / ONE


class Prediction:
    """`states` has each state from the host's newest, which is `start`, to `frame`."""

    def __init__(self, game: Game, origin: Origin, seats: tuple[int, ...], saved: bytes) -> None:
        self._predictor = Predictor(game, origin)
        self.layout = self._predictor.layout
        self.cells = own_cells(self.layout, seats)
        self.start = origin.frame
        self.frame = origin.frame
        self.states = {origin.frame: Predicted(saved)}
        self.teleports = 0  # how often the host has made one of our rows jump
        self._decode = game._coded._decode
        self._newest = saved
        self._outdated = True  # whether `states` rests on an older state than the newest
        self._jumped = False  # whether one of our rows has, in the states since that one
        self._pads: dict[int, dict[int, Input]] = {}  # by frame and seat
        self._moved: set[int] = set()  # the cells that `predict` has been seen to change
        tags = [self.layout.blocks.index(block) << 1 for block in self.layout.seat_tables]
        self._handles = {(seat + 1) << SERIAL_SHIFT | tag for tag in tags for seat in seats}
        self._handles.update(map(every_row, tags))

    def give(self, seat: int, code: int, start: int, end: int) -> None:
        """One of our inputs, for these frames."""
        pad = self._decode(code)
        for frame in range(max(start, self.start), end):
            self._pads.setdefault(frame, {})[seat] = pad
        self._outdated |= start < self.frame

    def take(self, frame: int, saved: bytes, jumped: Collection[int]) -> float | None:
        """Go on from a newer state of the host's. Gives the error, if our rows in it were mispredicted."""
        error = None
        if not self._handles.isdisjoint(jumped):
            self._jumped = True
        elif frame in self.states:
            error = self._error(self.states[frame].saved, saved)
        self.start = frame
        self._newest = saved
        self._outdated = True
        self._pads = {at: pads for at, pads in self._pads.items() if at >= frame}
        return error

    def _error(self, predicted: bytes, saved: bytes) -> float | None:
        """Only what `predict` moves can be mispredicted. A score, say, is the host's business."""
        before = next(iter(self.states.values())).saved
        gaps = []
        for number, cell in enumerate(self.cells):
            if predicted[cell.span] != before[cell.span]:
                self._moved.add(number)
            if predicted[cell.span] != saved[cell.span] and number in self._moved:
                gaps.append(_gap(cell, predicted, saved))
        return max(gaps, default=None)

    def play_to(self, frame: int) -> list[tuple[int, Predicted]]:
        """Predict up to this state. Gives each frame that was run, for the first time or again."""
        frame = min(max(frame, self.start), self.start + MAX_FRAMES)
        if self._outdated or frame < self.frame:
            self._outdated = False
            self.teleports += self._jumped
            self._jumped = False
            self._predictor.load(self._newest)
            self.states = {self.start: Predicted(self._newest)}
            self.frame = self.start
        ran = []
        for at in range(self.frame, frame):
            self.states[at + 1] = self._predictor.run(at, self._pads.get(at, {}))
            self.frame = at + 1
            ran.append((at, self.states[at + 1]))
        return ran
