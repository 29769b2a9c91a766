"""Conditions and patterns."""

from __future__ import annotations

import ast
from collections.abc import Callable, Sequence
from functools import partial

from ..backend.ir import Part
from ..errors import Unsupported
from ..lowering import library, logic, sequences
from ..lowering.emitter import Arm
from ..source import names
from ..types import values as t
from ..types.values import Value
from . import attributes
from .scopes import Frontend


def test(f: Frontend, node: ast.expr) -> Part:
    """The truth of an expression. Here the sides of `and` and `or` need not have one type."""
    if not isinstance(node, ast.BoolOp):
        return logic.truth(f, f.evaluate(node))
    tests = [partial(test, f, side) for side in node.values]
    combined = every if isinstance(node.op, ast.And) else some
    return logic.truth(f, narrowed(f, node.values, lambda: logic.as_bool(combined(f, tests))))


def some(f: Frontend, tests: Sequence[Callable[[], Part]]) -> Part:
    """Whether any test holds. It stops at the first that does."""
    arms = [(one, partial(t.const, True)) for one in tests[:-1]]
    return logic.truth(f, f.cases(arms, lambda: logic.as_bool(tests[-1]())))


def _fails(holds: Callable[[], Part]) -> Part:
    return 1 ^ holds()


def every(f: Frontend, tests: Sequence[Callable[[], Part]]) -> Part:
    """Whether every test holds. It stops at the first that does not."""
    if not tests:
        return 1
    arms = [(partial(_fails, one), partial(t.const, False)) for one in tests[:-1]]
    return logic.truth(f, f.cases(arms, lambda: logic.as_bool(tests[-1]())))


def narrowed(f: Frontend, conditions: Sequence[ast.expr], write: Arm) -> Value:
    """Write code once for each class of a command that its conditions mention, so that they can tell."""
    for name in (name for condition in conditions for name in names(condition, ast.Load)):
        value = f.variables.get(name)
        if value and _is_some_command(value.type):
            return _for_each_class(f, name, value, partial(narrowed, f, conditions, write))
    return write() or t.const(None)


def _is_some_command(kind: t.Type) -> bool:
    if isinstance(kind, t.Maybe):
        return _is_some_command(kind.inner)
    return isinstance(kind, t.Either) and not t.is_number(kind.options[0])


def _for_each_class(f: Frontend, name: str, value: Value, write: Arm) -> Value:
    def assuming(one: Value) -> Value | None:
        f.variables[name] = one
        return write()

    kind = value.type
    if isinstance(kind, t.Maybe):
        present = Value(kind.inner, value.parts[1:])
        absent = Value(kind.absent)
        return f.branch(value.word, partial(assuming, present), partial(assuming, absent))
    return f.split(value, assuming)


def _attribute_matches(f: Frontend, pattern: ast.pattern, subject: Value, name: str) -> Part:
    return matches(f, pattern, attributes.read(f, subject, name))


def _fields(f: Frontend, pattern: ast.MatchClass) -> list[tuple[ast.pattern, str]]:
    cls = getattr(f.evaluate(pattern.cls).type, "obj", None)
    positional = getattr(cls, "__match_args__", ())[: len(pattern.patterns)]
    if len(positional) < len(pattern.patterns):
        raise Unsupported("in compiled code, this `case` must name the fields, as in `Move(to=place)`")
    return list(
        zip((*pattern.patterns, *pattern.kwd_patterns), (*positional, *pattern.kwd_attrs), strict=True)
    )


def _class_matches(f: Frontend, pattern: ast.MatchClass, subject: Value) -> Part:
    is_instance = logic.truth(f, library.is_instance(f, subject, f.evaluate(pattern.cls)))
    tests = [partial(_attribute_matches, f, inner, subject, name) for inner, name in _fields(f, pattern)]
    return every(f, [lambda: is_instance, *tests])


def matches(f: Frontend, pattern: ast.pattern, subject: Value) -> Part:
    if isinstance(pattern, ast.MatchValue):
        return logic.equal(f, subject, f.evaluate(pattern.value))
    if isinstance(pattern, ast.MatchSingleton):
        return logic.identical(f, subject, t.const(pattern.value))
    if isinstance(pattern, ast.MatchOr):
        return some(f, [partial(matches, f, inner, subject) for inner in pattern.patterns])
    if isinstance(pattern, ast.MatchClass):
        return _class_matches(f, pattern, subject)
    if isinstance(pattern, ast.MatchAs):
        return matches(f, pattern.pattern, subject) if pattern.pattern else 1
    items = sequences.items_of(subject) if issubclass(subject.type.cls, tuple) else None
    if (
        not isinstance(pattern, ast.MatchSequence)
        or items is None
        or ast.MatchStar in map(type, pattern.patterns)
    ):
        raise Unsupported(
            "in compiled code, a `case` holds values, classes, names, and tuples of a known length"
        )
    if len(items) != len(pattern.patterns):
        return 0
    return every(
        f, [partial(matches, f, inner, item) for inner, item in zip(pattern.patterns, items, strict=True)]
    )


def capture(f: Frontend, pattern: ast.pattern, subject: Value) -> None:
    """Assign the names of a pattern. Python does that only once all of it has matched."""
    if not names(pattern, ast.Store) and not getattr(pattern, "name", None):
        return
    if isinstance(pattern, ast.MatchOr):
        raise Unsupported("in compiled code, a `case` with `|` takes no names; write a `case` for each side")
    if isinstance(pattern, ast.MatchAs):
        if pattern.pattern:
            capture(f, pattern.pattern, subject)
        if pattern.name:
            f.variables[pattern.name] = subject
    elif isinstance(pattern, ast.MatchSequence):
        for inner, item in zip(pattern.patterns, sequences.items_of(subject) or (), strict=True):
            capture(f, inner, item)
    elif isinstance(pattern, ast.MatchClass):
        for inner, name in _fields(f, pattern):
            capture(f, inner, attributes.read(f, subject, name))
