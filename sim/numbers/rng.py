"""`Random`: SplitMix64 (Steele, Lea and Flood, 2014), with its state in the game's state.

Each draw takes exactly one output, so an array draw of n equals n scalar draws. A range is cut by
multiplying, without rejection; its bias is at most the range over 2**64.
"""

from __future__ import annotations

from collections.abc import MutableSequence, Sequence
from operator import index
from typing import Any, TypeVar, overload

import numpy as np

from ..errors import float_refused, is_float
from ..gate import Gate, outside_the_step
from . import checked
from .arrays import FixedArray, IntArray
from .fixed import ONE, Fixed, make
from .masks import Mask
from .vectorarrays import VectorArray

T = TypeVar("T")

GAMMA = 0x9E3779B97F4A7C15
MIXERS = 0xBF58476D1CE4E5B9, 0x94D049BB133111EB
_MASK = (1 << 64) - 1
_LOW = (1 << 32) - 1


def _mix(z: Any) -> Any:
    z = ((z ^ (z >> 30)) * MIXERS[0]) & _MASK
    z = ((z ^ (z >> 27)) * MIXERS[1]) & _MASK
    return z ^ (z >> 31)


def _whole(value: int) -> int:
    if is_float(value):
        raise float_refused(value)
    return index(value)


def _holds_views(items: Any) -> bool:
    """Whether this is a table, or an array with several axes. Swapping two of its rows would lose one."""
    array = items.x if isinstance(items, VectorArray) else items
    return hasattr(type(items), "col") or len(getattr(array, "shape", ())) > 1


class Random:
    """A deterministic generator. A step uses `ctx.rng`, which rolls back with the state.

    With `size=`, a draw gives an array that equals that many scalar draws.
    """

    __slots__ = ("_gate", "_state")

    def __init__(self, seed: int) -> None:
        self._state = memoryview(bytearray(8)).cast("Q")
        self._state[0] = _whole(seed) & _MASK
        self._gate = Gate()

    @staticmethod
    def _over(memory: memoryview, gate: Gate) -> Random:
        """A generator whose state is these eight bytes, and that draws only while the gate is open."""
        rng = Random(0)
        rng._state = memory.cast("Q")
        rng._gate = gate
        return rng

    def _draw(self, low: int, count: int, size: int | None) -> Any:
        """`low` plus a number below `count`, or an array of such with its bound."""
        if not self._gate.is_open:
            raise outside_the_step("ctx.rng")
        if count <= 0:
            raise ValueError("cannot draw from an empty range")
        if count > 1 << 64:
            raise ValueError("cannot draw from a range of more than 2**64 values")
        if size is None:
            self._state[0] = state = (self._state[0] + GAMMA) & _MASK
            return low + ((_mix(state) * count) >> 64)
        if _whole(size) < 0:
            raise ValueError(f"size must not be negative, and is {size}")
        bound = max(abs(make(low).raw), abs(make(low + count - 1).raw))
        draws = _mix(np.arange(1, size + 1, dtype=np.uint64) * GAMMA + self._state[0])
        self._state[0] = (self._state[0] + GAMMA * index(size)) & _MASK
        if count <= _MASK:  # the high half of a 128-bit product, from 32-bit pieces
            top, bottom = draws >> 32, draws & _LOW
            middle = top * (count & _LOW) + ((bottom * (count & _LOW)) >> 32)
            draws = top * (count >> 32) + (middle >> 32) + ((bottom * (count >> 32) + (middle & _LOW)) >> 32)
        value: checked.Value = (draws + (low & _MASK)).view(np.int64), bound
        return value

    @overload
    def below(self, limit: int) -> int: ...
    @overload
    def below(self, limit: int, *, size: int) -> IntArray: ...
    def below(self, limit: int, *, size: int | None = None) -> Any:
        """An integer from 0 up to `limit`, which is left out."""
        drawn = self._draw(0, limit if type(limit) is int else _whole(limit), size)
        return drawn if size is None else IntArray._of(drawn)

    @overload
    def between(self, low: int, high: int) -> int: ...
    @overload
    def between(self, low: int, high: int, *, size: int) -> IntArray: ...
    def between(self, low: int, high: int, *, size: int | None = None) -> Any:
        """An integer from `low` to `high`, both included."""
        drawn = self._draw(_whole(low), _whole(high) - _whole(low) + 1, size)
        return drawn if size is None else IntArray._of(drawn)

    @overload
    def uniform(self, low: Fixed | int, high: Fixed | int) -> Fixed: ...
    @overload
    def uniform(self, low: Fixed | int, high: Fixed | int, *, size: int) -> FixedArray: ...
    def uniform(self, low: Fixed | int, high: Fixed | int, *, size: int | None = None) -> Any:
        """A `Fixed` from `low` to `high`, both included."""
        start = Fixed(low).raw
        drawn = self._draw(start, Fixed(high).raw - start + 1, size)
        return make(drawn) if size is None else FixedArray._of(drawn)

    @overload
    def chance(self, probability: Fixed | int) -> bool: ...
    @overload
    def chance(self, probability: Fixed | int, *, size: int) -> Mask: ...
    def chance(self, probability: Fixed | int, *, size: int | None = None) -> Any:
        """True with this probability: never at 0 and always at 1."""
        threshold = Fixed(probability).raw
        drawn = self._draw(0, ONE, size)
        return (drawn if size is None else drawn[0]) < threshold

    def choice(self, items: Sequence[T]) -> T:
        """One item of a sequence."""
        return items[self.below(len(items))]

    def shuffle(self, items: MutableSequence[Any]) -> None:
        """Put a list in random order, in place."""
        if _holds_views(items):
            raise TypeError(
                "shuffle cannot move rows, which are live views; shuffle a list of their indices or handles"
            )
        for last in range(len(items) - 1, 0, -1):
            other = self.below(last + 1)
            items[last], items[other] = items[other], items[last]
