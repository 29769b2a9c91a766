"""What a peer writes as it plays: its replay, its desync reports and its trace."""

from __future__ import annotations

import logging
import os
from collections.abc import Mapping
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any

from .net.events import Phase, WriteFailed
from .net.local import Local
from .net.match.replicas import Rollback
from .net.node import Node
from .reporting import Reporter
from .rollback.replay.recording import Recorder
from .sim.disk import FilePath, refuse_same
from .sim.errors import ReplayError
from .sim.replayfile import create
from .tracing import Tracer

DEFAULT_REPORTS = "desyncs"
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

    def __init__(
        self, options: Mapping[str, Any], reports: FilePath | None, identity: FilePath | None = None
    ) -> None:
        record = options.get("record")
        trace = options.get("trace")
        folder = options.get("desync_reports", reports)
        place = None if folder is None else lambda name: unused(folder_at(folder) / name)
        self._reporter = Reporter(place, self._failed)
        self._traces = None if trace is None else folder_at(trace)
        self._path = None if record is None else Path(record).expanduser()
        self._own = identity, record
        refuse_same(record, identity)
        self._makes_file = self._path is not None and not os.path.lexists(self._path)
        self._recorder = Recorder(self._path, bool(options.get("overwrite"))) if self._path else None
        self._replica: Rollback | None = None  # of the match being recorded
        self._flush_at = 0.0
        self._tracer: Tracer | None = None
        self._trace_file: Any = None
        self.busy = bool(self._traces or self._path)

    def refuse_own(self, path: FilePath) -> None:
        """Raise if writing here would destroy this peer's identity or its recording."""
        refuse_same(path, *self._own, self._recorder.path if self._recorder else None)

    def _failed(self, local: Local, error: object) -> None:
        logging.getLogger("retick").warning("%s", error)
        local.events.append(WriteFailed(str(error)))

    def report_desyncs(self, local: Local) -> None:
        self._reporter.work(local)

    def write(self, node: Node, *, closing: bool = False) -> None:
        """Note what has happened since the last call."""
        local = node.local
        if self._path:
            try:
                self._record(local, self._path, closing)
            except ReplayError as error:
                self._failed(local, error)
                self._path = None
        if self._traces and local.session.me is not None:
            try:
                self._trace(node, self._traces, closing)
            except (ReplayError, OSError) as error:
                cause = getattr(error, "strerror", error)
                self._failed(local, f"cannot write a trace in {self._traces}: {cause}")
                self._traces = None
        if closing:
            self.close()

    def _record(self, local: Local, path: Path, closing: bool) -> None:
        """Each match, and each return to one, has a file of its own."""
        playing = local.replica if local.session.in_match and not closing else None
        if self._replica and self._recorder:
            self._record_more(self._replica, self._recorder, last=self._replica is not playing)
        if isinstance(playing, Rollback) and playing is not self._replica:
            self._replica = playing
            self._recorder = self._recorder or Recorder(unused(path), False)
            self._recorder.begin(local.game, playing.engine.origin)

    def _record_more(self, replica: Rollback, recorder: Recorder, *, last: bool) -> None:
        ledger = replica.engine.ledger
        wanted = recorder.frame + 1 if last else recorder.due
        verified = replica.verified() if replica.confirmed >= wanted else None
        if verified and verified[0] >= wanted:
            frame, saved = verified
            recorder.add(ledger.span(recorder.frame, frame), saved, last=last)
        if last:
            self._recorder = None
            with recorder:
                recorder.end(ledger.span(recorder.frame, replica.confirmed))

    def _trace(self, node: Node, folder: Path, closing: bool) -> None:
        local = node.local
        if not self._tracer:
            self._tracer = Tracer(node)
            self._trace_file = create(unused(folder / f"peer-{local.session.me}.trace"), False)
        self._tracer.observe()
        if closing or local.now >= self._flush_at or local.session.phase is Phase.ENDED:
            self._flush_at = local.now + _FLUSH_S
            self._trace_file.write(self._tracer.take())
            self._trace_file.flush()

    def close(self) -> None:
        self._reporter.finish()
        if self._recorder:
            self._recorder.close()
            if self._makes_file and not self._replica:  # no match began, so it would only be in the way
                with suppress(OSError):
                    if (path := Path(self._recorder.path)).is_file() and not path.stat().st_size:
                        path.unlink()
        if self._trace_file:
            with suppress(OSError):  # the same full disk, which `write` has reported
                self._trace_file.close()
        self._path = self._traces = self._recorder = self._trace_file = None
