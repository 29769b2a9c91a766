"""An authoritative host and its thin clients, in virtual time at 150 ms with 20 ms of jitter and 2% loss."""

from collections.abc import Callable
from random import Random
from statistics import median
from time import process_time
from typing import Any

import retick as rt
from retick import Fixed, Vec2
from retick.examples import swarm
from retick.testing import Network

from .timing import row

KINDS = "tcp", "datagram"
DRAW_HZ = 144
SEEDS = range(5)
GRAVITY = Fixed("0.25")


def link(kind: Any) -> rt.Link:
    return rt.Link(rtt_ms=150, jitter_ms=20, loss_percent=2, kind=kind)


class Pad(rt.Input):
    dx: int = rt.held(-1, 1)
    jump: bool = rt.tap()
    fire: bool = rt.tap()
    aim: Vec2 = rt.held(Vec2(-9999, -9999), Vec2(9999, 9999))


class Soldier(rt.Record):
    pos: Vec2
    rise: Fixed
    shots: int


class Target(rt.Record):
    """A disc that is one unit wide, and moves by one unit on each frame."""

    pos: Vec2 = rt.remembered(frames=30)
    heading: Fixed = rt.blend("snap")


class Mote(rt.Record):
    """It makes the states large, as it moves at random."""

    x: Fixed


class World(rt.State):
    soldiers: rt.Table[Soldier] = rt.per_seat()
    target: rt.Table[Target] = rt.table(1)
    hits: int
    plain_hits: int
    dust: rt.Table[Mote] = rt.table(0)


def move(world: World, seat: int, pad: Pad, ctx: rt.Context) -> None:
    soldier = world.soldiers[seat]
    if pad.jump and soldier.pos.y == 0:
        soldier.rise = Fixed(3)
    soldier.rise -= GRAVITY
    soldier.pos = Vec2(soldier.pos.x + pad.dx, max(soldier.pos.y + soldier.rise, Fixed(0)))
    if soldier.pos.y == 0:
        soldier.rise = Fixed(0)


def shooting_range(turn: Callable[[rt.Context], Fixed], motes: int = 0) -> rt.Game[World, Pad]:
    def step(world: World, pads: rt.Inputs[Pad], ctx: rt.Context) -> None:
        if motes:
            world.dust.col(Mote.x)[:] = ctx.rng.uniform(0, 100, size=motes)
        target = world.target[0]
        target.heading += turn(ctx)
        target.pos += Vec2(rt.cos(target.heading), rt.sin(target.heading))
        for seat in ctx.present:
            move(world, seat, pads[seat], ctx)
            if pads[seat].fire:
                then = ctx.seen(seat, target)
                world.soldiers[seat].shots += 1
                world.hits += then is not None and 2 * then.pos.distance_to(pads[seat].aim) < 1
                world.plain_hits += 2 * target.pos.distance_to(pads[seat].aim) < 1

    return rt.Game("range", state=World, input=Pad, step=step, predict=move, capacity={"dust": motes})


LARGE = "circles, in states of 1,500 bytes"
PATHS = {
    "runs straight": shooting_range(lambda ctx: Fixed(0)),
    "circles once in 2 s": shooting_range(lambda ctx: rt.TAU / 120),
    "turns back at random, once a second": shooting_range(lambda ctx: rt.PI * ctx.rng.chance(Fixed("1/60"))),
    LARGE: shooting_range(lambda ctx: rt.TAU / 120, motes=480),
}


def _play(
    game: rt.Game[World, Pad],
    seed: int,
    kind: str,
    seconds: int,
    hand: Callable[[World, float], Pad],
    **options: Any,
) -> tuple[rt.Peer[World, Pad], rt.Peer[World, Pad]]:
    """A headless host, and a thin client whose `hand` answers each view. A second one stands by."""
    network = Network(seed=seed)
    host = network.host(game, players=2, seats=0, frames=60 * seconds)
    client, other = (
        network.join(game, thin=True, seat=seat, link=link(kind), **options) for seat in range(2)
    )
    while client.running:
        pad = hand(client.view, network.time) if client.frame else Pad()
        client.update(*[pad] * len(client.seats))
        other.update(*[Pad()] * len(other.seats))
        host.update()
        network.advance(1 / DRAW_HZ)
    return host, client


