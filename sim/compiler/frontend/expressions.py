"""Python's expressions."""

from __future__ import annotations

import ast
import operator
from collections.abc import Callable
from functools import partial
from typing import Any

from ...numbers.fixed import Fixed
from ...numbers.vec2 import Vec2
from ...storage.records import Record
from ..backend.ir import Dead, Part, known
from ..lowering import arithmetic, logic, rows, sequences
from ..lowering.cursors import Cursor, cursor
from ..lowering.emitter import Join
from ..runtime import standins
from ..source import Definition
from ..types import values as t
from ..types.values import Unsupported, Value
from .calls import Calls, LocalFunction
from .scopes import checked_constant

_ORDER = {ast.Lt: "lt", ast.LtE: "le", ast.Gt: "gt", ast.GtE: "ge"}
_NAMES = {"Dict": "a dict", "Set": "a set", "DictComp": "a dict", "SetComp": "a set", "Slice": "a slice"}
_MAX_FOLDED_SHIFT = 4096


def _plain(*values: Value) -> list[Any] | None:
    """The objects, if all these values are constant numbers or vectors."""
    objects = [getattr(value.type, "obj", None) for value in values]
    return objects if all(isinstance(obj, int | Fixed | Vec2) for obj in objects) else None


def _fold(function: Callable[..., Any], *values: Value) -> Value | None:
    if (objects := _plain(*values)) is None:
        return None
    try:
        result = function(*objects)
    except (ArithmeticError, ValueError, TypeError):
        return None
    return None if isinstance(result, float) else t.const(result)


