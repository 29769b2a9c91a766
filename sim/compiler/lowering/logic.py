"""Truth, identity, equality, order and membership."""

from __future__ import annotations

import dataclasses
import operator
from collections.abc import Callable
from enum import IntFlag
from functools import partial
from types import FunctionType
from typing import Any

from ...schema.forms import Form
from ...schema.inputs import Input
from ...storage.records import Record
from ...subset import declaration_of
from ..backend.ir import Part, known
from ..errors import Unsupported
from ..runtime import functions, lists
from ..source import is_authored
from ..types import values as t
from ..types.values import BOOL, Value, scalar
from . import arithmetic, arrays, rows, rowsets, sequences
from .emitter import Emitter
from .protocols import (
    by_method,
    class_attribute,
    each_pair,
    folded,
    has_own_methods,
    is_several,
    iterated,
    special,
)
from .rules import rule

_MIRRORED = {"eq": "eq", "ne": "ne", "lt": "gt", "le": "ge", "gt": "lt", "ge": "le"}
_MOST_COMPARED_IN_LINE = 16
_PLAIN = t.INT, t.FIXED


def as_bool(part: Part) -> Value:
    return t.const(bool(part)) if known(part) else scalar(BOOL, part)


def truth(e: Emitter, value: Value) -> Part:
    kind = value.type
    if kind == BOOL:
        return value.word
    if isinstance(kind, t.Maybe):
        inner = Value(kind.inner, value.parts[1:])
        return e.usually(value.word, lambda: truth(e, inner), lambda: 0)
    if isinstance(kind, t.Choice | t.Either) or (is_several(value) and has_own_methods(e, value, "bool")):
        return truth(e, e.split(value, lambda one: as_bool(truth(e, one))))
    if method := special(e, value, "bool") or special(e, value, "len"):
        return truth(e, e.call(method, value))
    if isinstance(kind, t.Const) and isinstance(
        kind.obj, int | str | tuple | list | dict | t.Transient | None
    ):
        return bool(kind.obj)
    value = e.ready(value)
    kind = value.type
    if t.is_number(kind) or isinstance(kind, t.Numpy):
        return e.ne(value.word, 0)
    if isinstance(kind, t.Array):
        raise Unsupported("an array is neither true nor false; use len(), or any() on a comparison")
    if (items := sequences.items_of(value)) is not None:
        return bool(items)
    if isinstance(kind, t.Span | t.List | t.StoredList | t.Rowset) or kind.cls is range:
        return sequences.length(e, value) > 0
    return bool(kind.obj) if isinstance(kind, t.Const) else 1


def _opened(e: Emitter, a: Value, b: Value, test: Callable[[Value, Value], Value]) -> Value | None:
    """The comparison of two values if one is or may be None, or is one of several constants or commands."""
    for side in (a, b):
        if isinstance(side.type, t.Maybe):
            inner = Value(side.type.inner, side.parts[1:])
            arms = [partial(test, *((one, b) if side is a else (a, one))) for one in (inner, t.const(None))]
            return e.branch(side.word, *arms)
    if any(isinstance(side.type, t.Choice | t.Either) for side in (a, b)):
        return each_pair(e, a, b, test)
    return None


def identical(e: Emitter, a: Value, b: Value) -> Part:
    def test(first: Value, second: Value) -> Value:
        return as_bool(identical(e, first, second))

    if (result := _opened(e, a, b, test)) is not None:
        return truth(e, result)
    a, b = e.usable(a), e.usable(b)
    if isinstance(a.type, t.Const) and isinstance(b.type, t.Const):
        return a.type == b.type
    if t.NONE in (a.type, b.type):
        return 0
    if is_several(a) or is_several(b):
        return truth(e, each_pair(e, a, b, test))
    if a.type.cls is not b.type.cls:
        return 0
    a, b = e.ready(a), e.ready(b)
    if isinstance(a.type, t.Row):
        return rows.same_row(e, a, b)
    has_identity = all(isinstance(side.type, t.Rowset | t.List | t.Object) for side in (a, b))
    if has_identity or a.type == BOOL or t.is_enum(a.type.cls):
        return e.eq(a.word, b.word)
    raise Unsupported(f"`is` cannot compare {a.type} with {b.type}; use ==")


