"""What the compiler knows about a value. At run time a value is `width` 64-bit parts."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from enum import IntEnum, IntFlag
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from ...errors import float_refused, is_float
from ...numbers.arrays import FixedArray, IntArray
from ...numbers.fixed import Fixed
from ...numbers.masks import BoolArray
from ...schema.handles import Handle
from ...schema.leaves import Kind, Leaf
from ...schema.values import cell_value
from ...storage.lists import List as ListField
from ...storage.pools import Pool
from ...storage.tables import Table
from ..backend.ir import Part
from ..errors import Unsupported


def python_class(cls: Any) -> Any:
    """The class that an author sees: compiled code has classes of its own for dicts and sets."""
    return vars(cls).get("_stands_for", cls)


class Type:
    """`cls` is the class that the interpreter would have."""

    cls: Any

    @property
    def width(self) -> int:
        return 1

    def __str__(self) -> str:
        return str(python_class(self.cls).__name__)


@dataclass(frozen=True)
class Scalar(Type):
    """An int, a bool, a handle, an enum's value, or the raw value of a `Fixed`."""

    cls: Any


@dataclass(frozen=True)
class Numpy(Type):
    """One of numpy's own scalars, from a mask. They add up by other rules, so they must be converted."""

    cls: Any

    def __str__(self) -> str:
        return f"numpy.{self.cls.__name__}"


@dataclass(frozen=True)
class Either(Type):
    """One of several commands, or of several classes of number: which it is, and then its parts."""

    options: tuple[Type, ...]
    cls = object

    @cached_property
    def width(self) -> int:
        return 1 + max(option.width for option in self.options)

    def __str__(self) -> str:
        return " or ".join(map(str, self.options))


@dataclass(frozen=True)
class Whole(Type):
    """An int, a bool, a handle or an enum, depending on the path: the value, and which class it has."""

    options: tuple[Any, ...]
    cls = int
    width = 2


class _Number(Type):
    """An int or a `Fixed`, as after `total = 0; total += speed`: the raw value, and whether it is an int."""

    cls = Fixed
    width = 2


@dataclass(frozen=True, eq=False)
class Const(Type):
    """An object that is known while compiling."""

    obj: Any
    width = 0

    def __post_init__(self) -> None:
        object.__setattr__(self, "cls", type(self.obj))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Const) and self.obj is other.obj

    def __hash__(self) -> int:
        return id(self.obj)

    def __str__(self) -> str:
        return "None" if self.obj is None else super().__str__()


@dataclass(frozen=True)
class Choice(Type):
    """Which one of some constants, such as texts, functions or settings objects."""

    options: tuple[Const, ...]
    cls = object

    def __str__(self) -> str:
        return " or ".join(dict.fromkeys(map(str, self.options)))


class Transient:
    """A constant that holds registers, such as an iterator, and so cannot outlive its branch."""


class Method:
    """The class of a struct that holds a function and its first arguments."""


class Characters:
    """The class of a struct that holds text which Python has formatted already, as a span of code points."""


class Text:
    """The class of a struct that holds an f-string: each piece's value, conversion and format."""


@dataclass(frozen=True)
class Maybe(Type):
    """Whether there is a value, then the value. Otherwise it is None, or a variable is not assigned."""

    inner: Type
    absent: Const
    cls = object

    @property
    def width(self) -> int:
        return 1 + self.inner.width

    def __str__(self) -> str:
        return f"{self.inner} | None"


@dataclass(frozen=True)
class Struct(Type):
    """An immutable object as its members in turn: a tuple, a vector, a pad, an effect, the context."""

    cls: Any
    items: tuple[Type, ...]
    names: tuple[str, ...] = ()

    @cached_property
    def width(self) -> int:
        return sum(item.width for item in self.items)

    def __str__(self) -> str:
        return f"({', '.join(map(str, self.items[:4]))})" if self.cls is tuple else super().__str__()


@dataclass(frozen=True)
class Row(Type):
    """Its store's descriptor, its first column, index and handle, and whether it is pooled and nested.

    For a nested group, the last is one more than the place of its first pool among the descriptor's columns.
    """

    cls: Any
    width = 6


@dataclass(frozen=True)
class StoredList(Type):
    """An `rt.List` field, as the parts of its row."""

    record: Any
    name: str
    cls = ListField
    width = 6

    def __str__(self) -> str:
        return f"{self.record.__name__}.{self.name}"


@dataclass(frozen=True)
class Rowset(Type):
    """The descriptor of a table or pool."""

    cls: type[Table[Any]] | type[Pool[Any]]
    record: Any


@dataclass(frozen=True)
class Array(Type):
    """Its address, whether a pool guards it, that pool's descriptor and version, and its sides."""

    leaf: Leaf
    ndim: int = 1
    tag: str | None = None

    def __post_init__(self) -> None:
        kind = {Kind.FIXED: FixedArray, Kind.BOOL: BoolArray}.get(self.leaf.kind, IntArray)
        is_mask = kind is BoolArray and self.tag == SCRATCH
        object.__setattr__(self, "cls", np.ndarray if is_mask else kind)

    @property
    def width(self) -> int:
        return 4 + self.ndim


