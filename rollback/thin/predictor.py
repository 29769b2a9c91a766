"""`Predictor`: runs a game's `predict` on a copy of a state."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

from ...sim.context import Context
from ...sim.errors import RetickError
from ...sim.game import Game
from ...sim.machine import Emitted
from ...sim.origin import Origin
from ...sim.schema.inputs import Input
from ...sim.storage.arena import FINISHED, PRESENT, RNG, Arena, Column, Layout
from ...sim.storage.past import Past


class Predicted(NamedTuple):
    """A state without its past, and what happened on the way to it."""

    saved: bytes
    emitted: Emitted = ()
    jumped: tuple[int, ...] = ()


class Cell(NamedTuple):
    """The bytes of one seat's row in one column of a per-seat table."""

    table: str
    seat: int
    column: Column
    span: slice

    def __str__(self) -> str:
        return f"{self.table}[{self.seat}].{self.column.leaf.path}"


def own_cells(layout: Layout[Any], seats: tuple[int, ...]) -> list[Cell]:
    """All that `predict` may change for these seats."""
    cells = []
    for block in layout.seat_tables:
        for column in block.columns:
            width = column.bytes // column.rows
            for seat in seats:
                start = column.offset + seat * width
                cells.append(Cell(block.name, seat, column, slice(start, start + width)))
    return cells


class Predictor:
    def __init__(self, game: Game, origin: Origin) -> None:
        layout = game._layout(origin.players)
        assert layout and game.predict
        self.layout = layout.without_past()
        self._name = game.name
        self._predict = game.predict
        self._arena = Arena(layout)
        self._arena.gate.is_open = False
        self._world = self._arena.world()
        self._padding = bytes(layout.size - layout.present_bytes)
        settings = game.settings._decode(origin.settings)
        head = self._arena.view[: layout.head_bytes]
        self._context: Context = Context(
            head, origin.players, game.fps, settings, game.profile, self._arena.gate
        )
        if layout.remembers:  # it is given no lags, so `ctx.seen` gives the present
            self._context._past = Past(self._arena, origin.players)
        self._finished = False

    def load(self, saved: bytes) -> None:
        """Go on from a state without its past."""
        self._arena.load(saved + self._padding)
        context = self._context
        context.present = tuple(
            seat for seat in range(context.players) if context._header[PRESENT] >> seat & 1
        )
        self._finished = bool(context._header[FINISHED])

    def run(self, frame: int, pads: Mapping[int, Input]) -> Predicted:
        """Move these seats by one frame."""
        context = self._context
        context.frame = frame
        context._effects = []
        context._teleports = []
        for seat, pad in pads.items():
            if seat in context.present and not self._finished:  # on its first frame, the step must set it up
                self._move(seat, pad)
        self._arena.settle()
        saved = self._arena.view[: self.layout.size].tobytes()
        return Predicted(saved, context._effects, tuple(context._teleports))

    def _move(self, seat: int, pad: Input) -> None:
        context = self._context
        generator = context._header[RNG]
        self._arena.gate.is_open = True
        try:
            self._predict(self._world, seat, pad, context)
            if context._header[RNG] != generator:  # compiled code draws without asking, so this is the test
                raise RetickError(
                    "predict drew from ctx.rng, which a thin client cannot follow; "
                    "draw in the step, and keep what the seat needs in its row"
                )
        except Exception as error:
            error.add_note(f"in the predict function of {self._name}, on frame {context.frame}, with {pad}")
            raise
        finally:
            self._arena.gate.is_open = False
