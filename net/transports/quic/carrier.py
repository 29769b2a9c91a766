"""What an endpoint needs from the world outside: a clock, packets, and names."""

from __future__ import annotations

from collections.abc import Sequence
from concurrent.futures import Future
from typing import Protocol

from ....sim.errors import NetworkError
from ..address import Address

_LOOK_AGAIN_S = 10.0
_ADDRESSES_OF_FAMILY = 2  # a machine may have only IPv4, or only IPv6


class Carrier(Protocol):
    """Nothing but `wait` and `close` blocks."""

    port: int  # for UDP

    def now(self) -> float: ...

    def send(self, address: Address, packet: bytes) -> None:
        """It may be lost. For a TCP address this connects first, if need be."""

    def receive(self) -> Sequence[tuple[Address, bytes]]: ...

    def wait(self, timeout_s: float) -> None:
        """Return when a packet may have arrived, or at the latest after this long."""

    def hang_up(self, address: Address) -> None:
        """End the TCP connection to this address, if there is one."""

    def look_up(self, host: str, port: int) -> Future[list[Address]]:
        """The addresses of a name, or a `NetworkError`."""

    def own_addresses(self, toward: Sequence[Address]) -> list[Address]:
        """Where this peer's port is, as its own machine sees it."""

    def close(self) -> None: ...


def _some_of_each_family(addresses: Sequence[Address]) -> list[Address]:
    ipv4 = [address for address in addresses if not address.is_ipv6]
    ipv6 = [address for address in addresses if address.is_ipv6]
    return ipv4[:_ADDRESSES_OF_FAMILY] + ipv6[:_ADDRESSES_OF_FAMILY]


class Lookup:
    """The addresses of one name, as last found."""

    def __init__(self, carrier: Carrier, host: str, port: int) -> None:
        self.addresses: list[Address] = []
        self.error: str | None = None  # while it has none
        self._carrier = carrier
        self._name = host, port
        self._asked_at = carrier.now()
        self._answer: Future[list[Address]] | None = carrier.look_up(host, port)
        self.tend(self._asked_at, in_doubt=False)

    def tend(self, now: float, *, in_doubt: bool) -> None:
        """While nobody answers at them, the addresses are `in_doubt`, and are looked up again."""
        if self._answer and self._answer.done():
            try:
                self.addresses = _some_of_each_family(self._answer.result())
                self.error = None
            except NetworkError as error:
                self.error = None if self.addresses else str(error)
            self._answer = None
        elif in_doubt and not self._answer and now > self._asked_at + _LOOK_AGAIN_S:
            self._asked_at = now
            self._answer = self._carrier.look_up(*self._name)
