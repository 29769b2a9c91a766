"""The index under a dict or a set: keys in the order of their arrival, and a table that finds them.

A slot holds an entry's code above its number, or is zero, and slots are probed one after another. A removed
entry keeps its slot until the table is rebuilt.
"""

from __future__ import annotations

from typing import Any, NamedTuple

from ...subset import inlined
from .primitives import expect, fill_with_zeros, hash_of, truncate

TRUSTED = COMPILABLE = True
LIVE, FILLED, CHANGES = range(3)  # the counts: of keys, of slots in use, and of keys ever added or removed
REMOVED = -1  # in place of an entry's code
_SPREAD = 0x9E3779B97F4A7C15 - (1 << 64)
_FIRST_SLOTS = 16


class Index(NamedTuple):
    keys: list[Any]
    values: list[Any]
    codes: list[int]
    slots: list[int]
    counts: list[int]


@inlined
def new_index() -> Index:
    index = Index([], [], [], [0], [0, 0, 0])
    expect(index.codes, REMOVED)
    fill_with_zeros(index.slots, _FIRST_SLOTS)
    return index


def _code(key: Any) -> int:
    """31 bits, of which the highest is set."""
    mixed = hash_of(key)
    return (((mixed ^ (mixed >> 29)) * _SPREAD) >> 34) & 0x3FFFFFFF | 0x40000000


def find(index: Index, key: Any) -> int:
    """The number of a key's entry, or -1."""
    code = _code(key)
    last = len(index.slots) - 1
    at = code & last
    while slot := index.slots[at]:
        entry = slot & 0xFFFFFFFF
        if (
            slot >> 32 == code
            and entry < len(index.codes)
            and index.codes[entry] == code
            and index.keys[entry] == key
        ):
            return entry
        at = (at + 1) & last
    return -1


def _enter(index: Index, entry: int) -> None:
    last = len(index.slots) - 1
    at = index.codes[entry] & last
    while index.slots[at]:
        at = (at + 1) & last
    index.slots[at] = index.codes[entry] << 32 | entry
    index.counts[FILLED] += 1


def _keep(index: Index, count: int) -> None:
    truncate(index.keys, count)
    truncate(index.values, count)
    truncate(index.codes, count)


def _rebuild(index: Index) -> None:
    """Close the gaps of removed entries, and make the table at most an eighth full."""
    size = _FIRST_SLOTS
    while size < 8 * index.counts[LIVE]:
        size *= 2
    fill_with_zeros(index.slots, size)
    index.counts[FILLED] = kept = 0
    for entry in range(len(index.codes)):
        if index.codes[entry] != REMOVED:
            index.keys[kept] = index.keys[entry]
            index.values[kept] = index.values[entry]
            index.codes[kept] = index.codes[entry]
            _enter(index, kept)
            kept += 1
    _keep(index, kept)


def add(index: Index, key: Any, value: Any) -> None:
    """Add a key that is not there."""
    index.keys.append(key)
    index.values.append(value)
    index.codes.append(_code(key))
    _enter(index, len(index.codes) - 1)
    index.counts[LIVE] += 1
    index.counts[CHANGES] += 1
    if 3 * index.counts[FILLED] >= len(index.slots):
        _rebuild(index)


def remove(index: Index, entry: int) -> None:
    index.codes[entry] = REMOVED
    index.counts[LIVE] -= 1
    index.counts[CHANGES] += 1
    count = len(index.codes)
    while count and index.codes[count - 1] == REMOVED:  # so that the last entry is always a live one
        count -= 1
    _keep(index, count)


def clear(index: Index) -> None:
    while index.codes:
        remove(index, len(index.codes) - 1)
