"""Length and indexing: tuples, lists, ranges, arrays and tables."""

from __future__ import annotations

from dataclasses import replace
from functools import reduce

from ...errors import StaleError
from ...numbers.vec2 import Vec2, Vec2Array
from ...schema.fields import Kind
from ...schema.handles import Handle
from ...storage.pools import Pool
from ..backend.ir import Part, known
from ..runtime import unchecked
from ..types import values as t
from ..types.boundary import FROZEN, store_at
from ..types.unify import lifted, options, unify
from ..types.values import INT, Unsupported, Value, scalar
from . import rows
from .arithmetic import floor_divide, whole
from .emitter import Emitter

_ITEMS, _HEADER = "items", "list"  # tags


def items_of(value: Value) -> list[Value] | None:
    """The items of a sequence whose length is known while compiling."""
    kind = value.type
    if isinstance(kind, t.Const) and (
        issubclass(kind.cls, tuple | Vec2) or kind.cls in (list, dict) or t.is_enum(kind.obj)
    ):
        return list(map(t.const, kind.obj))
    if isinstance(kind, t.Struct) and issubclass(kind.cls, tuple | Vec2):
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
    if isinstance(value.type, t.Const):
        return e.coerce(t.const(tuple(value.type.obj)), t.Span(kind))
    address = e.allocate(8 * kind.width * len(items))
    for at, item in enumerate(items):
        _store_item(e, address, at, e.coerce(item, kind))
    return Value(t.Span(kind), (address, len(items)))


def sequence(e: Emitter, value: Value) -> Value:
    """A value in a form that `length` and `item_at` take."""
    value = e.present(value)
    items = items_of(value)
    value = e.ready(value) if items is None else _as_span(e, value, items)
    if not isinstance(value.type, t.Span | t.List | t.Array | t.Rowset) and value.type.cls not in (
        range,
        Vec2Array,
    ):
        raise Unsupported(f"compiled code cannot index or loop over {value.type}")
    return value


def _store_item(e: Emitter, address: Part, index: Part, item: Value) -> None:
    for at, part in enumerate(item.parts):
        e.store(address, index * len(item.parts) + at, part, _ITEMS)


def _check_fresh(e: Emitter, array: Value) -> None:
    def stale(pool: int) -> Exception:
        return StaleError(f"{store_at(pool)._path} has changed since this column was taken; take it again")

    _, guarded, pool, stamp = array.parts[:4]
    e.require(e.usually(guarded, lambda: e.eq(rows.version(e, pool), stamp), lambda: 1), stale, pool)


def length(e: Emitter, value: Value) -> Part:
    kind = value.type
    if isinstance(kind, t.Rowset):
        return rows.length(e, value)
    if isinstance(kind, t.Array):
        _check_fresh(e, value)
        return value.parts[4]
    if isinstance(kind, t.List):
        return e.load(value.word, 1, _HEADER)
    if kind.cls is range:
        start, stop, step = value.parts
        reach = e.checked("sub", stop, start)
        count = (
            reach if known(step) and step == 1 else 0 - floor_divide(e, e.checked("sub", 0, reach), step)[0]
        )
        return e.select(count > 0, count, 0)
    return length(e, t.members(value)[0]) if kind.cls is Vec2Array else value.parts[1]


def item_at(e: Emitter, value: Value, index: Part) -> Value:
    """An item whose index is in range."""
    kind = value.type
    if isinstance(kind, t.Rowset):
        return rows.row_at(e, value, index)
    if isinstance(kind, t.Array) and kind.ndim > 1:
        stride = reduce(lambda size, side: size * side, value.parts[5:], kind.leaf.dtype.itemsize)
        parts = (value.word + index * stride, *value.parts[1:4], *value.parts[5:])
        return Value(replace(kind, ndim=kind.ndim - 1), parts)
    if isinstance(kind, t.Array):
        cell = rows.load_cell(e, value.word, index, kind.leaf, kind.tag)
        return scalar(INT if kind.leaf.enum else t.leaf_type(kind.leaf), cell)
    if isinstance(kind, t.Span | t.List):
        if kind.item is None:
            e.fail(lambda: IndexError("the list is empty"))
        address, width = (
            value.word if isinstance(kind, t.Span) else e.load(value.word, 0, _HEADER),
            kind.item.width,
        )
        return Value(kind.item, tuple(e.load(address, index * width + at, _ITEMS) for at in range(width)))
    if kind.cls is range:
        return scalar(INT, value.word + index * value.parts[2])
    return Value(t.VEC2, tuple(item_at(e, axis, index).word for axis in t.members(value)))


def _checked_index(e: Emitter, value: Value, key: Value) -> Part:
    if value.type.cls is Pool:
        raise Unsupported("a pool has no indices; loop over it, or use get(handle)")
    if isinstance(value.type, t.Rowset) and Handle in options(key.type):
        advice = "follow a handle with get(handle), not with [handle]"
        if key.type == t.HANDLE:
            raise Unsupported(advice)
        e.require(e.ne(key.parts[1], options(key.type).index(Handle)), lambda: TypeError(advice))
    if key.type.cls is bool and value.type.cls.__name__.endswith("Array"):
        raise Unsupported("an array takes an int as its index, not a bool")
    index = whole(e, key)
    if e.trusted:
        return index
    count = length(e, value)

    def from_the_end() -> Part:
        wrapped = index + count
        e.require(
            e.below(wrapped, count),
            lambda at, n: IndexError(f"there is no item {at} among {n}"),
            index,
            count,
        )
        return wrapped

    return e.usually(e.below(index, count), lambda: index, from_the_end)


