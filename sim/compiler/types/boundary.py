"""Python objects as the parts of compiled values, and back."""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import numpy as np

from ...context import Context
from ...numbers.fixed import RAW_MAX, RAW_MIN, Fixed, make
from ...numbers.rng import Random
from ...schema.forms import Form
from ...schema.inputs import Input
from ...storage.pools import LIVE, SPAWNED, USED, Pool
from ...subset import declaration_of
from ..backend.memory import address_of, words_at
from ..errors import Mismatch, Unsupported
from . import values as t
from .classes import leaf_of
from .descriptors import descriptor, lone_row, store_at

ClassAttribute = tuple[type, str]
_COMPOUND = {t.Struct, t.Array, t.Span, t.Row, t.Rowset, t.StoredList}


@lru_cache(maxsize=1024)
def _may_have_other_attributes(cls: Any) -> bool:
    return cls.__dictoffset__ != 0 and not issubclass(cls, Form | Input) and not declaration_of(cls)


class Packer:
    """Turns objects into parts. `kept` holds the memory that those parts point to."""

    def __init__(self) -> None:
        self.kept: list[Any] = []
        self.frozen = False
        # Compiled code holds only an object's fields, and would read these from its class.
        self.overridden: list[ClassAttribute] = []

    def pack(self, kind: t.Type, obj: Any) -> list[int]:
        cls = type(obj)
        if type(kind) in _COMPOUND:
            if cls is kind.cls:
                return self._compound(kind, obj)
        elif isinstance(kind, t.Scalar):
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
            if cls is Fixed or (cls is int and RAW_MIN <= obj << 16 <= RAW_MAX):
                return [obj._raw, 0] if cls is Fixed else [obj << 16, 1]
        elif isinstance(kind, t.Const):
            if obj is kind.obj or (cls is str and obj == kind.obj):
                return []
        elif isinstance(kind, t.Maybe):
            return [0] * kind.width if obj is kind.absent.obj else [1, *self.pack(kind.inner, obj)]
        elif isinstance(kind, t.Either):
            for which, option in enumerate(kind.options):
                if cls is option.cls:
                    return [which, *self.pack(option, obj)] + [0] * (kind.width - 1 - option.width)
        raise Mismatch

    def row(self, row: Any) -> list[int]:
        self.frozen |= not row._gate.is_open
        nested = int(row._prefix != "")
        if nested and hasattr(row, "_containers"):
            nested += len(row._store._leaves) + row._first_container
        if not row._handle and not nested:
            row._store._owner = row
        return [descriptor(row._store), row._first, row._index, row._handle, row._pooled, nested]

    def _compound(self, kind: t.Type, obj: Any) -> list[int]:
        if isinstance(kind, t.Struct):
            return self._struct(kind, obj)
        if isinstance(kind, t.Row):
            return self.row(obj)
        if isinstance(kind, t.Rowset) and obj._record is kind.record:
            self.frozen |= not obj._gate.is_open
            return [descriptor(obj)]
        if isinstance(kind, t.StoredList) and (type(obj._row), obj._field.name) == (kind.record, kind.name):
            return self.row(obj._row)
        if isinstance(kind, t.Span):
            words = np.array([part for item in obj for part in self.pack(kind.item, item)], np.int64)
            self.kept.append(words)
            return [address_of(words), len(obj)]
        if isinstance(kind, t.Array):
            leaf = leaf_of(obj)
            if obj._data.ndim == kind.ndim and (leaf is kind.leaf or leaf == kind.leaf):
                return self._array(obj)
        raise Mismatch

    def _struct(self, kind: t.Struct, obj: Any) -> list[int]:
        if kind.cls is Random:
            if not obj._gate.is_open:
                raise Mismatch  # it was kept after its step, and the interpreter will say so
            self.kept.append(obj._state)
            return [address_of(obj._state)]
        values = [getattr(obj, name) for name in kind.names] if kind.cls is not tuple else obj
        if len(values) != len(kind.items):
            raise Mismatch
        if _may_have_other_attributes(kind.cls):
            others = vars(obj).keys() - kind.names
            self.overridden += [(kind.cls, name) for name in others if hasattr(kind.cls, name)]
        return [
            part for item, value in zip(kind.items, values, strict=True) for part in self.pack(item, value)
        ]

    def _array(self, array: Any) -> list[int]:
        data = array._read()
        store = getattr(array._guard, "_store", None)
        if not data.flags.c_contiguous:
            raise Mismatch
        self.frozen |= not data.flags.writeable or (store is not None and not store._gate.is_open)
        self.kept.append(data)
        if array._guard is None:
            array._bound = None  # compiled code may write to it
        if not isinstance(store, Pool):
            return [address_of(data), 0, 0, 0, *data.shape]
        version = 4 * store._count[SPAWNED] - store._count[LIVE] - store._count[USED]
        return [address_of(data), 1, descriptor(store), version, *data.shape]


