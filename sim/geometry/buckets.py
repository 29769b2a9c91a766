"""The spatial grid as machine code, on raw addresses. `cells.py` finds the same results with numpy.

Points are sorted by the number of their cell, row after row. A large or sparse world wraps around the
table of cells, which only adds candidates for the exact test of distance to turn down. The first rows
are repeated after the last, so that three cells side by side are always one span.
"""

from typing import Any

from ..compiler.runtime.primitives import (
    allocate,
    halves,
    high_product,
    move_bytes,
    rarely,
    unsigned_below,
    words,
    zero_bytes,
)

TRUSTED = True
MAX_COORDINATE = 1 << 61
TOO_FAR = "a grid takes coordinates up to about ±3.5e13"

# The header of an index. The points follow as x, y and cell with number, then the start of each cell.
COUNT, REACH, SCALE, LEFT, TOP, COLUMNS, ROWS, STRIDE, CELLS, POINTS, STARTS, HEADER = range(12)
_LOW = (1 << 32) - 1
Found = tuple[int, int, int]  # a growing list of words: its address, length and room


def _table_size(count: int) -> int:
    size = 64
    while size < 4 * count + 64:
        size *= 2
    return size * 2 if size < 6 * count else size


def index_words(count: int) -> int:
    """The room that an index needs. Most of it is never touched."""
    return HEADER + 6 * count + _table_size(count) + 8


def _cell(offset: int, scale: int) -> int:
    return int(high_product(2 * offset, scale))


def _measure(head: Any, x: Any, y: Any, count: int) -> None:
    left = top = MAX_COORDINATE if count else 0
    right = bottom = -left
    for at in range(count):
        left, right, top, bottom = min(left, x[at]), max(right, x[at]), min(top, y[at]), max(bottom, y[at])
    if min(left, top) <= -MAX_COORDINATE or max(right, bottom) >= MAX_COORDINATE:
        raise OverflowError(TOO_FAR)
    head[COUNT], head[LEFT], head[TOP], head[SCALE] = count, left, top, ((1 << 63) - 1) // head[REACH]
    columns, rows = _cell(right - left, head[SCALE]) + 1, _cell(bottom - top, head[SCALE]) + 1
    size, stride = _table_size(count), max(columns + 1, 3)
    if stride > size // 4 or rows > size // stride:
        side = 4
        while side * side * 2 < size:
            side *= 2
        stride = min(stride, side + 1)
    head[COLUMNS], head[ROWS], head[STRIDE], head[CELLS] = columns, rows, stride, size


def build(index: int, xs: int, ys: int, count: int, reach: int) -> None:
    head, x, y = words(index), words(xs), words(ys)
    head[REACH] = reach
    _measure(head, x, y, count)
    left, top, scale, stride, size = head[LEFT], head[TOP], head[SCALE], head[STRIDE], head[CELLS]
    head[POINTS] = index + 8 * HEADER
    head[STARTS] = head[POINTS] + 48 * count
    points, starts = words(head[POINTS]), halves(head[STARTS])
    keys, places = halves(allocate(4 * count)), halves(allocate(4 * count))
    used = size if head[ROWS] + 2 >= size // stride or head[COLUMNS] >= stride else (head[ROWS] + 2) * stride
    zero_bytes(head[STARTS], 4 * (used + 1))
    for at in range(count):
        keys[at] = (_cell(y[at] - top, scale) * stride + _cell(x[at] - left, scale)) & (size - 1)
    for at in range(count):  # each loop is short, so that its loads need not wait for its stores
        starts[keys[at]] += 1
    total = 0
    for key in range(used + 1):
        starts[key] = total = total + starts[key]
    for at in range(count):
        starts[keys[at]] = places[at] = starts[keys[at]] - 1
    for at in range(count):
        place = places[at]
        points[3 * place], points[3 * place + 1], points[3 * place + 2] = x[at], y[at], keys[at] << 32 | at
    if used == size:
        for key in range(stride + 3):
            starts[size + key] = starts[key] + count
        move_bytes(head[POINTS] + 24 * count, head[POINTS], 24 * starts[stride + 2])


def _square(dx: int, dy: int, radius: int) -> int:
    """The squared distance if it is less than the radius's square, and else at least that."""
    dx, dy = min(abs(dx), radius), min(abs(dy), radius)
    return dx * dx + dy * dy


