"""`Call`: this peer's wish to have a line to one other peer, for which it dials as often as it takes."""

from __future__ import annotations

import math

from ....sim.codec import Malformed
from ...limits import VISIT_S
from . import admission
from .admission import Answer, Entry, Knock, Spake, WrongCode
from .keys import Card, Keys
from .line import Line

_SILENT_S = 2.0  # after this long without an answer, the other side may have forgotten the line
_UNANSWERED_S = 2.5  # how long an attempt lasts that nobody answers; QUIC's own retries get ever rarer
_PAUSE_S = 0.5  # the least time between two attempts


class Call:
    """It begins with a `card`, or else with a `secret`. The card then comes with the first line.

    From then on only that peer is accepted, whoever else knows the code.
    """

    def __init__(self, key: bytes, keys: Keys, *, card: Card | None = None, secret: str = "") -> None:
        self.key = key
        self.card = card
        self.line: Line | None = None  # the open one
        self.attempt: Line | None = None  # one that is to become that
        self.wrong_code = False
        self._keys = keys
        self._secret = secret
        self._spare = None if card else Spake(secret, calling=True)  # made now, and not during an update
        self._knocked: Spake | None = None  # the exchange that the attempt has begun
        self._entered = False
        self._dialled_at = -math.inf

    def wants_to_dial(self, now: float, line: Line | None) -> bool:
        """`line` is the open one to that peer, whichever of the two has dialled it."""
        if self.attempt or self.wrong_code or now < self._dialled_at + _PAUSE_S:
            return False
        return not line or now - line.unanswered_since > _SILENT_S

    def begin(self, attempt: Line) -> None:
        self.attempt = attempt
        self._dialled_at = attempt.began_at
        self._knocked = None
        self._entered = False

    def let_go_of(self, line: Line) -> None:
        if self.line is line:
            self.line = None
        if self.attempt is line:
            self.attempt = None

    def is_kept_waiting(self, now: float) -> bool:
        """Whether the called peer has long left a knock unanswered, though it was there to hear it."""
        attempt = self.attempt
        return bool(attempt and self._knocked and now - attempt.began_at > _UNANSWERED_S)

    def attempt_is_over(self, now: float) -> bool:
        attempt = self.attempt
        assert attempt
        if attempt.heard_at > -math.inf:
            return self.wrong_code or now - attempt.began_at > VISIT_S
        line_is_back = self.line is not None and self.line.heard_at > attempt.began_at
        return line_is_back or now - attempt.began_at > _UNANSWERED_S

    def go_on(self, now: float) -> bool:
        """Take the attempt as far as it can go, and say whether the called peer has let this one in."""
        attempt = self.attempt
        assert attempt
        if self._entered:
            return bool(attempt.tunnel.own_messages)  # its whereabouts
        if not attempt.tunnel.established:
            return False
        if self.card:
            self._enter(
                now, attempt, admission.entry_by_card(self.card, self._keys, attempt.tunnel.fingerprint)
            )
        elif not self._knocked:
            self._knocked = self._spare or Spake(self._secret, calling=True)
            self._spare = None
            attempt.tell(Knock(self._knocked.message))
        elif answer := attempt.hear():
            self._on_answer(now, attempt, answer, self._knocked)
        return False

    def _on_answer(self, now: float, attempt: Line, answer: admission.Message, spake: Spake) -> None:
        if not isinstance(answer, Answer):
            raise Malformed("a knock has had another answer")
        try:
            entry = admission.entry_by_code(answer, spake, self._keys, attempt.tunnel.fingerprint)
        except WrongCode:
            self.wrong_code = True
        else:
            self._enter(now, attempt, entry)

    def _enter(self, now: float, attempt: Line, entry: Entry) -> None:
        self._entered = True
        attempt.tell(entry)
        attempt.paths.open(now, entry.probe_key)
