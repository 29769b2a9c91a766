"""Control messages of any size, in order and exactly once, over a link that may lose or repeat them."""

from __future__ import annotations

from collections import deque

from ...sim.codec import Malformed, Reader, varint, varints
from ..limits import CHUNK_BYTES, WINDOW_CHUNKS
from ..wire.kinds import CHUNK, LAST_CHUNK, RECEIPT

_MIN_RESEND_S, _MAX_RESEND_S = 0.2, 1.0


def serial_of(data: bytes) -> int:
    """The connection that a chunk or a receipt belongs to."""
    return Reader(data[1:11]).number()


class Channel:
    """Cuts messages into numbered chunks, and resends those that no receipt has covered."""

    def __init__(self, max_bytes: int, serial: int) -> None:
        self._tag = varint(serial)
        self.backlog = 0  # bytes that are not acknowledged yet
        self.max_bytes = max_bytes  # of a message that comes in
        self.pending = False  # whether `transmit` has anything to do
        self._queue: deque[bytes] = deque()
        self._flying: dict[int, bytes] = {}
        self._numbered = self._sent = 0
        self._progress_at, self._resends = 0.0, 0
        self._early: dict[int, tuple[bytes, bool]] = {}
        self._expected = 0
        self._parts: bytearray | None = bytearray()  # None while an oversized message is skipped
        self._owes_receipt = False

    def send(self, message: bytes) -> None:
        for start in range(0, len(message), CHUNK_BYTES):
            kind = CHUNK if start + CHUNK_BYTES < len(message) else LAST_CHUNK
            head = varint(kind) + self._tag + varint(self._numbered)
            self._queue.append(head + message[start : start + CHUNK_BYTES])
            self.backlog += len(self._queue[-1])
            self._numbered += 1
        self.pending = True

    def transmit(self, now: float, rtt_s: float) -> list[bytes]:
        """The receipt and the chunks that are due."""
        out = []
        if self._owes_receipt:
            held = sum(1 << (number - self._expected) for number in self._early)
            out.append(varint(RECEIPT) + self._tag + varint(self._expected) + varint(held))
            self._owes_receipt = False
        patience = max(2 * rtt_s, min(_MIN_RESEND_S * max(1, self._resends - 1), _MAX_RESEND_S))
        if not self._flying:
            self._progress_at = now
        elif now > self._progress_at + patience:
            out += self._flying.values()
            self._progress_at, self._resends = now, self._resends + 1
        while self._queue and self._sent < next(iter(self._flying), self._sent) + WINDOW_CHUNKS:
            out.append(self._flying.setdefault(self._sent, self._queue.popleft()))
            self._sent += 1
        self.pending = bool(self._flying)
        return out

    def on_receipt(self, now: float, data: bytes) -> None:
        numbers = varints(data)
        if len(numbers) != 4 or numbers[2] > self._sent:
            raise Malformed("a receipt for what was never sent")
        _, _, expected, held = numbers
        for number in [n for n in self._flying if n < expected or held >> (n - expected) & 1]:
            self.backlog -= len(self._flying.pop(number))
            self._progress_at, self._resends = now, 0

    def on_chunk(self, data: bytes) -> list[bytes]:
        """The messages that this chunk completes. One that was too long comes out empty."""
        reader = Reader(data)
        kind, _, number, part = reader.number(), reader.number(), reader.number(), reader.rest()
        last = kind == LAST_CHUNK
        if number >= self._expected + WINDOW_CHUNKS or len(part) > CHUNK_BYTES:
            raise Malformed("a chunk is too large, or too far ahead")
        self._owes_receipt = self.pending = True
        if number >= self._expected:
            self._early.setdefault(number, (part, last))
        messages = []
        while self._expected in self._early:
            part, last = self._early.pop(self._expected)
            self._expected += 1
            if self._parts is not None and len(self._parts) + len(part) <= self.max_bytes:
                self._parts += part
            else:
                self._parts = None
            if last:
                messages.append(bytes(self._parts or b""))
                self._parts = bytearray()
        return messages
