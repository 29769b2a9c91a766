"""How retick's own types and functions describe themselves to the compiler, which knows none of them.

A type is declared once, where it is defined: `declared` gives its members, and its operators and methods
are compiled from their source. Where that source is tuned for the interpreter or uses numpy, `compiled_as`
names plainer source that does the same.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

F = TypeVar("F", bound=Callable[..., Any])
T = TypeVar("T")


@dataclass
class Declaration:
    """An immutable type as its members. The state, the wire and compiled code all hold just those."""

    members: Mapping[str, type]
    make: Callable[..., Any]  # from the members' values, in order
    column: type | None = None  # the class of many such values, whose members are arrays


def declared(
    make: Callable[..., Any], *, column_of: type | None = None, **members: type
) -> Callable[[type[T]], type[T]]:
    """Declare a class by the names and classes of its members, which are read as attributes."""

    def decorate(cls: Any) -> Any:
        cls._declaration = Declaration(members, make)
        if column_of is not None:
            vars(column_of)["_declaration"].column = cls
        return cls

    return decorate


def declaration_of(cls: type) -> Declaration | None:
    found = vars(cls).get("_declaration")
    return found if isinstance(found, Declaration) else None


def assemble(cls: type[T], *members: Any) -> T:
    """A value of a declared class, from members that already have the right classes."""
    made: T = vars(cls)["_declaration"].make(*members)
    return made


def compiled_as(source: Callable[..., Any]) -> Callable[[F], F]:
    """Compiled code calls `source` where the interpreter calls the decorated function."""

    def decorate(function: Any) -> Any:
        function._compiled_as = source
        return function

    return decorate
