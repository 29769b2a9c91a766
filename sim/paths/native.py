"""The searches as machine code, on raw addresses. `plain.py` finds the same results in the interpreter.

The search is A* from the goals. Places wait in a ring of buckets, by their estimate, and not in a heap.
Within a bucket they come in any order, so a place whose total improves later is simply visited again.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from ..compiler.runtime.primitives import allocate, halves, rarely, words, zero_bytes
from ..numbers.arrays import IntArray
from ..numbers.kernels import bit_length
from . import kept
from .moves import ARRIVED, BAD_COST, DIAGONAL, FAR, MAX_COST, MOVES, NO_WAY, STRAIGHT, WAY_BITS

TRUSTED = True

_WALL = -1  # as a total, which no move improves on
_NO_START = 0  # a place on the border
_LOW = (1 << 32) - 1
# A visit that waits: its spot, its total, and the next visit in its bucket. A spot is a place with its
# column and row above it.
_SPOT, _TOTAL, _NEXT, _VISIT_WORDS = range(4)
_COLUMN_SHIFT, _ROW_SHIFT = 32, 48


class _Map(NamedTuple):
    """The map with its border. A row is filled in only when the search comes near it."""

    cells: IntArray
    costs: IntArray
    rows: int
    columns: int
    diagonal: bool
    weights: int  # the address of each place's cost, which is zero for a wall
    totals: int  # and of the least cost found from it to a goal
    least: int
    most: int


def _cell(array: Any, row: int, column: int, columns: int) -> int:
    """A compiled step gives its own arrays, and the interpreter flat ones."""
    return int(array[row * columns + column] if len(array.shape) == 1 else array[row, column])


def _weight_words(rows: int, columns: int) -> int:
    return ((rows + 2) * (columns + 2) + 1) // 2


def _new_map(cells: Any, costs: Any, rows: int, columns: int, diagonal: bool, weights: int) -> _Map:
    least = MAX_COST if len(costs) else 1
    most = 1
    for row in range(rows if len(costs) else 0):
        for column in range(columns):
            cost = _cell(costs, row, column, columns)
            is_wall = _cell(cells, row, column, columns) != 0
            least = min(least, MAX_COST if is_wall else cost)
            most = max(most, 1 if is_wall else cost)
    if least < 1 or most > MAX_COST:
        raise ValueError(BAD_COST)
    totals = allocate(8 * (rows + 2) * (columns + 2))
    return _Map(cells, costs, rows, columns, diagonal, weights, totals, least, max(least, most))


def _fill_weights(area: _Map, row: int) -> None:
    columns = area.columns
    start = area.weights + 4 * row * (columns + 2)
    weights = halves(start)
    if not 0 < row <= area.rows:
        zero_bytes(start, 4 * (columns + 2))
        return
    weights[0] = weights[columns + 1] = 0
    for column in range(columns):
        weights[column + 1] = int(_cell(area.cells, row - 1, column, columns) == 0)
    for column in range(columns if len(area.costs) else 0):
        weights[column + 1] *= _cell(area.costs, row - 1, column, columns)


def _fill_row(area: _Map, row: int) -> None:
    _fill_weights(area, row)
    weights = halves(area.weights)
    totals = words(area.totals)
    for place in range(row * (area.columns + 2), (row + 1) * (area.columns + 2)):
        totals[place] = FAR if weights[place] else _WALL


def _spot(area: _Map, tile: int) -> int:
    row, column = tile // area.columns + 1, tile % area.columns + 1
    return (row * (area.columns + 2) + column) | column << _COLUMN_SHIFT | row << _ROW_SHIFT


def _steps(area: _Map) -> Any:
    """What each move adds to a spot."""
    steps = words(allocate(8 * len(MOVES)))
    for way, (x, y) in enumerate(MOVES):
        steps[way] = x + y * (area.columns + 2) + (x << _COLUMN_SHIFT) + (y << _ROW_SHIFT)
    return steps


def _moves_where(area: _Map, here: int, test: Callable[[int, int], bool]) -> int:
    """A bit for each of `MOVES` whose place and length pass a test.

    It is written out and has no branch, because walls would make each branch a gamble.
    """
    below = here + area.columns + 2
    above = here - area.columns - 2
    return (
        test(here + 1, STRAIGHT)
        | test(below, STRAIGHT) << 1
        | test(here - 1, STRAIGHT) << 2
        | test(above, STRAIGHT) << 3
        | test(below + 1, DIAGONAL) << 4
        | test(below - 1, DIAGONAL) << 5
        | test(above - 1, DIAGONAL) << 6
        | test(above + 1, DIAGONAL) << 7
    )


def _uncut(area: _Map, here: int) -> int:
    """A bit for each move that cuts no corner of a wall."""
    sides = _moves_where(area, here, lambda there, _: words(area.totals)[there] >= 0) & 15
    return (sides & (sides >> 1 | sides << 3)) << 4 | 15 if area.diagonal else 15


def _cost(area: _Map, here: int, there: int, length: int) -> int:
    weights = halves(area.weights)
    return int(weights[here] + weights[there]) * length


def _improving(area: _Map, here: int, total: int) -> int:
    """A bit for each move that lowers a total."""
    totals = words(area.totals)
    if area.most == 1:
        moves = _moves_where(area, here, lambda there, length: total + 2 * length < totals[there])
    else:
        moves = _moves_where(
            area, here, lambda to, length: total + _cost(area, here, to, length) < totals[to]
        )
    return moves & _uncut(area, here)


def _way(area: _Map, here: int) -> int:
    totals = words(area.totals)

    def is_cheapest(there: int, length: int) -> bool:
        return bool((totals[there] >= 0) & (totals[there] + _cost(area, here, there, length) == totals[here]))

    moves = _moves_where(area, here, is_cheapest) & _uncut(area, here) | 1 << ARRIVED
    return int(bit_length(moves & -moves)) - 1


def _least_rest(area: _Map, spot: int, start: int) -> int:
    """What the way from a spot to the start would cost with no walls and the cheapest tiles."""
    wide = abs(((spot >> _COLUMN_SHIFT) & 0xFFFF) - ((start >> _COLUMN_SHIFT) & 0xFFFF))
    high = abs((spot >> _ROW_SHIFT) - (start >> _ROW_SHIFT))
    saved = 2 * STRAIGHT - DIAGONAL if area.diagonal else 0
    return 2 * area.least * (STRAIGHT * (wide + high) - saved * min(wide, high)) if start != _NO_START else 0


def _new_visits(count: int) -> int:
    """The address of the first of this many unused visits, each of which names the next."""
    first = allocate(8 * _VISIT_WORDS * count)
    for at in range(count):
        words(first)[at * _VISIT_WORDS + _NEXT] = first + 8 * _VISIT_WORDS * (at + 1)
    words(first)[(count - 1) * _VISIT_WORDS + _NEXT] = 0
    return first


def _queue(bucket: int, unused: int, spot: int, total: int) -> int:
    """Put a visit into the bucket at an address, and return the next unused one."""
    if rarely(unused == 0):
        unused = _new_visits(1024)
    visit = words(unused)
    following: int = visit[_NEXT]
    visit[_SPOT] = spot
    visit[_TOTAL] = total
    visit[_NEXT] = words(bucket)[0]
    words(bucket)[0] = unused
    return following


def _spread(area: _Map, goals: IntArray, start: int) -> None:
    """Find the totals of all places, or at least of those on the shortest paths from one goal to a start."""
    totals = words(area.totals)
    steps = _steps(area)
    # A bucket is about as wide as the cheapest move, and the ring longer than an estimate can grow in one.
    shift = bit_length(2 * area.least * STRAIGHT)
    last = (1 << bit_length((4 * area.most * DIAGONAL >> shift) + 2)) - 1
    ring = allocate(8 * (last + 1))
    zero_bytes(ring, 8 * (last + 1))

    top = 0
    bottom = area.rows + 1
    bucket = 0
    if start != _NO_START:
        rows = _spot(area, goals[0]) >> _ROW_SHIFT, start >> _ROW_SHIFT
        top, bottom = min(rows), max(rows)
        bucket = _least_rest(area, _spot(area, goals[0]), start) >> shift
    for row in range(top, bottom + 1):
        _fill_row(area, row)
    unused = waiting = 0
    for at in range(len(goals)):
        spot = _spot(area, goals[at])
        if totals[spot & _LOW] == FAR:
            totals[spot & _LOW] = 0
            unused = _queue(ring + 8 * (bucket & last), unused, spot, 0)
            waiting += 1

    while waiting and (start == _NO_START or bucket << shift <= totals[start & _LOW]):
        visit = words(ring)[bucket & last]
        words(ring)[bucket & last] = 0
        bucket += visit == 0
        while visit:
            spot = words(visit)[_SPOT]
            total = words(visit)[_TOTAL]
            following = words(visit)[_NEXT]
            words(visit)[_NEXT] = unused
            unused = visit
            visit = following
            waiting -= 1
            here = spot & _LOW
            row = spot >> _ROW_SHIFT
            if rarely(row == top):
                top -= 1
                _fill_row(area, top)
            if rarely(row == bottom):
                bottom += 1
                _fill_row(area, bottom)
            moves = _improving(area, here, total) if total == totals[here] else 0
            while moves:
                way = bit_length(moves) - 1
                moves ^= 1 << way
                there = spot + steps[way]
                further = total + _cost(area, here, there & _LOW, STRAIGHT if way < 4 else DIAGONAL)
                totals[there & _LOW] = further
                estimate = further + _least_rest(area, there, start)
                unused = _queue(ring + 8 * ((estimate >> shift) & last), unused, there, further)
                waiting += 1


def path(cells: Any, costs: Any, rows: int, columns: int, start: int, goal: int, diagonal: bool) -> IntArray:
    """The tiles from the start to the goal. `costs` may be empty."""
    area = _new_map(cells, costs, rows, columns, diagonal, allocate(8 * _weight_words(rows, columns)))
    spot = _spot(area, start)
    totals = words(area.totals)
    steps = _steps(area)
    goals = words(allocate(8), 1)
    goals[0] = goal
    _spread(area, goals, spot)
    total = totals[spot & _LOW]
    found = allocate(8 * min(total // (2 * area.least * STRAIGHT) + 1, rows * columns))
    count = 0
    while 0 <= total < FAR:
        words(found)[count] = ((spot >> _ROW_SHIFT) - 1) * columns + ((spot >> _COLUMN_SHIFT) & 0xFFFF) - 1
        count += 1
        if total == 0:
            break
        spot += steps[_way(area, spot & _LOW)]
        total = totals[spot & _LOW]
    tiles: IntArray = words(found, count)
    return tiles


def field(cells: Any, costs: Any, rows: int, columns: int, goals: IntArray, diagonal: bool) -> IntArray:
    """The words of a flow field, from an earlier call if there was one with the same map and goals."""
    # The key is four numbers, the goals and the weights.
    length = 4 + len(goals) + _weight_words(rows, columns)
    key = allocate(8 * length)
    words(key)[length - 1] = 0  # the weights may not fill it
    for at, number in enumerate((rows, columns, int(diagonal), len(goals))):
        words(key)[at] = number
    for at in range(len(goals)):
        words(key)[4 + at] = goals[at]
    area = _new_map(cells, costs, rows, columns, diagonal, key + 8 * (4 + len(goals)))
    for row in range(rows + 2):
        _fill_weights(area, row)

    found = allocate(8 * rows * columns)
    code = kept.hash_of(key, length)
    if not kept.recall(code, key, length, found, rows * columns):
        _spread(area, goals, _NO_START)
        for row in range(rows):
            for column in range(columns):
                here = (row + 1) * (columns + 2) + column + 1
                total = words(area.totals)[here]
                word = total << WAY_BITS | _way(area, here) if 0 <= total < FAR else NO_WAY
                words(found)[row * columns + column] = word
        kept.keep(code, key, length, found, rows * columns)
    tiles: IntArray = words(found, rows * columns)
    return tiles
