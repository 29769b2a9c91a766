"""Calling machine code that was compiled apart, so that a large library is not part of each program."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from ..backend.ir import shown
from ..backend.memory import ADDRESSES, VALUES, Address, Workspace
from ..errors import Unsupported
from ..types import values as t
from ..types.unify import unify
from ..types.values import Value
from .emitter import Emitter


class Linkage(NamedTuple):
    """What one program needs to call another. The two share a workspace."""

    parameters: tuple[t.Type, ...]
    result: t.Type
    writes: bool
    entry: Address
    addresses: Address  # its table of addresses, by which its services are known too
    services: dict[int, list[Callable[[Workspace], None]]]
    fail: Callable[[Workspace], None]  # raises the error that it has left in the workspace


def _argument(e: Emitter, value: Value, kind: t.Type) -> Value:
    value = e.usable(value)
    if unify(kind, value.type) != kind:
        raise Unsupported(f"expected {kind}, not {value.type}")
    return e.coerce(value, kind)


def call_linked(e: Emitter, linkage: Linkage, arguments: Sequence[Value]) -> Value:
    given = [_argument(e, value, kind) for value, kind in zip(arguments, linkage.parameters, strict=True)]
    e.program.writes |= linkage.writes
    e.program.linked_services |= linkage.services
    entry = e.value(f"inttoptr i64 {shown(e.lasting(linkage.entry))} to ptr")
    ours = e.read(ADDRESSES)
    e.write(VALUES, *(part for value in given for part in value.parts))
    e.write(ADDRESSES, e.lasting(linkage.addresses))
    failed = e.value(f"call i64 {entry}(i64 %workspace)")
    e.write(ADDRESSES, ours)
    e.branch(failed, lambda: e.python(linkage.fail, []), lambda: None)
    return Value(linkage.result, tuple(e.read(VALUES + at) for at in range(linkage.result.width)))
