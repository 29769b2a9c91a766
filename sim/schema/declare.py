"""What an author writes to the right of a field, and the reading of class annotations."""

from __future__ import annotations

import inspect
import math
import re
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any, ClassVar, Literal, get_origin, get_type_hints

from ..numbers.fixed import RAW_MAX, RAW_MIN
from .handles import Handle

MISSING: Any = object()
MAX_ROWS = 1 << 24


def whole_number(name: str, value: object, low: int, high: int) -> int:
    """An option that must be an int in a range, or an error that names it."""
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
class Range:
    """The values that an int field, or each cell of an array field, may take."""

    low: int = RAW_MIN
    high: int = RAW_MAX
    default: int = 0
    shape: tuple[int, ...] = ()


@dataclass(frozen=True)
class Blend:
    """How a view draws a field between two frames."""

    how: str
    default: Any


def blend(how: Literal["linear", "angle", "snap"], *, default: Any = MISSING) -> Any:
    """Declare how `peer.view` draws a `Fixed` or `Vec2` between frames. An angle goes the short way."""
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


def _range(low: int, high: int, default: int | None, shape: tuple[int, ...]) -> Range:
    low = whole_number("low", low, RAW_MIN, RAW_MAX)
    high = whole_number("high", high, low, RAW_MAX)
    start = min(max(0, low), high) if default is None else whole_number("default", default, low, high)
    return Range(low, high, start, shape)


def bounded(low: int, high: int, *, default: int | None = None) -> Any:
    """Declare an `int` that stays from `low` to `high`, stored in as few bytes as that needs."""
    return _range(low, high, default, ())


def array(
    shape: int | tuple[int, ...], *, low: int = RAW_MIN, high: int = RAW_MAX, default: int | None = None
) -> Any:
    """Declare an `IntArray` of a fixed shape, such as a tile map, whose cells stay from `low` to `high`."""
    sides = shape if isinstance(shape, tuple | list) else (shape,)
    sides = tuple(whole_number("each side of an array", side, 1, MAX_ROWS) for side in sides)
    if not sides or math.prod(sides) > MAX_ROWS:
        raise ValueError(f"an array needs at least one side and at most {MAX_ROWS} cells, not {shape}")
    return _range(low, high, default, sides)


def annotated_fields(cls: type, scope: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    """The fields that a class itself declares, with their types. `scope` holds its statement's locals."""
    module = vars(sys.modules[cls.__module__]) if cls.__module__ in sys.modules else {}
    for name, annotation in inspect.get_annotations(cls).items():
        if isinstance(annotation, str):
            text = annotation.strip("'\"")
            if re.match(r"(\w+\.)*ClassVar\b", text):
                continue
            if re.fullmatch(r"(\w+\.)*Handle\[[^\]]*\]", text):  # it may name a class that comes later
                annotation = Handle
        origin: Any = get_origin(annotation) or annotation
        if origin is ClassVar:
            continue
        if name.startswith("_"):
            raise TypeError(f"{cls.__name__}.{name}: a field's name cannot start with an underscore")
        if origin is not Handle:
            try:
                holder = SimpleNamespace(__annotations__={name: annotation})
                annotation = get_type_hints(holder, module, dict(scope))[name]
            except NameError as error:
                raise TypeError(f"{cls.__name__}.{name}: {error}; define it before this class") from None
        yield name, annotation


def class_scope() -> Mapping[str, Any]:
    """The locals around the class statement that is running, seen from a metaclass or subclass hook."""
    frame = sys._getframe(1)
    while frame.f_back and frame.f_code.co_name in ("__new__", "__init__", "__init_subclass__"):
        frame = frame.f_back
    return frame.f_locals


def type_name(annotation: Any) -> str:
    """An annotation as the author would write it."""
    return annotation.__name__ if isinstance(annotation, type) else str(annotation).replace("typing.", "")
