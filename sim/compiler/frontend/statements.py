"""Python's statements. `Translator` is the whole front end."""

from __future__ import annotations

import ast
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, NoReturn

from ...numbers.vec2 import Vec2
from ...storage.records import Record
from ..backend.ir import Dead, Part, known
from ..lowering import logic, rows, sequences
from ..lowering.cursors import cursor, leave_unless
from ..lowering.emitter import Join, Slots, variable_type
from ..source import Definition, is_ours, names
from ..types import values as t
from ..types.unify import unify
from ..types.values import Unsupported, Value
from .expressions import Expressions

_SIGNAL_TURNS = 1 << 20


def _raise(_: object, error: Any, *arguments: object) -> NoReturn:
    raise error(*arguments)


class Translator(Expressions):
    def body(self, node: Definition) -> Value:
        if isinstance(node, ast.Lambda):
            return self.evaluate(node.body)
        self.run(node.body)
        return t.const(None)

    def run(self, statements: list[ast.stmt]) -> None:
        for statement in statements:
            self.visit(statement)

    def _expr(self, node: ast.Expr) -> None:
        self.evaluate(node.value)

    def _pass(self, node: ast.Pass) -> None:
        pass

    def _global(self, node: ast.stmt) -> NoReturn:
        raise Unsupported("a variable outside the function is not rolled back; keep it in the state")

    _nonlocal = _global

    def _functiondef(self, node: ast.FunctionDef) -> None:
        if node.decorator_list:
            raise Unsupported("in compiled code, a local function cannot have a decorator")
        self.variables[node.name] = self.local_function(node)

    def _set_attribute(self, owner: Value, name: str, value: Value) -> None:
        owner = self.present(owner)
        if owner.type.cls is Vec2:
            raise Unsupported(f"a Vec2 is immutable; write `ship.pos = ship.pos.with_{name}(...)`")
        if not isinstance(owner.type, t.Row):
            raise Unsupported(f"compiled code can assign only the fields of the state, not of {owner.type}")
        setter = getattr(getattr(owner.type.cls, name, None), "fset", None)
        if setter and not is_ours(setter):
            self.call(setter, owner, value)
        else:
            rows.write_field(self, owner, name, value)

    def bind(self, target: ast.expr, value: Value) -> None:
        if isinstance(target, ast.Name):
            self.variables[target.id] = value
        elif isinstance(target, ast.Attribute):
            self._set_attribute(self.evaluate(target.value), target.attr, value)
        elif isinstance(target, ast.Subscript):
            sequences.assign_item(self, self.evaluate(target.value), self.evaluate(target.slice), value)
        elif isinstance(target, ast.Tuple | ast.List) and ast.Starred not in map(type, target.elts):
            for inner, item in zip(target.elts, self._unpacked(value, len(target.elts)), strict=True):
                self.bind(inner, item)
        else:
            raise Unsupported("compiled code cannot assign to a starred name")

    def _unpacked(self, value: Value, count: int) -> list[Value]:
        items = sequences.items_of(value := self.present(value))
        if items is None:
            value = sequences.sequence(self, value)
            if isinstance(value.type, t.Rowset) and hasattr(value.type.cls, "kill"):
                raise Unsupported("a pool cannot be unpacked; loop over it")
            found = sequences.length(self, value)
            self.require(
                self.eq(found, count), lambda n: ValueError(f"expected {count} values, got {n}"), found
            )
            return [sequences.item_at(self, value, at) for at in range(count)]
        if len(items) != count:
            raise Unsupported(f"cannot unpack {len(items)} values into {count}")
        return items

    def _assign(self, node: ast.Assign) -> None:
        value = self.evaluate(node.value)
        for target in node.targets:
            self.bind(target, value)

    def _annassign(self, node: ast.AnnAssign) -> None:
        if node.value:
            self.bind(node.target, self.evaluate(node.value))

    def _augassign(self, node: ast.AugAssign) -> None:
        def updated(old: Value) -> Value:
            if old.type.cls is list or issubclass(old.type.cls, Record):
                raise Unsupported(f"compiled code cannot update a {old.type} in place with an operator")
            return self.operate(node.op, old, self.evaluate(node.value))

        target = node.target
        if isinstance(target, ast.Name):
            self.bind(target, updated(self.lookup(target.id)))
        elif isinstance(target, ast.Attribute):
            owner = self.evaluate(target.value)
            self._set_attribute(owner, target.attr, updated(self.attribute(owner, target.attr)))
        else:
            owner, key = self.evaluate(target.value), self.evaluate(target.slice)
            sequences.assign_item(self, owner, key, updated(self.item(owner, key)))

    def _if(self, node: ast.If) -> None:
        self.branch(self.test(node.test), lambda: self.run(node.body), lambda: self.run(node.orelse))

    def _matches(self, pattern: ast.pattern, subject: Value) -> Part:
        if isinstance(pattern, ast.MatchValue):
            return logic.equal(self, subject, self.evaluate(pattern.value))
        if isinstance(pattern, ast.MatchSingleton):
            return logic.identical(self, subject, t.const(pattern.value))
        if isinstance(pattern, ast.MatchOr):
            return self.chain([partial(self._matches, p, subject) for p in pattern.patterns], False)
        if not isinstance(pattern, ast.MatchAs) or pattern.pattern:
            raise Unsupported("in compiled code, a `case` holds values, `|`, a name or `_`")
        if pattern.name:
            self.variables[pattern.name] = subject
        return 1

    def _match(self, node: ast.Match) -> None:
        subject = self.evaluate(node.subject)

        def attempt(cases: list[ast.match_case]) -> None:
            if cases:
                case, guard = cases[0], cases[0].guard
                tests = [
                    lambda: self._matches(case.pattern, subject),
                    lambda: self.test(guard) if guard else 1,
                ]
                self.branch(self.chain(tests, True), lambda: self.run(case.body), lambda: attempt(cases[1:]))

        attempt(node.cases)

    def _return(self, node: ast.Return) -> NoReturn:
        assert self.scope.returns
        self.scope.returns.arrive(self.evaluate(node.value) if node.value else None)
        raise Dead

    def _throw(self, error: Value, arguments: list[Value]) -> NoReturn:
        make: Any = getattr(error.type, "obj", None)
        if not callable(make):
            raise Unsupported("compiled code raises an exception by its class, as in `raise ValueError(...)`")
        constants = [getattr(argument.type, "obj", None) for argument in arguments]
        if not any(
            argument.parts or constant is None
            for argument, constant in zip(arguments, constants, strict=True)
        ):
            self.fail(lambda: make(*constants))
        self.python(_raise, [error, *arguments])
        raise Dead

    def _raise(self, node: ast.Raise) -> NoReturn:
        if node.exc is None or (isinstance(node.exc, ast.Call) and node.exc.keywords):
            raise Unsupported("compiled code raises an exception by its class, as in `raise ValueError(...)`")
        if isinstance(node.exc, ast.Call):
            self._throw(self.evaluate(node.exc.func), [self.evaluate(argument) for argument in node.exc.args])
        self._throw(self.evaluate(node.exc), [])

    def _assert(self, node: ast.Assert) -> None:
        def failed() -> NoReturn:
            self._throw(t.const(AssertionError), [self.evaluate(node.msg)] if node.msg else [])

        if __debug__:
            self.branch(self.test(node.test), lambda: None, failed)

    def _break(self, node: ast.Break) -> NoReturn:
        self.scope.loops[-1][0].arrive()
        raise Dead

    def _continue(self, node: ast.Continue) -> NoReturn:
        self.scope.loops[-1][1].arrive()
        raise Dead

    def _turn(self, broken: Join, body: Callable[[], object]) -> None:
        """One turn of a loop, up to where the next begins."""
        again = Join(self)
        self.scope.loops.append((broken, again))
        with suppress(Dead):
            body()
            again.arrive()
        self.scope.loops.pop()
        again.land()

    def loop(
        self, node: ast.AST, begin: Callable[[Join], None], body: Callable[[], object]
    ) -> tuple[Join, Join]:
        """The paths that leave a loop at its end, and by `break`.

        The loop is written again until the types of its variables at the top hold those at the bottom.
        """
        scope, start, entering = self.scope, self.here, self.variables
        marks = len(self.blocks), len(start.lines), len(scope.returns.paths) if scope.returns else 0
        kinds = {
            name: variable_type(entering.get(name, Value(t.UNBOUND)).type) for name in names(node, ast.Store)
        }
        afterwards = [name for part in getattr(node, "orelse", ()) for name in names(part, ast.Load)]
        everywhere, inside = (*names(scope.node, ast.Load), *afterwards), names(node, ast.Load)
        updated = {
            n.target.id
            for n in ast.walk(scope.node)
            if isinstance(n, ast.AugAssign) and isinstance(n.target, ast.Name)
        }
        private = {name for name in kinds if everywhere.count(name) == inside.count(name)} - updated
        while True:
            slots, top = {name: Slots(self, kind) for name, kind in kinds.items()}, self.block()
            self._carry(slots, entering, top)
            self.here, self.variables = top, dict(entering)
            self.variables.update({name: held.get() for name, held in slots.items()})
            done, broken = Join(self), Join(self)
            try:
                begin(done)
                self._turn(broken, body)
            except Dead:
                return done, broken
            ignored = {name for name in private - scope.read_unassigned if kinds[name] == t.UNBOUND}
            wider = {
                name: kind if name in ignored else unify(kind, self.variables[name].type)
                for name, kind in kinds.items()
            }
            if wider == kinds:
                self._carry(slots, self.variables, top)
                return done, broken
            kinds, self.here = wider, start
            del self.blocks[marks[0] :], start.lines[marks[1] :]
            if scope.returns:
                del scope.returns.paths[marks[2] :]

    def _carry(self, slots: dict[str, Slots], variables: dict[str, Value], top: Any) -> None:
        for name, held in slots.items():
            held.put(variables.get(name, Value(t.UNBOUND)))
        self.goto(top)

    def _finish(self, done: Join, broken: Join, otherwise: list[ast.stmt]) -> None:
        with suppress(Dead):
            done.land()
            self.run(otherwise)
            broken.arrive()
        broken.land()

    def _while(self, node: ast.While) -> None:
        turns = self.slot()
        self.put(turns, 0)

        def begin(done: Join) -> None:
            if not is_ours(self.scope.function):
                self.put(turns, count := self.get(turns) + 1)
                self.usually(count & (_SIGNAL_TURNS - 1), lambda: 0, lambda: self.check_signals() or 0)  # type: ignore[func-returns-value]
            if not known(holds := self.test(node.test)) or not holds:
                leave_unless(self, holds, done)

        self._finish(*self.loop(node, begin, lambda: self.run(node.body)), node.orelse)

    def _for(self, node: ast.For) -> None:
        iterable = self.usable(self.evaluate(node.iter))
        items = sequences.items_of(iterable)
        if items is None or (
            items
            and not isinstance(sequences.common_type(items), t.Clash)
            and any(isinstance(item.type, t.Const) for item in items)
        ):
            rest = cursor(self, iterable)
            joins = self.loop(
                node, lambda done: self.bind(node.target, rest.advance(done)), lambda: self.run(node.body)
            )
            self._finish(*joins, node.orelse)
            return
        done, broken = Join(self), Join(self)
        with suppress(Dead):
            for item in items:
                self.bind(node.target, item)
                self._turn(broken, lambda: self.run(node.body))
            done.arrive()
        self._finish(done, broken, node.orelse)
