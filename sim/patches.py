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
    """A state as words, with zeros to fill the last one."""
    return np.frombuffer(saved + bytes(-len(saved) % WORD_BYTES), "<u8")


def changed_words(before: Words, after: Words) -> NDArray[np.bool_]:
    """Which words of `after` are new."""
    changed = np.ones(len(after), bool)
    shared = min(len(before), len(after))
    np.not_equal(before[:shared], after[:shared], out=changed[:shared])
    return changed


def make_patch(words: Words, size: int, changed: NDArray[np.bool_], max_bytes: int) -> bytes | None:
    """The changed words of a state of `size` bytes, unless that would take more than `max_bytes`."""
    edges = np.diff(changed, prepend=False, append=False)
    length = _HEAD.size + 4 * np.count_nonzero(edges) + WORD_BYTES * np.count_nonzero(changed)
    if length > max_bytes:
        return None
    runs = np.diff(np.flatnonzero(edges), prepend=0).astype("<u4")
    return _HEAD.pack(size, len(runs)) + runs.tobytes() + words[changed].tobytes()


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
    padded = size + -size % WORD_BYTES
    if WORD_BYTES * int(runs.sum()) > padded or values_at + WORD_BYTES * total != len(patch):
        raise Malformed("a patch does not fit its state")
    del state[padded:]
    state += bytes(padded - len(state))
    places = np.arange(total) + np.repeat(np.cumsum(runs[::2]), lengths)
    np.frombuffer(state, "<u8")[places] = np.frombuffer(patch, "<u8", total, values_at)
    del state[size:]
