"""What retick itself costs, in turns of a Python loop, and over a long match."""

import os
import subprocess
import sys
import tempfile
import timeit
import tracemalloc
from functools import partial
from statistics import median
from time import perf_counter

import retick as rt
from retick.examples import tag
from retick.sim.bots import RandomPlayer
from retick.testing import Network, simulate

from .timing import medians, ratio, row, shown


class Pad(rt.Input):
    dx: int = rt.held(-1, 1)


class World(rt.State):
    x: int


def step(world: World, pads: rt.Inputs[Pad], ctx: rt.Context) -> None:
    world.x += pads[1].dx


TRIVIAL = rt.Game("trivial", state=World, input=Pad, step=step)
PADS = Pad(dx=1), Pad(dx=-1)


def turn_s() -> float:
    return timeit.timeit("for i in range(1000): s += i", "s = 0", number=5) / 5000


def _turns(measure: str, samples: list[tuple[float, float]], at_most: int) -> None:
    ours, turn = map(median, zip(*samples, strict=True))
    row(measure, f"{ours / turn:,.0f} turns ({shown(ours)})", f"≤ {at_most:,}", ours / turn <= at_most)


def multiply() -> None:
    names = {"a": rt.Fixed("2.5"), "b": rt.Fixed("-0.3")}
    samples = [(timeit.timeit("a * b", globals=names, number=2000) / 2000, turn_s()) for _ in range(101)]
    _turns("an interpreted `Fixed` multiply", samples, 12)


def _updates(depth: int) -> list[tuple[float, float]]:
    """The mean time of the host's update over each second, which includes its periodic work."""
    network = Network(seed=1)
    options = {"delay": 0 if depth else 2}
    host = network.host(TRIVIAL, players=2, **options)
    guest = network.join(TRIVIAL, link=rt.Link(rtt_ms=max(0, 2000 * (depth - 0.5) / 60)), **options)
    samples = []
    for second in range(65):
        spent, before = 0.0, host.stats
        for tick in range(60):
            network.advance(1 / 60)
            guest.update(PADS[tick % 2 if depth else tick // 10 % 2])
            start = perf_counter()
            host.update(PADS[tick // 10 % 2])
            spent += perf_counter() - start
        if second >= 5:
            samples.append((spent / 60, turn_s()))
            if (frames := host.stats.resimulated_frames - before.resimulated_frames) != 60 * depth:
                raise SystemExit(f"the host resimulated {frames} frames in a second, not {60 * depth}")
    return samples


def update() -> None:
    _turns("`Peer.update` of a trivial game, an 8-frame rollback on every frame", _updates(8), 1600)
    _turns("`Peer.update` of a trivial game, no rollback", _updates(0), 800)


def _train(game: rt.Game, frames: list[list[rt.Input]]) -> None:
    timeline = rt.Timeline(game, players=len(frames[0]))
    for frame, pads in enumerate(frames):
        for seat, pad in enumerate(pads):
            timeline.add_input(seat, frame, pad)
        timeline.advance()
        if timeline.state is None:
            raise SystemExit("a training loop reads every state")


def training() -> None:
    """Both are given the same lists of pads."""
    for game, players in ((TRIVIAL, 2), (tag.game, 4)):
        hands = [RandomPlayer(game.input, rt.Random(seat)) for seat in range(players)]
        frames = [[hand.next() for hand in hands] for _ in range(2000)]
        times = medians({"ours": partial(_train, game, frames), "run": partial(rt.run, game, frames)})
        speed = times["run"] / times["ours"]
        result = (
            f"{speed:.2f}× the speed ({shown(times['ours'] / 2000)} against {shown(times['run'] / 2000)})"
        )
        row(
            f"a `Timeline` of `{game.name}` on final inputs, against `rt.run`", result, "≥ 0.7×", speed >= 0.7
        )


def _play(timeline: rt.Timeline, frames: int) -> None:
    for _ in range(frames):
        frame = timeline.frame
        timeline.add_input(0, frame, PADS[0])
        if frame >= 8:
            timeline.add_input(1, frame - 8, PADS[frame // 10 % 2])
        timeline.advance()


def hour() -> None:
    """The end of an hour's match is timed in turn with the start of a new one."""

    class Large(World):
        filler: rt.IntArray = rt.array(1024)

    budget, game = 8 << 20, rt.Game("large", state=Large, input=Pad, step=step)
    tracemalloc.start()
    old = rt.Timeline(game, players=2, history_bytes=budget)
    _play(old, 216_000)
    held, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    young, times = rt.Timeline(game, players=2, history_bytes=budget), ([], [])
    for _ in range(41):
        for timeline, samples in zip((old, young), times, strict=True):
            samples.append(timeit.timeit(lambda timeline=timeline: _play(timeline, 100), number=1))
    growth = median(times[0]) / median(times[1])
    row("cost of a frame after 216,000, against the first minute", f"{growth:.2f}×", "≤ 1.1×", growth <= 1.1)
    allowed = budget + 2 * 216_000
    result = f"{held / 2**20:.1f} MiB, at most {peak / 2**20:.1f} MiB"
    row(
        "memory over that hour, with an 8 KiB state", result, "≤ 8 MiB and 0.4 MiB of inputs", peak <= allowed
    )


def virtual() -> None:
    link = rt.Link(rtt_ms=100, jitter_ms=10, loss_percent=1)
    seconds = medians({"": lambda: simulate(tag.game, peers=4, frames=3600, link=link)}, rounds=5)[""]
    result = f"{60 / seconds:.0f}× real time ({shown(seconds)})"
    row("a simulated minute of `tag`, 4 peers, 100 ms", result, "≥ 20×", seconds <= 3)


def importing() -> None:
    """With bytecode, as an installed package has it, and less the start of Python itself."""
    with tempfile.TemporaryDirectory() as cache:
        env = os.environ | {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": cache}
        commands = {name: [sys.executable, "-c", f"import {name}"] for name in ("retick", "numpy", "sys")}
        times = medians(
            {name: partial(subprocess.check_call, line, env=env) for name, line in commands.items()}
        )
    ratio(
        "`import retick` against `import numpy`",
        *(times[name] - times["sys"] for name in ("retick", "numpy")),
        2,
    )
