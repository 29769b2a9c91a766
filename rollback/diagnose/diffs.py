"""`diff`: where two states differ, by field."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from ...sim.machine import Machine
from ...sim.numbers.fixed import make
from ...sim.schema.declare import whole_number
from ...sim.schema.fields import Kind, Leaf
from ...sim.schema.handles import Handle
from ...sim.storage.arena import FINISHED, HEADER_BYTES, PRESENT, RNG
from ...sim.storage.state import State

_WORDS = {RNG: "ctx.rng", PRESENT: "ctx.present", FINISHED: "ctx.finish"}


class Difference(NamedTuple):
    """One value that differs, such as `units[7].hp`. A row that one state lacks is None there."""

    path: str
    first: Any
    second: Any

    def describe(self, first: str, second: str) -> str:
        """As a sentence, given where each state is from: "here", "on the host"."""
        a, b = ("missing" if value is None else getattr(value, "name", value) for value in self[1:])
        return f"{self.path} is {a} {first} and {b} {second}"


def cell_value(leaf: Leaf, raw: Any) -> Any:
    """What a step sees in a cell."""
    kinds: dict[Kind, Any] = {Kind.FIXED: make, Kind.VEC2: make, Kind.BOOL: bool, Kind.HANDLE: Handle}
    return (leaf.enum or kinds.get(leaf.kind, int))(int(raw))


def _rows(name: str, first: Any, second: Any) -> Iterator[Difference]:
    """Rows are matched by handle, and named by their index in the first state."""
    handles = [store._live_handles() if name else np.zeros(1, np.int64) for store in (first, second)]
    _, ours, theirs = np.intersect1d(handles[0], handles[1], assume_unique=True, return_indices=True)
    for side, store in enumerate((first, second)):
        for at in np.flatnonzero(~np.isin(handles[side], handles[1 - side])).tolist():
            row = repr(store.get(Handle(handles[side][at])))
            yield Difference(f"{name}[{at}]", *((None, row) if side else (row, None)))
    unequal = [a[ours] != b[theirs] for a, b in zip(first._arrays, second._arrays, strict=True)]
    anywhere = np.zeros(len(ours), bool)
    for cells in unequal:
        anywhere |= cells.any(axis=tuple(range(1, cells.ndim)))
    for at in np.flatnonzero(anywhere).tolist():
        for leaf, cells, a, b in zip(first._leaves, unequal, first._arrays, second._arrays, strict=True):
            for cell in map(tuple, np.argwhere(cells[at])):
                path = (
                    f"{name}[{ours[at]}]." * bool(name)
                    + leaf.path
                    + f"[{', '.join(map(str, cell))}]" * bool(cell)
                )
                yield Difference(
                    path, cell_value(leaf, a[ours[at]][cell]), cell_value(leaf, b[theirs[at]][cell])
                )
    if hasattr(first, "_count") and len(ours) == len(first) == len(second) and first._count != second._count:
        yield Difference(f"the number of {name} ever spawned", first._count[-1], second._count[-1])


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
    yield from _rows("", first._store, second._store)
    for name in first._containers:
        yield from _rows(name, getattr(first, name), getattr(second, name))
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
