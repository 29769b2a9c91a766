"""Bad input gets a clear error and changes nothing. Whatever is within the limits fits 64 bits."""

import subprocess
import sys

import numpy as np
import pytest
from physicskit import YARD, Lab, drive, fixed

import retick as rt
from retick import Fixed, Vec2, physics
from retick.sim.compiler.entry import interpreted
from retick.sim.machine import Machine

O = Vec2(0, 0)  # noqa: E741
BALL = rt.Circle(O, 1)
HUGE = Fixed.from_raw(-(1 << 63))


def polygon(*points):
    return physics.Polygon(O, [Vec2(*point) for point in points])


REFUSED = [
    ("0.01 metres across", lambda s, a, b: s.add(rt.Circle(O, 0))),
    ("0.01 metres across", lambda s, a, b: s.add(rt.Box(O, Vec2(1, 0)))),
    ("0.01 metres across", lambda s, a, b: s.add(rt.Box(O, Vec2(1, fixed(0.004))))),
    ("negative", lambda s, a, b: s.add(rt.Circle(O, -1))),
    ("within 1,000 metres.*unit=", lambda s, a, b: s.add(rt.Circle(O, 1001))),
    ("within 1,000 metres", lambda s, a, b: s.attach(a, rt.Circle(Vec2(2000, 0), 1))),
    ("32,767", lambda s, a, b: s.add(rt.Box(O, Vec2(40_000, 1)), kind="static")),
    ("32,767", lambda s, a, b: s.add(physics.Chain(O, [O, Vec2(HUGE, 0)]), kind="static")),
    ("1,000,000 metres", lambda s, a, b: s.add(rt.Circle(Vec2(0, HUGE), 1))),
    ("mass must be", lambda s, a, b: s.add(BALL, density=0)),
    ("mass must be", lambda s, a, b: s.add(rt.Circle(O, 900), density=100)),
    ("friction must be", lambda s, a, b: s.add(BALL, friction=-1)),
    ("bounce from 0 to 1", lambda s, a, b: s.add(BALL, bounce=2)),
    ("float", lambda s, a, b: s.add(BALL, friction=0.5)),
    ("32 bits", lambda s, a, b: s.add(BALL, layer=1 << 32)),
    ("kind is", lambda s, a, b: s.add(BALL, kind="fixed")),
    ("a shape is", lambda s, a, b: s.add((1, 2))),
    ("one Vec2", lambda s, a, b: s.add(rt.Circle((1, 2), 1))),
    ("one Vec2", lambda s, a, b: s.add(physics.Polygon(O, [(0, 0), (1, 0), (0, 1)]))),
    ("at least 3", lambda s, a, b: s.add(polygon((0, 0), (1, 0)))),
    ("one line", lambda s, a, b: s.add(polygon((0, 0), (1, 0), (2, 0)))),
    ("convex", lambda s, a, b: s.add(polygon((0, 0), (4, 0), (1, 1), (0, 4)))),
    ("convex", lambda s, a, b: s.add(polygon((0, 0), (4, 4), (4, 0), (0, 4)))),
    ("at most 8", lambda s, a, b: s.add(polygon(*((x, x * x) for x in range(9))))),
    ("at least 2", lambda s, a, b: s.add(physics.Chain(O, [O, O]), kind="static")),
    ("has no mass", lambda s, a, b: s.add(physics.Chain(O, [O, Vec2(1, 0)]))),
    (
        "cannot be a sensor",
        lambda s, a, b: s.add(rt.TileMap(rt.IntArray([[1]]), 1), kind="static", sensor=True),
    ),
    ("shapes=", lambda s, a, b: s.add(physics.Chain(O, [Vec2(x, 0) for x in range(999)]), kind="static")),
    ("two different", lambda s, a, b: s.join(a, a, physics.Weld(O))),
    ("a joint is", lambda s, a, b: s.join(a, b, O)),
    ("axis", lambda s, a, b: s.join(a, b, physics.Wheel(O, O))),
    ("lower limit", lambda s, a, b: s.join(a, b, physics.Revolute(O), limits=(1, 0))),
    ("motor_force", lambda s, a, b: s.join(a, b, physics.Revolute(O), motor_force=-1)),
    ("anchor", lambda s, a, b: s.join(a, b, physics.Revolute(Vec2(5000, 0)))),
    ("not in this space", lambda s, a, b: s.join(a, rt.NO_HANDLE, physics.Weld(O))),
    ("or its handle", lambda s, a, b: s.remove(None)),
    ("shorter than 32,768", lambda s, a, b: s.raycast(O, Vec2(40_000, 0))),
    ("convex shape", lambda s, a, b: s.overlapping(physics.Chain(O, [O, Vec2(1, 0)]))),
]


@pytest.mark.parametrize(("words", "call"), REFUSED, ids=[words for words, _ in REFUSED])
def test_a_bad_call_is_refused_and_changes_nothing(words, call):
    lab = Lab()
    a, b = lab.ball(0, 0), lab.ball(3, 0)
    before = lab.machine.save()
    with pytest.raises((ValueError, TypeError, rt.RetickError), match=words) as fast:
        call(lab.space, a, b)
    with interpreted(), pytest.raises(fast.type) as slow:
        call(lab.space, a, b)
    assert str(fast.value) == str(slow.value) and lab.machine.save() == before


