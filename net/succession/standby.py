"""`Standby`: the links among the peers of a match besides each guest's connection to the host."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass

from ...sim.codec import Malformed
from .. import limits
from ..connection.rates import Allowance
from ..local import Local
from ..transports.transport import HOST_KEY, Transport
from ..wire.terms import Vote, Voter
from .standing import Standing

_RECENT_S = 1.5
_HANG_UP_S = 5.0
_FORGET_S = 60.0
_SURVEY_S = 1.0
_FIRST_SURVEY_S = 0.1  # until this peer has a card


@dataclass(slots=True)
class _Neighbour:
    rate: Allowance
    vote: Vote | None = None  # its last
    heard_at: float = -math.inf


class Standby:
    """It calls the peers that it is told to, and keeps the last vote of each that has spoken.

    Peers go by their own keys here, although a guest's transport knows its first host as HOST_KEY.
    """

    def __init__(self, local: Local, standing: Standing) -> None:
        self.direct: set[bytes] = set()  # the called peers that a direct path leads to
        self._local = local
        self._standing = standing
        self._neighbours: dict[bytes, _Neighbour] = {}
        self._calls: dict[bytes, bytes] = {}  # cards, by key
        self._inviter = standing.term.host.key if local.session.me != local.session.host else None
        self._first_host = standing.term.host.key  # its messages may still be on their way as HOST_KEY's
        self._survey_at = local.now

    def name_of(self, key: bytes) -> bytes:
        return key or self._first_host

    def leave_the_inviter(self) -> None:
        """The peer that the invite led to is no longer the host."""
        if self._inviter:
            self._inviter = None
            self._hang_up(HOST_KEY)

    def call(self, now: float, cards: Mapping[bytes, bytes]) -> None:
        """Call these keys. An earlier call lasts while its peer speaks, as that one may rely on it too."""
        wanted = {key: card for key, card in cards.items() if key not in (self._inviter, self._standing.key)}
        for key in [key for key in self._calls if key not in wanted]:
            known = self._neighbours.get(key)
            if known and now - known.heard_at < _HANG_UP_S:
                wanted[key] = self._calls[key]
            else:
                self._hang_up(key)
        for key, card in wanted.items():
            if self._calls.get(key) != card:
                self._dial(key, card)
        self._calls = wanted

    def _dial(self, key: bytes, card: bytes) -> None:
        self._local.orders.append(lambda transport: transport.call(key, card))

    def _hang_up(self, key: bytes) -> None:
        self._local.orders.append(lambda transport: transport.hang_up(key))

    def survey(self, now: float, *, listens: bool) -> None:
        """Now and then, ask the transport for this peer's card and for the paths to the others."""
        if now < self._survey_at:
            return
        standing = self._standing
        self._survey_at = now + (_FIRST_SURVEY_S if listens and not standing.card else _SURVEY_S)

        def ask(transport: Transport) -> None:
            if listens:
                standing.card = transport.listen()
            self.direct = {key for key in self._calls if transport.path(key) == "direct"}

        self._local.orders.append(ask)
        for key in [key for key, known in self._neighbours.items() if now - known.heard_at > _FORGET_S]:
            del self._neighbours[key]

    def admit(self, now: float, key: bytes) -> None:
        """Raise `Malformed` if that peer sends too much, or is one too many."""
        if key not in self._neighbours:
            if len(self._neighbours) >= 2 * limits.MAX_PEERS:
                del self._neighbours[min(self._neighbours, key=lambda old: self._neighbours[old].heard_at)]
            self._neighbours[key] = _Neighbour(Allowance(limits.STANDBY_RATE, now))
        if not self._neighbours[key].rate.take(now):
            raise Malformed("a peer sends too many votes or hints")

    def note(self, now: float, key: bytes, vote: Vote) -> None:
        known = self._neighbours[key]
        known.heard_at = now
        last = known.vote
        if not last or last.process != vote.process or _age(vote) >= _age(last):
            known.vote = vote

    def last_vote(self, key: bytes) -> Vote | None:
        known = self._neighbours.get(key)
        return known.vote if known else None

    def recent_vote(self, now: float, key: bytes) -> Vote | None:
        known = self._neighbours.get(key)
        return known.vote if known and now - known.heard_at < _RECENT_S else None

    def vote_of(self, now: float, voter: Voter) -> Vote | None:
        """What that voter has said lately, if it is still the same process."""
        vote = self.recent_vote(now, voter.key)
        return vote if vote and vote.process == voter.process else None

    def recent_keys(self, now: float) -> list[bytes]:
        return [key for key in self._neighbours if self.recent_vote(now, key)]

    def send(self, key: bytes, data: bytes) -> None:
        self._local.outbox.append((HOST_KEY if key == self._inviter else key, data, False))


def _age(vote: Vote) -> tuple[int, ...]:
    """These only rise, so they show a vote that another has overtaken on the way."""
    return vote.number, vote.promised, vote.accepted, vote.leaving
