"""The maths functions on raw values, each written once.

Every function here runs unchanged on Python ints and on numpy int64 arrays, which is why scalars and
arrays cannot differ. So the code has no branches on values, and no intermediate leaves 64 bits.
Inner values have 30 fractional bits, and the constants are derived with integers.

A mask times a Python int has numpy's default type, which is 32 bits wide in a browser. Such a product
must stay below 2**31 until it has met an int64 array.
"""

import math
from typing import Any, TypeAlias

import numpy as np

Raw: TypeAlias = Any  # an int, or an int64 array

TRUSTED = True  # compiled, this file's arithmetic needs no checks

_PI = 0x3243F6A8885A308D313198A2E03707344  # π · 2**128
_LN2 = 0xB17217F7D1CF79ABC9E3B39803F2F6AF  # ln 2 · 2**128
_UNIT = 1 << 30
_INT_MIN = -(1 << 63)


def _ratio(top: int, bottom: int) -> int:
    return (2 * top + bottom) // (2 * bottom)


_PI_30 = _ratio(_PI, 1 << 98)
_HALF_PI_30 = _ratio(_PI, 1 << 99)
_QUARTER_PI_30 = _ratio(_PI, 1 << 100)
_LN2_40 = _ratio(_LN2, 1 << 88)
_TAN_EIGHTH = math.isqrt(2 << 60) - _UNIT
_ROOT_TWO = math.isqrt(2 << 60)
# The fraction of a turn, at 45 bits, that one unit of each 16-bit limb of a raw angle is worth.
_TURNS = tuple(_ratio(1 << (16 * limb + 156), _PI) % (1 << 45) for limb in range(4))
# Taylor coefficients, highest power first.
_SINE = tuple(
    (-1) ** k * _ratio(_PI ** (2 * k + 1) << 30, math.factorial(2 * k + 1) << (129 * (2 * k + 1)))
    for k in range(6, -1, -1)
)
_ARCTANGENT = tuple((-1) ** k * _ratio(_UNIT, 2 * k + 1) for k in range(7, -1, -1))
_EXPONENTIAL = tuple(_ratio(_UNIT, math.factorial(k)) for k in range(10, -1, -1))
_LOGARITHM = tuple(_ratio(2 * _UNIT, 2 * k + 1) for k in range(5, -1, -1))
_DEGREE_62 = _ratio(_PI, 180 << 66)  # in radians
_RADIAN_62 = _ratio(180 << 190, _PI) - (57 << 62)  # in degrees, less its whole 57
_MAX_RADIANS = ((1 << 63) - 4) * _PI // (180 << 128)
_ARC_SLACK = 64  # rounding may leave the dot product of two unit vectors just past 1


def anywhere(condition: Raw) -> bool:
    """Whether the condition holds for the scalar, or for any element."""
    return condition if type(condition) is bool else bool(condition.any())


def bit_length(value: Raw) -> Raw:
    """The bits needed for a value that is not negative."""
    if type(value) is int:
        return value.bit_length()
    bits = np.frexp(value.astype(np.float64))[1].astype(np.int64)
    return bits - ((value >> np.maximum(bits - 1, 0) == 0) & (value > 0))  # the float may have rounded up


def shifted_root(value: Raw, shift: int) -> Raw:
    """⌊√(value · 2**shift)⌋, for a shift of at most 16."""
    if type(value) is int:
        return math.isqrt(value << shift)
    # The float is only a guess, off by one at most. The remainder is small, so it is exact even where
    # both of its terms wrap.
    root = np.sqrt(value * float(1 << shift)).astype(np.int64)
    rest = (value << shift) - root * root
    return root + (rest > 2 * root) - (rest < 0)


def pick(condition: Raw, yes: Raw, no: Raw) -> Raw:
    """`yes` or `no`. If the condition is a mask, one of them must be an array, so that 64 bits are kept."""
    return no ^ ((yes ^ no) & (condition * -1))


def positive(value: Raw) -> Raw:
    return value * (value > 0)


def _magnitude(value: Raw) -> Raw:
    return abs(value + (value == _INT_MIN))


def signed(value: Raw, negative: Raw) -> Raw:
    return value * (1 - 2 * negative)


def _to_raw(value: Raw) -> Raw:
    return (value + (1 << 13)) >> 14


def _polynomial(coefficients: tuple[int, ...], x: Raw) -> Raw:
    total = x * 0
    for coefficient in coefficients:
        total = ((total * x + (1 << 29)) >> 30) + coefficient
    return total


