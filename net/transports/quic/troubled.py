"""`Troubled`: a carrier behind a `Link`, so that the trouble lies beneath QUIC as a real network's does."""

from __future__ import annotations

from collections.abc import Sequence
from concurrent.futures import Future
from random import Random

from ..address import Address
from ..link import DelayLine, Link, Route
from .carrier import Carrier

_MAX_CLOSING_S = 2.0


class Troubled:
    """A lost packet is gone, whatever the link's `kind`."""

    def __init__(self, inner: Carrier, link: Link, seed: int | None = None) -> None:
        self.route = Route(link, Random(seed))
        self.port = inner.port
        self._inner = inner
        self._outgoing = DelayLine[tuple[Address, bytes]]()
        self._incoming = DelayLine[tuple[Address, bytes]]()

    def now(self) -> float:
        return self._inner.now()

    def send(self, address: Address, packet: bytes) -> None:
        now = self.now()
        self._outgoing.put((address, packet), self.route.up.packet_arrivals(now, len(packet)))
        self._release(now)

    def _release(self, now: float) -> None:
        for address, packet in self._outgoing.take(now):
            self._inner.send(address, packet)

    def receive(self) -> Sequence[tuple[Address, bytes]]:
        now = self.now()
        self._release(now)
        for source, packet in self._inner.receive():
            self._incoming.put((source, packet), self.route.down.packet_arrivals(now, len(packet)))
        return self._incoming.take(now)

    def wait(self, timeout_s: float) -> None:
        next_at = min(self._outgoing.next_at, self._incoming.next_at)
        self._inner.wait(max(0.0, min(timeout_s, next_at - self.now())))

    def hang_up(self, address: Address) -> None:
        self._inner.hang_up(address)

    def look_up(self, host: str, port: int) -> Future[list[Address]]:
        return self._inner.look_up(host, port)

    def own_addresses(self, toward: Sequence[Address]) -> list[Address]:
        return self._inner.own_addresses(toward)

    def close(self) -> None:
        """The packets that are on their way still arrive."""
        give_up = self.now() + _MAX_CLOSING_S
        while self._outgoing.next_at < give_up:
            self.wait(_MAX_CLOSING_S)
            self.receive()
        self._inner.close()
