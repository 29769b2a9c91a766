"""The engine against the textbook, in metres and in pixels. Sleep is off, as it would hide creep."""

import math

import pytest
from physicskit import UNITS, Lab, fixed
from pytest import approx

import retick as rt
from retick import Vec2, physics

G = 10


@pytest.fixture(params=UNITS, ids=["metres", "pixels"])
def unit(request):
    return request.param


def momentum(lab, *bodies):
    """Along x and y, and about the origin."""
    x = y = turning = 0
    for body in bodies:
        (px, py), (vx, vy), mass = lab.metres(body.center), lab.metres(body.vel), float(body.mass)
        x, y = x + mass * vx, y + mass * vy
        turning += mass * (px * vy - py * vx) + float(body.inertia) / lab.unit**2 * float(body.spin)
    return x, y, turning


def energy(lab, *bodies):
    return sum(
        float(body.mass) * math.hypot(*lab.metres(body.vel)) ** 2 / 2
        + float(body.inertia) / lab.unit**2 * float(body.spin) ** 2 / 2
        for body in bodies
    )


def on_slope(unit, degrees, friction):
    """A lab whose ground rises toward +x, and the place half a metre above the ground."""
    lab, angle = Lab(unit), math.radians(degrees)
    lab.box(math.sin(angle), -math.cos(angle), 100, 1, kind="static", angle=angle, friction=friction)
    return lab, angle


@pytest.mark.parametrize("fps", [20, 60, 144])
def test_free_fall(unit, fps):
    lab = Lab(unit, fps=fps)
    ball, feather, balloon = lab.ball(0, 0), lab.ball(-5, 0, density=0.01), lab.ball(10, 0)
    ball.vel = lab.vec(3, 0)
    balloon.gravity_scale = fixed(-0.5)
    lab.run(2 * fps)
    assert lab.metres(ball.vel) == approx((3, -2 * G), rel=2e-4)
    assert lab.metres(ball.pos) == approx((6, -2 * G), rel=3e-3)
    assert feather.pos.y == ball.pos.y
    assert lab.metres(balloon.pos.y) == approx(G, rel=3e-3)


def test_masses_and_moments_of_inertia(unit):
    lab = Lab(unit)
    triangle = physics.Polygon(Vec2(0, 0), [lab.vec(0, 0), lab.vec(0, 3), lab.vec(6, 0)])
    caps = math.pi * (1 / 2 + 4 + 2 * 2 * 4 / (3 * math.pi))
    for body, mass, inertia, center in (
        (lab.ball(0, 0, 2, density=3), 12 * math.pi, 24 * math.pi, (0, 0)),
        (lab.box(0, 0, 1, 2), 8, 8 * (4 + 16) / 12, (0, 0)),
        (lab.add(triangle), 9, 9 * (9 + 36) / 18, (2, 1)),
        (
            lab.add(physics.Capsule(Vec2(0, 0), lab.vec(2, 0), lab.size(1))),
            8 + math.pi,
            40 / 3 + caps,
            (0, 0),
        ),
    ):
        assert (float(body.mass), float(body.inertia) / unit**2) == approx((mass, inertia), rel=1e-4)
        assert lab.metres(body.center) == approx(center, abs=1e-4)
    hammer = lab.box(0, 0)
    head = lab.space.attach(hammer, rt.Box(lab.vec(4, 0), lab.vec(0.5, 0.5)), density=3)
    lab.space.attach(hammer, rt.Circle(lab.vec(-9, 0), lab.size(3)), sensor=True)
    assert (hammer.mass, hammer.center) == (4, lab.vec(3, 0))
    assert float(hammer.inertia) / unit**2 == approx(4 / 6 + 9 + 3, rel=1e-4)
    lab.space.remove(head)
    assert (hammer.mass, hammer.center) == (1, Vec2(0, 0))


def test_forces_impulses_and_damping(unit):
    lab = Lab(unit, gravity=0)
    pushed, struck, slowed, locked = (lab.box(10 * at, 0, 1, 1) for at in range(4))  # mass 4, inertia 8/3
    struck.apply_impulse(lab.vec(0, 8), lab.vec(11, 0))
    struck.apply_spin_impulse(fixed(-4 * unit**2))
    slowed.vel, slowed.spin = lab.vec(0, 5), fixed(5)
    slowed.damping, slowed.spin_damping = fixed(1), fixed(2)
    locked.fixed_rotation = True
    for _ in range(60):
        pushed.apply_force(lab.vec(0, 8))
        pushed.apply_torque(4 * unit**2)
        locked.apply_force(lab.vec(0, 8), locked.pos + lab.vec(1, 0))
        lab.run()
    lab.run()  # a force lasts for one step
    for body in (pushed, struck):
        assert (lab.metres(body.vel.y), float(body.spin)) == approx((2, 1.5), rel=1e-3)
    time = 61 / 60
    assert (lab.metres(slowed.vel.y), float(slowed.spin)) == approx(
        (5 * math.exp(-time), 5 * math.exp(-2 * time)), rel=0.01
    )
    assert (lab.metres(locked.vel.y), locked.angle) == (approx(2, rel=1e-3), 0)


