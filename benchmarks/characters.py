"""One move of a character that walks up a ramp on a tile map, in each of the three ways to call it."""

from time import process_time

import retick as rt
from retick import Vec2, characters, physics
from retick.sim.compiler.entry import interpreted

from .timing import medians, row, shown

LEVEL = rt.TileMap(rt.IntArray([[0] * 7 + [1], [0] * 7 + [1], [0] * 4 + [1] * 4, [1] * 8]), 16)
RAMP = physics.Polygon(Vec2(64, 48), (Vec2(-32, 0), Vec2(0, 0), Vec2(0, -16)))
MOVES = 40


def walk() -> Vec2:
    pos = Vec2(8, 40)
    for _ in range(MOVES):
        pos = characters.move(physics.Capsule(pos, Vec2(0, 4), 4), Vec2(2, 1), LEVEL, RAMP, step=3).pos
    return pos


def walking() -> None:
    cases = {
        "from a compiled step": rt.compiled(walk),
        "from an interpreted step": walk,
        "without the `jit` extra": interpreted()(walk),
    }
    assert {case() for case in cases.values()} == {walk()} and walk().y == 24
    for name, seconds in medians(cases, rounds=9, clock=process_time).items():
        row(f"a character's move on tiles and a ramp, {name}", shown(seconds / MOVES))
