"""The cost of an 8-frame rollback and the new frame, and how many entities fit one into 1/60 s."""

import copy
import pickle
from collections.abc import Callable
from typing import Any

import retick as rt
from retick.examples import swarm

from . import float_swarm
from .steps import columns_of, machine
from .timing import medians, ratio, row, shown

DEPTH = 8
FRAME_S = 1 / 60


def rolling(entities: int, style: str) -> Callable[[], None]:
    """Each call brings an input that is 8 frames late and was guessed wrong, and then advances."""
    timeline = rt.Timeline(swarm.game(entities, style), players=1, seed=1)
    pads = swarm.Pad(dx=1), swarm.Pad(dx=-1)
    for _ in range(DEPTH):
        timeline.advance()

    def frame() -> None:
        late, before = timeline.frame - DEPTH, timeline._engine.effort.resimulated_frames
        timeline.add_input(0, late, pads[late % 2])
        timeline.advance()
        if timeline._engine.effort.resimulated_frames - before != DEPTH:
            raise SystemExit("the timeline did not roll back 8 frames")

    return frame


def timeline() -> None:
    bare = machine(10_000, "compiled")
    times = medians(
        {"ours": rolling(10_000, "compiled"), "bare": lambda: [bare.step(0, (1,)) for _ in range(DEPTH + 1)]},
        rounds=61,
    )
    ratio(
        "8-frame rollback and the new frame against nine bare steps, 10,000 entities", *times.values(), 1.25
    )


def _rolling_floats(save: Callable[[Any], Any], load: Callable[[Any], Any]) -> Callable[[], None]:
    ours = machine(1000, "columns")
    discs = [
        float_swarm.Disc(*parts)
        for parts in zip(*((c / 65536).tolist() for c in columns_of(ours)), strict=True)
    ]
    saved = [save(discs)]

    def frame() -> None:
        state = load(saved[0])
        saved.clear()
        for _ in range(DEPTH + 1):
            float_swarm.step(state, ours.world.side)
            saved.append(save(state))

    return frame


def today() -> None:
    times = medians(
        {
            "ours": rolling(1000, "compiled"),
            "deepcopy": _rolling_floats(copy.deepcopy, copy.deepcopy),
            "pickle": _rolling_floats(
                lambda state: pickle.dumps(state, pickle.HIGHEST_PROTOCOL), pickle.loads
            ),
        }
    )
    for name, target in (("deepcopy", 100), ("pickle", 0)):
        gain = times[name] / times["ours"]
        result = f"{gain:.0f}× faster ({shown(times['ours'])} against {shown(times[name])})"
        measure = f"that rollback against dataclasses of floats with {name}, 1,000 entities"
        row(measure, result, f"≥ {target}×" if target else "", gain >= target)


def headline() -> None:
    """The largest count that fits, to within 4%, by bisection. A miss is tried twice more, for noise."""
    for style in swarm.STYLES:
        low, high = 16, 1 << 10 if style == "rows" else 1 << 18
        while high > 1.04 * low:
            middle = round((low * high) ** 0.5)
            case = {"": rolling(middle, style)}
            fits = any(medians(case, rounds=15)[""] <= FRAME_S for _ in range(3))
            low, high = (middle, high) if fits else (low, middle)
        row(f"entities that fit an 8-frame rollback into 16.7 ms, {style}", f"{float(f'{low:.2g}'):,.0f}")
