"""Many seeded matches with random faults, on several processes or on a Dask cluster."""

from __future__ import annotations

import multiprocessing
import os
import signal
import sys
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Executor, ProcessPoolExecutor, wait
from contextlib import AbstractContextManager, contextmanager
from functools import cache
from itertools import islice
from typing import Any, Final

from ..extras import extra
from ..sim.errors import NetworkError
from ..sim.game import Game
from .loading import GameName, explain
from .plan import Plan, random_plan, with_some_focus
from .upheavals import random_upheaval
from .virtual import VirtualMatch

_TOTALS = "rollbacks", "stalled_ticks", "substituted_inputs", "repairs", "lost_messages"
_MIGRATION_TOTALS: Final = "host_changes", "forks", "stranded"
_ATTEMPTS = 3
_CONNECT_S = 10
_MAX_WINDOWS_WORKERS = 61  # the most that a process pool can wait for there
Pool = Callable[[], AbstractContextManager[tuple[Executor, int]]]  # an executor, and how many it runs at once


@cache
def _loaded(name: GameName) -> Game:
    return name.load()


def plan_for(game: Game, seed: int, frames: int, migrate: bool) -> Plan:
    return with_some_focus((random_upheaval if migrate else random_plan)(game, seed, frames))


def play(name: GameName, seed: int, frames: int, migrate: bool = False) -> dict[str, Any]:
    """One match's result."""
    try:
        game = _loaded(name)
        report = VirtualMatch(game, plan_for(game, seed, frames, migrate)).run()
    except Exception as error:
        return {"seed": seed, "failures": [explain(error)]}
    totals = {key: sum(peer[key] for peer in report["peers"]) for key in _TOTALS}
    if migrate:
        totals |= {key: report[key] for key in _MIGRATION_TOTALS}
    return {"seed": seed, "failures": report["failures"], "frames": report["frames"], **totals}


def _quiet() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent ends its children
    sys.stdout = sys.stderr


@contextmanager
def local_pool(workers: int | None) -> Iterator[tuple[Executor, int]]:
    count = workers or os.cpu_count() or 1
    if sys.platform == "win32":
        count = min(count, _MAX_WINDOWS_WORKERS)
    executor = ProcessPoolExecutor(count, multiprocessing.get_context("spawn"), _quiet)
    try:
        yield executor, count
    finally:
        for process in list((executor._processes or {}).values()):
            process.kill()
        executor.shutdown(cancel_futures=True)


@contextmanager
def dask_pool(address: str, note: Callable[[str], None]) -> Iterator[tuple[Executor, int]]:
    distributed = extra("distributed", "cluster")
    try:
        client = distributed.Client(address, timeout=_CONNECT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise NetworkError(f"cannot reach a Dask scheduler at {address}: {error}") from None
    with client:
        if not client.nthreads():
            note(f"the scheduler at {address} has no workers; waiting for one: dask worker {address}")
            client.wait_for_workers(1)
        yield client.get_executor(pure=False), max(sum(client.nthreads().values()), 1)


def _batch(
    pool: Pool, name: GameName, seeds: Iterator[int], frames: int, migrate: bool, lost: list[int]
) -> Iterator[dict[str, Any]]:
    """Play until the seeds run out or the pool breaks. The seeds whose worker died go to `lost`."""
    with pool() as (executor, width):
        running: dict[Any, int] = {}
        broken = False
        while True:
            for seed in () if broken else islice(seeds, 2 * width - len(running)):
                try:
                    running[executor.submit(play, name, seed, frames, migrate)] = seed
                except BrokenExecutor:
                    lost.append(seed)
            if not running:
                return
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                seed = running.pop(future)
                if future.cancelled() or future.exception():
                    lost.append(seed)
                    broken = True
                else:
                    yield future.result()


def results(
    pool: Pool, name: GameName, seeds: Iterable[int], frames: int, migrate: bool = False
) -> Iterator[dict[str, Any]]:
    """One result for each seed, in any order. A match whose worker died is played again, by itself."""
    waiting = iter(seeds)
    while True:
        lost: list[int] = []
        yield from _batch(pool, name, waiting, frames, migrate, lost)
        if not lost:
            return
        for seed in lost:
            again = (
                result
                for _ in range(_ATTEMPTS)
                for result in list(_batch(pool, name, iter([seed]), frames, migrate, []))
            )
            yield next(again, {"seed": seed, "failures": [f"its worker died {_ATTEMPTS + 1} times"]})


def summary(found: list[dict[str, Any]]) -> dict[str, int]:
    keys = "frames", *_TOTALS, *(key for key in _MIGRATION_TOTALS if any(key in result for result in found))
    return {key: sum(result.get(key, 0) for result in found) for key in keys}
