"""Joints against the textbook, in metres and in pixels."""

import math
from itertools import pairwise

import pytest
from physicskit import UNITS, Lab, fixed
from pytest import approx

from retick import Vec2, physics

G = 10


@pytest.fixture(params=UNITS, ids=["metres", "pixels"])
def lab(request):
    lab = Lab(request.param)
    lab.post = lab.ball(0, 50, kind="static")
    return lab


def period_s(values):
    """From the times at which the values rise through zero."""
    rises = [at + a / (a - b) for at, (a, b) in enumerate(pairwise(values)) if a < 0 <= b]
    return (rises[-1] - rises[0]) / (len(rises) - 1) / 60


@pytest.mark.parametrize("hinged", [False, True], ids=["rod", "hinge"])
def test_a_pendulums_period(lab, hinged):
    bob = lab.ball(2 * math.sin(0.1), -2 * math.cos(0.1), 0.02)
    joint = physics.Revolute(Vec2(0, 0)) if hinged else physics.Distance(Vec2(0, 0), bob.pos)
    lab.space.join(lab.post, bob, joint)
    swings = lab.track(900, lambda: lab.metres(bob.pos.x))
    assert period_s(swings) == approx(2 * math.pi * math.sqrt(2 / G) * (1 + 0.1**2 / 16), rel=1e-3)
    assert max(swings[-180:]) == approx(0.2, rel=0.02)
    assert lab.metres(bob.pos.length()) == approx(2, abs=1e-3)


def test_a_swinging_plank_has_the_period_of_its_inertia(lab):
    plank = lab.box(math.sin(0.1), -math.cos(0.1), 0.1, 1, angle=0.1)
    lab.space.join(lab.post, plank, physics.Revolute(Vec2(0, 0)))
    expected = 2 * math.pi * math.sqrt((1 + (0.04 + 4) / 12) / G)
    assert period_s(lab.track(600, lambda: float(plank.angle))) == approx(expected, rel=2e-3)


SPRUNG = {
    "distance": lambda lab: physics.Distance(lab.vec(0, 3), lab.vec(0, 0)),
    "prismatic": lambda lab: physics.Prismatic(lab.vec(0, 0), Vec2(0, 1)),
    "wheel": lambda lab: physics.Wheel(lab.vec(0, 0), Vec2(0, 1)),
}


@pytest.mark.parametrize("kind", SPRUNG)
def test_a_spring_has_its_frequency_and_sags_by_hookes_law(lab, kind):
    weight = lab.box(0, 0, density=7)
    joint = lab.space.join(lab.post, weight, SPRUNG[kind](lab), hertz=1)
    sag = G / (2 * math.pi) ** 2
    assert period_s(lab.track(300, lambda: lab.metres(weight.pos.y) + sag)) == approx(1, rel=0.01)
    joint.damping = fixed(1)
    lab.run(240)
    assert lab.metres(weight.pos.y) == approx(-sag, rel=0.01)
    assert lab.metres(joint.force) == approx(7 * G, rel=0.01)


@pytest.mark.parametrize("kind", [physics.Revolute, physics.Weld])
def test_an_angular_spring_has_its_frequency_about_the_pivot(lab, kind):
    lab.space.gravity = Vec2(0, 0)
    arm = lab.box(2, 0, 1, 0.1)
    joint = lab.space.join(lab.post, arm, kind(Vec2(0, 0)), hertz=2)
    joint.rest = fixed(0.2)
    assert period_s(lab.track(120, lambda: float(joint.position) - 0.2)) == approx(0.5, rel=0.01)


@pytest.mark.parametrize("kind", SPRUNG)
def test_limits_stop_the_travel_both_ways(lab, kind):
    weight = lab.box(0, 0)
    limits = (2, 4) if kind == "distance" else (-1, 1)
    lab.space.join(lab.post, weight, SPRUNG[kind](lab), limits=tuple(map(lab.size, limits)))
    for way in (-1, 1):
        lab.space.gravity = lab.vec(0, way * G)
        heights = lab.track(90, lambda: lab.metres(weight.pos.y))
        assert max(way * height for height in heights) == approx(1, abs=0.003) == way * heights[-1]
        assert abs(heights[10]) != approx(1, abs=0.05)


def test_a_hinges_limits_hold_a_weight_on_a_long_arm(lab):
    weight = lab.ball(5, 0, 0.1, density=1000)
    joint = lab.space.join(lab.post, weight, physics.Revolute(Vec2(0, 0)), limits=(fixed(-0.5), 1))
    assert min(lab.track(120, lambda: float(weight.angle))) == approx(-0.5, abs=0.003)
    assert lab.metres(weight.pos) == approx((5 * math.cos(0.5), -5 * math.sin(0.5)), abs=0.01)
    assert joint.position == weight.angle


