"""A state's fields for the command line: as text, as JSON, and as columns over time."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Callable, Iterator
from enum import Enum
from functools import partial
from typing import Any

import numpy as np
from xxhash import xxh3_64_intdigest

from ..rollback.replay.reel import Reel
from ..sim.errors import no_such
from ..sim.machine import Machine
from ..sim.numbers.arrays import FixedArray, IntArray
from ..sim.numbers.fixed import Fixed
from ..sim.numbers.wide import Fine
from ..sim.schema.fields import Kind
from ..sim.schema.values import cell_value
from ..sim.storage.lists import List
from ..sim.storage.pools import Pool
from ..sim.storage.records import Record
from ..sim.storage.state import Group, State
from ..sim.storage.store import Store
from ..sim.storage.tables import Rowset, Table
from ..sim.subset import declaration_of

_MAX_COLUMNS = 10_000
_ROWS = re.compile(r"(?:\[(\d+|\*)\])?(?:\.(.+))?")  # what follows the name of a table or pool
_FIELD = re.compile(r"([\w.]+)(?:\[([\d,]+)\]((?:\.\w+)*))?")

Columns = Iterator[tuple[str, Callable[[], str]]]


def _name(member: Enum) -> str:
    return member.name or "0"  # flags with no bit set have no name


def _by_cell(parts: list[Any]) -> list[Any]:
    """From nested lists for each part of some vectors, to nested lists of vectors."""
    if not isinstance(parts[0], list):
        return parts
    return [_by_cell(list(cell)) for cell in zip(*parts, strict=True)]


def plain(value: Any) -> Any:
    """A value as JSON. A `Fixed` becomes the float that is nearest, which is exact up to ±1.3e11."""
    if isinstance(value, Record):
        names = value._names() if isinstance(value, State | Group) else value._fields
        return {name: plain(getattr(value, name)) for name in names}
    if isinstance(value, Table | Pool | IntArray | FixedArray | List | list):
        return [plain(item) for item in value]
    if isinstance(value, Fixed | Fine):
        return float(value)
    if isinstance(value, Enum):
        return _name(value)
    if declaration := declaration_of(type(value)):
        return _by_cell([plain(getattr(value, name)) for name in declaration.members])
    if callable(getattr(value, "save", None)) and callable(getattr(value, "step", None)):
        return bytes(value.save()).hex()
    if isinstance(value, tuple) and hasattr(value, "_fields"):
        return {name: plain(item) for name, item in zip(value._fields, value, strict=True)}
    if dataclasses.is_dataclass(value):
        return {field.name: plain(getattr(value, field.name)) for field in dataclasses.fields(value)}
    return value if isinstance(value, int | str | None) else str(value)


def lines(state: Any) -> Iterator[str]:
    if not isinstance(state, State):
        yield f"save() = {plain(state)}"
        return
    yield from (f"{name} = {getattr(state, name)!r}" for name in state._fields)
    for name, rows in state._named_rowsets().items():
        yield from (f"{name}[{at}] = {row!r}" for at, row in enumerate(rows))


def sampled(reel: Reel, start: int, end: int) -> Iterator[tuple[int, Machine, bool]]:
    """The reel's machine at each state in turn, and whether the states so far await no checksum.

    It stops with an error at a checksum that does not hold.
    """
    machine = reel.machine
    frame = start
    machine.load(reel.saved_at(start))
    yield frame, machine, frame >= reel.checked_to
    while frame < end:
        first, rows, checksum = reel.block(frame)
        for row in rows[frame - first : end - first]:
            machine.step(frame, row)
            frame += 1
            checked = frame == first + len(rows) and checksum is not None
            if checked and checksum != xxh3_64_intdigest(machine.save()):
                raise reel.mismatch(frame)
            yield frame, machine, checked or frame >= reel.checked_to


def _cell(store: Store, at: int, row: int, cell: tuple[int, ...], length_at: int | None = None) -> str:
    """Empty for a row that a pool lacks, and past the end of a list whose length is in column `length_at`."""
    if isinstance(store, Rowset) and row >= len(store):
        return ""
    if length_at is not None and cell[0] >= store._arrays[length_at][row]:
        return ""
    value = cell_value(store._leaves[at], store._arrays[at][row][cell])
    if isinstance(value, Enum):
        return _name(value)
    return str(value if isinstance(value, Fixed | Fine) else int(value))


def _in_row(record: type[Record], store: Store, row: int, prefix: str, text: str | None) -> Columns:
    """The values of one row that a path such as `hand[2].rank` names. With no path, all of them."""
    wanted = ""
    cell = None
    if text is not None:
        found = _FIELD.fullmatch(text)
        if not found:
            return
        wanted = f"{found[1]}{found[3] or ''}."
        cell = found[2]
    for _, field, first in record._plain_fields():
        for at in range(first, first + len(field.leaves)):
            leaf = record._leaves[at]
            if not f"{leaf.path.replace('[]', '')}.".startswith(wanted):
                continue
            for place in np.ndindex(leaf.shape):
                label = ",".join(map(str, place))
                if cell not in (None, label):
                    continue
                read = partial(_cell, store, at, row, place)
                if field.kind is not Kind.LIST:
                    yield prefix + leaf.path + (f"[{label}]" if place else ""), read
                elif at == first:
                    yield f"len({prefix}{leaf.path})", read
                else:
                    yield prefix + leaf.path.replace("[]", f"[{label}]"), partial(read, length_at=first)


def _in_rows(name: str, rows: Rowset[Any], text: str) -> Columns:
    """The values of a table or pool that the rest of a path, such as `[0].pos`, names."""
    found = _ROWS.fullmatch(text)
    if not found:
        return
    index, rest = found.groups()
    chosen = range(rows._size)
    if index not in (None, "*"):
        chosen = chosen[int(index) : int(index) + 1]
    for row in chosen:
        yield from _in_row(rows._record, rows, row, f"{name}[{row}].", rest)


def _chosen(state: State, text: str) -> Columns:
    head = re.split(r"[.\[]", text)[0]
    if head not in state._names():
        raise ValueError(no_such(type(state).__name__, head, state._names()))
    yield from _in_row(type(state), state._store, 0, "", text)
    for name, rows in state._named_rowsets().items():
        if text.startswith(name):
            yield from _in_rows(name, rows, text.removeprefix(name))
        elif name.startswith(f"{text}."):  # the path names a group
            yield from _in_rows(name, rows, "")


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
