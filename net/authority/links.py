"""What the host knows of its guests' links, and the board on which it shows that to all of them."""

from __future__ import annotations

from collections.abc import Sequence

from ..local import Local
from ..wire.pings import Board, Row, milliseconds
from .guests import Guest

_BOARD_S = 0.5  # the least time between two boards


def _row(guest: Guest) -> Row:
    link = guest.connection
    return Row(guest.number, milliseconds(link.rtt_s), *link.report, link.sent_bytes, link.received_bytes)


class Links:
    def __init__(self, local: Local, guests: Sequence[Guest]) -> None:
        self._local = local
        self._guests = guests
        self._board = b""
        self._board_at = local.now

    def worst_rtt_s(self, but: Guest | None = None) -> float:
        """The round trip of the farthest player."""
        worst_s = 0.0
        for guest in self._guests:
            if guest.seats and guest is not but and guest.connection.rtt_s > worst_s:
                worst_s = guest.connection.rtt_s
        return worst_s

    def rows(self) -> list[Row]:
        return sorted(map(_row, self._guests))

    def board_for(self, now: float, guest: Guest) -> bytes:
        """The encoded board, unless this guest is not admitted or has only just had one."""
        if guest not in self._guests or now < guest.board_at:
            return b""
        guest.board_at = now + _BOARD_S
        if now >= self._board_at:
            self._board_at = now + _BOARD_S
            rows = self.rows() if len(self._guests) > 1 else []  # a guest knows its own link
            if self._local.game.hide:  # how much a guest sends or is sent says something of what it knows
                rows = [row._replace(sent_bytes=0, received_bytes=0) for row in rows]
            self._board = Board(self._local.pads.delay_frames, tuple(rows)).encode()
        return self._board
