"""`retick replay`: reading replay files and desync reports."""

import csv
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from io import TextIOWrapper
from typing import Annotated, Any, NoReturn, TextIO, cast

import typer
from typer import Argument, Option

from ..rollback.diagnose.desyncs import Evidence, diagnose, load_report
from ..rollback.diagnose.diffs import Difference, diff_saved
from ..rollback.replay.recording import Verdict
from ..rollback.replay.recording import verify as run_file
from ..rollback.replay.reel import Reel
from ..sim.codec import printable
from ..sim.disk import refuse_same
from ..sim.machine import checksum
from ..sim.replayfile import ReplayFile
from ..sim.schema.declare import whole_number
from ..testing.loading import GameName
from ..testing.report_keys import Report
from . import fields
from . import options as o
from .match_files import spare_the_game
from .output import BAD_INPUT, FAILED, Output, output_file

app = typer.Typer(help="Read a replay file or a desync report.", no_args_is_help=True)
# What follows from whether the guest's rerun, and this one, gave the host's result.
_SAME = "This machine gives the host's result"
_OTHER = "This machine does not give the host's result"
_RERUNS = {
    (True, True): f"{_SAME} too. The guest's state was wrong in:",
    (False, True): f"{_SAME}, so the guest's code or platform is the odd one, in:",
    (True, False): f"{_OTHER}, so it has other code than both. They differed in:",
    (False, False): f"{_OTHER} either, so look at the host, or at hidden state:",
}
File = Annotated[str, Argument(metavar="FILE", help="A replay or a desync report.", show_default=False)]
Frame = Annotated[int | None, Option(metavar="N", help="Which state; by default the last.")]
Rerun = Annotated[
    bool, Option("--rerun", help="Run the inputs under today's rules, whatever the file's checksums say.")
]


@contextmanager
def _opened(
    out: Output, game: str, settings: list[str] | None, *paths: str, rerun: bool = False
) -> Iterator[list[Reel]]:
    with out.guarded(BAD_INPUT):
        loaded = GameName(game, tuple(settings or ())).load()
        yield [Reel(loaded, path, rerun=rerun) for path in paths]


def _finish(out: Output, files: list[ReplayFile], report: dict[str, Any], lines: list[str]) -> NoReturn:
    warnings = [damage for file in files for damage in file.damage]
    for warning in warnings:
        out.notes.print(f"retick: warning: {warning}", style="yellow")
    if lines and not out.as_json:
        out.results.print("\n".join(lines))
    whole = {"ok": True, "failures": [], **report, "warnings": warnings}
    out.conclude(cast(Report, whole))


def _listed(differences: Any) -> list[dict[str, Any]]:
    return [{"path": path, "first": fields.plain(a), "second": fields.plain(b)} for path, a, b in differences]


@app.command()
def info(file: File, json: o.Json = False) -> None:
    """Say what a file holds. This needs no game."""
    out = Output(json)
    with out.guarded(BAD_INPUT):
        found = ReplayFile(file)
    terms = dict(found.terms)
    desync = found.notes.get("desync")
    report: dict[str, Any] = {key: terms.get(key, "") for key in ("game", "version", "fps")}
    report |= {
        "format": found.version,
        "players": found.origin.players,
        "seed": found.origin.seed,
        "first_frame": found.start,
        "frames": found.end - found.start,
        "keyframes": len(found.keyframes),
        "checksums": found.checksums,
        "complete": not found.damage,
    }
    if isinstance(desync, dict):
        report["desync"] = desync.get("message")
    lines = [f"{key.replace('_', ' ')}: {printable(str(value))}" for key, value in report.items()]
    _finish(out, [found], report, lines)


