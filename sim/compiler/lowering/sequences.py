"""Length and indexing: tuples, lists, ranges, arrays, tables, and declared classes."""

from __future__ import annotations

import operator
from dataclasses import replace
from functools import reduce
from typing import Any

from ...errors import StaleError
from ...numbers.masks import BoolArray
from ...schema.leaves import Kind
from ...storage.pools import Pool
from ..backend.ir import Part, known
from ..errors import Unsupported
from ..runtime import arrays as array_source
from ..runtime import dicts, primitives
from ..runtime import lists as list_source
from ..types import values as t
from ..types.classes import RANGE, class_type
from ..types.descriptors import store_at
from ..types.unify import lifted, options, unify
from ..types.values import INT, Value, scalar
from . import fields, lists, rows, rowsets
from .arithmetic import floor_divide, whole
from .emitter import Emitter
from .protocols import plain_constants, special
from .rules import rule

_LONG_TABLE = 32  # items


def items_of(value: Value) -> list[Value] | None:
    """The items of a sequence whose length is known while compiling."""
    kind = value.type
    if isinstance(kind, t.Const) and (
        issubclass(kind.cls, tuple) or kind.cls in (list, dict) or t.is_enum(kind.obj)
    ):
        return list(map(t.const, kind.obj))
    if isinstance(kind, t.Struct) and issubclass(kind.cls, tuple):
        return t.members(value)
    return None


def common_type(items: list[Value]) -> t.Type:
    kind = reduce(unify, [item.type for item in items] or [INT])
    if isinstance(kind, t.Clash):  # ragged tuples fit only as spans
        kind = reduce(unify, [lifted(item.type) for item in items])
    return kind


def _as_span(e: Emitter, value: Value, items: list[Value]) -> Value:
    kind = common_type(items)
    if isinstance(kind, t.Clash):
        raise Unsupported(f"this sequence mixes {kind.first} and {kind.second}; index it with constants")
    return e.coerce(
        t.const(tuple(value.type.obj)) if isinstance(value.type, t.Const) else value, t.Span(kind)
    )


def _long_table(e: Emitter, value: Value) -> Value | None:
    """A long constant whose items have one class, without a look at each of them."""
    table: Any = getattr(value.type, "obj", None)
    if type(table) not in (tuple, list) or len(table) < _LONG_TABLE or len(set(map(type, table))) > 1:
        return None
    kind = class_type(type(table[0]))
    return e.coerce(value, t.Span(kind, type(table))) if kind else None


def sequence(e: Emitter, value: Value) -> Value:
    """A value in a form that `length` and `item_at` take."""
    value = e.present(value)
    if isinstance(value.type, t.Span | t.List | t.StoredList | t.Array | t.Rowset) or value.type == RANGE:
        return value
    if table := _long_table(e, value):
        return table
    if (items := items_of(value)) is not None:
        return _as_span(e, value, items)
    value = e.ready(value)
    is_declared = special(e, value, "getitem") and not special(e, value, "contains")  # and so not a dict
    if not (isinstance(value.type, t.Array) or is_declared or value.type.cls is range):
        raise Unsupported(f"compiled code cannot index or loop over {value.type}")
    return value


def _stale(pool: int) -> Exception:
    return StaleError(f"{store_at(pool)._path} has changed since this column was taken; take it again")


def length(e: Emitter, value: Value) -> Part:
    kind = value.type
    if isinstance(kind, t.Rowset):
        return rowsets.length(e, value)
    if isinstance(kind, t.Array):
        if kind.tag not in (t.SCRATCH, t.FROZEN):
            _, guarded, pool, stamp = value.parts[:4]
            e.require(
                e.usually(guarded, lambda: e.eq(fields.version(e, pool), stamp), lambda: 1), _stale, pool
            )
        return value.parts[4]
    if isinstance(kind, t.List | t.StoredList):
        return lists.length(e, value)
    if isinstance(kind, t.Span):
        return value.parts[1]
    if kind.cls is range:
        start, stop, step = value.parts
        reach = stop if known(start) and not start else e.checked("sub", stop, start)
        count = (
            reach if known(step) and step == 1 else 0 - floor_divide(e, e.checked("sub", 0, reach), step)[0]
        )
        return e.select(count > 0, count, 0)
    return whole(e, e.call(special(e, value, "len"), value))


