"""What a peer writes as it plays: its replay, its desync reports and its trace."""

from __future__ import annotations

import logging
import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

from .net.events import Desynced, Phase, WriteFailed
from .net.play import IN_MATCH, Player
from .rollback.diagnose.desyncs import save_report
from .rollback.engine import Engine
from .rollback.replay.recording import Recorder
from .sim.errors import ReplayError
from .sim.replayfile import FilePath, create
from .tracing import Tracer

DEFAULT_REPORTS = "desyncs"
MAX_REPORTS = 20  # of one peer
_FLUSH_S = 0.5


def unused(path: Path) -> Path:
    """The path, or else the first of `name-2`, `name-3`, … that nothing has."""
    paths = (path.with_stem(f"{path.stem}-{number}") if number > 1 else path for number in count(1))
    return next(path for path in paths if not os.path.lexists(path))


def folder_at(path: FilePath) -> Path:
    folder = Path(path).expanduser()
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise ReplayError(f"cannot make the folder {path}: {error.strerror}") from None
    return folder


class Files:
    """A path that is bad from the start raises at once. Later trouble is an event, and the match goes on."""

    def __init__(self, options: Mapping[str, Any], reports: FilePath | None) -> None:
        record, trace = options.get("record"), options.get("trace")
        self._reports, self._reported = options.get("desync_reports", reports), 0
        self._traces = None if trace is None else folder_at(trace)
        self._path = None if record is None else Path(record).expanduser()
        self._recorder = Recorder(self._path, bool(options.get("overwrite"))) if self._path else None
        self._engine: Engine | None = None  # of the match being recorded
        self._confirmed, self._flush_at = 0, 0.0
        self._tracer: Tracer | None = None
        self._trace_file: Any = None
        self.busy = bool(self._traces or self._path)

    def _failed(self, player: Player, error: object) -> None:
        logging.getLogger("retick").warning("%s", error)
        player.events.append(WriteFailed(str(error)))

    def report_desyncs(self, player: Player) -> None:
        for evidence, diagnosis, event in player.evidence:
            if self._reports is not None and self._reported < MAX_REPORTS and event in player.events:
                self._reported += 1
                try:
                    path = unused(
                        folder_at(self._reports) / f"peer-{evidence.peer}-frame-{evidence.frame}.replay"
                    )
                    save_report(path, evidence, diagnosis)
                except ReplayError as error:
                    self._failed(player, error)
                    continue
                assert isinstance(event, Desynced)
                player.events[player.events.index(event)] = replace(event, report=path)
        player.evidence.clear()

    def write(self, player: Player, *, closing: bool = False) -> None:
        """Note what has happened since the last call."""
        if self._path:
            try:
                self._record(player, closing)
            except ReplayError as error:
                self._failed(player, error)
                self._path = None
        if self._traces and player.number is not None:
            try:
                self._trace(player, self._traces, closing)
            except (ReplayError, OSError) as error:
                self._failed(
                    player, f"cannot write a trace in {self._traces}: {getattr(error, 'strerror', error)}"
                )
                self._traces = None
        if closing:
            self.close()

    def _record(self, player: Player, closing: bool) -> None:
        """Each match, and each return to one, has a file of its own."""
        assert self._path
        current = self._engine is getattr(player, "engine", None)
        if self._engine and self._recorder:
            over = closing or not current or player.phase not in IN_MATCH
            self._confirmed = player.confirmed if current else self._confirmed
            sure = player.verified() if current and (over or player.confirmed >= self._recorder.due) else None
            if sure and sure[0] >= (self._recorder.frame + 1 if over else self._recorder.due):
                self._recorder.add(
                    self._engine.ledger.span(self._recorder.frame, sure[0]), sure[1], last=over
                )
            if over:
                recorder, self._recorder = self._recorder, None
                with recorder:
                    recorder.end(self._engine.ledger.span(recorder.frame, self._confirmed))
        if not current and player.phase in IN_MATCH and not closing:
            self._engine, self._confirmed = player.engine, player.confirmed
            self._recorder = self._recorder or Recorder(unused(self._path), False)
            self._recorder.begin(player.game, player.engine.origin)

    def _trace(self, player: Player, folder: Path, closing: bool) -> None:
        if not self._tracer:
            self._tracer = Tracer(player)
            self._trace_file = create(unused(folder / f"peer-{player.number}.trace"), False)
        self._tracer.observe()
        if closing or player.now >= self._flush_at or player.phase is Phase.ENDED:
            self._flush_at = player.now + _FLUSH_S
            self._trace_file.write(self._tracer.take())
            self._trace_file.flush()

    def close(self) -> None:
        if self._recorder:
            self._recorder.close()
            if not self._engine:  # no match began, and an empty file would only be in the way next time
                with suppress(OSError):
                    if (path := Path(self._recorder.path)).is_file() and not path.stat().st_size:
                        path.unlink()
        if self._trace_file:
            with suppress(OSError):  # the same full disk, which `write` has reported
                self._trace_file.close()
        self._path = self._traces = self._recorder = self._trace_file = None
