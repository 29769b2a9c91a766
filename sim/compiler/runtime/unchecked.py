"""Routines that only ever run compiled, on raw addresses. Their arithmetic wraps, and nothing is checked."""

from ...numbers.fixed import overflow
from ...numbers.rng import GAMMA, MIXERS
from ...schema.handles import SERIAL_SHIFT
from ...storage.pools import LIVE, SPAWNED, USED
from ..lowering.rules import allocate, high_product, move_bytes, rough_root, unsigned_below, words, zero_bytes
from ..types.boundary import COLUMNS, COUNTERS, IDS, LEAVES, ROW_BYTES

TRUSTED = True
_GAMMA, _FIRST, _SECOND = (number - (1 << 64) for number in (GAMMA, *MIXERS))


def position(pool: int, handle: int) -> int:
    """Where the first row with this handle or a later one is, killed or not."""
    ids, low, high = words(words(pool)[IDS]), 0, words(words(pool)[COUNTERS])[USED]
    while low < high:
        middle = (low + high) >> 1
        if ids[middle] < handle:
            low = middle + 1
        else:
            high = middle
    return low


def find(pool: int, handle: int) -> int:
    """Where a live row is, or -1."""
    at = position(pool, handle)
    live = at < words(words(pool)[COUNTERS])[USED] and words(words(pool)[IDS])[at] == handle
    return at if live and not handle & 1 else -1


def next_handle(pool: int) -> int:
    """No row of the pool has a handle this high yet."""
    return int(words(words(pool)[COUNTERS])[SPAWNED] + 1) << SERIAL_SHIFT


def _close_gaps(ids_at: int, used: int, column: int, size: int) -> None:
    ids, kept, at = words(ids_at), 0, 0
    while at < used:
        start = at
        while at < used and not ids[at] & 1:
            at += 1
        if kept < start:
            move_bytes(column + kept * size, column + start * size, (at - start) * size)
        kept += at - start
        at += 1
    zero_bytes(column + kept * size, (used - kept) * size)


def settle(pool: int) -> None:
    store, counters = words(pool), words(words(pool)[COUNTERS])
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


def scaled_ratio(a: int, b: int, c: int) -> int:
    """`a * b / c` toward zero, by long division. The magnitudes are read as unsigned."""
    negative = (a ^ b ^ c) < 0
    rest, low, c = high_product(abs(a), abs(b)), abs(a) * abs(b), abs(c)
    if not unsigned_below(rest, c):
        raise overflow()
    for _ in range(64):
        rest, low = rest << 1 | (low < 0), low << 1
        if not unsigned_below(rest, c):
            rest, low = rest - c, low | 1
    if low < 0 and not (negative and low == -low):
        raise overflow()
    return -low if negative else low


def shifted_root(value: int, shift: int) -> int:
    root: int = rough_root(value, 1 << shift)
    rest = (value << shift) - root * root
    return root + (rest > 2 * root) - (rest < 0)


def hypot(x: int, y: int) -> int:
    x, y = abs(x), abs(y)
    if not (x | y) >> 31:
        return shifted_root(x * x + y * y, 0)
    low = x * x + y * y
    high, root = high_product(x, x) + high_product(y, y) + unsigned_below(low, x * x), 0
    if high >> 62:
        raise overflow()
    for bit in range(62, -1, -1):
        trial = root | (1 << bit)
        top = high_product(trial, trial)
        if top < high or (top == high and not unsigned_below(low, trial * trial)):
            root = trial
    return root
