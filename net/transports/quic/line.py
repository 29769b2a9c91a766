"""`Line`: all that an endpoint keeps for one connection to one other peer."""

from __future__ import annotations

import math
from collections.abc import Sequence

from ....sim.codec import Malformed
from ..address import ADDRESS_BYTES, Address
from . import admission
from .admission import Whereabouts
from .keys import Card
from .opening import Opening
from .paths import Paths, Route
from .tunnel import Tunnel


class Line:
    """It is *open*, and carries the protocol's messages, once each side knows who the other is."""

    def __init__(self, now: float, tunnel: Tunnel, routes: Sequence[Route], *, calling: bool) -> None:
        self.tunnel = tunnel
        self.paths = Paths(now, routes, calling=calling)
        self.opening: Opening | None = Opening(now, calling=calling)  # until the other's card has come
        self.began_at = now
        self.heard_at = -math.inf
        self.unanswered_since = math.inf  # when the first message was sent after that
        self.key: bytes | None = None  # what the protocol calls the other peer, once the line is open
        self.card: Card | None = None  # the other peer's
        self.seen_as: Address | None = None  # this peer's address, as the other sees it
        self._told: Whereabouts | None = None

    def receive(self, now: float, route: Route, packet: bytes) -> None:
        paths = self.paths
        if route == paths.best:
            paths.heard_at = now
        elif self.heard_at == -math.inf:
            paths.begin_by(route)
        else:
            paths.on_detour(now, route)
        self.heard_at = now
        self.unanswered_since = math.inf
        self.tunnel.receive(now, packet)
        if self.opening:
            self.opening.on_received(packet, established=self.tunnel.established)

    def send(self, now: float, data: bytes, control: bool) -> None:
        if now < self.unanswered_since:
            self.unanswered_since = now
        self.tunnel.send(data, control)

    def tell(self, message: admission.Message) -> None:
        self.tunnel.send_own(admission.encode(message))

    def hear(self) -> admission.Message | None:
        """The next of the transport's own messages."""
        waiting = self.tunnel.own_messages
        return admission.decode(waiting.pop(0)) if waiting else None

    def tell_whereabouts(self, card: bytes) -> None:
        """Send this peer's card, unless the other has it."""
        seen = self.paths.best.pack() if self.paths.best else b""
        news = Whereabouts(card, seen or (self._told.seen if self._told else b""))
        if news != self._told:
            self._told = news
            self.tell(news)

    def hear_whereabouts(self, now: float, *, on_loopback: bool) -> None:
        """Take the newest. Only a peer that is itself `on_loopback` follows another to that interface."""
        del self.tunnel.own_messages[:-1]
        message = self.hear()
        if message is None:
            return
        if not isinstance(message, Whereabouts) or len(message.seen) not in (0, ADDRESS_BYTES):
            raise Malformed("an unexpected message of the transport")
        card = Card.decode(message.card)
        card = card._replace(addresses=worth_probing(card.addresses, on_loopback=on_loopback))
        self.opening = None
        if card != self.card:
            self.card = card
            self.paths.learn(now, card.name, card.addresses)
        if message.seen:
            self.seen_as = Address.unpack(message.seen)


def worth_probing(addresses: Sequence[Address], *, on_loopback: bool) -> tuple[Address, ...]:
    """Those of another peer's addresses that could be one machine's."""
    return tuple(
        address
        for address in addresses
        if address.port
        and not (address.ip.is_multicast or address.ip.is_unspecified or address.ip.is_link_local)
        and (on_loopback or not address.ip.is_loopback)
    )
