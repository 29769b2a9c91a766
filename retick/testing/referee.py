"""The law, checked whenever a peer confirms a frame, and the promise that a command runs exactly once."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from xxhash import xxh3_64_intdigest

from ..sim.game import Game
from ..sim.log import Log
from ..sim.machine import Machine
from ..sim.origin import Origin
from .runner import Runner
from .thin_referee import ThinReferee


class Referee:
    """For one match: final inputs never change, and every confirmed state equals an offline run of them."""

    def __init__(self, game: Game, origin: Origin) -> None:
        self.failures: dict[int, str] = {}  # the first of each peer
        self._machine = Machine.at(game, origin)
        self._log: Log[Any] = Log._of(game, origin)
        self._sums = [xxh3_64_intdigest(self._machine.save())]
        self._thin: dict[Runner, ThinReferee] = {}

    def forked(self, frame: int) -> Referee:
        """The referee of a fork that goes on from this frame."""
        fork = Referee(self._log._game, self._log._origin)
        for past in range(min(frame, len(self._log))):
            fork._extend(self._log._frame(past))
        return fork

    @property
    def log(self) -> Log[Any]:
        return self._log

    def _extend(self, codes: tuple[int, ...]) -> None:
        self._machine.step(len(self._log), codes)
        self._log._codes.extend(codes)
        self._sums.append(xxh3_64_intdigest(self._machine.save()))

    def watch(self, runner: Runner) -> None:
        """Check what a peer has confirmed since it was last watched."""
        log = self._log
        engine = runner.peer._engine
        end = runner.peer.confirmed_frame
        for frame in range(max(min(runner.checked_to, len(log)), engine.origin.frame), end):
            codes = engine.ledger.row(frame)
            if frame == len(log):
                self._extend(codes)
            elif frame > len(log) or codes != log._frame(frame):
                self.failures.setdefault(runner.number, f"confirmed other inputs on frame {frame}")
        if end > len(log):
            self.failures.setdefault(runner.number, f"confirmed state {end} before its inputs were final")
        elif runner.peer._local.options.states_hz:
            if runner not in self._thin:
                self._thin[runner] = ThinReferee(log._game, log)
            if wrong := self._thin[runner].watch(runner):
                self.failures.setdefault(runner.number, wrong)
        elif not runner.damaged and xxh3_64_intdigest(engine.saved_at(end)) != self._sums[end]:
            self.failures.setdefault(runner.number, f"confirmed another state {end} than the offline run")
        runner.checked_to = end

    def close(self, runner: Runner) -> None:
        """Check that what a peer confirmed earlier still stands in its log."""
        log = runner.peer.log
        start = log.start * self._log.players
        if len(log) and log._codes != self._log._codes[start : start + len(log._codes)]:
            self.failures.setdefault(runner.number, "changed inputs that were final")
        if runner in self._thin and (wrong := self._thin[runner].close(runner)):
            self.failures.setdefault(runner.number, wrong)

    def is_filled(self, seat: int) -> bool:
        """Whether somebody plays this seat on the newest final frame."""
        return bool(len(self._log) and self._log._frame(len(self._log) - 1)[seat])

    def check_commands(self, number: int, seat: int, given: Sequence[Sequence[bytes]]) -> None:
        """`given` has the commands of each process that has played this seat, in turn.

        The seat must have run each process's commands in order and once each, up to those that its end,
        or the match's, cut short.
        """
        kind = self._machine.game._coded
        places = {(process, 0) for process in range(len(given))}  # where the next command may come from
        for frame, code in enumerate(self._log._codes[seat :: self._log.players]):
            for command in kind._split(code)[2]:
                places = {
                    (process, at + 1) for process, at in places if command in given[process][at : at + 1]
                }
                if not places:
                    text = f"had a command lost, repeated or out of order on frame {frame}"
                    self.failures.setdefault(number, text)
                    return
                places |= {(later, 0) for later in range(min(places)[0] + 1, len(given))}
