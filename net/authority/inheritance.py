"""A new host's first steps: what it takes from the former one, and how it takes the guests back."""

from __future__ import annotations

from itertools import islice

from .. import limits
from ..connection.rates import Allowance
from ..events import Reason, Repaired
from ..local import Local
from ..match.match import Match
from ..match.outstanding import account_of
from ..match.replicas import Rollback
from ..session.stages import LOADING
from ..succession.estate import TICKET_FIELDS, digest_of
from ..succession.standing import Standing
from ..wire.messages import Hello
from ..wire.migration import HAS_FINISHED, HAS_MATCH, HAS_NOTHING, Readmit, Register, Reign, Rejoin
from .door import Door
from .guests import Guest, Ticket
from .play import HostPlay


def register_of(local: Local, standing: Standing, door: Door, now: float) -> Register:
    """What an heir must know of the guests. Reservations count from `now`."""
    session = local.session
    known = [(key, ticket) for key, ticket in door.tickets.items() if ticket.number is not None]
    known.sort(key=lambda entry: (entry[1].number not in session.members, -entry[1].reserved_until))
    own = Ticket(Allowance(limits.CALL_RATE, now), number=session.me, seats=session.seats)
    own.process = standing.process
    tickets = {standing.key: own} | dict(known[: limits.MAX_PEERS + limits.MAX_INHERITED_KEYS])
    return Register(
        matches=session.match + (local.match is None),
        locked=door.locked,
        last_number=door.last_number,
        claims=door.claims.unsettled(),
        kicked=tuple(islice(reversed(door.kicked), limits.MAX_INHERITED_KEYS))[::-1],
        keys=tuple(tickets),
        tickets=tuple(_described(ticket, now) for ticket in tickets.values()),
    )


def _described(ticket: Ticket, now: float) -> tuple[int, ...]:
    reserved_ms = round(1000 * max(ticket.reserved_until - now, 0))
    return ticket.number or 0, max(ticket.process, 0), reserved_ms, ticket.yields, *ticket.seats


def inherit_guests(local: Local, standing: Standing, door: Door) -> None:
    """The members stay members, for as long as a silent guest would. The former host's ticket is first."""
    assert standing.register
    register, received_at = standing.register
    session = local.session
    now = local.now
    door.locked = bool(register.locked)
    door.last_number = max(door.last_number, register.last_number)
    door.kicked = dict.fromkeys(register.kicked)
    for key, entry in zip(register.keys, register.tickets, strict=True):
        number, process, reserved_ms, yields = entry[:TICKET_FIELDS]
        ticket = Ticket(Allowance(limits.CALL_RATE, now), number=number, seats=entry[TICKET_FIELDS:])
        ticket.process = process
        ticket.reserved_until = received_at + reserved_ms / 1000 if reserved_ms else 0.0
        ticket.yields = bool(yields)
        if number in session.members:
            ticket.seats = session.members[number].seats
            ticket.reserved_until = now + limits.RESERVED_S
        elif key == register.keys[0] and not standing.term.handed_over:
            ticket.reserved_until = now + limits.RESERVED_S
            ticket.yields = True
        if number != session.me:
            door.tickets[key] = ticket
    door.awaited = {peer: now + local.options.timeout_s for peer in session.members if peer != session.me}


def inherit_match(local: Local, standing: Standing, match: Match) -> None:
    """The host is right by definition, so a new one first runs again all that was never compared."""
    replica = match.replica
    engine = match.engine
    assert isinstance(replica, Rollback) and match.outstanding
    engine.reopen(max(standing.held_to, replica.confirmed))
    match.outstanding.stand_up()
    if match.outstanding.checked_to < engine.origin.frame:
        start = match.outstanding.checked_to
        match.outstanding.on_ran(
            account_of(engine, standing.past, local.session.seats, start, replica.confirmed)
        )
    verifier = replica.verifier
    replica.verifier = None
    if verifier and verifier.agreed_state:
        verifier.abandon()
        before = engine.saved_at(replica.confirmed)
        engine.replace(verifier.agreed, verifier.agreed_state, agreed=verifier.agreed)
        if engine.saved_at(replica.confirmed) != before:
            local.stats.repairs += 1
            local.events.append(Repaired(local.session.host, replica.confirmed))


class Reception:
    """Greets the guests of a match that can migrate. One that has been in it keeps what it can."""

    def __init__(self, local: Local, standing: Standing, door: Door) -> None:
        self._local = local
        self._session = local.session
        self._standing = standing
        self._door = door

    def greet(self, now: float, guest: Guest, hello: Hello, play: HostPlay | None) -> None:
        door = self._door
        rejoin = guest.rejoin
        if rejoin and rejoin.reign != self._standing.term.reign:
            return  # it will hear of this reign, and call again
        ending = self._session.ending
        if ending and ending.reason is Reason.LEFT and self._standing.term.heirs:
            return  # it will hear of the successor
        if rejoin:
            self._recognise(guest, rejoin)
        number = guest.ticket.number
        if number in door.awaited and not (rejoin and len(guest.ticket.seats) == hello.seats):
            door.give_up_on(number, Reason.TIMED_OUT)  # its process has been started again
        if not door.admit(now, guest, hello):
            return
        if not rejoin or not self._can_go_on(guest, rejoin):
            door.welcome(guest)
        elif rejoin.has == HAS_MATCH:
            assert play
            guest.connection.tell(play.take_back(now, guest, rejoin))
        else:
            guest.connection.tell(Readmit(tuple(self._session.members)))
        guest.connection.tell(Reign(self._standing.term.encode()))
        door.introduce(guest, hello)
        if rejoin and play:
            if rejoin.match == self._session.match + 1:
                guest.commands_to = rejoin.commands_to
                guest.sits_out = self._session.match if rejoin.has == HAS_FINISHED else -1
            play.on_return(guest)

    def _recognise(self, guest: Guest, rejoin: Rejoin) -> None:
        """The former host may have died before it told its heirs of this guest."""
        door = self._door
        ticket = guest.ticket
        # Late inputs from when this peer was that one's guest must not pass for new ones.
        ticket.loads = rejoin.epoch + (rejoin.epoch == self._standing.epoch)
        taken = {self._session.me, *(other.number for other in door.tickets.values())}
        in_reach = rejoin.peer <= door.last_number + limits.MAX_PEERS
        if ticket.number is None and rejoin.peer not in taken and in_reach:
            member = self._session.members.get(rejoin.peer)
            ticket.number = rejoin.peer
            ticket.seats = (
                member.seats if member else tuple(sorted({*rejoin.seats} & {*self._session.free_seats()}))
            )
            if member:
                ticket.reserved_until = self._local.now + limits.RESERVED_S
            door.last_number = max(door.last_number, rejoin.peer)

    def _can_go_on(self, guest: Guest, rejoin: Rejoin) -> bool:
        if rejoin.has == HAS_NOTHING or (rejoin.peer, rejoin.seats) != (guest.number, guest.seats):
            return False
        if rejoin.has != HAS_MATCH:
            return True
        match = self._local.match
        if not match or self._session.stage is LOADING or rejoin.match != self._session.match + 1:
            return False
        origin = match.engine.origin
        oldest = max(origin.frame, match.replica.confirmed - limits.MAX_REJOIN_S * self._local.game.fps)
        return rejoin.origin == digest_of(origin) and oldest <= rejoin.frame <= match.engine.frontier
