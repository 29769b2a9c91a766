"""`Cues`: when a thin client's game hears of each effect, so that it plays each exactly once."""

from __future__ import annotations

import math
from collections import Counter, deque
from collections.abc import Sequence
from typing import NamedTuple

from ...sim.context import Effect
from ..effects import Cancelled, Confirmed, Event, Started

_MAX_WAITING = 1 << 16


class Cue(NamedTuple):
    """An effect, with a digest of its key."""

    frame: int
    effect: Effect
    key: int


class Cues:
    """An effect that `predict` emits starts at once. Any other starts when the view reaches its frame."""

    def __init__(self, before: Cues | None = None) -> None:
        self._issued: int = before._issued if before else 0
        self._open: dict[int, dict[int, Cue]] = {}  # our own that have started, by frame and id
        self._waiting: deque[Cue] = deque(maxlen=_MAX_WAITING)  # the host's, for the view
        self._events: list[Event] = []

    def _start(self, cue: Cue, late_frames: int) -> int:
        self._issued += 1
        self._events.append(Started(cue.effect, cue.frame, late_frames, self._issued))
        return self._issued

    def predicted(self, frame: int, cues: Sequence[Cue], present: int) -> None:
        """What `predict` has emitted on a frame that it may have run before."""
        started = self._open.setdefault(frame, {})
        known = Counter((type(cue.effect), cue.key) for cue in started.values())
        for cue in cues:
            known[type(cue.effect), cue.key] -= 1
            if known[type(cue.effect), cue.key] < 0:
                started[self._start(cue, present - 1 - frame)] = cue

    def confirmed(self, end: int, cues: Sequence[Cue], present: int) -> None:
        """All the host's effects that have not come yet, of the frames before `end`."""
        others = [cue for cue in cues if not self._confirm(cue, present, exactly=True)]
        self._waiting.extend(cue for cue in others if not self._confirm(cue, present, exactly=False))
        self._cancel(end, present)

    def _confirm(self, cue: Cue, present: int, *, exactly: bool) -> bool:
        """Whether it is one of ours. Equal fields come first, as another seat's effect may share its key."""
        started = self._open.get(cue.frame, {})
        for number, own in started.items():
            if type(own.effect) is not type(cue.effect) or own.key != cue.key:
                continue
            if not exactly or repr(own.effect) == repr(cue.effect):  # `==` would raise for arrays
                del started[number]
                self._events.append(Confirmed(cue.effect, cue.frame, present - 1 - cue.frame, number))
                return True
        return False

    def _cancel(self, end: float, present: int) -> None:
        for frame in sorted(frame for frame in self._open if frame < end):
            for number, cue in self._open.pop(frame).items():
                self._events.append(Cancelled(cue.effect, frame, present - 1 - frame, number))

    def due(self, position: float) -> list[Event]:
        """The events so far, now that the view shows this time in frames."""
        while self._waiting and self._waiting[0].frame < position:
            cue = self._waiting.popleft()
            late_frames = max(math.ceil(position) - 1 - cue.frame, 0)
            self._events.append(Confirmed(cue.effect, cue.frame, late_frames, self._start(cue, late_frames)))
        events = self._events
        self._events = []
        return events

    def close(self, end: int, present: int) -> list[Event]:
        """No state will come after this one. What has happened is played, and the rest is cancelled."""
        self._cancel(math.inf, present)
        return self.due(end)
