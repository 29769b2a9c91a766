"""What a call means: a rule of the compiler's, a constructor, or a function with source."""

from __future__ import annotations

import inspect
from collections.abc import Sequence
from functools import cache, partial
from types import FunctionType, MethodType
from typing import Any

from ...numbers.fixed import Fixed
from ...subset import linkage_of, source_of
from ..errors import Refused, Unsupported
from ..lowering.linking import call_linked
from ..lowering.maths import PURE
from ..lowering.rules import RULES, STAND_INS, entry_for
from ..source import is_foreign, is_ours
from ..types import values as t
from ..types.classes import is_plain
from ..types.values import Value
from . import constructors, functions, refusals
from .scopes import Frontend, LocalFunction

_signature = cache(inspect.signature)
_PURE = set(map(id, PURE))


def _folded(function: Any, arguments: Sequence[Value], keywords: dict[str, Value]) -> Value | None:
    """The result of a pure function of constants. One that raises is left to raise at run time."""
    if id(function) not in _PURE and not (isinstance(function, type) and is_plain(function)):
        return None
    kinds: list[Any] = [value.type for value in (*arguments, *keywords.values())]
    if not all(isinstance(kind, t.Const) and kind.cls in (int, bool, str, Fixed) for kind in kinds):
        return None
    objects = [kind.obj for kind in kinds]
    try:
        result = function(
            *objects[: len(arguments)], **dict(zip(keywords, objects[len(arguments) :], strict=True))
        )
    except (ArithmeticError, TypeError, ValueError) as error:
        if isinstance(error, TypeError) or any(kind.cls is str for kind in kinds):
            raise Unsupported(str(error)) from None
        return None
    return t.checked_const(result)


def _of_constant(f: Frontend, function: Any, argument: Value) -> Value:
    constant = vars(argument.type)["obj"]
    try:
        return t.checked_const(function(constant))
    except (TypeError, ValueError):
        f.fail(lambda: _error_of(function, constant))


def _error_of(function: Any, constant: Any) -> Exception:
    """A new copy of the error that a call raises."""
    try:
        function(constant)
    except (TypeError, ValueError) as error:
        return error
    raise AssertionError("a folded function gives the same on each call")


def _by_rule(
    f: Frontend, function: Any, writer: Any, arguments: Sequence[Value], keywords: dict[str, Value]
) -> Value:
    try:
        _signature(writer).bind(f, *arguments, **keywords)
    except TypeError as error:
        raise Unsupported(f"in compiled code, {refusals.name_of(function)}() {error}") from None
    result: Value = writer(f, *arguments, **keywords)
    return result


def _by_source(
    f: Frontend, function: FunctionType, arguments: Sequence[Value], keywords: dict[str, Value]
) -> Value:
    try:
        return functions.call_source(f, function, arguments, keywords)
    except Unsupported as error:
        # The insides of a function of retick's that was never meant to be compiled tell an author nothing.
        is_opaque = is_ours(function) and not function.__globals__.get("COMPILABLE")
        if is_opaque and f.stack and not f.in_our_source and not isinstance(error, Refused):
            kinds = ", ".join(str(value.type) for value in arguments)
            advice = "do that in the interpreted function that calls this one"
            error.args = (f"compiled code cannot call {function.__name__}({kinds}); {advice}",)
        raise


def _call_value(
    f: Frontend, function: Value, arguments: Sequence[Value], keywords: dict[str, Value]
) -> Value:
    if function.type.cls is t.Method:
        inner, *first = t.members(function)
        return call(f, inner, (*first, *arguments), keywords)
    if not isinstance(function.type, t.Const):
        raise Unsupported(f"a {function.type} cannot be called")
    return call(f, function.type.obj, arguments, keywords)


def call(f: Frontend, function: Any, arguments: Sequence[Value], keywords: dict[str, Value]) -> Value:
    if isinstance(function, Value):
        return f.each(function, lambda one: _call_value(f, one, arguments, keywords))
    if isinstance(function, LocalFunction):
        return functions.call_local(f, function, arguments, keywords)
    if isinstance(function, MethodType) and not is_foreign(function):
        return call(f, function.__func__, (t.const(function.__self__), *arguments), keywords)
    if (result := _folded(function, arguments, keywords)) is not None:
        return result
    if getattr(function, "_folded", False) and isinstance(arguments[0].type, t.Const | t.Choice):
        return f.each(arguments[0], partial(_of_constant, f, function))
    if linkage := linkage_of(function):
        return call_linked(f, linkage, arguments)
    if writer := entry_for(RULES, function):
        return _by_rule(f, function, writer, arguments, keywords)
    if source := entry_for(STAND_INS, function) or source_of(function):
        return functions.call_source(f, source_of(source) or source, arguments, keywords)
    if isinstance(function, type):
        return constructors.construct(f, function, arguments, keywords)
    if not isinstance(function, FunctionType) or is_foreign(function):
        raise refusals.of_call(function)
    return _by_source(f, function, arguments, keywords)
