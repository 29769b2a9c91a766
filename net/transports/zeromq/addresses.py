"""Names and addresses, and what answers at them."""

from __future__ import annotations

import socket
from typing import Any, NamedTuple

from ....sim.errors import NetworkError

_EVERYWHERE = ("", "*", "0.0.0.0", "::")
_ZEROMQ_SIGNATURE = b"\xff"  # the first byte that a ZeroMQ socket sends


class Address(NamedTuple):
    family: socket.AddressFamily
    sockaddr: Any

    @property
    def endpoint(self) -> str:
        """It is numeric, because a slow lookup inside ZeroMQ would stall every socket."""
        if self.family != socket.AF_INET6:
            return f"tcp://{self.sockaddr[0]}:{self.sockaddr[1]}"
        host, port, _, scope = self.sockaddr
        return f"tcp://[{host}%{scope}]:{port}" if scope else f"tcp://[{host}]:{port}"


def resolve(host: str, port: int, *, numeric: bool = False) -> list[Address]:
    """Every address of a name, IPv4 first. A `numeric` one is never looked up, so it cannot block."""
    flags = socket.AI_NUMERICHOST if numeric else 0
    try:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM, flags=flags)
    except (OSError, UnicodeError) as error:
        raise NetworkError(f"cannot find the address of {host!r}: {error}") from None
    addresses = dict.fromkeys(Address(family, sockaddr) for family, *_, sockaddr in found)
    return sorted(addresses, key=lambda address: address.family != socket.AF_INET)


def dialable(host: str) -> str:
    """A name for the bound address that a guest can dial."""
    if host not in _EVERYWHERE:
        return host
    outside = {socket.AF_INET: "192.0.2.1"}  # addresses that are reserved for documentation
    if host == "::":
        outside[socket.AF_INET6] = "2001:db8::1"
    for family, address in outside.items():
        with socket.socket(family, socket.SOCK_DGRAM) as probe:
            if not probe.connect_ex((address, 9)):  # only looks up the route: nothing is sent
                return str(probe.getsockname()[0])
    return "127.0.0.1"


def facing(address: Address) -> str | None:
    """This machine's own address on the way to another."""
    with socket.socket(address.family, socket.SOCK_DGRAM) as probe:
        if probe.connect_ex(address.sockaddr):  # only looks up the route: nothing is sent
            return None
        return str(probe.getsockname()[0])


class Probe:
    """Finds out, without blocking, whether it is ZeroMQ that answers at an address.

    A host hangs up on a wrong invite, and so does a tunnel whose far end has not started. Only the host
    greets first, and ZeroMQ does not say whether it was greeted.
    """

    def __init__(self, address: Address) -> None:
        self._socket = socket.socket(address.family, socket.SOCK_STREAM)
        self._socket.setblocking(False)
        self._socket.connect_ex(address.sockaddr)

    def finish(self) -> bool:
        """Whether it has been greeted by now."""
        with self._socket:
            try:
                return self._socket.recv(1) == _ZEROMQ_SIGNATURE
            except OSError:
                return False
