"""A grid's pairs, in machine code. `cells.py` finds the same with numpy.

The points are sorted by cell, row after row, so three cells side by side are one span. A *sketch* of each
point has 16 bits of each coordinate, and a vector instruction compares one sketch with eight. That never
misses a pair, and the exact test of distance turns down what it lets through wrongly.
"""

from typing import Any, NamedTuple

from ..compiler.runtime.primitives import allocate, close_of_eight, halves, lowest_bit, move_bytes, words
from .found import LOW, add, nothing, split
from .points import COUNT, HEIGHT, LEFT, REACH, TOP, WIDTH, capped_square, places_by_cell, xs_of, ys_of

TRUSTED = True
_LANES = 8
_REACH_BITS = 10  # in a sketch


class Table(NamedTuple):
    """A cell's sides are powers of two. A large or sparse world wraps around the table."""

    across_bits: int
    down_bits: int
    stride: int
    cells: int
    wraps: bool


class Sorted(NamedTuple):
    """Addresses. If the table wraps, its first rows are repeated after the last."""

    sketches: int
    labels: int  # of each point: its cell in the top half, and its number in the bottom
    starts: int  # of each cell


def _table(head: Any) -> Table:
    """Cells are up to four times as wide as high, which makes fewer to count and still fills few lanes."""
    count = head[COUNT]
    down_bits = (head[REACH] - 1).bit_length()
    rows = (head[HEIGHT] >> down_bits) + 3  # with two that stay empty
    across_bits = down_bits + 2
    while across_bits > down_bits and (head[WIDTH] >> (across_bits - 1)) < count // rows:
        across_bits -= 1
    stride = max((head[WIDTH] >> across_bits) + 2, 3)
    size = 1 << (2 * count + 63).bit_length()
    if rows <= size // stride:
        return Table(across_bits, down_bits, stride, rows * stride, False)
    return Table(across_bits, down_bits, min(stride, (1 << size.bit_length() // 2) + 1), size, True)


def _sketch_shift(reach: int) -> int:
    return max(reach.bit_length() - _REACH_BITS, 0)


def _sort(index: int, table: Table) -> Sorted:
    head = words(index)
    count = head[COUNT]
    left = head[LEFT]
    top = head[TOP]
    x, y = words(xs_of(index)), words(ys_of(index))
    shift = _sketch_shift(head[REACH]) & 63
    last = table.cells - 1 if table.wraps else LOW
    keys = halves(allocate(4 * count))
    drawn = halves(allocate(4 * count))
    for at in range(count):
        across = (x[at] - left) & ((1 << 62) - 1)  # knowing it has no sign, LLVM shifts four at once
        down = (y[at] - top) & ((1 << 62) - 1)
        keys[at] = ((down >> table.down_bits) * table.stride + (across >> table.across_bits)) & last
        drawn[at] = (down >> shift) << 16 | (across >> shift) & 0xFFFF

    room = (2 * count if table.wraps else count) + _LANES
    out = Sorted(allocate(4 * room), allocate(8 * room), allocate(4 * (table.cells + table.stride + 3)))
    starts = halves(out.starts)
    places = places_by_cell(keys, count, out.starts, table.cells)
    for at in range(count):
        words(out.labels)[places[at]] = keys[at] << 32 | at
    for at in range(count):
        halves(out.sketches)[places[at]] = drawn[at]
    if table.wraps:
        for key in range(table.stride + 3):
            starts[table.cells + key] = starts[key] + count
        move_bytes(out.sketches + 4 * count, out.sketches, 4 * starts[table.stride + 2])
        move_bytes(out.labels + 8 * count, out.labels, 8 * starts[table.stride + 2])
    return out


def _spans(points: Sorted, stride: int, place: int) -> tuple[tuple[int, int], tuple[int, int]]:
    """Where a point's partners can be: in the rest of its cell and the next, or in three of the next row."""
    starts = halves(points.starts)
    key = words(points.labels)[place] >> 32
    return (place + 1, starts[key + 2]), (starts[key + stride - 1], starts[key + stride + 2])


def _close(points: Sorted, place: int, start: int, square: int) -> int:
    """A bit for each of the eight points from `start` on that seems close to the one at this place."""
    return close_of_eight(points.sketches + 4 * start, halves(points.sketches)[place], square)


def _suspects(points: Sorted, stride: int, count: int, square: int) -> tuple[Any, int]:
    """The places of the points that may have a partner, and how many. No branch here depends on the data."""
    marks = halves(allocate(4 * count))
    for place in range(count):
        mark = 0
        for start, end in _spans(points, stride, place):
            mark |= _close(points, place, start, square) | (end - start > _LANES)
        marks[place] = mark
    used = 0
    for place in range(count):
        mark = marks[place]
        marks[used] = place
        used += mark != 0
    return marks, used


def pairs(index: int) -> tuple[Any, Any]:
    head = words(index)
    x = words(xs_of(index))
    y = words(ys_of(index))
    reach = head[REACH]
    table = _table(head)
    points = _sort(index, table)
    blurred = (reach >> _sketch_shift(reach)) + 3  # each axis of a sketch is off by less than 1
    suspects, count = _suspects(points, table.stride, head[COUNT], blurred * blurred)
    found = nothing()
    for at in range(count):
        place = suspects[at]
        a = words(points.labels)[place] & LOW
        for first, end in _spans(points, table.stride, place):
            for start in range(first, end, _LANES):
                in_span = (1 << (min(end - start, _LANES) & 15)) - 1
                bits = _close(points, place, start, blurred * blurred) & in_span
                while bits:
                    b = words(points.labels)[start + lowest_bit(bits)] & LOW
                    bits &= bits - 1
                    if capped_square(x[a] - x[b], y[a] - y[b], reach) < reach * reach:
                        found = add(found, min(a, b) << 32 | max(a, b))
    return split(found, head[COUNT])
