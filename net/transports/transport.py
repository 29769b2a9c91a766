"""What a peer needs from the world outside: a clock, and a way to move messages."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Protocol

from ..events import Reason

HOST_KEY = b""  # what a guest calls its host


class Transport(Protocol):
    """Messages go to and come from keys. A guest's only key, the host's, is empty."""

    def now(self) -> float:
        """The time in seconds, which never goes back."""

    def send(self, messages: Sequence[tuple[bytes, bytes, bool]]) -> None:
        """Send each message to its key, on the control lane if so marked. It never blocks, and may drop."""

    def receive(self) -> Sequence[tuple[bytes, bytes]]:
        """The messages that have arrived, each after its sender's key."""

    def wait(self, timeout_s: float) -> None:
        """Return when a message may have arrived, or at the latest after this long."""

    def forget(self, key: bytes) -> None:
        """Let go of all that is kept for a guest that has gone. For HOST_KEY, hang up and dial anew."""

    def failure(self) -> tuple[Reason, str] | None:
        """Why no connection will be made, once that is known."""

    def close(self, serve: Callable[[], float | None]) -> None:
        """Call `serve` and wait for as long as it says, until it says None. Then let go of everything."""
