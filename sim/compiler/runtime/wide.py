"""Arithmetic with 128-bit intermediates. Magnitudes are read as unsigned, and overflow is checked by hand."""

from ...numbers.fixed import overflow
from ...numbers.kernels import bit_length
from .primitives import high_product, rough_root, unsigned_below, unsigned_divide

TRUSTED = True
_LOW = (1 << 32) - 1


def _upper(word: int) -> int:
    return (word >> 32) & _LOW


def _top_bits(word: int, count: int) -> int:
    """The bits that `word << count` loses."""
    return (word >> 1 >> (63 - count)) & ((1 << count) - 1)


def _next_digit(rest: int, digit: int, divisor: int) -> int:
    """One step of long division in base 2**32, by a divisor whose top bit is set."""
    high = _upper(divisor)
    guess = unsigned_divide(rest, high)
    spare = rest - guess * high
    while _upper(guess) or unsigned_below(spare << 32 | digit, guess * (divisor & _LOW)):
        guess -= 1  # at most twice
        spare += high
        if _upper(spare):
            break
    return guess


def _quotient(high: int, low: int, divisor: int) -> int:
    """`(high * 2**64 + low) // divisor`, where `high` is below the divisor."""
    if not high:
        return unsigned_divide(low, divisor)
    shift = 64 - bit_length(divisor)
    divisor <<= shift
    high = high << shift | _top_bits(low, shift)
    low <<= shift
    first = _next_digit(high, _upper(low), divisor)
    rest = (high << 32 | _upper(low)) - first * divisor
    return first << 32 | _next_digit(rest, low & _LOW, divisor)


def _signed(size: int, negative: bool) -> int:
    if size < 0 and not (negative and size == -size):
        raise overflow()
    return -size if negative else size


def scaled_ratio(a: int, b: int, c: int) -> int:
    """`a * b / c`, toward zero."""
    high = high_product(abs(a), abs(b))
    if not unsigned_below(high, abs(c)):
        raise overflow()
    return _signed(_quotient(high, abs(a) * abs(b), abs(c)), (a ^ b ^ c) < 0)


def divide(a: int, b: int, shift: int) -> int:
    """`a * 2**shift / b`, rounded down."""
    if not b:
        raise ZeroDivisionError("division by zero")
    high = _top_bits(abs(a), shift)
    low = abs(a) << shift
    if not unsigned_below(high, abs(b)):
        raise overflow()
    size = _quotient(high, low, abs(b))
    negative = (a ^ b) < 0
    if negative and size * abs(b) != low:
        if size < 0:
            raise overflow()
        size += 1
    return _signed(size, negative)


def _square_exceeds(root: int, high: int, low: int) -> bool:
    top = high_product(root, root)
    return top > high or (top == high and unsigned_below(low, root * root) != 0)


def root(a: int, shift: int) -> int:
    """The square root of `a * 2**shift`, rounded down: a float's guess, and one step of Newton's method."""
    if a < 0:
        raise ValueError("isqrt() argument must be nonnegative")
    if not a:
        return 0
    high = _top_bits(a, shift)
    low = a << shift
    guess = rough_root(a, 1 << shift)
    guess += (_quotient(high, low, guess) - guess) >> 1
    return guess - _square_exceeds(guess, high, low)


def shifted_root(value: int, shift: int) -> int:
    """The same for a shift of at most 16, where the float's guess is off by one at most."""
    guess = rough_root(value, 1 << shift)
    rest = (value << shift) - guess * guess
    return guess + (rest > 2 * guess) - (rest < 0)


def hypot(x: int, y: int) -> int:
    x, y = abs(x), abs(y)
    if not (x | y) >> 31:
        return shifted_root(x * x + y * y, 0)
    low = x * x + y * y
    high = high_product(x, x) + high_product(y, y) + unsigned_below(low, x * x)
    if high >> 62:
        raise overflow()
    length = 0
    for bit in range(62, -1, -1):
        if not _square_exceeds(length | (1 << bit), high, low):
            length |= 1 << bit
    return length
