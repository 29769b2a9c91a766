"""`Runs`: which of the programs that share one identity is the newest."""

from __future__ import annotations

from collections import deque

from ..limits import MAX_REMEMBERED_KEYS

_RUNS_OF_KEY = 4  # that are remembered


class Runs:
    """Two programs with one identity would take the connection from each other for ever, so the older loses.

    A *run* is a few random bytes that a program picks when it starts.
    """

    def __init__(self) -> None:
        self._seen: dict[bytes, deque[bytes]] = {}  # by key, oldest first

    def admit(self, key: bytes, run: bytes) -> bool:
        """False if another run of this key has come since this one first did."""
        runs = self._seen.setdefault(key, deque(maxlen=_RUNS_OF_KEY))
        if len(self._seen) > MAX_REMEMBERED_KEYS:
            del self._seen[next(iter(self._seen))]
        if run not in runs:
            runs.append(run)
        return run == runs[-1]
