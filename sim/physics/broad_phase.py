"""Which colliders' bounds overlap, where at least one of the two is active.

The active ones of ordinary size go into a grid that wraps around. It is built anew on every step, so the
state holds nothing of it, and what is static or asleep costs one look each.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from ..subset import never_inlined
from .colliders import Bounds, Collider, overlap

TRUSTED = True

_MOST_CELLS = 5  # along each axis, for a collider in the grid. It is below the stride, so none meets itself
_LEAST_BUCKET_BITS = 8


class Entry(NamedTuple):
    bounds: Bounds
    place: int
    next: int  # in the same bucket


@dataclass(slots=True)
class Grid:
    cell_bits: int
    stride: int
    buckets: list[int]  # the last entry of each
    entries: list[Entry]


@never_inlined
def _new_grid(colliders: list[Collider]) -> Grid:
    """Its cells are about twice as wide as the typical active collider."""
    count = bits = 0
    for collider in colliders:
        if collider.solid.active:
            bounds = collider.bounds
            count += 1
            bits += (max(bounds.right - bounds.left, bounds.high - bounds.low) * 3 // 2).bit_length()
    count = max(count, 1)
    bucket_bits = max(count.bit_length() + 1, _LEAST_BUCKET_BITS)
    buckets = [-1 for _ in range(1 << bucket_bits)]
    unused = Entry(Bounds(0, 0, 0, 0), 0, -1)  # gives the list its type, which spares the compiler a pass
    return Grid(min((bits + count // 2) // count, 62), (1 << bucket_bits // 2) + 5, buckets, [unused])


def _cells(grid: Grid, bounds: Bounds) -> Bounds:
    bits = grid.cell_bits
    return Bounds(bounds.left >> bits, bounds.low >> bits, bounds.right >> bits, bounds.high >> bits)


def _spans_at_most(cells: Bounds, most: int) -> bool:
    return 0 <= cells.right - cells.left < most and 0 <= cells.high - cells.low < most


def _visit(grid: Grid, collider: Collider, pairs: list[tuple[int, int]], stays: bool) -> None:
    """Pair a collider with those in the grid, and leave it there if it stays."""
    bounds = collider.bounds
    bits = grid.cell_bits
    last = len(grid.buckets) - 1
    cells = _cells(grid, bounds)
    for row in range(cells.low, cells.high + 1):
        for column in range(cells.left, cells.right + 1):
            bucket = (row * grid.stride + column) & last
            at = grid.buckets[bucket]
            while at >= 0:
                other = grid.entries[at]
                # Two may share several cells. They are paired in the first.
                left = max(bounds.left, other.bounds.left)
                low = max(bounds.low, other.bounds.low)
                if overlap(bounds, other.bounds) & (left >> bits == column) & (low >> bits == row):
                    pairs.append((other.place, collider.place))
                at = other.next
            if stays:
                grid.entries.append(Entry(bounds, collider.place, grid.buckets[bucket]))
                grid.buckets[bucket] = len(grid.entries) - 1


@never_inlined
def _pair_with_each(collider: Collider, others: list[Collider], pairs: list[tuple[int, int]]) -> None:
    for other in others:
        if overlap(collider.bounds, other.bounds):
            pairs.append((other.place, collider.place))


def new_colliders() -> list[Collider]:
    """An empty list. Compiled, lists from one place have one type, and share their code."""
    return []


@never_inlined
def find_pairs(colliders: list[Collider]) -> list[tuple[int, int]]:
    """Their places, each pair once."""
    pairs: list[tuple[int, int]] = []
    grid = _new_grid(colliders)
    inside = new_colliders()
    large = new_colliders()
    for collider in colliders:
        if collider.solid.active and _spans_at_most(_cells(grid, collider.bounds), _MOST_CELLS):
            _visit(grid, collider, pairs, True)
            inside.append(collider)
    for collider in colliders:
        if collider.solid.active and not _spans_at_most(_cells(grid, collider.bounds), _MOST_CELLS):
            _pair_with_each(collider, inside, pairs)
            _pair_with_each(collider, large, pairs)
            large.append(collider)
    for collider in colliders:
        if not collider.solid.active:
            if len(inside) > 2 * _MOST_CELLS and _spans_at_most(_cells(grid, collider.bounds), _MOST_CELLS):
                _visit(grid, collider, pairs, False)
            else:
                _pair_with_each(collider, inside, pairs)
            _pair_with_each(collider, large, pairs)
    return pairs
