"""Every kind of field, and types that the compiler has never heard of."""

import copy  # noqa: F401  (the lines use it)
import enum
import pathlib
import re
from dataclasses import dataclass
from typing import NamedTuple

import pytest
from compilekit import agree, load, really_compiled
from games import once

import retick as rt
from retick import Fixed, Vec2
from retick.sim import compiler
from retick.sim.numbers.wide import Fine
from retick.sim.storage.state import Group
from retick.sim.subset import assemble, compiled_as, declared


class Status(enum.IntFlag):
    WET = 1
    HOT = 4
    FAST = 8


class Stats(NamedTuple):
    attack: int
    reach: Fixed = Fixed(2)


@dataclass(frozen=True)
class Card:
    stats: Stats
    status: Status = Status.WET
    shiny: bool = False


class Player(rt.Record):
    stats: Stats
    box: rt.Box
    hand: rt.List[Card] = rt.many(4)
    trail: rt.Vec2Array = rt.array(3)
    heights: rt.FixedArray = rt.array((2, 2))
    status: Status
    turn: Fine


class Space(Group):
    gravity: Fixed
    walls: rt.Table[Player] = rt.table(1)
    bodies: rt.Pool[Player] = rt.pool(4)


class World(rt.State):
    players: rt.Table[Player] = rt.table(2)
    near: Space
    far: Space
    log: rt.List[Vec2] = rt.many(3)


def outcome(action):
    try:
        return rt.checksum(once(World, action))
    except (OverflowError, ValueError, IndexError, TypeError, rt.StaleError) as error:
        return type(error)


@pytest.mark.parametrize(
    ("lines", "error"),
    [
        ("p.stats = Stats(3, 5); q.stats = p.stats._replace(attack=p.stats.reach // 2)", None),
        ("p.box = rt.Box(Vec2(1, 2), Vec2(3, 4)); q.stats = Stats(rt.overlaps(p.box, p.box))", None),
        (
            "p.hand.append(Card(Stats(1))); p.hand.insert(0, Card(Stats(2), Status.HOT)); q.hand = p.hand",
            None,
        ),
        (
            "p.hand = [Card(Stats(n % 3)) for n in range(4)]; p.hand.sort(key=lambda c: c.stats)",
            None,
        ),
        ("p.hand = [Card(Stats(n)) for n in range(4)]; ctx.rng.shuffle(p.hand); q.hand += p.hand[1:]", None),
        ("p.hand = [Card(Stats(n)) for n in range(3)]; p.hand.remove(ctx.rng.choice(p.hand))", None),
        ("p.hand = [Card(Stats(n)) for n in range(p.hand.capacity + 1)]", OverflowError),
        ("w.log.append(Vec2(1, 2)); w.log *= 3; del w.log[0]", None),
        ("w.log.pop()", IndexError),
        ("p.trail[0] = Vec2(1, 2); p.trail[1:] = p.trail[:-1]; q.trail = p.trail * 2", None),
        ("p.heights[1, 0] = 3; p.heights[0][1] += p.heights[1, 0] / 2", None),
        ("p.status |= Status.HOT | Status.WET; q.status = ~p.status & 13; p.status &= ~Status.WET", None),
        (
            "p.status = Status(5); q.stats = Stats((Status.HOT in p.status) + 2 * (Status.FAST in p.status))",
            None,
        ),
        ("p.status |= 2", ValueError),
        ("w.players[0], w.players[1] = q, p", TypeError),
        ("p.hand, q.hand = q.hand, p.hand", TypeError),
        ("p.hand[:], q.hand = [], p.hand", TypeError),
        ("w.players[0], q.trail = q, p.trail", TypeError),
        ("p.stats = Stats(1); w.players[0], w.players[1] = copy.copy(q), copy.copy(p)", None),
        ("p.stats = Stats(1); w.players[0] = w.players[1] = p", None),
        ("q.trail[0] = Vec2(1, 2); p.trail, q.hand = q.trail, p.hand", None),
        ("q.trail[2] = Vec2(1, 2); p.trail = w.players.col(Player.trail)[1]", None),
        ("p.turn += Fine(1) / Fine(3); q.stats = Stats(0, p.turn.to_fixed())", None),
        ("w.players.col(Player.stats.attack)[1] = 7; w.players.col(Player.box.half)[0] = Vec2(1, 2)", None),
        ("p.hand = [Card(Stats(1))]; w.players[1] = p", None),
        (
            "w.far.gravity = 3; w.far.bodies.spawn(hand=[Card(Stats(1))]); w.near.walls[0].stats = Stats(4)",
            None,
        ),
        ("b = w.near.bodies.spawn(); hand = b.hand; w.near.bodies.kill(b); len(hand)", rt.StaleError),
    ],
)
def test_compiled_code_leaves_the_interpreters_bytes(lines, error):
    action = load(f"def f(w, ctx):\n    p, q = w.players\n    {lines}", **globals())["f"]
    expected = outcome(action)
    assert outcome(really_compiled(action)) == expected
    assert (
        expected == error if error else expected != outcome(lambda w, ctx: None) and isinstance(expected, int)
    )


