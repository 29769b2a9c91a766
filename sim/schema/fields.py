"""The fields of a record, and the columns of integers that hold them."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from enum import Enum, IntEnum, auto
from functools import cached_property
from numbers import Integral
from typing import Any, get_origin

import numpy as np

from ..errors import is_float
from ..numbers.arrays import IntArray
from ..numbers.fixed import RAW_MAX, RAW_MIN, Fixed
from ..numbers.vec2 import Vec2
from .declare import MISSING, Blend, Range, type_name
from .handles import Handle


class Kind(Enum):
    """What a field holds."""

    FIXED = auto()
    VEC2 = auto()
    INT = auto()
    BOOL = auto()
    ENUM = auto()
    HANDLE = auto()
    ARRAY = auto()
    RECORD = auto()


@dataclass(frozen=True)
class Leaf:
    """One column of integers. A `Vec2` field has two, and a nested record has all of its fields'."""

    path: str
    kind: Kind
    default: int = 0
    low: int = RAW_MIN
    high: int = RAW_MAX
    shape: tuple[int, ...] = ()
    enum: type[IntEnum] | None = None
    blend: str = field(default="snap", compare=False)

    @cached_property
    def dtype(self) -> np.dtype[Any]:
        """The narrowest type that holds every allowed value."""
        if self.kind is Kind.BOOL:
            return np.dtype(np.bool_)
        for dtype in (np.uint8, np.int8, np.uint16, np.int16, np.uint32, np.int32):
            if np.iinfo(dtype).min <= self.low and self.high <= np.iinfo(dtype).max:
                return np.dtype(dtype)
        return np.dtype(np.int64)

    @property
    def limited(self) -> bool:
        """Whether some 64-bit values are not allowed."""
        return (self.low, self.high) != (RAW_MIN, RAW_MAX)

    def misfit(self, data: Any) -> int | None:
        """One of these raw values that the column may not hold, if there is one."""
        values = np.asarray(data)
        if not self.limited or not values.size:
            return None
        values = values.view(np.uint8) if values.dtype == np.bool_ else values
        if self.enum:
            wrong = values[~np.isin(values, list(self.enum))]
            return int(wrong[0]) if wrong.size else None
        return next(
            (int(end) for end in (values.min(), values.max()) if not self.low <= end <= self.high), None
        )

    def refusal(self, where: str, value: int) -> Exception:
        """The error for an integer that this column may not hold."""
        if self.enum:
            return ValueError(f"{where}: {value} is not a {self.enum.__name__}")
        if self.kind is Kind.BOOL:
            return TypeError(f"{where}: cannot store {value}; use True or False")
        return OverflowError(f"{where}: {value} does not fit; the field holds {self.low} to {self.high}")

    def describe(self) -> str:
        """All that two peers must agree on about this column."""
        if self.enum:
            return "enum of " + ", ".join(str(value) for value in sorted(map(int, self.enum)))
        words = "Fixed" if self.kind in (Kind.FIXED, Kind.VEC2) else self.kind.name.lower()
        words += " " + "x".join(map(str, self.shape)) if self.shape else ""
        return words + (
            f" from {self.low} to {self.high}" if self.limited and self.kind is not Kind.BOOL else ""
        )


@dataclass(frozen=True)
class Field:
    """A declared field. Its columns start at `first` among those of its record."""

    name: str
    kind: Kind
    first: int
    leaves: tuple[Leaf, ...]
    record: Any = None  # the class of a nested record


