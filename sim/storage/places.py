"""A pool's rows by their places, for retick's own kernels. A place lasts until the pool's gaps next close."""

from __future__ import annotations

from .pools import Pool
from .tables import R


def close_gaps(pool: Pool[R]) -> None:
    """Give the live rows the places from 0 to `len(pool)`."""
    pool._settle()


def row_at(pool: Pool[R], place: int) -> R:
    """The row in a place that holds a live one. Compiled code does not check that."""
    return pool._row(place, pool._ids[place])


def place_of(pool: Pool[R], handle: int) -> int:
    """Where the row with this handle is, or -1."""
    return pool._find(handle)
