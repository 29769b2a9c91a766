"""The ZeroMQ transport: the only code in retick that touches a socket or the real clock.

A guest has one DEALER for control and states, and several more that take its input messages in turn,
so that a lost packet holds up one lane only. The host has one ROUTER. CURVE is always on.
"""

from __future__ import annotations

import errno
import math
import secrets
import socket
import time
from collections.abc import Callable, Sequence
from typing import Any

import zmq
from zmq.utils import z85
from zmq.utils.monitor import recv_monitor_message

from ...sim.errors import NetworkError
from ..events import Reason
from ..limits import MAX_MESSAGE_BYTES, MAX_MESSAGES_PER_POLL, MAX_PEERS
from .invite import Invite, host_key
from .link import LANES

_ID_BYTES = 16
_REBIND_S = 0.3
_HANDSHAKE_FAILURES = 3
_MORE, _NOW, _NOW_MORE = int(zmq.RCVMORE), int(zmq.DONTWAIT), int(zmq.DONTWAIT | zmq.SNDMORE)
_EVERYWHERE = ("", "*", "0.0.0.0", "::")


def _resolve(host: str, port: int) -> str:
    """An endpoint with a numeric address: a slow lookup inside ZeroMQ would stall every socket."""
    try:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError) as error:
        raise NetworkError(f"cannot find the address of {host!r}: {error}") from None
    family, *_, (address, *_) = min(found, key=lambda entry: entry[0] != socket.AF_INET)
    return f"tcp://[{address!s}]:{port}" if family == socket.AF_INET6 else f"tcp://{address!s}:{port}"


def dialable(host: str) -> str:
    """A name for the bound address that a guest can dial."""
    if host not in _EVERYWHERE:
        return host
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
        try:
            probe.connect(("192.0.2.1", 9))  # only looks up the route: nothing is sent
        except OSError:
            return "127.0.0.1"
        return str(probe.getsockname()[0])


class Offline:
    """The real clock with no network, for local play."""

    now = staticmethod(time.perf_counter)

    def send(self, messages: Sequence[tuple[bytes, bytes, bool]]) -> None:
        pass

    def receive(self) -> Sequence[tuple[bytes, bytes]]:
        return ()

    def wait(self, timeout_s: float) -> None:
        time.sleep(timeout_s)

    def forget(self, key: bytes) -> None:
        pass

    def failure(self) -> tuple[Reason, str] | None:
        return None

    def close(self, serve: Callable[[], float | None]) -> None:
        pass


class _Sockets(Offline):
    def __init__(self) -> None:
        if not zmq.has("curve"):
            raise NetworkError("this build of ZeroMQ has no CURVE encryption; install pyzmq from its wheel")
        self._context, self._poller = zmq.Context(), zmq.Poller()

    def _open(self, kind: int, endpoint: str) -> Any:
        made = self._context.socket(kind)
        made.linger, made.ipv6, made.sndhwm = 0, "[" in endpoint, 64
        made.maxmsgsize = MAX_MESSAGE_BYTES + 1024
        made.heartbeat_ivl, made.heartbeat_timeout = 2000, 6000
        self._poller.register(made, zmq.POLLIN)
        return made

    def wait(self, timeout_s: float) -> None:
        if timeout_s < 0.001:  # ZeroMQ waits in whole milliseconds
            time.sleep(timeout_s)
        else:
            self._poller.poll(math.floor(timeout_s * 1000))

    def close(self, serve: Callable[[], float | None]) -> None:
        try:
            while (timeout_s := serve()) is not None:
                self.wait(timeout_s)
        finally:
            self._context.destroy(linger=100)


def _ended(source: Any, budget: int) -> bool:
    """Throw away the rest of a message of many parts, or as much of it as the budget allows."""
    for _ in range(budget):
        if not source.get(_MORE):
            return True
        source.recv(_NOW, copy=False)
    return not source.get(_MORE)


