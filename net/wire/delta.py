"""A state as a compressed difference from an older one.

Both are read as 64-bit words and subtracted. The differences are zigzagged, so that small ones of
either sign have zero high bytes, and then grouped by byte, so that zlib sees those zeros in long runs.
"""

from __future__ import annotations

import zlib

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from ...sim.codec import Malformed
from ...sim.patches import apply_patch, changed_words, make_patch, words_of
from ...sim.storage.arena import HEADER_BYTES


def _words(data: bytes, size: int) -> NDArray[np.int64]:
    return np.frombuffer(data[:size].ljust(size + -size % 8, b"\0"), "<i8")


def max_delta_bytes(size: int) -> int:
    """The most that the delta of a state of this size can take."""
    return size + size // 100 + 1024


def encode_delta(state: bytes, base: bytes) -> bytes:
    change = _words(state, len(state)) - _words(base, len(state))
    zigzag = (change << 1) ^ (change >> 63)
    return zlib.compress(zigzag.view(np.uint8).reshape(-1, 8).T.tobytes(), 1)


def decode_delta(delta: bytes, base: bytes, size: int) -> bytes:
    """The state of this size. No more than that is ever decompressed."""
    inflater = zlib.decompressobj()
    padded = size + -size % 8
    try:
        planes = inflater.decompress(delta, padded + 1)
    except zlib.error:
        raise Malformed("a state does not decompress") from None
    if len(planes) != padded or not inflater.eof:
        raise Malformed("a state has the wrong size")
    zigzag = np.frombuffer(planes, np.uint8).reshape(8, -1).T.copy().view("<u8").ravel()
    change = ((zigzag >> 1) ^ -(zigzag & 1)).view("<i8")
    return bytes((change + _words(base, size)).view(np.uint8)[:size])


def inflated(delta: bytes, base: bytes, size: int, checksum: int, max_bytes: int) -> bytes:
    """A state from the host, if it has a possible size and matches its checksum."""
    if not HEADER_BYTES <= size <= max_bytes:
        raise Malformed("a state has the wrong size")
    saved = decode_delta(delta, base, size)
    if xxh3_64_intdigest(saved) != checksum:
        raise Malformed("a state does not match its checksum")
    return saved


def encode_patch(state: bytes, base: bytes) -> bytes | None:
    """The words that changed, if they are few. It takes a few copies' time, and a delta fifty."""
    patch = make_patch(state, changed_words(words_of(base), words_of(state)), len(state) // 4)
    return None if patch is None else zlib.compress(patch, 1)


def patched(packed: bytes, base: bytes, checksum: int, max_bytes: int) -> bytes:
    """Like `inflated`, for a patch."""
    inflater = zlib.decompressobj()
    try:
        patch = inflater.decompress(packed, max_bytes)
    except zlib.error:
        raise Malformed("a state does not decompress") from None
    state = bytearray(base)
    apply_patch(state, patch, max_bytes)
    if xxh3_64_intdigest(state) != checksum:
        raise Malformed("a state does not match its checksum")
    return bytes(state)
