"""A guest's commands, until the host has heard them."""

from __future__ import annotations

from collections import deque

from ..match.feeds import Feed


class CommandsInFlight:
    """One seat's commands that the host may not have heard. It outlives a reconnection, but not a match."""

    def __init__(self) -> None:
        self.heard = 0  # how many the host is known to have
        self._unheard: deque[tuple[int, bytes]] = deque()  # each with its frame

    def add(self, frame: int, commands: list[bytes]) -> None:
        self._unheard.extend((frame, command) for command in commands)

    def acknowledge(self, frame: int) -> None:
        """The host has heard the inputs before this frame."""
        while self._unheard and self._unheard[0][0] < frame:
            self._unheard.popleft()
            self.heard += 1

    def send_again(self, heard: int, feed: Feed) -> None:
        """The host has heard this many in all. Put the others back, ahead of any that are newer."""
        missed = [command for _, command in self._unheard][max(heard - self.heard, 0) :]
        feed.waiting.extendleft(reversed(missed))
        self._unheard.clear()
        self.heard = heard
