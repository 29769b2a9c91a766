"""This peer's inputs and commands, until they are confirmed. Only a match that can migrate keeps them."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Iterator, Sequence

from xxhash import xxh32_intdigest

from ...rollback.engine import Engine
from ...sim.codec import Malformed
from ...sim.schema.inputs import Input
from ..limits import MAX_TOLD_COMMANDS
from ..wire.migration import Ran
from .pads import Pads


def commands_run(engine: Engine, seats: Sequence[int], start: int, end: int) -> Iterator[tuple[int, ...]]:
    """The commands of some seats on these frames: each one's frame, its place in `seats`, and its digest."""
    kind = engine.game._coded
    for frame in range(start, end):
        for at, seat in enumerate(seats):
            code = engine.code(seat, frame)
            if code >> kind._bits:
                yield from ((frame, at, xxh32_intdigest(command)) for command in kind._split(code)[2])


def account_of(engine: Engine, past: Ran | None, seats: Sequence[int], start: int, end: int) -> Ran:
    """The commands of these seats, as far back toward `start` as this peer knows and a message holds.

    `past` has those of all seats before this peer's history begins.
    """
    origin = engine.origin.frame
    start = max(start, past.start if past else origin)
    found = [
        (frame, seats.index(seat), digest)
        for frame, seat, digest in (past.commands if past else ())
        if seat in seats and start <= frame < origin
    ]
    commands: list[tuple[int, ...]] = [*found, *commands_run(engine, seats, max(start, origin), end)]
    if len(commands) > MAX_TOLD_COMMANDS:
        start = commands[-MAX_TOLD_COMMANDS - 1][0] + 1
    return Ran(start, end, tuple(entry for entry in commands if entry[0] >= start))


class Outstanding:
    """A host's word that it has heard a command dies with the host, so only the confirmed log counts.

    While this peer is without its seats, and until the frames before its return are confirmed, commands are
    held back. Those that have not run by then never will, and are given again.
    """

    def __init__(self, kind: type[Input], pads: Pads, frame: int) -> None:
        self.checked_to = frame
        self._kind = kind
        self._pads = pads
        self._sent: list[deque[bytes]] = [deque() for _ in pads.feeds]
        self._held: list[list[bytes]] = [[] for _ in pads.feeds]
        self._stamped: deque[tuple[int, int, int]] = deque()  # frame, place among the seats, and fields
        self._held_to: float | None = None  # the frame that must be confirmed first

    def screen(self, frame: int, at: int, code: int) -> int:
        """Note one of this peer's inputs, and give the input to send."""
        fields, _, commands = self._kind._split(code)
        self._stamped.append((frame, at, fields))
        if self._held_to is None:
            self._sent[at].extend(commands)
            return code
        self._held[at] += commands
        return fields

    def stamped_from(self, frame: int) -> list[tuple[int, int, int]]:
        """The inputs from this frame on, without their commands."""
        return [entry for entry in self._stamped if entry[0] >= frame]

    def forget_from(self, frame: int) -> None:
        """These frames will be stamped anew."""
        self._stamped = deque(entry for entry in self._stamped if entry[0] < frame)

    def stand_up(self) -> None:
        self._held_to = math.inf

    def sit_down(self, frame: int) -> None:
        if self._held_to is not None:
            self._held_to = frame

    def write_off(self) -> None:
        """Nobody can tell whether the commands that were sent have run. None may run twice."""
        for sent in self._sent:
            sent.clear()

    def check(self, engine: Engine, seats: Sequence[int], confirmed: int) -> None:
        """Go through the newly confirmed frames, if this peer has their inputs."""
        while self._stamped and self._stamped[0][0] < confirmed:
            self._stamped.popleft()
        if not any(self._sent):
            self.checked_to = max(self.checked_to, confirmed)
        elif engine.origin.frame <= self.checked_to < confirmed:
            for _, at, digest in commands_run(engine, seats, self.checked_to, confirmed):
                self._strike(at, digest)
            self.checked_to = confirmed
        if self._held_to is not None and (self.checked_to >= self._held_to or self._is_clear()):
            self._give_again()

    def _is_clear(self) -> bool:
        return self._held_to != math.inf and not any(self._sent)

    def on_ran(self, ran: Ran) -> None:
        if any(entry[1] >= len(self._sent) for entry in ran.commands):
            raise Malformed("commands of a seat that this peer does not play")
        if ran.start > self.checked_to:
            self.write_off()
        for frame, at, digest in ran.commands:
            if frame >= self.checked_to:
                self._strike(at, digest)
        self.checked_to = max(self.checked_to, ran.end)

    def _strike(self, at: int, digest: int) -> None:
        """Commands run in order. Any other on this seat is a bot's, or another player's."""
        sent = self._sent[at]
        if sent and xxh32_intdigest(sent[0]) == digest:
            sent.popleft()

    def _give_again(self) -> None:
        self._held_to = None
        for feed, sent, held in zip(self._pads.feeds, self._sent, self._held, strict=True):
            feed.waiting.extendleft(reversed([*sent, *held]))
            sent.clear()
            held.clear()
