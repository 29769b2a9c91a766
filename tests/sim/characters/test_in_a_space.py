"""A character among rigid bodies, in metres and in pixels. y points up."""

import pytest
from compilekit import really_compiled
from physicskit import UNITS, Lab

import retick as rt
from retick import Fixed, Vec2, characters, physics
from retick.sim.compiler.entry import interpreted

UP = Vec2(0, 1)
pytestmark = pytest.mark.parametrize("unit", UNITS)


class Hero:
    def __init__(self, lab, x, feet, **options):
        self.lab, self.options = lab, {"step": lab.size(0.25), **options}
        self.pos, self.vel = lab.vec(x, feet + 0.9), Vec2()

    def run(self, speed, frames):
        """At this many metres a second."""
        lab, moves = self.lab, []
        for _ in range(frames):
            lab.run()
            shape = physics.Capsule(self.pos, lab.vec(0, 0.6), lab.size(0.3))
            motion = self.vel.with_x(0) + lab.vec(speed / 60, -10 / 3600)
            moves.append(characters.move(shape, motion, lab.space, up=UP, **self.options))
            self.pos, self.vel = moves[-1].pos, moves[-1].motion
        return moves

    def is_at(self, x, feet, within=0.002):
        return self.lab.metres(self.pos) == pytest.approx((x, feet + 0.9), abs=within)


@pytest.mark.parametrize("way", [(0, 2), (3, 0), (-20, -60)])
def test_a_kinematic_body_carries_it(unit, way):
    lab = Lab(unit)
    lift = lab.box(0, -0.1, 1, 0.1, kind="kinematic")
    lift.vel = lab.vec(*way)
    hero = Hero(lab, 0, 0)
    assert all(moved.floor and moved.body == lift.handle for moved in hero.run(0, 60))
    assert hero.is_at(*way)


def test_it_walks_over_tiles_a_turned_box_and_a_step_of_a_chain(unit):
    lab = Lab(unit)
    lab.add(rt.TileMap(rt.IntArray([[1] * 5]), lab.size(1)), kind="static")
    lab.box(3, 0.7, 0.5, 0.5, kind="static", angle=0.6)
    lab.chain((5, 1), (5, 1.2), (7, 1.2), (7, 4))
    hero = Hero(lab, 0.5, 1, max_slope=rt.radians(60))
    moves = hero.run(3, 160)
    assert all(moved.floor for moved in moves) and max(moved.pos.y for moved in moves) > lab.size(2.28)
    assert hero.is_at(6.7, 1.2) and moves[-1].wall


def test_it_passes_sensors_other_layers_its_own_body_and_one_way_chains(unit):
    lab = Lab(unit)
    lab.ground()
    lab.box(1, 1, kind="static", sensor=True)
    lab.box(2, 1, kind="static", layer=2)
    own = lab.box(3, 1, kind="kinematic")
    lab.chain((4, 0), (4, 3), one_way=True)  # solid from +x
    hero = Hero(lab, 0, 0, mask=1, ignore=own.handle)
    hero.run(5, 60)
    assert hero.is_at(5, 0)
    hero.run(-5, 60)
    assert hero.is_at(4.3, 0)


@pytest.mark.parametrize(
    ("mass", "crate_mass", "least", "most"), [(0, 5, 0, 0), (70, 5, 5, 5.6), (70, 9000, 0, 0.05)]
)
def test_it_pushes_a_crate_that_is_light_enough(unit, mass, crate_mass, least, most):
    lab = Lab(unit, sleep=True)
    lab.ground()
    crate = lab.box(1.5, 0.5, density=crate_mass)
    lab.run(90)
    assert crate.asleep
    hero = Hero(lab, 0, 0, mass=mass)
    assert not any(moved.stuck for moved in hero.run(2, 180))
    x = lab.metres(crate.pos.x)
    assert least - 0.001 <= x - 1.5 <= most + 0.001 and hero.is_at(x - 0.8, 0, 0.04)


def test_a_push_is_a_collision_without_bounce(unit):
    lab = Lab(unit, gravity=0)
    ball = lab.ball(1, 0)
    ball.mass = Fixed(10)
    characters.move(rt.Circle(Vec2(), lab.size(0.45)), lab.vec(0.1, 0), lab.space, up=Vec2(), mass=30)
    assert lab.metres(ball.vel) == pytest.approx((6 * 30 / 40, 0), abs=0.001)


@pytest.mark.parametrize("side", [-1, 1])
def test_its_weight_tips_a_seesaw(unit, side):
    lab = Lab(unit)
    plank = lab.box(0, 1, 3, 0.1, density=30)
    lab.space.join(lab.ground(), plank, physics.Revolute(plank.pos), collide=True)
    moves = Hero(lab, 2 * side, 1.1, mass=70).run(0, 150)
    assert sum(moved.body == plank.handle for moved in moves) > 140  # it hops as the plank strikes the ground
    assert float(plank.angle) == pytest.approx(-0.306 * side, abs=0.01)  # its end is on the ground


class Pad(rt.Input):
    dx: int = rt.held(-1, 1)
    jump: bool = rt.tap()


def course(unit, compiled):
    class World(rt.State):
        space: physics.Space = physics.space(bodies=4, unit=unit)
        pos: Vec2
        vel: Vec2
        touched: int

    def setup(world, ctx):
        world.space.gravity = Vec2(0, -10) * unit
        world.space.add(rt.Box(Vec2(0, -1) * unit, Vec2(50, 1) * unit), kind="kinematic").vel = Vec2(unit, 0)
        for x in (-1, 1):
            world.space.add(rt.Circle(Vec2(x, "0.5") * unit, Fixed("0.5") * unit), density=90)
        world.pos = Vec2(0, "0.4") * unit

    def step(world, pads, ctx):
        world.space.step(ctx)
        motion = Vec2(pads[0].dx * 20, 0) * unit / 360 + Vec2(0, world.vel.y - Fixed(unit) / 360)
        moved = characters.move(
            rt.Circle(world.pos, Fixed("0.4") * unit), motion, world.space, up=UP, mass=50
        )
        world.pos, world.vel = moved.pos, moved.motion
        world.touched += moved.wall
        if moved.floor and pads[0].jump:
            world.vel = Vec2(0, unit) / 30

    rules = really_compiled(step) if compiled else step
    return rt.Game("course", state=World, input=Pad, setup=setup, step=rules, max_players=1)


def test_a_compiled_step_and_the_interpreter_agree(unit):
    def played(game):
        timeline = rt.Timeline(game, players=1)
        for frame in range(60):
            timeline.add_input(0, frame, Pad(dx=1 if frame < 25 else -1, jump=frame == 30))
            timeline.advance()
        assert timeline.state.touched > 3
        return rt.checksum(timeline.state)

    assert played(course(unit, True)) == interpreted()(played)(course(unit, False))
