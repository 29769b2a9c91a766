"""The cells of a row: where they are, and the checks on what goes into them."""

from __future__ import annotations

from enum import IntFlag
from typing import Any

from ...errors import StaleError
from ...numbers.fixed import Fixed
from ...schema.fields import Field
from ...schema.leaves import Kind, Leaf
from ...schema.values import ValueType
from ...storage.pools import LIVE, SPAWNED, USED
from ..backend.ir import CONSTANT, Part
from ..errors import Unsupported
from ..runtime import unchecked
from ..types import values as t
from ..types.classes import stored_type
from ..types.descriptors import COLUMNS, COUNTERS, IDS, store_at
from ..types.values import Value
from .arithmetic import declared_bits, raw, whole
from .emitter import Emitter

POOL = "pool"  # the tag of counters and handles


def described(e: Emitter, store: Part, word: Part) -> Part:
    return e.load(store, word, CONSTANT)


def counter(e: Emitter, pool: Part, which: int) -> Part:
    return e.load(described(e, pool, COUNTERS), which, POOL)


def handle_at(e: Emitter, pool: Part, index: Part) -> Part:
    return e.load(described(e, pool, IDS), index, POOL)


def version(e: Emitter, pool: Part) -> Part:
    """It grows whenever a row is spawned, killed or moved."""
    return 4 * counter(e, pool, SPAWNED) - counter(e, pool, LIVE) - counter(e, pool, USED)


def _killed(pool: int) -> Exception:
    return StaleError(
        f"{store_at(pool)._path}: this row was killed; keep a handle, and check it with get(handle)"
    )


def locate(e: Emitter, row: Value) -> Part:
    """A row's index now: a pool's rows move up when earlier ones are killed."""
    store, _, index, handle, pooled, _ = row.parts
    if e.trusted:  # which keeps no row across a kill
        return index

    def search() -> Part:
        at = e.kernel(unchecked.find, store, handle)
        e.require(at >= 0, _killed, store)
        return at

    def in_pool() -> Part:
        return e.usually(e.eq(handle_at(e, store, index), handle), lambda: index, search)

    return e.usually(pooled, in_pool, lambda: index)


def column(e: Emitter, row: Value, number: int) -> Part:
    """The address of one of the columns of a row's record."""
    return described(e, row.word, row.parts[1] + (COLUMNS + number))


def tag(field: Field, part: int) -> str:
    """Every cell belongs to one declared field, however its record is nested or inherited."""
    return f"{id(field)} {part}"


def tags(record: Any) -> list[str]:
    """The tag of each column of a record."""
    found: list[str] = []
    for field in record._fields.values():
        nested = field.kind is Kind.RECORD
        found += tags(field.record) if nested else [tag(field, n) for n in range(len(field.leaves))]
    return found


def load_cell(e: Emitter, address: Part, index: Part, leaf: Leaf, tag: str | None) -> Part:
    return e.load(address, index, tag, leaf.dtype.itemsize, leaf.dtype.kind == "i")


def load_cells(e: Emitter, row: Value, field: Field, index: Part, parts: range) -> tuple[Part, ...]:
    return tuple(
        load_cell(e, column(e, row, field.first + n), index, field.leaves[n], tag(field, n)) for n in parts
    )


def store_cells(e: Emitter, row: Value, field: Field, index: Part, cells: dict[int, Part]) -> None:
    e.program.writes = True
    for n, cell in cells.items():
        e.store(column(e, row, field.first + n), index, cell, tag(field, n), field.leaves[n].dtype.itemsize)


def is_member(e: Emitter, number: Part, enum: Any) -> Part:
    if issubclass(enum, IntFlag):
        return e.eq(number & ~declared_bits(enum), 0)
    found: Part = 0
    for member in enum.__members__.values():
        found |= e.eq(number, int(member))
    return found


def checked_cell(e: Emitter, leaf: Leaf, is_fixed: bool, where: str, value: Value) -> Part:
    """A number as the integer to store."""
    value = e.ready(value)
    if isinstance(value.type, t.Numpy):
        value = t.scalar(t.INT, value.word)
    if not t.is_number(value.type):
        raise Unsupported(f"{where}: cannot store {value.type}; the field holds {leaf.describe()}")
    if is_fixed:
        return raw(e, value)
    if value.type == t.FIXED:
        raise Unsupported(f"{where}: cannot store a Fixed; use rt.floor or rt.round, or declare it as Fixed")
    number = whole(e, value)
    always_fits = value.type == t.BOOL if leaf.kind is Kind.BOOL else value.type.cls is leaf.enum
    if (leaf.limited or leaf.enum) and (not always_fits or issubclass(value.type.cls, IntFlag)):
        fits = is_member(e, number, leaf.enum) if leaf.enum else (number >= leaf.low) & (number <= leaf.high)
        e.require(fits, lambda wrong: leaf.refusal(where, wrong), number)
    return number


def checked_cells(
    e: Emitter, kind: ValueType, leaves: tuple[Leaf, ...], where: str, value: Value
) -> list[Part]:
    """A value as the integers to store, one for each of these columns."""
    wanted = stored_type(kind)
    if isinstance(wanted, t.Scalar):
        return [checked_cell(e, leaves[0], kind.cls is Fixed, where, value)]
    value = e.ready(value)
    if value.type.cls is not kind.cls:
        raise Unsupported(f"{where}: cannot store {value.type}; the field holds {wanted}")
    if not kind.members:
        return list(e.coerce(value, wanted).parts)
    cells: list[Part] = []
    for (name, inner), member in zip(kind.members, t.members(value), strict=True):
        cells += checked_cells(e, inner, leaves[len(cells) :], f"{where}.{name}", member)
    return cells
