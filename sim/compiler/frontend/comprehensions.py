"""Lists, tuples, dicts and sets, written out or as comprehensions, and generators."""

from __future__ import annotations

import ast
from collections.abc import Callable
from functools import partial
from typing import Any, NoReturn

from ..backend.ir import Dead, Part
from ..errors import Unsupported
from ..lowering import lists, sequences
from ..lowering.cursors import Cursor, cursor
from ..lowering.emitter import Join
from ..lowering.protocols import iterated, plain_constants
from ..runtime import dicts
from ..runtime import lists as list_source
from ..types import values as t
from ..types.values import Value
from . import conditions, loops
from .scopes import Frontend

_Comprehension = ast.ListComp | ast.SetComp | ast.DictComp


def spread(f: Frontend, nodes: list[ast.expr]) -> list[Value]:
    values = []
    for node in nodes:
        if not isinstance(node, ast.Starred):
            values.append(f.evaluate(node))
        elif (items := sequences.items_of(iterated(f, f.evaluate(node.value)))) is not None:
            values += items
        else:
            raise Unsupported("here compiled code takes * only before a tuple of a known length; use a list")
    return values


def tuple_display(f: Frontend, node: ast.Tuple) -> Value:
    values = spread(f, node.elts)
    objects = plain_constants(*values)
    if objects is None:
        return t.struct(tuple, values)
    key = node, *zip(map(type, objects), objects, strict=True)
    return t.const(f.program.findings.literals.setdefault(key, tuple(objects)))


def list_display(f: Frontend, node: ast.List) -> Value:
    made = lists.new(f, f.list_type())
    for item in node.elts:
        if isinstance(item, ast.Starred):
            f.call(list_source.extend, made, f.evaluate(item.value))
        else:
            lists.append(f, made, f.evaluate(item))
    return made


def set_display(f: Frontend, node: ast.Set) -> Value:
    made = f.call(set)
    for item in spread(f, node.elts):
        f.call(dicts.Set.add, made, item)
    return made


def dict_display(f: Frontend, node: ast.Dict) -> Value:
    made = f.call(dict)
    for key, value in zip(node.keys, node.values, strict=True):
        if key is None:
            f.call(dicts.Dict.update, made, f.evaluate(value))
        else:
            sequences.assign_item(f, made, f.evaluate(key), f.evaluate(value))
    return made


def _wanted(f: Frontend, clause: ast.comprehension) -> Part:
    return conditions.every(f, [partial(conditions.test, f, condition) for condition in clause.ifs])


def _run(f: Frontend, clauses: list[ast.comprehension], items: Cursor, add: Callable[[], object]) -> None:
    clause, *inner = clauses

    def accept() -> None:
        if inner:
            _run(f, inner, cursor(f, f.evaluate(inner[0].iter)), add)
        else:
            add()

    def body() -> None:
        conditions.narrowed(f, clause.ifs, lambda: f.branch(_wanted(f, clause), accept, lambda: None))

    loops.loop(f, clause, lambda done: f.bind(clause.target, items.advance(done)), body).done.land()


def comprehension(f: Frontend, node: _Comprehension) -> Value:
    first = cursor(f, f.evaluate(node.generators[0].iter))
    if isinstance(node, ast.ListComp):
        made = lists.new(f, f.list_type())
    else:
        made = f.call(dict if isinstance(node, ast.DictComp) else set)

    def add() -> Any:
        if isinstance(node, ast.DictComp):
            return sequences.assign_item(f, made, f.evaluate(node.key), f.evaluate(node.value))
        return f.call(
            list.append if isinstance(node, ast.ListComp) else dicts.Set.add, made, f.evaluate(node.elt)
        )

    with f.entered(f.inner_scope(node, [clause.target for clause in node.generators])):
        _run(f, node.generators, first, add)
    return made


def generator(f: Frontend, node: ast.GeneratorExp) -> Value:
    if len(node.generators) > 1:
        raise Unsupported("in compiled code a generator has one `for`; use a list comprehension")
    clause = node.generators[0]
    items = cursor(f, f.evaluate(clause.iter))
    scope = f.inner_scope(node, [clause.target])

    def advance(done: Join) -> Value:
        again = f.block()
        f.goto(again)
        f.here = again
        item = items.advance(done)

        def skip() -> NoReturn:
            f.goto(again)
            raise Dead

        with f.entered(scope):
            f.bind(clause.target, item)
            return conditions.narrowed(
                f, clause.ifs, lambda: f.branch(_wanted(f, clause), lambda: f.evaluate(node.elt), skip)
            )

    return t.const(Cursor(advance))
