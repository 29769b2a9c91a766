"""A state's fields for the command line: as text, as JSON, and as columns over time."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from enum import Enum
from functools import partial
from typing import Any

import numpy as np
from xxhash import xxh3_64_intdigest

from ..rollback.diagnose.diffs import cell_value
from ..rollback.replay.reel import Reel
from ..sim.errors import no_such
from ..sim.machine import Machine
from ..sim.numbers.arrays import IntArray
from ..sim.numbers.fixed import Fixed
from ..sim.numbers.vec2 import Vec2
from ..sim.storage.pools import Pool
from ..sim.storage.records import Record
from ..sim.storage.state import State
from ..sim.storage.tables import Rowset, Table

_MAX_COLUMNS = 10_000
_PATH = re.compile(r"(\w+)(?:\[(\d+|\*)\])?(?:\.([\w.]+?))?(?:\[([\d,]+)\])?")


def plain(value: Any) -> Any:
    """A value as JSON. A `Fixed` becomes the float that is nearest, which is exact up to ±1.3e11."""
    if isinstance(value, Record):
        return {
            name: plain(getattr(value, name)) for name in (*value._fields, *getattr(value, "_containers", ()))
        }
    if isinstance(value, Table | Pool | Vec2 | IntArray):
        return [plain(item) for item in value]
    if isinstance(value, Fixed | Enum):
        return float(value) if isinstance(value, Fixed) else value.name
    if hasattr(value, "save"):
        return bytes(value.save()).hex()
    return value if isinstance(value, int | str | None) else str(value)


def lines(state: Any) -> Iterator[str]:
    if not isinstance(state, State):
        yield f"save() = {plain(state)}"
        return
    yield from (f"{name} = {getattr(state, name)!r}" for name in state._fields)
    for name in state._containers:
        yield from (f"{name}[{at}] = {row!r}" for at, row in enumerate(getattr(state, name)))


def sampled(reel: Reel, start: int, end: int) -> Iterator[tuple[int, Machine]]:
    """The reel's machine at each state in turn. It stops with an error at a checksum that does not hold."""
    machine, frame = reel.machine, start
    machine.load(reel.saved_at(start))
    yield frame, machine
    while frame < end:
        first, rows, checksum = reel.block(frame)
        for row in rows[frame - first : end - first]:
            machine.step(frame, row)
            frame += 1
            if frame == first + len(rows) and checksum not in (None, xxh3_64_intdigest(machine.save())):
                raise reel.mismatch(frame)
            yield frame, machine


def _cell(store: Any, at: int, row: int, cell: tuple[int, ...]) -> str:
    if isinstance(store, Rowset) and row >= len(store):
        return ""
    value = cell_value(store._leaves[at], store._arrays[at][row][cell])
    return value.name if isinstance(value, Enum) else str(value if isinstance(value, Fixed) else int(value))


def _chosen(state: State, text: str) -> Iterator[tuple[str, Callable[[], str]]]:
    found = _PATH.fullmatch(text)
    if not found or found[1] not in (*state._fields, *state._containers):
        raise ValueError(
            no_such(type(state).__name__, found[1] if found else text, [*state._fields, *state._containers])
        )
    name, index, rest, cell = found.groups()
    if name in state._containers:
        store, wanted = getattr(state, name), rest
        rows = range(store._size) if index in (None, "*") else range(store._size)[int(index) : int(index) + 1]
    else:
        store, wanted, rows, cell = (
            state._store,
            ".".join(filter(None, (name, rest))),
            range(1),
            cell or index,
        )
    for row in rows:
        for at, leaf in enumerate(store._leaves):
            if wanted is None or f"{leaf.path}.".startswith(f"{wanted}."):
                for place in np.ndindex(leaf.shape):
                    if cell in (None, label := ",".join(map(str, place))):
                        path = (
                            f"{name}[{row}]." * (name in state._containers)
                            + leaf.path
                            + f"[{label}]" * bool(place)
                        )
                        yield path, partial(_cell, store, at, row, place)


def columns(state: Any, paths: list[str]) -> dict[str, Callable[[], str]]:
    """For each value that these paths name, what reads it from the live state."""
    if not isinstance(state, State):
        raise ValueError("an existing simulation has no fields to export")
    chosen: dict[str, Callable[[], str]] = {}
    for text in (
        part for path in paths for part in re.split(r",(?![^\[]*\])", "".join(path.split())) if part
    ):
        count = 0
        for count, (name, read) in enumerate(_chosen(state, text.removeprefix("world.")), 1):
            chosen[name] = read
            if count + len(chosen) > 2 * _MAX_COLUMNS:
                raise ValueError(f"an export holds at most {_MAX_COLUMNS:,} columns; name fewer rows")
        if not count:
            raise ValueError(f"{text} names no value of the state; check the row's number and the field")
    return chosen
