"""What is drawn: its smoothness and its cost."""

from collections.abc import Callable
from itertools import pairwise
from statistics import median
from time import perf_counter, process_time
from typing import Any

import retick as rt
from retick.examples import swarm
from retick.rollback.view.views import PredictedView
from retick.testing import Network

from .steps import NOBODY, machine
from .timing import ratio, row, shown

DRAW_HZ = 144


class World(rt.State):
    x: rt.Fixed


def step(world: World, pads: rt.Inputs[swarm.Pad], ctx: rt.Context) -> None:
    world.x += pads[0].dx


WALKER = rt.Game("walker", state=World, input=swarm.Pad, step=step)


def _moves(seed: int, way: Callable[[int], int], **options: Any) -> tuple[list[float], list[float]]:
    """How far the host's walker moves between two of a guest's pictures, drawn and exact, for a minute."""
    network, places = Network(seed=seed), []
    host, guest = network.host(WALKER, players=2), network.join(WALKER, **options)
    while host.frame < 3660:
        network.advance(1 / DRAW_HZ)
        host.update(swarm.Pad(dx=way(host.frame)))
        guest.update(swarm.Pad())
        places += [(float(guest.view.x), float(guest.state.x))] * (host.frame > 60)
    drawn, exact = ([b - a for a, b in pairwise(column)] for column in zip(*places, strict=True))
    return drawn, exact


def smoothness() -> None:
    link = rt.Link(rtt_ms=100, jitter_ms=20, loss_percent=1)
    for name, thin in (("a guest", False), ("a thin client", True)):
        runs = [_moves(seed, lambda frame: 1, link=link, thin=thin)[0] for seed in range(11)]
        low, high = (median(map(extreme, runs)) * DRAW_HZ / 60 for extreme in (min, max))
        measure = f"a steady walker as {name} draws it at 144 Hz: 50 ± 20 ms each way, 1% loss"
        row(
            measure, f"moves of {low:.2f}× to {high:.2f}× the true one", "0 to 1.5×", low >= 0 and high <= 1.5
        )
    moves = _moves(1, lambda frame: 1 if frame // 60 % 2 else -1, link=rt.Link(rtt_ms=150))
    drawn, exact = (max(map(abs, column)) for column in moves)
    row(
        "a walker who reverses, 150 ms: largest drawn jump against unsmoothed",
        f"{drawn / exact:.2f}×",
        "≤ 0.33×",
        3 * drawn <= exact,
    )


def reading() -> None:
    """Between frames, and with a correction still fading, which is the dearest case."""
    network, game, bare = Network(seed=1), swarm.game(10_000, "compiled"), machine(10_000, "compiled")
    host, guest, samples = network.host(game, players=2), network.join(game, link=rt.Link(rtt_ms=150)), []
    while guest.frame < 300:
        network.advance(1 / DRAW_HZ)
        host.update(swarm.Pad(dx=host.frame // 10 % 2))
        guest.update(swarm.Pad())
        times = [perf_counter(), guest.view and perf_counter(), bare.step(0, NOBODY) or perf_counter()]
        samples += [(times[1] - times[0], times[2] - times[1])] * (guest.frame > 30)
    ratio(
        "reading the view against a compiled step, 10,000 entities",
        *map(median, zip(*samples, strict=True)),
        2,
    )


class Spark(rt.Record):
    pos: rt.Vec2
    owner: int


class Sparks(rt.State):
    sparks: rt.Pool[Spark] = rt.pool(11_000)


def light(world: Sparks, ctx: rt.Context) -> None:
    world.sparks.spawn_many(10_000)


@rt.compiled
def burn(world: Sparks, pads: rt.Inputs[swarm.Pad], ctx: rt.Context) -> None:
    """Seat 1 spawns 20 rows a frame. Seat 0's stick moves every row, and spawns one before them."""
    extra = len(world.sparks) - 10_000
    for spark in world.sparks:
        spark.pos += rt.Vec2(pads[0].dx, 0)
        if extra > 0:
            world.sparks.kill(spark)
            extra -= 1
    if pads[0].dx:
        world.sparks.spawn(pos=rt.Vec2(0, ctx.frame), owner=0)
    for number in range(20):
        world.sparks.spawn(pos=rt.Vec2(number, ctx.frame), owner=1)


def identity() -> None:
    """Each rollback gives other handles to the 160 rows that are not confirmed."""
    game = rt.Game("sparks", state=Sparks, input=swarm.Pad, setup=light, step=burn)
    plain, asked = rt.Timeline(game, players=2), rt.Timeline(game, players=2)
    view = PredictedView(asked._engine, 0)
    samples = []
    for frame in range(300):
        for timeline in (plain, asked):
            timeline.add_input(1, frame, swarm.Pad())
            if frame >= 8:
                timeline.add_input(0, frame - 8, swarm.Pad(dx=frame % 2))
        times = [process_time()]
        plain.advance()
        times.append(process_time())
        asked.advance()
        asked.row_id(asked.state.sparks.handles[-1])
        times.append(process_time())
        view.draw(frame / 60, frame + 0.5)
        times.append(process_time())
        samples.append([b - a for a, b in pairwise(times)])
    rollback, with_ids, drawing = map(median, zip(*samples[30:], strict=True))
    case = "an 8-frame rollback that moves 10,000 rows and changes 160 handles"
    for measure, seconds in ((f"{case}, with ids against without", with_ids), ("the view after it", drawing)):
        row(measure, f"{seconds / rollback:.2f}× ({shown(seconds)} against {shown(rollback)})")
