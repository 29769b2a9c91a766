"""The flow fields that machine code has found, kept from call to call in this process.

A key holds all that its field depends on and is compared whole, so a kept field is the one that a new
search would find. Fields are copied in and out, and all are dropped when the room runs out. Machine code
holds the interpreter's lock, so threads take turns.
"""

from ..compiler.runtime.primitives import address_of, move_bytes, words, zero_bytes
from ..numbers.arrays import IntArray

TRUSTED = True

_SLOT_BITS = 12
_SLOTS = 1 << _SLOT_BITS
_MAX_FIELDS = _SLOTS // 2
_ROOM = 4 << 20  # in words. The system lends a page only once it is written
_MIXER = 0x1F3D5B79_A1C3E587

# Two counters, a hash table of offsets, and the entries: each a hash, the key's length, the key, the field.
_USED, _FIELDS, _TABLE = range(3)
_ENTRIES = _TABLE + _SLOTS
_MEMORY = IntArray.zeros(_ENTRIES + _ROOM)


def hash_of(key: int, length: int) -> int:
    code = 0
    for at in range(length):
        mixed = (words(key)[at] + at) * _MIXER
        code += mixed ^ (mixed >> 29)
    return code * _MIXER


def _equal(first: int, second: int, length: int) -> bool:
    difference = 0
    for at in range(length):
        difference |= words(first)[at] ^ words(second)[at]
    return difference == 0


def _slot(code: int, key: int, length: int) -> int:
    """The place in the table that has this key, or else the free one for it."""
    base = address_of(_MEMORY)
    memory = words(base)
    slot = (code >> (64 - _SLOT_BITS)) & (_SLOTS - 1)
    while entry := memory[_TABLE + slot]:
        if memory[entry] == code and memory[entry + 1] == length:  # noqa: SIM102
            if _equal(base + 8 * (entry + 2), key, length):
                break
        slot = (slot + 1) & (_SLOTS - 1)
    return _TABLE + slot


def recall(code: int, key: int, length: int, field: int, tiles: int) -> bool:
    """Copy the field with this key to an address, if there is one."""
    entry = words(address_of(_MEMORY))[_slot(code, key, length)]
    if entry:
        move_bytes(field, address_of(_MEMORY) + 8 * (entry + 2 + length), 8 * tiles)
    return bool(entry)


def keep(code: int, key: int, length: int, field: int, tiles: int) -> None:
    base = address_of(_MEMORY)
    memory = words(base)
    size = 2 + length + tiles
    if size > _ROOM:
        return
    if memory[_USED] + size > _ROOM or memory[_FIELDS] == _MAX_FIELDS:
        zero_bytes(base, 8 * _ENTRIES)
    slot = _slot(code, key, length)
    entry = _ENTRIES + memory[_USED]
    memory[_USED] += size
    memory[_FIELDS] += 1
    memory[entry] = code
    memory[entry + 1] = length
    move_bytes(base + 8 * (entry + 2), key, 8 * length)
    move_bytes(base + 8 * (entry + 2 + length), field, 8 * tiles)
    memory[slot] = entry
