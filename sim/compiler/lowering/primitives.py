"""The instructions of `runtime/primitives.py`, and of the helpers in `subset.py`."""

from __future__ import annotations

import dataclasses
from functools import partial

from ... import subset
from ...schema.leaves import Kind, Leaf
from ..backend import memory
from ..backend.ir import Part
from ..errors import Refused, Unsupported
from ..runtime import primitives, unchecked
from ..types import values as t
from ..types.classes import field_names, is_plain
from ..types.values import INT, Value, scalar
from . import objects, sequences
from .emitter import WORKSPACE, Emitter
from .protocols import has_own_methods
from .rules import rule

_HALVES = Leaf("", Kind.INT, low=0, high=(1 << 32) - 1)
_IN_PRELUDE = (
    *("high_product", "unsigned_below", "unsigned_divide", "rough_root", "lowest_bit", "close_of_eight"),
    *("move_bytes", "zero_bytes"),
)


def external(name: str, e: Emitter, *values: Value) -> Value:
    """A function of `native.PRELUDE`."""
    return scalar(INT, e.invoke(name, *(e.ready(value).word for value in values)))


for _name in _IN_PRELUDE:
    rule(getattr(primitives, _name))(partial(external, _name))


@rule(primitives.rarely)
def _rarely(e: Emitter, condition: Value) -> Value:
    return scalar(INT, e.invoke("llvm.expect.i64", e.ready(condition).word, 0))


@rule(primitives.allocate)
def _allocate(e: Emitter, size: Value) -> Value:
    return scalar(INT, e.allocate(e.ready(size).word))


@rule(primitives.workspace)
def _workspace(e: Emitter) -> Value:
    return Value(t.Array(t.INTS, tag=WORKSPACE), (e.workspace, 0, 0, 0, 0))


@rule(primitives.grow_scratch)
def _grow_scratch(e: Emitter, size: Value) -> Value:
    return e.python(memory.Workspace.grow, [size])


@rule(primitives.words)
def _words(e: Emitter, address: Value, count: Value | None = None) -> Value:
    kind = t.Array(t.INTS, tag=t.SCRATCH if count else None)
    return Value(kind, (address.word, 0, 0, 0, e.ready(count).word if count else 0))


@rule(primitives.halves)
def _halves(e: Emitter, address: Value) -> Value:
    return Value(t.Array(_HALVES), (address.word, 0, 0, 0, 0))


@rule(primitives.address_of)
def _address_of(e: Emitter, array: Value) -> Value:
    return scalar(INT, e.ready(array).word)


@rule(primitives.draw)
def _draw(e: Emitter, rng: Value, count: Value) -> Value:
    return scalar(INT, e.kernel(unchecked.draw, e.ready(rng).word, e.ready(count).word))


@rule(primitives.compared_fields)
def _compared_fields(e: Emitter, value: Value) -> Value:
    kind = e.usable(value).type
    # The comparison may come from a base, which knows only its own fields.
    owner = next(base for base in kind.cls.__mro__ if "__eq__" in vars(base))
    names = [field.name for field in dataclasses.fields(owner) if field.compare]
    if isinstance(kind, t.Object):
        return t.struct(tuple, [objects.read(e, value, name) for name in names])
    members = dict(zip(field_names(kind.cls) or (), t.members(e.ready(value)), strict=True))
    return t.struct(tuple, [members[name] for name in names])


@rule(primitives.is_same_object)
def _is_same_object(e: Emitter, a: Value, b: Value) -> Value:
    both = isinstance(a.type, t.Object) and isinstance(b.type, t.Object)
    return scalar(t.BOOL, e.eq(a.word, b.word)) if both else t.const(False)


def _joined(e: Emitter, code: Part, item: Value) -> Part:
    return code * 0x1F3D5B79_A1C3E587 + _hash(e, item)


def _hash(e: Emitter, key: Value) -> Part:
    kind = key.type
    if isinstance(kind, t.Maybe):
        return e.usually(key.word, lambda: _hash(e, Value(kind.inner, key.parts[1:])), lambda: 0)
    if isinstance(kind, t.Choice | t.Either):
        return e.split(key, lambda one: scalar(INT, _hash(e, one))).word
    if kind.cls.__hash__ is None or (not is_plain(kind.cls) and has_own_methods(e, key, "eq", "hash")):
        raise Unsupported(f"a {kind} cannot be a key in compiled code; use numbers, or tuples of them")
    if isinstance(kind, t.Span):
        total = e.slot()
        e.put(total, 0)
        e.repeat(
            key.parts[1], lambda at: e.put(total, _joined(e, e.get(total), sequences.item_at(e, key, at)))
        )
        return e.get(total)
    items = sequences.items_of(key) if issubclass(kind.cls, tuple) else None
    if items is None and isinstance(kind, t.Const) and (kind.cls is str or kind.cls.__eq__ is object.__eq__):
        return 0
    if items is None and dataclasses.is_dataclass(kind.cls) and kind.cls.__eq__ is not object.__eq__:
        items = t.members(_compared_fields(e, key))
    if items is None:
        key = e.ready(key)
        if t.is_number(key.type):
            return key.word << 16 if t.is_whole(key.type) else key.word  # an int equals its `Fixed`
        if isinstance(key.type, t.Row | t.Object):
            return key.parts[3] if isinstance(key.type, t.Row) else key.word
        if not is_plain(kind.cls):
            raise Unsupported(f"a {kind} cannot be a key in compiled code; use numbers, or tuples of them")
        items = t.members(key)
    code: Part = 0
    for item in items:
        code = _joined(e, code, item)
    return code


rule(primitives.hash_of)(lambda e, key: scalar(INT, _hash(e, key)))


@rule(subset.assemble)
def _assemble(e: Emitter, cls: Value, *members: Value) -> Value:
    made = vars(cls.type)["obj"]
    ready = [member if callable(getattr(member.type, "obj", None)) else e.ready(member) for member in members]
    return t.struct(made, ready, field_names(made) or ())


@rule(subset.refuse)
def _refuse(e: Emitter, message: Value) -> Value:
    raise Refused(vars(message.type)["obj"])
