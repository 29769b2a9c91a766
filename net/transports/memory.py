"""The in-memory transport: many peers in one process, on a clock that moves only when told to."""

from __future__ import annotations

import heapq
from collections.abc import Callable, Sequence
from random import Random

from ..events import Reason
from .link import Link, Path, Route
from .transport import HOST_KEY, PathKind

_CLOSING_STEP_S = 0.01


def _in_series(first: Link, second: Link) -> Link:
    """The link that a message meets when it crosses one and then the other."""
    if first == Link():
        return second
    if second == Link():
        return first
    kept = (1 - first.loss_percent / 100) * (1 - second.loss_percent / 100)
    return Link(
        rtt_ms=min(first.rtt_ms + second.rtt_ms, 10_000),
        jitter_ms=min(first.jitter_ms + second.jitter_ms, 10_000),
        loss_percent=min(100 * (1 - kept), 90),
        kind=first.kind,
        kbit_per_s=min((link.kbit_per_s for link in (first, second) if link.kbit_per_s), default=None),
    )


class Hub:
    """The virtual time, the ends that share it, and a route between each two of them."""

    def __init__(self, seed: int) -> None:
        self.time = 0.0
        self.seed = seed
        self.ends: dict[bytes, End] = {}
        self.host: End | None = None  # the end that an invite leads to
        self.heirs: Sequence[bytes] = ()  # the cards of those who may take that over
        self.closing: list[tuple[End, Callable[[], float | None]]] = []
        self.sent = 0  # messages, so that those due at one time keep their order
        self.made = 0  # ends
        self._routes: dict[tuple[int, int], Route] = {}  # by the ranks of their ends

    def advance_to(self, time: float) -> None:
        """Move the clock on. Ends that are closing are served on the way."""
        while self.closing and self.time < time:
            self.time = min(time, self.time + _CLOSING_STEP_S)
            for end, serve in list(self.closing):
                if serve() is None:
                    self.closing.remove((end, serve))
                    end.unplug()
        self.time = max(self.time, time)

    def route(self, one: End, other: End | None) -> Route:
        """The route between two ends, where None is a host that is yet to come.

        Until it is changed, it is their two links in series.
        """
        if _rank(other) > _rank(one):
            assert other
            one, other = other, one
        ranks = _rank(one), _rank(other)
        if ranks not in self._routes:
            name = f"{self.seed} {one.key.hex()} {one.number}"
            if other and not other.is_first_host:
                name += f" {other.number}"
            link = _in_series(one.link, other.link) if other else one.link
            self._routes[ranks] = Route(link, Random(name))
        return self._routes[ranks]

    def paths(self, one: End, other: End | None) -> tuple[Path, Path]:
        """The way from one end to the other, and the way back."""
        route = self.route(one, other)
        return (route.up, route.down) if _rank(other) < _rank(one) else (route.down, route.up)


def _rank(end: End | None) -> int:
    """A route leads up to the first host, or else to the older of its ends."""
    return -1 if end is None or end.is_first_host else end.number


