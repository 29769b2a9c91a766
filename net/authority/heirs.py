"""`Heirs`: which guests the host wants as its heirs, and what it tells them so that they can take over."""

from __future__ import annotations

from dataclasses import dataclass, field

from .. import limits
from ..events import NoHeir, Reason
from ..local import Local
from ..match.outstanding import account_of
from ..options import MatchOptions
from ..succession.estate import charter_of
from ..succession.standby import Standby
from ..succession.standing import Standing
from ..wire.migration import Contact, Register
from ..wire.terms import Voter
from .door import Door
from .guests import Guest
from .inheritance import register_of

_BEHIND_S = 1.0  # besides a round trip
_SETTLE_S = 2.0  # how long the start of a match waits for heirs, besides some round trips
_WARN_S = 5.0
_RAN_S = 0.25


@dataclass
class _Told:
    """What one guest has been sent."""

    charter: bool = False
    register: Register | None = None
    contacts: dict[int, Contact] = field(default_factory=dict)
    match: int = -1  # in which it was last told of its commands


class Heirs:
    def __init__(self, local: Local, standing: Standing, door: Door, options: MatchOptions) -> None:
        self._local = local
        self._session = local.session
        self._standing = standing
        self._door = door
        self._options = options
        self._born = local.now
        self._told: dict[Guest, _Told] = {}
        self._grew_at = local.now  # when a guest last came
        self._well_at = local.now  # when an heir last could have taken over
        self._warned = False
        self._ran_at = local.now

    def is_settled(self, now: float) -> bool:
        """Whether a match may begin: it has the heirs that it can have, or has waited for them."""
        possible = sum(not guest.states_hz for guest in self._door.guests)
        if len(self._standing.term.heirs) >= min(possible, limits.MAX_HEIRS):
            return True
        return now > self._grew_at + _SETTLE_S + 4 * self._local.stats.rtt_ms / 1000

    def choose(self, now: float, standby: Standby) -> list[Voter]:
        """The heirs for the next term. One that is in trouble stays until there is a better one."""
        self._note_comings_and_goings(now, standby)
        term = self._standing.term
        here = {guest.connection.key: guest for guest in self._door.guests}
        sitting = [heir for heir in term.heirs if self._is_member(now, standby, heir, here.get(heir.key))]
        able = [guest for guest in self._door.guests if self._is_able(now, standby, guest)]
        able.sort(key=lambda guest: (self._rank(guest), not guest.seats, guest.connection.rtt_s))
        self._brief(now, able[: limits.MAX_HEIRS] + [here[heir.key] for heir in sitting if heir.key in here])
        heirs = [_voter(guest) for guest in able if self._is_fit(now, standby, guest)]
        heirs += [heir for heir in sitting if all(heir.key != other.key for other in heirs)]
        heirs = heirs[: limits.MAX_HEIRS]
        heirs.sort(key=lambda heir: term.rank_of(heir.key, heir.process) or len(term.voters))
        self._share_contacts()
        self._tell_of_commands(now)
        self._warn(now, standby)
        return heirs

    def best_rank(self, now: float, standby: Standby) -> int:
        """Of the heir that has acknowledged the most, and is still there."""
        heirs = self._standing.term.heirs
        acked = {
            guest.connection.key: guest.attendance.acked for guest in self._door.guests if guest.attendance
        }

        def merit(heir: Voter) -> tuple[bool, bool]:
            vote = standby.vote_of(now, heir)
            return bool(vote and vote.fit), acked.get(heir.key, 0) >= self._standing.safe_to

        return 1 + heirs.index(max(heirs, key=merit))

    def _note_comings_and_goings(self, now: float, standby: Standby) -> None:
        door = self._door
        if any(guest not in self._told for guest in door.guests):
            self._grew_at = now
        self._told = {guest: self._told.get(guest) or _Told() for guest in door.guests}
        for key, ticket in door.tickets.items() if door.awaited else ():
            vote = standby.last_vote(key)
            if ticket.number in door.awaited and vote and vote.leaving and vote.process == ticket.process:
                door.give_up_on(ticket.number, Reason.LEFT)  # its goodbye went to the former host

    def _rank(self, guest: Guest) -> int:
        term = self._standing.term
        return term.rank_of(guest.connection.key, guest.ticket.process) or len(term.voters)

    def _is_member(self, now: float, standby: Standby, heir: Voter, guest: Guest | None) -> bool:
        vote = standby.vote_of(now, heir)
        if vote and vote.leaving:
            return False
        return guest.ticket.process == heir.process if guest else heir.peer in self._door.awaited

    def _is_able(self, now: float, standby: Standby, guest: Guest) -> bool:
        """Whether a guest can be called, answers, and keeps up."""
        vote = standby.vote_of(now, _voter(guest))
        if not guest.card or guest.states_hz or not vote or vote.leaving or vote.lost:
            return False
        if (
            vote.branch != self._standing.term.branch
            or guest.connection.silence_s(now) > limits.HOST_SILENCE_S
        ):
            return False
        match = self._local.match
        if not match or not self._session.in_match:
            return True
        behind = (_BEHIND_S + guest.connection.rtt_s) * self._local.game.fps
        attendance = guest.attendance
        return bool(
            attendance and attendance.listening and attendance.acked >= match.engine.frontier - behind
        )

    @staticmethod
    def _is_fit(now: float, standby: Standby, guest: Guest) -> bool:
        vote = standby.vote_of(now, _voter(guest))
        return bool(vote and vote.fit)

    def _brief(self, now: float, guests: list[Guest]) -> None:
        if not guests:
            return
        # As reservations count from a fixed time here, this changes only when the register does.
        current = register_of(self._local, self._standing, self._door, self._born)
        for guest in guests:
            told = self._told[guest]
            if not told.charter:
                told.charter = True
                guest.connection.tell(
                    charter_of(self._options, begun=current.matches > 0 or self._session.in_match)
                )
            if told.register != current:
                told.register = current
                guest.connection.tell(register_of(self._local, self._standing, self._door, now), "Register")

    def _share_contacts(self) -> None:
        """The players that predict may send each other hints, unless they are too many."""
        players = [guest for guest in self._door.guests if guest.seats and guest.card and not guest.states_hz]
        if not self._session.window or not 1 < len(players) < limits.MAX_HINTING_PLAYERS:
            players = []
        contacts = {
            guest.number: Contact(guest.number, guest.connection.key, guest.card) for guest in players
        }
        for guest, told in self._told.items():
            wanted = contacts if guest.number in contacts else {}
            if told.contacts != wanted:
                for peer in sorted(told.contacts.keys() | wanted.keys()):
                    if told.contacts.get(peer) != wanted.get(peer):
                        guest.connection.tell(wanted.get(peer) or Contact(peer, b"", b""))
                told.contacts = wanted

    def _tell_of_commands(self, now: float) -> None:
        """A thin client never sees the inputs, and a guest that was sent a state has missed some."""
        match = self._local.match
        if not match or not self._local.game.input._commands or now < self._ran_at:
            return
        self._ran_at = now + _RAN_S
        end = match.replica.confirmed
        for guest, told in self._told.items():
            if not guest.attendance or not guest.seats:
                continue
            if told.match != self._session.match and guest.states_hz:
                is_back = told.match < 0 and guest.commands_to is not None
                guest.commands_to = guest.commands_to if is_back else max(guest.attendance.base_frame, 0)
            told.match = self._session.match
            if guest.commands_to is not None and guest.commands_to < end:
                past = self._standing.past
                guest.connection.tell(account_of(match.engine, past, guest.seats, guest.commands_to, end))
                guest.commands_to = end if guest.states_hz else None

    def _warn(self, now: float, standby: Standby) -> None:
        heirs = self._standing.term.heirs
        votes = [vote for heir in heirs if (vote := standby.vote_of(now, heir))]
        if self._door.guests and not heirs:
            cause = "every guest is a thin client, keeps its address to itself, or cannot keep up"
        elif len(votes) > 1 and not any(vote.linked for vote in votes):
            cause = f"peers {heirs[0].peer} and {heirs[1].peer} cannot reach each other; a relay would help"
        else:
            self._well_at = now
            self._warned = False
            return
        if not self._warned and now > self._well_at + _WARN_S:
            self._warned = True
            self._local.events.append(NoHeir(f"the match would not survive this host: {cause}"))


def _voter(guest: Guest) -> Voter:
    return Voter(guest.number, guest.ticket.process, guest.connection.key, guest.card)
