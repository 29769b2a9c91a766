"""Every input of a match: the final ones, the provisional ones, and the guesses that were used."""

from __future__ import annotations

from ..sim.game import Game
from ..sim.log import packed_codes
from ..sim.schema.inputs import NEUTRAL

_GROWTH_FRAMES = 256


class Ledger:
    """Codes by frame and seat. It notices when one changes after a step has used it."""

    def __init__(self, game: Game, players: int, start: int) -> None:
        self.players = players
        self._held = game._coded._held
        self._shift = 1 - start
        self.final_to = [start] * players  # for each seat, the first frame that is not final
        self.frontier = start  # the first frame on which some seat is not final
        self.used_to = start  # steps have used the frames before this one
        self.changed: dict[int, int] = {}  # what those steps used, where that has since changed
        # One frame of neutral inputs comes first, for the first frame to be guessed from.
        self._codes = packed_codes(game)
        self._codes.extend([NEUTRAL] * players)
        self._room = start
        self._given: dict[int, bool] = {}  # inputs past their seat's `final_to`, and whether each is final

    def _grow(self, frame: int) -> None:
        more = frame + _GROWTH_FRAMES - self._room
        self._codes.extend([0] * (more * self.players))
        self._room += more

    def extend(self, seat: int, code: int, end: int) -> None:
        """Make this code final for a seat, from its first open frame up to `end`."""
        if end > self._room:
            self._grow(end)
        final_to = self.final_to
        codes = self._codes
        start = frame = final_to[seat]
        at = (frame + self._shift) * self.players + seat
        while frame < end:
            if frame < self.used_to and codes[at] != code:
                self.changed.setdefault(at, codes[at])
            codes[at] = code
            at += self.players
            frame += 1
        final_to[seat] = self._take_given(seat, start, end) if self._given else end
        if start == self.frontier:
            self.frontier = min(final_to)

    def _take_given(self, seat: int, start: int, end: int) -> int:
        """These frames have become final. Final inputs that came ahead of them follow on; gives their end."""
        for frame in range(start, end):
            self._given.pop((frame + self._shift) * self.players + seat, None)
        while self._given.get(at := (end + self._shift) * self.players + seat):
            del self._given[at]
            end += 1
        return end

    def is_final(self, seat: int, frame: int) -> bool:
        return frame < self.final_to[seat] or self._given.get(
            (frame + self._shift) * self.players + seat, False
        )

    def code(self, seat: int, frame: int) -> int:
        return self._codes[(frame + self._shift) * self.players + seat]

    def put(self, seat: int, frame: int, code: int, final: bool) -> None:
        """Set one input that is not final yet, in any order."""
        if final and frame == self.final_to[seat]:
            self.extend(seat, code, frame + 1)
            return
        if frame >= self._room:
            self._grow(frame)
        at = (frame + self._shift) * self.players + seat
        if frame < self.used_to and self._codes[at] != code:
            self.changed.setdefault(at, self._codes[at])
        self._codes[at] = code
        self._given[at] = final

    def reopen(self, frame: int) -> None:
        """No input from this frame on is final any more. Those that were known stay, as guesses."""
        self._given = dict.fromkeys(self._given, False)
        for seat, end in enumerate(self.final_to):
            for later in range(frame, end):
                self._given[(later + self._shift) * self.players + seat] = False
            self.final_to[seat] = min(end, frame)
        self.frontier = min(self.final_to)

    def drop_guesses(self, frame: int) -> None:
        """Forget the inputs from this frame on that were given and are not final."""
        first = (frame + self._shift) * self.players
        self._given = {at: final for at, final in self._given.items() if final or at < first}

    def take_wrong(self) -> int | None:
        """The first frame whose step used an input that has changed. The changes are then forgotten."""
        codes = self._codes
        wrong = [at for at, used in self.changed.items() if codes[at] != used]
        self.changed.clear()
        return min(wrong) // self.players - self._shift if wrong else None

    def row(self, frame: int) -> tuple[int, ...]:
        """A frame's codes. An unknown one is guessed: the held part of the one before it."""
        if frame >= self._room:
            self._grow(frame)
        players = self.players
        codes = self._codes
        at = start = (frame + self._shift) * players
        if frame >= self.frontier:
            for open_from in self.final_to:
                if frame >= open_from and at not in self._given:
                    codes[at] = codes[at - players] & self._held
                at += 1
        return tuple(codes[start : start + players])

    def span(self, start: int, end: int) -> list[int]:
        """The codes of some frames, one after another."""
        return list(self._codes[(start + self._shift) * self.players : (end + self._shift) * self.players])
