"""Reading, writing, copying and making rows."""

from __future__ import annotations

import copy
import operator
from typing import Any

from ...errors import no_such
from ...schema.fields import Field
from ...schema.leaves import Kind
from ...schema.values import ValueType
from ...storage.pools import Pool
from ...storage.records import Record
from ...storage.tables import Table
from ...subset import declaration_of
from ..backend.ir import Part, known
from ..errors import Unsupported
from ..runtime import lists
from ..types import values as t
from ..types.classes import stored_type
from ..types.descriptors import COLUMNS, row_bytes
from ..types.values import Value, scalar
from . import fields
from .emitter import Emitter
from .fields import column, described, locate
from .rules import rule


def arrays_of(
    e: Emitter, store: Part, pooled: Part, field: Field, cell: ValueType, starts: dict[int, Part], sides: Any
) -> Value:
    """Some columns of a field as an array of numbers, or as the declared class of many such values."""
    stamp = e.usually(pooled, lambda: fields.version(e, store), lambda: 0)
    arrays = [
        Value(
            t.Array(t.cell_leaf(field.leaves[n]), len(sides), fields.tag(field, n)),
            (at, pooled, store, stamp, *sides),
        )
        for n, at in starts.items()
    ]
    if isinstance(stored_type(cell), t.Scalar):
        return arrays[0]
    declaration = declaration_of(cell.cls)
    if declaration is None or declaration.column is None:
        raise Unsupported(f"there is no array of {cell.cls.__name__}; take one of its members")
    return t.struct(declaration.column, arrays, tuple(declaration.members))


def _first_container(row: Value) -> Part:
    """Where the descriptors of a state's or a group's tables and pools start, among the columns."""
    record = row.type.cls
    nested = row.parts[5]
    return len(record._leaves) if hasattr(record, "_arena") else nested - 1


def read_field(e: Emitter, row: Value, name: str) -> Value | None:
    """A field, or one of a state's tables and pools. None if the name is neither."""
    record = row.type.cls
    store, first, _, handle, pooled, _ = row.parts
    containers = getattr(record, "_containers", {})
    if name in containers:
        kind = t.Rowset(Pool if containers[name].rows.pooled else Table, containers[name].record)
        return scalar(
            kind, described(e, store, _first_container(row) + (COLUMNS + list(containers).index(name)))
        )
    field = record._fields.get(name)
    if field is None:
        return None
    index = locate(e, row)
    if field.kind is Kind.RECORD:
        nested = (
            1 + _first_container(row) + field.first_container if hasattr(field.record, "_containers") else 1
        )
        return Value(t.Row(field.record), (store, first + field.first, index, handle, pooled, nested))
    if field.kind is Kind.LIST:
        return Value(t.StoredList(record, name), row.parts)
    if field.kind is Kind.ARRAY:
        starts = {
            n: column(e, row, field.first + n) + index * row_bytes(x) for n, x in enumerate(field.leaves)
        }
        return arrays_of(e, store, pooled, field, field.value, starts, field.leaves[0].shape)
    return Value(stored_type(field.value), fields.load_cells(e, row, field, index, range(len(field.leaves))))


def prepared(e: Emitter, record: Any, name: str, value: Value) -> tuple[Field, Value | list[Part]]:
    """A value for a field: its checked cells, or else what to copy from."""
    field = record._fields.get(name)
    where = f"{record.__name__}.{name}"
    if field is None:
        raise Unsupported(no_such(record.__name__, name, record._fields))
    if field.kind in (Kind.ARRAY, Kind.LIST):
        return field, value
    if field.kind is not Kind.RECORD:
        return field, fields.checked_cells(e, field.value, field.leaves, where, value)
    value = e.ready(value)
    if value.type != t.Row(field.record) or hasattr(field.record, "_containers"):
        raise Unsupported(f"{where}: cannot store {value.type}; use a {field.record.__name__}")
    return field, value


def write(e: Emitter, row: Value, field: Field, value: Value | list[Part]) -> None:
    if not isinstance(value, Value):
        fields.store_cells(e, row, field, locate(e, row), dict(enumerate(value)))
        return
    target = read_field(e, row, field.name)
    assert target
    if field.kind is Kind.RECORD:
        copy_row(e, value, target)
    elif field.kind is Kind.LIST:
        e.call(lists.replace, target, value)
    else:
        e.call(operator.setitem, target, t.const(...), value)


def copy_row(e: Emitter, source: Value, target: Value) -> None:
    e.program.writes = True
    start, end = locate(e, source), locate(e, target)
    for n, leaf in enumerate(target.type.cls._leaves):
        size = row_bytes(leaf)
        e.invoke("move_bytes", column(e, target, n) + end * size, column(e, source, n) + start * size, size)


def fill_defaults(e: Emitter, row: Value) -> None:
    """Give a row that is all zeros its defaults."""
    record = row.type.cls

    def fill(start: Part, leaf: Any, tag: str) -> None:
        size = leaf.dtype.itemsize
        e.repeat(row_bytes(leaf) // size, lambda at: e.store(start, at, leaf.default, tag, size))

    for n, (leaf, tag) in enumerate(zip(record._leaves, fields.tags(record), strict=True)):
        if leaf.default:
            fill(column(e, row, n) + row.parts[2] * row_bytes(leaf), leaf, tag)


def new_row(e: Emitter, record: Any, values: dict[str, Value]) -> Value:
    """A free-standing row, with its descriptor and its cells in scratch memory."""
    size = 8 * (COLUMNS + len(record._leaves))
    offsets = []
    for leaf in record._leaves:
        offsets.append(size)
        size += (row_bytes(leaf) + 7) & -8
    address = e.allocate(size)
    e.invoke("zero_bytes", address, size)
    for n, offset in enumerate(offsets):
        e.store(address, COLUMNS + n, address + offset, None)
    row = Value(t.Row(record), (e.invoke("published", address), 0, 0, 0, 0, 0))
    writes = e.program.writes
    fill_defaults(e, row)
    for name, value in values.items():
        write(e, row, *prepared(e, record, name, value))
    e.program.writes = writes  # none of that changed the state
    return row


@rule(copy.copy)
def _copy(e: Emitter, x: Value) -> Value:
    row = e.ready(x)
    if not isinstance(row.type, t.Row) or hasattr(row.type.cls, "_containers"):
        raise Unsupported(f"in compiled code, copy.copy takes a row, not a {row.type}; use its own copy()")
    made = new_row(e, row.type.cls, {})
    writes = e.program.writes
    copy_row(e, row, made)
    e.program.writes = writes
    return made


@rule(vars(Record)["handle"].fget)
def _handle(e: Emitter, row: Value) -> Value:
    handle = row.parts[3]
    nested = row.parts[5]
    e.require(
        e.ne(handle, 0) & e.eq(nested, 0), lambda: TypeError("only the rows of a table or pool have handles")
    )
    return scalar(t.HANDLE, handle)


def same_row(e: Emitter, a: Value, b: Value) -> Part:
    nested = a.parts[5] | b.parts[5]
    if known(nested) and nested:
        raise Unsupported("nested records are never equal; compare their fields, or the rows that hold them")
    e.require(e.eq(nested, 0), lambda: TypeError("nested records cannot be compared"))
    return e.eq(a.word, b.word) & e.eq(a.parts[3], b.parts[3])
