"""What every command prints, and how it ends: messages, the report, and the exit status."""

from __future__ import annotations

import json
import signal
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, redirect_stdout
from typing import Any, BinaryIO, NoReturn

from rich import box
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn
from rich.table import Table

from ..extras import MissingExtra
from ..sim.disk import whole_file
from ..sim.errors import CompileError, NetworkError, ReplayError
from ..testing.loading import explain
from ..testing.report_keys import MatchReport, Report
from .stdout import OutputLost

FAILED = 1
BAD_INPUT = 2
INTERRUPTED = 130
_PLAIN_PROGRESS_S = 2.0
_ROWS = {
    "process": "pid",
    "frames": "confirmed_frame",
    "rtt, ms": "rtt_ms",
    "input delay": "delay_frames",
    "rollbacks": "rollbacks",
    "deepest": "max_rollback",
    "resimulated": "resimulated_frames",
    "stalls": "stalled_ticks",
    "substituted": "substituted_inputs",
    "bytes out": "sent_bytes",
    "bytes in": "received_bytes",
    "checks": "checksums_compared",
    "states in": "states_received",
    "desyncs": "desyncs",
    "repairs": "repairs",
}
_PEERS_PER_TABLE = 4


class Failure(Exception):
    """A failure whose message is ready for the user."""


@contextmanager
def output_file(path: str, overwrite: bool) -> Iterator[BinaryIO]:
    """The file that `--out` names. It may be a pipe, whose reader may stop early."""
    try:
        with whole_file(path, overwrite) as file:
            yield file
    except BrokenPipeError as error:
        raise OutputLost(error) from None


def _interrupt(number: int, frame: object) -> NoReturn:
    raise KeyboardInterrupt


class Output:
    """Results go to standard output, and all else to standard error, a game's own prints included."""

    def __init__(self, as_json: bool) -> None:
        self.as_json = as_json
        self._stdout = sys.stdout
        self.results = Console(file=sys.stdout, markup=False, highlight=False, emoji=False, soft_wrap=True)
        self.notes = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
        signal.signal(signal.SIGTERM, _interrupt)

    def finish(self, status: int, report: Mapping[str, object]) -> NoReturn:
        if self.as_json:
            print(json.dumps(report), file=self._stdout, flush=True)
        raise SystemExit(status)

    def fail(self, status: int, message: str) -> NoReturn:
        self.notes.print(f"retick: {message}", style="red")
        self.finish(status, {"ok": False, "error": message})

    @contextmanager
    def guarded(self, status: int) -> Iterator[None]:
        """Turn any exception into one message and this exit status."""
        try:
            with redirect_stdout(sys.stderr):
                yield
        except KeyboardInterrupt:
            self.fail(INTERRUPTED, "interrupted")
        except MissingExtra as error:
            self.fail(BAD_INPUT, str(error))
        except (Failure, NetworkError, ReplayError, CompileError, ChildProcessError) as error:
            self.fail(status, str(error))
        except Exception as error:
            message = explain(error)
            plain = status == BAD_INPUT and isinstance(error, ValueError | TypeError) and "\n" not in message
            self.fail(status, str(error) if plain else message)

    @contextmanager
    def progress(self, total: int | None, unit: str) -> Iterator[Callable[..., None]]:
        """Gives `show(label, done, detail)`: live bars on a terminal, and elsewhere a line now and then."""
        label, detail = (
            TextColumn(text, markup=False) for text in ("{task.description}", "{task.fields[detail]}")
        )
        live = self.notes.is_terminal
        bars = Progress(
            label,
            BarColumn(20),
            MofNCompleteColumn(),
            detail,
            console=self.notes,
            transient=True,
            disable=not live,
        )
        tasks = dict[str, Any]()
        printed_at = time.perf_counter()

        def show(label: str, done: int, detail: str, total: int | None = total) -> None:
            nonlocal printed_at
            if label not in tasks:
                tasks[label] = bars.add_task(label, total=total, detail=detail)
            bars.update(tasks[label], completed=done, detail=detail)
            if not live and time.perf_counter() > printed_at + _PLAIN_PROGRESS_S:
                printed_at = time.perf_counter()
                self.notes.print(
                    f"{label}: {unit} {done}{f' of {total}' if total else ''}  {detail}".rstrip()
                )

        if live:
            with bars:
                yield show
        else:
            yield show

    def _table(self, peers: list[dict[str, Any]], host: int) -> Table:
        table = Table(box=box.SIMPLE_HEAD, padding=0, pad_edge=False, show_edge=False)
        table.add_column("", no_wrap=True)
        for peer in peers:
            role = " (host)" if peer["peer"] == host else ""
            table.add_column(f"peer {peer['peer']}{role}", justify="right", min_width=16)
        for label, key in _ROWS.items():
            if key != "pid" or peers[0]["pid"]:
                table.add_row(
                    label, *(str(peer[key]) if key == "pid" else f"{peer[key]:,.0f}" for peer in peers)
                )
        if peers[0]["pid"]:
            table.add_row("path", *(peer["path"] or "" for peer in peers))
        table.add_row("checksum", *(peer["checksum"] for peer in peers))
        return table

    def report(self, report: MatchReport) -> NoReturn:
        """End with a match's report."""
        if not self.as_json:
            peers = report["peers"]
            results = self.results
            fitting = max(1, min(_PEERS_PER_TABLE, (results.width - 11) // 17))
            for start in range(0, len(peers), fitting):
                table = self._table(peers[start : start + fitting], report.get("host", 0))
                results.print(table, "", soft_wrap=False)
            results.print(
                f"offline run {report['offline_checksum']}, {report['frames']} frames, seed {report['seed']}"
            )
            if any(peer["thin"] and peer["checksum"] != report["offline_checksum"] for peer in peers):
                results.print("a thin client's checksum is of what it is sent: no past, and no secrets")
            if extra := report.get("extra_frames"):
                results.print(f"the match ran on for {extra} frames, so that every guest could get back in")
            if report.get("host_changes") or report.get("forks"):
                forks = f"; forks without a majority: {report['forks']}" if report["forks"] else ""
                results.print(
                    f"peer {report['host']} is the host now; takeovers: {report['host_changes']}{forks}"
                )
            for line in report.get("desyncs", ()):
                results.print(line)
            for peer in (peer for peer in peers if peer.get("excused")):
                results.print(f"peer {peer['peer']} could not be there at the end: {peer['message']}")
            for warning in report["warnings"]:
                results.print(f"warning: {warning}", style="yellow")
            if report["ok"] and not report["frames"]:
                results.print("Stopped before a frame was played")
            elif report["ok"] and report["warnings"]:
                results.print("Every peer ended on the bits of the offline run, but the match played badly")
            elif report["ok"]:
                results.print("OK: every peer ended on the bits of the offline run", style="green")
        self.conclude(report)

    def conclude(self, report: Report) -> NoReturn:
        """End with a report's failures, if it has any."""
        for failure in report["failures"]:
            self.notes.print(f"retick: {failure}", style="red")
        self.finish(0 if report["ok"] else FAILED, report)
