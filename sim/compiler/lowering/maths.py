"""The code for retick's numbers and maths functions, on scalars and on whole arrays."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from functools import partial
from typing import Any

from ...numbers import choose, kernels, maths, wide
from ...numbers.fixed import Fixed, overflow
from ...schema.handles import Handle
from ..backend.ir import Part, shown
from ..errors import Unsupported
from ..runtime import wide as wide_source
from ..types import values as t
from ..types.values import FIXED, INT, Value, scalar
from . import arithmetic, arrays, logic
from .arithmetic import number, raw, whole
from .emitter import Emitter
from .primitives import external
from .rules import rule

_KERNELS = ("sqrt", "sin", "cos", "tan", "asin", "acos", "atan", "exp", "log", "log2", "degrees", "radians")
PURE = (
    *(Fixed, Fixed.from_raw, abs, int, bool, min, max, len, maths.atan2, maths.hypot, maths.pow),
    *(getattr(maths, name) for name in _KERNELS),
)
"""The functions that are simply called while compiling, if their arguments are constants."""


def _on_arrays_too(function: Any, writer: Callable[..., Value]) -> None:
    """Register the rule for a function that takes arrays wherever it takes numbers."""
    names = function.__code__.co_varnames[: function.__code__.co_argcount]

    def write(e: Emitter, *values: Value, **named: Value) -> Value:
        if set(named) != set(names[len(values) :]) or len(values) > len(names):
            raise Unsupported(f"{function.__name__} takes {', '.join(names)}")
        operands = [*values, *(named[name] for name in names[len(values) :])]
        if any(map(arrays.is_array, operands)):
            return arrays.elementwise(e, lambda *cells: arrays.as_int(e, writer(e, *cells)), operands)
        return writer(e, *operands)

    rule(function)(write)


def _mathematical(kernel: Any, e: Emitter, *values: Value) -> Value:
    return scalar(FIXED, e.kernel(kernel, *(raw(e, value) for value in values)))


def _rounding(kernel: Any, e: Emitter, x: Value, /) -> Value:
    x = e.ready(x)
    if isinstance(x.type, t.Numpy) and kernel is kernels.truncate:
        return scalar(INT, x.word)
    return scalar(INT, x.word if t.is_whole(number(e, x).type) else e.kernel(kernel, x.word))


def _alike(e: Emitter, *values: Value) -> list[Value]:
    """Numbers as all `Fixed` if one is."""
    numbers = [number(e, value) for value in values]
    if all(t.is_whole(value.type) for value in numbers):
        return numbers
    if any(value.type == FIXED for value in numbers):
        return [scalar(FIXED, raw(e, value)) for value in numbers]
    all_whole = arithmetic.like(0, *numbers).parts[1]
    return [
        e.choose(all_whole, given, scalar(FIXED, raw(e, value)))
        for given, value in zip(values, numbers, strict=True)
    ]


def _clamp(e: Emitter, x: Value, low: Value, high: Value) -> Value:
    x, low, high = _alike(e, x, low, high)
    x = e.choose(arithmetic.compare(e, "gt", low, x), low, x)
    return e.choose(arithmetic.compare(e, "lt", high, x), high, x)


def _sign(e: Emitter, x: Value) -> Value:
    word = number(e, x).word
    return scalar(INT, (word > 0) - (word < 0))


def _where(e: Emitter, mask: Value, yes: Value, no: Value) -> Value:
    if (mask := e.ready(mask)).type not in (t.BOOL, t.NUMPY_BOOL):
        raise Unsupported(f"where takes a bool or a mask, not {mask.type}")
    if t.is_number(e.ready(yes).type):
        yes, no = _alike(e, yes, no)
    return e.choose(mask.word, yes, no)


@rule(choose.pick)
def _pick(e: Emitter, mask: Value, yes: Value, no: Value) -> Value:
    if arrays.is_array(mask):
        return arrays.elementwise(e, lambda *cells: arrays.as_int(e, _where(e, *cells)), (mask, yes, no))
    return _where(e, mask, yes, no)


for _name in (*_KERNELS, "atan2"):
    _on_arrays_too(getattr(maths, _name), partial(_mathematical, getattr(kernels, _name)))
_on_arrays_too(maths.hypot, partial(_mathematical, wide_source.hypot))
_on_arrays_too(
    maths.pow, lambda e, base, power: scalar(FIXED, arithmetic.power(e, raw(e, base), raw(e, power)))
)
_on_arrays_too(maths.floor, partial(_rounding, kernels.floor))
_on_arrays_too(maths.ceil, partial(_rounding, kernels.ceil))
_on_arrays_too(maths.round, partial(_rounding, kernels.nearest))
_on_arrays_too(choose.clamp, _clamp)
_on_arrays_too(choose.sign, _sign)
rule(math.floor)(partial(_rounding, kernels.floor))
rule(math.ceil)(partial(_rounding, kernels.ceil))
rule(round)(partial(_rounding, kernels.nearest))
rule(int, math.trunc)(partial(_rounding, kernels.truncate))
rule(bool, kernels.anywhere)(lambda e, x, /: logic.as_bool(logic.truth(e, x)))
rule(operator.index)(lambda e, x, /: scalar(INT, whole(e, x)))
rule(Handle)(lambda e, x, /: scalar(t.HANDLE, whole(e, x)))
rule(Fixed.from_raw)(lambda e, raw: scalar(FIXED, whole(e, raw)))
rule(kernels.bit_length)(partial(external, "bit_length"))
rule(kernels.shifted_root)(lambda e, *values: e.call(wide_source.shifted_root, *values))


@rule(int.bit_length)
def _bit_length(e: Emitter, x: Value, /) -> Value:
    word = whole(e, x)
    return scalar(INT, e.invoke("bit_length", e.select(word < 0, 0 - word, word)))


@rule(math.isqrt)
def _isqrt(e: Emitter, x: Value, /) -> Value:
    e.require((value := whole(e, x)) >= 0, lambda: ValueError("isqrt() argument must be nonnegative"))
    return scalar(INT, e.kernel(wide_source.shifted_root, value, 0))


@rule(Fixed)
def _fixed(e: Emitter, value: Value | None = None) -> Value:
    if value is None:
        return t.const(Fixed())
    if isinstance(value.type, t.Choice):
        return e.each(value, lambda one: e.call(Fixed, one))
    return scalar(FIXED, raw(e, value))


@rule(vars(Fixed)["raw"])
def _raw(e: Emitter, value: Value) -> Value:
    if value.type is t.NUMBER:
        e.require(1 ^ value.parts[1], lambda: AttributeError("'int' object has no attribute 'raw'"))
    return scalar(INT, e.ready(value).word)


def _shift(e: Emitter, shift: Value) -> Part:
    count = whole(e, shift)
    e.require((count >= 0) & (count <= wide.MAX_SHIFT), lambda: ValueError(wide.BAD_SHIFT))
    return count


def _product(e: Emitter, a: Value, b: Value) -> Part:
    """In 128 bits."""
    x, y = (e.value(f"sext i64 {shown(whole(e, value))} to i128") for value in (a, b))
    return e.value(f"mul i128 {x}, {y}")


def _narrowed(e: Emitter, exact: Part) -> Value:
    result = e.value(f"trunc i128 {exact} to i64")
    if not e.trusted:
        again = e.value(f"sext i64 {result} to i128")
        e.require(e.widened(e.value(f"icmp eq i128 {again}, {exact}")), overflow)
    return scalar(INT, result)


@rule(wide.wide_multiply)
def _wide_multiply(e: Emitter, a: Value, b: Value, shift: Value) -> Value:
    product = _product(e, a, b)
    count = e.value(f"sext i64 {shown(_shift(e, shift))} to i128")
    return _narrowed(e, e.value(f"ashr i128 {product}, {count}"))


@rule(wide.fine_multiply)
def _fine_multiply(e: Emitter, a: Value, b: Value) -> Value:
    return _narrowed(e, e.value(f"ashr i128 {_product(e, a, b)}, {wide.FINE_BITS}"))


@rule(wide.fine_dot)
def _fine_dot(e: Emitter, a: Value, b: Value, c: Value, d: Value) -> Value:
    total = e.value(f"add i128 {_product(e, a, b)}, {_product(e, c, d)}")
    return _narrowed(e, e.value(f"ashr i128 {total}, {wide.FINE_BITS}"))


@rule(wide.held_multiply)
def _held_multiply(e: Emitter, a: Value, b: Value) -> Value:
    exact = e.value(f"ashr i128 {_product(e, a, b)}, {wide.FINE_BITS}")
    for predicate, end in (("slt", -wide.MAX_HELD), ("sgt", wide.MAX_HELD)):
        is_past = e.value(f"icmp {predicate} i128 {exact}, {end}")
        exact = e.value(f"select i1 {is_past}, i128 {end}, i128 {exact}")
    return _narrowed(e, exact)


@rule(wide.wide_divide)
def _wide_divide(e: Emitter, a: Value, b: Value, shift: Value) -> Value:
    return scalar(INT, e.kernel(wide_source.divide, whole(e, a), whole(e, b), _shift(e, shift)))


@rule(wide.wide_root)
def _wide_root(e: Emitter, a: Value, shift: Value) -> Value:
    return scalar(INT, e.kernel(wide_source.root, whole(e, a), _shift(e, shift)))
