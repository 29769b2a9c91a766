"""Reading and writing the state: fields, columns, tables and pools."""

from __future__ import annotations

from typing import Any

from ...errors import PoolFull, StaleError, no_such
from ...numbers.vec2 import Vec2Array
from ...schema.fields import Field, Kind, Leaf
from ...schema.handles import SERIAL_SHIFT
from ...storage.pools import LIVE, SPAWNED, USED, Pool
from ...storage.records import FieldRef, Record
from ...storage.tables import Rowset, Table
from ..backend.ir import CONSTANT, Part, known
from ..runtime import unchecked
from ..types import values as t
from ..types.boundary import COLUMNS, COUNTERS, IDS, ROOM, SIZE, TAG, store_at
from ..types.values import INT, Unsupported, Value, scalar
from .arithmetic import raw, whole
from .emitter import Emitter
from .rules import rule

_POOL = "pool"  # the tag of counters and handles


def described(e: Emitter, store: Part, word: Part) -> Part:
    return e.load(store, word, CONSTANT)


def counter(e: Emitter, pool: Part, which: int) -> Part:
    return e.load(described(e, pool, COUNTERS), which, _POOL)


def _count(e: Emitter, pool: Part, which: int, change: int) -> None:
    e.store(described(e, pool, COUNTERS), which, counter(e, pool, which) + change, _POOL)


def handle_at(e: Emitter, pool: Part, index: Part) -> Part:
    return e.load(described(e, pool, IDS), index, _POOL)


def version(e: Emitter, pool: Part) -> Part:
    """It grows whenever a row is spawned, killed or moved."""
    return 4 * counter(e, pool, SPAWNED) - counter(e, pool, LIVE) - counter(e, pool, USED)


def _record(rows: Value) -> Any:
    assert isinstance(rows.type, t.Rowset)
    return rows.type.record


def row_at(e: Emitter, rows: Value, index: Part) -> Value:
    pooled = rows.type.cls is Pool
    if pooled:
        handle = handle_at(e, rows.word, index)
    else:
        handle = ((index + 1) << SERIAL_SHIFT) | described(e, rows.word, TAG)
    return Value(t.Row(_record(rows)), (rows.word, 0, index, handle, int(pooled), 0))


def length(e: Emitter, rows: Value) -> Part:
    return counter(e, rows.word, LIVE) if rows.type.cls is Pool else described(e, rows.word, SIZE)


def _locate(e: Emitter, row: Value) -> Part:
    store, _, index, handle, pooled, _ = row.parts

    def search() -> Part:
        at = e.kernel(unchecked.find, store, handle)
        advice = "this row was killed; keep a handle, and check it with get(handle)"
        e.require(at >= 0, lambda pool: StaleError(f"{store_at(pool)._path}: {advice}"), store)
        return at

    def in_pool() -> Part:
        return e.usually(e.eq(handle_at(e, store, index), handle), lambda: index, search)

    return e.usually(pooled, in_pool, lambda: index)


def _tag(field: Field, part: int) -> str:
    """Every cell belongs to one declared field, however its record is nested or inherited."""
    return f"{id(field)} {part}"


def _cells(record: Any) -> list[tuple[Leaf, str]]:
    """Each column of a record, with its tag."""
    found: list[tuple[Leaf, str]] = []
    for field in record._fields.values():
        nested = field.kind is Kind.RECORD
        found += _cells(field.record) if nested else [(x, _tag(field, n)) for n, x in enumerate(field.leaves)]
    return found


def load_cell(e: Emitter, address: Part, index: Part, leaf: Leaf, tag: str | None) -> Part:
    return e.load(address, index, tag, leaf.dtype.itemsize, leaf.dtype.kind == "i")


def cell_values(e: Emitter, leaf: Leaf, where: str, value: Value) -> tuple[Part, ...]:
    """What `schema.raw_values` gives."""
    value = e.ready(value)
    if leaf.kind is Kind.VEC2 and value.type == t.VEC2:
        return value.parts
    if leaf.kind is Kind.VEC2 or not t.is_number(value.type):
        wanted = "Vec2" if leaf.kind is Kind.VEC2 else t.leaf_type(leaf)
        raise Unsupported(f"{where}: cannot store {value.type}; the field holds {wanted}")
    if leaf.kind is Kind.FIXED:
        return (raw(e, value),)
    if value.type == t.FIXED:
        raise Unsupported(f"{where}: cannot store a Fixed; use rt.floor or rt.round, or declare it as Fixed")
    number = whole(e, value)
    if leaf.limited and (value.type == INT or value.type != t.leaf_type(leaf)):
        fits = is_member(e, number, leaf.enum) if leaf.enum else (number >= leaf.low) & (number <= leaf.high)
        e.require(fits, lambda wrong: leaf.refusal(where, wrong), number)
    return (number,)


def is_member(e: Emitter, number: Part, enum: Any) -> Part:
    found: Part = 0
    for member in enum.__members__.values():
        found |= e.eq(number, int(member))
    return found


