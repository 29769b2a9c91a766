"""Prediction and resimulation, on input codes and saved bytes. `Timeline` and the protocols both use it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from ..sim.game import Game
from ..sim.log import Log
from ..sim.machine import Machine
from ..sim.origin import Origin
from .effects import EffectTracker, Event
from .history import History
from .ledger import Ledger

_TELEPORT_FRAMES = 256


class Engine:
    """Keeps a machine at the state that the ledger's inputs and guesses lead to."""

    def __init__(self, game: Game, origin: Origin, history_bytes: int | None = None) -> None:
        self.machine, self.origin = Machine.at(game, origin), origin
        self.ledger = Ledger(game, origin.players, origin.frame)
        self.history = History(self.machine.save(), history_bytes, origin.frame)
        self.frame = origin.frame  # the present
        self.reached = (
            origin.frame
        )  # the machine's state: before the present while a guess makes the step raise
        self.sure_to = 1 << 62  # own inputs from here on are not known to have reached the host
        self.rollbacks = self.resimulated_frames = self.max_rollback = self.last_rollback = 0
        self.timer: Callable[[], float] | None = None
        self.step_s = 0.0
        self.closed_to = origin.frame  # `confirmed`, as of the last call of `events`
        self._effects = EffectTracker()
        self._stuck = False
        self.teleports: dict[int, list[int]] = {}  # the handles of rows, by recent frame

    def continue_from(self, before: Engine | None) -> None:
        """Take over the counters of the engine that this one replaces, and cancel its open effects."""
        if before:
            self.rollbacks, self.resimulated_frames = before.rollbacks, before.resimulated_frames
            self.max_rollback = before.max_rollback
            self._effects.continue_from(before._effects, before.frame)

    @property
    def confirmed(self) -> int:
        """The last state that rests on final inputs alone. Call `play_to` first."""
        return min(self.ledger.frontier, self.reached, self.sure_to)

    @property
    def finished_at(self) -> int | None:
        """The game's last state, once that is confirmed."""
        frame = self.machine.finished_at
        return frame if frame and frame <= self.confirmed else None

    def play_to(self, frame: int) -> None:
        """Resimulate from the first wrong guess, if there is one, and then play on to this frame."""
        ledger = self.ledger
        if ledger.changed and (wrong := ledger.take_wrong()) is not None:
            self._roll_back(wrong)
        self.frame = frame
        if self.reached < frame and not (self._stuck and self.reached >= ledger.frontier):
            if self.timer:
                started, steps = self.timer(), frame - self.reached
                self._simulate()
                self.step_s += ((self.timer() - started) / steps - self.step_s) / 16
            else:
                self._simulate()

    def retreat(self, frame: int) -> None:
        """Take back the predicted frames after this one."""
        if frame < self.frame:
            self._resume(self.history.rewind(frame))
            self._forget_effects(frame)
            self.play_to(frame)

    def _forget_effects(self, frame: int) -> None:
        for later in self._effects.emitted:
            if later >= frame:
                self._effects.emitted[later] = ()

    def _roll_back(self, wrong: int) -> None:
        start = self.history.rewind(wrong)
        if start < self.reached:
            self.rollbacks += 1
            self.resimulated_frames += self.reached - start
            self.last_rollback = self.reached - wrong
            self.max_rollback = max(self.max_rollback, self.last_rollback)
        self._resume(start)

    def _resume(self, frame: int) -> None:
        self.machine.load(self.history.recent[-1])
        self.reached = self.ledger.used_to = frame
        self._stuck = False

    def _simulate(self) -> None:
        step, save, row = self.machine.step, self.machine.save, self.ledger.row
        history, recent, emitted = self.history, self.history.recent, self._effects.emitted
        frame, context = self.reached, self.machine.context
        try:
            while frame < self.frame:
                effects = step(frame, row(frame))
                if effects or frame in emitted:
                    emitted[frame] = effects
                if context._teleports or frame in self.teleports:
                    self._note_teleports(frame, context._teleports)
                if len(recent) >= history.limit:
                    history.trim(self._effects.closed_to)
                recent.append(save())
                frame += 1
        except BaseException as error:
            self._fail(history.start + len(recent) - 1, error)
        else:
            self.reached = self.ledger.used_to = frame
            self._stuck = False

    def _note_teleports(self, frame: int, handles: list[int]) -> None:
        self.teleports = {
            at: kept for at, kept in self.teleports.items() if frame - _TELEPORT_FRAMES < at < frame
        }
        self.teleports[frame] = handles

    def jump(self, frame: int, saved: bytes) -> None:
        """Hold this state and no history, for a peer that does not simulate."""
        self.origin = replace(self.origin, frame=frame, state=saved)
        self.history.restart(frame, saved, keep_to=-1)
        self.frame = self.ledger.frontier = frame
        self._resume(frame)

    def _fail(self, frame: int, error: BaseException) -> None:
        """Leave the last whole state. An error that may come from a wrong guess waits for the real inputs."""
        self._resume(frame)
        self._forget_effects(frame)
        if frame < self.ledger.frontier or not isinstance(error, Exception):
            self.frame = frame
            raise error
        self._stuck, self.ledger.used_to = True, frame + 1

    def events(self) -> list[Event]:
        """What has become of the effects since the last call."""
        effects, confirmed = self._effects, min(self.ledger.frontier, self.reached, self.sure_to)
        self.closed_to = confirmed
        if effects.emitted or effects.owed:
            return effects.collect(self.frame, confirmed)
        effects.closed_to = confirmed
        return []

    def saved_at(self, frame: int) -> bytes:
        """The bytes of any state up to the present."""
        frame = min(frame, self.reached)
        start, saved = self.history.nearest(frame)
        if start == frame:
            return saved
        try:
            self.machine.load(saved)
            for past in range(start, frame):
                self.machine.step(past, self.ledger.row(past))
            return self.machine.save()
        finally:
            self.machine.load(self.history.recent[-1])

    def replace(self, frame: int, saved: bytes, *, agreed: int) -> None:
        """Put other bytes in place of a confirmed state, drop the states since `agreed`, and resimulate."""
        self.history.restart(frame, saved, keep_to=agreed)
        self._resume(frame)
        self.play_to(self.frame)

    def log(self, end: int) -> Log[Any]:
        """The ledger up to this frame, before which it must be final."""
        return Log._of(self.machine.game, self.origin, self.ledger.span(self.origin.frame, end))
