"""Special methods: an author's own, and those of retick's declared classes."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
from types import FunctionType
from typing import Any

from ...numbers.fixed import Fixed
from ...subset import declaration_of
from ..errors import Unsupported
from ..source import is_authored, is_foreign, is_ours
from ..types import values as t
from ..types.classes import is_plain
from ..types.unify import options
from ..types.values import Value
from .emitter import Emitter


def class_attribute(cls: type, name: str) -> Any:
    """What an instance finds on its class, without running any descriptor. None if there is nothing."""
    for base in cls.__mro__:
        if name in base.__dict__:
            return base.__dict__[name]
    return None


@lru_cache(maxsize=1024)
def is_authors_class(cls: type) -> bool:
    return not is_ours(cls) and not is_foreign(cls)


def special(e: Emitter, value: Value, name: str) -> Any:
    """The special method to compile for this value, if the compiler does not write its code itself."""
    cls = value.type.cls
    name = f"__{name}__"
    if is_authors_class(cls):
        method = class_attribute(cls, name)
        if getattr(cls, name, None) is method:
            e.program.assumptions.attribute(cls, name)
        return method if is_authored(method) else None
    method = class_attribute(cls, name) if declaration_of(cls) else None
    return method if isinstance(method, FunctionType) else None


def has_own_methods(e: Emitter, value: Value, *names: str) -> bool:
    """Whether any class that this value may have brings one of these special methods."""
    return any(special(e, Value(option), name) for option in options(value.type) for name in names)


def is_several(value: Value) -> bool:
    """Whether the class of a value is known only at run time."""
    return len(options(value.type)) > 1


def each_pair(e: Emitter, a: Value, b: Value, use: Callable[[Value, Value], Value]) -> Value:
    """Use two values once for each pair of classes that they may have."""
    return e.split(a, lambda first: e.split(b, lambda second: use(e.usable(first), e.usable(second))))


def by_method(e: Emitter, a: Value, b: Value, name: str, reflected: str) -> Value | None:
    """What the two sides' own methods make of an operator, asked in Python's order. None if nothing."""
    attempts = [(a, b, name), (b, a, reflected)]
    if a.type.cls is not b.type.cls and issubclass(b.type.cls, a.type.cls):
        attempts.reverse()
    is_comparison = reflected != f"r{name}"
    if a.type.cls is b.type.cls and not is_comparison:
        attempts.pop()
    for owner, other, wanted in attempts:
        method = special(e, owner, wanted)
        if method is None:
            numbers = issubclass(owner.type.cls, int | Fixed) and issubclass(other.type.cls, int)
            tuples = issubclass(owner.type.cls, tuple) and issubclass(other.type.cls, tuple)
            if numbers or (tuples and is_comparison):
                return None  # the built-in method answers, and the other side is not asked
            continue
        result = e.call(method, owner, other)
        if result.type == t.NOT_IMPLEMENTED:
            continue
        if t.NOT_IMPLEMENTED in options(result.type):
            raise Unsupported(f"__{wanted}__ may give NotImplemented only for the class of its argument")
        return result
    return None


def iterated(e: Emitter, value: Value) -> Value:
    """What a loop over this value runs over."""
    value = e.present(value)
    method = special(e, value, "iter")
    return e.call(method, value) if method else value


def folded(function: Callable[..., Any], *values: Value) -> Value | None:
    """The result for constant numbers or vectors. An error is left to be raised at run time."""
    objects = plain_constants(*values)
    if objects is None:
        return None
    try:
        result = function(*objects)
    except (ArithmeticError, ValueError, TypeError):
        return None
    return None if isinstance(result, float) else t.const(result)


def plain_constants(*values: Value) -> list[Any] | None:
    """The objects, if all these values are constant numbers or vectors."""
    objects = []
    for value in values:
        kind = value.type
        if not isinstance(kind, t.Const) or not (issubclass(kind.cls, int | Fixed) or is_plain(kind.cls)):
            return None
        objects.append(kind.obj)
    return objects
