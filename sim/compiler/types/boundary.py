"""Python objects as compiled values, and back."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Iterator
from types import NoneType, UnionType
from typing import Any, Union, get_args, get_origin
from weakref import WeakValueDictionary

import numpy as np

from ...context import Context
from ...errors import float_refused, is_float
from ...game import Game
from ...geometry.grid import Grid
from ...numbers.arrays import FixedArray, IntArray
from ...numbers.fixed import RAW_MAX, RAW_MIN, Fixed, make
from ...numbers.masks import BoolArray
from ...numbers.rng import Random
from ...numbers.vec2 import Vec2, Vec2Array, vector, vectors
from ...schema.fields import Kind, Leaf
from ...schema.forms import Form
from ...schema.handles import Handle
from ...schema.inputs import Input
from ...storage.pools import LIVE, SPAWNED, USED, Pool
from ...storage.records import Record
from ...storage.store import Store
from ...storage.tables import Table
from ..backend.memory import address_of, words_at
from ..entry import Mismatch
from . import values as t

# A descriptor tells compiled code where a store is. After these words comes the address of each column,
# and after a state's columns, the descriptor of each of its tables and pools.
SIZE, TAG, COUNTERS, IDS, ROOM, LEAVES, ROW_BYTES, COLUMNS = range(8)

FROZEN = "frozen"  # the tag of the arrays of settings
RANDOM = t.Struct(Random, (t.INT,), ("_address",))
GRID = t.Struct(Grid, (t.INT,), ("_address",))
RANGE = t.Struct(range, (t.INT,) * 3, ("start", "stop", "step"))
_ANY_INT = t.Whole((int, bool, Handle))
_stores: WeakValueDictionary[int, Store] = WeakValueDictionary()


def descriptor(store: Any) -> int:
    """The address of a store's descriptor, which lasts as long as the store."""
    if store._descriptor is None:
        sizes = np.array([leaf.dtype.itemsize * math.prod(leaf.shape) for leaf in store._leaves], np.int64)
        words = [
            getattr(store, "_size", 1),
            getattr(store, "_tag", 0),
            0,
            0,
            0,
            len(sizes),
            address_of(sizes),
        ]
        if isinstance(store, Pool):
            words[COUNTERS : ROOM + 1] = *map(address_of, (store._counters, store._id_array)), len(store._ids)
        table = np.array(
            [*words, *map(address_of, store._arrays), *map(descriptor, store._rowsets)], np.int64
        )
        store._descriptor = address_of(table), table, sizes
        _stores[store._descriptor[0]] = store
    address: int = store._descriptor[0]
    return address


def store_at(address: int) -> Any:
    return _stores[address]


def field_names(cls: Any) -> tuple[str, ...] | None:
    """The members of a named tuple or a frozen dataclass. None for other classes."""
    if issubclass(cls, tuple):
        return getattr(cls, "_fields", None)
    if dataclasses.is_dataclass(cls) and cls.__dataclass_params__.frozen:  # type: ignore[union-attr]
        return tuple(field.name for field in dataclasses.fields(cls))
    return None


def _field_type(leaf: Leaf) -> t.Type:
    return t.VEC2 if leaf.kind is Kind.VEC2 else t.leaf_type(leaf)


def input_type(cls: type[Input]) -> t.Struct:
    """A pad, without its commands."""
    return t.Struct(
        cls, tuple(_field_type(field.leaves[0]) for field in cls._fields.values()), tuple(cls._fields)
    )


def form_type(cls: type[Form]) -> t.Struct:
    """Settings or a profile, without its text."""
    items: dict[str, t.Type] = {}
    for name, field in cls._fields.items():
        if field.plain:
            leaf = field.plain.leaves[0]
            item = t.Array(t.INTS, len(leaf.shape), FROZEN) if leaf.shape else _field_type(leaf)
            items[name] = t.Span(item) if field.limit else item
    return t.Struct(cls, tuple(items.values()), tuple(items))


def context_type(settings: type[Form], profile: type[Form]) -> t.Struct:
    seats, picks = t.Span(t.INT), t.Span(form_type(profile))
    names = "frame", "fps", "players", "present", "joined", "left", "settings", "profiles", "rng"
    return t.Struct(
        Context, (t.INT, t.INT, t.INT, seats, seats, seats, form_type(settings), picks, RANDOM), names
    )


def class_type(cls: Any) -> t.Type | None:
    """The type of every instance of a class, if they all have the same."""
    if cls in (int, bool, Fixed, Handle) or t.is_enum(cls):
        return t.Scalar(cls)
    if issubclass(cls, Record | Input):
        return t.Row(cls) if issubclass(cls, Record) else input_type(cls)
    if issubclass(cls, Form):
        return form_type(cls)
    return {Vec2: t.VEC2, Random: RANDOM, Grid: GRID, range: RANGE}.get(cls)


