"""The swarm as a Python developer would write it today: dataclasses of floats."""

from collections import defaultdict
from dataclasses import dataclass

RADIUS, REACH, DT = 8, 16, 1 / 60


@dataclass(slots=True)
class Disc:
    x: float
    y: float
    vx: float
    vy: float


def step(discs: list[Disc], side: float) -> None:
    cells = defaultdict(list)
    for disc in discs:
        disc.x += disc.vx * DT
        disc.y += disc.vy * DT
        if (disc.x < RADIUS and disc.vx < 0) or (disc.x > side - RADIUS and disc.vx > 0):
            disc.vx = -disc.vx
        if (disc.y < RADIUS and disc.vy < 0) or (disc.y > side - RADIUS and disc.vy > 0):
            disc.vy = -disc.vy
        cells[int(disc.y // REACH) * 65536 + int(disc.x // REACH)].append(disc)
    impulses = []
    for key, here in cells.items():
        near = here.copy()
        for other in (key + 1, key + 65535, key + 65536, key + 65537):
            if other in cells:
                near += cells[other]
        for at, a in enumerate(here, 1):
            for b in near[at:]:
                gx, gy = b.x - a.x, b.y - a.y
                square = gx * gx + gy * gy
                if 0 < square < REACH * REACH and (approach := (b.vx - a.vx) * gx + (b.vy - a.vy) * gy) < 0:
                    impulses.append((a, b, gx * approach / square, gy * approach / square))
    for a, b, px, py in impulses:
        a.vx, a.vy, b.vx, b.vy = a.vx + px, a.vy + py, b.vx - px, b.vy - py
