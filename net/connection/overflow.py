"""Inputs that do not fit the inputs message, such as large commands. They go as control messages."""

from __future__ import annotations

from collections.abc import Sequence

from .. import limits
from ..wire.streams import NO_INPUTS, Stream
from .connection import Connection

_STUCK_S = 1.0  # besides two round trips


class Overflow:
    """An inputs message repeats all that is unacknowledged, so it moves only so much in a round trip.

    The control channel sends each input once. `streams` are those of all the match's seats.
    """

    def __init__(self, connection: Connection, epoch: int, streams: Sequence[Stream]) -> None:
        self._connection = connection
        self._epoch = epoch
        self._streams = streams
        self._sent_to: dict[int, int] = {}  # by seat
        self._acked = -1
        self._acked_at = 0.0

    def divert(self, now: float, have: int, acked: int, streams: Sequence[Stream]) -> list[Stream]:
        """Send on what does not fit, and give the streams to put in the inputs message."""
        if acked > self._acked or now > self._acked_at + _STUCK_S + 2 * self._connection.rtt_s:
            if acked == self._acked:  # the other side could not take some, as in a pause
                self._sent_to.clear()
            self._acked = acked
            self._acked_at = now
        kept = []
        for stream in streams:
            fits = stream.fits(acked)
            if not fits:
                self.send(have, acked, stream, max_backlog=limits.MAX_BACKLOG_BYTES // 2)
            kept.append(NO_INPUTS if stream.large and not fits else stream)
        return kept

    def send(self, have: int, acked: int, stream: Stream, max_backlog: float) -> None:
        """Send the inputs of one seat that have been neither acknowledged nor sent this way."""
        seat = self._streams.index(stream)
        start = max(acked, self._sent_to.get(seat, 0))
        while start < stream.end and self._connection.channel.backlog < max_backlog:
            runs = stream.runs(self._epoch, have, seat, start)
            self._connection.tell(runs)
            start = self._sent_to[seat] = runs.ends[-1]