def _explain_desync(out: Output, file: ReplayFile, evidence: Evidence) -> NoReturn:
    result = diagnose(evidence)
    noted = file.notes["desync"]
    said = printable(str(noted.get("message")))
    before = bool(noted.get("rerun_agrees"))
    lines = [f"The guest said: {said}", _RERUNS[before, result.rerun_agrees]]
    lines += [f"  {d.describe('on the guest', 'on the host')}" for d in result.differences[:20]]
    report = result._asdict() | {"differences": _listed(result.differences), "peer": evidence.peer}
    report |= {"message": said, "guest_rerun_agreed": before}
    report["verified"] = result.rerun_agrees and not file.damage
    if file.corrupt:
        report |= {"ok": False, "failures": [f"{file.path} is damaged"]}
    _finish(out, [file], report, lines)


def _judged(file: ReplayFile, verdict: Verdict, summary: str) -> tuple[list[str], list[str]]:
    """The failures, and the lines for standard output. Only a whole file whose checksums held is OK."""
    if verdict.problem:
        return [verdict.problem], []
    if file.corrupt:
        return [f"{file.path} is damaged; what could be read has {summary}"], []
    if not verdict.checksums:
        unchecked = f"{file.path} holds no checksum, so the rules could not be checked"
        if file.version == 1:  # `Log.save` wrote none then, and scripts rely on the exit status
            return [], [f"Not verified: {unchecked}. It ran {summary}"]
        return [unchecked], []
    if file.checked_to < file.end:
        summary += f"; the last {file.end - file.checked_to} frames have no checksum"
    if file.damage:
        return [], [f"Cut short, and the game agrees with what is there: {summary}"]
    return [], [f"OK: {summary}"]


@app.command()
def verify(game: o.GameArgument, file: File, settings: o.Settings = None, json: o.Json = False) -> None:
    """Run a replay's inputs, and compare every checksum. For a desync report, run it again and explain."""
    out = Output(json)
    with _opened(out, game, settings, file) as (reel,):
        loaded = reel.machine.game
        found = reel.file
        evidence = load_report(loaded, found) if "desync" in found.notes else None
    with out.guarded(FAILED):
        if evidence:
            _explain_desync(out, found, evidence)
        verdict = run_file(loaded, found)
    frames = verdict.frame - found.start
    ending = f"{checksum(verdict.state):016x}"
    failures, lines = _judged(
        found, verdict, f"{frames} frames and {verdict.checksums} checksums, ending on {ending}"
    )
    report = {
        "ok": not failures,
        "verified": not failures and not found.damage and verdict.checksums > 0,
        "failures": failures,
        "frames": frames,
        "unchecked_frames": found.end - found.checked_to,
        "checksums": verdict.checksums,
        "checksum": ending,
        "differences": _listed(verdict.differences),
    }
    _finish(out, [found], report, lines)


@app.command()
def show(
    game: o.GameArgument,
    file: File,
    frame: Frame = None,
    settings: o.Settings = None,
    json: o.Json = False,
    rerun: Rerun = False,
) -> None:
    """Print one state, and the inputs of the step that follows it."""
    out = Output(json)
    with _opened(out, game, settings, file, rerun=rerun) as (reel,):
        frame = reel.file.end if frame is None else frame
        machine = reel.machine
        saved = reel.saved_at(frame)
        pads = [
            repr(machine.pad(code)) if code else None
            for code in reel.codes(frame, min(frame + 1, reel.file.end))
        ]
        state = machine.restore(saved)
    report = {
        "frame": frame,
        "checksum": f"{machine.checksum(saved):016x}",
        "inputs": pads,
        "state": fields.plain(state),
    }
    lines = [f"state {frame}, checksum {report['checksum']}", *fields.lines(state)]
    _finish(
        out, [reel.file], report, lines + [f"seat {seat}: {pad or 'empty'}" for seat, pad in enumerate(pads)]
    )


