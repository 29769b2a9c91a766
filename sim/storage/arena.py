"""Where each column of a declared state lies in one contiguous block of bytes."""

from __future__ import annotations

import math
import sys
from collections.abc import Iterator, Mapping
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from ..errors import no_such
from ..gate import Gate
from ..schema.declare import MAX_ROWS, whole_number
from ..schema.fields import Kind, Leaf
from ..schema.handles import SERIAL_SHIFT
from .pools import LIVE, SPAWNED, USED, Pool, room
from .seen import seen_class
from .state import State
from .store import Store
from .tables import Table

W = TypeVar("W", bound=State)

# Every state starts with three 64-bit words: the generator, the seats present on the last frame, and
# the frame on which the game finished, or zero. Each seat's profile follows, if the game has profiles.
RNG, PRESENT, FINISHED = range(3)
HEADER_BYTES = 24
MAX_STATE_BYTES = 256 << 20

_COUNTERS = Leaf("counters", Kind.INT)
_IDS = Leaf("handle", Kind.HANDLE)
_KNOWN = Leaf("known", Kind.BOOL, low=0, high=1)

if sys.byteorder != "little":
    raise ImportError("retick needs a little-endian machine: its states and checksums are little-endian")


@dataclass
class Column:
    """One column's place in the arena."""

    leaf: Leaf
    rows: int
    offset: int = 0

    @cached_property
    def bytes(self) -> int:
        return self.rows * math.prod(self.leaf.shape) * self.leaf.dtype.itemsize

    def over(self, memory: NDArray[np.uint8]) -> NDArray[Any]:
        part = memory[self.offset : self.offset + self.bytes]
        return part.view(self.leaf.dtype).reshape(self.rows, *self.leaf.shape)


@dataclass
class Ring:
    """The remembered columns of one block on the last frames. Each column has its slots one after another."""

    slots: int
    rows: int  # in each slot
    columns: list[Column]
    known: Column  # false for a row that has teleported since, and in a slot that was never filled
    pool: tuple[Column, Column] | None  # how many rows each slot has, and their handles

    @staticmethod
    def of(block: Block) -> Ring | None:
        remembered = [column for column in block.columns if column.leaf.remembered]
        if not remembered:
            return None
        slots = 1 + max(column.leaf.remembered for column in remembered)
        rows = remembered[0].rows
        columns = [Column(column.leaf, slots * rows) for column in remembered]
        pool = (Column(_COUNTERS, slots), Column(_IDS, slots * rows)) if block.pool else None
        return Ring(slots, rows, columns, Column(_KNOWN, slots * rows), pool)

    @property
    def every_column(self) -> list[Column]:
        return [*(self.pool or ()), *self.columns, self.known]

    def validate(self, block: Block, memory: NDArray[np.uint8]) -> None:
        known = self.known.over(memory).view(np.uint8) != 0
        if self.pool:
            counts = self.pool[0].over(memory)
            if counts.min() < 0 or counts.max() > block.size:
                raise ValueError(f"the past of the pool {block.name} is inconsistent")
            known &= (np.arange(self.rows) < counts[:, None]).ravel()
        _validate_fields(seen_class(block.record), self.columns, memory, known)


@dataclass
class Block:
    """The columns of the state's own fields, or of one table or pool."""

    name: str
    record: Any
    size: int
    columns: list[Column]
    pool: tuple[Column, Column] | None = None  # the counters and the handles
    ring: Ring | None = None


