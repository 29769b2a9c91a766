"""What an author writes to the right of a field."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from ..numbers.fixed import RAW_MAX, RAW_MIN

MISSING: Any = object()
MAX_ROWS = 1 << 24
MAX_TEXT = 250  # characters
MAX_REMEMBERED_FRAMES = 250


def whole_number(name: str, value: object, low: int, high: int) -> int:
    """An option that must be an int in a range, or an error that names it."""
    if type(value) is int and low <= value <= high:
        return value
    if isinstance(value, bool) or not hasattr(value, "__index__"):
        raise TypeError(f"{name} must be an int, not {value!r}")
    number: int = value.__index__()
    if not low <= number <= high:
        raise ValueError(f"{name} must be from {low} to {high}, not {number}")
    return number


@dataclass(frozen=True)
class Rows:
    """The size of a table or pool. None means a row per seat."""

    pooled: bool
    count: int | None


@dataclass(frozen=True)
class GroupOptions:
    """The sizes of a group's tables and pools, and the raw defaults of its columns, where not its own."""

    group: type
    rows: Mapping[str, int]
    defaults: Mapping[str, int]


@dataclass(frozen=True)
class Range:
    """The values that an int field, or each cell of an `IntArray`, may take."""

    low: int
    high: int
    default: int


@dataclass(frozen=True)
class Cells:
    """The shape of an array, and what was said about its cells."""

    shape: tuple[int, ...]
    low: int
    high: int
    default: Any


@dataclass(frozen=True)
class Limit:
    """The most characters of a text, or the most items of a list or tuple."""

    limit: int
    default: Any

    @property
    def is_text(self) -> bool:
        return isinstance(self.default, str)


@dataclass(frozen=True)
class Blend:
    """How a view draws a field between two frames."""

    how: str
    default: Any


@dataclass(frozen=True)
class Remembered:
    """A field whose recent past the state keeps."""

    declared: Any
    frames: int


def remembered(declared: Any = MISSING, /, *, frames: int = 30) -> Any:
    """Declare a field whose values on the last `frames` frames the state keeps, for `ctx.seen`.

    It wraps the field's default or any other declaration, as in `rt.remembered(rt.blend("angle"))`.

    Examples:
        >>> class Soldier(rt.Record):
        ...     pos: Vec3 = rt.remembered(frames=30)
    """
    if isinstance(declared, Rows | Remembered):
        raise TypeError("rt.remembered goes once on a field of a record, and not on a table or pool")
    return Remembered(declared, whole_number("frames", frames, 1, MAX_REMEMBERED_FRAMES))


def blend(how: Literal["linear", "angle", "snap"], *, default: Any = MISSING) -> Any:
    """Declare how `peer.view` draws a `Fixed`, a vector or a `Quat` between frames.

    An angle goes the short way, as a `Quat` always does. For a named tuple or dataclass, it applies
    to every such member.
    """
    if how not in ("linear", "angle", "snap"):
        raise ValueError(f"a blend is 'linear', 'angle' or 'snap', not {how!r}")
    return Blend(how, default)


def table(rows: int) -> Any:
    """Declare a `Table` with a fixed number of rows."""
    return Rows(False, whole_number("the rows of a table", rows, 0, MAX_ROWS))


def per_seat() -> Any:
    """Declare a `Table` with one row for each seat of the match."""
    return Rows(False, None)


def pool(capacity: int) -> Any:
    """Declare a `Pool` that holds up to this many rows at a time."""
    return Rows(True, whole_number("the capacity of a pool", capacity, 0, MAX_ROWS))


def int_range(low: int, high: int, default: int | None) -> Range:
    low = whole_number("low", low, RAW_MIN, RAW_MAX)
    high = whole_number("high", high, low, RAW_MAX)
    start = min(max(0, low), high) if default is None else whole_number("default", default, low, high)
    return Range(low, high, start)


def bounded(low: int, high: int, *, default: int | None = None) -> Any:
    """Declare an `int` that stays from `low` to `high`, stored in as few bytes as that needs."""
    return int_range(low, high, default)


def array(
    shape: int | tuple[int, ...], *, low: int = RAW_MIN, high: int = RAW_MAX, default: Any = None
) -> Any:
    """Declare an `IntArray`, `FixedArray`, `Vec2Array` or `Vec3Array` of a fixed shape, such as a tile map.

    Every cell starts as `default`. Ints stay from `low` to `high`. Other cells are drawn between frames,
    as a field of their type is; to change how, write `default=rt.blend(...)`.
    """
    sides = shape if isinstance(shape, tuple | list) else (shape,)
    sides = tuple(whole_number("each side of an array", side, 1, MAX_ROWS) for side in sides)
    if not sides or math.prod(sides) > MAX_ROWS:
        raise ValueError(f"an array needs at least one side and at most {MAX_ROWS} cells, not {shape}")
    allowed = int_range(low, high, default if isinstance(default, int) else None)
    return Cells(sides, allowed.low, allowed.high, default)


def text(length: int, *, default: str = "") -> Any:
    """Declare a `str` of at most this many characters, in settings, a profile or a command."""
    return Limit(whole_number("the length of a text", length, 1, MAX_TEXT), default)


def many(count: int) -> Any:
    """Declare at most this many values: a `List` in the state, or a `tuple[..., ...]` in settings, a profile
    or a command."""
    return Limit(whole_number("the count of many", count, 1, 1 << 16), ())