def _latencies(seed: int, kind: str) -> list[float]:
    """From each press of a key to the first picture in which the player has moved, in frames."""
    rng = Random(seed)
    found: list[float] = []
    pressed: list[tuple[float, Fixed]] = []  # when and where, while the key is down
    released = 0.0

    def hand(view: World, time: float) -> Pad:
        nonlocal released
        x = view.soldiers[0].pos.x
        if pressed and x != pressed[0][1]:
            found.append(60 * (time - pressed.pop()[0]))
            released = time
        elif not pressed and time > released + 0.2 and rng.random() < 0.1:
            pressed.append((time, x))
        return Pad(dx=len(pressed))

    _play(PATHS["runs straight"], seed, kind, 20, hand)
    return found


def prediction() -> None:
    for kind in KINDS:
        frames = [found for seed in SEEDS for found in _latencies(seed, kind)]
        result = f"{median(frames):.1f} frames; the worst of {len(frames)}: {max(frames):.1f}"
        row(f"from a thin client's key press to its own drawn move, {kind}", result, "≤ 3", max(frames) <= 3)
    for kind in KINDS:
        wrong = states = late = 0
        for seed in SEEDS:
            rng = Random(seed)

            def hand(view: World, time: float, rng: Random = rng) -> Pad:
                return Pad(dx=rng.randint(-1, 1), jump=rng.random() < 0.02)

            _, client = _play(PATHS["runs straight"], seed, kind, 20, hand)
            wrong += client.stats.mispredictions
            states += client.stats.states_received
            late += client.stats.substituted_inputs
        result = f"{wrong} of {states:,} states mispredicted; {late} inputs were late"
        row(
            f"its prediction error as it runs and jumps, {kind}",
            result,
            "0 while in time",
            not wrong or late > 0,
        )


def _shoot(case: str, game: rt.Game[World, Pad], **options: Any) -> None:
    for kind in KINDS:
        hits = plain = count = 0
        for seed in SEEDS:
            rng = Random(seed)

            def hand(view: World, time: float, rng: Random = rng) -> Pad:
                return Pad(fire=rng.random() < 0.1, aim=view.target[0].pos)

            host, _ = _play(game, seed, kind, 30, hand, **options)
            world = host.state
            hits += world.hits
            plain += world.plain_hits
            count += world.soldiers[0].shots
        result = f"{hits / count:.1%} of {count:,} hit; {plain / count:.1%} without `ctx.seen`"
        measure = f"shots at the drawn centre of a target that {case}, {kind}"
        row(measure, result, "≥ 99%", hits >= 0.99 * count)


def shots() -> None:
    for path, game in PATHS.items():
        _shoot(path, game)
    _shoot(f"{LARGE}, with `view_delay_ms=450`", PATHS[LARGE], view_delay_ms=450)


def _keeps_a_secret(world: swarm.World, seats: tuple[int, ...]) -> None:
    world.collisions = 0


def _crowd(game: rt.Game[Any, Any], clients: int, frames: int = 900) -> tuple[float, float]:
    """The host's CPU seconds for a second of play, and a client's kbit/s. Bots play the other seats."""
    network = Network(seed=1)
    host = network.host(game, players=16, seats=0, min_players=clients, bots=True, frames=frames)
    guests = [network.join(game, thin=True, link=link("tcp")) for _ in range(clients)]
    rng = Random(1)
    pads = [swarm.Pad()] * clients
    spent_s = 0.0
    while host.running:
        for at, guest in enumerate(guests):
            if rng.random() < 0.1:
                pads[at] = swarm.Pad(dx=rng.randint(-1, 1), dy=rng.randint(-1, 1))
            guest.update(*[pads[at]] * len(guest.seats))
        began = process_time()
        host.update()
        spent_s += process_time() - began
        network.advance(1 / 60)
    stats = [guest.stats for guest in guests]
    if min(one.states_received for one in stats) < 0.95 * frames / 2:
        raise SystemExit("a thin client missed states")
    return spent_s * 60 / frames, max(
        8 * one.received_bytes / (one.states_received / 30) / 1000 for one in stats
    )


def crowd() -> None:
    """The host's whole time, its steps and rollbacks too, is shared out among the clients."""
    for label, hide in (("", None), (", each with its own secrets", _keeps_a_secret)):
        game = rt.Game(
            "crowd",
            state=swarm.World,
            input=swarm.Pad,
            setup=swarm.setup,
            step=swarm.STYLES["compiled"],
            hide=hide,
            max_players=16,
            capacity={"discs": 516},
        )
        seconds, rate = _crowd(game, 16)
        case = f"16 thin clients{label}, 500 more discs that collide, 30 states a second"
        row(f"{case}: the host's CPU for each", f"{seconds / 16:.2%} of a core", "≤ 3%", seconds / 16 <= 0.03)
        row("the traffic to each", f"{rate:.0f} kbit/s", "≤ 385", rate <= 385)