def floor(x: Raw) -> Raw:
    return x >> 16


def ceil(x: Raw) -> Raw:
    return (x >> 16) + (x & 0xFFFF != 0)


def truncate(x: Raw) -> Raw:
    return (x >> 16) + ((x & 0xFFFF != 0) & (x < 0))


def nearest(x: Raw) -> Raw:
    return (x >> 16) + ((x & 0xFFFF) + ((x >> 16) & 1) > 0x8000)


def sqrt(x: Raw) -> Raw:
    if anywhere(x < 0):
        raise ValueError("sqrt needs a number that is not negative")
    return shifted_root(x, 16)


def _turns(x: Raw) -> Raw:
    """|x| radians as a 32-bit fraction of a turn."""
    size = abs(x)
    total = (size & 0xFFFF) * _TURNS[0] + ((size >> 16) & 0xFFFF) * _TURNS[1]
    total += ((size >> 32) & 0xFFFF) * _TURNS[2] + ((size >> 48) & 0xFFFF) * _TURNS[3]
    return ((total + (1 << 12)) >> 13) & 0xFFFFFFFF


def _sine(turns: Raw) -> Raw:
    quarter = _UNIT - abs((turns & 0x7FFFFFFF) - _UNIT)
    size = (_polynomial(_SINE, (quarter * quarter) >> 30) * quarter) >> 30
    return signed(size, (turns >> 31) & 1)


def sin(x: Raw) -> Raw:
    return signed(_to_raw(_sine(_turns(x))), x < 0)


def cos(x: Raw) -> Raw:
    return _to_raw(_sine(_turns(x) + _UNIT))


