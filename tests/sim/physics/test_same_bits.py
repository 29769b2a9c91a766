"""The engine gives the same bits however it is run, and whatever is rolled back on the way."""

import copy
import enum
import subprocess
import sys
import traceback
from collections import Counter
from types import SimpleNamespace

import pytest
from compilekit import really_compiled
from netkit import Table
from physicskit import YARD, Lab, Pad, build_yard, drive, just_step, play_yard, yard
from savekit import resumed, save_first_state, still

import retick as rt
from retick import Fixed, Vec2, physics, testing
from retick.sim.compiler.entry import interpreted


def test_the_machine_code_equals_the_interpreter():
    with interpreted():
        slow = rt.run(YARD, drive(60))
    assert rt.run(YARD, drive(60)) == slow
    assert slow.began > 6 and slow.ended and slow.goals


def test_a_compiled_step_equals_an_interpreted_one():
    game = yard(really_compiled(play_yard), really_compiled(build_yard))
    assert rt.run(game, drive(400)) == rt.run(YARD, drive(400))


class Layer(enum.IntFlag):
    GROUND = 1
    GHOSTS = 2


class Sampler(rt.State):
    space: physics.Space = physics.space(bodies=20)
    tiles: rt.IntArray = rt.array((3, 3), low=0, high=3, default=1)
    points: rt.Vec2Array = rt.array(4)
    found: int
    total: Vec2


def call_the_rest(world, ctx):
    """What the yard does not: arguments that are not constants, and the rarer methods."""
    space, start, end = world.space, Vec2(-20, 0), Vec2(20, 1)
    for at in range(4):
        world.points[at] = Vec2(at, at * at)
    space.add(physics.Chain(Vec2(9, 0), world.points), kind=physics.Kind.STATIC, mask=~Layer.GHOSTS)
    tiles = space.add(rt.TileMap(world.tiles, 2), kind="kinematic")
    rock = space.add(
        physics.Polygon(Vec2(-5, 0), [Vec2.from_angle(at) for at in range(5)]), friction=ctx.frame
    )
    ball = space.add(rt.Circle(Vec2(-9, ctx.frame), 1), sensor=ctx.frame > 0)
    rope = space.join(rock.handle, ball, physics.Distance(rock.pos, ball.pos), limits=(0, ctx.frame + 5))
    rock.apply_force(Vec2(1, 0), start)
    rock.apply_torque(2)
    rock.apply_spin_impulse(1)
    world.total = space.anchors(rope)[1] + rock.velocity_at(end) + rock.to_local(rock.center)
    for shape in space.shapes:
        for corner in space.corners(shape):
            world.total += corner * shape.radius
    world.found = len(space.raycast_all(start, end, mask=Layer.GROUND)) + len(space.overlapping(Vec2(1, 1)))
    world.found += len(space.cast_all(physics.Capsule(start, Vec2(0, 1), 1), end, angle=1)) + len(
        space.touches
    )
    space.remove(space.get(space.raycast(start, end).body))
    space.remove(tiles.handle)


def test_every_call_is_machine_code_under_either_kind_of_step_and_on_a_view(monkeypatch):
    for kernel in physics.Space._kernels:
        monkeypatch.setattr(kernel, "_fallback", None)
    slow, fast = (
        rt.run(rt.Game("sampler", state=Sampler, input=Pad, setup=setup, step=just_step), [[Pad()]] * 5)
        for setup in (call_the_rest, really_compiled(call_the_rest))
    )
    assert slow == fast and slow.found > 5 and len(slow.space.bodies) == 2
    with rt.local(YARD, players=1) as peer:
        space = peer.view.space
        assert all(map(space.corners, space.shapes)) and space.raycast(Vec2(0, 9), Vec2(0, -9))
        assert not space.touches


def test_a_save_is_carried_into_a_larger_space_that_has_moved_in_the_state(tmp_path):
    class Before(rt.State):
        space: physics.Space = physics.space(bodies=10)

    class After(rt.State):
        sparks: rt.Pool[Spark] = rt.pool(3)
        space: physics.Space = physics.space(bodies=50)

    def settled(world, ctx):
        crowd(world, ctx)
        for _ in range(90):
            world.space.step(ctx)

    save_first_state(tmp_path / "old", still(Before, setup=settled))
    space = copy.copy(resumed(still(After, upgrade=lambda *_: None), tmp_path / "old").state).space
    space.step(SimpleNamespace(fps=60))
    assert len(space.touches) == 6 and not space.began and not space.ended
    assert all(space.get(touch.b).pos.y > Fixed("0.99") for touch in space.touches)


class Spark(rt.Record):
    age: int


def add_a_speck(space, radius, moves):
    space.add(rt.Circle(Vec2(0, 0), 1), kind="kinematic" if moves else "STATIC")
    space.add(rt.Circle(Vec2(0, 0), radius), density=0)


def test_the_engines_errors_reach_compiled_code_with_the_authors_line():
    space, fast = Lab().space, really_compiled(add_a_speck)
    for radius, words in ((0, "across"), (1, "mass must be .*, not 0")):
        with pytest.raises(ValueError, match=words) as error:
            fast(space, radius, bool(radius))
        assert "density=0" in traceback.extract_tb(error.tb)[-1].line
    assert [body.kind for body in space.bodies] == [physics.Kind.STATIC, physics.Kind.KINEMATIC]