def test_a_free_body_turns_about_its_centre_of_mass_and_keeps_its_shape(unit):
    lab = Lab(unit, gravity=0)
    body = lab.box(0, 0)
    shape = lab.space.attach(body, rt.Box(lab.vec(4, 0), lab.vec(0.5, 0.5)))
    body.spin = fixed(7)
    lab.run(3600)
    assert float(body.angle) == approx(420, abs=1e-3)
    assert lab.metres(body.pos) == approx((2 - 2 * math.cos(420), -2 * math.sin(420)), abs=1e-3)
    first, second, *_ = lab.space.corners(shape)
    assert lab.metres(first.distance_to(second)) == approx(1, abs=1e-4)


@pytest.mark.parametrize("friction", [0.2, 0.6])
def test_a_box_starts_to_slide_at_the_angle_of_friction(unit, friction):
    critical = math.degrees(math.atan(friction))
    for degrees in (critical - 0.5, critical + 0.5, critical + 10):
        lab, angle = on_slope(unit, degrees, friction)
        box = lab.box(-math.sin(angle) / 4, math.cos(angle) / 4, 1, 0.25, angle=angle, friction=friction)
        lab.run(60)
        before = math.hypot(*lab.metres(box.vel))
        lab.run(60)
        expected = max(G * (math.sin(angle) - friction * math.cos(angle)), 0)
        assert math.hypot(*lab.metres(box.vel)) - before == approx(expected, rel=0.02, abs=1e-4)
        assert (math.hypot(*lab.metres(box.pos)) < 0.251) == (degrees < critical)


def test_a_disc_rolls_down_at_two_thirds_of_the_pull(unit):
    lab, angle = on_slope(unit, 20, 1.0)
    disc = lab.ball(-math.sin(angle) / 2, math.cos(angle) / 2, friction=1.0)
    lab.run(120)
    speed = math.hypot(*lab.metres(disc.vel))
    assert speed == approx(2 * G * math.sin(angle) * 2 / 3, rel=0.005)
    assert float(disc.spin) / 2 == approx(speed, rel=0.005)


@pytest.mark.parametrize("bounce", [0.0, 0.5, 0.8, 1.0])
@pytest.mark.parametrize("shape", [Lab.ball, Lab.box])
def test_a_bounce_reaches_the_square_of_its_coefficient(unit, bounce, shape):
    lab = Lab(unit)
    lab.ground()
    body = shape(lab, 0, 4.5, bounce=bounce)
    heights = lab.track(150, lambda: lab.metres(body.pos.y) - 0.5)
    assert max(heights[56:]) == approx(4 * bounce**2, rel=0.015, abs=0.002)
    assert min(heights) > -0.005 and abs(body.angle) < fixed(0.01) and abs(lab.metres(body.pos.x)) < 0.01


@pytest.mark.parametrize("bounce", [0.0, 0.5, 1.0])
def test_a_head_on_collision_follows_newtons_rule(unit, bounce):
    lab = Lab(unit, gravity=0)
    light, heavy = lab.ball(-3, 0, bounce=bounce), lab.ball(3, 0, density=3)
    light.vel, heavy.vel = lab.vec(6, 0), lab.vec(-2, 0)
    (touch,) = sum(lab.track(90, lambda: lab.space.began), ())
    assert (lab.metres(light.vel.x), lab.metres(heavy.vel.x)) == approx((-6 * bounce, 2 * bounce), abs=1e-3)
    assert lab.metres(touch.strength) == approx(float(light.mass) * 6 * (1 + bounce), rel=1e-3)
    assert (touch.a, touch.b, touch.normal, touch.speed) == (light.handle, heavy.handle, Vec2(1, 0), 8 * unit)
    assert lab.metres(touch.point) == approx((1.25, 0), abs=0.1)


@pytest.mark.parametrize(("bounce", "friction"), [(1.0, 0.0), (0.5, 0.5), (0.0, 1.0)])
def test_a_glancing_collision_keeps_momentum_and_makes_no_energy(unit, bounce, friction):
    lab = Lab(unit, gravity=0)
    plank = lab.box(0, 0, 0.25, 2, bounce=bounce, friction=friction, angle=0.3)
    ball = lab.ball(-4, 1, density=2, friction=friction)
    ball.vel = lab.vec(5, 0.25)
    before, energy_before = momentum(lab, plank, ball), energy(lab, plank, ball)
    lab.run(45)
    assert abs(plank.spin) > 1
    assert momentum(lab, plank, ball)[:2] == approx(before[:2], abs=1e-3)
    assert momentum(lab, plank, ball)[2] == approx(before[2], rel=0.02)
    kept = energy(lab, plank, ball) / energy_before
    assert kept == approx(1, abs=0.002) if bounce == 1 else kept < 0.9


