"""How the compiler replaces a function that it cannot, or should not, compile from its source."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

from ...schema.fields import Kind, Leaf
from ..types import values as t
from ..types.values import Value
from .emitter import Emitter

F = TypeVar("F", bound=Callable[..., Any])

RULES: dict[Any, Callable[..., Value]] = {}
"""For each function, what writes its code: it takes the emitter and the arguments' values."""
PURE: list[Any] = []
"""The functions that are simply called while compiling, if their arguments are constants."""


def rule(*functions: Any) -> Callable[[F], F]:
    """Register the decorated function as the writer of these functions' code."""

    def register(writer: F) -> F:
        RULES.update(dict.fromkeys(functions, writer))
        return writer

    return register


def stands_in(*functions: Any) -> Callable[[F], F]:
    """Compile the decorated function in place of these."""

    def register(source: F) -> F:
        RULES.update(dict.fromkeys(functions, lambda e, *values, **named: e.call(source, *values, **named)))
        return source

    return register


def primitive(writer: Callable[..., Value]) -> Any:
    """A function that exists only in compiled code."""
    RULES[writer] = writer
    return writer


def _external(name: str) -> Any:
    return primitive(lambda e, *values: t.scalar(t.INT, e.invoke(name, *(e.ready(v).word for v in values))))


# The functions of `native.PRELUDE`.
high_product, rough_root, bit_length, unsigned_below, move_bytes, zero_bytes = map(
    _external, ("high_product", "rough_root", "bit_length", "unsigned_below", "move_bytes", "zero_bytes")
)


@primitive
def allocate(e: Emitter, size: Value) -> Value:
    """The address of this many bytes of scratch memory."""
    return t.scalar(t.INT, e.allocate(e.ready(size).word))


@primitive
def words(e: Emitter, address: Value, count: Value | None = None) -> Value:
    """The 64-bit integers at an address. With a count, they are an `IntArray` that may be handed on."""
    kind = t.Array(t.INTS, tag=t.SCRATCH if count else None)
    return Value(kind, (address.word, 0, 0, 0, e.ready(count).word if count else 0))


@primitive
def halves(e: Emitter, address: Value) -> Value:
    """The 32-bit integers at an address."""
    return Value(t.Array(Leaf("", Kind.INT, high=(1 << 32) - 1, low=0)), (address.word, 0, 0, 0, 0))


@primitive
def rarely(e: Emitter, condition: Value) -> Value:
    """The condition, with a hint that it seldom holds."""
    return t.scalar(t.INT, e.invoke("llvm.expect.i64", condition.word, 0))