def item_at(e: Emitter, value: Value, index: Part) -> Value:
    """An item whose index is in range."""
    kind = value.type
    if isinstance(kind, t.Rowset):
        return rowsets.row_at(e, value, index)
    if isinstance(kind, t.Array) and kind.ndim > 1:
        stride = reduce(operator.mul, value.parts[5:], kind.leaf.dtype.itemsize)
        parts = (value.word + index * stride, *value.parts[1:4], *value.parts[5:])
        return Value(replace(kind, ndim=kind.ndim - 1), parts)
    if isinstance(kind, t.Array):
        cell = fields.load_cell(e, value.word, index, kind.leaf, kind.tag)
        return scalar(t.NUMPY_BOOL if t.is_mask(kind) else t.leaf_type(kind.leaf), cell)
    if isinstance(kind, t.List | t.StoredList):
        return lists.item_at(e, value, index)
    if isinstance(kind, t.Span):
        return lists.load_item(e, kind.item, value.word, index)
    if kind.cls is range:
        start, _, step = value.parts
        return scalar(INT, start + (index if known(step) and step == 1 else index * step))
    return e.call(special(e, value, "getitem"), value, scalar(INT, index))


def _no_item(at: int, count: int) -> Exception:
    return IndexError(f"there is no item {at} among {count}")


def _refuse_class(e: Emitter, key: Value, kind: t.Type, message: str) -> None:
    if kind in options(lifted(key.type)):
        for holds, one in e.alternatives(e.ready(key)):
            if one.type == kind and known(holds):
                raise Unsupported(message)
            if one.type == kind:
                e.require(1 ^ holds, lambda: TypeError(message))


def checked_index(e: Emitter, value: Value, key: Value) -> Part:
    key = e.present(key)
    if value.type.cls is Pool:
        raise Unsupported("a pool has no indices; loop over it, or use get(handle)")
    if isinstance(value.type, t.Rowset):
        _refuse_class(e, key, t.HANDLE, "follow a handle with get(handle), not with [handle]")
    if isinstance(value.type, t.Array):
        _refuse_class(e, key, t.BOOL, "an array takes an int as its index, not a bool")
    index = whole(e, key)
    if e.trusted:
        return index
    count = length(e, value)

    def within(place: Part) -> Part:
        e.require(e.below(place, count), _no_item, index, count)
        return place

    if known(index):
        return within(index + count if index < 0 else index)
    return e.usually(e.below(index, count), lambda: index, lambda: within(index + count))


def _last_axis(e: Emitter, value: Value, key: Value) -> tuple[Value, Part]:
    """Follow all but the last index of `tiles[y, x]`."""
    value = sequence(e, value)
    keys = items_of(key) if isinstance(value.type, t.Array) and issubclass(key.type.cls, tuple) else None
    *outer, last = keys or [key]
    if keys and any(part.type.cls is slice for part in keys):
        raise Unsupported("compiled code slices an array along one axis only; loop over its rows")
    for part in outer:
        value = sequence(e, item_at(e, value, checked_index(e, value, part)))
    return value, checked_index(e, value, last)


def _picks_many(key: Value) -> bool:
    return isinstance(key.type, t.Array) or key.type.cls in (list, slice, type(...))


def _constant_item(e: Emitter, table: Value, key: Value) -> Value:
    entries = getattr(table.type, "obj", {})
    if isinstance(key.type, t.Const) and key.type.cls.__hash__ and key.type.obj in entries:
        return t.checked_const(entries[key.type.obj])
    keys, values = (e.call(part, table) for part in (dict.keys, dict.values))
    return e.call(dicts.look_up, keys, values, key)


def _slice_of(e: Emitter, value: Value, key: Value) -> Value:
    kind = value.type
    if kind.cls is BoolArray:  # which gives a mask of its own, and not a view
        return e.call(array_source.take, value, key)
    if isinstance(kind, t.Array):
        start, stop, _ = e.call(list_source.slice_range, key, scalar(INT, length(e, value))).parts
        if t.members(key)[2].type != t.NONE or kind.ndim > 1:
            raise Unsupported("compiled code slices an array along its one axis, and without a step")
        address = value.word + start * kind.leaf.dtype.itemsize
        return Value(kind, (address, *value.parts[1:4], e.select(stop > start, stop - start, 0)))
    items = items_of(value)
    ends = t.members(key)
    given = [end for end in ends if end.type != t.NONE]
    if items is not None and issubclass(kind.cls, tuple) and plain_constants(*given) is not None:
        bounds = [vars(end.type)["obj"] for end in ends]
        if all(isinstance(bound, int | None) for bound in bounds) and bounds[2] != 0:
            return t.struct(tuple, items[slice(*bounds)])
    if not t.is_list(kind) and not issubclass(kind.cls, tuple):
        raise Unsupported(f"compiled code cannot slice a {kind}; slice a list of it")
    return e.call(list_source.sliced, value, key)


