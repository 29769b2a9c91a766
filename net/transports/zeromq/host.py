"""The port of a host, or of a guest that other guests may call."""

from __future__ import annotations

import sys
import time
from typing import Any

import zmq

from ....sim.errors import NetworkError
from ...limits import MAX_MESSAGES_PER_POLL, MAX_PEERS, MAX_WINDOW_CHUNKS
from ..link import LANES
from ..names import resolve
from ..runs import Runs
from .addresses import endpoint_of
from .sockets import ID_BYTES, MORE, NOW, NOW_AND_MORE, Sockets, run_of

_REBIND_S = 0.3
_OTHER_FILES = 64  # that the game and Python may have open


def capacity() -> tuple[int, str]:
    """How many guests this process can hold, and why.

    A guest takes a socket for each lane, and one that is turned away takes one until it hangs up. ZeroMQ
    spins if it runs out of them, so there are some to spare.
    """
    if sys.platform == "win32":
        return MAX_PEERS, ""
    import resource

    files = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    if files == resource.RLIM_INFINITY:
        return MAX_PEERS, ""
    sockets = files - _OTHER_FILES
    guests = max((sockets - MAX_PEERS) // LANES, sockets // (2 * (LANES + 1)), 1)
    return guests, f"its process may open only {files} files (ulimit -n)"


def _ended(source: Any, budget: int) -> bool:
    """Throw away the rest of a message of many parts, or as much of it as the budget allows."""
    for _ in range(budget):
        if not source.get(MORE):
            return True
        source.recv(NOW, copy=False)
    return not source.get(MORE)


class HostSockets:
    """A guest is known by its public key, never by a routing id."""

    now = staticmethod(time.perf_counter)

    def __init__(self, sockets: Sockets, host: str, port: int, private: bytes) -> None:
        endpoint = endpoint_of(resolve("0.0.0.0" if host in ("", "*") else host, port)[0])
        self._sockets = sockets
        self._poller = zmq.Poller()
        self._doorman = self._sockets.context.socket(zmq.REP)  # tells ZeroMQ what to call each guest
        self._doorman.bind("inproc://zeromq.zap.01")
        sockets.poller.register(self._doorman, zmq.POLLIN)
        self._router = router = self._sockets.open(zmq.ROUTER, endpoint, 2 * MAX_WINDOW_CHUNKS)
        self._poller.register(self._doorman, zmq.POLLIN)
        self._poller.register(router, zmq.POLLIN)
        router.router_mandatory = router.router_handover = router.curve_server = True
        router.curve_secretkey = private
        router.zap_domain = b"r"
        self._keys: dict[bytes, bytes] = {}  # by routing id
        self._lanes: dict[bytes, dict[int, bytes]] = {}  # routing ids by key and lane
        self._turns: dict[bytes, int] = {}
        self._runs = Runs()
        self._bind(endpoint, f"{host}:{port}")
        self.port = int(router.last_endpoint.rpartition(b":")[2])

    def _bind(self, endpoint: str, shown: str) -> None:
        give_up = self.now() + _REBIND_S  # a port that was just closed may take a moment to come free
        while True:
            try:
                self._router.bind(endpoint)
                return
            except zmq.ZMQError as error:
                in_use = error.errno == zmq.EADDRINUSE  # on Windows, Python's errno has another number
                if in_use and self.now() < give_up:
                    time.sleep(0.02)
                    continue
                for made in (self._router, self._doorman):
                    self._sockets.poller.unregister(made)
                    made.close(linger=0)
                advice = "the port is in use; choose another, or 0 for any free one"
                cause = advice if in_use else zmq.strerror(error.errno or 0)
                raise NetworkError(f"cannot listen on {shown}: {cause}") from None

    def knows(self, key: bytes) -> bool:
        return key in self._lanes

    def send(self, key: bytes, data: bytes, control: bool) -> bool:
        """False if that key has no lane, or its lane is down or full. The protocol resends."""
        lanes = self._lanes.get(key)
        if not lanes:
            return False
        route = lanes.get(0)
        if not control:
            self._turns[key] += 1
            route = lanes.get(1 + self._turns[key] % LANES, route)
        if not route:
            return False
        try:
            self._router.send(route, NOW_AND_MORE)
            self._router.send(data, NOW)
        except zmq.ZMQError:
            return False
        return True

    def receive(self) -> list[tuple[bytes, bytes]]:
        arrived: list[tuple[bytes, bytes]] = []
        router = self._router
        budget = MAX_MESSAGES_PER_POLL
        while budget > 0 and _ended(router, MAX_MESSAGES_PER_POLL) and (ready := self._poller.poll(0)):
            budget -= 1
            if ready[0][0] is self._doorman:
                request = self._doorman.recv_multipart()
                self._doorman.send_multipart(
                    [b"1.0", request[1], b"200", b"", request[-1].hex().encode(), b""]
                )
                continue
            route = router.recv(NOW)
            frame = router.recv(NOW, copy=False)
            key = frame.get("User-Id").encode()
            whole = not router.get(MORE)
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
        if route in self._keys or len(route) != ID_BYTES or not 1 <= route[0] <= LANES + 1:
            return False
        if not self._runs.admit(key, run_of(route)):
            return False
        if route[0] == 1 and 0 in self._lanes.get(key, ()):
            self.forget(key)  # it has dialled anew, so its other lanes are gone
        if key not in self._lanes and len(self._lanes) >= 2 * MAX_PEERS:
            self.forget(min(self._turns, key=self._turns.__getitem__))  # the one that has been sent least
        lanes = self._lanes.setdefault(key, {})
        self._keys.pop(lanes.get(route[0] - 1, b""), None)
        self._turns.setdefault(key, 0)
        lanes[route[0] - 1] = route
        self._keys[route] = key
        return True
