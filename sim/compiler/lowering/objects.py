"""Local instances of dataclasses that are not frozen. Each lies in scratch memory, member after member."""

from __future__ import annotations

import dataclasses
from typing import Any

from ...errors import no_such
from ..backend.ir import Part
from ..errors import Unsupported
from ..types import values as t
from ..types.unify import widened
from ..types.values import Value
from .emitter import Emitter


def _width(held: t.Held) -> int:
    kind = held.read()
    return kind.width if kind else 0


def _place(kind: t.Object, name: str) -> tuple[int, str]:
    """Where a member starts, and its tag."""
    names = list(kind.members)
    return sum(_width(kind.members[other]) for other in names[: names.index(name)]), f"{id(kind)} {name}"


def _fitted(e: Emitter, kind: t.Object, name: str, value: Value) -> Value:
    if name not in kind.members:
        raise Unsupported(no_such(kind.cls.__name__, name, kind.members))
    return e.coerce(value, widened(kind.members[name], value.type, f"{kind}.{name}"))


def _store(e: Emitter, kind: t.Object, address: Part, name: str, value: Value) -> None:
    first, tag = _place(kind, name)
    for at, part in enumerate(value.parts, first):
        e.store(address, at, part, tag)


def new(e: Emitter, cls: Any, values: dict[str, Value]) -> Value:
    fresh = t.Object(cls, {field.name: t.Held() for field in dataclasses.fields(cls)})
    kind = e.program.findings.objects.setdefault(cls, fresh)
    fitted = {name: _fitted(e, kind, name, value) for name, value in values.items()}
    address = e.allocate(8 + 8 * sum(map(_width, kind.members.values())))  # never empty, so that `is` works
    for name, value in fitted.items():
        _store(e, kind, address, name, value)
    return t.scalar(kind, address)


def read(e: Emitter, owner: Value, name: str) -> Value:
    kind = owner.type
    assert isinstance(kind, t.Object)
    member = kind.members[name].read()
    assert member, "every member has had a value since the first instance was made"
    first, tag = _place(kind, name)
    return Value(member, tuple(e.load(owner.word, first + at, tag) for at in range(member.width)))


def write(e: Emitter, owner: Value, name: str, value: Value) -> None:
    assert isinstance(owner.type, t.Object)
    _store(e, owner.type, owner.word, name, _fitted(e, owner.type, name, value))
