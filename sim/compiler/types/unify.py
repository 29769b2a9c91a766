"""The type that holds both of two, for a value that depends on the path taken."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from . import values as t
from .boundary import field_names, type_of


def lifted(kind: t.Type) -> t.Type:
    """A constant's type as a run-time value, where it has one."""
    if not isinstance(kind, t.Const):
        return kind
    try:
        return type_of(kind.obj, literal=True)
    except t.Unsupported:
        return kind


def _opened(kind: t.Type) -> t.Type:
    """A constant tuple as a struct of constants."""
    if isinstance(kind, t.Const) and kind.cls is tuple:
        return t.Struct(tuple, tuple(map(t.Const, kind.obj)))
    if isinstance(kind, t.Const) and (names := field_names(kind.cls)) is not None:
        return t.Struct(kind.cls, tuple(t.Const(getattr(kind.obj, name)) for name in names), names)
    return lifted(kind)


def _transient(kind: t.Type) -> bool:
    if isinstance(kind, t.Struct):
        return any(map(_transient, kind.items))
    return isinstance(kind, t.Const) and isinstance(kind.obj, t.Transient)


def unify(a: t.Type, b: t.Type) -> t.Type:
    if a == b or isinstance(a, t.Clash):
        return a
    if isinstance(b, t.Clash):
        return b
    for absent in (t.UNBOUND, t.NONE):
        present = [
            x.inner if isinstance(x, t.Maybe) and x.absent == absent else x for x in (a, b) if x != absent
        ]
        if present != [a, b]:
            inner = unify(present[0], present[-1])
            if _transient(inner):
                break
            return inner if isinstance(inner, t.Clash) else t.Maybe(inner, absent)
    else:
        for first, second in ((_opened(a), _opened(b)), (lifted(a), lifted(b))):
            if (both := _merged(first, second)) is not None:
                return both
    return t.Clash(*("unassigned" if kind == t.UNBOUND else str(kind) for kind in (a, b)))


def options(kind: t.Type) -> tuple[Any, ...]:
    """The classes that a whole number may have, or the constants that a choice may be."""
    if isinstance(kind, t.Whole | t.Choice):
        return kind.options
    return (kind if isinstance(kind, t.Const) else kind.cls,)


def _merged(a: t.Type, b: t.Type) -> t.Type | None:
    if a == b:
        return a
    if t.is_whole(a) and t.is_whole(b):
        return t.Whole(tuple(dict.fromkeys((*options(a), *options(b)))))
    if all(isinstance(x, t.Const | t.Choice) and not _transient(x) for x in (a, b)):
        return t.Choice(tuple(dict.fromkeys((*options(a), *options(b)))))
    if isinstance(a, t.List) and isinstance(b, t.List):
        item = unify(a.item, b.item) if a.item and b.item else a.item or b.item
        if isinstance(item, t.Clash):
            return None
        a.item, b.merged = item, a
        raise t.Retry
    if t.is_number(a) and t.is_number(b):
        return t.NUMBER
    if isinstance(a, t.Array) and isinstance(b, t.Array) and replace(a, tag=b.tag) == b:
        return replace(a, tag=None)
    if isinstance(a, t.Struct) and isinstance(b, t.Struct) and (a.cls, len(a.items)) == (b.cls, len(b.items)):
        items = tuple(map(unify, a.items, b.items))
        return None if any(isinstance(item, t.Clash) for item in items) else replace(a, items=items)
    return None
