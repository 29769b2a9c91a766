"""Points and directions as three ints, finer than a `Vec3`.

A length has 42 fraction bits and is measured from the start of a query, so it stays below 2**19. A direction
is a unit vector with 60. Every product has a direction in it, so no length is ever squared.
"""

from typing import TypeAlias

from ..numbers.vec3 import Vec3, raws_of, vector3
from ..numbers.wide import wide_divide, wide_multiply, wide_root
from ..subset import compiled_as

TRUSTED = True

Triple: TypeAlias = tuple[int, int, int]
UNIT_BITS = 60
UNIT = 1 << UNIT_BITS
EXTRA_BITS = 26  # that a length has beyond a `Fixed`
STEP = 1 << EXTRA_BITS  # of a `Fixed`, as a length
SLACK = STEP >> 8  # more than the rounding of any length here
FAR = 1 << 62
ZERO = 0, 0, 0


@compiled_as(lambda a, b: wide_multiply(a, b, UNIT_BITS))
def times(a: int, b: int) -> int:
    """The product of a length or a ratio, and a ratio."""
    return a * b >> UNIT_BITS


def over(a: int, b: int) -> int:
    """The inverse of `times`. The caller knows that the result fits."""
    return wide_divide(a, b, UNIT_BITS)


@compiled_as(lambda a, b: times(a[0], b[0]) + times(a[1], b[1]) + times(a[2], b[2]))
def dot(a: Triple, b: Triple) -> int:
    return (a[0] * b[0] >> UNIT_BITS) + (a[1] * b[1] >> UNIT_BITS) + (a[2] * b[2] >> UNIT_BITS)


def cross(a: Triple, b: Triple) -> Triple:
    return (
        times(a[1], b[2]) - times(a[2], b[1]),
        times(a[2], b[0]) - times(a[0], b[2]),
        times(a[0], b[1]) - times(a[1], b[0]),
    )


def plus(a: Triple, b: Triple) -> Triple:
    return a[0] + b[0], a[1] + b[1], a[2] + b[2]


def minus(a: Triple, b: Triple) -> Triple:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


def negated(a: Triple) -> Triple:
    return -a[0], -a[1], -a[2]


def scaled(a: Triple, factor: int) -> Triple:
    return times(a[0], factor), times(a[1], factor), times(a[2], factor)


def along(start: Triple, direction: Triple, distance: int) -> Triple:
    return plus(start, scaled(direction, distance))


def flattened(a: Triple, direction: Triple) -> Triple:
    """Without its part along a direction."""
    return minus(a, scaled(direction, dot(a, direction)))


def largest(a: Triple) -> int:
    return max(abs(a[0]), abs(a[1]), abs(a[2]))


def measured(a: Triple) -> tuple[Triple, int]:
    """The direction and the length, at any scale. Nothing points along x."""
    bits = largest(a).bit_length()
    if not bits:
        return (UNIT, 0, 0), 0
    down = max(bits - (UNIT_BITS - 1), 0)
    up = max(UNIT_BITS - 1 - bits, 0)
    full = a[0] >> down << up, a[1] >> down << up, a[2] >> down << up
    length = wide_root(dot(full, full), UNIT_BITS)
    return scaled(full, over(UNIT, length)), (length + (1 << up >> 1)) >> up << down


def widened(raws: Triple) -> Triple:
    """From the raw parts of a `Vec3`."""
    return raws[0] << EXTRA_BITS, raws[1] << EXTRA_BITS, raws[2] << EXTRA_BITS


def nearest_raw(length: int) -> int:
    return (length + (STEP >> 1)) >> EXTRA_BITS


def as_vector(a: Triple) -> Vec3:
    return vector3(nearest_raw(a[0]), nearest_raw(a[1]), nearest_raw(a[2]))


def as_unit_vector(direction: Triple) -> Vec3:
    return as_vector(scaled(direction, STEP << 16))


def as_lengths(vector: Vec3) -> Triple:
    return widened(raws_of(vector))
