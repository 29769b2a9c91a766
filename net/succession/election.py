"""`Election`: one voter's part in choosing the next term, by single-decree Paxos."""

from __future__ import annotations

from ..wire.terms import Term, Vote

_RANKS = 3
_OPENING = _RANKS  # the lowest ballot. It is the host's, and needs no promise, as nothing can precede it


def _slot(rank: int) -> int:
    """In each round the first heir has the highest ballot, then the second, and then the host."""
    return -rank % _RANKS


class Election:
    """There are two or three voters, so any two are a majority. It has no clock, and sends nothing.

    A voter asks for a promise on a ballot of its own. With one other voter's promise it proposes, which is
    to accept first. The first other voter to accept too knows that the proposal is chosen.
    """

    def __init__(self, rank: int) -> None:
        self.asks = 0
        self.promised = 0
        self.accepted = 0
        self.proposal: Term | None = None
        self.chosen: Term | None = None
        self._rank = rank
        self._highest = 0  # of the ballots that anyone is known to have promised

    @property
    def is_open(self) -> bool:
        """Whether some voter has promised, and is therefore bound until a term is chosen."""
        return bool(self._highest)

    @property
    def is_outbid(self) -> bool:
        return self._highest > self.asks

    def _next_ballot(self, rank: int) -> int:
        ballot = self._highest - self._highest % _RANKS + _slot(rank)
        while ballot <= max(self._highest, _OPENING):
            ballot += _RANKS
        return ballot

    def _promise(self, ballot: int) -> None:
        self.promised = ballot
        self._highest = max(self._highest, ballot)

    def _accept(self, ballot: int, proposal: Term) -> None:
        self._promise(ballot)
        self.accepted = ballot
        self.proposal = proposal

    def ask(self) -> None:
        """Asking binds nobody, so a voter that is merely cut off disturbs nothing."""
        self.asks = self._next_ballot(self._rank)

    def open_with(self, proposal: Term) -> None:
        """The host proposes at once, if nobody has promised yet."""
        assert self._rank == 0 and not self.is_open
        self.asks = _OPENING
        self._accept(_OPENING, proposal)

    def yield_to(self, rank: int) -> None:
        """Promise another voter's next ballot before it has asked."""
        self.asks = 0
        self._promise(self._next_ballot(rank))

    def hear(self, vote: Vote, *, willing: bool) -> None:
        """Take another voter's vote. Only a voter that is `willing` gives the promise that it asks for."""
        self._highest = max(self._highest, vote.promised)
        if vote.proposal and (vote.accepted >= self.promised or vote.accepted == self.accepted):
            self.chosen = vote.proposal
        elif willing and vote.asks > max(self.promised, self.asks):
            self.asks = 0
            self._promise(vote.asks)

    def may_propose(self, vote: Vote) -> bool:
        """Whether that vote promises a ballot that is this voter's to use."""
        ballot = vote.promised
        return ballot % _RANKS == _slot(self._rank) and ballot >= self.promised and ballot > self.accepted

    def propose(self, vote: Vote, own: Term) -> None:
        """A proposal that either of the two has accepted may be chosen already, so the newest one stands."""
        assert self.may_propose(vote)
        earlier = vote.proposal if vote.accepted > self.accepted else self.proposal
        self.asks = vote.promised
        self._accept(vote.promised, earlier or own)