def _array(e: Emitter, store: Part, pooled: Part, field: Field, part: int, at: Part, sides: Any) -> Value:
    stamp = e.usually(pooled, lambda: version(e, store), lambda: 0)
    kind = t.Array(t.cell_leaf(field.leaves[part]), len(sides), _tag(field, part))
    return Value(kind, (at, pooled, store, stamp, *sides))


def _row_bytes(leaf: Leaf) -> int:
    size = leaf.dtype.itemsize
    for side in leaf.shape:
        size *= side
    return size


def read_field(e: Emitter, row: Value, name: str) -> Value | None:
    """A field, or one of a state's tables and pools. None if the name is neither."""
    record, (store, first, _, handle, pooled, _) = row.type.cls, row.parts
    containers = getattr(record, "_containers", {})
    if name in containers:
        kind = t.Rowset(Pool if containers[name].rows.pooled else Table, containers[name].record)
        return scalar(kind, described(e, store, COLUMNS + len(record._leaves) + list(containers).index(name)))
    field = record._fields.get(name)
    if field is None:
        return None
    index, first = _locate(e, row), first + field.first
    if field.kind is Kind.RECORD:
        return Value(t.Row(field.record), (store, first, index, handle, pooled, 1))
    columns, leaf = (
        [described(e, store, first + (COLUMNS + n)) for n in range(len(field.leaves))],
        field.leaves[0],
    )
    if field.kind is Kind.ARRAY:
        return _array(e, store, pooled, field, 0, columns[0] + index * _row_bytes(leaf), leaf.shape)
    parts = tuple(load_cell(e, column, index, leaf, _tag(field, n)) for n, column in enumerate(columns))
    return Value(t.VEC2 if field.kind is Kind.VEC2 else t.leaf_type(leaf), parts)


def _prepared(e: Emitter, record: Any, name: str, value: Value) -> tuple[Field, Any]:
    """A value checked for its field: its parts, or else a row to copy."""
    field, where = record._fields.get(name), f"{record.__name__}.{name}"
    if field is None:
        raise Unsupported(no_such(record.__name__, name, record._fields))
    if field.kind is Kind.ARRAY:
        raise Unsupported(f"{where}: compiled code fills an array one item at a time")
    if field.kind is not Kind.RECORD:
        return field, cell_values(e, field.leaves[0], where, value)
    if (value := e.ready(value)).type != t.Row(field.record):
        raise Unsupported(f"{where}: cannot store {value.type}; use a {field.record.__name__}")
    return field, value


def _write(e: Emitter, row: Value, field: Field, prepared: Any) -> None:
    e.program.writes = True
    if field.kind is Kind.RECORD:
        copy_row(e, prepared, read_field(e, row, field.name) or row)
        return
    index = _locate(e, row)
    for n, part in enumerate(prepared):
        column = described(e, row.word, row.parts[1] + (COLUMNS + field.first + n))
        e.store(column, index, part, _tag(field, n), field.leaves[n].dtype.itemsize)


def write_field(e: Emitter, row: Value, name: str, value: Value) -> None:
    _write(e, row, *_prepared(e, row.type.cls, name, value))


def copy_row(e: Emitter, source: Value, target: Value) -> None:
    e.program.writes = True
    start, end = _locate(e, source), _locate(e, target)
    for n, (leaf, _) in enumerate(_cells(target.type.cls)):
        size, to, origin = (
            _row_bytes(leaf),
            *(described(e, x.word, x.parts[1] + (COLUMNS + n)) for x in (target, source)),
        )
        e.invoke("move_bytes", to + end * size, origin + start * size, size)


@rule(vars(Record)["handle"].fget)
def _handle(e: Emitter, row: Value) -> Value:
    handle, nested = row.parts[3], row.parts[5]
    e.require(
        e.ne(handle, 0) & (1 ^ nested), lambda: TypeError("only the rows of a table or pool have handles")
    )
    return scalar(t.HANDLE, handle)


def _settle(e: Emitter, rows: Value) -> None:
    if rows.type.cls is Pool:
        e.kernel(unchecked.settle, rows.word)


@rule(Rowset.col)
def _column(e: Emitter, rows: Value, field: Value) -> Value:
    ref, name = getattr(field.type, "obj", None), _record(rows).__name__
    if not isinstance(ref, FieldRef) or not issubclass(_record(rows), ref._owner) or ref._field.record:
        raise Unsupported(f"col needs a plain field of {name}, written on the class, as in {name}.pos")
    _settle(e, rows)
    pooled, sides = int(rows.type.cls is Pool), (length(e, rows), *ref._field.leaves[0].shape)
    parts = [
        _array(e, rows.word, pooled, ref._field, n, described(e, rows.word, COLUMNS + ref._first + n), sides)
        for n in range(len(ref._field.leaves))
    ]
    return parts[0] if len(parts) == 1 else t.struct(Vec2Array, parts, ("x", "y"))


