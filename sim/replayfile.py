"""The replay file, which docs/formats.md describes: checked records, one after another."""

from __future__ import annotations

import json
import os
import struct
import zlib
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple, TypeAlias

from xxhash import xxh32_intdigest

from .codec import Malformed, varint, varints
from .errors import ReplayError
from .game import MAX_PLAYERS, Game, first_difference
from .origin import Origin
from .storage.arena import MAX_STATE_BYTES

FilePath: TypeAlias = str | os.PathLike[str]

MAGIC, VERSION = b"\x89retick\n", 1
HEADER, INPUTS, KEYFRAME, END, EVIDENCE = range(1, 6)
MAX_BLOCK_FRAMES = 1024
MAX_FRAME = 1 << 40
_START, _HEAD, _CHECK = struct.Struct("<8sH"), struct.Struct("<BIQ"), struct.Struct("<I")
_MAX_RECORD_BYTES = MAX_STATE_BYTES + (1 << 20)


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


class Writer:
    """Appends records to an open file. What has been flushed can be read, however the process ends."""

    def __init__(
        self, file: BinaryIO, game: Game, origin: Origin, notes: dict[str, Any] | None = None
    ) -> None:
        self._file, self._players, self.frame = file, origin.players, origin.frame
        header = {
            "terms": game._terms(),
            "players": origin.players,
            "seed": origin.seed,
            "settings": origin.settings.hex(),
            "profiles": [profile.hex() for profile in origin.profiles],
            "resumed": origin.state is not None,
            "notes": notes or {},
        }
        file.write(_START.pack(MAGIC, VERSION))
        self._record(HEADER, origin.frame, json.dumps(header).encode())
        if origin.state is not None:
            self.state(KEYFRAME, origin.frame, origin.state)

    def _record(self, kind: int, frame: int, payload: bytes) -> None:
        body = _HEAD.pack(kind, len(payload), frame) + payload
        self._file.write(body + _CHECK.pack(xxh32_intdigest(body)))

    def inputs(self, codes: Sequence[int], checksum: int | None = None) -> None:
        """Add frames, given as their codes in turn, with the checksum of the state after the last."""
        players, step = self._players, MAX_BLOCK_FRAMES * self._players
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
        self._record(kind, frame, zlib.compress(saved, 1))

    def end(self) -> None:
        self._record(END, self.frame, b"")


class ReplayFile:
    """An open file's index. Inputs and states are read only when they are asked for."""

    def __init__(self, path: FilePath) -> None:
        self.path = Path(path).expanduser()
        self.damage: list[str] = []  # what is wrong with the file, though some of it can be read
        self.blocks: list[Record] = []
        self.keyframes: list[Record] = []
        self.evidence: list[Record] = []
        try:
            with self.path.open("rb") as file:
                self._index(file)
        except OSError as error:
            raise ReplayError(f"cannot read {path}: {error.strerror}") from None

    def _index(self, file: BinaryIO) -> None:
        start = file.read(_START.size)
        if not start or not MAGIC.startswith(start[: len(MAGIC)]):
            raise ReplayError(f"{self.path} is {'not a retick replay' if start else 'empty'}")
        self.version = _START.unpack(start.ljust(_START.size, b"\0"))[1]
        if self.version > VERSION:
            raise ReplayError(
                f"{self.path} has format {self.version}, and this retick reads {VERSION}; update it"
            )
        records = self._records(file)
        first = next(records, None)
        self._read_header(first, first and self._payload(file, first))
        self.start = self.end = self.origin.frame
        for record in records:
            if record.kind == INPUTS:
                count = self._count(self._payload(file, record))
                if record.frame != self.end or not count:
                    break
                self.blocks.append(record)
                self.end += count
            elif record.kind == KEYFRAME and record.frame == self.end:
                self.keyframes.append(record)
            elif record.kind == EVIDENCE:
                self.evidence.append(record)
            elif record.kind == END and record.frame == self.end and self._payload(file, record) == b"":
                return
            else:
                break
        else:
            self.damage.append(f"{self.path} is cut short; it holds the frames up to {self.end}")
            return
        self.damage.append(f"{self.path} is damaged after frame {self.end}; the frames before it are whole")

    def _records(self, file: BinaryIO) -> Iterator[Record]:
        offset, length = _START.size, os.fstat(file.fileno()).st_size
        while offset + _HEAD.size + _CHECK.size <= length:
            file.seek(offset)
            kind, size, frame = _HEAD.unpack(file.read(_HEAD.size))
            if size > min(length - offset - _HEAD.size - _CHECK.size, _MAX_RECORD_BYTES):
                return
            yield Record(kind, frame, offset, size)
            offset += _HEAD.size + size + _CHECK.size

    @staticmethod
    def _payload(file: BinaryIO, record: Record) -> bytes | None:
        file.seek(record.offset)
        body, check = file.read(_HEAD.size + record.size), file.read(_CHECK.size)
        return body[_HEAD.size :] if check == _CHECK.pack(xxh32_intdigest(body)) else None

    @staticmethod
    def _count(payload: bytes | None) -> int:
        if not payload or len(payload) < 2:
            return 0
        count = payload[0] if payload[0] < 128 else payload[0] - 128 + (payload[1] << 7)
        return count if count <= MAX_BLOCK_FRAMES else 0

    def _read_header(self, record: Record | None, payload: Any) -> None:
        try:
            header = json.loads(payload)
            self.terms = [(name + "", words + "") for name, words in header["terms"]]
            self.notes, self.resumed = dict(header["notes"]), bool(header["resumed"])
            players, seed, profiles = (
                header["players"],
                header["seed"],
                tuple(map(bytes.fromhex, header["profiles"])),
            )
            whole = type(players) is type(seed) is int and 0 <= seed < 1 << 64 and 1 <= players <= MAX_PLAYERS
            if not (record and record.kind == HEADER and whole and len(profiles) in (0, players)):
                raise ValueError
            if record.frame > MAX_FRAME * self.resumed:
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

    def require(self, game: Game) -> None:
        """Raise unless the file was recorded by this game."""
        if difference := first_difference(self.terms, game._terms(), "in the file", "in the game"):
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
            if len(codes) != count * self.origin.players:
                raise ValueError
        except (Malformed, ValueError):
            raise ReplayError(f"{self.path} has malformed inputs at frame {record.frame}") from None
        return Block(
            record.frame, [tuple(codes[at::count]) for at in range(count)], checksum - 1 if checksum else None
        )

    def state(self, record: Record, max_bytes: int) -> bytes:
        """The bytes of a keyframe or a piece of evidence."""
        inflater = zlib.decompressobj()
        try:
            saved = inflater.decompress(self._load(record), max_bytes + 1)
        except zlib.error:
            saved = b""
        if not inflater.eof or len(saved) > max_bytes:
            raise ReplayError(f"{self.path} has a malformed state at frame {record.frame}")
        return saved
