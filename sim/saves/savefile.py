"""The save file, which docs/formats.md describes: an index, its columns, and one check of them all."""

from __future__ import annotations

import json
import math
import struct
import zlib
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_digest

from ..disk import FilePath, whole_file
from ..errors import ReplayError
from ..game import MAX_PLAYERS
from ..schema.declare import MAX_ROWS, whole_number
from ..schema.handles import MAX_CONTAINERS
from ..storage.arena import HEADER_BYTES, MAX_STATE_BYTES
from .sheets import Cells, Declared, Save, Sheet

MAGIC = b"\x89rtsave\n"
VERSION = 1
MAX_OWNER_BYTES = 16
_START = struct.Struct("<8sHI")  # the magic, the version, and the length of the index
_CHECK_BYTES = 8
_MAX_FRAME = 1 << 40
_MAX_BODY_BYTES = MAX_STATE_BYTES + (64 << 20)  # with the index, the settings and the profiles
_MAX_FILE_BYTES = _MAX_BODY_BYTES + (1 << 20)
_TYPES = ("|b1", "|u1", "|i1", "<u2", "<i2", "<u4", "<i4", "<i8")


class _Packer:
    """Gives the index's entry for each array, and keeps the bytes in that order."""

    def __init__(self) -> None:
        self.parts: list[bytes] = []

    def array(self, values: NDArray[Any] | None) -> list[Any] | None:
        if values is None:
            return None
        self.parts.append(values.tobytes())
        return [values.dtype.str, values.shape]

    def columns(self, columns: dict[str, Cells]) -> dict[str, Any]:
        return {
            path: {**vars(cells.declared), "array": self.array(cells.values)}
            for path, cells in columns.items()
        }

    def sheet(self, sheet: Sheet) -> dict[str, Any]:
        return {
            "words": sheet.words,
            "rows": sheet.rows,
            "spawned": sheet.spawned,
            "handles": self.array(sheet.handles),
            "columns": self.columns(sheet.columns),
        }


def write_save(path: FilePath, save: Save, overwrite: bool) -> None:
    packer = _Packer()
    simulation = None if save.simulation is None else np.frombuffer(save.simulation, np.uint8)
    index = {
        "game": save.game,
        "version": save.version,
        "frame": save.frame,
        "seed": save.seed,
        "head": save.head.hex(),
        "owners": [owner.hex() for owner in save.owners],
        "settings": packer.columns(save.settings),
        "profiles": [packer.columns(profile) for profile in save.profiles],
        "sheets": {name: packer.sheet(sheet) for name, sheet in save.sheets.items()},
        "simulation": packer.array(simulation),
    }
    text = json.dumps(index).encode()
    data = _START.pack(MAGIC, VERSION, len(text)) + zlib.compress(b"".join([text, *packer.parts]), 1)
    with whole_file(path, overwrite) as file:
        file.write(data)
        file.write(xxh3_64_digest(data))


def _text(value: Any) -> str:
    if not isinstance(value, str):
        raise TypeError("not text")
    return value


class _Unpacker:
    """Takes arrays from the bytes after the index, in the order in which they were packed."""

    def __init__(self, body: memoryview) -> None:
        self.rest = body

    def array(self, entry: Any) -> NDArray[Any]:
        kind, sides = entry
        shape = [whole_number("a side", side, 0, MAX_STATE_BYTES) for side in sides[:64]]
        if kind not in _TYPES or not shape:
            raise ValueError("an unknown kind of array")
        values = np.frombuffer(self.rest, kind, math.prod(shape))
        self.rest = self.rest[values.nbytes :]
        return values.reshape(shape)

    def columns(self, entries: Any) -> dict[str, Cells]:
        columns = {}
        for path, entry in entries.items():
            members = {
                name: whole_number(name, value, -(1 << 63), (1 << 63) - 1)
                for name, value in entry["members"].items()
            }
            declared = Declared(_text(entry["kind"]), _text(entry["words"]), members)
            columns[path] = Cells(declared, self.array(entry["array"]))
        return columns

    def sheet(self, entry: Any) -> Sheet:
        rows = whole_number("rows", entry["rows"], 0, MAX_ROWS)
        handles = None if entry["handles"] is None else self.array(entry["handles"])
        columns = self.columns(entry["columns"])
        if any(len(cells.values) != rows for cells in columns.values()):
            raise ValueError("a column of another length")
        if handles is not None and handles.shape != (rows,):
            raise ValueError("handles of another length")
        spawned = whole_number("spawned", entry["spawned"], 0, 1 << 48)
        return Sheet(_text(entry["words"]), rows, columns, handles, spawned)


def _unpacked(packed: memoryview, index_bytes: int) -> Save:
    inflater = zlib.decompressobj()
    body = inflater.decompress(packed, _MAX_BODY_BYTES)
    index = json.loads(body[:index_bytes])
    unpacker = _Unpacker(memoryview(body)[index_bytes:])
    save = Save(
        game=_text(index["game"]),
        version=_text(index["version"]),
        frame=whole_number("frame", index["frame"], 0, _MAX_FRAME),
        seed=whole_number("seed", index["seed"], 0, (1 << 64) - 1),
        head=bytes.fromhex(index["head"]),
        owners=tuple(map(bytes.fromhex, index["owners"])),
        settings=unpacker.columns(index["settings"]),
        profiles=tuple(map(unpacker.columns, index["profiles"])),
        sheets={name: unpacker.sheet(entry) for name, entry in index["sheets"].items()},
        simulation=None if index["simulation"] is None else unpacker.array(index["simulation"]).tobytes(),
    )
    consistent = (
        inflater.eof
        and not unpacker.rest
        and len(save.head) == HEADER_BYTES
        and 1 <= save.players == len(save.owners) <= MAX_PLAYERS
        and all(len(owner) <= MAX_OWNER_BYTES for owner in save.owners)
        and len(save.sheets) <= MAX_CONTAINERS + 1
        and list(save.sheets)[:1] == ([""] if save.simulation is None else [])
        and (not save.sheets or save.sheets[""].rows == 1)
    )
    if not consistent:
        raise ValueError("its parts do not agree")
    return save


def first_bytes(path: FilePath, count: int) -> bytes:
    try:
        with Path(path).expanduser().open("rb") as file:
            return file.read(count)
    except OSError as error:
        raise ReplayError(f"cannot read {path}: {error.strerror}") from None


def read_save(path: FilePath) -> Save:
    """A file that is damaged or foreign raises `ReplayError`. Nothing in a file is ever run."""
    if first_bytes(path, len(MAGIC)) != MAGIC:
        raise ReplayError(f"{path} is not a retick save")
    data = memoryview(first_bytes(path, min(Path(path).expanduser().stat().st_size, _MAX_FILE_BYTES)))
    checked = data[:-_CHECK_BYTES]
    if len(checked) < _START.size or xxh3_64_digest(checked) != data[-_CHECK_BYTES:]:
        raise ReplayError(f"{path} is cut short or damaged, so it cannot be resumed")
    _, version, index_bytes = _START.unpack_from(checked)
    if version != VERSION:
        raise ReplayError(f"{path} has format {version}, and this retick reads {VERSION}; update it")
    try:
        return _unpacked(checked[_START.size :], index_bytes)
    except (ValueError, TypeError, KeyError, AttributeError, OverflowError, RecursionError, zlib.error):
        raise ReplayError(f"{path} is a malformed save") from None
