"""`VectorArray`: all that `Vec2Array` and `Vec3Array` do part by part."""

from __future__ import annotations

import operator
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any, ClassVar, Self, overload

import numpy as np
from numpy.typing import NDArray

from ..subset import compiled_as, inlined
from .arrays import FixedArray, FixedLike, Selection, selector
from .fixed import Fixed
from .vectors import Many, One, Vectors


def equally_long(*parts: Any) -> list[FixedArray]:
    """New arrays from arrays, iterables and single numbers, which are repeated."""
    raws = [FixedArray(part)._data if isinstance(part, Iterable) else Fixed(part)._raw for part in parts]
    return [FixedArray.from_raw(raw) for raw in np.broadcast_arrays(*map(np.atleast_1d, raws))]


def part_property(axis: str) -> Any:
    """One part of every vector. Assigning to it writes into the array that is there."""
    get = operator.attrgetter(f"_{axis}")
    index = "xyz".index(axis)

    @compiled_as(lambda self, value: operator.setitem(self._parts()[index], ..., value))
    def assign(self: object, value: FixedLike) -> None:
        if value is not get(self):
            get(self)[...] = value

    return property(get, assign, doc=f"The {axis} of each vector.")


def _each_normalized(many: Any) -> Any:
    units = many.copy()
    for at in range(len(many)):
        units[at] = many[at].normalized()
    return units


class VectorArray(Vectors[FixedArray, One, Many]):
    """Many vectors, kept as an array for each part."""

    __slots__ = ()
    __hash__: ClassVar[None] = None  # type: ignore[assignment]
    x: FixedArray

    if TYPE_CHECKING:

        def _from_list(self, items: list[One]) -> Self: ...
        def __iter__(self) -> Iterator[One]: ...
        def _item(self, index: int) -> One:
            """One vector of an array with one axis, as quickly as the interpreter can get it."""

        def _units(self) -> Self: ...

    def copy(self) -> Self:
        """The same values in memory of their own, which a later change to the state leaves alone."""
        copied: Self = self._map(lambda part: part.copy())
        return copied

    @compiled_as(_each_normalized)
    def normalized(self) -> Self:
        """Each vector as a unit vector, never longer than 1. A zero vector stays zero."""
        return self._units()

    def sum(self) -> One:
        """The exact total."""
        total: One = self._map(lambda part: part.sum())
        return total

    def add_at(self, rows: Selection, values: One | Many) -> None:
        """Add each value to its row. Unlike `a[rows] += values`, a repeated row gets every value."""
        total = self.copy()
        for part, added in total._pairs(values):
            part.add_at(rows, added)
        self[...] = total

    def to_float(self) -> NDArray[np.float64]:
        """The nearest floats, one row for each vector, for drawing."""
        return np.stack([part.to_float() for part in self._parts()], axis=-1)

    @inlined
    def tolist(self) -> list[One]:
        """The values as single vectors."""
        return list(self)

    def __len__(self) -> int:
        return len(self.x)

    def __bool__(self) -> bool:
        return bool(self.x)

    @overload
    def __getitem__(self, key: int) -> One: ...
    @overload
    def __getitem__(self, key: Selection) -> Self: ...
    @compiled_as(lambda self, key: self._map(lambda part: part[key]))
    def __getitem__(self, key: Any) -> Any:
        if type(key) is int and self.x._data.ndim == 1:
            return self._item(key)
        key = selector(key)
        if isinstance(key, np.ndarray) and key.dtype.kind == "b" and key.shape == self.x.shape:
            key = np.flatnonzero(key)  # scan the mask once for all parts
        return self._map(lambda part: part[key])

    def __setitem__(self, key: Any, value: One | Many | Self | list[One]) -> None:
        for part, stored in self._pairs(self._from_list(value) if isinstance(value, list) else value):
            part[key] = stored

    def __add__(self, other: One | Many) -> Self:
        result: Self = self._zip(lambda ours, theirs: ours + theirs, other)
        return result

    __radd__ = __add__

    def __sub__(self, other: One | Many) -> Self:
        result: Self = self._zip(lambda ours, theirs: ours - theirs, other)
        return result

    def __rsub__(self, other: One) -> Self:
        result: Self = self._zip(lambda ours, theirs: theirs - ours, other)
        return result

    def __mul__(self, other: FixedLike) -> Self:
        result: Self = NotImplemented if isinstance(other, Vectors) else self._map(lambda part: part * other)
        return result

    __rmul__ = __mul__

    def __truediv__(self, other: FixedLike) -> Self:
        result: Self = NotImplemented if isinstance(other, Vectors) else self._map(lambda part: part / other)
        return result

    def _become(self, value: Self) -> Self:
        self[...] = value
        return self

    def __iadd__(self, other: One | Many) -> Self:
        return self._become(self + other)

    def __isub__(self, other: One | Many) -> Self:
        return self._become(self - other)

    def __imul__(self, other: FixedLike) -> Self:
        return self._become(self * other)

    def __itruediv__(self, other: FixedLike) -> Self:
        return self._become(self / other)

    def __neg__(self) -> Self:
        result: Self = self._map(lambda part: -part)
        return result

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(map(repr, self._parts()))})"
