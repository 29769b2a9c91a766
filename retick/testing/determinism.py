"""`check`: will this game desync, on which frame, in which field, and why?"""

from __future__ import annotations

import os
import warnings
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, nullcontext, suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

from ..rollback.diagnose.diffs import diff_saved
from ..sim.compiler.entry import interpreted
from ..sim.compiler.prepare import prepare
from ..sim.disk import FilePath
from ..sim.errors import ReplayError
from ..sim.game import Game
from ..sim.log import Log
from ..sim.machine import Machine
from ..sim.origin import origin_of
from ..sim.schema.declare import whole_number
from ..sim.schema.forms import Settings
from . import trials
from .causes import suspects
from .failed import Failed
from .focusing import focus_trials
from .fresh import Source, refuse_nesting
from .libm import inexact_calls
from .loading import explain
from .report_keys import CheckReport, Explanation
from .runs import Job, Outcome, generate, shrink
from .thin_rules import thin_trials
from .trials import BASE, COLD_FRAMES, Trial

DEFAULT_FRAMES = 900
_MAX_KEPT_BYTES = 512 << 20
_MIN_FRAMES = 16
_SHRINK_FRAMES = 20_000
_SHRINK_ATTEMPTS = 300
_FRESH_SHRINK_ATTEMPTS = 5
_MATHS = "the platform's maths library"
_MAX_SUSPECTS = 5


@dataclass(frozen=True)
class _Finding:
    trial: Trial
    frame: int
    expected: Outcome
    got: Outcome


