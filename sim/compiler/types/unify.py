"""The type that holds both of two, for a value that depends on the path taken."""

from __future__ import annotations

from dataclasses import replace
from functools import reduce
from typing import Any

from ...numbers.fixed import Fixed
from ...schema.forms import Command
from ..errors import Unsupported
from . import values as t
from .classes import field_names, is_plain, type_of

_SMALL_TUPLE = 3  # items: such a constant is taken for a value, like a point, and not for a table


def lifted(kind: t.Type) -> t.Type:
    """A constant's type as a run-time value, where it has one."""
    if not isinstance(kind, t.Const):
        return kind
    try:
        return type_of(kind.obj, literal=True)
    except Unsupported:
        return kind


def general(kind: t.Type) -> t.Type:
    """The type with its constant numbers and vectors as run-time values, so that it suits others too."""
    if isinstance(kind, t.Struct) and kind.cls is not t.Text:
        return replace(kind, items=tuple(map(general, kind.items)))
    if not isinstance(kind, t.Const):
        return kind.root if isinstance(kind, t.List) else kind
    if kind.cls is tuple and len(kind.obj) <= _SMALL_TUPLE:
        return general(_opened(kind))
    return lifted(kind) if issubclass(kind.cls, int | Fixed) or is_plain(kind.cls) else kind


def _opened(kind: t.Type) -> t.Type:
    """A constant tuple as a struct of constants."""
    if isinstance(kind, t.Const) and kind.cls is tuple:
        return t.Struct(tuple, tuple(map(t.Const, kind.obj)))
    if isinstance(kind, t.Const) and not is_plain(kind.cls) and (names := field_names(kind.cls)) is not None:
        return t.Struct(kind.cls, tuple(t.Const(getattr(kind.obj, name)) for name in names), names)
    return lifted(kind)


def unify(a: t.Type, b: t.Type) -> t.Type:
    if a is b or a == b or isinstance(a, t.Clash):
        return a
    if isinstance(b, t.Clash):
        return b
    for absent in (t.UNBOUND, t.NONE):
        present = [
            x.inner if isinstance(x, t.Maybe) and x.absent == absent else x for x in (a, b) if x != absent
        ]
        if present != [a, b]:
            inner = unify(present[0], present[-1])
            if t.is_transient(inner):
                break
            return inner if isinstance(inner, t.Clash) else t.Maybe(inner, absent)
    else:
        for view in (_opened, lifted):
            if (both := _merged(view(a), view(b))) is not None:
                return both
    return t.Clash(*("unassigned" if kind == t.UNBOUND else str(kind) for kind in (a, b)))


def options(kind: t.Type) -> tuple[t.Type, ...]:
    """The types of one class each that a value may have."""
    if isinstance(kind, t.Whole):
        return tuple(map(t.Scalar, kind.options))
    if isinstance(kind, t.Choice | t.Either):
        return kind.options
    return (t.FIXED, t.INT) if kind is t.NUMBER else (kind,)


def _one_of(a: t.Type, b: t.Type) -> t.Type | None:
    """A type that remembers which of several it is."""
    both: Any = tuple(dict.fromkeys((*options(a), *options(b))))
    if all(map(t.is_whole, both)):
        return t.Whole(tuple(option.cls for option in both))
    if set(both) == {t.INT, t.FIXED}:
        return t.NUMBER
    if all(isinstance(option, t.Const) and not t.is_transient(option) for option in both):
        return t.Choice(both)
    commands = all(isinstance(option, t.Struct) and issubclass(option.cls, Command) for option in both)
    return t.Either(both) if commands or all(map(t.is_number, both)) else None


def _merged_lists(a: t.List, b: t.List) -> t.List | None:
    if a is not b:
        b.merged = a  # first, in case their items are these very lists
        first, second = a.own.type, b.own.type
        item = unify(first, second) if first and second else first or second
        if isinstance(item, t.Clash):
            b.merged = None
            return None
        a.own.widen(item)
        b.own.widen(item)
        a.own.used |= b.own.used
    return a


def _merged(a: t.Type, b: t.Type) -> t.Type | None:
    if a == b:
        return a
    if isinstance(a, t.List) and isinstance(b, t.List):
        return _merged_lists(a.root, b.root)
    if isinstance(a, t.Array) and isinstance(b, t.Array):
        read_only = {a.tag, b.tag} & {t.FROZEN, t.OUTSIDE}
        alike = a.cls is b.cls and replace(a, tag=b.tag) == b
        return replace(a, tag=t.OUTSIDE if read_only else None) if alike else None
    if isinstance(a, t.Struct) and isinstance(b, t.Struct) and (a.cls, len(a.items)) == (b.cls, len(b.items)):
        items = tuple(map(unify, a.items, b.items))
        return None if any(isinstance(item, t.Clash) for item in items) else replace(a, items=items)
    if isinstance(a, t.Struct) and isinstance(b, t.Struct) and a.cls is b.cls is tuple:
        item = reduce(unify, map(general, a.items + b.items))  # their lengths differ
        return t.Span(item) if item.width and not t.is_transient(item) else None
    for span, other in ((a, b), (b, a)):
        if isinstance(span, t.Span) and isinstance(other, t.Struct) and span.cls is other.cls is tuple:
            return span if all(unify(span.item, item) == span.item for item in other.items) else None
    return _one_of(a, b)


def widened(held: t.Held, kind: t.Type, what: str) -> t.Type:
    """Make room in a list or a member for a value of this type, and return the type that is kept there."""
    if t.is_transient(kind):
        raise Unsupported(f"{what} cannot hold iterators or local functions")
    wider = unify(held.type, kind) if held.type else general(kind if kind.cls is tuple else lifted(kind))
    if isinstance(wider, t.Clash):
        raise Unsupported(f"{what} cannot mix {wider.first} and {wider.second}")
    held.widen(wider)
    held.used = True
    return wider
