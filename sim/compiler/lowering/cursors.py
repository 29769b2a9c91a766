"""Iteration. A cursor keeps its place in stack slots, so it can be used up like Python's iterators."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from ...numbers.masks import BoolArray
from ...storage.pools import USED, Pool
from ..backend.ir import Dead, Part, known
from ..errors import Unsupported
from ..runtime import dicts, unchecked
from ..types import values as t
from ..types.values import Value
from . import fields, logic, rowsets, sequences
from .arithmetic import whole
from .emitter import Emitter, Join
from .protocols import iterated
from .rules import rule

_EXHAUSTED = 1 << 62


@dataclass(frozen=True, eq=False)
class Cursor(t.Transient):
    """`advance(done)` writes the code that gives the next item, or else arrives at `done`."""

    advance: Callable[[Join], Value]


def leave_unless(e: Emitter, condition: Part, done: Join) -> None:
    e.here, stop = e.fork(condition)
    with e.inside(stop):
        done.arrive()


def _counter(e: Emitter, start: Part) -> Part:
    slot = e.slot()
    e.put(slot, start)
    return slot


def _over_pool(e: Emitter, pool: Value) -> Cursor:
    """Rows may move while the loop runs, so it remembers the last handle as well as the next index."""
    store = pool.word
    place = _counter(e, 0)
    last = _counter(e, 0)
    end = e.kernel(unchecked.next_handle, store)

    def advance(done: Join) -> Value:
        again = e.block()
        e.goto(again)
        e.here = again
        at = e.get(place)
        before = e.get(last)
        steady = e.usually(
            at > 0, lambda: e.eq(fields.handle_at(e, store, at - 1) | 1, before | 1), lambda: 1
        )
        index = e.usually(steady, lambda: at, lambda: e.kernel(unchecked.position, store, (before | 1) + 1))
        leave_unless(e, index < fields.counter(e, store, USED), done)
        row = rowsets.row_at(e, pool, index)
        leave_unless(e, row.parts[3] < end, done)
        e.put(place, index + 1)
        e.put(last, row.parts[3])
        e.here, killed = e.fork(1 ^ (row.parts[3] & 1), likely=True)
        with e.inside(killed):
            e.goto(again)
        return row

    return Cursor(advance)


def _over_snapshot(e: Emitter, flags: Value) -> Cursor:
    """The interpreter reads a column of bools once, when the loop begins, and numbers as it goes."""
    count = sequences.length(e, flags)
    address = e.allocate(8 * count)
    e.repeat(count, lambda at: e.store(address, at, sequences.item_at(e, flags, at).word, t.SCRATCH))
    place = _counter(e, 0)

    def advance(done: Join) -> Value:
        index = e.get(place)
        leave_unless(e, index < count, done)
        e.put(place, index + 1)
        return t.scalar(t.BOOL, e.load(address, index, t.SCRATCH))

    return Cursor(advance)


def _nothing(done: Join) -> Value:
    done.arrive()
    raise Dead


def cursor(e: Emitter, value: Value) -> Cursor:
    value = iterated(e, value)
    if isinstance(found := getattr(value.type, "obj", None), Cursor):
        return found
    if value.type.cls in (set, frozenset):
        raise Unsupported(dicts.SET_ORDER)
    if sequences.items_of(value) == []:
        return Cursor(_nothing)
    items = sequences.sequence(e, value)
    if items.type.cls is Pool:
        return _over_pool(e, items)
    if items.type.cls is BoolArray:
        return _over_snapshot(e, items)
    place = _counter(e, 0)
    count = sequences.length(e, items)

    def advance(done: Join) -> Value:
        index = e.get(place)
        if t.is_list(items.type):
            e.put(place, _EXHAUSTED)  # if it ends here, it stays ended when the list grows
        leave_unless(e, index < (sequences.length(e, items) if t.is_list(items.type) else count), done)
        e.put(place, index + 1)
        if isinstance(items.type, t.Array):
            sequences.length(e, items)  # a pool's column may have gone stale
        return sequences.item_at(e, items, index)

    return Cursor(advance)


def _filtered(e: Emitter, items: Cursor, wanted: Callable[[Value], Part]) -> Cursor:
    def advance(done: Join) -> Value:
        again = e.block()
        e.goto(again)
        e.here = again
        item = items.advance(done)
        if not known(holds := wanted(item)) or not holds:
            e.here, skipped = e.fork(holds)
            with e.inside(skipped):
                e.goto(again)
        return item

    return Cursor(advance)


@rule(iter)
def _iter(e: Emitter, iterable: Value, /) -> Value:
    return t.const(cursor(e, iterable))


@rule(next)
def _next(e: Emitter, iterator: Value, default: Value | None = None, /) -> Value:
    if not isinstance(items := getattr(iterator.type, "obj", None), Cursor):
        raise Unsupported(f"next takes an iterator, not a {iterator.type}; write next(iter(...))")
    done = Join(e)
    result = Join(e)
    _otherwise(None, lambda: result.arrive(items.advance(done)))
    _otherwise(done, lambda: result.arrive(default or e.fail(StopIteration)))
    return result.land()


@rule(filter)
def _filter(e: Emitter, function: Value, iterable: Value, /) -> Value:
    def wanted(item: Value) -> Part:
        return logic.truth(e, item if function.type == t.NONE else e.call(function, item))

    return t.const(_filtered(e, cursor(e, iterable), wanted))


@rule(map)
def _map(e: Emitter, function: Value, first: Value, /, *others: Value) -> Value:
    cursors = [cursor(e, iterable) for iterable in (first, *others)]
    return t.const(Cursor(lambda done: e.call(function, *[inner.advance(done) for inner in cursors])))


@rule(enumerate)
def _enumerate(e: Emitter, iterable: Value, start: Value | None = None) -> Value:
    inner = cursor(e, iterable)
    place = _counter(e, whole(e, start) if start else 0)

    def advance(done: Join) -> Value:
        item = inner.advance(done)
        number = e.get(place)
        e.put(place, e.checked("add", number, 1) if start else number + 1)
        return t.struct(tuple, (t.scalar(t.INT, number), item))

    return t.const(Cursor(advance))


@rule(zip)
def _zip(e: Emitter, first: Value, /, *others: Value, strict: Value | None = None) -> Value:
    cursors = [cursor(e, iterable) for iterable in (first, *others)]
    if strict and not isinstance(strict.type, t.Const):
        raise Unsupported("strict= must be True or False")

    def uneven() -> Exception:
        return ValueError("the arguments of zip() have different lengths")

    def advance(done: Join) -> Value:
        if not (strict and getattr(strict.type, "obj", False)):
            return t.struct(tuple, [inner.advance(done) for inner in cursors])
        ended = Join(e)
        short = Join(e)
        try:
            return t.struct(
                tuple, [inner.advance(short if at else ended) for at, inner in enumerate(cursors)]
            )
        finally:
            with e.inside(e.here):
                variables = e.variables
                _otherwise(short, lambda: e.fail(uneven))
                for inner in cursors[1:]:
                    ended, waiting = Join(e), ended
                    _otherwise(waiting, lambda: (inner.advance(ended), e.fail(uneven)))  # noqa: B023
                _otherwise(ended, done.arrive)
                e.variables = variables

    return t.const(Cursor(advance))


def _otherwise(join: Join | None, then: Callable[[], object]) -> None:
    """Write a path that may turn out never to be taken, or never to end."""
    try:
        if join:
            join.land()
        then()
    except Dead:
        return


@rule(reversed)
def _reversed(e: Emitter, iterable: Value) -> Value:
    items = sequences.sequence(e, iterable)
    if items.type.cls is Pool:
        raise Unsupported("a pool cannot be reversed; write reversed(list(pool))")
    place = _counter(e, sequences.length(e, items))

    def advance(done: Join) -> Value:
        index = e.get(place) - 1
        leave_unless(e, e.below(index, sequences.length(e, items)), done)
        e.put(place, index)
        return sequences.item_at(e, items, index)

    return t.const(Cursor(advance))
