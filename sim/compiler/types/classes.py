"""The compiler's type for a Python class, annotation or object."""

from __future__ import annotations

import dataclasses
from functools import lru_cache
from types import NoneType, UnionType
from typing import Any, Union, get_args, get_origin, get_type_hints

from ...context import ANY_FOCUS, Context
from ...errors import float_refused, is_float
from ...game import Game
from ...numbers.arrays import FixedArray, IntArray
from ...numbers.fixed import RAW_MAX, RAW_MIN, Fixed
from ...numbers.masks import BoolArray
from ...numbers.rng import Random
from ...schema.fields import Field
from ...schema.forms import Form
from ...schema.handles import Handle
from ...schema.inputs import Input
from ...schema.leaves import Kind, Leaf
from ...schema.values import ValueType
from ...storage.lists import List
from ...storage.pools import Pool
from ...storage.records import Record
from ...storage.tables import Table
from ...subset import declaration_of
from ..errors import Unsupported
from . import values as t

RANDOM = t.Struct(Random, (t.INT,), ("_address",))
RANGE = t.Struct(range, (t.INT,) * 3, ("start", "stop", "step"))
_ANY_INT = t.Whole((int, bool, Handle))
_ARRAYS: dict[Any, t.Type] = {IntArray: t.Array(t.INTS), FixedArray: t.Array(t.FIXEDS)}


def field_names(cls: Any) -> tuple[str, ...] | None:
    """The members of a named tuple, a frozen dataclass or a declared class. None for other classes."""
    if declaration := declaration_of(cls):
        return tuple(declaration.members)
    if issubclass(cls, tuple):
        return getattr(cls, "_fields", None)
    if dataclasses.is_dataclass(cls) and cls.__dataclass_params__.frozen:  # type: ignore[union-attr]
        return tuple(field.name for field in dataclasses.fields(cls))
    return None


def _struct(cls: Any, members: dict[str, t.Type]) -> t.Struct:
    return t.Struct(cls, tuple(members.values()), tuple(members))


@lru_cache(maxsize=1024)
def _declared_type(cls: Any) -> t.Struct | None:
    """The type of a declared class whose members have the types that their classes suggest."""
    declaration = declaration_of(cls)
    if declaration is None:
        return None
    members: Any = {name: _ARRAYS.get(item) or class_type(item) for name, item in declaration.members.items()}
    return _struct(cls, members)


@lru_cache(maxsize=1024)
def is_plain(cls: Any) -> bool:
    """Whether this is one of retick's declared classes that hold only numbers, such as a vector."""
    declaration = declaration_of(cls)
    return bool(declaration and all(m in (int, Fixed) or is_plain(m) for m in declaration.members.values()))


def stored_type(value: ValueType) -> t.Type:
    """The type of a declared field's value. It has one part for each of the value's columns."""
    if value.members:
        return _struct(value.cls, {name: stored_type(member) for name, member in value.members})
    return _declared_type(value.cls) or t.Scalar(value.cls)


def input_type(cls: type[Input]) -> t.Struct:
    members = {name: stored_type(field.value_type) for name, field in cls._fields.items()}
    if cls._commands:
        kinds = tuple(map(form_type, cls._commands.kinds))
        members[cls._commands.name] = t.Span(kinds[0] if len(kinds) == 1 else t.Either(kinds))
    return _struct(cls, members)


def _frozen_array(field: Field) -> t.Type:
    assert field.value
    ndim = len(field.leaves[0].shape)
    arrays = [t.Array(t.INTS if field.value.cls is int else t.FIXEDS, ndim, t.FROZEN) for _ in field.leaves]
    if declaration := declaration_of(field.value.cls):
        return t.Struct(declaration.column, tuple(arrays), tuple(declaration.members))
    return arrays[0]


def form_type(cls: type[Form]) -> t.Struct:
    """Settings, a profile or a command, without its text."""
    members: dict[str, t.Type] = {}
    for name, field in cls._fields.items():
        if field.plain and field.plain.value:
            is_array = field.plain.kind is Kind.ARRAY
            item = _frozen_array(field.plain) if is_array else stored_type(field.plain.value)
            members[name] = t.Span(item) if field.limit else item
    return _struct(cls, members)


