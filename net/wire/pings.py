"""Pings and pongs, the figures that ride along with them, and times on the wire."""

from __future__ import annotations

from typing import NamedTuple

from ...sim.codec import Malformed, varint, varints
from .kinds import PING, PONG

UNITS_PER_S = 4000
PING_IDS = 128
MAX_MS = 60_000
_ROW = 7  # numbers for each guest on a board


def units(time_s: float) -> int:
    """A time for the wire, zigzagged: frame 0 of a resumed match was due before its host began."""
    count = round(time_s * UNITS_PER_S)
    return 2 * count if count >= 0 else -2 * count - 1


def seconds(number: int) -> float:
    if number >> 60:
        raise Malformed("a time that is out of range")
    return (~(number >> 1) if number & 1 else number >> 1) / UNITS_PER_S


def milliseconds(time_s: float) -> int:
    return min(round(time_s * 1000), MAX_MS)


class Report(NamedTuple):
    """What a guest says about its link once a second, besides its round trip."""

    jitter_ms: int = 0
    loss_permille: int = 0
    delay_frames: int = 0


class Ping(NamedTuple):
    id: int
    rtt_ms: int | None = None  # once the guest knows it, unless the host does too
    report: Report | None = None

    def encode(self) -> bytes:
        numbers = [PING, self.id]
        if self.rtt_ms is not None:
            numbers += [self.rtt_ms + 1, *(self.report or ())]
        return b"".join(map(varint, numbers))

    @staticmethod
    def decode(data: bytes) -> Ping:
        numbers = varints(data)
        if len(numbers) not in (2, 3, 6) or numbers[0] != PING or numbers[1] >= PING_IDS:
            raise Malformed("a malformed ping")
        if max(numbers) > MAX_MS + 1:
            raise Malformed("a ping with a figure that is out of range")
        rtt_ms = numbers[2] - 1 if len(numbers) > 2 and numbers[2] else None
        return Ping(numbers[1], rtt_ms, Report(*numbers[3:]) if len(numbers) > 3 else None)


class Row(NamedTuple):
    """One guest's link, as the host knows it."""

    peer: int
    rtt_ms: int
    jitter_ms: int
    loss_permille: int
    delay_frames: int
    sent_bytes: int
    received_bytes: int


class Board(NamedTuple):
    """The host's answer to a report."""

    host_delay_frames: int = 0
    rows: tuple[Row, ...] = ()

    def encode(self) -> bytes:
        return varint(self.host_delay_frames) + b"".join(
            varint(number) for row in self.rows for number in row
        )


class Pong(NamedTuple):
    id: int
    time: float  # on the host's clock
    zero_time: float  # when frame 0 was due, on that clock
    others_rtt_s: float  # of the farthest other player
    board: Board | None = None
    held_s: float = 0.0  # from `time`, when the ping came, until this answer left

    def encode(self, board: bytes = b"") -> bytes:
        """Every guest gets the same `board`, so it comes encoded."""
        held = round(min(self.held_s, MAX_MS / 1000) * UNITS_PER_S)
        numbers = [PONG, self.id + PING_IDS * held, units(self.time), units(self.zero_time)]
        if self.others_rtt_s or board:
            numbers.append(milliseconds(self.others_rtt_s))
        return b"".join(map(varint, numbers)) + board

    @staticmethod
    def decode(data: bytes) -> Pong:
        numbers = varints(data)
        others_ms = numbers[4] if len(numbers) > 4 else 0
        if len(numbers) < 4 or numbers[0] != PONG or others_ms > MAX_MS:
            raise Malformed("a malformed pong")
        board = None
        if len(numbers) > 5:
            if (len(numbers) - 6) % _ROW or max(numbers) >> 60:
                raise Malformed("a malformed board")
            rows = tuple(Row(*numbers[at : at + _ROW]) for at in range(6, len(numbers), _ROW))
            board = Board(numbers[5], rows)
        held, ping_id = divmod(numbers[1], PING_IDS)
        if held > MAX_MS * UNITS_PER_S // 1000:
            raise Malformed("a pong that was held for too long")
        times = seconds(numbers[2]), seconds(numbers[3])
        return Pong(ping_id, *times, others_ms / 1000, board, held / UNITS_PER_S)
