"""A bad link on purpose: delay, jitter, loss and outages around any transport."""

from __future__ import annotations

import heapq
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from random import Random
from typing import Any, Generic, Literal, TypeVar

from ..events import Reason
from ..wire.kinds import is_control
from .transport import PathKind, Transport

LANES = 4  # the connections that take a guest's input messages in turn
_MIN_RTO_S = 0.2  # Linux's
_NOTICE = 1.125  # round trips until a resend
_BURST = 3  # the losses in a row that one window makes good
_DUPLICATE_SHARE = 0.25  # of the loss rate, on a datagram link
_HEADER_BYTES = 100  # what encryption and the packet's headers add to a message
_PACKET_HEADER_BYTES = 42  # Ethernet, IP and UDP
_QUEUE_S = 0.1  # a packet that would wait longer for bandwidth is dropped, as by a router

T = TypeVar("T")


@dataclass(frozen=True, kw_only=True)
class Link:
    """Trouble to add between a guest and the host, in both directions.

    Each message is delayed by half of `rtt_ms`, give or take up to `jitter_ms`. On a `tcp` link a lost
    message is sent again, and holds up its lane meanwhile. On a `datagram` link it is gone, and others
    may be repeated or overtaken. With `kbit_per_s`, messages queue for their turn in each direction.
    On QUIC the trouble hits the packets beneath it, so there every link is of the `datagram` kind.
    """

    rtt_ms: float = 0
    jitter_ms: float = 0
    loss_percent: float = 0
    kind: Literal["tcp", "datagram"] = "tcp"
    kbit_per_s: float | None = None

    def __post_init__(self) -> None:
        for name, high in (("rtt_ms", 10_000), ("jitter_ms", 10_000), ("loss_percent", 90)):
            value = getattr(self, name)
            if not isinstance(value, int | float) or not 0 <= value <= high:
                raise ValueError(f"{name} must be a number from 0 to {high}, not {value!r}")
        if self.kind not in ("tcp", "datagram"):
            raise ValueError(f"a link's kind must be 'tcp' or 'datagram', not {self.kind!r}")
        rate = self.kbit_per_s
        if rate is not None and not (isinstance(rate, int | float) and 1 <= rate < math.inf):
            raise ValueError(f"kbit_per_s must be a number from 1 up, or None for no limit, not {rate!r}")


class Path:
    """One direction of a link: when each message that is sent now will arrive."""

    def __init__(self, link: Link, rng: Random, lanes: int = LANES) -> None:
        self.link = link
        self.cut_until = -math.inf
        self.clear_at = -math.inf  # when the last cut is over, and all that it held up has arrived
        self.losses = 0
        self._rng = rng
        self._lanes = lanes
        self._turn = 0
        # For each lane, with the control lane last.
        self._bursts = [0] * (lanes + 1)
        self._sent_at = [-math.inf] * (lanes + 1)
        self._free_at = [-math.inf] * (lanes + 1)
        # When the messages that wait for bandwidth will have left.
        self._all_sent_at = -math.inf
        self._inputs_sent_at = -math.inf

    def cut(self, until: float) -> None:
        self.cut_until = max(self.cut_until, until)
        self.clear_at = max(self.clear_at, until)

    def arrivals(self, now: float, control: bool, size: int = 0) -> list[float]:
        """When a message of `size` bytes arrives: never, once or twice."""
        if self.link.kbit_per_s:
            now = self._departure(now, control, 8 * (size + _HEADER_BYTES) / (1000 * self.link.kbit_per_s))
        if self.link.kind == "tcp":
            return [self._arrival_in_lane(now, control)]
        return self._datagram_arrivals(now)

    def packet_arrivals(self, now: float, size: int) -> list[float]:
        """When a real UDP packet arrives. They all wait in one queue, which has an end."""
        if self.link.kbit_per_s:
            if self._all_sent_at > now + _QUEUE_S:
                self.losses += 1
                return []
            now = self._departure(
                now, True, 8 * (size + _PACKET_HEADER_BYTES) / (1000 * self.link.kbit_per_s)
            )
        return self._datagram_arrivals(now)

    def _datagram_arrivals(self, now: float) -> list[float]:
        repeated = 100 * self._rng.random() < _DUPLICATE_SHARE * self.link.loss_percent
        if self._lost(now):
            return []
        return [now + self._flight_s() for _ in range(2 if repeated else 1)]

    def _departure(self, now: float, control: bool, seconds: float) -> float:
        """Inputs have lanes of their own, so they overtake a download, which gets what they leave."""
        self._all_sent_at = max(self._all_sent_at, now) + seconds
        if control:
            return self._all_sent_at
        self._inputs_sent_at = max(self._inputs_sent_at, now) + seconds
        return self._inputs_sent_at

    def _flight_s(self) -> float:
        link = self.link
        jitter = self._rng.uniform(-link.jitter_ms, link.jitter_ms) if link.jitter_ms else 0
        return max(0, link.rtt_ms / 2 + jitter) / 1000

    def _lost(self, when: float) -> bool:
        lost = when < self.cut_until or 100 * self._rng.random() < self.link.loss_percent
        self.losses += lost
        return lost

    def _arrival_in_lane(self, now: float, control: bool) -> float:
        if control:
            lane = self._lanes
        else:
            self._turn += 1
            lane = self._turn % self._lanes
        gap_s = now - self._sent_at[lane]
        self._sent_at[lane] = when = now
        if self._lost(now):
            when = self._resent_at(now, lane, gap_s)
        else:
            self._bursts[lane] = 0
        self._free_at[lane] = max(self._free_at[lane], when + self._flight_s())
        if now < self.cut_until:
            self.clear_at = max(self.clear_at, self._free_at[lane])
        return self._free_at[lane]

    def _resent_at(self, now: float, lane: int, gap_s: float) -> float:
        """A loss is noticed a round trip after the lane's next message gets through, or else by a timeout."""
        rtt_s = self.link.rtt_ms / 1000
        timeout_s = rtt_s + _MIN_RTO_S
        noticed = max(now + gap_s, self.cut_until)
        while gap_s < timeout_s and 100 * self._rng.random() < self.link.loss_percent:
            noticed += gap_s
        when = min(noticed + rtt_s * _NOTICE, now + timeout_s)
        self._bursts[lane] += 1
        if self._bursts[lane] > _BURST:  # the window shrinks with each loss, so the end of a burst waits
            when += rtt_s
        while self._lost(when):
            when += timeout_s if when < self.cut_until or gap_s > rtt_s / 2 else gap_s + rtt_s * _NOTICE
            timeout_s = min(2 * timeout_s, 2.0)
        return when


