"""Chains, tile maps, layers, sensors, events, sleep, and fast bodies."""

import math

import pytest
from physicskit import UNITS, Lab, fixed
from pytest import approx

import retick as rt
from retick import Vec2, physics


@pytest.fixture(params=UNITS, ids=["metres", "pixels"])
def unit(request):
    return request.param


def capsule(lab, x, y, **options):
    return lab.add(physics.Capsule(lab.vec(x, y), lab.vec(0.5, 0), lab.size(0.5)), **options)


def events(lab, frames):
    """Each beginning and end as its sign and its two bodies."""
    space = lab.space
    steps = lab.track(
        frames, lambda: [("+", t.a, t.b) for t in space.began] + [("-", t.a, t.b) for t in space.ended]
    )
    return [event for step in steps for event in step]


FLOORS = {
    "chain": lambda lab: lab.chain(*((x / 2, 0) for x in range(-10, 80)), friction=0),
    "backward chain": lambda lab: lab.chain(*((x / 2, 0) for x in range(80, -10, -1)), friction=0),
    "one-way chain": lambda lab: lab.chain(
        *((x / 2, 0) for x in range(80, -10, -1)), one_way=True, friction=0
    ),
}


@pytest.mark.parametrize("floor", FLOORS)
@pytest.mark.parametrize("shape", [Lab.box, Lab.ball, capsule])
def test_a_body_slides_over_seams_without_a_bump_and_touches_once(unit, floor, shape):
    lab = Lab(unit)
    ground, body = FLOORS[floor](lab), shape(lab, 0, 0.5)
    body.vel = lab.vec(7, 0)
    assert events(lab, 240) == [("+", ground.handle, body.handle)]
    assert lab.metres(body.vel) == approx((7, 0), abs=0.01)
    assert lab.metres(body.pos) == approx((28, 0.5), abs=0.01) and abs(body.angle) < fixed(0.005)


def test_a_ball_keeps_its_energy_in_a_bowl_and_leaves_a_hill(unit):
    lab = Lab(unit)
    lab.chain(*((5 * math.sin(at / 80), -5 * math.cos(at / 80)) for at in range(-90, 91)), friction=0)
    lab.chain(*((20 + 5 * math.sin(at / 20), 5 * math.cos(at / 20)) for at in range(-40, 41)), friction=0)
    inside, outside = lab.ball(-4.5 * math.sin(1), -4.5 * math.cos(1)), lab.ball(20.3, 5.5)
    heights = lab.track(150, lambda: lab.metres(inside.pos.y))
    assert min(heights) == approx(-4.5, abs=0.01)
    assert max(heights[80:]) == approx(-4.5 * math.cos(1), abs=0.06)  # each corner takes a little
    assert lab.metres(outside.pos.distance_to(lab.vec(20, 0))) > 5.49 and outside.vel.x > unit


def test_a_one_way_chain_lets_a_body_up_and_then_bears_it(unit):
    lab = Lab(unit)
    lab.chain((3, 2), (-3, 2), one_way=True)
    high, low = lab.box(-2, 0), lab.box(2, 0)
    high.vel, low.vel = lab.vec(0, 8), lab.vec(0, 6.7)  # the second gets its middle over, but not its feet
    lab.run(120)
    assert lab.metres(high.pos.y) == approx(2.5, abs=0.005) and low.pos.y < 0


