"""Pings and pongs, and times on the wire."""

from __future__ import annotations

from typing import NamedTuple

from ...sim.codec import Malformed, varint, varints
from .kinds import PING, PONG

UNITS_PER_S = 4000
PING_IDS = 128
_MAX_MS = 60_000


def units(time_s: float) -> int:
    """A time for the wire, zigzagged: frame 0 of a resumed match was due before its host began."""
    count = round(time_s * UNITS_PER_S)
    return 2 * count if count >= 0 else -2 * count - 1


def seconds(number: int) -> float:
    if number >> 60:
        raise Malformed("a time that is out of range")
    return (~(number >> 1) if number & 1 else number >> 1) / UNITS_PER_S


class Ping(NamedTuple):
    id: int
    rtt_s: float | None  # once the guest knows it

    def encode(self) -> bytes:
        report = 0 if self.rtt_s is None else min(round(self.rtt_s * 1000) + 1, _MAX_MS)
        return varint(PING) + varint(self.id) + varint(report)

    @staticmethod
    def decode(data: bytes) -> Ping:
        numbers = varints(data)
        if len(numbers) != 3 or numbers[0] != PING or numbers[1] >= PING_IDS or numbers[2] > _MAX_MS:
            raise Malformed("a malformed ping")
        return Ping(numbers[1], (numbers[2] - 1) / 1000 if numbers[2] else None)


class Pong(NamedTuple):
    id: int
    time: float  # on the host's clock
    zero_time: float  # when frame 0 was due, on that clock
    others_rtt_s: float  # of the farthest other player

    def encode(self) -> bytes:
        fields = PONG, self.id, units(self.time), units(self.zero_time), round(self.others_rtt_s * 1000)
        return b"".join(map(varint, fields))

    @staticmethod
    def decode(data: bytes) -> Pong:
        numbers = varints(data)
        if len(numbers) != 5 or numbers[0] != PONG or numbers[4] > _MAX_MS:
            raise Malformed("a malformed pong")
        return Pong(numbers[1], seconds(numbers[2]), seconds(numbers[3]), numbers[4] / 1000)
