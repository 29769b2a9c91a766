"""How each kind of field is read from a row, and written to it."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from ..numbers.fixed import Fixed
from ..numbers.vec2 import Vec2
from ..numbers.vec3 import Vec3, raws_of, vector3
from ..schema.fields import Field, Kind
from ..schema.handles import Handle
from .lists import List
from .swaps import before_copy

if TYPE_CHECKING:
    from .records import Record

Accessors = tuple[Callable[["Record"], Any], Callable[["Record", Any], None]]
_new = object.__new__


def accessors(field: Field) -> Accessors:
    """A field's getter and setter. Those of the commonest types do their usual work without a call."""
    if field.kind is Kind.RECORD:
        return _of_record(field)
    if field.kind is Kind.ARRAY:
        return _of_array(field)
    if field.kind is Kind.LIST:
        return _of_list(field)
    if field.held.cls is Fixed:
        return _of_fixed(field)
    if field.held.cls is Vec2:
        return _of_vec2(field)
    if field.held.cls is Vec3:
        return _of_vec3(field)
    if field.kind in (Kind.INT, Kind.BOOL, Kind.HANDLE, Kind.ENUM):
        return _of_integer(field)
    return _of_any_value(field)


def copy_row(source: Record, target: Record) -> None:
    """Give one row the values of another of its class."""
    start = source._locate()
    end = target._locate()
    if not target._gate.is_open:
        raise target._store._refusal(target._path())
    for at in range(len(target._leaves)):
        target._cells[at][end] = source._cells[at][start]


def _writable(row: Record, field: Field) -> str:
    """The field's path, or an error if the row is killed or read-only."""
    row._locate()
    where = row._path(field.name)
    if not row._gate.is_open:
        raise row._store._refusal(where)
    return where


def _store_checked(row: Record, field: Field, value: object) -> None:
    """The general write of a value: converts what it can, and explains what it cannot."""
    raws = field.held.to_raws(_writable(row, field), value)
    for at, raw in enumerate(raws, field.first):
        row._cells[at][row._index] = raw


def _of_any_value(field: Field) -> Accessors:
    columns = slice(field.first, field.first + len(field.leaves))
    from_raws = field.held.from_raws

    def read(row: Record) -> Any:
        index = row._locate()
        return from_raws([cells[index] for cells in row._cells[columns]])

    def write(row: Record, value: Any) -> None:
        _store_checked(row, field, value)

    return read, write


def _of_fixed(field: Field) -> Accessors:
    at = field.first

    def read(row: Record) -> Fixed:
        out = _new(Fixed)
        out._raw = row._cells[at][row._locate() if row._pooled else row._index]
        return out

    def write(row: Record, value: Any) -> None:
        if type(value) is Fixed and row._gate.is_open:
            row._cells[at][row._locate() if row._pooled else row._index] = value._raw
        else:
            _store_checked(row, field, value)

    return read, write


def _of_vec2(field: Field) -> Accessors:
    at = field.first

    def read(row: Record) -> Vec2:
        cells = row._cells
        index = row._locate() if row._pooled else row._index
        out = _new(Vec2)
        out._x = cells[at][index]
        out._y = cells[at + 1][index]
        return out

    def write(row: Record, value: Any) -> None:
        if type(value) is Vec2 and row._gate.is_open:
            cells = row._cells
            index = row._locate() if row._pooled else row._index
            cells[at][index] = value._x
            cells[at + 1][index] = value._y
        else:
            _store_checked(row, field, value)

    return read, write


def _of_vec3(field: Field) -> Accessors:
    at = field.first

    def read(row: Record) -> Vec3:
        cells = row._cells
        index = row._locate() if row._pooled else row._index
        return vector3(cells[at][index], cells[at + 1][index], cells[at + 2][index])

    def write(row: Record, value: Any) -> None:
        if type(value) is Vec3 and row._gate.is_open:
            cells = row._cells
            index = row._locate() if row._pooled else row._index
            cells[at][index], cells[at + 1][index], cells[at + 2][index] = raws_of(value)
        else:
            _store_checked(row, field, value)

    return read, write


def _of_integer(field: Field) -> Accessors:
    """For an int, a bool, a handle or the member of an `IntEnum`."""
    at = field.first
    exact: Any = field.held.cls
    leaf = field.leaves[0]
    low, high = leaf.low, leaf.high

    def read(row: Record) -> Any:
        return row._cells[at][row._locate() if row._pooled else row._index]

    def write(row: Record, value: Any) -> None:
        if type(value) is exact and low <= value <= high and row._gate.is_open:
            row._cells[at][row._locate() if row._pooled else row._index] = value
        else:
            _store_checked(row, field, value)

    if exact in (int, bool):
        return read, write
    wrap = Handle if leaf.enum is None else leaf.enum._value2member_map_.__getitem__
    return (lambda row: wrap(read(row))), write


def _of_array(field: Field) -> Accessors:
    cell = field.held

    def read(row: Record) -> Any:
        return row._store._column(cell, row._first + field.first, row._locate())

    def write(row: Record, value: Any) -> None:
        _writable(row, field)
        before_copy(value, row, field)
        read(row)[...] = value

    return read, write


def _of_list(field: Field) -> Accessors:
    def read(row: Record) -> List[Any]:
        row._locate()
        return List._view(row, field)

    def write(row: Record, items: Any) -> None:
        before_copy(items, row, field)
        read(row)._assign(items)

    return read, write


def _of_record(field: Field) -> Accessors:
    at = field.first

    def read(row: Record) -> Record:
        inner: Record = field.record._view(row._store, row._locate(), row._handle, row._pooled)
        inner._cells = row._cells[at:]
        inner._first = row._first + at
        inner._prefix = f"{row._prefix}.{field.name}"
        return inner

    def write(row: Record, value: Any) -> None:
        where = _writable(row, field)
        if type(value) is not field.record:
            raise TypeError(f"{where}: cannot store {type(value).__name__}; use a {field.record.__name__}")
        before_copy(value, row, field)
        copy_row(value, read(row))

    def read_group(world: Record) -> Record:
        group: Any = read(world)
        group._first_container = field.first_container
        return group  # type: ignore[no-any-return]

    def refuse_group(world: Record, value: Any) -> None:
        raise TypeError(f"{world._path(field.name)} owns tables or pools, and cannot be replaced")

    return (read_group, refuse_group) if hasattr(field.record, "_containers") else (read, write)
