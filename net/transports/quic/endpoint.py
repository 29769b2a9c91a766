"""`Endpoint`: the QUIC transport of one peer. Host and guest differ only in whom they call and let in."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from contextlib import suppress

from ....sim.codec import Malformed
from ...events import Reason
from ..transport import HOST_KEY, PathKind
from .call import Call
from .carrier import Carrier
from .contacts import Contacts
from .invitation import Invitation
from .keys import Card, Keys
from .line import Line, worth_probing
from .own_card import OwnCard
from .paths import Route
from .patience import Patience
from .reception import Reception
from .switchboard import Switchboard
from .troubled import Troubled
from .tunnel import is_first

_CHORES_S = 0.05
_BUSY_CHORES_S = 0.01  # while callers wait to be let in


class Endpoint:
    """Call `lead` on a host's, and `join` on a guest's."""

    def __init__(self, carrier: Carrier, keys: Keys, invitation: Invitation) -> None:
        self.now = carrier.now
        self.key = keys.public.hex().encode()
        self._carrier = carrier
        self._keys = keys
        self._invitation = invitation
        self._membership = invitation.membership
        self._board = Switchboard(carrier, self._membership)
        self._reception = Reception(self.now(), keys)
        self._card = OwnCard(carrier, keys, invitation)
        self._contacts = Contacts(self._board, self._reception, self._card)
        self._calls = self._contacts.calls
        self._open = self._contacts.open
        self._patience: Patience | None = None  # a guest's
        self._chores_at = -math.inf

    @property
    def invite(self) -> str | None:
        return str(self._invitation.invite)

    # Whom it calls and lets in

    def join(self, timeout_s: float) -> None:
        """Call the host of the invite."""
        self._patience = Patience(self.now(), timeout_s, self._invitation)
        self._calls[HOST_KEY] = Call(HOST_KEY, self._keys, secret=self._invitation.invite.secret)
        self._chores(self.now())

    def listen(self) -> bytes:
        self._reception.listening = True
        return self._card.encoded

    def lead(self, heirs: Sequence[bytes]) -> None:
        names = []
        for card in heirs:
            with suppress(Malformed):
                names.append(Card.decode(card).name)
        self._reception.listening = True
        self._invitation.lead([name for name in names if name], self._card.addresses)
        self._chores(self.now())

    def resign(self) -> None:
        self._invitation.resign()
        self._reception.admit_by(None)

    def call(self, key: bytes, card: bytes) -> None:
        try:
            read = Card.decode(card)
        except Malformed:
            return
        if read.key != key:
            return
        read = read._replace(addresses=worth_probing(read.addresses, on_loopback=self._card.on_loopback))
        if key in self._calls:
            self._calls[key].card = read
        else:
            self._calls[key] = Call(key, self._keys, card=read)
            self._chores_at = -math.inf

    def forget(self, key: bytes) -> None:
        self._contacts.forget(key)

    def hang_up(self, key: bytes) -> None:
        self.forget(key)
        self._calls.pop(key, None)

    def path(self, key: bytes) -> PathKind | None:
        line = self._open.get(key)
        if line is None:
            return None
        return "direct" if line.paths.is_direct else "relayed"

    # Messages

    def send(self, messages: Sequence[tuple[bytes, bytes, bool]]) -> None:
        now = self.now()
        used = {}
        for key, data, control in messages:
            if line := self._open.get(key):
                line.send(now, data, control)
                used[key] = line
            elif control:
                self._contacts.send_later(key, data)
        for line in used.values():
            self._board.flush(now, line)

    def receive(self) -> Sequence[tuple[bytes, bytes]]:
        now = self.now()
        board = self._board
        arrived = []
        for route, packet in board.receive(now):
            line = board.line_of(packet) or self._answer(now, route, packet)
            if line is None:
                continue
            line.receive(now, route, packet)
            tunnel = line.tunnel
            if line.key is None or tunnel.own_messages:
                self._contacts.attend(now, line)
                self._chores_at = now
            if line.key is not None:
                for data in tunnel.messages:
                    arrived.append((line.key, data))
            tunnel.messages.clear()
            if tunnel.due_at < board.due_at:
                board.due_at = tunnel.due_at
        if now >= self._chores_at:
            self._chores(now)
        if now >= board.due_at:
            board.flush_due(now)
        return arrived

    def wait(self, timeout_s: float) -> None:
        due_in_s = min(self._chores_at, self._board.due_at) - self.now()
        self._carrier.wait(max(0.0, min(timeout_s, due_in_s)))

    def _answer(self, now: float, route: Route, packet: bytes) -> Line | None:
        line = self._reception.answer(now, route, packet) if is_first(packet) else None
        if line:
            self._board.add(line)
        return line

    # Time

    def _chores(self, now: float) -> None:
        self._chores_at = now + (_BUSY_CHORES_S if self._reception.visits else _CHORES_S)
        self._invitation.tend(now, dialling=HOST_KEY in self._calls and HOST_KEY not in self._open)
        self._reception.admit_by(self._invitation.secret_to_admit)
        self._reception.work(now)
        if now >= self._card.renew_at:
            self._card.renew(now, self._calls.values())
            for line in self._contacts.open_lines():
                line.tell_whereabouts(self._card.encoded)
        for line in self._board.tend(now) + self._reception.overdue(now):
            self._contacts.drop(line)
        self._contacts.redial(now, self._routes_for)
        self._board.flush_due(now)

    def _routes_for(self, call: Call) -> list[Route]:
        routes = self._invitation.routes_to_host() if call.key == HOST_KEY else []
        if call.card and self._membership:
            routes = [call.card.name] if call.card.name else []  # the room may have another host by now
        return list(dict.fromkeys([*routes, *(call.card.addresses if call.card else ())]))

    def failure(self) -> tuple[Reason, str] | None:
        call = self._calls.get(HOST_KEY)
        if call and not call.card and self._patience:  # once it has been in, the protocol's timeouts apply
            return self._patience.failure(self.now(), call)
        return None

    def cut(self, seconds: float, *, up: bool = True, down: bool = True) -> None:
        """Lose whatever is sent for a while. Only a peer with a `Link` can."""
        assert isinstance(self._carrier, Troubled)
        self._carrier.route.cut(self.now() + seconds, up=up, down=down)

    def close(self, serve: Callable[[], float | None]) -> None:
        try:
            while (timeout_s := serve()) is not None:
                self.wait(timeout_s)
            if self._membership:
                self._membership.leave()
        finally:
            self._carrier.close()
