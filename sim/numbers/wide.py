"""Arithmetic with 128-bit intermediates, and `Fine`, a number with 32 fraction bits. For retick's own use.

Every result is rounded down, and one that does not fit 64 bits raises. Compiled code has the same
functions as a few instructions each.
"""

from __future__ import annotations

import math
from decimal import Decimal
from typing import final

from ..subset import assemble, compiled_as, declared
from .fixed import RAW_MAX, RAW_MIN, Fixed, overflow

MAX_SHIFT = 62
BAD_SHIFT = f"a shift is from 0 to {MAX_SHIFT}"
FINE_BITS = 32
MAX_HELD = 1 << 58
_EXTRA_BITS = FINE_BITS - 16  # that a `Fine` has beyond a `Fixed`


def _fitted(raw: int) -> int:
    if not RAW_MIN <= raw <= RAW_MAX:
        raise overflow()
    return raw


def _check_shift(shift: int) -> None:
    if not 0 <= shift <= MAX_SHIFT:
        raise ValueError(BAD_SHIFT)


def wide_multiply(a: int, b: int, shift: int) -> int:
    """`a * b / 2**shift`."""
    _check_shift(shift)
    return _fitted((a * b) >> shift)


def fine_multiply(a: int, b: int) -> int:
    """`wide_multiply` for two numbers of 32 fraction bits. It is quicker to interpret, and to compile."""
    product = (a * b) >> FINE_BITS
    if RAW_MIN <= product <= RAW_MAX:
        return product
    raise overflow()


def fine_dot(a: int, b: int, c: int, d: int) -> int:
    """`a * b + c * d` for numbers of 32 fraction bits, rounded once."""
    total = (a * b + c * d) >> FINE_BITS
    if RAW_MIN <= total <= RAW_MAX:
        return total
    raise overflow()


def held_multiply(a: int, b: int) -> int:
    """`fine_multiply`, but held within ±`MAX_HELD`, so that it never fails and a sum of a few fits too."""
    return max(-MAX_HELD, min((a * b) >> FINE_BITS, MAX_HELD))


def wide_divide(a: int, b: int, shift: int) -> int:
    """`a * 2**shift / b`."""
    _check_shift(shift)
    return _fitted((a << shift) // b)


def wide_root(a: int, shift: int) -> int:
    """The square root of `a * 2**shift`."""
    _check_shift(shift)
    return math.isqrt(a << shift)


def _assembled(raw: int) -> Fine:
    return assemble(Fine, raw)


@compiled_as(_assembled)
def fine(raw: int) -> Fine:
    """The number `raw / 2**32`."""
    made = object.__new__(Fine)
    made._raw = _fitted(raw)
    return made


def _widened(value: Fixed | int = 0) -> Fine:
    return fine(Fixed(value).raw << _EXTRA_BITS)


@final
@compiled_as(_widened)
@declared(fine, raw=int)
class Fine:
    """An immutable Q32.32 number, for values such as rotations, where the error of a `Fixed` builds up."""

    __slots__ = ("_raw",)
    _raw: int

    def __new__(cls, value: Fixed | int = 0) -> Fine:
        return _widened(value)

    @property
    def raw(self) -> int:
        """The value times 2**32, exactly."""
        return self._raw

    def to_fixed(self) -> Fixed:
        """Rounded down."""
        return Fixed.from_raw(self.raw >> _EXTRA_BITS)

    def root(self) -> Fine:
        return fine(wide_root(self.raw, FINE_BITS))

    def __add__(self, other: Fine) -> Fine:
        return fine(self.raw + other.raw) if isinstance(other, Fine) else NotImplemented

    def __sub__(self, other: Fine) -> Fine:
        return fine(self.raw - other.raw) if isinstance(other, Fine) else NotImplemented

    def __mul__(self, other: Fine) -> Fine:
        if not isinstance(other, Fine):
            return NotImplemented
        return fine(wide_multiply(self.raw, other.raw, FINE_BITS))

    def __truediv__(self, other: Fine) -> Fine:
        if not isinstance(other, Fine):
            return NotImplemented
        return fine(wide_divide(self.raw, other.raw, FINE_BITS))

    def __neg__(self) -> Fine:
        return fine(-self.raw)

    def __lt__(self, other: Fine) -> bool:
        return self.raw < other.raw if isinstance(other, Fine) else NotImplemented

    def __le__(self, other: Fine) -> bool:
        return self.raw <= other.raw if isinstance(other, Fine) else NotImplemented

    def __eq__(self, other: object) -> bool:
        return self.raw == other.raw if isinstance(other, Fine) else NotImplemented

    def __hash__(self) -> int:
        return hash(self._raw)

    def __bool__(self) -> bool:
        return self.raw != 0

    def __float__(self) -> float:
        return self._raw / (1 << FINE_BITS)

    def __str__(self) -> str:
        """Ten places tell any two apart."""
        return format(Decimal(f"{self._raw * 5**FINE_BITS}e-{FINE_BITS}"), ".10f")

    def __repr__(self) -> str:
        return f"<Fine {self}>"
