"""Reading a replay file, which docs/formats.md describes: checked records, one after another."""

from __future__ import annotations

import json
import os
import struct
import zlib
from bisect import bisect_right
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from xxhash import xxh32_intdigest

from .codec import Malformed, varints
from .disk import FilePath
from .errors import ReplayError
from .game import MAX_PLAYERS, Game, first_difference
from .origin import Origin
from .patches import apply_patch
from .storage.arena import MAX_STATE_BYTES

MAGIC = b"\x89retick\n"
VERSION = 2
HEADER, INPUTS, KEYFRAME, END, EVIDENCE = range(1, 6)
DEFLATED, PATCH = 1, 2  # the bits of the first byte of a state's payload
MAX_BLOCK_FRAMES = 1024
MAX_FRAME = 1 << 40
START = struct.Struct("<8sH")  # the magic and the version
HEAD = struct.Struct("<BIQ")  # a record's kind, length and frame
CHECK = struct.Struct("<I")
BASE = struct.Struct("<Q")  # the offset of the record that a patch is on
_MAX_RECORD_BYTES = MAX_STATE_BYTES + (1 << 20)
_MAX_PATCHES = 64  # that lead to one state


class Record(NamedTuple):
    kind: int
    frame: int
    offset: int
    size: int


class Block(NamedTuple):
    """Some frames of inputs, and the checksum of the state after them, if it was recorded."""

    frame: int
    rows: list[tuple[int, ...]]
    checksum: int | None


def create(path: FilePath, overwrite: bool) -> BinaryIO:
    try:
        return Path(path).expanduser().open("wb" if overwrite else "xb")
    except FileExistsError:
        raise ReplayError(f"{path} already exists; remove it, or ask to overwrite it") from None
    except OSError as error:
        raise ReplayError(f"cannot write {path}: {error.strerror}") from None


