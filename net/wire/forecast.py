"""A thin client's state as its difference from a forecast, which both sides make from the last two states.

Rows of pools are first moved to where they now lie. Each block of words is then either held at its last
value, as suits a velocity, or carried on in a straight line, as suits a place. Only the words that the
forecast misses are sent.
"""

from __future__ import annotations

import zlib
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ...sim.codec import Malformed, Reader, write
from ...sim.schema.handles import SERIAL_SHIFT
from ...sim.storage.arena import Block, Layout
from ...sim.storage.pools import LIVE

Words: TypeAlias = NDArray[np.int64]
Bases: TypeAlias = Sequence[tuple[int, bytes]]  # the last one or two states, each after its frame
_BLOCK_WORDS = 16
_NUMBERS = tuple[int, ...]


def _words(data: bytes, size: int) -> Words:
    """A state cut or filled to this size, and then filled to whole blocks."""
    return np.frombuffer(data[:size].ljust(size + -size % (8 * _BLOCK_WORDS), b"\0"), "<i8")


def _pools(layout: Layout[Any] | None, bases: Bases, size: int) -> list[tuple[int, Block]]:
    """Those whose rows can be followed, with their numbers. The first state has nothing before it."""
    if layout is None or not size == len(bases[-1][1]) == layout.size:
        return []
    return [(number, block) for number, block in enumerate(layout.blocks) if block.pool]


def _handles(pool: Block, words: Words) -> Words:
    assert pool.pool
    memory = words.view(np.uint8)
    return pool.pool[1].over(memory)[: pool.pool[0].over(memory)[LIVE]]


def _move_rows(pool: Block, source: Words, target: Words, handles: Words) -> None:
    """Put each row that has one of these handles in `source` at that handle's place in `target`."""
    _, there, here = np.intersect1d(handles, _handles(pool, source), assume_unique=True, return_indices=True)
    for column in pool.columns:
        column.over(target.view(np.uint8))[there] = column.over(source.view(np.uint8))[here]


def _rearranged(pool: Block, last: Words, before: Words, handles: Words) -> tuple[Words, Words]:
    """Both states with a pool's rows where these handles have them. A new row is zeros, and stands still."""
    assert pool.pool
    moved = last.copy()
    for column in (*pool.columns, pool.pool[1]):
        column.over(moved.view(np.uint8))[...] = 0
    pool.pool[1].over(moved.view(np.uint8))[: len(handles)] = handles
    _move_rows(pool, last, moved, handles)
    earlier = before.copy()
    for column in (*pool.columns, *pool.pool):
        column.over(earlier.view(np.uint8))[...] = column.over(moved.view(np.uint8))
    _move_rows(pool, before, earlier, handles)
    return moved, earlier


def _forecasts(bases: Bases, frame: int, size: int, pools: list[tuple[Block, Words]]) -> tuple[Words, Words]:
    """The words if they are held, and if they carry on. `pools` has the handles that each pool has now."""
    first, before_bytes = bases[0]
    second, last_bytes = bases[-1]
    last = _words(last_bytes, size)
    steady = first != second and len(before_bytes) == len(last_bytes)
    before = _words(before_bytes, size) if steady else last
    for pool, handles in pools:
        if not all(np.array_equal(handles, _handles(pool, words)) for words in (last, before)):
            last, before = _rearranged(pool, last, before, handles)
    if not steady:
        return last, last
    return last, last + (last - before) * (frame - second) // (second - first)


def _gaps(ascending: Words) -> tuple[int, ...]:
    return tuple(np.diff(ascending, prepend=0).tolist())


def _cost(misses: Words) -> NDArray[np.float32]:
    """About how many bits each block's misses take."""
    bits = np.log2(1 + 16 * np.abs(misses.astype(np.float32)))
    return bits.reshape(-1, _BLOCK_WORDS).sum(axis=1)  # type: ignore[no-any-return]


def encode_picture(layout: Layout[Any] | None, bases: Bases, frame: int, state: bytes) -> bytes:
    """`layout` is that of the states, or None for an existing simulation."""
    size = len(state)
    words = _words(state, size)
    parts: list[bytes] = []
    pools = []
    for _, pool in _pools(layout, bases, size):
        old = _handles(pool, _words(bases[-1][1], size))
        new = _handles(pool, words)
        gone = born = new[:0]
        if not np.array_equal(old, new):
            gone = np.flatnonzero(~np.isin(old, new, assume_unique=True))
            born = np.setdiff1d(new, old, assume_unique=True) >> SERIAL_SHIFT
        parts += write(_gaps(gone)), write(_gaps(born))
        pools.append((pool, new))
    held, carried = (words - forecast for forecast in _forecasts(bases, frame, size, pools))
    carries = _cost(carried) < _cost(held)
    misses = np.where(carries.repeat(_BLOCK_WORDS), carried, held)
    missed = misses != 0
    misses = misses[missed]
    zigzag = (misses << 1) ^ (misses >> 63)
    parts += np.packbits(carries).tobytes(), np.packbits(missed).tobytes()
    return zlib.compress(b"".join(parts) + zigzag.view(np.uint8).reshape(-1, 8).T.tobytes(), 1)


def max_picture_bytes(size: int) -> int:
    """The most that the difference of a state of this size can take, compressed or not."""
    return 3 * size + 16_384


def _inflated(data: bytes, size: int) -> bytes:
    inflater = zlib.decompressobj()
    try:
        body = inflater.decompress(data, max_picture_bytes(size))
    except zlib.error:
        raise Malformed("a state does not decompress") from None
    if not inflater.eof:
        raise Malformed("a state has the wrong size")
    return body


def _read_handles(reader: Reader, number: int, pool: Block, old: Words) -> Words:
    gone = reader.read(_NUMBERS)
    born = reader.read(_NUMBERS)
    if not gone and not born:
        return old
    if (gone and sum(gone) >= len(old)) or sum(born) >> 48:
        raise Malformed("a state names rows that cannot be")
    kept = np.delete(old, np.cumsum(gone, dtype=np.int64))
    handles: Words = np.union1d(kept, np.cumsum(born, dtype=np.int64) << SERIAL_SHIFT | number << 1)
    if len(handles) > pool.size:
        raise Malformed("a state has too many rows")
    return handles


def _bits(data: bytes, count: int) -> tuple[NDArray[np.bool_], bytes]:
    """The first bits of some bytes, and the bytes after them."""
    length = -(-count // 8)
    if len(data) < length:
        raise Malformed("a state has the wrong size")
    return np.unpackbits(np.frombuffer(data[:length], np.uint8), count=count).view(np.bool_), data[length:]


def decode_picture(layout: Layout[Any] | None, bases: Bases, frame: int, size: int, data: bytes) -> bytes:
    """The state of this size. The `bases` must be valid states, and the result may be anything."""
    reader = Reader(_inflated(data, size))
    pools = [
        (pool, _read_handles(reader, number, pool, _handles(pool, _words(bases[-1][1], size))))
        for number, pool in _pools(layout, bases, size)
    ]
    held, carried = _forecasts(bases, frame, size, pools)
    carries, rest = _bits(reader.rest(), len(held) // _BLOCK_WORDS)
    missed, planes = _bits(rest, len(held))
    if len(planes) != 8 * np.count_nonzero(missed):
        raise Malformed("a state has the wrong size")
    zigzag = np.frombuffer(planes, np.uint8).reshape(8, -1).T.copy().view("<u8").ravel()
    words = np.where(carries.repeat(_BLOCK_WORDS), carried, held)
    words[missed] += ((zigzag >> 1) ^ -(zigzag & 1)).view("<i8")
    return words.tobytes()[:size]