@pytest.mark.parametrize("half", [0.16, 0.5])
@pytest.mark.parametrize("overhang", [-0.05, 0.05])
def test_a_box_tips_once_its_centre_is_past_the_edge(unit, half, overhang):
    lab = Lab(unit)
    lab.box(-5, -1, 5, 1, kind="static")
    box = lab.box(overhang * half, half, half, half)
    lab.run(180)
    assert box.pos.y < 0 if overhang > 0 else abs(box.angle) < fixed(0.005)


@pytest.mark.parametrize("off", [-1, 1])
def test_a_tall_box_topples_on_a_slope_steeper_than_its_diagonal(unit, off):
    lab, angle = on_slope(unit, math.degrees(math.atan(0.25)) + off, 2.0)
    box = lab.box(-math.sin(angle), math.cos(angle), 0.25, 1, angle=angle, friction=2.0)
    lab.run(240)
    assert float(box.angle) - angle == approx(math.pi / 2 if off > 0 else 0, abs=0.01)


STACKS = {
    "pyramid": [((at - (19 - row) / 2) * 1.125, row + 0.5, 1) for row in range(20) for at in range(20 - row)],
    "tower": [(0, level + 0.5, 1) for level in range(10)],
    "heavy on light": [(0, 0.5, 1), (0, 1.5, 100)],
}


@pytest.mark.parametrize("name", STACKS)
def test_a_stack_stands_without_creeping(unit, name):
    lab = Lab(unit, bodies=211)
    lab.ground()
    boxes = [lab.box(x, y, density=density) for x, y, density in STACKS[name]]
    lab.run(300)
    settled = [box.pos for box in boxes]
    lab.run(700)
    assert max(lab.metres(box.pos.distance_to(was)) for box, was in zip(boxes, settled, strict=True)) < 0.01
    assert lab.metres(boxes[-1].pos) == approx(STACKS[name][-1][:2], abs=0.06)


def test_the_ground_bears_the_weight_of_a_stack(unit):
    lab = Lab(unit)
    ground = lab.ground()
    for level in range(3):
        lab.box(0, level + 0.5, density=2)
    lab.run(120)
    (touch,) = (touch for touch in lab.space.touches if touch.a == ground.handle)
    assert lab.metres(touch.strength) * 60 == approx(6 * G, rel=1e-3)
    assert lab.metres(touch.point) == approx((0, 0), abs=0.005)


def test_a_kinematic_platform_carries_a_box_and_is_not_slowed(unit):
    lab = Lab(unit)
    platform, box = lab.box(0, -0.5, 5, 0.5, kind="kinematic"), lab.box(0, 0.5, density=1000)
    platform.vel = lab.vec(1, 0.5)
    lab.run(120)
    assert lab.metres(platform.pos) == approx((2, 0.5), abs=1e-4)
    assert lab.metres(box.vel) == approx((1, 0.5), abs=1e-3)


def test_an_overlap_is_undone_gently(unit):
    lab = Lab(unit)
    lab.ground()
    box, twins = lab.box(0, 0.1), [lab.ball(5, 0.5), lab.ball(5, 0.5)]
    assert max(lab.track(120, lambda: lab.metres(box.pos.y))) == approx(0.5, abs=0.005)
    assert lab.metres(twins[0].pos.distance_to(twins[1].pos)) > 0.99


def test_a_tower_of_32_pixel_crates_stands_at_a_gravity_of_1000():
    lab = Lab(32, gravity=-1000 / 32)
    lab.ground()
    *_, top = (lab.box(0, level + 0.5) for level in range(10))
    lab.run(1000)
    assert lab.metres(top.pos) == approx((0, 9.5), abs=0.03)


def test_perfect_bounces_keep_their_energy_for_a_minute(unit):
    lab = Lab(unit)
    lab.ground()
    ball = lab.ball(0, 4.5, bounce=1)
    assert max(lab.track(3600, lambda: lab.metres(ball.pos.y))[-120:]) == approx(4.5, rel=0.01)
    lab = Lab(unit, gravity=0)
    lab.chain((-5, -5), (5, -5), (5, 5), (-5, 5), loop=True)
    balls = [lab.ball(at * 1.5 - 3, at - 2, 0.3, bounce=1, friction=0) for at in range(5)]
    for at, ball in enumerate(balls):
        ball.vel = lab.vec(8 * math.cos(at), 8 * math.sin(at))
    before = energy(lab, *balls)
    lab.run(3600)
    assert energy(lab, *balls) == approx(before, rel=0.03)


@pytest.mark.parametrize("half", [(0.25, 1), (1, 0.1)])
def test_a_box_that_lands_flat_bounces_straight_up(unit, half):
    lab = Lab(unit)
    lab.ground()
    box = lab.box(0, 4, *half, bounce=0.5)
    lab.run(240)
    assert (*lab.metres(box.pos), float(box.angle)) == approx((0, half[1], 0), abs=0.005)