class ReplayFile:
    """A file's index. Every byte is checked on opening; inputs and states are decoded when asked for."""

    def __init__(self, path: FilePath) -> None:
        self.path = Path(path).expanduser()
        self.damage: list[str] = []  # what is wrong with the file, though some of it can be read
        self.corrupt = False  # whether any of that is worse than being cut short
        self.blocks: list[Record] = []
        self.keyframes: list[Record] = []
        self.evidence: list[Record] = []
        self.checksums = 0
        self._states: dict[int, Record] = {}  # keyframes and evidence, by offset
        self._whole: tuple[Record, bytes] | None = None  # the last whole state that was read
        try:
            with self.path.open("rb") as file:
                self._index(file)
        except OSError as error:
            raise ReplayError(f"cannot read {path}: {error.strerror}") from None

    def note_damage(self, message: str) -> None:
        self.corrupt = True
        if message not in self.damage:
            self.damage.append(message)

    def _index(self, file: BinaryIO) -> None:
        start = file.read(START.size)
        if not start or not MAGIC.startswith(start[: len(MAGIC)]):
            raise ReplayError(f"{self.path} is {'not a retick replay' if start else 'empty'}")
        self.version = START.unpack(start.ljust(START.size, b"\0"))[1]
        if self.version > VERSION:
            raise ReplayError(
                f"{self.path} has format {self.version}, and this retick reads {VERSION}; update it"
            )
        records = self._records(file)
        first = next(records, None)
        self._read_header(first, first and self._payload(file, first))
        self.start = self.end = self.origin.frame
        self.checked_to = self.start  # the last state that has a checksum
        for record in records:
            payload = self._payload(file, record)
            if record.kind == END and record.frame == self.end and payload == b"":
                if file.read(1):
                    self.note_damage(f"{self.path} has bytes after its end")
                return
            if not self._add(record, payload):
                break
        else:
            if not self._has_end(file):
                self.damage.append(f"{self.path} is cut short; it holds the frames up to {self.end}")
                return
        self.note_damage(f"{self.path} is damaged after frame {self.end}; the frames before it are whole")

    def _add(self, record: Record, payload: bytes | None) -> bool:
        """Put a record in the index, and say whether the ones after it can be used."""
        if record.kind == INPUTS:
            count, has_checksum = self._summary(payload)
            if record.frame != self.end or not count:
                return False
            self.blocks.append(record)
            self.end += count
            if has_checksum:
                self.checksums += 1
                self.checked_to = self.end
            return True
        if record.kind != EVIDENCE and (record.kind, record.frame) != (KEYFRAME, self.end):
            return False
        if payload is None:
            self.note_damage(f"{self.path} is damaged in its stored state of frame {record.frame}")
        elif (base := self._base_of(payload)) is None or base in self._states:
            self._states[record.offset] = record
            (self.keyframes if record.kind == KEYFRAME else self.evidence).append(record)
        elif not self.corrupt:  # or else it is a patch on a state whose loss has been reported
            self.note_damage(f"{self.path} has a malformed state at frame {record.frame}")
        return True

    @staticmethod
    def _has_end(file: BinaryIO) -> bool:
        """Whether the last bytes are an end record. A damaged length then only looks like a cut."""
        file.seek(-HEAD.size - CHECK.size, os.SEEK_END)
        kind, _, frame = HEAD.unpack(file.read(HEAD.size))
        return kind == END and file.read() == CHECK.pack(xxh32_intdigest(HEAD.pack(END, 0, frame)))

    def _records(self, file: BinaryIO) -> Iterator[Record]:
        offset = START.size
        length = os.fstat(file.fileno()).st_size
        while offset + HEAD.size + CHECK.size <= length:
            file.seek(offset)
            kind, size, frame = HEAD.unpack(file.read(HEAD.size))
            if size > min(length - offset - HEAD.size - CHECK.size, _MAX_RECORD_BYTES):
                return
            yield Record(kind, frame, offset, size)
            offset += HEAD.size + size + CHECK.size

    @staticmethod
    def _payload(file: BinaryIO, record: Record) -> bytes | None:
        file.seek(record.offset)
        body = file.read(HEAD.size + record.size)
        check = file.read(CHECK.size)
        return body[HEAD.size :] if check == CHECK.pack(xxh32_intdigest(body)) else None

    @staticmethod
    def _summary(payload: bytes | None) -> tuple[int, bool]:
        """The number of frames in a block, or 0 if it is unusable; and whether it has a checksum."""
        if not payload or len(payload) < 3:
            return 0, False
        if payload[0] < 128:
            return payload[0], payload[1] != 0
        count = payload[0] - 128 + (payload[1] << 7)
        return count if count <= MAX_BLOCK_FRAMES else 0, payload[2] != 0

    def _read_header(self, record: Record | None, payload: Any) -> None:
        try:
            header = json.loads(payload)
            self.terms = [(name + "", words + "") for name, words in header["terms"]]
            self.notes = dict(header["notes"])
            self.resumed = bool(header["resumed"])
            players = header["players"]
            seed = header["seed"]
            profiles = tuple(map(bytes.fromhex, header["profiles"]))
            whole = type(players) is type(seed) is int and 0 <= seed < 1 << 64 and 1 <= players <= MAX_PLAYERS
            if not (record and record.kind == HEADER and whole and len(profiles) in (0, players)):
                raise ValueError
            if record.frame > (MAX_FRAME if self.resumed else 0) or header.get("format", 1) != self.version:
                raise ValueError
            self.origin = Origin(players, seed, bytes.fromhex(header["settings"]), profiles, record.frame)
        except (TypeError, ValueError, KeyError, RecursionError):
            raise ReplayError(
                f"{self.path} is cut short or damaged in its header, so none of it can be read"
            ) from None

    def _load(self, record: Record) -> bytes:
        try:
            with self.path.open("rb") as file:
                payload = self._payload(file, record)
        except OSError as error:
            raise ReplayError(f"cannot read {self.path}: {error.strerror}") from None
        if payload is None:
            raise ReplayError(f"{self.path} is damaged at frame {record.frame}")
        return payload

    def require(self, game: Game, *, rerun: bool = False) -> None:
        """Raise unless the file was recorded by this game, or for a `rerun`, unless the game can read it."""
        theirs, ours = self.terms, game._terms()
        if rerun:
            free = ("version", "data") if self.resumed else ("version", "data", "state")
            theirs = [term for term in theirs if term[0].partition(" ")[0] not in free]
            ours = [term for term in ours if term[0].partition(" ")[0] not in free]
        if difference := first_difference(theirs, ours, "in the file", "in the game"):
            raise ReplayError(f"{self.path} is from another game or version: {difference}")

    def block(self, frame: int) -> Block:
        """The block that holds a frame."""
        record = self.blocks[bisect_right(self.blocks, frame, key=lambda block: block.frame) - 1]
        try:
            count, checksum, *runs = varints(self._load(record))
            codes: list[int] = []
            for length, code in zip(runs[::2], runs[1::2], strict=True):
                if length > count * self.origin.players - len(codes):
                    raise ValueError
                codes += [code] * length
            if len(codes) != count * self.origin.players or checksum > 1 << 64:
                raise ValueError
        except (Malformed, ValueError):
            raise ReplayError(f"{self.path} has malformed inputs at frame {record.frame}") from None
        return Block(
            record.frame, [tuple(codes[at::count]) for at in range(count)], checksum - 1 if checksum else None
        )

    def _base_of(self, payload: bytes) -> int | None:
        """The offset of the record that a state is a patch on, if it is one."""
        if self.version == 1 or len(payload) <= BASE.size or not payload[0] & PATCH:
            return None
        return int(BASE.unpack_from(payload, 1)[0])

    def _body(self, payload: bytes, max_bytes: int) -> bytes:
        """A state or a patch, from its record's payload."""
        if self.version == 1:
            form = DEFLATED
            body = payload
        elif not payload or payload[0] > DEFLATED | PATCH:
            raise Malformed("an unknown form of state")
        else:
            form = payload[0]
            body = payload[1 + BASE.size :] if form & PATCH else payload[1:]
        if form & DEFLATED:
            inflater = zlib.decompressobj()
            body = inflater.decompress(body, max_bytes + 1)
            if not inflater.eof:
                raise Malformed("a state is cut short, or too long")
        if len(body) > max_bytes:
            raise Malformed("a state is too long")
        return body

    def _rebuilt(self, record: Record, max_bytes: int) -> bytes:
        patches: list[bytes] = []
        while not self._whole or self._whole[0] != record:
            payload = self._load(record)
            base = self._base_of(payload)
            if base is None:
                self._whole = record, self._body(payload, max_bytes)
            elif base in self._states and len(patches) < _MAX_PATCHES:
                patches.append(payload)
                record = self._states[base]
            else:
                raise Malformed("a patch has no base")
        if not patches:
            return self._whole[1]
        state = bytearray(self._whole[1])
        for payload in reversed(patches):
            apply_patch(state, self._body(payload, max_bytes), max_bytes)
        return bytes(state)

    def state(self, record: Record, max_bytes: int) -> bytes:
        """The bytes of a keyframe or a piece of evidence."""
        try:
            return self._rebuilt(record, max_bytes)
        except (Malformed, zlib.error):
            raise ReplayError(f"{self.path} has a malformed state at frame {record.frame}") from None
