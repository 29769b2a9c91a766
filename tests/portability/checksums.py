"""Checks the golden checksums without pytest. `RETICK_RECORD=1` rewrites them.

With `--compiled`, it also fails unless the examples ran as machine code. That needs `RETICK_CACHE` set.
"""

import json
import os
import platform
import sys
from pathlib import Path

import numpy as np
from xxhash import xxh3_64_hexdigest

import retick as rt
from retick import Vec2, characters, geometry3, paths, physics
from retick.testing import golden
from retick.testing.loading import GameName, example_names

GOLDEN = Path(__file__).parents[1] / "golden"
SMALL = {"swarm": ("entities=200",)}
FRAMES = {"duel": 3000, "arena": 900, "armies": 1500, "cards": 3000, "rails": 600, "carball": 600}
PLAYERS = {"cards": 4, "rails": 4}


def numbers():
    """A digest of each function's results, over values of every size, as arrays and as scalars."""
    rng = rt.Random(1)
    wide = rt.FixedArray.from_raw(rng.between(-(1 << 62), 1 << 62, size=2000) >> rng.below(62, size=2000))
    small, unit = rng.uniform(-20, 20, size=2000), rng.uniform(-1, 1, size=2000)
    positive = abs(wide) + rt.Fixed.from_raw(1)
    cases = {
        "generator": (lambda x: x, wide),
        "multiply": (lambda a, b: a * b, wide, unit),
        "divide": (lambda a, b: a / b, small, positive),
        "pow": (lambda a, b: rt.pow(abs(a) + 1, b * 3), small, unit),
        "normalized": (
            lambda a, b: (rt.Vec2 if type(a) is rt.Fixed else rt.Vec2Array)(a, b).normalized().x,
            wide,
            small,
        ),
        **{f.__name__: (f, wide) for f in (rt.sin, rt.cos, rt.tan)},
        **{f.__name__: (f, positive) for f in (rt.sqrt, rt.log)},
        **{f.__name__: (f, unit) for f in (rt.asin, rt.acos)},
        **{f.__name__: (f, wide, wide[::-1]) for f in (rt.atan2, rt.hypot)},
        "exp": (rt.exp, small),
    }
    digests = {}
    for name, (function, *arrays) in cases.items():
        scalars = rt.FixedArray(map(function, *arrays))
        digests[name] = xxh3_64_hexdigest(function(*arrays).raw.tobytes() + scalars.raw.tobytes())
    return digests


