"""`python -m benchmarks chart` draws docs/speed.png."""

from functools import partial
from pathlib import Path

from retick.sim.compiler.entry import interpreted

from . import c_swarm, float_swarm
from .steps import NOBODY, columns_of, machine
from .timing import medians

SIZES = 100, 300, 1000, 3000, 10_000, 30_000, 100_000


def _times(entities: int) -> dict[str, float]:
    steps = {style: machine(entities, style) for style in ("rows", "columns", "compiled")}
    plain, side = machine(entities, "columns"), steps["rows"].world.side
    raw = columns_of(plain)
    discs = [float_swarm.Disc(*parts) for parts in zip(*((c / 65536).tolist() for c in raw), strict=True)]
    slow = {
        "rows, interpreted": interpreted()(partial(steps["rows"].step, 0, NOBODY)),
        "dataclasses of floats": partial(float_swarm.step, discs, side),
    }
    quick = {
        "columns, numpy only": interpreted()(partial(plain.step, 0, NOBODY)),
        "columns, compiled grid": partial(steps["columns"].step, 0, NOBODY),
        "rows, compiled": partial(steps["compiled"].step, 0, NOBODY),
        "C, no checks": c_swarm.stepper(raw, side << 16),
    }
    return medians(slow, rounds=5) | medians(quick, burst=max(2, 10_000 // entities))


def draw() -> None:
    from matplotlib.figure import Figure

    results = [_times(entities) for entities in SIZES]
    figure = Figure(figsize=(8, 4.6), layout="constrained")
    axes = figure.subplots()
    for name in results[0]:
        baseline = name.startswith(("C", "dataclasses"))
        times = [1000 * result[name] for result in results]
        axes.loglog(SIZES, times, "--" if baseline else "o-", markersize=4, label=name)
    axes.axhline(1000 / 60 / 9, color="black", linewidth=0.8, label="nine steps fill 1/60 s")
    axes.set(xlabel="colliding entities", ylabel="milliseconds a step", title="One step of the swarm example")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter("{x:,g}")
    axes.grid(alpha=0.25)
    figure.legend(loc="outside right center", frameon=False)
    figure.savefig(Path(__file__).parents[1] / "docs/speed.png", dpi=110)
