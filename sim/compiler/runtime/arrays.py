"""Whole arrays with one axis: picking rows, assigning to them, and sums. Operators are in `lowering`."""

from __future__ import annotations

from operator import index
from typing import Any

import numpy as np

from ...errors import StaleError
from ...numbers.arrays import FixedArray, IntArray, _Array
from ...numbers.fixed import Fixed
from ...numbers.masks import BoolArray
from ...storage.tables import Rowset
from ...subset import inlined, refuse
from .lists import slice_range
from .primitives import blank, each_cell, new_mask, shape_of
from .unchecked import first_not_below

COMPILABLE = True
_MASKS = BoolArray, np.ndarray
_ARRAYS = FixedArray, IntArray, *_MASKS


def _count(array: Any) -> int:
    if len(shape_of(array)) != 1:
        refuse("compiled code takes a whole array only if it has one axis; loop over its rows")
    return len(array)


def _cell(array: Any, at: int) -> Any:
    return bool(array[at]) if isinstance(array, _MASKS) else array[at]


def _itself(cell: Any) -> Any:
    return cell


def copy(array: Any) -> Any:
    return each_cell(_itself, array)


@inlined
def new_ints(values: Any = ()) -> Any:
    if isinstance(values, range):
        items: Any = values
    elif isinstance(values, _ARRAYS):
        items = copy(values)
    else:
        items = list(values)
    made = IntArray.zeros(len(items))
    for at in range(len(items)):
        made[at] = index(_cell(items, at))
    return made


@inlined
def new_fixeds(values: Any = ()) -> Any:
    items = copy(values) if isinstance(values, _ARRAYS) else list(values)
    made = FixedArray.zeros(len(items))
    for at in range(len(items)):
        made[at] = Fixed(_cell(items, at))
    return made


def _true_places(mask: Any, count: int) -> Any:
    if _count(mask) != count:
        raise IndexError(f"a mask of {len(mask)} does not fit an array of {count}")
    places = IntArray.zeros(count + 1)
    found = 0
    for at in range(count):
        places[found] = at
        found += bool(mask[at])
    return places[:found]


def _places(key: Any, count: int) -> Any:
    """The rows that a mask, some indices, a slice or `...` picks, counted from the start."""
    if key is ...:
        return range(count)
    if isinstance(key, slice):
        return slice_range(key, count)
    if isinstance(key, _MASKS):
        return _true_places(key, count)
    places = IntArray.zeros(len(key))
    for at, place in enumerate(key):
        if isinstance(place, bool):
            raise TypeError("in compiled code, a mask is a comparison of arrays, and not a list of bools")
        if not -count <= index(place) < count:
            raise IndexError(f"there is no item {place} among {count}")
        places[at] = place + count if place < 0 else place
    return places


def cell_at(array: Any, *places: int) -> Any:
    return array[places]


def take(array: Any, key: Any) -> Any:
    places = _places(key, _count(array))
    made = blank(array, len(places))
    for at in range(len(places)):
        made[at] = _cell(array, places[at])
    return made


def _spread(values: Any, count: int) -> Any:
    """One value, or a copy of many, which may be the very cells that are about to be written."""
    if isinstance(values, (Fixed, int)):
        return values
    many = copy(values) if isinstance(values, _ARRAYS) else list(values)
    if len(many) not in (1, count):
        raise ValueError(f"cannot spread {len(many)} values over {count} rows")
    return many


def _share(values: Any, at: int) -> Any:
    return values if isinstance(values, (Fixed, int)) else _cell(values, min(at, len(values) - 1))


def _check_distinct(places: Any, count: int) -> None:
    seen = IntArray.zeros(count)
    for place in places:
        if seen[place]:
            raise IndexError("an index is repeated, so one of its values would be lost; use add_at")
        seen[place] = 1


def put(array: Any, key: Any, values: Any) -> None:
    places = _places(key, _count(array))
    if isinstance(key, (IntArray, list)) and not isinstance(values, (Fixed, int)):
        _check_distinct(places, len(array))
    incoming = _spread(values, len(places))
    for at in range(len(places)):
        array[places[at]] = _share(incoming, at)


def _add_at(array: Any, rows: Any, values: Any) -> None:
    totals = copy(array)
    places = _places(rows, len(totals))
    incoming = _spread(values, len(places))
    for at in range(len(places)):
        totals[places[at]] += _share(incoming, at)
    array[...] = totals


def total(array: Any) -> Any:
    result = Fixed(0) if isinstance(array, FixedArray) else 0
    for at in range(_count(array)):
        result += _cell(array, at)
    return result


def _extreme_at(array: Any, highest: bool) -> int:
    if not _count(array):
        raise ValueError("an empty array has no least or greatest value")
    best = 0
    for at in range(len(array)):
        if array[at] > array[best] if highest else array[at] < array[best]:
            best = at
    return best


def _argsort(array: Any) -> Any:
    return IntArray(sorted(range(_count(array)), key=lambda at: array[at]))


@inlined
def _tolist(array: Any) -> list[Any]:
    return [_cell(array, at) for at in range(_count(array))]


def _locate(rows: Any, handles: Any) -> Any:
    wanted = IntArray(handles)
    live = rows.handles
    found = new_mask(len(wanted))
    for at in range(len(wanted)):
        place = first_not_below(live, len(live), wanted[at])
        found[at] = place < len(live) and live[place] == wanted[at]
        wanted[at] = place
    return found, wanted[found]


def kill_many(pool: Any, rows: Any) -> None:
    live = pool.handles  # taking them closes the pool's gaps, as the interpreter does here
    if isinstance(rows, _MASKS) and _count(rows) != len(live):
        raise StaleError(f"the pool has {len(live)} rows, but the mask has {len(rows)}; make it again")
    for handle in live[rows] if isinstance(rows, _MASKS) else IntArray(rows):
        pool.kill(handle)


METHODS: dict[Any, Any] = {
    IntArray: new_ints,
    FixedArray: new_fixeds,
    _Array.copy: copy,
    _Array.add_at: _add_at,
    _Array.sum: total,
    _Array.min: lambda array: array[_extreme_at(array, False)],
    _Array.max: lambda array: array[_extreme_at(array, True)],
    _Array.argmin: lambda array: _extreme_at(array, False),
    _Array.argmax: lambda array: _extreme_at(array, True),
    _Array.argsort: _argsort,
    _Array.tolist: _tolist,
    BoolArray.copy: copy,
    BoolArray.tolist: _tolist,
    BoolArray.sum: total,
    BoolArray.any: lambda mask: total(mask) > 0,
    BoolArray.all: lambda mask: total(mask) == len(mask),
    np.ndarray.copy: copy,
    np.ndarray.tolist: _tolist,
    Rowset.locate: _locate,
}
