"""The methods of tables and pools."""

from __future__ import annotations

from typing import Any

from ...errors import PoolFull
from ...schema.handles import SERIAL_SHIFT
from ...schema.leaves import Kind
from ...storage import places
from ...storage.pools import LIVE, SPAWNED, USED, Pool
from ...storage.records import FieldRef
from ...storage.tables import Rowset, Table
from ..backend.ir import Part
from ..errors import Unsupported
from ..runtime import arrays, unchecked
from ..types import values as t
from ..types.descriptors import COLUMNS, COUNTERS, IDS, ROOM, SIZE, TAG, store_at
from ..types.values import INT, Value, scalar
from . import rows
from .arithmetic import whole
from .emitter import Emitter
from .fields import POOL, counter, described, handle_at, locate
from .rules import rule

_TAG_BITS = (1 << SERIAL_SHIFT) - 1


def _count(e: Emitter, pool: Part, which: int, change: int) -> None:
    e.store(described(e, pool, COUNTERS), which, counter(e, pool, which) + change, POOL)


def _record(rowset: Value) -> Any:
    assert isinstance(rowset.type, t.Rowset)
    return rowset.type.record


def row_at(e: Emitter, rowset: Value, index: Part) -> Value:
    pooled = rowset.type.cls is Pool
    if pooled:
        handle = handle_at(e, rowset.word, index)
    else:
        handle = ((index + 1) << SERIAL_SHIFT) | described(e, rowset.word, TAG)
    return Value(t.Row(_record(rowset)), (rowset.word, 0, index, handle, int(pooled), 0))


def length(e: Emitter, rowset: Value) -> Part:
    return counter(e, rowset.word, LIVE) if rowset.type.cls is Pool else described(e, rowset.word, SIZE)


def _settle(e: Emitter, rowset: Value) -> None:
    if rowset.type.cls is Pool:
        e.kernel(unchecked.settle, rowset.word)


@rule(places.close_gaps)
def _close_gaps(e: Emitter, pool: Value) -> Value:
    e.program.writes = True
    _settle(e, pool)
    return t.const(None)


rule(places.row_at)(lambda e, pool, place: row_at(e, pool, whole(e, place)))
rule(places.place_of)(lambda e, pool, key: scalar(INT, e.kernel(unchecked.find, pool.word, whole(e, key))))


@rule(Rowset.col)
def _column(e: Emitter, rowset: Value, field: Value) -> Value:
    ref = getattr(field.type, "obj", None)
    name = _record(rowset).__name__
    is_own = isinstance(ref, FieldRef) and issubclass(_record(rowset), ref._owner)
    if not isinstance(ref, FieldRef) or not is_own or ref._field.kind in (Kind.RECORD, Kind.LIST):
        raise Unsupported(f"col needs a plain field of {name}, written on the class, as in {name}.pos")
    assert ref._value
    _settle(e, rowset)
    parts = range(ref._part, ref._part + len(ref._value.leaves))
    starts = {n: described(e, rowset.word, COLUMNS + ref._first + n) for n in parts}
    sides = length(e, rowset), *ref._field.leaves[ref._part].shape
    return rows.arrays_of(e, rowset.word, int(rowset.type.cls is Pool), ref._field, ref._value, starts, sides)


@rule(vars(Rowset)["handles"].fget)
def _handles(e: Emitter, rowset: Value) -> Value:
    _settle(e, rowset)
    count = length(e, rowset)
    address = e.allocate(8 * count)
    e.repeat(count, lambda at: e.store(address, at, row_at(e, rowset, at).parts[3], t.SCRATCH))
    return Value(t.Array(t.INTS, tag=t.SCRATCH), (address, 0, 0, 0, count))


@rule(vars(Pool)["capacity"].fget)
def _capacity(e: Emitter, pool: Value) -> Value:
    return scalar(INT, described(e, pool.word, SIZE))


@rule(vars(Pool)["free"].fget)
def _free(e: Emitter, pool: Value) -> Value:
    return scalar(INT, described(e, pool.word, SIZE) - length(e, pool))


@rule(Table.get, Pool.get)
def get(e: Emitter, rowset: Value, handle: Value) -> Value:
    key = whole(e, handle)
    pooled = rowset.type.cls is Pool
    if pooled:
        index = e.kernel(unchecked.find, rowset.word, key)
        found = index >= 0
    else:
        index = (key >> SERIAL_SHIFT) - 1
        found = e.eq(key & _TAG_BITS, described(e, rowset.word, TAG)) & e.below(index, length(e, rowset))
    return Value(t.Maybe(t.Row(_record(rowset)), t.NONE), (found, rowset.word, 0, index, key, int(pooled), 0))


def _full(pool: int) -> Exception:
    store = store_at(pool)
    return PoolFull(f"{store._path} is full at {store._size} rows; check `free` first, or raise the capacity")


@rule(vars(Pool)["spawn"])
def _spawn(e: Emitter, rowset: Value, /, **values: Value) -> Value:
    pool = rowset.word
    e.program.writes = True
    e.require(_free(e, rowset).word > 0, _full, pool)
    prepared = [rows.prepared(e, _record(rowset), name, value) for name, value in values.items()]
    for field, source in prepared:
        if field.kind is Kind.RECORD and isinstance(source, Value):
            locate(e, source)
    roomy = counter(e, pool, USED) < described(e, pool, ROOM)
    e.usually(roomy, lambda: 0, lambda: e.kernel(unchecked.settle, pool))
    index = counter(e, pool, USED)
    for which in (USED, LIVE, SPAWNED):
        _count(e, pool, which, 1)
    handle = (counter(e, pool, SPAWNED) << SERIAL_SHIFT) | described(e, pool, TAG)
    e.store(described(e, pool, IDS), index, handle, POOL)
    row = row_at(e, rowset, index)
    rows.fill_defaults(e, row)  # the room for new rows is all zeros
    for field, value in prepared:
        rows.write(e, row, field, value)
    return row


@rule(Pool.kill)
def _kill(e: Emitter, pool: Value, rows: Value) -> Value:
    doomed = e.ready(rows)
    store = pool.word
    e.program.writes = True

    def mark(index: Part) -> None:
        e.store(described(e, store, IDS), index, handle_at(e, store, index) | 1, POOL)
        _count(e, store, LIVE, -1)

    def refusal(words: str) -> Any:
        return lambda address: ValueError(f"{store_at(address)._path}.kill takes its own {words}")

    if isinstance(doomed.type, t.Row):
        e.require(e.eq(doomed.word, store) & e.eq(doomed.parts[5], 0), refusal("rows"), store)
        mark(locate(e, doomed))
    elif t.is_whole(doomed.type) and doomed.type != t.BOOL:
        tagged = e.eq(doomed.word & _TAG_BITS, described(e, store, TAG))
        e.require(tagged | e.eq(doomed.word, 0), refusal("handles, and not indices"), store)
        index = e.kernel(unchecked.find, store, doomed.word)
        e.branch(index >= 0, lambda: mark(index), lambda: None)
    elif isinstance(doomed.type, t.Array | t.List | t.Span | t.StoredList):
        e.call(arrays.kill_many, pool, doomed)
    else:
        raise Unsupported(f"kill takes a row, a handle, a mask or handles, not a {doomed.type}")
    return t.const(None)
