"""The cost of a rollback and the new frame, and how many entities fit one into 1/60 s."""

import math
import pickle
from collections.abc import Callable
from contextlib import nullcontext

import retick as rt
from retick.examples import swarm
from retick.sim.compiler.entry import interpreted

from . import c_swarm, float_swarm
from .steps import SETTLING_FRAMES, SIZES, columns_of, machine, repeated
from .timing import medians, ratio, row, shown

DEPTH = 8
REAL_DEPTHS = 10, 24  # the mean and the worst at 200 ms of round trip
FRAME_S = 1 / 60
FOCUS_SHARE = 0.05  # of the field


def rolling(
    entities: int, style: str, depth: int = DEPTH, *, focus: bool = False, drawn: bool = False
) -> Callable[[], None]:
    """Each call brings an input that is `depth` frames late and was guessed wrong, and then advances.

    A timeline that is `drawn` keeps the states that a peer's view needs.
    """
    timeline = rt.Timeline(swarm.game(entities, style), players=1, seed=1)
    engine = timeline._engine
    pads = swarm.Pad(dx=1), swarm.Pad(dx=-1)
    if focus:
        side = timeline.state.side
        timeline.focus = rt.Circle(
            rt.Vec2(side, side) / 2, math.ceil(side * math.sqrt(FOCUS_SHARE / math.pi))
        )
    for frame in range(SETTLING_FRAMES + depth):
        if frame < SETTLING_FRAMES:
            timeline.add_input(0, frame, swarm.Pad())
        timeline.advance()

    def tick() -> None:
        late = timeline.frame - depth
        before = engine.effort.resimulated_frames
        if drawn:
            engine.glimpses.drawn = timeline.frame
        timeline.add_input(0, late, pads[late % 2])
        timeline.advance()
        if engine.effort.resimulated_frames - before != depth or engine.confirmed != late + 1:
            raise SystemExit(f"the timeline did not roll back {depth} frames, and confirm one")

    return tick


def against_c() -> None:
    """C only steps: it saves and loads nothing."""
    for entities in SIZES:
        start = machine(entities, "compiled")
        step = c_swarm.stepper(columns_of(start), start.world.side << 16)
        cases = {"ours": rolling(entities, "compiled"), "c": repeated(step, DEPTH + 1)}
        times = medians(cases, rounds=41, burst=max(1, 30_000 // entities))
        ratio(f"an 8-frame rollback against nine steps of C, {entities:,} entities", *times.values(), 1)


def focused() -> None:
    for depth in (DEPTH, *REAL_DEPTHS):
        cases = {
            "full": rolling(100_000, "compiled", depth),
            "": rolling(100_000, "compiled", depth, focus=True),
            ", keeping what a view needs": rolling(100_000, "compiled", depth, focus=True, drawn=True),
        }
        times = medians(cases, rounds=15, burst=3)
        full = times.pop("full")
        for case, time in times.items():
            measure = (
                f"{depth} frames of 100,000 entities with a focus on 5%{case}, against the full rollback"
            )
            ratio(measure, time, full, 0.25)


def _rolling_floats(entities: int) -> Callable[[], None]:
    start = machine(entities, "columns")
    floats = zip(*((column / 65536).tolist() for column in columns_of(start)), strict=True)
    saved = [pickle.dumps([float_swarm.Disc(*parts) for parts in floats])]

    def tick() -> None:
        discs = pickle.loads(saved[0])
        saved.clear()
        for _ in range(DEPTH + 1):
            float_swarm.step(discs, start.world.side)
            saved.append(pickle.dumps(discs, pickle.HIGHEST_PROTOCOL))

    return tick


def against_floats() -> None:
    """Nothing is compiled on either side, not even the grid."""
    for entities in (100, 1000):
        with interpreted():
            times = medians({"ours": rolling(entities, "rows"), "pickle": _rolling_floats(entities)})
        measure = f"an 8-frame rollback of {entities:,} interpreted rows, against floats with pickle"
        ratio(measure, *times.values(), 1)


def _most_that_fit(style: str, depth: int, focus: bool) -> int:
    """To within 4%, by bisection."""
    low = 16
    high = {"rows": 1 << 11, "columns": 1 << 17, "compiled": 1 << 19}[style]
    while high > 1.04 * low and high > low + 1:
        middle = round(math.sqrt(low * high))
        tick = rolling(middle, style, depth, focus=focus, drawn=True)
        if medians({"": tick}, rounds=21)[""] <= FRAME_S:
            low = middle
        else:
            high = middle
    return int(float(f"{low:.2g}"))


def headline() -> None:
    """Rows and columns run without the compiler, so their grid is numpy's."""
    depths = DEPTH, *REAL_DEPTHS
    for style, focus in [*((style, False) for style in swarm.STYLES), ("compiled", True)]:
        with nullcontext() if style == "compiled" else interpreted():
            counts = [_most_that_fit(style, depth, focus) for depth in depths]
        case = "compiled, with a focus on 5%" if focus else style
        measure = f"entities that fit a rollback of 8, 10 and 24 frames into {shown(FRAME_S)}, {case}"
        row(measure, "; ".join(f"{count:,}" for count in counts))
