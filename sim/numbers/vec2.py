"""`Vec2` and `Vec2Array`: pairs of fixed-point numbers."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Iterator
from typing import Any, ClassVar, Generic, NoReturn, Self, TypeVar, final, overload

import numpy as np
from numpy.typing import NDArray

from ..subset import assemble, compiled_as, declared, inlined, refuse
from . import kernels
from .arrays import FixedArray, FixedLike, IntArray, Selection, operand, selector
from .fixed import ONE, RAW_MAX, RAW_MIN, Fixed, divide, make, multiply, overflow
from .masks import Mask
from .maths import atan2, cos, hypot, sin

S = TypeVar("S", Fixed, FixedArray)
_new = object.__new__
_FACTORS = Fixed, int, FixedArray, IntArray


@compiled_as(lambda x, y: assemble(Vec2, Fixed.from_raw(x), Fixed.from_raw(y)))
def vector(x: int, y: int) -> Vec2:
    """A `Vec2` from two raw Python ints, checked for range only."""
    if not (RAW_MIN <= x <= RAW_MAX and RAW_MIN <= y <= RAW_MAX):
        raise overflow()
    out = _new(Vec2)
    out._x, out._y = x, y
    return out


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


class _Geometry(Generic[S]):
    """What one vector and an array of them share, written once in terms of `x` and `y`."""

    __slots__ = ()
    __array_ufunc__: ClassVar[None] = None
    x: S
    y: S

    @overload
    def dot(self, other: Vec2) -> S: ...
    @overload
    def dot(self, other: Vec2Array) -> FixedArray: ...
    def dot(self, other: Any) -> Any:
        """`x * other.x + y * other.y`."""
        return self.x * other.x + self.y * other.y

    @overload
    def cross(self, other: Vec2) -> S: ...
    @overload
    def cross(self, other: Vec2Array) -> FixedArray: ...
    def cross(self, other: Any) -> Any:
        """`x * other.y - y * other.x`: positive when `other` lies counter-clockwise of this."""
        return self.x * other.y - self.y * other.x

    def length(self) -> S:
        """The exact length, rounded down."""
        return hypot(self.x, self.y)

    def length_squared(self) -> S:
        """`dot` with itself: cheaper than `length`, for comparing distances."""
        return self.x * self.x + self.y * self.y

    @overload
    def distance_to(self, other: Vec2) -> S: ...
    @overload
    def distance_to(self, other: Vec2Array) -> FixedArray: ...
    def distance_to(self, other: Any) -> Any:
        """The exact distance, rounded down."""
        return hypot(other.x - self.x, other.y - self.y)

    @overload
    def reflect(self, normal: Vec2) -> Self: ...
    @overload
    def reflect(self, normal: Vec2Array) -> Vec2Array: ...
    def reflect(self, normal: Any) -> Any:
        """Bounced off a surface with this unit normal: the part along the normal is reversed."""
        return self - normal * (2 * self.dot(normal))

    def angle(self) -> S:
        """The direction in radians, from −π to π; 0 for (0, 0)."""
        return atan2(self.y, self.x)

    def rotated(self, angle: S | Fixed | int) -> Self:
        """Turned from the x axis toward the y axis, by an angle in radians."""
        c, s = cos(angle), sin(angle)
        turned: Self = join(self.x * c - self.y * s, self.x * s + self.y * c)
        return turned


def _immutable(axis: str) -> Callable[[Vec2, object], NoReturn]:
    message = f"a Vec2 is immutable; write `ship.pos = ship.pos.with_{axis}(...)`"

    @compiled_as(lambda self, value: refuse(message))
    def assign(self: Vec2, value: object) -> NoReturn:
        raise AttributeError(message)

    return assign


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
    return join(a.x * b, a.y * b) if isinstance(b, _FACTORS) else NotImplemented


def _quotient(a: Vec2, b: Any) -> Any:
    return join(a.x / b, a.y / b) if isinstance(b, _FACTORS) else NotImplemented


def _equal(a: Vec2, b: Any) -> Any:
    return (a.x == b.x) & (a.y == b.y) if isinstance(b, Vec2) else NotImplemented


@final
@compiled_as(_made)
@declared(_from_parts, x=Fixed, y=Fixed)
class Vec2(_Geometry[Fixed]):
    """An immutable pair of `Fixed` numbers, with `+`, `-`, and `*` or `/` by a number."""

    __slots__ = ("_x", "_y")
    __match_args__ = ("x", "y")
    _x: int
    _y: int

    def __new__(cls, x: Fixed | int | str = 0, y: Fixed | int | str = 0) -> Vec2:
        if type(x) is int and type(y) is int:
            return vector(x << 16, y << 16)
        out = _new(Vec2)
        out._x = (x if type(x) is Fixed else Fixed(x))._raw
        out._y = (y if type(y) is Fixed else Fixed(y))._raw
        return out

    def _get_x(self) -> Fixed:
        out = _new(Fixed)
        out._raw = self._x
        return out

    def _get_y(self) -> Fixed:
        out = _new(Fixed)
        out._raw = self._y
        return out

    x: Fixed = property(_get_x, _immutable("x"), doc="The first part.")  # type: ignore[assignment]
    y: Fixed = property(_get_y, _immutable("y"), doc="The second part.")  # type: ignore[assignment]

    def with_x(self, x: Fixed | int) -> Vec2:
        """This vector with another x."""
        return Vec2(x, self.y)

    def with_y(self, y: Fixed | int) -> Vec2:
        """This vector with another y."""
        return Vec2(self.x, y)

    @staticmethod
    def from_angle(angle: Fixed | int) -> Vec2:
        """The unit vector at this angle in radians, from the x axis toward the y axis."""
        return Vec2(cos(angle), sin(angle))

    def move_toward(self, target: Vec2, step: Fixed | int) -> Vec2:
        """This point moved straight toward `target` by `step`, or exactly onto it if it is that close."""
        if step < 0:
            raise ValueError("move_toward needs a step that is not negative")
        distance = self.distance_to(target)
        if distance <= step:
            return target
        return self + (target - self) * step / distance

    @compiled_as(lambda self: vector(*kernels.normalize(self.x.raw, self.y.raw)))
    def normalized(self) -> Vec2:
        """The unit vector in this direction, never longer than 1; (0, 0) stays (0, 0)."""
        return vector(*kernels.normalize(self._x, self._y))

    def to_float(self) -> tuple[float, float]:
        """The nearest floats, for drawing."""
        return self._x / ONE, self._y / ONE

    @compiled_as(_sum)
    def __add__(self, other: Vec2) -> Vec2:
        return vector(self._x + other._x, self._y + other._y) if type(other) is Vec2 else NotImplemented

    @compiled_as(_difference)
    def __sub__(self, other: Vec2) -> Vec2:
        return vector(self._x - other._x, self._y - other._y) if type(other) is Vec2 else NotImplemented

    def _scale(self, function: Callable[[Any, Any], Any], other: object) -> Any:
        if operand(other) is None:
            return NotImplemented
        return join(function(self.x, other), function(self.y, other))

    @overload
    def __mul__(self, other: Fixed | int) -> Vec2: ...
    @overload
    def __mul__(self, other: FixedArray | IntArray) -> Vec2Array: ...
    @compiled_as(_product)
    def __mul__(self, other: Any) -> Any:
        if type(other) is Fixed:
            return vector(multiply(self._x, other._raw), multiply(self._y, other._raw))
        return self._scale(operator.mul, other)

    __rmul__ = __mul__

    @overload
    def __truediv__(self, other: Fixed | int) -> Vec2: ...
    @overload
    def __truediv__(self, other: FixedArray | IntArray) -> Vec2Array: ...
    @compiled_as(_quotient)
    def __truediv__(self, other: Any) -> Any:
        if type(other) is Fixed:
            return vector(divide(self._x, other._raw), divide(self._y, other._raw))
        return self._scale(operator.truediv, other)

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
        parts = (f'"{make(raw)}"' if raw % ONE else str(raw >> 16) for raw in (self._x, self._y))
        return "Vec2({}, {})".format(*parts)


@compiled_as(
    lambda value: value if isinstance(value, _Geometry) else refuse("expected a Vec2 or a Vec2Array")
)
def _expect_vectors(value: object) -> Vec2 | Vec2Array:
    if not isinstance(value, Vec2 | Vec2Array):
        raise TypeError(f"expected a Vec2 or a Vec2Array, not {type(value).__name__}")
    return value


@inlined
def _made_array(x: Any = (), y: Any = None) -> Vec2Array:
    if y is None:
        items = list(x)
        return vectors(FixedArray([item.x for item in items]), FixedArray([item.y for item in items]))
    xs: Any = x if isinstance(x, _FACTORS) else FixedArray(x)
    ys: Any = y if isinstance(y, _FACTORS) else FixedArray(y)
    zeros = xs * 0 + ys * 0 + Fixed(0)  # as many as the longer one has
    return vectors(xs + zeros, ys + zeros)


def _each_normalized(many: Vec2Array) -> Vec2Array:
    units = Vec2Array.zeros(len(many))
    for at in range(len(many)):
        units[at] = many[at].normalized()
    return units


@final
@compiled_as(_made_array)
@declared(vectors, x=FixedArray, y=FixedArray, column_of=Vec2)
class Vec2Array(_Geometry[FixedArray]):
    """Many `Vec2` values at once: `Vec2Array(xs, ys)`, or `Vec2Array(vectors)`. Its parts are `x` and `y`."""

    __slots__ = ("_x", "_y")
    __hash__: ClassVar[None] = None  # type: ignore[assignment]

    def __init__(self, x: FixedLike | Iterable[Any] = (), y: FixedLike | Iterable[Any] | None = None) -> None:
        parts: list[Any] = [x, y]
        if y is None:
            items = [_expect_vectors(item) for item in parts[0]]
            parts = [[item.x for item in items], [item.y for item in items]]
        raws = [FixedArray(part)._data if isinstance(part, Iterable) else Fixed(part)._raw for part in parts]
        xs, ys = np.broadcast_arrays(*map(np.atleast_1d, raws))
        self._x, self._y = FixedArray.from_raw(xs), FixedArray.from_raw(ys)

    @compiled_as(lambda self, value: operator.setitem(self.x, ..., value))
    def _set_x(self, value: FixedLike) -> None:
        if value is not self._x:
            self._x[...] = value

    @compiled_as(lambda self, value: operator.setitem(self.y, ..., value))
    def _set_y(self, value: FixedLike) -> None:
        if value is not self._y:
            self._y[...] = value

    x: FixedArray = property(operator.attrgetter("_x"), _set_x)  # type: ignore[assignment]
    y: FixedArray = property(operator.attrgetter("_y"), _set_y)  # type: ignore[assignment]

    @staticmethod
    def zeros(count: int) -> Vec2Array:
        """That many (0, 0) vectors."""
        return vectors(FixedArray.zeros(count), FixedArray.zeros(count))

    def copy(self) -> Vec2Array:
        """The same values in memory of their own, which a later change to the state leaves alone."""
        return vectors(self.x.copy(), self.y.copy())

    @compiled_as(_each_normalized)
    def normalized(self) -> Vec2Array:
        """Each vector's `Vec2.normalized`."""
        x, y = kernels.normalize(self._x._read(), self._y._read())
        return vectors(FixedArray._of((x, ONE)), FixedArray._of((y, ONE)))

    def sum(self) -> Vec2:
        """The exact total."""
        return Vec2(self.x.sum(), self.y.sum())

    def add_at(self, rows: Selection, values: Vec2 | Vec2Array) -> None:
        """Add each value to its row. Unlike `a[rows] += values`, a repeated row gets every value."""
        total, values = self.copy(), _expect_vectors(values)
        total.x.add_at(rows, values.x)
        total.y.add_at(rows, values.y)
        self[...] = total

    def to_float(self) -> NDArray[np.float64]:
        """The nearest floats, one (x, y) row each, for drawing."""
        return np.stack((self.x.to_float(), self.y.to_float()), axis=-1)

    @inlined
    def tolist(self) -> list[Vec2]:
        """The values as `Vec2` objects."""
        return list(self)

    def __len__(self) -> int:
        return len(self.x)

    def __bool__(self) -> bool:
        return bool(self.x)

    @inlined
    def __iter__(self) -> Iterator[Vec2]:
        return map(join, self.x, self.y)

    @overload
    def __getitem__(self, key: int) -> Vec2: ...
    @overload
    def __getitem__(self, key: Selection) -> Vec2Array: ...
    @compiled_as(lambda self, key: join(self.x[key], self.y[key]))
    def __getitem__(self, key: Any) -> Any:
        if type(key) is int and self._x._data.ndim == 1:
            return vector(self._x._read().item(key), self._y._read().item(key))
        key = selector(key)
        if isinstance(key, np.ndarray) and key.dtype.kind == "b" and key.shape == self._x.shape:
            key = np.flatnonzero(key)  # scan the mask once for both parts
        return join(self._x[key], self._y[key])

    def __setitem__(self, key: Any, value: Vec2 | Vec2Array | list[Vec2]) -> None:
        value = Vec2Array(value) if isinstance(value, list) else _expect_vectors(value)
        self.x[key], self.y[key] = value.x, value.y

    def __add__(self, other: Vec2 | Vec2Array) -> Vec2Array:
        return vectors(self.x + _expect_vectors(other).x, self.y + other.y)

    __radd__ = __add__

    def __sub__(self, other: Vec2 | Vec2Array) -> Vec2Array:
        return vectors(self.x - _expect_vectors(other).x, self.y - other.y)

    def __rsub__(self, other: Vec2) -> Vec2Array:
        return vectors(_expect_vectors(other).x - self.x, other.y - self.y)

    def __mul__(self, other: FixedLike) -> Vec2Array:
        return NotImplemented if isinstance(other, _Geometry) else vectors(self.x * other, self.y * other)

    __rmul__ = __mul__

    def __truediv__(self, other: FixedLike) -> Vec2Array:
        return NotImplemented if isinstance(other, _Geometry) else vectors(self.x / other, self.y / other)

    def _become(self, value: Vec2Array) -> Vec2Array:
        self[...] = value
        return self

    def __iadd__(self, other: Vec2 | Vec2Array) -> Vec2Array:
        return self._become(self + other)

    def __isub__(self, other: Vec2 | Vec2Array) -> Vec2Array:
        return self._become(self - other)

    def __imul__(self, other: FixedLike) -> Vec2Array:
        return self._become(self * other)

    def __itruediv__(self, other: FixedLike) -> Vec2Array:
        return self._become(self / other)

    def __neg__(self) -> Vec2Array:
        return vectors(-self.x, -self.y)

    def __eq__(self, other: Vec2 | Vec2Array) -> Mask:  # type: ignore[override]
        if not isinstance(other, _Geometry):
            return NotImplemented
        return (self.x == other.x) & (self.y == other.y)

    def __ne__(self, other: Vec2 | Vec2Array) -> Mask:  # type: ignore[override]
        return ~(self == other) if isinstance(other, _Geometry) else NotImplemented

    def __repr__(self) -> str:
        return f"Vec2Array({self.x!r}, {self.y!r})"
