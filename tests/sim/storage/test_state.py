"""Declarations, tables, pools, inputs and offline runs."""

import enum
import random

import numpy as np
import pytest
from games import SHOOTER, Bullet, Existing, Pad, Ship, World, once, shooter
from hypothesis import given
from hypothesis import strategies as st

import retick as rt
from retick import Fixed, Vec2


class Mood(enum.IntEnum):
    CALM = 0
    ANGRY = 3


class Box(rt.Record):
    low: Vec2
    size: Fixed = Fixed(2)


class Enemy(rt.Record):
    tag: int
    mood: Mood
    hp: int = rt.bounded(0, 200, default=50)
    awake: bool
    box: Box
    friend: "rt.Handle[Enemy]"


class Dungeon(rt.State):
    enemies: rt.Pool[Enemy] = rt.pool(40)
    room: rt.IntArray = rt.array(40)
    tiles: rt.IntArray = rt.array((2, 3), low=0, high=9)
    gravity: Fixed = Fixed("9.8")


@pytest.mark.parametrize("annotation", [float, str, list[int], dict, object, rt.IntArray, rt.Pool[Ship]])
def test_an_undeclarable_field_is_refused_by_name(annotation):
    with pytest.raises(TypeError, match=r"Bad\.speed"):
        type(rt.State)("Bad", (rt.State,), {"__annotations__": {"speed": annotation}})


def test_every_kind_of_field_holds_its_value():
    def action(world, ctx):
        enemy = world.enemies.spawn(mood=Mood.ANGRY, awake=True, box=Box(low=Vec2(1, 2)))
        enemy.friend, enemy.box.size = enemy.handle, 5
        world.tiles[1][2] = 7

    world = once(Dungeon, action)
    (enemy,) = world.enemies
    assert (enemy.mood, enemy.hp, enemy.awake, enemy.box.low, enemy.box.size) == (
        Mood.ANGRY,
        50,
        True,
        Vec2(1, 2),
        5,
    )
    assert world.enemies.get(enemy.friend) is enemy
    assert (world.tiles.tolist(), world.gravity) == ([[0, 0, 0], [0, 0, 7]], Fixed("9.8"))
    assert world.enemies.col(Enemy.box.size).tolist() == [5]


@pytest.mark.parametrize(
    ("action", "error", "words"),
    [
        (
            lambda w: setattr(w.enemies.spawn(), "tag", 0.5),
            TypeError,
            r"enemies\[0\]\.tag: cannot store the float 0.5",
        ),
        (lambda w: setattr(w, "gravity", 9.8), TypeError, r'Dungeon.gravity.*Fixed\("9.8"\)'),
        (lambda w: w.enemies.spawn(hp=201), OverflowError, "0 to 200"),
        (lambda w: w.enemies.spawn(mood=1), ValueError, "not a Mood"),
        (lambda w: w.enemies.spawn(hpp=1), TypeError, "did you mean 'hp'"),
        (lambda w: setattr(w, "score", 1), AttributeError, "score"),
        (lambda w: w.enemies.spawn_many(2, tag=np.array([0.5, 1])), TypeError, "enemies.tag.*float"),
        (lambda w: w.enemies.spawn_many(2, hp=rt.IntArray([1, 256])), OverflowError, "0 to 200"),
        (lambda w: w.tiles.__setitem__((0, 0), 10), OverflowError, "tiles"),
        (lambda w: w.enemies.spawn_many(41), rt.PoolFull, "full at 40"),
    ],
)
def test_a_bad_write_is_explained_and_changes_nothing(action, error, words):
    def attempt(world, ctx):
        with pytest.raises(error, match=words):
            action(world)

    world = once(Dungeon, attempt)
    spawned = len(world.enemies)  # some of the writes are to a new row
    assert spawned <= 1 and world == once(Dungeon, lambda world, ctx: world.enemies.spawn_many(spawned))


def test_a_killed_row_and_an_outdated_column_raise():
    def action(world, ctx):
        first, second = world.enemies.spawn(tag=1), world.enemies.spawn(tag=2)
        tags, handle = world.enemies.col(Enemy.tag), first.handle
        world.enemies.kill(first)
        world.enemies.spawn(tag=3)
        assert world.enemies.col(Enemy.tag).tolist() == [2, 3]
        assert (second.tag, world.enemies.get(handle)) == (2, None)
        for use in (lambda: first.tag, lambda: setattr(first, "tag", 9), lambda: tags + 1):
            with pytest.raises(rt.StaleError):
                use()

    assert len(once(Dungeon, action).enemies) == 2


def test_killing_while_iterating_is_safe_and_new_rows_are_not_visited():
    visited = []

    def action(world, ctx):
        handles = world.enemies.spawn_many(40, tag=rt.IntArray(range(40)))
        for enemy in world.enemies:
            visited.append(enemy.tag)
            world.enemies.kill(handles[enemy.tag + 1])
            world.enemies.kill(enemy)
            world.enemies.spawn(tag=-1)

    assert [enemy.tag for enemy in once(Dungeon, action).enemies] == [-1] * 20
    assert visited == list(range(0, 40, 2))


