"""The fields of a record, and the columns of integers that hold them."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, get_args, get_origin

from ..numbers.fixed import RAW_MAX, RAW_MIN
from ..numbers.vec2 import Vec2
from ..subset import declaration_of
from .annotations import Scope, type_name
from .declare import MISSING, Blend, Cells, Limit, Range, Remembered, int_range
from .leaves import Kind, Leaf
from .resolve import VALUES, cell_class, value_type
from .values import ValueType, scalar

__all__ = ["Field", "Kind", "Leaf", "Unstorable", "list_field", "plain_field"]


class Unstorable(TypeError):
    """An annotation names no kind of field."""


@dataclass(frozen=True)
class Field:
    """A declared field. Its columns start at `first` among those of its record.

    `value` is the type of the field's value, of an array's cell or of a list's item. A list's first column
    is its length.
    """

    name: str
    kind: Kind
    first: int
    leaves: tuple[Leaf, ...]
    value: ValueType | None = None  # None for a nested record
    record: Any = None  # the class of a nested record
    capacity: int = 0  # of a list
    first_container: int = 0  # of a group: where its tables and pools start among the state's

    @property
    def held(self) -> ValueType:
        """`value`, for a field that is known not to be a nested record."""
        assert self.value is not None
        return self.value


def _unstorable(where: str, annotation: Any) -> TypeError:
    start = f"{where}: the state cannot hold {type_name(annotation)}"
    if annotation is float:
        return TypeError(f"{start}; floats differ between machines, so use Fixed")
    if cell_class(annotation):
        return TypeError(f"{start}; give its shape with `= rt.array(...)`")
    if (get_origin(annotation) or annotation) in (list, tuple):
        return Unstorable(f"{start}; write `rt.List[...] = rt.many(n)`, or use a Pool or Table of records")
    return Unstorable(f"{start}; use {VALUES}, an array, a List, a Record, a Table or a Pool")


def _has_vector(value: ValueType) -> bool:
    if value.members and declaration_of(value.cls):
        return True
    return any(_has_vector(member) for _, member in value.members)


def _leaves(where: str, name: str, value: ValueType, given: Any) -> tuple[Leaf, ...]:
    """The columns of a value that was declared with a default, with `rt.blend`, or with nothing."""
    if isinstance(getattr(given, "default", given), Remembered):
        raise TypeError(f"{where}: rt.remembered goes on the outside, as in rt.remembered(rt.blend(...))")
    if not isinstance(given, Blend):
        return value.placed(name, where, given)
    how = given.how
    kinds = {leaf.kind for leaf in value.leaves if leaf.blend != "snap"}
    if (how == "linear" and not kinds) or (how == "angle" and (kinds != {Kind.FIXED} or _has_vector(value))):
        raise TypeError(f"{where}: {value.cls.__name__} cannot blend as {how!r}; use a Fixed")
    leaves = value.placed(name, where, given.default)
    kept = ("snap", "rotation") if how == "linear" else ("snap",)
    return tuple(leaf if leaf.blend in kept else replace(leaf, blend=how) for leaf in leaves)


def _shaped(leaves: tuple[Leaf, ...], shape: tuple[int, ...]) -> tuple[Leaf, ...]:
    return tuple(
        replace(leaf, shape=shape, kind=Kind.FIXED if leaf.kind is Kind.VEC2 else leaf.kind)
        for leaf in leaves
    )


def _bounded_int(allowed: Range) -> ValueType:
    return scalar(int, Leaf("", Kind.INT, allowed.default, allowed.low, allowed.high))


def _array_field(where: str, name: str, annotation: Any, given: Cells, first: int) -> Field:
    cell = value_type(where, cell_class(annotation), {})
    if cell is None:
        raise TypeError(
            f"{where}: rt.array(...) needs the type rt.IntArray, rt.FixedArray, rt.Vec2Array "
            f"or rt.Vec3Array, not {type_name(annotation)}"
        )
    if cell.cls is int:
        cell = _bounded_int(int_range(given.low, given.high, given.default))
        leaves: tuple[Leaf, ...] = (replace(cell.leaves[0], path=name, kind=Kind.ARRAY),)
    elif (given.low, given.high) != (RAW_MIN, RAW_MAX):
        raise TypeError(f"{where}: only the cells of an rt.IntArray have a low and a high")
    else:
        leaves = _leaves(where, name, cell, MISSING if given.default is None else given.default)
    return Field(name, Kind.ARRAY, first, _shaped(leaves, given.shape), cell)


def list_field(where: str, name: str, annotation: Any, given: Any, first: int, scope: Scope) -> Field:
    """An `rt.List`. Its places start as zero bytes, whatever the item's default, and never blend."""
    if not isinstance(given, Limit) or given.is_text or not get_args(annotation):
        raise TypeError(f"{where}: give a list its type and capacity, as in `rt.List[int] = rt.many(8)`")
    (wanted,) = get_args(annotation)
    item = value_type(f"{where}[]", wanted, scope)
    if item is None:
        raise TypeError(f"{where}: a list cannot hold {type_name(wanted)}; use one of: {VALUES}")
    length = Leaf(name, Kind.INT, low=0, high=given.limit)
    places = tuple(replace(leaf, default=0, blend="snap") for leaf in item.placed(f"{name}[]", where))
    leaves = (length, *_shaped(places, (given.limit,)))
    return Field(name, Kind.LIST, first, leaves, item, capacity=given.limit)


def plain_field(where: str, name: str, annotation: Any, given: Any, first: int, scope: Scope) -> Field:
    """A field of one value, or an array."""
    if isinstance(given, Remembered):
        raise TypeError(f"{where}: only the fields of the state can be remembered")
    if isinstance(given, Cells):
        return _array_field(where, name, annotation, given, first)
    if isinstance(given, Range):
        if annotation is not int:
            raise TypeError(f"{where}: rt.bounded(...) needs an int, not {type_name(annotation)}")
        bounded = _bounded_int(given)
        return Field(name, Kind.INT, first, bounded.placed(name, where), bounded)
    value = value_type(where, annotation, scope)
    if value is None:
        raise _unstorable(where, annotation)
    if isinstance(given, Limit):
        raise TypeError(f"{where}: rt.many(n) needs the type rt.List[{type_name(annotation)}]")
    leaves = _leaves(where, name, value, given)
    kind = Kind.STRUCT if value.members and value.cls is not Vec2 else leaves[0].kind
    return Field(name, kind, first, leaves, value)
