"""`Server`: a `Relay` on real sockets, with UDP and TCP on one port."""

from __future__ import annotations

import selectors
import socket
import time
from collections import Counter
from dataclasses import dataclass

from ...sim.errors import NetworkError
from ..connection.rates import Allowance
from ..transports.address import Address
from ..transports.names import address_of
from ..transports.ports import TcpStream, UdpPort, bound
from .limits import PACKET_COST_BYTES, Limits
from .relay import Relay
from .rooms import count_down
from .wire import MAX_PACKET_BYTES

_BATCH = 256  # packets from UDP, before the TCP connections have their turn
_SWEEP_S = 1.0
_PORT_TRIES = 20
_SELECT_STREAMS = 500  # Windows has only `select`, which raises for more than 512 sockets
_READ = selectors.EVENT_READ


@dataclass(slots=True)
class _Caller:
    """One TCP connection."""

    address: Address
    stream: TcpStream
    allowance: Allowance
    member_at: float  # when it came, or was last in a room


def _listen(host: str, port: int) -> tuple[UdpPort, socket.socket]:
    """For port 0, a port that is free for UDP may be taken for TCP, so it tries a few."""
    tries_left = 1 if port else _PORT_TRIES
    while True:
        udp = UdpPort(host, port)
        try:
            listener = bound(host, udp.address.port, socket.SOCK_STREAM)
        except NetworkError:
            udp.socket.close()
            tries_left -= 1
            if not tries_left:
                raise
        else:
            listener.listen()
            return udp, listener


class Server:
    def __init__(self, host: str, port: int, limits: Limits, token: str | None = None) -> None:
        self._udp, self._listener = _listen(host, port)
        self.address = self._udp.address
        self.relay = Relay(time.monotonic(), limits, token)
        self._limits = limits
        self._callers: dict[Address, _Caller] = {}
        self._callers_of = Counter[bytes]()  # by home
        self._selector = selectors.DefaultSelector()
        self._most_streams = limits.streams
        if isinstance(self._selector, selectors.SelectSelector):
            self._most_streams = min(limits.streams, _SELECT_STREAMS)
        self._selector.register(self._udp.socket, _READ)
        self._selector.register(self._listener, _READ)
        self._sweep_at = 0.0

    def serve(self, timeout_s: float) -> None:
        """Wait up to this long for packets, and deal with those that have come."""
        ready = self._selector.select(timeout_s)
        now = time.monotonic()
        for key, events in ready:
            if key.fileobj is self._udp.socket:
                for source, data in self._udp.receive(_BATCH):
                    self._on_packet(now, source, data)
            elif key.fileobj is self._listener:
                self._accept(now)
            elif not key.data.stream.broken:  # an earlier packet may have broken it
                self._on_stream(now, key.data, events)
        if now >= self._sweep_at:
            self._sweep(now)

    def _on_packet(self, now: float, source: Address, data: bytes) -> None:
        outgoing = self.relay.receive(now, source, data)
        if outgoing is None:
            return
        address, data = outgoing
        if not address.tcp:
            self._udp.send(address, data)
        elif caller := self._callers.get(address):
            if not caller.stream.send(data):
                self.relay.refusals["stream queue"] += 1
            self._watch(caller)

    def _accept(self, now: float) -> None:
        try:
            connection, sockaddr = self._listener.accept()
        except (BlockingIOError, ConnectionError):
            return
        except OSError:  # out of files: the listener would be ready for ever, so it rests until the sweep
            self.relay.refusals["out of files"] += 1
            self._selector.unregister(self._listener)
            return
        address = address_of(sockaddr, tcp=True)
        limits = self._limits
        crowded = (
            len(self._callers) >= self._most_streams
            or self._callers_of[address.home] >= limits.streams_of_home
        )
        if crowded or address in self._callers:
            self.relay.refusals["too many streams"] += 1
            connection.close()
            return
        stream = TcpStream(connection, limits.stream_queue_bytes, MAX_PACKET_BYTES)
        caller = self._callers[address] = _Caller(address, stream, Allowance(limits.stream_rate, now), now)
        self._callers_of[address.home] += 1
        self._selector.register(connection, _READ, caller)

    def _on_stream(self, now: float, caller: _Caller, events: int) -> None:
        if events & selectors.EVENT_WRITE:
            caller.stream.flush()
        for data in caller.stream.receive() if events & _READ else ():
            if not caller.allowance.take(now, len(data) + PACKET_COST_BYTES):
                self.relay.refusals["stream rate"] += 1
                caller.stream.broken = True
                break
            self._on_packet(now, caller.address, data)
        if caller.address in self._callers:
            self._watch(caller)

    def _watch(self, caller: _Caller) -> None:
        """Hang up on a connection that is broken, and wait for room in one that has a queue."""
        if caller.stream.broken:
            self._hang_up(caller)
        else:
            events = _READ | selectors.EVENT_WRITE if caller.stream.unsent else _READ
            self._selector.modify(caller.stream.socket, events, caller)

    def _hang_up(self, caller: _Caller) -> None:
        """Its member stays in the room, and may come back by another connection."""
        del self._callers[caller.address]
        count_down(self._callers_of, caller.address.home)
        self._selector.unregister(caller.stream.socket)
        caller.stream.socket.close()

    def _sweep(self, now: float) -> None:
        self._sweep_at = now + _SWEEP_S
        self.relay.sweep(now)
        for caller in list(self._callers.values()):
            if self.relay.has_member_at(caller.address):
                caller.member_at = now
            elif now - caller.member_at > self._limits.stream_grace_s:
                self.relay.refusals["idle stream"] += 1
                self._hang_up(caller)
        if self._listener not in self._selector.get_map():
            self._selector.register(self._listener, _READ)

    def close(self) -> None:
        for caller in list(self._callers.values()):
            self._hang_up(caller)
        self._selector.close()
        self._listener.close()
        self._udp.socket.close()
