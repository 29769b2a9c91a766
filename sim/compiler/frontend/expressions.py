"""Python's expressions. `WRITERS` has a function for each kind of node."""

from __future__ import annotations

import ast
from collections.abc import Callable
from functools import partial
from typing import Any

from ..errors import Unsupported
from ..lowering import logic, operators, sequences
from ..source import Definition
from ..types import values as t
from ..types.values import Value
from . import attributes, comprehensions, conditions
from .scopes import Frontend, LocalFunction

# Each operator's name in `operator`, and so in the special methods.
NAMES: dict[type, str] = {
    ast.Add: "add",
    ast.Sub: "sub",
    ast.Mult: "mul",
    ast.Div: "truediv",
    ast.FloorDiv: "floordiv",
    ast.Mod: "mod",
    ast.Pow: "pow",
    ast.LShift: "lshift",
    ast.RShift: "rshift",
    ast.BitAnd: "and",
    ast.BitOr: "or",
    ast.BitXor: "xor",
    ast.MatMult: "matmul",
    ast.USub: "neg",
    ast.UAdd: "pos",
    ast.Invert: "invert",
    ast.Eq: "eq",
    ast.NotEq: "ne",
    ast.Lt: "lt",
    ast.LtE: "le",
    ast.Gt: "gt",
    ast.GtE: "ge",
}


_UNCHANGING = t.Struct, t.Scalar, t.Whole, t.Const, t.Choice, t.Maybe, t.Either, type(t.NUMBER)


def _named(f: Frontend, node: ast.NamedExpr) -> Value:
    if not isinstance(f.scope.node, Definition):
        raise Unsupported("compiled code cannot use := inside a comprehension; write a loop")
    value = f.evaluate(node.value)
    f.bind(node.target, value)
    return value


def _slice(f: Frontend, node: ast.Slice) -> Value:
    ends = [f.evaluate(end) if end else t.const(None) for end in (node.lower, node.upper, node.step)]
    return t.struct(slice, ends, ("start", "stop", "step"))


def _call(f: Frontend, node: ast.Call) -> Value:
    function = f.evaluate(node.func)
    arguments = comprehensions.spread(f, node.args)
    if any(keyword.arg is None for keyword in node.keywords):
        raise Unsupported("compiled code cannot use ** in a call; name the arguments")
    return f.call(function, *arguments, **{str(k.arg): f.evaluate(k.value) for k in node.keywords})


def _binary(f: Frontend, node: ast.BinOp) -> Value:
    return operators.binary(f, NAMES[type(node.op)], f.evaluate(node.left), f.evaluate(node.right))


def _unary(f: Frontend, node: ast.UnaryOp) -> Value:
    if isinstance(node.op, ast.Not):
        return logic.as_bool(1 ^ conditions.test(f, node.operand))
    return operators.unary(f, NAMES[type(node.op)], f.evaluate(node.operand))


def _and_or(f: Frontend, node: ast.BoolOp) -> Value:
    def rest(sides: list[ast.expr]) -> Value:
        first = f.evaluate(sides[0])
        if len(sides) == 1:
            return first
        holds = logic.truth(f, first)
        if isinstance(node.op, ast.And):
            return f.branch(holds, lambda: rest(sides[1:]), lambda: first)
        return f.branch(holds, lambda: f.usable(first), lambda: rest(sides[1:]))

    return conditions.narrowed(f, node.values, lambda: rest(node.values))


def _conditional(f: Frontend, node: ast.IfExp) -> Value:
    chain = [node]
    while isinstance(chain[-1].orelse, ast.IfExp):
        chain.append(chain[-1].orelse)
    arms = [(partial(conditions.test, f, link.test), partial(f.evaluate, link.body)) for link in chain]
    return conditions.narrowed(
        f, [link.test for link in chain], lambda: f.cases(arms, lambda: f.evaluate(chain[-1].orelse))
    )


