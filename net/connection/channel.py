"""Control messages of any size, in order and exactly once, over a link that may lose or repeat them."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Hashable
from dataclasses import dataclass

from ...sim.codec import Malformed, Reader, varint, varints
from ..limits import CHUNK_BYTES, WINDOW_CHUNKS
from ..wire.kinds import CHUNK, LAST_CHUNK, RECEIPT

_MIN_RESEND_S = 0.2
_MAX_RESEND_S = 1.0
_MAX_PACE_S = 4.0


def serial_of(data: bytes) -> int:
    """The connection that a chunk or a receipt belongs to."""
    return Reader(data[1:11]).number()


@dataclass(slots=True)
class _Waiting:
    """A message that has not been cut into chunks yet, or not all of it."""

    data: bytes
    topic: Hashable
    cut_to: int = 0


@dataclass(slots=True)
class _Flying:
    """A chunk that no receipt has covered."""

    data: bytes
    size: int  # of its part of the message
    sent_at: float
    sent_before: int  # the first chunk that was numbered after this one last left
    resent: bool = False
    lost_at: float = math.inf  # once a later chunk has overtaken it


class Channel:
    """Cuts messages into numbered chunks, and resends those that no receipt has covered.

    The window of chunks in flight grows to fit the link, up to `send_chunks`. The other side's may grow
    to `receive_chunks`. An incoming message has at most `max_bytes`.
    """

    def __init__(
        self,
        max_bytes: int,
        serial: int,
        *,
        send_chunks: int = WINDOW_CHUNKS,
        receive_chunks: int = WINDOW_CHUNKS,
    ) -> None:
        self.pending = False  # whether `transmit` has anything to do
        self._tag = varint(serial)
        # Sending
        self.backlog = 0  # bytes that are not acknowledged yet
        self.advanced_at = -math.inf  # when a receipt last covered a chunk of a long message
        self._queue: deque[_Waiting] = deque()
        self._flying: dict[int, _Flying] = {}
        self._flying_bytes = 0
        self._numbered = 0
        self._newest_covered = -1
        self._window = WINDOW_CHUNKS
        self._max_window = send_chunks
        self._rtt_s = 0.0
        self._pace_s = 0.0  # between two receipts for full chunks, which on a narrow link is long
        self._progress_at = 0.0
        self._resends = 0
        # Receiving
        self._max_bytes = max_bytes
        self._max_early = receive_chunks
        self._early: dict[int, tuple[bytes, bool]] = {}
        self._expected = 0
        self._parts: bytearray | None = bytearray()  # None while an oversized message is skipped
        self._owes_receipt = False

    def send(self, message: bytes, topic: Hashable = None) -> None:
        self._queue.append(_Waiting(message, topic))
        self.backlog += len(message)
        self.pending = True

    def withdraw(self, topic: Hashable) -> None:
        """Drop the messages on this topic that have not begun to leave, as a newer one outdates them."""
        kept: deque[_Waiting] = deque()
        for waiting in self._queue:
            if waiting.topic == topic and not waiting.cut_to:
                self.backlog -= len(waiting.data)
            else:
                kept.append(waiting)
        self._queue = kept

    def transmit(self, now: float, rtt_s: float) -> list[bytes]:
        """The receipt and the chunks that are due."""
        self._rtt_s = rtt_s
        out = []
        if self._owes_receipt:
            held = sum(1 << (number - self._expected) for number in self._early)
            out.append(varint(RECEIPT) + self._tag + varint(self._expected) + varint(held))
            self._owes_receipt = False
        if not self._flying:
            self._progress_at = now
        for chunk in self._lost(now) if self._flying else ():
            chunk.sent_at = now
            chunk.sent_before = self._numbered
            chunk.resent = True
            chunk.lost_at = math.inf
            out.append(chunk.data)
        while self._queue and self._has_room():
            out.append(self._next_chunk(now))
        self.pending = bool(self._flying)
        return out

    def _has_room(self) -> bool:
        """The window counts full chunks, so many small messages do not fill it."""
        oldest = next(iter(self._flying), self._numbered)
        return self._flying_bytes < self._window * CHUNK_BYTES and self._numbered < oldest + self._max_window

    def _next_chunk(self, now: float) -> bytes:
        waiting = self._queue[0]
        part = waiting.data[waiting.cut_to : waiting.cut_to + CHUNK_BYTES]
        waiting.cut_to += len(part)
        kind = CHUNK
        if waiting.cut_to == len(waiting.data):
            kind = LAST_CHUNK
            self._queue.popleft()
        data = varint(kind) + self._tag + varint(self._numbered) + part
        self._flying[self._numbered] = _Flying(data, len(part), now, self._numbered + 1)
        self._numbered += 1
        self._flying_bytes += len(part)
        return data

    def _lost(self, now: float) -> list[_Flying]:
        """The chunks to send again."""
        least_s = 0 if self.backlog > CHUNK_BYTES else max(2 * self._rtt_s, _MIN_RESEND_S)
        patience_s = max(2 * self._rtt_s, min(_MIN_RESEND_S * max(1, self._resends - 1), _MAX_RESEND_S))
        if self.backlog > CHUNK_BYTES:
            patience_s = max(patience_s, 2 * self._pace_s)
        if now > self._progress_at + patience_s:
            self._progress_at = now
            self._resends += 1
            if self.backlog <= CHUNK_BYTES:
                return list(self._flying.values())
            # They may all be queueing for a narrow link. A receipt for the newest will show what is lost.
            newest = next(reversed(self._flying))
            flying = self._flying.items()
            return [chunk for number, chunk in flying if number < self._newest_covered or number == newest]
        if next(iter(self._flying)) > self._newest_covered:
            return []
        overtaken = [chunk for chunk in self._flying.values() if chunk.sent_before <= self._newest_covered]
        for chunk in overtaken:  # it may only be slow, so it gets a little longer
            chunk.lost_at = min(chunk.lost_at, max(now + self._rtt_s / 4 + 0.02, chunk.sent_at + least_s))
        return [chunk for chunk in overtaken if chunk.lost_at <= now]

    def on_receipt(self, now: float, data: bytes) -> None:
        numbers = varints(data)
        if len(numbers) != 4 or numbers[2] > self._numbered:
            raise Malformed("a receipt for what was never sent")
        _, _, expected, held = numbers
        reach = expected + held.bit_length()
        for number in range(next(iter(self._flying), self._numbered), min(reach, self._numbered)):
            if number in self._flying and (number < expected or held >> (number - expected) & 1):
                self._cover(now, number)

    def _cover(self, now: float, number: int) -> None:
        chunk = self._flying.pop(number)
        self.backlog -= chunk.size
        self._flying_bytes -= chunk.size
        self._newest_covered = max(self._newest_covered, number)
        if chunk.size == CHUNK_BYTES:
            if not chunk.resent:
                self._pace_s = min(now - max(self.advanced_at, chunk.sent_at), _MAX_PACE_S)
                self._fit_window(now - chunk.sent_at)
            self.advanced_at = now
        self._progress_at = now
        self._resends = 0

    def _fit_window(self, trip_s: float) -> None:
        """The window doubles in each round trip, until chunks begin to queue on the way."""
        if trip_s < 1.5 * self._rtt_s + 0.1 and self._queue:
            self._window = min(self._window + 1, self._max_window)
        elif trip_s > 3 * self._rtt_s + 0.3:
            self._window = max(self._window - 1, WINDOW_CHUNKS)

    @property
    def incoming_bytes(self) -> int:
        """How much has come of the message that is arriving."""
        return len(self._parts or b"")

    def on_chunk(self, data: bytes) -> list[bytes]:
        """The messages that this chunk completes. One that was too long comes out empty."""
        reader = Reader(data)
        last = reader.number() == LAST_CHUNK
        reader.number()  # the serial
        number = reader.number()
        part = reader.rest()
        if number >= self._expected + self._max_early or len(part) > CHUNK_BYTES:
            raise Malformed("a chunk is too large, or too far ahead")
        self._owes_receipt = self.pending = True
        if number >= self._expected:
            self._early.setdefault(number, (part, last))
        messages = []
        while self._expected in self._early:
            part, last = self._early.pop(self._expected)
            self._expected += 1
            if self._parts is not None and len(self._parts) + len(part) <= self._max_bytes:
                self._parts += part
            else:
                self._parts = None
            if last:
                messages.append(bytes(self._parts or b""))
                self._parts = bytearray()
        return messages
