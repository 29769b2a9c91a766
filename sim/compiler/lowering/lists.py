"""The few operations that `runtime/lists.py` builds on, for local lists and for `rt.List` fields.

A local list's header holds the address of its items, their number, and the room for them. A field is a
column of lengths and then the columns of its items, whose unused places are zero.
"""

from __future__ import annotations

from typing import Any

from ...storage.lists import List
from ..backend.ir import Part
from ..errors import Unsupported
from ..runtime import primitives, unchecked
from ..types import values as t
from ..types.classes import stored_type
from ..types.unify import widened
from ..types.values import Value, scalar
from . import fields
from .arithmetic import whole
from .emitter import ITEMS, Emitter
from .rules import rule

_HEADER = "list"  # a tag
_ADDRESS, _COUNT, _ROOM = range(3)


def _field(items: Value) -> Any:
    if not isinstance(items.type, t.StoredList):
        raise Unsupported(f"this {items.type} is outside the state, and compiled code cannot change it")
    return items.type.record._fields[items.type.name]


def _set_header(e: Emitter, header: Part, address: Part, count: Part) -> None:
    for word, part in ((_ADDRESS, address), (_COUNT, count), (_ROOM, count)):
        e.store(header, word, part, _HEADER)


def new(e: Emitter, kind: t.List, address: Part = 0, count: Part = 0) -> Value:
    header = e.allocate(24)
    _set_header(e, header, address, count)
    return scalar(kind, header)


def length(e: Emitter, items: Value) -> Part:
    if isinstance(items.type, t.List):
        return e.load(items.word, _COUNT, _HEADER)
    return fields.load_cells(e, items, _field(items), fields.locate(e, items), range(1))[0]


def load_item(e: Emitter, kind: t.Type, address: Part, index: Part) -> Value:
    first = index * kind.width
    return Value(kind, tuple(e.load(address, first + at if at else first, ITEMS) for at in range(kind.width)))


def _store_item(e: Emitter, address: Part, index: Part, item: Value) -> None:
    first = index * len(item.parts)
    for at, part in enumerate(item.parts):
        e.store(address, first + at if at else first, part, ITEMS)


def _place(e: Emitter, items: Value, index: Part) -> Part:
    return fields.locate(e, items) * _field(items).capacity + index


def item_at(e: Emitter, items: Value, index: Part) -> Value:
    if isinstance(items.type, t.List):
        kind = items.type.held.read()
        if kind is None:
            e.fail(lambda: IndexError("the list is empty"))
        return load_item(e, kind, e.load(items.word, _ADDRESS, _HEADER), index)
    field = _field(items)
    cells = fields.load_cells(e, items, field, _place(e, items, index), range(1, len(field.leaves)))
    return Value(stored_type(field.value), cells)


def _fitted(e: Emitter, kind: t.List, value: Value) -> Value:
    return e.coerce(value, widened(kind.held, value.type, "a list"))


def assign(e: Emitter, items: Value, index: Part, value: Value) -> None:
    if isinstance(items.type, t.List):
        item = _fitted(e, items.type, value)
        _store_item(e, e.load(items.word, _ADDRESS, _HEADER), index, item)
        return
    field = _field(items)
    cells = fields.checked_cells(e, field.value, field.leaves[1:], _path(items), value)
    fields.store_cells(e, items, field, _place(e, items, index), dict(enumerate(cells, 1)))


def _path(items: Value) -> str:
    assert isinstance(items.type, t.StoredList)
    return f"{items.type.record.__name__}.{items.type.name}"


def _set_length(e: Emitter, items: Value, count: Part) -> None:
    if isinstance(items.type, t.List):
        e.store(items.word, _COUNT, count, _HEADER)
    else:
        fields.store_cells(e, items, _field(items), fields.locate(e, items), {0: count})


@rule(list.append)
def append(e: Emitter, items: Value, value: Value, /) -> Value:
    count = length(e, items)
    if isinstance(items.type, t.List):
        size = 8 * _fitted(e, items.type, value).type.width
        roomy = count < e.load(items.word, _ROOM, _HEADER)
        e.usually(roomy, lambda: 0, lambda: e.kernel(unchecked.grow_list, items.word, size))
    else:
        capacity = _field(items).capacity
        path = _path(items)
        e.require(count < capacity, lambda: OverflowError(f"{path} holds at most {capacity} items"))
    assign(e, items, count, value)
    _set_length(e, items, count + 1)
    return t.const(None)


@rule(vars(List)["capacity"].fget)
def _capacity(e: Emitter, items: Value) -> Value:
    return t.const(_field(items).capacity)


@rule(primitives.truncate)
def _truncate(e: Emitter, items: Value, count: Value) -> Value:
    kept = whole(e, count)
    if not isinstance(items.type, t.List):
        field = _field(items)
        first = _place(e, items, kept)
        zeros = dict.fromkeys(range(1, len(field.leaves)), 0)
        e.repeat(length(e, items) - kept, lambda at: fields.store_cells(e, items, field, first + at, zeros))
    _set_length(e, items, kept)
    return t.const(None)


@rule(primitives.expect)
def _expect(e: Emitter, items: Value, item: Value) -> Value:
    assert isinstance(items.type, t.List)
    widened(items.type.held, item.type, "a dict or a set")
    return t.const(None)


@rule(primitives.fill_with_zeros)
def _fill_with_zeros(e: Emitter, items: Value, count: Value) -> Value:
    size = whole(e, count)
    address = e.allocate(8 * size)
    e.invoke("zero_bytes", address, 8 * size)
    _set_header(e, items.word, address, size)
    return t.const(None)


@rule(primitives.twin)
def _twin(e: Emitter, items: Value) -> Value:
    assert isinstance(items.type, t.List)
    count = length(e, items)
    kind = items.type.held.read()
    size = count * (8 * kind.width if kind else 0)
    address = e.allocate(size)
    e.invoke("move_bytes", address, e.load(items.word, _ADDRESS, _HEADER), size)
    return new(e, items.type, address, count)


@rule(primitives.frozen)
def _frozen(e: Emitter, items: Value) -> Value:
    assert isinstance(items.type, t.List)
    kind = items.type.held.read()
    if kind is None:
        return t.const(())
    return Value(t.Span(kind), (e.load(items.word, _ADDRESS, _HEADER), length(e, items)))