def context_type(settings: type[Form], profile: type[Form]) -> t.Struct:
    """The frame is its first part, and the generator its last."""
    members: dict[str, t.Type] = dict.fromkeys(("frame", "fps", "players"), t.INT)
    members |= dict.fromkeys(("present", "joined", "left"), t.Span(t.INT))
    members |= {"settings": form_type(settings), "profiles": t.Span(form_type(profile))}
    members |= {"focus": t.Maybe(type_of(ANY_FOCUS), t.NONE)}
    members |= {"_past_address": t.INT, "rng": RANDOM}
    return _struct(Context, members)


def class_type(cls: Any) -> t.Type | None:
    """The type of every instance of a class, if they all have the same."""
    if cls in (int, bool, Fixed, Handle) or t.is_enum(cls):
        return t.Scalar(cls)
    if issubclass(cls, Record):
        return t.Row(cls)
    if issubclass(cls, Input):
        return input_type(cls)
    if issubclass(cls, Form):
        return form_type(cls)
    return _declared_type(cls) if is_plain(cls) else {Random: RANDOM, range: RANGE}.get(cls)


def annotated_type(game: Game, annotation: Any) -> t.Type | None:
    """The type for an annotation, if that says enough. A `Fixed` parameter takes an int too."""
    cls = get_origin(annotation) or annotation
    inner = get_args(annotation)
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
    if cls in (int, Fixed):
        return _ANY_INT if cls is int else t.NUMBER
    return _ARRAYS.get(cls) or _declared_type(cls) or class_type(cls)


def exact_type(annotation: Any) -> t.Type:
    """The type for the annotation of a linked kernel's parameter, which takes no other class."""
    if get_origin(annotation) is tuple:
        return t.Span(exact_type(get_args(annotation)[0]))
    cls = get_origin(annotation) or annotation
    if issubclass(cls, tuple):
        return _struct(cls, {name: exact_type(hint) for name, hint in get_type_hints(cls).items()})
    if (holder := _declared_type(cls)) and not is_plain(
        cls
    ):  # its arrays may be constants, and are only read
        items = (dataclasses.replace(x, tag=t.OUTSIDE) if isinstance(x, t.Array) else x for x in holder.items)
        return dataclasses.replace(holder, items=tuple(items))
    kind = class_type(cls)
    assert kind, f"a linked kernel cannot take a {cls.__name__}"
    return kind


def leaf_of(array: Any) -> Leaf:
    """What the cells of an array may hold."""
    leaf = getattr(array._guard, "_leaf", None)
    return t.cell_leaf(leaf) if leaf else t.FIXEDS if type(array) is FixedArray else t.INTS


def _sequence_type(obj: Any, literal: bool) -> t.Type | None:
    items = tuple(type_of(item, literal=literal) for item in obj)
    # An empty tuple or list fits any span.
    kinds = {
        kind for kind, item in zip(items, obj, strict=True) if not isinstance(item, tuple | list) or item
    }
    if len(kinds) == 1 or kinds == {t.INT, t.FIXED}:
        return t.Span(kinds.pop() if len(kinds) == 1 else t.NUMBER, type(obj))
    return t.Struct(tuple, items) if type(obj) is tuple else None


def type_of(obj: Any, *, literal: bool = False) -> t.Type:
    """The type of an object. Only a literal may be a list, because compiled code gets a copy."""
    cls = type(obj)
    if is_float(obj):
        raise Unsupported(str(float_refused(obj)))
    if (kind := class_type(cls)) is not None:
        if t.is_whole(kind) and not RAW_MIN <= obj <= RAW_MAX:
            raise Unsupported(f"{obj} does not fit the 64 bits of a compiled int")
        return kind
    if cls is Context:
        return context_type(type(obj.settings), obj._profile)
    if cls in (Table, Pool):
        return t.Rowset(cls, obj._record)
    if cls is List:
        return t.StoredList(type(obj._row), obj._field.name)
    if cls in (FixedArray, IntArray, BoolArray):
        return t.Array(leaf_of(obj), obj._data.ndim, t.OUTSIDE if literal else None)
    if (names := field_names(cls)) is not None:
        return _struct(cls, {name: type_of(getattr(obj, name), literal=literal) for name in names})
    if (cls is tuple or (cls is list and literal)) and (kind := _sequence_type(obj, literal)):
        return kind
    if obj is None or cls is str or callable(obj) or isinstance(obj, property):
        return t.Const(obj)
    if cls in (list, dict, set) and not literal:
        raise Unsupported(f"compiled code cannot take a {cls.__name__}; pass a tuple, or make it inside")
    raise Unsupported(f"compiled code cannot hold a {cls.__name__}; use a named tuple or a frozen dataclass")
