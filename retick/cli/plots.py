"""`retick plot`: the traces of a match as one picture, or for Perfetto."""

import json as jsonlib
import re
from io import BytesIO
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from typer import Argument, Option

from ..extras import extra
from ..sim.disk import refuse_same
from . import options as o
from .output import BAD_INPUT, Output, output_file
from .traces import Trace, chrome_events, flights, news, pauses, read_traces, time_span

_MAX_LINES = 240  # of inputs, in the whole picture
_MARKS = {
    "checkpoint": {"marker": "|", "color": "dimgrey", "s": 60},
    "rollback": {"marker": "o", "color": "black", "s": 10},
    "stall": {"marker": "s", "color": "red", "s": 16},
    "substituted": {"marker": "x", "color": "darkorange", "s": 20},
    "desync": {"marker": "*", "color": "magenta", "s": 160},
    "repair": {"marker": "P", "color": "green", "s": 70},
}
_ARRIVALS = {"join": ("joins", ">", "teal"), "leave": ("leaves", "<", "saddlebrown")}
_FORMATS = "png", "svg", "pdf", "json"


def _within(table: Any, span: tuple[float, float], column: int = 0) -> Any:
    return table[(table[:, column] >= span[0]) & (table[:, column] <= span[1])]


def _mark_news(panels: list[Any], traces: list[Trace], span: tuple[float, float]) -> None:
    """Pauses as bands, and joins and leaves as lines, through every panel. The first has the lanes."""
    top = panels[0]
    peers = sorted({trace.peer for trace in traces})

    def caption(time: float, peer: int, verb: str, colour: str) -> int:
        lane = peers.index(peer) if peer in peers else 0
        late = time > span[0] + 0.85 * (span[1] - span[0])
        top.annotate(
            f"peer {peer} {verb}",
            (time, lane),
            xytext=(-5 if late else 5, -22 if verb == "leaves" else 18),
            textcoords="offset points",
            ha="right" if late else "left",
            color=colour,
            fontsize=8,
            bbox={"facecolor": "white", "edgecolor": "none", "alpha": 0.85, "pad": 1},
        )
        return lane

    shown = [pause for pause in pauses(traces) if pause[0] <= span[1] and pause[1] >= span[0]]
    for number, (start, end, peer) in enumerate(shown):
        for axes in panels:
            label = "pause" if axes is top and not number else None
            axes.axvspan(max(start, span[0]), min(end, span[1]), color="gold", alpha=0.25, lw=0, label=label)
        caption(max(start, span[0]), peer, "pauses", "darkgoldenrod")
    for kind, (verb, marker, colour) in _ARRIVALS.items():
        found = [(time, peer) for time, peer in news(traces, kind) if span[0] <= time <= span[1]]
        for number, (time, peer) in enumerate(found):
            for axes in panels:
                axes.axvline(time, color=colour, linestyle="--", linewidth=1)
            lane = caption(time, peer, verb, colour)
            style = {"marker": marker, "color": colour, "edgecolors": "white", "s": 130, "zorder": 4}
            top.scatter(time, lane, label=None if number else kind, **style)


