"""Exact 64-bit arithmetic on numpy arrays, at nearly the speed of the unchecked kind.

Each operand travels with a bound on its magnitude. While the bounds prove that nothing can overflow,
an operation is one plain numpy call and its result's bound is worked out, not measured. When they do
not, the operands are measured; and only if that proves nothing either does a wider path run.
"""

import math
import operator
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import fixed, kernels
from .fixed import RAW_MAX, RAW_MIN, overflow

Ints: TypeAlias = NDArray[np.int64]
Value: TypeAlias = tuple[Any, int]  # an int or an array of them, and a bound on the magnitude

_highest = np.maximum.reduce
_lowest = np.minimum.reduce


def measured(data: Any) -> Value:
    """The data with its tightest bound."""
    if type(data) is int:
        return data, abs(data)
    if not data.size:
        return data, 0
    return data, max(int(_highest(data, None)), -int(_lowest(data, None)))


def narrowed(data: Any) -> Ints:
    """Unbounded integers as int64, or `OverflowError`."""
    data = np.asarray(data, dtype=object)
    if data.size and not (data.min() >= RAW_MIN and data.max() <= RAW_MAX):
        raise overflow()
    return np.asarray(data, dtype=np.int64)


def broadcast(*values: Any) -> tuple[Ints, ...]:
    """Ints and arrays as int64 arrays of one shape. Left to itself, 32-bit numpy makes an int an int32."""
    return tuple(np.broadcast_arrays(*(np.asarray(value, np.int64) for value in values)))


def exactly(function: Callable[[int, int], int], a: Any, b: Any) -> Value:
    """The slowest path: element by element, in Python's unbounded integers."""
    wide = np.frompyfunc(function, 2, 1)(np.asarray(a, dtype=object), np.asarray(b, dtype=object))
    return measured(narrowed(wide))


def _operation(
    bound: Callable[[int, int], int], quick: Callable[[Any, Any], Any], wide: Callable[[Any, Any], Value]
) -> Callable[[Value, Value], Value]:
    def operate(a: Value, b: Value) -> Value:
        limit = bound(a[1], b[1])
        if max(limit, a[1], b[1]) > RAW_MAX:
            a, b = measured(a[0]), measured(b[0])
            limit = bound(a[1], b[1])
            if max(limit, a[1], b[1]) > RAW_MAX:
                return wide(a[0], b[0])
        return quick(a[0], b[0]), limit

    return operate


def _plain(bound: Callable[[int, int], int], function: Any) -> Callable[[Value, Value], Value]:
    return _operation(bound, function, lambda a, b: exactly(function, a, b))


def _dividing(function: Callable[[Value, Value], Value]) -> Callable[[Value, Value], Value]:
    def operate(a: Value, b: Value) -> Value:
        if not (b[0] if type(b[0]) is int else b[0].all()):
            raise ZeroDivisionError("division by zero")
        return function(a, b)

    return operate


def _shifting(function: Callable[[Value, Value], Value]) -> Callable[[Value, Value], Value]:
    def operate(a: Value, b: Value) -> Value:
        if kernels.anywhere(b[0] < 0):
            raise ValueError("negative shift count")
        return function(a, measured(min(b[0], 64) if type(b[0]) is int else np.minimum(b[0], 64)))

    return operate


def _either(a: int, b: int) -> int:
    return 1 << max(a, b).bit_length()


add = _plain(operator.add, operator.add)
subtract = _plain(operator.add, operator.sub)
multiply = _plain(operator.mul, operator.mul)
floor_divide = _dividing(_plain(lambda a, b: a + 1, operator.floordiv))
modulo = _dividing(_plain(lambda a, b: b, operator.mod))
shift_left = _shifting(_plain(operator.lshift, operator.lshift))
shift_right = _shifting(_plain(lambda a, b: a + 1, operator.rshift))
bit_and = _plain(_either, operator.and_)
bit_or = _plain(_either, operator.or_)
bit_xor = _plain(_either, operator.xor)


