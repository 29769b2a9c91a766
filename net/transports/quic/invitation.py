"""`Invitation`: a peer's invite, where it leads, and what there is to say when it leads nowhere."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

from ....rollback.effects import Event
from ...events import Reachable, Unreachable
from ...relay.wire import NOBODY, Refusal
from ..address import Address
from ..invite import Invite, new_secret
from . import excuses
from .carrier import Carrier, Lookup
from .membership import Membership
from .paths import Route

_NO_RELAY_S = 5.0  # of silence, before a host is told
_REFUSED_S = 3.0  # before a guest believes the relay: the host may have begun only a moment ago
_PASSING = Refusal.NO_ROOM_YET, Refusal.LOOKUPS


class Invitation:
    """A host's events about its room go to `tell`."""

    def __init__(
        self, carrier: Carrier, invite: Invite, token: str | None, tell: Callable[[Event], None], *, own: bool
    ) -> None:
        self.invite = invite
        self.membership: Membership | None = None
        self.lookup: Lookup | None = None  # of the relay, or of the host that a guest dials
        if invite.kind == "relay":
            self.membership = Membership(carrier, invite.host, invite.port, invite.room, token)
            self.lookup = self.membership.lookup
        elif not own:
            self.lookup = Lookup(carrier, invite.host, invite.port)
        self._tell = tell
        self._own = own  # whether its address is this peer's
        self._leading = False
        self._told: Event | None = None

    def lead(self, heirs: Sequence[bytes], own_addresses: Sequence[Address]) -> None:
        """The invite is to lead to this peer. `heirs` are names in the room."""
        self._leading = True
        if self.membership:
            self.membership.claim(heirs)
        elif own_addresses and not self._own:
            self._own = True
            self.invite = replace(self.invite, host=own_addresses[0].host, port=own_addresses[0].port)

    def resign(self) -> None:
        self._leading = False
        self._told = None
        if self.membership:
            self.membership.claim(None)

    @property
    def secret_to_admit(self) -> str | None:
        return self.invite.secret if self._leading else None

    def routes_to_host(self) -> list[Route]:
        if self.membership:
            return [] if self.membership.host == NOBODY else [self.membership.host]
        return list(self.lookup.addresses) if self.lookup else []

    def tend(self, now: float, *, dialling: bool) -> None:
        membership = self.membership
        if not membership:
            if self.lookup:
                self.lookup.tend(now, in_doubt=dialling)
            return
        if membership.refusal is Refusal.TAKEN:
            self.invite = replace(self.invite, secret=new_secret("relay"))
            membership.move_to(self.invite.room)
        membership.tend(now)
        if self._leading and (news := self._news(now, membership)) and news != self._told:
            self._told = news
            self._tell(news)

    def _news(self, now: float, membership: Membership) -> Event | None:
        if membership.lookup.error:
            return Unreachable(membership.lookup.error)
        if membership.silence_s(now) > _NO_RELAY_S:
            return Unreachable(excuses.no_relay(self.invite))
        if membership.refusal is not None:
            return Unreachable(excuses.refused(self.invite, membership.refusal))
        if membership.is_asking or not membership.has_joined:
            return None
        if membership.host != membership.name:
            return Unreachable(excuses.refused(self.invite, Refusal.TAKEN))
        return Reachable(str(self.invite))

    def dead_end(self, waited_s: float) -> str | None:
        """Why a guest will not get through, if that is known already."""
        if self.lookup and self.lookup.error:
            return self.lookup.error
        refusal = self.membership.refusal if self.membership else None
        if refusal is not None and refusal not in _PASSING and waited_s > _REFUSED_S:
            return excuses.refused(self.invite, refusal)
        return None

    def silence(self) -> str:
        """Why a guest has not got through in all its time."""
        membership = self.membership
        if self.lookup and not self.lookup.addresses:
            return f"cannot find the address of {self.invite.host!r}: the name server does not answer"
        if membership and membership.refusal is not None:
            return excuses.refused(self.invite, membership.refusal)
        if membership and not membership.has_joined:
            return excuses.no_relay(self.invite)
        return excuses.no_host(self.invite)
