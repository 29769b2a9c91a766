"""`Membership`: a peer's place in a relay's room, which it finds, keeps, and finds again."""

from __future__ import annotations

import math
import secrets
from collections.abc import Sequence

from ....sim.codec import Malformed
from ...relay import wire
from ...relay.limits import KEEP_ALIVE_S
from ...relay.wire import NO_COOKIE, NOBODY, Refusal
from ..address import Address
from .carrier import Carrier, Lookup

_ASK_S = 0.15  # between two tries, at first
_ASK_LATER_S = 1.0
_LATER_S = 3.0
_LOST_S = 0.6  # without an answer for this long, any other way to the relay will do, TCP included
_QUIET_S = 1.0  # how long it forwards without hearing from the relay, before it asks
_REFUSED_S = 0.6


class Membership:
    def __init__(self, carrier: Carrier, host: str, port: int, room: bytes, token: str | None) -> None:
        self.room = room
        self.lookup = Lookup(carrier, host, port)
        self._secret = secrets.token_bytes(wire.SECRET_BYTES)
        self.name = wire.name_of(self._secret)
        # What the relay has said.
        self.has_joined = False  # ever
        self.host = NOBODY  # the name of the room's
        self.refusal: Refusal | None = None
        self.seen_as: dict[bool, Address] = {}  # this peer's public address, for IPv4 and for IPv6
        self._carrier = carrier
        self._token = token
        self._heirs: tuple[bytes, ...] | None = None  # while it claims the room
        self._route: Address | None = None
        self._cookie = NO_COOKIE
        self._ask_at = -math.inf
        self._asked_at = -math.inf
        self._asking_since = math.inf
        self._forwarding_since = math.inf  # with nothing heard in return
        self._streams_since = math.inf

    @property
    def is_asking(self) -> bool:
        return self._asking_since < math.inf

    def silence_s(self, now: float) -> float:
        """How long the relay has left a question unanswered."""
        return max(0.0, now - self._asking_since)

    def claim(self, heirs: Sequence[bytes] | None) -> None:
        """Be the room's host, after whom these may be. With None, stop claiming it."""
        wanted = None if heirs is None else tuple(heirs[: wire.MAX_HEIRS])
        if wanted != self._heirs:
            self._heirs = wanted
            self._ask_at = -math.inf

    def move_to(self, room: bytes) -> None:
        self.room = room
        self.refusal = None
        self._ask_at = -math.inf

    def tend(self, now: float) -> None:
        self.lookup.tend(now, in_doubt=bool(self.lookup.error) or self.silence_s(now) > _LATER_S)
        if now - self._forwarding_since > _QUIET_S:
            self._forwarding_since = math.inf
            self._ask_soon()
        if now >= self._ask_at and self.lookup.addresses:
            self._ask(now)

    def _ask_soon(self) -> None:
        if self.refusal is None:
            self._ask_at = min(self._ask_at, self._asked_at + _ASK_S)

    def _ask(self, now: float) -> None:
        """Every way is tried, to learn both public addresses, and to get from TCP back to UDP."""
        self._asking_since = min(self._asking_since, now)
        silence_s = self.silence_s(now)
        self._asked_at = now
        self._ask_at = now + (_ASK_S if silence_s < _LATER_S else _ASK_LATER_S)
        ways = list(self.lookup.addresses)
        if silence_s >= _LOST_S:
            if now - self._streams_since > _LATER_S:  # they may be dead without TCP knowing
                self._hang_up()
            self._streams_since = min(self._streams_since, now)
            ways += self._streams()
        if self._route and silence_s < _LOST_S:
            self._send_join(self._route, self._cookie)
            ways = [way for way in ways if way != self._route]
        for way in ways:
            self._send_join(way, NO_COOKIE)

    def _streams(self) -> list[Address]:
        return [address._replace(tcp=True) for address in self.lookup.addresses]

    def _hang_up(self, but: Address | None = None) -> None:
        self._streams_since = math.inf
        for stream in self._streams():
            if stream != but:
                self._carrier.hang_up(stream)

    def _send_join(self, way: Address, cookie: bytes) -> None:
        access = wire.access_of(self._token or "", cookie)
        claims = self._heirs is not None
        join = wire.Join(self._secret, cookie, access, self.room, claims, self.has_joined, self._heirs or ())
        self._carrier.send(way, join.encode())

    def forward(self, now: float, name: bytes, packet: bytes) -> None:
        if self._route and self.has_joined:
            self._carrier.send(self._route, wire.Forward(name, packet).encode())
            if now < self._forwarding_since:
                self._forwarding_since = now

    def receive(self, now: float, source: Address, data: bytes) -> wire.Forward | None:
        """Take a packet of the relay's, and give it back if it is from another member."""
        if source != self._route and source._replace(tcp=False) not in self.lookup.addresses:
            return None
        try:
            packet = wire.decode(data)
        except Malformed:
            return None
        if isinstance(packet, wire.Forward):
            self._forwarding_since = math.inf
            return packet
        if isinstance(packet, wire.Stranger):  # the relay has been restarted, or this peer's address is new
            self._ask_soon()
        elif isinstance(packet, wire.Cookie) and packet.name == self.name:
            self._on_cookie(now, source, packet)
        elif isinstance(packet, wire.Joined | wire.Refused) and packet.name == self.name:
            self._on_verdict(now, source, packet)
        return None

    def _on_cookie(self, now: float, source: Address, packet: wire.Cookie) -> None:
        if not source.tcp:
            self.seen_as[source.is_ipv6] = packet.seen
        route = self._route
        is_better = route is None or (route.tcp and not source.tcp) or self.silence_s(now) >= _LOST_S
        if is_better or (source == route and self.is_asking):
            self._route = source
            self._cookie = packet.cookie
            self._asking_since = now
            self._ask_at = now + _ASK_S
            self._send_join(source, packet.cookie)

    def _on_verdict(self, now: float, source: Address, packet: wire.Joined | wire.Refused) -> None:
        if self._route not in (None, source):  # it has moved since it asked
            self._ask_soon()
            return
        self._asking_since = math.inf
        self._hang_up(but=source)
        if isinstance(packet, wire.Refused):
            self.refusal = packet.why
            self._ask_at = now + (_ASK_LATER_S if self._heirs is not None else _REFUSED_S)
        else:
            self.refusal = None
            self.has_joined = True
            self.host = packet.host
            self._ask_at = now + (_ASK_LATER_S if self._is_waiting() else KEEP_ALIVE_S)

    def _is_waiting(self) -> bool:
        """Whether the room has no host, or another than this peer which claims it."""
        return self.host == NOBODY or (self._heirs is not None and self.host != self.name)

    def leave(self) -> None:
        if self._route:  # it may be in the room without knowing it yet
            self._carrier.send(self._route, wire.Leave(self._secret).encode())
