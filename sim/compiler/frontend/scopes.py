"""Which Python function is being translated, and what its names mean."""

from __future__ import annotations

import ast
import builtins
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from ...errors import float_refused, is_float
from ..lowering.emitter import Emitter, Join
from ..lowering.program import Place, Program
from ..lowering.sequences import empty_list
from ..source import is_ours, names
from ..types import values as t
from ..types.values import Unsupported, Value

_BUILTINS = vars(builtins)


@dataclass(eq=False)
class Scope:
    """One call of a function, or a comprehension or local function inside its `parent`."""

    function: Any
    node: Any
    parent: Scope | None = None
    locals: frozenset[str] = frozenset()
    variables: dict[str, Value] = field(default_factory=dict)  # up to date only while another scope runs
    at: Any = None  # the node being translated
    open: bool = True
    read_unassigned: set[str] = field(default_factory=set)
    returns: Join | None = None
    loops: list[tuple[Join, Join]] = field(default_factory=list)  # for `break` and `continue`


def checked_constant(obj: object) -> Value:
    if is_float(obj) or isinstance(obj, complex):
        raise Unsupported(str(float_refused(obj)))
    return t.const(obj)


class Scopes(Emitter):
    def __init__(self, program: Program) -> None:
        super().__init__(program)
        self.stack: list[Scope] = []

    @property
    def scope(self) -> Scope:
        return self.stack[-1]

    def trace(self) -> tuple[Place, ...]:
        return tuple(
            Place(
                scope.function.__code__.co_filename, (scope.at or scope.node).lineno, scope.function.__name__
            )
            for scope in self.stack
            if not is_ours(scope.function)
        )

    @contextmanager
    def entered(self, scope: Scope) -> Iterator[None]:
        before = self.variables, self.trusted
        if self.stack:
            self.scope.variables = self.variables
        self.stack.append(scope)
        self.variables = scope.variables
        self.trusted = is_ours(scope.function) and scope.function.__globals__.get("TRUSTED", False)
        try:
            yield
        except Unsupported as error:
            vars(error).setdefault("trace", self.trace())
            raise
        finally:
            self.stack.pop()
            self.variables, self.trusted = before

    def inner_scope(self, node: ast.AST, targets: list[ast.expr]) -> Scope:
        assigned = frozenset(name for target in targets for name in names(target, ast.Store))
        return Scope(self.scope.function, node, self.scope, assigned)

    def new_list(self) -> Value:
        kind = self.program.lists.setdefault(tuple(scope.at for scope in self.stack), t.List())
        while kind.merged:
            kind = kind.merged
        return empty_list(self, kind)

    def lookup(self, name: str) -> Value:
        scope: Scope | None = self.scope
        while scope and name not in scope.locals:
            scope = scope.parent
        if scope is None:
            return self._outside(name)
        if not scope.open:
            raise Unsupported(f"{name} belongs to a function that has returned")
        value = (self.variables if scope is self.scope else scope.variables).get(name, Value(t.UNBOUND))
        kind = value.type
        if kind == t.UNBOUND or (isinstance(kind, t.Maybe) and kind.absent == t.UNBOUND):
            scope.read_unassigned.add(name)
            assigned = value.word if value.parts else 0
            self.require(assigned, lambda: UnboundLocalError(f"{name} is used before it is assigned"))
            assert isinstance(kind, t.Maybe)
            return Value(kind.inner, value.parts[1:])
        return self.usable(value, name) if isinstance(kind, t.Clash) else value

    def _outside(self, name: str) -> Value:
        function = self.scope.function
        cells = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
        try:
            space = function.__globals__
            found = (
                cells[name].cell_contents if name in cells else (space if name in space else _BUILTINS)[name]
            )
        except (KeyError, ValueError):
            raise Unsupported(f"the name {name} is not defined") from None
        if name in cells:
            self.program.assumptions.attribute(cells[name], "cell_contents")
        elif not is_ours(function):
            self.program.assumptions.name(space, name)
        return checked_constant(found)