class HostSockets(_Sockets):
    """The host's port. A guest is known by its public key, never by a routing id."""

    def __init__(self, host: str, port: int, secret: str) -> None:
        endpoint = _resolve("0.0.0.0" if host in ("", "*") else host, port)
        super().__init__()
        self._doorman = self._context.socket(zmq.REP)  # tells ZeroMQ what to call each guest
        self._doorman.bind("inproc://zeromq.zap.01")
        self._poller.register(self._doorman, zmq.POLLIN)
        self._router = router = self._open(zmq.ROUTER, endpoint)
        router.router_mandatory = router.router_handover = router.curve_server = True
        router.curve_secretkey, router.sndbuf, router.zap_domain = (
            z85.encode(host_key(secret)),
            64 << 10,
            b"r",
        )
        self._keys: dict[bytes, bytes] = {}  # by routing id
        self._lanes: dict[bytes, dict[int, bytes]] = {}  # routing ids by key and lane, last heard last
        self._turns: dict[bytes, int] = {}
        self._bind(endpoint, f"{host}:{port}")
        self.port = int(router.last_endpoint.rpartition(b":")[2])

    def _bind(self, endpoint: str, shown: str) -> None:
        give_up = self.now() + _REBIND_S  # a port that was just closed may take a moment to come free
        while True:
            try:
                self._router.bind(endpoint)
                return
            except zmq.ZMQError as error:
                if error.errno == errno.EADDRINUSE and self.now() < give_up:
                    time.sleep(0.02)
                    continue
                self._context.destroy(linger=0)
                in_use = "the port is in use; choose another, or 0 for any free one"
                cause = in_use if error.errno == errno.EADDRINUSE else zmq.strerror(error.errno or 0)
                raise NetworkError(f"cannot listen on {shown}: {cause}") from None

    def send(self, messages: Sequence[tuple[bytes, bytes, bool]]) -> None:
        for key, data, control in messages:
            lanes = self._lanes.get(key)
            if lanes:
                self._turns[key] = turn = self._turns[key] + (not control)
                route = lanes.get(0 if control else 1 + turn % LANES) or lanes.get(0)
                try:
                    if route:
                        self._router.send(route, _NOW_MORE)
                        self._router.send(data, _NOW)
                except zmq.ZMQError:  # that lane is down or full, and the protocol resends
                    pass

    def receive(self) -> Sequence[tuple[bytes, bytes]]:
        arrived: list[tuple[bytes, bytes]] = []
        router, budget = self._router, MAX_MESSAGES_PER_POLL
        while budget > 0 and _ended(router, MAX_MESSAGES_PER_POLL) and (ready := self._poller.poll(0)):
            budget -= 1
            if ready[0][0] is self._doorman:
                request = self._doorman.recv_multipart()
                self._doorman.send_multipart(
                    [b"1.0", request[1], b"200", b"", request[-1].hex().encode(), b""]
                )
                continue
            route, frame = router.recv(_NOW), router.recv(_NOW, copy=False)
            key, whole = frame.get("User-Id").encode(), not router.get(_MORE)
            if self._keys.get(route) == key or self._pin(route, key):
                arrived.append((key, frame.bytes if whole else b""))
            budget -= 0 if whole else MAX_MESSAGES_PER_POLL // 4
        return arrived

    def forget(self, key: bytes) -> None:
        for route in self._lanes.pop(key, {}).values():
            del self._keys[route]
        self._turns.pop(key, None)

    def _pin(self, route: bytes, key: bytes) -> bool:
        """Remember a new lane of this key. The first byte of a routing id is its lane plus one."""
        if route in self._keys or len(route) != _ID_BYTES or not 1 <= route[0] <= LANES + 1:
            return False
        if key not in self._lanes and len(self._lanes) >= 2 * MAX_PEERS:
            self.forget(min(self._turns, key=self._turns.__getitem__))  # the one that has been sent least
        lanes = self._lanes.setdefault(key, {})
        self._keys.pop(lanes.get(route[0] - 1, b""), None)
        self._turns.setdefault(key, 0)
        lanes[route[0] - 1], self._keys[route] = route, key
        return True


class GuestSockets(_Sockets):
    """A guest's connections to the host. ZeroMQ redials them when they break."""

    def __init__(self, invite: Invite, identity: bytes | None) -> None:
        endpoint = _resolve(invite.host, invite.port)
        super().__init__()
        self._address, self._turn, self._failures = invite.address, 0, 0
        private = z85.encode(identity or secrets.token_bytes(32))
        server, public = zmq.curve_public(z85.encode(host_key(invite.secret))), zmq.curve_public(private)
        self._lanes = [self._open(zmq.DEALER, endpoint) for _ in range(LANES + 1)]
        self._monitor = self._lanes[0].get_monitor_socket()
        self._shaken = False
        for number, lane in enumerate(self._lanes):
            # With IMMEDIATE, a lane that breaks throws away what it holds, which may be the host's goodbye.
            lane.immediate = number > 0
            lane.routing_id = bytes([number + 1]) + secrets.token_bytes(_ID_BYTES - 1)
            lane.curve_serverkey, lane.curve_publickey, lane.curve_secretkey = server, public, private
            lane.connect(endpoint)

    def send(self, messages: Sequence[tuple[bytes, bytes, bool]]) -> None:
        for _, data, control in messages:
            for _ in range(1 if control else LANES):
                self._turn += not control
                try:
                    self._lanes[0 if control else 1 + self._turn % LANES].send(data, _NOW)
                    break
                except zmq.ZMQError:  # that lane is down or full: try the next
                    pass

    def receive(self) -> Sequence[tuple[bytes, bytes]]:
        arrived: list[tuple[bytes, bytes]] = []
        while len(arrived) < MAX_MESSAGES_PER_POLL and (ready := self._poller.poll(0)):
            for lane, _ in ready:
                continued, data = lane.get(_MORE), lane.recv(_NOW)
                arrived.append((b"", b"" if continued or lane.get(_MORE) else data))
        return arrived

    def failure(self) -> tuple[Reason, str] | None:
        while not self._shaken and self._monitor.poll(0):
            event = recv_monitor_message(self._monitor)["event"]
            self._failures += event == zmq.EVENT_DISCONNECTED
            if event == zmq.EVENT_HANDSHAKE_SUCCEEDED:
                self._shaken = True
                self._lanes[0].disable_monitor()
        if self._shaken or self._failures < _HANDSHAKE_FAILURES:
            return None
        advice = "it may be from an earlier match, so ask the host for the current one"
        return Reason.REFUSED, f"{self._address} answers, but does not accept this invite; {advice}"

    def close(self, serve: Callable[[], float | None]) -> None:
        if not self._shaken:
            self._lanes[0].disable_monitor()
        super().close(serve)
