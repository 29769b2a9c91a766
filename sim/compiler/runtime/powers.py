"""Routines that only ever run compiled, and that must check their arithmetic like an author's code."""

from typing import Any


def whole_power(base: Any, count: int, result: Any) -> Any:
    while count:
        if count & 1:
            result *= base
        count >>= 1
        if count:
            base *= base
    return result