def test_a_state_from_the_middle_of_an_impact_goes_on_alike_in_a_new_process(tmp_path):
    inputs = drive(150)
    states = ((frame, rt.run(YARD, inputs[:frame])) for frame in range(150))
    frame, world = next(state for state in states if any(touch.speed > 20 for touch in state[1].space.began))
    (tmp_path / "state").write_bytes(world._arena.save())
    program = f"""
import sys; sys.path.insert(0, "tests")
from physicskit import *
machine = Machine.start(YARD, 1, 0)
machine.load(open(sys.argv[1], "rb").read())
for frame in range({frame}, 150):
    machine.step(frame, (drive(150)[frame][0]._code,))
print(rt.checksum(machine.state))
"""
    found = subprocess.check_output([sys.executable, "-c", program, tmp_path / "state"])
    assert int(found) == rt.checksum(rt.run(YARD, inputs))


class Clack(rt.Effect):
    began: bool


def noisy_step(world, pads, ctx):
    play_yard(world, pads, ctx)
    for began, touches in ((True, world.space.began), (False, world.space.ended)):
        for touch in touches:
            ctx.emit(Clack(began=began), key=(began, touch.shape_a, touch.shape_b))


def test_a_predicted_body_is_undone_and_a_late_one_arrives():
    game, confirmed = yard(noisy_step), Counter()
    timeline = rt.Timeline(game, players=2)
    timeline.add_input(1, 5, Pad(fire=True), final=False)
    events = [event for _ in range(40) for event in timeline.advance()]
    assert len(timeline.state.shots) == 1
    inputs = [[Pad(), Pad(fire=frame == 20)] for frame in range(90)]
    for frame, pads in enumerate(inputs):
        for seat, pad in enumerate(pads):
            timeline.add_input(seat, frame, pad)
    events += [event for _ in range(50) for event in timeline.advance()]
    offline = rt.run(game, inputs)
    assert timeline.state == offline
    confirmed.update(event.effect.began for event in events if isinstance(event, rt.Confirmed))
    assert confirmed == {True: offline.began, False: offline.ended}
    assert offline.began - offline.ended == len(offline.space.touches)
    assert any(isinstance(event, rt.Cancelled) for event in events)


class Crowded(rt.State):
    space: physics.Space = physics.space(bodies=20, contacts=5)


def crowd(world, ctx):
    world.space.gravity = Vec2(0, -10)
    world.space.add(rt.Box(Vec2(0, -1), Vec2(99, 1)), kind="static")
    for at in range(6):
        world.space.add(rt.Circle(Vec2(3 * at, 1 + at), 1))


def test_more_contacts_than_were_declared_is_the_same_error_on_every_peer():
    game, errors = rt.Game("crowded", state=Crowded, input=Pad, step=just_step, setup=crowd), set()

    def late():
        timeline = rt.Timeline(game, players=1)
        for frame in range(90):
            timeline.add_input(0, max(frame - 5, 0), Pad())
            timeline.advance()

    def slow():
        with interpreted():
            rt.run(game, [[Pad()]] * 90)

    for play in (lambda: rt.run(game, [[Pad()]] * 90), late, slow):
        with pytest.raises(rt.PoolFull, match=r"more than its 5 contacts.*space\(contacts=") as error:
            play()
        errors.add((str(error.value), *error.value.__notes__))
    assert len(errors) == 1


def test_peers_views_thin_clients_and_saves(tmp_path):
    table = Table(YARD, guests=1, link=rt.Link(rtt_ms=120), delay=0)
    thin, guest = table.join(thin=True, seats=0), table.peers[1]
    table.pad = lambda peer, seat: Pad(throttle=1, fire=peer.frame % 40 == 9 * seat)
    table.run(until=lambda: guest.confirmed_frame > 100)
    table.assert_lawful(100, table.peers[:2])
    assert guest.stats.rollbacks and thin.state == rt.run(YARD, table.host.log.head(thin.frame))
    for peer in (guest, thin):
        places = []
        for _ in range(8):
            table.run(seconds=1 / 240)
            space = peer.view.space
            car = space.get(peer.view.car)
            nose = space.corners(next(shape for shape in space.shapes if shape.body == car.handle))[1]
            assert nose.distance_to(car.to_world(Vec2(1, 0))) < Fixed("0.001") and space.touches
            places.append(car.pos.x)
        assert places == sorted(set(places))  # four different places a frame
    table.host.save(tmp_path / "yard.save")
    assert resumed(YARD, tmp_path / "yard.save", 2).state.space.touches


def test_a_difference_is_named_by_its_body():
    world, other = rt.run(YARD, drive(5)), rt.run(YARD, drive(5))
    other.space.get(other.car).spin += 1
    assert [difference.path for difference in rt.diff(world, other)] == ["space.bodies[2].spin"]


def test_check_passes():
    assert testing.check(YARD, frames=25, save=None)["ok"]