def _row(record: Any, words: list[int]) -> Any:
    address, _, index, handle, pooled, nested = words
    if nested:
        raise TypeError("a nested record cannot leave compiled code; give the row that holds it")
    if pooled:
        return store_at(address)._row(index, handle)
    return store_at(address)[index] if handle else lone_row(record, address)


def _array(kind: t.Array, address: int, count: int) -> Any:
    if kind.cls is np.ndarray:
        return words_at(address, (count + 7) // 8).view(np.bool_)[:count].copy()
    return kind.cls._of((words_at(address, count).copy(), None))


def _items(item: t.Type | None, address: int, count: int) -> list[Any]:
    if item is None:
        return []
    parts = iter(words_at(address, count * item.width).tolist())
    return [unpack(item, parts) for _ in range(count)]


def unpack(kind: t.Type, parts: Iterator[int]) -> Any:
    """The object for the next parts."""
    if isinstance(kind, t.Scalar | t.Numpy):
        return make(next(parts)) if kind.cls is Fixed else kind.cls(next(parts))
    if isinstance(kind, t.Struct):
        return _rebuilt(kind, [unpack(item, parts) for item in kind.items])
    words = [next(parts) for _ in range(kind.width)]
    if isinstance(kind, t.Const):
        return kind.obj
    if isinstance(kind, t.Whole):
        return kind.options[words[1]](words[0])
    if isinstance(kind, t.Choice | t.Either):
        return unpack(kind.options[words[0]], iter(words[1:]))
    if isinstance(kind, t.Maybe):
        return unpack(kind.inner, iter(words[1:])) if words[0] else None
    if isinstance(kind, t.Row):
        return _row(kind.cls, words)
    if isinstance(kind, t.StoredList):
        return getattr(_row(kind.record, words), kind.name)
    if isinstance(kind, t.Rowset):
        return store_at(words[0])
    if isinstance(kind, t.Array):
        return _array(kind, words[0], words[4])
    if isinstance(kind, t.Span):
        return kind.cls(_items(kind.item, *words))
    if isinstance(kind, t.List):
        return _items(kind.held.type, *words_at(words[0], 2).tolist())
    return words[0] >> 16 if words[1] else make(words[0])


def _rebuilt(kind: t.Struct, values: list[Any]) -> Any:
    if kind.cls is t.Characters:
        return "".join(map(chr, values[0]))
    if kind.cls is t.Text:
        convert: dict[int, Any] = {ord("r"): repr, ord("s"): str, ord("a"): ascii}
        pieces = zip(values[::3], values[1::3], values[2::3], strict=True)
        return "".join(format(convert[how](v) if how in convert else v, spec) for v, how, spec in pieces)
    if (declaration := declaration_of(kind.cls)) and declaration.make:
        return declaration.make(*values)
    if kind.cls in (range, slice):
        return kind.cls(*values)
    if issubclass(kind.cls, tuple):
        return tuple.__new__(kind.cls, values)
    if issubclass(kind.cls, Input | Form):
        return kind.cls(**dict(zip(kind.names, values, strict=True)))
    made = object.__new__(kind.cls)  # a dataclass, whose __post_init__ has run already
    for name, value in zip(kind.names, values, strict=True):
        object.__setattr__(made, name, value)
    return made


def _why_it_stays(kind: t.Type) -> str | None:
    """The end of the message for a value that `unpack` could not give as the interpreter would have it."""
    is_shared_array = isinstance(kind, t.Array) and kind.tag != t.SCRATCH
    if is_shared_array or (isinstance(kind, t.Span) and kind.cls is list):
        return "; use a copy of it"
    if isinstance(kind, t.Object):
        return "; make it a frozen dataclass, or give its fields"
    if isinstance(kind, t.Struct):
        lacks_text = issubclass(kind.cls, Form) and len(kind.names) != len(kind.cls._fields)
        declaration = declaration_of(kind.cls)
        if lacks_text or (declaration and not declaration.make):
            return ""
    return "" if issubclass(kind.cls, t.Transient | Random | Context | t.Method) else None


def leaving(kind: t.Type, seen: set[t.Type]) -> None:
    """Refuse a value that cannot be given to Python. `seen` collects the types of all that it holds."""
    for part in t.within(kind):
        if isinstance(part, t.Clash):
            raise Unsupported(f"the result is {part.first} on one path and {part.second} on another")
        if (advice := _why_it_stays(part)) is not None:
            raise Unsupported(f"this {part} cannot leave compiled code{advice}")
        if part not in seen:
            seen.add(part)
            if item := part.held.read() if isinstance(part, t.List) else getattr(part, "item", None):
                leaving(item, seen)
