"""One seat's inputs on their way to being final: what was heard, and what came too late for its frame."""

from __future__ import annotations

from collections import deque

from ...sim.schema.inputs import NEUTRAL, Input
from ..limits import MAX_WAITING_COMMANDS


class Feed:
    """A tap or a command that misses its frame moves to the next open one."""

    def __init__(self, kind: type[Input], start: int) -> None:
        self._kind = kind
        self.heard_to = start  # short of the final inputs where those were substituted
        self.commands_heard = 0
        self.latched = NEUTRAL  # the newest held values, with every tap that no frame has taken
        self.waiting: deque[bytes] = deque()

    @property
    def pending(self) -> bool:
        return bool(self.waiting or self.latched & ~self._kind._held)

    def latch(self, code: int, times: int = 1) -> None:
        """Take a pad that has no frame of its own."""
        if code >> self._kind._bits:
            code, _, commands = self._kind._split(code)
            if len(self.waiting) + times * len(commands) > MAX_WAITING_COMMANDS:
                raise OverflowError(f"over {MAX_WAITING_COMMANDS} commands are waiting for a frame")
            self.waiting.extend(commands * times)
            self.commands_heard += times * len(commands)
        self.latched = code | self.latched & ~self._kind._held

    def take(self) -> int:
        """The code for one frame."""
        code = self.latched
        self.latched &= self._kind._held
        if self.waiting:
            return self._kind._with_extras(code, self._kind._take_commands(self.waiting))
        return code

    def hear(self, code: int, end: int, final_to: int) -> list[tuple[int, int]]:
        """Take a run from the seat's owner. Gives the codes that are now final, each with its end."""
        final = []
        if final_to > self.heard_to < end:
            late = min(end, final_to) - self.heard_to
            self.latch(code, late)
            self.heard_to += late
        while self.pending and self.heard_to < end:
            self.latch(code)
            self.heard_to += 1
            final.append((self.take(), self.heard_to))
        if self.heard_to < end:
            if code >> self._kind._bits:
                self.commands_heard += (end - self.heard_to) * len(self._kind._split(code)[2])
            self.latched = code & self._kind._held
            self.heard_to = end
            final.append((code, end))
        return final
