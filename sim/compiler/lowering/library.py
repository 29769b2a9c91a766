"""The code for Python's built-in functions and for the context. Importing this completes the rules."""

from __future__ import annotations

import functools
from functools import partial
from types import UnionType
from typing import Any

from ...context import Context, Effect
from ...storage.arena import FINISHED
from ..backend.ir import Part, known
from ..backend.memory import Workspace
from ..errors import Unsupported
from ..runtime import arrays, dicts, functions, lists, ordering
from ..types import values as t
from ..types.classes import RANGE
from ..types.values import INT, Value, scalar
from . import cursors, logic, maths, operators, past, primitives, sequences  # noqa: F401  (each adds its rules)
from .arithmetic import whole
from .emitter import Emitter
from .protocols import is_authors_class, special
from .rules import STAND_INS, rule

STAND_INS.update(functions.FUNCTIONS | lists.METHODS | ordering.FUNCTIONS | dicts.FUNCTIONS | arrays.METHODS)


def _extreme(
    highest: bool, e: Emitter, *values: Value, key: Value | None = None, default: Value | None = None
) -> Value:
    if not values:
        raise Unsupported("min and max need at least one argument")
    if len(values) > 1 and key is None and default is None:
        best = values[0]
        for value in values[1:]:
            best = e.choose(
                logic.truth(e, logic.compare(e, "gt" if highest else "lt", value, best)), value, best
            )
        return best
    items = values[0] if len(values) == 1 else t.struct(tuple, values)
    found = e.call(ordering.extreme, items, key or t.const(None), t.const(highest))

    def empty() -> Value:
        return default or e.fail(lambda: ValueError("min and max need at least one item"))

    return e.branch(logic.truth(e, found), lambda: sequences.subscript(e, found, t.const(0)), empty)


rule(min)(partial(_extreme, False))
rule(max)(partial(_extreme, True))


@rule(len)
def _len(e: Emitter, value: Value, /) -> Value:
    def of_one(one: Value) -> Value:
        if method := special(e, one, "len"):
            return e.call(method, one)
        if (items := sequences.items_of(one)) is not None:
            return t.const(len(items))
        if isinstance(one.type, t.Const) and isinstance(one.type.obj, str | set | frozenset):
            return t.const(len(one.type.obj))
        return scalar(INT, sequences.length(e, sequences.sequence(e, one)))

    return e.each(value, of_one)


@rule(tuple)
def _tuple(e: Emitter, items: Value | None = None, /) -> Value:
    known_items = sequences.items_of(items) if items else []
    return (
        e.call(lists.new_tuple, items)
        if items and known_items is None
        else t.struct(tuple, known_items or [])
    )


@rule(range)
def _range(e: Emitter, first: Value, second: Value | None = None, third: Value | None = None, /) -> Value:
    start, stop = (whole(e, first), whole(e, second)) if second else (0, whole(e, first))
    step = whole(e, third) if third else 1
    e.require(e.ne(step, 0), lambda: ValueError("range() arg 3 must not be zero"))
    return Value(RANGE, (start, stop, step))


def _of_dict(name: str, e: Emitter, table: Value, /) -> Value:
    """The keys, values or items of a constant dict."""
    if isinstance(table.type, t.Choice):
        return e.each(table, partial(_of_dict, name, e))
    found = tuple(getattr(vars(table.type)["obj"], name)())
    return t.const(e.program.findings.literals.setdefault((table.type, name), found))


for _name in ("keys", "values", "items"):
    rule(getattr(dict, _name))(partial(_of_dict, _name))


def _classes(value: Value) -> tuple[Any, ...]:
    if issubclass(value.type.cls, tuple) and (items := sequences.items_of(value)) is not None:
        return tuple(cls for item in items for cls in _classes(item))
    cls: Any = getattr(value.type, "obj", None)
    metaclass: Any = type(cls)
    decides_itself = is_authors_class(metaclass) or getattr(cls, "_is_protocol", False)
    if not isinstance(cls, type | UnionType) or decides_itself:
        raise Unsupported("in compiled code, isinstance takes plain classes, written out or in a constant")
    return (cls,)


@rule(isinstance)
def is_instance(e: Emitter, value: Value, classes: Value, /) -> Value:
    wanted = _classes(classes)

    def is_wanted(cls: type) -> bool:
        return issubclass(cls, wanted) or issubclass(t.python_class(cls), wanted)

    def test(one: Value) -> Part:
        if isinstance(one.type, t.Maybe):
            present = test(Value(one.type.inner, one.parts[1:]))
            absent = isinstance(None, wanted)
            return absent if known(present) and present == absent else e.select(one.word, present, absent)
        if isinstance(one.type, t.Clash):
            e.usable(one)
        answers = [(holds, is_wanted(x.type.cls)) for holds, x in e.alternatives(one)]
        if len({answer for _, answer in answers}) == 1:
            return answers[0][1]
        return functools.reduce(lambda a, b: a | b, [holds for holds, answer in answers if answer])

    return logic.as_bool(test(value))


@rule(partial)
def _partial(e: Emitter, function: Value, /, *arguments: Value) -> Value:
    return t.struct(t.Method, (function, *arguments))


@rule(print)
def _print(e: Emitter, *values: Value) -> Value:
    return e.python(lambda _, *objects: print(*objects), values)


def _emitted(workspace: Workspace, effect: Effect, key: Any, to: Any) -> None:
    workspace.context.emit(effect, key=key, to=to)


@rule(Context.emit)
def _emit(
    e: Emitter, context: Value, effect: Value, *, key: Value | None = None, to: Value | None = None
) -> Value:
    if not issubclass(effect.type.cls, Effect) or isinstance(context.type, t.Const):
        raise Unsupported(f"emit needs the step's own ctx and an Effect, not {effect.type}")
    return e.python(_emitted, [effect, key or t.const(0), to or t.const(None)])


@rule(Context.teleport)
def _teleport(e: Emitter, context: Value, row: Value) -> Value:
    if not isinstance((row := e.ready(row)).type, t.Row):
        raise Unsupported(f"teleport takes a row, not {row.type}")
    return e.python(lambda space, handle: space.context._note_teleport(handle), [scalar(INT, row.parts[3])])


@rule(Context.finish)
def _finish(e: Emitter, context: Value) -> Value:
    frame, *_, header = e.ready(context).parts  # the generator is the header's first word
    e.store(header, FINISHED, frame + 1, None)
    return t.const(None)
