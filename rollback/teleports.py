"""Which rows have jumped on recent frames. Where that is no longer known, every row may have."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection

from ..sim.schema.handles import SERIAL_SHIFT

_KEPT_FRAMES = 256


def every_row(handle: int) -> int:
    """The mark that stands for all rows of this handle's table or pool. It is odd, so it is no handle."""
    return handle % (1 << SERIAL_SHIFT) | 1


def at_most(jumped: Collection[int], limit: int) -> list[int]:
    """The same rows or more in fewer marks: the tables and pools with the most are marked as a whole."""
    marks = set(jumped)
    for whole, _ in Counter(map(every_row, marks)).most_common():
        if len(marks) <= limit:
            break
        marks = {mark for mark in marks if every_row(mark) != whole} | {whole}
    return sorted(marks)


class Teleports:
    """The handles that the latest run of each frame gave to `ctx.teleport`."""

    def __init__(self, blocks: int, frame: int) -> None:
        self.by_frame: dict[int, list[int]] = {}
        self._everything = [every_row(number << 1) for number in range(blocks)]
        self._known_from = frame

    def note(self, frame: int, handles: list[int]) -> None:
        if not handles:
            del self.by_frame[frame]
            return
        self.by_frame[frame] = handles
        if len(self.by_frame) > _KEPT_FRAMES:
            self.forget_before(sorted(self.by_frame)[_KEPT_FRAMES // 4])

    def forget_before(self, frame: int) -> None:
        self._known_from = max(self._known_from, frame)
        for earlier in [at for at in self.by_frame if at < frame]:
            del self.by_frame[earlier]

    def between(self, start: int, end: int) -> set[int]:
        """The rows that may have jumped on the way from one state to a later one."""
        jumped = set(self._everything if start < min(self._known_from, end) else ())
        frames = range(start, end) if end - start < len(self.by_frame) else self.by_frame
        for frame in frames:
            if start <= frame < end:
                jumped.update(self.by_frame.get(frame, ()))
        return jumped
