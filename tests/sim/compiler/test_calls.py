"""Real calls, recursion, local objects and commands in compiled code."""

import dataclasses
import random
import traceback
from dataclasses import dataclass, field
from typing import NamedTuple

import pytest
from compilekit import agree, load, really_compiled

import retick as rt
from retick import Fixed, Vec2
from retick.sim.compiler.frontend.translator import translate
from retick.sim.compiler.types.values import FIXED
from retick.sim.numbers.wide import Fine, fine, wide_divide, wide_multiply, wide_root

NUMBERS = [(n,) for n in range(-3, 12)]


def fibonacci(n):
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


def is_even(n):
    return True if n <= 0 else is_odd(n - 1)


def is_odd(n):
    return False if n <= 0 else is_even(n - 1)


def halved(n):
    """An int at the bottom, and a Fixed above it."""
    return 1 if n <= 0 else halved(n - 1) * Fixed("0.5")


def minimax(n, maximising=True):
    if n <= 0:
        return n, None
    best = None
    for take in (1, 2, 3):
        score = minimax(n - take, not maximising)[0] + take
        if best is None or (score > best[0] if maximising else score < best[0]):
            best = score, take
    return best


def quicksort(items):
    if len(items) < 2:
        return items
    first, *rest = items
    return [*quicksort([x for x in rest if x < first]), first, *quicksort([x for x in rest if x >= first])]


def sorts_by_recursion(n):
    return quicksort([i * 7 % 11 for i in range(n)])


@dataclass(eq=False)
class Node:
    key: int
    left: "Node | None" = None
    right: "Node | None" = None


def inserted(node, key):
    if node is None:
        return Node(key)
    if key < node.key:
        node.left = inserted(node.left, key)
    else:
        node.right = inserted(node.right, key)
    return node


def walk(node, found):
    if node is not None:
        walk(node.left, found)
        found.append(node.key)
        walk(node.right, found)


def grows_a_tree(n):
    root, found = None, []
    for i in range(n):
        root = inserted(root, i * 5 % 7)
    walk(root, found)
    return found


@dataclass
class Tally:
    total: int = 0
    seen: list = field(default_factory=list)
    places: list = field(default_factory=list)

    def __post_init__(self):
        self.total += 100

    def add(self, amount):
        self.total += amount
        self.seen.append(amount)
        self.places.append(Vec2(amount, 1))


def shares_an_object(n):
    tally = same = Tally(n)
    for i in range(n):
        same.add(Fixed(i) / 2)
    return tally.total, tally.seen, tally.places, tally is same, tally is Tally()


class Contact(rt.Record):
    push: Vec2
    depth: Fixed = Fixed(2)
    marks: rt.IntArray = rt.array(3, low=0, high=9, default=4)
    small: int = rt.bounded(0, 9)


def makes_records(n):
    contacts = [Contact(small=i) for i in range(n)]
    for contact in contacts:
        contact.push += Vec2(contact.small, contact.depth)
        contact.marks[1] = contact.small
    return contacts


class Stats(NamedTuple):
    attack: int
    reach: Fixed = Fixed(1)


@dataclass(frozen=True)
class Tuning:
    speed: Fixed
    lives: int = 3


BASE = Stats(2)


def replaces(n):
    return (
        BASE._replace(attack=n),
        Stats(n)._replace(reach=Fixed(n) / 3),
        dataclasses.replace(Tuning(Fixed(n)), lives=n),
        (n * 1000).bit_length(),
    )


def matches_patterns(n):
    match (n % 3, Stats(n)):
        case (0, Stats(attack=6)):
            return -1
        case (1, Stats(attack, reach)) if attack > 3:
            return attack * reach
        case (rest, _) as both:
            return rest + both[1].attack


def pick(items, at):
    return items[at]


def low_bits(x, bits):
    return x & ((1 << bits) - 1)


def needs_its_constants(n):
    return pick((n, Vec2(n, 1)), 1), low_bits(n, 63)


@pytest.mark.parametrize(
    "function",
    [
        fibonacci,
        halved,
        minimax,
        sorts_by_recursion,
        grows_a_tree,
        shares_an_object,
        makes_records,
        replaces,
        matches_patterns,
        needs_its_constants,
    ],
)
def test_it_compiles_and_agrees(function):
    assert len({result for result in agree(function, *NUMBERS) if isinstance(result, str)}) > 2


def test_functions_may_call_each_other():
    assert agree(is_even, (10,), (7,)) == ["True", "False"]


def test_recursion_is_bounded_with_pythons_error_and_the_authors_lines():
    fast = really_compiled(is_even)
    assert fast(900) is True
    with pytest.raises(RecursionError) as caught:
        fast(10**9)
    lines = {frame.line for frame in traceback.extract_tb(caught.value.__traceback__)}
    assert "return False if n <= 0 else is_even(n - 1)" in lines
    assert fast(3) is False


