"""Structs, flags and arrays as the types of fields."""

import collections
import enum
import sys
from dataclasses import KW_ONLY, dataclass, field
from typing import ClassVar, Generic, NamedTuple, TypeVar

import pytest
from fieldkit import Body, Card, Pad, Player, Rules, Stats, Status, Suit, World
from games import once

import retick as rt
from retick import Fixed, Vec2
from retick.sim.numbers.wide import Fine
from retick.sim.subset import declared

T = TypeVar("T")


class Pair(NamedTuple, Generic[T]):
    first: T
    second: T


@dataclass(frozen=True, slots=True)
class Tagged(Generic[T]):
    item: Pair[T]
    _: KW_ONLY
    getter: int = field(default_factory=lambda: 4)


@dataclass(frozen=True)
class TaggedSuit(Tagged[Suit]):
    copy: "rt.Handle[Later]" = rt.NO_HANDLE  # noqa: F821


def holder(annotation, *given, base=rt.Record):
    namespace = {"__annotations__": {"it": annotation}}
    if given:
        (namespace["it"],) = given
    return type(base)("Holder", (base,), namespace)


def blank():
    return once(World, lambda world, ctx: None)


@pytest.mark.parametrize(
    ("annotation", "default", "value"),
    [
        (Card, Card(0), Card(-5, Suit.CUPS, True)),
        (Stats, Stats(), Stats(1, Fixed("-0.25"), Card(2))),
        (rt.Box, rt.Box(Vec2(), Vec2()), rt.Box(Vec2(1, 2), Vec2(3, 4))),
        (rt.Box[Vec2], rt.Box(Vec2(), Vec2()), rt.Box(Vec2(1, 2), Vec2(3, 4))),
        (rt.Circle, rt.Circle(Vec2(), Fixed(0)), rt.Circle(Vec2(1, 2), Fixed(3))),
        (Pair[Pair[bool]], Pair(*[Pair(False, False)] * 2), Pair(Pair(True, False), Pair(False, True))),
        (Tagged[Fixed], Tagged(Pair(Fixed(0), Fixed(0))), Tagged(Pair(Fixed(1), Fixed(2)), getter=9)),
        (TaggedSuit, TaggedSuit(Pair(Suit.CUPS, Suit.CUPS)), TaggedSuit(Pair(*Suit), rt.Handle(4098))),
        (Status, Status(0), Status.BURNING | Status.HIDDEN),
        (Fine, Fine(0), Fine(1) / Fine(3)),
    ],
)
def test_a_value_comes_back_with_its_types_from_a_row_and_from_the_wire(annotation, default, value):
    record, command = holder(annotation), holder(annotation, base=rt.Command)
    assert repr(record().it) == repr(command().it) == repr(default)
    assert repr(record(it=value).it) == repr(holder(annotation, value)().it) == repr(value)
    assert repr(command._decode(command(it=value)._encode()).it) == repr(value)
    many = holder(tuple[annotation, ...], rt.many(3), base=rt.Profile)
    assert many._decode(many(it=[value, default])._encode()).it == (value, default)
    assert holder(rt.List[annotation], rt.many(2))(it=[value, default]).it == [value, default]


def test_an_int_is_stored_into_a_fixed_member():
    assert repr(holder(rt.Circle)(it=rt.Circle(Vec2(), 2)).it.radius) == repr(Fixed(2))


@dataclass(frozen=True)
class Doubled:
    size: int

    def __post_init__(self):
        object.__setattr__(self, "size", self.size * 2)


def test_reading_a_dataclass_does_not_initialise_it_again():
    assert holder(Doubled)(it=Doubled(3)).it.size == 6


@pytest.mark.parametrize("slots", [(), ("area",)])
def test_an_attribute_that_would_be_lost_is_refused(slots):
    @dataclass(frozen=True)
    class Square(type("Base", (), {"__slots__": slots})):
        side: int

        def __post_init__(self):
            object.__setattr__(self, "area", self.side**2)

    with pytest.raises(TypeError, match=r"Holder\.it: this Square has the attribute 'area'"):
        holder(Square)(it=Square(2))


class Chain(NamedTuple):
    next: "Pair[Chain]"


@dataclass
class Loose:
    hp: int


class Narrow(NamedTuple):
    hp: int = rt.bounded(0, 9)


