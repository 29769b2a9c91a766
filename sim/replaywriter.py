"""Writing the records of a replay file."""

from __future__ import annotations

import json
import zlib
from collections.abc import Sequence
from itertools import groupby
from typing import Any, NamedTuple, Protocol

import numpy as np
from xxhash import xxh32

from .codec import varint
from .game import Game
from .origin import Origin
from .patches import Words, changed_words, make_patch, words_of
from .replayfile import (
    BASE,
    CHECK,
    DEFLATED,
    END,
    HEAD,
    HEADER,
    INPUTS,
    KEYFRAME,
    MAGIC,
    MAX_BLOCK_FRAMES,
    PATCH,
    START,
    VERSION,
)

_LINK_BYTES = 256  # what one more record to read counts as, when a chain is weighed against a whole state
_QUICK_DEFLATE_BYTES = 64 << 10


class Sink(Protocol):
    def write(self, data: bytes, /) -> object: ...


class _Link(NamedTuple):
    """A state in the file, on which later ones may be built."""

    number: int  # counted from the last whole state
    offset: int
    chain_bytes: int  # of the patches that lead to it


class _Chains:
    """Decides whether a state is written whole, or as a patch and on what.

    State n is a patch on the one whose number is n without its lowest set bit. So at most log2(n) patches
    lead to a state, and a change is stored at most log2(n) times. A state is written whole when its
    patches would come to three quarters of it, which bounds the cost of reading it.
    """

    def __init__(self) -> None:
        self._links: list[_Link] = []  # from the last whole state to the newest one
        self._last: Words = words_of(b"")
        self._changed_in = np.zeros(0, np.uint32)  # for each word, the number of the last state to change it

    def add(self, saved: bytes, offset: int) -> tuple[int, bytes] | None:
        """The offset of the base and the patch, or None if this state is to be whole."""
        words = words_of(saved)
        found = self._patch(saved, words, offset) if self._links else None
        if found is None:
            self._links = [_Link(0, offset, 0)]
            self._changed_in = np.zeros(len(words), np.uint32)
        self._last = words
        return found

    def _patch(self, saved: bytes, words: Words, offset: int) -> tuple[int, bytes] | None:
        number = self._links[-1].number + 1
        if len(words) != len(self._changed_in):
            self._changed_in = np.resize(self._changed_in, len(words))  # new words count as changed, below
        self._changed_in[changed_words(self._last, words)] = number
        while self._links[-1].number > number & (number - 1):
            self._links.pop()
        base = self._links[-1]
        spent = base.chain_bytes + _LINK_BYTES
        patch = make_patch(saved, self._changed_in > base.number, len(saved) * 3 // 4 - spent)
        if patch is None:
            return None
        self._links.append(_Link(number, offset, spent + len(patch)))
        return base.offset, patch


class Writer:
    """Appends records to an open file. What has been flushed can be read, however the process ends.

    A `quick` writer does not compress large states, which takes as long as a hundred copies of them.
    """

    def __init__(
        self,
        file: Sink,
        game: Game,
        origin: Origin,
        notes: dict[str, Any] | None = None,
        *,
        quick: bool = False,
    ) -> None:
        self.file = file
        self.frame = origin.frame
        self._players = origin.players
        self._quick = quick
        self._chains = _Chains()
        self._offset = START.size
        header = {
            "format": VERSION,
            "terms": game._terms(),
            "players": origin.players,
            "seed": origin.seed,
            "settings": origin.settings.hex(),
            "profiles": [profile.hex() for profile in origin.profiles],
            "resumed": origin.state is not None,
            "notes": notes or {},
        }
        file.write(START.pack(MAGIC, VERSION))
        self._record(HEADER, origin.frame, json.dumps(header).encode())
        if origin.state is not None:
            self.state(KEYFRAME, origin.frame, origin.state)

    def _record(self, kind: int, frame: int, *payload: bytes) -> None:
        size = sum(map(len, payload))
        check = xxh32()
        for part in (HEAD.pack(kind, size, frame), *payload):
            check.update(part)
            self.file.write(part)
        self.file.write(CHECK.pack(check.intdigest()))
        self._offset += HEAD.size + size + CHECK.size

    def inputs(self, codes: Sequence[int], checksum: int | None = None) -> None:
        """Add frames, given as their codes in turn, with the checksum of the state after the last."""
        players = self._players
        step = MAX_BLOCK_FRAMES * players
        for start in range(0, len(codes), step):
            part = codes[start : start + step]
            numbers = [
                len(part) // players,
                0 if checksum is None or start + step < len(codes) else checksum + 1,
            ]
            for seat in range(players):
                for code, run in groupby(part[seat::players]):
                    numbers += len(list(run)), code
            self._record(INPUTS, self.frame, b"".join(map(varint, numbers)))
            self.frame += numbers[0]

    def state(self, kind: int, frame: int, saved: bytes) -> None:
        form = 0
        base = b""
        body = saved
        if found := self._chains.add(saved, self._offset):
            form |= PATCH
            base = BASE.pack(found[0])
            body = found[1]
        if not self._quick or len(body) <= _QUICK_DEFLATE_BYTES:
            form |= DEFLATED
            body = zlib.compress(body, 1)
        self._record(kind, frame, bytes([form]), base, body)

    def end(self) -> None:
        self._record(END, self.frame)
