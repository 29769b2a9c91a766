"""Three dimensions: rays against meshes, a quaternion's drift, and the character mover."""

from time import process_time

import mpmath
import numpy as np

import retick as rt
from retick import Fixed, Quat, Vec3, characters, geometry3
from retick.examples import rails
from retick.examples.levels import yard
from retick.sim.compiler.entry import interpreted

from .timing import medians, ratio, row, shown

RAYS = 2000


def hills(wide: int, deep: int) -> geometry3.Mesh:
    """The same 200 by 200 of rolling ground, as this many squares of two triangles."""
    x, z = np.meshgrid(np.linspace(-100, 100, wide + 1), np.linspace(-100, 100, deep + 1))
    vertices = np.stack((x, 6 * np.sin(x / 13) * np.cos(z / 17), z), axis=-1).reshape(-1, 3)
    first = np.arange(x.size).reshape(x.shape)[:-1, :-1].reshape(-1, 1)
    halves = [first + offsets for offsets in ((0, wide + 1, 1), (1, wide + 1, wide + 2))]
    return geometry3.Mesh(vertices, np.concatenate(halves))


@rt.compiled
def hits(mesh: geometry3.Mesh, starts: rt.Vec3Array, ends: rt.Vec3Array) -> int:
    return sum(1 for at in range(len(starts)) if geometry3.raycast(starts[at], ends[at], mesh))


def rays() -> None:
    rng = rt.Random(1)
    small, large = hills(25, 10), hills(250, 100)

    def places(height: int) -> rt.Vec3Array:
        return rt.Vec3Array(rng.uniform(-100, 100, size=RAYS), height, rng.uniform(-100, 100, size=RAYS))

    for kind, starts, ends in (("down to", places(40), places(-20)), ("low over", places(5), places(3))):
        cases = {
            "small": lambda starts=starts, ends=ends: hits(small, starts, ends),
            "large": lambda starts=starts, ends=ends: hits(large, starts, ends),
        }
        times = medians(cases, clock=process_time)
        measure = f"a ray {kind} hills of 50,000 triangles against 500 ({cases['large']() / RAYS:.0%} hit)"
        ratio(measure, times["large"] / RAYS, times["small"] / RAYS, 3)
    start, end = Vec3(0, 40, 0), Vec3(50, -20, 30)
    one = medians({"ray": lambda: geometry3.raycast(start, end, large)}, burst=50, clock=process_time)
    row("a ray against the larger mesh, from an interpreted step", shown(one["ray"]))
    row("building that mesh", shown(medians({"": lambda: hills(250, 100)}, rounds=5, clock=process_time)[""]))


@rt.compiled
def spun_for_a_minute(spin: Vec3) -> Quat:
    turn = Quat()
    for _ in range(3600):
        turn = turn.spun(spin, 60)
    return turn


def degrees_off(spin: Vec3) -> float:
    with mpmath.workdps(40):
        axis = mpmath.matrix(spin.to_float())
        half_angle = 30 * mpmath.norm(axis)
        exact = mpmath.matrix([mpmath.cos(half_angle), *(axis * mpmath.sin(half_angle) / mpmath.norm(axis))])
        found = mpmath.matrix(spun_for_a_minute(spin).to_float())
        chord = min(mpmath.norm(found - exact), mpmath.norm(found + exact))
        return float(mpmath.degrees(4 * mpmath.asin(chord / 2)))


def turning() -> None:
    axes = Vec3(0, 1, 0), Vec3(1, -2, 3).normalized(), Vec3(-5, 4, 1).normalized()
    rates = map(Fixed.from_float, np.geomspace(0.01, 10, 31))
    worst = max(degrees_off(axis * rate) for rate in rates for axis in axes)
    measure = "a quaternion turned for a minute at 0.01 to 10 rad/s, against mpmath, the worst of 93"
    row(measure, f"{worst:.6f}°", "≤ 0.01°", worst <= 0.01)


def walk(start: Vec3, frames: int) -> Vec3:
    pos = start + rails.CENTRE
    for _ in range(frames):
        motion = Vec3(0, -rails.GRAVITY, -rails.SPEED)
        pos = characters.move3(rails.body(pos), motion, yard.MESH, step=rails.STEP_HEIGHT).pos
    return pos


def walking() -> None:
    fast = rt.compiled(walk)
    for name, start in (("on level ground", Vec3(-12, 0, 15)), ("up stairs", Vec3(16, 0, -4))):

        def slow(start: Vec3 = start) -> None:
            with interpreted():
                walk(start, 50)

        cases = {"fast": lambda s=start: fast(s, 50), "plain": lambda s=start: walk(s, 50), "slow": slow}
        times = [shown(time / 50) for time in medians(cases, rounds=7, clock=process_time).values()]
        row(
            f"a character's move {name}: compiled, from an interpreted step, and without `jit`",
            ", ".join(times),
        )
