"""A game whose state has every kind of field."""

import enum
from dataclasses import dataclass
from typing import NamedTuple

import retick as rt
from retick import Fixed, Vec2
from retick.sim.numbers.wide import Fine
from retick.sim.storage.state import Group


class Suit(enum.IntEnum):
    """It has no zero, which the unused places of a list hold."""

    CUPS = 1
    COINS = 2


class Status(enum.IntFlag):
    BURNING = 1
    FROZEN = 4
    HIDDEN = 256


class Card(NamedTuple):
    rank: int
    suit: Suit = Suit.COINS
    face_up: bool = False


@dataclass(frozen=True)
class Stats:
    attack: int = 3
    reach: Fixed = Fixed("1.5")  # noqa: RUF009
    best: Card = Card(7)  # noqa: RUF009


class Bag(rt.Record):
    gold: int
    coins: rt.List[int] = rt.many(4)


class Player(rt.Record):
    stats: Stats
    hand: rt.List[Card] = rt.many(5)
    box: rt.Box
    status: Status
    trail: rt.Vec2Array = rt.array(3)
    heat: rt.FixedArray = rt.array((2, 2), default=Fixed("0.5"))
    bag: Bag


class Body(rt.Record):
    pos: Vec2
    spin: Fine
    touching: "rt.List[rt.Handle[Body]]" = rt.many(3)


class Anchor(rt.Record):
    at: Vec2


class Space(Group):
    gravity: Fixed = Fixed(2)
    bodies: rt.Pool[Body] = rt.pool(6)
    anchors: rt.Table[Anchor] = rt.table(2)


class World(rt.State):
    players: rt.Table[Player] = rt.table(3)
    space: Space
    ghosts: rt.Pool[Player] = rt.pool(4)
    pile: rt.List[Card] = rt.many(8)
    other: Space


class Pad(rt.Input):
    dx: int = rt.held(-1, 1)
    wanted: Status = rt.held()
    draw: bool = rt.tap()


class Rules(rt.Settings):
    start: Stats = Stats(attack=5)
    banned: Status = Status.HIDDEN


def setup(world, ctx):
    for player in world.players:
        player.stats = ctx.settings.start


def step(world, pads, ctx):
    for player, pad in zip(world.players, pads, strict=False):
        player.box = rt.Box(player.box.pos + Vec2(pad.dx, 0), Vec2(1, 2))
        player.status = pad.wanted & ~ctx.settings.banned
        player.trail[ctx.frame % 3] = player.box.pos
        player.heat += pad.dx
        if pad.draw:
            if len(player.hand) == player.hand.capacity:
                world.pile = [player.hand.pop(0), *world.pile[:7]]
            player.hand.append(Card(ctx.rng.below(13), ctx.rng.choice(list(Suit))))
            ctx.rng.shuffle(player.hand)
            player.stats = Stats(player.stats.attack + 1, player.stats.reach + pad.dx, max(player.hand))
            launch(world.space.bodies, player.box.pos)
    for body in world.space.bodies:
        body.pos += Vec2(0, world.space.gravity)
        body.spin += Fine(1) / Fine(3)


def launch(bodies, pos):
    if not bodies.free:
        bodies.kill(next(iter(bodies)))
    bodies.spawn(pos=pos, touching=bodies.handles[:3])


def game(**changes):
    parts = {"state": World, "input": Pad, "step": step, "setup": setup, "settings": Rules, "max_players": 3}
    return rt.Game("fields", **{**parts, **changes})


GAME = game()