@pytest.mark.parametrize(
    ("field", "value", "words"),
    [
        ("vel", Vec2(1001, 0), "1,000 metres a second"),
        ("spin", HUGE, "spin within"),
        ("pos", Vec2(0, 2_000_000), "1,000,000 metres"),
        ("mass", 0, "mass must be"),
        ("damping", -1, "damping"),
        ("gravity_scale", HUGE, "gravity_scale"),
    ],
)
def test_a_field_past_its_limit_stops_the_next_step_and_names_the_body(field, value, words):
    lab = Lab()
    ball = lab.ball(0, 0)
    setattr(ball, field, value)
    with pytest.raises(ValueError, match=rf"the body Handle\({int(ball.handle)}\): .*{words}"):
        lab.run()


def test_what_the_engine_itself_speeds_up_stops_at_the_limits():
    lab = Lab(gravity=-10_000)
    falling, struck = lab.ball(0, -999_000), lab.ball(9, 0, 0.01)
    struck.apply_impulse(Vec2(10**6, 0), struck.pos + Vec2(0, 1))
    assert (struck.vel, struck.spin) == (Vec2(1000, 0), -400)
    lab.run(90)
    assert falling.pos == Vec2(0, -1_000_000) and -1000 <= falling.vel.y < -999


def test_polygons_as_people_write_them():
    lab = Lab()
    square = [(0, 0), (2, 0), (2, 2), (0, 2)]
    for points in (square, square[::-1], [*square, square[0]], [(0, 0), (1, 0), (1, 0), *square[1:]]):
        assert lab.add(polygon(*points)).mass == 4
    assert lab.add(physics.Polygon(O, rt.Vec2Array([0, 2, 0], [0, 0, 2]))).mass == 2


def test_declarations_and_full_spaces():
    for options in ({"bodies": 0}, {"unit": 2000}, {"unit": 1.5}, {"sleep": "no"}, {"contacts": -1}):
        with pytest.raises((TypeError, ValueError), match=next(iter(options))):
            physics.space(**options)
    with pytest.raises(TypeError, match="needs a type"):
        type(rt.State)("World", (rt.State,), {"space": physics.space()})
    lab = Lab(bodies=2, joints=0)
    a, b = lab.ball(0, 0), lab.ball(3, 0)
    with pytest.raises(rt.PoolFull, match=r"full at 2 bodies.*space\(bodies="):
        lab.ball(6, 0)
    with pytest.raises(rt.PoolFull, match="joints="):
        lab.space.join(a, b, physics.Weld(O))


def brawl(seed, unit):
    """The smallest, largest, lightest, heaviest and fastest bodies, thrown together and joined."""
    rng, lab = np.random.default_rng(seed), Lab(unit, gravity=-100, bodies=8)
    far = rng.choice([0, 990_000])
    largest = min(500, 20_000 / unit)
    bodies = [lab.box(far, -2, largest, 1, kind="static")]
    for _ in range(6):
        x, y = rng.uniform(-2, 2, 2)
        wide, high = rng.choice([0.006, 0.5, largest], 2)
        density = min(1, 100 / wide / max(wide, high))
        if rng.integers(2):
            body = lab.box(far + x, y, wide, high, angle=x, bounce=1, density=density, friction=1000)
        else:
            body = lab.ball(far + x, y, wide, density=density)
        body.mass = fixed(rng.choice([0.0001, 1, 10**7]))
        body.vel, body.spin = lab.vec(*rng.choice([-1000, 0, 1000], 2)), fixed(rng.choice([-400, 0, 400]))
        at = lab.vec(far + rng.choice([0, largest]), 0)
        kinds = (
            physics.Weld(at),
            physics.Wheel(at, Vec2(1, 1)),
            physics.Distance(at, body.pos),
            physics.Revolute(at),
        )
        if rng.integers(2):
            options = {"hertz": int(rng.choice([0, 1000])), "motor_force": int(rng.choice([0, 10**12]))}
            lab.space.join(bodies[-1], body, kinds[rng.integers(4)], motor_speed=400, **options)
        bodies.append(body)
    lab.run(6)
    return lab.machine.save()


@pytest.mark.parametrize("seed", range(12))
def test_extremes_overflow_nothing(seed):
    """Machine code would wrap where the interpreter raises or goes on with more bits."""
    unit = (1, 100, 1023)[seed % 3]
    with interpreted():
        expected = brawl(seed, unit)
    assert brawl(seed, unit) == expected


def test_a_state_of_nonsense_is_refused_or_raises_but_never_crashes_the_machine_code():
    good = np.frombuffer(rt.run(YARD, drive(60))._arena.save(), np.uint8)
    machine, rng, stepped = Machine.start(YARD, 1, 0), np.random.default_rng(1), 0
    used = np.flatnonzero(good[: len(good) // 8 * 8].view(np.int64))
    for _ in range(600):
        bad = good.copy()
        bad[: len(bad) // 8 * 8].view(np.int64)[rng.choice(used, 3)] = rng.choice(
            [-(1 << 63), -1, 0, 4098, 1 << 62], 3
        )
        try:
            machine.validate(bad.tobytes())
            machine.load(bad.tobytes())
            machine.world.space.step(machine.context)
            machine.world.space.raycast_all(Vec2(-20, 1), Vec2(20, 1))
            stepped += 1
        except (ValueError, ArithmeticError, rt.PoolFull):
            continue
    assert stepped > 150


def test_without_the_jit_extra_a_live_peer_says_why_it_will_be_slow():
    program = (
        "import sys; sys.modules['llvmlite'] = None; sys.path.insert(0, 'tests')\n"
        "import retick as rt, physicskit\n"
        "with rt.local(physicskit.YARD, players=1) as peer: peer.update(physicskit.Pad())"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True)
    assert done.stderr.count("llvmlite is not installed, so retick.physics is interpreted") == 1
    assert "will not keep up" in done.stderr and "install retick's jit extra" in done.stderr