def test_a_hot_function_takes_a_list_field_or_a_group():
    @really_compiled
    def deal(hand, space):
        hand.append(Card(Stats(space.bodies.spawn(stats=Stats(5)).stats.attack)))
        return hand[-1]

    def action(world, ctx):
        assert deal(world.players[1].hand, world.far) == Card(Stats(5))

    state = once(World, action)
    assert (len(state.players[1].hand), len(state.far.bodies), len(state.near.bodies)) == (1, 1, 0)


def test_flags_keep_their_class_as_in_python():
    def mix(n, flag):
        total = 0
        for member in (Status.WET, Status.HOT):
            total |= member if n % 2 else flag
        either = flag if n > 3 else n > 1
        return (
            total,
            flag ^ n,
            n & flag,
            True | flag,
            flag + 1,
            either & True,
            flag.value,
            total is Status.WET,
        )

    assert len(set(agree(mix, *[(n, Status(bits)) for n in range(6) for bits in (0, 1, 5, 13)]))) > 12


def _triple(x, y, z):
    made = object.__new__(Triple)
    made.x, made.y, made.z = x, y, z
    return made


@compiled_as(lambda x, y, z: assemble(Triple, Fixed(x), Fixed(y), Fixed(z)))
@declared(_triple, x=Fixed, y=Fixed, z=Fixed)
class Triple:
    __slots__ = ("x", "y", "z")

    def __new__(cls, x, y, z):
        return _triple(Fixed(x), Fixed(y), Fixed(z))

    def __add__(self, other):
        return Triple(self.x + other.x, self.y + other.y, self.z + other.z)

    def __rmul__(self, factor):
        return Triple(self.x * factor, self.y * factor, self.z * factor)

    def __eq__(self, other):
        return self.x == other.x and self.y == other.y and self.z == other.z

    def cross(self, b):
        a = self
        return Triple(a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x)


def test_a_new_kind_of_vector_needs_only_its_declaration():
    class Sky(rt.State):
        pos: Triple
        path: rt.List[Triple] = rt.many(3)

    def fly(world, ctx):
        for turn in range(3):
            world.pos += 2 * Triple(1, turn, 0).cross(Triple(0, 1, Fixed("0.5")))
            if world.pos != Triple(0, 0, 0):
                world.path.append(world.pos)

    state = once(Sky, really_compiled(fly))
    assert state == once(Sky, fly) and state.path[2] == Triple(3, -3, 6)


def test_the_compiler_names_no_vector_and_no_geometry():
    sources = list(pathlib.Path(compiler.__file__).parent.rglob("*.py"))
    named = [file.name for file in sources if re.search("Vec2|VEC2|Grid|geometry", file.read_text("utf-8"))]
    assert len(sources) > 30 and not named


@pytest.mark.parametrize("line", ["w.players[0].status = 1", "ctx.rng.below(5)", "ctx.finish()"])
def test_a_world_or_context_that_was_kept_after_its_step_is_stale_here_too(line):
    change, kept = rt.compiled(load(f"def f(w, ctx):\n    {line}")["f"]), []

    def step(world, pads, ctx):
        kept[:] = world, ctx
        change(world, ctx)

    timeline = rt.Timeline(rt.Game("kept", state=World, input=rt.Input, step=step), players=1)
    timeline.advance()
    with pytest.raises(rt.StaleError, match="after the step"):
        change(*kept)
