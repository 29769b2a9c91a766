"""What a peer needs from the world outside: a clock, and a way to move messages."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Literal, Protocol

from ..events import Reason

HOST_KEY = b""  # what a guest calls the peer that its invite led to
PathKind = Literal["direct", "relayed"]


class Transport(Protocol):
    """Messages go to and come from keys. A guest knows the peer that its invite led to as HOST_KEY."""

    @property
    def key(self) -> bytes:
        """What other peers call this one."""

    @property
    def invite(self) -> str | None:
        """The text that lets a newcomer join. It may change when the host does."""

    def now(self) -> float:
        """The time in seconds, which never goes back."""

    def send(self, messages: Sequence[tuple[bytes, bytes, bool]]) -> None:
        """Send each message to its key, on the control lane if so marked. It never blocks, and may drop."""

    def receive(self) -> Sequence[tuple[bytes, bytes]]:
        """The messages that have arrived, each after its sender's key."""

    def wait(self, timeout_s: float) -> None:
        """Return when a message may have arrived, or at the latest after this long."""

    def forget(self, key: bytes) -> None:
        """Let go of all that is kept for this key. If this peer calls it, hang up and dial anew."""

    def listen(self) -> bytes:
        """Accept calls from the other peers of the match, and give the *card* with which they can call.

        A card is empty while this peer cannot be called, and may change as addresses are learnt.
        """

    def call(self, key: bytes, card: bytes) -> None:
        """Dial that peer, and keep redialling. A bad card is ignored. Two peers may call each other."""

    def hang_up(self, key: bytes) -> None:
        """Stop calling that key, which may be HOST_KEY. If that peer calls too, it may have to dial anew."""

    def lead(self, heirs: Sequence[bytes]) -> None:
        """This peer is the host: the invite leads here, and the peers with these cards may take it over."""

    def resign(self) -> None:
        """This peer is no longer the host."""

    def path(self, key: bytes) -> PathKind | None:
        """How messages reach that key, or None while there is no connection."""

    def failure(self) -> tuple[Reason, str] | None:
        """Why no connection will be made, once that is known."""

    def close(self, serve: Callable[[], float | None]) -> None:
        """Call `serve` and wait for as long as it says, until it says None. Then let go of everything."""
