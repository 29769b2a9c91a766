"""The ways in which `check` runs a log again, none of which may change its states."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np

from ..sim.compiler.backend import native
from ..sim.compiler.entry import ENABLED
from ..sim.compiler.prepare import reachable
from ..sim.game import Game

COLD_FRAMES = 120
BASE = {"PYTHONHASHSEED": "0"}
_HIDDEN = "something outside the state is remembered between steps, such as a global, a closure or a cache"
_JUNK = 1777, 30_011
_COLD_SHARES = 0.02, 0.4, 0.87


@dataclass(frozen=True)
class Trial:
    """One way to run a log that must not change its states."""

    name: str
    cause: str
    suspects: tuple[str, ...] = ("outside", "address")  # the kinds that could explain a difference
    environment: dict[str, str] | None = field(default=None, hash=False)  # None for this process
    junk: int = 0
    rollbacks: bool = False
    interpret: bool = False
    cold: int | None = None  # the state that it starts from


THIS_PROCESS = Trial("this process", _HIDDEN + ", from before the check")


def cpu_features() -> str:
    """The optional instructions that numpy uses here."""
    with suppress(AttributeError, KeyError):
        return " ".join(np.show_config("dicts")["SIMD Extensions"]["found"])
    return ""


def repeats(game: Game) -> Iterator[Trial]:
    yield Trial("a second run", "the step reads something that changes by itself, or " + _HIDDEN)
    cause = _HIDDEN + "; or save() leaves something out" if game.simulation else _HIDDEN
    yield Trial("a rollback on every frame", cause, rollbacks=True)


def interpreter(game: Game) -> Iterator[Trial]:
    if ENABLED.get() and reachable(game) and not native.missing():
        cause = "compiled and interpreted code differ, which is a fault in retick"
        yield Trial("the interpreter", cause, (), interpret=True)


def single_changes() -> Iterator[Trial]:
    """New processes that each differ from `BASE` in one way, which tells the cause of a difference."""
    for junk in _JUNK:
        cause = "the game depends on something that each process has its own of, such as addresses"
        yield Trial("another process", cause, environment=BASE, junk=junk)
    for seed in "1234":
        cause = "the hash seed: sets of text or enum members have another order in each process"
        yield Trial(f"hash seed {seed}", cause, ("hash",), {"PYTHONHASHSEED": seed})
    if features := cpu_features():
        cause = "numpy gives other results on other processors: ties in its default sort, and float functions"
        environment = BASE | {"NPY_DISABLE_CPU_FEATURES": features}
        yield Trial("numpy without CPU features", cause, ("cpu",), environment)


def combined_changes() -> list[Trial]:
    """All that `single_changes` varies, in fewer processes. A game that passes these needs no more."""
    cause = "the game depends on its process: on addresses, the hash seed or numpy's CPU features"
    kinds = "outside", "address", "hash", "cpu"
    plain_numpy = {"NPY_DISABLE_CPU_FEATURES": features} if (features := cpu_features()) else {}
    return [
        Trial("another process", cause, kinds, {"PYTHONHASHSEED": "1"}),
        Trial("another process", cause, kinds, {"PYTHONHASHSEED": "2"}, _JUNK[0]),
        Trial("another process", cause, kinds, {"PYTHONHASHSEED": "3"}, _JUNK[1]),
        Trial("another process", cause, kinds, {"PYTHONHASHSEED": "4"} | plain_numpy),
    ]


def cold_starts(frames: int) -> Iterator[Trial]:
    """Runs of `COLD_FRAMES` that leave no frame out. Frame 0 is cold in every new process."""
    starts = {*range(1, frames, COLD_FRAMES), *(max(1, round(share * frames)) for share in _COLD_SHARES)}
    for start in sorted(starts):
        age = ("an early", "a middle", "a late")[min(3 * start // max(frames, 1), 2)]
        cause = f"{_HIDDEN}, so a late joiner lacks it"
        yield Trial(f"a cold start from {age} state", cause, environment=BASE, cold=start)