def routes():
    """A digest of paths and flow fields on a map with walls and costs, and the length of one path."""
    rng = rt.Random(1)
    walls, costs = (rt.IntArray(rng.below(top, size=1200).raw.reshape(30, 40)) for top in (5, 3))
    tiles, digests = rt.TileMap(walls // 4, rt.Fixed("2.5")), {}
    places = rt.Vec2Array(rng.uniform(0, 100, size=40), rng.uniform(0, 75, size=40))
    for name, options in (("plain", {}), ("costs", {"costs": costs + 1}), ("square", {"diagonal": False})):
        found = [paths.find(tiles, places[at], places[at + 1], **options).tolist() for at in range(10)]
        field = paths.flow(tiles, places[:2], **options)
        found += [field.direction(places).tolist(), field.distance(places).tolist()]
        digests[name] = xxh3_64_hexdigest(repr(found).encode())
        digests[f"{name}: tiles of the first path"] = len(found[0])
    return digests


def walks():
    """Where each shape ends, after a lift, a ramp, a step and a wall, and a digest of its way."""
    ground = physics.Chain(
        Vec2(), [Vec2(*p) for p in ((9, 0), (40, -17), (50, -17), (50, -20), (70, -20), (65, -60))]
    )
    digests = {}
    for kind, *sizes in ((rt.Box, Vec2(3, 5)), (physics.Capsule, Vec2(0, 2), 3)):
        pos, vel, moves = Vec2(0, 15), Vec2(), []
        for frame in range(70):
            rise = Vec2(0, -1) * (frame < 20)
            lift = characters.Platform(rt.Box(Vec2(0, max(20 - frame, 1)), Vec2(9, 1)), rise, one_way=True)
            motion = Vec2(rt.Fixed("1.7") * (frame >= 20), vel.y + rt.Fixed("0.3"))
            moves.append(characters.move(kind(pos, *sizes), motion, ground, lift, step=4))
            pos, vel = moves[-1].pos, moves[-1].motion
        digests[kind.__name__] = xxh3_64_hexdigest(repr(moves).encode())
        digests[f"{kind.__name__} ends at"] = f"{pos.x}, {pos.y}"
    return digests


def bodies():
    """Checksums of a scene with every shape, joint and query, and how many touches began in it."""
    sys.path.append(str(GOLDEN.parent))
    from physicskit import YARD, drive

    world = rt.run(YARD, drive(120))
    return {"checksum": f"{rt.checksum(world):016x}", "touches": world.began, "through the gate": world.goals}


def space():
    """Digests of vectors, rotations, queries and moves in three dimensions, and how many queries hit."""
    rng = rt.Random(1)

    def way(reach):
        return rt.Vec3(*(rng.uniform(-reach, reach) for _ in "xyz"))

    mesh = geometry3.Mesh([at + way(3) for at in (way(6) for _ in range(60)) for _ in "abc"], range(180))
    found = {"vectors": [], "rotations": [], "rays": [], "casts": [], "overlaps": [], "moves": []}
    turn = rt.Quat()
    for _ in range(40):
        motion, large = way(9), rt.Vec3Array([way(10**13), way(1)])
        turn = turn.spun(motion, 60).slerp(rt.Quat.between(way(1), motion), rng.uniform(0, 1))
        capsule, box = geometry3.Capsule(way(6), way(1), 1), geometry3.Box(way(2), rt.Vec3(1, 2, 3), turn)
        found["vectors"] += [*large.length(), *large.normalized(), *large.cross(motion), large[0].length()]
        found["rotations"] += [turn, turn * motion, turn.to_euler()]
        for target in (mesh, box):
            found["rays"].append(geometry3.raycast(capsule.pos, motion, target))
            found["casts"].append(geometry3.cast(capsule, motion, target))
            found["overlaps"].append(geometry3.separation(capsule, target))
        found["moves"].append(characters.move3(capsule, motion / 4, mesh, box, step=1))
    digests = {name: xxh3_64_hexdigest(repr(values).encode()) for name, values in found.items()}
    return digests | {f"{name} that hit": sum(map(bool, found[name])) for name in ("rays", "casts")}


DIGESTS = {"bodies": bodies, "characters": walks, "numbers": numbers, "paths": routes, "space": space}


def example(name, compiled=False):
    """The last state of an example's recorded match, which must keep every checksum."""
    game = GameName(name, SMALL.get(name, ())).load()
    if compiled:
        rt.prepare(game, required=True)
    return golden(game, GOLDEN / f"{name}.replay", players=PLAYERS.get(name), frames=FRAMES.get(name, 1200))


if __name__ == "__main__":
    for name, digests in DIGESTS.items():
        file = GOLDEN / f"{name}.json"
        if os.environ.get("RETICK_RECORD"):
            file.write_text(json.dumps(digests(), indent=2) + "\n")
        if wrong := dict(digests().items() - json.loads(file.read_text()).items()):
            raise SystemExit(f"these {name} give other bits here: {', '.join(wrong)}")
    compiled = "--compiled" in sys.argv
    for name in example_names():
        example(name, compiled)
    if compiled and not list(Path(os.environ["RETICK_CACHE"]).glob("*")):
        raise SystemExit("no machine code was made")
    system = f"{platform.system()} {platform.machine()}"
    style = "compiled" if compiled else "interpreted"
    print(f"same bits, {style}: Python {platform.python_version()}, numpy {np.__version__}, {system}")