@given(
    st.lists(
        st.tuples(st.sampled_from(["spawn", "many", "kill", "mask", "column"]), st.integers(0, 39)),
        max_size=60,
    )
)
def test_a_pool_behaves_like_an_ordered_dict(operations):
    model, issued = {}, []

    def action(world, ctx):
        pool = world.enemies
        for name, n in operations:
            if name == "spawn" and pool.free:
                issued.append(pool.spawn(tag=n).handle)
                model[issued[-1]] = n
            elif name == "many":
                for handle in pool.spawn_many(min(n, pool.free), tag=n):
                    issued.append(handle)
                    model[handle] = n
            elif name == "kill" and issued:
                pool.kill(issued[-1 - n % len(issued)])
                model.pop(issued[-1 - n % len(issued)], None)
            elif name == "mask":
                pool.kill(pool.col(Enemy.tag) > n)
                for handle in [handle for handle, tag in model.items() if tag > n]:
                    del model[handle]
            assert [(enemy.handle, enemy.tag) for enemy in pool] == list(model.items())

    pool = once(Dungeon, action).enemies
    assert len(set(issued)) == len(issued)
    assert rt.NO_HANDLE not in issued
    assert [pool.get(handle) and pool.get(handle).tag for handle in issued] == [model.get(h) for h in issued]


def test_equal_worlds_have_equal_bytes():
    def with_history(value):
        def action(world, ctx):
            world.enemies.kill(world.enemies.spawn(tag=value))
            world.enemies.spawn(tag=1)

        return rt.checksum(once(Dungeon, action))

    assert with_history(5) == with_history(6) != rt.checksum(once(Dungeon, lambda world, ctx: None))


def test_forty_enemies_spawned_on_one_frame_are_all_angered_by_handle():
    def step(world, pads, ctx):
        for at in range(40):
            if ctx.frame == 0:
                world.room[at] = world.enemies.spawn().handle
            else:
                world.enemies.get(world.room[at]).mood = Mood.ANGRY

    world = rt.run(rt.Game("room", state=Dungeon, input=Pad, step=step), [[Pad()]] * 2)
    assert len(set(world.room)) == 40
    assert [enemy.mood for enemy in world.enemies] == [Mood.ANGRY] * 40


def test_columns_and_rows_are_the_same_state():
    def action(world, ctx):
        world.bullets.spawn_many(3, vel=Vec2(0, 8), pos=rt.Vec2Array([0, 1, 2], [0, 595, 0]))
        pos = world.bullets.col(Bullet.pos)
        pos += world.bullets.col(Bullet.vel)
        world.bullets.kill(pos.y > 600)

    assert [bullet.pos for bullet in once(World, action).bullets] == [Vec2(0, 8), Vec2(2, 8)]


def test_capacity_overrides_a_size_by_name():
    assert rt.run(shooter(capacity={"bullets": 5000}), []).bullets.free == 5000
    with pytest.raises(ValueError, match="did you mean 'bullets'"):
        shooter(capacity={"bulets": 5})


class Stick(rt.Input):
    aim: Vec2 = rt.held(Vec2(-1, -1), Vec2(1, 1))
    gear: int = rt.held(1, 5, default=3)
    mood: Mood = rt.held()


@given(st.integers(-65536, 65536), st.integers(1, 5), st.sampled_from(Mood))
def test_a_log_keeps_pads_exactly(raw, gear, mood):
    pad = Stick(aim=Vec2(Fixed.from_raw(raw), 1), gear=gear, mood=mood)
    log = rt.Log(shooter(input=Stick), players=2)
    log.append([pad, None])
    assert log[0] == (pad, None)
    assert (log[0][0].aim.x.raw, log[0][0].gear, log[0][0].mood) == (raw, gear, mood)


def test_an_input_out_of_range_is_refused():
    with pytest.raises(ValueError, match=r"Pad\.dx: 2 is out of range; it must be from -1 to 1"):
        Pad(dx=2)
    with pytest.raises(TypeError, match="float"):
        Pad(dx=0.5)


def test_the_context_tells_who_came_and_went():
    seen = []
    game = shooter(
        step=lambda world, pads, ctx: seen.append((ctx.frame, ctx.present, ctx.joined, ctx.left, pads[0]))
    )
    rt.run(game, [[Pad(dx=1), None], [Pad(), Pad()], [None, Pad()]])
    assert seen == [(0, (0,), (0,), (), Pad(dx=1)), (1, (0, 1), (1,), (), Pad()), (2, (1,), (), (0,), Pad())]


def test_a_run_depends_on_its_seed_and_inputs_alone():
    inputs = [[Pad(dx=1, fire=True), Pad()]] * 5
    sums = [rt.checksum(rt.run(SHOOTER, inputs, seed=seed)) for seed in (1, 1, 2)]
    assert sums[0] == sums[1] != sums[2]
    assert rt.run(SHOOTER, inputs).ships[0].pos.x == Fixed("12.5")


def test_an_existing_simulation_rolls_back_through_save_and_load():
    game, rng = rt.Game("own", input=Pad, simulation=Existing), random.Random(1)
    moves = [rng.choice([-1, 0, 1]) for _ in range(50)]
    timeline = rt.Timeline(game, players=1)
    for _ in moves:
        timeline.advance()
    for frame in rng.sample(range(50), 50):
        timeline.add_input(0, frame, Pad(dx=moves[frame]))
        timeline.poll()
    assert timeline.state.trail == moves
    assert timeline.state_at(7).trail == moves[:7]
    assert timeline.checksum(50) == rt.checksum(rt.run(game, timeline.log))