class _Check:
    def __init__(self, game: Game, source: Source | None) -> None:
        self.game = game
        self.source = source
        self.maths: dict[str, int] = {}  # the calls that `findings` has noticed, each with a state

    def reference(self, log: Log[Any], fresh: bool) -> list[Outcome]:
        job = Job.of(log)
        return self.source.call(job.record, BASE) if fresh and self.source else job.record(self.game)

    def attempt(self, trial: Trial, log: Log[Any], reference: Sequence[Outcome]) -> _Finding | None:
        job = _job(trial, Job.of(log, reference), reference)
        if trial.environment and self.source:
            found = self.source.call(job.first_difference, trial.environment, trial.junk)
        else:
            with interpreted() if trial.interpret else nullcontext():
                found = job.first_difference(self.game)
        return _finding(trial, found, reference)

    def findings(
        self, log: Log[Any], first: list[Outcome]
    ) -> Generator[tuple[Trial, _Finding | None], None, None]:
        """Each trial with what it found. New processes run while the interpreter does."""
        for trial in trials.repeats(self.game):
            yield trial, self.attempt(trial, log, first)
        in_interpreter = ((trial, self.attempt(trial, log, first)) for trial in trials.interpreter(self.game))
        if not self.source:
            yield from in_interpreter
            self.maths = inexact_calls(Job.of(log), self.game)
            return
        job = Job.of(log, first)
        cold = list(trials.cold_starts(len(log)))
        plain, *changed = trials.combined_changes()
        calls: list[Callable[[Game], Any]] = [job.first_difference, partial(inexact_calls, job)]
        calls += [_job(trial, job, first).first_difference for trial in cold]
        pool = ThreadPoolExecutor(min(os.cpu_count() or 1, 4))
        try:
            shared = pool.submit(self.source.call_each, calls, plain.environment or {})
            others = pool.map(lambda trial: self.attempt(trial, log, first), changed)
            yield from in_interpreter
            whole, self.maths, *windows = shared.result()
            differs = next(filter(None, [_finding(plain, whole, first), *others]), None)
            singles = list(trials.single_changes())
            if differs:
                reference = self.reference(log, True)
                found = pool.map(lambda trial: self.attempt(trial, log, reference), singles)
                yield from zip(singles, found, strict=True)
                yield trials.THIS_PROCESS, self.attempt(trials.THIS_PROCESS, log, reference)
                yield differs.trial, differs
            else:
                yield from ((trial, None) for trial in singles)
                for trial, window in zip(cold, windows, strict=True):
                    yield trial, _finding(trial, window, first)
                yield trials.THIS_PROCESS, None  # the new processes were compared with its first run
        finally:
            pool.shutdown(cancel_futures=True)

    def shrunk(self, finding: _Finding, log: Log[Any]) -> tuple[_Finding, Log[Any]]:
        trial = finding.trial

        def fails_at(candidate: Log[Any]) -> int | None:
            nonlocal finding
            reference = self.reference(candidate, bool(trial.environment))
            if trial.name == "the first run":
                found = _crash(reference)
            else:
                found = None if _crash(reference) else self.attempt(trial, candidate, reference)
            finding = found or finding
            return found.frame if found else None

        log = log.head(finding.frame)
        attempts = min(_SHRINK_ATTEMPTS, _SHRINK_FRAMES // max(len(log), 1))
        log = shrink(log, fails_at, _FRESH_SHRINK_ATTEMPTS if trial.environment else attempts)
        return finding, log

    def causes(self, trial: Trial, log: Log[Any]) -> list[str]:
        if not trial.suspects:
            return []
        watch = partial(suspects, Job.of(log))
        found = self.source.call(watch, BASE) if self.source else watch(self.game)
        return [text for text, kind in found.items() if kind in trial.suspects][:_MAX_SUSPECTS]

    def explained(self, finding: _Finding, log: Log[Any], save: FilePath | None) -> tuple[str, Explanation]:
        """The failure as a message, and in parts."""
        trial = finding.trial
        causes = self.causes(finding.trial, log.head(finding.frame + COLD_FRAMES))
        first_seen = finding.frame
        finding, log = self.shrunk(finding, log)
        first = finding.expected
        second = finding.got
        differences = []
        if isinstance(first, bytes) and isinstance(second, bytes):
            differences = diff_saved(Machine.at(self.game, log._origin), first, second, 10)
            lines = [
                difference.describe("in the first run", f"with {trial.name}") for difference in differences
            ]
            head = f"{self.game.name} is not deterministic: state {finding.frame} differs with {trial.name}"
        else:
            lines = str(second).splitlines()
            head = f"{self.game.name} raised on the way to state {finding.frame}, in {trial.name}"
        if trial.cause:
            lines.append(f"likely cause: {trial.cause}")
        lines += [f"  {cause}" for cause in causes]
        pressed = sum(code != 1 for code in log._codes)
        length = "1 frame" if len(log) == 1 else f"{len(log)} frames"
        lines.append(
            f"first seen in state {first_seen} with seed {log.seed}; "
            f"the inputs shrink to {length}, with {pressed} not neutral"
        )
        path = _save(log, Path(save), lines) if save else None
        return "\n  ".join([head, *lines]), {
            "trial": trial.name,
            "frame": finding.frame,
            "first_frame": first_seen,
            "differences": [{"path": path, "first": str(a), "second": str(b)} for path, a, b in differences],
            "cause": trial.cause,
            "suspects": causes,
            "reproduction": path,
        }


def _job(trial: Trial, job: Job, reference: Sequence[Outcome]) -> Job:
    if trial.cold is not None:
        start = min(trial.cold, len(reference) - 1)
        if isinstance(saved := reference[start], bytes):
            return job.cold(start, saved, COLD_FRAMES)
    return replace(job, rollbacks=trial.rollbacks)


def _finding(
    trial: Trial, found: tuple[int, Outcome] | None, reference: Sequence[Outcome]
) -> _Finding | None:
    return found and _Finding(trial, found[0], reference[found[0]], found[1])


def _explained_maths(game: Game, calls: dict[str, int], seed: int) -> tuple[str, Explanation]:
    frame = min(calls.values())
    lines = list(calls)[:_MAX_SUSPECTS]
    cause = "its last bits differ between systems; use retick's functions of Fixed, such as rt.sin and rt.exp"
    head = f"{game.name} is not deterministic across machines: it calls {_MATHS}"
    seen = f"first seen on the way to state {frame} with seed {seed}"
    return "\n  ".join([head, *lines, cause, seen]), {
        "trial": _MATHS,
        "frame": frame,
        "first_frame": frame,
        "differences": [],
        "cause": cause,
        "suspects": lines,
        "reproduction": None,
    }


def _crash(outcomes: Sequence[Outcome]) -> _Finding | None:
    last = outcomes[-1]
    return (
        _Finding(Trial("the first run", "", ()), len(outcomes) - 1, last, last)
        if isinstance(last, str)
        else None
    )


def _save(log: Log[Any], folder: Path, lines: list[str]) -> str | None:
    stem = "".join(char if char.isalnum() else "-" for char in log._game.name)[:40]
    suffixes = (f"-{number}" if number > 1 else "" for number in count(1))
    paths = (folder / f"{stem}-failure{suffix}.replay" for suffix in suffixes)
    path = next(path for path in paths if not os.path.lexists(path))
    try:
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
        log.save(path)
    except ReplayError as error:
        lines.append(f"they could not be saved: {error}")
        return None
    lines.append(f"they are saved in {path}; rt.Log.load(game, path) reads them")
    return str(path)


def _broken_invariant(game: Game, log: Log[Any], outcomes: Sequence[Outcome], invariant: Any) -> str | None:
    machine = Machine.at(game, log._origin)
    for frame, saved in enumerate(outcomes):
        if isinstance(saved, bytes):
            machine.load(saved)
            try:
                if invariant(machine.state) is False:
                    return f"the invariant is false in state {frame}"
            except Exception as error:
                return f"the invariant fails in state {frame}: {explain(error)}"
    return None


def _failed(report: CheckReport, failure: str, explanation: Explanation) -> CheckReport:
    report["failures"].append(failure)
    report.update(explanation)  # type: ignore[typeddict-item]
    return report


def examine(
    game: Game,
    source: Source | None,
    *,
    players: int | None = None,
    frames: int = DEFAULT_FRAMES,
    seed: int = 0,
    settings: Settings | None = None,
    invariant: Callable[[Any], object] | None = None,
    save: FilePath | None = ".",
    progress: Callable[[int, int, str], None] = lambda done, total, name: None,
) -> CheckReport:
    """The report of `check`."""
    origin = origin_of(game, min(game.max_players, 3) if players is None else players, seed, settings)
    prepare(game)
    layout = game._layout(origin.players)
    frames = whole_number("frames", frames, 1, 1 << 20)
    frames = min(frames, max(_MIN_FRAMES, _MAX_KEPT_BYTES // (2 * layout.size))) if layout else frames
    progress(0, 1, "the first run")
    log, first = generate(game, origin, frames)
    planned = [*trials.repeats(game), *trials.interpreter(game), *trials.single_changes()]
    planned += trials.cold_starts(len(log))
    skipped = [] if source else list(dict.fromkeys(trial.name for trial in planned if trial.environment))
    run = _Check(game, source)
    passed: list[str] = []
    report = CheckReport(
        ok=False,
        game=game.name,
        seed=seed,
        players=origin.players,
        frames=len(log),
        passed=passed,
        skipped=skipped,
        failures=[],
    )

    finding = _crash(first)
    if not finding:
        with closing(run.findings(log, first)) as findings:
            for done, (trial, finding) in enumerate(findings, 1):
                if finding:
                    break
                if trial.name not in passed:
                    passed.append(trial.name)
                progress(min(done, len(planned)), len(planned), trial.name)
    if finding:
        passed[:] = [name for name in passed if name != finding.trial.name]
        progress(len(passed), len(planned), "shrinking the inputs")
        return _failed(report, *run.explained(finding, log, save))
    if run.maths:
        return _failed(report, *_explained_maths(game, run.maths, seed))
    if invariant and (broken := _broken_invariant(game, log, first, invariant)):
        return _failed(report, f"{broken}; seed {seed}", {})
    states = [saved for saved in first if isinstance(saved, bytes)]
    report["thin_clients"] = []
    report["focus"] = []
    for held, claims in ((report["thin_clients"], thin_trials), (report["focus"], focus_trials)):
        for name, wrong in claims(game, log, states):
            if wrong:
                return _failed(report, f"{wrong}\n  found with seed {seed}", {"trial": name})
            held.append(name)
    report["ok"] = True
    return report


def check(
    game: Game | Callable[[], Game],
    *,
    players: int | None = None,
    frames: int = DEFAULT_FRAMES,
    seed: int = 0,
    settings: Settings | None = None,
    invariant: Callable[[Any], object] | None = None,
    save: FilePath | None = ".",
) -> CheckReport:
    """Play generated inputs in every way that must give the same states, or raise `Failed`.

    The failure names the first frame, the fields and the likely cause. Its shrunk inputs are saved in the
    folder `save`. `invariant(world)` is called on every state, and may raise or return False. Give a
    function that makes the game if the game itself cannot be imported by name.
    """
    refuse_nesting()
    made = game() if callable(game) else game
    if not isinstance(made, Game):
        raise TypeError(f"expected an rt.Game, not {made!r}")
    source = Source.of(made, game if callable(game) else None)
    report = examine(
        made,
        source,
        players=players,
        frames=frames,
        seed=seed,
        settings=settings,
        invariant=invariant,
        save=save,
    )
    if not report["ok"]:
        raise Failed(report["failures"][0], report)
    if report["skipped"]:
        advice = "keep it, or a function that makes it, at module level"
        message = f"{made.name} was not tried in other processes; {advice}"
        warnings.warn(message, RuntimeWarning, stacklevel=2)
    return report
