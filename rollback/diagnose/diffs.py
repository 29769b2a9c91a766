"""`diff`: where two states differ, by field."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from enum import Enum
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np
from xxhash import xxh3_64_hexdigest

from ...sim.codec import Malformed
from ...sim.machine import Machine
from ...sim.numbers.arrays import IntArray
from ...sim.schema.declare import whole_number
from ...sim.schema.fields import Field, Kind
from ...sim.schema.forms import Profile
from ...sim.schema.handles import Handle
from ...sim.schema.values import cell_value
from ...sim.storage.arena import FINISHED, HEADER_BYTES, PRESENT, RNG, Arena
from ...sim.storage.pools import SPAWNED, Pool
from ...sim.storage.records import Record
from ...sim.storage.state import State
from ...sim.storage.store import Store
from ...sim.storage.tables import Rowset

_WORDS = {RNG: "ctx.rng", PRESENT: "ctx.present", FINISHED: "ctx.finish"}
_SHOWN_ITEMS = 8
_PIECE_CELLS = 1 << 16


class Difference(NamedTuple):
    """One value that differs, such as `units[7].hp`. A row that one state lacks is None there.

    An `rt.List` differs as a whole: the two values are plain lists.
    """

    path: str
    first: Any
    second: Any

    def describe(self, first: str, second: str) -> str:
        """As a sentence, given where each state is from: "here", "on the host"."""
        start = _common_start(self.first, self.second)
        return f"{self.path} is {_shown(self.first, start)} {first} and {_shown(self.second, start)} {second}"


def _common_start(first: Any, second: Any) -> int:
    """How many items two lists share before they differ."""
    if not (isinstance(first, list) and isinstance(second, list)):
        return 0
    unequal = (at for at, (a, b) in enumerate(zip(first, second, strict=False)) if a != b)
    return next(unequal, min(len(first), len(second)))


def _shown(value: Any, start: int) -> str:
    """A long list is cut down to a few items from `start` on."""
    if value is None:
        return "missing"
    if isinstance(value, Enum):
        return value.name or "0"  # flags with no bit set have no name
    if not isinstance(value, list):
        return str(value) or "empty"
    if max(len(value), start) <= _SHOWN_ITEMS:
        start = 0
    end = start + _SHOWN_ITEMS
    parts = [_shown(item, 0) for item in value[start:end]]
    if start:
        parts.insert(0, f"{start} equal items")
    if end < len(value):
        parts.append(f"{len(value) - end} more")
    return f"[{', '.join(parts)}]"


def _list_in(store: Store, row: int, field: Field, first: int) -> list[Any]:
    lengths, *columns = store._arrays[first : first + len(field.leaves)]
    parts = [places[row, : lengths[row]].tolist() for places in columns]
    return [field.held.from_raws(raws) for raws in zip(*parts, strict=True)]


def _unequal_cells(first: Any, second: Any) -> Iterator[tuple[int, ...]]:
    """In order, and a piece at a time, because the caller may want only a few of millions."""
    a = np.ravel(first)
    b = np.ravel(second)
    for start in range(0, len(a), _PIECE_CELLS):
        piece = slice(start, start + _PIECE_CELLS)
        for at in np.flatnonzero(a[piece] != b[piece]):
            yield tuple(map(int, np.unravel_index(start + at, np.shape(first))))


def _fields(
    record: type[Record], first: Store, ours: int, second: Store, theirs: int
) -> Iterator[Difference]:
    """Where row `ours` of the first store differs from row `theirs` of the second."""
    for path, field, start in record._plain_fields():
        if field.kind is Kind.LIST:
            items = _list_in(first, ours, field, start)
            others = _list_in(second, theirs, field, start)
            if items != others:
                yield Difference(path, items, others)
            continue
        for at in range(start, start + len(field.leaves)):
            leaf = record._leaves[at]
            a = first._arrays[at][ours]
            b = second._arrays[at][theirs]
            for cell in _unequal_cells(a, b):
                index = f"[{', '.join(map(str, cell))}]" if cell else ""
                yield Difference(leaf.path + index, cell_value(leaf, a[cell]), cell_value(leaf, b[cell]))


def _rows(name: str, first: Rowset[Any], second: Rowset[Any]) -> Iterator[Difference]:
    """Rows are matched by handle, and named by their index in the first state."""
    handles = [first._live_handles(), second._live_handles()]
    same_rows = np.array_equal(handles[0], handles[1])
    if same_rows:
        ours = theirs = np.arange(len(handles[0]))
    else:
        _, ours, theirs = np.intersect1d(handles[0], handles[1], assume_unique=True, return_indices=True)
        for side, (store, matched) in enumerate(((first, ours), (second, theirs))):
            for at in np.delete(np.arange(len(handles[side])), matched).tolist():
                row = repr(store.get(Handle(handles[side][at])))
                yield Difference(f"{name}[{at}]", *((None, row) if side else (row, None)))
    unequal = np.zeros(len(ours), bool)
    for a, b in zip(first._arrays, second._arrays, strict=True):
        cells = a[: len(ours)] != b[: len(ours)] if same_rows else a[ours] != b[theirs]
        if cells.any():
            unequal |= cells.any(axis=tuple(range(1, a.ndim)))
    for here, there in zip(ours[unequal].tolist(), theirs[unequal].tolist(), strict=True):
        for found in _fields(first._record, first, here, second, there):
            yield found._replace(path=f"{name}[{here}].{found.path}")
    if isinstance(first, Pool) and isinstance(second, Pool) and len(ours) == len(first) == len(second):
        spawned = first._count[SPAWNED], second._count[SPAWNED]
        if spawned[0] != spawned[1]:
            yield Difference(f"the number of {name} ever spawned", *spawned)


def _profiles(ours: Sequence[Profile], theirs: Sequence[Profile]) -> Iterator[Difference]:
    for seat, (first, second) in enumerate(zip(ours, theirs, strict=True)):
        for name, field in first._fields.items():
            a = getattr(first, name)
            b = getattr(second, name)
            if field.encode(a) == field.encode(b):
                continue
            path = f"ctx.profiles[{seat}].{name}"
            if isinstance(a, IntArray):
                for cell in _unequal_cells(a._data, b._data):
                    index = ", ".join(map(str, cell))
                    yield Difference(f"{path}[{index}]", int(a._data[cell]), int(b._data[cell]))
            elif field.plain and field.limit is not None:
                yield Difference(path, list(a), list(b))
            else:
                yield Difference(path, a, b)


def _head(first: bytes, second: bytes, machine: Machine | None) -> Iterator[Difference]:
    for word, name in _WORDS.items():
        a, b = (int.from_bytes(head[8 * word : 8 * word + 8], "little") for head in (first, second))
        if a != b:
            yield Difference(name, *((f"{n:016x}" for n in (a, b)) if word != FINISHED else (a, b)))
    seats = first[HEADER_BYTES:], second[HEADER_BYTES:]
    if seats[0] == seats[1]:
        return
    found: list[Difference] = []
    if machine:  # a state alone does not know the class of its profiles
        with suppress(Malformed):
            found = list(_profiles(*map(machine.context._profiles_in, seats)))
    yield from found or [Difference("ctx.profiles", *(raw.replace(b"\0", b"") for raw in seats))]


def _differences(first: Any, second: Any) -> Iterator[Difference]:
    """In the game's own part of two states."""
    if not isinstance(first, State):
        a, b = (np.frombuffer(side.save(), np.uint8) for side in (first, second))
        if len(a) != len(b):
            yield Difference("the length of save()", len(a), len(b))
        for at in np.flatnonzero(a[: len(b)] != b[: len(a)]):
            yield Difference(f"save()[{at}]", int(a[at]), int(b[at]))
        return
    yield from _fields(type(first), first._store, 0, second._store, 0)
    for name, ours, theirs in zip(first._containers, first._rowsets, second._rowsets, strict=True):
        yield from _rows(name, ours, theirs)
    yield from _pasts(first._arena, second._arena)