class Route:
    """Both directions of a link. Up is toward the host."""

    def __init__(self, link: Link, rng: Random) -> None:
        self.up = Path(link, rng)
        self.down = Path(link, rng)

    def change(self, link: Link) -> None:
        """Messages that are on their way keep their times."""
        self.up.link = self.down.link = link

    def cut(self, until: float, *, up: bool = True, down: bool = True) -> None:
        """Lose whatever is sent before this time."""
        if up:
            self.up.cut(until)
        if down:
            self.down.cut(until)


class DelayLine(Generic[T]):
    """Holds things until their times."""

    def __init__(self) -> None:
        self._waiting: list[tuple[float, int, T]] = []
        self._count = 0  # so that those due at one time keep their order

    @property
    def next_at(self) -> float:
        return self._waiting[0][0] if self._waiting else math.inf

    def put(self, thing: T, times: Sequence[float]) -> None:
        for time in times:
            self._count += 1
            heapq.heappush(self._waiting, (time, self._count, thing))

    def take(self, now: float) -> list[T]:
        due = []
        while self.next_at <= now:
            due.append(heapq.heappop(self._waiting)[2])
        return due


class Impaired:
    """A transport behind a `Link`. It moves messages on whenever its peer calls it."""

    def __init__(self, inner: Transport, link: Link, seed: int | None = None) -> None:
        self._route = Route(link, Random(seed))
        self._inner = inner
        self._outgoing = DelayLine[tuple[bytes, bytes, bool]]()
        self._incoming = DelayLine[tuple[bytes, bytes]]()
        self.now = inner.now

    @property
    def key(self) -> bytes:
        return self._inner.key

    @property
    def invite(self) -> str | None:
        return self._inner.invite

    def cut(self, seconds: float, *, up: bool = True, down: bool = True) -> None:
        """Lose whatever is sent for a while."""
        self._route.cut(self.now() + seconds, up=up, down=down)

    def send(self, messages: Sequence[tuple[bytes, bytes, bool]]) -> None:
        now = self.now()
        for message in messages:
            self._outgoing.put(message, self._route.up.arrivals(now, message[2], len(message[1])))
        self._inner.send(self._outgoing.take(now))

    def receive(self) -> Sequence[tuple[bytes, bytes]]:
        now = self.now()
        self._inner.send(self._outgoing.take(now))
        for key, data in self._inner.receive():
            self._incoming.put((key, data), self._route.down.arrivals(now, is_control(data), len(data)))
        return self._incoming.take(now)

    def _until_next(self, timeout_s: float) -> float:
        next_at = min(self._outgoing.next_at, self._incoming.next_at)
        return max(0, min(timeout_s, next_at - self.now()))

    def wait(self, timeout_s: float) -> None:
        self._inner.wait(self._until_next(timeout_s))

    def forget(self, key: bytes) -> None:
        self._inner.forget(key)

    def listen(self) -> bytes:
        return self._inner.listen()

    def call(self, key: bytes, card: bytes) -> None:
        self._inner.call(key, card)

    def hang_up(self, key: bytes) -> None:
        self._inner.hang_up(key)

    def lead(self, heirs: Sequence[bytes]) -> None:
        self._inner.lead(heirs)

    def resign(self) -> None:
        self._inner.resign()

    def path(self, key: bytes) -> PathKind | None:
        return self._inner.path(key)

    def failure(self) -> tuple[Reason, str] | None:
        return self._inner.failure()

    def close(self, serve: Callable[[], float | None]) -> None:
        give_up = self.now() + 2.0

        def serve_and_empty() -> float | None:
            timeout_s = serve()
            if timeout_s is None and self._outgoing.next_at < math.inf and self.now() < give_up:
                timeout_s = give_up - self.now()
            return None if timeout_s is None else self._until_next(timeout_s)

        self._inner.close(serve_and_empty)


class Drifting:
    """A transport whose clock runs fast, or slow."""

    def __init__(self, inner: Transport, percent: float) -> None:
        self._inner = inner
        self._speed = 1 + percent / 100
        self._start = inner.now()

    def now(self) -> float:
        return self._start + (self._inner.now() - self._start) * self._speed

    def wait(self, timeout_s: float) -> None:
        self._inner.wait(timeout_s / self._speed)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._inner, name)
