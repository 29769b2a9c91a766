"""`Sight`: a state as some seats may know it."""

from __future__ import annotations

from collections.abc import Collection

import numpy as np
from numpy.typing import NDArray

from ...sim.game import Game
from ...sim.storage.arena import RNG, Arena, Block, Column
from ..teleports import every_row
from ..view.motion import Memory, Rows, handles_in, matched, memory_of, table_handles


def _place_of(block: Block) -> list[Column]:
    """The columns of a row's first vector that blends, or else of its first field that does."""
    found: list[Column] = []
    for _, field, first in block.record._plain_fields():
        columns = block.columns[first : first + len(field.leaves)]
        if columns[0].leaf.blend != "snap" and not columns[0].leaf.shape:
            if columns[0].leaf.axes == len(columns):
                return columns
            found = found or columns
    return found


def _is_blank(place: list[Column], memory: Memory, rows: Rows) -> NDArray[np.bool_]:
    return np.asarray(np.all([column.over(memory)[rows] == column.leaf.default for column in place], axis=0))


class Sight:
    """It cuts off the remembered past. With `hide` it also takes out the generator and the secrets."""

    def __init__(self, game: Game, players: int, seats: tuple[int, ...]) -> None:
        layout = game._layout(players)
        self.layout = layout.without_past() if layout else None
        self.seats = seats
        self._game = game
        if self.layout and game.hide:
            self._arena = Arena(self.layout)
            self._world = self._arena.world()
            self._arena.gate.is_open = False
            self._places = [_place_of(block) for block in self.layout.blocks]

    def of(self, saved: bytes) -> bytes:
        """All that these seats are shown of a state."""
        if self.layout is None:
            return saved
        present = saved[: self.layout.size]
        if self._game.hide is None:
            return present
        arena = self._arena
        arena.load(present)
        arena.view[8 * RNG : 8 * RNG + 8] = bytes(8)
        arena.gate.is_open = True
        try:
            self._game.hide(self._world, self.seats)
        except Exception as error:
            error.add_note(f"in the hide function of {self._game.name}, for the seats {self.seats}")
            raise
        finally:
            arena.gate.is_open = False
        return arena.save()

    def jumped(self, before: bytes, after: bytes, teleported: Collection[int]) -> Collection[int]:
        """The rows that must not slide from one state that was shown to another.

        With secrets, a teleport is told only of a row that is seen to change, or it would give a hidden row
        away. A row whose place has been blanked to its default, or has ceased to be, jumps too.
        """
        if self.layout is None or self._game.hide is None:
            return teleported
        if before is after:
            return ()
        first = memory_of(before)
        second = memory_of(after)
        jumped: set[int] = set()
        for number, (block, place) in enumerate(zip(self.layout.blocks, self._places, strict=True)):
            blending = [column for column in block.columns if column.leaf.blend != "snap"]
            if not blending:
                continue
            handles = handles_in(block, second)
            ours, theirs = matched(handles, handles_in(block, first))
            if handles is None:
                handles = table_handles(number, block.size)
            handles = handles[ours]
            jumps = np.zeros(len(handles), bool)
            if place:
                jumps |= _is_blank(place, first, theirs) != _is_blank(place, second, ours)
            if teleported:
                told = every_row(number << 1) in teleported or np.isin(handles, list(teleported))
                for column in blending:
                    changed = column.over(first)[theirs] != column.over(second)[ours]
                    jumps |= told & changed.any(axis=tuple(range(1, changed.ndim)))
            jumped.update(handles[jumps].tolist())
        return jumped
