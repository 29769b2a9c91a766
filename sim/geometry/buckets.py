"""A grid's searches around a point, in machine code. `cells.py` finds the same with numpy.

The first search sorts the points by the number of their cell, row after row. A large or sparse world wraps
around the table of cells, which only adds candidates for the exact test of distance to turn down. The first
rows are repeated after the last, so that cells side by side are always one span.
"""

from typing import Any

from ..compiler.runtime.primitives import allocate, halves, high_product, move_bytes, words
from ..subset import never_inlined
from .found import Found, add, nothing, split
from .points import (
    COUNT,
    HAS_BUCKETS,
    HEADER,
    HEIGHT,
    LEFT,
    MAX_COORDINATE,
    REACH,
    TOO_FAR,
    TOP,
    WIDTH,
    capped_square,
    end_of,
    places_by_cell,
    xs_of,
    ys_of,
)

TRUSTED = True

# The buckets start with these words. The points follow as x, y and number, then the start of each cell.
SCALE, COLUMNS, ROWS, STRIDE, CELLS, POINTS = range(6)


def _table_size(count: int) -> int:
    size = 64
    while size < 4 * count + 64:
        size *= 2
    return size * 2 if size < 6 * count else size


def index_words(count: int) -> int:
    """The room for a copy of the points and their buckets. Most of it is never touched."""
    return HEADER + 2 * count + POINTS + 6 * count + _table_size(count) + 8


def _cell(offset: int, scale: int) -> int:
    return int(high_product(2 * offset, scale))


def _points_at(index: int) -> int:
    return end_of(index) + 8 * POINTS


def _starts(index: int) -> int:
    return _points_at(index) + 48 * int(words(index)[COUNT])


def _measure(head: Any, table: Any) -> None:
    scale = ((1 << 63) - 1) // head[REACH]
    columns, rows = _cell(head[WIDTH], scale) + 1, _cell(head[HEIGHT], scale) + 1
    size = _table_size(head[COUNT])
    stride = max(columns + 1, 3)
    if stride > size // 4 or rows > size // stride:
        side = 4
        while side * side * 2 < size:
            side *= 2
        stride = min(stride, side + 1)
    table[SCALE] = scale
    table[COLUMNS] = columns
    table[ROWS] = rows
    table[STRIDE] = stride
    table[CELLS] = size


@never_inlined
def _sort(index: int) -> None:
    head = words(index)
    table = words(end_of(index))
    _measure(head, table)
    count = head[COUNT]
    left = head[LEFT]
    top = head[TOP]
    scale = table[SCALE]
    stride = table[STRIDE]
    size = table[CELLS]
    x, y = words(xs_of(index)), words(ys_of(index))
    points = words(_points_at(index))
    starts = halves(_starts(index))
    keys = halves(allocate(4 * count))
    wraps = table[ROWS] + 2 >= size // stride or table[COLUMNS] >= stride
    used = size if wraps else (table[ROWS] + 2) * stride
    for at in range(count):
        keys[at] = (_cell(y[at] - top, scale) * stride + _cell(x[at] - left, scale)) & (size - 1)
    places = places_by_cell(keys, count, _starts(index), used)
    for at in range(count):
        place = places[at]
        points[3 * place], points[3 * place + 1], points[3 * place + 2] = x[at], y[at], at
    if wraps:
        for key in range(stride + 3):
            starts[size + key] = starts[key] + count
        move_bytes(_points_at(index) + 24 * count, _points_at(index), 24 * starts[stride + 2])
    head[HAS_BUCKETS] = 1


def _reached(low: int, high: int, origin: int, scale: int, cells: int) -> tuple[int, int]:
    """The first cell that an interval touches, and how many."""
    first = _cell(max(low - origin, 0), scale)
    return first, min(_cell(high - origin, scale) + 1, cells) - first if high >= origin else 0


def _spans(index: int, x: int, y: int, radius: int) -> tuple[int, int, int]:
    """The cells around a point: the first, and their columns and rows. -1 columns means all points."""
    if abs(x) >= MAX_COORDINATE or abs(y) >= MAX_COORDINATE or x == -x != 0 or y == -y != 0:
        raise OverflowError(TOO_FAR)
    head = words(index)
    table = words(end_of(index))
    if not head[HAS_BUCKETS]:
        _sort(index)
    column, columns = _reached(x - radius, x + radius, head[LEFT], table[SCALE], table[COLUMNS])
    row, rows = _reached(y - radius, y + radius, head[TOP], table[SCALE], table[ROWS])
    if columns <= 0 or rows <= 0:
        return 0, 0, 0
    if columns > table[STRIDE] or rows > min(table[CELLS] // table[STRIDE], head[COUNT]):
        return 0, -1, 1
    return row * table[STRIDE] + column, columns, rows


def _span(index: int, first: int, columns: int, row: int) -> tuple[int, int]:
    if columns < 0:
        return 0, words(index)[COUNT]
    table = words(end_of(index))
    starts = halves(_starts(index))
    key = (first + row * table[STRIDE]) & (table[CELLS] - 1)
    return starts[key], starts[key + columns]


def _gather(index: int, x: int, y: int, radius: int, tag: int, found: Found) -> Found:
    """Add the points that are near one, each in the top half of a word whose bottom half is the tag."""
    points = words(_points_at(index))
    first, columns, rows = _spans(index, x, y, radius)
    for row in range(rows):
        start, end = _span(index, first, columns, row)
        for at in range(start, end):
            if capped_square(points[3 * at] - x, points[3 * at + 1] - y, radius) < radius * radius:
                found = add(found, points[3 * at + 2] << 32 | tag)
    return found


def pairs_with(index: int, xs: int, ys: int, count: int) -> tuple[Any, Any]:
    found = nothing()
    for at in range(count):
        found = _gather(index, words(xs)[at], words(ys)[at], words(index)[REACH], at, found)
    return split(found, max(count, words(index)[COUNT]))


def within(index: int, x: int, y: int, radius: int) -> Any:
    return split(_gather(index, x, y, radius, 0, nothing()), words(index)[COUNT])[0]


def nearest(index: int, x: int, y: int, radius: int) -> int:
    points = words(_points_at(index))
    reach = min(words(index)[REACH], radius)
    best = -1
    while True:
        first, columns, rows = _spans(index, x, y, reach)
        least = reach * reach
        for row in range(rows):
            start, end = _span(index, first, columns, row)
            for at in range(start, end):
                square = capped_square(points[3 * at] - x, points[3 * at + 1] - y, reach)
                if square < least or (square == least and points[3 * at + 2] < best):
                    best = points[3 * at + 2]
                    least = square
        if best >= 0 or reach == radius:
            return best
        reach = radius if columns < 0 else min(2 * reach, radius)
