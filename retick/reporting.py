"""A guest's desync reports. That of a large state is written over several updates."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from .net.local import Desync, Local
from .rollback.diagnose.desyncs import save_report
from .sim.errors import ReplayError

MAX_REPORTS = 20  # of one peer


class Reporter:
    """`place` gives a free path for a report's name. Without it none are saved."""

    def __init__(self, place: Callable[[str], Path] | None, failed: Callable[[Local, object], None]) -> None:
        self._place = place
        self._failed = failed
        self._count = 0
        self._writing: Iterator[None] | None = None  # the report of the first of `local.desyncs`
        self._saved: Path | None = None

    def work(self, local: Local) -> None:
        """Write a piece of a report, or all the rest if the game is about to get the event that names it."""
        while local.desyncs:
            desync = local.desyncs[0]
            told = next((at for at, event in enumerate(local.events) if event is desync.event), None)
            self._writing = self._writing or self._write(desync)
            try:
                for _ in self._writing:
                    if told is None:
                        break
            except ReplayError as error:
                self._failed(local, error)
            if told is None and len(local.desyncs) == 1:
                return
            if told is not None and self._saved:
                local.events[told] = replace(desync.event, report=self._saved)
            self.finish()
            del local.desyncs[0]

    def _write(self, desync: Desync) -> Iterator[None]:
        if self._place and self._count < MAX_REPORTS:
            self._count += 1
            path = self._place(f"peer-{desync.evidence.peer}-frame-{desync.evidence.frame}.replay")
            yield from save_report(path, desync.evidence, desync.diagnosis)
            self._saved = path

    def finish(self) -> None:
        """Complete a report that was begun."""
        with suppress(ReplayError):  # no event is left to tell of it
            for _ in self._writing or ():
                pass
        self._writing = None
        self._saved = None
