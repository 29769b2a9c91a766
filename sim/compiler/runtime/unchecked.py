"""Memory, pools, lists and the generator, on raw addresses. Arithmetic wraps, and nothing is checked."""

from typing import Any

from ...numbers.rng import GAMMA, MIXERS
from ...schema.handles import SERIAL_SHIFT
from ...storage.pools import LIVE, SPAWNED, USED
from ...subset import never_inlined
from ..backend.memory import CURSOR, LIMIT
from ..types.descriptors import COLUMNS, COUNTERS, IDS, LEAVES, ROW_BYTES
from .primitives import (
    allocate,
    grow_scratch,
    high_product,
    move_bytes,
    unsigned_below,
    words,
    workspace,
    zero_bytes,
)

TRUSTED = True
_GAMMA, _FIRST, _SECOND = (number - (1 << 64) for number in (GAMMA, *MIXERS))


def reserve(size: int) -> int:
    """What `allocate` does."""
    size = (size + 7) & -8
    shared = workspace()
    if not unsigned_below(size, shared[LIMIT] - shared[CURSOR]):
        grow_scratch(size)
    address: int = shared[CURSOR]
    shared[CURSOR] = address + size
    return address


def first_not_below(ascending: Any, count: int, wanted: int) -> int:
    """Where the first of these cells that is at least `wanted` is, or else the count."""
    low = 0
    high = count
    while low < high:
        middle = (low + high) >> 1
        if ascending[middle] < wanted:
            low = middle + 1
        else:
            high = middle
    return low


def position(pool: int, handle: int) -> int:
    """Where the first row with this handle or a later one is, killed or not.

    Each row's serial number is above the last one's, so only as many places are in doubt as rows are gone.
    """
    ids = words(words(pool)[IDS])
    used = words(words(pool)[COUNTERS])[USED]
    if not used:
        return 0
    serial = handle >> SERIAL_SHIFT
    latest: int = serial - (ids[0] >> SERIAL_SHIFT)
    if unsigned_below(latest, used) and ids[latest] == handle:
        return latest
    high = max(min(latest + 1, used), 0)
    low = max(min(used - 1 - (ids[used - 1] >> SERIAL_SHIFT) + serial, high), 0)
    return low + first_not_below(words(words(pool)[IDS] + 8 * low), high - low, handle)


def find(pool: int, handle: int) -> int:
    """Where a live row is, or -1."""
    at = position(pool, handle)
    live = at < words(words(pool)[COUNTERS])[USED] and words(words(pool)[IDS])[at] == handle
    return at if live and not handle & 1 else -1


def next_handle(pool: int) -> int:
    """No row of the pool has a handle this high yet."""
    return int(words(words(pool)[COUNTERS])[SPAWNED] + 1) << SERIAL_SHIFT


def _close_gaps(ids_at: int, used: int, column: int, size: int) -> None:
    ids = words(ids_at)
    kept = 0
    at = 0
    while at < used:
        start = at
        while at < used and not ids[at] & 1:
            at += 1
        if kept < start:
            move_bytes(column + kept * size, column + start * size, (at - start) * size)
        kept += at - start
        at += 1
    zero_bytes(column + kept * size, (used - kept) * size)


@never_inlined
def settle(pool: int) -> None:
    store = words(pool)
    counters = words(words(pool)[COUNTERS])
    if counters[USED] != counters[LIVE]:
        for leaf in range(store[LEAVES]):
            _close_gaps(store[IDS], counters[USED], store[COLUMNS + leaf], words(store[ROW_BYTES])[leaf])
        _close_gaps(store[IDS], counters[USED], store[IDS], 8)
        counters[USED] = counters[LIVE]


def grow_list(header: int, item_bytes: int) -> None:
    """A list's header is the address of its items, their number, and the room for them."""
    head = words(header)
    head[2] = 2 * head[2] + 8
    items = allocate(head[2] * item_bytes)
    move_bytes(items, head[0], head[1] * item_bytes)
    head[0] = items


def mix(z: int) -> int:
    z = (z ^ ((z >> 30) & ((1 << 34) - 1))) * _FIRST
    z = (z ^ ((z >> 27) & ((1 << 37) - 1))) * _SECOND
    return z ^ ((z >> 31) & ((1 << 33) - 1))


def draw(state: int, count: int) -> int:
    if count <= 0:
        raise ValueError("cannot draw from an empty range")
    words(state)[0] += _GAMMA
    return int(high_product(mix(words(state)[0]), count))
