"""The speed of the swarm's step, and of saving its state."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from retick.examples import swarm
from retick.rollback.history import History
from retick.sim.compiler.entry import interpreted
from retick.sim.machine import Machine

from . import c_swarm, numpy_swarm
from .timing import medians, ratio

NOBODY = (0,)
SIZES = 1000, 10_000, 100_000
SETTLING_FRAMES = 30  # the discs start at random places, so at first far more of them overlap than later


def machine(entities: int, style: str) -> Machine:
    made = Machine.start(swarm.game(entities, style), 1, 1)
    for frame in range(SETTLING_FRAMES):
        made.step(frame, NOBODY)
    return made


def columns_of(ours: Machine) -> list[Any]:
    """Copies of the raw x, y, vx and vy."""
    pos, vel = ours.world.discs.col(swarm.Disc.pos), ours.world.discs.col(swarm.Disc.vel)
    return [column.raw.copy() for column in (pos.x, pos.y, vel.x, vel.y)]


def require_equal(ours: Machine, theirs: list[Any]) -> None:
    if not np.array_equal(columns_of(ours), theirs):
        raise SystemExit("the baseline's result differs from retick's")


def repeated(step: Callable[[], object], count: int) -> Callable[[], None]:
    def run() -> None:
        for _ in range(count):
            step()

    return run


def columns() -> None:
    for entities in SIZES:
        ours = machine(entities, "columns")
        raw = columns_of(ours)
        cases = {
            "ours": partial(ours.step, 0, NOBODY),
            "raw": partial(numpy_swarm.step, *raw, ours.world.side << 16),
        }
        with interpreted():
            times = medians(cases, burst=max(2, 30_000 // entities))
        require_equal(ours, raw)
        ratio(
            f"a column step without the compiler against raw numpy, {entities:,} entities", *times.values(), 2
        )


def compiled() -> None:
    for entities in SIZES:
        ours = machine(entities, "compiled")
        raw = columns_of(ours)
        cases = {"ours": partial(ours.step, 0, NOBODY), "c": c_swarm.stepper(raw, ours.world.side << 16)}
        times = medians(cases, rounds=61, burst=300_000 // entities)
        require_equal(ours, raw)
        ratio(f"a compiled step against C, {entities:,} entities", *times.values(), 1)


def saving() -> None:
    """Both sides keep the last 16 or more states, as any rollback must."""
    ours = machine(10_000, "columns")
    history, source = History(ours.save(), None), memoryview(bytearray(ours.save()))
    ring = [memoryview(bytearray(source)) for _ in range(16)]

    def save() -> None:
        if len(history.recent) >= history.limit:
            history.trim(1 << 60)
        history.recent.append(ours.save())

    def copy() -> None:
        ring.append(ring.pop(0))
        ring[0][:] = source

    times = medians({"ours": save, "copy": copy}, burst=1000)
    ratio("saving a frame against a bare copy, 10,000 entities", times["ours"], times["copy"], 1.5)
