"""An effect as bytes, for a thin client. Each value is a tag and a body, which docs/protocol.md lists.

Effects are not declared as the state is, so classes go by name. A name is looked up only among the
subclasses of `Effect`, retick's own value types, and the plain classes that an effect's module or
annotations mention. No constructor of the game's is run.
"""

from __future__ import annotations

import dataclasses
import struct
import sys
from collections.abc import Hashable, Iterator
from contextlib import suppress
from enum import Enum, IntEnum
from typing import Any, get_args, get_origin, get_type_hints

import numpy as np
from xxhash import xxh32_intdigest

from ...sim.codec import Malformed, Reader, varint, write
from ...sim.context import Effect
from ...sim.game import Game
from ...sim.numbers.arrays import FixedArray, IntArray
from ...sim.numbers.fixed import Fixed
from ...sim.schema.forms import Form
from ...sim.schema.handles import Handle
from ...sim.subset import DECLARED, declaration_of

_MAX_DEPTH = 16
_DOUBLE = struct.Struct("<d")


class Tag(IntEnum):
    NONE = 0
    BOOL = 1
    INT = 2
    FIXED = 3
    HANDLE = 4
    FLOAT = 5
    TEXT = 6
    BYTES = 7
    TUPLE = 8
    LIST = 9
    FROZENSET = 10
    INT_ARRAY = 11
    FIXED_ARRAY = 12
    OBJECT = 13


_WHOLES: dict[type, Tag] = {bool: Tag.BOOL, int: Tag.INT, Handle: Tag.HANDLE}
_COLLECTIONS: dict[type, Tag] = {tuple: Tag.TUPLE, list: Tag.LIST, frozenset: Tag.FROZENSET}
_ARRAYS: dict[type, Tag] = {IntArray: Tag.INT_ARRAY, FixedArray: Tag.FIXED_ARRAY}
_CLASS_OF = {tag: cls for table in (_WHOLES, _COLLECTIONS, _ARRAYS) for cls, tag in table.items()}
Classes = dict[str, Any]


class Unsendable(TypeError):
    """An effect holds a value that cannot reach a thin client."""


def _member_names(cls: type) -> tuple[str, ...] | None:
    """What an object is sent as. None if objects of this class cannot be."""
    if declaration := declaration_of(cls):
        return tuple(declaration.members) if declaration.make else None
    if issubclass(cls, Enum):
        return ("value",)
    if issubclass(cls, Form):
        return tuple(cls._fields)
    if dataclasses.is_dataclass(cls):
        return tuple(field.name for field in dataclasses.fields(cls))
    return getattr(cls, "_fields", None) if issubclass(cls, tuple) else None


def _made(cls: Any, members: list[Any]) -> Any:
    named = dict(zip(_member_names(cls) or (), members, strict=True))
    if declaration := declaration_of(cls):
        if not all(isinstance(named[name], kind) for name, kind in declaration.members.items()):
            raise TypeError(f"these are not the members of a {cls.__name__}")
        return declaration.make(*members)
    if issubclass(cls, Enum | Form):
        return cls(**named)
    if issubclass(cls, tuple):
        return tuple.__new__(cls, members)
    made = object.__new__(cls)
    for name, member in named.items():
        object.__setattr__(made, name, member)
    return made


def _mention(annotation: Any, found: Classes, visited: set[type]) -> None:
    """Add the sendable classes that an annotation names, and those that theirs name."""
    cls = get_origin(annotation) or annotation
    if cls is Handle:
        return
    for inner in get_args(annotation):
        _mention(inner, found, visited)
    if isinstance(cls, type) and cls not in visited and _member_names(cls) is not None:
        visited.add(cls)
        found[cls.__qualname__] = cls
        with suppress(Exception):  # an annotation may be any expression
            for hint in get_type_hints(cls).values():
                _mention(hint, found, visited)


def _classes_in(effect: type[Effect]) -> Classes:
    found = {cls.__qualname__: cls for cls in DECLARED if _member_names(cls)}
    for value in list(getattr(sys.modules.get(effect.__module__), "__dict__", {}).values()):
        if isinstance(value, type) and _member_names(value) is not None:
            found[value.__qualname__] = value
    _mention(effect, found, set())
    return found


