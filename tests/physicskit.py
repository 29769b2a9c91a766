"""A space to experiment on, in metres or in pixels, and a game that uses all of the engine."""

from functools import cache

import retick as rt
from retick import Fixed, Vec2, physics
from retick.sim.machine import Machine
from retick.sim.schema.inputs import NEUTRAL

METRES, PIXELS = 1, 100
UNITS = METRES, PIXELS


class Pad(rt.Input):
    throttle: int = rt.held(-1, 1)
    fire: bool = rt.tap()


def fixed(value):
    return Fixed.from_raw(round(value * 65536))


def just_step(world, pads, ctx):
    world.space.step(ctx)


@cache
def _empty_game(fps, **options):
    class World(rt.State):
        space: physics.Space = physics.space(**options)

    return rt.Game("lab", state=World, input=Pad, step=just_step, fps=fps)


class Lab:
    """Takes and gives metres as floats, whatever the space's unit."""

    def __init__(self, unit=METRES, gravity=-10, fps=60, **options):
        self.unit, self.frame = unit, 0
        self.machine = Machine.start(_empty_game(fps, unit=unit, **{"sleep": False, **options}), 1, 0)
        self.space = self.machine.world.space
        self.space.gravity = self.vec(0, gravity)

    def size(self, metres):
        return fixed(metres * self.unit)

    def vec(self, x, y):
        return Vec2(self.size(x), self.size(y))

    def metres(self, value):
        if isinstance(value, Vec2):
            return float(value.x) / self.unit, float(value.y) / self.unit
        return float(value) / self.unit

    def add(self, shape, **options):
        exact = {name: fixed(value) if isinstance(value, float) else value for name, value in options.items()}
        return self.space.add(shape, **exact)

    def ball(self, x, y, radius=0.5, **options):
        return self.add(rt.Circle(self.vec(x, y), self.size(radius)), **options)

    def box(self, x, y, half_x=0.5, half_y=0.5, **options):
        return self.add(rt.Box(self.vec(x, y), self.vec(half_x, half_y)), **options)

    def ground(self, **options):
        return self.box(0, -1, 100, 1, kind="static", **options)

    def chain(self, *points, loop=False, one_way=False, **options):
        shape = physics.Chain(Vec2(0, 0), [self.vec(*point) for point in points], loop, one_way)
        return self.add(shape, kind="static", **options)

    def run(self, frames=1):
        for _ in range(frames):
            self.machine.step(self.frame, (NEUTRAL,))
            self.frame += 1

    def track(self, frames, read):
        """What `read` gives after each of some more frames."""
        values = []
        for _ in range(frames):
            self.run()
            values.append(read())
        return values


class Yard(rt.State):
    space: physics.Space = physics.space(bodies=32, shapes=80, joints=10)
    motor: rt.Handle[physics.Joint]
    car: rt.Handle[physics.Body]
    shots: rt.List[rt.Handle[physics.Body]] = rt.many(4)
    began: int
    ended: int
    goals: int
    hardest: Fixed
    clearance: Fixed
    near: int


HALF = Fixed("0.5")
TILES = rt.TileMap(rt.IntArray([[1, 1, 1, 1], [0, 0, 1, 1], [0, 0, 0, 1]]), 1)
HILLS = Vec2(-14, 8), Vec2(-12, 0), Vec2(-4, 0), Vec2(0, -HALF), Vec2(4, 0), Vec2(12, 0), Vec2(12, 9)


def build_yard(world, ctx):
    space = world.space
    space.gravity = Vec2(0, -10)
    ground = space.add(physics.Chain(Vec2(0, 0), HILLS), kind="static")
    space.attach(ground, rt.Box(Vec2(7, 2), Vec2(HALF, 2)), sensor=True)
    space.add(TILES, kind=" Static").pos = Vec2(8, 0)
    car = space.add(physics.Capsule(Vec2(-8, 1), Vec2(1, 0), Fixed("0.25")), density=4)
    space.attach(car, physics.Polygon(Vec2(0, HALF), (Vec2(-HALF, -HALF), Vec2(HALF, -HALF), Vec2(0, 0))))
    world.car = car.handle
    for x in (-9, -7):
        wheel = space.add(rt.Circle(Vec2(x, HALF), HALF), friction=1)
        axle = physics.Wheel(wheel.pos, Vec2(0, 1))
        world.motor = space.join(
            car, wheel, axle, hertz=6, damping=1, limits=(-HALF, HALF), motor_force=30
        ).handle
    for level in range(2):
        space.add(rt.Box(Vec2(5, level + HALF), Vec2(HALF, HALF)))
    arm = space.add(rt.Box(Vec2(1, 5), Vec2(1, Fixed("0.1"))))
    space.join(ground, arm, physics.Revolute(Vec2(0, 5)), limits=(-2, 1))
    hand = space.add(rt.Circle(Vec2(2, 5), Fixed("0.25")))
    space.join(arm, hand, physics.Weld(hand.pos))
    lift = space.add(rt.Box(Vec2(-3, 5), Vec2(HALF, HALF)))
    space.join(ground, lift, physics.Prismatic(lift.pos, Vec2(1, 1)), hertz=1)
    bob = space.add(rt.Circle(Vec2(-5, 5), Fixed("0.25")))
    space.join(lift, bob, physics.Distance(lift.pos, bob.pos))
    space.add(rt.Box(Vec2(9, 6), Vec2(1, Fixed("0.1"))), kind="kinematic").spin = Fixed(2)


def play_yard(world, pads, ctx):
    space = world.space
    car = space.get(world.car)
    space.joints.get(world.motor).motor_speed = Fixed(-10 * pads[0].throttle)
    for pad in pads:
        if pad.fire:
            if len(world.shots) == 4:
                space.remove(world.shots.pop(0))
            ball = space.add(rt.Circle(car.to_world(Vec2(0, 1)), Fixed("0.2")), bounce=HALF)
            ball.apply_impulse(Vec2(4, ctx.rng.uniform(0, 1)), ball.pos + Vec2(0, Fixed("0.05")))
            world.shots.append(ball.handle)
    space.step(ctx)
    for touch in space.began:
        world.began += 1
        world.goals += touch.sensor
        world.hardest = max(world.hardest, touch.strength)
    world.ended += len(space.ended)
    below = space.raycast(car.pos, car.pos - Vec2(0, 5), ignore=world.car)
    ahead = space.cast(rt.Circle(car.pos, HALF), Vec2(30, 0), ignore=world.car)
    world.clearance = (below.distance if below else Fixed(0)) + (ahead.fraction if ahead else Fixed(0))
    world.near = len(space.overlapping(rt.Box(car.pos, Vec2(3, 3))))


def yard(step=play_yard, setup=build_yard):
    return rt.Game("yard", state=Yard, input=Pad, step=step, setup=setup, max_players=3)


def drive(frames):
    """Inputs for one seat that knock the yard about."""
    return [[Pad(throttle=1, fire=frame % 25 == 3)] for frame in range(frames)]


YARD = yard()
