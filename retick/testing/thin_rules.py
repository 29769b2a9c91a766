"""What `check` asks of `hide` and `predict`: that they change only what they may, and agree with the step."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from ..net.wire.effects import EffectCodec, Unsendable
from ..rollback.diagnose.diffs import diff
from ..rollback.thin.predictor import Cell, Predictor, own_cells
from ..rollback.thin.sight import Sight
from ..sim.bots import Driver, RandomPlayer
from ..sim.game import Game
from ..sim.log import Log
from ..sim.machine import Machine
from ..sim.numbers.rng import Random
from ..sim.schema.handles import SERIAL_SHIFT
from ..sim.schema.inputs import NEUTRAL
from ..sim.storage.arena import Layout
from ..sim.storage.pools import SPAWNED, Pool
from .loading import explain

_HIDDEN_STATES = 100  # that are tried, for each seat
_LEAST_EVIDENCE = 3  # frames
_DISTURBED_SHARE = 0.25  # of the frames on which a field changes, for a seat that is left alone


class _Wrong(Exception):
    """What to tell the author."""


def _first_difference(layout: Layout[Any], first: bytes, second: bytes, here: str, there: str) -> str:
    return diff(layout.reading(first), layout.reading(second), limit=1)[0].describe(here, there)


def _try_hide(game: Game, log: Log[Any], states: Sequence[bytes]) -> None:
    for seats in [(), *((seat,) for seat in range(log.players))]:
        sight = Sight(game, log.players, seats)
        layout = sight.layout
        assert layout
        drivers = [Driver(game, seat, log.seed) for seat in seats]
        for frame in range(0, len(states), 1 + len(states) // _HIDDEN_STATES):
            where = f"in state {frame}, for the seats {seats}"
            hidden = sight.of(states[frame])
            if (again := sight.of(states[frame])) != hidden:
                difference = _first_difference(layout, hidden, again, "at first", "the second time")
                raise _Wrong(f"hide gives two results {where}: {difference}")
            whole = layout.reading(states[frame][: layout.size])._named_rowsets()
            for name, rows in layout.reading(hidden)._named_rowsets().items():
                if isinstance(rows, Pool) and rows._count[SPAWNED] != whole[name]._count[SPAWNED]:
                    raise _Wrong(f"hide spawns into {name} {where}; it may only blank fields and kill rows")
            for driver in drivers:  # a guest's bot has nothing else to go by
                driver.pad(layout.reading(hidden))


def _try_reach(game: Game, log: Log[Any], states: Sequence[bytes]) -> None:
    """`predict` may change only its own seat's rows, as a thin client shows no others of its making."""
    predictor = Predictor(game, log._origin)
    layout = predictor.layout
    for seat in range(log.players):
        sight = Sight(game, log.players, (seat,))
        cells = own_cells(layout, (seat,))
        for frame, saved in enumerate(states[:-1]):
            if (pad := log[frame][seat]) is None:
                continue
            before = sight.of(saved)
            predictor.load(before)
            after = bytearray(predictor.run(frame, {seat: pad}).saved)
            for cell in cells:
                after[cell.span] = before[cell.span]
            if after != before:
                raise _Wrong(
                    f"predict changes more than the rows of seat {seat} on frame {frame}: "
                    f"{_first_difference(layout, before, bytes(after), 'before', 'after')}; "
                    "leave that to the step"
                )


@dataclass
class _Tally:
    """For each cell of one seat, on how many frames something happened to it."""

    predicted: set[str] = field(default_factory=set)  # the cells that `predict` has ever changed
    changed: Counter[str] = field(default_factory=Counter)
    differed: Counter[str] = field(default_factory=Counter)
    provoked: Counter[str] = field(default_factory=Counter)  # it differed because the pad had changed
    examples: dict[str, str] = field(default_factory=dict)

    def verdict(self) -> str | None:
        """The world may push a seat now and then. It must not do so all the time, or in answer to its pad."""
        for name in sorted(self.predicted, key=list(self.changed).index):
            often = self.differed[name] >= max(_LEAST_EVIDENCE, _DISTURBED_SHARE * self.changed[name])
            if often or self.provoked[name] >= _LEAST_EVIDENCE:
                return (
                    "predict disagrees with the step for a seat that nobody disturbs: "
                    f"{self.examples[name]}\n"
                    f"  they differ on {self.differed[name]} of the {self.changed[name]} frames on which it "
                    "changes; let the step move each seat by calling predict, and by nothing else"
                )
        return None


