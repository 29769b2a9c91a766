"""A guest's connections to the host, or to another peer that it calls."""

from __future__ import annotations

import math
import secrets
import time
from collections import deque

import zmq
from zmq.utils.monitor import recv_monitor_message

from ...events import Reason
from ...limits import MAX_MESSAGES_PER_POLL
from ...wire.kinds import is_control
from ..address import Address
from ..link import LANES
from .addresses import Probe, endpoint_of
from .sockets import MORE, NOW, Sockets

_QUEUE_MESSAGES = 64
_MAX_ADDRESSES = 8
_MIND_S = 0.1
_REDIAL_S = 0.2
_REJECTIONS = 2  # by a host that is known to be there
_EVENTS = zmq.EVENT_HANDSHAKE_SUCCEEDED | zmq.EVENT_DISCONNECTED | zmq.EVENT_CONNECT_RETRIED


class _Lane:
    """One DEALER, which redials whatever breaks its connection. Lane 0 is for control."""

    def __init__(
        self, sockets: Sockets, poller: zmq.Poller, address: Address, number: int, keys: tuple[bytes, bytes]
    ) -> None:
        self.address = address
        self.up = False
        self.rejections = 0
        self._sockets = sockets
        self._poller = poller
        self._redial_at = math.inf
        self._probe: Probe | None = None
        self._is_zeromq = False
        self.dealer = dealer = sockets.open(zmq.DEALER, endpoint_of(address), _QUEUE_MESSAGES)
        poller.register(dealer, zmq.POLLIN)
        # With IMMEDIATE, a lane that breaks throws away what it holds, which may be the host's goodbye.
        dealer.immediate = number > 0
        dealer.routing_id = sockets.routing_id(number)
        dealer.curve_serverkey, dealer.curve_secretkey = keys
        dealer.curve_publickey = zmq.curve_public(keys[1])
        news = f"inproc://{secrets.token_hex(8)}"
        dealer.monitor(news, _EVENTS)
        self._monitor = sockets.context.socket(zmq.PAIR)
        self._monitor.rcvhwm = 0  # or ZeroMQ would block on it, while the game stands at a breakpoint
        self._monitor.connect(news)
        dealer.connect(endpoint_of(address))

    def mind(self, now: float, *, probing: bool = False) -> None:
        """Catch up on what has happened to the connection."""
        while self._monitor.poll(0):
            event = recv_monitor_message(self._monitor)["event"]
            self.up = event == zmq.EVENT_HANDSHAKE_SUCCEEDED
            self._redial_at = now + _REDIAL_S if event == zmq.EVENT_DISCONNECTED else math.inf
            if event == zmq.EVENT_DISCONNECTED and probing:
                self._on_hang_up()
        if now >= self._redial_at:  # ZeroMQ gives up for good on an answer in another protocol, such as HTTP
            self._redial_at = math.inf
            self.dealer.disconnect(endpoint_of(self.address))
            self.dealer.connect(endpoint_of(self.address))

    def _on_hang_up(self) -> None:
        if self._is_zeromq:
            self.rejections += 1
        elif self._probe:
            self._is_zeromq = self._probe.finish()
            self._probe = None
        else:
            self._probe = Probe(self.address)

    def stop_watching(self) -> None:
        self.dealer.monitor(None, 0)
        if self._probe:
            self._probe.finish()

    def close(self) -> None:
        self.stop_watching()
        self._sockets.poller.unregister(self.dealer)
        self._poller.unregister(self.dealer)
        self.dealer.close()
        self._monitor.close(linger=0)


class GuestSockets:
    """It dials every address of the host's name, and keeps the first that accepts the invite.

    The input lanes open once the host has answered a ping, so a guest that is refused costs it one socket.
    What arrives is from `key`. `keys` are the callee's public CURVE key and the caller's private one.
    """

    now = staticmethod(time.perf_counter)

    def __init__(
        self, sockets: Sockets, key: bytes, shown: str, addresses: list[Address], keys: tuple[bytes, bytes]
    ) -> None:
        self.shown = shown
        self._key = key
        self._addresses = addresses[:_MAX_ADDRESSES]
        self._sockets = sockets
        self._poller = zmq.Poller()
        self._keys = keys
        self._lanes: list[_Lane] = []  # the control lane, and then the input lanes
        self._unsent: deque[bytes] = deque(maxlen=4)  # control messages, until there is a lane for them
        self._ever_accepted = False
        self._turn = 0
        self._mind_at = 0.0
        self._dial()

    def _dial(self) -> None:
        self._trying = [self._lane(address, 0) for address in self._addresses]

    def _lane(self, address: Address, number: int) -> _Lane:
        return _Lane(self._sockets, self._poller, address, number, self._keys)

    @property
    def address(self) -> Address | None:
        """Where it is connected, while it is."""
        return self._lanes[0].address if self._lanes and self._lanes[0].up else None

    def _mind(self) -> None:
        now = self.now()
        for lane in self._trying:
            lane.mind(now, probing=not self._ever_accepted)
        if winner := next((lane for lane in self._trying if lane.up), None):
            for lane in self._trying:
                if lane is not winner:
                    lane.close()
            self._trying = []
            self._lanes = [winner]
            self._ever_accepted = True
            while self._unsent:
                self._send_on(winner, self._unsent.popleft())
        if now >= self._mind_at:
            self._mind_at = now + _MIND_S
            for lane in self._lanes:
                lane.mind(now)

    @staticmethod
    def _send_on(lane: _Lane, data: bytes) -> bool:
        try:
            lane.dealer.send(data, NOW)
        except zmq.ZMQError:  # that lane is down or full, and the protocol resends
            return False
        return True

    def send(self, data: bytes, control: bool) -> None:
        lanes = self._lanes
        if not lanes:
            if control:
                self._unsent.append(data)
        elif control or (not self._send_in_turn(data) and lanes[0].up):
            self._send_on(lanes[0], data)

    def _send_in_turn(self, data: bytes) -> bool:
        for _ in self._lanes[1:]:
            self._turn += 1
            if self._send_on(self._lanes[1 + self._turn % LANES], data):
                return True
        return False

    def receive(self) -> list[tuple[bytes, bytes]]:
        self._mind()
        arrived: list[tuple[bytes, bytes]] = []
        while len(arrived) < MAX_MESSAGES_PER_POLL and (ready := self._poller.poll(0)):
            for dealer, _ in ready:
                continued = dealer.get(MORE)
                data = dealer.recv(NOW)
                arrived.append((self._key, b"" if continued or dealer.get(MORE) else data))
        if len(self._lanes) == 1 and not all(is_control(data) for _, data in arrived):
            address = self._lanes[0].address
            self._lanes += [self._lane(address, 1 + at) for at in range(LANES)]
        return arrived

    def hang_up(self) -> None:
        for lane in (*self._trying, *self._lanes):
            lane.close()
        self._trying = []
        self._lanes = []

    def redial(self) -> None:
        """A connection can be dead without either end's TCP knowing."""
        self.hang_up()
        self._dial()

    def failure(self) -> tuple[Reason, str] | None:
        if not any(lane.rejections >= _REJECTIONS for lane in self._trying):
            return None
        advice = "it may be from an earlier match, so ask the host for the current one"
        return Reason.REFUSED, f"{self.shown} answers, but does not accept this invite; {advice}"

    def stop_watching(self) -> None:
        for lane in (*self._trying, *self._lanes):
            lane.stop_watching()
