"""The in-memory transport: many peers in one process, on a clock that moves only when told to."""

from __future__ import annotations

import heapq
from collections.abc import Callable, Sequence
from random import Random

from .events import Reason
from .link import Link, Linked

_CLOSING_STEP_S = 0.01


class Hub:
    """The virtual time, and the ends that share it."""

    def __init__(self, seed: int) -> None:
        self.time, self.seed = 0.0, seed
        self.ends: dict[bytes, End] = {}
        self.closing: list[tuple[End, Callable[[], float | None]]] = []
        self.sent = self.made = 0

    def advance_to(self, time: float) -> None:
        """Move the clock on. Ends that are closing are served on the way."""
        while self.closing and self.time < time:
            self.time = min(time, self.time + _CLOSING_STEP_S)
            for end, serve in list(self.closing):
                if serve() is None:
                    self.closing.remove((end, serve))
                    end.unplug()
        self.time = max(self.time, time)


class End(Linked):
    """One peer's transport. The host's key is empty, and each guest has a link of its own to the host."""

    def __init__(
        self, hub: Hub, key: bytes, link: Link, *, drift_percent: float = 0, offset_s: float = 0
    ) -> None:
        super().__init__(link, Random(f"{hub.seed} {key.hex()} {hub.made}"), lambda: hub.time)
        self._hub, self._key = hub, key
        self._speed, self._offset_s = 1 + drift_percent / 100, offset_s
        self.inbox: list[tuple[float, int, bytes, bytes]] = []
        self.open = True
        hub.ends[key] = self
        hub.made += 1

    def now(self) -> float:
        return self._hub.time * self._speed + self._offset_s

    def hub_time(self, local: float) -> float:
        """The shared time at which this end's clock has just passed this one."""
        return (local - self._offset_s) / self._speed + 1e-9

    def send(self, messages: Sequence[tuple[bytes, bytes, bool]]) -> None:
        hub = self._hub
        for key, data, control in messages:
            other = hub.ends.get(key)
            if other and other.open and self.open:
                for when in (self.up if self._key else other.down).arrivals(hub.time, control):
                    hub.sent += 1
                    heapq.heappush(other.inbox, (when, hub.sent, self._key, data))

    def receive(self) -> Sequence[tuple[bytes, bytes]]:
        inbox, arrived = self.inbox, []
        while inbox and inbox[0][0] <= self._hub.time:
            arrived.append(heapq.heappop(inbox)[2:])
        return arrived

    def wait(self, timeout_s: float) -> None:
        time = self.hub_time(self.now() + timeout_s)
        self._hub.advance_to(min(time, self.inbox[0][0]) if self.inbox else time)

    def forget(self, key: bytes) -> None:
        if key in self._hub.ends and not self._hub.ends[key].open:
            del self._hub.ends[key]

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
