"""The columns of one table, pool or lone record, and the guards on them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import StaleError
from ..numbers.arrays import FixedArray, IntArray
from ..numbers.masks import BoolArray, Guard
from ..numbers.vec2 import vectors
from ..schema.fields import Field, Kind, Leaf


def read_only(where: str) -> TypeError:
    """The error for a write from outside the step."""
    return TypeError(f"{where}: this state is read-only; only `setup` and `step` may change it")


class Store:
    """Columns with one entry per row. Tables and pools extend it."""

    # For compiled code: the table of addresses, the row of a lone store, and a state's other stores.
    _descriptor: Any = None
    _owner: Any = None
    _rowsets: Sequence[Store] = ()

    def __init__(
        self, path: str, leaves: Sequence[Leaf], arrays: Sequence[NDArray[Any]], frozen: bool
    ) -> None:
        self._path = path
        self._frozen = frozen
        self._leaves = leaves
        self._arrays = arrays
        # A memoryview reads and writes one value twice as fast as an ndarray.
        self._cells: list[Any] = [array.data if array.ndim == 1 else array for array in arrays]

    @staticmethod
    def _lone(path: str, leaves: Sequence[Leaf]) -> Store:
        """One row of defaults in memory of its own."""
        return Store(
            path, leaves, [np.full((1, *leaf.shape), leaf.default, leaf.dtype) for leaf in leaves], False
        )

    def _row_path(self, index: int) -> str:
        return self._path

    def _version(self) -> object:
        """Changes whenever rows may have moved."""
        return None

    def _column(self, field: Field, first: int, rows: int | slice) -> Any:
        """A guarded, live view of some rows of the field whose columns start at `first`."""
        path = self._row_path(rows) if isinstance(rows, int) else self._path

        def part(at: int) -> tuple[NDArray[Any], Guard]:
            leaf = self._leaves[at]
            return self._arrays[at][rows], _ColumnGuard(self, f"{path}.{leaf.path}", leaf)

        def numbers(kind: Any, at: int) -> Any:
            data, guard = part(at)
            return kind._of((data, None), guard)

        if field.kind is Kind.VEC2:
            return vectors(numbers(FixedArray, first), numbers(FixedArray, first + 1))
        if field.kind is Kind.BOOL:
            return BoolArray(*part(first))
        return numbers(FixedArray if field.kind is Kind.FIXED else IntArray, first)


class _ColumnGuard(Guard):
    def __init__(self, store: Store, path: str, leaf: Leaf) -> None:
        self.path, self._store, self._leaf = path, store, leaf
        self._version = store._version()

    def before_read(self) -> None:
        if self._version is not None and self._version != self._store._version():
            raise StaleError(f"{self.path}: the pool has changed since this column was taken; take it again")

    def before_write(self, data: Any) -> None:
        self.before_read()
        if self._store._frozen:
            raise read_only(self.path)
        wrong = self._leaf.misfit(data)
        if wrong is not None:
            raise self._leaf.refusal(self.path, wrong)
