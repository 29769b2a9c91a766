"""One seat's inputs as runs of equal codes, and the inputs message that carries them.

A message holds an acknowledgement and, for each seat, every input that the other side has not
acknowledged. So any later message makes up for a lost one, and a repeated one does no harm.
"""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterable
from itertools import accumulate
from typing import TypeAlias

from ...sim.codec import Malformed, varint, varints
from ...sim.inputs import NEUTRAL
from ..limits import MAX_MESSAGE_BYTES, MAX_RUN_BYTES, MAX_RUNS

Run: TypeAlias = tuple[int, int, int]  # a seat, a code, and the frame before which the code holds
_MAX_BYTES = MAX_MESSAGE_BYTES - 1024


class Stream:
    """The inputs of one seat that some peer may still need."""

    __slots__ = ("_codes", "_large", "_starts", "code", "end")

    def __init__(self, start: int) -> None:
        self.code, self.end = NEUTRAL, start  # the newest code, and the first frame without one
        self._starts, self._codes = [start], [varint(NEUTRAL)]
        self._large = False  # whether it has held a code with commands

    def extend(self, code: int, end: int) -> None:
        if code != self.code:
            if self._starts[-1] == self.end:
                del self._starts[-1], self._codes[-1]
            self._starts.append(self.end)
            self._codes.append(varint(code))
            self.code = code
            self._large |= len(self._codes[-1]) > MAX_RUN_BYTES // MAX_RUNS
        self.end = end

    def forget(self, frame: int) -> None:
        """Drop the runs that end before this frame."""
        count = max(bisect_right(self._starts, frame) - 1, 0)
        del self._starts[:count], self._codes[:count]

    def since(self, frame: int, base: int) -> bytes:
        """The runs from this frame on, newest first; the oldest ones, if there are too many."""
        starts, last, end = self._starts, len(self._starts) - 1, self.end
        first = last if starts[last] <= frame else max(bisect_right(starts, frame) - 1, 0)
        if last - first >= MAX_RUNS or self._large:
            sizes = list(accumulate(map(len, self._codes[first : first + MAX_RUNS])))
            last = first + max(bisect_right(sizes, MAX_RUN_BYTES) - 1, 0)
            end = starts[last + 1] if last + 1 < len(starts) else end
        lead = end - base
        out = varint(2 * lead if lead >= 0 else -2 * lead - 1) + varint(last - first) + self._codes[last]
        while last > first:
            out += varint(end - starts[last]) + self._codes[last - 1]
            end = starts[last]
            last -= 1
        return out


def encode_inputs(head: int, have: int, acked: int, streams: Iterable[Stream], turn: int) -> bytes:
    """An inputs message. We have the other side's inputs before `have`, and it has ours before `acked`.

    If the seats do not all fit, they take turns.
    """
    parts = [stream.since(acked, have) for stream in streams]
    if len(out := b"".join(parts)) > _MAX_BYTES:
        room, nothing = _MAX_BYTES, Stream(0).since(0, have)
        for at in ((turn + offset) % len(parts) for offset in range(len(parts))):
            parts[at] = parts[at] if len(parts[at]) <= room else nothing
            room -= len(parts[at])
        out = b"".join(parts)
    return varint(head) + varint(have) + out


def decode_inputs(data: bytes, seats: Iterable[tuple[int, int]]) -> tuple[int, list[Run]]:
    """The acknowledgement, and the new runs, oldest first. Each seat comes with the first frame it lacks."""
    numbers, runs, at = varints(data), list[Run](), 2
    try:
        ack = numbers[1]
        for seat, known in seats:
            lead, older = numbers[at], numbers[at + 1]
            end, stop = ack + (~(lead >> 1) if lead & 1 else lead >> 1), at + 3 + 2 * older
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
