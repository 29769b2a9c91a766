"""The engine's numbers: plain ints with 32 fraction bits, rounded down.

A square overflows at 46,341, so subtract positions before multiplying, and take lengths with `length`.
"""

from __future__ import annotations

import math

from ..numbers.wide import fine_dot as dot
from ..numbers.wide import fine_multiply as mul
from ..numbers.wide import wide_divide, wide_multiply
from ..subset import never_inlined

__all__ = [
    "FAR",
    "ONE",
    "PI",
    "direction",
    "div",
    "dot",
    "length",
    "limited",
    "mul",
    "rotation",
    "rounded",
    "turned",
]

TRUSTED = True

ONE = 1 << 32
FAR = 1 << 60  # beyond any distance
PI = 0x3_243F_6A89
_HALF_PI_60 = 0x1921_FB54_442D_1847
_TWO_OVER_PI_62 = 0x28BE_60DB_9391_054A
_MOST_QUOTIENT_BITS = 24
_SINE = tuple(ONE // ((n + 1) * n) for n in (10, 8, 6, 4, 2))  # each term of the series over the one before
_COSINE = tuple(ONE // ((n - 1) * n) for n in (12, 10, 8, 6, 4, 2))


@never_inlined
def div(a: int, b: int) -> int:
    """`a / b`, held within ±2**24. It is 0 unless `b` is positive: what has no mass gets no impulse."""
    if b <= 0:
        return 0
    if abs(a) >> _MOST_QUOTIENT_BITS >= b:
        return (ONE if a > 0 else -ONE) << _MOST_QUOTIENT_BITS
    return wide_divide(a, b, 32)


def limited(value: int, most: int) -> int:
    """The value, held within ±`most`."""
    return max(-most, min(value, most))


def rounded(value: int, shift: int) -> int:
    """The nearest whole number to `value / 2**shift`."""
    return ((value >> (shift - 1)) + 1) >> 1


@never_inlined
def direction(x: int, y: int) -> tuple[int, int, int]:
    """A vector's unit vector and length, to 30 bits however long or short it is. Zero gives all zeros."""
    if x == 0 or y == 0:
        return ((x > 0) - (x < 0)) * ONE, ((y > 0) - (y < 0)) * ONE, abs(x) + abs(y)
    bits = (abs(x) | abs(y)).bit_length()
    up, down = max(30 - bits, 0), max(bits - 30, 0)
    x, y = x << up >> down, y << up >> down
    size = max(math.isqrt(x * x + y * y), 1)
    return (x << 32) // size, (y << 32) // size, size << down >> up


def length(x: int, y: int) -> int:
    return direction(x, y)[2]


@never_inlined
def rotation(angle: int) -> tuple[int, int]:
    """The cosine and the sine."""
    quarters = rounded(wide_multiply(angle, _TWO_OVER_PI_62, 62), 32)
    rest = angle - wide_multiply(quarters, _HALF_PI_60, 28)
    square = mul(rest, rest)
    sine = cosine = ONE
    for ratio in _SINE:
        sine = ONE - mul(mul(square, ratio), sine)
    for ratio in _COSINE:
        cosine = ONE - mul(mul(square, ratio), cosine)
    sine = mul(sine, rest)
    if quarters & 1:
        cosine, sine = -sine, cosine
    return (-cosine, -sine) if quarters & 2 else (cosine, sine)


def turned(x: int, y: int, cos: int, sin: int) -> tuple[int, int]:
    return dot(x, cos, -y, sin), dot(x, sin, y, cos)
