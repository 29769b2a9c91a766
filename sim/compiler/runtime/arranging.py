"""The inner loops of sorting and of heaps. Indices need no checks, as a list never gives its memory back."""

from typing import Any

from .primitives import twin

TRUSTED = COMPILABLE = True
_RUN = 4  # items that are put in order by insertion, before the merging starts


def _insert_each(items: list[Any], start: int, end: int, before: Any) -> None:
    for last in range(start + 1, end):
        item = items[last]
        at = last
        while at > start and before(item, items[at - 1]):
            items[at] = items[at - 1]
            at -= 1
        items[at] = item


def _merge(source: list[Any], target: list[Any], start: int, middle: int, end: int, before: Any) -> None:
    left = at = start
    right = middle
    while left < middle and right < end:
        late = bool(before(source[right], source[left]))
        target[at] = source[left + ((right - left) & -late)]  # no branch: it would often be mispredicted
        left += 1 - late
        right += late
        at += 1
    rest = left if left < middle else right
    for place in range(at, end):
        target[place] = source[rest + place - at]


def in_order(source: list[Any], before: Any) -> list[Any]:
    """The items, where `before(a, b)` says that a must come first. The list that is given is spoilt."""
    count = len(source)
    for start in range(0, count, _RUN):
        _insert_each(source, start, min(start + _RUN, count), before)
    target = twin(source)
    width = _RUN
    while width < count:
        for start in range(0, count, 2 * width):
            _merge(source, target, start, min(start + width, count), min(start + 2 * width, count), before)
        source, target = target, source
        width *= 2
    return source


def rise(heap: list[Any], top: int, at: int, item: Any) -> None:
    """Put an item at a place of a heap, or as far above it as it belongs."""
    while at > top and item < heap[(at - 1) >> 1]:
        heap[at] = heap[(at - 1) >> 1]
        at = (at - 1) >> 1
    heap[at] = item


def sink(heap: list[Any], top: int, item: Any) -> None:
    """Fill the place `top` from below, all the way down, and let the item rise from there."""
    count = len(heap)
    at = top
    while (child := 2 * at + 1) < count:
        if child + 1 < count:
            child += not heap[child] < heap[child + 1]
        heap[at] = heap[child]
        at = child
    rise(heap, top, at, item)
