"""The same rows in two states, and how far they have moved."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from ...sim.machine import Machine
from ...sim.numbers.checked import Ints
from ...sim.numbers.fixed import ONE
from ...sim.numbers.maths import PI, TAU
from ...sim.schema.handles import SERIAL_SHIFT
from ...sim.storage.arena import Block
from ...sim.storage.pools import LIVE

Memory: TypeAlias = NDArray[np.uint8]  # a whole state
Rows: TypeAlias = slice | NDArray[np.intp]  # some of a column's


def memory_of(saved: bytes) -> Memory:
    return np.frombuffer(saved, np.uint8)


def short_way(gap: Ints, blend: str) -> Ints:
    """The gap between two raw values, which for an angle goes the short way round."""
    return (gap + PI.raw) % TAU.raw - PI.raw if blend == "angle" else gap


def handles_in(block: Block, memory: Memory) -> Ints | None:
    """A pool's live handles. None for a table, whose rows never change."""
    if not block.pool:
        return None
    counters, handles = block.pool
    return handles.over(memory)[: counters.over(memory)[LIVE]]


def table_handles(number: int, rows: int) -> Ints:
    """Those of the block with this number. The first holds the state's own fields, whose handle is 0."""
    if number == 0:
        return np.zeros(rows, np.int64)
    return np.arange(1, 1 + rows, dtype=np.int64) << SERIAL_SHIFT | number << 1


def matched(ours: Ints | None, theirs: Ints | None) -> tuple[Rows, Rows]:
    """Where the rows that two sets of handles share are in each. Slices, if they share all."""
    if ours is None or theirs is None:
        return slice(None), slice(None)
    if len(ours) == len(theirs) and (ours == theirs).all():
        return slice(len(ours)), slice(len(ours))
    if not len(theirs):
        return slice(0), slice(0)
    places = np.minimum(theirs.searchsorted(ours), len(theirs) - 1)
    shared = np.flatnonzero(theirs[places] == ours)
    return shared, places[shared]


def followed(ours: Ints, earlier: Ints, renamed: Mapping[int, int]) -> tuple[Rows, Rows]:
    """Like `matched`, where some of the earlier handles stand for others now, or with 0 for none."""
    if not renamed or not len(earlier):
        return matched(ours, earlier)
    old = np.fromiter(renamed.keys(), np.int64, len(renamed))
    new = np.fromiter(renamed.values(), np.int64, len(renamed))
    places = np.minimum(earlier.searchsorted(old), len(earlier) - 1)
    found = earlier[places] == old
    if not found.any():
        return matched(ours, earlier)
    now = earlier.copy()
    now[places[found]] = np.where(new[found], new[found], -1)  # 0 is the handle of the world's own fields
    theirs, shared = matched(now, ours)
    return shared, theirs


class Comparer:
    def __init__(self, machine: Machine) -> None:
        self._layout = machine.layout

    def _moves(self, first: Memory, second: Memory) -> Iterator[float]:
        for block in self._layout.blocks if self._layout else ():
            ours, theirs = matched(handles_in(block, first), handles_in(block, second))
            axes = [column for column in block.columns if column.leaf.axes and not column.leaf.shape]
            if axes:
                place = axes[: axes[0].leaf.axes]
                gaps = [axis.over(first)[ours].astype(float) - axis.over(second)[theirs] for axis in place]
                yield float(np.linalg.norm(gaps, axis=0).max(initial=0)) / ONE

    def distance(self, first: bytes, second: bytes) -> float:
        """The most that any row's place differs. A row's place is its first `Vec2` or `Vec3` field."""
        return max(self._moves(memory_of(first), memory_of(second)), default=0.0)
