"""A save under a game that has changed."""

import enum
from typing import NamedTuple

import fieldkit
import pytest
from games import Existing, Pad
from netkit import Table
from savekit import declare, resumed, save_first_state, still

import retick as rt
from retick import Fixed, Handle, Vec2


@pytest.fixture
def path(tmp_path):
    return tmp_path / "match.save"


@pytest.mark.parametrize("seed", range(3))
def test_every_kind_of_field_comes_back_bit_for_bit_and_plays_on_as_if_never_stopped(path, seed):
    game = fieldkit.GAME
    first = Table(game, seed=seed, frames=300, settings=fieldkit.Rules(start=fieldkit.Stats(attack=9)))
    first.run()
    first.peers[1].save(path)
    assert len(first.host.state.space.bodies) > 3
    second = Table(game, resume=path, frames=60)
    second.run()
    whole = first.host.log
    for pads in second.host.log:
        whole.append(pads)
    for peer in second.peers:
        assert (peer.log.start, peer.frame, peer.settings.start.attack) == (300, 360, 9)
        assert peer.state_at(300) == first.host.state
        assert peer.state == rt.run(game, whole)


def test_a_save_keeps_its_600_and_runs_no_past_frame(path):
    state = declare(rt.State, gold=int)
    frames = []

    def earning(gold):
        def step(world, pads, ctx):
            world.gold += gold
            frames.append(ctx.frame)

        return step

    table = Table(still(state, step=earning(1)), guests=0, frames=600)
    table.run()
    table.host.save(path)
    frames.clear()
    table = Table(
        still(state, step=earning(2), version="2", data={"new": 1}), guests=0, resume=path, frames=5
    )
    assert table.host.state.gold == 600
    table.run()
    assert (table.host.state.gold, frames) == (610, [600, 601, 602, 603, 604])


def test_added_fields_take_their_defaults_wherever_they_are(path):
    class Card(NamedTuple):
        rank: int

    class Richer(NamedTuple):
        suit: fieldkit.Suit = fieldkit.Suit.COINS
        rank: int = 0

    def setup(world, ctx):
        world.rows.kill(world.rows.spawn())
        world.rows.spawn(hp=7, hand=[Card(3), Card(4)])

    row = declare(rt.Record, hp=int, hand=(rt.List[Card], rt.many(4)))
    old = still(
        declare(rt.State, rows=(rt.Pool[row], rt.pool(3))),
        setup=setup,
        settings=declare(rt.Settings, rounds=int),
        profile=declare(rt.Profile, name=(str, rt.text(9))),
    )
    save_first_state(path, old, settings=old.settings(rounds=4), profile=old.profile(name="Zoë"))
    row = declare(
        rt.Record,
        mana=(int, 5),
        hand=(rt.List[Richer], rt.many(4)),
        hp=int,
        heat=(rt.FixedArray, rt.array(2, default=Fixed(2))),
        bag=fieldkit.Bag,
    )
    state = declare(
        rt.State, space=fieldkit.Space, rows=(rt.Pool[row], rt.pool(3)), more=(rt.Table[row], rt.table(1))
    )
    new = still(
        state,
        settings=declare(rt.Settings, hard=(bool, True), rounds=int),
        profile=declare(rt.Profile, level=(int, 3), name=(str, rt.text(9))),
    )
    peer = resumed(new, path)
    expected = rt.run(new, [], players=1, profiles=[new.profile(name="Zoë")])
    expected.rows.kill(expected.rows.spawn())
    expected.rows.spawn(hp=7, hand=[Richer(rank=3), Richer(rank=4)])
    assert peer.state == expected
    assert (peer.settings, peer.profiles) == (new.settings(rounds=4), (new.profile(name="Zoë"),))


class Link(NamedTuple):
    to: Handle


class Inner(rt.Record):
    to: Handle


class Node(rt.Record):
    number: int
    plain: Handle
    link: Link
    inner: Inner
    many: rt.List[Handle] = rt.many(3)
    links: rt.List[Link] = rt.many(3)


