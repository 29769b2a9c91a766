"""One seat's inputs as runs of equal codes, and the inputs message that carries them.

A message holds an acknowledgement and, for each seat, every input that the other side has not
acknowledged. So any later message makes up for a lost one, and a repeated one does no harm.
"""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterable
from typing import TypeAlias

from ..sim.codec import Malformed, varint, varints
from ..sim.inputs import NEUTRAL
from .limits import MAX_MESSAGE_BYTES, MAX_RUNS
from .messages import INPUTS

Run: TypeAlias = tuple[int, int, int]  # a seat, a code, and the frame before which the code holds
_KIND = varint(INPUTS)


class Stream:
    """The inputs of one seat that some peer may still need."""

    __slots__ = ("_codes", "_max_runs", "_starts", "code", "end")

    def __init__(self, players: int, bits: int) -> None:
        self.code, self.end = NEUTRAL, 0  # the newest code, and the first frame without one
        self._starts, self._codes = [0], [varint(NEUTRAL)]
        self._max_runs = min(MAX_RUNS, MAX_MESSAGE_BYTES // players // (bits // 7 + 8))

    def extend(self, code: int, end: int) -> None:
        if code != self.code:
            if self._starts[-1] == self.end:
                del self._starts[-1], self._codes[-1]
            self._starts.append(self.end)
            self._codes.append(varint(code))
            self.code = code
        self.end = end

    def forget(self, frame: int) -> None:
        """Drop the runs that end before this frame."""
        count = max(bisect_right(self._starts, frame) - 1, 0)
        del self._starts[:count], self._codes[:count]

    def since(self, frame: int, base: int) -> bytes:
        """The runs from this frame on, newest first; the oldest ones, if there are too many."""
        starts, last, end = self._starts, len(self._starts) - 1, self.end
        first = last if starts[last] <= frame else max(bisect_right(starts, frame) - 1, 0)
        if last - first >= self._max_runs:
            last = first + self._max_runs - 1
            end = starts[last + 1]
        lead = end - base
        out = varint(2 * lead if lead >= 0 else -2 * lead - 1) + varint(last - first) + self._codes[last]
        while last > first:
            out += varint(end - starts[last]) + self._codes[last - 1]
            end = starts[last]
            last -= 1
        return out


def encode_inputs(have: int, acked: int, streams: Iterable[Stream]) -> bytes:
    """An inputs message. We have the other side's inputs before `have`, and it has ours before `acked`."""
    out = _KIND + varint(have)
    for stream in streams:
        out += stream.since(acked, have)
    return out


def decode_inputs(data: bytes, seats: Iterable[int], known_to: list[int]) -> tuple[int, list[Run]]:
    """The acknowledgement, and the runs that reach past each seat's `known_to`, oldest first."""
    numbers, runs, at = varints(data), list[Run](), 2
    try:
        ack = numbers[1]
        for seat in seats:
            lead, older = numbers[at], numbers[at + 1]
            end, known, stop = (
                ack + (~(lead >> 1) if lead & 1 else lead >> 1),
                known_to[seat],
                at + 3 + 2 * older,
            )
            if older >= MAX_RUNS:
                raise Malformed("too many runs of inputs")
            at += 2
            while end > known:
                runs.append((seat, numbers[at], end))
                at += 2
                if at > stop:
                    break
                if not numbers[at - 1]:
                    raise Malformed("an empty run of inputs")
                end -= numbers[at - 1]
            at = stop
    except IndexError:
        raise Malformed("the inputs are cut short") from None
    if at != len(numbers):
        raise Malformed("the inputs have the wrong length")
    runs.reverse()
    return ack, runs