class _Solo:
    """A match in which one seat plays at random, and the others stand still."""

    def __init__(self, game: Game, log: Log[Any], seat: int) -> None:
        self._game = game
        self._seat = seat
        self._machine = Machine.at(game, log._origin)
        self._predictor = Predictor(game, log._origin)
        self._sight = Sight(game, log.players, (seat,))
        self._cells = own_cells(self._predictor.layout, (seat,))
        self._tally = _Tally()

    def _both(self, saved: bytes, frame: int, pad: Any) -> tuple[bytes, bytes]:
        """The next state by the step, and by `predict`, as the seat is shown them."""
        codes = [NEUTRAL] * self._machine.players
        codes[self._seat] = self._game._coded._encode(pad)
        self._machine.load(saved)
        self._machine.step(frame, tuple(codes))
        self._predictor.load(self._sight.of(saved))
        return self._sight.of(self._machine.save()), self._predictor.run(frame, {self._seat: pad}).saved

    def play(self, frames: int, seed: int) -> str | None:
        player = RandomPlayer(self._game.input, Random(seed))
        held = self._game.input()
        for frame in range(frames):
            saved = self._machine.save()
            pad = player.next()
            otherwise = self._both(saved, frame, held) if pad != held else None
            stepped, predicted = self._both(saved, frame, pad)
            if self._machine.finished_at:
                break
            jumped = any(row >> SERIAL_SHIFT == self._seat + 1 for row in self._machine.context._teleports)
            if frame and not jumped:
                before = self._sight.of(saved)
                for cell in self._cells:
                    self._count(cell, frame, before, stepped, predicted, otherwise)
            held = pad._decode(pad._code & pad._held)
        return self._tally.verdict()

    def _count(
        self,
        cell: Cell,
        frame: int,
        before: bytes,
        stepped: bytes,
        predicted: bytes,
        otherwise: tuple[bytes, bytes] | None,
    ) -> None:
        tally = self._tally
        name = str(cell)
        span = cell.span
        if predicted[span] != before[span]:
            tally.predicted.add(name)
        if not before[span] == stepped[span] == predicted[span]:
            tally.changed[name] += 1
        if stepped[span] != predicted[span]:
            tally.differed[name] += 1
            tally.provoked[name] += otherwise is not None and otherwise[0][span] == otherwise[1][span]
            if name not in tally.examples:
                alone = stepped[: span.start] + predicted[span] + stepped[span.stop :]
                found = _first_difference(self._predictor.layout, stepped, alone, "by the step", "by predict")
                tally.examples[name] = f"after frame {frame}, {found}"


def _try_agreement(game: Game, log: Log[Any], states: Sequence[bytes]) -> None:
    if wrong := _Solo(game, log, log.players - 1).play(len(states), log.seed):
        raise _Wrong(wrong)


def _try_effects(game: Game, log: Log[Any], states: Sequence[bytes]) -> None:
    machine = Machine.at(game, log._origin)
    codec = EffectCodec(game)
    for frame in range(len(log)):
        for effect, _, _ in machine.step(frame, log._frame(frame)):
            try:
                codec.encode(effect)
            except Unsendable as error:
                raise _Wrong(f"on frame {frame}, {error}") from None


def thin_trials(game: Game, log: Log[Any], states: Sequence[bytes]) -> Iterator[tuple[str, str | None]]:
    """Each claim that should hold of this game, with what is wrong. `states` are the log's."""
    trials: list[tuple[str, Callable[[Game, Log[Any], Sequence[bytes]], None]]] = []
    if game.hide:
        trials.append(("hide only blanks and kills", _try_hide))
    if game.predict:
        trials.append(("predict changes only its seat's rows", _try_reach))
        trials.append(("predict agrees with the step", _try_agreement))
    if trials:
        trials.append(("every effect can reach a thin client", _try_effects))
    for name, trial in trials:
        try:
            trial(game, log, states)
        except _Wrong as wrong:
            yield name, f"{game.name}: {wrong}"
        except Exception as error:
            yield name, f"{game.name} raised while it was checked that {name}:\n  {explain(error)}"
        else:
            yield name, None
