"""`Fixed`: the one number format, Q48.16 in a signed 64-bit integer."""

from __future__ import annotations

import math
import re
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache
from numbers import Integral
from operator import attrgetter, index
from typing import TYPE_CHECKING, Any, ClassVar, final

from ..errors import float_refused, is_float
from . import kernels

ONE = 1 << 16
RAW_MIN = -(1 << 63)
RAW_MAX = (1 << 63) - 1

_MAX_TEXT = 200
_HUGE_EXPONENT = re.compile(r"[eE][-+]?[0_]*[1-9][\d_]{3}")
_new = object.__new__


def overflow() -> OverflowError:
    """The error for a result outside 64 bits."""
    return OverflowError("the result does not fit: a Fixed holds about ±1.4e14, an int about ±9.2e18")


def make(raw: int) -> Fixed:
    """A `Fixed` from a raw Python int, checked for range only."""
    if raw.bit_length() > 63 and raw != RAW_MIN:  # this is quicker than two comparisons of long ints
        raise overflow()
    out = _new(Fixed)
    out._raw = raw
    return out


def raw_of(value: object) -> int:
    """The raw value of a `Fixed` or an integer. An integer's may be wider than 64 bits."""
    raw = _operand(value)
    if raw is None:
        raise TypeError(f"expected a Fixed or an int, not {type(value).__name__}")
    return raw


def _operand(value: object) -> int | None:
    if type(value) is Fixed:
        return value._raw
    if type(value) is int:
        return value << 16
    if isinstance(value, Integral):
        return int(value) << 16
    if is_float(value):
        raise float_refused(value)
    return None


def multiply(a: int, b: int) -> int:
    """The product of two raw values, truncated toward zero."""
    product = a * b
    return product >> 16 if product >= 0 else -(-product >> 16)


def divide(a: int, b: int) -> int:
    """The quotient of two raw values, truncated toward zero."""
    if not b:
        raise ZeroDivisionError("division by zero")
    return (a << 16) // b if (a < 0) == (b < 0) else -((-a << 16) // b)


def power(base: int, exponent: int) -> int:
    """A raw value to a raw power. Whole powers multiply, so that `x ** 2 == x * x`."""
    if exponent < 0 or exponent % ONE:
        return int(kernels.power(base, exponent))
    result = ONE
    count = exponent >> 16
    while count:
        if count & 1:
            result = make(multiply(result, base))._raw
        count >>= 1
        if count:
            base = make(multiply(base, base))._raw
    return result


@lru_cache(maxsize=1024)
def _parse(text: str) -> int:
    if len(text) > _MAX_TEXT or _HUGE_EXPONENT.search(text):
        raise ValueError(f"cannot read {text[:20]!r}: at most {_MAX_TEXT} characters and an exponent of 999")
    try:
        top, slash, bottom = text.replace("−", "-").partition("/")
        exact = Fraction(top) / Fraction(bottom) if slash else Fraction(top)
    except (ValueError, ZeroDivisionError):
        raise ValueError(f'cannot read {text!r} as a number; write it like "2.5", "-3" or "1/60"') from None
    return round(exact * ONE)


