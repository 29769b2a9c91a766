"""Prediction and resimulation, on input codes and saved bytes. `Timeline` and the protocols both use it."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ..sim.checksums import SPACING_FRAMES, Checksums
from ..sim.game import Game
from ..sim.log import Log
from ..sim.machine import Emitted, Machine
from ..sim.numbers.circle import Circle
from ..sim.numbers.vec2 import Vec2
from ..sim.origin import Origin
from ..sim.storage.arena import RNG
from .effects import EffectTracker, Event
from .focus import Glimpses
from .history import History
from .identities import Identities, handle_of
from .ledger import Ledger
from .teleports import Teleports

_NO_LIMIT = 1 << 62


@dataclass(slots=True)
class Effort:
    """What prediction has cost so far."""

    rollbacks: int = 0
    resimulated_frames: int = 0
    max_rollback: int = 0
    last_rollback: int = 0
    step_s: float = 0.0  # the recent time of one step with its save


class Engine:
    """Keeps a machine at the state that the ledger's inputs and guesses lead to.

    `machine`, `ledger`, `history`, `glimpses`, `teleports`, `identities`, `repairs` and `reached` are for the
    rest of `rollback/`. The network uses only the other names, and sets none but `focus`.

    The history holds only states that were run in full. With a focus the machine is ahead of it, and each of
    those frames runs again, in full, once it may be confirmed.

    `foreign` and `set_up` are as for `Machine.at`.
    """

    def __init__(
        self,
        game: Game,
        origin: Origin,
        history_bytes: int | None = None,
        *,
        timer: Callable[[], float] | None = None,
        foreign: bool = False,
        set_up: bool = True,
    ) -> None:
        self.game = game
        self.origin = origin
        self.frame = origin.frame  # the present
        self.effort = Effort()
        self.machine = Machine.at(game, origin, foreign=foreign, set_up=set_up)
        self.machine.guard()
        self.ledger = Ledger(game, origin.players, origin.frame)
        self.history = History(self.machine.save(), history_bytes, origin.frame)
        layout = self.machine.layout
        self.teleports = Teleports(len(layout.blocks) if layout else 0, origin.frame)
        self.identities = Identities(layout, origin.frame, self.history.recent[-1])
        self.repairs = 0  # how often a state was replaced
        self.reached = origin.frame  # the machine's state: short of the present if a guess made it raise
        self.focus: Circle[Vec2] | None = None
        self.glimpses = Glimpses()
        self._full_to = origin.frame  # the history's last state; `reached`, unless focused runs came after it
        # These run for every input, so they are the ledger's and the machine's own, with no call between.
        self.final_to: Sequence[int] = self.ledger.final_to  # for each seat, the first frame that is open
        self.finalise = self.ledger.extend
        self.check_code: Callable[[int], object] = self.machine.pad  # raises ValueError unless a pad has it
        self._timer = timer
        self._confirmable_to = _NO_LIMIT
        self._effects = EffectTracker(self.identities.id_of)
        self._stuck = False
        self._checksums = Checksums(origin.frame)  # of some confirmed states, for `log`

    def continue_from(self, before: Engine) -> None:
        """Take over the counters of the engine that this one replaces, and cancel its open effects."""
        self.effort = replace(before.effort, last_rollback=0, step_s=0.0)
        self._effects.continue_from(before._effects, before.frame)
        self.identities.continue_from(before.identities, self.history.recent[-1])

    # Inputs

    def put(self, seat: int, frame: int, code: int, final: bool) -> None:
        """Set one input that is not final yet, in any order."""
        self.ledger.put(seat, frame, code, final)

    def code(self, seat: int, frame: int) -> int:
        return self.ledger.code(seat, frame)

    def reopen(self, frame: int) -> None:
        """Take back the finality of the inputs from this frame on, which must not be confirmed yet."""
        assert frame >= min(self.settled, self.frontier), "a confirmed frame is never taken back"
        self.ledger.reopen(frame)

    def drop_guesses(self, frame: int) -> None:
        self.ledger.drop_guesses(frame)

    def confirm_at_most(self, frame: int | None) -> None:
        """Hold back confirmation, because later inputs may never reach the host. None lifts the limit."""
        self._confirmable_to = _NO_LIMIT if frame is None else frame

    @property
    def frontier(self) -> int:
        """The first frame on which some seat's input is not final."""
        return self.ledger.frontier

    def log(self, end: int, origin: Origin | None = None) -> Log[Any]:
        """The final inputs up to this frame, from the start or from a later origin."""
        origin = origin or self.origin
        checksums = self._checksums.between(origin.frame, end)
        if origin is self.origin and checksums.last < end <= self._full_to:
            checksums.note(end, self.saved_at(end))
        return Log._of(self.game, origin, self.ledger.span(origin.frame, end), checksums)

    # Time

    @property
    def confirmed(self) -> int:
        """The last state that rests on final inputs alone. Call `play_to` first."""
        return min(self.ledger.frontier, self._full_to, self._confirmable_to)

    @property
    def settled(self) -> int:
        """What `settle` last found confirmed. Unlike `confirmed`, it never passes a rollback that is due."""
        return max(self._effects.closed_to, self.origin.frame)

    @property
    def finished_at(self) -> int | None:
        """The game's last state, once that is confirmed."""
        frame = self.machine.finished_at
        return frame if frame and frame <= self.confirmed else None

    @property
    def may_be_outdated(self) -> bool:
        """Whether playing to the present frame again could change anything."""
        return self._full_to < self.frame or bool(self.ledger.changed)

    def play_to(self, frame: int) -> None:
        """Resimulate from the first wrong guess, if there is one, and then play on to this frame."""
        ledger = self.ledger
        if ledger.changed and (wrong := ledger.take_wrong()) is not None:
            self._roll_back(wrong)
        self.frame = frame
        if self._full_to < self.reached and self._full_to < self._due_in_full():
            self.effort.resimulated_frames += self.reached - self._full_to
            self._resume(self._full_to)
        if self.reached < frame and not (self._stuck and self.reached >= ledger.frontier):
            if self._timer:
                steps = frame - self.reached
                started = self._timer()
                self._simulate()
                self.effort.step_s += ((self._timer() - started) / steps - self.effort.step_s) / 16
            else:
                self._simulate()

    def _due_in_full(self) -> int:
        """The frames before this one must run without a focus."""
        if self.focus is None:
            return self.frame
        return min(self.frame, self.ledger.frontier, self._confirmable_to)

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
            effort = self.effort
            effort.rollbacks += 1
            effort.resimulated_frames += self.reached - start
            effort.last_rollback = self.reached - wrong
            effort.max_rollback = max(effort.max_rollback, effort.last_rollback)
        self._resume(start)

    def _resume(self, frame: int) -> None:
        self.machine.load(self.history.recent[-1])
        if self.identities.pools:
            self.identities.rewind(frame, self.history.recent[-1])
        self.reached = self._full_to = self.ledger.used_to = frame
        self._stuck = False
        if self.glimpses.states:
            self.glimpses.states.clear()

    def _simulate(self) -> None:
        if self.focus is None:
            self._run_in_full(self.frame)
            return
        if self.reached < (end := self._due_in_full()):
            self._run_in_full(end)
        self._run_focused(self.frame)

    def _run_in_full(self, end: int) -> None:
        machine = self.machine
        history = self.history
        recent = history.recent
        frame = self.reached
        try:
            while frame < end:
                effects = machine.step(frame, self.ledger.row(frame))
                if effects or self._effects.emitted or machine.context._teleports or self.teleports.by_frame:
                    self._note_step(frame, effects)
                if len(recent) >= history.limit:
                    history.trim(self._effects.closed_to)
                recent.append(machine.save())
                if self.identities.pools and self._has_spawned():
                    self.identities.note(frame, recent[-1])
                frame += 1
        except BaseException as error:
            self._fail(history.start + len(recent) - 1, error)
        else:
            self.reached = self._full_to = self.ledger.used_to = frame
            self._stuck = False

    def _run_focused(self, end: int) -> None:
        """No such run counts, so one that raises only holds the state back, as a wrong guess may."""
        machine = self.machine
        machine.context.focus = self.focus
        try:
            while self.reached < end:
                self._step_focused(self.reached)
                self.reached = self.ledger.used_to = self.reached + 1
            self._stuck = False
        except BaseException as error:
            failed = self.reached
            self._resume(self._full_to)
            self._forget_effects(failed)
            if not isinstance(error, Exception):
                raise
            self._run_focused(failed)
            self._stuck = True
            self.ledger.used_to = self.reached + 1
        finally:
            machine.context.focus = None

    def _step_focused(self, frame: int) -> None:
        machine = self.machine
        self._note_step(frame, machine.step(frame, self.ledger.row(frame)))
        if self.glimpses.wants(frame + 1, self.frame):
            self.glimpses.keep(frame + 1, machine.save(), self.frame)
        if self.identities.pools and self._has_spawned():
            self.identities.note(frame, machine.save())

    def _note_step(self, frame: int, effects: Emitted) -> None:
        """Keep what this run of a frame has emitted and teleported, in place of what an earlier one did."""
        if effects or frame in self._effects.emitted:
            self._effects.emitted[frame] = effects
        teleported = self.machine.context._teleports
        if teleported or frame in self.teleports.by_frame:
            self.teleports.note(frame, teleported)

    def _has_spawned(self) -> bool:
        return self.identities.counts_in(self.machine.memory) != self.identities.counts

    def _fail(self, frame: int, error: BaseException) -> None:
        """Leave the last whole state. An error that may come from a wrong guess waits for the real inputs."""
        self._resume(frame)
        self._forget_effects(frame)
        if frame < self.ledger.frontier or not isinstance(error, Exception):
            self.frame = frame
            raise error
        self._stuck = True
        self.ledger.used_to = frame + 1

    def settle(self) -> tuple[int, list[Event]]:
        """The confirmed frame, and what has become of the effects since the last call."""
        effects = self._effects
        confirmed = min(self.ledger.frontier, self._full_to, self._confirmable_to)
        if confirmed >= self._checksums.last + SPACING_FRAMES:
            self._checksums.note(*self.history.nearest(confirmed))
        if self.identities.open:
            self._close_spawns(confirmed)
        if effects.emitted or effects.owed:
            return confirmed, effects.collect(self.frame, confirmed)
        effects.closed_to = confirmed
        return confirmed, []

    def listen_as(self, seats: tuple[int, ...]) -> None:
        """Leave the effects that are only for other seats out of the events."""
        self._effects.seats = seats

    def keep_effects(self) -> None:
        """From now on, keep each confirmed frame's effects for a moment, for `final_effects`."""
        if self._effects.final is None:
            self._effects.final = deque()

    def final_effects(self, start: int, end: int) -> list[tuple[int, Emitted]]:
        """What these confirmed frames emitted, for whichever seats. Ask after each `settle`."""
        return [entry for entry in self._effects.final or () if start <= entry[0] < end]

    def past_effects(self, start: int) -> list[tuple[int, Emitted]]:
        """What the confirmed frames from this one on emitted, found by running them again."""
        origin = replace(self.origin, frame=start, state=self.saved_at(start))
        spare = Machine.at(self.game, origin, set_up=False)
        return [(frame, spare.step(frame, self.ledger.row(frame))) for frame in range(start, self.settled)]

    def _close_spawns(self, confirmed: int) -> None:
        identities = self.identities
        identities.close(confirmed)
        if identities.crowded:
            # The effects of the frames since the last call are still to be compared.
            identities.prune(self.history.nearest(self.settled)[1], self._effects.open_numbers())

    # States

    @property
    def state(self) -> Any:
        """The present state: live and read-only."""
        return self.machine.state

    def validate(self, saved: bytes) -> None:
        """Raise `ValueError` unless these bytes, which come from elsewhere, are safe to load."""
        self.machine.validate(saved)

    def teleported(self, start: int, end: int) -> set[int]:
        """The rows that may have teleported on these frames, as handles and `every_row` marks."""
        return self.teleports.between(start, end)

    def row_id(self, row: object) -> int:
        """The id that a rollback keeps, of a row or handle of the present state."""
        return int(self.identities.id_of(handle_of(row)))

    def recent_states(self, start: int, end: int) -> list[tuple[int, bytes]]:
        """Those of these states that are at hand without a step, each with its frame."""
        return [self.history.nearest(frame) for frame in range(max(start, self.history.start), end)]

    def at_hand(self, frame: int) -> bytes | None:
        """The bytes of a recent state as it was last run, with a focus or without, if they need no step."""
        if frame <= self._full_to:
            return self.history.recent[frame - self.history.start] if frame >= self.history.start else None
        return self._focused_present() if frame == self.reached else self.glimpses.states.get(frame)

    def _focused_present(self) -> bytes:
        if self.reached not in self.glimpses.states:
            self.glimpses.keep(self.reached, self.machine.save(), self.reached)
        return self.glimpses.states[self.reached]

    def saved_at(self, frame: int) -> bytes:
        """The bytes of any state up to the present. Only the present one can rest on a focus."""
        if frame >= self.reached:
            frame = self.reached
            if frame > self._full_to:
                return self._focused_present()
        start, saved = self.history.nearest(frame)
        if start == frame:
            return saved
        return self.machine.replayed(saved, ((past, self.ledger.row(past)) for past in range(start, frame)))

    def replace(self, frame: int, saved: bytes, *, agreed: int) -> None:
        """Put other bytes in place of a confirmed state, drop the states since `agreed`, and resimulate."""
        final = self.identities.newest_final()
        self.repairs += 1
        self.teleports.forget_before(frame)
        self.history.restart(frame, saved, keep_to=agreed)
        self._checksums = self._checksums.between(self.origin.frame, agreed)
        self._resume(frame)
        self.play_to(self.frame)
        self.identities.repaired(final, self.history.recent[-1])

    def jump(self, frame: int, saved: bytes) -> None:
        """Hold this state and no history, for a peer that does not simulate."""
        self.origin = replace(self.origin, frame=frame, state=saved)
        self.history.restart(frame, saved, keep_to=-1)
        self.frame = self.ledger.frontier = frame
        self._resume(frame)

    def corrupt(self, frame: int) -> None:
        """Change a confirmed state on purpose. A difference in the generator is one that always lasts."""
        history = self.history
        saved = bytearray(self.saved_at(frame))
        saved[8 * RNG] = (saved[8 * RNG] + 1) % 256
        start = history.start
        earlier = history.recent[: max(frame - start, 0)]
        self.replace(frame, bytes(saved), agreed=frame - 1)
        if earlier and history.start == frame:  # a real fault would leave these, and they narrow it down
            history.recent[:0] = earlier
            history.start = start