def annotated_type(game: Game, annotation: Any) -> t.Type | None:
    """The type for an annotation, if that says enough. A `Fixed` parameter takes an int too."""
    cls, inner = get_origin(annotation) or annotation, get_args(annotation)
    if cls is Context:
        return context_type(game.settings, game.profile)
    if cls is tuple:
        items: list[Any] = [annotated_type(game, item) for item in inner if item is not ...]
        if not items or None in items:
            return None
        return t.Span(items[0]) if ... in inner else t.Struct(tuple, tuple(items))
    if cls in (Union, UnionType):
        kinds = {annotated_type(game, item) for item in inner if item is not NoneType}
        kind = t.NUMBER if kinds == {t.NUMBER, _ANY_INT} else kinds.pop() if len(kinds) == 1 else None
        return t.Maybe(kind, t.NONE) if kind and NoneType in inner else kind
    if cls in (Table, Pool):
        return t.Rowset(cls, inner[0]) if inner else None
    if not isinstance(cls, type) or cls in (Record, Input):
        return None
    numbers = t.Array(t.FIXEDS)
    points = t.Struct(Vec2Array, (numbers, numbers), ("x", "y"))
    plain: dict[type, t.Type] = {
        int: _ANY_INT,
        Fixed: t.NUMBER,
        IntArray: t.Array(t.INTS),
        FixedArray: numbers,
        Vec2Array: points,
    }
    return plain.get(cls) or class_type(cls)


def _leaf_of(array: Any) -> Leaf:
    leaf = getattr(array._guard, "_leaf", None)
    return t.cell_leaf(leaf) if leaf else t.FIXEDS if type(array) is FixedArray else t.INTS


def type_of(obj: Any, *, literal: bool = False) -> t.Type:
    """The type of an object. Only a literal may be a list, because compiled code gets a copy."""
    cls = type(obj)
    if is_float(obj):
        raise t.Unsupported(str(float_refused(obj)))
    if (kind := class_type(cls)) is not None:
        if t.is_whole(kind) and not RAW_MIN <= obj <= RAW_MAX:
            raise t.Unsupported(f"{obj} does not fit the 64 bits of a compiled int")
        return kind
    if cls is Context:
        return context_type(type(obj.settings), obj._profile)
    if cls in (Table, Pool):
        return t.Rowset(cls, obj._record)
    if cls in (FixedArray, IntArray, BoolArray):
        return t.Array(_leaf_of(obj), obj._data.ndim)
    if cls is Vec2Array:
        return t.Struct(cls, (type_of(obj.x), type_of(obj.y)), ("x", "y"))
    if (names := field_names(cls)) is not None:
        return t.Struct(cls, tuple(type_of(getattr(obj, name), literal=literal) for name in names), names)
    if cls is tuple or (cls is list and literal):
        items = tuple(type_of(item, literal=literal) for item in obj)
        kinds = {
            kind for kind, item in zip(items, obj, strict=True) if not isinstance(item, tuple | list) or item
        }
        if len(kinds) == 1 or kinds == {t.INT, t.FIXED}:
            return t.Span(kinds.pop() if len(kinds) == 1 else t.NUMBER, cls)
        if cls is tuple:
            return t.Struct(tuple, items)
    if obj is None or cls is str or callable(obj) or isinstance(obj, property):
        return t.Const(obj)
    raise t.Unsupported(f"compiled code cannot hold a {cls.__name__}")


class Packer:
    """Turns objects into parts. `kept` holds the memory that those parts point to."""

    def __init__(self) -> None:
        self.kept: list[Any] = []
        self.frozen = False

    def pack(self, kind: t.Type, obj: Any) -> list[int]:
        cls = type(obj)
        if isinstance(kind, t.Scalar):
            if kind.cls is Fixed and cls is Fixed:
                return [obj._raw]
            if cls is kind.cls and RAW_MIN <= obj <= RAW_MAX:
                return [int(obj)]
        elif isinstance(kind, t.Whole):
            if cls in kind.options and RAW_MIN <= obj <= RAW_MAX:
                return [int(obj), kind.options.index(cls)]
        elif isinstance(kind, t.Choice):
            if t.Const(obj) in kind.options:
                return [kind.options.index(t.Const(obj))]
        elif kind is t.NUMBER:
            if cls is Fixed or (isinstance(obj, int) and RAW_MIN <= obj << 16 <= RAW_MAX):
                return [obj._raw, 0] if cls is Fixed else [obj << 16, 1]
        elif isinstance(kind, t.Const):
            if obj is kind.obj or (cls is str and obj == kind.obj):
                return []
        elif isinstance(kind, t.Maybe):
            return [0] * kind.width if obj is kind.absent.obj else [1, *self.pack(kind.inner, obj)]
        elif cls is kind.cls:
            return self._compound(kind, obj)
        raise Mismatch

    def row(self, row: Any) -> list[int]:
        self.frozen |= row._frozen
        if not row._handle and not row._prefix:
            row._store._owner = row
        return [descriptor(row._store), row._first, row._index, row._handle, row._pooled, row._prefix != ""]

    def _compound(self, kind: t.Type, obj: Any) -> list[int]:
        if isinstance(kind, t.Row):
            return self.row(obj)
        if isinstance(kind, t.Rowset) and obj._record is kind.record:
            self.frozen |= obj._frozen
            return [descriptor(obj)]
        if isinstance(kind, t.Span):
            words = np.array([part for item in obj for part in self.pack(kind.item, item)], np.int64)
            self.kept.append(words)
            return [address_of(words), len(obj)]
        if isinstance(kind, t.Array):
            leaf = _leaf_of(obj)
            if obj._data.ndim == kind.ndim and (leaf is kind.leaf or leaf == kind.leaf):
                return self._array(obj)
        if kind.cls in (Random, Grid):
            self.kept.append(obj._state if kind.cls is Random else obj._index())
            return [address_of(self.kept[-1])]
        if isinstance(kind, t.Struct):
            values = [getattr(obj, name) for name in kind.names] if kind.cls is not tuple else obj
            if len(values) == len(kind.items):
                pairs = zip(kind.items, values, strict=True)
                return [part for item, value in pairs for part in self.pack(item, value)]
        raise Mismatch

    def _array(self, array: Any) -> list[int]:
        data, store = array._read(), getattr(array._guard, "_store", None)
        if not data.flags.c_contiguous:
            raise Mismatch
        self.frozen |= not data.flags.writeable
        self.kept.append(data)
        if array._guard is None:
            array._bound = None  # compiled code may write to it
        if not isinstance(store, Pool):
            return [address_of(data), 0, 0, 0, *data.shape]
        version = 4 * store._count[SPAWNED] - store._count[LIVE] - store._count[USED]
        return [address_of(data), 1, descriptor(store), version, *data.shape]


