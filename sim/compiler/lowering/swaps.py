"""The check of `storage/swaps.py`: one statement must not store a live value that it has overwritten."""

from __future__ import annotations

from ...subset import declaration_of
from ..backend.ir import Part
from ..types import values as t
from ..types.descriptors import row_bytes
from ..types.values import Value
from .emitter import Emitter
from .fields import column, locate

_MESSAGE = (
    "this assignment has already overwritten the value, which is a live view of the state; "
    "to swap, assign copies: copy.copy(row), or .copy() of an array or a list"
)


def _memory_of(e: Emitter, value: Value) -> list[tuple[Part, Part]]:
    """The address and the size of each run of cells that a row, a list or an array reads."""
    kind = value.type
    if isinstance(kind, t.Maybe):
        return _memory_of(e, e.usable(value)) if isinstance(kind.inner, t.Row) else []
    if isinstance(kind, t.Array):
        size = kind.leaf.dtype.itemsize
        for side in value.parts[4:]:
            size = side * size
        return [(value.word, size)]
    if isinstance(kind, t.Struct) and declaration_of(kind.cls):
        return [run for member in t.members(value) for run in _memory_of(e, member)]
    if isinstance(kind, t.StoredList):
        field = kind.record._fields[kind.name]
        leaves = enumerate(field.leaves, field.first)
    elif isinstance(kind, t.Row):
        leaves = enumerate(kind.cls._leaves)
    else:
        return []
    index = locate(e, value)
    return [(column(e, value, n) + index * row_bytes(leaf), row_bytes(leaf)) for n, leaf in leaves]


def check(e: Emitter, value: Value, earlier: list[tuple[Value, Value]]) -> None:
    """`earlier` holds each live target of the statement so far, with what was stored in it."""
    source = _memory_of(e, value) if earlier else []
    for target, stored in earlier if source else ():
        written = _memory_of(e, target)
        read = _memory_of(e, stored)
        onto_itself: Part = len(written) == len(read)
        for (address, size), (other, other_size) in zip(written, read, strict=False):
            onto_itself &= e.eq(address, other) & e.eq(size, other_size)
        overlaps: Part = 0
        for address, size in written:
            for other, other_size in source:
                overlaps |= (address < other + other_size) & (other < address + size)
        e.require(onto_itself | e.eq(overlaps, 0), lambda: TypeError(_MESSAGE))