class Expressions(Calls):
    def bind(self, target: ast.expr, value: Value) -> None:
        raise NotImplementedError

    def loop(
        self, node: ast.AST, begin: Callable[[Join], None], body: Callable[[], object]
    ) -> tuple[Join, Join]:
        raise NotImplementedError

    def visit(self, node: ast.AST) -> Any:
        name, scope = type(node).__name__, self.scope
        before, scope.at = scope.at, node
        visitor = getattr(self, f"_{name.lower()}", None)
        if visitor is None:
            raise Unsupported(f"compiled code cannot use {_NAMES.get(name, f'`{name.lower()}`')}")
        try:
            result = visitor(node)
        except Dead:
            scope.at = before
            raise
        scope.at = before
        return result

    def evaluate(self, node: ast.expr) -> Value:
        value: Value = self.visit(node)
        return value

    def test(self, node: ast.expr) -> Part:
        """The truth of an expression. Here the sides of `and` and `or` need not have one type."""
        if not isinstance(node, ast.BoolOp):
            return logic.truth(self, self.evaluate(node))
        return self.chain([partial(self.test, side) for side in node.values], isinstance(node.op, ast.And))

    def chain(self, tests: list[Callable[[], Part]], every: bool) -> Part:
        """Whether every test holds, or any. It stops at the first that decides."""
        first = tests[0]()
        if len(tests) == 1:
            return first
        arms = lambda: logic.as_bool(self.chain(tests[1:], every)), lambda: t.const(not every)
        return logic.truth(self, self.branch(first, *(arms if every else arms[::-1])))

    def _constant(self, node: ast.Constant) -> Value:
        return checked_constant(node.value)

    def _name(self, node: ast.Name) -> Value:
        return self.lookup(node.id)

    def _namedexpr(self, node: ast.NamedExpr) -> Value:
        if not isinstance(self.scope.node, Definition):
            raise Unsupported("compiled code cannot use := inside a comprehension")
        value = self.evaluate(node.value)
        self.bind(node.target, value)
        return value

    def _attribute(self, node: ast.Attribute) -> Value:
        return self.attribute(self.evaluate(node.value), node.attr)

    def item(self, value: Value, key: Value) -> Value:
        return self.each(value, lambda one: self._item_of(one, key))

    def _item_of(self, value: Value, key: Value) -> Value:
        table = getattr(value.type, "obj", None)
        if type(table) is not dict:
            return sequences.subscript(self, value, key)
        if isinstance(key.type, t.Const) and key.type.obj in table:
            return checked_constant(table[key.type.obj])
        return self.call(standins.look_up, t.const(tuple(table)), t.const(tuple(table.values())), key)

    def _subscript(self, node: ast.Subscript) -> Value:
        return self.item(self.evaluate(node.value), self.evaluate(node.slice))

    def _spread(self, nodes: list[ast.expr]) -> list[Value]:
        values = []
        for node in nodes:
            if not isinstance(node, ast.Starred):
                values.append(self.evaluate(node))
            elif (items := sequences.items_of(self.usable(self.evaluate(node.value)))) is not None:
                values += items
            else:
                raise Unsupported("in compiled code, * takes only a tuple of a known length")
        return values

    def _tuple(self, node: ast.Tuple) -> Value:
        values = self._spread(node.elts)
        objects = _plain(*values)
        if objects is None:
            return t.struct(tuple, values)
        return t.const(
            self.program.literals.setdefault((node, *objects, *map(type, objects)), tuple(objects))
        )

    def _list(self, node: ast.List) -> Value:
        values, made = self._spread(node.elts), self.new_list()
        for value in values:
            sequences.append(self, made, value)
        return made

    def _call(self, node: ast.Call) -> Value:
        function, arguments = self.evaluate(node.func), self._spread(node.args)
        if any(keyword.arg is None for keyword in node.keywords):
            raise Unsupported("compiled code cannot use ** in a call")
        return self.call(function, *arguments, **{str(k.arg): self.evaluate(k.value) for k in node.keywords})

    def operate(self, sign: ast.operator, a: Value, b: Value) -> Value:
        name = arithmetic.OPERATORS[type(sign)][1]
        a, b = self.present(a), self.present(b)
        for owner, other, prefix in ((a, b, ""), (b, a, "r")):
            if method := logic.special(owner, prefix + name):
                return self.call(method, owner, other)
        huge = (
            name in ("pow", "lshift")
            and isinstance(n := getattr(b.type, "obj", 0), int | Fixed)
            and abs(int(n)) > _MAX_FOLDED_SHIFT
        )
        if not huge and (folded := _fold(getattr(operator, f"__{name}__"), a, b)):
            return folded
        if a.type.cls is list and name == "mul":
            return self.call(standins.repeated, a, b)
        return arithmetic.binary(self, type(sign), a, b)

    def _binop(self, node: ast.BinOp) -> Value:
        return self.operate(node.op, self.evaluate(node.left), self.evaluate(node.right))

    def _unaryop(self, node: ast.UnaryOp) -> Value:
        if isinstance(node.op, ast.Not):
            return logic.as_bool(1 ^ self.test(node.operand))
        value = self.evaluate(node.operand)
        if isinstance(node.op, ast.Invert):
            return t.scalar(t.INT, -1 ^ arithmetic.whole(self, value))
        if method := logic.special(value, "neg" if isinstance(node.op, ast.USub) else "pos"):
            return self.call(method, value)
        if isinstance(node.op, ast.USub):
            return _fold(operator.neg, value) or arithmetic.negative(self, value)
        return arithmetic.positive(self, value)

    def _boolop(self, node: ast.BoolOp) -> Value:
        def rest(sides: list[ast.expr]) -> Value:
            first = self.evaluate(sides[0])
            if len(sides) == 1:
                return first
            holds = logic.truth(self, first)
            if isinstance(node.op, ast.And):
                return self.branch(holds, lambda: rest(sides[1:]), lambda: first)
            return self.branch(holds, lambda: self.usable(first), lambda: rest(sides[1:]))

        return rest(node.values)

    def _ifexp(self, node: ast.IfExp) -> Value:
        return self.branch(
            self.test(node.test), lambda: self.evaluate(node.body), lambda: self.evaluate(node.orelse)
        )

    def _contains(self, container: Value, item: Value) -> Part:
        container = self.present(container)
        if isinstance(container.type, t.Choice):
            return logic.truth(
                self, self.each(container, lambda one: logic.as_bool(self._contains(one, item)))
            )
        if isinstance(container.type, t.Rowset):
            item = self.ready(item)
            return rows.get(
                self, container, self.attribute(item, "handle") if issubclass(item.type.cls, Record) else item
            ).word
        if container.type.cls in (set, frozenset) and isinstance(container.type, t.Const):
            container = t.const(tuple(container.type.obj))
        items = sequences.items_of(container)
        if items is None or len(items) > 16:
            return logic.truth(self, self.call(standins.contains, container, item))
        found: Part = 0
        for candidate in items:
            found |= logic.equal(self, item, candidate)
        return found

    def _relation(self, sign: ast.cmpop, a: Value, b: Value) -> Part:
        if type(sign) in _ORDER:
            folded = _fold(getattr(operator, _ORDER[type(sign)]), a, b)
            return logic.truth(self, folded) if folded else logic.ordered(self, _ORDER[type(sign)], a, b)
        if isinstance(sign, ast.Eq | ast.NotEq):
            holds = logic.equal(self, a, b)
        else:
            holds = (
                logic.identical(self, a, b) if isinstance(sign, ast.Is | ast.IsNot) else self._contains(b, a)
            )
        return holds ^ isinstance(sign, ast.NotEq | ast.IsNot | ast.NotIn)

    def _compare(self, node: ast.Compare) -> Value:
        def rest(left: Value, at: int) -> Value:
            right = self.evaluate(node.comparators[at])
            holds = self._relation(node.ops[at], left, right)
            if at + 1 == len(node.ops):
                return logic.as_bool(holds)
            return self.branch(holds, lambda: rest(right, at + 1), lambda: t.const(False))

        return rest(self.evaluate(node.left), 0)

    def _set(self, node: ast.Set) -> Value:
        if (objects := _plain(*self._spread(node.elts))) is None:
            raise Unsupported("compiled code cannot use a set; use a tuple")
        return t.const(frozenset(objects))

    def local_function(self, node: Definition) -> Value:
        spec = node.args
        pairs = [*zip((*spec.posonlyargs, *spec.args)[::-1], spec.defaults[::-1], strict=False)]
        pairs += [
            (a, default) for a, default in zip(spec.kwonlyargs, spec.kw_defaults, strict=True) if default
        ]
        return t.const(
            LocalFunction(node, self.scope, {a.arg: self.evaluate(default) for a, default in pairs})
        )

    _lambda = local_function

    def _listcomp(self, node: ast.ListComp) -> Value:
        first, made = cursor(self, self.evaluate(node.generators[0].iter)), self.new_list()

        def run(depth: int) -> None:
            if depth == len(node.generators):
                sequences.append(self, made, self.evaluate(node.elt))
                return
            clause = node.generators[depth]
            items = cursor(self, self.evaluate(clause.iter)) if depth else first

            def body() -> None:
                wanted = self.chain([partial(self.test, c) for c in clause.ifs], True) if clause.ifs else 1
                self.branch(wanted, lambda: run(depth + 1), lambda: None)

            self.loop(clause, lambda done: self.bind(clause.target, items.advance(done)), body)[0].land()

        with self.entered(self.inner_scope(node, [clause.target for clause in node.generators])):
            run(0)
        return made

    def _generatorexp(self, node: ast.GeneratorExp) -> Value:
        if len(node.generators) > 1:
            raise Unsupported("in compiled code a generator has one `for`; use a list comprehension")
        clause = node.generators[0]
        items, scope = cursor(self, self.evaluate(clause.iter)), self.inner_scope(node, [clause.target])

        def advance(done: Join) -> Value:
            again = self.block()
            self.goto(again)
            self.here = again
            item = items.advance(done)
            with self.entered(scope):
                self.bind(clause.target, item)
                for condition in clause.ifs:
                    if not known(wanted := self.test(condition)) or not wanted:
                        self.here, skipped = self.fork(wanted)
                        with self.inside(skipped):
                            self.goto(again)
                return self.evaluate(node.elt)

        return t.const(Cursor(advance))

    def _joinedstr(self, node: ast.JoinedStr) -> Value:
        """An f-string, for `print` and for the message of an error. Python formats it."""
        pieces = []
        for piece in node.values:
            if isinstance(piece, ast.FormattedValue):
                spec = self.evaluate(piece.format_spec) if piece.format_spec else t.const("")
                pieces += [self.evaluate(piece.value), t.const(piece.conversion), spec]
            else:
                pieces += [self.evaluate(piece), t.const(-1), t.const("")]
        return t.struct(t.Text, pieces)
