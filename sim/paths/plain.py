"""The searches for the interpreter, with a heap. `native.py` finds the same results as machine code."""

from __future__ import annotations

import heapq
from functools import lru_cache

import numpy as np

from ..numbers.arrays import IntArray
from ..numbers.checked import Ints
from .moves import ARRIVED, BAD_COST, DIAGONAL, FAR, MAX_COST, MOVES, NO_WAY, STRAIGHT, WAY_BITS

_KEPT_FIELDS = 512
_LARGEST_KEPT_TILES = 8192
_KEPT_LARGE_FIELDS = 16


def _weights(cells: IntArray, costs: IntArray, columns: int) -> bytes:
    """The cost of each place, and zero for a wall."""
    free = np.asarray(cells) == 0
    weights = np.asarray(costs) * free if len(costs) else free
    if (free & ((weights < 1) | (weights > MAX_COST))).any():
        raise ValueError(BAD_COST)
    return np.pad(weights.astype(np.uint8).reshape(-1, columns), 1).tobytes()


class _Search:
    def __init__(self, weights: bytes, columns: int, diagonal: bool) -> None:
        self._weights = weights
        self._columns = columns
        self._stride = columns + 2
        self._diagonal = diagonal
        self._moves = [
            (x + y * self._stride, x, y * self._stride, DIAGONAL if x and y else STRAIGHT)
            for x, y in MOVES[: 8 if diagonal else 4]
        ]
        self.totals = [FAR] * len(weights)

    def place(self, tile: int) -> int:
        return tile + 2 * (tile // self._columns) + self._stride + 1

    def tile(self, place: int) -> int:
        return (place // self._stride - 1) * self._columns + place % self._stride - 1

    def spread(self, goals: list[int], start: int | None) -> None:
        """Find the totals of all places, or at least of those on the shortest paths from a start."""
        weights = self._weights
        totals = self.totals
        stride = self._stride
        pull = 0 if start is None else 2 * min(set(weights) - {0}, default=0)
        saved = 2 * STRAIGHT - DIAGONAL if self._diagonal else 0
        start_row, start_column = divmod(start or 0, stride)
        waiting = [(0, 0, goal) for goal in sorted(set(goals)) if weights[goal]]
        for _, _, goal in waiting:
            totals[goal] = 0
        while waiting:
            estimate, total, here = heapq.heappop(waiting)
            if start is not None and estimate > totals[start]:
                return
            if total != totals[here]:
                continue
            for offset, across, down, length in self._moves:
                there = here + offset
                further = total + length * (weights[here] + weights[there])
                is_open = weights[there] and weights[here + across] and weights[here + down]
                if is_open and further < totals[there]:
                    totals[there] = further
                    wide, high = abs(there % stride - start_column), abs(there // stride - start_row)
                    rest = STRAIGHT * (wide + high) - saved * min(wide, high)
                    heapq.heappush(waiting, (further + pull * rest, further, there))

    def way(self, here: int) -> int:
        weights = self._weights
        totals = self.totals
        for way, (offset, across, down, length) in enumerate(self._moves):
            there = here + offset
            is_open = weights[there] and weights[here + across] and weights[here + down]
            if is_open and totals[there] + length * (weights[here] + weights[there]) == totals[here]:
                return way
        return ARRIVED

    def path(self, here: int) -> list[int]:
        places = [here] if self.totals[here] < FAR else []
        while places and self.totals[here]:
            here += self._moves[self.way(here)][0]
            places.append(here)
        return places


def path(cells: IntArray, costs: IntArray, columns: int, start: int, goal: int, diagonal: bool) -> IntArray:
    """The tiles from the start to the goal. The arrays are flat, and `costs` may be empty."""
    search = _Search(_weights(cells, costs, columns), columns, diagonal)
    search.spread([search.place(goal)], search.place(start))
    return IntArray([search.tile(place) for place in search.path(search.place(start))])


def _field(weights: bytes, columns: int, goals: tuple[int, ...], diagonal: bool) -> Ints:
    search = _Search(weights, columns, diagonal)
    search.spread([search.place(goal) for goal in goals], None)
    words = [
        total << WAY_BITS | search.way(place) if total < FAR else NO_WAY
        for place, total in enumerate(search.totals)
    ]
    return np.array(words, np.int64).reshape(-1, columns + 2)[1:-1, 1:-1].flatten()


_small_field = lru_cache(_KEPT_FIELDS)(_field)
_large_field = lru_cache(_KEPT_LARGE_FIELDS)(_field)


def field(cells: IntArray, costs: IntArray, columns: int, goals: IntArray, diagonal: bool) -> IntArray:
    """The words of a flow field."""
    kept = _small_field if len(cells) <= _LARGEST_KEPT_TILES else _large_field
    return IntArray(kept(_weights(cells, costs, columns), columns, tuple(goals), diagonal))