@pytest.mark.parametrize("strength", [0.95, 1.05])
def test_a_motor_lifts_what_its_strength_allows(lab, strength):
    arm, lift = lab.box(2, 0), lab.box(10, 0)
    torque, force = fixed(strength * 2 * G * lab.unit**2), lab.size(strength * G)
    lab.space.join(lab.post, arm, physics.Revolute(Vec2(0, 0)), motor_speed=fixed(0.1), motor_force=torque)
    rail = physics.Prismatic(lift.pos, Vec2(0, 1))
    lab.space.join(lab.post, lift, rail, motor_speed=lab.size(0.1), motor_force=force)
    lab.run(40)
    if strength > 1:
        assert (float(arm.spin), lab.metres(lift.vel.y)) == approx((0.1, 0.1), rel=0.01)
    else:
        expected = -0.05 * G * 40 / 60
        assert (float(arm.spin), lab.metres(lift.vel.y)) == approx(
            (expected * 2 / (4 + 1 / 6), expected), rel=0.02
        )


def test_a_winch_reels_in_at_its_speed(lab):
    weight = lab.box(0, -5)
    rope = physics.Distance(Vec2(0, 0), weight.pos)
    joint = lab.space.join(lab.post, weight, rope, motor_speed=lab.size(-1), motor_force=lab.size(1000))
    lab.run(120)
    assert lab.metres(joint.position) == approx(3, abs=0.01)
    assert lab.metres(lab.space.anchors(joint)[1]) == approx((0, -3), abs=0.01)


def test_a_bead_slides_down_a_rail_without_turning(lab):
    bead = lab.box(0, 0)
    joint = lab.space.join(lab.post, bead, physics.Prismatic(lab.vec(1, 1), Vec2(4, -3)))
    lab.run(60)
    assert lab.metres(joint.position) == approx(G * 0.6 / 2, rel=0.005)
    assert lab.metres(bead.pos) == approx((2.4, -1.8), abs=0.015) and abs(bead.angle) < fixed(0.001)


def test_a_weld_holds_a_beam_out_and_welded_bodies_move_as_one(lab):
    beam = lab.box(3, 0, 3, 0.1)
    lab.space.join(lab.post, beam, physics.Weld(Vec2(0, 0)))
    left, right = lab.box(-21, 0), lab.box(-19, 0)
    lab.space.join(left, right, physics.Weld(lab.vec(-20, 0)))
    left.apply_impulse(lab.vec(0, -2))
    lab.run(60)
    assert lab.metres(beam.pos) == approx((3, 0), abs=0.002)
    assert (float(left.spin), float(right.spin)) == approx((2 / (2 + 1 / 3),) * 2, rel=0.01)


def test_a_chain_of_thirty_links_holds_together(lab):
    last, joints = lab.post, []
    for at in range(30):
        link = lab.box(at / 2 + 0.25, 0, 0.25, 0.06)
        joints.append(lab.space.join(last, link, physics.Revolute(lab.vec(at / 2, 0))))
        last = link
    for _ in range(20):
        lab.run(30)
        assert max(lab.metres(Vec2.distance_to(*lab.space.anchors(joint))) for joint in joints) < 0.03
        assert lab.metres(last.pos.y) < 0.5


def test_a_car_drives_at_the_speed_of_its_wheels(lab):
    lab.ground()
    car = lab.box(0, 0.8, 1.5, 0.25)
    for x in (-1, 1):
        wheel = lab.ball(x, 0.4, 0.4, friction=1.0)
        axle = physics.Wheel(wheel.pos, Vec2(0, 1))
        lab.space.join(car, wheel, axle, hertz=5, damping=1, motor_speed=-20, motor_force=2 * lab.unit**2)
    lab.run(300)
    assert lab.metres(car.vel) == approx((8, 0), abs=0.02) and abs(car.angle) < fixed(0.01)


@pytest.mark.parametrize("collide", [False, True])
def test_joined_bodies_collide_only_if_asked(lab, collide):
    floor, box = lab.ground(), lab.box(0, 0.5)
    joint = lab.space.join(floor, box, physics.Prismatic(box.pos, Vec2(0, 1)), collide=collide)
    lab.run(15)
    assert (lab.metres(box.pos.y) > 0.49) == collide
    lab.space.remove(joint)
    lab.run(60)
    assert lab.metres(box.pos.y) == approx(0.5, abs=0.005) and not lab.space.joints