class Negative(enum.IntFlag):
    ALL = -2


@pytest.mark.parametrize(
    ("declaration", "words"),
    [
        ((Chain,), "Chain contains itself"),
        ((Loose,), "frozen=True"),
        ((Pair,), r"it\.first: say what T is"),
        ((Pair[float],), r"it\.first: a member cannot hold float"),
        ((rt.Box[rt.Vec2Array],), r"it\.pos: a member cannot hold Vec2Array"),
        ((rt.TileMap,), r"it\.cells: a member cannot hold IntArray"),
        ((collections.namedtuple("Bare", "x"),), "has no type"),
        ((NamedTuple("Empty", []),), "has no fields"),
        ((Narrow,), "plain default"),
        ((Negative,), "none negative"),
        ((Card, (1, 1, True)), "use a Card"),
        ((Card, rt.blend("linear")), "cannot blend"),
        ((rt.Circle, rt.blend("angle")), "cannot blend"),
        ((rt.Vec2Array,), "give its shape"),
        ((rt.FixedArray, rt.array(3, low=0)), "only the cells of an rt.IntArray"),
        ((rt.List[int],), "type and capacity"),
        ((rt.List, rt.many(3)), "type and capacity"),
        ((list[int], rt.many(3)), r"rt\.List"),
        ((rt.List[Player], rt.many(3)), "a list cannot hold Player"),
        ((rt.List[rt.List[int]], rt.many(3)), "a list cannot hold"),
        ((Player, Player(hand=[Card(1)])), "a default cannot fill hand"),
        (("Pair[Later]",), "'Later' is not defined"),
        (("later.Pair[int]",), "'later' is not defined"),
    ],
)
def test_a_type_that_cannot_be_stored_is_refused_with_advice(declaration, words):
    with pytest.raises(TypeError, match=words):
        holder(*declaration)


def test_a_bad_member_is_named_and_nothing_is_written():
    player = blank().players[2]
    with pytest.raises(TypeError, match=r"World\.players\[2\]\.stats\.best\.rank: cannot store the float"):
        player.stats = Stats(9, 9, Card(0.5))
    assert player.stats == Stats()


def test_flags_hold_any_declared_bits_and_no_others():
    players = blank().players
    for raw in range(-2, 600):
        stores = [
            lambda raw=raw: setattr(players[0], "status", raw),
            lambda raw=raw: players.col(Player.status).__setitem__(1, raw),
            lambda raw=raw: Pad(wanted=raw),
            lambda raw=raw: Rules(banned=raw),
        ]
        for store in stores:
            if raw in (0, 1, 4, 5, 256, 257, 260, 261):
                store()
            else:
                with pytest.raises(ValueError, match="bits that Status does not declare"):
                    store()
    assert players[0].status is players[1].status is Status.BURNING | Status.FROZEN | Status.HIDDEN
    with pytest.raises(ValueError, match="bits"):
        players[0].status = Status(2)


def test_a_pad_from_the_wire_cannot_have_undeclared_flags():
    assert Pad._decode(Pad(wanted=Status.FROZEN)._code).wanted is Status.FROZEN
    with pytest.raises(ValueError, match="wanted is out of range"):
        Pad._decode(1 | 2 << Pad._fields["wanted"].shifts[0])


def test_the_members_of_a_struct_have_columns():
    players = blank().players
    players.col(Player.stats.best.rank)[1] = 9
    players.col(Player.box.half)[:] = Vec2(1, 2)
    players.col(Player.box.pos.y)[2] = 5
    players.col(Player.heat)[2, 1] += 1
    players.col(Player.trail)[0, 2] = Vec2(7, 8)
    assert players[1].stats == Stats(best=Card(9))
    assert players[2].box == rt.Box(Vec2(0, 5), Vec2(1, 2))
    assert players[2].heat.tolist() == [[Fixed("0.5")] * 2, [Fixed("1.5")] * 2]
    assert players[0].trail.tolist() == [Vec2(), Vec2(), Vec2(7, 8)]
    with pytest.raises(ValueError, match=r"players\.stats\.best\.suit: 0 is not a Suit"):
        players.col(Player.stats.best.suit)[0] = 0
    with pytest.raises(TypeError, match="name one of its members: attack, reach, best"):
        players.col(Player.stats)
    with pytest.raises(TypeError, match="hand is a list"):
        players.col(Player.hand)
    with pytest.raises(AttributeError, match="did you mean 'attack'"):
        players.col(Player.stats.atack)


