"""`diff`: where two states differ, by field."""

from __future__ import annotations

from collections.abc import Iterator
from enum import Enum
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from ...sim.machine import Machine
from ...sim.schema.declare import whole_number
from ...sim.schema.fields import Field, Kind
from ...sim.schema.handles import Handle
from ...sim.schema.values import cell_value
from ...sim.storage.arena import FINISHED, HEADER_BYTES, PRESENT, RNG
from ...sim.storage.pools import SPAWNED, Pool
from ...sim.storage.records import Record
from ...sim.storage.state import State
from ...sim.storage.store import Store
from ...sim.storage.tables import Rowset

_WORDS = {RNG: "ctx.rng", PRESENT: "ctx.present", FINISHED: "ctx.finish"}
_SHOWN_ITEMS = 8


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
        return str(value)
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
            for cell in map(tuple, np.argwhere(a != b)):
                index = f"[{', '.join(map(str, cell))}]" if cell else ""
                yield Difference(leaf.path + index, cell_value(leaf, a[cell]), cell_value(leaf, b[cell]))


def _rows(name: str, first: Rowset[Any], second: Rowset[Any]) -> Iterator[Difference]:
    """Rows are matched by handle, and named by their index in the first state."""
    handles = [first._live_handles(), second._live_handles()]
    _, ours, theirs = np.intersect1d(handles[0], handles[1], assume_unique=True, return_indices=True)
    for side, store in enumerate((first, second)):
        for at in np.flatnonzero(~np.isin(handles[side], handles[1 - side])).tolist():
            row = repr(store.get(Handle(handles[side][at])))
            yield Difference(f"{name}[{at}]", *((None, row) if side else (row, None)))
    unequal = np.zeros(len(ours), bool)
    for a, b in zip(first._arrays, second._arrays, strict=True):
        unequal |= (a[ours] != b[theirs]).any(axis=tuple(range(1, a.ndim)))
    for here, there in zip(ours[unequal].tolist(), theirs[unequal].tolist(), strict=True):
        for found in _fields(first._record, first, here, second, there):
            yield found._replace(path=f"{name}[{here}].{found.path}")
    if isinstance(first, Pool) and isinstance(second, Pool) and len(ours) == len(first) == len(second):
        spawned = first._count[SPAWNED], second._count[SPAWNED]
        if spawned[0] != spawned[1]:
            yield Difference(f"the number of {name} ever spawned", *spawned)


def _head(first: bytes, second: bytes) -> Iterator[Difference]:
    for word, name in _WORDS.items():
        a, b = (int.from_bytes(head[8 * word : 8 * word + 8], "little") for head in (first, second))
        if a != b:
            yield Difference(name, *((f"{n:016x}" for n in (a, b)) if word != FINISHED else (a, b)))
    if first[HEADER_BYTES:] != second[HEADER_BYTES:]:
        yield Difference(
            "ctx.profiles", *(head[HEADER_BYTES:].replace(b"\0", b"") for head in (first, second))
        )


def _differences(first: Any, second: Any) -> Iterator[Difference]:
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
    yield from _head(
        *(side._arena.view[: side._arena.layout.head_bytes].tobytes() for side in (first, second))
    )


def diff(first: Any, second: Any, *, limit: int | None = 100) -> list[Difference]:
    """The values that differ between two states of one game, in the order of the declaration.

    It is empty only if the states are equal. For an existing simulation it gives the bytes that differ.
    """
    if type(first) is not type(second) or not (isinstance(first, State) or hasattr(first, "save")):
        raise TypeError(
            f"diff needs two states of one game, not {type(first).__name__} and {type(second).__name__}"
        )
    count = None if limit is None else whole_number("limit", limit, 1, 1 << 62)
    return list(islice(_differences(first, second), count))


def diff_saved(machine: Machine, first: bytes, second: bytes, limit: int = 100) -> list[Difference]:
    """`diff` for saved bytes."""
    found = diff(machine.restore(first), machine.restore(second), limit=limit)
    return found or list(_head(first[: machine.head_bytes], second[: machine.head_bytes]))
