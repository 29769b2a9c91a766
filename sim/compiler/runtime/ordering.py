"""`sorted`, `sort`, `min`, `max` and `heapq`. A heap's items end up in the same places as in Python."""

from __future__ import annotations

import heapq
from typing import Any

from ...subset import inlined, refuse
from . import lists
from .arranging import in_order, rise, sink
from .dicts import Set

COMPILABLE = True


def _less(a: Any, b: Any) -> Any:
    return a < b


def _less_key(a: Any, b: Any) -> Any:
    return a[0] < b[0]


@inlined
def _sorted(items: Any, /, *, key: Any = None, reverse: bool = False) -> list[Any]:
    if isinstance(items, Set) and key is not None:
        refuse("a set's order would decide between equal keys; write sorted(sorted(items), key=...)")
    source = items.members() if isinstance(items, Set) else list(items)
    if key is None:
        return _arranged(source, _less, reverse)
    return [pair[1] for pair in _arranged([(key(item), item) for item in source], _less_key, reverse)]


def _arranged(items: list[Any], before: Any, backwards: bool) -> list[Any]:
    """Reversing both before and after keeps equal items in their order."""
    if backwards:
        items.reverse()
    items = in_order(items, before)
    if backwards:
        items.reverse()
    return items


@inlined
def _sort(items: Any, /, *, key: Any = None, reverse: bool = False) -> None:
    source = list(items)
    if isinstance(items, list):
        items.clear()  # as in Python, where a key function finds the list empty
    result = sorted(source, key=key, reverse=reverse)
    if isinstance(items, list) and items:
        raise ValueError("list modified during sort")
    lists.replace(items, result)


@inlined
def extreme(items: Any, key: Any, highest: bool) -> Any:
    """The first lowest or highest item, in a tuple of one. None if there are no items."""
    best: Any = None
    for item in items:
        score = item if key is None else key(item)
        if best is None or (score > best[1] if highest else score < best[1]):
            best = item, score
    return None if best is None else (best[0],)


def _check_heap(heap: Any) -> None:
    if not isinstance(heap, list):
        refuse("heapq works on a plain list; write list(items), and assign it back afterwards")


def _push(heap: list[Any], item: Any, /) -> None:
    _check_heap(heap)
    heap.append(item)
    rise(heap, 0, len(heap) - 1, item)


def _replace(heap: list[Any], item: Any, /) -> Any:
    _check_heap(heap)
    least = heap[0]
    sink(heap, 0, item)
    return least


def _pop(heap: list[Any], /) -> Any:
    _check_heap(heap)
    last = heap.pop()
    return _replace(heap, last) if heap else last


def _push_pop(heap: list[Any], item: Any, /) -> Any:
    _check_heap(heap)
    return _replace(heap, item) if heap and heap[0] < item else item


def _heapify(heap: list[Any], /) -> None:
    _check_heap(heap)
    for top in range(len(heap) // 2 - 1, -1, -1):
        sink(heap, top, heap[top])


@inlined
def _smallest(n: int, iterable: Any, key: Any = None) -> list[Any]:
    return sorted(iterable, key=key)[:n] if n > 0 else []


@inlined
def _largest(n: int, iterable: Any, key: Any = None) -> list[Any]:
    return sorted(iterable, key=key, reverse=True)[:n] if n > 0 else []


FUNCTIONS: dict[Any, Any] = {
    sorted: _sorted,
    list.sort: _sort,
    heapq.heappush: _push,
    heapq.heappop: _pop,
    heapq.heapreplace: _replace,
    heapq.heappushpop: _push_pop,
    heapq.heapify: _heapify,
    heapq.nsmallest: _smallest,
    heapq.nlargest: _largest,
}
