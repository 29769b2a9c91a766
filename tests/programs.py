"""`python tests/programs.py COUNT [FIRST_SEED]`: generated programs must agree with the interpreter.

They mix lists, heaps, dicts, calls, recursion, local objects, commands, arrays and the fields of a state
with numbers whose class matters: bools, flags, and an enum and a named tuple with operators of their own.
"""

import enum
import heapq  # noqa: F401  (the programs use it)
import multiprocessing
import os
import random
import re
import sys
import tempfile
from dataclasses import dataclass, field
from typing import NamedTuple

from compilekit import load, outcome, really_compiled

import retick as rt
from retick import Fixed
from retick.sim.machine import Machine

CALLS = 12  # of each program


class Status(enum.IntFlag):
    WET = 1
    HOT = 2
    FAST = 4


class Rank(enum.IntEnum):
    LOW = 0
    MID = 1
    HIGH = 2

    def __add__(self, other):
        return 50

    def __rmul__(self, other):
        return 60

    def __gt__(self, other):
        return self.value >= other


class Stats(NamedTuple):
    attack: int
    reach: Fixed = Fixed(1)

    def __eq__(self, other):
        return self.attack % 2 == other.attack % 2

    def __neg__(self):
        return Stats(-self.attack)


@dataclass(frozen=True)
class Card:
    rank: Rank
    status: Status = Status.WET


@dataclass(eq=False)
class Tally:
    total: int = 0
    marks: list = field(default_factory=list)
    next: "Tally | None" = None


class Player(rt.Record):
    stats: Stats
    hand: rt.List[Card] = rt.many(5)
    trail: rt.Vec2Array = rt.array(3)
    score: int
    ready: bool


class World(rt.State):
    players: rt.Table[Player] = rt.table(3)
    numbers: rt.List[int] = rt.many(12)


class Play(rt.Command):
    cards: tuple[int, ...] = rt.many(3)


class Pass(rt.Command):
    cards: int


class Pad(rt.Input):
    orders: tuple[Play | Pass, ...] = rt.commands()


def blend(a, b=2, *, flip=False):
    return b - a if flip else a * 2 + b


def descend(n, step):
    return step if n <= 0 else descend(n - 2, step) + (n > 3)


def swapped(items, at):
    if len(items) > 1:
        items[0], items[at % len(items)] = items[at % len(items)], items[0]
    return items


# A capital letter on its own stands for an expression: an Int, a Bool, any Number, or a List of ints.
LEAVES = {
    "I": ["i", "j", "i", "1", "3", "-2"],
    "B": ["i > j", "j % 2 == 0", "True"],
    "N": ["x", "i"],
    "L": ["a", "w.numbers"],
}
FORMS = {
    "I": "I + I; I - I; I * I % 11; I // 2; -I; len(L); sum(L); L[I % 2]; L.count(I); max(L, default=I); "
    "blend(I, I); blend(I, flip=B); descend(I % 7, I); I.bit_length(); d.get(I, I); len(d); int(N); B + B; "
    "fl.value; r + I; I * r; o.total; st.attack; (-st)[0]; p.score; len(p.hand); I if B else I",
    "B": "N < N; N >= N; N == N; not N; B and B; B or B; B & B; I in L; I in d; I in s; L == L; L < L; "
    "I < r; "
    "Status.HOT in fl; st == Stats(I); st != Stats(I); isinstance(N, int); isinstance(N, (bool, Rank)); "
    "x is True; r is Rank.MID; p.ready; Card(r) in p.hand; any(v > I for v in L)",
    "N": "I; B; Fixed(I) / 4; N + N; N * I; -N; abs(N); min(N, N); N if B else N; N or N; r; fl; fl | I % 8; "
    "B | B; blend(N); descend(I % 5, N); st.reach; rt.clamp(N, -9, 9); rt.where(B, N, N); p.trail[I % 3].x",
    "L": "L + L; L * (I % 3); L[I:]; L[:I]; L[::-1]; sorted(L); sorted(L, key=lambda v: v % 3, reverse=B); "
    "[v + I for v in L if v != I]; [I, I]; list(d); list(d.values()); sorted(s); swapped(L, I); o.marks",
}
STATEMENTS = (
    "i = I % 23; j = I % 7 - 3; x = N; x = N; x += N; a.append(I); a.insert(I, I); a = list(L); a += L[:2]; "
    "a.sort(); a.reverse(); j = a.pop() if a else j; del a[I:I]; a[I:I] = L[:2]; heapq.heappush(a, I); "
    "heapq.heapify(a); i = heapq.heappop(a) if a else i; d[I] = I; d[I % 3] = d.get(I, 0) + 1; d.pop(I, 0); "
    "j = d.setdefault(I, I); d = {v: I for v in L}; s.add(I); s.discard(I); s = set(L); fl ^= Status(I % 8); "
    "fl &= ~Status.WET; fl = ~fl; r = Rank(I % 3); st = st._replace(attack=I); st = Stats(I, Fixed(N)); "
    "o.total += I; o.marks.append(I); o = Tally(I, next=o); o = o.next or o; p = w.players[I % 3]; "
    "p.stats = st; st = p.stats; p.score = I; p.ready = B; p.hand.append(Card(r, fl)); p.hand = p.hand[1:]; "
    "p.hand.sort(key=lambda c: c.status); p.trail[I % 3] = Vec2(N, I); p.trail += Vec2(1, I); "
    "w.numbers = L[:6]; w.numbers.append(I); w.numbers.reverse(); w.players[I % 3] = Player(score=I); "
    "w.players.col(Player.score)[w.players.col(Player.ready)] += I; "
    "i += sum(sum(c.cards) if isinstance(c, Play) else c.cards for c in pad.orders); "
    "a += [c.cards + 1 for c in pad.orders if isinstance(c, Pass)]"
)
BLOCKS = [
    "if B:",
    "if N:",
    "for j in L[:3]:",
    "for j in range(I % 4):",
    "for x in (I, N):",
    "for order in pad.orders:\n    j = order.cards if isinstance(order, Pass) else sum(order.cards)",
]
STARTS = {
    "x": "Fixed(i) / 2",
    "a": "[i, 4, j, 1]",
    "d": "{1: i, j: 5}",
    "s": "{j, 2}",
    "fl": "Status(i % 8)",
    "r": "Rank(j % 3)",
    "st": "Stats(i)",
    "o": "Tally(j)",
    "p": "w.players[i % 3]",
}
RESULTS = {"s": "sorted(s)", "o": "o.total, o.marks", "p": "p.score"}


