"""The state for drawing: between two frames, with corrections that fade. It never feeds back."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

from ...sim.storage.arena import Arena, Block, Layout
from ..engine import Engine
from ..identities import Mark, renamed_since
from ..thin.sight import Sight
from .blending import Blender, Scene
from .motion import memory_of

FADE_S = 0.1  # a correction shrinks to 37% in this time
MAX_EXTRAPOLATION_S = 0.25
_MAX_SLEW = 0.05


class View:
    """`world` is read-only, and shows the last scene drawn. With `blocks`, only those blend."""

    def __init__(self, layout: Layout[Any], now: float, blocks: list[Block] | None = None) -> None:
        self._arena = Arena(layout)
        self.memory = self._arena.view
        self.world = self._arena.world(frozen=True)
        self._time = now
        self._parts = [rows for entry in enumerate(layout.blocks) if (rows := Blender(*entry)).columns]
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
