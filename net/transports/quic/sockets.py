"""The real `Carrier`: one UDP port, TCP for a relay that UDP cannot reach, and the system's resolver."""

from __future__ import annotations

import selectors
import threading
import time
from collections.abc import Sequence
from concurrent.futures import Future

from ....sim.errors import NetworkError
from ...limits import MAX_MESSAGES_PER_POLL
from ...relay.wire import MAX_PACKET_BYTES
from ..address import Address
from ..names import OUTSIDE, own_host_toward, resolve
from ..ports import TcpStream, UdpPort

_QUEUE_BYTES = 64 << 10
_REDIAL_S = 0.25


class Sockets:
    now = staticmethod(time.perf_counter)

    def __init__(self, host: str = "", port: int = 0) -> None:
        self._udp = UdpPort(host, port)
        self.address = self._udp.address
        self.port = self.address.port
        self._streams: dict[Address, TcpStream] = {}
        self._redial_at: dict[Address, float] = {}
        self._selector = selectors.DefaultSelector()
        self._selector.register(self._udp.socket, selectors.EVENT_READ)

    def send(self, address: Address, packet: bytes) -> None:
        if not address.tcp:
            self._udp.send(address, packet)
        elif stream := self._streams.get(address) or self._dial(address):
            stream.send(packet)

    def _dial(self, address: Address) -> TcpStream | None:
        if self.now() < self._redial_at.get(address, 0):
            return None
        self._redial_at[address] = self.now() + _REDIAL_S
        try:
            stream = self._streams[address] = TcpStream.to(address, _QUEUE_BYTES, MAX_PACKET_BYTES)
        except OSError:  # this machine has no IPv6, or no files left
            return None
        self._selector.register(stream.socket, selectors.EVENT_READ)
        return stream

    def receive(self) -> Sequence[tuple[Address, bytes]]:
        arrived = self._udp.receive(MAX_MESSAGES_PER_POLL)
        if self._streams:
            for address, stream in list(self._streams.items()):
                if stream.unsent:
                    stream.flush()
                arrived += [(address, packet) for packet in stream.receive()]
                if stream.broken:
                    self.hang_up(address)
        return arrived

    def wait(self, timeout_s: float) -> None:
        if timeout_s < 0.001:  # the selector rounds up to whole milliseconds
            time.sleep(timeout_s)
        else:
            self._selector.select(timeout_s - 0.0009)

    def hang_up(self, address: Address) -> None:
        if stream := self._streams.pop(address, None):
            self._selector.unregister(stream.socket)
            stream.socket.close()

    def look_up(self, host: str, port: int) -> Future[list[Address]]:
        """The resolver can only wait, so a name gets a thread, which touches nothing but its answer."""
        answer: Future[list[Address]] = Future()

        def ask() -> None:
            try:
                answer.set_result(resolve(host, port))
            except NetworkError as error:
                answer.set_exception(error)

        try:
            answer.set_result(resolve(host, port, numeric=True))
        except NetworkError:
            threading.Thread(target=ask, name="retick lookup", daemon=True).start()
        return answer

    def own_addresses(self, toward: Sequence[Address]) -> list[Address]:
        if not self.address.ip.is_unspecified:
            return [self.address]
        if not toward or not all(address.ip.is_loopback for address in toward):
            toward = [*toward, *OUTSIDE]
        reachable = [address for address in toward if self.address.is_ipv6 or not address.is_ipv6]
        hosts = dict.fromkeys(filter(None, map(own_host_toward, reachable)))
        return [Address(host, self.port) for host in hosts]

    def close(self) -> None:
        for address in list(self._streams):
            self.hang_up(address)
        self._selector.close()
        self._udp.socket.close()
