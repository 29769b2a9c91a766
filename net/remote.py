"""The other end of one connection, and the rates that it is held to."""

from __future__ import annotations

from .connection.channel import Channel
from .limits import MAX_CONTROL_BYTES
from .wire.messages import Control, encode


class Allowance:
    """A token bucket."""

    def __init__(self, rate: tuple[int, int], now: float, slack: int = 1) -> None:
        self._rate, self._burst, self._time = rate[0], rate[1] * slack, now
        self._left: float = self._burst

    def take(self, now: float, amount: int = 1) -> bool:
        left, self._time = self._left + (now - self._time) * self._rate, now
        left = left if left < self._burst else self._burst
        self._left = left - amount if left >= amount else left
        return left >= amount


class Remote:
    def __init__(self, key: bytes, session: int, now: float) -> None:
        self.key, self.heard_at = key, now
        self.channel = Channel(MAX_CONTROL_BYTES, session)
        self.rtt_s = 0.0
        self.epoch = -1  # inputs count only if they carry this, which changes with each match
        self.acked = 0  # it has our inputs before this frame

    def tell(self, message: Control) -> None:
        self.channel.send(encode(message))
