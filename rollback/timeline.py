"""`Timeline`: rollback without a network. Give it inputs in any order, however late."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Generic

from ..sim.compiler.prepare import prepare
from ..sim.game import Game, P, W
from ..sim.log import Log
from ..sim.numbers.circle import Circle
from ..sim.numbers.vec2 import Vec2
from ..sim.origin import Origin, origin_of
from ..sim.schema.declare import whole_number
from ..sim.schema.forms import Profile, Settings
from ..sim.storage.records import Record
from .effects import Event
from .engine import Engine
from .focus import checked_focus

MAX_FUTURE_FRAMES = 1 << 20


class Timeline(Generic[W, P]):
    """A match with its full history. Missing inputs are predicted, and a wrong guess is resimulated.

    `max_prediction` is how far `frame` may pass `confirmed_frame`; 0 is lockstep. `history_bytes` is the
    budget for saved states, by default 64 MiB or 64 states, whichever is more.
    """

    def __init__(
        self,
        game: Game[W, P],
        *,
        players: int,
        seed: int = 0,
        settings: Settings | None = None,
        profiles: Sequence[Profile | None] | None = None,
        max_prediction: int | None = None,
        history_bytes: int | None = None,
    ) -> None:
        if max_prediction is not None:
            max_prediction = whole_number("max_prediction", max_prediction, 0, MAX_FUTURE_FRAMES)
        self._window = max_prediction
        self._engine = Engine(game, origin_of(game, players, seed, settings, profiles), history_bytes)
        prepare(game)

    @staticmethod
    def _from(game: Game[W, P], origin: Origin, codes: Sequence[int]) -> Timeline[W, P]:
        """A timeline at an origin's state, with inputs that may still be replaced."""
        timeline: Timeline[W, P] = object.__new__(Timeline)
        timeline._window = None
        timeline._engine = Engine(game, origin)
        for at, code in enumerate(codes):
            timeline._engine.ledger.put(at % origin.players, origin.frame + at // origin.players, code, False)
        return timeline

    def branch(self, frame: int) -> Timeline[W, P]:
        """A new timeline that starts at this state, with a copy of the later inputs, none of them final.

        Replace some with `add_input`, `advance`, and compare the two with `rt.diff`.
        """
        saved = self._saved(frame)
        engine = self._engine
        codes = engine.ledger.span(frame, max(engine.reached, engine.ledger.frontier))
        return Timeline._from(engine.machine.game, replace(engine.origin, frame=frame, state=saved), codes)

    def _current(self) -> Engine:
        engine = self._engine
        if engine.may_be_outdated:
            engine.play_to(engine.frame)
        return engine

    def add_input(self, seat: int, frame: int, pad: P | None, *, final: bool = True) -> None:
        """Give a seat's pad for a frame, or None if the seat is empty then.

        An input that is not final may be replaced. Repeating a final input does nothing, and
        contradicting one raises `ValueError`.
        """
        engine = self._engine
        machine = engine.machine
        ledger = engine.ledger
        is_plain = final and type(seat) is type(frame) is int and 0 <= seat < machine.players
        if is_plain and frame == ledger.final_to[seat] <= engine.frame:  # the seat's next input, in time
            ledger.extend(seat, machine.game._coded._encode(pad), frame + 1)
            return
        seat = whole_number("seat", seat, 0, machine.players - 1)
        frame = whole_number("frame", frame, engine.origin.frame, engine.frame + MAX_FUTURE_FRAMES)
        code = machine.game._coded._encode(pad)
        if not ledger.is_final(seat, frame):
            ledger.put(seat, frame, code, final)
        elif (known := ledger.code(seat, frame)) != code:
            was = machine.pad(known) if known else None
            raise ValueError(f"seat {seat} already has the final input {was} on frame {frame}, not {pad}")

    def advance(self) -> list[Event]:
        """Resimulate from the first wrong guess, step once, and return what became of the effects.

        At the prediction limit it does not step, and `frame` stays as it is.
        """
        engine = self._engine
        stalled = self._window is not None and engine.frame >= engine.ledger.frontier + self._window
        engine.play_to(engine.frame + (not stalled))
        return engine.settle()[1]

    def poll(self) -> list[Event]:
        """Like `advance`, without the new step."""
        return self._current().settle()[1]

    @property
    def focus(self) -> Circle[Vec2] | None:
        """What predicted runs of the step get as `ctx.focus`. None, the default, predicts everything."""
        return self._engine.focus

    @focus.setter
    def focus(self, focus: Circle[Vec2] | None) -> None:
        self._engine.focus = checked_focus(focus)

    @property
    def frame(self) -> int:
        """How many frames have been played."""
        return self._engine.frame

    @property
    def confirmed_frame(self) -> int:
        """The last state that rests on final inputs alone."""
        return self._current().confirmed

    @property
    def finished_frame(self) -> int | None:
        """The game's last state, once a step has called `ctx.finish` and is confirmed."""
        return self._current().finished_at

    @property
    def state(self) -> W:
        """The present state: live and read-only."""
        state: W = self._current().machine.state
        return state

    def row_id(self, row: Record | int) -> int:
        """A number for a row of `state` that a rollback keeps, although it may change the row's handle."""
        return self._current().row_id(row)

    @property
    def log(self) -> Log[P]:
        """A copy of the confirmed inputs."""
        return self._engine.log(self.confirmed_frame)

    def _saved(self, frame: int | None) -> bytes:
        engine = self._current()
        return engine.saved_at(
            engine.frame if frame is None else whole_number("frame", frame, engine.origin.frame, engine.frame)
        )

    def state_at(self, frame: int) -> W:
        """A copy of any state since the start."""
        state: W = self._engine.machine.restore(self._saved(frame))
        return state

    def checksum(self, frame: int | None = None) -> int:
        """The checksum of any state since the start, by default the present one."""
        return self._engine.machine.checksum(self._saved(frame))
