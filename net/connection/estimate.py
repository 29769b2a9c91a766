"""A guest's estimate of the round trip and of the host's clock."""

from __future__ import annotations

import math
from collections import deque
from statistics import median
from typing import NamedTuple

from ..wire.pings import PING_IDS, Ping, Pong

_PING_S = 0.1
_FIRST_PING_S = 0.02  # until there are enough samples
_FIRST_SAMPLES = 5
_MAX_FIRST_PINGS = 50
_WINDOW_S = 0.5
_WINDOWS = 16
_MAX_DRIFT = 0.05


class _Sample(NamedTuple):
    rtt_s: float
    time: float  # ours, halfway between the ping and its pong
    offset_s: float  # of the host's clock at that time


class Estimate:
    """The host's time as seen from a guest, from the fastest ping of each half second."""

    def __init__(self) -> None:
        self.next_ping = -math.inf
        self.zero_time = 0.0  # when frame 0 was due, on the host's clock: it moves on when the host stalls
        self.rtt_s = 0.0
        self.jitter_s = 0.0
        self.others_rtt_s = 0.0
        self.speed = 1.0  # of the host's clock against ours
        self._pings = 0
        self._sent: dict[int, float] = {}  # when each unanswered ping left
        self._rtts: deque[float] = deque(maxlen=15)
        self._best: deque[_Sample] = deque(maxlen=_WINDOWS)
        self._window_ends = -math.inf
        self._anchor = 0.0, 0.0  # one moment, on our clock and on the host's

    @property
    def ready(self) -> bool:
        return len(self._rtts) >= _FIRST_SAMPLES

    def host_time(self, now: float) -> float:
        return self._anchor[1] + (now - self._anchor[0]) * self.speed

    def ping(self, now: float) -> Ping:
        self._pings += 1
        self._sent[self._pings % PING_IDS] = now
        period_s = _PING_S if self.ready or self._pings > _MAX_FIRST_PINGS else _FIRST_PING_S
        self.next_ping = now + period_s - 1e-3
        return Ping(self._pings % PING_IDS, self.rtt_s if self.ready else None)

    def restart_at(self, zero_time: float) -> None:
        """The host has set its frame clock anew. The pings on their way would bring the old setting."""
        self.zero_time = zero_time
        self._sent.clear()

    def on_pong(self, now: float, pong: Pong) -> None:
        sent = self._sent.pop(pong.id, None)
        if sent is None:
            return
        self.zero_time = max(self.zero_time, pong.zero_time)
        self.others_rtt_s = pong.others_rtt_s
        self._rtts.append(now - sent)
        self.rtt_s = median(self._rtts)
        self.jitter_s = median(abs(rtt - self.rtt_s) for rtt in self._rtts)
        middle = (now + sent) / 2
        sample = _Sample(now - sent, middle, pong.time - middle)
        if now >= self._window_ends:
            self._window_ends = now + _WINDOW_S
            self._best.append(sample)
            self._fit()
        elif sample < self._best[-1]:
            self._best[-1] = sample
            self._fit()

    def _fit(self) -> None:
        """Draw a line through the offsets, without the windows in which even the fastest ping was slow."""
        limit_s = 1.25 * min(self._best).rtt_s + 0.02
        points = [sample for sample in self._best if sample.rtt_s <= limit_s]
        half = len(points) // 2
        slopes = [
            (late.offset_s - early.offset_s) / (late.time - early.time)
            for early, late in zip(points, points[-half:], strict=False)
            if late.time - early.time > _WINDOW_S
        ]
        if slopes:
            self.speed = 1 + max(-_MAX_DRIFT, min(_MAX_DRIFT, median(slopes)))
        last = points[-1].time
        offset_s = median(point.offset_s + (last - point.time) * (self.speed - 1) for point in points[-5:])
        self._anchor = last, last + offset_s
