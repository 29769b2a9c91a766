"""From a Python function to the text of an LLVM module."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from typing import Any, NamedTuple

from ..backend.ir import Dead, metadata
from ..backend.memory import STACK_START, VALUES
from ..backend.native import ENTRY
from ..errors import Unsupported
from ..lowering.program import Findings, Program
from ..types import values as t
from ..types.values import Value
from . import assignments, calls, expressions, refusals, statements
from .scopes import Frontend

_MAX_PASSES = 50
_WRITERS: dict[type, Any] = {**expressions.WRITERS, **statements.WRITERS}


class Translator(Frontend):
    """Writes one function of a program, by handing each node to its writer."""

    def _visit(self, node: ast.AST) -> Any:
        scope = self.stack[-1]
        before = scope.at
        scope.at = node  # a refusal leaves it here, for the message
        writer = _WRITERS.get(type(node))
        if writer is None:
            raise refusals.of_construct(node)
        try:
            result = writer(self, node)
        except Dead:
            scope.at = before
            raise
        scope.at = before
        return result

    def evaluate(self, node: ast.expr) -> Value:
        value: Value = self._visit(node)
        return value

    def run(self, statements: list[ast.stmt]) -> None:
        for statement in statements:
            self._visit(statement)

    def bind(self, target: ast.expr, value: Value) -> None:
        assignments.bind(self, target, value, [])

    def call(self, function: Any, /, *arguments: Value, **keywords: Value) -> Value:
        return calls.call(self, function, arguments, keywords)


class Translation(NamedTuple):
    text: str
    result: t.Type
    program: Program


def _one_pass(function: Any, kinds: Sequence[t.Type], program: Program) -> Translation:
    f = Translator(program)
    signature = t.Struct(tuple, tuple(kinds))
    arguments = t.members(Value(signature, tuple(f.read(VALUES + at) for at in range(signature.width))))
    count = function.__code__.co_argcount
    names = function.__code__.co_varnames
    try:
        result = f.call(
            function, *arguments[:count], **dict(zip(names[count:], arguments[count:], strict=False))
        )
        f.give_back(result)
    except Dead:
        result = t.const(None)
    if any(routine.recursive for routine in program.routines.values()):
        with f.inside(f.prologue):
            f.write(STACK_START, f.invoke("stack_place"))
    entry = f"define i64 {ENTRY}(i64 %workspace) {f.body_text()}"
    return Translation("\n".join([*program.functions, entry, metadata(program.tags)]), result.type, program)


def _until_settled(function: Any, kinds: Sequence[t.Type], *, inline_calls: bool) -> Translation:
    findings = Findings()
    for _ in range(_MAX_PASSES):
        try:
            translation = _one_pass(function, kinds, Program(findings, inline_calls))
        except Unsupported:
            if not findings.end_pass():  # otherwise the refusal may come from a type that is out of date
                raise
        else:
            if not findings.end_pass():
                return translation
    raise Unsupported("the types in its lists, dicts or results never settle")


def translate(function: Any, kinds: Sequence[t.Type]) -> Translation:
    """Some code needs its helpers written out at each call, as when a constant argument picks a type."""
    try:
        return _until_settled(function, kinds, inline_calls=False)
    except Unsupported:
        return _until_settled(function, kinds, inline_calls=True)