def test_a_tile_map_is_a_few_long_edges_that_hold_a_pile(unit):
    lab = Lab(unit, gravity=10)
    cells = rt.IntArray([[1, 0, 0, 0, 0, 0, 0, 2]] * 7 + [[1, 0, 0, 1, 0, 0, 0, 1], [1] * 8])
    lab.add(rt.TileMap(cells, unit), kind="static")
    assert len(lab.space.shapes) == 12
    bodies = [
        (Lab.ball, Lab.box)[at % 2](lab, 1.6 + at % 4 * 1.3 + at // 4 * 0.2, 5 - at // 4 * 1.2)
        for at in range(12)
    ]
    lab.run(400)
    for body in bodies:
        x, y = lab.metres(body.pos)
        assert 1.49 < x < 6.51 and 3 < y < 7.51 and not (2.7 < x < 4.3 and y > 6.7)


def test_layers_must_accept_each_other(unit):
    lab = Lab(unit)
    lab.ground(layer=1, mask=~4)
    stays, unwanted, unwilling = lab.box(0, 0.5, layer=2), lab.box(2, 0.5, layer=4), lab.box(4, 0.5, mask=6)
    lab.run(60)
    assert stays.pos.y > 0 > unwanted.pos.y == unwilling.pos.y


@pytest.mark.parametrize("speed", [3, 900])
def test_a_sensor_reports_what_passes_and_does_not_slow_it(unit, speed):
    lab = Lab(unit, gravity=0)
    gate, ball = lab.box(3, 0, 0.05, 2, kind="static", sensor=True), lab.ball(0, 0, 0.1)
    lab.ball(0, 2.2, 0.1).vel = ball.vel = lab.vec(speed, 0)
    assert events(lab, 90) == [(sign, gate.handle, ball.handle) for sign in "+-"]
    assert ball.vel == lab.vec(speed, 0)


def test_a_sensor_behind_a_wall_does_not_see_what_the_wall_stops(unit):
    lab = Lab(unit, gravity=0)
    wall = lab.box(3, 0, 0.05, 2, kind="static")
    lab.box(4, 0, kind="static", sensor=True)
    ball = lab.ball(0, 0, 0.1)
    ball.vel = lab.vec(500, 0)
    assert events(lab, 5) == [("+", wall.handle, ball.handle)]


def test_each_bounce_begins_and_ends_once_and_a_removal_ends_the_last(unit):
    lab = Lab(unit, sleep=True)
    ground, ball = lab.chain((-1, 0), (0, 0), (1, 0)), lab.ball(0, 3, bounce=0.5)
    seen = events(lab, 240)
    assert "".join(sign for sign, *_ in seen) == "+-" * (len(seen) // 2) + "+" and len(seen) >= 7
    assert ball.asleep and len(lab.space.touches) == 1
    handle = ball.handle
    lab.space.remove(ball)
    assert events(lab, 3) == [("-", ground.handle, handle)] and not lab.space.touches


WALLS = {
    "box": lambda lab: lab.box(10, 0, 0.005, 30, kind="static"),
    "chain": lambda lab: lab.chain((10, -30), (10, 0), (10, 30)),
    "kinematic": lambda lab: lab.box(10, 0, 0.005, 30, kind="kinematic"),
    "dynamic": lambda lab: lab.box(10, 0, 0.01, 30, density=100_000),
}


@pytest.mark.parametrize("wall", WALLS)
@pytest.mark.parametrize("speed", [30, 170, 1000])
def test_a_fast_small_body_does_not_pass_a_thin_wall(unit, wall, speed):
    lab = Lab(unit, gravity=0)
    WALLS[wall](lab)
    shots = [lab.ball(at / 7, at, 0.01, bounce=at % 2) for at in range(5)]
    shots += [lab.box(at / 7, -at, 0.1, 0.01, angle=at) for at in range(1, 5)]
    for at, shot in enumerate(shots):
        shot.vel, shot.spin = lab.vec(speed, speed * at / 90), fixed(at * 10)
    assert max(lab.track(40, lambda: max(lab.metres(shot.pos.x) for shot in shots))) == approx(10, abs=0.1)
    assert all(lab.metres(shot.pos.x) < 10.05 for shot in shots)


def test_two_bullets_meet_and_a_near_miss_is_a_miss(unit):
    lab = Lab(unit, gravity=0)
    left, right, passing = lab.ball(-9, 0, 0.05, bounce=1), lab.ball(9, 0, 0.05), lab.ball(-9, 5.6, 0.05)
    lab.box(0, 5, kind="static")
    left.vel = passing.vel = lab.vec(400, 0)
    right.vel = -left.vel
    lab.run(5)
    assert lab.metres(left.vel) == approx((-400, 0), abs=0.01) and passing.vel == lab.vec(400, 0)


def test_a_ball_that_is_struck_or_crushed_beside_a_thin_wall_stays_on_its_side(unit):
    lab = Lab(unit, gravity=0)
    lab.chain((1, -9), (1, 9))
    struck, crushed = lab.ball(0.5, 0, 0.05), lab.ball(0.9, 5, 0.1)
    lab.box(-3, 0, density=1000).vel = lab.vec(600, 0)
    press = lab.box(0, 5, density=50_000)
    press.vel = lab.vec(1, 0)
    assert max(lab.track(90, lambda: max(struck.pos.x, crushed.pos.x))) < unit


def sleeping_stack(unit):
    lab = Lab(unit, sleep=True)
    lab.floor = lab.ground()
    lab.stack, lab.other = [lab.box(0, level + 0.5) for level in range(3)], lab.box(20, 0.5)
    lab.run(90)
    assert all(body.asleep for body in (*lab.stack, lab.other))
    return lab


def test_a_sleeping_space_does_not_change(unit):
    lab = sleeping_stack(unit)
    before = lab.machine.save()
    assert not events(lab, 30) and lab.machine.save() == before and len(lab.space.touches) == 4


DISTURBANCES = {
    "vel": lambda lab: setattr(lab.stack[0], "vel", lab.vec(1, 0)),
    "pos": lambda lab: setattr(lab.stack[0], "pos", lab.vec(5, 0.5)),
    "angle": lambda lab: setattr(lab.stack[0], "angle", fixed(0.01)),
    "asleep": lambda lab: setattr(lab.stack[0], "asleep", False),
    "kind": lambda lab: setattr(lab.stack[0], "kind", physics.Kind.STATIC),
    "gravity scale": lambda lab: setattr(lab.stack[0], "gravity_scale", -1),
    "mask": lambda lab: setattr(list(lab.space.shapes)[1], "mask", 0),
    "force": lambda lab: lab.stack[0].apply_force(lab.vec(1, 0)),
    "impulse": lambda lab: lab.stack[0].apply_impulse(lab.vec(1, 0)),
    "remove": lambda lab: lab.space.remove(lab.stack[0]),
    "kill": lambda lab: lab.space.bodies.kill(lab.stack[0]),
    "attach": lambda lab: lab.space.attach(lab.stack[0], rt.Circle(Vec2(0, 0), lab.size(0.1))),
    "join": lambda lab: lab.space.join(lab.floor, lab.stack[0], physics.Weld(Vec2(0, 0))),
    "shot": lambda lab: setattr(lab.ball(-2, 0.6, 0.2), "vel", lab.vec(200, 0)),
    "pusher": lambda lab: setattr(lab.box(-1, 0.5, kind="kinematic"), "vel", lab.vec(1, 0)),
}


@pytest.mark.parametrize("name", DISTURBANCES)
def test_a_disturbance_wakes_its_whole_island_at_once_and_no_other(name):
    lab = sleeping_stack(1)
    DISTURBANCES[name](lab)
    lab.run()
    assert not lab.stack[-1].asleep and lab.other.asleep


def test_a_sleeper_takes_a_blow_as_if_awake_and_falls_when_its_support_changes():
    lab = Lab(gravity=0, sleep=True)
    target, cue = lab.ball(0, 0, bounce=1), lab.ball(-9, 0)
    cue.vel = Vec2(8, 0)
    lab.run(45)
    assert target.asleep
    lab.run(45)
    assert (*lab.metres(target.vel), *lab.metres(cue.vel)) == approx((8, 0, 0, 0), abs=1e-3)
    for change in (
        lambda lab: lab.space.remove(lab.floor),
        lambda lab: setattr(lab.floor, "pos", Vec2(0, -5)),
        lambda lab: setattr(lab.space, "gravity", Vec2(0, 10)),
    ):
        lab = sleeping_stack(1)
        change(lab)
        lab.run(30)
        assert abs(lab.other.pos.y - fixed(0.5)) > 1


def test_a_motor_wakes_its_car_and_a_body_can_start_asleep():
    lab = Lab(sleep=True)
    wheel, floating = lab.ball(0, 0), lab.ball(5, 0)
    floating.asleep = True
    joint = lab.space.join(lab.ball(0, 9, kind="static"), wheel, physics.Revolute(wheel.pos), motor_force=9)
    lab.run(60)
    assert wheel.asleep and floating.pos == Vec2(5, 0)
    joint.motor_speed = fixed(0.01)
    lab.run(120)
    assert float(wheel.angle) == approx(0.02, rel=0.01)