def test_handles_follow_their_rows_when_tables_and_pools_move(path):
    parts = {
        "seats": (rt.Table[Node], rt.per_seat()),
        "nodes": (rt.Pool[Node], rt.pool(4)),
        "space": fieldkit.Space,
        "first": Handle,
    }

    def setup(world, ctx):
        dead = world.nodes.spawn().handle
        world.nodes.kill(dead)
        body = world.space.bodies.spawn()
        body.touching = [body.handle]
        node = world.nodes.spawn(
            plain=world.seats[0].handle, link=Link(body.handle), many=[dead, rt.NO_HANDLE]
        )
        node.inner.to = world.space.anchors[1].handle
        node.links = [Link(node.handle)]
        world.first = world.seats[0].plain = node.handle

    old = still(declare(rt.State, **parts), setup=setup)
    moved = declare(rt.State, added=(rt.Pool[Node], rt.pool(2)), **dict(reversed(parts.items())))
    state = resumed(still(moved), save_first_state(path, old)).state
    assert state == rt.run(still(moved, setup=setup), [], players=1)
    assert state.first != rt.run(old, [], players=1).first


Colour = enum.IntEnum("Colour", "RED BLUE")
Swapped = enum.IntEnum("Colour", "GREEN BLUE RED")
Marks = enum.IntFlag("Marks", "WET HOT")
SwappedMarks = enum.IntFlag("Marks", "HOT WET")
Unit = declare(rt.Record, hp=int, pos=Vec2, foe=Handle)
BEFORE = {
    "gold": int,
    "colour": Colour,
    "marks": Marks,
    "level": (int, rt.bounded(0, 9)),
    "tiles": (rt.IntArray, rt.array(2)),
    "hand": (rt.List[int], rt.many(3)),
    "units": (rt.Pool[Unit], rt.pool(3)),
    "chosen": Handle,
    "home": (Vec2, Vec2(1, 1)),
}


def fill(world, ctx):
    world.gold = 600
    world.marks = Marks.WET
    world.level = 8
    world.tiles[1] = 4
    world.hand = [5, 6]
    first = world.units.spawn(hp=1, pos=Vec2(1, 2))
    world.chosen = world.units.spawn(hp=2, foe=first.handle).handle


def patched(upgrade=None, **changes):
    fields = {name: field for name, field in (BEFORE | changes).items() if field}
    return still(declare(rt.State, **fields), upgrade=upgrade)


@pytest.fixture
def before(path):
    return save_first_state(path, still(declare(rt.State, **BEFORE), setup=fill))


LOSSY = [
    ("gold", Fixed),
    ("gold", Vec2),
    ("home", int),
    ("hand", (rt.List[Vec2], rt.many(3))),
    ("gold", (rt.List[int], rt.many(700))),
    ("level", (int, rt.bounded(0, 5))),
    ("colour", enum.IntEnum("Colour", "BLUE GREEN")),
    ("tiles", (rt.IntArray, rt.array(3))),
    ("hand", (rt.List[int], rt.many(1))),
    ("hand", (rt.List[Fixed], rt.many(3))),
    ("units", (rt.Pool[Unit], rt.pool(1))),
    ("units", (rt.Table[Unit], rt.table(3))),
]


@pytest.mark.parametrize(
    ("name", "field"), [*LOSSY, ("gold", None), ("units", None), ("marks", SwappedMarks)]
)
def test_any_other_change_is_refused_by_name(before, name, field):
    with pytest.raises(rt.ReplayError, match=f"does not fit the game: {name}.*upgrade function"):
        resumed(patched(**{name: field}), before)


@pytest.mark.parametrize(("name", "field"), LOSSY)
def test_an_upgrade_function_cannot_overlook_a_value_that_no_longer_fits(before, name, field):
    with pytest.raises(rt.ReplayError, match=f"would be lost: {name}"):
        resumed(patched(lambda *_: None, **{name: field}), before)
    resumed(patched(lambda save, *_: getattr(save.state, name), **{name: field}), before)


