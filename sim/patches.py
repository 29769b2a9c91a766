"""A state as the words in which it differs from an earlier one. docs/formats.md has the layout.

A patch holds new values and not differences, so it can be made with no copy of the earlier state.
"""

from __future__ import annotations

import struct

import numpy as np
from numpy.typing import NDArray

from .codec import Malformed

WORD_BYTES = 8
_HEAD = struct.Struct("<II")  # the state's size in bytes, and the number of runs

Words = NDArray[np.uint64]


def words_of(saved: bytes) -> Words:
    """A state's whole words. The few bytes after them are in every patch."""
    return np.frombuffer(saved, "<u8", len(saved) // WORD_BYTES)


def changed_words(before: Words, after: Words) -> NDArray[np.bool_]:
    """Which words of `after` are new."""
    changed = np.ones(len(after), bool)
    shared = min(len(before), len(after))
    np.not_equal(before[:shared], after[:shared], out=changed[:shared])
    return changed


def make_patch(saved: bytes, changed: NDArray[np.bool_], max_bytes: int) -> bytes | None:
    """The changed words of a state, unless that would take more than `max_bytes`."""
    edges = np.diff(changed, prepend=False, append=False)
    tail = saved[len(changed) * WORD_BYTES :]
    length = _HEAD.size + 4 * np.count_nonzero(edges) + WORD_BYTES * np.count_nonzero(changed) + len(tail)
    if length > max_bytes:
        return None
    runs = np.diff(np.flatnonzero(edges), prepend=0).astype("<u4")
    return _HEAD.pack(len(saved), len(runs)) + runs.tobytes() + words_of(saved)[changed].tobytes() + tail


def apply_patch(state: bytearray, patch: bytes, max_bytes: int) -> None:
    """Turn the earlier state into the later one, in place."""
    if len(patch) < _HEAD.size:
        raise Malformed("a patch is cut short")
    size, count = _HEAD.unpack_from(patch)
    values_at = _HEAD.size + 4 * count
    if size > max_bytes or count % 2 or values_at > len(patch):
        raise Malformed("a patch has an impossible size")
    runs = np.frombuffer(patch, "<u4", count, _HEAD.size).astype(np.int64)
    lengths = runs[1::2]
    total = int(lengths.sum())
    words, spare = divmod(size, WORD_BYTES)
    tail_at = values_at + WORD_BYTES * total
    if int(runs.sum()) > words or tail_at + spare != len(patch):
        raise Malformed("a patch does not fit its state")
    if size != len(state):
        state[size:] = bytes(max(0, size - len(state)))
    places = np.arange(total) + np.repeat(np.cumsum(runs[::2]), lengths)
    np.frombuffer(state, "<u8", words)[places] = np.frombuffer(patch, "<u8", total, values_at)
    state[size - spare :] = patch[tail_at:]
