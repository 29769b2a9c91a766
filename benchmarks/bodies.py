"""Rigid bodies beside pymunk and Box2D 3, which `make bench` installs.

Every scene is in metres, with gravity 10, 60 frames a second, density 1, friction 0.6, no bounce and one
thread. Sleep is off unless it is what is measured. Times are CPU time, after the scene has settled.
"""

import os
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping
from statistics import median
from time import process_time
from typing import Any, NamedTuple

import numpy as np

import retick as rt
from retick import Fixed, Vec2, physics
from retick.sim.machine import Machine
from retick.sim.schema.inputs import NEUTRAL

from .network import Pad
from .timing import ratio, row, shown

GRAVITY, FRICTION, FPS = 10, 0.6, 60
SETTLING_FRAMES, DEPTH = 240, 8


class Thing(NamedTuple):
    pos: tuple[float, float]
    half: tuple[float, ...]  # one number is a radius
    static: bool = False
    density: int = 1


GROUND = Thing((0, -1), (100, 1), static=True)


def pyramid(rows: int) -> list[Thing]:
    """Unit boxes, 1.125 apart within a row."""
    places = [((at - (rows - r - 1) / 2) * 1.125, r + 0.5) for r in range(rows) for at in range(rows - r)]
    return [GROUND, *(Thing(place, (0.5, 0.5)) for place in places)]


def circles(count: int) -> list[Thing]:
    """Staggered rows of 32, which fall into a bin 40 wide."""
    things = [GROUND, *(Thing((x, 50), (1, 50), static=True) for x in (-21, 21))]
    for at in range(count):
        level, column = divmod(at, 32)
        stagger = 0.25 if level % 2 else -0.25
        things.append(Thing(((column - 15.5) * 1.125 + stagger, 1 + level * 1.125), (0.5,)))
    return things


SCENES = {"210 boxes": pyramid(20), "820 boxes": pyramid(40), "1,000 circles": circles(1000)}
STACKS = {
    "a pyramid of 20 rows": pyramid(20),
    "a tower of 10": [GROUND, *(Thing((0, level + 0.5), (0.5, 0.5)) for level in range(10))],
    "a mass ratio of 100": [GROUND, Thing((0, 0.5), (0.5, 0.5)), Thing((0, 1.5), (0.5, 0.5), density=100)],
}


def _vector(x: float, y: float) -> Vec2:
    return Vec2(Fixed(str(x)), Fixed(str(y)))


def game(scene: list[Thing], sleep: bool = False) -> rt.Game:
    class World(rt.State):
        space: physics.Space = physics.space(bodies=len(scene), sleep=sleep)

    def setup(world: World, ctx: rt.Context) -> None:
        world.space.gravity = Vec2(0, -GRAVITY)
        for thing in scene:
            pos, half = _vector(*thing.pos), _vector(thing.half[0], thing.half[-1])
            shape = rt.Circle(pos, half.x) if len(thing.half) == 1 else rt.Box(pos, half)
            world.space.add(shape, kind="static" if thing.static else "dynamic", density=thing.density)

    return rt.Game("bodies", state=World, input=Pad, setup=setup, step=lambda w, pads, ctx: w.space.step(ctx))


class Retick:
    """A whole frame of a game whose step is interpreted."""

    def __init__(self, scene: list[Thing], sleep: bool = False) -> None:
        self._machine = Machine.start(game(scene, sleep), 1, 0)
        self.save, self.restore = self._machine.save, self._machine.load
        self.space = self._machine.world.space

    def step(self) -> None:
        self._machine.step(0, (NEUTRAL,))

    def positions(self) -> Any:
        return self.space.bodies.col(physics.Body.pos).to_float()


class Pymunk:
    """10 iterations. A save is a pickle, which is also how it copies a space."""

    def __init__(self, scene: list[Thing]) -> None:
        import pymunk

        self._space = pymunk.Space()
        self._space.gravity = 0, -GRAVITY
        self._space.collision_slop = 0.005
        for pos, half, static, density in scene:
            body = pymunk.Body(body_type=pymunk.Body.STATIC if static else pymunk.Body.DYNAMIC)
            body.position = pos
            if len(half) == 1:
                shape = pymunk.Circle(body, half[0])
            else:
                shape = pymunk.Poly.create_box(body, (2 * half[0], 2 * half[1]))
            shape.density = density
            shape.friction = FRICTION**0.5  # pymunk multiplies the two frictions
            self._space.add(body, shape)

    def step(self) -> None:
        self._space.step(1 / FPS)

    def save(self) -> bytes:
        return pickle.dumps(self._space, pickle.HIGHEST_PROTOCOL)

    def restore(self, saved: bytes) -> None:
        self._space = pickle.loads(saved)

    def positions(self) -> Any:
        return np.array([tuple(body.position) for body in self._space.bodies])


