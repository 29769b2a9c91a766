"""The methods and operators of lists, for local ones and for `rt.List` fields alike.

They need only `len`, an item at an index, `append` and `truncate`, which the compiler writes itself.
"""

from __future__ import annotations

from operator import index
from typing import Any

from ...subset import inlined
from .primitives import frozen, truncate

COMPILABLE = True


@inlined
def new_list(items: Any = (), /) -> list[Any]:
    return [item for item in items]  # noqa: C416


@inlined
def new_tuple(items: Any = (), /) -> tuple[Any, ...]:
    return frozen(new_list(items))


def _clipped(place: Any, count: int, low: int, high: int) -> int:
    """An index that may count from the end, held in a range."""
    at = index(place)
    return max(at + count, low) if at < 0 else min(at, high)


def slice_range(key: Any, count: int) -> range:
    """The indices that a slice picks among this many."""
    step = 1 if key.step is None else index(key.step)
    low = -1 if step < 0 else 0
    high = count + low
    start = high if step < 0 else low
    stop = low if step < 0 else high
    if key.start is not None:
        start = _clipped(key.start, count, low, high)
    if key.stop is not None:
        stop = _clipped(key.stop, count, low, high)
    return range(start, stop, step)


@inlined
def sliced(items: Any, key: Any) -> Any:
    part = [items[at] for at in slice_range(key, len(items))]
    return frozen(part) if isinstance(items, tuple) else part


def replace(items: Any, new: Any) -> None:
    """`items[:] = new`."""
    incoming = list(new)
    truncate(items, 0)
    for item in incoming:
        items.append(item)


def assign_slice(items: Any, key: Any, new: Any) -> None:
    incoming = list(new)
    places = slice_range(key, len(items))
    if places.step == 1:
        tail = items[max(places.start, places.stop) :]
        truncate(items, places.start)
        items.extend(incoming)
        items.extend(tail)
    elif len(places) != len(incoming):
        raise ValueError("a slice with a step takes as many items as it has")
    else:
        for at, place in enumerate(places):
            items[place] = incoming[at]


def delete_slice(items: Any, key: Any) -> None:
    doomed = slice_range(key, len(items))
    replace(items, [item for at, item in enumerate(items) if at not in doomed])


def pop(items: Any, place: Any = -1, /) -> Any:
    item = items[place]
    last = len(items) - 1
    for at in range(_clipped(place, last + 1, 0, last), last):
        items[at] = items[at + 1]
    truncate(items, last)
    return item


def insert(items: Any, place: Any, item: Any, /) -> None:
    count = len(items)
    wanted = _clipped(place, count, 0, count)
    items.append(item)
    for at in range(count, wanted, -1):
        items[at] = items[at - 1]
    items[wanted] = item


def find(items: Any, wanted: Any, start: Any = 0, stop: Any = (1 << 63) - 1, /) -> int:
    count = len(items)
    for at in range(_clipped(start, count, 0, count), _clipped(stop, count, 0, count)):
        if items[at] == wanted:
            return at
    raise ValueError("the item is not there")


def remove(items: Any, wanted: Any, /) -> None:
    pop(items, find(items, wanted))


def count(items: Any, wanted: Any, /) -> int:
    return sum(1 for item in items if item == wanted)


def contains(items: Any, wanted: Any) -> bool:
    return any(item == wanted for item in items)


def in_range(numbers: range, wanted: Any) -> bool:
    if not isinstance(wanted, int):
        return contains(numbers, wanted)
    steps, rest = divmod(index(wanted) - numbers.start, numbers.step)
    return rest == 0 and 0 <= steps < len(numbers)


def clear(items: Any, /) -> None:
    truncate(items, 0)


def extend(items: Any, more: Any, /) -> None:
    if isinstance(items, list) and not isinstance(more, list):
        for item in more:  # a generator sees the items that it has given so far
            items.append(item)
    else:
        for item in list(more):
            items.append(item)


def reverse(items: Any, /) -> None:
    for at in range(len(items) // 2):
        items[at], items[-1 - at] = items[-1 - at], items[at]


@inlined
def joined(first: Any, second: Any) -> Any:
    both = list(first)
    for item in second:
        both.append(item)
    return frozen(both) if isinstance(first, tuple) else both


@inlined
def repeated(items: Any, times: Any) -> Any:
    many = [item for _ in range(times if len(items) else 0) for item in items]
    return frozen(many) if isinstance(items, tuple) else many


def extended(items: Any, more: Any) -> Any:
    """`items += more`."""
    extend(items, more)
    return items


def multiplied(items: Any, times: Any) -> Any:
    """`items *= times`."""
    replace(items, repeated(items, times))
    return items


def first_difference(first: Any, second: Any) -> int:
    """Where two sequences first differ, or else where the shorter one ends."""
    shorter = min(len(first), len(second))
    for at in range(shorter):
        if not first[at] == second[at]:  # noqa: SIM201  (Python asks `==` here, and never `!=`)
            return at
    return shorter


def equal(first: Any, second: Any) -> bool:
    return len(first) == len(second) == first_difference(first, second)


def ordered(relation: Any, first: Any, second: Any) -> Any:
    at = first_difference(first, second)
    if at < min(len(first), len(second)):
        return relation(first[at], second[at])
    return relation(len(first), len(second))


METHODS: dict[Any, Any] = {
    list: new_list,
    list.copy: new_list,
    list.pop: pop,
    list.insert: insert,
    list.index: find,
    list.remove: remove,
    list.count: count,
    list.clear: clear,
    list.extend: extend,
    list.reverse: reverse,
    tuple.index: find,
    tuple.count: count,
}
