"""The addresses of a name, and those of this machine."""

from __future__ import annotations

import socket
from functools import lru_cache
from typing import Any

from ...sim.errors import NetworkError
from .address import EVERYWHERE, Address

# They are reserved for documentation, so the way to them is the default route.
OUTSIDE = Address("192.0.2.1", 9), Address("2001:db8::1", 9)


def family_of(address: Address) -> socket.AddressFamily:
    return socket.AF_INET6 if address.is_ipv6 else socket.AF_INET


@lru_cache(maxsize=1 << 16)
def sockaddr_of(address: Address, *, as_ipv6: bool = False) -> tuple[Any, ...]:
    """What a socket calls an address. One of IPv6 that takes both kinds needs it `as_ipv6`."""
    if address.is_ipv6:
        host, _, scope = address.host.partition("%")
        return host, address.port, 0, int(scope or 0)
    return (f"::ffff:{address.host}" if as_ipv6 else address.host), address.port


@lru_cache(maxsize=4096)
def address_of(sockaddr: tuple[Any, ...], *, tcp: bool = False) -> Address:
    host = sockaddr[0].partition("%")[0]
    if "." in host:
        return Address(host.removeprefix("::ffff:"), sockaddr[1], tcp)
    return Address(f"{host}%{sockaddr[3]}" if sockaddr[3] else host, sockaddr[1], tcp)


def resolve(host: str, port: int, *, numeric: bool = False) -> list[Address]:
    """Every address of a name, IPv4 first. A `numeric` one is never looked up, so it cannot block."""
    flags = socket.AI_NUMERICHOST if numeric else 0
    try:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM, flags=flags)
    except (OSError, UnicodeError) as error:
        raise NetworkError(f"cannot find the address of {host!r}: {error}") from None
    addresses = dict.fromkeys(address_of(sockaddr) for *_, sockaddr in found)
    return sorted(addresses, key=lambda address: address.is_ipv6)


def own_host_toward(address: Address) -> str | None:
    """The address of this machine from which it would send there, if there is a way."""
    try:
        with socket.socket(family_of(address), socket.SOCK_DGRAM) as probe:
            probe.connect(sockaddr_of(address))  # only looks up the route: nothing is sent
            return address_of(probe.getsockname()).host
    except OSError:
        return None


def dialable(host: str) -> str:
    """A name for the bound address that a guest can dial."""
    if host not in EVERYWHERE:
        return host
    ways = OUTSIDE if host == "::" else OUTSIDE[:1]
    return next(filter(None, map(own_host_toward, ways)), "127.0.0.1")