def raw_values(kind: Kind, leaf: Leaf, where: str, value: object) -> tuple[int, ...]:
    """A scalar or a vector as the integers to store, or an error that says where and what to write."""
    if type(value) is int and kind is Kind.INT and leaf.low <= value <= leaf.high:  # by far the most common
        return (value,)
    if kind is Kind.VEC2:
        if type(value) is Vec2:
            return value._x, value._y
        raise TypeError(f"{where}: cannot store {value!r}; use a Vec2")
    fixed = kind is Kind.FIXED
    if is_float(value):
        advice = f'write Fixed("{value}")' if fixed else "use an int, or declare the field as Fixed"
        raise TypeError(f"{where}: cannot store the float {value}; {advice}")
    if type(value) is Fixed:
        if fixed:
            return (value._raw,)
        raise TypeError(f"{where}: cannot store {value!r}; use rt.floor or rt.round, or declare it as Fixed")
    if not isinstance(value, Integral | np.bool_):
        wanted = (
            leaf.enum.__name__ if leaf.enum else {Kind.FIXED: "Fixed", Kind.BOOL: "bool"}.get(kind, "int")
        )
        advice = "use row.handle, or rt.NO_HANDLE" if kind is Kind.HANDLE else f"the field holds {wanted}"
        raise TypeError(f"{where}: cannot store {type(value).__name__}; {advice}")
    raw = int(value) << 16 if fixed else int(value)
    if fixed and not RAW_MIN <= raw <= RAW_MAX:
        raise OverflowError(f"{where}: {value} does not fit; a Fixed holds about ±1.4e14")
    if not leaf.low <= raw <= leaf.high or (leaf.enum and raw not in leaf.enum._value2member_map_):
        raise leaf.refusal(where, raw)
    return (raw,)


def scalar_leaf(where: str, name: str, annotation: Any) -> Leaf | None:
    """The column for a plain value of this type, with its natural default. None for other types."""
    kinds = {Fixed: Kind.FIXED, Vec2: Kind.VEC2, int: Kind.INT, Handle: Kind.HANDLE}
    annotation = get_origin(annotation) or annotation
    if annotation is bool:
        return Leaf(name, Kind.BOOL, low=0, high=1)
    if isinstance(annotation, type) and issubclass(annotation, IntEnum):
        values = [int(member) for member in annotation]
        if not values or min(values) <= RAW_MIN or max(values) > RAW_MAX:
            raise TypeError(f"{where}: {annotation.__name__} needs members, and they must fit 64 bits")
        return Leaf(
            name, Kind.ENUM, 0 if 0 in values else values[0], min(values), max(values), enum=annotation
        )
    return Leaf(name, kinds[annotation]) if annotation in kinds else None


def spread(leaf: Leaf, defaults: tuple[int, ...]) -> tuple[Leaf, ...]:
    """The one or two columns of a scalar or a vector, with these defaults."""
    suffixes = (".x", ".y") if leaf.kind is Kind.VEC2 else ("",)
    return tuple(
        replace(leaf, path=leaf.path + suffix, default=default)
        for suffix, default in zip(suffixes, defaults, strict=False)
    )


def plain_field(where: str, name: str, annotation: Any, given: Any, first: int) -> Field:
    """A field that is not a record, table or pool."""
    if isinstance(given, Range):
        if annotation is not (IntArray if given.shape else int):
            wanted = (
                "rt.array(...) needs the type rt.IntArray" if given.shape else "rt.bounded(...) needs an int"
            )
            raise TypeError(f"{where}: {wanted}, not {type_name(annotation)}")
        kind = Kind.ARRAY if given.shape else Kind.INT
        return Field(
            name, kind, first, (Leaf(name, kind, given.default, given.low, given.high, given.shape),)
        )
    leaf = scalar_leaf(where, name, annotation)
    if leaf is None:
        advice = {
            float: "floats differ between machines, so use Fixed",
            IntArray: "give its shape with `= rt.array(...)`",
            list: "use an rt.Pool or rt.Table of records, or an rt.IntArray",
        }.get(
            get_origin(annotation) or annotation,
            "use Fixed, Vec2, int, bool, an IntEnum, a Handle, an IntArray, a Record, a Table or a Pool",
        )
        raise TypeError(f"{where}: the state cannot hold {type_name(annotation)}; {advice}")
    smooth = leaf.kind in (Kind.FIXED, Kind.VEC2)
    if isinstance(given, Blend):
        if given.how != "snap" and not (leaf.kind is Kind.FIXED or (smooth and given.how == "linear")):
            raise TypeError(f"{where}: {type_name(annotation)} cannot blend as {given.how!r}; use a Fixed")
        leaf, given = replace(leaf, blend=given.how), given.default
    elif smooth:
        leaf = replace(leaf, blend="linear")
    defaults = (leaf.default, 0) if given is MISSING else raw_values(leaf.kind, leaf, where, given)
    return Field(name, leaf.kind, first, spread(leaf, defaults))
