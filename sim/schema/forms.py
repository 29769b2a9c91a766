"""Immutable declared values that travel between peers: `Settings`, `Profile` and `Command`."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sized
from dataclasses import dataclass
from itertools import islice
from typing import Any, ClassVar, Self, dataclass_transform, get_args, get_origin

import numpy as np

from ..codec import Malformed, Reader, printable, varint, write
from ..errors import no_such
from ..numbers.arrays import IntArray, integers
from ..numbers.masks import Guard
from .annotations import Scope, annotated_fields, class_scope, type_name
from .declare import MISSING, Limit
from .fields import Field, Kind, Unstorable, plain_field
from .resolve import VALUES, cell_class

_NUMBER_BYTES = 10


class _Frozen(Guard):
    def before_write(self, data: Any) -> None:
        raise TypeError("settings, profiles and commands are immutable; change a .copy() of the array")


@dataclass(frozen=True)
class FormField:
    """Text, one plain value or array, or many plain values."""

    where: str
    plain: Field | None
    limit: int | None = None

    @property
    def max_bytes(self) -> int:
        if self.plain is None:
            return 2 + 4 * (self.limit or 0)
        leaf = self.plain.leaves[0]
        if leaf.shape:
            return 4 + math.prod(leaf.shape) * leaf.dtype.itemsize
        return 3 + (self.limit or 1) * len(self.plain.leaves) * _NUMBER_BYTES

    def checked(self, value: Any) -> Any:
        """The value as the field holds it, or an error that says what is wrong."""
        if self.plain is None:
            if not isinstance(value, str):
                raise TypeError(f"{self.where} holds text, not {value!r}")
            if printable(value) != value:
                raise ValueError(f"{self.where}: the text holds a line break or another control character")
        elif self.limit is None:
            return self._one(self.plain, value)
        elif not isinstance(value, Iterable) or isinstance(value, str):
            raise TypeError(f"{self.where} holds a tuple, not {value!r}")
        else:
            if isinstance(value, Sized) and len(value) > self.limit:
                raise ValueError(f"{self.where} holds at most {self.limit}, and was given {len(value)}")
            value = tuple(self._one(self.plain, item) for item in islice(value, self.limit + 1))
            if len(value) > self.limit:  # an iterator may never end
                raise ValueError(f"{self.where} holds at most {self.limit}, and was given more")
        if len(value) > (self.limit or 0):
            raise ValueError(f"{self.where} holds at most {self.limit}, and was given {len(value)}")
        return value

    def _one(self, field: Field, value: Any) -> Any:
        leaf = field.leaves[0]
        if not leaf.shape:
            try:
                return field.held.from_raws(field.held.to_raws(self.where, value))
            except OverflowError as error:
                raise ValueError(str(error)) from None
        cells = np.full(leaf.shape, value, np.int64) if type(value) is int else integers(value)
        if cells.shape != leaf.shape or leaf.misfit(cells) is not None:
            raise ValueError(f"{self.where} holds an {leaf.describe()}")
        cells.flags.writeable = False
        return IntArray._of((cells, None), _Frozen())

    def encode(self, value: Any) -> bytes:
        field = self.plain
        if field is None or field.kind is Kind.ARRAY:
            return write(value if field is None else value._data.astype(field.leaves[0].dtype).tobytes())
        items = (value,) if self.limit is None else value
        raws = (raw for item in items for raw in field.held.to_raws(self.where, item))
        numbers = b"".join(varint(2 * raw if raw >= 0 else -2 * raw - 1) for raw in raws)
        return numbers if self.limit is None else varint(len(items)) + numbers

    def decode(self, reader: Reader) -> Any:
        field = self.plain
        if field is None:
            return reader.read(bytes).decode()
        if field.kind is Kind.ARRAY:
            return np.frombuffer(reader.read(bytes), field.leaves[0].dtype).reshape(field.leaves[0].shape)

        def one() -> Any:
            numbers = [reader.number() for _ in field.leaves]
            return field.held.from_raws([~(number >> 1) if number & 1 else number >> 1 for number in numbers])

        return one() if self.limit is None else [one() for _ in range(min(reader.number(), self.limit + 1))]

    def describe(self) -> str:
        if self.plain is None:
            words = "text"
        elif self.plain.kind is Kind.STRUCT:
            words = "; ".join(f"{leaf.path[1:]}: {leaf.describe()}" for leaf in self.plain.held.leaves)
        elif self.plain.kind is Kind.VEC2:
            words = "Fixed pair"
        else:
            words = self.plain.leaves[0].describe()
        return words + (f", up to {self.limit}" if self.limit else "")


def _plain(where: str, name: str, annotation: Any, given: Any, scope: Scope) -> Field:
    cell = cell_class(annotation)
    if cell is not None and cell is not int:
        raise TypeError(
            f"{where}: cannot hold {type_name(annotation)}; write `tuple[{cell.__name__}, ...] = rt.many(n)`"
        )
    try:
        return plain_field(where, name, annotation, given, 0, scope)
    except Unstorable:
        advice = f"use {VALUES}, rt.array, rt.text or rt.many"
        raise TypeError(f"{where}: cannot hold {type_name(annotation)}; {advice}") from None


def _declared(where: str, name: str, annotation: Any, given: Any, scope: Scope) -> tuple[FormField, Any]:
    """A field and its default."""
    if annotation is str or get_origin(annotation) is tuple or isinstance(given, Limit):
        items = get_args(annotation)
        if (
            not isinstance(given, Limit)
            or (annotation is str) != given.is_text
            or (annotation is not str and items[1:] != (...,))
        ):
            raise TypeError(f"{where}: write `str = rt.text(n)` or `tuple[int, ...] = rt.many(n)`")
        plain = None if annotation is str else _plain(where, name, items[0], MISSING, scope)
        return FormField(where, plain, given.limit), given.default
    plain = _plain(where, name, annotation, given, scope)
    return FormField(where, plain), plain.held.from_raws([leaf.default for leaf in plain.leaves])


@dataclass_transform(kw_only_default=True, frozen_default=True)
class Form:
    _fields: ClassVar[dict[str, FormField]] = {}
    _max_bytes: ClassVar[int] = 0
    _limit_bytes: ClassVar[int] = 0

    def __init_subclass__(cls) -> None:
        cls._fields = dict(cls._fields)
        scope = class_scope()
        for name, annotation in annotated_fields(cls, scope):
            field, default = _declared(
                f"{cls.__name__}.{name}", name, annotation, vars(cls).get(name, MISSING), scope
            )
            cls._fields[name] = field
            setattr(cls, name, field.checked(default))
        for name, value in vars(cls).items():
            if isinstance(value, Limit):
                raise TypeError(f"{cls.__name__}.{name}: a field needs a type, as in `{name}: ... = ...`")
        cls._max_bytes = sum(field.max_bytes for field in cls._fields.values())
        if cls._max_bytes > cls._limit_bytes:
            raise ValueError(
                f"{cls.__name__} may take {cls._max_bytes:,} bytes; the limit is {cls._limit_bytes:,}"
            )

    def __init__(self, **values: Any) -> None:
        for name, value in values.items():
            if name not in self._fields:
                raise TypeError(no_such(type(self).__name__, name, self._fields))
            vars(self)[name] = self._fields[name].checked(value)

    def _encode(self) -> bytes:
        return b"".join(field.encode(getattr(self, name)) for name, field in self._fields.items())

    @classmethod
    def _read(cls, reader: Reader) -> Self:
        try:
            return cls(**{name: field.decode(reader) for name, field in cls._fields.items()})
        except (ValueError, TypeError, OverflowError) as error:
            raise Malformed(f"a bad {cls.__name__}: {error}") from None

    @classmethod
    def _decode(cls, data: bytes) -> Self:
        """No bytes at all stand for the defaults."""
        if not data:
            return cls()
        form = cls._read(Reader(data))
        if form._encode() != data:
            raise Malformed(f"a bad {cls.__name__}: it has bytes to spare")
        return form

    @classmethod
    def _terms(cls, label: str) -> Iterator[tuple[str, str]]:
        return ((f"{label} {name}", field.describe()) for name, field in cls._fields.items())

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"a {type(self).__name__} is immutable; make a new one")

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and other._encode() == self._encode()

    def __hash__(self) -> int:
        return hash(tuple(self._encode()))

    def __repr__(self) -> str:
        return (
            f"{type(self).__name__}({', '.join(f'{name}={getattr(self, name)!r}' for name in self._fields)})"
        )


class Settings(Form):
    """The host's choices for a match, such as its rules or its map. The step reads `ctx.settings`."""

    _limit_bytes = 4 << 20


class Profile(Form):
    """A player's choices, such as a name or a character. The step reads `ctx.profiles[seat]`."""

    _limit_bytes = 2 << 10


class Command(Form):
    """An order that reaches the step exactly once, in order, in a pad's `rt.commands` field."""

    _limit_bytes = 12 << 10
