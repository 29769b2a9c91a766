"""The state for drawing: between two frames, with corrections that fade. It never feeds back."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Collection, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from ...sim.schema.fields import Kind
from ...sim.schema.handles import SERIAL_SHIFT
from ...sim.storage.arena import Arena, Block, Column, Layout
from ..engine import Engine
from ..identities import Mark, renamed_since
from ..teleports import every_row
from ..thin.sight import Sight
from . import rotations
from .motion import followed, handles_in, matched, memory_of, short_way

FADE_S = 0.1  # a correction shrinks to 37% in this time
MAX_EXTRAPOLATION_S = 0.25
_NEGLIGIBLE = 16  # raw
_MAX_SLEW = 0.05
_SHARE_BITS = 12
_WHOLE = 1 << _SHARE_BITS


class Scene(NamedTuple):
    """A moment that is `share` of the way from one state to another. `jumped` rows do not slide."""

    first: bytes
    second: bytes
    share: float
    jumped: Collection[int] = ()
    early: bool = False  # whether the rows and whole numbers are the first state's


class _Rows:
    """The columns of one table or pool that blend, and what is left of their corrections."""

    def __init__(self, number: int, block: Block) -> None:
        self.block = block
        self.columns = [column for column in block.columns if column.leaf.blend != "snap"]
        rows = np.arange(1, 1 + block.size * bool(self.columns and not block.pool), dtype=np.int64)
        self._fixed = (rows << SERIAL_SHIFT | number << 1) * bool(number)  # a table's handles
        self._every_row = every_row(number << 1)
        self._cells = sum(math.prod(column.leaf.shape) for column in self.columns)  # of one row
        parts = [column for column in self.columns if column.leaf.blend == "rotation"]
        self._quats = [parts[at : at + 4] for at in range(0, len(parts), 4)]
        self._numbers = [column for column in self.columns if column.leaf.blend != "rotation"]
        self.forget()

    def forget(self) -> None:
        self._corrected = self._fixed[:0]  # handles
        self._offsets = np.zeros((self._cells, 0))  # for each cell of a row, and each of those handles

    def _by_column(self, offsets: Any) -> Iterator[tuple[Column, Any]]:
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

    def _by_quat(self, offsets: Any) -> Iterator[tuple[list[Column], Any]]:
        """The four columns of each `Quat`, with a view of its offsets, which are turns."""
        return ((columns, offsets[4 * at : 4 * at + 4]) for at, columns in enumerate(self._quats))

    def _blend(self, scene: Scene, memory: Any) -> Any:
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

    def _among(self, handles: Any, jumped: Collection[int]) -> Any:
        if self._every_row in jumped:
            return np.ones(len(handles), bool)
        return np.isin(handles, list(jumped))

    def _keep(self, wanted: Any) -> None:
        self._corrected = self._corrected[wanted]
        self._offsets = self._offsets[:, wanted]

    def snap(self, jumped: Collection[int]) -> None:
        """Drop what is left of these rows' corrections."""
        if jumped and len(self._corrected):
            self._keep(~self._among(self._corrected, jumped))

    def correct(self, scenes: tuple[Scene, Scene], memories: list[Any], renamed: Mapping[int, int]) -> None:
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
        self._keep(self._offsets.any(axis=0))

    def draw(self, scene: Scene, memory: Any, kept: float) -> None:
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


class View:
    """`world` is read-only, and shows the last scene drawn. With `blocks`, only those blend."""

    def __init__(self, layout: Layout[Any], now: float, blocks: list[Block] | None = None) -> None:
        self._arena = Arena(layout)
        self.memory = self._arena.view
        self.world = self._arena.world(frozen=True)
        self._time = now
        self._parts = [rows for entry in enumerate(layout.blocks) if (rows := _Rows(*entry)).columns]
        if blocks is not None:
            self._parts = [rows for rows in self._parts if rows.block in blocks]

    def _correct(self, was: Scene, now: Scene, renamed: Mapping[int, int]) -> None:
        memories = [memory_of(scene.first if scene.early else scene.second).copy() for scene in (was, now)]
        for rows in self._parts:
            rows.correct((was, now), memories, renamed)

    def _forget(self) -> None:
        for rows in self._parts:
            rows.forget()

    def _draw(self, now: float, scene: Scene, jumped: Collection[int]) -> None:
        """`jumped` are the rows that have teleported since the last scene, or do so in this one."""
        kept = math.exp(min(self._time - now, 0) / FADE_S)
        self._time = now
        self._arena.load(scene.first if scene.early else scene.second)
        for rows in self._parts:
            rows.snap(jumped)
            rows.draw(scene, self._arena.memory, kept)


