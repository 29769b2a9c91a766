"""Noticing calls to the platform's maths library, whose last bits differ between systems.

No second run on this machine can show that, so the calls themselves are watched.
"""

from __future__ import annotations

import cmath
import math
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from types import FrameType
from typing import Any

import numpy as np

from ..sim.game import Game
from .loading import is_library
from .runs import Job

# IEEE 754 fixes the results of the others, such as sqrt, floor and fmod.
_SHARED = "sin cos tan sinh cosh tanh exp log log10 asin acos atan asinh acosh atanh"
_NAMES = {
    math: f"{_SHARED} atan2 cbrt dist erf erfc exp2 expm1 gamma hypot lgamma log1p log2 pow",
    cmath: f"{_SHARED} phase polar rect sqrt",
    np: "sin cos tan sinh cosh tanh exp log log10 arcsin arccos arctan arcsinh arccosh arctanh arctan2 cbrt "
    "exp2 expm1 float_power hypot log1p log2 logaddexp logaddexp2 power",
}
_INEXACT = {
    id(getattr(module, name)): f"{module.__name__}.{name}"
    for module, names in _NAMES.items()
    for name in names.split()
}


class _StandIn:
    """Reports the calls that a profiler does not see: those of numpy, and those made by `map`."""

    def __init__(self, function: Any, report: Callable[[str, FrameType], None]) -> None:
        self._function = function
        self._report = report

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        result = self._function(*arguments, **keywords)
        if np.asarray(result).dtype.kind in "fc":  # numpy's power of integers is exact
            self._report(_INEXACT[id(self._function)], sys._getframe(1))
        return result

    def __getattr__(self, name: str) -> Any:
        return getattr(self._function, name)


@contextmanager
def _stand_ins(report: Callable[[str, FrameType], None]) -> Iterator[None]:
    """Replace the functions in their own modules, and where the author has imported them by name."""
    spaces = [vars(module) for module in _NAMES]
    for module in list(sys.modules.values()):
        space = getattr(module, "__dict__", {})
        if isinstance(file := space.get("__file__"), str) and not is_library(file):
            spaces.append(space)
    replaced = [(s, name, value) for s in spaces for name, value in s.items() if id(value) in _INEXACT]
    for space, name, function in replaced:
        space[name] = _StandIn(function, report)
    try:
        yield
    finally:
        for space, name, function in replaced:
            space[name] = function


def _authors_line(frame: FrameType | None) -> str | None:
    """The author's line that led to a call, unless retick or an import made it for its own ends."""
    while frame and is_library(frame.f_code.co_filename):
        module = frame.f_globals.get("__name__", "")
        if module != __name__ and module.partition(".")[0] in ("retick", "importlib"):
            return None
        frame = frame.f_back
    return frame and f"{Path(frame.f_code.co_filename).name}:{frame.f_lineno}"


def inexact_calls(job: Job, game: Game) -> dict[str, int]:
    """Each line that calls the maths library in this run, with the first state that it helped to make."""
    calls: dict[str, int] = {}
    state = job.origin.frame

    def report(name: str, frame: FrameType) -> None:
        if line := _authors_line(frame):
            calls.setdefault(f"{line} calls {name}()", state)

    def watch(frame: FrameType, event: str, function: Any) -> None:
        if event == "c_call" and id(function) in _INEXACT:
            report(_INEXACT[id(function)], frame)

    before = sys.getprofile()
    with _stand_ins(report):
        sys.setprofile(watch)
        try:
            for reached, _ in job.outcomes(game):
                state = reached + 1
        finally:
            sys.setprofile(before)
    return calls