def scaled(value: Value) -> Value:
    """Integers as raw fixed-point values. Those too large stay exact, as Python ints."""
    data, bound = value if value[1] << 16 <= RAW_MAX else measured(value[0])
    if bound << 16 > RAW_MAX and type(data) is not int:
        data = data.astype(object)
    return data << 16, bound << 16


def _in_parts(
    a: Any, b: Any, safe: Callable[[Any, Any], Any], quick: Callable[[Ints, Ints], Ints], slow: Any
) -> Value:
    """Run `quick` on the magnitudes where `safe` allows it, and `slow` on the few elements left."""
    if np.asarray(a).dtype.kind != "i" or np.asarray(b).dtype.kind != "i":  # past 64 bits
        return exactly(slow, a, b)
    a, b = broadcast(a, b)
    rest = ~safe(np.abs(a.astype(np.float64)), np.abs(b.astype(np.float64)))
    out = quick(np.abs(a), np.abs(b))
    np.negative(out, out=out, where=(a ^ b) < 0)
    if rest.any():
        out[rest] = exactly(slow, a[rest], b[rest])[0]
    return measured(out)


def _quick_product(a: Any, b: Any) -> Any:
    product = a * b
    product += (product >> 63) & 0xFFFF  # so that the shift rounds toward zero
    product >>= 16
    return product


def _wide_product(a: Any, b: Any) -> Value:
    return _in_parts(
        a,
        b,
        lambda x, y: (x * y < 2.0**78) & (np.maximum(x, y) < 2.0**62),
        lambda x, y: (x >> 16) * y + (x & 0xFFFF) * (y >> 16) + (((x & 0xFFFF) * (y & 0xFFFF)) >> 16),
        fixed.multiply,
    )


_product = _operation(operator.mul, _quick_product, _wide_product)


def fixed_multiply(a: Value, b: Value) -> Value:
    """Raw products, truncated toward zero."""
    data, bound = _product(a, b)
    return data, min(bound, (a[1] * b[1]) >> 16)


def _quick_quotient(a: Any, b: Any) -> Any:
    sign = (a ^ b) >> 63
    quotient = (abs(a) << 16) // abs(b)
    quotient ^= sign
    quotient -= sign
    return quotient


def _wide_quotient(a: Any, b: Any) -> Value:
    return _in_parts(
        a,
        b,
        lambda x, y: (x < 2.0**62) & (y < 2.0**46) & (x < y * 2.0**46),
        lambda x, y: ((x // y) << 16) + ((x % y) << 16) // y,
        fixed.divide,
    )


fixed_divide = _dividing(_operation(lambda a, b: a << 16, _quick_quotient, _wide_quotient))

_length = _operation(
    lambda a, b: a * a + b * b,
    lambda a, b: kernels.shifted_root(a * a + b * b, 0),
    lambda a, b: exactly(lambda x, y: math.isqrt(x * x + y * y), a, b),
)


def hypot(a: Value, b: Value) -> Value:
    """⌊√(a² + b²)⌋."""
    return _length(a, b)[0], a[1] + b[1]


def fixed_power(a: Value, b: Value) -> Value:
    """Raw powers, with the bits of `fixed.power`."""
    base, exponent = broadcast(fitted(a), fitted(b))
    whole = (exponent >= 0) & (exponent & 0xFFFF == 0)
    out = np.full(base.shape, fixed.ONE, np.int64)
    out[~whole] = kernels.power(base[~whole], exponent[~whole])
    count = np.where(whole, exponent >> 16, 0)
    base = base.copy()
    while count.any():
        odd = count & 1 == 1
        out[odd] = fixed_multiply(measured(out[odd]), measured(base[odd]))[0]
        count >>= 1
        more = measured(base[count > 0])
        base[count > 0] = fixed_multiply(more, more)[0]
    return measured(out)


def fitted(value: Value) -> Any:
    """The data, as long as it fits 64 bits."""
    data, bound = value
    if bound <= RAW_MAX:
        return data
    if type(data) is int:
        return fixed.make(data).raw
    return data if data.dtype == np.int64 else narrowed(data)