def test_a_helper_is_translated_once_however_many_calls_it_has():
    def size(sites):
        calls = "".join(f"    x = solve(x, {site})\n" for site in range(sites))
        source = "def solve(x, k):\n" + "    x = rt.sqrt(x * x + k) / 3\n" * 20 + "    return x\n"
        return len(translate(load(f"{source}def f(x):\n{calls}    return x")["f"], [FIXED]).text)

    assert size(32) < 1.3 * size(4)


def test_a_chain_of_300_elif_and_a_match_of_300_cases_compile():
    chain = "".join(f"    elif n == {k}:\n        x = {k * k}\n" for k in range(1, 300))
    cases = "".join(f"        case {k}:\n            x += {k}\n" for k in range(300))
    source = f"def f(n):\n    if n < 1:\n        x = -1\n{chain}    else:\n        x = 7\n"
    source += f"    match n:\n{cases}    return x"
    assert agree(load(source)["f"], (0,), (17,), (299,), (300,)) == ["-1", "306", "89700", "7"]


class Move(rt.Command):
    target: Vec2
    units: tuple[int, ...] = rt.many(4)


class Attack(rt.Command):
    target: int = rt.bounded(0, 9)
    with_all: bool


class Say(rt.Command):
    words: str = rt.text(8)


class Orders(rt.Input):
    orders: tuple[Move | Attack | Say, ...] = rt.commands(per_frame=3)


class Field(rt.State):
    mix: int
    spot: Vec2


def by_isinstance(world, pads, ctx):
    for order in pads[0].orders:
        if isinstance(order, Say):
            continue
        if isinstance(order, Move):
            world.spot = order.target
            world.mix ^= sum(unit % 100 for unit in order.units)
        elif order.with_all:
            world.mix += order.target


def by_match(world, pads, ctx):
    for order in pads[0].orders:
        match order:
            case Move(target=target, units=units) if units:
                world.spot = target
            case Attack(with_all=True):
                world.mix += order.target + 1
            case _:
                world.mix -= 1


def by_generator(world, pads, ctx):
    orders = pads[0].orders
    world.mix += sum(order.target for order in orders if isinstance(order, Attack))
    world.mix += any(isinstance(order, Move) and order.target.x > 50 for order in orders)
    match next((order for order in orders if not isinstance(order, Attack)), None):
        case Move(target=target):
            world.spot = target


def by_index(world, pads, ctx):
    attacks = [order.target for order in pads[0].orders if isinstance(order, Attack)]
    world.mix += sum(attacks) + len(pads[0].orders)
    if pads[0].orders and isinstance(last := pads[0].orders[-1], Move | Attack):
        world.spot = last.target if isinstance(last, Move) else Vec2(last.target, 0)


@pytest.mark.parametrize("rules", [by_isinstance, by_match, by_generator, by_index])
def test_commands_reach_compiled_code(rules):
    rng = random.Random(1)

    def order():
        units = tuple(rng.randrange(1 << 40) for _ in range(rng.randrange(5)))
        attack = Attack(target=rng.randrange(10), with_all=rng.random() < 0.5)
        return rng.choice([Move(target=Vec2(rng.randrange(99), 2), units=units), attack, Say(words="hi")])

    log = [[Orders(orders=[order() for _ in range(rng.randrange(4))])] for _ in range(60)]
    slow, fast = (
        rt.Game("g", state=Field, input=Orders, step=step) for step in (rules, really_compiled(rules))
    )
    states = [rt.run(slow, log[:end]) for end in range(1, 60, 4)]
    assert states == [rt.run(fast, log[:end]) for end in range(1, 60, 4)]
    assert len({(state.mix, state.spot) for state in states}) > 8


def test_the_text_of_a_command_is_refused_by_name():
    with pytest.raises(rt.CompileError, match=r"Say\.words holds text"):
        rt.compiled(lambda say: say.words)(Say(words="hi"))


def wide_number(rng):
    size = rng.choice([rng.getrandbits(rng.randrange(64)), (1 << rng.randrange(64)) - 1, rng.randrange(4)])
    return rng.choice([size, size, -size, -size - 1])


def test_wide_arithmetic_is_exact_over_the_whole_range():
    rng = random.Random(3)
    calls = [
        (wide_number(rng), wide_number(rng), rng.choice([0, 1, 16, 32, 32, 62, 63])) for _ in range(6000)
    ]
    for function in (
        lambda a, b, shift: wide_multiply(a, b, shift),
        lambda a, b, shift: wide_divide(a, b, shift),
        lambda a, b, shift: wide_root(a, shift),
        lambda a, b, shift: wide_root((a % 3037000499) ** 2 - b % 2, shift),
    ):
        assert sum(isinstance(result, str) for result in agree(function, *calls)) > 2000


def test_a_fine_number_compiles_from_its_declaration():
    def mix(a, b):
        return (a * b - a / (b + Fine(3))).to_fixed(), -a, (a * a).root(), a > b, a != b, bool(a)

    rng = random.Random(4)
    calls = [(fine(wide_number(rng) >> 17), fine(wide_number(rng) >> 17)) for _ in range(500)]
    assert sum(isinstance(result, str) for result in agree(mix, *calls)) > 400