def _whole(number: int) -> bytes:
    return write(number.to_bytes(number.bit_length() // 8 + 1, "little", signed=True))


def _packed(value: Any, classes: Classes, depth: int) -> bytes:
    value = value.item() if isinstance(value, np.generic) else value
    cls = type(value)
    if depth > _MAX_DEPTH:
        raise Unsendable("it is nested too deeply")
    if value is None:
        return varint(Tag.NONE)
    if cls in _WHOLES:
        return varint(_WHOLES[cls]) + _whole(value)
    if cls is Fixed:
        return varint(Tag.FIXED) + _whole(value.raw)
    if cls is float:
        return varint(Tag.FLOAT) + write(_DOUBLE.pack(value))
    if cls is str:
        return varint(Tag.TEXT) + write(value.encode(errors="replace"))
    if cls is bytes:
        return varint(Tag.BYTES) + write(value)
    if cls in _ARRAYS:
        return varint(_ARRAYS[cls]) + write(value.raw.shape) + write(value.raw.astype("<i8").tobytes())
    if cls in _COLLECTIONS:
        return varint(_COLLECTIONS[cls]) + _packed_items(list(value), classes, depth)
    if classes.get(cls.__qualname__) is not cls:
        raise Unsendable(f"it holds a {cls.__name__}")
    return varint(Tag.OBJECT) + write(cls.__qualname__) + _packed_members(value, classes, depth)


def _packed_items(items: list[Any], classes: Classes, depth: int) -> bytes:
    return varint(len(items)) + b"".join(_packed(item, classes, depth + 1) for item in items)


def _packed_members(value: Any, classes: Classes, depth: int) -> bytes:
    return _packed_items([getattr(value, name) for name in _member_names(type(value)) or ()], classes, depth)


def _items(reader: Reader, classes: Classes, depth: int) -> list[Any]:
    if depth > _MAX_DEPTH + 1:
        raise ValueError("it is nested too deeply")
    return [_unpacked(reader, classes, depth + 1) for _ in range(reader.number())]


def _unpacked(reader: Reader, classes: Classes, depth: int) -> Any:
    match tag := Tag(reader.number()):
        case Tag.NONE:
            return None
        case Tag.BOOL | Tag.INT | Tag.HANDLE:
            return _CLASS_OF[tag](int.from_bytes(reader.read(bytes), "little", signed=True))
        case Tag.FIXED:
            return Fixed.from_raw(int.from_bytes(reader.read(bytes), "little", signed=True))
        case Tag.FLOAT:
            return _DOUBLE.unpack(reader.read(bytes))[0]
        case Tag.TEXT:
            return reader.read(bytes).decode()
        case Tag.BYTES:
            return reader.read(bytes)
        case Tag.INT_ARRAY | Tag.FIXED_ARRAY:
            shape = reader.read(tuple[int, ...])
            raw = np.frombuffer(reader.read(bytes), "<i8").reshape(shape)
            return IntArray(raw) if tag is Tag.INT_ARRAY else FixedArray.from_raw(raw)
        case Tag.OBJECT:
            cls = classes[reader.read(str)]
            return _made(cls, _items(reader, classes, depth))
    return _CLASS_OF[tag](_items(reader, classes, depth))


def _subclasses(cls: type[Effect]) -> Iterator[type[Effect]]:
    for inner in cls.__subclasses__():
        yield inner
        yield from _subclasses(inner)


def _plain(key: Any) -> Any:
    """Keys that are equal become the same."""
    if isinstance(key, int | np.integer):
        return int(key)
    if isinstance(key, frozenset):
        return sorted(map(key_digest, key))
    return tuple(map(_plain, key)) if isinstance(key, tuple) else key


def key_digest(key: Hashable) -> int:
    """What tells one source's effects from another's, on the host and on a thin client alike."""
    return xxh32_intdigest(repr(_plain(key)).encode(errors="replace"))


class EffectCodec:
    """For one game."""

    def __init__(self, game: Game) -> None:
        parts = game.state, game.input, game.step, game.predict, game.simulation
        self._modules = {getattr(part, "__module__", "") for part in parts if part}
        self._named: dict[str, type[Effect]] = {}
        self._classes: dict[type[Effect], Classes] = {}

    def _find(self, name: str) -> type[Effect] | None:
        """A name needs its module only where it is ambiguous, as a program's own module has many names."""
        if name not in self._named:
            module, _, wanted = name.rpartition(":")
            found = [
                cls
                for cls in _subclasses(Effect)
                if cls.__qualname__ == wanted and module in ("", cls.__module__)
            ]
            if not found:
                return None
            ours = [cls for cls in found if cls.__module__ in self._modules]
            self._named[name] = (ours or found)[-1]
        return self._named[name]

    def _classes_of(self, kind: type[Effect]) -> Classes:
        if kind not in self._classes:
            self._classes[kind] = _classes_in(kind)
        return self._classes[kind]

    def encode(self, effect: Effect) -> bytes:
        kind = type(effect)
        name = kind.__qualname__
        if self._find(name) is not kind:
            name = f"{kind.__module__}:{name}"
        try:
            return write(name) + _packed_members(effect, self._classes_of(kind), 0)
        except Unsendable as error:
            raise Unsendable(
                f"the effect {kind.__name__} cannot reach thin clients, as {error}; give it numbers, text, "
                "tuples, or the enums, named tuples and dataclasses that its annotations name"
            ) from None

    def decode(self, data: bytes) -> Effect:
        reader = Reader(data)
        name = reader.read(str)
        kind = self._find(name)
        if kind is None:
            raise Malformed(f"the effect {name}, which this game does not have")
        try:
            effect: Effect = _made(kind, _items(reader, self._classes_of(kind), 0))
        except (ValueError, TypeError, LookupError, ArithmeticError, struct.error) as error:
            raise Malformed(f"a {kind.__name__} that cannot be: {error!r}") from None
        if not reader.done:
            raise Malformed("an effect has bytes left over")
        return effect