def _last_axis(e: Emitter, value: Value, key: Value) -> tuple[Value, Part]:
    """Follow all but the last index of `tiles[y, x]`."""
    value = sequence(e, value)
    keys = items_of(key) if isinstance(value.type, t.Array) and key.type.cls is tuple else None
    *outer, last = keys or [key]
    for part in outer:
        value = sequence(e, item_at(e, value, _checked_index(e, value, part)))
    return value, _checked_index(e, value, last)


def subscript(e: Emitter, value: Value, key: Value) -> Value:
    value = e.usable(value)
    if value.type.cls is Vec2 or t.is_enum(getattr(value.type, "obj", None)):
        raise Unsupported(f"a {value.type} has no indices")
    items, index = items_of(value), getattr(key.type, "obj", None)
    if items is not None and isinstance(index, int) and -len(items) <= index < len(items):
        return items[index]
    return item_at(e, *_last_axis(e, value, key))


def assign_item(e: Emitter, target: Value, key: Value, value: Value) -> None:
    if isinstance(target.type, t.Const):
        raise Unsupported(f"this {target.type} is outside the state, and compiled code cannot change it")
    target, index = _last_axis(e, target, key)
    kind = target.type
    if isinstance(kind, t.List):
        _store_item(e, e.load(target.word, 0, _HEADER), index, _fitted(e, kind, value))
    elif isinstance(kind, t.Rowset) and (value := e.ready(value)).type == t.Row(kind.record):
        rows.copy_row(e, value, rows.row_at(e, target, index))
    elif kind.cls is Vec2Array and (value := e.ready(value)).type == t.VEC2:
        for axis, part in zip(t.members(target), t.members(value), strict=True):
            _store_cell(e, axis, index, part)
    elif isinstance(kind, t.Array) and kind.ndim == 1:
        _store_cell(e, target, index, value)
    else:
        raise Unsupported(f"compiled code cannot store {value.type} as an item of {kind}")


def _store_cell(e: Emitter, array: Value, index: Part, value: Value) -> None:
    kind = array.type
    assert isinstance(kind, t.Array)
    if known(array.word) or kind.tag == FROZEN:
        raise Unsupported("this array is outside the state, and compiled code cannot change it")
    if kind.leaf.kind is Kind.BOOL and e.ready(value).type != t.BOOL:
        raise Unsupported(f"a column of bools cannot store {value.type}")
    e.program.writes |= kind.tag != t.SCRATCH and not e.trusted
    cell = e.ready(value).word if e.trusted else rows.cell_values(e, kind.leaf, "this array", value)[0]
    e.store(array.word, index, cell, kind.tag, kind.leaf.dtype.itemsize)


def copy_array(e: Emitter, array: Value) -> Value:
    kind = array.type
    if not isinstance(kind, t.Array):
        return t.struct(Vec2Array, [copy_array(e, axis) for axis in t.members(array)], ("x", "y"))
    if kind.ndim > 1 or kind.leaf.kind is Kind.BOOL:
        raise Unsupported("compiled code copies only arrays of numbers with one axis")
    count = length(e, array)
    address = e.allocate(8 * count)
    e.repeat(count, lambda at: e.store(address, at, item_at(e, array, at).word, t.SCRATCH))
    leaf = t.FIXEDS if kind.leaf.kind is Kind.FIXED else t.INTS
    return Value(t.Array(leaf, tag=t.SCRATCH), (address, 0, 0, 0, count))


def empty_list(e: Emitter, kind: t.List) -> Value:
    header = e.allocate(24)
    for at in range(3):
        e.store(header, at, 0, _HEADER)
    return scalar(kind, header)


def _fitted(e: Emitter, kind: t.List, value: Value) -> Value:
    item = (
        unify(kind.item, value.type)
        if kind.item
        else lifted(value.type)
        if value.type.cls is not tuple
        else value.type
    )
    if isinstance(item, t.Clash):
        raise Unsupported(f"a list cannot mix {item.first} and {item.second}")
    if isinstance(item, t.Const) and isinstance(item.obj, t.Transient):
        raise Unsupported("a list cannot hold iterators or local functions")
    if item != kind.item:
        kind.item = item
        raise t.Retry
    return e.coerce(value, item)


def append(e: Emitter, target: Value, value: Value) -> Value:
    if not isinstance(target.type, t.List):
        raise Unsupported("this list is outside the state, and compiled code cannot change it")
    item, header, count = _fitted(e, target.type, value), target.word, length(e, target)
    roomy = count < e.load(header, 2, _HEADER)
    e.usually(roomy, lambda: 0, lambda: e.kernel(unchecked.grow_list, header, 8 * item.type.width))
    _store_item(e, e.load(header, 0, _HEADER), count, item)
    e.store(header, 1, count + 1, _HEADER)
    return t.const(None)


def pop(e: Emitter, target: Value) -> Value:
    last = subscript(e, target, t.const(-1))
    if not isinstance(target.type, t.List):
        raise Unsupported("this list is outside the state, and compiled code cannot change it")
    e.store(target.word, 1, length(e, target) - 1, _HEADER)
    return last