def rows_of(record):
    return once(holder(rt.Pool[record], rt.pool(2), base=rt.State), lambda world, ctx: None).it


def test_a_member_may_be_named_like_an_attribute_of_property_or_list():
    record = holder(TaggedSuit)
    rows = rows_of(record)
    rows.spawn_many(2, it=TaggedSuit(Pair(*Suit), getter=6))
    assert rows.col(record.it.getter).tolist() == [6, 6]


def test_spawning_many_takes_columns_or_one_value_for_every_kind():
    world = blank()
    trail = rt.Vec2Array([1, 2, 3], [0, 0, 0])
    world.ghosts.spawn_many(
        2, stats=Stats(8), hand=[Card(1)], status=rt.IntArray([1, 4]), trail=trail, heat=2
    )
    world.space.bodies.spawn_many(2, spin=Fine(2))
    for ghost, status in zip(world.ghosts, (Status.BURNING, Status.FROZEN), strict=True):
        assert repr(ghost) == repr(Player(stats=Stats(8), hand=[Card(1)], status=status, trail=trail, heat=2))
        assert ghost.trail[2] == Vec2(3, 0)
    assert world.space.bodies.col(Body.spin).tolist() == [2 << 32] * 2


@declared(lambda *parts: Triple(parts), x=Fixed, y=Fixed, z=Fixed)
class Triple:
    def __init__(self, parts):
        self.x, self.y, self.z = parts


@declared(lambda *parts: Triples(parts), x=rt.FixedArray, y=rt.FixedArray, z=rt.FixedArray, column_of=Triple)
class Triples(Triple):
    pass


def test_a_newly_declared_vector_needs_nothing_else():
    class Mote(rt.Record):
        pos: Triple = Triple((1, 2, 3))
        path: Triples = rt.array(4)

    motes = rows_of(Mote)
    mote = motes.spawn()
    motes.col(Mote.pos).z[0] += 1
    mote.path.z[3] = 5
    assert (type(mote.pos), mote.pos.z, motes.col(Mote.path).z.tolist()) == (Triple, 4, [[0, 0, 0, 5]])


def test_peers_compare_every_member_and_capacity():
    def terms(*declaration):
        state = holder(*declaration, base=rt.State)
        return tuple(rt.Game("g", state=state, input=Pad, step=print)._terms())

    declarations = [
        *([kind] for kind in (Pair[int], Pair[Fixed], Pair[Fine], Pair[Status], Pair[Suit], Card)),
        *([rt.List[kind], rt.many(n)] for kind in (int, Fixed, Suit) for n in (2, 3)),
        *([kind, rt.array(2)] for kind in (rt.IntArray, rt.FixedArray, rt.Vec2Array)),
    ]
    assert len({terms(*declaration) for declaration in declarations}) == len(declarations)
    forms = [holder(kind, base=rt.Settings) for kind in (Pair[int], Pair[Fixed], Vec2, Card)]
    assert len({tuple(form._terms("")) for form in forms}) == len(forms)


@pytest.mark.skipif(sys.version_info < (3, 14), reason="annotations are lazy from Python 3.14 on")
def test_a_handle_may_name_its_own_class_or_a_later_one_without_quotes():
    class Aim(NamedTuple):
        at: rt.Handle[Ship]  # noqa: F821

    class Ship(rt.Record):
        count: ClassVar[list[Ship]] = []  # noqa: F821
        target: rt.Handle[Ship]  # noqa: F821
        escorts: rt.List[rt.Handle[Ship]] = rt.many(2)  # noqa: F821
        aim: Aim

    class Attack(rt.Command):
        units: tuple[rt.Handle[Later], ...] = rt.many(2)  # noqa: F821

    assert repr(Ship(escorts=[0])) == "Ship(target=NO_HANDLE, escorts=[NO_HANDLE], aim=Aim(at=NO_HANDLE))"
    assert repr(Attack(units=[0])) == "Attack(units=(NO_HANDLE,))"
    with pytest.raises(TypeError, match=r"Bad\.part: name 'Later' is not defined"):

        class Bad(rt.Record):
            part: Later  # noqa: F821