class Box2D:
    """Version 3, with 4 substeps and without its guard against tunnelling. It cannot save its state."""

    def __init__(self, scene: list[Thing]) -> None:
        import pyb2d3 as b2

        self._world = world = b2.World(gravity=(0, -GRAVITY))
        world.sleeping_enabled = world.continuous_enabled = False
        for pos, half, static, density in scene:
            material = b2.shape_def(density=density, material=b2.surface_material(friction=FRICTION))
            body = (world.create_static_body if static else world.create_dynamic_body)(position=pos)
            body.create_shape(material, b2.circle(radius=half[0]) if len(half) == 1 else b2.box(*half))

    def step(self) -> None:
        self._world.step(1 / FPS, 4)


def _run(engine: Any, frames: int) -> Any:
    for _ in range(frames):
        engine.step()
    return engine


def _cpu_medians(cases: Mapping[str, Callable[[], object]], rounds: int, burst: int = 1) -> list[float]:
    samples: dict[str, list[float]] = {name: [] for name in cases}
    for _ in range(rounds):
        for name, case in cases.items():
            start = process_time()
            for _ in range(burst):
                case()
            samples[name].append((process_time() - start) / burst)
    return [median(times) for times in samples.values()]


def _rollback(engine: Any) -> Callable[[], None]:
    saved = engine.save()

    def roll_back() -> None:
        engine.restore(saved)
        for _ in range(DEPTH):
            engine.step()
            engine.save()

    return roll_back


def _drift(engine: Any) -> float:
    """How far a space that is restored while things still move ends from the original, a second later."""
    saved = _run(engine, FPS).save()
    first = _run(engine, FPS).positions()
    engine.restore(saved)
    return float(abs(_run(engine, FPS).positions() - first).max())


def steps() -> None:
    for title, scene in SCENES.items():
        engines = {kind.__name__: _run(kind(scene), SETTLING_FRAMES) for kind in (Retick, Pymunk, Box2D)}
        ours, pymunk, box2d = _cpu_medians({name: e.step for name, e in engines.items()}, 21, burst=10)
        ratio(f"a step of {title}, against pymunk", ours, pymunk, 1.25)
        row("the same against Box2D 3", f"{ours / box2d:.2f}× ({shown(box2d)})")


def rollbacks() -> None:
    for title, scene in SCENES.items():
        engines = {kind.__name__: kind(scene) for kind in (Retick, Pymunk)}
        exact, drift = (_drift(engine) for engine in engines.values())
        cases = {name: _rollback(_run(engine, SETTLING_FRAMES - 2 * FPS)) for name, engine in engines.items()}
        ours, theirs = _cpu_medians(cases, 3)
        times = f"{theirs / ours:.0f}× faster ({shown(ours)} against {shown(theirs)})"
        bits = f"{'other' if exact else 'the same'} bits, where pymunk is {drift:.1g} m off"
        met = theirs / ours >= 100 and not exact
        row(f"a restore, 8 steps and 8 saves of {title}, against pymunk", f"{times}; {bits}", "≥ 100×", met)


def rest() -> None:
    for title, scene in STACKS.items():
        engine = _run(Retick(scene), 300)
        settled = engine.positions()
        creep = max(np.hypot(*(_run(engine, 1).positions() - settled).T).max() for _ in range(700))
        row(f"creep of {title} over frames 300 to 1,000", f"{creep:.5f} box widths", "< 0.01", creep < 0.01)
    awake, asleep = (_run(Retick(circles(1000), sleep), 2000) for sleep in (False, True))
    beside = _run(Retick([*circles(1000), Thing((50, 0.5), (0.5,))], True), 2000)
    *_, roller = beside.space.bodies
    roller.vel = Vec2(1, 0)
    times = _cpu_medians({"awake": awake.step, "asleep": asleep.step, "beside": beside.step}, 21, burst=10)
    if any(sum(body.asleep for body in engine.space.bodies) != 1000 for engine in (asleep, beside)):
        raise SystemExit("the pile did not fall asleep")
    ratio("a step of 1,000 sleeping circles, against the same awake", times[1], times[0], 0.1)
    row("the same with one body awake beside them", f"{times[2] / times[0]:.2f}× ({shown(times[2])})")


def costs() -> None:
    engine = _run(Retick(circles(1000)), SETTLING_FRAMES)
    (ray,) = _cpu_medians({"ray": lambda: engine.space.raycast(Vec2(0, 40), Vec2(3, 0))}, 21, burst=10)
    row("a ray into 1,000 circles, called from the interpreter", shown(ray))
    row("the state of a space for 1,000 bodies", f"{len(engine.save()) / 1e6:.1f} MB")
    program = (
        "import time, retick as rt; from benchmarks.bodies import game, pyramid\n"
        "start = time.process_time(); rt.Timeline(game(pyramid(2)), players=1)\n"
        "print(time.process_time() - start)"
    )
    with tempfile.TemporaryDirectory() as cache:
        for title in ("with an empty cache", "from the cache"):
            took = subprocess.check_output(
                [sys.executable, "-c", program], env=os.environ | {"RETICK_CACHE": cache}
            )
            row(f"preparing the engine {title}", shown(float(took)))


def everything() -> None:
    for measure in (steps, rollbacks, rest, costs):
        measure()
