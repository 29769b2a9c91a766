"""The rates that a guest is held to."""

from __future__ import annotations

from .. import limits


class Allowance:
    """A token bucket. `rate` is what it allows in a second, and in one burst."""

    def __init__(self, rate: tuple[int, int], now: float, slack: int = 1) -> None:
        self._per_s = rate[0]
        self._burst = rate[1] * slack
        self._left: float = self._burst
        self._time = now

    def take(self, now: float, amount: int = 1) -> bool:
        left = self._left + (now - self._time) * self._per_s
        if left > self._burst:
            left = self._burst
        self._time = now
        self._left = left - amount if left >= amount else left
        return left >= amount


class Rates:
    def __init__(self, now: float) -> None:
        self.messages = Allowance(limits.MESSAGE_RATE, now)
        self.bytes = Allowance(limits.BYTE_RATE, now)
        self.controls = Allowance(limits.CONTROL_RATE, now)
        self.chat = Allowance(limits.CHAT_RATE, now, slack=2)
        self.forwards = Allowance(limits.FORWARD_RATE, now)
        self.repairs = Allowance(limits.REPAIR_RATE, now)
