"""Non-blocking sockets that carry packets, for the QUIC transport and the relay alike."""

from __future__ import annotations

import errno
import socket
from contextlib import suppress

from ...sim.errors import NetworkError
from .address import Address, joined
from .names import address_of, family_of, resolve, sockaddr_of

_BUFFER_BYTES = 4 << 20  # asked for; the system may give less
_READ_BYTES = 2048  # more than any packet of ours, so that a longer one shows as too long
_STREAM_READ_BYTES = 64 << 10


def bound(host: str, port: int, kind: socket.SocketKind) -> socket.socket:
    """With no host, or with `::`, it takes both IPv4 and IPv6 where the system can."""
    if host in ("", "*"):
        host = "::" if socket.has_dualstack_ipv6() else "0.0.0.0"
    address = resolve(host, port)[0]
    made = None
    try:
        made = socket.socket(family_of(address), kind)
        made.setblocking(False)
        if address.is_ipv6:
            made.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_V6ONLY, 0)
        if kind == socket.SOCK_STREAM and not hasattr(socket, "SO_EXCLUSIVEADDRUSE"):  # not on Windows
            made.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        made.bind(sockaddr_of(address))
    except OSError as error:
        if made:
            made.close()
        in_use = error.errno == errno.EADDRINUSE
        cause = "the port is in use; choose another, or 0 for any free one" if in_use else error.strerror
        raise NetworkError(f"cannot listen on {joined(host, port)}: {cause}") from None
    return made


class UdpPort:
    def __init__(self, host: str, port: int) -> None:
        self.socket = bound(host, port, socket.SOCK_DGRAM)
        self.address = address_of(self.socket.getsockname())
        self._ipv6 = self.socket.family == socket.AF_INET6
        for option in (socket.SO_RCVBUF, socket.SO_SNDBUF):
            with suppress(OSError):
                self.socket.setsockopt(socket.SOL_SOCKET, option, _BUFFER_BYTES)

    def send(self, address: Address, data: bytes) -> None:
        if not self._ipv6 and address.is_ipv6:  # the socket would raise a TypeError
            return
        try:
            self.socket.sendto(data, sockaddr_of(address, as_ipv6=self._ipv6))
        except OSError:  # there is no route, or no room: it is a lost packet like any other
            return

    def receive(self, most: int) -> list[tuple[Address, bytes]]:
        arrived = []
        for _ in range(most):
            try:
                data, sockaddr = self.socket.recvfrom(_READ_BYTES)
            except BlockingIOError:
                break
            except OSError:  # Windows reports here that an earlier packet bounced, or that this is too long
                continue
            arrived.append((address_of(sockaddr), data))
        return arrived


class TcpStream:
    """Packets over TCP, each after two bytes of length. One that does not fit the queue is dropped."""

    def __init__(self, connection: socket.socket, queue_bytes: int, packet_bytes: int) -> None:
        connection.setblocking(False)
        with suppress(OSError):  # it may be broken already
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, queue_bytes)
        self.socket = connection
        self.broken = False
        self.unsent = bytearray()
        self._queue_bytes = queue_bytes
        self._packet_bytes = packet_bytes
        self._unread = b""

    @staticmethod
    def to(address: Address, queue_bytes: int, packet_bytes: int) -> TcpStream:
        """Begin to connect. What is sent meanwhile waits in the queue."""
        connection = socket.socket(family_of(address))
        stream = TcpStream(connection, queue_bytes, packet_bytes)
        connection.connect_ex(sockaddr_of(address))
        return stream

    def send(self, data: bytes) -> bool:
        """Whether there was room for it."""
        fits = len(self.unsent) + 2 + len(data) <= self._queue_bytes
        if fits:
            self.unsent += len(data).to_bytes(2) + data
        self.flush()
        return fits

    def flush(self) -> None:
        try:
            del self.unsent[: self.socket.send(self.unsent)]
        except OSError as error:
            self._on_error(error)

    def _on_error(self, error: OSError) -> None:
        if not isinstance(error, BlockingIOError) and error.errno != errno.ENOTCONN:  # or it is connecting
            self.broken = True

    def receive(self) -> list[bytes]:
        try:
            fresh = self.socket.recv(_STREAM_READ_BYTES)
        except OSError as error:
            self._on_error(error)
            return []
        self.broken |= not fresh
        data = self._unread + fresh
        packets = []
        at = 0
        while at + 2 <= len(data):
            size = int.from_bytes(data[at : at + 2])
            if not 0 < size <= self._packet_bytes:
                self.broken = True
            if self.broken or at + 2 + size > len(data):
                break
            packets.append(data[at + 2 : at + 2 + size])
            at += 2 + size
        self._unread = data[at:]
        return packets
