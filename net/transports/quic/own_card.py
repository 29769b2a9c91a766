"""`OwnCard`: this peer's card, which changes as it learns where it can be reached."""

from __future__ import annotations

import math
from collections.abc import Iterable

from ..address import Address
from .call import Call
from .carrier import Carrier
from .invitation import Invitation
from .keys import MAX_ADDRESSES, Card, Keys

_RENEW_S = 1.0  # how often it looks for changes


class OwnCard:
    def __init__(self, carrier: Carrier, keys: Keys, invitation: Invitation) -> None:
        self.encoded = b""
        self.addresses: tuple[Address, ...] = ()
        self.on_loopback = False
        self.renew_at = -math.inf
        self._carrier = carrier
        self._keys = keys
        self._invitation = invitation

    def renew_soon(self) -> None:
        self.renew_at = -math.inf

    def renew(self, now: float, calls: Iterable[Call]) -> None:
        """Its public addresses come first: as the relay sees it, and as the peer that it has called does."""
        self.renew_at = now + _RENEW_S
        lookup = self._invitation.lookup
        membership = self._invitation.membership
        own = self._carrier.own_addresses(lookup.addresses if lookup else [])
        public = list(membership.seen_as.values()) if membership else []
        public += [call.line.seen_as for call in calls if call.line and call.line.seen_as][:1]
        self.on_loopback = any(address.ip.is_loopback for address in own)
        self.addresses = tuple(dict.fromkeys(public + own))[:MAX_ADDRESSES]
        keys = self._keys
        name = membership.name if membership else b""
        self.encoded = Card(keys.public, keys.fingerprint, keys.password, name, self.addresses).encode()
