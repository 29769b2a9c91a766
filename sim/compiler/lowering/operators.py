"""Which code an operator stands for, given the types of its operands."""

from __future__ import annotations

import operator
from enum import IntFlag
from functools import partial
from types import UnionType
from typing import Any

import numpy as np

from ...numbers.fixed import Fixed
from ...numbers.masks import BoolArray
from ...storage.records import Record
from ..errors import Unsupported
from ..runtime import lists
from ..types import values as t
from ..types.unify import options
from ..types.values import Value
from . import arithmetic, arrays, sequences
from .arithmetic import BITWISE
from .emitter import Emitter
from .protocols import by_method, each_pair, folded, has_own_methods, is_several, special
from .rules import rule

_MAX_FOLDED_SHIFT = 4096
_PLAIN = t.INT, t.FIXED
_UNARY = {
    "neg": arithmetic.negative,
    "pos": arithmetic.positive,
    "abs": arithmetic.absolute,
    "invert": arithmetic.inverted,
}


def _keeps_class(value: Value) -> bool:
    """Whether this may be a bool or a flag, which stay what they are under bitwise operators."""
    return any(issubclass(option.cls, bool | IntFlag) for option in options(value.type))


def _on_sequences(e: Emitter, name: str, a: Value, b: Value) -> Value | None:
    is_list = [t.is_list(side.type) for side in (a, b)]
    is_tuple = [issubclass(side.type.cls, tuple) for side in (a, b)]
    if name == "add" and (all(is_list) or all(is_tuple)):
        first, second = sequences.items_of(a), sequences.items_of(b)
        if all(is_tuple) and first is not None and second is not None:
            return t.struct(tuple, first + second)
        return e.call(lists.joined, a, b)
    if name == "mul" and (any(is_list) or any(is_tuple)):
        return e.call(lists.repeated, *((a, b) if is_list[0] or is_tuple[0] else (b, a)))
    return None


def _union(e: Emitter, a: Value, b: Value) -> Value | None:
    """`int | None`, for `isinstance`."""
    sides: Any = [side.type.obj for side in (a, b) if isinstance(side.type, t.Const)]
    if (
        len(sides) < 2
        or sides == [None, None]
        or not all(isinstance(x, type | UnionType | None) for x in sides)
    ):
        return None
    return t.const(e.program.findings.literals.setdefault(("union", *sides), sides[0] | sides[1]))


def _on_constants(name: str, a: Value, b: Value) -> Value | None:
    second = getattr(b.type, "obj", None)
    if name in ("pow", "lshift") and isinstance(second, int | Fixed) and abs(int(second)) > _MAX_FOLDED_SHIFT:
        return None
    return folded(getattr(operator, f"__{name}__"), a, b)


def binary(e: Emitter, name: str, a: Value, b: Value) -> Value:
    if a.type in _PLAIN and b.type in _PLAIN:  # by far the most common
        return arithmetic.binary(e, name, a, b)
    if name == "or" and (union := _union(e, a, b)):
        return union
    a, b = e.present(a), e.present(b)
    has_methods = has_own_methods(e, a, name) or has_own_methods(e, b, f"r{name}")
    if is_several(a) or is_several(b):
        by_class = has_methods or (name in BITWISE and (_keeps_class(a) or _keeps_class(b)))
        if by_class or any(isinstance(side.type, t.Choice) for side in (a, b)):
            return each_pair(e, a, b, partial(binary, e, name))
    is_authors = has_methods and any(
        issubclass(side.type.cls, int) and side.type.cls is not int for side in (a, b)
    )
    if not is_authors and (result := _on_constants(name, a, b)):
        return result
    if has_methods and (result := by_method(e, a, b, name, f"r{name}")):
        return result
    if arrays.is_array(a) or arrays.is_array(b):
        arrays.check_operator(name, a, b)
        return arrays.elementwise(e, partial(arithmetic.binary, e, name), (a, b))
    return _on_sequences(e, name, a, b) or arithmetic.binary(e, name, a, b)


def in_place(e: Emitter, name: str, a: Value, b: Value) -> Value:
    a = e.present(a)
    if method := special(e, a, f"i{name}"):
        return e.call(method, a, b)
    if t.is_list(a.type) and name in ("add", "mul"):
        return e.call(lists.extended if name == "add" else lists.multiplied, a, b)
    if arrays.is_array(a):
        result = binary(e, name, a, b)
        if not isinstance(result.type, t.Array):
            raise Unsupported(f"cannot update an array of numbers with {b.type}")
        sequences.assign_item(e, a, t.const(...), result)
        return a
    if isinstance(a.type, t.Choice) or issubclass(a.type.cls, Record):
        raise Unsupported(f"compiled code cannot update a {a.type} in place with an operator")
    return binary(e, name, a, b)


def unary(e: Emitter, name: str, value: Value) -> Value:
    value = e.present(value)
    if is_several(value) and (has_own_methods(e, value, name) or (name == "invert" and _keeps_class(value))):
        return e.split(value, partial(unary, e, name))
    method = special(e, value, name)
    if not (method and isinstance(getattr(value.type, "obj", None), int)) and (
        result := folded(getattr(operator, name), value)
    ):
        return result
    if method:
        return e.call(method, value)
    if not arrays.is_array(value):
        return _UNARY[name](e, value)
    if value.type.cls in (np.ndarray, BoolArray):
        if name != "invert":
            raise Unsupported("masks combine with &, |, ^ and ~")
        return arrays.elementwise(e, lambda cell: t.scalar(t.BOOL, 1 ^ cell.word), [value])
    return arrays.elementwise(e, partial(_UNARY[name], e), [value])


rule(abs)(lambda e, value, /: unary(e, "abs", value))
rule(operator.invert)(lambda e, value, /: unary(e, "invert", value))
