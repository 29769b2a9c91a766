"""A `Leaf` is one column of integers: what it may hold, and how it is stored."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import Enum, IntEnum, IntFlag, auto
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np

from ..errors import is_float
from ..numbers.fixed import RAW_MAX, RAW_MIN, Fixed
from ..numbers.wide import Fine


class Kind(Enum):
    """What a field or a column holds."""

    FIXED = auto()
    VEC2 = auto()  # as a column, one part of a single `Vec2`
    FINE = auto()
    INT = auto()
    BOOL = auto()
    ENUM = auto()
    FLAGS = auto()
    HANDLE = auto()
    ARRAY = auto()  # as a column, the cells of an `IntArray`
    STRUCT = auto()
    LIST = auto()
    RECORD = auto()


@dataclass(frozen=True)
class Leaf:
    """One column of integers. A `Vec2` field has two, and a nested record has all of its fields'."""

    path: str
    kind: Kind
    default: int = 0
    low: int = RAW_MIN
    high: int = RAW_MAX  # for flags, all of the declared bits
    shape: tuple[int, ...] = ()
    enum: type[IntEnum] | type[IntFlag] | None = None
    blend: str = field(default="snap", compare=False)
    axes: int = field(default=0, compare=False)  # of the vector that this is a part of
    remembered: int = field(default=0, compare=False)  # for how many frames the state keeps its past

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

    def allows(self, raw: int) -> bool:
        """Whether a cell may hold this raw value."""
        if self.kind is Kind.FLAGS:
            return not raw & ~self.high
        if self.enum is not None:
            return raw in self.enum._value2member_map_
        return self.low <= raw <= self.high

    def misfit(self, data: Any) -> int | None:
        """One of these raw values that the column may not hold, if there is one."""
        values = np.asarray(data)
        if not self.limited or not values.size:
            return None
        if values.dtype == np.bool_:
            values = values.view(np.uint8)
        if self.kind is Kind.FLAGS:
            wrong = values[(values.astype(np.int64) & ~self.high) != 0]
        elif self.enum is not None:
            wrong = values[~np.isin(values, list(self.enum._value2member_map_))]
        else:
            ends = int(values.min()), int(values.max())
            return next((end for end in ends if not self.allows(end)), None)
        return int(wrong[0]) if wrong.size else None

    def refusal(self, where: str, value: int) -> Exception:
        """The error for an integer that this column may not hold."""
        if self.enum is not None:
            if self.kind is Kind.FLAGS:
                return ValueError(f"{where}: {value} has bits that {self.enum.__name__} does not declare")
            return ValueError(f"{where}: {value} is not a {self.enum.__name__}")
        if self.kind is Kind.BOOL:
            return TypeError(f"{where}: cannot store {value}; use True or False")
        return OverflowError(f"{where}: {value} does not fit; the field holds {self.low} to {self.high}")

    def raw_of(self, where: str, value: object) -> int:
        """A scalar as the integer to store, or an error that says where and what to write."""
        kind = self.kind
        if type(value) is int and kind is Kind.INT and self.low <= value <= self.high:  # the most common
            return value
        if kind is Kind.FINE:
            if type(value) is not Fine:
                raise TypeError(f"{where}: cannot store {value!r}; use a Fine")
            return value.raw
        fixed = kind in (Kind.FIXED, Kind.VEC2)
        if type(value) is Fixed:
            if fixed:
                return value.raw
            raise TypeError(
                f"{where}: cannot store {value!r}; use rt.floor or rt.round, or declare it as Fixed"
            )
        if not isinstance(value, Integral | np.bool_):
            raise self._not_a_number(where, value)
        raw = int(value) << 16 if fixed else int(value)
        if fixed and not RAW_MIN <= raw <= RAW_MAX:
            raise OverflowError(f"{where}: {value} does not fit; a Fixed holds about ±1.4e14")
        if not self.allows(raw):
            raise self.refusal(where, raw)
        return raw

    def _not_a_number(self, where: str, value: object) -> TypeError:
        fixed = self.kind in (Kind.FIXED, Kind.VEC2)
        if is_float(value):
            advice = f'write Fixed("{value}")' if fixed else "use an int, or declare the field as Fixed"
            return TypeError(f"{where}: cannot store the float {value}; {advice}")
        if self.kind is Kind.HANDLE:
            advice = "use row.handle, or rt.NO_HANDLE"
        elif self.enum is not None:
            advice = f"the field holds {self.enum.__name__}"
        elif self.kind is Kind.BOOL:
            advice = "the field holds bool"
        else:
            advice = "the field holds Fixed" if fixed else "the field holds int"
        return TypeError(f"{where}: cannot store {type(value).__name__}; {advice}")

    def describe(self) -> str:
        """All that two peers must agree on about this column."""
        if self.kind is Kind.FLAGS:
            words = f"flags {self.high:#b}"
        elif self.enum is not None:
            words = "enum of " + ", ".join(str(value) for value in sorted(map(int, self.enum)))
        elif self.kind in (Kind.FIXED, Kind.VEC2):
            words = "Fixed"
        else:
            words = self.kind.name.lower()
        if self.shape:
            words += " " + "x".join(map(str, self.shape))
        if self.limited and self.enum is None and self.kind is not Kind.BOOL:
            words += f" from {self.low} to {self.high}"
        return words
