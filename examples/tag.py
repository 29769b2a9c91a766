"""Tag: whoever is "it" chases the others, and a touch passes it on."""

import retick as rt
from retick import Fixed, Vec2

SPEED = Fixed("2.5")


class Pad(rt.Input):
    dx: int = rt.held(-1, 1)
    dy: int = rt.held(-1, 1)
    dash: bool = rt.tap()


class Runner(rt.Record):
    pos: Vec2


class World(rt.State):
    runners: rt.Table[Runner] = rt.per_seat()
    it: int
    safe_until: int


class Tagged(rt.Effect):
    seat: int


def setup(world: World, ctx: rt.Context) -> None:
    for runner in world.runners:
        runner.pos = Vec2(ctx.rng.below(200), ctx.rng.below(200))


def step(world: World, pads: rt.Inputs[Pad], ctx: rt.Context) -> None:
    for seat in ctx.present:
        pad = pads[seat]
        runner = world.runners[seat]
        pos = runner.pos + Vec2(pad.dx, pad.dy) * (SPEED * 8 if pad.dash else SPEED)
        runner.pos = Vec2(pos.x % 200, pos.y % 200)
        if runner.pos != pos:
            ctx.teleport(runner)  # it has wrapped around, and must not be drawn crossing the field
        near = (runner.pos - world.runners[world.it].pos).length() < 20
        if near and seat != world.it and ctx.frame >= world.safe_until:
            world.it = seat
            world.safe_until = ctx.frame + 60
            ctx.emit(Tagged(seat=seat))


game = rt.Game("tag", state=World, input=Pad, setup=setup, step=step)