class Layout(Generic[W]):
    """A state's declaration with every size settled. Wider columns come first, so nothing needs padding.

    The remembered past comes last, after `present_bytes`, so that it can be cut off.
    """

    def __init__(self, state: type[W], players: int, capacity: Mapping[str, int], profile_bytes: int) -> None:
        for name in capacity:
            if name not in state._containers:
                raise ValueError("capacity: " + no_such(state.__name__, name, state._containers))
            if state._containers[name].rows.count is None:
                raise ValueError(f"capacity: {state.__name__}.{name} always has one row per seat")
        self.state = state
        self.blocks = [Block("", state, 1, [Column(leaf, 1) for leaf in state._leaves])]
        for name, container in state._containers.items():
            size = players if container.rows.count is None else container.rows.count
            size = whole_number(f"the capacity of {name}", capacity.get(name, size), 0, MAX_ROWS)
            rows = room(size) if container.rows.pooled else size
            columns = [Column(leaf, rows) for leaf in container.record._leaves]
            pool = (Column(_COUNTERS, 3), Column(_IDS, rows)) if container.rows.pooled else None
            self.blocks.append(Block(name, container.record, size, columns, pool))
        self.size = self.head_bytes = HEADER_BYTES + players * profile_bytes
        self._place([column for block in self.blocks for column in (*(block.pool or ()), *block.columns)])
        self.present_bytes = self.size
        for block in self.blocks:
            block.ring = Ring.of(block)
        if past := [column for block in self.blocks if block.ring for column in block.ring.every_column]:
            self.size += -self.size % 8
            self._place(past)
        self.remembers = bool(past)
        if self.size > MAX_STATE_BYTES:
            raise ValueError(
                f"{state.__name__} would take {self.size:,} bytes; the limit is {MAX_STATE_BYTES:,}"
            )

    @property
    def seat_tables(self) -> list[Block]:
        """Those that have a row for each seat."""
        return [block for block in self.blocks[1:] if self.state._containers[block.name].rows.count is None]

    def _place(self, columns: list[Column]) -> None:
        for column in sorted(columns, key=lambda column: -column.leaf.dtype.itemsize):
            column.offset = self.size
            self.size += column.bytes

    def without_past(self) -> Layout[W]:
        """The layout of a state's first `present_bytes`, for those who only look at it."""
        present = copy(self)
        present.blocks = [replace(block, ring=None) for block in self.blocks]
        present.size = self.present_bytes
        present.remembers = False
        return present

    def terms(self) -> Iterator[tuple[str, str]]:
        """All that two peers must agree on about the state, as names and descriptions."""
        for block in self.blocks:
            if block.name:
                per_seat = self.state._containers[block.name].rows.count is None
                rows = "a row per seat" if per_seat else f"{block.size} rows"
                yield f"state {block.name}", f"{'pool' if block.pool else 'table'} of {rows}"
            for column in block.columns:
                words = column.leaf.describe()
                if column.leaf.remembered:  # how it blends then matters to the step
                    words += f", {column.leaf.blend}, remembered for {column.leaf.remembered} frames"
                path = f"{block.name}.{column.leaf.path}" if block.name else column.leaf.path
                yield f"state {path}", words

    def restore(self, saved: bytes) -> W:
        """A state of its own with these bytes."""
        arena = Arena(self)
        arena.load(saved)
        return arena.world()

    def reading(self, saved: bytes) -> W:
        """A read-only state over these very bytes, with no copy."""
        return Arena(self, saved).world(frozen=True)

    def validate(self, saved: bytes) -> None:
        """Raise `ValueError` unless a step could have left these bytes. For states from elsewhere."""
        if len(saved) != self.size:
            raise ValueError(f"the state has {len(saved)} bytes instead of {self.size}")
        memory = np.frombuffer(saved, np.uint8)
        for number, block in enumerate(self.blocks):
            rows = block.size
            if block.pool:
                counters = block.pool[0].over(memory).tolist()
                ids = block.pool[1].over(memory)
                rows = counters[LIVE]
                serials = ids[: max(counters[LIVE], 0)] >> SERIAL_SHIFT
                if not (
                    0 <= rows == counters[USED] <= min(block.size, counters[SPAWNED])
                    and counters[SPAWNED] < 1 << 48
                    and (ids[:rows] % (1 << SERIAL_SHIFT) == number << 1).all()
                    and (np.diff(serials, prepend=0, append=counters[SPAWNED] + 1) > 0).all()
                    and not ids[rows:].any()
                ):
                    raise ValueError(f"the pool {block.name} is inconsistent")
            _validate_fields(block.record, block.columns, memory, slice(rows))
            if block.ring:
                block.ring.validate(block, memory)


def _validate_fields(record: Any, columns: list[Column], memory: NDArray[np.uint8], rows: Any) -> None:
    for path, field, first in record._plain_fields():
        own = columns[first : first + len(field.leaves)]
        cells = [column.over(memory)[rows] for column in own]
        if field.kind is Kind.LIST:
            cells[1:] = _used_places(path, cells[0], cells[1:])
        for column, values in zip(own, cells, strict=True):
            if column.leaf.misfit(values) is not None:
                raise ValueError(f"the field {column.leaf.path} is out of range")


def _used_places(path: str, lengths: NDArray[Any], columns: list[NDArray[Any]]) -> list[NDArray[Any]]:
    """What some rows' lists hold, for each scalar of the item. Raises unless the other places are zero."""
    used = np.arange(columns[0].shape[1]) < lengths[:, None]
    if any(places[~used].any() for places in columns):
        raise ValueError(f"the list {path} has values past its end")
    return [places[used] for places in columns]


class Arena(Generic[W]):
    """The bytes of one state. Saving and loading are one copy each."""

    def __init__(self, layout: Layout[W], over: bytes | None = None) -> None:
        self.layout = layout
        self.memory = np.zeros(layout.size, np.uint8) if over is None else np.frombuffer(over, np.uint8)
        self.view = self.memory.data
        self.pools: list[Pool[Any]] = []  # of the writable world
        self.gate = Gate()  # of the writable world
        self._loads = [0]
        for block in layout.blocks if over is None else ():
            for column in block.columns:
                if column.leaf.default and not block.pool:
                    column.over(self.memory)[...] = column.leaf.default

    def world(self, *, frozen: bool = False) -> W:
        """The state object over these bytes."""
        memory = np.frombuffer(self.view.toreadonly(), np.uint8) if frozen else self.memory
        gate = None if frozen else self.gate
        state = self.layout.state
        stores = list[Any]()
        for number, block in enumerate(self.layout.blocks):
            arrays = [column.over(memory) for column in block.columns]
            if not number:
                stores.append(Store(state.__name__, state._leaves, arrays, gate))
                continue
            kind: Any = Pool if block.pool else Table
            stores.append(
                kind(f"{state.__name__}.{block.name}", block.record, arrays, gate, number, block.size)
            )
            if block.pool:
                stores[-1]._adopt(block.pool[0].over(memory), block.pool[1].over(memory), self._loads)
        if not frozen:
            self.pools = [store for store in stores if isinstance(store, Pool)]
        world = state._view(stores[0], 0, 0, False)
        world._arena = self
        world._rowsets = stores[0]._rowsets = stores[1:]
        return world

    def settle(self) -> None:
        """Bring the bytes to the one form that equal states share."""
        for pool in self.pools:
            pool._settle()

    def save(self) -> bytes:
        self.settle()
        return self.view.tobytes()

    def load(self, saved: bytes) -> None:
        self.view[:] = saved
        self._loads[0] += 1