def _compared(f: Frontend, sign: ast.cmpop, node: ast.expr) -> Value:
    """The right side of a comparison. A set that is written out after `in` need not be built."""
    is_searched = isinstance(sign, ast.In | ast.NotIn)
    if is_searched and isinstance(node, ast.Set | ast.List) and ast.Starred not in map(type, node.elts):
        return t.struct(tuple, map(f.evaluate, node.elts))
    return f.evaluate(node)


def _relation(f: Frontend, sign: ast.cmpop, a: Value, b: Value) -> Value:
    if type(sign) in NAMES:
        return logic.compare(f, NAMES[type(sign)], a, b)
    holds = logic.identical(f, a, b) if isinstance(sign, ast.Is | ast.IsNot) else logic.contains(f, b, a)
    return logic.as_bool(1 ^ holds if isinstance(sign, ast.IsNot | ast.NotIn) else holds)


def _compare(f: Frontend, node: ast.Compare) -> Value:
    def rest(left: Value, at: int) -> Value:
        right = _compared(f, node.ops[at], node.comparators[at])
        result = _relation(f, node.ops[at], left, right)
        if at + 1 == len(node.ops):
            return result
        failed = t.const(False) if result.type.cls is bool else result
        return f.branch(logic.truth(f, result), lambda: rest(right, at + 1), lambda: failed)

    return rest(f.evaluate(node.left), 0)


def local_function(f: Frontend, node: Definition) -> Value:
    spec = node.args
    pairs = [*zip((*spec.posonlyargs, *spec.args)[::-1], spec.defaults[::-1], strict=False)]
    pairs += [(a, default) for a, default in zip(spec.kwonlyargs, spec.kw_defaults, strict=True) if default]
    return t.const(LocalFunction(node, f.scope, {a.arg: f.evaluate(default) for a, default in pairs}))


def _text(f: Frontend, node: ast.JoinedStr) -> Value:
    """An f-string, for `print` and for the message of an error. Python formats it."""
    pieces = []
    for piece in node.values:
        if isinstance(piece, ast.FormattedValue):
            spec = f.evaluate(piece.format_spec) if piece.format_spec else t.const("")
            pieces += [f.evaluate(piece.value), t.const(piece.conversion), spec]
        else:
            pieces += [f.evaluate(piece), t.const(-1), t.const("")]
    text = t.struct(t.Text, pieces)
    if all(isinstance(kind, _UNCHANGING) for kind in t.within(text.type)):
        return text
    codes = f.python(lambda _, made: tuple(map(ord, made)), [text], t.Span(t.INT))  # before anything changes
    return t.struct(t.Text, (t.struct(t.Characters, [codes]), t.const(-1), t.const("")))


WRITERS: dict[type, Callable[[Frontend, Any], Value]] = {
    ast.Constant: lambda f, node: t.checked_const(node.value),
    ast.Name: lambda f, node: f.lookup(node.id),
    ast.NamedExpr: _named,
    ast.Attribute: lambda f, node: attributes.read(f, f.evaluate(node.value), node.attr),
    ast.Subscript: lambda f, node: sequences.subscript(f, f.evaluate(node.value), f.evaluate(node.slice)),
    ast.Slice: _slice,
    ast.Call: _call,
    ast.BinOp: _binary,
    ast.UnaryOp: _unary,
    ast.BoolOp: _and_or,
    ast.IfExp: _conditional,
    ast.Compare: _compare,
    ast.Lambda: local_function,
    ast.JoinedStr: _text,
    ast.Tuple: comprehensions.tuple_display,
    ast.List: comprehensions.list_display,
    ast.Set: comprehensions.set_display,
    ast.Dict: comprehensions.dict_display,
    ast.ListComp: comprehensions.comprehension,
    ast.SetComp: comprehensions.comprehension,
    ast.DictComp: comprehensions.comprehension,
    ast.GeneratorExp: comprehensions.generator,
}
