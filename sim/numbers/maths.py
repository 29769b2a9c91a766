"""The maths functions. Each takes scalars or arrays, and gives the same bits for both."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, TypeAlias, overload

import numpy as np

from . import checked, kernels
from .arrays import FixedArray, IntArray, raw_value
from .fixed import Fixed, make, power, raw_of

Number: TypeAlias = Fixed | int
Numbers: TypeAlias = FixedArray | IntArray

PI = Fixed("3.14159265358979")
"""π, to the nearest step."""
TAU = Fixed("6.28318530717959")
"""A whole turn, 2π, to the nearest step."""

_ARRAYS = (FixedArray, IntArray, np.ndarray)


def _scalar(x: object) -> int:
    return x._raw if type(x) is Fixed else make(raw_of(x))._raw


def _apply(kernel: Callable[[Any], Any], x: object) -> Any:
    if isinstance(x, _ARRAYS):
        return FixedArray._of((kernel(checked.fitted(raw_value(x))), None))
    return make(kernel(_scalar(x)))


def _whole(kernel: Callable[[Any], Any], x: object) -> Any:
    if isinstance(x, FixedArray):
        data, bound = x._value()
        return IntArray._of((kernel(data), (bound >> 16) + 1))
    return IntArray(x) if isinstance(x, _ARRAYS) else kernel(raw_of(x))


@overload
def sqrt(x: Number) -> Fixed: ...
@overload
def sqrt(x: Numbers) -> FixedArray: ...
def sqrt(x: Any) -> Any:
    """The exact square root, rounded down."""
    return _apply(kernels.sqrt, x)


@overload
def sin(x: Number) -> Fixed: ...
@overload
def sin(x: Numbers) -> FixedArray: ...
def sin(x: Any) -> Any:
    """The sine of an angle in radians."""
    return _apply(kernels.sin, x)


@overload
def cos(x: Number) -> Fixed: ...
@overload
def cos(x: Numbers) -> FixedArray: ...
def cos(x: Any) -> Any:
    """The cosine of an angle in radians."""
    return _apply(kernels.cos, x)


@overload
def tan(x: Number) -> Fixed: ...
@overload
def tan(x: Numbers) -> FixedArray: ...
def tan(x: Any) -> Any:
    """The tangent of an angle in radians."""
    return _apply(kernels.tan, x)


@overload
def asin(x: Number) -> Fixed: ...
@overload
def asin(x: Numbers) -> FixedArray: ...
def asin(x: Any) -> Any:
    """The angle from −π/2 to π/2 with this sine. Up to 1/1024 past ±1 counts as ±1."""
    return _apply(kernels.asin, x)


@overload
def acos(x: Number) -> Fixed: ...
@overload
def acos(x: Numbers) -> FixedArray: ...
def acos(x: Any) -> Any:
    """The angle from 0 to π with this cosine. Up to 1/1024 past ±1 counts as ±1."""
    return _apply(kernels.acos, x)


@overload
def atan(x: Number) -> Fixed: ...
@overload
def atan(x: Numbers) -> FixedArray: ...
def atan(x: Any) -> Any:
    """The angle from −π/2 to π/2 with this tangent.

    Examples:
        >>> rt.round(rt.degrees(rt.atan(1)))
        45
    """
    return _apply(kernels.atan, x)


@overload
def degrees(x: Number) -> Fixed: ...
@overload
def degrees(x: Numbers) -> FixedArray: ...
def degrees(x: Any) -> Any:
    """An angle in radians, as degrees.

    Examples:
        >>> rt.round(rt.degrees(rt.PI))
        180
    """
    return _apply(kernels.degrees, x)


@overload
def radians(x: Number) -> Fixed: ...
@overload
def radians(x: Numbers) -> FixedArray: ...
def radians(x: Any) -> Any:
    """An angle in degrees, as radians.

    Examples:
        >>> rt.sin(rt.radians(90))
        Fixed(1)
    """
    return _apply(kernels.radians, x)


@overload
def exp(x: Number) -> Fixed: ...
@overload
def exp(x: Numbers) -> FixedArray: ...
def exp(x: Any) -> Any:
    """e to the power x."""
    return _apply(kernels.exp, x)


@overload
def log(x: Number) -> Fixed: ...
@overload
def log(x: Numbers) -> FixedArray: ...
def log(x: Any) -> Any:
    """The natural logarithm."""
    return _apply(kernels.log, x)


@overload
def log2(x: Number) -> Fixed: ...
@overload
def log2(x: Numbers) -> FixedArray: ...
def log2(x: Any) -> Any:
    """The logarithm to base 2. It is exact for powers of two.

    Examples:
        >>> rt.log2(1024)
        Fixed(10)
    """
    return _apply(kernels.log2, x)


@overload
def floor(x: Number) -> int: ...
@overload
def floor(x: Numbers) -> IntArray: ...
def floor(x: Any) -> Any:
    """The largest integer not above x."""
    return _whole(kernels.floor, x)


@overload
def ceil(x: Number) -> int: ...
@overload
def ceil(x: Numbers) -> IntArray: ...
def ceil(x: Any) -> Any:
    """The smallest integer not below x."""
    return _whole(kernels.ceil, x)


@overload
def round(x: Number) -> int: ...
@overload
def round(x: Numbers) -> IntArray: ...
def round(x: Any) -> Any:
    """The nearest integer. Halves go to the even one, as with Python's `round`."""
    return _whole(kernels.nearest, x)


