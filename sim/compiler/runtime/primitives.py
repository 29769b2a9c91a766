"""Functions that exist only in compiled code. `lowering/primitives.py` writes their instructions."""

from typing import Any


def high_product(a: int, b: int) -> int:
    """The top 64 bits of the product of two unsigned numbers."""
    raise NotImplementedError


def unsigned_below(a: int, b: int) -> int:
    raise NotImplementedError


def unsigned_divide(a: int, b: int) -> int:
    raise NotImplementedError


def lowest_bit(value: int) -> int:
    """The place of the lowest bit that is set, in a number that is not zero."""
    raise NotImplementedError


def close_of_eight(address: int, point: int, square: int) -> int:
    """A bit for each of the eight points at an address whose squared distance from this one is less.

    A point is two 16-bit numbers in 32 bits. All of the arithmetic wraps, so a far point may seem close.
    """
    raise NotImplementedError


def rough_root(value: int, scale: int) -> int:
    """The square root of `value * scale`, as near as a float gets."""
    raise NotImplementedError


def rarely(condition: int) -> int:
    """The condition, with a hint that it seldom holds."""
    raise NotImplementedError


def allocate(size: int) -> int:
    """The address of this many bytes of scratch memory."""
    raise NotImplementedError


def workspace() -> Any:
    """The words that a call shares with Python."""
    raise NotImplementedError


def grow_scratch(size: int) -> None:
    raise NotImplementedError


def move_bytes(target: int, source: int, count: int) -> None:
    raise NotImplementedError


def zero_bytes(target: int, count: int) -> None:
    raise NotImplementedError


def words(address: int, count: int | None = None) -> Any:
    """The 64-bit integers at an address. With a count, they are an `IntArray` that may be handed on."""
    raise NotImplementedError


def halves(address: int) -> Any:
    """The 32-bit integers at an address."""
    raise NotImplementedError


def address_of(array: Any) -> int:
    """Where an array's first cell is."""
    raise NotImplementedError


def blank(array: Any, count: int) -> Any:
    """A new array with cells of the same class as another's. They hold anything until they are written."""
    raise NotImplementedError


def new_mask(count: int) -> Any:
    """A new mask, whose cells hold anything until they are written."""
    raise NotImplementedError


def shape_of(array: Any) -> tuple[int, ...]:
    raise NotImplementedError


def each_cell(function: Any, *operands: Any) -> Any:
    """A new array of what the function gives for each place of some arrays."""
    raise NotImplementedError


def truncate(items: Any, count: int) -> None:
    """Drop all but the first items of a list."""
    raise NotImplementedError


def expect(items: list[Any], item: Any) -> None:
    """Say that a local list may get such an item, so that code which reads it first need not be redone."""
    raise NotImplementedError


def fill_with_zeros(items: list[int], count: int) -> None:
    """`items[:] = [0] * count`, for a local list of ints."""
    raise NotImplementedError


def twin(items: list[Any]) -> list[Any]:
    """A copy of a local list, which also shares its type, so that one variable can hold either."""
    raise NotImplementedError


def frozen(items: list[Any]) -> tuple[Any, ...]:
    """A local list as a tuple, without a copy. The list must not change afterwards."""
    raise NotImplementedError


def compared_fields(value: Any) -> tuple[Any, ...]:
    """The fields of a dataclass that its comparisons look at."""
    raise NotImplementedError


def is_same_object(a: Any, b: Any) -> bool:
    """`is` for dataclasses that are not frozen. It is false for values, which have no identity here."""
    raise NotImplementedError


def hash_of(key: Any) -> int:
    """A number that equal keys share. It is not mixed, and not Python's `hash`."""
    raise NotImplementedError


def draw(rng: Any, count: int) -> int:
    """A generator's next number below the count."""
    raise NotImplementedError
