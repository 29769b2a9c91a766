"""The host's clock, which every guest follows."""

from __future__ import annotations

from ..match.clock import FrameClock
from ..match.match import Match


class Timekeeper:
    """The host's time counts from when it became the host."""

    def __init__(self, now: float, fps: int) -> None:
        self.zero_time = 0.0  # when frame 0 is due, in the host's time
        self._born = now
        self._fps = fps

    def host_time(self, now: float) -> float:
        return now - self._born

    def start(self, match: Match, frame: float, when: float, *, never_earlier: bool = False) -> None:
        """Let this frame be due at this time."""
        zero_time = when - frame / self._fps - self._born
        if not never_earlier or zero_time >= self.zero_time:
            self.zero_time = zero_time
        match.clock = FrameClock(self._fps, self._born + self.zero_time)

    def slip(self, match: Match, frames: int) -> None:
        match.clock.slip(frames)
        self.zero_time += frames / self._fps
