"""`FixedArray` and `IntArray`: numpy speed with the bits and the checks of scalars.

They wrap an ndarray instead of subclassing it, because a subclass leaks raw values and lets floats in.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Iterator
from numbers import Integral
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Self, TypeAlias, TypeVar, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..errors import float_refused, is_float
from . import checked
from .checked import Ints, Value
from .fixed import ONE, RAW_MAX, Fixed, make, overflow
from .masks import BoolArray, Guard, Mask
from .operators import Operand, Operator, fixed_only, floor_divide, ints_only, multiply, same_scale

T = TypeVar("T", int, Fixed)
Selection: TypeAlias = "slice | list[int] | list[bool] | NDArray[Any] | IntArray | BoolArray"
IntLike: TypeAlias = "int | IntArray | NDArray[np.integer[Any]] | Mask | BoolArray"
FixedLike: TypeAlias = "Fixed | FixedArray | IntLike"


_EXPOSED = Guard()
_NARROW_INDICES = np.dtype(np.intp).itemsize < 8


def integers(values: Any) -> Ints:
    """A new int64 array. Floats, and integers that do not fit, are refused."""
    if isinstance(values, IntArray | BoolArray):
        return np.array(values, dtype=np.int64)
    if isinstance(values, np.ndarray) and values.dtype.kind in "ib":
        return values.astype(np.int64)
    if isinstance(values, range) and max(map(abs, (values.start, values.stop, values.step))) < 1 << 31:
        return np.arange(values.start, values.stop, values.step, dtype=np.int64)
    if is_float(values):
        raise float_refused(values)
    items = np.array(values if isinstance(values, np.ndarray) else list(values), dtype=object)
    if set(map(type, items.flat)) != {int}:  # asking each item whether it is an Integral is slow
        for item in items.flat:
            if not isinstance(item, Integral | np.bool_):
                raise float_refused(item) if is_float(item) else TypeError(f"expected an int, not {item!r}")
    return checked.narrowed(items)


def operand(value: object) -> Operand | None:
    """A number or array as a checked value, and whether it is fixed-point. None for anything else."""
    if isinstance(value, _Array):
        return value._value(), type(value) is FixedArray
    if type(value) is Fixed:
        return (value._raw, abs(value._raw)), True
    if isinstance(value, Integral | np.bool_):
        return checked.measured(int(value)), False
    if is_float(value):
        raise float_refused(value)
    if isinstance(value, np.ndarray | BoolArray):
        return checked.measured(integers(value)), False
    return None


def raw_value(value: object) -> Value:
    """A number or array as raw fixed-point."""
    found = operand(value)
    if found is None:
        raise TypeError(f"expected a Fixed, an int or an array of them, not {type(value).__name__}")
    return found[0] if found[1] else checked.scaled(found[0])


def selector(key: Any) -> Any:
    """An index in the form that numpy takes."""
    if isinstance(key, IntArray | BoolArray):
        data = key._read()
        if _NARROW_INDICES and checked.measured(data)[1] >= 1 << 31:
            raise IndexError("an index is out of bounds")  # numpy would keep its low 32 bits
        return data
    return tuple(map(selector, key)) if type(key) is tuple else key


def _binary(apply: Operator) -> tuple[Any, Any, Any]:
    """The plain, reflected and in-place methods of one operator."""

    def plain(self: _Array[Any], other: object) -> Any:
        found = operand(other)
        return _wrapped(found and apply((self._value(), type(self) is FixedArray), found))

    def reflected(self: _Array[Any], other: object) -> Any:
        found = operand(other)
        return _wrapped(found and apply(found, (self._value(), type(self) is FixedArray)))

    def in_place(self: _Array[Any], other: object) -> Any:
        result = plain(self, other)
        if result is NotImplemented:
            raise TypeError(f"cannot update an array of numbers with {type(other).__name__}")
        self[...] = result
        return self

    return plain, reflected, in_place


def _wrapped(result: Operand | None) -> Any:
    return NotImplemented if result is None else (FixedArray if result[1] else IntArray)._of(result[0])


def _comparison(compare: Callable[[Any, Any], Any]) -> Any:
    def method(self: _Array[Any], other: object) -> Any:
        found = operand(other)
        if found is None:
            return NotImplemented
        theirs, fixed = found
        if type(self) is FixedArray:
            return compare(self._read(), (theirs if fixed else checked.scaled(theirs))[0])
        return compare(checked.scaled(self._value())[0] if fixed else self._read(), theirs[0])

    return method


class _Array(Generic[T]):
    __slots__ = ("_bound", "_data", "_guard")
    __array_ufunc__: ClassVar[None] = None
    __hash__: ClassVar[None] = None  # type: ignore[assignment]
    _data: NDArray[Any]
    _bound: int | None  # remembered only while there is no guard
    _guard: Guard | None

    @classmethod
    def _of(cls, value: tuple[Any, int | None], guard: Guard | None = None) -> Self:
        out = object.__new__(cls)
        out._data, out._bound = value
        out._guard = guard
        return out

    @staticmethod
    def _item(raw: int) -> T:
        raise NotImplementedError

    def _incoming(self, value: object) -> Value:
        raise NotImplementedError

    def _read(self) -> NDArray[Any]:
        if self._guard is not None:
            self._guard.before_read()
        return self._data

    def _value(self) -> Value:
        if self._guard is not None:
            return checked.measured(self._read().astype(np.int64, copy=False))
        if self._bound is None:
            self._bound = checked.measured(self._data)[1]
        return self._data, self._bound

    def _accept(self, value: object) -> Value:
        try:
            incoming = self._incoming(value)
            return checked.fitted(incoming), incoming[1]
        except (TypeError, OverflowError) as error:
            if self._guard in (None, _EXPOSED):
                raise
            raise type(error)(f"{self._guard.path}: {error}") from None

    def _store(self, key: Any, value: Value) -> None:
        if self._guard is not None:
            self._guard.before_write(value[0])
        elif self._bound is not None:
            self._bound = value[1] if key is ... else max(self._bound, value[1])
        self._data[key] = value[0]

    @property
    def raw(self) -> NDArray[Any]:
        """The numpy array underneath. Writes to it are not checked."""
        if self._guard is None:
            self._guard = _EXPOSED
        return self._read()

    @property
    def shape(self) -> tuple[int, ...]:
        """The length along each axis."""
        return self._read().shape

    def __len__(self) -> int:
        return len(self._read())

    def __iter__(self) -> Iterator[T]:
        if self._guard is None and self._data.ndim == 1:
            return map(self._item, self._data.data)
        return (self[at] for at in range(len(self)))

    def __bool__(self) -> bool:
        raise TypeError("an array is neither true nor false; use len(), or any() on a comparison")

    @overload
    def __getitem__(self, key: int | tuple[int, ...]) -> T: ...  # type: ignore[overload-overlap]
    @overload
    def __getitem__(self, key: Selection | tuple[Selection | int, ...]) -> Self: ...
    def __getitem__(self, key: Any) -> Any:
        data = self._read()
        if type(key) is int and data.ndim == 1:
            return self._item(data.item(key))
        part = data[selector(key)]
        if not isinstance(part, np.ndarray):
            return self._item(int(part))
        if part.base is not None and np.may_share_memory(part, data):  # a view: `tiles[y][x] = 1` must land
            if self._guard is None:
                self._guard = _EXPOSED
            return self._of((part, None), self._guard)
        return self._of((part.astype(np.int64, copy=False), self._bound if self._guard is None else None))

    def __setitem__(self, key: Any, value: FixedLike | Iterable[Any]) -> None:
        key = selector(key)
        incoming = self._accept(value)
        if type(incoming[0]) is not int and isinstance(key, list | np.ndarray):
            rows = np.asarray(key)
            if rows.dtype.kind in "iu" and np.unique(rows % max(len(self), 1)).size < rows.size:
                raise IndexError("an index is repeated, so one of its values would be lost; use add_at")
        self._store(key, incoming)

    def add_at(self, rows: Selection, values: FixedLike) -> None:
        """Add each value to its row. Unlike `a[rows] += values`, a repeated row gets every value."""
        key = selector(rows)
        incoming, bound = self._accept(values)
        data, own = self._value()
        if not isinstance(key, np.ndarray) or key.dtype.kind == "b":
            key = np.arange(len(data))[key]
        limit = own + bound * key.size
        if limit > RAW_MAX:
            limit = checked.measured(data)[1] + checked.measured(incoming)[1] * key.size
        total = data.astype(np.int64 if limit <= RAW_MAX else object)
        np.add.at(total, key, incoming if limit <= RAW_MAX else np.asarray(incoming, dtype=object))
        self._store(..., (checked.fitted((total, limit)), limit))

    def copy(self) -> Self:
        """The same values in memory of their own, which a later change to the state leaves alone."""
        data, bound = self._value()
        return self._of((data.copy(), bound))

    def tolist(self) -> list[Any]:
        """The values as Python objects, nested like the array."""
        return [item.tolist() if isinstance(item, _Array) else item for item in self]

    def sum(self) -> T:
        """The exact total."""
        data, bound = self._value()
        return self._item(int(data.sum(dtype=np.int64 if bound * data.size <= RAW_MAX else object)))

    def min(self) -> T:
        """The smallest value."""
        return self._item(int(self._read().min()))

    def max(self) -> T:
        """The largest value."""
        return self._item(int(self._read().max()))

    def argmin(self) -> int:
        """Where the first smallest value is."""
        return int(self._read().argmin())

    def argmax(self) -> int:
        """Where the first largest value is."""
        return int(self._read().argmax())

    def argsort(self) -> IntArray:
        """The indices in order of value. Ties keep their order, on every machine."""
        return IntArray._of((self._read().argsort(kind="stable").astype(np.int64, copy=False), None))

    def __neg__(self) -> Self:
        return self._of(checked.subtract((0, 0), self._value()))

    def __pos__(self) -> Self:
        return self.copy()

    def __abs__(self) -> Self:
        data, bound = self._value()
        if bound > RAW_MAX and checked.measured(data)[1] > RAW_MAX:
            raise overflow()
        return self._of((np.abs(data), bound))

    def __reduce__(self) -> tuple[Any, ...]:
        return self._of, ((self.copy()._data, None),)

    def __repr__(self) -> str:
        text = np.array2string(
            self._data, separator=", ", formatter={"int": lambda x: str(self._item(int(x)))}
        )
        return f"{type(self).__name__}({text})"

    if TYPE_CHECKING:

        def _compare(self, other: FixedLike) -> Mask: ...
        def _count(self, other: FixedLike) -> IntArray: ...
        def _fixed(self, other: FixedLike) -> FixedArray: ...
        def _update(self, other: FixedLike) -> Self: ...
        @overload
        def _keep(self, other: Fixed | FixedArray) -> FixedArray: ...
        @overload
        def _keep(self, other: IntLike) -> Self: ...
        def _keep(self, other: Any) -> Any: ...

        __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __mod__ = __rmod__ = _keep
        __truediv__ = __rtruediv__ = __pow__ = __rpow__ = _fixed
        __floordiv__ = __rfloordiv__ = _count
        __iadd__ = __isub__ = __imul__ = __itruediv__ = __ifloordiv__ = __imod__ = __ipow__ = _update
        __lt__ = __le__ = __gt__ = __ge__ = _compare
        __eq__ = __ne__ = _compare  # type: ignore[assignment]
    else:
        __add__, __radd__, __iadd__ = _binary(same_scale(checked.add))
        __sub__, __rsub__, __isub__ = _binary(same_scale(checked.subtract))
        __mod__, __rmod__, __imod__ = _binary(same_scale(checked.modulo))
        __mul__, __rmul__, __imul__ = _binary(multiply)
        __floordiv__, __rfloordiv__, __ifloordiv__ = _binary(floor_divide)
        __truediv__, __rtruediv__, __itruediv__ = _binary(fixed_only("/", checked.fixed_divide))
        __pow__, __rpow__, __ipow__ = _binary(fixed_only("**", checked.fixed_power))
        __eq__ = _comparison(operator.eq)
        __ne__ = _comparison(operator.ne)
        __lt__ = _comparison(operator.lt)
        __le__ = _comparison(operator.le)
        __gt__ = _comparison(operator.gt)
        __ge__ = _comparison(operator.ge)


class FixedArray(_Array[Fixed]):
    """Many `Fixed` values at once. Every operation gives the bits and the errors of the scalar one."""

    __slots__ = ()
    _item = staticmethod(make)

    def __init__(self, values: Iterable[Fixed | int | str] | NDArray[np.integer[Any]] = ()) -> None:
        if isinstance(values, _Array | np.ndarray | BoolArray):
            self._data = checked.fitted(raw_value(values)).copy()
        else:
            self._data = np.array([Fixed(value)._raw for value in values], dtype=np.int64)
        self._bound = self._guard = None

    @staticmethod
    def from_raw(raw: ArrayLike) -> FixedArray:
        """The numbers `raw / 65536`, copied."""
        return FixedArray._of((integers(raw), None))

    @staticmethod
    def zeros(count: int) -> FixedArray:
        """That many zeros."""
        return FixedArray._of((np.zeros(count, np.int64), 0))

    @staticmethod
    def from_float(values: ArrayLike) -> FixedArray:
        """The nearest `Fixed` values. For use outside the step."""
        raw = np.rint(np.asarray(values, dtype=np.float64) * ONE)
        if not np.isfinite(raw).all():
            raise ValueError("cannot make a Fixed from nan or inf")
        if ((raw < -(2.0**63)) | (raw >= 2.0**63)).any():
            raise overflow()
        return FixedArray._of((raw.astype(np.int64), None))

    def to_float(self) -> NDArray[np.float64]:
        """The nearest floats, for drawing."""
        return self._read().astype(np.float64) / ONE

    def __array__(self, dtype: object = None, copy: object = None) -> Any:
        raise TypeError("numpy cannot take a FixedArray; use retick's functions, .to_float() or .raw")

    def _incoming(self, value: object) -> Value:
        return raw_value(FixedArray(value) if isinstance(value, list | tuple | range) else value)


class IntArray(_Array[int]):
    """Many integers at once. Nothing wraps, division by zero raises, and no float gets in."""

    __slots__ = ()
    _item = staticmethod(int)  # type: ignore[assignment]

    def __init__(self, values: Iterable[Any] = ()) -> None:
        self._data = integers(values)
        self._bound = self._guard = None

    @staticmethod
    def zeros(count: int) -> IntArray:
        """That many zeros."""
        return IntArray._of((np.zeros(count, np.int64), 0))

    def __array__(self, dtype: Any = None, copy: object = None) -> NDArray[Any]:
        return self._read().astype(dtype or np.int64)

    def _incoming(self, value: object) -> Value:
        found = operand(IntArray(value) if isinstance(value, list | tuple | range) else value)
        if found is None or found[1]:
            advice = "; use rt.floor, rt.ceil or rt.round" if found else ""
            raise TypeError(f"cannot store {type(value).__name__} among ints{advice}")
        return found[0]

    def __invert__(self) -> IntArray:
        return IntArray._of(checked.bit_xor(self._value(), (-1, 1)))

    if TYPE_CHECKING:

        def _bits(self, other: IntLike) -> IntArray: ...

        __and__ = __rand__ = __or__ = __ror__ = __xor__ = __rxor__ = _bits
        __lshift__ = __rlshift__ = __rshift__ = __rrshift__ = _bits
    else:
        __and__, __rand__, __iand__ = _binary(ints_only(checked.bit_and))
        __or__, __ror__, __ior__ = _binary(ints_only(checked.bit_or))
        __xor__, __rxor__, __ixor__ = _binary(ints_only(checked.bit_xor))
        __lshift__, __rlshift__, __ilshift__ = _binary(ints_only(checked.shift_left))
        __rshift__, __rrshift__, __irshift__ = _binary(ints_only(checked.shift_right))