def filled(rng, form, depth):
    def expression(found):
        kind = found[0]
        if not depth or rng.random() < 0.4:
            return f"({rng.choice(LEAVES[kind])})"
        return f"({filled(rng, rng.choice(FORMS[kind].split('; ')), depth - 1)})"

    return re.sub(r"\b[IBNL]\b", expression, form)


def statement(rng, depth):
    if depth and rng.random() < 0.25:
        head = filled(rng, rng.choice(BLOCKS), 1).splitlines()
        return [*head, *(f"    {line}" for _ in range(2) for line in statement(rng, depth - 1))]
    return [filled(rng, rng.choice(STATEMENTS.split("; ")), rng.choice([1, 1, 2]))]


def program(rng):
    body = [line for _ in range(2) for line in statement(rng, 2)]
    used = [name for name in STARTS if re.search(rf"(?<![.\w]){name}\b", "\n".join(body))]
    results = ", ".join(["i", "j", *(RESULTS.get(name, name) for name in used)])
    lines = [*(f"{name} = {STARTS[name]}" for name in used), *body, f"return {results}"]
    return "def f(w, pad, i, j):\n" + "".join(f"    {line}\n" for line in lines)


def setup(world, ctx):
    world.numbers = [2, 0, 5]
    world.players[1].ready = True
    world.players[2].hand = [Card(Rank.HIGH), Card(Rank.LOW, Status.HOT)]


GAME = rt.Game("programs", state=World, input=Pad, setup=setup, step=lambda world, pads, ctx: None)


def compare(seed):
    """How many calls of this seed's program gave a result. It raises if the two ways differ."""
    rng = random.Random(seed)
    source = program(rng)
    slow = load(source, **globals())["f"]
    fast, machine, results = really_compiled(slow), Machine.start(GAME, 1, 0), 0
    first = machine.save()
    for _ in range(CALLS):
        orders = [rng.choice([Play(cards=(1, 2)), Play(), Pass(cards=3)]) for _ in range(rng.randrange(3))]
        arguments = machine.world, Pad(orders=orders), rng.randint(-3, 9), rng.randint(-3, 4)
        found = []
        for function in (slow, fast):
            machine.load(first)
            try:
                result = outcome(function, *arguments)
            except rt.CompileError as error:
                raise AssertionError(f"seed {seed}: {error}\n{source}") from None
            found.append((result, rt.checksum(machine.world) if isinstance(result, str) else None))
        assert found[0] == found[1], f"seed {seed}, {arguments[1:]}: {found}\n{source}"
        results += isinstance(found[0][0], str)
    return results


def attempt(seed):
    try:
        return compare(seed)
    except Exception as error:
        print(f"{type(error).__name__} with seed {seed}: {error}", flush=True)
        return None


def main(count, first=0):
    # Machine code is never freed, so each process takes only some programs.
    with tempfile.TemporaryDirectory() as cache:
        os.environ["RETICK_CACHE"] = cache
        with multiprocessing.Pool(maxtasksperchild=10) as pool:
            results = list(pool.imap_unordered(attempt, range(first, first + count), 20))
    failed = results.count(None)
    print(
        f"programs: {count - failed} passed, {failed} failed; {sum(filter(None, results))} calls gave results"
    )
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
