"""Interleaved timing, so that noise on the machine hits a measure and its baseline alike."""

from collections.abc import Callable, Mapping
from statistics import median
from time import perf_counter


def medians(
    cases: Mapping[str, Callable[[], object]],
    *,
    rounds: int = 21,
    burst: int = 1,
    clock: Callable[[], float] = perf_counter,
) -> dict[str, float]:
    """The median seconds of one call of each case. Each round makes `burst` calls of each, in turn."""
    samples: dict[str, list[float]] = {name: [] for name in cases}
    for case in cases.values():
        case()
    for _ in range(rounds):
        for name, case in cases.items():
            start = clock()
            for _ in range(burst):
                case()
            samples[name].append((clock() - start) / burst)
    return {name: median(times) for name, times in samples.items()}


def shown(seconds: float) -> str:
    for unit, size in (("s", 1), ("ms", 1e-3), ("µs", 1e-6)):
        if seconds >= size:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds / 1e-9:.3g} ns"


def row(measure: str, result: str, target: str = "", met: bool = True) -> None:
    print(f"| {measure} | {result} | {target}{'' if met else ' (missed)'} |", flush=True)


def ratio(measure: str, ours: float, baseline: float, at_most: float) -> None:
    text = f"{ours / baseline:.2f}× ({shown(ours)} against {shown(baseline)})"
    row(measure, text, f"≤ {at_most:g}×", ours / baseline <= at_most)