def _pair(a: object, b: object) -> tuple[checked.Value, checked.Value]:
    first, second = raw_value(a), raw_value(b)
    return (checked.fitted(first), first[1]), (checked.fitted(second), second[1])


@overload
def atan2(y: Number, x: Number) -> Fixed: ...
@overload
def atan2(y: Numbers, x: Number | Numbers) -> FixedArray: ...
@overload
def atan2(y: Number, x: Numbers) -> FixedArray: ...
def atan2(y: Any, x: Any) -> Any:
    """The angle of the point (x, y), from −π to π. It is 0 at the origin."""
    if isinstance(y, _ARRAYS) or isinstance(x, _ARRAYS):
        (rise, _), (run, _) = _pair(y, x)
        return FixedArray._of((kernels.atan2(*checked.broadcast(rise, run)), PI._raw))
    return make(kernels.atan2(_scalar(y), _scalar(x)))


@overload
def hypot(x: Number, y: Number) -> Fixed: ...
@overload
def hypot(x: Numbers, y: Number | Numbers) -> FixedArray: ...
@overload
def hypot(x: Number, y: Numbers) -> FixedArray: ...
def hypot(x: Any, y: Any) -> Any:
    """The exact length of (x, y), rounded down. The squares cannot overflow."""
    if type(x) is Fixed and type(y) is Fixed:
        return make(math.isqrt(x._raw * x._raw + y._raw * y._raw))
    if isinstance(x, _ARRAYS) or isinstance(y, _ARRAYS):
        return FixedArray._of(checked.hypot(*_pair(x, y)))
    return make(math.isqrt(_scalar(x) ** 2 + _scalar(y) ** 2))


@overload
def pow(base: Number, exponent: Number) -> Fixed: ...
@overload
def pow(base: Numbers, exponent: Number | Numbers) -> FixedArray: ...
@overload
def pow(base: Number, exponent: Numbers) -> FixedArray: ...
def pow(base: Any, exponent: Any) -> Any:
    """`base ** exponent`. Whole powers multiply, so `pow(x, 2) == x * x`."""
    if isinstance(base, _ARRAYS) or isinstance(exponent, _ARRAYS):
        return FixedArray._of(checked.fixed_power(*_pair(base, exponent)))
    return make(power(_scalar(base), _scalar(exponent)))
