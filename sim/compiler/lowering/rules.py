"""The table of functions whose code the compiler writes itself, or takes from `runtime/`."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from ..types.values import Value

F = TypeVar("F", bound=Callable[..., Any])

RULES: dict[Any, Callable[..., Value]] = {}
"""For each function, what writes its code: it takes the emitter and the arguments' values."""
STAND_INS: dict[Any, Any] = {}
"""For each function, the Python that is compiled in its place."""


def rule(*functions: Any) -> Callable[[F], F]:
    """Register the decorated function as the writer of these functions' code."""

    def register(writer: F) -> F:
        RULES.update(dict.fromkeys(functions, writer))
        return writer

    return register


def entry_for(table: Mapping[Any, Any], function: Any) -> Any:
    try:
        return table.get(function)
    except TypeError:  # a constant need not be hashable
        return None
