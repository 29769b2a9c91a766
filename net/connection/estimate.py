"""A guest's estimate of the round trip and of the host's clock."""

from __future__ import annotations

import math
from collections import deque
from dataclasses import dataclass
from statistics import median
from typing import NamedTuple

from ..wire.pings import PING_IDS, Ping, Pong, Report, milliseconds

_PING_S = 0.1
_FIRST_PING_S = 0.02  # until there are enough samples
_FIRST_SAMPLES = 5
_MAX_FIRST_PINGS = 50
_WINDOW_S = 0.5
_WINDOWS = 16
_MAX_DRIFT = 0.05
_REPORT_S = 1.0
_STALE_S = 0.15  # an answer that is this much slower than usual has been held up
_BUNCH_S = 0.7  # behind one this late come enough others to sway the median


@dataclass(slots=True)
class _Trip:
    """One ping."""

    sent_at: float
    told_rtt: bool
    rtt_s: float = math.inf  # until it is answered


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
        self.fresh_at = -math.inf  # when the last answer came that had not been held up
        self._pings = 0
        self._trips: dict[int, _Trip] = {}  # the last ping with each id
        self._rtt_changed_at = -math.inf
        self._host_knows_rtt = False
        self._since = math.inf  # the pings before the first that was answered had nobody to reach
        self._report_at = -math.inf
        self._restarted_at = -math.inf
        self._bunch_ends = -math.inf
        self._rtts: deque[float] = deque(maxlen=15)
        self._best: deque[_Sample] = deque(maxlen=_WINDOWS)
        self._window_ends = -math.inf
        self._anchor = 0.0, 0.0  # one moment, on our clock and on the host's

    @property
    def ready(self) -> bool:
        return len(self._rtts) >= _FIRST_SAMPLES

    def host_time(self, now: float) -> float:
        return self._anchor[1] + (now - self._anchor[0]) * self.speed

    def loss(self, now: float) -> float:
        """The share of messages that are lost each way. On TCP a loss shows as a round trip too many."""
        limit_s = 2 * self.rtt_s + 4 * self.jitter_s + 0.05
        trips = [trip.rtt_s for trip in self._trips.values() if self._since <= trip.sent_at < now - limit_s]
        if not trips or not self.ready:
            return 0.0
        return 1 - math.sqrt(sum(rtt_s <= limit_s for rtt_s in trips) / len(trips))

    def report(self, now: float, delay_frames: int) -> Report:
        return Report(milliseconds(self.jitter_s), round(1000 * self.loss(now)), delay_frames)

    def ping(self, now: float, delay_frames: int) -> Ping:
        self._pings += 1
        period_s = _PING_S if self.ready or self._pings > _MAX_FIRST_PINGS else _FIRST_PING_S
        self.next_ping = now + period_s - 1e-3
        ping = Ping(self._pings % PING_IDS)
        if self.ready and now >= self._report_at:
            self._report_at = now + _REPORT_S
            ping = Ping(ping.id, milliseconds(self.rtt_s), self.report(now, delay_frames))
        elif self.ready and not self._host_knows_rtt:
            ping = Ping(ping.id, milliseconds(self.rtt_s))
        self._trips[ping.id] = _Trip(now, ping.rtt_ms is not None)
        return ping

    def restart_at(self, now: float, zero_time: float) -> None:
        """The host has set its frame clock anew. The pings on their way would bring the old setting."""
        self.zero_time = zero_time
        self._restarted_at = now

    def assume(self, now: float, host_time: float, zero_time: float) -> None:
        """A new host has told of its clock. That is better than nothing until it has answered a ping."""
        self.zero_time = zero_time
        if not self._best:
            self._anchor = now, host_time

    def on_pong(self, now: float, pong: Pong) -> None:
        trip = self._trips.get(pong.id)
        if trip is None or trip.rtt_s != math.inf:
            return
        sent = trip.sent_at
        trip.rtt_s = max(0.0, now - sent - pong.held_s)
        self._since = min(self._since, sent)
        self._host_knows_rtt |= trip.told_rtt and sent > self._rtt_changed_at
        if sent < self._restarted_at:
            return
        self.zero_time = max(self.zero_time, pong.zero_time)
        self.others_rtt_s = pong.others_rtt_s
        self._take_round_trip(now, trip.rtt_s)
        middle = sent + trip.rtt_s / 2
        sample = _Sample(trip.rtt_s, middle, pong.time - middle)
        if now >= self._window_ends:
            self._window_ends = now + _WINDOW_S
            self._best.append(sample)
            self._fit()
        elif sample < self._best[-1]:
            self._best[-1] = sample
            self._fit()

    def _take_round_trip(self, now: float, rtt_s: float) -> None:
        """After an outage or a freeze, answers come in a bunch. Only the quickest tells of the link."""
        if rtt_s <= self.rtt_s + 4 * self.jitter_s + _STALE_S:
            self.fresh_at = now
        if now < self._bunch_ends:
            self._rtts[-1] = min(self._rtts[-1], rtt_s)
        else:
            self._rtts.append(rtt_s)
        if self.ready and rtt_s > self.rtt_s + _BUNCH_S:
            self._bunch_ends = now + _PING_S / 2
        before_ms = milliseconds(self.rtt_s)
        self.rtt_s = median(self._rtts)
        if milliseconds(self.rtt_s) != before_ms:
            self._rtt_changed_at = now
            self._host_knows_rtt = False
        self.jitter_s = median(abs(rtt - self.rtt_s) for rtt in self._rtts)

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
