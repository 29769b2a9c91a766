"""`Vec3` and `Vec3Array`: triples of fixed-point numbers."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Self, final, overload

from ..subset import assemble, compiled_as, declared, inlined, refuse
from . import kernels
from .arrays import FixedArray, FixedLike, IntArray
from .fixed import ONE, RAW_MAX, RAW_MIN, Fixed, divide, make, multiply, overflow
from .masks import Mask
from .maths import hypot
from .vectorarrays import VectorArray, equally_long, part_property
from .vectors import FACTORS, S, Vectors, immutable, moved_toward, written

_new = object.__new__
_SMALL = 1 << 30  # three squares of raw parts below this fit 64 bits


@compiled_as(lambda x, y, z: assemble(Vec3, Fixed.from_raw(x), Fixed.from_raw(y), Fixed.from_raw(z)))
def vector3(x: int, y: int, z: int) -> Vec3:
    """A `Vec3` from three raw Python ints, checked for range only."""
    if not (RAW_MIN <= x <= RAW_MAX and RAW_MIN <= y <= RAW_MAX and RAW_MIN <= z <= RAW_MAX):
        raise overflow()
    out = _new(Vec3)
    out._x, out._y, out._z = x, y, z
    return out


@compiled_as(lambda vector: (vector.x.raw, vector.y.raw, vector.z.raw))
def raws_of(vector: Vec3) -> tuple[int, int, int]:
    return vector._x, vector._y, vector._z


@compiled_as(lambda x, y, z: assemble(Vec3Array, x, y, z))
def vectors3(x: FixedArray, y: FixedArray, z: FixedArray) -> Vec3Array:
    """A `Vec3Array` that takes over three arrays, without copying them."""
    out = _new(Vec3Array)
    out._x, out._y, out._z = x, y, z
    return out


@compiled_as(lambda x, y, z: assemble(Vec3, x, y, z) if isinstance(x, Fixed) else vectors3(x, y, z))
def _join(x: Any, y: Any, z: Any) -> Any:
    """A vector or an array of vectors, whichever three newly computed parts of one class call for."""
    return vector3(x._raw, y._raw, z._raw) if type(x) is Fixed else vectors3(x, y, z)


@compiled_as(lambda value: value if isinstance(value, _Spatial) else refuse("expected a Vec3 or a Vec3Array"))
def _expect_vectors(value: object) -> Vec3 | Vec3Array:
    if not isinstance(value, Vec3 | Vec3Array):
        raise TypeError(f"expected a Vec3 or a Vec3Array, not {type(value).__name__}")
    return value


class _Spatial(Vectors[S, "Vec3", "Vec3Array"]):
    """What one vector and an array of them share, written once in terms of `x`, `y` and `z`."""

    __slots__ = ()
    x: S
    y: S
    z: S

    def _parts(self) -> tuple[S, ...]:
        return self.x, self.y, self.z

    def _map(self, function: Callable[[S], Any]) -> Any:
        return _join(function(self.x), function(self.y), function(self.z))

    def _pairs(self, other: object) -> tuple[tuple[S, Any], ...]:
        theirs = _expect_vectors(other)
        return (self.x, theirs.x), (self.y, theirs.y), (self.z, theirs.z)

    def _zip(self, function: Callable[[S, Any], Any], other: object) -> Any:
        theirs = _expect_vectors(other)
        return _join(function(self.x, theirs.x), function(self.y, theirs.y), function(self.z, theirs.z))

    @overload
    def dot(self, other: Vec3) -> S: ...
    @overload
    def dot(self, other: Vec3Array) -> FixedArray: ...
    def dot(self, other: Any) -> Any:
        """`x * other.x + y * other.y + z * other.z`.

        Examples:
            >>> Vec3(1, 2, 3).dot(Vec3(1, 0, 1))
            Fixed(4)
        """
        theirs = _expect_vectors(other)
        return self.x * theirs.x + self.y * theirs.y + self.z * theirs.z

    @overload
    def cross(self, other: Vec3) -> Self: ...
    @overload
    def cross(self, other: Vec3Array) -> Vec3Array: ...
    def cross(self, other: Any) -> Any:
        """The vector at right angles to both, by the right-hand rule: x crossed with y is z.

        Examples:
            >>> Vec3(1, 0, 0).cross(Vec3(0, 1, 0))
            Vec3(0, 0, 1)
        """
        a, b = self, _expect_vectors(other)
        return _join(a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x)

    @overload
    def distance_to(self, other: Vec3) -> S: ...
    @overload
    def distance_to(self, other: Vec3Array) -> FixedArray: ...
    def distance_to(self, other: Any) -> Any:
        """The exact distance, rounded down.

        Examples:
            >>> Vec3(1, 1, 1).distance_to(Vec3(2, 3, 3))
            Fixed(3)
        """
        return self._zip(lambda ours, theirs: ours - theirs, other).length()


def _from_parts(x: Fixed, y: Fixed, z: Fixed) -> Vec3:
    return vector3(x._raw, y._raw, z._raw)


def _part(axis: str) -> Any:
    raw = operator.attrgetter(f"_{axis}")

    def read(self: Vec3) -> Fixed:
        out = _new(Fixed)
        out._raw = raw(self)
        return out

    return property(read, immutable("Vec3", axis), doc=f"The part along the {axis} axis.")


# The operators of a `Vec3` work on raw ints, for the interpreter's sake. These say the same for the compiler.


def _made(x: Any = 0, y: Any = 0, z: Any = 0) -> Vec3:
    return assemble(Vec3, Fixed(x), Fixed(y), Fixed(z))


def _sum(a: Vec3, b: Any) -> Any:
    return assemble(Vec3, a.x + b.x, a.y + b.y, a.z + b.z) if isinstance(b, Vec3) else NotImplemented


def _difference(a: Vec3, b: Any) -> Any:
    return assemble(Vec3, a.x - b.x, a.y - b.y, a.z - b.z) if isinstance(b, Vec3) else NotImplemented


def _product(a: Vec3, b: Any) -> Any:
    return _join(a.x * b, a.y * b, a.z * b) if isinstance(b, FACTORS) else NotImplemented


def _quotient(a: Vec3, b: Any) -> Any:
    return _join(a.x / b, a.y / b, a.z / b) if isinstance(b, FACTORS) else NotImplemented


@final
@compiled_as(_made)
@declared(_from_parts, x=Fixed, y=Fixed, z=Fixed)
class Vec3(_Spatial[Fixed]):
    """An immutable triple of `Fixed` numbers, with `+`, `-`, and `*` or `/` by a number.

    Examples:
        >>> Vec3(1, 0, 0).cross(Vec3(0, 2, 0))
        Vec3(0, 0, 2)
    """

    __slots__ = ("_x", "_y", "_z")
    __match_args__ = ("x", "y", "z")
    _x: int
    _y: int
    _z: int
    x: Fixed = _part("x")
    y: Fixed = _part("y")
    z: Fixed = _part("z")

    def __new__(cls, x: Fixed | int | str = 0, y: Fixed | int | str = 0, z: Fixed | int | str = 0) -> Vec3:
        out = _new(Vec3)
        out._x = (x if type(x) is Fixed else Fixed(x))._raw
        out._y = (y if type(y) is Fixed else Fixed(y))._raw
        out._z = (z if type(z) is Fixed else Fixed(z))._raw
        return out

    def with_x(self, x: Fixed | int) -> Vec3:
        """This vector with another x."""
        return Vec3(x, self.y, self.z)

    def with_y(self, y: Fixed | int) -> Vec3:
        """This vector with another y."""
        return Vec3(self.x, y, self.z)

    def with_z(self, z: Fixed | int) -> Vec3:
        """This vector with another z."""
        return Vec3(self.x, self.y, z)

    def length(self) -> Fixed:
        """The exact length, rounded down.

        Examples:
            >>> Vec3(2, 3, 6).length()
            Fixed(7)
        """
        x, y, z = raws_of(self)
        if -_SMALL < x < _SMALL and -_SMALL < y < _SMALL and -_SMALL < z < _SMALL:
            return Fixed.from_raw(math.isqrt(x * x + y * y + z * z))
        return Fixed.from_raw(kernels.settle_length(hypot(hypot(self.x, self.y), self.z).raw, x, y, z))

    def move_toward(self, target: Vec3, step: Fixed | int) -> Vec3:
        """This point moved straight toward `target` by `step`, or exactly onto it if it is that close.

        Examples:
            >>> Vec3(0, 0, 0).move_toward(Vec3(0, 0, 10), 4)
            Vec3(0, 0, 4)
        """
        moved: Vec3 = moved_toward(self, target, step)
        return moved

    def normalized(self) -> Vec3:
        """The unit vector in this direction, never longer than 1; (0, 0, 0) stays as it is.

        Examples:
            >>> Vec3(0, 5, 0).normalized()
            Vec3(0, 1, 0)
        """
        return vector3(*kernels.normalize3(*raws_of(self)))

    def to_float(self) -> tuple[float, float, float]:
        """The nearest floats, for drawing."""
        return self._x / ONE, self._y / ONE, self._z / ONE

    @compiled_as(_sum)
    def __add__(self, other: Vec3) -> Vec3:
        if type(other) is not Vec3:
            return NotImplemented
        return vector3(self._x + other._x, self._y + other._y, self._z + other._z)

    @compiled_as(_difference)
    def __sub__(self, other: Vec3) -> Vec3:
        if type(other) is not Vec3:
            return NotImplemented
        return vector3(self._x - other._x, self._y - other._y, self._z - other._z)

    @overload
    def __mul__(self, other: Fixed | int) -> Vec3: ...
    @overload
    def __mul__(self, other: FixedArray | IntArray) -> Vec3Array: ...
    @compiled_as(_product)
    def __mul__(self, other: Any) -> Any:
        if type(other) is not Fixed:
            return self._scaled(operator.mul, other)
        raw = other._raw
        return vector3(multiply(self._x, raw), multiply(self._y, raw), multiply(self._z, raw))

    __rmul__ = __mul__

    @overload
    def __truediv__(self, other: Fixed | int) -> Vec3: ...
    @overload
    def __truediv__(self, other: FixedArray | IntArray) -> Vec3Array: ...
    @compiled_as(_quotient)
    def __truediv__(self, other: Any) -> Any:
        if type(other) is not Fixed:
            return self._scaled(operator.truediv, other)
        raw = other._raw
        return vector3(divide(self._x, raw), divide(self._y, raw), divide(self._z, raw))

    def __neg__(self) -> Vec3:
        x, y, z = raws_of(self)
        return vector3(-x, -y, -z)

    def __eq__(self, other: object) -> bool:
        return raws_of(self) == raws_of(other) if isinstance(other, Vec3) else NotImplemented

    def __hash__(self) -> int:
        return hash((self._x, self._y, self._z))

    def __bool__(self) -> bool:
        return raws_of(self) != (0, 0, 0)

    @compiled_as(lambda self: (self.x, self.y, self.z))
    def __iter__(self) -> Iterator[Fixed]:
        return map(make, (self._x, self._y, self._z))

    def __reduce__(self) -> tuple[Any, ...]:
        return Vec3, (self.x, self.y, self.z)

    def __repr__(self) -> str:
        return written("Vec3", self._x, self._y, self._z)


@inlined
def _made_array(x: Any = (), y: Any = None, z: Any = None) -> Vec3Array:
    if y is None and z is None:
        items = list(x)
        return vectors3(
            FixedArray([item.x for item in items]),
            FixedArray([item.y for item in items]),
            FixedArray([item.z for item in items]),
        )
    xs: Any = x if isinstance(x, FACTORS) else FixedArray(x)
    ys: Any = y if isinstance(y, FACTORS) else FixedArray(y)
    zs: Any = z if isinstance(z, FACTORS) else FixedArray(z)
    zeros = xs * 0 + ys * 0 + zs * 0 + Fixed(0)  # as many as the longest one has
    return vectors3(xs + zeros, ys + zeros, zs + zeros)


@final
@compiled_as(_made_array)
@declared(vectors3, x=FixedArray, y=FixedArray, z=FixedArray, column_of=Vec3)
class Vec3Array(_Spatial[FixedArray], VectorArray[Vec3, "Vec3Array"]):
    """Many `Vec3` values at once: `Vec3Array(xs, ys, zs)`, or `Vec3Array(vectors)`.

    Examples:
        >>> rt.Vec3Array([3, 0], [4, 0], [0, 2]).length().tolist()
        [Fixed(5), Fixed(2)]
    """

    __slots__ = ("_x", "_y", "_z")
    x: FixedArray = part_property("x")
    y: FixedArray = part_property("y")
    z: FixedArray = part_property("z")

    def __init__(
        self,
        x: FixedLike | Iterable[Any] = (),
        y: FixedLike | Iterable[Any] | None = None,
        z: FixedLike | Iterable[Any] | None = None,
    ) -> None:
        if (y is None) != (z is None):
            raise TypeError("write Vec3Array(xs, ys, zs), or Vec3Array(vectors)")
        parts: list[Any] = [x, y, z]
        if y is None:
            items = [_expect_vectors(item) for item in parts[0]]
            parts = [[item.x for item in items], [item.y for item in items], [item.z for item in items]]
        self._x, self._y, self._z = equally_long(*parts)

    @staticmethod
    def zeros(count: int) -> Vec3Array:
        """That many (0, 0, 0) vectors."""
        return vectors3(FixedArray.zeros(count), FixedArray.zeros(count), FixedArray.zeros(count))

    @compiled_as(lambda self: FixedArray([vector.length() for vector in self]))
    def length(self) -> FixedArray:
        """The exact length of each, rounded down."""
        guess = hypot(hypot(self._x, self._y), self._z)._read()
        return FixedArray._of((kernels.settle_length(guess, *(part._read() for part in self._parts())), None))

    def _from_list(self, items: list[Vec3]) -> Vec3Array:
        return Vec3Array(items)

    def _item(self, index: int) -> Vec3:
        return vector3(self._x._read().item(index), self._y._read().item(index), self._z._read().item(index))

    def _units(self) -> Vec3Array:
        parts = kernels.normalize3(self._x._read(), self._y._read(), self._z._read())
        return vectors3(*(FixedArray._of((part, ONE)) for part in parts))

    @inlined
    def __iter__(self) -> Iterator[Vec3]:
        return map(_join, self.x, self.y, self.z)

    def __eq__(self, other: Vec3 | Vec3Array) -> Mask:  # type: ignore[override]
        if not isinstance(other, _Spatial):
            return NotImplemented
        return (self.x == other.x) & (self.y == other.y) & (self.z == other.z)

    def __ne__(self, other: Vec3 | Vec3Array) -> Mask:  # type: ignore[override]
        return ~(self == other) if isinstance(other, _Spatial) else NotImplemented
