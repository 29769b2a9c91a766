"""This peer's own pads on their way to a frame, and the delay that they get. They outlive a reconnection."""

from __future__ import annotations

from collections.abc import Sequence

from ...sim.game import Game
from ...sim.schema.inputs import Input
from ...sim.schema.lag import lag_of, with_lag
from ..options import Options
from . import pacing
from .feeds import Feed

_FALL_S = 0.5  # an automatic delay rises at once, and falls by one frame in this time


class Pads:
    def __init__(self, game: Game, options: Options, now: float) -> None:
        self.delay_frames = options.delay or 0
        self.automatic = options.delay is None
        self._game = game
        self._options = options
        self._delay_set_at = now
        self.clear()

    def clear(self) -> None:
        """Forget the taps and commands that no frame has taken."""
        self.feeds = [Feed(self._game._coded, 0) for _ in range(self._options.seats)]
        # In a game that remembers: the time in frames of the last view, and of the last before the pads.
        self.drawn_at: float | None = None
        self.made_at: float | None = None

    def hold(self, pads: Sequence[Input]) -> None:
        """Take the newest pads. A tap or a command is kept until a frame takes it."""
        kind = self._game.input
        if len(pads) != len(self.feeds):
            raise TypeError(f"update needs {len(self.feeds)} pads, one for each of this peer's seats")
        for pad in pads:
            if type(pad) is not kind:
                raise TypeError(f"update needs a {kind.__name__} for each seat, not {pad!r}")
        if self._game._remembers:
            self.made_at = self.drawn_at
            for feed, pad in zip(self.feeds, pads, strict=True):
                feed.latch(self._game._coded._encode(pad))
            return
        for at, pad in enumerate(pads):
            self.feeds[at].latch(pad._code)

    def aim_at(self, frame: int) -> None:
        """The held pads are about to act on this frame, so their lag is known."""
        assert self.made_at is not None
        states_hz = self._options.states_hz
        lag = lag_of(frame - self.made_at, pacing.state_period(self._game.fps, states_hz) if states_hz else 1)
        for feed in self.feeds:
            feed.latched = with_lag(self._game._coded, feed.latched, lag)

    def set_delay(self, frames: int | None) -> None:
        """None follows the link."""
        self.automatic = frames is None
        if frames is not None:
            self.delay_frames = frames

    def follow_link(
        self, now: float, window: int, rtt_s: float, others_rtt_s: float, jitter_s: float
    ) -> None:
        if not self.automatic:
            return
        fps = self._game.fps
        waiting_s = (self._options.send_frames - 1) / fps
        wanted = pacing.auto_delay(window, rtt_s + 2 * waiting_s, others_rtt_s, jitter_s, fps)
        if wanted >= self.delay_frames or now - self._delay_set_at >= _FALL_S:
            self.delay_frames = max(wanted, self.delay_frames - 1)
            self._delay_set_at = now
