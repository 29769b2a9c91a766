"""`Address`: where a packet goes to or comes from. It is numeric, so using one never waits for a lookup."""

from __future__ import annotations

import ipaddress
import struct
from typing import NamedTuple

EVERYWHERE = "", "*", "0.0.0.0", "::"  # hosts that one can listen on, and cannot dial
_PACKED = struct.Struct("!16sH")
ADDRESS_BYTES = _PACKED.size
_IPV4_PREFIX = bytes(10) + b"\xff\xff"  # of an IPv4 address that is written as an IPv6 one


def joined(host: str, port: int) -> str:
    """`host:port`, or `[ipv6]:port`."""
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


class Address(NamedTuple):
    host: str
    port: int
    tcp: bool = False

    def __str__(self) -> str:
        return joined(self.host, self.port)

    @property
    def ip(self) -> ipaddress.IPv4Address | ipaddress.IPv6Address:
        return ipaddress.ip_address(self.host)

    @property
    def is_ipv6(self) -> bool:
        return ":" in self.host

    @property
    def home(self) -> bytes:
        """What the addresses of one home share: all of an IPv4 address, and the first half of an IPv6 one."""
        return self.ip.packed[:8]

    def pack(self) -> bytes:
        return _PACKED.pack(self.ip.packed if self.is_ipv6 else _IPV4_PREFIX + self.ip.packed, self.port)

    @staticmethod
    def unpack(data: bytes) -> Address:
        packed, port = _PACKED.unpack(data)
        ip = ipaddress.IPv6Address(packed)
        return Address(str(ip.ipv4_mapped or ip), port)
