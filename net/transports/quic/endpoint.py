"""`Endpoint`: the QUIC transport of one peer. Host and guest differ only in whom they call and let in."""

from __future__ import annotations

import logging
import math
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress

from ....sim.codec import Malformed
from ...events import Reason
from ...limits import MAX_PEERS
from ..address import Address
from ..transport import HOST_KEY, PathKind
from . import excuses
from .call import Call
from .carrier import Carrier
from .invitation import Invitation
from .keys import MAX_ADDRESSES, Card, Keys
from .line import Line, worth_probing
from .paths import Route
from .reception import Reception
from .switchboard import Switchboard
from .troubled import Troubled
from .tunnel import Tunnel, is_first

log = logging.getLogger("retick")

_CHORES_S = 0.05
_BUSY_CHORES_S = 0.01  # while callers wait to be let in
_CARD_S = 1.0  # how often it looks for changes in its own addresses
_FROZEN_S = 1.0  # a longer gap between updates says nothing about the host
_AHEAD_S = 0.1  # of the protocol's own timeout, which knows less about the cause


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
        self._calls: dict[bytes, Call] = {}
        self._callers: dict[bytes, Line] = {}  # the open lines that others have dialled, by key
        self._open: dict[bytes, Line] = {}  # the line on which it sends to each key
        self._unsent: dict[bytes, deque[bytes]] = {}  # control messages, until a call has a line
        self._chores_at = -math.inf
        self._card_at = -math.inf
        self._addresses: tuple[Address, ...] = ()
        self._card = b""
        self._on_loopback = False
        self._patience_s = math.inf
        self._waited_s = 0.0
        self._waited_at = self.now()

    @property
    def invite(self) -> str | None:
        return str(self._invitation.invite)

    # Whom it calls and lets in

    def join(self, timeout_s: float) -> None:
        """Call the host of the invite."""
        self._patience_s = timeout_s - _AHEAD_S
        self._calls[HOST_KEY] = Call(HOST_KEY, self._keys, secret=self._invitation.invite.secret)
        self._chores(self.now())

    def listen(self) -> bytes:
        self._reception.listening = True
        return self._card

    def lead(self, heirs: Sequence[bytes]) -> None:
        names = []
        for card in heirs:
            with suppress(Malformed):
                names.append(Card.decode(card).name)
        self._reception.listening = True
        self._invitation.lead([name for name in names if name], self._addresses)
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
        read = read._replace(addresses=worth_probing(read.addresses, on_loopback=self._on_loopback))
        if key in self._calls:
            self._calls[key].card = read
        else:
            self._calls[key] = Call(key, self._keys, card=read)
            self._chores_at = -math.inf

    def forget(self, key: bytes) -> None:
        call = self._calls.get(key)
        for line in (self._callers.get(key), *((call.line, call.attempt) if call else ())):
            if line:
                self._drop(line)
        self._unsent.pop(key, None)

    def hang_up(self, key: bytes) -> None:
        self.forget(key)
        self._calls.pop(key, None)

    def path(self, key: bytes) -> PathKind | None:
        line = self._open.get(key)
        return None if line is None else "direct" if line.paths.is_direct else "relayed"

    # Messages

    def send(self, messages: Sequence[tuple[bytes, bytes, bool]]) -> None:
        now = self.now()
        used = {}
        for key, data, control in messages:
            if line := self._open.get(key):
                line.send(now, data, control)
                used[key] = line
            elif control and key in self._calls:
                self._unsent.setdefault(key, deque(maxlen=4)).append(data)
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
                self._attend(now, line)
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

    # The opening and closing of lines

    def _answer(self, now: float, route: Route, packet: bytes) -> Line | None:
        line = self._reception.answer(now, route, packet) if is_first(packet) else None
        if line:
            self._board.add(line)
        return line

    def _attend(self, now: float, line: Line) -> None:
        """Go on with the transport's own talk on a line."""
        try:
            if line in self._reception.visits:
                self._attend_visit(now, line)
            elif line.key is None:
                self._attend_call(now, next(call for call in self._calls.values() if call.attempt is line))
            if line.key is not None:
                line.hear_whereabouts(now, on_loopback=self._on_loopback)
                if (call := self._calls.get(line.key)) and call.line is line:
                    call.card = line.card or call.card
        except Malformed as error:
            log.info("dropped a QUIC connection: %s", error)
            self._drop(line)
        self._chores_at = now

    def _attend_visit(self, now: float, line: Line) -> None:
        entry = self._reception.go_on(line)
        if entry is None:
            return
        del self._reception.visits[line]
        line.paths.open(now, entry.probe_key)
        key = entry.public.hex().encode()
        if key in self._callers:
            self._drop(self._callers[key])
        elif len(self._callers) >= 2 * MAX_PEERS:
            self._drop(min(self._callers.values(), key=lambda other: other.heard_at))
        self._callers[key] = line
        self._opened(line, key)

    def _attend_call(self, now: float, call: Call) -> None:
        line = call.attempt
        if not line or not call.go_on(now):
            return
        if call.line:
            self._drop(call.line)
        call.line = line
        call.attempt = None
        self._opened(line, call.key)
        for data in self._unsent.pop(call.key, ()):
            line.send(now, data, True)

    def _opened(self, line: Line, key: bytes) -> None:
        line.key = key
        self._board.take_probes_for(line)
        self._choose_line(key)
        self._card_at = -math.inf

    def _choose_line(self, key: bytes) -> None:
        """If two peers have called each other, each sends on its own line, which it knows how to mend."""
        call = self._calls.get(key)
        line = (call.line if call else None) or self._callers.get(key)
        if line:
            self._open[key] = line
        else:
            self._open.pop(key, None)

    def _drop(self, line: Line) -> None:
        self._board.drop(line)
        self._reception.visits.pop(line, None)
        for call in self._calls.values():
            call.let_go_of(line)
        if line.key is not None:
            if self._callers.get(line.key) is line:
                del self._callers[line.key]
            self._choose_line(line.key)
            line.key = None

    # Time

    def _chores(self, now: float) -> None:
        self._chores_at = now + (_BUSY_CHORES_S if self._reception.visits else _CHORES_S)
        self._invitation.tend(now, dialling=HOST_KEY in self._calls and HOST_KEY not in self._open)
        self._reception.admit_by(self._invitation.secret_to_admit)
        self._reception.work(now)
        if now >= self._card_at:
            self._renew_card(now)
        for line in self._board.tend(now) + self._reception.overdue(now):
            self._drop(line)
        for call in self._calls.values():
            if call.attempt and call.attempt_is_over(now):
                self._drop(call.attempt)
            if call.wants_to_dial(now, self._open.get(call.key)) and (routes := self._routes_for(call)):
                call.begin(line := Line(now, Tunnel.dialling(now), routes, calling=True))
                self._board.add(line)
        self._board.flush_due(now)

    def _routes_for(self, call: Call) -> list[Route]:
        routes = self._invitation.routes_to_host() if call.key == HOST_KEY else []
        if call.card and self._membership:
            routes = [call.card.name] if call.card.name else []  # the room may have another host by now
        return list(dict.fromkeys([*routes, *(call.card.addresses if call.card else ())]))

    def _renew_card(self, now: float) -> None:
        """Its public addresses come first: as the relay sees it, and as the peer that it has called does."""
        self._card_at = now + _CARD_S
        lookup = self._invitation.lookup
        membership = self._membership
        own = self._carrier.own_addresses(lookup.addresses if lookup else [])
        public = list(membership.seen_as.values()) if membership else []
        public += [call.line.seen_as for call in self._calls.values() if call.line and call.line.seen_as][:1]
        self._on_loopback = any(address.ip.is_loopback for address in own)
        self._addresses = tuple(dict.fromkeys(public + own))[:MAX_ADDRESSES]
        keys = self._keys
        name = membership.name if membership else b""
        self._card = Card(keys.public, keys.fingerprint, keys.password, name, self._addresses).encode()
        for line in (*self._callers.values(), *(call.line for call in self._calls.values())):
            if line:
                line.tell_whereabouts(self._card)

    def failure(self) -> tuple[Reason, str] | None:
        call = self._calls.get(HOST_KEY)
        if not call or call.card:  # once it has been in, the protocol's own timeouts apply
            return None
        now = self.now()
        if now - self._waited_at <= _FROZEN_S:
            self._waited_s += now - self._waited_at
        self._waited_at = now
        if call.wrong_code:
            return Reason.REFUSED, excuses.WRONG_CODE
        if cause := self._invitation.dead_end(self._waited_s):
            return Reason.UNREACHABLE, cause
        if self._waited_s >= self._patience_s:
            return Reason.UNREACHABLE, excuses.BUSY if call.is_kept_waiting(
                now
            ) else self._invitation.silence()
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
