"""Loops. One is written again until the types of its variables at the top hold those at the bottom."""

from __future__ import annotations

import ast
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from ..backend.ir import Block, Dead
from ..backend.memory import MAX_VALUES
from ..errors import Unsupported
from ..lowering.emitter import Join, Slots
from ..source import names
from ..types import values as t
from ..types.unify import lifted, unify
from ..types.values import Value
from .scopes import Frontend

_MAX_ROUNDS = 50
_UNBOUND = Value(t.UNBOUND)


class Exits(NamedTuple):
    """The paths that leave a loop at its end, and by `break`."""

    done: Join
    broken: Join


def turn(f: Frontend, broken: Join, body: Callable[[], object]) -> None:
    """One turn of a loop, up to where the next begins."""
    again = Join(f)
    f.scope.loops.append((broken, again))
    with suppress(Dead):
        body()
        again.arrive()
    f.scope.loops.pop()
    again.land()


@lru_cache(maxsize=4096)
def _updated(function: ast.AST) -> frozenset[str]:
    updates = (node.target for node in ast.walk(function) if isinstance(node, ast.AugAssign))
    return frozenset(target.id for target in updates if isinstance(target, ast.Name))


@lru_cache(maxsize=4096)
def _private(function: ast.AST, node: ast.AST) -> frozenset[str]:
    """The variables that a loop assigns, and that nothing outside it reads."""
    afterwards = [name for part in getattr(node, "orelse", ()) for name in names(part, ast.Load)]
    everywhere = (*names(function, ast.Load), *afterwards)
    inside = names(node, ast.Load)
    return frozenset(
        name for name in names(node, ast.Store) if everywhere.count(name) == inside.count(name)
    ) - _updated(function)


def _carry(f: Frontend, slots: dict[str, Slots], variables: dict[str, Value], top: Block) -> None:
    for name, held in slots.items():
        held.put(variables.get(name, _UNBOUND))
    f.goto(top)


def loop(f: Frontend, node: ast.AST, begin: Callable[[Join], None], body: Callable[[], object]) -> Exits:
    scope = f.scope
    start = f.here
    entering = f.variables
    block_count = len(f.blocks)
    line_count = len(start.lines)
    return_count = len(scope.returns.paths) if scope.returns else 0
    kinds = {name: entering.get(name, _UNBOUND).type for name in names(node, ast.Store)}
    kinds = {name: kind if kind.cls is tuple else lifted(kind) for name, kind in kinds.items()}
    private = frozenset() if scope.written_out else _private(scope.node, node)
    for _ in range(_MAX_ROUNDS):
        slots = {name: Slots(f, kind) for name, kind in kinds.items()}
        top = f.block()
        _carry(f, slots, entering, top)
        f.here = top
        f.variables = entering | {name: held.get() for name, held in slots.items()}
        exits = Exits(Join(f), Join(f))
        try:
            begin(exits.done)
            turn(f, exits.broken, body)
        except Dead:
            return exits
        # A variable that each turn assigns before it reads need not be carried to the next.
        uncarried = {name for name in private - scope.read_unassigned if kinds[name] is t.UNBOUND}
        wider = {
            name: kind if name in uncarried else unify(kind, f.variables[name].type)
            for name, kind in kinds.items()
        }
        if wider == kinds:
            _carry(f, slots, f.variables, top)
            return exits
        kinds = wider
        if any(kind.width > MAX_VALUES for kind in kinds.values()):
            break
        f.here = start
        del f.blocks[block_count:]
        del start.lines[line_count:]
        if scope.returns:
            del scope.returns.paths[return_count:]
    raise Unsupported("a variable of this loop has a new type on every turn; keep what grows in a list")


def finish(f: Frontend, exits: Exits, otherwise: list[ast.stmt]) -> None:
    with suppress(Dead):
        exits.done.land()
        f.run(otherwise)
        exits.broken.arrive()
    exits.broken.land()
