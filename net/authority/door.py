"""Who is here: connections, admission, seats, departures, kicks and the lock."""

from __future__ import annotations

from collections.abc import Callable, Hashable

from ...sim.codec import Malformed
from .. import limits
from ..connection.channel import serial_of
from ..connection.connection import Connection
from ..connection.phases import CLOSING, Turn
from ..connection.rates import Allowance, Rates
from ..events import Reason
from ..local import Local, log
from ..session.session import decoded_profiles
from ..session.stages import ENDED, News
from ..wire.greeting import disagreement, hello
from ..wire.kinds import KIND_OF, RECEIPT
from ..wire.messages import Hello, Owners, Roster, Rules, Welcome, bye, departure
from .claims import Claims, NoSeat, owner_of
from .guests import Guest, Ticket

MATCH_IS_OVER = "the match is over"
_GOODBYE_S = 5.0  # how long a dropped guest is kept, so that the last messages get through
_WARN_S = 10.0  # the least time between two warnings that the host is full


class Door:
    """`on_departure` is told of a peer that goes before the guests are: its number, and any `Guest`."""

    def __init__(
        self, local: Local, claims: Claims, on_departure: Callable[[int, Guest | None], None]
    ) -> None:
        self.claims = claims
        self.locked = False
        self.capacity = limits.MAX_PEERS
        self.guests: list[Guest] = []  # admitted, and still here
        self.callers: dict[bytes, Guest] = {}  # every connection, by its key
        self.tickets: dict[bytes, Ticket] = {}
        self.kicked: dict[bytes, None] = {}  # in order, oldest first
        self.last_number = max(local.session.members, default=0)
        self.awaited: dict[int, float] = {}  # until when a new host waits for each member to call
        self._local = local
        self._session = local.session
        self._on_departure = on_departure
        self._hello = hello(local.game, local.options)
        self._capacity_cause = ""
        self._warn_at = local.now

    def decide(self, news: News) -> None:
        """Change the session, here and on every guest."""
        topic: Hashable = None  # of news that a guest need not hear if there is newer
        if isinstance(news, Rules | Owners):
            topic = type(news).__name__
        elif isinstance(news, Roster) and news.peer in self._session.members:
            topic = news.peer
        self._session.apply(news)
        for guest in self.guests:
            guest.connection.tell(news, topic)

    def caller_of(self, now: float, key: bytes, data: bytes) -> Guest | None:
        """Who a message is from. A chunk with a new serial begins a new connection."""
        caller = self.callers.get(key)
        if caller and data and data[0] > RECEIPT:
            return caller
        if data[:1] not in KIND_OF:
            raise Malformed("an unknown message")
        if KIND_OF[data[:1]] >= RECEIPT or (caller and serial_of(data) == caller.connection.serial):
            return caller
        return self._meet(now, key, serial_of(data))

    def _meet(self, now: float, key: bytes, serial: int) -> Guest | None:
        local = self._local
        ticket = self.tickets.get(key) or Ticket(Allowance(limits.CALL_RATE, now))
        if local.standing and serial & 0xFFFFFFFF == local.standing.process:
            return None  # a late message from the former host, to this peer as its guest
        if serial in ticket.serials or not ticket.calls.take(now):
            return None
        if key in self.callers:
            self.drop(self.callers[key], Reason.TIMED_OUT)
        elif len(self.callers) >= self.capacity and not self._make_room():
            self._turn_away(now, key, serial)
            return None
        ticket.serials.append(serial)
        self._remember(now, key, ticket)
        rates = Rates(now)
        connection = Connection(key, serial, now, local.outbox, local.report, rates=rates)
        self.callers[key] = Guest(connection, rates, ticket)
        return self.callers[key]

    def _make_room(self) -> bool:
        """Let go of a guest that has gone, without waiting for its last messages."""
        for key, caller in self.callers.items():
            if caller.connection.phase is CLOSING:
                self._forget(key)
                return True
        return False

    def _forget(self, key: bytes) -> None:
        del self.callers[key]
        self._local.forgotten.append(key)

    def _turn_away(self, now: float, key: bytes, serial: int) -> None:
        """Say why, and keep nothing. If that is lost, the guest repeats its greeting and is told again."""
        text = f"the host is full: it takes {self.capacity} guests{self._capacity_cause}"
        if now >= self._warn_at:
            self._warn_at = now + _WARN_S
            log.warning("turned a guest away, because %s", text)
        connection = Connection(key, serial, now, self._local.outbox, self._local.report)
        connection.tell(bye(Reason.REFUSED, text))
        connection.transmit(now)
        self._local.forgotten.append(key)

    def limit_capacity(self, guests: int, cause: str) -> None:
        """The transport can hold no more than this."""
        if guests < self.capacity:
            self.capacity = guests
            self._capacity_cause = f", as {cause}"

    def _remember(self, now: float, key: bytes, ticket: Ticket) -> None:
        if key not in self.tickets and len(self.tickets) >= limits.MAX_REMEMBERED_KEYS:
            for other, theirs in self.tickets.items():
                if other not in self.callers and theirs.reserved_until < now:
                    del self.tickets[other]
                    break
        self.tickets[key] = ticket

    def _seats_for(self, now: float, guest: Guest, message: Hello) -> tuple[int, ...]:
        """It raises `NoSeat`. A saved seat that another guest has only waited in is still its owner's."""
        ticket = guest.ticket
        if ticket.number in self.awaited:
            return ticket.seats
        others = [one for one in self.tickets.values() if one is not ticket and one.reserved_until > now]
        offered = set(self._session.free_seats())
        offered -= {seat for other in others if not other.yields for seat in other.seats}
        spare = offered - {seat for other in others for seat in other.seats}
        if len(spare) >= message.seats and not message.seat:
            offered = spare
        offered |= set(self.claims.seats_of(guest.owner)) - set(self._session.seats)
        first = message.seat - 1 if message.seat else None
        return self.claims.choose(offered, message.seats, first, guest.owner, ticket.seats)

    def _clear_seats(self, guest: Guest) -> None:
        """Whoever waited in this guest's seats calls again, and is given others if there are any."""
        for other in list(self.guests):
            if set(other.seats) & set(guest.seats):
                self.drop(other, Reason.LEFT)
                other.connection.tell(bye(Reason.TIMED_OUT, "the player whose seat this is has come back"))

    def settle(self, guest: Guest) -> None:
        """A guest's seats become its own, now that it is going to play them."""
        self.claims.settle(guest.seats, guest.owner)
        self.record_owner(guest.seats, guest.owner)

    def record_owner(self, seats: tuple[int, ...], owner: bytes) -> None:
        """Tell every peer, for its saves. A player that has moved gives up its former seats."""
        if not seats:
            return
        before = self._session.owners or (b"",) * self._session.players
        owners = [b"" if former == owner else former for former in before]
        for seat in seats:
            owners[seat] = owner
        if tuple(owners) != before:
            self.decide(Owners(tuple(owners)))

    def keeps_seats(self, now: float) -> bool:
        """Whether a player who timed out may still come back."""
        return any(ticket.seats and ticket.reserved_until > now for ticket in self.tickets.values())

    def _refusal(self, now: float, guest: Guest, message: Hello) -> str | None:
        if guest.connection.key in self.kicked:
            return "this peer was removed from the match"
        if difference := disagreement(self._hello, message):
            return difference
        if self._local.game.hide and not message.states_hz:
            return "the host's game has hide= and this guest's has not; only thin clients may join it"
        if self._session.stage is ENDED:
            return MATCH_IS_OVER
        if self.locked and guest.ticket.reserved_until <= now:
            return "the match is locked"
        try:
            self._seats_for(now, guest, message)
            decoded_profiles(self._local.game, message.profiles, message.seats)
        except (NoSeat, Malformed) as error:
            return str(error)
        return None

    def greet(self, now: float, guest: Guest, message: Hello) -> None:
        if self.admit(now, guest, message):
            self.welcome(guest)
            self.introduce(guest, message)

    def admit(self, now: float, guest: Guest, message: Hello) -> bool:
        """Give a guest its number and its seats, or tell it why not."""
        guest.owner = owner_of(guest.connection.key) if message.lasting else b""
        if refusal := self._refusal(now, guest, message):
            self.dismiss(guest, Reason.REFUSED, refusal)
            return False
        ticket = guest.ticket
        if ticket.number is None:
            self.last_number += 1
            ticket.number = self.last_number
        ticket.seats = self._seats_for(now, guest, message)
        ticket.reserved_until = 0.0
        ticket.yields = False
        self.awaited.pop(ticket.number, None)
        process = guest.connection.serial & 0xFFFFFFFF
        if process != ticket.process or len(ticket.commands_heard) != message.seats:
            ticket.process = process
            ticket.commands_heard = [0] * message.seats
        guest.number = ticket.number
        guest.seats = ticket.seats
        guest.lossy = bool(message.lossy)
        guest.states_hz = message.states_hz
        self._clear_seats(guest)
        guest.connection.turn(Turn.WELCOME, now)
        return True

    def welcome(self, guest: Guest) -> None:
        session = self._session
        welcome = Welcome(
            peer=guest.number,
            seats=guest.seats,
            players=session.players,
            max_prediction=session.window,
            deadline=session.deadline,
            host=session.host,
            dropping_in=self._local.match is not None,
        )
        guest.connection.tell(welcome)

    def introduce(self, guest: Guest, message: Hello) -> None:
        """Tell an admitted guest of the session, and everyone of the guest. One that was awaited is known."""
        session = self._session
        connection = guest.connection
        connection.tell(Rules(session.version, session.settings))
        if session.owners:
            connection.tell(Owners(session.owners))
        for peer in session.members:
            if peer != guest.number:
                connection.tell(session.roster_of(peer))
        self.guests.append(guest)
        ready = guest.number in session.members and session.members[guest.number].ready
        profiles = self.claims.profiles_for(guest.seats, message.profiles)
        self.decide(Roster(guest.number, guest.seats, ready, profiles))
        if session.match >= 0:
            self.settle(guest)

    def give_up_on(self, peer: int, reason: Reason) -> None:
        """A member that a new host has been waiting for is not going to call."""
        del self.awaited[peer]
        self._on_departure(peer, None)
        self.decide(departure(peer, reason))
        for ticket in self.tickets.values():
            if ticket.number == peer and reason is not Reason.TIMED_OUT:
                ticket.reserved_until = 0.0

    def kick(self, peer: int) -> None:
        """The guest may have gone a moment ago, or be about to come back."""
        key = next((key for key, ticket in self.tickets.items() if ticket.number == peer), None)
        if key is None:
            raise ValueError(f"there is no guest {peer!r} to kick")
        self.kicked[key] = None
        if len(self.kicked) > limits.MAX_REMEMBERED_KEYS:
            del self.kicked[next(iter(self.kicked))]
        self.tickets[key].reserved_until = 0.0
        if peer in self.awaited:
            self.give_up_on(peer, Reason.KICKED)
        if self.callers.get(key) in self.guests:
            self.dismiss(self.callers[key], Reason.KICKED, "the host removed you from the match")

    def dismiss(self, guest: Guest, reason: Reason, text: str) -> None:
        """Drop a guest, and tell it why."""
        self.drop(guest, reason)
        guest.connection.tell(bye(reason, text))

    def drop(self, guest: Guest, reason: Reason) -> None:
        now = self._local.now
        guest.connection.turn(Turn.GOODBYE, now)
        if guest not in self.guests:
            return
        self.guests.remove(guest)
        self._on_departure(guest.number, guest)
        if reason is Reason.TIMED_OUT:
            guest.ticket.reserved_until = now + limits.RESERVED_S
        if (guest.has_finished or guest.straggles) and not self._session.rematch:
            self._session.apply(departure(guest.number, Reason.FINISHED))
        else:
            self.decide(departure(guest.number, reason))
        guest.attendance = None

    @staticmethod
    def _straggles_for_ever(now: float, guest: Guest) -> bool:
        since = max(guest.left_behind_at, guest.connection.channel.advanced_at)
        return guest.straggles and now - since > limits.MAX_UNACKNOWLEDGED_S

    def sweep(self, now: float, max_backlog: int) -> None:
        """Drop the guests that are silent or do not keep up, and let go of those that have gone."""
        for peer in [peer for peer, until in self.awaited.items() if now > until]:
            self.give_up_on(peer, Reason.TIMED_OUT)
        for key, caller in list(self.callers.items()):
            connection = caller.connection
            if connection.phase is CLOSING:
                if connection.silence_s(now) > _GOODBYE_S:
                    self._forget(key)
            elif connection.silence_s(now) > self._local.options.timeout_s:
                self.dismiss(caller, Reason.TIMED_OUT, "the host heard nothing for too long")
            elif connection.channel.backlog > max_backlog or self._straggles_for_ever(now, caller):
                self.dismiss(caller, Reason.TIMED_OUT, "this peer did not keep up with the host")
