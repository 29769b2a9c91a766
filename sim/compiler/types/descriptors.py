"""A descriptor tells compiled code where a table, a pool or a lone record is."""

from __future__ import annotations

import ctypes
import math
from typing import Any
from weakref import WeakValueDictionary

import numpy as np

from ...schema.leaves import Leaf
from ...storage.pools import Pool
from ...storage.store import Store
from ..backend.memory import address_of, words_at

# After these words comes the address of each column, and after a state's columns, the descriptor of
# each of its tables and pools.
SIZE, TAG, COUNTERS, IDS, ROOM, LEAVES, ROW_BYTES, COLUMNS = range(8)

_stores: WeakValueDictionary[int, Store] = WeakValueDictionary()


def row_bytes(leaf: Leaf) -> int:
    return leaf.dtype.itemsize * math.prod(leaf.shape)


def descriptor(store: Any) -> int:
    """The address of a store's descriptor, which lasts as long as the store."""
    if store._descriptor is None:
        sizes = np.array([row_bytes(leaf) for leaf in store._leaves], np.int64)
        words = [0] * COLUMNS
        words[SIZE] = getattr(store, "_size", 1)
        words[TAG] = getattr(store, "_tag", 0)
        words[LEAVES] = len(sizes)
        words[ROW_BYTES] = address_of(sizes)
        if isinstance(store, Pool):
            words[COUNTERS] = address_of(store._counters)
            words[IDS] = address_of(store._id_array)
            words[ROOM] = len(store._ids)
        words += map(address_of, store._arrays)
        words += map(descriptor, store._rowsets)
        table = np.array(words, np.int64)
        store._descriptor = address_of(table), table, sizes
        _stores[store._descriptor[0]] = store
    address: int = store._descriptor[0]
    return address


def store_at(address: int) -> Any:
    return _stores[address]


def lone_row(record: Any, address: int) -> Any:
    """The row of a store that has just one. If compiled code made it, this is a copy."""
    if address in _stores:
        return _stores[address]._owner
    row = record()
    columns = words_at(address, COLUMNS + len(record._leaves))[COLUMNS:].tolist()
    for array, column in zip(row._store._arrays, columns, strict=True):
        ctypes.memmove(address_of(array), column, array.nbytes)
    return row