def test_with_an_upgrade_function_all_that_fits_is_kept_by_name(before):
    wider = {
        "colour": Swapped,
        "marks": SwappedMarks,
        "level": (int, rt.bounded(-1000, 1000)),
        "hand": (rt.List[int], rt.many(9)),
        "units": (rt.Pool[Unit], rt.pool(2)),
    }
    state = resumed(patched(lambda *_: None, **wider), before).state
    assert (state.colour.name, state.marks.name, state.level, list(state.hand)) == ("RED", "WET", 8, [5, 6])
    assert state.units.get(state.units.get(state.chosen).foe).pos == Vec2(1, 2)


def test_an_upgrade_function_moves_what_was_renamed_or_retyped(before):
    def upgrade(save, world, ctx):
        old = save.state
        assert (save.version, old.tiles, old.hand, old.colour) == ("1", [0, 4], [5, 6], Colour.RED)
        assert world.chosen == rt.NO_HANDLE
        world.gold = Fixed(old.gold) / 100
        handles = {unit.handle: world.army.spawn(hp=unit.hp, pos=unit.pos).handle for unit in old.units}
        world.chosen = handles[old.chosen]
        with pytest.raises(AttributeError, match="did you mean 'gold'"):
            _ = old.glod

    state = resumed(patched(upgrade, gold=Fixed, units=None, army=(rt.Pool[Unit], rt.pool(3))), before).state
    assert (state.gold, state.army.get(state.chosen).hp, next(iter(state.army)).pos) == (6, 2, Vec2(1, 2))


def test_an_upgrade_runs_for_a_new_version_once_and_its_errors_say_where(before):
    def double(save, world, ctx):
        world.gold *= 2

    state = declare(rt.State, **BEFORE)
    assert resumed(still(state, upgrade=double), before).state.gold == 600
    with pytest.raises(ZeroDivisionError) as caught:
        resumed(still(state, upgrade=lambda *_: 1 // 0, version="2"), before)
    assert "upgrade function" in caught.value.__notes__[0]
    second = still(state, upgrade=double, version="2")
    resumed(second, before).save(before, overwrite=True)
    assert resumed(second, before).state.gold == 1200


def test_settings_that_no_longer_fit_are_refused_unless_new_ones_are_given(path):
    state = declare(rt.State, x=int)
    kept = {"tiles": (rt.IntArray, rt.array(2)), "spots": (tuple[Vec2, ...], rt.many(3))}
    old = still(state, settings=declare(rt.Settings, speed=int, **kept))
    chosen = old.settings(speed=3, tiles=rt.IntArray([1, 2]), spots=[Vec2(1, 2), Vec2(3, 4)])
    assert resumed(old, save_first_state(path, old, settings=chosen)).settings == chosen
    kind = declare(rt.Settings, speed=Fixed, **kept)
    for upgrade in (None, lambda *_: None):
        with pytest.raises(rt.ReplayError, match=r"settings\.speed is 'int' in the save and 'Fixed'"):
            resumed(still(state, settings=kind, upgrade=upgrade), path)
    assert resumed(still(state, settings=kind), path, settings=kind(speed=2)).settings.speed == 2


def test_an_existing_simulation_is_saved_and_upgraded(path):
    table = Table(rt.Game("own", simulation=Existing, input=Pad), guests=0, frames=50)
    table.run()
    table.host.save(path)
    trail = table.host.state.trail
    assert resumed(rt.Game("own", simulation=Existing, input=Pad, version="2"), path).state.trail == trail

    class Picky(Existing):
        def save(self):
            return b"v2" + super().save()

        def load(self, data):
            assert data.startswith(b"v2")
            super().load(data[2:])

    def upgrade(save, simulation, ctx):
        simulation.load(b"v2" + save.state)

    with pytest.raises(rt.ReplayError, match="cannot load"):
        resumed(rt.Game("own", simulation=Picky, input=Pad, version="2"), path)
    peer = resumed(rt.Game("own", simulation=Picky, input=Pad, version="2", upgrade=upgrade), path)
    assert (peer.state.trail, peer.frame) == (trail, 50)
