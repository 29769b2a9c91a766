"""Saved states inside a memory budget: every recent one, and keyframes that thin out."""

from __future__ import annotations

from bisect import bisect_right
from operator import itemgetter

from ..sim.schema.declare import whole_number

DEFAULT_BYTES = 64 << 20
_ENTRY_BYTES = 128  # what Python adds to each saved state
_RECENT_FRAMES = 16
_TRIM_FRAMES = 8
_FIRST_SPACING = 32
_frame_of = itemgetter(0)


def _cost(saved: bytes) -> int:
    return len(saved) + _ENTRY_BYTES


class History:
    """Half of the budget is for the recent states, and half for the keyframes.

    The owner appends to `recent`, and calls `trim` whenever that reaches `limit` entries.
    """

    def __init__(self, first: bytes, budget_bytes: int | None, start: int = 0) -> None:
        if budget_bytes is None:
            budget_bytes = max(DEFAULT_BYTES, 64 * _cost(first))
        name = f"history_bytes (for a state of {len(first):,} bytes)"
        self._half = whole_number(name, budget_bytes, 4 * _cost(first), 1 << 62) // 2
        self.recent = [first]
        self.start = start
        self.limit = 2
        self._keyframes = [(start, first)]
        self._keyframe_bytes = _cost(first)
        self._spacing = _FIRST_SPACING

    @property
    def bytes_used(self) -> int:
        return self._keyframe_bytes + sum(map(_cost, self.recent))

    def trim(self, needed_from: int) -> None:
        """Let go of old states. Those from `needed_from` on stay if there is room."""
        recent = self.recent
        room = max(2, self._half // _cost(recent[-1]))
        count = max(min(needed_from - self.start, len(recent) - _RECENT_FRAMES), len(recent) - room + 1, 0)
        for at in range(-self.start % self._spacing, count, self._spacing):
            self._keep(self.start + at, recent[at])
        del recent[:count]
        self.start += count
        self.limit = min(len(recent) + _TRIM_FRAMES, room)

    def _keep(self, frame: int, saved: bytes) -> None:
        if frame <= self._keyframes[-1][0] or frame % self._spacing:
            return
        self._keyframes.append((frame, saved))
        self._keyframe_bytes += _cost(saved)
        while self._keyframe_bytes > self._half and len(self._keyframes) > 1:
            self._spacing *= 2
            self._keyframes[1:] = [entry for entry in self._keyframes[1:] if not entry[0] % self._spacing]
            self._keyframe_bytes = sum(_cost(saved) for _, saved in self._keyframes)

    def nearest(self, frame: int) -> tuple[int, bytes]:
        """The last saved state that is not after this frame."""
        if frame < self.start:
            return self._keyframes[bisect_right(self._keyframes, frame, key=_frame_of) - 1]
        at = min(frame - self.start, len(self.recent) - 1)
        return self.start + at, self.recent[at]

    def rewind(self, frame: int) -> int:
        """Forget the states after this frame, and return the frame of the last one left."""
        if frame >= self.start:
            del self.recent[frame - self.start + 1 :]
        else:
            self.restart(*self.nearest(frame), keep_to=frame)
        return self.start + len(self.recent) - 1

    def restart(self, frame: int, saved: bytes, *, keep_to: int) -> None:
        """Go on from this state. Of the others, only keyframes up to `keep_to` stay."""
        for at, kept in enumerate(self.recent[: max(0, keep_to + 1 - self.start)], self.start):
            self._keep(at, kept)
        while len(self._keyframes) > 1 and self._keyframes[-1][0] > keep_to:
            self._keyframe_bytes -= _cost(self._keyframes.pop()[1])
        self.recent[:] = [saved]
        self.start = frame
        self.limit = 2
