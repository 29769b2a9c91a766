"""Swarm: discs that bounce off the walls and each other. Each player steers one.

The step is written by rows and by columns. Both, and the rows compiled, give the same bits. With a
focus, each moves only the discs inside it.
"""

import math

import retick as rt
from retick import Fixed, Vec2

RADIUS = 8
TOP_SPEED = 100  # units a second, on each axis, at the start and under steering
THRUST = 5
DT = Fixed("1/60")
MAX_PLAYERS = 8


class Pad(rt.Input):
    dx: int = rt.held(-1, 1)
    dy: int = rt.held(-1, 1)


class Disc(rt.Record):
    pos: Vec2
    vel: Vec2


class World(rt.State):
    side: int
    collisions: int
    discs: rt.Table[Disc] = rt.table(1000)


def setup(world: World, ctx: rt.Context) -> None:
    count = len(world.discs)
    world.side = 16 * math.isqrt(4 * count)
    pos = world.discs.col(Disc.pos)
    vel = world.discs.col(Disc.vel)
    for axis in (pos.x, pos.y):
        axis[:] = ctx.rng.uniform(RADIUS, world.side - RADIUS, size=count)
    for axis in (vel.x, vel.y):
        axis[:] = ctx.rng.uniform(-TOP_SPEED, TOP_SPEED, size=count)


def steer(world: World, pads: rt.Inputs[Pad], ctx: rt.Context) -> None:
    for seat in ctx.present:
        if seat < len(world.discs):
            disc = world.discs[seat]
            pad = pads[seat]
            vel = disc.vel + Vec2(pad.dx, pad.dy) * THRUST
            disc.vel = Vec2(rt.clamp(vel.x, -TOP_SPEED, TOP_SPEED), rt.clamp(vel.y, -TOP_SPEED, TOP_SPEED))


def move_columns(world: World, pos: rt.Vec2Array, vel: rt.Vec2Array) -> None:
    pos += vel * DT
    for place, speed in ((pos.x, vel.x), (pos.y, vel.y)):
        leaving = ((place < RADIUS) & (speed < 0)) | ((place > world.side - RADIUS) & (speed > 0))
        speed[leaving] = -speed[leaving]

    a, b = rt.Grid(pos, 2 * RADIUS).pairs()
    gap = pos[b] - pos[a]
    approach = (vel[b] - vel[a]).dot(gap)
    square = gap.length_squared()
    hit = (approach < 0) & (square > 0)
    impulse = gap[hit] * (approach[hit] / square[hit])
    vel.add_at(a[hit], impulse)
    vel.add_at(b[hit], -impulse)
    world.collisions += len(impulse)


def step_columns(world: World, pads: rt.Inputs[Pad], ctx: rt.Context) -> None:
    """Every disc at once, through numpy."""
    steer(world, pads, ctx)
    pos = world.discs.col(Disc.pos)
    vel = world.discs.col(Disc.vel)
    if ctx.focus is None:
        move_columns(world, pos, vel)
    else:
        near = rt.within(pos, ctx.focus)
        places = pos[near]
        speeds = vel[near]
        move_columns(world, places, speeds)
        pos[near] = places
        vel[near] = speeds


def bounce(place: Fixed, speed: Fixed, side: int) -> Fixed:
    leaving = (place < RADIUS and speed < 0) or (place > side - RADIUS and speed > 0)
    return -speed if leaving else speed


def fly(disc: Disc, side: int) -> None:
    vel = disc.vel
    disc.pos = pos = disc.pos + vel * DT
    disc.vel = Vec2(bounce(pos.x, vel.x, side), bounce(pos.y, vel.y, side))


def collide(world: World, rows: range | rt.IntArray, pos: rt.Vec2Array, vel: rt.Vec2Array) -> None:
    """`pos` and `vel` are those of these rows. `vel` is a copy, so all collisions act at once."""
    first, second = rt.Grid(pos, 2 * RADIUS).pairs()
    for a, b in zip(first, second, strict=True):
        gap = pos[b] - pos[a]
        approach = (vel[b] - vel[a]).dot(gap)
        square = gap.length_squared()
        if approach < 0 and square > 0:
            impulse = gap * (approach / square)
            world.discs[rows[a]].vel += impulse
            world.discs[rows[b]].vel -= impulse
            world.collisions += 1


def step_rows(world: World, pads: rt.Inputs[Pad], ctx: rt.Context) -> None:
    """One disc at a time, in plain Python."""
    steer(world, pads, ctx)
    discs = world.discs
    side = world.side
    pos = discs.col(Disc.pos)
    vel = discs.col(Disc.vel)
    if ctx.focus is None:
        for disc in discs:
            fly(disc, side)
        collide(world, range(len(discs)), pos, vel.copy())
    else:
        near = rt.within(pos, ctx.focus)
        for row in near:
            fly(discs[row], side)
        collide(world, near, pos[near], vel[near])


STYLES = {"rows": step_rows, "columns": step_columns, "compiled": rt.compiled(step_rows)}


def game(entities: int = 1000, style: str = "columns") -> rt.Game[World, Pad]:
    """The game with this many discs."""
    if style not in STYLES:
        raise ValueError(f"style must be one of {', '.join(STYLES)}, not {style!r}")
    return rt.Game(
        "swarm",
        state=World,
        input=Pad,
        setup=setup,
        step=STYLES[style],
        max_players=MAX_PLAYERS,
        capacity={"discs": entities},
    )