def _pasts(first: Arena[Any], second: Arena[Any]) -> Iterator[Difference]:
    """A past that differs gets one line, with a digest of each side."""
    for ours, theirs in zip(first.layout.blocks, second.layout.blocks, strict=True):
        if ours.ring and theirs.ring:
            a, b = (
                xxh3_64_hexdigest(
                    b"".join(column.over(arena.memory).tobytes() for column in ring.every_column)
                )
                for arena, ring in ((first, ours.ring), (second, theirs.ring))
            )
            if a != b:
                yield Difference(f"the remembered past of {ours.name or 'the state'}", a, b)


def diff(first: Any, second: Any, *, limit: int | None = 100) -> list[Difference]:
    """The values that differ between two states of one game, in the order of the declaration.

    It is empty only if the states are equal. For an existing simulation it gives the bytes that differ.
    """
    if type(first) is not type(second) or not (isinstance(first, State) or hasattr(first, "save")):
        raise TypeError(
            f"diff needs two states of one game, not {type(first).__name__} and {type(second).__name__}"
        )
    count = None if limit is None else whole_number("limit", limit, 1, 1 << 62)
    found = _differences(first, second)
    if isinstance(first, State):
        a, b = (side._arena.view[: side._arena.layout.head_bytes].tobytes() for side in (first, second))
        found = chain(found, _head(a, b, None))
    return list(islice(found, count))


def diff_saved(machine: Machine, first: bytes, second: bytes, limit: int = 100) -> list[Difference]:
    """`diff` for saved bytes."""
    read = machine.layout.reading if machine.layout else machine.restore
    head = _head(first[: machine.head_bytes], second[: machine.head_bytes], machine)
    return list(islice(chain(_differences(read(first), read(second)), head), limit))
