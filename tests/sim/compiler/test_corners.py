"""Corners of Python in which compiled code could easily differ from the interpreter."""

import enum
import heapq
from dataclasses import dataclass, field
from typing import NamedTuple

import pytest
from compilekit import agree, really_compiled
from games import once

import retick as rt
from retick import Fixed
from retick.sim.numbers import wide

NUMBERS = [(n,) for n in range(5)]


class Card(NamedTuple):
    suit: int
    rank: int

    def __lt__(self, other):
        return self.rank < other.rank

    def __radd__(self, other):
        return 99


def a_tuples_own_operators_answer_before_a_reflected_one(n):
    return (
        max([Card(0, 9), Card(1, n)]),
        min([Card(0, 9), Card(1, n)]),
        Card(0, n) + Card(1, 1),
        (n,) + Card(1, 1),  # noqa: RUF005
    )


class Brain:
    @classmethod
    def idle(cls, x):
        return x

    @classmethod
    def chase(cls, x):
        return -x


def picks_a_class_method_in_a_loop(n):
    act = Brain.idle
    for turn in range(n):
        if turn == 1:
            act = Brain.chase
    return act(n)


def formats_a_list_as_it_is_now(n):
    items = [n]
    text = f"é {items}"
    items.append(1)
    return text


def an_ended_iterator_stays_ended(n):
    items = [n]
    rest = iter(items)
    taken = list(rest)
    items.append(7)
    return taken, next(rest, -1)


@dataclass
class Base:
    x: int


class Undecorated(Base):
    def __post_init__(self):
        self.x = 9


@dataclass(frozen=True, order=True)
class Job:
    cost: int
    note: int = field(compare=False)


def dataclasses_behave_as_generated(n):
    heap, items = [Job(2, 0)], [Base(1), Base(n)]
    heapq.heappush(heap, Job(n, 1))
    items.remove(Base(n))
    return Undecorated(n).x, heap, {Job(2, 5): 1}.get(Job(n, 6)), items[0].x


COSTS = {0: {0: 5}, 1: {0: 4, 1: 5}, 2: {1: 1}}
Side = enum.Enum("Side", "LEFT RIGHT")


def reads_nested_tables_and_plain_enums(n):
    side = Side.LEFT if n else Side.RIGHT
    return (
        sum(kind + amount for kind, amount in COSTS[n % 3].items()),
        side == Side.LEFT,
        isinstance(n, int | None),
    )


def keeps_a_variable_between_turns_that_are_written_out(n):
    found = []
    for count, first in ((n, True), (n + 1, False)):
        for turn in range(count + 1):
            if first:
                last = turn
            else:
                found.append(last)
    return found


def scaled(a, b, n):
    return a * b // a + n


def folds_large_constants(n):
    return scaled(1 << 40, 1 << 40, n)


def extended(path, n):
    return path if n == 0 else extended(path + (n,), n - 1)  # noqa: RUF005


def grows_a_tuple(n):
    return extended((), n)


def combines_sets(n):
    a, b = {1, n}, {1, 2}
    same = a
    a |= {7}
    a -= {1}
    return sorted(same), sorted(a & b), sorted(a | b), sorted(b - a), a.copy() == {7, 2}


@pytest.mark.parametrize(
    "function",
    [
        a_tuples_own_operators_answer_before_a_reflected_one,
        picks_a_class_method_in_a_loop,
        formats_a_list_as_it_is_now,
        an_ended_iterator_stays_ended,
        dataclasses_behave_as_generated,
        reads_nested_tables_and_plain_enums,
        keeps_a_variable_between_turns_that_are_written_out,
        folds_large_constants,
        grows_a_tuple,
        combines_sets,
    ],
)
def test_it_agrees(function):
    results = agree(function, *NUMBERS)
    assert all(isinstance(result, str) for result in results) and len(set(results)) > 2


def test_an_int_too_large_to_stand_beside_a_fixed_raises_in_a_dict_too():
    with pytest.raises(OverflowError):
        really_compiled(lambda n: {0: Fixed(2), 1: n})(1 << 60)


def nests_for_ever(n):
    tree = None
    for _ in range(n):
        tree = tree, tree
    return tree is None


@pytest.mark.parametrize(
    ("function", "words"),
    [(nests_for_ever, "a new type on every turn"), (lambda n: f"{n}" == "1", "an f-string")],
)
def test_it_is_refused(function, words):
    with pytest.raises(rt.CompileError, match=words):
        rt.compiled(function)(1)


def deep(n, wide):
    if n <= 0:
        return wide
    below = deep(n - 1, wide)
    return below if below[0][0] > n else wide


def test_large_frames_raise_before_they_fill_the_stack():
    def start(n):
        eight = (n, n, n, n, n, n, n, n)
        many = (*eight, *eight, *eight, *eight, *eight, *eight, *eight, *eight)
        return deep(n, (many, many, many, many))[0][0]

    fast = really_compiled(start)
    assert fast(3) == 3
    with pytest.raises(RecursionError):
        fast(900)


class Lamp(rt.Record):
    lit: bool = True


class Room(rt.State):
    lamps: rt.Table[Lamp] = rt.table(3)
    cells: rt.IntArray = rt.array(3)
    total: int


WALLS = rt.IntArray([1, 2, 3])


def test_an_array_that_may_be_a_constant_sees_writes_and_a_slice_of_bools_does_not():
    def action(world, ctx):
        cells, lit = WALLS if world.total else world.cells, world.lamps.col(Lamp.lit)[1:]
        before = cells[0]
        world.cells[0] = 9
        world.lamps[1].lit = False
        world.total = cells[0] - before + 100 * bool(lit[0])

    assert once(Room, really_compiled(action)).total == once(Room, action).total == 109


def test_the_products_of_fine_numbers_agree_at_the_ends_of_64_bits():
    ends = 0, 1, -1, 3 << 32, -(5 << 40) - 7, 1 << 46, (1 << 63) - 1, -(1 << 63)
    pairs = [(a, b) for a in ends for b in ends]
    assert OverflowError in agree(lambda a, b: wide.fine_multiply(a, b), *pairs)
    assert OverflowError in agree(lambda a, b: wide.fine_dot(a, b, 3 << 32, a), *pairs)
    assert repr(-wide.MAX_HELD) in agree(lambda a, b: wide.held_multiply(a, b), *pairs)
