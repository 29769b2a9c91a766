"""The rates that a guest is held to."""

from __future__ import annotations

from .. import limits

_SMALL_BYTES = 64
_BATCH = 16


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

    def give_back(self) -> None:
        self._left += 1

    def is_full(self, now: float) -> bool:
        return self._left + (now - self._time) * self._per_s >= self._burst


class Rates:
    def __init__(self, now: float) -> None:
        self.controls = Allowance(limits.CONTROL_RATE, now)
        self.chat = Allowance(limits.CHAT_RATE, now, slack=2)
        self.forwards = Allowance(limits.FORWARD_RATE, now)
        self.repairs = Allowance(limits.REPAIR_RATE, now)
        self._messages = Allowance(limits.MESSAGE_RATE, now)
        self._bytes = Allowance(limits.BYTE_RATE, now)
        self._prepaid = 0  # small messages

    def admit(self, now: float, size: int) -> bool:
        """Whether a message is within the rates. Nearly all are small, and those are paid for in batches."""
        if size > _SMALL_BYTES:
            return self._messages.take(now) and self._bytes.take(now, size)
        if not self._prepaid:
            if not (self._messages.take(now, _BATCH) and self._bytes.take(now, _BATCH * _SMALL_BYTES)):
                return False
            self._prepaid = _BATCH
        self._prepaid -= 1
        return True
