"""`Succession`: when to vote and for whom, when to fork, and which term to follow."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from .. import limits
from ..authority.authority import Authority
from ..events import Reason
from ..local import Local
from ..match.replicas import Rollback
from ..session.stages import CONNECTING, ENDED, LOADING, LOBBY, Succeed
from ..uplink.uplink import Uplink
from ..wire.kinds import VOTE
from ..wire.migration import Reign
from ..wire.terms import Hint, Term, Vote, Voter, place
from .election import Election
from .estate import holding
from .hints import Hints
from .standby import Standby
from .standing import Standing

_PATIENCE = {LOBBY: 0.25, LOADING: 0.5}  # of the timeout: here a game may well stand still to load
_BEAT_S = 0.25  # between two votes while all is well
_BUSY_BEAT_S = 0.05
_GAP_S = 0.5  # between two updates, beyond which this peer's own absence explains a silence
_TURN_S = 1.0  # how long another voter's ballot is given before it is outbid
_STAGGER_S = 0.5  # for each rank
_YIELD_S = 0.4  # how long the heir that a leaving host has picked is given


class Succession:
    """`on_reign` is told when this peer must change its role or its host, and whether it keeps its match."""

    def __init__(self, local: Local, standing: Standing, on_reign: Callable[[bool], None]) -> None:
        self.standby = Standby(local, standing)
        self._hints = Hints(local, standing, self.standby)
        self._local = local
        self._session = local.session
        self._standing = standing
        self._on_reign = on_reign
        self._rank: int | None = None
        self._election: Election | None = None
        self._heard_at = local.now  # on a guest, from the host; on the host, from an heir that hears it
        self._host_is_leaving = False
        self._was_leaving = False
        self._ask_at = local.now
        self._updated_at = local.now
        self._update_at = local.now
        self._beat_at = local.now
        self._said: tuple[object, ...] = ()
        self._take_rank(standing.term.rank_of(standing.key, standing.process))

    # What this peer knows

    @property
    def _me(self) -> Voter:
        standing = self._standing
        return Voter(self._session.me or 0, standing.process, standing.key, standing.card)

    def _is_lost(self, now: float) -> bool:
        """A guest does not hear its host, or a host has no heir that hears it."""
        silence_s = now - self._heard_at
        if silence_s <= limits.HOST_SILENCE_S:
            return self._host_is_leaving
        share = _PATIENCE.get(self._session.stage, 0)
        return self._host_is_leaving or silence_s > share * self._local.options.timeout_s

    def _wants_another_host(self, now: float) -> bool:
        """A host that says that it hears no heir is as good as lost, though it is heard itself."""
        vote = self.standby.vote_of(now, self._standing.term.host)
        return self._is_lost(now) or bool(vote and vote.lost and vote.number == self._standing.term.number)

    def _holds(self) -> int:
        return holding(self._local, self._standing)

    def _is_fit(self) -> bool:
        """Whether this guest could be the host."""
        standing = self._standing
        replica = self._local.replica
        differs = isinstance(replica, Rollback) and replica.verifier and replica.verifier.differs
        briefed = standing.charter and standing.register and standing.card
        return bool(briefed and not differs and self._session.stage not in (CONNECTING, ENDED))

    def _other_votes(self, now: float) -> list[tuple[Voter, Vote]]:
        """What the other voters have said lately, in this term."""
        term = self._standing.term
        found = ((voter, self.standby.vote_of(now, voter)) for voter in term.voters)
        return [
            (who, vote)
            for who, vote in found
            if vote and vote.number == term.number and vote.branch == term.branch
        ]

    # Messages

    def receive(self, now: float, key: bytes, data: bytes) -> None:
        self.standby.admit(now, key)
        if data[0] != VOTE:
            self._hints.receive(key, Hint.decode(data))
            return
        vote = Vote.decode(data)
        self.standby.note(now, key, vote)
        rank = self._standing.term.rank_of(key, vote.process)
        if rank is not None and vote.term and self._should_follow(now, vote.term):
            self._enter(now, vote.term)
            rank = vote.term.rank_of(key, vote.process)
        term = self._standing.term
        if vote.number < term.number:
            self._tell(now, key, self._vote(now))
        if rank is None or vote.branch != term.branch:
            return
        if rank == 0 and vote.leaving and not self._host_is_leaving:
            self._host_is_leaving = True
            self._ask_at = now + _YIELD_S
        elif (rank == 0 and not vote.leaving) or (self._rank == 0 and not vote.lost):
            self._heard_at = now
        if self._election and vote.number == term.number and rank != self._rank:
            self._hear(now, self._election, rank, vote)

    def follow_the_host(self, now: float) -> None:
        """The host has told of its term on the control channel, ahead of whatever it has decided in it."""
        term = self._standing.announced
        self._standing.announced = None
        if term and term.has_reign_of(self._standing.term) and self._should_follow(now, term):
            self._enter(now, term)

    def _should_follow(self, now: float, term: Term) -> bool:
        """A fork is followed only by a peer whose own line is dead."""
        own = self._standing.term
        names_me = term.rank_of(self._standing.key, self._standing.process) == 0
        poses_as_me = term.host.key == self._standing.key or term.host.peer == self._session.me
        if term.number <= own.number or (poses_as_me and not names_me):
            return False
        if names_me:  # only a peer's own proposal can make it the host
            return self._election is not None and term == self._election.proposal
        return term.branch == own.branch or term.has_reign_of(own) or self._is_lost(now)

    def _hear(self, now: float, election: Election, rank: int, vote: Vote) -> None:
        """An heir gets a promise only if the host is lost, and it holds all that this voter owes."""
        deserted = self._session.stage is ENDED if self._rank == 0 else self._wants_another_host(now)
        before = election.promised
        election.hear(vote, willing=rank == 0 or (deserted and vote.holds >= self._standing.owes))
        if election.promised != before:
            self._standing.bound = True
            self._ask_at = now + _TURN_S + _STAGGER_S * (self._rank or 0)
        if election.chosen and self._should_follow(now, election.chosen):
            self._enter(now, election.chosen)
        elif vote.promised or vote.asks or vote.leaving:
            self._update_at = now

    def _vote(self, now: float) -> Vote:
        standing = self._standing
        term = standing.term
        vote = Vote(
            standing.process,
            term.number,
            term.branch,
            lost=self._is_lost(now),
            leaving=self._session.stage is ENDED,
            fit=self._is_fit(),
            linked=any(self.standby.vote_of(now, heir) for heir in term.heirs),
            holds=self._holds(),
            owes=standing.owes,
        )
        if not (election := self._election):
            return vote
        return vote._replace(
            asks=election.asks,
            promised=election.promised,
            accepted=election.accepted,
            proposal=election.proposal,
        )

    def _tell(self, now: float, key: bytes, vote: Vote) -> None:
        last = self.standby.last_vote(key)
        if not last or last.number < vote.number:
            vote = vote._replace(term=self._standing.term)
        self.standby.send(key, vote.encode())

    def _speak(self, now: float) -> None:
        """Tell the voters how this peer stands: at once if that has changed, and else on the beat."""
        standing = self._standing
        election = self._election
        lost = self._is_lost(now)
        leaving = self._session.stage is ENDED
        ballots = (election.asks, election.promised, election.accepted) if election else (0, 0, 0)
        news = standing.term.number, lost, leaving, self._is_fit(), ballots
        if news == self._said and now < self._beat_at:
            return
        self._said = news
        busy = lost or leaving or any(ballots)
        self._beat_at = now + (_BUSY_BEAT_S if busy else _BEAT_S) - 1e-3
        keys = dict.fromkeys(voter.key for voter in standing.term.voters)
        for key in self.standby.recent_keys(now) if self._rank is not None else ():
            last = self.standby.last_vote(key)
            if last and last.leaving:  # it waits to hear that it may go
                keys[key] = None
        vote = self._vote(now)
        for key in keys:
            if key != standing.key:
                self._tell(now, key, vote)

    # Time

    def update(self, now: float, role: Authority | Uplink) -> None:
        if self._standing.contacts:
            self._hints.send()
        if now < self._update_at and self._was_leaving == (self._session.stage is ENDED):
            return
        self._was_leaving = self._session.stage is ENDED
        self._update_at = now + _BUSY_BEAT_S - 1e-3
        self._heard_at = min(now, self._heard_at + max(now - self._updated_at - _GAP_S, 0))
        self._updated_at = now
        options = self._local.options
        hosts = isinstance(role, Authority)
        self.standby.survey(now, listens=hosts or (options.share_address and not options.states_hz))
        if not role.can_migrate:
            return
        if isinstance(role, Authority):
            self._as_host(now, role)
        else:
            self._as_guest(now, role)
        self._call(now)
        self._speak(now)

    def _call(self, now: float) -> None:
        """A guest that keeps its address to itself calls the heirs only when it has lost the host."""
        term = self._standing.term
        is_open = self._local.options.share_address or self._is_lost(now)
        voters = term.voters if is_open else (term.host,)
        self.standby.call(now, self._hints.partners() | {voter.key: voter.card for voter in voters})

    def _as_host(self, now: float, host: Authority) -> None:
        standing = self._standing
        term = standing.term
        assert host.heirs
        if self._session.stage is ENDED:
            self._hand_over(now, host)
            return
        voters = (self._me, *host.heirs.choose(now, self.standby))
        wanted = replace(term, number=term.number + 1, voters=voters, base=standing.owes)
        election = self._election
        if not election:
            self._heard_at = now
            if voters != term.voters:
                self._enter(now, wanted)
        elif now - self._heard_at > self._local.options.timeout_s:
            self._fork(now, standing.owes)
            for guest in host.door.guests:
                guest.connection.tell(Reign(standing.term.encode()))
        elif election.is_open:
            self._campaign(now, election, lambda vote: wanted)
        elif voters != term.voters and not self._is_lost(now):
            election.open_with(wanted)
            standing.bound = True

    def _hand_over(self, now: float, host: Authority) -> None:
        """The host has closed. It promises the heir that holds the most, which saves a round trip."""
        election = self._election
        if self._rank != 0:
            return
        if not election:
            host.say_goodbye()
        elif not election.promised or election.asks:
            assert host.heirs
            election.yield_to(host.heirs.best_rank(now, self.standby))
            self._standing.bound = True

    def _as_guest(self, now: float, uplink: Uplink) -> None:
        if uplink.host.received_bytes:
            self._heard_at = max(self._heard_at, uplink.host.heard_at)
        if not (election := self._election):
            return
        if not (self._wants_another_host(now) and self._is_fit()):
            election.asks = 0
            return
        options = self._local.options
        patience_s = options.timeout_s + options.reconnect_s + _STAGGER_S * (self._rank or 0)
        if now - self._heard_at > patience_s and all(vote.lost for _, vote in self._other_votes(now)):
            self._fork(now, self._holds())
        else:
            self._campaign(now, election, lambda vote: self._own_reign(now, vote))

    def _campaign(self, now: float, election: Election, proposal: Callable[[Vote], Term]) -> None:
        """Ask for a promise, and propose once there is one. An heir must hold all that its backer owes."""
        standing = self._standing
        holds = self._holds()
        votes = [vote for _, vote in self._other_votes(now)]
        backers = [vote for vote in votes if self._rank == 0 or holds >= max(vote.owes, standing.owes)]
        for vote in backers:
            if election.may_propose(vote):
                election.propose(vote, proposal(vote))
                standing.bound = True
                self._ask_at = now + _TURN_S
                return
        if not backers:
            election.asks = 0
        elif now >= self._ask_at and (not election.asks or election.is_outbid):
            election.ask()
            self._ask_at = now + _TURN_S

    def _own_reign(self, now: float, backer: Vote) -> Term:
        """The term in which this heir is the host. The other heir stays one, if it is there."""
        term = self._standing.term
        heirs = [who for who, vote in self._other_votes(now) if who != term.host and not vote.leaving]
        return replace(
            term,
            number=term.number + 1,
            voters=(self._me, *heirs),
            reign=term.number + 1,
            handed_over=self._host_is_leaving,
            base=max(self._standing.owes, backer.owes),
        )

    def _fork(self, now: float, where: int) -> None:
        """Go on without a majority. It skips a number, as the others may have chosen a term of that one."""
        term = self._standing.term
        forked = replace(
            term,
            number=term.number + 2,
            voters=(self._me,),
            branch=term.branch_for(self._me.peer),
            parent=term.branch,
            forked_at=where,
        )
        if self._rank != 0:
            forked = replace(forked, reign=forked.number, handed_over=0, base=0)
        self._enter(now, forked)

    # A new term

    def _take_rank(self, rank: int | None) -> None:
        self._rank = rank
        self._election = None if rank is None or not self._standing.term.heirs else Election(rank)

    def _enter(self, now: float, term: Term) -> None:
        local = self._local
        standing = self._standing
        before = standing.term
        had_a_vote = self._rank is not None
        keeps = term.continues(before, place(self._session.match, local.confirmed))
        is_new_reign = not term.has_reign_of(before)
        if self._rank == 0 and is_new_reign:
            local.orders.append(lambda transport: transport.resign())
        standing.enter(term)
        self._take_rank(term.rank_of(standing.key, standing.process))
        self._ask_at = self._update_at = now
        if is_new_reign or self._rank == 0:
            self._heard_at = now
        if is_new_reign:
            self._host_is_leaving = False
            self.standby.leave_the_inviter()
        self._call(now)
        if self._rank == 0:
            cards = [heir.card for heir in term.heirs]
            local.orders.append(lambda transport: transport.lead(cards))
        if had_a_vote:
            vote = self._vote(now)
            for key in self.standby.recent_keys(now):
                self._tell(now, key, vote)
        forked = term.branch != before.branch
        if self._session.stage is not ENDED and (is_new_reign or forked):
            reason = Reason.HOST_LEFT if term.handed_over else Reason.HOST_LOST
            self._session.apply(Succeed(term.host.peer, forked, reason))
            if is_new_reign:
                self._on_reign(keeps)

    def holds_up_closing(self, now: float) -> bool:
        """A voter that leaves should stay until it has been replaced, and the host of that term knows."""
        term = self._standing.term
        if self._rank is not None:
            return bool(self._other_votes(now)) and self._election is not None
        vote = self.standby.vote_of(now, term.host)
        return vote is not None and vote.number < term.number
