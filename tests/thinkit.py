"""A small shooter for thin clients, and a rig that plays it as people would: by looking at the view."""

from collections import defaultdict

import retick as rt
from retick import Fixed, Vec2
from retick.testing import Network

LINK = rt.Link(rtt_ms=150, jitter_ms=20, loss_percent=2)
GRAVITY = Fixed("0.25")
WIDTH = 1  # of the target, which moves by as much on each frame


class Pad(rt.Input):
    dx: int = rt.held(-1, 1)
    jump: bool = rt.tap()
    fire: bool = rt.tap()
    aim: Fixed = rt.held(-10_000, 10_000)  # where a shot crosses the target's line
    shove: bool = rt.tap()  # the next seat
    respawn: bool = rt.tap()  # the target, where it stands


class Soldier(rt.Record):
    pos: Vec2
    rise: Fixed
    grounded: bool = True
    shots: int
    hits: int
    plain_hits: int  # what they would be without ctx.seen


class Target(rt.Record):
    x: Fixed = rt.remembered(frames=30)
    speed: Fixed = Fixed(WIDTH)


class World(rt.State):
    soldiers: rt.Table[Soldier] = rt.per_seat()
    targets: rt.Table[Target] = rt.table(1)


class Jumped(rt.Effect):
    seat: int
    pos: Vec2


class Scored(rt.Effect):
    hits: int


def move(world, seat, pad, ctx):
    soldier = world.soldiers[seat]
    if pad.jump and soldier.grounded:
        soldier.rise = 3
        ctx.emit(Jumped(seat=seat, pos=soldier.pos), key=seat)
    soldier.rise -= GRAVITY
    soldier.pos += Vec2(pad.dx, soldier.rise)
    soldier.grounded = soldier.pos.y <= 0
    if soldier.grounded:
        soldier.pos = Vec2(soldier.pos.x, 0)
        soldier.rise = 0


def step(world, pads, ctx):
    target = world.targets[0]
    target.x += target.speed
    for seat in ctx.present:
        pad = pads[seat]
        soldier = world.soldiers[seat]
        move(world, seat, pad, ctx)
        if pad.shove:
            world.soldiers[(seat + 1) % ctx.players].pos += Vec2(20, 0)
        if pad.respawn:
            ctx.teleport(target)
        if pad.fire:
            then = ctx.seen(seat, target)
            soldier.shots += 1
            soldier.plain_hits += 2 * abs(target.x - pad.aim) < WIDTH
            if then is not None and 2 * abs(then.x - pad.aim) < WIDTH:
                soldier.hits += 1
                ctx.emit(Scored(hits=soldier.hits), key=seat, to=(seat,))


def shooting_range(**changes):
    return rt.Game("range", **{"state": World, "input": Pad, "step": step, "predict": move} | changes)


RANGE = shooting_range()


class Rig:
    """A host in seat 0 and its guests. `hands[peer](view)` gives that peer's pad."""

    def __init__(self, game=RANGE, guests=({"thin": True},), link=LINK, seed=1, **options):
        self.game = game
        self.network = Network(seed=seed)
        options.setdefault("players", 1 + sum(guest.get("seats", 1) for guest in guests))
        self.host = self.network.host(game, **options)
        self.peers = [self.host]
        self.hands = {}
        self.events = defaultdict(list)
        for guest in guests:
            self.peers.append(self.network.join(game, **{"link": link} | guest))
            self.run(until=lambda: self.peers[-1].number is not None)
        self.guest = self.peers[1]
        self.run(until=lambda: self.guest.confirmed_frame > 0)

    def turn(self, rate=120):
        for peer in self.peers:
            hand = self.hands.get(peer)
            pad = hand(peer.view) if hand else self.game.input()
            self.events[peer] += peer.update(*[pad] * len(peer.seats))
        self.network.advance(1 / rate)

    def run(self, seconds=20, until=None, rate=120):
        for _ in range(round(seconds * rate)):
            self.turn(rate)
            if until and until():
                return
        assert not until, "it never happened"

    def press(self, peer, pad):
        """Give one pad, once."""
        self.hands[peer] = pad if callable(pad) else lambda view: pad
        self.turn()
        del self.hands[peer]

    def of(self, peer, kind, effect=rt.Effect):
        return [e for e in self.events[peer] if isinstance(e, kind) and isinstance(e.effect, effect)]


class Spy(rt.Record):
    pos: Vec2 = rt.remembered(frames=12)
    code: int  # a secret, as is `pos` while the spy crouches
    crouches: bool


class Decoy(rt.Record):
    pos: Vec2
    owner: int


class Hideout(rt.State):
    spies: rt.Table[Spy] = rt.per_seat()
    decoys: rt.Pool[Decoy] = rt.pool(8)
    sighted: Fixed  # a secret of the host's


class Stepped(rt.Effect):
    pos: Vec2


class Whispered(rt.Effect):
    code: int


def place_spies(world, ctx):
    for seat, spy in enumerate(world.spies):
        spy.pos = Vec2(100 * seat, 50)
        spy.code = ctx.rng.below(1 << 40)


def sneak(world, seat, pad, ctx):
    spy = world.spies[seat]
    spy.pos += Vec2(pad.dx, 0)
    spy.crouches = pad.aim > 0
    if pad.jump:
        ctx.emit(Stepped(pos=spy.pos), key=seat, to=(seat,) if spy.crouches else None)


def scheme(world, pads, ctx):
    for seat in ctx.present:
        pad = pads[seat]
        spy = world.spies[seat]
        sneak(world, seat, pad, ctx)
        if pad.fire:
            spy.code = ctx.rng.below(1 << ctx.rng.between(1, 60))
            ctx.emit(Whispered(code=spy.code), key=seat, to=(seat,))
        if pad.respawn:
            spy.pos = Vec2(ctx.rng.below(1000), 50)
            ctx.teleport(spy)
        if pad.shove:
            if not world.decoys.free:
                world.decoys.kill(next(iter(world.decoys)))
            world.decoys.spawn(pos=spy.pos, owner=seat)
        if (then := ctx.seen(seat, world.spies[0])) is not None:
            world.sighted += then.pos.x


def conceal(world, seats):
    world.sighted = 0
    for seat, spy in enumerate(world.spies):
        if seat not in seats:
            spy.code = 0
            if spy.crouches:
                spy.pos = Vec2(0, 0)
    for decoy in world.decoys:
        if decoy.owner not in seats:
            world.decoys.kill(decoy)


def spies(**changes):
    rules = {"setup": place_spies, "step": scheme, "predict": sneak, "hide": conceal}
    return rt.Game("spies", state=Hideout, input=Pad, **rules | changes)


SPIES = spies()
