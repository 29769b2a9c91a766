"""The checksums that go with a match's inputs, by which changed rules are noticed."""

from __future__ import annotations

from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Iterator

from xxhash import xxh3_64_intdigest

SPACING_FRAMES = 30


class Checksums:
    """The xxh3-64 of the saved bytes of some states, in the order of their frames."""

    def __init__(self, start: int) -> None:
        self.start = start
        self.last = start  # the newest frame that has one; the start needs none
        self._frames = array("Q")
        self._values = array("Q")

    def add(self, frame: int, checksum: int) -> None:
        """One that is not after the last is ignored."""
        if frame > self.last:
            self._frames.append(frame)
            self._values.append(checksum)
            self.last = frame

    def note(self, frame: int, saved: bytes) -> None:
        if frame > self.last:
            self.add(frame, xxh3_64_intdigest(saved))

    def between(self, start: int, end: int) -> Checksums:
        """A copy with those after `start`, up to `end`."""
        part = slice(bisect_right(self._frames, start), bisect_right(self._frames, end))
        copy = Checksums(start)
        copy._frames = self._frames[part]
        copy._values = self._values[part]
        copy.last = copy._frames[-1] if copy._frames else start
        return copy

    def first_from(self, frame: int) -> int | None:
        """The first frame from this one on that has a checksum."""
        at = bisect_left(self._frames, frame)
        return self._frames[at] if at < len(self._frames) else None

    def __iter__(self) -> Iterator[tuple[int, int]]:
        return zip(self._frames, self._values, strict=True)

    def __len__(self) -> int:
        return len(self._frames)
