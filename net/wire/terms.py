"""Terms, and the two messages that pass between any peers of a match that can migrate: votes and hints."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from ...sim.codec import Malformed, Reader, varint, varints, write
from .. import limits
from .kinds import HINT, VOTE

_FRAME_BITS = 42
OVER = (1 << _FRAME_BITS) - 1  # stands for the frame of a match that has finished
_PEER_BITS = 20


def place(match: int, frame: int) -> int:
    """One number for how far a log reaches. Any frame of a later match is further."""
    return (match + 1) << _FRAME_BITS | frame


def frame_in(match: int, where: int) -> int:
    """How many frames of this match lie before a place."""
    return min(max(where - place(match, 0), 0), OVER)


class Voter(NamedTuple):
    peer: int
    process: int  # a restarted program has the same key, but has forgotten what it promised
    key: bytes
    card: bytes


@dataclass(frozen=True, kw_only=True)
class Term:
    """Who the host and its heirs are. A *reign* is a row of terms with one host."""

    number: int
    voters: tuple[Voter, ...]  # the host, and then its heirs
    reign: int = 0  # the number of the reign's first term
    handed_over: int = 0  # 1 if the reign began with the former host's goodbye
    base: int = 0  # the place up to which earlier terms may have confirmed frames
    branch: int = 0  # it changes with each fork
    parent: int = 0  # the branch from which this one forked
    forked_at: int = 0  # the place up to which the two have the same inputs

    @property
    def host(self) -> Voter:
        return self.voters[0]

    @property
    def heirs(self) -> tuple[Voter, ...]:
        return self.voters[1:]

    @property
    def fork(self) -> int:
        """The number of the first term that is not part of this branch's past, or 0 before any fork."""
        return self.branch >> _PEER_BITS

    def rank_of(self, key: bytes, process: int) -> int | None:
        """0 for the host, 1 or 2 for an heir, and None for a peer without a vote."""
        for rank, voter in enumerate(self.voters):
            if voter.key == key and voter.process == process:
                return rank
        return None

    def has_reign_of(self, other: Term) -> bool:
        return self.reign == other.reign and self.host.peer == other.host.peer

    def branch_for(self, peer: int) -> int:
        """The name of the branch that this peer would begin by forking now."""
        return (self.number + 1) << _PEER_BITS | peer % (1 << _PEER_BITS)

    def continues(self, earlier: Term, confirmed: int) -> bool:
        """Whether this term's log holds what a peer has confirmed in an earlier one, up to this place."""
        if self.branch == earlier.branch or self.has_reign_of(earlier):
            return True
        before_the_fork = self.parent == earlier.branch and earlier.number < self.fork
        return before_the_fork and confirmed <= self.forked_at

    def encode(self) -> bytes:
        numbers = self.number, self.reign, self.handed_over, self.base, self.branch, self.parent
        return write((*numbers, self.forked_at)) + write(self.voters)

    @staticmethod
    def decode(data: bytes) -> Term:
        reader = Reader(data)
        numbers = reader.read(tuple[int, ...])
        voters = []
        for _ in range(min(reader.number(), 1 + limits.MAX_HEIRS)):
            if reader.number() != len(Voter._fields):
                raise Malformed("a malformed voter")
            voters.append(Voter(reader.number(), reader.number(), reader.read(bytes), reader.read(bytes)))
        too_long = any(max(len(voter.key), len(voter.card)) > limits.MAX_CARD_BYTES for voter in voters)
        distinct = len({voter.key for voter in voters}) == len(voters)
        if len(numbers) != 7 or numbers[0] >> 32 or not voters or too_long or not distinct or reader.rest():
            raise Malformed("a malformed term")
        number, reign, handed_over, base, branch, parent, forked_at = numbers
        return Term(
            number=number,
            voters=tuple(voters),
            reign=reign,
            handed_over=handed_over,
            base=base,
            branch=branch,
            parent=parent,
            forked_at=forked_at,
        )


class Vote(NamedTuple):
    """All that a peer has to say about the succession. Any later vote makes up for a lost one."""

    process: int
    number: int  # of its term
    branch: int
    lost: int = 0  # 1 if it does not hear the host
    leaving: int = 0
    fit: int = 0  # 1 if it could be the host
    linked: int = 0  # 1 if it hears the other heir
    holds: int = 0  # the place that its log reaches
    owes: int = 0  # the place up to which frames may have been confirmed on its word
    asks: int = 0  # the ballot for which it wants a promise
    promised: int = 0
    accepted: int = 0
    proposal: Term | None = None  # the next term, as accepted with that ballot
    term: Term | None = None  # its own, for a receiver that may not know it

    def encode(self) -> bytes:
        terms = (term.encode() if term else b"" for term in (self.proposal, self.term))
        return b"".join([*map(varint, (VOTE, *self[:-2])), *map(write, terms)])

    @staticmethod
    def decode(data: bytes) -> Vote:
        reader = Reader(data[1:])
        numbers = [reader.number() for _ in Vote._fields[:-2]]
        terms = [Term.decode(raw) if (raw := reader.read(bytes)) else None for _ in range(2)]
        vote = Vote._make([*numbers, *terms])
        follows = vote.proposal.number == vote.number + 1 if vote.proposal else not vote.accepted
        if (
            reader.rest()
            or not follows
            or max(vote.asks, vote.promised) >> 32
            or vote.accepted > vote.promised
        ):
            raise Malformed("a malformed vote")
        return vote


class Hint(NamedTuple):
    """A guest's newest inputs, sent straight to another guest."""

    match: int
    end: int  # the frame after the last
    codes: list[int]  # frame after frame, one for each of its seats

    def encode(self) -> bytes:
        return b"".join(map(varint, (HINT, self.match, self.end, *self.codes)))

    @staticmethod
    def decode(data: bytes) -> Hint:
        numbers = varints(data)
        if len(numbers) < 4:
            raise Malformed("a malformed hint")
        return Hint(numbers[1], numbers[2], numbers[3:])
