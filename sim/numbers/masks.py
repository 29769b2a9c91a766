"""Masks, and the guarded column of bools."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator
from typing import Any, ClassVar, TypeAlias

import numpy as np
from numpy.typing import NDArray

Mask: TypeAlias = NDArray[np.bool_]


class Guard:
    """Stands between an array and memory that others can change. Columns of the state extend it."""

    path = "array"

    def before_read(self) -> None:
        """Raise if the memory no longer holds what the array was taken for."""

    def before_write(self, data: Any) -> None:
        """Raise if the memory may not take these raw values."""


def mask_of(value: object) -> Mask:
    """Bools as a numpy array. Anything else is refused."""
    mask = np.asarray(value)
    if mask.dtype != np.bool_ and (mask.size or not isinstance(value, list)):
        raise TypeError(f"expected bools, such as the result of a comparison, not {mask.dtype}")
    return mask.astype(np.bool_, copy=False)


def _logical(function: Callable[[Any, Any], Any]) -> tuple[Any, Any, Any]:
    def plain(self: BoolArray, other: object) -> Any:
        return function(self._read(), mask_of(other))

    def in_place(self: BoolArray, other: object) -> Any:
        self[...] = plain(self, other)
        return self

    return plain, plain, in_place


class BoolArray:
    """A column of bools in the state. It serves as a mask, and `& | ^ ~` give plain numpy masks."""

    __slots__ = ("_data", "_guard")
    __array_ufunc__: ClassVar[None] = None
    __hash__: ClassVar[None] = None  # type: ignore[assignment]

    def __init__(self, data: Mask, guard: Guard) -> None:
        self._data = data
        self._guard = guard

    def _read(self) -> Mask:
        self._guard.before_read()
        return self._data

    def copy(self) -> Mask:
        """The same values as a plain numpy mask."""
        return self._read().copy()

    def tolist(self) -> list[bool]:
        """The values as Python bools."""
        return list(self._read().tolist())

    def any(self) -> bool:
        """Whether any value is true."""
        return bool(self._read().any())

    def all(self) -> bool:
        """Whether every value is true."""
        return bool(self._read().all())

    def sum(self) -> int:
        """How many values are true."""
        return int(np.count_nonzero(self._read()))

    def __array__(self, dtype: Any = None, copy: object = None) -> NDArray[Any]:
        return self._read().astype(dtype or np.bool_)

    def __len__(self) -> int:
        return len(self._read())

    def __iter__(self) -> Iterator[bool]:
        return iter(self.tolist())

    def __bool__(self) -> bool:
        raise TypeError("an array is neither true nor false; use any() or all()")

    def __getitem__(self, key: Any) -> Any:
        part = self._read()[key]
        return part.copy() if isinstance(part, np.ndarray) else bool(part)

    def __setitem__(self, key: Any, value: bool | Mask | BoolArray | list[bool]) -> None:
        try:
            mask = mask_of(value)
        except TypeError as error:
            raise TypeError(f"{self._guard.path}: {error}") from None
        self._guard.before_write(mask)
        self._data[key] = mask

    def __invert__(self) -> Mask:
        return ~self._read()

    def __repr__(self) -> str:
        return f"BoolArray({np.array2string(self._data, separator=', ')})"

    __and__, __rand__, __iand__ = _logical(operator.and_)
    __or__, __ror__, __ior__ = _logical(operator.or_)
    __xor__, __rxor__, __ixor__ = _logical(operator.xor)
    __eq__ = _logical(operator.eq)[0]
    __ne__ = _logical(operator.ne)[0]