def _lanes(axes: Any, traces: list[Trace], span: tuple[float, float]) -> None:
    peers = sorted({trace.peer for trace in traces})
    hosted = peers[0] == 0  # every input goes through the host, so those hops tell the story
    hops = [(a, b, _within(rows, span, 1)) for a, b, rows in flights(traces) if not hosted or 0 in (a, b)]
    every = max(1, -(-sum(len(rows) for _, _, rows in hops) // _MAX_LINES))
    for sender, receiver, rows in hops:
        lanes = peers.index(sender), peers.index(receiver)
        for _, sent, heard in rows[rows[:, 0] % every == 0]:
            axes.plot((sent, heard), lanes, color=f"C{sender % 10}", linewidth=0.7, alpha=0.6)
    for lane, peer in enumerate(peers):
        axes.axhline(lane, color=f"C{peer % 10}", linewidth=3)
    for at, (kind, style) in enumerate(_MARKS.items()):
        times = [(time, peers.index(t.peer)) for t in traces for time in _within(t.events[kind], span)[:, 0]]
        if times:
            x, y = np.array(times).T
            axes.scatter(x, y + (0, -0.1, 0.1, 0.2, -0.24, -0.24)[at], label=kind, zorder=3, **style)
    axes.set_yticks(range(len(peers)), [f"peer {peer}" if peer else "peer 0 (host)" for peer in peers])
    axes.set_ylim(len(peers) - 0.5, -0.5)
    shown = "each input" if every == 1 else f"one input in {every}"
    axes.set_title(
        f"{traces[0].game}: {shown}, from its sender to its receiver, in the sender's colour",
        parse_math=False,
    )


def picture(traces: list[Trace], span: tuple[float, float], kind: str) -> bytes:
    lanes = min(len({trace.peer for trace in traces}), 16)
    figure = extra("matplotlib.figure", "plot").Figure(figsize=(12, 5 + 0.8 * lanes), layout="constrained")
    top, depth, trip, error = figure.subplots(4, sharex=True, height_ratios=[0.8 + 0.6 * lanes, 1, 1, 1])
    _lanes(top, traces, span)
    _mark_news([top, depth, trip, error], traces, span)
    if top.get_legend_handles_labels()[0]:
        top.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    for trace in traces:
        rollbacks, clock = (_within(trace.events[name], span) for name in ("rollback", "clock"))
        style = {"color": f"C{trace.peer % 10}", "markersize": 4}
        depth.plot(rollbacks[:, 0], rollbacks[:, 2], "o", **style)
        measured = clock[clock[:, 2] > 0]
        trip.plot(measured[:, 0], measured[:, 2], **style)
        error.plot(rollbacks[:, 0], rollbacks[:, 3], "o", **style)
        if len(predictions := _within(trace.events["prediction"], span)):
            label = f"peer {trace.peer}, thin"
            error.plot(predictions[:, 0], predictions[:, 2], linewidth=1, label=label, clip_on=False, **style)
    if error.get_legend_handles_labels()[0]:
        error.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize=8)
    for axes, label in (
        (depth, "rollback depth,\nframes"),
        (trip, "round trip,\nms"),
        (error, "prediction error,\nunits"),
    ):
        axes.set(ylabel=label, ylim=(0, 1.1 * axes.get_ylim()[1]))
        axes.grid(alpha=0.25)
    error.set(xlabel="seconds on the host's clock", xlim=span)
    steps = _within(traces[0].events["step"], span)
    marked = steps[:: max(1, len(steps) // 8)]
    top.secondary_xaxis("top").set_xticks(marked[:, 0], [f"frame {frame:.0f}" for frame in marked[:, 1]])
    figure.savefig(data := BytesIO(), format=kind, dpi=100)
    return data.getvalue()


def _range(text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    found = re.fullmatch(r"(\d*)(?:[-–:,]|\.\.)(\d*)", "".join(text.split())[:60])
    if not found:
        raise ValueError(f"--frames takes FIRST-LAST, as in 300-420, not {text!r}")
    return int(found[1] or 0), int(found[2] or 1 << 60)


def plot(
    folder: Annotated[str, Argument(metavar="DIR", help="Holds every peer's trace.", show_default=False)],
    path: Annotated[
        str, Option("--out", metavar="FILE", help="A .png, .svg or .pdf; or .json for Perfetto.")
    ],
    frames: Annotated[str | None, Option(metavar="FIRST-LAST", help="Zoom to these frames.")] = None,
    match: Annotated[int | None, Option(metavar="N", help="Which match, if there were rematches.")] = None,
    overwrite: o.Overwrite = False,
    json: o.Json = False,
) -> None:
    """Draw the traces of a match on the host's clock."""
    out = Output(json)
    kind = Path(path).suffix.lower().lstrip(".")
    with out.guarded(BAD_INPUT):
        if kind not in _FORMATS:
            raise ValueError(f"--out must end in .{', .'.join(_FORMATS)}, and is {path!r}")
        refuse_same(path, *Path(folder).expanduser().rglob("*.trace"))
        traces, warnings = read_traces(Path(folder).expanduser(), match)
        span = time_span(traces, _range(frames))
        events = {"traceEvents": chrome_events(traces, span)} if kind == "json" else None
        data = jsonlib.dumps(events).encode() if events else picture(traces, span, kind)
        with output_file(path, overwrite) as file:
            file.write(data)
    for warning in warnings:
        out.notes.print(f"retick: warning: {warning}", style="yellow")
    out.notes.print(f"wrote {path}")
    out.finish(0, {"ok": True, "out": path, "peers": sorted({t.peer for t in traces}), "warnings": warnings})