@rule(operator.getitem)
def subscript(e: Emitter, value: Value, key: Value) -> Value:
    return e.each(value, lambda one: _item_of(e, one, key))


def _item_of(e: Emitter, value: Value, key: Value) -> Value:
    kind = value.type
    if method := special(e, value, "getitem"):
        return e.call(method, value, key)
    if kind.cls is dict:
        return _constant_item(e, value, key)
    if isinstance(getattr(kind, "obj", None), type):
        raise Unsupported(f"compiled code cannot index the class {vars(kind)['obj'].__name__}")
    if key.type.cls is slice:
        return _slice_of(e, value, key)
    if isinstance(kind, t.Array | t.Const) and not issubclass(kind.cls, tuple | list):
        keys = items_of(key) if key.type.cls is tuple else None
        if keys and any(isinstance(part.type, t.Array) for part in keys):
            return e.call(
                primitives.each_cell, t.struct(t.Method, (t.const(array_source.cell_at), value)), *keys
            )
        if _picks_many(key):
            return value if key.type.cls is type(...) else e.call(array_source.take, value, key)
    index = getattr(key.type, "obj", None)
    if isinstance(index, int) and (items := items_of(value)) and -len(items) <= index < len(items):
        return items[index]
    return item_at(e, *_last_axis(e, value, key))


@rule(operator.setitem)
def assign_item(e: Emitter, target: Value, key: Value, value: Value) -> Value:
    target = e.present(target)
    kind = target.type
    if isinstance(kind, t.Const | t.Choice):
        raise Unsupported(f"this {kind} is outside the state, and compiled code cannot change it")
    if method := special(e, target, "setitem"):
        e.call(method, target, key, value)
    elif isinstance(kind, t.Array) and _picks_many(key):
        e.call(array_source.put, target, key, value)
    elif t.is_list(kind) and key.type.cls is slice:
        e.call(list_source.assign_slice, target, key, value)
    else:
        _assign_at(e, *_last_axis(e, target, key), value)
    return t.const(None)


def _assign_at(e: Emitter, target: Value, index: Part, value: Value) -> None:
    kind = target.type
    if t.is_list(kind):
        lists.assign(e, target, index, value)
    elif isinstance(kind, t.Rowset) and (value := e.ready(value)).type == t.Row(kind.record):
        rows.copy_row(e, value, rowsets.row_at(e, target, index))
    elif isinstance(kind, t.Array) and kind.ndim == 1:
        _store_cell(e, target, index, value)
    else:
        raise Unsupported(f"compiled code cannot store {value.type} as an item of {kind}")


def _store_cell(e: Emitter, array: Value, index: Part, value: Value) -> None:
    kind = array.type
    assert isinstance(kind, t.Array)
    if kind.tag in (t.FROZEN, t.OUTSIDE):
        raise Unsupported("this array is outside the state, and compiled code cannot change it")
    value = e.ready(value)
    if kind.leaf.kind is Kind.BOOL and value.type not in (t.BOOL, t.NUMPY_BOOL):
        raise Unsupported(f"an array of bools cannot store {value.type}")
    e.program.writes |= kind.tag != t.SCRATCH and not e.trusted
    cell = (
        value.word
        if e.trusted
        else fields.checked_cell(e, kind.leaf, kind.leaf.kind is Kind.FIXED, "this array", value)
    )
    e.store(array.word, index, cell, kind.tag, kind.leaf.dtype.itemsize)


def delete_item(e: Emitter, target: Value, key: Value) -> None:
    target = e.present(target)
    if method := special(e, target, "delitem"):
        e.call(method, target, key)
    elif t.is_list(target.type):
        e.call(list_source.delete_slice if key.type.cls is slice else list_source.pop, target, key)
    else:
        raise Unsupported(
            f"compiled code deletes items of its own lists and dicts, not of this {target.type}"
        )
