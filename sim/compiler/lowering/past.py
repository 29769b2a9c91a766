"""The code for `ctx.seen`. It follows `storage/past.py`."""

from __future__ import annotations

import math
from functools import partial
from typing import Any

from ...context import Context, no_such_seat
from ...schema.handles import SERIAL_SHIFT
from ...schema.lag import PLAIN
from ...storage.past import COLUMNS, KNOWN, OWNER, SLOTS
from ...storage.seen import (
    BLENDS,
    NOT_A_ROW,
    drawn_between,
    nothing_remembered,
    rotation,
    rotations_in,
    seen_class,
)
from ..backend.ir import Part
from ..errors import Unsupported
from ..runtime import past
from ..types import values as t
from ..types.descriptors import row_bytes
from ..types.values import Value
from . import rows
from .arithmetic import whole
from .emitter import Emitter
from .fields import column, locate
from .rules import rule


def _ints(e: Emitter, function: Any, *arguments: Value) -> tuple[Part, ...]:
    """Call a function that gives a tuple of ints."""
    return tuple(whole(e, member) for member in t.members(e.ready(e.call(function, *arguments))))


def _blank(e: Emitter, record: Any) -> Value:
    return rows.new_row(e, seen_class(record), {})


def _present(e: Emitter, row: Value, index: Part) -> Value:
    seen = _blank(e, row.type.cls)
    remembered = [(n, leaf) for n, leaf in enumerate(row.type.cls._leaves) if leaf.remembered]
    for at, (n, leaf) in enumerate(remembered):
        size = row_bytes(leaf)
        e.invoke("move_bytes", column(e, seen, at), column(e, row, n) + index * size, size)
    return seen


def _blend_cell(e: Emitter, blend: Any, target: Part, ends: list[Part], weight: Part, cell: Part) -> None:
    earlier, later = (e.load(end, cell, None) for end in ends)
    e.store(target, cell, e.kernel(blend, earlier, later, weight), None)


def _between(e: Emitter, record: Any, ring: Part, earlier: Part, later: Part, weight: Part) -> Value:
    seen = _blank(e, record)
    for at, leaf in enumerate(seen.type.cls._leaves):
        size = row_bytes(leaf)
        start = e.load(ring, COLUMNS + at, None)
        ends = [start + earlier * size, start + later * size]
        target = column(e, seen, at)
        if blend := BLENDS.get(leaf.blend):
            e.repeat(math.prod(leaf.shape), partial(_blend_cell, e, blend, target, ends, weight))
        else:
            e.invoke("move_bytes", target, ends[0], size)
    for first in rotations_in(seen.type.cls._leaves):
        starts = [e.load(ring, COLUMNS + at, None) for at in range(first, first + 4)]
        quats = (
            t.struct(tuple, [t.scalar(t.INT, e.load(start, place, None)) for start in starts])
            for place in (earlier, later)
        )
        for at, part in enumerate(_ints(e, rotation, *quats, t.scalar(t.INT, weight)), first):
            e.store(column(e, seen, at), 0, part, None)
    return seen


def _place(e: Emitter, ring: Part, frame: Part, handle: Part) -> Part:
    at = e.kernel(past.place, ring, frame, handle)
    known = e.usually(at >= 0, lambda: e.load(e.load(ring, KNOWN, None), at, None, 1, False), lambda: 0)
    return e.select(known, at, -1)


def _in_the_past(e: Emitter, row: Value, ring: Part, frame: Part, lag: Part) -> Value:
    kept = e.load(ring, SLOTS, None) - 1
    first, second, weight = _ints(e, drawn_between, *(t.scalar(t.INT, part) for part in (frame, lag, kept)))
    earlier = _place(e, ring, first, row.parts[3])
    later = _place(e, ring, second, row.parts[3])
    return e.branch(
        (earlier >= 0) & (later >= 0),
        lambda: _between(e, row.type.cls, ring, earlier, later, weight),
        lambda: t.const(None),
    )


@rule(Context.seen)
def _seen(e: Emitter, context: Value, seat: Value, row: Value) -> Value:
    row = e.ready(row)
    if not isinstance(row.type, t.Row) or isinstance(context.type, t.Const):
        raise Unsupported(f"seen needs the step's own ctx and a row, not {row.type}")
    if not any(leaf.remembered for leaf in row.type.cls._leaves):
        raise Unsupported(nothing_remembered(row.type.cls))
    context = e.ready(context)
    assert isinstance(context.type, t.Struct)
    members = dict(zip(context.type.names, t.members(context), strict=True))
    frame, players, table = (members[name].word for name in ("frame", "players", "_past_address"))
    number = whole(e, seat)
    e.require(e.below(number, players), partial(no_such_seat, "ctx.seen"), number, players)
    ring = e.kernel(past.ring_of, table, players, (row.parts[3] & ((1 << SERIAL_SHIFT) - 1)) >> 1)
    e.require(e.ne(ring, 0) & e.eq(row.parts[5], 0), lambda: TypeError(NOT_A_ROW))
    e.require(e.eq(e.load(ring, OWNER, None), column(e, row, 0)), lambda: TypeError(NOT_A_ROW))
    index = locate(e, row)
    lag = e.load(table, 1 + number, None)
    return e.branch(
        e.eq(lag, PLAIN), lambda: _present(e, row, index), lambda: _in_the_past(e, row, ring, frame, lag)
    )
