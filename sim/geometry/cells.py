"""The spatial grid's search in numpy, on raw coordinates."""

from __future__ import annotations

import numpy as np

from ..numbers.checked import Ints


def _spans(starts: Ints, ends: Ints) -> tuple[Ints, Ints]:
    """Every position of every span, each with the number of its span."""
    counts = ends - starts
    span = np.repeat(np.arange(len(counts)), counts.astype(np.intp, copy=False))
    return span, np.arange(len(span)) + (ends - np.cumsum(counts))[span]


def in_order(first: Ints, second: Ints) -> tuple[Ints, Ints]:
    """Pairs of indices, sorted by the first and then by the second."""
    both = np.sort((first.astype(np.int64, copy=False) << 32) | second)
    return both >> 32, both & 0xFFFFFFFF


class Cells:
    """Points sorted by square cell, row after row, so that three cells side by side are one span."""

    def __init__(self, x: Ints, y: Ints, side: int) -> None:
        self._left, self._top = int(x.min()), int(y.min())
        wide, high = int(x.max()) - self._left, int(y.max()) - self._top
        self._side = side = max(side, max(wide, high) >> 30)  # so that a cell's number fits 64 bits
        self._width, self._height = wide // side + 3, high // side + 3  # with a border of empty cells
        keys = ((y - self._top) // side + 1) * self._width + (x - self._left) // side + 1
        cells = self._width * self._height
        self._starts = None
        if cells <= 16 * len(x) + 1024:  # a sparse world is searched instead
            self._starts = np.zeros(cells + 1, np.int64)
            np.cumsum(np.bincount(keys.astype(np.intp, copy=False), minlength=cells), out=self._starts[1:])
        self._order = keys.astype(np.uint16).argsort(kind="stable") if cells < 1 << 16 else keys.argsort()
        self._keys = keys[self._order]
        self._x = x[self._order]
        self._y = y[self._order]

    def _start(self, keys: Ints) -> Ints:
        return self._keys.searchsorted(keys) if self._starts is None else self._starts[keys]

    def _squares(self, dx: Ints, dy: Ints, radius: int) -> Ints:
        if self._side >= 1 << 30:
            dx, dy = dx.clip(-radius, radius), dy.clip(-radius, radius)
        return dx * dx + dy * dy

    def pairs(self, radius: int) -> tuple[Ints, Ints]:
        """The points that are closer to each other than the radius, which is at most a cell's side."""
        keys = self._keys
        count = len(self._keys)
        starts = np.concatenate((np.arange(1, count + 1), self._start(keys + (self._width - 1))))
        ends = self._start(np.concatenate((keys + 2, keys + (self._width + 2))))
        a, b = _spans(starts, ends)
        a[a.searchsorted(count) :] -= count
        squares = self._squares(self._x[a] - self._x[b], self._y[a] - self._y[b], radius)
        close = np.flatnonzero(squares < radius * radius)
        a, b = self._order[a[close]], self._order[b[close]]
        return in_order(np.minimum(a, b), np.maximum(a, b))

    def near(self, x: Ints, y: Ints, radius: int) -> tuple[Ints, Ints, Ints]:
        """Other points against these, in no order: their indices, ours, and the squared distances."""
        column, row = (x - self._left) // self._side + 1, (y - self._top) // self._side + 1
        asked = np.flatnonzero((column >= 0) & (column < self._width) & (row >= 0) & (row < self._height))
        column = column[asked].clip(1, self._width - 2)
        row = row[asked].clip(1, self._height - 2)
        keys = (row[:, None] + np.arange(-1, 2)) * self._width + column[:, None]
        span, b = _spans(self._start(keys.ravel() - 1), self._start(keys.ravel() + 2))
        a = asked[span // 3]
        dx, dy = (x[a] - self._x[b]).clip(-radius, radius), (y[a] - self._y[b]).clip(-radius, radius)
        squares = dx * dx + dy * dy
        close = np.flatnonzero(squares < radius * radius)
        return a[close], self._order[b[close]], squares[close]