@dataclass(frozen=True)
class Span(Type):
    """A tuple of any length, or a constant list: the address of its items, and their number."""

    item: Type
    cls: Any = tuple
    width = 2


@dataclass(eq=False)
class Held:
    """The type of something in memory, which widens as the compiler meets the values that go there."""

    type: Type | None = None
    used: bool = False  # whether code has been written that depends on the type
    outdated: bool = False  # whether it has changed since, so that the program must be translated again

    def read(self) -> Type | None:
        self.used = True
        return self.type

    def widen(self, kind: Type | None) -> None:
        if kind != self.type:
            self.outdated |= self.used
            self.type = kind


@dataclass(eq=False)
class List(Type):
    """The address of a local list's header."""

    own: Held = field(default_factory=Held)
    merged: List | None = None  # the type that this has become one with
    cls = list

    @property
    def root(self) -> List:
        return self.merged.root if self.merged else self

    @property
    def held(self) -> Held:
        return self.root.own

    def __str__(self) -> str:
        item = self.held.type
        return f"list of {item}" if isinstance(item, Scalar) else "list"


@dataclass(eq=False)
class Object(Type):
    """The address of a local dataclass that is not frozen. All instances of a class share one type."""

    cls: Any
    members: dict[str, Held]


@dataclass(frozen=True)
class Clash(Type):
    """A value whose type depends on the path taken. It is an error only if it is used."""

    first: str
    second: str
    cls = object
    width = 0


INT = Scalar(int)
BOOL = Scalar(bool)
FIXED = Scalar(Fixed)
HANDLE = Scalar(Handle)
NUMBER = _Number()
NONE = Const(None)
UNBOUND = Const(object())
NUMPY_BOOL = Numpy(np.bool_)
NOT_IMPLEMENTED = Const(NotImplemented)
SCRATCH = "scratch"  # the tag of arrays that compiled code made
FROZEN = "frozen"  # the tag of the arrays of settings
OUTSIDE = ""  # the tag of an array that may be a constant: it is read-only, and may overlap any other
INTS = Leaf("", Kind.INT)
FIXEDS = Leaf("", Kind.FIXED)
BOOLS = Leaf("", Kind.BOOL, low=0, high=1)


class Value:
    __slots__ = ("parts", "type")

    def __init__(self, kind: Type, parts: tuple[Part, ...] = ()) -> None:
        self.type = kind
        self.parts = parts

    @property
    def word(self) -> Part:
        return self.parts[0]


def const(obj: object) -> Value:
    return Value(Const(obj))


def checked_const(obj: object) -> Value:
    if is_float(obj) or isinstance(obj, complex):
        raise Unsupported(str(float_refused(obj)))
    return const(obj)


def scalar(kind: Type, part: Part) -> Value:
    return Value(kind, (part,))


def struct(cls: Any, members: Iterable[Value], names: tuple[str, ...] = ()) -> Value:
    members = list(members)
    kind = Struct(cls, tuple(member.type for member in members), names)
    return Value(kind, tuple(part for member in members for part in member.parts))


def members(value: Value) -> list[Value]:
    """The members of a struct."""
    assert isinstance(value.type, Struct)
    found = []
    at = 0
    for item in value.type.items:
        found.append(Value(item, value.parts[at : at + item.width]))
        at += item.width
    return found


def is_whole(kind: Type) -> bool:
    """Whether this is an int, or a bool, a handle or an enum, which are ints too."""
    return isinstance(kind, Scalar | Whole) and kind.cls is not Fixed


def is_number(kind: Type) -> bool:
    return isinstance(kind, Scalar | Whole) or kind is NUMBER


def leaf_type(leaf: Leaf) -> Scalar:
    """The type of one cell of an array. An enum's cells are plain ints."""
    return {Kind.FIXED: FIXED, Kind.BOOL: BOOL}.get(leaf.kind, INT)


@lru_cache(maxsize=1024)
def cell_leaf(leaf: Leaf) -> Leaf:
    """A column's leaf, with only what matters to an array's cells."""
    cls: Any = leaf.enum or type(cell_value(leaf, 0))
    kind = Kind.FIXED if cls is Fixed else Kind.BOOL if cls is bool else Kind.INT
    return Leaf(
        "", Kind.FLAGS if leaf.kind is Kind.FLAGS else kind, low=leaf.low, high=leaf.high, enum=leaf.enum
    )


def is_enum(cls: Any) -> bool:
    return isinstance(cls, type) and issubclass(cls, IntEnum | IntFlag)


def is_mask(kind: Type) -> bool:
    return kind.cls is np.ndarray


def is_list(kind: Type) -> bool:
    """Whether this is a list of any sort: local, constant, or a field."""
    return kind.cls is list or isinstance(kind, StoredList)


def within(kind: Type) -> Iterator[Type]:
    """A type, and those of its own parts."""
    yield kind
    if isinstance(kind, Struct | Either):
        for item in kind.items if isinstance(kind, Struct) else kind.options:
            yield from within(item)
    elif isinstance(kind, Maybe):
        yield from within(kind.inner)


def is_transient(kind: Type) -> bool:
    return any(isinstance(part, Const) and isinstance(part.obj, Transient) for part in within(kind))
