"""`Reception`: the calls that have come in and are not trusted yet. It limits what strangers can cost."""

from __future__ import annotations

from dataclasses import dataclass

from ....sim.codec import Malformed
from ... import limits
from ...connection.rates import Allowance
from ..address import Address
from ..runs import Runs
from . import admission
from .admission import Entry, Knock, Spake
from .keys import Keys
from .line import Line
from .paths import Route
from .tunnel import Tunnel

_STEPS_PER_S = 40  # of SPAKE2, for a peer that is updated less often than that
_MAX_STEPS = 4  # in one update


@dataclass(slots=True)
class _Visit:
    origin: bytes  # a home, or a name in the room
    knock: Knock | None = None  # while it waits for its answer
    secret: bytes | None = None  # from that answer


class Reception:
    def __init__(self, now: float, keys: Keys) -> None:
        self.listening = False  # for callers with a card
        self.visits: dict[Line, _Visit] = {}
        self._keys = keys
        self._secret: str | None = None
        self._spare: Spake | None = None
        self._worked_at = now
        self._runs = Runs()
        self._guesses = Allowance(limits.GUESS_RATE, now)
        # Anyone can send to the port from a forged address, and that must not lock out the room.
        self._direct_calls = Allowance(limits.HANDSHAKE_RATE, now)
        self._relayed_calls = Allowance(limits.HANDSHAKE_RATE, now)

    def admit_by(self, secret: str | None) -> None:
        """Also let in whoever knows this secret, or with None stop doing so."""
        if secret != self._secret:
            self._secret = secret
            self._spare = None

    def answer(self, now: float, route: Route, first_packet: bytes) -> Line | None:
        """A line for a new call, unless there are too many."""
        direct = isinstance(route, Address)
        origin = route.home if isinstance(route, Address) else route
        if not self.listening or sum(v.origin == origin for v in self.visits.values()) >= limits.MAX_VISITS:
            return None
        if not (self._direct_calls if direct else self._relayed_calls).take(now):
            return None
        line = Line(now, Tunnel.answering(self._keys, first_packet), [route], calling=False)
        self.visits[line] = _Visit(origin)
        return line

    def go_on(self, line: Line) -> Entry | None:
        """The caller's entry, once it has made a good one. Anything out of place raises `Malformed`."""
        visit = self.visits[line]
        while message := line.hear():
            if isinstance(message, Knock) and self._secret and not (visit.knock or visit.secret):
                visit.knock = message
            elif isinstance(message, Entry) and not visit.knock:
                admission.check_entry(message, visit.secret or self._keys.password, self._keys)
                if visit.secret:
                    self._guesses.give_back()  # only wrong guesses count
                self._check_is_newest(message)
                return message
            else:
                raise Malformed("a caller has said something out of place")
        return None

    def _check_is_newest(self, entry: Entry) -> None:
        if not self._runs.admit(entry.public, entry.run):
            raise Malformed("a newer program has entered with this caller's identity")

    def work(self, now: float) -> None:
        """Do one slow step of SPAKE2, or a few if updates are rare and a crowd would wait too long."""
        steps = round((now - self._worked_at) * _STEPS_PER_S)
        self._worked_at = now
        if self._secret:
            for _ in range(max(1, min(steps, _MAX_STEPS))):
                self._step(now, self._secret)

    def _step(self, now: float, secret: str) -> None:
        if not self._spare:
            self._spare = Spake(secret, calling=False)
            return
        for line, visit in self.visits.items():
            if visit.knock and self._guesses.take(now):
                knock = visit.knock
                spake = self._spare
                visit.knock = self._spare = None
                try:
                    answer, visit.secret = admission.answer_to(knock, spake, self._keys)
                    line.tell(answer)
                except Malformed:
                    line.tunnel.broken = True
                return

    def overdue(self, now: float) -> list[Line]:
        """With the rate of handshakes, this bounds how many visits there are."""
        return [line for line in self.visits if now - line.began_at > limits.VISIT_S]
