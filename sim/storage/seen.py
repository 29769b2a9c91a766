"""What `ctx.seen` gives: a row with only the remembered fields, between two frames."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from types import FunctionType, new_class
from typing import Any

from ..numbers.fixed import Fixed
from ..numbers.maths import PI, TAU
from ..numbers.quat import Parts, stored_between
from ..schema.declare import MISSING
from ..schema.fields import Kind, Leaf
from ..schema.lag import STEPS, TIME_BITS, TIME_MASK
from ..subset import refuse
from .records import FieldRef, Record, nested_field

COMPILABLE = True
_HALF_TURN = PI.raw
_TURN = TAU.raw
_WEIGHT_BITS = 12
_WHOLE = 1 << _WEIGHT_BITS


def drawn_between(frame: int, lag: int, kept: int) -> tuple[int, int, int]:
    """The two states that an input of this frame was aimed between, and the later one's weight.

    Whatever the lag claims, both are among the last `kept` states and the present one.
    """
    oldest = max(frame - kept, 0)
    moment = max(frame * STEPS - max((lag & TIME_MASK) - 1, 0), oldest * STEPS)
    stride = (lag >> TIME_BITS) + 1
    earlier = moment // (stride * STEPS) * stride
    if earlier < oldest or earlier + stride > frame:
        stride = 1
        earlier = moment // STEPS
    weight = (moment - earlier * STEPS) * _WHOLE // (stride * STEPS)
    return earlier, earlier + stride if weight else earlier, weight


def linear(earlier: int, later: int, weight: int) -> int:
    """`weight` 4096ths of the way, rounded down. The low bits go apart, so that nothing overflows."""
    rest = _WHOLE - weight
    high = (earlier >> _WEIGHT_BITS) * rest + (later >> _WEIGHT_BITS) * weight
    low = (earlier % _WHOLE) * rest + (later % _WHOLE) * weight
    return high + (low >> _WEIGHT_BITS)


def angle(earlier: int, later: int, weight: int) -> int:
    """The same, the short way round."""
    gap = (later % _TURN - earlier % _TURN + _HALF_TURN) % _TURN - _HALF_TURN
    return earlier + (gap * weight >> _WEIGHT_BITS)


def rotation(earlier: Parts, later: Parts, weight: int) -> Parts:
    """The same for the four parts of a `Quat`."""
    return stored_between(earlier, later, Fixed(weight) / _WHOLE)


BLENDS = {"linear": linear, "angle": angle}


def rotations_in(leaves: Sequence[Leaf]) -> list[int]:
    """The first of the four columns of each `Quat` that blends."""
    return [at for at, leaf in enumerate(leaves) if leaf.blend == "rotation"][::4]


def _forgotten(record: type[Record], name: str) -> property:
    message = (
        f"{record.__name__}.{name} is not remembered, so ctx.seen cannot give it; "
        "read it from the row itself, or declare it with rt.remembered"
    )

    def read(row: Record) -> Any:
        refuse(message)

    return property(read)


def _behaviour(record: type[Record]) -> dict[str, Any]:
    """The methods, properties and constants that the author gave a record class."""
    found: dict[str, Any] = {}
    for base in reversed(record.__mro__[:-1]):
        if base.__module__.rpartition(".")[0] != __package__:
            for name, member in vars(base).items():
                is_code = isinstance(member, FunctionType | property) and not name.startswith("__")
                if (is_code or not name.startswith("_")) and not isinstance(member, FieldRef):
                    found[name] = member
    return found


@cache
def seen_class(record: type[Record]) -> type[Record]:
    """A record class with the remembered fields of this one, in the same order, and with its methods."""
    namespace = _behaviour(record) | {"__module__": record.__module__}
    seen: Any = new_class(f"Seen{record.__name__}", (Record,), exec_body=lambda body: body.update(namespace))
    for name in getattr(record, "_containers", ()):
        setattr(seen, name, _forgotten(record, name))
    for name, field in record._fields.items():
        remembered = [leaf.remembered > 0 for leaf in field.leaves]
        first = len(seen._leaves)
        if not any(remembered):
            setattr(seen, name, _forgotten(record, name))
        elif all(remembered):
            seen._add(replace(field, first=first))
        else:
            assert field.kind is Kind.RECORD
            seen._add(nested_field(name, name, seen_class(field.record), MISSING, first))
    made: type[Record] = seen
    return made


def nothing_remembered(record: type[Record]) -> str:
    return f"ctx.seen: no field of {record.__name__} is remembered; declare one with rt.remembered"


NOT_A_ROW = "ctx.seen takes a row of this world's tables or pools, or the world for its own fields"
