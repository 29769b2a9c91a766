"""Small games that several test files share."""

import pickle

import retick as rt
from retick import Fixed, Vec2


class Pad(rt.Input):
    dx: int = rt.held(-1, 1)
    shield: bool = rt.button()
    fire: bool = rt.tap()


class Ship(rt.Record):
    pos: Vec2
    hp: int = 3


class Bullet(rt.Record):
    pos: Vec2
    vel: Vec2
    owner: rt.Handle[Ship]


class World(rt.State):
    ships: rt.Table[Ship] = rt.per_seat()
    bullets: rt.Pool[Bullet] = rt.pool(16)
    shots: int
    mix: int


class Shot(rt.Effect):
    pos: Vec2


def setup(world, ctx):
    for seat, ship in enumerate(world.ships):
        ship.pos = Vec2(100 * seat, ctx.rng.below(50))


def step(world, pads, ctx):
    """Every input of every frame leaves a lasting mark in `mix`."""
    for seat in ctx.present:
        pad, ship = pads[seat], world.ships[seat]
        ship.pos += Vec2(Fixed("2.5") * pad.dx, 0)
        world.mix = (world.mix * 31 + 7 * seat + pad.dx + 2 + 5 * pad.shield) % 1_000_000_007
        if pad.fire:
            world.shots += 1
            ctx.emit(Shot(pos=ship.pos), key=seat)
            if world.bullets.free:
                world.bullets.spawn(pos=ship.pos, vel=Vec2(0, ctx.rng.between(20, 40)), owner=ship.handle)
    for bullet in world.bullets:
        bullet.pos += bullet.vel
        if bullet.pos.y > 600:
            world.bullets.kill(bullet)


def shooter(**changes):
    options = {"state": World, "input": Pad, "setup": setup, "step": step} | changes
    return rt.Game(options.pop("name", "shooter"), **options)


SHOOTER = shooter()


def once(state, action, players=1):
    """The state after one step that does `action(world, ctx)`."""
    game = rt.Game("once", state=state, input=Pad, step=lambda world, pads, ctx: action(world, ctx))
    return rt.run(game, [[Pad()] * players])


class Rules(rt.Settings):
    rounds: int = rt.bounded(1, 9, default=2)
    tiles: rt.IntArray = rt.array((2, 3), low=0, high=9)


class Pick(rt.Profile):
    name: str = rt.text(16, default="bot")
    power: int = rt.bounded(0, 9)


class Move(rt.Command):
    units: tuple[rt.Handle[Ship], ...] = rt.many(200)
    to: Vec2


class Build(rt.Command):
    number: int


class Orders(Pad):
    orders: tuple[Move | Build, ...] = rt.commands(per_frame=2)


def command_step(world, pads, ctx):
    step(world, pads, ctx)
    world.mix += ctx.focus is not None  # so that a focused run can never pass for a full one
    for seat in ctx.present:
        world.mix += ctx.profiles[seat].power * ctx.settings.rounds + ctx.settings.tiles[1, 2]
        for order in pads[seat].orders:
            world.mix = (
                world.mix * 7 + (order.number if isinstance(order, Build) else len(order.units))
            ) % 999_983


GENERAL = shooter(name="general", input=Orders, step=command_step, settings=Rules, profile=Pick)


class Existing:
    """A simulation that knows nothing of retick's state."""

    def __init__(self, ctx):
        self.trail = []

    def save(self):
        return pickle.dumps(self.trail)

    def load(self, data):
        self.trail = pickle.loads(data)

    def step(self, pads):
        self.trail.append(sum(pad.dx for pad in pads))


class Tally(rt.State):
    mix: int


class Poke(rt.Input):
    dx: int = rt.held(-1, 1)
    orders: tuple[Build, ...] = rt.commands(per_frame=1)


def tally_step(world, pads, ctx):
    mix = world.mix
    for seat in ctx.present:
        mix = (mix * 31 + seat + pads[seat].dx + sum(order.number for order in pads[seat].orders)) % 999_983
    world.mix = mix


def tally(fps: int = 20):
    """As cheap as a game with inputs and commands can be, for soaks of the protocol."""
    return rt.Game("tally", state=Tally, input=Poke, step=tally_step, fps=fps)
