"""Truth, equality and order."""

from __future__ import annotations

import dataclasses
from functools import partial
from typing import Any

from ...numbers.vec2 import Vec2
from ...schema.inputs import Input
from ..backend.ir import Part
from ..source import is_authored
from ..types import values as t
from ..types.values import BOOL, Unsupported, Value, scalar
from . import arithmetic, rows, sequences
from .emitter import Emitter


def special(value: Value, name: str) -> Any:
    """A special method that the author wrote for this value's class, if there is one."""
    method = getattr(value.type.cls, f"__{name}__", None)
    return method if is_authored(method) else None


def truth(e: Emitter, value: Value) -> Part:
    kind = value.type
    if isinstance(kind, t.Maybe):
        inner = Value(kind.inner, value.parts[1:])
        return e.usually(value.word, lambda: truth(e, inner), lambda: 0)
    if isinstance(kind, t.Choice):
        return truth(e, e.each(value, lambda option: as_bool(truth(e, option))))
    if method := special(value, "bool") or special(value, "len"):
        return truth(e, e.call(method, value))
    if isinstance(kind, t.Const) and isinstance(
        kind.obj, int | str | tuple | list | dict | t.Transient | None
    ):
        return bool(kind.obj)
    value = e.ready(value)
    kind = value.type
    if t.is_number(kind):
        return value.word if kind == BOOL else e.ne(value.word, 0)
    if kind == t.VEC2:
        return e.ne(value.parts[0] | value.parts[1], 0)
    if kind.cls.__name__.endswith("Array"):
        raise Unsupported("an array is neither true nor false; use len()")
    if (items := sequences.items_of(value)) is not None:
        return bool(items)
    if isinstance(kind, t.Span | t.List | t.Rowset) or kind.cls is range:
        return sequences.length(e, value) > 0
    return 1


def _with_none(e: Emitter, a: Value, b: Value, test: Any) -> Part | None:
    """The comparison of two values if one is or may be None, or is one of several constants."""
    for first, second in ((a, b), (b, a)):
        if isinstance(first.type, t.Choice):
            return truth(
                e, e.each(first, partial(lambda other, option: as_bool(test(e, option, other)), second))
            )
    first, second = (a, b) if isinstance(a.type, t.Maybe) else (b, a)
    if isinstance(first.type, t.Maybe):
        present, absent = Value(first.type.inner, first.parts[1:]), t.const(None)
        return e.usually(first.word, lambda: test(e, present, second), lambda: test(e, absent, second))
    return a.type == b.type if t.NONE in (a.type, b.type) else None


def identical(e: Emitter, a: Value, b: Value) -> Part:
    if (result := _with_none(e, a, b, identical)) is not None:
        return result
    if isinstance(a.type, t.Const) and isinstance(b.type, t.Const):
        return a.type == b.type
    a, b = e.ready(a), e.ready(b)
    if isinstance(a.type, t.Row) and isinstance(b.type, t.Row):
        return rows.same_row(e, a, b)
    if a.type == b.type and (
        a.type == BOOL or t.is_enum(a.type.cls) or isinstance(a.type, t.Rowset | t.List)
    ):
        return e.eq(a.word, b.word)
    raise Unsupported(f"`is` cannot compare {a.type} with {b.type}; use ==")


def _compared_members(e: Emitter, a: Value, b: Value) -> Any:
    if all(issubclass(side.type.cls, tuple) for side in (a, b)):
        first, second = sequences.items_of(a), sequences.items_of(b)
        return None if first is None or second is None else (first, second)
    cls = a.type.cls
    plain = dataclasses.is_dataclass(cls) and all(field.compare for field in dataclasses.fields(cls))
    if cls is b.type.cls and (
        cls is Vec2
        or (issubclass(cls, Input) and not cls._commands)
        or (plain and cls.__eq__ is not object.__eq__)
    ):
        return t.members(e.ready(a)), t.members(e.ready(b))
    return None


def equal(e: Emitter, a: Value, b: Value) -> Part:
    if (result := _with_none(e, a, b, equal)) is not None:
        return result
    for first, second in ((a, b), (b, a)):
        if method := special(first, "eq"):
            return truth(e, e.call(method, first, second))
    if a.type.cls is b.type.cls is str:
        return vars(a.type)["obj"] == vars(b.type)["obj"]
    if (sides := _compared_members(e, a, b)) is not None:
        same: Part = len(sides[0]) == len(sides[1])
        for x, y in zip(*sides, strict=False):
            same &= equal(e, x, y)
        return same
    a, b = e.ready(a), e.ready(b)
    if t.is_number(a.type) and t.is_number(b.type):
        return arithmetic.compare(e, "eq", a, b)
    if isinstance(a.type, t.Row) and isinstance(b.type, t.Row) and not hasattr(a.type.cls, "_containers"):
        return rows.same_row(e, a, b)
    raise Unsupported(f"compiled code cannot compare {a.type} with {b.type}")


def ordered(e: Emitter, name: str, a: Value, b: Value) -> Part:
    """ "lt", "le", "gt" or "ge"."""
    a, b = e.usable(a), e.usable(b)
    if method := special(a, name):
        return truth(e, e.call(method, a, b))
    if isinstance(a.type, t.Row):
        e.fail(lambda: TypeError("rows have no order; compare one of their fields"))
    sides = _compared_members(e, a, b) if issubclass(a.type.cls, tuple) else None
    if sides is None or len(sides[0]) != len(sides[1]):
        return arithmetic.compare(e, name, a, b)

    def from_item(at: int) -> Value:
        if at == len(sides[0]):
            return t.const(name.endswith("e"))
        x, y = sides[0][at], sides[1][at]
        return e.branch(equal(e, x, y), lambda: from_item(at + 1), lambda: as_bool(ordered(e, name, x, y)))

    return truth(e, from_item(0))


def as_bool(part: Part) -> Value:
    return t.const(bool(part)) if isinstance(part, int) else scalar(BOOL, part)
