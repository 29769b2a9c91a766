"""Every input of a match: the final ones, the provisional ones, and the guesses that were used."""

from __future__ import annotations

from ..sim.inputs import NEUTRAL, Input
from ..sim.log import packed_codes

_GROWTH_FRAMES = 256


class Ledger:
    """Codes by frame and seat. It notices when one changes after a step has used it."""

    def __init__(self, pad: type[Input], players: int) -> None:
        self.players, self._held = players, pad._held
        self.final_to = [0] * players  # for each seat, the first frame that is not final
        self.frontier = 0  # the first frame on which some seat is not final
        self.used_to = 0  # steps have used the frames before this one
        self.changed: dict[int, int] = {}  # what those steps used, where that has since changed
        # One frame of neutral inputs comes first, for frame 0 to be guessed from.
        self._codes = packed_codes(pad)
        self._codes.extend([NEUTRAL] * players)
        self._room = 0
        self._given: dict[int, bool] = {}  # inputs past their seat's `final_to`, and whether each is final

    def _grow(self, frame: int) -> None:
        more = frame + _GROWTH_FRAMES - self._room
        self._codes.extend([0] * (more * self.players))
        self._room += more

    def extend(self, seat: int, code: int, end: int) -> None:
        """Make this code final for a seat, from its first open frame up to `end`."""
        if end > self._room:
            self._grow(end)
        players, codes, final_to = self.players, self._codes, self.final_to
        at, stop = (final_to[seat] + 1) * players + seat, (end + 1) * players
        while at < stop:
            if codes[at] != code:
                if at < (self.used_to + 1) * players:
                    self.changed.setdefault(at, codes[at])
                codes[at] = code
            if self._given:
                self._given.pop(at, None)
            at += players
        final_to[seat] = end
        self.frontier = min(final_to)

    def is_final(self, seat: int, frame: int) -> bool:
        return frame < self.final_to[seat] or self._given.get((frame + 1) * self.players + seat, False)

    def code(self, seat: int, frame: int) -> int:
        return self._codes[(frame + 1) * self.players + seat]

    def put(self, seat: int, frame: int, code: int, final: bool) -> None:
        """Set one input that is not final yet, in any order."""
        if frame >= self._room:
            self._grow(frame)
        at = (frame + 1) * self.players + seat
        if frame < self.used_to and self._codes[at] != code:
            self.changed.setdefault(at, self._codes[at])
        self._codes[at], self._given[at] = code, final
        while final and self.is_final(seat, frame := self.final_to[seat]):
            self.extend(seat, self.code(seat, frame), frame + 1)

    def take_wrong(self) -> int | None:
        """The first frame whose step used an input that has changed. The changes are then forgotten."""
        codes = self._codes
        wrong = [at for at, used in self.changed.items() if codes[at] != used]
        self.changed.clear()
        return min(wrong) // self.players - 1 if wrong else None

    def row(self, frame: int) -> tuple[int, ...]:
        """A frame's codes. An unknown one is guessed: the held part of the one before it."""
        if frame >= self._room:
            self._grow(frame)
        players, codes = self.players, self._codes
        at = start = (frame + 1) * players
        if frame >= self.frontier:
            for open_from in self.final_to:
                if frame >= open_from and at not in self._given:
                    codes[at] = codes[at - players] & self._held
                at += 1
        return tuple(codes[start : start + players])

    def span(self, start: int, end: int) -> list[int]:
        """The codes of some frames, one after another."""
        return list(self._codes[(start + 1) * self.players : (end + 1) * self.players])
