"""A grid's own copy of its points, in machine code. `pairing.py` and `buckets.py` search it."""

from typing import Any

from ..compiler.runtime.primitives import allocate, halves, words, zero_bytes

TRUSTED = True
MAX_COORDINATE = 1 << 61
TOO_FAR = "a grid takes coordinates up to about ±3.5e13"

# The copy starts with these words. Then come all the x values, all the y values, and room for buckets.
COUNT, REACH, LEFT, TOP, WIDTH, HEIGHT, HAS_BUCKETS, HEADER = range(8)


def xs_of(index: int) -> int:
    return index + 8 * HEADER


def ys_of(index: int) -> int:
    return xs_of(index) + 8 * int(words(index)[COUNT])


def end_of(index: int) -> int:
    return ys_of(index) + 8 * int(words(index)[COUNT])


def _copy_axis(target: int, source: int, count: int) -> tuple[int, int]:
    """Gives the least value, and how far the greatest lies beyond it."""
    least = MAX_COORDINATE if count else 0
    greatest = -least
    for at in range(count):
        words(target)[at] = value = words(source)[at]
        least = min(least, value)
        greatest = max(greatest, value)
    if least <= -MAX_COORDINATE or greatest >= MAX_COORDINATE:
        raise OverflowError(TOO_FAR)
    return least, greatest - least


def copy_points(index: int, xs: int, ys: int, count: int, reach: int) -> None:
    head = words(index)
    head[COUNT] = count
    head[REACH] = reach
    head[HAS_BUCKETS] = 0
    head[LEFT], head[WIDTH] = _copy_axis(xs_of(index), xs, count)
    head[TOP], head[HEIGHT] = _copy_axis(ys_of(index), ys, count)


def places_by_cell(keys: Any, count: int, starts_at: int, cells: int) -> Any:
    """A counting sort: each point's place in the order of the cells. It writes where each cell starts."""
    starts = halves(starts_at)
    places = halves(allocate(4 * count))
    zero_bytes(starts_at, 4 * (cells + 1))
    for at in range(count):  # each loop is short, so that its loads need not wait for its stores
        starts[keys[at]] += 1
    total = 0
    for key in range(cells + 1):
        starts[key] = total = total + starts[key]
    for at in range(count):
        starts[keys[at]] = places[at] = starts[keys[at]] - 1
    return places


def capped_square(dx: int, dy: int, radius: int) -> int:
    """The squared distance if it is less than the radius's square, and else at least that."""
    dx = min(abs(dx), radius)
    dy = min(abs(dy), radius)
    return dx * dx + dy * dy
