"""The ways to play a log that must all give the same states."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

from xxhash import xxh3_64_intdigest

from ..sim.bots import Driver, RandomPlayer, random_pad
from ..sim.game import Game, P, W
from ..sim.log import Log, as_log
from ..sim.machine import Machine
from ..sim.numbers.rng import Random
from ..sim.origin import Origin
from .focusing import random_focus
from .loading import explain

_MAX_DEPTH = 3
Outcome: TypeAlias = bytes | str  # a state, or the error that took its place


def states(
    game: Game[W, P], inputs: Log[P] | Iterable[Sequence[P | None]], *, seed: int | None = None
) -> Iterator[tuple[int, W]]:
    """Each frame's number and read-only state, from the first to the last: for testing invariants.

    `inputs` is what `rt.run` takes. The state is live, so `copy.copy` it to keep it.
    """
    log = as_log(game, inputs, seed)
    machine = Machine.at(game, log._origin)
    yield log.start, machine.state
    for item in range(len(log)):
        machine.step(log.start + item, log._frame(item))
        yield log.start + item + 1, machine.state


def generate(game: Game, origin: Origin, frames: int) -> tuple[Log[Any], list[Outcome]]:
    """Play with bots, or at random, and return the inputs with each state.

    The last seat plays at random even if there is a bot, and is empty for a while near the end.
    """
    log: Log[Any] = Log._of(game, origin)
    last = origin.players - 1
    outcomes = list[Outcome]()
    drivers = [Driver(game, seat, origin.seed) for seat in range(origin.players)]
    wild = RandomPlayer(game.input, Random(~origin.seed))
    try:
        machine = Machine.at(game, origin)
        outcomes.append(machine.save())
        while len(log) < frames and not machine.finished_at:
            pads = [driver.pad(machine.state) for driver in drivers]
            if last:
                pads[last] = None if 0.8 * frames <= len(log) < 0.85 * frames else wild.next()
            log.append(pads)
            machine.step(len(log) - 1, log._frame(len(log) - 1))
            outcomes.append(machine.save())
    except Exception as error:
        outcomes.append(explain(error))
    return log, outcomes


@dataclass(frozen=True)
class Job:
    """One run of a log. It stops at the first state that does not have the expected checksum."""

    origin: Origin
    codes: Sequence[int]
    expected: Sequence[int] = ()
    rollbacks: bool = False

    @staticmethod
    def of(log: Log[Any], reference: Sequence[Outcome] = (), *, rollbacks: bool = False) -> Job:
        return Job(log._origin, list(log._codes), list(map(digest, reference)), rollbacks)

    def cold(self, frame: int, saved: bytes, frames: int) -> Job:
        """Some frames of this job, from a saved state."""
        players = self.origin.players
        codes = self.codes[frame * players : (frame + frames) * players]
        expected = self.expected[frame : frame + frames + 1]
        return Job(replace(self.origin, frame=frame, state=saved), codes, expected)

    def outcomes(self, game: Game) -> Iterator[tuple[int, Outcome]]:
        """Each state that is reached. With rollbacks a frame comes several times."""
        log: Log[Any] = Log._of(game, self.origin, self.codes)
        frame = start = log.start
        try:
            machine = Machine.at(game, self.origin)
            recent = [machine.save()]
            rng = Random(log.seed)
            yield frame, recent[0]
            for item in range(len(log)):
                # The first run; then a bare rollback; then a deeper one, after a wrong guess.
                depths = 1, 1, min(len(recent), 1 + rng.below(_MAX_DEPTH))
                for turn, depth in enumerate(depths if self.rollbacks else depths[:1]):
                    if turn:
                        del recent[-depth:]
                        machine.load(recent[-1])
                    if turn == 2:
                        _mispredict(machine, start + item + 1 - depth, recent[-1], rng)
                    for again in range(item + 1 - depth, item + 1):
                        frame = start + again + 1
                        machine.step(frame - 1, log._frame(again))
                        recent.append(machine.save())
                        yield frame, recent[-1]
                del recent[: -_MAX_DEPTH - 1]
        except Exception as error:
            yield frame, explain(error)

    def first_difference(self, game: Game) -> tuple[int, Outcome] | None:
        for frame, outcome in self.outcomes(game):
            item = frame - self.origin.frame
            if item < len(self.expected) and digest(outcome) != self.expected[item]:
                return frame, outcome
        return None

    def record(self, game: Game) -> list[Outcome]:
        return [outcome for _, outcome in self.outcomes(game)]


def digest(outcome: Outcome) -> int:
    return xxh3_64_intdigest(outcome) if isinstance(outcome, bytes) else 0


def _mispredict(machine: Machine, frame: int, saved: bytes, rng: Random) -> None:
    """Run a frame on wrong inputs, as a peer does before a rollback, and go back. Some runs have a focus."""
    machine.context.focus = random_focus(machine, rng) if rng.below(2) else None
    with suppress(Exception):  # a guess may be a pad that the game never expects
        machine.step(
            frame,
            tuple(
                machine.game._coded._encode(random_pad(machine.game.input, rng))
                for _ in range(machine.players)
            ),
        )
    machine.context.focus = None
    machine.load(saved)


def shrink(log: Log[Any], fails_at: Callable[[Log[Any]], int | None], attempts: int) -> Log[Any]:
    """A simpler log that still fails: shorter, and with as many neutral inputs as the attempts allow."""
    players = log.players

    def attempt(codes: Sequence[int]) -> bool:
        nonlocal log, attempts
        if attempts <= 0 or list(codes) == list(log._codes):
            return False
        attempts -= 1
        candidate: Log[Any] = Log._of(log._game, log._origin, codes)
        if (frame := fails_at(candidate)) is not None:
            log = candidate.head(frame)
        return frame is not None

    attempt([1] * len(log._codes))
    for seat in reversed(range(players)):
        attempt([1 if at % players == seat else code for at, code in enumerate(log._codes)])
    size = (len(log) + 1) // 2
    while size and attempts > 0:
        start = 0
        while start < len(log) and attempts > 0:
            before, after = log._codes[: start * players], log._codes[(start + size) * players :]
            neutral = [1] * (len(log._codes) - len(before) - len(after))
            if not (after and attempt([*before, *after])):
                attempt([*before, *neutral, *after])
                start += size
        size //= 2
    return log