def _sorted(found: int, count: int, limit: int) -> int:
    """Words in order, by a radix sort on their two halves, each of which is below the limit."""
    if count < 24:
        _insert_each(words(found), count)
        return found
    bits = 1
    while limit >> bits:
        bits += 1
    passes = (bits + 8) // 9 if count < 4096 else (bits + 10) // 11
    digit = (bits + passes - 1) // passes
    spare, tally = allocate(8 * count), allocate(4 << digit)
    for turn in range(2 * passes):
        shift = turn % passes * digit + 32 * (turn // passes)
        source, target, places, total = words(found), words(spare), halves(tally), 0
        zero_bytes(tally, 4 << digit)
        for at in range(count):
            places[(source[at] >> shift) & ((1 << digit) - 1)] += 1
        for key in range(1 << digit):
            places[key], total = total, total + places[key]
        for at in range(count):
            key = (source[at] >> shift) & ((1 << digit) - 1)
            target[places[key]] = source[at]
            places[key] += 1
        found, spare = spare, found
    return found


def _insert_each(items: Any, count: int) -> None:
    for end in range(1, count):
        item, at = items[end], end
        while at and items[at - 1] > item:
            items[at] = items[at - 1]
            at -= 1
        items[at] = item


def _split(found: int, count: int, limit: int) -> tuple[Any, Any]:
    both = words(_sorted(found, count, limit), count)
    second = words(allocate(8 * count), count)
    for at in range(count):
        both[at], second[at] = both[at] >> 32, both[at] & _LOW
    return both, second


def _add(found: Found, word: int) -> Found:
    address, used, room = found
    if used == room:
        room = 2 * room + 16
        address = allocate(8 * room)
        move_bytes(address, found[0], 8 * used)
    words(address)[used] = word
    return address, used + 1, room


def pairs(index: int) -> tuple[Any, Any]:
    head = words(index)
    count, reach, stride = head[COUNT], head[REACH], head[STRIDE]
    points, starts, found = words(head[POINTS]), halves(head[STARTS]), (allocate(0), 0, 0)
    for at in range(count):
        x, y, key = points[3 * at], points[3 * at + 1], points[3 * at + 2] >> 32
        # The rest of this cell and the next one, then three cells of the next row.
        for other, end in ((at + 1, starts[key + 2]), (starts[key + stride - 1], starts[key + stride + 2])):
            while other < end:
                dx, dy = points[3 * other] - x, points[3 * other + 1] - y
                if (
                    rarely(unsigned_below(dx * dx + dy * dy, reach * reach))
                    and _square(dx, dy, reach) < reach * reach
                ):
                    a, b = points[3 * at + 2] & _LOW, points[3 * other + 2] & _LOW
                    found = _add(found, min(a, b) << 32 | max(a, b))
                other += 1
    return _split(found[0], found[1], count)


def _reached(low: int, high: int, origin: int, scale: int, cells: int) -> tuple[int, int]:
    """The first cell that an interval touches, and how many."""
    first = _cell(max(low - origin, 0), scale)
    return first, min(_cell(high - origin, scale) + 1, cells) - first if high >= origin else 0


def _spans(head: Any, x: int, y: int, radius: int) -> tuple[int, int, int]:
    """The cells around a point: the first, and their columns and rows. -1 columns means all points."""
    if abs(x) >= MAX_COORDINATE or abs(y) >= MAX_COORDINATE or x == -x != 0 or y == -y != 0:
        raise OverflowError(TOO_FAR)
    column, columns = _reached(x - radius, x + radius, head[LEFT], head[SCALE], head[COLUMNS])
    row, rows = _reached(y - radius, y + radius, head[TOP], head[SCALE], head[ROWS])
    if columns <= 0 or rows <= 0:
        return 0, 0, 0
    if columns > head[STRIDE] or rows > min(head[CELLS] // head[STRIDE], head[COUNT]):
        return 0, -1, 1
    return row * head[STRIDE] + column, columns, rows


def _span(head: Any, first: int, columns: int, row: int) -> tuple[int, int]:
    if columns < 0:
        return 0, head[COUNT]
    starts, key = halves(head[STARTS]), (first + row * head[STRIDE]) & (head[CELLS] - 1)
    return starts[key], starts[key + columns]


def _gather(index: int, x: int, y: int, radius: int, tag: int, found: Found) -> Found:
    """Add the points that are near one, each in the top half of a word whose bottom half is the tag."""
    head = words(index)
    points, (first, columns, rows) = words(head[POINTS]), _spans(head, x, y, radius)
    for row in range(rows):
        start, end = _span(head, first, columns, row)
        for at in range(start, end):
            if _square(points[3 * at] - x, points[3 * at + 1] - y, radius) < radius * radius:
                found = _add(found, points[3 * at + 2] << 32 | tag)
    return found


def pairs_with(index: int, xs: int, ys: int, count: int) -> tuple[Any, Any]:
    found = allocate(0), 0, 0
    for at in range(count):
        found = _gather(index, words(xs)[at], words(ys)[at], words(index)[REACH], at, found)
    return _split(found[0], found[1], max(count, words(index)[COUNT]))


def within(index: int, x: int, y: int, radius: int) -> Any:
    address, count, _ = _gather(index, x, y, radius, 0, (allocate(0), 0, 0))
    return _split(address, count, words(index)[COUNT])[0]


def nearest(index: int, x: int, y: int, radius: int) -> int:
    head = words(index)
    points, reach, best = words(head[POINTS]), min(head[REACH], radius), -1
    while True:
        (first, columns, rows), least = _spans(head, x, y, reach), reach * reach
        for row in range(rows):
            start, end = _span(head, first, columns, row)
            for at in range(start, end):
                square = _square(points[3 * at] - x, points[3 * at + 1] - y, reach)
                if square < least or (square == least and points[3 * at + 2] & _LOW < best):
                    best, least = points[3 * at + 2] & _LOW, square
        if best >= 0 or reach == radius:
            return best
        reach = radius if columns < 0 else min(2 * reach, radius)