def unpack(kind: t.Type, parts: Iterator[int]) -> Any:
    """The object for the next parts."""
    if isinstance(kind, t.Scalar):
        return make(next(parts)) if kind.cls is Fixed else kind.cls(next(parts))
    if isinstance(kind, t.Struct):
        return _rebuilt(kind, [unpack(item, parts) for item in kind.items])
    words = [next(parts) for _ in range(kind.width)]
    if isinstance(kind, t.Const):
        return kind.obj
    if isinstance(kind, t.Whole | t.Choice):
        return kind.options[words[1]](words[0]) if isinstance(kind, t.Whole) else kind.options[words[0]].obj
    if isinstance(kind, t.Maybe):
        return unpack(kind.inner, iter(words[1:])) if words[0] else None
    if isinstance(kind, t.Row):
        if words[5]:
            raise TypeError("a nested record cannot leave compiled code; give the row that holds it")
        store = store_at(words[0])
        return store._row(words[2], words[3]) if words[4] else store[words[2]] if words[3] else store._owner
    if isinstance(kind, t.Rowset):
        return store_at(words[0])
    if isinstance(kind, t.Array):
        return kind.cls._of((words_at(words[0], words[4]).copy(), None))
    if isinstance(kind, t.Span | t.List):
        address, count = words if isinstance(kind, t.Span) else words_at(words[0], 2).tolist()
        item = kind.item or t.INT
        inner = iter(words_at(address, count * item.width).tolist())
        return kind.cls([unpack(item, inner) for _ in range(count)])
    return words[0] >> 16 if words[1] else make(words[0])


def _rebuilt(kind: t.Struct, values: list[Any]) -> Any:
    if kind.cls is t.Text:
        convert: dict[int, Any] = {ord("r"): repr, ord("s"): str, ord("a"): ascii}
        pieces = zip(values[::3], values[1::3], values[2::3], strict=True)
        return "".join(format(convert[how](v) if how in convert else v, spec) for v, how, spec in pieces)
    if kind.cls is Vec2:
        return vector(values[0]._raw, values[1]._raw)
    if kind.cls in (tuple, range, Vec2Array):
        return tuple(values) if kind.cls is tuple else (range if kind.cls is range else vectors)(*values)
    if issubclass(kind.cls, tuple):
        return tuple.__new__(kind.cls, values)
    if issubclass(kind.cls, Input):
        return kind.cls(**dict(zip(kind.names, values, strict=True)))
    made = object.__new__(kind.cls)  # a dataclass, whose __post_init__ has run already
    for name, value in zip(kind.names, values, strict=True):
        object.__setattr__(made, name, value)
    return made


def check_leaving(kind: t.Type) -> None:
    """Refuse a value that `unpack` could not give to Python as the interpreter would have it."""
    if isinstance(kind, t.Clash):
        raise t.Unsupported(f"the result is {kind.first} on one path and {kind.second} on another")
    shared = (isinstance(kind, t.Array) and kind.tag != t.SCRATCH) or (
        isinstance(kind, t.Span) and kind.cls is list
    )
    partial = isinstance(kind, t.Struct) and (
        issubclass(kind.cls, Form) or getattr(kind.cls, "_commands", None)
    )
    if shared or partial or issubclass(kind.cls, t.Transient | Random | Grid | Context | t.Method):
        raise t.Unsupported(f"this {kind} cannot leave compiled code{'; use a copy of it' * shared}")
    for inner in (*getattr(kind, "items", ()), getattr(kind, "item", None), getattr(kind, "inner", None)):
        if inner is not None:
            check_leaving(inner)
