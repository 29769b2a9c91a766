"""Choosing between values, and blending them: the same calls for one row and for whole columns."""

# An int is also a valid Fixed operand, so the narrower overloads overlap the wider ones on purpose.
# mypy: disable-error-code="overload-overlap"

from __future__ import annotations

from typing import Any, TypeVar, overload

import numpy as np

from ..errors import float_refused, is_float
from ..subset import compiled_as
from . import checked
from .arrays import FixedArray, FixedLike, IntArray, IntLike, operand, raw_value
from .fixed import Fixed, raw_of
from .masks import BoolArray, Mask, mask_of
from .vec2 import Vec2, Vec2Array
from .vec3 import Vec3, Vec3Array
from .vectors import Vectors

T = TypeVar("T")


def _unify(*values: Any) -> tuple[Any, ...]:
    """Scalars as all `Fixed` if one is, so that the type of a choice does not depend on the choice."""
    for value in values:
        if is_float(value):
            raise float_refused(value)
    return tuple(map(Fixed, values)) if Fixed in map(type, values) else values


def _where(mask: Any, yes: Any, no: Any) -> Any:
    if not isinstance(mask, bool) and isinstance(yes, Vectors):
        return yes._zip(lambda first, second: pick(mask, first, second), no)
    return pick(mask, yes, no)


def pick(mask: Any, yes: Any, no: Any) -> Any:
    """`where`, less the arrays of vectors. The compiler writes the code of this one itself."""
    return where(mask, yes, no)


@overload
def where(mask: bool, yes: Fixed, no: Fixed | int) -> Fixed: ...
@overload
def where(mask: bool, yes: int, no: Fixed) -> Fixed: ...
@overload
def where(mask: bool, yes: T, no: T) -> T: ...
@overload
def where(mask: Mask | BoolArray, yes: Vec2 | Vec2Array, no: Vec2 | Vec2Array) -> Vec2Array: ...
@overload
def where(mask: Mask | BoolArray, yes: Vec3 | Vec3Array, no: Vec3 | Vec3Array) -> Vec3Array: ...
@overload
def where(mask: Mask | BoolArray, yes: Fixed | FixedArray, no: FixedLike) -> FixedArray: ...
@overload
def where(mask: Mask | BoolArray, yes: IntLike, no: Fixed | FixedArray) -> FixedArray: ...
@overload
def where(mask: Mask | BoolArray, yes: IntLike, no: IntLike) -> IntArray: ...
@compiled_as(_where)
def where(mask: Any, yes: Any, no: Any) -> Any:
    """`yes` where the mask is true and `no` elsewhere. Both are computed first."""
    if isinstance(mask, bool | np.bool_):
        arrays = isinstance(yes, FixedArray | IntArray) or isinstance(no, FixedArray | IntArray)
        if not arrays:
            yes, no = _unify(yes, no)
        return yes if mask else no
    mask = mask_of(mask)
    if isinstance(yes, Vectors) and isinstance(no, Vectors):
        return yes._zip(lambda first, second: where(mask, first, second), no)
    first, second = operand(yes), operand(no)
    fixed = first is None or second is None or first[1] or second[1]
    a, b = (
        (raw_value(yes), raw_value(no)) if first is None or second is None or fixed else (first[0], second[0])
    )
    chosen = np.where(mask, *checked.broadcast(checked.fitted(a), checked.fitted(b))), max(a[1], b[1])
    return FixedArray._of(chosen) if fixed else IntArray._of(chosen)


@overload
def clamp(x: int, low: int, high: int) -> int: ...
@overload
def clamp(x: Fixed | int, low: Fixed | int, high: Fixed | int) -> Fixed: ...
@overload
def clamp(x: IntArray, low: IntLike, high: IntLike) -> IntArray: ...
@overload
def clamp(x: FixedArray | IntArray, low: FixedLike, high: FixedLike) -> FixedArray: ...
def clamp(x: Any, low: Any, high: Any) -> Any:
    """x held between `low` and `high`; `high` wins if they cross. The result is `Fixed` if any of them is."""
    if type(x) is type(low) is type(high) and type(x) in (int, Fixed):
        return min(max(x, low), high)
    if type(x) is Fixed and type(low) is type(high) is int:
        return min(max(x, Fixed(low)), Fixed(high))
    if any(isinstance(value, FixedArray | IntArray | np.ndarray) for value in (x, low, high)):
        x = where(x < low, low, x)
        return where(x > high, high, x)
    return min(max(*(values := _unify(x, low, high))[:2], key=raw_of), values[2], key=raw_of)


@overload
def lerp(a: Fixed | int, b: Fixed | int, t: Fixed) -> Fixed: ...
@overload
def lerp(a: Vec2, b: Vec2, t: Fixed) -> Vec2: ...
@overload
def lerp(a: Vec2 | Vec2Array, b: Vec2 | Vec2Array, t: Fixed | FixedArray) -> Vec2Array: ...
@overload
def lerp(a: Vec3, b: Vec3, t: Fixed) -> Vec3: ...
@overload
def lerp(a: Vec3 | Vec3Array, b: Vec3 | Vec3Array, t: Fixed | FixedArray) -> Vec3Array: ...
@overload
def lerp(a: FixedLike, b: FixedLike, t: Fixed | FixedArray) -> FixedArray: ...
@compiled_as(lambda a, b, t: a + (b - a) * t)
def lerp(a: Any, b: Any, t: Any) -> Any:
    """`a + (b - a) * t`: exactly `a` at 0 and `b` at 1, and not clamped."""
    if is_float(a) or is_float(b) or is_float(t):
        raise float_refused(next(filter(is_float, (a, b, t))))
    return a + (b - a) * t


@overload
def sign(x: Fixed | int) -> int: ...
@overload
def sign(x: FixedArray | IntArray) -> IntArray: ...
def sign(x: Any) -> Any:
    """−1, 0 or 1.

    Examples:
        >>> rt.sign(-7)
        -1
    """
    if isinstance(x, FixedArray | IntArray | np.ndarray):
        return IntArray(np.sign(checked.fitted(operand(x)[0])))  # type: ignore[index]
    raw = raw_of(x)
    return (raw > 0) - (raw < 0)


def _moved_toward(x: Any, target: Any, step: Any) -> Any:
    if step < 0:
        raise ValueError("move_toward needs a step that is not negative")
    return clamp(target, x - step, x + step)


@overload
def move_toward(x: int, target: int, step: int) -> int: ...
@overload
def move_toward(x: Fixed | int, target: Fixed | int, step: Fixed | int) -> Fixed: ...
@overload
def move_toward(x: IntArray, target: IntLike, step: IntLike) -> IntArray: ...
@overload
def move_toward(x: FixedArray | IntArray, target: FixedLike, step: FixedLike) -> FixedArray: ...
@compiled_as(_moved_toward)
def move_toward(x: Any, target: Any, step: Any) -> Any:
    """x moved by `step` toward `target`, and exactly onto it from there on.

    Examples:
        >>> rt.move_toward(0, 10, 3), rt.move_toward(9, 10, 3)
        (3, 10)
    """
    if np.any(step < 0):
        raise ValueError("move_toward needs a step that is not negative")
    return clamp(target, x - step, x + step)
