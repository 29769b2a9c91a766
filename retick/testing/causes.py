"""Watching a run for what could make it differ: suspect calls, and changes outside the state."""

from __future__ import annotations

import functools
import itertools
import sys
from collections import deque
from contextlib import suppress
from pathlib import Path
from types import FrameType, FunctionType, ModuleType
from typing import Any

import numpy as np

from ..sim.compiler.entry import interpreted
from ..sim.game import Game
from ..sim.numbers.arrays import FixedArray, IntArray
from ..sim.numbers.fixed import Fixed
from ..sim.numbers.quat import Quat
from ..sim.numbers.vectors import Vectors
from .loading import is_library
from .runs import Job

_OUTSIDE = "outside"
_ADDRESS = "address"
_HASH = "hash"
_CPU = "cpu"
_SORTS = "which orders ties differently on each processor; use .argsort() of a retick array"
_CALLS = {
    "random": (_OUTSIDE, "which is not rolled back; use ctx.rng"),
    "time": (_OUTSIDE, "which reads the clock; use ctx.frame"),
    "datetime": (_OUTSIDE, "which reads the clock; use ctx.frame"),
    "urandom": (_OUTSIDE, "which is not rolled back; use ctx.rng"),
    "getpid": (_ADDRESS, "which differs in each process"),
    "id": (_ADDRESS, "which is an address in memory; use a row's handle"),
    "hash": (_HASH, "which differs in each process for text"),
    "argsort": (_CPU, _SORTS),
    "argpartition": (_CPU, _SORTS),
}
_MAX_EVENTS = 300_000
_MAX_ITEMS = 200


def _fingerprint(value: Any, depth: int = 3) -> Any:
    """Something that changes when the value does."""
    if value is None or isinstance(value, int | float | str | bytes | itertools.count):
        return repr(value)
    if isinstance(value, Fixed | Vectors | Quat | FixedArray | IntArray):
        return repr(value)
    if isinstance(value, ModuleType) or not depth or type(value).__module__.startswith("retick"):
        return None
    if isinstance(value, np.ndarray | np.random.Generator):
        return value.tobytes() if isinstance(value, np.ndarray) else repr(value.bit_generator.state)
    if isinstance(value, functools._lru_cache_wrapper):
        return value.cache_info().currsize
    if isinstance(value, dict | list | tuple | set | deque | bytearray):
        items = value.items() if isinstance(value, dict) else value
        return len(value), [_fingerprint(item, depth - 1) for item in itertools.islice(items, _MAX_ITEMS)]
    members = {
        k: v for k, v in getattr(value, "__dict__", {}).items() if not k.startswith("_") and not callable(v)
    }
    return _fingerprint(
        [*members.values(), *(value.__defaults__ or () if isinstance(value, FunctionType) else ())], depth
    )


class _Watcher:
    def __init__(self) -> None:
        self.found: dict[str, str] = {}  # the kind of each suspect
        self._seen: dict[tuple[str, str], Any] = {}
        self._globals: dict[tuple[str, str], dict[str, Any]] = {}  # the module that holds each of those
        self._events = 0

    def _place(self, frame: FrameType) -> str:
        return f"{Path(frame.f_code.co_filename).name}:{frame.f_lineno}"

    def _compare(self, filename: str, name: str, value: object) -> None:
        now = _fingerprint(value)
        if self._seen.setdefault((filename, name), now) != now:
            self.found[
                f"`{name}` in {Path(filename).name} changes during a step, and is not in the state"
            ] = _OUTSIDE

    def look_again(self) -> None:
        """A long run outlasts the watching, but a global that has changed since still shows."""
        for (filename, name), module in self._globals.items():
            with suppress(Exception):
                self._compare(filename, name, module[name])

    def _look(self, frame: FrameType) -> None:
        code = frame.f_code
        file = Path(frame.f_code.co_filename).name
        named = {
            name: frame.f_globals[name] for name in (*code.co_names, code.co_name) if name in frame.f_globals
        }
        for name, value in (named | {name: frame.f_locals.get(name) for name in code.co_freevars}).items():
            self._compare(code.co_filename, name, value)
            if name in named:
                self._globals[code.co_filename, name] = frame.f_globals
            if isinstance(value, set | frozenset) and any(not isinstance(item, int) for item in value):
                kind = _HASH if any(hash(item) != object.__hash__(item) for item in value) else _ADDRESS
                self.found[
                    f"`{name}` in {file} is a set, whose order differs in each process; use a tuple"
                ] = kind

    def __call__(self, frame: FrameType, event: str, function: Any) -> None:
        self._events += 1
        if self._events > _MAX_EVENTS:
            sys.setprofile(None)
        caller: Any = frame if event == "c_call" else frame.f_back
        if event in ("call", "return") and not is_library(frame.f_code.co_filename):
            with suppress(Exception):
                self._look(frame)
        elif event in ("call", "c_call") and caller and not is_library(caller.f_code.co_filename):
            if event == "call":
                module = frame.f_globals.get("__name__", "")
                name = frame.f_code.co_name
            else:
                owner = getattr(function, "__self__", None)
                module = function.__module__ or (owner if isinstance(owner, type) else type(owner)).__module__
                name = function.__name__
            rule = _CALLS.get(module.lstrip("_")) or _CALLS.get(name)
            if rule and not module.startswith("retick"):
                self.found[f"{self._place(caller)} calls {name}(), {rule[1]}"] = rule[0]


def suspects(job: Job, game: Game) -> dict[str, str]:
    """What a run did that a deterministic step does not, each with its kind."""
    watcher = _Watcher()
    before = sys.getprofile()
    with interpreted():
        sys.setprofile(watcher)
        try:
            job.record(game)
        finally:
            sys.setprofile(before)
    watcher.look_again()
    return watcher.found
