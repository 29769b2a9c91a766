"""Whether a ray crosses a triangle, in exact integers, so that none slips between two that share an edge."""

from ..numbers.wide import wide_multiply
from .hulls import exact_cross
from .triples import Triple, minus, over

TRUSTED = True

_LOW = (1 << 32) - 1


def _exact_dot(a: Triple, b: Triple) -> tuple[int, int]:
    """A product of up to 95 bits, as its upper part and its last 32 bits. Those survive a wrap."""
    low = (a[0] * b[0] & _LOW) + (a[1] * b[1] & _LOW) + (a[2] * b[2] & _LOW)
    high = wide_multiply(a[0], b[0], 32) + wide_multiply(a[1], b[1], 32) + wide_multiply(a[2], b[2], 32)
    return high + (low >> 32), low & _LOW


def _sign(number: tuple[int, int]) -> int:
    high, low = number
    return -1 if high < 0 else 1 if high or low else 0


def _share(part: tuple[int, int], whole: tuple[int, int]) -> int:
    """The ratio of two numbers of one sign, of which the first is the smaller."""
    up = min(max(61 - abs(whole[0]).bit_length(), 0), 32)
    return over(part[0] << up | part[1] >> (32 - up), whole[0] << up | whole[1] >> (32 - up))


def crossing(motion: Triple, a: Triple, b: Triple, c: Triple) -> int:
    """The share of its way at which a ray from 0 crosses a triangle, or -1. The rim counts, and the end not.

    A ray that starts on the triangle crosses it only from the front, where the corners run counter-clockwise.
    """
    first = _sign(_exact_dot(exact_cross(a, minus(b, a)), motion))
    second = _sign(_exact_dot(exact_cross(b, minus(c, b)), motion))
    if first * second < 0:
        return -1
    third = _sign(_exact_dot(exact_cross(c, minus(a, c)), motion))
    if first * third < 0 or second * third < 0:
        return -1
    normal = exact_cross(minus(b, a), minus(c, a))
    whole = _exact_dot(normal, motion)
    part = _exact_dot(normal, a)
    way = _sign(whole)
    if not _sign(part):
        return 0 if way < 0 else -1
    if _sign(part) != way or _sign(_exact_dot(normal, minus(motion, a))) != way:
        return -1
    return _share(part, whole)
