"""`check`: will this game desync, on which frame, in which field, and why?"""

from __future__ import annotations

import os
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from ..rollback.diagnose.diffs import diff_saved
from ..sim.compiler.backend import native
from ..sim.compiler.entry import ENABLED, interpreted
from ..sim.compiler.prepare import prepare, reachable
from ..sim.errors import ReplayError
from ..sim.game import Game
from ..sim.log import Log
from ..sim.machine import Machine
from ..sim.origin import origin_of
from ..sim.replayfile import FilePath
from ..sim.schema.declare import whole_number
from ..sim.schema.forms import Settings
from .causes import suspects
from .failed import Failed
from .fresh import Source, refuse_nesting
from .loading import explain
from .runs import Job, Outcome, generate, shrink

DEFAULT_FRAMES = 900
_MAX_KEPT_BYTES, _MIN_FRAMES, _COLD_FRAMES = 512 << 20, 16, 120
_SHRINK_FRAMES, _SHRINK_ATTEMPTS, _FRESH_SHRINK_ATTEMPTS = 20_000, 300, 5
_BASE = {"PYTHONHASHSEED": "0"}
_HIDDEN = "something outside the state is remembered between steps, such as a global, a closure or a cache"


@dataclass(frozen=True)
class Trial:
    """One way to run a log that must not change its states."""

    name: str
    cause: str
    suspects: tuple[str, ...] = ("outside", "address")  # the kinds that could explain a difference
    environment: dict[str, str] | None = field(
        default=None, hash=False
    )  # of a new process; None for this one
    junk: int = 0
    rollbacks: bool = False
    interpret: bool = False
    cold: float | None = None  # how far into the log it starts


def _cpu_features() -> str:
    """The optional instructions that numpy uses here."""
    with suppress(AttributeError, KeyError):
        return " ".join(np.show_config("dicts")["SIMD Extensions"]["found"])
    return ""


def _trials(game: Game) -> Iterator[Trial]:
    yield Trial("a second run", "the step reads something that changes by itself, or " + _HIDDEN)
    yield Trial(
        "a rollback on every frame",
        _HIDDEN + "; or save() leaves something out" * bool(game.simulation),
        rollbacks=True,
    )
    if ENABLED.get() and reachable(game) and not native.missing():
        yield Trial(
            "the interpreter",
            "compiled and interpreted code differ, which is a fault in retick",
            (),
            interpret=True,
        )
    for junk in (1777, 30_011):
        cause = "the game depends on something that each process has its own of, such as addresses"
        yield Trial("another process", cause, environment=_BASE, junk=junk)
    for seed in "1234":
        cause = "the hash seed: sets of text or enum members have another order in each process"
        yield Trial(f"hash seed {seed}", cause, ("hash",), {"PYTHONHASHSEED": seed})
    if features := _cpu_features():
        cause = "numpy gives other results on other processors: ties in its default sort, and float functions"
        yield Trial(
            "numpy without CPU features", cause, ("cpu",), _BASE | {"NPY_DISABLE_CPU_FEATURES": features}
        )
    for name, share in (("an early", 0.02), ("a middle", 0.4), ("a late", 0.87)):
        yield Trial(
            f"a cold start from {name} state",
            _HIDDEN + ", so a late joiner lacks it",
            environment=_BASE,
            cold=share,
        )


@dataclass(frozen=True)
class _Finding:
    trial: Trial
    frame: int
    expected: Outcome
    got: Outcome


