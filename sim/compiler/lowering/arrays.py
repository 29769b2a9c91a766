"""Operators and functions on whole arrays. Each is one loop of the scalar operation, with the same checks."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from ...numbers.arrays import FixedArray, IntArray, _Array
from ...schema.leaves import Kind, Leaf
from ..backend.ir import Part
from ..errors import Unsupported
from ..runtime import arrays as source
from ..runtime import primitives
from ..types import values as t
from ..types.values import INT, Value, scalar
from . import sequences
from .arithmetic import BITWISE, SIGNS, whole
from .emitter import Emitter
from .rules import rule

_ARRAY_CLASSES = FixedArray, IntArray
_LEAVES: dict[t.Type, Leaf] = {t.BOOL: t.BOOLS, t.FIXED: t.FIXEDS}


def is_array(value: Value) -> bool:
    return isinstance(value.type, t.Array) or issubclass(value.type.cls, _ARRAY_CLASSES)


def _new(leaf: Leaf, address: Part, count: Part) -> Value:
    return Value(t.Array(leaf, tag=t.SCRATCH), (address, 0, 0, 0, count))


def _uneven(first: int, second: int) -> Exception:
    return ValueError(f"arrays of {first} and {second} items cannot be combined")


def _common_length(e: Emitter, lengths: list[Part]) -> Part:
    """As in numpy, an array of one item stands for any number of them."""
    count = lengths[0]
    for length in lengths[1:]:
        e.require(e.eq(count, length) | e.eq(count, 1) | e.eq(length, 1), _uneven, count, length)
        count = e.select(e.eq(count, 1), length, count)
    return count


def _plain(e: Emitter, value: Value) -> Value:
    """An array holds no handles, enums or numpy scalars."""
    if value.type.cls in (bool, np.bool_):
        return scalar(t.BOOL, e.ready(value).word)
    if issubclass(value.type.cls, int | np.integer) and value.type.cls is not int:
        return scalar(INT, e.ready(value).word)
    return value


def elementwise(e: Emitter, use: Callable[..., Value], operands: Sequence[Value]) -> Value:
    """A new array of what `use` gives for each place. An operand that is no array is the same everywhere."""
    operands = [e.ready(value) if is_array(value) else _plain(e, e.present(value)) for value in operands]
    arrays = [value for value in operands if isinstance(value.type, t.Array)]
    if any(getattr(array.type, "ndim", 1) > 1 for array in arrays):
        raise Unsupported("compiled code takes a whole array only if it has one axis; loop over its rows")
    lengths = {array: sequences.length(e, array) for array in arrays}
    count = _common_length(e, list(lengths.values()))
    address = e.allocate(8 * count)
    # An index is masked to zero for an array of one item.
    masks = {array: e.eq(length, 1) - 1 for array, length in lengths.items() if len(lengths) > 1}
    leaves: list[Leaf] = []

    def cell(value: Value, at: Part) -> Value:
        if value not in lengths:
            return value
        return _plain(e, sequences.item_at(e, value, at & masks[value] if masks else at))

    def fill(at: Part) -> None:
        result = e.ready(use(*(cell(value, at) for value in operands)))
        if not t.is_whole(result.type) and result.type != t.FIXED:
            raise Unsupported("an array cannot hold what may be an int or a Fixed; convert that with Fixed()")
        leaves.append(_LEAVES.get(result.type, t.INTS))
        e.store(address, at, result.word, t.SCRATCH, leaves[0].dtype.itemsize)

    e.repeat(count, fill)
    if not leaves:
        e.fail(lambda: ValueError("this would fail for any item"))
    return _new(leaves[0], address, count)


def as_int(e: Emitter, value: Value) -> Value:
    value = e.ready(value)
    return scalar(INT, value.word) if t.is_whole(value.type) else value


def check_operator(name: str, a: Value, b: Value) -> None:
    """Refuse what arrays answer otherwise than numbers do."""
    classes = a.type.cls, b.type.cls
    if not any(issubclass(cls, _ARRAY_CLASSES) for cls in classes):
        all_bools = all(
            isinstance(side.type, t.Array) or side.type.cls in (bool, np.bool_) for side in (a, b)
        )
        if name not in (*BITWISE, "eq", "ne") or not all_bools:
            raise Unsupported("masks combine with &, |, ^ and ~; to count with one, write rt.IntArray(mask)")
    elif name == "pow" and all(issubclass(cls, IntArray | int) for cls in classes):
        raise Unsupported(f"int {SIGNS[name]} int can give a float; use *, or make one side Fixed")


@rule(primitives.each_cell)
def _each_cell(e: Emitter, function: Value, *operands: Value) -> Value:
    return elementwise(e, partial(e.call, function), operands)


@rule(primitives.blank)
def _blank(e: Emitter, array: Value, count: Value) -> Value:
    kind = e.ready(array).type
    size = whole(e, count)
    assert isinstance(kind, t.Array)
    leaf = {Kind.FIXED: t.FIXEDS, Kind.BOOL: t.BOOLS}.get(kind.leaf.kind, t.INTS)
    return _new(leaf, e.allocate(8 * size), size)


@rule(primitives.new_mask)
def _new_mask(e: Emitter, count: Value) -> Value:
    return _new(t.BOOLS, e.allocate(whole(e, count)), whole(e, count))


def _zeros(leaf: Leaf, e: Emitter, count: Value) -> Value:
    size = whole(e, count)
    e.require(size >= 0, lambda: ValueError("negative dimensions are not allowed"))
    address = e.allocate(e.checked("mul", size, 8))
    e.invoke("zero_bytes", address, size * 8)
    return _new(leaf, address, size)


rule(IntArray.zeros)(partial(_zeros, t.INTS))
rule(FixedArray.zeros)(partial(_zeros, t.FIXEDS))


@rule(vars(_Array)["shape"], primitives.shape_of)
def _shape(e: Emitter, array: Value) -> Value:
    array = e.ready(array)
    sequences.length(e, array)
    return t.struct(tuple, [scalar(INT, side) for side in array.parts[4:]])


@rule(np.ndarray.sum)
def _mask_sum(e: Emitter, mask: Value, /) -> Value:
    return scalar(t.Numpy(np.int64), e.call(source.total, mask).word)


@rule(np.ndarray.any)
def _mask_any(e: Emitter, mask: Value, /) -> Value:
    return scalar(t.NUMPY_BOOL, _mask_sum(e, mask).word > 0)


@rule(np.ndarray.all)
def _mask_all(e: Emitter, mask: Value, /) -> Value:
    return scalar(t.NUMPY_BOOL, e.eq(_mask_sum(e, mask).word, sequences.length(e, mask)))
