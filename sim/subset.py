"""How retick's own types and functions describe themselves to the compiler, which knows none of them.

A type is declared once, where it is defined: `declared` gives its members, and its operators and methods
are compiled from their source. Where that source is tuned for the interpreter or uses numpy, `compiled_as`
names plainer source that does the same.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NoReturn, TypeVar

F = TypeVar("F", bound=Callable[..., Any])
T = TypeVar("T")


@dataclass
class Declaration:
    """An immutable type as its members. The state, the wire and compiled code all hold just those."""

    members: Mapping[str, type]
    make: Any  # a function of the members' values; None if a value cannot leave compiled code
    column: type | None = None  # the class of many such values, whose members are arrays


DECLARED: list[type] = []  # every class that has been


def declared(
    make: Callable[..., Any] | None, *, column_of: type | None = None, **members: type
) -> Callable[[type[T]], type[T]]:
    """Declare a class by the names and classes of its members, which are read as attributes."""

    def decorate(cls: Any) -> Any:
        cls._declaration = Declaration(members, make)
        DECLARED.append(cls)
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
    """Compiled code calls `source` where the interpreter calls the decorated function or class."""

    def decorate(function: Any) -> Any:
        function._compiled_as = function, source
        return function

    return decorate


def source_of(function: Any) -> Any:
    """What `compiled_as` gave for this very function, and not for one that it wraps or inherits from."""
    owner, source = getattr(function, "__dict__", {}).get("_compiled_as", (None, None))
    return source if owner is function else None


def linked_by(linkage: Callable[[], Any]) -> Callable[[F], F]:
    """Compiled code calls the machine code that `linkage()` describes, unless that gives None."""

    def decorate(function: F) -> F:
        vars(function)["_linkage_of"] = linkage
        return function

    return decorate


def linkage_of(function: Any) -> Any:
    find = getattr(function, "__dict__", {}).get("_linkage_of")
    return find() if find else None


def folded(function: F) -> F:
    """Call this function of one argument while compiling, if that is a constant or one of several.

    For any other argument it needs `compiled_as`.
    """
    vars(function)["_folded"] = True
    return function


def inlined(function: F) -> F:
    """Translate this function anew at each call, so that each list that it makes has a type of its own."""
    vars(function)["_inlined"] = True
    return function


def never_inlined(function: F) -> F:
    """Keep one copy of this function's machine code: more would cost compile time, and gain nothing."""
    vars(function)["_never_inlined"] = True
    return function


def refuse(message: str) -> NoReturn:
    """If the compiler gets to this call, the author's line is refused with this message."""
    raise TypeError(message)
