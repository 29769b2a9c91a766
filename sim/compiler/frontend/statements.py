"""Python's statements. `WRITERS` has a function for each kind of node."""

from __future__ import annotations

import ast
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, NoReturn

from ..backend.ir import Dead, Part, known
from ..errors import Unsupported
from ..lowering import sequences
from ..lowering.cursors import cursor, leave_unless
from ..lowering.emitter import Join
from ..lowering.protocols import iterated
from ..types import values as t
from ..types.values import Value
from . import assignments, conditions, expressions, loops
from .scopes import Frontend

_SIGNAL_TURNS = 1 << 20
_BY_CLASS = "compiled code raises an exception by its class, as in `raise ValueError(...)`"


def _define(f: Frontend, node: ast.FunctionDef) -> None:
    if node.decorator_list:
        raise Unsupported("in compiled code, a local function cannot have a decorator")
    f.variables[node.name] = expressions.local_function(f, node)


def _if(f: Frontend, node: ast.If) -> None:
    chain = [node]  # with each `elif`
    while len(rest := chain[-1].orelse) == 1 and isinstance(rest[0], ast.If):
        chain.append(rest[0])
    arms = [(partial(conditions.test, f, link.test), partial(f.run, link.body)) for link in chain]
    conditions.narrowed(f, [link.test for link in chain], lambda: f.cases(arms, lambda: f.run(rest)))


def _case_applies(f: Frontend, case: ast.match_case, subject: Value) -> Part:
    def guard() -> Part:
        conditions.capture(f, case.pattern, subject)
        return conditions.test(f, case.guard) if case.guard else 1

    return conditions.every(f, [lambda: conditions.matches(f, case.pattern, subject), guard])


def _match(f: Frontend, node: ast.Match) -> None:
    def attempt(subject: Value) -> None:
        arms = [(partial(_case_applies, f, case, subject), partial(f.run, case.body)) for case in node.cases]
        f.cases(arms, lambda: None)

    def write() -> None:
        subject = f.evaluate(node.subject)
        if isinstance(subject.type, t.Either):
            f.split(subject, attempt)
        else:
            attempt(subject)

    conditions.narrowed(f, [node.subject], write)


def _return(f: Frontend, node: ast.Return) -> NoReturn:
    assert f.scope.returns
    f.scope.returns.arrive(f.evaluate(node.value) if node.value else None)
    raise Dead


def _raise_in_python(_: object, error: Any, *arguments: object) -> NoReturn:
    raise error(*arguments)


def _throw(f: Frontend, error: Value, arguments: list[Value]) -> NoReturn:
    make: Any = getattr(error.type, "obj", None)
    if not callable(make):
        raise Unsupported(_BY_CLASS)
    if all(isinstance(argument.type, t.Const) for argument in arguments):
        constants = [vars(argument.type)["obj"] for argument in arguments]
        f.fail(lambda: make(*constants))
    f.python(_raise_in_python, [error, *arguments])
    raise Dead


def _raise(f: Frontend, node: ast.Raise) -> NoReturn:
    if node.exc is None or (isinstance(node.exc, ast.Call) and node.exc.keywords):
        raise Unsupported(_BY_CLASS)
    if isinstance(node.exc, ast.Call):
        _throw(f, f.evaluate(node.exc.func), [f.evaluate(argument) for argument in node.exc.args])
    _throw(f, f.evaluate(node.exc), [])


def _assert(f: Frontend, node: ast.Assert) -> None:
    def failed() -> NoReturn:
        _throw(f, t.const(AssertionError), [f.evaluate(node.msg)] if node.msg else [])

    if __debug__:
        conditions.narrowed(
            f, [node.test], lambda: f.branch(conditions.test(f, node.test), lambda: None, failed)
        )


def _break(f: Frontend, node: ast.Break) -> NoReturn:
    f.scope.loops[-1][0].arrive()
    raise Dead


def _continue(f: Frontend, node: ast.Continue) -> NoReturn:
    f.scope.loops[-1][1].arrive()
    raise Dead


def _while(f: Frontend, node: ast.While) -> None:
    turns = f.slot()
    f.put(turns, 0)

    def check_signals() -> int:
        f.check_signals()
        return 0

    def begin(done: Join) -> None:
        if not f.in_our_source:
            count = f.get(turns) + 1
            f.put(turns, count)
            f.usually(count & (_SIGNAL_TURNS - 1), lambda: 0, check_signals)
        holds = conditions.test(f, node.test)
        if not known(holds) or not holds:
            leave_unless(f, holds, done)

    loops.finish(f, loops.loop(f, node, begin, lambda: f.run(node.body)), node.orelse)


def _is_written_out(items: list[Value]) -> bool:
    """Whether a loop over these is written once for each: they have no one type, or none is a constant."""
    if not any(isinstance(item.type, t.Const) for item in items):
        return True
    return isinstance(sequences.common_type(items), t.Clash)


def _for(f: Frontend, node: ast.For) -> None:
    iterable = iterated(f, f.evaluate(node.iter))
    items = sequences.items_of(iterable)
    if items is None or not _is_written_out(items):
        rest = cursor(f, iterable)
        exits = loops.loop(
            f, node, lambda done: f.bind(node.target, rest.advance(done)), lambda: f.run(node.body)
        )
    else:
        exits = loops.Exits(Join(f), Join(f))
        f.scope.written_out += 1
        with suppress(Dead):
            for item in items:
                f.bind(node.target, item)
                loops.turn(f, exits.broken, lambda: f.run(node.body))
            exits.done.arrive()
        f.scope.written_out -= 1
    loops.finish(f, exits, node.orelse)


WRITERS: dict[type, Callable[[Frontend, Any], object]] = {
    ast.Expr: lambda f, node: f.evaluate(node.value),
    ast.Pass: lambda f, node: None,
    ast.FunctionDef: _define,
    ast.Assign: assignments.assign,
    ast.AnnAssign: assignments.annotated,
    ast.AugAssign: assignments.update,
    ast.Delete: assignments.delete,
    ast.If: _if,
    ast.Match: _match,
    ast.Return: _return,
    ast.Raise: _raise,
    ast.Assert: _assert,
    ast.Break: _break,
    ast.Continue: _continue,
    ast.While: _while,
    ast.For: _for,
}
