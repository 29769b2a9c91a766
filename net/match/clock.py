"""The frame clock, and a guest's estimate of the host's."""

from __future__ import annotations

import math
from collections import deque
from statistics import median

from ...sim.codec import Malformed, varint, varints
from ..transports.transport import PING, PONG

UNITS_PER_S = 4000  # of times on the wire
_PING_S, _FIRST_PING_S, _FIRST_SAMPLES = 0.1, 0.02, 5
_WINDOW_S, _WINDOWS = 0.5, 16
_MAX_DRIFT, _MAX_SLEW, _SLEW_PER_FRAME, _JUMP_FRAMES = 0.05, 0.02, 0.1, 2


class FrameClock:
    """Frame n is due when the position reaches n."""

    def __init__(self, fps: int, origin: float) -> None:
        self.fps = fps
        self._time, self._position, self._rate = origin, 0.0, float(fps)
        self.next_tick = origin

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
        self._time, self._position, self._rate = now, position, self.fps * speed * (1 + slew)


def units(time_s: float) -> int:
    """A time for the wire, zigzagged: frame 0 of a resumed match was due before its host began."""
    count = round(time_s * UNITS_PER_S)
    return 2 * count if count >= 0 else -2 * count - 1


def seconds(number: int) -> float:
    if number >> 60:
        raise Malformed("a time that is out of range")
    return (~(number >> 1) if number & 1 else number >> 1) / UNITS_PER_S


def answer_ping(
    data: bytes, host_time: float, origin: float, others_rtt_s: float
) -> tuple[bytes, float | None]:
    """The pong for a ping, and the round trip that the guest reports, once it knows it."""
    numbers = varints(data)
    if len(numbers) != 3 or numbers[1] > 127 or numbers[2] > 60_000:
        raise Malformed("a malformed ping")
    fields = PONG, numbers[1], units(host_time), units(origin), round(others_rtt_s * 1000)
    return b"".join(map(varint, fields)), (numbers[2] - 1) / 1000 if numbers[2] else None


class HostEstimate:
    """The host's time as seen from a guest, from the fastest ping of each half second."""

    def __init__(self) -> None:
        self.next_ping = -math.inf
        self.origin = 0.0  # when frame 0 was due, on the host's clock: it moves on when the host stalls
        self.rtt_s = self.jitter_s = self.others_rtt_s = 0.0
        self.speed = 1.0
        self._pings, self._sent = 0, dict[int, float]()
        self._rtts: deque[float] = deque(maxlen=15)
        self._best: deque[tuple[float, float, float]] = deque(maxlen=_WINDOWS)  # rtt, our time, offset
        self._window_ends = -math.inf
        self._anchor = 0.0, 0.0

    @property
    def ready(self) -> bool:
        return len(self._rtts) >= _FIRST_SAMPLES

    def host_time(self, now: float) -> float:
        return self._anchor[1] + (now - self._anchor[0]) * self.speed

    def ping(self, now: float) -> bytes:
        self._pings += 1
        self._sent[self._pings % 128] = now
        self.next_ping = now + (_PING_S if self.ready or self._pings > 50 else _FIRST_PING_S) - 1e-3
        report = min(round(self.rtt_s * 1000) + 1, 60_000) if self.ready else 0
        return varint(PING) + varint(self._pings % 128) + varint(report)

    def forget_pings(self) -> None:
        """Their answers would bring an origin that is out of date."""
        self._sent.clear()

    def on_pong(self, now: float, data: bytes) -> None:
        numbers = varints(data)
        if len(numbers) != 5 or numbers[4] > 60_000:
            raise Malformed("a malformed pong")
        time, origin, sent = seconds(numbers[2]), seconds(numbers[3]), self._sent.pop(numbers[1], None)
        if sent is None:
            return
        self.origin = max(self.origin, origin)
        self.others_rtt_s = numbers[4] / 1000
        self._rtts.append(now - sent)
        self.rtt_s = median(self._rtts)
        self.jitter_s = median(abs(rtt - self.rtt_s) for rtt in self._rtts)
        middle = (now + sent) / 2
        sample = now - sent, middle, time - middle
        if now >= self._window_ends:
            self._window_ends = now + _WINDOW_S
            self._best.append(sample)
        elif sample < self._best[-1]:
            self._best[-1] = sample
        else:
            return
        self._fit()

    def _fit(self) -> None:
        """Draw a line through the offsets, without the windows in which even the fastest ping was slow."""
        limit = 1.25 * min(self._best)[0] + 0.02
        points = [(time, offset) for rtt, time, offset in self._best if rtt <= limit]
        half = len(points) // 2
        slopes = [
            (late[1] - early[1]) / (late[0] - early[0])
            for early, late in zip(points, points[-half:], strict=False)
            if late[0] - early[0] > _WINDOW_S
        ]
        if slopes:
            self.speed = 1 + max(-_MAX_DRIFT, min(_MAX_DRIFT, median(slopes)))
        last = points[-1][0]
        offset = median(offset + (last - time) * (self.speed - 1) for time, offset in points[-5:])
        self._anchor = last, last + offset
