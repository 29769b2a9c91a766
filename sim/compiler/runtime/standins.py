"""Python that is compiled in place of built-in functions and of retick's own."""

from __future__ import annotations

from operator import index
from typing import Any

from ...numbers.choose import clamp, lerp, move_toward, sign
from ...numbers.fixed import ONE, Fixed
from ...numbers.maths import cos, sin
from ...numbers.rng import Random
from ...numbers.vec2 import Vec2, _Geometry
from ..lowering.emitter import Emitter
from ..lowering.rules import primitive, stands_in
from ..types import values as t
from ..types.values import Value
from . import unchecked

COMPILABLE = True


@primitive
def _draw(e: Emitter, rng: Value, count: Value) -> Value:
    return t.scalar(t.INT, e.kernel(unchecked.draw, e.ready(rng).word, e.ready(count).word))


@stands_in(Random.below)
def _below(rng: Random, limit: int) -> Any:
    return _draw(rng, index(limit))


@stands_in(Random.between)
def _between(rng: Random, low: int, high: int) -> Any:
    return index(low) + _draw(rng, index(high) - index(low) + 1)


@stands_in(Random.uniform)
def _uniform(rng: Random, low: Fixed, high: Fixed) -> Fixed:
    return Fixed.from_raw(Fixed(low).raw + _draw(rng, Fixed(high).raw - Fixed(low).raw + 1))


@stands_in(Random.chance)
def _chance(rng: Random, probability: Fixed) -> Any:
    return Fixed(probability).raw > _draw(rng, ONE)


@stands_in(lerp)
def _lerp(a: Any, b: Any, t: Any) -> Any:
    return a + (b - a) * t


@stands_in(sign)
def _sign(x: Any) -> Any:
    return (x > 0) - (x < 0)


@stands_in(move_toward)
def _move_toward(x: Any, target: Any, step: Any) -> Any:
    if step < 0:
        raise ValueError("move_toward needs a step that is not negative")
    return clamp(target, x - step, x + step)


@stands_in(_Geometry.rotated)
def _rotated(self: Vec2, angle: Fixed) -> Vec2:
    c, s = cos(angle), sin(angle)
    return Vec2(self.x * c - self.y * s, self.x * s + self.y * c)


@stands_in(sum)
def _sum(items: Any, /, start: Any = 0) -> Any:
    for item in items:
        start = start + item
    return start


@stands_in(any)
def _any(items: Any, /) -> bool:
    for item in items:  # noqa: SIM110
        if item:
            return True
    return False


@stands_in(all)
def _all(items: Any, /) -> bool:
    return not any(not item for item in items)


@stands_in(list)
def _list(items: Any = (), /) -> list[Any]:
    return [item for item in items]  # noqa: C416


@stands_in(divmod)
def _divmod(a: Any, b: Any, /) -> Any:
    return a // b, a % b


def repeated(items: Any, count: int) -> list[Any]:
    return [item for _ in range(count) for item in items]


def contains(items: Any, wanted: Any) -> bool:
    return any(item == wanted for item in items)


@stands_in(dict.get)
def _get(table: Any, key: Any, default: Any = None, /) -> Any:
    return table[key] if key in table else default  # noqa: SIM401


def look_up(keys: Any, values: Any, wanted: Any) -> Any:
    for at, key in enumerate(keys):
        if key == wanted:
            return values[at]
    raise KeyError(wanted)


def extreme(items: Any, key: Any, highest: bool) -> Any:
    """The first lowest or highest item, in a tuple of one. None if there are no items."""
    best: Any = None
    for item in items:
        score = item if key is None else key(item)
        if best is None or (score > best[1] if highest else score < best[1]):
            best = item, score
    return None if best is None else (best[0],)


@stands_in(sorted)
def _sorted(items: Any, /, *, key: Any = None, reverse: bool = False) -> list[Any]:
    """A merge sort, which is stable like Python's."""
    source = [(item, item if key is None else key(item)) for item in items]
    count, width = len(source), 1
    target = [pair for pair in source]  # noqa: C416
    while width < count:
        for start in range(0, count, 2 * width):
            left, middle, end = start, min(start + width, count), min(start + 2 * width, count)
            right = middle
            for at in range(start, end):
                late = left == middle or (
                    right < end
                    and (
                        source[left][1] < source[right][1] if reverse else source[right][1] < source[left][1]
                    )
                )
                target[at] = source[right if late else left]
                left, right = left + (not late), right + late
        for at in range(count):
            source[at] = target[at]
        width *= 2
    return [pair[0] for pair in source]
