"""The columns of one table, pool or lone record, and the guards on them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import StaleError
from ..gate import Gate, outside_the_step
from ..numbers.arrays import FixedArray, IntArray
from ..numbers.fixed import Fixed
from ..numbers.masks import BoolArray, Guard
from ..schema.fields import Leaf
from ..schema.values import ValueType


class Store:
    """Columns with one entry per row. Tables and pools extend it."""

    # For compiled code: the table of addresses, the row of a lone store, and a state's other stores.
    _descriptor: Any = None
    _owner: Any = None
    _rowsets: Sequence[Store] = ()

    def __init__(
        self, path: str, leaves: Sequence[Leaf], arrays: Sequence[NDArray[Any]], gate: Gate | None
    ) -> None:
        """With no `gate`, it is read-only for good."""
        self._path = path
        self._frozen = gate is None
        self._gate = gate or Gate(is_open=False)
        self._leaves = leaves
        self._arrays = arrays
        # A memoryview reads and writes one value twice as fast as an ndarray.
        self._cells: list[Any] = [array.data if array.ndim == 1 else array for array in arrays]

    @staticmethod
    def _lone(path: str, leaves: Sequence[Leaf]) -> Store:
        """One row of defaults in memory of its own."""
        arrays = [np.full((1, *leaf.shape), leaf.default, leaf.dtype) for leaf in leaves]
        return Store(path, leaves, arrays, Gate())

    def _refusal(self, where: str) -> Exception:
        """The error for a write while the gate is shut."""
        if self._frozen:
            return TypeError(f"{where}: this state is read-only; only `setup` and `step` may change it")
        return outside_the_step(where)

    def _row_path(self, index: int) -> str:
        return self._path

    def _version(self) -> object:
        """Changes whenever rows may have moved."""
        return None

    def _column(self, value: ValueType, first: int, rows: int | slice) -> Any:
        """A guarded, live array of some rows of the values whose columns start at `first`."""
        if value.members:
            make, parts = value.column_recipe
            return make(*[self._column(member, first + at, rows) for member, at in parts])
        leaf = self._leaves[first]
        path = self._row_path(rows) if isinstance(rows, int) else self._path
        guard = _ColumnGuard(self, f"{path}.{leaf.path}", leaf)
        data = self._arrays[first][rows]
        if value.cls is bool:
            return BoolArray(data, guard)
        return (FixedArray if value.cls is Fixed else IntArray)._of((data, None), guard)


class _ColumnGuard(Guard):
    def __init__(self, store: Store, path: str, leaf: Leaf) -> None:
        self.path = path
        self._store = store
        self._leaf = leaf
        self._version = store._version()

    def before_read(self) -> None:
        if self._version is not None and self._version != self._store._version():
            raise StaleError(f"{self.path}: the pool has changed since this column was taken; take it again")

    def before_write(self, data: Any) -> None:
        self.before_read()
        if not self._store._gate.is_open:
            raise self._store._refusal(self.path)
        wrong = self._leaf.misfit(data)
        if wrong is not None:
            raise self._leaf.refusal(self.path, wrong)
