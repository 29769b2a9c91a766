"""A headless peer's saves, and its stopping between two turns, where its state is whole."""

from __future__ import annotations

import signal
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from ..net.events import Phase
from ..peer import Peer
from ..sim.disk import check_writable, destination, refuse_same
from ..sim.errors import ReplayError
from ..sim.saves.savefile import MAGIC, first_bytes

DEFAULT_EVERY_S = 60
_REPEAT_S = 2.0  # `timeout` and other launchers pass one request on twice


@contextmanager
def stop_requests() -> Iterator[list[float]]:
    """A list that gets the time of each SIGTERM or SIGINT. A later one interrupts, for a step that hangs."""
    requests: list[float] = []

    def on_signal(number: int, frame: object) -> None:
        requests.append(time.perf_counter())
        if requests[-1] - requests[0] > _REPEAT_S:
            raise KeyboardInterrupt

    before = {number: signal.getsignal(number) for number in (signal.SIGTERM, signal.SIGINT)}
    for number, handler in before.items():
        if handler is not signal.SIG_IGN:
            signal.signal(number, on_signal)
    try:
        yield requests
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


class Saver:
    """Its methods give a line for the log, or None if there was nothing new to save."""

    def __init__(self, path: str, every_s: float) -> None:
        if not every_s > 0:
            raise ValueError(f"--save-every takes a positive number of seconds, not {every_s}")
        self.failure: str | None = None  # of the last attempt
        self._path = path
        self._every_s = every_s
        self._due_at = time.perf_counter() + every_s
        self._saved: tuple[int, int] | None = None  # the seed and the frame
        self._was_playing = False

    def check(self, overwrite: bool, resume: str | None, others: Sequence[str | None]) -> None:
        """Raise if the path is bad. The save that is being resumed may be replaced without asking."""
        refuse_same(self._path, *others)
        if resume is not None and destination(resume) == destination(self._path):
            overwrite = overwrite or first_bytes(resume, len(MAGIC)) == MAGIC
        check_writable(self._path, overwrite)

    def tick(self, peer: Peer[Any, Any]) -> str | None:
        """Save when it is time, and when a match has just ended."""
        playing = peer.phase in (Phase.PLAYING, Phase.PAUSED)
        ended = self._was_playing and not playing
        self._was_playing = playing
        return self.save(peer) if ended or time.perf_counter() >= self._due_at else None

    def save(self, peer: Peer[Any, Any]) -> str | None:
        """A match that has not begun, or that the game has finished, must not replace one that can go on."""
        self._due_at = time.perf_counter() + self._every_s
        engine = peer._engine
        frame = peer.confirmed_frame
        if frame == engine.origin.frame or engine.finished_at or self._saved == (engine.origin.seed, frame):
            return None
        try:
            peer.save(self._path, overwrite=True)
        except ReplayError as error:
            self.failure = str(error)
            return self.failure
        self.failure = None
        self._saved = engine.origin.seed, frame
        self._due_at = time.perf_counter() + self._every_s
        return f"saved frame {frame} in {self._path}"
