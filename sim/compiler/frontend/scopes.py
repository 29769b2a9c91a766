"""Which Python function is being translated, and what its names mean."""

from __future__ import annotations

import ast
import builtins
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from ..backend.ir import Part
from ..errors import Place, Unsupported
from ..lowering.emitter import Emitter, Join
from ..lowering.program import Program
from ..source import Definition, is_ours, names
from ..types import values as t
from ..types.values import Value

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
    written_out: int = 0  # loops around this place whose turns are translated one by one
    read_unassigned: set[str] = field(default_factory=set)
    returns: Join | None = None
    loops: list[tuple[Join, Join]] = field(default_factory=list)  # for `break` and `continue`

    def __post_init__(self) -> None:
        self.is_ours = is_ours(self.function)


@dataclass(eq=False)
class LocalFunction(t.Transient):
    node: Definition
    parent: Scope
    defaults: dict[str, Value]


class Frontend(Emitter):
    """An emitter with the scopes of the source that it translates. `Translator` walks the trees."""

    def __init__(self, program: Program, key: object = None) -> None:
        super().__init__(program)
        self.key = key  # tells this function's lists from those of the same source for other types
        self.depth: Part = 0  # of calls, at run time
        self.stack: list[Scope] = []

    def evaluate(self, node: ast.expr) -> Value:
        raise NotImplementedError

    def run(self, statements: list[ast.stmt]) -> None:
        raise NotImplementedError

    def bind(self, target: ast.expr, value: Value) -> None:
        raise NotImplementedError

    @property
    def scope(self) -> Scope:
        return self.stack[-1]

    @property
    def in_our_source(self) -> bool:
        return bool(self.stack) and self.scope.is_ours

    def trace(self) -> tuple[Place, ...]:
        return tuple(
            Place(
                scope.function.__code__.co_filename, (scope.at or scope.node).lineno, scope.function.__name__
            )
            for scope in self.stack
            if not scope.is_ours
        )

    @contextmanager
    def entered(self, scope: Scope) -> Iterator[None]:
        variables = self.variables
        trusted = self.trusted
        if self.stack:
            self.scope.variables = variables
        self.stack.append(scope)
        self.variables = scope.variables
        self.trusted = scope.is_ours and scope.function.__globals__.get("TRUSTED", False)
        try:
            yield
        except Unsupported as error:
            if error.trace is None:
                error.trace = self.trace()
            raise
        finally:
            self.stack.pop()
            self.variables = variables
            self.trusted = trusted

    def inner_scope(self, node: ast.AST, targets: list[ast.expr]) -> Scope:
        assigned = frozenset(name for target in targets for name in names(target, ast.Store))
        return Scope(self.scope.function, node, self.scope, assigned)

    def list_type(self) -> t.List:
        place = self.key, *(scope.at for scope in self.stack)
        return self.program.findings.lists.setdefault(place, t.List()).root

    def lookup(self, name: str) -> Value:
        scope: Scope | None = self.scope
        while scope and name not in scope.locals:
            scope = scope.parent
        if scope is None:
            return self._outside(name)
        if not scope.open:
            raise Unsupported(f"{name} belongs to a function that has returned; return a list instead")
        value = (self.variables if scope is self.scope else scope.variables).get(name) or Value(t.UNBOUND)
        kind = value.type
        if kind is t.UNBOUND or (isinstance(kind, t.Maybe) and kind.absent is t.UNBOUND):
            scope.read_unassigned.add(name)
            assigned = value.word if value.parts else 0
            self.require(assigned, lambda: UnboundLocalError(f"{name} is used before it is assigned"))
            assert isinstance(kind, t.Maybe)
            return Value(kind.inner, value.parts[1:])
        return self.usable(value, name) if isinstance(kind, t.Clash) else value

    def _outside(self, name: str) -> Value:
        function = self.scope.function
        free = function.__code__.co_freevars
        space = function.__globals__
        cell = function.__closure__[free.index(name)] if name in free else None
        try:
            found = cell.cell_contents if cell is not None else (space if name in space else _BUILTINS)[name]
        except (KeyError, ValueError):
            raise Unsupported(f"the name {name} is not defined") from None
        if cell is not None:
            self.program.assumptions.attribute(cell, "cell_contents")
        elif not self.scope.is_ours:
            self.program.assumptions.name(space, name)
        return t.checked_const(found)
