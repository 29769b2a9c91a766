"""`Pool`: rows that come and go.

Rows stay packed in the order they were spawned, so a column is a plain slice and the handles ascend.
Killing only marks a row. The gaps close when a column is taken, when room runs out, and after the step.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from operator import index
from typing import TYPE_CHECKING, Any, cast

import numpy as np
from numpy.typing import NDArray

from ..errors import PoolFull, StaleError, no_such
from ..numbers.arrays import IntArray, integers
from ..numbers.masks import BoolArray, Mask
from ..numbers.wide import Fine
from ..schema.fields import Kind
from ..schema.handles import SERIAL_SHIFT, Handle, PlainInt
from .records import Record
from .tables import R, Rowset

if TYPE_CHECKING:
    from .tables import Handles

USED, LIVE, SPAWNED = range(3)  # a pool's counters: rows with the killed ones, without, and ever made


def room(capacity: int) -> int:
    """The rows set aside for a pool. The spare ones keep a full pool from closing gaps on every spawn."""
    return capacity + capacity // 16


def _is_array(value: object) -> bool:
    """A row or a struct may have a field named `copy`, so that name alone does not tell."""
    return hasattr(value, "copy") and hasattr(value, "tolist")


class Pool(Rowset[R]):
    """Up to a fixed number of rows, declared with `rt.pool(n)`. They are kept oldest first.

    Killing while iterating is safe, and rows spawned meanwhile are not visited.
    """

    def _adopt(self, counters: NDArray[np.int64], ids: NDArray[np.int64], loads: list[int]) -> None:
        self._counters = counters
        self._id_array = ids
        self._loads = loads
        self._count = counters.data
        self._ids = ids.data
        self._rows: dict[int, R] = {}  # so that a row is one object, and `a is b` works
        self._defaults = [(cell, leaf.default) for cell, leaf in zip(self._cells, self._leaves, strict=True)]

    def _version(self) -> object:
        return self._count.tobytes(), self._loads[0]

    def _find(self, handle: int) -> int:
        used = self._count[USED]
        at = bisect_left(self._ids, handle, 0, used)
        return at if at < used and self._ids[at] == handle and not handle & 1 else -1

    def _require(self, handle: int) -> int:
        at = self._find(handle)
        if at < 0:
            raise StaleError(
                f"{self._path}: this row was killed; keep a handle, and check it with get(handle)"
            )
        return at

    def _row(self, at: int, handle: int) -> R:
        row = self._rows.get(handle)
        if row is None:
            if len(self._rows) > 2 * self._size + 16:
                self._rows = {key: kept for key, kept in self._rows.items() if self._find(key) >= 0}
            row = self._rows[handle] = self._record._view(self, at, handle, True)
        row._index = at
        return row

    def _settle(self) -> None:
        used = self._count[USED]
        live = self._count[LIVE]
        if used != live:
            kept = np.flatnonzero(self._id_array[:used] & 1 == 0)
            for array in (*self._arrays, self._id_array):
                array[:live] = array[kept]
                array[live:used] = 0
            self._count[USED] = live

    def _live_handles(self) -> NDArray[np.int64]:
        self._settle()
        return self._id_array[: len(self)]

    def __len__(self) -> int:
        return self._count[LIVE]

    @property
    def capacity(self) -> int:
        """The most rows that the pool can hold."""
        return self._size

    @property
    def free(self) -> int:
        """How many more rows can be spawned."""
        return self._size - self._count[LIVE]

    def __iter__(self) -> Iterator[R]:
        return self._visit(self._ids[: self._count[USED]].tolist())

    def _visit(self, handles: list[int]) -> Iterator[R]:
        ids = self._ids
        for at, handle in enumerate(handles):
            if not handle & 1 and (ids[at] == handle or (at := self._find(handle)) >= 0):
                yield self._row(at, handle)

    def get(self, handle: Handle[R] | PlainInt) -> R | None:
        """The row with this handle, or None if it was killed or is not one of this pool's."""
        key = index(handle)
        at = self._find(key)
        return None if at < 0 else self._row(at, key)

    def __contains__(self, row: R | Handle[R] | PlainInt) -> bool:
        return self._find(row._handle if isinstance(row, Record) else index(row)) >= 0

    def _reserve(self, count: int) -> int:
        """Make room for more rows, and return where they start."""
        if not self._gate.is_open:
            raise self._refusal(self._path)
        if count > self.free:
            raise PoolFull(
                f"{self._path} is full at {self._size} rows; check `free` first, or raise the capacity"
            )
        if self._count[USED] + count > len(self._ids):
            self._settle()
        return self._count[USED]

    def _grow(self, count: int) -> None:
        for counter in (USED, LIVE, SPAWNED):
            self._count[counter] += count

    def _take_back(self, start: int, count: int) -> None:
        for array in (*self._arrays, self._id_array):
            array[start : start + count] = 0
        self._rows.pop((self._count[SPAWNED] << SERIAL_SHIFT) | self._tag, None)
        self._grow(-count)

    def spawn(self, **values: Any) -> R:
        """Add a row with these values, and the defaults for the rest. A full pool raises `PoolFull`."""
        at = self._reserve(1)
        self._grow(1)
        self._ids[at] = handle = (self._count[SPAWNED] << SERIAL_SHIFT) | self._tag
        for cell, default in self._defaults:
            cell[at] = default
        row = self._row(at, handle)
        try:
            row._assign(values)
        except BaseException:
            self._take_back(at, 1)
            raise
        return row

    def spawn_many(self, count: int, /, **values: Any) -> Handles[R]:
        """Add `count` rows, and return their handles. Each value is an array, or one value for all."""
        if (count := index(count)) < 0:
            raise ValueError(f"{self._path}: cannot spawn {count} rows")
        fields = self._record._fields
        for name in values.keys() - fields.keys():
            raise TypeError(no_such(self._record.__name__, name, fields))
        # Copied first, as a column of this pool is outdated once the pool grows.
        values = {name: v.copy() if _is_array(v) else v for name, v in values.items()}
        start = self._reserve(count)
        rows = slice(start, start + count)
        serials = np.arange(1, count + 1, dtype=np.int64) + self._count[SPAWNED]
        self._id_array[rows] = (serials << SERIAL_SHIFT) | self._tag
        self._grow(count)
        for array, leaf in zip(self._arrays, self._leaves, strict=True):
            array[rows] = leaf.default
        try:
            for name, value in values.items():
                self._fill(name, value, rows)
        except BaseException:
            self._take_back(start, count)
            raise
        return cast("Handles[R]", IntArray(self._id_array[rows]))

    def _fill(self, name: str, value: Any, rows: slice) -> None:
        field = self._record._fields[name]
        if field.kind not in (Kind.RECORD, Kind.LIST) and field.held.has_column and type(value) is not Fine:
            self._column(field.held, field.first, rows)[...] = value
            return
        model = self._record(**{name: value})
        for at in range(field.first, field.first + len(field.leaves)):
            self._arrays[at][rows] = model._cells[at][0]

    def kill(
        self, rows: R | Handle[R] | PlainInt | Mask | BoolArray | IntArray | Sequence[Handle[R] | PlainInt]
    ) -> None:
        """Remove a row, the rows of a mask, or the rows of one or many handles. Stale handles are ignored."""
        if not self._gate.is_open:
            raise self._refusal(self._path)
        if isinstance(rows, Record):
            if rows._store is not self or rows._prefix:
                raise ValueError(f"{self._path}: cannot kill {rows._path()}, which is not one of its rows")
            self._mark(rows._locate())
        elif isinstance(rows, int | np.integer) and not isinstance(rows, bool):
            at = self._find(self._own(int(rows)))
            if at >= 0:
                self._mark(at)
        else:
            doomed = self._doomed(rows)
            self._id_array[doomed] |= 1
            self._count[LIVE] -= len(doomed)

    def _own(self, handles: Any) -> Any:
        """Refuse numbers that never were handles of this pool: they are most likely indices."""
        if np.any((handles != 0) & (handles % (1 << SERIAL_SHIFT) != self._tag)):
            raise ValueError(
                f"{self._path}.kill takes its own handles; for indices, write pool.handles[indices]"
            )
        return handles

    def _doomed(self, rows: Any) -> NDArray[np.int64]:
        many = np.asarray(rows)
        if not many.ndim:
            raise TypeError(f"{self._path}.kill takes a row, a handle, a mask or handles, not {rows!r}")
        if many.dtype != np.bool_:
            return np.unique(self.locate(self._own(integers(rows)))[1].raw)
        if many.shape != (len(self),):
            raise StaleError(
                f"{self._path} has {len(self)} rows, but the mask has {len(many)}; make it again"
            )
        self._settle()
        return np.flatnonzero(many)

    def _mark(self, at: int) -> None:
        self._rows.pop(self._ids[at], None)
        self._ids[at] |= 1
        self._count[LIVE] -= 1
