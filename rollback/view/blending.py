"""Blending the columns of one table or pool between two states, and fading their corrections."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator, Mapping
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ...sim.numbers.checked import Ints
from ...sim.schema.fields import Kind
from ...sim.storage.arena import Block, Column
from ..teleports import every_row
from . import rotations
from .motion import Memory, followed, handles_in, matched, memory_of, short_way, table_handles

Offsets: TypeAlias = NDArray[Any]  # floats while they fade, and ints when they are drawn
_NEGLIGIBLE = 16  # raw
_SHARE_BITS = 12
_WHOLE = 1 << _SHARE_BITS


class Scene(NamedTuple):
    """A moment that is `share` of the way from one state to another. `jumped` rows do not slide."""

    first: bytes
    second: bytes
    share: float
    jumped: Collection[int] = ()
    early: bool = False  # whether the rows and whole numbers are the first state's


class Blender:
    """The columns of one table or pool that blend, and what is left of their corrections."""

    def __init__(self, number: int, block: Block) -> None:
        self.block = block
        self.columns = [column for column in block.columns if column.leaf.blend != "snap"]
        self._fixed = table_handles(number, block.size if self.columns and not block.pool else 0)
        self._every_row = every_row(number << 1)
        self._cells = sum(math.prod(column.leaf.shape) for column in self.columns)  # of one row
        parts = [column for column in self.columns if column.leaf.blend == "rotation"]
        self._quats = [parts[at : at + 4] for at in range(0, len(parts), 4)]
        self._numbers = [column for column in self.columns if column.leaf.blend != "rotation"]
        self.forget()

    def forget(self) -> None:
        self._corrected = self._fixed[:0]  # handles
        self._offsets = np.zeros((self._cells, 0))  # for each cell of a row, and each of those handles

    def _by_column(self, offsets: Offsets) -> Iterator[tuple[Column, Offsets]]:
        """Each column that is not part of a `Quat`, with a view of its offsets in the column's shape."""
        first = 4 * len(self._quats)
        for column in self._numbers:
            shape = column.leaf.shape
            end = first + math.prod(shape)
            if shape:
                yield column, np.moveaxis(offsets[first:end].reshape(*shape, offsets.shape[1]), -1, 0)
            else:
                yield column, offsets[first]
            first = end

    def _by_quat(self, offsets: Offsets) -> Iterator[tuple[list[Column], Offsets]]:
        """The four columns of each `Quat`, with a view of its offsets, which are turns."""
        return ((columns, offsets[4 * at : 4 * at + 4]) for at, columns in enumerate(self._quats))

    def _blend(self, scene: Scene, memory: Memory) -> Ints:
        """Turn the scene's nearer state, which `memory` holds, into the scene. Returns its handles."""
        other = memory_of(scene.second if scene.early else scene.first)
        pooled = handles_in(self.block, memory)
        handles = self._fixed if pooled is None else pooled
        if weight := round((scene.share if scene.early else 1 - scene.share) * _WHOLE):
            ours, theirs = matched(pooled, handles_in(self.block, other))
            still = self._among(handles[ours], scene.jumped) if scene.jumped else slice(0)
            for columns in self._quats:
                quats = rotations.read(columns, memory, ours)
                turn = rotations.turn_between(quats, rotations.read(columns, other, theirs))
                turn[:, still] = 0
                rotations.write(columns, memory, ours, rotations.turned(quats, turn * weight / _WHOLE))
            for column in self._numbers:
                values = column.over(memory)
                gap = short_way(column.over(other)[theirs] - values[ours], column.leaf.blend)
                if column.leaf.kind is Kind.FINE:  # it has bits to spare, and the product may not fit
                    gap >>= _SHARE_BITS
                    gap *= weight
                else:
                    gap *= weight
                    gap >>= _SHARE_BITS
                gap[still] = 0
                values[ours] += gap
        return handles

    def _among(self, handles: Ints, jumped: Collection[int]) -> NDArray[np.bool_]:
        if self._every_row in jumped:
            return np.ones(len(handles), bool)
        return np.isin(handles, list(jumped))

    def _keep(self, wanted: NDArray[np.bool_]) -> None:
        self._corrected = self._corrected[wanted]
        self._offsets = self._offsets[:, wanted]

    def snap(self, jumped: Collection[int]) -> None:
        """Drop what is left of these rows' corrections."""
        if jumped and len(self._corrected):
            self._keep(~self._among(self._corrected, jumped))

    def correct(
        self, scenes: tuple[Scene, Scene], memories: list[Memory], renamed: Mapping[int, int]
    ) -> None:
        """One moment has been drawn as the first scene, and turns out to be the second.

        `renamed` gives the second scene's handles for some of the first's, and 0 for rows that must snap.
        """
        drawn = self._blend(scenes[0], memories[0])
        handles = self._blend(scenes[1], memories[1])
        if self._every_row in renamed:
            self.forget()
            return
        fading = self._offsets
        self._offsets = np.zeros((self._cells, len(handles)))
        ours, theirs = followed(handles, self._corrected, renamed)
        self._offsets[:, ours] = fading[:, theirs]
        self._corrected = handles
        ours, theirs = followed(handles, drawn, renamed)
        for column, offsets in self._by_column(self._offsets):
            gap = column.over(memories[0])[theirs] - column.over(memories[1])[ours]
            offsets[ours] += short_way(gap, column.leaf.blend)
        for columns, turns in self._by_quat(self._offsets):
            shown = rotations.turned(rotations.read(columns, memories[0], theirs), turns[:, ours])
            turns[:, ours] = rotations.turn_between(rotations.read(columns, memories[1], ours), shown)
        self._keep(np.asarray(self._offsets.any(axis=0)))

    def draw(self, scene: Scene, memory: Memory, kept: float) -> None:
        handles = self._blend(scene, memory)
        if len(self._corrected):
            self._offsets *= kept
            self._keep(np.abs(self._offsets).max(axis=0) >= _NEGLIGIBLE)
            ours, rows = matched(self._corrected, handles)
            for column, offsets in self._by_column(self._offsets.astype(np.int64)):
                column.over(memory)[rows] += offsets[ours]
            for columns, turns in self._by_quat(self._offsets):
                quats = rotations.read(columns, memory, rows)
                rotations.write(columns, memory, rows, rotations.turned(quats, turns[:, ours]))