def _first_difference(first: Reel, second: Reel) -> tuple[int, int | None]:
    """The first shared state that differs, or else the last; and the first frame whose inputs differ."""
    start, end = max(first.file.start, second.file.start), min(first.file.end, second.file.end)
    if start > end or first.machine.players != second.machine.players:
        raise ValueError("the files share no frame, or differ in their number of seats")
    codes = zip(first.codes(start, end), second.codes(start, end), strict=True)
    inputs = next((start + at // first.machine.players for at, (a, b) in enumerate(codes) if a != b), None)
    for (frame, ours, _), (_, theirs, _) in zip(
        fields.sampled(first, start, end), fields.sampled(second, start, end), strict=True
    ):
        if ours.save() != theirs.save():
            return frame, inputs
    return end, inputs


@app.command()
def diff(
    game: o.GameArgument,
    file: File,
    other: Annotated[str | None, Argument(metavar="[OTHER]", help="A second file.")] = None,
    frame: Annotated[
        int | None, Option(metavar="N", help="Which state; by default the first that differs.")
    ] = None,
    to: Annotated[int | None, Option(metavar="N", help="Compare with this state instead.")] = None,
    settings: o.Settings = None,
    json: o.Json = False,
    rerun: Rerun = False,
) -> None:
    """Compare two files, or two states of one. The exit status is 0 whether or not they differ."""
    out = Output(json)
    inputs = None
    with _opened(out, game, settings, file, other or file, rerun=rerun) as (first, second):
        if other is None and None in (frame, to):
            raise ValueError("give a second file, or both --frame and --to")
        if frame is None:
            frame, inputs = _first_difference(first, second)
        to = frame if to is None else to
        found: list[Difference] = diff_saved(first.machine, first.saved_at(frame), second.saved_at(to))
    sides = (f"in {file}", f"in {other}") if other else (f"in state {frame}", f"in state {to}")
    lines = []
    if inputs is not None:
        lines.append(f"the inputs first differ on frame {inputs}")
    if frame == to:
        lines.append(f"state {frame} differs:" if found else f"state {frame} is the same")
    report = {
        "frame": frame,
        "to": to,
        "first_input": inputs,
        "equal": not found,
        "differences": _listed(found),
    }
    _finish(
        out, [first.file, second.file][: 1 + bool(other)], report, lines + [d.describe(*sides) for d in found]
    )


def _write_csv(target: TextIO, reel: Reel, columns: dict[str, Callable[[], str]], every: int) -> None:
    """A row is held back until the next checksum has held, so that changed rules export nothing wrong."""
    writer = csv.writer(target, lineterminator="\n")
    writer.writerow(["frame", *columns])
    rows = []
    for frame, _, settled in fields.sampled(reel, reel.file.start, reel.file.end):
        if not (frame - reel.file.start) % every:
            rows.append([frame, *(read() for read in columns.values())])
        if settled:
            writer.writerows(rows)
            rows.clear()


@app.command()
def export(
    game: o.GameArgument,
    file: File,
    field: Annotated[
        list[str], Option(metavar="PATH", help="Such as score, ships[0].pos or ships.hp. Repeatable.")
    ],
    every: Annotated[int, Option(metavar="N", help="One row for this many frames.")] = 1,
    path: Annotated[str | None, Option("--out", metavar="FILE", help="Instead of standard output.")] = None,
    overwrite: o.Overwrite = False,
    settings: o.Settings = None,
    rerun: Rerun = False,
) -> None:
    """Write chosen fields over time as CSV."""
    out = Output(False)
    stdout = sys.stdout
    with _opened(out, game, settings, file, rerun=rerun) as (reel,):
        columns = fields.columns(reel.machine.state, field)
        whole_number("every", every, 1, 1 << 40)
        if path:
            refuse_same(path, file)
            spare_the_game({"game": game, "out": path})
            with output_file(path, overwrite) as binary, TextIOWrapper(binary, "utf-8", newline="") as text:
                _write_csv(text, reel, columns, every)
        else:
            _write_csv(stdout, reel, columns, every)
    _finish(out, [reel.file], {}, [])
