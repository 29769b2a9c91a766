"""One seat's inputs as runs of equal codes, and the inputs message that carries them.

A message holds an acknowledgement and, for each seat, every input that the other side has not
acknowledged. So any later message makes up for a lost one, and a repeated one does no harm.
"""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from itertools import accumulate, pairwise
from typing import TypeAlias

from ...sim.codec import ONE_BYTE, Malformed, Reader, varint, varints
from ...sim.schema.inputs import NEUTRAL
from ..limits import MAX_MESSAGE_BYTES, MAX_RUN_BYTES, MAX_RUNS
from .messages import Runs

Run: TypeAlias = tuple[int, int, int]  # a seat, a code, and the frame before which the code holds
_MAX_BYTES = MAX_MESSAGE_BYTES - 1024


class Stream:
    """The inputs of one seat that some peer may still need."""

    __slots__ = ("_bytes", "_codes", "_starts", "code", "crowded", "end")

    def __init__(self, start: int) -> None:
        self.restart(start)

    def restart(self, start: int) -> None:
        self.code = NEUTRAL  # the newest
        self.end = start  # the first frame without a code
        self.crowded = False  # whether all its runs together are too much for an inputs message
        self._starts = [start]
        self._codes = [varint(NEUTRAL)]
        self._bytes = 1

    @property
    def large(self) -> bool:
        return self._bytes > MAX_RUN_BYTES

    def extend(self, code: int, end: int) -> None:
        if code != self.code:
            if self._starts[-1] == self.end:
                del self._starts[-1]
                self._bytes -= len(self._codes.pop())
            self._starts.append(self.end)
            self._codes.append(varint(code))
            self._bytes += len(self._codes[-1])
            self.code = code
            self.crowded = self._bytes > MAX_RUN_BYTES or len(self._starts) > MAX_RUNS
        self.end = end

    def _run_at(self, frame: int) -> int:
        return max(bisect_right(self._starts, frame) - 1, 0)

    def forget(self, frame: int) -> None:
        """Drop the runs that end before this frame."""
        if count := self._run_at(frame):
            self._bytes -= sum(map(len, self._codes[:count]))
            del self._starts[:count], self._codes[:count]
            self.crowded = self._bytes > MAX_RUN_BYTES or len(self._starts) > MAX_RUNS

    def _last_that_fits(self, first: int) -> int:
        sizes = list(accumulate(map(len, self._codes[first : first + MAX_RUNS])))
        return first + max(bisect_right(sizes, MAX_RUN_BYTES) - 1, 0)

    def _end_of(self, run: int) -> int:
        return self._starts[run + 1] if run + 1 < len(self._starts) else self.end

    def fits(self, frame: int) -> bool:
        """Whether one inputs message holds all the runs from this frame on."""
        return not self.crowded or self._last_that_fits(self._run_at(frame)) == len(self._starts) - 1

    def since(self, frame: int, base: int) -> bytes:
        """The runs from this frame on, newest first; the oldest ones, if there are too many."""
        starts = self._starts
        last = len(starts) - 1
        end = self.end
        first = last if starts[last] <= frame else self._run_at(frame)
        if self.crowded:
            last = self._last_that_fits(first)
            end = self._end_of(last)
        lead = end - base
        lead = 2 * lead if lead >= 0 else -2 * lead - 1
        out = (ONE_BYTE[lead] if lead < 128 else varint(lead)) + ONE_BYTE[last - first] + self._codes[last]
        while last > first:
            out += varint(end - starts[last]) + self._codes[last - 1]
            end = starts[last]
            last -= 1
        return out

    def runs(self, epoch: int, have: int, seat: int, start: int) -> Runs:
        """The oldest runs from this frame on, as a control message."""
        first = self._run_at(start)
        stop = self._last_that_fits(first) + 1
        ends = tuple(map(self._end_of, range(first, stop)))
        return Runs(epoch, have, seat, start, ends, tuple(self._codes[first:stop]))


NO_INPUTS = Stream(0)  # stands for a seat that an inputs message leaves out


def decode_runs(message: Runs, known: int) -> list[Run]:
    """The runs that are new to a peer which lacks this frame. There are none if they would leave a gap."""
    numbers = [varints(code) for code in message.codes]
    ends = message.ends
    rising = all(before < after for before, after in pairwise((message.start, *ends)))
    if not rising or len(ends) != len(numbers) or any(len(code) != 1 for code in numbers):
        raise Malformed("malformed runs of inputs")
    if message.start > known:
        return []
    return [(message.seat, code, end) for (code,), end in zip(numbers, ends, strict=True) if end > known]


def encode_inputs(head: int, have: int, acked: int, streams: Sequence[Stream], turn: int) -> bytes:
    """An inputs message. We have the other side's inputs before `have`, and it has ours before `acked`.

    If the seats do not all fit, they take turns.
    """
    out = b""
    for stream in streams:
        out += stream.since(acked, have)
        if len(out) > _MAX_BYTES:
            out = _in_turns(have, acked, streams, turn)
            break
    return ONE_BYTE[head] + varint(have) + out


def _in_turns(have: int, acked: int, streams: Sequence[Stream], turn: int) -> bytes:
    parts = [stream.since(acked, have) for stream in streams]
    room = _MAX_BYTES
    for offset in range(len(parts)):
        at = (turn + offset) % len(parts)
        if len(parts[at]) > room:
            parts[at] = NO_INPUTS.since(0, have)
        room -= len(parts[at])
    return b"".join(parts)


def split_last(data: bytes) -> tuple[bytes, int]:
    """A message without its last number, and that number."""
    at = len(data) - 1
    while at > 1 and data[at - 1] > 127:
        at -= 1
    return data[:at], Reader(data[at:]).number()


def decode_inputs(data: bytes, seats: Iterable[tuple[int, int]]) -> tuple[int, list[Run]]:
    """The acknowledgement, and the new runs, oldest first. Each seat comes with the first frame it lacks."""
    numbers = varints(data)
    runs: list[Run] = []
    at = 2
    try:
        ack = numbers[1]
        for seat, known in seats:
            lead = numbers[at]
            older = numbers[at + 1]
            end = ack + (~(lead >> 1) if lead & 1 else lead >> 1)
            stop = at + 3 + 2 * older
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