def _members(e: Emitter, a: Value, b: Value) -> tuple[list[Value], list[Value]] | None:
    """What Python compares in turn for two tuples, pads or commands."""
    if all(issubclass(side.type.cls, tuple) for side in (a, b)):
        first, second = sequences.items_of(a), sequences.items_of(b)
        return None if first is None or second is None else (first, second)
    cls = a.type.cls
    if cls is b.type.cls and issubclass(cls, Input | Form):
        a, b = e.ready(a), e.ready(b)
        lacks_text = issubclass(cls, Form) and len(getattr(a.type, "names", ())) != len(cls._fields)
        if not lacks_text:
            return t.members(a), t.members(b)
    return None


def _compares_fields(a: Value, b: Value, name: str) -> bool:
    """Whether these are of one dataclass, with the comparison that `dataclass` writes."""
    cls = a.type.cls
    method = class_attribute(cls, f"__{name}__")
    return (
        cls is b.type.cls
        and dataclasses.is_dataclass(cls)
        and isinstance(method, FunctionType)
        and not is_authored(method)
    )


def _both_sequences(a: Value, b: Value) -> bool:
    return all(t.is_list(side.type) for side in (a, b)) or all(issubclass(x.type.cls, tuple) for x in (a, b))


def _all_equal(e: Emitter, first: list[Value], second: list[Value]) -> Part:
    same: Part = len(first) == len(second)
    for x, y in zip(first, second, strict=False):
        same &= equal(e, x, y)
    return same


def _equal_to_span(e: Emitter, items: list[Value], span: Value) -> Part:
    def compared() -> Part:
        return _all_equal(e, items, [sequences.item_at(e, span, at) for at in range(len(items))])

    return e.usually(e.eq(sequences.length(e, span), len(items)), compared, lambda: 0)


def _equal_by_structure(e: Emitter, a: Value, b: Value) -> Part:
    if t.NONE in (a.type, b.type):
        return a.type == b.type
    if t.Text in (a.type.cls, b.type.cls):
        raise Unsupported("compiled code cannot compare an f-string; compare the values in it")
    if _compares_fields(a, b, "eq"):
        return truth(e, e.call(functions.equal_fields, a, b))
    if all(
        isinstance(side.type, t.Const | t.Object) and side.type.cls.__eq__ is object.__eq__ for side in (a, b)
    ):
        return identical(e, a, b)
    if a.type.cls is str or b.type.cls is str:
        return getattr(a.type, "obj", None) == getattr(b.type, "obj", None)
    if (sides := _members(e, a, b)) is not None:
        return _all_equal(e, *sides)
    if _both_sequences(a, b):
        for known_side, span in ((a, b), (b, a)):
            if isinstance(known_side.type, t.Struct) and isinstance(span.type, t.Span):
                return _equal_to_span(e, t.members(known_side), span)
        return truth(e, e.call(lists.equal, a, b))
    a, b = e.ready(a), e.ready(b)
    if t.is_number(a.type) and t.is_number(b.type):
        return arithmetic.compare(e, "eq", a, b)
    if isinstance(a.type, t.Row) and isinstance(b.type, t.Row) and not hasattr(a.type.cls, "_containers"):
        return rows.same_row(e, a, b)
    if all(issubclass(side.type.cls, Form) for side in (a, b)) and a.type.cls is not b.type.cls:
        return 0
    raise Unsupported(f"compiled code cannot compare {a.type} with {b.type}{arithmetic.advice_for(a, b)}")


def _is_plain_tuple(kind: t.Type) -> bool:
    """Whether this holds only ints and `Fixed` numbers, in tuples that have no methods of their own."""
    return all(
        part in _PLAIN or (isinstance(part, t.Struct) and part.cls is tuple) for part in t.within(kind)
    )


def _ordered_parts(e: Emitter, name: str, a: Value, b: Value) -> Part:
    """Without branches, which a sort or a heap would often mispredict."""
    holds: Part = name in ("le", "ge")
    for x, y in reversed(list(zip(a.parts, b.parts, strict=True))):
        holds = e.select(e.eq(x, y), holds, x < y if name in ("lt", "le") else x > y)
    return holds


def _ordered_by_structure(e: Emitter, name: str, a: Value, b: Value) -> Value:
    if isinstance(a.type, t.Row) or t.NONE in (a.type, b.type):
        e.fail(lambda: TypeError(f"{a.type} and {b.type} have no order; compare one of their fields"))
    if _compares_fields(a, b, name):
        return e.call(functions.ordered_fields, t.const(getattr(operator, name)), a, b)
    if not _both_sequences(a, b):
        return as_bool(arithmetic.compare(e, name, a, b))
    sides = _members(e, a, b)
    if sides is None:
        return e.call(lists.ordered, t.const(getattr(operator, name)), a, b)

    if a.type == b.type and _is_plain_tuple(a.type):
        return as_bool(_ordered_parts(e, name, a, b))

    def differs(x: Value, y: Value) -> Part:
        return 1 ^ equal(e, x, y)

    arms = [(partial(differs, x, y), partial(compare, e, name, x, y)) for x, y in zip(*sides, strict=False)]
    return e.cases(arms, lambda: t.const(getattr(operator, name)(*map(len, sides))))


