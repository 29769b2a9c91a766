"""What the compiler knows about a value. At run time a value is `width` 64-bit parts."""

from __future__ import annotations

from dataclasses import dataclass, replace
from enum import IntEnum
from functools import lru_cache
from typing import Any

from ...numbers.arrays import FixedArray, IntArray
from ...numbers.fixed import Fixed
from ...numbers.masks import BoolArray
from ...numbers.vec2 import Vec2
from ...schema.fields import Kind, Leaf
from ...schema.handles import Handle
from ...storage.pools import Pool
from ...storage.tables import Table
from ..backend.ir import Part


class Unsupported(Exception):
    """Something cannot be compiled. The translator adds the author's file and line."""


class Retry(Exception):
    """The type of a list has changed, so the code written so far is out of date."""


class Type:
    """`cls` is the class that the interpreter would have."""

    cls: Any

    @property
    def width(self) -> int:
        return 1

    def __str__(self) -> str:
        return str(self.cls.__name__)


@dataclass(frozen=True)
class Scalar(Type):
    """An int, a bool, a handle, an enum's value, or the raw value of a `Fixed`."""

    cls: Any


@dataclass(frozen=True)
class Whole(Type):
    """An int, a bool, a handle or an enum, depending on the path: the value, and which class it has."""

    options: tuple[Any, ...]
    cls, width = int, 2


class _Number(Type):
    """An int or a `Fixed`, as after `total = 0; total += speed`: the raw value, and whether it is an int."""

    cls, width = Fixed, 2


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
    """The class of a struct that holds a function and its first argument."""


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

    @property
    def width(self) -> int:
        return sum(item.width for item in self.items)


@dataclass(frozen=True)
class Row(Type):
    """Its store's descriptor, its first column, index and handle, and whether it is pooled and nested."""

    cls: Any
    width = 6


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
        object.__setattr__(self, "cls", kind)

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
class List(Type):
    """The address of a list's header. The type of its items widens as the compiler meets them."""

    item: Type | None = None
    merged: List | None = None  # the type that this has become one with
    cls = list

    def __str__(self) -> str:
        return f"list of {self.item}" if self.item else "list"


@dataclass(frozen=True)
class Clash(Type):
    """A value whose type depends on the path taken. It is an error only if it is used."""

    first: str
    second: str
    cls, width = object, 0


INT, BOOL, FIXED, HANDLE, NUMBER = Scalar(int), Scalar(bool), Scalar(Fixed), Scalar(Handle), _Number()
NONE, UNBOUND = Const(None), Const(object())
VEC2 = Struct(Vec2, (FIXED, FIXED), ("x", "y"))
SCRATCH = "scratch"  # the tag of arrays that compiled code made
INTS, FIXEDS = Leaf("", Kind.INT), Leaf("", Kind.FIXED)


@dataclass(frozen=True, eq=False)
class Value:
    type: Type
    parts: tuple[Part, ...] = ()

    @property
    def word(self) -> Part:
        return self.parts[0]


def const(obj: object) -> Value:
    return Value(Const(obj))


def scalar(kind: Type, part: Part) -> Value:
    return Value(kind, (part,))


def struct(cls: Any, members: Any, names: tuple[str, ...] = ()) -> Value:
    members = list(members)
    kind = Struct(cls, tuple(member.type for member in members), names)
    return Value(kind, tuple(part for member in members for part in member.parts))


def members(value: Value) -> list[Value]:
    """The members of a struct."""
    assert isinstance(value.type, Struct)
    found, at = [], 0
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
    """The type of one cell of a field."""
    kinds = {Kind.FIXED: FIXED, Kind.VEC2: FIXED, Kind.BOOL: BOOL, Kind.HANDLE: HANDLE}
    return Scalar(leaf.enum) if leaf.enum else kinds.get(leaf.kind, INT)


@lru_cache(maxsize=1024)
def cell_leaf(leaf: Leaf) -> Leaf:
    """A column's leaf, with only what matters to an array's cells."""
    kind = {Kind.VEC2: Kind.FIXED, Kind.FIXED: Kind.FIXED, Kind.BOOL: Kind.BOOL}.get(leaf.kind, Kind.INT)
    return replace(leaf, path="", kind=kind, default=0, shape=())


def is_enum(cls: Any) -> bool:
    return isinstance(cls, type) and issubclass(cls, IntEnum)