@rule(vars(Rowset)["handles"].fget)
def _handles(e: Emitter, rows: Value) -> Value:
    _settle(e, rows)
    count = length(e, rows)
    address = e.allocate(8 * count)
    e.repeat(count, lambda at: e.store(address, at, row_at(e, rows, at).parts[3], t.SCRATCH))
    return Value(t.Array(t.INTS, tag=t.SCRATCH), (address, 0, 0, 0, count))


@rule(vars(Pool)["capacity"].fget)
def _capacity(e: Emitter, pool: Value) -> Value:
    return scalar(INT, described(e, pool.word, SIZE))


@rule(vars(Pool)["free"].fget)
def _free(e: Emitter, pool: Value) -> Value:
    return scalar(INT, described(e, pool.word, SIZE) - length(e, pool))


@rule(Table.get, Pool.get)
def get(e: Emitter, rows: Value, handle: Value) -> Value:
    key, pooled = whole(e, handle), rows.type.cls is Pool
    if pooled:
        index = e.kernel(unchecked.find, rows.word, key)
        found = index >= 0
    else:
        index = (key >> SERIAL_SHIFT) - 1
        tagged = e.eq(key & ((1 << SERIAL_SHIFT) - 1), described(e, rows.word, TAG))
        found = tagged & e.below(index, length(e, rows))
    return Value(t.Maybe(t.Row(_record(rows)), t.NONE), (found, rows.word, 0, index, key, int(pooled), 0))


def _full(pool: int) -> Exception:
    store = store_at(pool)
    return PoolFull(f"{store._path} is full at {store._size} rows; check `free` first, or raise the capacity")


@rule(vars(Pool)["spawn"])
def _spawn(e: Emitter, rows: Value, /, **values: Value) -> Value:
    pool, record = rows.word, _record(rows)
    e.program.writes = True
    e.require(_free(e, rows).word > 0, _full, pool)
    prepared = [_prepared(e, record, name, value) for name, value in values.items()]
    for _, source in prepared:
        if isinstance(source, Value):
            _locate(e, source)
    roomy = counter(e, pool, USED) < described(e, pool, ROOM)
    e.usually(roomy, lambda: 0, lambda: e.kernel(unchecked.settle, pool))
    index = counter(e, pool, USED)
    for which in (USED, LIVE, SPAWNED):
        _count(e, pool, which, 1)
    handle = (counter(e, pool, SPAWNED) << SERIAL_SHIFT) | described(e, pool, TAG)
    e.store(described(e, pool, IDS), index, handle, _POOL)
    for n, (leaf, (_, tag)) in enumerate(zip(record._leaves, _cells(record), strict=True)):
        if leaf.default:  # the room for new rows is all zeros
            start = described(e, pool, COLUMNS + n) + index * _row_bytes(leaf)
            _fill(e, start, _row_bytes(leaf) // leaf.dtype.itemsize, leaf, tag)
    row = row_at(e, rows, index)
    for field, value in prepared:
        _write(e, row, field, value)
    return row


def _fill(e: Emitter, address: Part, count: int, leaf: Leaf, tag: str) -> None:
    e.repeat(count, lambda at: e.store(address, at, leaf.default, tag, leaf.dtype.itemsize))


@rule(Pool.kill)
def _kill(e: Emitter, pool: Value, rows: Value) -> Value:
    rows, store = e.ready(rows), pool.word
    e.program.writes = True

    def mark(index: Part) -> None:
        e.store(described(e, store, IDS), index, handle_at(e, store, index) | 1, _POOL)
        _count(e, store, LIVE, -1)

    def refusal(words: str) -> Any:
        return lambda address: ValueError(f"{store_at(address)._path}.kill takes its own {words}")

    if isinstance(rows.type, t.Row):
        e.require(e.eq(rows.word, store) & (1 ^ rows.parts[5]), refusal("rows"), store)
        mark(_locate(e, rows))
    elif t.is_whole(rows.type) and rows.type != t.BOOL:
        tagged = e.eq(rows.word & ((1 << SERIAL_SHIFT) - 1), described(e, store, TAG))
        e.require(tagged | e.eq(rows.word, 0), refusal("handles, and not indices"), store)
        index = e.kernel(unchecked.find, store, rows.word)
        e.branch(index >= 0, lambda: mark(index), lambda: None)
    else:
        raise Unsupported(f"compiled code kills one row or handle at a time, not a {rows.type}")
    return t.const(None)


def same_row(e: Emitter, a: Value, b: Value) -> Part:
    nested = a.parts[5] | b.parts[5]
    if known(nested) and nested:
        raise Unsupported("nested records are never equal; compare their fields, or the rows that hold them")
    e.require(1 ^ nested, lambda: TypeError("nested records cannot be compared"))
    return e.eq(a.word, b.word) & e.eq(a.parts[3], b.parts[3])