def tan(x: Raw) -> Raw:
    turns = _turns(x)
    top, bottom = _sine(turns), _sine(turns + _UNIT)
    size = abs(bottom) + (bottom == 0)
    return signed(((abs(top) << 17) + size) // (2 * size), (top < 0) ^ (bottom < 0) ^ (x < 0))


def atan2(y: Raw, x: Raw) -> Raw:
    rise = _magnitude(y)
    run = _magnitude(x)
    steep = rise > run
    long = pick(steep, rise, run)
    short = pick(steep, run, rise)
    excess = positive(bit_length(long) - 31)
    long = (long >> excess) + (long == 0)
    short = short >> excess
    # Past an eighth of a turn, measure from the diagonal, where the series converges fast.
    far = (short << 30) > long * _TAN_EIGHTH
    slope = (pick(far, short - long, short) << 30) // pick(far, short + long, long)
    angle = ((_polynomial(_ARCTANGENT, (slope * slope) >> 30) * slope) >> 30) + far * _QUARTER_PI_30
    angle = pick(steep, _HALF_PI_30 - angle, angle)
    return signed(_to_raw(pick(x < 0, _PI_30 - angle, angle)), y < 0)


def atan(x: Raw) -> Raw:
    return atan2(x, x * 0 + 0x10000)


def _share(size: Raw, fraction: int) -> Raw:
    """A value that is not negative times a fraction of 62 bits, to the nearest. Both are split in halves."""
    high = size >> 31
    low = size & 0x7FFFFFFF
    upper = fraction >> 31
    lower = fraction & 0x7FFFFFFF
    rest = ((high * lower) >> 8) + ((low * upper) >> 8) + ((low * lower) >> 39)
    return high * upper + ((rest + (1 << 22)) >> 23)


def radians(x: Raw) -> Raw:
    return signed(_share(_magnitude(x), _DEGREE_62), x < 0)


def degrees(x: Raw) -> Raw:
    size = _magnitude(x)
    if anywhere(size > _MAX_RADIANS):
        raise OverflowError("the result does not fit: a Fixed holds about ±1.4e14")
    return signed(57 * size + _share(size, _RADIAN_62), x < 0)


def _legs(x: Raw) -> tuple[Raw, Raw]:
    """x and √(1 − x²), with 30 fractional bits."""
    size = _magnitude(x)
    if anywhere(size > 0x10000 + _ARC_SLACK):
        raise ValueError("asin and acos need a number from -1 to 1")
    size = pick(size > 0x10000, 0x10000, size) << 14
    return signed(size, x < 0), shifted_root((1 << 60) - size * size, 0)


def asin(x: Raw) -> Raw:
    leg, other = _legs(x)
    return atan2(leg, other)


def acos(x: Raw) -> Raw:
    leg, other = _legs(x)
    return atan2(other, leg)


def clip(value: Raw, limit: Raw) -> Raw:
    return pick(value > limit, limit, pick(value < -limit, -limit, value))


def _exponential(x: Raw) -> Raw:
    """The raw value of e**x, for an x with 30 fractional bits and a size under 512."""
    twos = (x << 10) // _LN2_40
    if anywhere(twos >= 47):
        raise OverflowError("the result does not fit: a Fixed holds about ±1.4e14")
    mantissa = _polynomial(_EXPONENTIAL, ((x << 10) - twos * _LN2_40) >> 10)
    mantissa = clip(mantissa, 2 * _UNIT - 1)
    down = clip(positive(14 - twos), 40)
    return ((mantissa + ((1 << down) >> 1)) >> down) << positive(twos - 14)


def exp(x: Raw) -> Raw:
    return _exponential(clip(x, 64 << 16) << 14)


def _logarithm(x: Raw) -> Raw:
    """ln x with 30 fractional bits, for a positive raw x."""
    bits = bit_length(x)
    mantissa = (x >> positive(bits - 31)) << positive(31 - bits)
    high = mantissa > _ROOT_TWO
    centre = mantissa * 0 + _UNIT + high * _UNIT  # the first term widens the sum
    z = ((mantissa - centre) << 30) // (mantissa + centre)
    series = (_polynomial(_LOGARITHM, (z * z) >> 30) * z) >> 30
    return series + (((bits - 17 + high) * _LN2_40 + 1023) >> 10)


def log(x: Raw) -> Raw:
    if anywhere(x <= 0):
        raise ValueError("log needs a positive number")
    return _to_raw(_logarithm(x))


def log2(x: Raw) -> Raw:
    if anywhere(x <= 0):
        raise ValueError("log2 needs a positive number")
    return ((_logarithm(x) << 27) // _LN2_40 + 1) >> 1


def power(base: Raw, exponent: Raw) -> Raw:
    """base ** exponent by way of the logarithm, for an exponent that is negative or not whole."""
    if anywhere((base < 0) & (exponent & 0xFFFF != 0)):
        raise ValueError("a negative number has no fractional power")
    if anywhere((base == 0) & (exponent < 0)):
        raise ZeroDivisionError("zero has no negative power")
    scale = _logarithm(_magnitude(base) + (base == 0))
    # An exponent past this limit gives zero or an overflow all the same.
    product = (clip(exponent, (1 << 53) // (abs(scale) + 1)) * scale) >> 16
    size = _exponential(product * (base != 0)) * (base != 0)
    return signed(size, (base < 0) & ((exponent >> 16) & 1 == 1))


def _root_above(square: Raw) -> Raw:
    """The square root rounded up, and at least 1."""
    root = shifted_root(square, 0)
    return root + ((root * root < square) | (square == 0))


def normalize(x: Raw, y: Raw) -> tuple[Raw, Raw]:
    """The unit vector along (x, y), never longer than 1; (0, 0) for (0, 0)."""
    wide, high = _magnitude(x), _magnitude(y)
    bits = bit_length(wide | high)
    down, up = positive(bits - 30), positive(30 - bits)
    wide, high = (wide >> down) << up, (high >> down) << up
    length = _root_above(wide * wide + high * high)
    return signed((wide << 16) // length, x < 0), signed((high << 16) // length, y < 0)


def normalize3(x: Raw, y: Raw, z: Raw) -> tuple[Raw, Raw, Raw]:
    """The same for (x, y, z)."""
    a, b, c = _magnitude(x), _magnitude(y), _magnitude(z)
    bits = bit_length(a | b | c)
    down, up = positive(bits - 30), positive(30 - bits)
    a, b, c = (a >> down) << up, (b >> down) << up, (c >> down) << up
    length = _root_above(a * a + b * b + c * c)
    return (
        signed((a << 16) // length, x < 0),
        signed((b << 16) // length, y < 0),
        signed((c << 16) // length, z < 0),
    )


def settle_length(guess: Raw, x: Raw, y: Raw, z: Raw) -> Raw:
    """⌊√(x² + y² + z²)⌋, from a guess that is right or one too low.

    The squares may wrap. What is left of them is small, so it is exact all the same.
    """
    if anywhere(guess >= (1 << 62) - 2):
        raise OverflowError("the result does not fit: the length of a Vec3 must be below 7e13")
    return guess + (x * x + y * y + z * z - (guess + 1) * (guess + 1) >= 0)