class PredictedView(View):
    """Of an engine's last two states. It finds out about rollbacks only when it is read.

    With a `sight`, it shows only what that lets through.
    """

    def __init__(self, engine: Engine, now: float, sight: Sight | None = None) -> None:
        layout = sight.layout if sight else engine.machine.layout
        assert layout
        super().__init__(layout, now)
        self._sight = sight
        self._shown: deque[tuple[bytes, bytes]] = deque(maxlen=4)  # some states, and what is shown of each
        self.engine = engine
        self._position = -math.inf
        self._frame = -1
        self._scene = Scene(b"", b"", 1)
        self._open_from = 0
        self._repairs = engine.repairs
        # What a rollback might undo of the last scene.
        self._jumped: set[int] = set()
        self._spawns: Mark = []

    def _scene_at(self, frame: int, share: float) -> Scene | None:
        second = self.engine.at_hand(frame)
        if second is None:
            return None
        first = self.engine.at_hand(frame - 1)
        jumped = self.engine.teleported(frame - 1, frame) if first else ()
        scene = Scene(first or second, second, share, jumped)
        if self._sight is None:
            return scene
        first, second = (self._through(self._sight, saved) for saved in scene[:2])
        return Scene(first, second, share, self._sight.jumped(first, second, jumped))

    def _through(self, sight: Sight, saved: bytes) -> bytes:
        for known, shown in self._shown:
            if known is saved:
                return shown
        self._shown.append((saved, sight.of(saved)))
        return self._shown[-1][1]

    def draw(self, now: float, position: float) -> float:
        """State n is drawn in full when `position`, the time in frames, reaches n. Gives the time drawn."""
        engine = self.engine
        frame = engine.reached
        self._position = min(max(position, self._position, frame - 1), frame)
        again = self._scene_at(self._frame, self._scene.share)
        jumped: set[int] = set()
        if again is None or self._repairs != engine.repairs:
            self._forget()
        elif again.second is not self._scene.second and again[:2] != self._scene[:2]:
            self._correct(self._scene, again, renamed_since(self._spawns) | dict.fromkeys(self._jumped, 0))
            jumped = engine.teleported(self._open_from, frame)
        else:
            jumped = engine.teleported(min(self._frame, frame - 1), frame)
        scene = self._scene_at(frame, self._position - frame + 1)
        assert scene
        if self._sight and again:  # a row that comes into sight must not fade in from where it was blanked
            for earlier in (self._scene.second, again.second):
                jumped.update(self._sight.jumped(earlier, scene.second, ()))
        self._frame = engine.glimpses.drawn = frame
        self._scene = scene
        self._repairs = engine.repairs
        self._open_from = min(engine.settled, max(frame - 1, engine.origin.frame))
        self._jumped = engine.teleported(self._open_from, frame)
        self._spawns = engine.identities.mark()
        self._draw(now, scene, jumped)
        return self._position


class Received(NamedTuple):
    frame: int
    saved: bytes
    jumped: Collection[int] = ()  # since the state before


class Playhead:
    """The time in frames that a thin client shows. It never goes back."""

    def __init__(self, fps: int) -> None:
        self._fps = fps
        self._position = -math.inf
        self._delay = math.nan
        self._time = 0.0

    def advance(self, now: float, clock: float, delay: float, limit: float) -> float:
        """`delay` frames before the clock, and nothing past `limit`. The delay changes gently."""
        if not math.isnan(self._delay):
            most = _MAX_SLEW * (now - self._time) * self._fps
            delay = min(max(delay, self._delay - most), self._delay + most)
        return self.set(now, clock, delay, limit)

    def set(self, now: float, clock: float, delay: float, limit: float) -> float:
        """The same, with this delay at once."""
        self._delay = delay
        self._time = now
        self._position = min(max(clock - delay, self._position), limit)
        return self._position


class DelayedView(View):
    """Of states that arrive from the host, a little in the past."""

    def __init__(self, layout: Layout[Any], now: float, states: deque[Received], fps: int) -> None:
        super().__init__(layout, now)
        self.states = states
        self._fps = fps
        self._scene: Scene | None = None
        self._frames = 0, 0  # of that scene's two states

    def _around(self, position: float) -> tuple[Received, Received]:
        states = self.states
        at = next((at for at, state in enumerate(states) if state.frame > position), len(states) - 1)
        return states[max(at - 1, 0)], states[at]

    def _scene_between(self, first: Received, second: Received, position: float) -> Scene:
        if first is second:
            return Scene(first.saved, first.saved, 1)
        position = min(position, second.frame + MAX_EXTRAPOLATION_S * self._fps)
        share = (position - first.frame) / (second.frame - first.frame)
        return Scene(first.saved, second.saved, share, second.jumped, share < 1)

    def draw(self, now: float, position: float) -> float:
        """Show this time in frames, or the nearest that the states reach. Gives the time drawn."""
        first, second = self._around(position)
        scene = self._scene_between(first, second, position)
        was = self._scene
        drawn_to = self._frames[1]
        jumped = set(scene.jumped)
        if self.states[0].frame > drawn_to:  # states may have come and gone unseen, with their teleports
            self._forget()
        else:
            if was and was.share > 1 and was.second is not self.states[-1].saved:
                self._correct(self._ahead(was, position), scene, {})
            if first.frame > drawn_to:
                jumped.update(*(s.jumped for s in self.states if drawn_to < s.frame <= first.frame))
        self._scene = scene
        self._frames = first.frame, second.frame
        self._draw(now, scene, jumped)
        return first.frame + scene.share * (second.frame - first.frame)

    def _ahead(self, was: Scene, position: float) -> Scene:
        """Where the last extrapolation would be by now."""
        first, second = self._frames
        return was._replace(
            share=(min(position, second + MAX_EXTRAPOLATION_S * self._fps) - first) / (second - first)
        )
