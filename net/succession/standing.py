"""`Standing`: what a peer of a match that can migrate holds, and what it has given its word for."""

from __future__ import annotations

from ..match.match import Match
from ..match.outstanding import Outstanding
from ..options import MatchOptions
from ..transports.transport import HOST_KEY
from ..wire.migration import Contact, Ran, Register
from ..wire.terms import Term, frame_in, place


class Standing:
    """It is kept in `Local`, where the exchange of inputs and the vote both reach it.

    A frame is *safe* once the host and one heir hold it, and only safe frames are confirmed. So whoever
    succeeds the host must hold all that the host has called safe, or that an heir has acknowledged.
    """

    def __init__(self, term: Term, key: bytes, serial: int) -> None:
        self.term = term
        self.owes = term.base  # the place up to which frames may have been confirmed on this peer's word
        self.bound = False  # it has promised in a vote, so it must come to owe no more
        # Of the match that was loaded last.
        self.held_to = 0  # this peer has the host's inputs before this frame
        self.safe_to = 0
        self.outstanding: Outstanding | None = None
        self.past: Ran | None = None  # the commands of all seats before this peer's history
        self._match: Match | None = None
        self._number = -1
        # For a guest's next connection.
        self.host_key = HOST_KEY
        self.serial = serial
        self.epoch = 0
        # What the host has handed to a guest.
        self.announced: Term | None = None  # until this peer has followed it
        self.charter: MatchOptions | None = None
        self.register: tuple[Register, float] | None = None  # with when it came
        self.contacts: dict[int, Contact] = {}
        # How other peers know this one.
        self.key = key
        self.card = b""

    @property
    def process(self) -> int:
        return self.serial & 0xFFFFFFFF

    def open(self, match: Match, number: int, fresh: Outstanding) -> None:
        """A match is loaded. Commands outlive another loading of the same one."""
        if number != self._number or not self.outstanding:
            self.outstanding = fresh
        match.outstanding = self.outstanding
        self._match = match
        self._number = number
        self.past = None
        self.held_to = self.safe_to = match.engine.frame
        match.engine.confirm_at_most(self.safe_to)

    def vouch(self, frame: int) -> int:
        """This peer holds the inputs before this frame. Gives how far it may say so."""
        assert self._match
        self.held_to = frame
        start = self._match.engine.origin.frame
        if not self.bound and frame > start:
            self.owes = max(self.owes, place(self._number, frame))
        return min(frame, max(frame_in(self._number, self.owes), start))

    def secure(self, frame: int) -> None:
        """The frames before this one are safe."""
        assert self._match
        if frame > self.safe_to:
            self.safe_to = frame
            self._match.engine.confirm_at_most(frame)

    def _kept_to(self, term: Term) -> int:
        """The frame before which the next term's log is known to be this one's."""
        follows = term.number == self.term.number + 1 and term.branch == self.term.branch
        return frame_in(self._number, term.base) if follows else 0

    def enter(self, term: Term) -> None:
        """A new term releases every promise. A new host may replace whatever was not confirmed."""
        if term.has_reign_of(self.term):
            self.owes = max(self.owes, term.base)
        else:
            self.owes = term.base
            self.host_key = term.host.key
            self.contacts.clear()
            if self._match:
                self.safe_to = self._match.replica.confirmed
                self._match.engine.confirm_at_most(self.safe_to)
                if term.rank_of(self.key, self.process) != 0:
                    self.held_to = max(self.safe_to, min(self.held_to, self._kept_to(term)))
        self.term = term
        self.bound = False
