"""What a search of the grid finds, in machine code: a growing list of words, each with two indices."""

from typing import Any

from ..compiler.runtime.primitives import allocate, halves, move_bytes, rarely, words, zero_bytes

TRUSTED = True
LOW = (1 << 32) - 1
Found = tuple[int, int, int]  # the list's address, length and room
_FEW = 24  # words, which are sorted quickest by insertion alone


def nothing() -> Found:
    return allocate(0), 0, 0


def add(found: Found, word: int) -> Found:
    address, used, room = found
    if rarely(used == room):
        room = 2 * room + 64
        address = allocate(8 * room)
        move_bytes(address, found[0], 8 * used)
    words(address)[used] = word
    return address, used + 1, room


def _insert_each(items: Any, count: int, moves: int) -> bool:
    """An insertion sort, which gives up once it has made more than so many moves."""
    for end in range(1, count):
        item = items[end]
        at = end
        while at and items[at - 1] > item:
            items[at] = items[at - 1]
            at -= 1
        items[at] = item
        moves -= end - at
        if moves < 0:
            return False
    return True


def _sorted_by_half(found: int, count: int, limit: int, half: int) -> int:
    """A stable radix sort by the bottom half of each word, which is half 0, or by the top."""
    bits = max(limit.bit_length(), 1)
    widest = 9 if count < 4096 else 11
    passes = (bits + widest - 1) // widest
    digit = (bits + passes - 1) // passes
    last = (1 << digit) - 1
    spare = allocate(8 * count)
    tally = allocate(4 << digit)
    places = halves(tally)
    for turn in range(passes):
        shift = (turn * digit + 32 * half) & 63
        source = words(found)
        zero_bytes(tally, 4 << digit)
        for at in range(count):
            places[(source[at] >> shift) & last] += 1
        total = 0
        for key in range(last + 1):
            places[key], total = total, total + places[key]
        for at in range(count):
            key = (source[at] >> shift) & last
            words(spare)[places[key]] = source[at]
            places[key] += 1
        found, spare = spare, found
    return found


def _sorted(found: int, count: int, limit: int) -> int:
    if count < _FEW:
        _insert_each(words(found), count, count * count)
        return found
    if count <= limit:  # few words share a top half, so sorting by that leaves little to do
        found = _sorted_by_half(found, count, limit, 1)
        if _insert_each(words(found), count, 2 * count):
            return found
    for half in range(2):
        found = _sorted_by_half(found, count, limit, half)
    return found


def split(found: Found, limit: int) -> tuple[Any, Any]:
    """The top and the bottom halves of the words in order, as two arrays. Each half is below the limit."""
    count = found[1]
    both = words(_sorted(found[0], count, limit), count)
    second = words(allocate(8 * count), count)
    for at in range(count):
        both[at], second[at] = both[at] >> 32, both[at] & LOW
    return both, second