@final
class Fixed:
    """An immutable number with 16 fractional bits, the same on every machine.

    `Fixed(3)`, `Fixed("2.5")` and `Fixed("1/60")` round to the nearest step of 1/65536. `*` and `/` give
    the exact result truncated toward zero. A result that does not fit raises `OverflowError`, and
    mixing with a float raises `TypeError`.
    """

    __slots__ = ("_raw",)
    __array_ufunc__: ClassVar[None] = None  # numpy's integers defer to the reflected operators
    _raw: int

    def __new__(cls, value: int | str | Fixed | Fraction | Decimal = 0) -> Fixed:
        if type(value) is Fixed:
            return value
        raw = _operand(value) if type(value) is not str else None
        if raw is not None:
            return make(raw)
        if isinstance(value, str | Decimal):
            return make(_parse(str(value)))
        if isinstance(value, Fraction):
            return make(round(value * ONE))
        raise TypeError(f'cannot make a Fixed from {type(value).__name__}; give an int or text like "2.5"')

    if TYPE_CHECKING:

        @property
        def raw(self) -> int: ...
    else:
        raw = property(attrgetter("_raw"), doc="The value times 65536, exactly.")

    @staticmethod
    def from_raw(raw: int) -> Fixed:
        """The number `raw / 65536`."""
        if is_float(raw):
            raise float_refused(raw)
        return make(index(raw))

    @staticmethod
    def from_float(value: float) -> Fixed:
        """The nearest `Fixed`. For use outside the step, such as reading a stick into an input."""
        if not math.isfinite(value):
            raise ValueError(f"cannot make a Fixed from {value}")
        return make(round(float(value) * ONE))

    def to_float(self) -> float:
        """The nearest float, for drawing."""
        return self._raw / ONE

    __float__ = to_float

    @staticmethod
    def from_fixedpoint(value: Any) -> Fixed:
        """The nearest `Fixed` to a `fixedpoint.FixedPoint` of any format."""
        bits = int(value.bits)
        width = value.m + value.n
        if value.signed and bits >> (width - 1):
            bits -= 1 << width
        return Fixed(Fraction(bits, 1 << value.n))

    def to_fixedpoint(self) -> Any:
        """The same number as a signed Q48.16 `fixedpoint.FixedPoint` that rounds toward zero."""
        try:
            from fixedpoint import FixedPoint
        except ImportError:
            raise ImportError(
                "to_fixedpoint needs the fixedpoint package: install the testing extra"
            ) from None
        return FixedPoint(hex(self._raw % (1 << 64)), signed=True, m=48, n=16, rounding="in")

    # The commonest operators repeat `_operand`, `make` and `multiply` inline: a call would add half again.

    def __add__(self, other: Fixed | int) -> Fixed:
        raw = other._raw if type(other) is Fixed else _operand(other)
        if raw is None:
            return NotImplemented
        out = _new(Fixed)
        out._raw = raw = self._raw + raw
        if raw.bit_length() < 64 or raw == RAW_MIN:
            return out
        raise overflow()

    __radd__ = __add__

    def __sub__(self, other: Fixed | int) -> Fixed:
        raw = other._raw if type(other) is Fixed else _operand(other)
        if raw is None:
            return NotImplemented
        out = _new(Fixed)
        out._raw = raw = self._raw - raw
        if raw.bit_length() < 64 or raw == RAW_MIN:
            return out
        raise overflow()

    def __mul__(self, other: Fixed | int) -> Fixed:
        raw = other._raw if type(other) is Fixed else _operand(other)
        if raw is None:
            return NotImplemented
        raw *= self._raw
        out = _new(Fixed)
        out._raw = raw = raw >> 16 if raw >= 0 else (raw + 65535) >> 16
        if raw.bit_length() < 64 or raw == RAW_MIN:
            return out
        raise overflow()

    __rmul__ = __mul__

    def __rsub__(self, other: Fixed | int) -> Fixed:
        raw = _operand(other)
        return NotImplemented if raw is None else make(raw - self._raw)

    def __truediv__(self, other: Fixed | int) -> Fixed:
        raw = _operand(other)
        return NotImplemented if raw is None else make(divide(self._raw, raw))

    def __rtruediv__(self, other: Fixed | int) -> Fixed:
        raw = _operand(other)
        return NotImplemented if raw is None else make(divide(raw, self._raw))

    def __floordiv__(self, other: Fixed | int) -> int:
        raw = _operand(other)
        return NotImplemented if raw is None else self._raw // raw

    def __rfloordiv__(self, other: Fixed | int) -> int:
        raw = _operand(other)
        return NotImplemented if raw is None else raw // self._raw

    def __mod__(self, other: Fixed | int) -> Fixed:
        raw = other << 16 if type(other) is int else _operand(other)
        return NotImplemented if raw is None else make(self._raw % raw)

    def __rmod__(self, other: Fixed | int) -> Fixed:
        raw = _operand(other)
        return NotImplemented if raw is None else make(raw % self._raw)

    def __divmod__(self, other: Fixed | int) -> tuple[int, Fixed]:
        raw = _operand(other)
        return NotImplemented if raw is None else (self._raw // raw, make(self._raw % raw))

    def __rdivmod__(self, other: Fixed | int) -> tuple[int, Fixed]:
        raw = _operand(other)
        return NotImplemented if raw is None else (raw // self._raw, make(raw % self._raw))

    def __pow__(self, other: Fixed | int) -> Fixed:
        raw = _operand(other)
        return NotImplemented if raw is None else make(power(self._raw, make(raw)._raw))

    def __rpow__(self, other: Fixed | int) -> Fixed:
        raw = _operand(other)
        return NotImplemented if raw is None else make(raw) ** self

    def __neg__(self) -> Fixed:
        return make(-self._raw)

    def __pos__(self) -> Fixed:
        return self

    def __abs__(self) -> Fixed:
        return self if self._raw >= 0 else make(-self._raw)

    def __eq__(self, other: object) -> bool:
        if type(other) is int:
            return self._raw == other << 16
        raw = other._raw if type(other) is Fixed else _operand(other)
        return NotImplemented if raw is None else self._raw == raw

    def __lt__(self, other: Fixed | int) -> bool:
        if type(other) is int:
            return self._raw < other << 16
        raw = other._raw if type(other) is Fixed else _operand(other)
        return NotImplemented if raw is None else self._raw < raw

    def __le__(self, other: Fixed | int) -> bool:
        if type(other) is int:
            return self._raw <= other << 16
        raw = other._raw if type(other) is Fixed else _operand(other)
        return NotImplemented if raw is None else self._raw <= raw

    def __gt__(self, other: Fixed | int) -> bool:
        if type(other) is int:
            return self._raw > other << 16
        raw = other._raw if type(other) is Fixed else _operand(other)
        return NotImplemented if raw is None else self._raw > raw

    def __ge__(self, other: Fixed | int) -> bool:
        if type(other) is int:
            return self._raw >= other << 16
        raw = other._raw if type(other) is Fixed else _operand(other)
        return NotImplemented if raw is None else self._raw >= raw

    def __hash__(self) -> int:
        return hash(self._raw if self._raw % ONE else self._raw >> 16)

    def __bool__(self) -> bool:
        return self._raw != 0

    def __int__(self) -> int:
        return int(kernels.truncate(self._raw))

    __trunc__ = __int__

    def __floor__(self) -> int:
        return self._raw >> 16

    def __ceil__(self) -> int:
        return int(kernels.ceil(self._raw))

    def __round__(self) -> int:
        return int(kernels.nearest(self._raw))

    def __reduce__(self) -> tuple[Any, ...]:
        return Fixed.from_raw, (self._raw,)

    def __str__(self) -> str:
        """The shortest decimal that reads back as the same number."""
        exact = Fraction(self._raw, ONE)
        places = next(n for n in range(6) if round(round(exact, n) * ONE) == self._raw)
        return format(Decimal(f"{round(exact * 10**places)}e-{places}"), "f")

    def __repr__(self) -> str:
        return f'Fixed("{self}")' if self._raw % ONE else f"Fixed({self})"

    def __format__(self, spec: str) -> str:
        return format(Decimal(f"{self._raw * 5**16}e-16"), spec) if spec else str(self)
