"""The law, checked whenever a peer confirms a frame."""

from __future__ import annotations

from typing import Any

from xxhash import xxh3_64_intdigest

from ..peer import Peer
from ..sim.game import Game
from ..sim.log import Log
from ..sim.machine import Machine
from ..sim.origin import Origin


class Referee:
    """Final inputs never change, and every confirmed state equals a plain offline run of them."""

    def __init__(self, game: Game, origin: Origin) -> None:
        self._machine = Machine.at(game, origin)
        self._log: Log[Any] = Log._of(game, origin)
        self._sums = [xxh3_64_intdigest(self._machine.save())]
        self.failures: dict[int, str] = {}  # the first of each peer

    def watch(self, number: int, peer: Peer[Any, Any], start: int, *, damaged: bool) -> None:
        """Check what a peer has confirmed since `start`."""
        log, engine, end = self._log, peer._engine, peer.confirmed_frame
        for frame in range(max(start, engine.origin.frame), end):
            codes = engine.ledger.row(frame)
            if frame == len(log):
                log._codes.extend(codes)
                self._machine.step(frame, codes)
                self._sums.append(xxh3_64_intdigest(self._machine.save()))
            elif codes != log._frame(frame):
                self.failures.setdefault(number, f"confirmed other inputs on frame {frame}")
        if not damaged and xxh3_64_intdigest(engine.saved_at(end)) != self._sums[end]:
            self.failures.setdefault(number, f"confirmed another state {end} than the offline run")

    def close(self, number: int, peer: Peer[Any, Any]) -> None:
        log = peer.log
        start = log.start * self._log.players
        if len(log) and log._codes != self._log._codes[start : start + len(log._codes)]:
            self.failures.setdefault(number, "changed inputs that were final")
