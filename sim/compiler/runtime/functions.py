"""Python that is compiled in place of built-in functions, and of the generator's methods."""

from __future__ import annotations

from operator import index
from typing import Any

from ...numbers.fixed import ONE, Fixed
from ...numbers.rng import Random
from ...storage.tables import Rowset
from ...subset import refuse
from .primitives import compared_fields, draw, is_same_object

COMPILABLE = True


def _below(rng: Random, limit: int) -> int:
    return draw(rng, index(limit))


def _between(rng: Random, low: int, high: int) -> int:
    return index(low) + draw(rng, index(high) - index(low) + 1)


def _uniform(rng: Random, low: Fixed, high: Fixed) -> Fixed:
    return Fixed.from_raw(Fixed(low).raw + draw(rng, Fixed(high).raw - Fixed(low).raw + 1))


def _chance(rng: Random, probability: Fixed) -> bool:
    return Fixed(probability).raw > draw(rng, ONE)


def _choice(rng: Random, items: Any) -> Any:
    return items[draw(rng, len(items))]


def _shuffle(rng: Random, items: Any) -> None:
    if isinstance(items, Rowset):
        refuse("the rows of a table cannot be shuffled; shuffle a list of them, or of their indices")
    for last in range(len(items) - 1, 0, -1):
        other = draw(rng, last + 1)
        items[last], items[other] = items[other], items[last]


def _sum(items: Any, /, start: Any = 0) -> Any:
    for item in items:
        start = start + item
    return start


def _any(items: Any, /) -> bool:
    for item in items:  # noqa: SIM110
        if item:
            return True
    return False


def _all(items: Any, /) -> bool:
    for item in items:  # noqa: SIM110
        if not item:
            return False
    return True


def _divmod(a: Any, b: Any, /) -> Any:
    return a // b, a % b


def equal_fields(a: Any, b: Any) -> Any:
    return is_same_object(a, b) or compared_fields(a) == compared_fields(b)


def ordered_fields(relation: Any, a: Any, b: Any) -> Any:
    return relation(compared_fields(a), compared_fields(b))


def whole_power(base: Any, count: int, result: Any) -> Any:
    while count:
        if count & 1:
            result *= base
        count >>= 1
        if count:
            base *= base
    return result


FUNCTIONS: dict[Any, Any] = {
    Random.below: _below,
    Random.between: _between,
    Random.uniform: _uniform,
    Random.chance: _chance,
    Random.choice: _choice,
    Random.shuffle: _shuffle,
    sum: _sum,
    any: _any,
    all: _all,
    divmod: _divmod,
}
