"""`rt.remembered` and `ctx.seen`, against a plain list of the states that have been."""

import copy
import random
from enum import IntEnum
from fractions import Fraction
from typing import NamedTuple

import pytest

import retick as rt
from retick import Fixed, Vec2
from retick.sim.machine import Machine
from retick.sim.schema.lag import lag_of, with_lag


class Stance(IntEnum):
    LOW = 1
    HIGH = 2


class Pose(NamedTuple):
    lean: Fixed
    stance: Stance


class Head(rt.Record):
    tilt: Fixed = rt.remembered(frames=8)
    hair: int


class Actor(rt.Record):
    name: int
    pos: Vec2 = rt.remembered(Vec2(1, 2), frames=8)
    yaw: Fixed = rt.remembered(rt.blend("angle"), frames=8)
    head: Head
    pose: Pose = rt.remembered(frames=8)
    level: int = rt.remembered(rt.bounded(1, 9), frames=8)
    bones: rt.Vec2Array = rt.remembered(rt.array(2), frames=8)
    marks: rt.List[int] = rt.remembered(rt.many(3), frames=8)

    @property
    def eye(self):
        return self.pos.y + 2


class Sighting(rt.Record):
    found: bool
    clock: Fixed
    eye: Fixed
    actor: Actor


class World(rt.State):
    clock: Fixed = rt.remembered(frames=8)
    seated: rt.Table[Actor] = rt.per_seat()
    extras: rt.Pool[Actor] = rt.pool(4)
    sightings: rt.Table[Sighting] = rt.table(6)


class Say(rt.Command):
    word: int


class Pad(rt.Input):
    churn: bool = rt.tap()
    teleport: int = rt.held(-1, 5)
    said: tuple[Say, ...] = rt.commands()


def actors(world):
    return list(world.seated) + list(world.extras)


def step(world, pads, ctx):
    world.clock += 1
    if pads[0].churn:
        if not world.extras.free:
            world.extras.kill(actors(world)[2 + ctx.rng.below(4)])
        world.extras.spawn()
    for number, actor in enumerate(actors(world)):
        actor.pos = Vec2(ctx.rng.uniform(-(1 << 45), 1 << 45), ctx.rng.uniform(-5, 5))
        actor.yaw = ctx.rng.uniform(-7, 7)
        actor.head.tilt = ctx.rng.uniform(-1, 1)
        actor.pose = Pose(ctx.rng.uniform(-1, 1), Stance(ctx.rng.between(1, 2)))
        actor.level = ctx.rng.between(1, 9)
        actor.bones[1] = Vec2(ctx.frame, ctx.rng.below(9))
        actor.marks = [ctx.frame] * ctx.rng.below(4)
        if number == pads[0].teleport:
            ctx.teleport(actor)
        then = ctx.seen(1, actor)
        sighting = world.sightings[number]
        sighting.found = then is not None
        if then is not None:
            sighting.actor = Actor(pos=then.pos, yaw=then.yaw, pose=then.pose, level=then.level)
            sighting.actor.bones = then.bones
            sighting.actor.marks = then.marks
            sighting.actor.head.tilt = then.head.tilt
            sighting.eye = then.eye
        earlier = ctx.seen(1, world)
        if earlier is not None:
            sighting.clock = earlier.clock


def game_of(step):
    return rt.Game("past", state=World, input=Pad, step=step)


GAME = game_of(step)
STYLES = pytest.mark.parametrize("style", [lambda step: step, rt.compiled], ids=["interpreted", "compiled"])


def numbers(actor):
    return [*actor.pos, actor.head.tilt, actor.pose.lean, *actor.bones[1]]


@STYLES
def test_a_row_is_seen_between_the_two_states_around_the_lag(style):
    game = game_of(style(step))
    rng = random.Random(1)
    machine = Machine.start(game, 2, 1)
    states = []
    jumped_on = {}
    found = missing = 0
    for frame in range(150):
        states.append(copy.copy(machine.state))
        lag = Fraction(rng.randrange(12 * 16), 16)
        pad = Pad(churn=rng.random() < 0.2, teleport=rng.randrange(6) if rng.random() < 0.2 else -1)
        machine.step(frame, (game._coded._encode(pad), with_lag(game._coded, 1, lag_of(lag))))
        moment = max(frame - min(lag, 8), 0)
        share = moment % 1
        for number, actor in enumerate(actors(machine.state)):
            if number == pad.teleport:
                jumped_on[actor.handle] = frame
            first, second = (
                state.seated.get(actor.handle) or state.extras.get(actor.handle)
                for state in (states[int(moment)], states[int(moment) + (share > 0)])
            )
            sighting = machine.state.sightings[number]
            assert sighting.found == (first is not None and jumped_on.get(actor.handle, -1) < int(moment))
            assert sighting.clock == Fixed(moment.numerator) / moment.denominator
            found += sighting.found
            missing += not sighting.found
            if sighting.found:
                then = sighting.actor
                exact = [
                    (a.raw + (b.raw - a.raw) * share) // 1
                    for a, b in zip(*map(numbers, (first, second)), strict=True)
                ]
                assert [number.raw for number in numbers(then)] == exact
                turn = (second.yaw - first.yaw + rt.PI) % rt.TAU - rt.PI
                assert then.yaw.raw == first.yaw.raw + turn.raw * share // 1
                assert (then.level, then.pose.stance, then.marks) == (
                    first.level,
                    first.pose.stance,
                    first.marks,
                )
                assert sighting.eye == then.pos.y + 2
    assert found > 300 and missing > 100
    machine.validate(machine.save())