class _Check:
    def __init__(self, game: Game, source: Source | None) -> None:
        self.game, self.source = game, source

    def reference(self, log: Log[Any], fresh: bool) -> list[Outcome]:
        job = Job.of(log)
        return self.source.call(job.record, _BASE) if fresh and self.source else job.record(self.game)

    def attempt(self, trial: Trial, log: Log[Any], reference: Sequence[Outcome]) -> _Finding | None:
        job = Job.of(log, reference, rollbacks=trial.rollbacks)
        if trial.cold is not None:
            start = min(max(1, round(trial.cold * len(log))), len(reference) - 1)
            job = (
                job.cold(start, saved, _COLD_FRAMES) if isinstance(saved := reference[start], bytes) else job
            )
        if trial.environment and self.source:
            found = self.source.call(job.first_difference, trial.environment, trial.junk)
        else:
            with interpreted() if trial.interpret else nullcontext():
                found = job.first_difference(self.game)
        return found and _Finding(trial, found[0], reference[found[0]], found[1])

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
        watch = partial(suspects, Job.of(log))
        found = (
            (self.source.call(watch, _BASE) if self.source else watch(self.game)) if trial.suspects else {}
        )
        return [text for text, kind in found.items() if kind in trial.suspects][:5]

    def explained(self, finding: _Finding, log: Log[Any], save: FilePath | None) -> dict[str, Any]:
        trial, causes = finding.trial, self.causes(finding.trial, log.head(finding.frame + _COLD_FRAMES))
        first_seen = finding.frame
        finding, log = self.shrunk(finding, log)
        first, second, differences = finding.expected, finding.got, []
        if isinstance(first, bytes) and isinstance(second, bytes):
            differences = diff_saved(Machine.at(self.game, log._origin), first, second, 10)
            lines = [
                difference.describe("in the first run", f"with {trial.name}") for difference in differences
            ]
            head = f"{self.game.name} is not deterministic: state {finding.frame} differs with {trial.name}"
        else:
            lines = str(second).splitlines()
            head = f"{self.game.name} raised on the way to state {finding.frame}, in {trial.name}"
        lines += [f"likely cause: {trial.cause}"] * bool(trial.cause) + [f"  {cause}" for cause in causes]
        pressed = sum(code != 1 for code in log._codes)
        lines.append(f"first seen in state {first_seen} with seed {log.seed}")
        lines[-1] += (
            f"; the inputs shrink to {len(log)} frame{'s' * (len(log) != 1)}, with {pressed} not neutral"
        )
        path = save and _save(log, Path(save), lines)
        return {
            "failures": ["\n  ".join([head, *lines])],
            "trial": trial.name,
            "frame": finding.frame,
            "first_frame": first_seen,
            "differences": [{"path": path, "first": str(a), "second": str(b)} for path, a, b in differences],
            "cause": trial.cause,
            "suspects": causes,
            "reproduction": path,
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
    paths = (folder / f"{stem}-failure{f'-{number}' * (number > 1)}.replay" for number in count(1))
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
) -> dict[str, Any]:
    """The report of `check`."""
    origin = origin_of(game, min(game.max_players, 3) if players is None else players, seed, settings)
    prepare(game)
    layout, frames = game._layout(origin.players), whole_number("frames", frames, 1, 1 << 20)
    frames = min(frames, max(_MIN_FRAMES, _MAX_KEPT_BYTES // (2 * layout.size))) if layout else frames
    trials, run, passed = list(_trials(game)), _Check(game, source), list[str]()
    skipped = [trial.name for trial in trials if trial.environment and not source]
    progress(0, len(trials), "the first run")
    log, first = generate(game, origin, frames)
    report = {"ok": False, "game": game.name, "seed": seed, "players": origin.players, "frames": len(log)}
    report |= {"passed": passed, "skipped": skipped, "failures": []}

    def findings() -> Iterator[tuple[Trial, _Finding | None]]:
        yield from ((trial, run.attempt(trial, log, first)) for trial in trials if not trial.environment)
        if source:
            reference, fresh = run.reference(log, True), [trial for trial in trials if trial.environment]
            pool = ThreadPoolExecutor(min(os.cpu_count() or 1, 4))
            try:
                yield from zip(
                    fresh, pool.map(lambda trial: run.attempt(trial, log, reference), fresh), strict=True
                )
            finally:
                pool.shutdown(cancel_futures=True)
            here = Trial("this process", _HIDDEN + ", from before the check")
            yield here, run.attempt(here, log, reference)

    finding = _crash(first)
    for trial, found in () if finding else findings():
        if finding := found:
            break
        passed.append(trial.name)
        progress(min(len(passed), len(trials)), len(trials), trial.name)
    if finding:
        progress(len(passed), len(trials), "shrinking the inputs")
        return report | run.explained(finding, log, save)
    if invariant and (broken := _broken_invariant(game, log, first, invariant)):
        return report | {"failures": [f"{broken}; seed {seed}"]}
    return report | {"ok": True}


def check(
    game: Game | Callable[[], Game],
    *,
    players: int | None = None,
    frames: int = DEFAULT_FRAMES,
    seed: int = 0,
    settings: Settings | None = None,
    invariant: Callable[[Any], object] | None = None,
    save: FilePath | None = ".",
) -> dict[str, Any]:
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
    options: dict[str, Any] = {"players": players, "frames": frames, "seed": seed, "settings": settings}
    report = examine(made, source, invariant=invariant, save=save, **options)
    if not report["ok"]:
        raise Failed(report["failures"][0], report)
    if report["skipped"]:
        advice = "keep it, or a function that makes it, at module level"
        message = f"{made.name} was not tried in other processes; {advice}"
        warnings.warn(message, RuntimeWarning, stacklevel=2)
    return report