def _by_own_method(e: Emitter, name: str, a: Value, b: Value) -> Value | None:
    result = by_method(e, a, b, name, _MIRRORED[name])
    if result is None and name == "ne":
        # `!=` is the opposite of a class's own `==`, unless a base such as tuple or int has a `!=`.
        for first, second in ((a, b), (b, a)):
            derived = class_attribute(first.type.cls, "__ne__") is vars(object)["__ne__"]
            if derived and special(e, first, "eq"):
                same = compare(e, "eq", first, second)
                return e.call(operator.invert, same) if arrays.is_array(same) else as_bool(1 ^ truth(e, same))
    return result


def compare(e: Emitter, name: str, a: Value, b: Value) -> Value:
    """ "eq", "ne", "lt", "le", "gt" or "ge". Arrays give a mask."""
    if a.type in _PLAIN and b.type == a.type and name != "ne":  # by far the most common
        return as_bool(arithmetic.compare(e, name, a, b))
    if (result := _opened(e, a, b, partial(compare, e, name))) is not None:
        return result
    a, b = e.usable(a), e.usable(b)
    if any(has_own_methods(e, side, name, _MIRRORED[name], "eq") for side in (a, b)):
        if is_several(a) or is_several(b):
            return each_pair(e, a, b, partial(compare, e, name))
        if (result := _by_own_method(e, name, a, b)) is not None:
            return result
    elif (result := folded(getattr(operator, name), a, b)) is not None:
        return result
    if (arrays.is_array(a) or arrays.is_array(b)) and t.NONE not in (a.type, b.type):
        arrays.check_operator(name, a, b)
        return arrays.elementwise(e, partial(compare, e, name), (a, b))
    if isinstance(a.type, t.Numpy) and t.is_whole(e.ready(b).type):
        return scalar(t.NUMPY_BOOL, truth(e, compare(e, name, scalar(t.INT, a.word), b)))
    if name in ("eq", "ne"):
        same = _equal_by_structure(e, a, b)
        return as_bool(same if name == "eq" else 1 ^ same)
    return _ordered_by_structure(e, name, a, b)


def equal(e: Emitter, a: Value, b: Value) -> Part:
    return truth(e, compare(e, "eq", a, b))


for _name in _MIRRORED:
    rule(getattr(operator, _name))(partial(lambda name, e, a, b, /: compare(e, name, a, b), _name))


def contains(e: Emitter, container: Value, item: Value) -> Part:
    return truth(e, e.each(container, lambda one: as_bool(_contains(e, one, item))))


def _contains(e: Emitter, container: Value, item: Value) -> Part:
    kind: Any = container.type
    if method := special(e, container, "contains"):
        return truth(e, e.call(method, container, item))
    if isinstance(kind, t.Rowset):
        item = e.ready(item)
        handle = e.call(vars(Record)["handle"].fget, item) if issubclass(item.type.cls, Record) else item
        return rowsets.get(e, container, handle).word
    if issubclass(kind.cls, IntFlag):
        if e.present(item).type.cls is not kind.cls:
            raise Unsupported(f"`in` finds a {kind} in a {kind}, and not a {item.type}")
        bits = arithmetic.whole(e, item)
        return e.eq(bits & arithmetic.whole(e, container), bits)
    if kind.cls is range:
        return truth(e, e.call(lists.in_range, container, item))
    if t.is_enum(getattr(kind, "obj", None)) and e.present(item).type.cls is not kind.obj:
        raise Unsupported(
            f"Python's versions differ over `in {kind.obj.__name__}`; use a tuple of its members"
        )
    if kind.cls in (set, frozenset):
        container = t.const(e.program.findings.literals.setdefault(("set", kind), tuple(kind.obj)))
    elif declaration_of(kind.cls):
        container = iterated(e, container)
    items = sequences.items_of(container)
    if items is None or len(items) > _MOST_COMPARED_IN_LINE:
        return truth(e, e.call(lists.contains, container, item))
    found: Part = 0
    for candidate in items:
        found |= equal(e, candidate, item)
    return found
