"""The frame clock."""

from __future__ import annotations

import math

_MAX_SLEW = 0.02
_SLEW_PER_FRAME = 0.1
_JUMP_FRAMES = 2


class FrameClock:
    """Frame n is due when the position reaches n. `zero_time` is when frame 0 is due."""

    def __init__(self, fps: int, zero_time: float) -> None:
        self.fps = fps
        self.next_tick = zero_time
        self._time = zero_time
        self._position = 0.0
        self._rate = float(fps)

    def position(self, now: float) -> float:
        return self._position + (now - self._time) * self._rate

    def tick(self, now: float) -> int:
        """How many frames are due by now. This also sets the time of the next tick."""
        position = self._position + (now - self._time) * self._rate
        due = math.floor(position + 1e-3) + 1
        self.next_tick = now + (due - position) / self._rate
        return due

    def slip(self, frames: int) -> None:
        self._position -= frames

    def steer(self, now: float, target: float, speed: float) -> None:
        """Run a little fast or slow toward a position that moves at this speed; jump if it is far off."""
        position = self.position(now)
        if abs(target - position) > _JUMP_FRAMES:
            position = target
        slew = max(-_MAX_SLEW, min(_MAX_SLEW, (target - position) * _SLEW_PER_FRAME))
        self._time = now
        self._position = position
        self._rate = self.fps * speed * (1 + slew)
