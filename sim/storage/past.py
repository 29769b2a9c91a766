"""`Past`: the remembered fields of the last frames, which lie at the end of a state's bytes."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from ..schema.handles import SERIAL_SHIFT
from ..schema.inputs import Input
from ..schema.lag import PLAIN
from .arena import Arena, Block, Column
from .pools import LIVE
from .records import Record
from .seen import BLENDS, NOT_A_ROW, drawn_between, nothing_remembered, rotation, rotations_in, seen_class

# For compiled code, a ring is these words and then the address of each of its columns.
SLOTS, ROWS, OWNER, COUNTS, HANDLES, KNOWN, COLUMNS = range(7)


def block_number(handle: int) -> int:
    return handle % (1 << SERIAL_SHIFT) >> 1


class _Slots:
    """One block's ring in one arena. State n has the slot n modulo their number."""

    def __init__(self, block: Block, arena: Arena[Any]) -> None:
        ring = block.ring
        assert ring
        memory = arena.memory
        self.slots = ring.slots
        self.rows = ring.rows
        self.known = ring.known.over(memory).data
        self.pool = ring.pool and [column.over(memory).data for column in ring.pool]
        self._live = block.pool and block.pool[0].over(memory).data
        self._block = block
        self._arena = arena
        self._present = [column.over(memory) for column in block.columns if column.leaf.remembered]
        self._columns = [column.over(memory) for column in ring.columns]
        self._blends = [BLENDS.get(column.leaf.blend) for column in ring.columns]
        self._rotations = rotations_in([column.leaf for column in ring.columns])
        pairs = list(zip((c for c in block.columns if c.leaf.remembered), ring.columns, strict=True))
        if block.pool and ring.pool:
            pairs.append((block.pool[1], ring.pool[1]))
        # Each column's bytes, and where its first slot starts.
        self._copies = [(arena.view[now.offset : now.offset + now.bytes], then.offset) for now, then in pairs]
        self._copies.append((memoryview(b"\1" * ring.rows), ring.known.offset))

    def record(self, frame: int) -> None:
        slot = frame % self.slots
        view = self._arena.view
        for source, first in self._copies:
            start = first + slot * len(source)
            view[start : start + len(source)] = source
        if self.pool and self._live:
            self.pool[0][slot] = self._live[LIVE]

    def place(self, slot: int, handle: int) -> int | None:
        """Where a row is in the ring's columns, unless this slot does not know it."""
        first = slot * self.rows
        if self.pool:
            counts, handles = self.pool
            end = first + counts[slot]
            at = bisect_left(handles, handle, first, end)
            if at == end or handles[at] != handle:
                return None
        else:
            at = first + max((handle >> SERIAL_SHIFT) - 1, 0)
        return at if self.known[at] else None

    def forget(self, handle: int) -> None:
        for slot in range(self.slots):
            if (at := self.place(slot, handle)) is not None:
                self.known[at] = False

    def present(self, index: int) -> Record:
        seen = seen_class(self._block.record)()
        for cells, column in zip(seen._store._arrays, self._present, strict=True):
            cells[0] = column[index]
        return seen

    def between(self, earlier: int, later: int, weight: int) -> Record:
        """The row that is by `weight` on the way from one place in the ring to another."""
        seen = seen_class(self._block.record)()
        for cells, column, blend in zip(seen._store._arrays, self._columns, self._blends, strict=True):
            if blend and weight:
                pairs = zip(column[earlier].ravel().tolist(), column[later].ravel().tolist(), strict=True)
                cells.ravel()[:] = [blend(first, second, weight) for first, second in pairs]
            else:
                cells[0] = column[earlier]
        for first in self._rotations:
            parts = slice(first, first + 4)
            start: Any = tuple(int(column[earlier]) for column in self._columns[parts])
            end: Any = tuple(int(column[later]) for column in self._columns[parts])
            for cells, raw in zip(seen._store._arrays[parts], rotation(start, end, weight), strict=True):
                cells[0] = raw
        return seen

    def words(self) -> list[int]:
        ring = self._block.ring
        assert ring

        def address(column: Column) -> int:
            return int(self._arena.memory.ctypes.data) + column.offset

        counts, handles = map(address, ring.pool) if ring.pool else (0, 0)
        owner = address(self._block.columns[0])
        return [
            ring.slots,
            ring.rows,
            owner,
            counts,
            handles,
            address(ring.known),
            *map(address, ring.columns),
        ]


class Past:
    """Of one arena."""

    def __init__(self, arena: Arena[Any], players: int) -> None:
        blocks = arena.layout.blocks
        self._gate = arena.gate
        self._rings = {number: _Slots(block, arena) for number, block in enumerate(blocks) if block.ring}
        self._players = players
        # For compiled code: the number of blocks, each seat's lag, and the address of each block's ring.
        self._table = np.zeros(1 + players + len(blocks), np.int64)
        self._table[0] = len(blocks)
        self._lags = self._table.data[1:]
        self._kept: list[Any] = []

    @cached_property
    def address(self) -> int:
        """Of the table that compiled code reads."""
        for number, ring in self._rings.items():
            self._kept.append(np.array(ring.words(), np.int64))
            self._table[1 + self._players + number] = self._kept[-1].ctypes.data
        return int(self._table.ctypes.data)

    def begin(self, frame: int, pads: Sequence[Input]) -> None:
        """A step begins: remember the state before it, and take each seat's lag."""
        for ring in self._rings.values():
            ring.record(frame)
        for seat, pad in enumerate(pads):
            self._lags[seat] = pad._lag

    def forget(self, handle: int) -> None:
        """A row has teleported, so nobody can see where it was."""
        if ring := self._rings.get(block_number(handle)):
            ring.forget(handle)

    def seen(self, frame: int, seat: int, row: Record) -> Record | None:
        if row._gate is not self._gate or row._prefix:
            raise TypeError(NOT_A_ROW)
        ring = self._rings.get(block_number(row._handle))
        if ring is None:
            raise TypeError(nothing_remembered(type(row)))
        index = row._locate()
        lag = self._lags[seat]
        if lag == PLAIN:
            return ring.present(index)
        first, second, weight = drawn_between(frame, lag, ring.slots - 1)
        earlier = ring.place(first % ring.slots, row._handle)
        later = ring.place(second % ring.slots, row._handle)
        if earlier is None or later is None:
            return None
        return ring.between(earlier, later, weight)
