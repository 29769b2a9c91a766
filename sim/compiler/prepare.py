"""Compiling all that a game may call before its match starts."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Iterator
from contextlib import suppress
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from ..context import Context
from ..errors import CompileError
from ..game import Game
from ..machine import Machine
from ..numbers.arrays import IntArray
from ..schema.inputs import NEUTRAL
from ..storage.state import State
from .entry import ENABLED, Compiled
from .source import is_foreign, is_ours

_MAX_VISITS = 20_000


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _names(inner)


def _mentioned(function: FunctionType) -> Iterator[Any]:
    """What a function's names may stand for, by way of modules too."""
    names = set(_names(function.__code__))
    spaces = [function.__globals__]
    for cell in function.__closure__ or ():
        with suppress(ValueError):
            yield cell.cell_contents
    for space in spaces:
        for found in (space[name] for name in sorted(names & space.keys())):
            if not isinstance(found, ModuleType):
                yield found
            elif not any(vars(found) is seen for seen in spaces):
                spaces.append(vars(found))


def _next_to(obj: Any) -> Iterator[Any]:
    yield from getattr(obj, "_kernels", ()) if is_ours(obj) else ()
    if isinstance(obj, tuple | list | dict):
        yield from filter(callable, obj.values() if isinstance(obj, dict) else obj)
    elif isinstance(obj, functools.partial | MethodType | property | staticmethod | classmethod):
        yield from (getattr(obj, name, None) for name in ("func", "__func__", "fget"))
    elif is_ours(obj) or is_foreign(obj) or isinstance(obj, Compiled):
        return
    elif isinstance(obj, FunctionType):
        yield from _mentioned(obj)
    elif isinstance(obj, type):
        yield from (*vars(obj).values(), *obj.__bases__)
        yield from (container.record for container in getattr(obj, "_containers", {}).values())
        if issubclass(obj, State):
            yield from (field.record for field in obj._fields.values())
    else:
        yield type(obj)


def reachable(game: Game) -> list[Compiled]:
    """The compiled functions that the interpreter may call in this game."""
    found: list[Any] = [game.step, game.setup, game.simulation, game.state, game.predict, game.hide]
    seen = set(map(id, found))
    for obj in found:
        for other in _next_to(obj):
            if id(other) not in seen and len(found) < _MAX_VISITS:
                seen.add(id(other))
                found.append(other)
    return [obj for obj in found if isinstance(obj, Compiled)]


def declared_types(function: Compiled, game: Game) -> list[Any] | None:
    """The types of a function's arguments, if its annotations or its place in the game give them all."""
    from .types.classes import annotated_type
    from .types.values import INT, Span

    if function.linked:
        return function.exact_types()
    if function is game.step:
        return [annotated_type(game, x) for x in (game.state, tuple[game.input, ...], Context)]  # type: ignore[name-defined]
    if function is game.setup:
        return [annotated_type(game, x) for x in (game.state, Context)]
    if function is game.predict:
        return [
            annotated_type(game, game.state),
            INT,
            *(annotated_type(game, x) for x in (game.input, Context)),
        ]
    if function is game.hide:
        return [annotated_type(game, game.state), Span(INT)]
    try:
        hints = inspect.get_annotations(function.__wrapped__, eval_str=True)
    except Exception:  # an annotation may be any expression
        return None
    kinds = [annotated_type(game, hints.get(name)) for name in inspect.signature(function).parameters]
    return None if None in kinds else kinds


def prepare(game: Game, *, required: bool = False) -> None:
    """Compile all that a game may call, now. Starting a match does this too, and then finds it done.

    Call it on a thread of its own to compile behind a loading screen. If the compiler is `required`, a
    compiled function of this game raises `CompileError` from now on, where it would have run interpreted.

    Examples:
        >>> rt.prepare(game, required=True)
    """
    if not isinstance(game, Game):
        raise TypeError(f"expected an rt.Game, not {game!r}")
    if not ENABLED.get():
        return
    unsure = False  # whether the annotations say too little, so that one step must be tried
    for function in reachable(game):
        if required and not function._quiet:
            function.require()
        if function.usable():
            kinds = declared_types(function, game)
            # An IntArray's annotation gives neither its axes nor its width.
            guessed = not function._quiet and any(kind.cls is IntArray for kind in kinds or ())
            unsure |= kinds is None or guessed
            if kinds is not None:
                try:
                    function.compile(kinds)
                except CompileError:
                    if not guessed:
                        raise
    if unsure:
        machine = Machine.start(game, game.max_players, 0)
        try:
            machine.step(0, (NEUTRAL,) * machine.players)
        except CompileError:
            raise
        except Exception:  # the match itself will meet this, if it has such a frame
            return
