"""Which checked operation each array operator stands for, given which of its sides are fixed-point."""

from collections.abc import Callable
from typing import TypeAlias

from . import checked
from .checked import Value

Operand: TypeAlias = tuple[Value, bool]  # a value, and whether it is fixed-point
Operator: TypeAlias = Callable[[Operand, Operand], Operand | None]
_Function: TypeAlias = Callable[[Value, Value], Value]


def _aligned(a: Operand, b: Operand) -> tuple[Value, Value]:
    if a[1] == b[1]:
        return a[0], b[0]
    return (a[0], checked.scaled(b[0])) if a[1] else (checked.scaled(a[0]), b[0])


def same_scale(function: _Function) -> Operator:
    """For `+`, `-` and `%`: the result is fixed-point if either side is."""
    return lambda a, b: (function(*_aligned(a, b)), a[1] or b[1])


def fixed_only(sign: str, function: _Function) -> Operator:
    """For `/` and `**`, which Python would answer with a float for two ints."""

    def apply(a: Operand, b: Operand) -> Operand:
        if not (a[1] or b[1]):
            raise TypeError(f"int {sign} int can give a float; use // or *, or make one side Fixed")
        return function(*_aligned(a, b)), True

    return apply


def ints_only(function: _Function) -> Operator:
    """For the operators on bits."""
    return lambda a, b: None if a[1] or b[1] else (function(a[0], b[0]), False)


def multiply(a: Operand, b: Operand) -> Operand:
    return (checked.fixed_multiply if a[1] and b[1] else checked.multiply)(a[0], b[0]), a[1] or b[1]


def floor_divide(a: Operand, b: Operand) -> Operand:
    return checked.floor_divide(*_aligned(a, b)), False
