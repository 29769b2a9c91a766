"""Finding a row in the remembered past, as `storage/past.py` does. Nothing is checked."""

from ...schema.handles import SERIAL_SHIFT
from ...storage.past import COUNTS, HANDLES, ROWS, SLOTS
from .primitives import words
from .unchecked import first_not_below

TRUSTED = True


def place(ring: int, frame: int, handle: int) -> int:
    """Where a row of this state is in the ring's columns, or -1."""
    described = words(ring)
    slot = frame % described[SLOTS]
    first: int = slot * described[ROWS]
    if not described[HANDLES]:
        return first + max((handle >> SERIAL_SHIFT) - 1, 0)
    handles = words(described[HANDLES] + 8 * first)
    count = words(described[COUNTS])[slot]
    at = first_not_below(handles, count, handle)
    return first + at if at < count and handles[at] == handle else -1


def ring_of(table: int, players: int, block: int) -> int:
    """The address of a block's ring, or 0. A row of another game may have any number of a block."""
    if not table or block >= words(table)[0]:
        return 0
    return int(words(table)[1 + players + block])
