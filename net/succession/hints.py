"""`Hints`: inputs that go straight from guest to guest. They improve a prediction, and do nothing else."""

from __future__ import annotations

from collections import deque
from dataclasses import dataclass, field

from ...sim.codec import Malformed
from .. import limits
from ..local import Local
from ..match.match import NO_END, Match
from ..match.replicas import Rollback
from ..wire.terms import Hint
from .standby import Standby
from .standing import Standing

_FRAMES = 4  # in each hint, so that the next makes up for a lost one
_MAX_LEAD_FRAMES = 16  # an input with a longer delay needs no hint
_MAX_DOUBT = 15  # a wrong hint adds one
_RIGHT_SHARE = 0.25  # of that, which a right one takes away


@dataclass
class _Source:
    """One guest's hints in one match."""

    heard_to: int = 0
    doubt: float = 0.0
    unchecked: deque[tuple[int, int, int]] = field(default_factory=deque)  # frame, seat and code


class Hints:
    def __init__(self, local: Local, standing: Standing, standby: Standby) -> None:
        self._local = local
        self._session = local.session
        self._standing = standing
        self._standby = standby
        self._fields = (1 << local.game._coded._bits) - 1  # commands are left out
        self._match: Match | None = None
        self._sources: dict[int, _Source] = {}
        self._sent_to = 0

    def partners(self) -> dict[bytes, bytes]:
        """The cards of the guests to swap hints with, by key."""
        session = self._session
        contacts = self._standing.contacts
        if session.me not in contacts:
            return {}
        return {one.key: one.card for peer, one in contacts.items() if peer in session.members}

    def _current(self) -> Match | None:
        match = self._local.match
        if match is not self._match:
            self._match = match
            self._sources = {}
        return match if match and self._session.in_match and isinstance(match.replica, Rollback) else None

    def send(self) -> None:
        """Pass on this peer's inputs, if it has stamped new ones."""
        match = self._current()
        if not match or match.stamped_to in (self._sent_to, NO_END):
            return
        end = self._sent_to = match.stamped_to
        frames = range(max(end - _FRAMES, match.seated_at), end)
        seats = self._session.seats
        codes = [match.engine.code(seat, frame) & self._fields for frame in frames for seat in seats]
        if codes and all(codes):
            data = Hint(self._session.match, end, codes).encode()
            for key in self.partners():
                if key in self._standby.direct:
                    self._standby.send(key, data)

    def receive(self, key: bytes, hint: Hint) -> None:
        session = self._session
        match = self._current()
        peer = next((peer for peer, one in self._standing.contacts.items() if one.key == key), None)
        if not match or hint.match != session.match or peer not in session.members or peer == session.me:
            return
        seats = session.members[peer].seats
        if not seats or len(hint.codes) % len(seats) or len(hint.codes) > _FRAMES * len(seats):
            raise Malformed("a hint for other seats than its sender's")
        if hint.end > min(match.due, match.engine.frontier + limits.MAX_AHEAD) + _MAX_LEAD_FRAMES:
            return
        for code in hint.codes:
            self._check(match, code)
        source = self._sources.setdefault(peer, _Source())
        self._judge(match, source)
        first = hint.end - len(hint.codes) // len(seats)
        for at, code in enumerate(hint.codes):
            frame = first + at // len(seats)
            seat = seats[at % len(seats)]
            if frame >= max(source.heard_to, match.engine.final_to[seat]) and seat not in session.seats:
                source.unchecked.append((frame, seat, code))
                if source.doubt < _MAX_DOUBT:
                    match.engine.put(seat, frame, code, False)
        source.heard_to = max(source.heard_to, hint.end)

    def _check(self, match: Match, code: int) -> None:
        if not 0 < code <= self._fields:
            raise Malformed("a hint that empties a seat, or holds commands")
        try:
            match.engine.check_code(code)
        except ValueError as error:
            raise Malformed(str(error)) from None

    def _judge(self, match: Match, source: _Source) -> None:
        """Hints that often differ from the final inputs are not used, until they have been right again."""
        engine = match.engine
        while source.unchecked and source.unchecked[0][0] < engine.final_to[source.unchecked[0][1]]:
            frame, seat, code = source.unchecked.popleft()
            if engine.code(seat, frame) & self._fields == code:
                source.doubt = max(source.doubt - _RIGHT_SHARE, 0)
            else:
                source.doubt = min(source.doubt + 1, 2 * _MAX_DOUBT)
