"""`Vec2` and `Vec2Array`: pairs of fixed-point numbers."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Iterator
from math import isqrt
from typing import Any, Self, final, overload

from ..subset import assemble, compiled_as, declared, inlined, refuse
from . import kernels
from .arrays import FixedArray, FixedLike, IntArray
from .fixed import ONE, RAW_MAX, RAW_MIN, Fixed, divide, make, overflow
from .masks import Mask
from .maths import atan2, cos, hypot, sin
from .vectorarrays import VectorArray, equally_long, part_property
from .vectors import FACTORS, S, Vectors, immutable, moved_toward, written

_new = object.__new__


@compiled_as(lambda x, y: assemble(Vec2, Fixed.from_raw(x), Fixed.from_raw(y)))
def vector(x: int, y: int) -> Vec2:
    """A `Vec2` from two raw Python ints, checked for range only."""
    out = _new(Vec2)
    out._x = x
    out._y = y
    if x.bit_length() < 64 and y.bit_length() < 64:  # this is quicker than comparing long ints
        return out
    if RAW_MIN <= x <= RAW_MAX and RAW_MIN <= y <= RAW_MAX:
        return out
    raise overflow()


@compiled_as(lambda x, y: assemble(Vec2Array, x, y))
def vectors(x: FixedArray, y: FixedArray) -> Vec2Array:
    """A `Vec2Array` that takes over two arrays, without copying them."""
    out = _new(Vec2Array)
    out._x, out._y = x, y
    return out


@compiled_as(lambda x, y: Vec2(x, y) if isinstance(x, Fixed) and isinstance(y, Fixed) else vectors(x, y))
def join(x: Any, y: Any) -> Any:
    """A vector or an array of vectors, whichever two newly computed parts call for."""
    if type(x) is Fixed and type(y) is Fixed:
        return vector(x._raw, y._raw)
    return vectors(x, y) if type(x) is type(y) is FixedArray else Vec2Array(x, y)


@compiled_as(lambda value: value if isinstance(value, _Planar) else refuse("expected a Vec2 or a Vec2Array"))
def _expect_vectors(value: object) -> Vec2 | Vec2Array:
    if not isinstance(value, Vec2 | Vec2Array):
        raise TypeError(f"expected a Vec2 or a Vec2Array, not {type(value).__name__}")
    return value


def _refuse_3d(value: object) -> None:
    """Anything with an `x` and a `y` will do for a product or a distance, unless a `z` would be lost."""
    if isinstance(value, Vectors) and not isinstance(value, _Planar):
        raise TypeError("expected a Vec2 or a Vec2Array, not a vector of three parts")


class _Planar(Vectors[S, "Vec2", "Vec2Array"]):
    """What one vector and an array of them share, written once in terms of `x` and `y`."""

    __slots__ = ()
    x: S
    y: S

    def _parts(self) -> tuple[S, ...]:
        return self.x, self.y

    def _map(self, function: Callable[[S], Any]) -> Any:
        return join(function(self.x), function(self.y))

    def _pairs(self, other: object) -> tuple[tuple[S, Any], ...]:
        theirs = _expect_vectors(other)
        return (self.x, theirs.x), (self.y, theirs.y)

    def _zip(self, function: Callable[[S, Any], Any], other: object) -> Any:
        theirs = _expect_vectors(other)
        return join(function(self.x, theirs.x), function(self.y, theirs.y))

    @overload
    def dot(self, other: Vec2) -> S: ...
    @overload
    def dot(self, other: Vec2Array) -> FixedArray: ...
    def dot(self, other: Any) -> Any:
        """`x * other.x + y * other.y`."""
        _refuse_3d(other)
        return self.x * other.x + self.y * other.y

    @overload
    def cross(self, other: Vec2) -> S: ...
    @overload
    def cross(self, other: Vec2Array) -> FixedArray: ...
    def cross(self, other: Any) -> Any:
        """`x * other.y - y * other.x`: positive when `other` lies counter-clockwise of this."""
        _refuse_3d(other)
        return self.x * other.y - self.y * other.x

    def length(self) -> S:
        """The exact length, rounded down."""
        return hypot(self.x, self.y)

    @overload
    def distance_to(self, other: Vec2) -> S: ...
    @overload
    def distance_to(self, other: Vec2Array) -> FixedArray: ...
    def distance_to(self, other: Any) -> Any:
        """The exact distance, rounded down.

        Examples:
            >>> Vec2(1, 1).distance_to(Vec2(4, 5))
            Fixed(5)
        """
        _refuse_3d(other)
        return hypot(other.x - self.x, other.y - self.y)

    def angle(self) -> S:
        """The direction in radians, from −π to π; 0 for (0, 0)."""
        return atan2(self.y, self.x)

    def rotated(self, angle: S | Fixed | int) -> Self:
        """Turned from the x axis toward the y axis, by an angle in radians."""
        c, s = cos(angle), sin(angle)
        turned: Self = join(self.x * c - self.y * s, self.x * s + self.y * c)
        return turned


def _from_parts(x: Fixed, y: Fixed) -> Vec2:
    return vector(x._raw, y._raw)


# The methods of a `Vec2` work on raw ints, for the interpreter's sake. These say the same for the compiler.


def _made(x: Any = 0, y: Any = 0) -> Vec2:
    return assemble(Vec2, Fixed(x), Fixed(y))


def _sum(a: Vec2, b: Any) -> Any:
    return assemble(Vec2, a.x + b.x, a.y + b.y) if isinstance(b, Vec2) else NotImplemented


def _difference(a: Vec2, b: Any) -> Any:
    return assemble(Vec2, a.x - b.x, a.y - b.y) if isinstance(b, Vec2) else NotImplemented


def _product(a: Vec2, b: Any) -> Any:
    return join(a.x * b, a.y * b) if isinstance(b, FACTORS) else NotImplemented


def _quotient(a: Vec2, b: Any) -> Any:
    return join(a.x / b, a.y / b) if isinstance(b, FACTORS) else NotImplemented


def _equal(a: Vec2, b: Any) -> Any:
    return (a.x == b.x) & (a.y == b.y) if isinstance(b, Vec2) else NotImplemented


@final
@compiled_as(_made)
@declared(_from_parts, x=Fixed, y=Fixed)
class Vec2(_Planar[Fixed]):
    """An immutable pair of `Fixed` numbers, with `+`, `-`, and `*` or `/` by a number."""

    __slots__ = ("_x", "_y")
    __match_args__ = ("x", "y")
    _x: int
    _y: int

    def __new__(cls, x: Fixed | int | str = 0, y: Fixed | int | str = 0) -> Vec2:
        if type(x) is Fixed and type(y) is Fixed:
            out = _new(Vec2)
            out._x = x._raw
            out._y = y._raw
            return out
        if type(x) is int and type(y) is int:
            return vector(x << 16, y << 16)
        return vector(Fixed(x)._raw, Fixed(y)._raw)

    def _get_x(self) -> Fixed:
        out = _new(Fixed)
        out._raw = self._x
        return out

    def _get_y(self) -> Fixed:
        out = _new(Fixed)
        out._raw = self._y
        return out

    x: Fixed = property(_get_x, immutable("Vec2", "x"), doc="The first part.")  # type: ignore[assignment]
    y: Fixed = property(_get_y, immutable("Vec2", "y"), doc="The second part.")  # type: ignore[assignment]

    def with_x(self, x: Fixed | int) -> Vec2:
        """This vector with another x."""
        return Vec2(x, self.y)

    def with_y(self, y: Fixed | int) -> Vec2:
        """This vector with another y."""
        return Vec2(self.x, y)

    @staticmethod
    def from_angle(angle: Fixed | int) -> Vec2:
        """The unit vector at this angle in radians, from the x axis toward the y axis.

        Examples:
            >>> Vec2.from_angle(0) * 3
            Vec2(3, 0)
        """
        return Vec2(cos(angle), sin(angle))

    def move_toward(self, target: Vec2, step: Fixed | int) -> Vec2:
        """This point moved straight toward `target` by `step`, or exactly onto it if it is that close.

        Examples:
            >>> Vec2(0, 0).move_toward(Vec2(30, 40), 5)
            Vec2(3, 4)
        """
        moved: Vec2 = moved_toward(self, target, step)
        return moved

    @compiled_as(lambda self: vector(*kernels.normalize(self.x.raw, self.y.raw)))
    def normalized(self) -> Vec2:
        """The unit vector in this direction, never longer than 1; (0, 0) stays (0, 0)."""
        return vector(*kernels.normalize(self._x, self._y))

    @compiled_as(lambda self: hypot(self.x, self.y))
    def length(self) -> Fixed:
        """The exact length, rounded down."""
        return make(isqrt(self._x * self._x + self._y * self._y))

    def to_float(self) -> tuple[float, float]:
        """The nearest floats, for drawing."""
        return self._x / ONE, self._y / ONE

    @compiled_as(_sum)
    def __add__(self, other: Vec2) -> Vec2:
        return vector(self._x + other._x, self._y + other._y) if type(other) is Vec2 else NotImplemented

    @compiled_as(_difference)
    def __sub__(self, other: Vec2) -> Vec2:
        return vector(self._x - other._x, self._y - other._y) if type(other) is Vec2 else NotImplemented

    @overload
    def __mul__(self, other: Fixed | int) -> Vec2: ...
    @overload
    def __mul__(self, other: FixedArray | IntArray) -> Vec2Array: ...
    @compiled_as(_product)
    def __mul__(self, other: Any) -> Any:
        if type(other) is Fixed:  # `multiply` twice, without its calls: both are truncated toward zero
            x = self._x * other._raw
            y = self._y * other._raw
            return vector((x if x >= 0 else x + 65535) >> 16, (y if y >= 0 else y + 65535) >> 16)
        if type(other) is int and other.bit_length() < 64:
            return vector(self._x * other, self._y * other)
        return self._scaled(operator.mul, other)

    __rmul__ = __mul__

    @overload
    def __truediv__(self, other: Fixed | int) -> Vec2: ...
    @overload
    def __truediv__(self, other: FixedArray | IntArray) -> Vec2Array: ...
    @compiled_as(_quotient)
    def __truediv__(self, other: Any) -> Any:
        if type(other) is Fixed:
            return vector(divide(self._x, other._raw), divide(self._y, other._raw))
        return self._scaled(operator.truediv, other)

    @compiled_as(lambda self: assemble(Vec2, -self.x, -self.y))
    def __neg__(self) -> Vec2:
        return vector(-self._x, -self._y)

    @compiled_as(_equal)
    def __eq__(self, other: object) -> bool:
        return self._x == other._x and self._y == other._y if type(other) is Vec2 else NotImplemented

    def __hash__(self) -> int:
        return hash((self._x, self._y))

    @compiled_as(lambda self: self.x.raw | self.y.raw != 0)
    def __bool__(self) -> bool:
        return bool(self._x or self._y)

    @compiled_as(lambda self: (self.x, self.y))
    def __iter__(self) -> Iterator[Fixed]:
        return iter((self.x, self.y))

    def __reduce__(self) -> tuple[Any, ...]:
        return Vec2, (self.x, self.y)

    def __repr__(self) -> str:
        return written("Vec2", self._x, self._y)


@inlined
def _made_array(x: Any = (), y: Any = None) -> Vec2Array:
    if y is None:
        items = list(x)
        return vectors(FixedArray([item.x for item in items]), FixedArray([item.y for item in items]))
    xs: Any = x if isinstance(x, FACTORS) else FixedArray(x)
    ys: Any = y if isinstance(y, FACTORS) else FixedArray(y)
    zeros = xs * 0 + ys * 0 + Fixed(0)  # as many as the longer one has
    return vectors(xs + zeros, ys + zeros)


@final
@compiled_as(_made_array)
@declared(vectors, x=FixedArray, y=FixedArray, column_of=Vec2)
class Vec2Array(_Planar[FixedArray], VectorArray[Vec2, "Vec2Array"]):
    """Many `Vec2` values at once: `Vec2Array(xs, ys)`, or `Vec2Array(vectors)`. Its parts are `x` and `y`."""

    __slots__ = ("_x", "_y")
    x: FixedArray = part_property("x")
    y: FixedArray = part_property("y")

    def __init__(self, x: FixedLike | Iterable[Any] = (), y: FixedLike | Iterable[Any] | None = None) -> None:
        parts: list[Any] = [x, y]
        if y is None:
            items = [_expect_vectors(item) for item in parts[0]]
            parts = [[item.x for item in items], [item.y for item in items]]
        self._x, self._y = equally_long(*parts)

    @staticmethod
    def zeros(count: int) -> Vec2Array:
        """That many (0, 0) vectors."""
        return vectors(FixedArray.zeros(count), FixedArray.zeros(count))

    def _from_list(self, items: list[Vec2]) -> Vec2Array:
        return Vec2Array(items)

    def _item(self, index: int) -> Vec2:
        return vector(self._x._read().item(index), self._y._read().item(index))

    def _units(self) -> Vec2Array:
        x, y = kernels.normalize(self._x._read(), self._y._read())
        return vectors(FixedArray._of((x, ONE)), FixedArray._of((y, ONE)))

    @inlined
    def __iter__(self) -> Iterator[Vec2]:
        return map(join, self.x, self.y)

    def __eq__(self, other: Vec2 | Vec2Array) -> Mask:  # type: ignore[override]
        if not isinstance(other, _Planar):
            return NotImplemented
        return (self.x == other.x) & (self.y == other.y)

    def __ne__(self, other: Vec2 | Vec2Array) -> Mask:  # type: ignore[override]
        return ~(self == other) if isinstance(other, _Planar) else NotImplemented