@STYLES
def test_a_plain_pad_sees_the_present(style):
    world = rt.run(game_of(style(step)), [[Pad(churn=True, teleport=0), Pad()]] * 3)
    for actor, sighting in zip(actors(world), world.sightings, strict=False):
        assert sighting.found and numbers(sighting.actor) == numbers(actor)


def forgetful(world, pads, ctx):
    then = ctx.seen(0, world.seated[0])
    if then is not None:
        world.clock = then.name


def unremembered(world, pads, ctx):
    ctx.seen(0, world.sightings[0].actor)


def free_standing(world, pads, ctx):
    ctx.seen(0, Actor())


def seatless(world, pads, ctx):
    ctx.seen(2, world.seated[0])


@STYLES
@pytest.mark.parametrize(
    ("faulty", "message"),
    [
        (forgetful, "Actor.name is not remembered"),
        (unremembered, "takes a row of this world"),
        (free_standing, "takes a row of this world"),
        (seatless, "there is no seat 2"),
    ],
)
def test_a_misuse_is_named(style, faulty, message):
    with pytest.raises((TypeError, IndexError, rt.CompileError), match=message):
        rt.run(game_of(style(faulty)), [[Pad(), Pad()]])


@pytest.mark.parametrize(
    ("base", "annotation", "declare", "message"),
    [
        (rt.Record, Fixed, lambda: rt.remembered(frames=0), "frames must be from 1 to 250"),
        (rt.Record, Fixed, lambda: rt.blend("angle", default=rt.remembered()), "goes on the outside"),
        (rt.State, rt.Pool[Actor], lambda: rt.remembered(rt.pool(3)), "not on a table or pool"),
        (rt.Settings, Fixed, rt.remembered, "only the fields of the state"),
    ],
)
def test_a_wrong_declaration_is_named(base, annotation, declare, message):
    with pytest.raises((TypeError, ValueError), match=message):
        type(base)("Wrong", (base,), {"__annotations__": {"it": annotation}, "it": declare()})


def test_logs_and_their_files_keep_the_lags_beside_the_commands(tmp_path):
    pad = Pad(said=(Say(word=7),))
    log = rt.Log(GAME, players=2)
    for frame in range(20):
        log._codes.extend([1, with_lag(GAME._coded, GAME._coded._encode(pad), lag_of(frame / 4))])
    log.save(tmp_path / "lags.replay")
    loaded = rt.Log.load(GAME, tmp_path / "lags.replay")
    assert loaded[19][1].said == pad.said
    assert rt.run(GAME, list(loaded)) == rt.run(GAME, log) != rt.run(GAME, [[Pad(), pad]] * 20)


def test_a_past_that_no_step_could_have_left_is_refused_and_shows_in_a_diff():
    machine = Machine.start(GAME, 2, 1)
    machine.step(0, (1, 1))
    blocks = machine.layout.blocks
    level = next(column for column in blocks[1].ring.columns if column.leaf.path == "level")
    for offset, message in (
        (level.offset + 1, "level is out of range"),
        (blocks[2].ring.pool[0].offset, "extras"),
    ):
        damaged = bytearray(machine.save())
        damaged[offset] = 77
        with pytest.raises(ValueError, match=message):
            machine.validate(bytes(damaged))
        (difference,) = rt.diff(machine.state, machine.restore(bytes(damaged)))
        assert "the remembered past of" in difference.path


@STYLES
def test_a_vector_and_a_rotation_in_3d_are_seen_on_their_way(style):
    class Flight(rt.State):
        pos: rt.Vec3 = rt.remembered(frames=4)
        aim: rt.Quat = rt.remembered(frames=4)
        seen_pos: rt.Vec3
        seen_aim: rt.Quat

    up = rt.Vec3(0, 1, 0)

    def fly(world, pads, ctx):
        world.pos += rt.Vec3(4, 8, 12)
        world.aim = rt.Quat.from_axis_angle(up, 2 * (ctx.frame + 1))
        then = ctx.seen(0, world)
        if then is not None:
            world.seen_pos = then.pos
            world.seen_aim = then.aim

    game = rt.Game("flight", state=Flight, input=Pad, step=style(fly))
    log = rt.Log._of(game, rt.Log(game, players=1)._origin, [with_lag(game._coded, 1, lag_of(1.75))] * 4)
    world = rt.run(game, log)
    assert world.seen_pos == rt.Vec3(5, 10, 15)
    assert world.seen_aim == rt.Quat.from_axis_angle(up, 2).slerp(
        rt.Quat.from_axis_angle(up, 4), Fixed("0.25")
    )
