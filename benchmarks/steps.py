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
from .timing import medians, ratio, row

NOBODY = (0,)


def machine(entities: int, style: str) -> Machine:
    return Machine.start(swarm.game(entities, style), 1, 1)


def columns_of(ours: Machine) -> list[Any]:
    """Copies of the raw x, y, vx and vy."""
    pos, vel = ours.world.discs.col(swarm.Disc.pos), ours.world.discs.col(swarm.Disc.vel)
    return [column.raw.copy() for column in (pos.x, pos.y, vel.x, vel.y)]


def require_equal(ours: Machine, theirs: list[Any]) -> None:
    if not np.array_equal(columns_of(ours), theirs):
        raise SystemExit("the baseline's result differs from retick's")


def columns() -> None:
    ours = machine(10_000, "columns")
    x, y, vx, vy = raw = columns_of(ours)
    side = ours.world.side << 16
    with interpreted():
        times = medians(
            {"ours": lambda: ours.step(0, NOBODY), "raw": lambda: numpy_swarm.step(x, y, vx, vy, side)},
            burst=5,
        )
    require_equal(ours, raw)
    ratio(
        "column step without the compiler against raw numpy, 10,000 entities", times["ours"], times["raw"], 2
    )


def compiled() -> None:
    """All three sizes take turns, so that their times can be compared as well."""
    sizes, cases, pairs = (1000, 10_000, 100_000), {}, []
    for entities in sizes:
        ours = machine(entities, "compiled")
        pairs.append((ours, raw := columns_of(ours)))
        steps = partial(ours.step, 0, NOBODY), c_swarm.stepper(raw, ours.world.side << 16)
        for name, step in zip(("ours", "c"), steps, strict=True):
            cases[f"{name} {entities}"] = partial(_repeat, step, 300_000 // entities)
    times = medians(cases, rounds=41)
    for pair in pairs:
        require_equal(*pair)
    for entities in sizes[1:]:
        pair = (times[f"{name} {entities}"] * entities / 300_000 for name in ("ours", "c"))
        ratio(f"compiled step against C, {entities:,} entities", *pair, 1.5)
    ours, theirs = (times[f"{name} 100000"] / times[f"{name} 1000"] for name in ("ours", "c"))
    result = f"{ours / theirs:.2f}× ({ours:.2f}× against {theirs:.2f}×)"
    row(
        "growth of the time per entity from 1,000 to 100,000, against C's",
        result,
        "≤ 1.25×",
        ours <= 1.25 * theirs,
    )


def _repeat(step: Callable[[], object], count: int) -> None:
    for _ in range(count):
        step()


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
