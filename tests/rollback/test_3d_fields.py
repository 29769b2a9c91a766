"""`Vec3` and `Quat` as fields and inputs: in matches, views, diffs and saves."""

import copy
import itertools

import pytest
from compilekit import really_compiled
from hypothesis import Phase, given, settings
from savekit import declare, resumed, save_first_state, still

import retick as rt
from retick import Fixed, Quat, Vec3, testing

UP = Vec3(0, 1, 0)


class Ship(rt.Record):
    pos: Vec3
    aim: Quat
    heading: Fixed = rt.blend("angle")
    facing: Quat
    snapped: Quat = rt.blend("snap")
    trail: rt.Vec3Array = rt.array(2)
    poses: rt.List[Quat] = rt.many(2)


class World(rt.State):
    ships: rt.Table[Ship] = rt.per_seat()
    wrecks: rt.Pool[Ship] = rt.pool(2)


class Pad(rt.Input):
    push: Vec3 = rt.held(Vec3(-1, -1, -1), Vec3(1, 1, 1))
    aim: Quat = rt.held()


def step(world, pads, ctx):
    """`facing` is the same turn as `heading`, and changes its sign whenever that wraps."""
    for seat in ctx.present:
        ship, pad = world.ships[seat], pads[seat]
        ship.pos += ship.aim * pad.push
        ship.aim = ship.aim.slerp(pad.aim, Fixed("0.1"))
        ship.heading = (ship.heading + pad.push.x / 5) % rt.TAU
        ship.facing = ship.snapped = Quat.from_axis_angle(UP, ship.heading)
        ship.trail[ctx.frame % 2] = ship.pos
        ship.poses = [ship.aim]
    if ctx.frame % 9 == 0:
        world.wrecks.kill(world.wrecks.handles[:1])
        world.wrecks.spawn(pos=world.ships[0].pos)
    places = world.wrecks.col(Ship.pos)
    places -= UP


GAME = rt.Game("flight", state=World, input=Pad, step=step)
COMPILED = rt.Game("flight", state=World, input=Pad, step=really_compiled(step))


@settings(max_examples=5, phases=[Phase.generate])
@given(testing.inputs(GAME, frames=30))
def test_a_compiled_step_gives_the_same_state(log):
    world = rt.run(GAME, log)
    assert rt.run(COMPILED, log) == world and [wreck.aim for wreck in world.wrecks] == [Quat()]


@given(testing.quats())
def test_an_input_carries_a_rotation_unchanged(quat):
    assert Pad._decode(Pad(aim=quat)._code).aim == quat and Pad().aim == Quat()


@given(testing.pads(Pad))
def test_whatever_a_peer_sends_for_a_rotation_does_not_stretch_a_vector(pad):
    for code in (pad._code, pad._code & ((1 << 120) - 1)):
        assert abs((Pad._decode(code).aim * Vec3(0, 0, 1000)).length() - 1000) <= Fixed.from_raw(2)


@pytest.mark.parametrize("thin", [False, True])
def test_a_rotation_is_drawn_and_corrected_the_short_way_as_an_angle_is(thin):
    network = testing.Network(seed=1)
    host = network.host(GAME, players=2, delay=0)
    guest = network.join(GAME, link=rt.Link(rtt_ms=80), thin=thin, delay=0)
    drawn, between = [], 0
    for tick in range(700):
        host.update(Pad(push=Vec3(1 if tick % 150 < 110 else -1, 0, 1)))
        guest.update(Pad())
        network.advance(1 / 144)
        if guest.frame > 20:
            ship = guest.view.ships[0]
            assert ship.facing.angle_to(Quat.from_axis_angle(UP, ship.heading)) < Fixed("0.002")
            between += ship.facing != ship.snapped
            drawn.append(ship.pos.z)
    assert between > 300 and (thin or guest.stats.rollbacks > 5)
    assert max(b - a for a, b in itertools.pairwise(drawn)) < Fixed("0.9")


def test_a_diff_names_the_part():
    first = rt.run(GAME, [(Pad(), Pad())])
    second = copy.copy(first)
    second.ships[1].pos = Vec3(0, 0, 2)
    second.ships[1].aim = Quat(0, 0, 0, 1)
    paths = [difference.path for difference in rt.diff(first, second)]
    assert paths == ["ships[1].pos.z", "ships[1].aim.w", "ships[1].aim.z"]


def test_an_upgrade_function_reads_them_from_a_save(tmp_path):
    tilted = Quat.from_euler(1, 2, 3)
    before = declare(rt.State, pos=(Vec3, Vec3(1, 2, 3)), aim=(Quat, tilted), kept=(Quat, tilted))
    path = save_first_state(tmp_path / "match.save", still(before))

    def upgrade(save, world, ctx):
        world.nose = save.state.aim * save.state.pos

    state = resumed(still(declare(rt.State, nose=Vec3, kept=Quat), upgrade=upgrade), path).state
    assert (state.nose, state.kept) == (tilted * Vec3(1, 2, 3), tilted)


def test_mistaken_declarations_say_what_to_do():
    with pytest.raises(TypeError, match="Quat takes no range"):
        declare(rt.Input, aim=(Quat, rt.held(-1, 1)))
    with pytest.raises(TypeError, match="cannot blend as 'angle'"):
        declare(rt.State, aim=(Quat, rt.blend("angle")))
    with pytest.raises(TypeError, match="loop over the rows"):
        rt.run(GAME, [(Pad(), Pad())]).ships.col(Ship.aim)