class End:
    """One peer's transport. Its `link` leads to the middle of the network, where the first host sits."""

    invite = None

    def __init__(
        self,
        hub: Hub,
        key: bytes,
        link: Link,
        *,
        hosts: bool = False,
        drift_percent: float = 0,
        offset_s: float = 0,
    ) -> None:
        self.key = key
        self.is_first_host = hosts
        self.link = link
        self.number = hub.made
        self.inbox: list[tuple[float, int, bytes, bytes]] = []
        self.open = True
        self._hub = hub
        self._paths: dict[End, Path] = {}  # to those it has sent to
        self._uses_invite = not hosts
        self._inviter: End | None = None  # the host that has answered this end's invite
        self._card = b""  # until it listens
        self._calls: dict[bytes, bytes] = {}  # cards, by key
        self._speed = 1 + drift_percent / 100
        self._offset_s = offset_s
        hub.ends[key] = self
        hub.made += 1
        if hosts:
            hub.host = self

    def now(self) -> float:
        return self._hub.time * self._speed + self._offset_s

    def hub_time(self, local: float) -> float:
        """The shared time at which this end's clock has just passed this one."""
        return (local - self._offset_s) / self._speed + 1e-9

    def paths_with_host(self) -> tuple[Path, Path]:
        """The way to the host, and the way back."""
        return self._hub.paths(self, self._hub.host)

    def paths_with(self, other: End) -> tuple[Path, Path]:
        """The way to another end, and the way back."""
        return self._hub.paths(self, other)

    def cut(self, seconds: float, *, up: bool = True, down: bool = True) -> None:
        """Lose whatever is sent to the host, or by it, for a while."""
        for path, wanted in zip(self.paths_with_host(), (up, down), strict=True):
            if wanted:
                path.cut(self._hub.time + seconds)

    def send(self, messages: Sequence[tuple[bytes, bytes, bool]]) -> None:
        hub = self._hub
        if hub.ends.get(self.key, self) is not self:  # a newer program has this identity
            return
        for key, data, control in messages:
            other = hub.ends.get(key) if key else self._invited_by()
            if not (other and other.open and self.open):
                continue
            sender = self.key
            if other._invited_by() is self:
                other._inviter = self
                sender = HOST_KEY
            elif key and not self._is_connected(other):
                continue
            path = self._paths.get(other) or self._paths.setdefault(other, hub.paths(self, other)[0])
            for when in path.arrivals(hub.time, control, len(data)):
                hub.sent += 1
                heapq.heappush(other.inbox, (when, hub.sent, sender, data))

    def _invited_by(self) -> End | None:
        return (self._inviter or self._hub.host) if self._uses_invite else None

    def _is_connected(self, other: End) -> bool:
        """As on a real network, one of the two must have called the other."""
        return self._calls.get(other.key) == other._card or other._calls.get(self.key) == self._card

    def receive(self) -> Sequence[tuple[bytes, bytes]]:
        inbox = self.inbox
        arrived = []
        while inbox and inbox[0][0] <= self._hub.time:
            arrived.append(heapq.heappop(inbox)[2:])
        return arrived

    def drop_from(self, key: bytes) -> None:
        """Lose what is still on its way from that key."""
        self.inbox[:] = sorted(entry for entry in self.inbox if entry[2] != key)

    def wait(self, timeout_s: float) -> None:
        time = self.hub_time(self.now() + timeout_s)
        self._hub.advance_to(min(time, self.inbox[0][0]) if self.inbox else time)

    def forget(self, key: bytes) -> None:
        if key in self._hub.ends and not self._hub.ends[key].open:
            del self._hub.ends[key]

    def listen(self) -> bytes:
        self._card = b"end %d" % self.number
        return self._card

    def call(self, key: bytes, card: bytes) -> None:
        if card:
            self._calls[key] = card

    def hang_up(self, key: bytes) -> None:
        self._calls.pop(key, None)
        if key == HOST_KEY:
            self._uses_invite = False

    def lead(self, heirs: Sequence[bytes]) -> None:
        """As with a room code, only an heir takes the invite from a host that is still there."""
        hub = self._hub
        if hub.host in (None, self) or self._card in hub.heirs or not (hub.host and hub.host.open):
            hub.host = self
            hub.heirs = heirs

    def resign(self) -> None:
        if self._hub.host is self:
            self._hub.host = None

    def path(self, key: bytes) -> PathKind | None:
        other = self._hub.ends.get(key) if key else self._invited_by()
        if other and other.open and (not key or other._invited_by() is self or self._is_connected(other)):
            return "direct"
        return None

    def failure(self) -> tuple[Reason, str] | None:
        return None

    def close(self, serve: Callable[[], float | None]) -> None:
        if serve() is None:
            self.unplug()
        else:
            self._hub.closing.append((self, serve))

    def unplug(self) -> None:
        self.open = False
        self.inbox.clear()
