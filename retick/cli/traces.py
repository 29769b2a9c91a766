"""Reading the traces of a match, and putting them on the host's clock."""

from __future__ import annotations

import json
import math
from collections import defaultdict
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from ..sim.codec import printable
from ..sim.errors import ReplayError
from ..sim.schema.declare import whole_number
from ..tracing import FORMAT, VERSION

_WIDTHS = {"clock": 2, "sent": 3, "received": 3, "step": 3, "rollback": 3}
_WIDTHS |= dict.fromkeys(("stall", "substituted", "checkpoint", "desync", "repair", "prediction"), 2)
NEWS = "join", "leave", "pause", "resume"  # each has a frame and a peer
_WIDTHS |= dict.fromkeys(NEWS, 2)
_SETTLE_S = 2.0  # a guest's first estimates of the host's clock are rough


@dataclass
class Trace:
    """One peer's events. Each is a row that starts with its time on the host's clock."""

    peer: int
    game: str
    fps: int
    seed: int | None = None
    events: dict[str, Any] = field(default_factory=dict)


def _on_host_clock(rows: dict[str, list[list[float]]]) -> dict[str, Any]:
    """A straight line through the clock samples takes out both the offset and the drift."""
    events = {kind: np.array(rows[kind], float).reshape(-1, width + 1) for kind, width in _WIDTHS.items()}
    start = events["clock"][0, 0]
    settled = events["clock"][events["clock"][:, 0] >= start + _SETTLE_S]
    local, host = (settled if len(settled) > 10 else events["clock"])[:, :2].T
    rate, offset = (
        np.polyfit(local - start, host, 1) if np.ptp(local) > 0.5 else (1, np.median(host - local + start))
    )
    for table in events.values():
        table[:, 0] = (table[:, 0] - start) * rate + offset
    return events


def _header(path: Path, line: str) -> Trace:
    try:
        header = json.loads(line)
        if header["format"] != FORMAT:
            raise ValueError
        if header["version"] > VERSION:
            raise ReplayError(
                f"{path} has format {header['version']}, and this retick reads {VERSION}; update it"
            )
        return Trace(int(header["peer"]), printable(str(header["game"])), max(1, int(header["fps"])))
    except (ValueError, TypeError, KeyError, OverflowError, RecursionError):
        raise ReplayError(f"{path} is not a retick trace") from None


def _read(path: Path, warnings: list[str]) -> list[Trace]:
    """A trace for each match in a file."""
    matches: dict[int, dict[str, list[list[float]]]] = {}
    rows: dict[str, list[list[float]]] = defaultdict(list)
    clock = rows["clock"]
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        blank = _header(path, file.readline(4096))
        for number, line in enumerate(file, 2):
            try:
                time, kind, *values = json.loads(line) if line.strip() else (0, None)
                if kind == "match":
                    rows = matches.setdefault(int(values[0]), defaultdict(list, clock=clock))
                elif kind in _WIDTHS:
                    row = [float(value) for value in (time, *values)]
                    if len(row) != _WIDTHS[kind] + 1 or not all(abs(value) < 1e15 for value in row):
                        raise ValueError
                    rows[kind].append(row)
            except (ValueError, TypeError, IndexError, OverflowError, RecursionError):
                warnings.append(f"{path} is cut short or damaged at line {number}; what comes before is used")
                break
    played = {seed: rows for seed, rows in matches.items() if clock and rows["step"]}
    if not played:
        warnings.append(f"{path} holds no frames")
    return [replace(blank, seed=seed, events=_on_host_clock(rows)) for seed, rows in played.items()]


def read_traces(folder: Path, match: int | None = None) -> tuple[list[Trace], list[str]]:
    """The traces of one match in or below a folder, with time 0 at its first step; and warnings."""
    warnings: list[str] = []
    try:
        paths = sorted(folder.rglob("*.trace"), key=lambda path: (path.stem != "peer-0", path))
        found = [trace for path in paths for trace in _read(path, warnings)]
    except OSError as error:
        raise ReplayError(f"cannot read {error.filename}: {error.strerror}") from None
    if not found:
        raise ReplayError(f"there is no trace with frames in {folder}; record some with --trace")
    seeds = list(dict.fromkeys(trace.seed for trace in found))
    if match is None and len(seeds) > 1:
        warnings.append(f"the traces hold {len(seeds)} matches, and this is the first; choose with --match")
    seed = seeds[whole_number("match", 1 if match is None else match, 1, len(seeds)) - 1]
    traces = sorted((trace for trace in found if trace.seed == seed), key=lambda trace: trace.peer)
    zero = min(trace.events["step"][0, 0] for trace in traces)
    for table in (table for trace in traces for table in trace.events.values()):
        table[:, 0] -= zero
    return traces, warnings


def time_span(traces: list[Trace], frames: tuple[int, int] | None) -> tuple[float, float]:
    steps = np.concatenate([trace.events["step"] for trace in traces])
    inside = steps[(steps[:, 1] >= frames[0]) & (steps[:, 1] <= frames[1])] if frames else steps
    if not len(inside):
        raise ValueError(f"the traces hold the frames {steps[:, 1].min():.0f} to {steps[:, 1].max():.0f}")
    last = float(inside[:, 0].max())
    if not frames:  # a match may end in a pause
        last = max([last, *(time for kind in NEWS for time, _ in news(traces, kind))])
    return float(inside[:, 0].min()), last + 1 / traces[0].fps


def flights(traces: list[Trace]) -> list[tuple[int, int, Any]]:
    """For each sender and receiver, a row for each input: its frame, when it was sent and when it came."""
    found = []
    for sender in traces:
        for seat in np.unique(sender.events["sent"][:, 1]):
            sent = sender.events["sent"][sender.events["sent"][:, 1] == seat]
            for receiver in (trace for trace in traces if trace.peer != sender.peer):
                heard = receiver.events["received"][receiver.events["received"][:, 1] == seat]
                at = heard[:, 3].searchsorted(sent[:, 3])
                ours, theirs = sent[at < len(heard)], heard[at[at < len(heard)]]
                rows = np.stack([ours[:, 3] - 1, ours[:, 0], theirs[:, 0]], axis=1)
                found.append((sender.peer, receiver.peer, rows[theirs[:, 2] < ours[:, 3]]))
    return found


def news(traces: list[Trace], kind: str) -> list[tuple[float, int]]:
    """When a kind of news came, and of which peer. Every peer hears it, so only the lowest one counts."""
    own = (trace.events[kind] for trace in traces if trace.peer == traces[0].peer)
    return sorted((time, int(peer)) for table in own for time, _, peer in table.tolist())


def pauses(traces: list[Trace]) -> list[tuple[float, float, int]]:
    """When each pause began, when the next frame ran (infinity if none did), and who asked for it."""
    resumes = [time for time, _ in news(traces, "resume")]
    steps = np.sort(np.concatenate([[math.inf], *(trace.events["step"][:, 0] for trace in traces)]))
    found = []
    for start, peer in news(traces, "pause"):
        resumed = next((time for time in resumes if time >= start), math.inf)
        found.append((start, float(steps[steps.searchsorted(resumed)]), peer))
    return found


def chrome_events(traces: list[Trace], span: tuple[float, float]) -> list[dict[str, Any]]:
    """The Chrome trace format, which Perfetto opens."""
    found: list[dict[str, Any]] = []

    def add(peer: int, time: float, phase: str, name: str, **more: Any) -> None:
        found.append({"pid": peer + 1, "tid": 1, "ts": round(time * 1e6), "ph": phase, "name": name, **more})

    for trace in traces:
        add(trace.peer, 0, "M", "process_name", args={"name": f"peer {trace.peer}"})
        for kind, table in trace.events.items():
            for time, a, b, *rest in table[(table[:, 0] >= span[0]) & (table[:, 0] <= span[1])].tolist():
                if kind == "step":
                    add(
                        trace.peer,
                        time,
                        "X",
                        f"frame {a:.0f}",
                        dur=max(1, round(rest[0] * 1000)),
                        args={"confirmed": b},
                    )
                elif kind in ("clock", "rollback"):
                    values = (
                        {"round trip, ms": b}
                        if kind == "clock"
                        else {"rollback depth": b, "prediction error": rest[0]}
                    )
                    for name, value in values.items():
                        add(trace.peer, time, "C", name, args={"value": value})
                elif kind == "prediction":
                    add(trace.peer, time, "C", "prediction error", args={"value": b})
                elif kind in NEWS:
                    add(trace.peer, time, "i", kind, s="p", args={"frame": a, "peer": b})
                elif kind not in ("sent", "received"):
                    add(trace.peer, time, "i", kind, s="p", args={"frame": a, "count": b})
    for sender, receiver, rows in flights(traces):
        for frame, sent, heard in rows[(rows[:, 1] >= span[0]) & (rows[:, 1] <= span[1])].tolist():
            number = len(found)
            for peer, time, phase in ((sender, sent, "s"), (receiver, max(heard, sent), "f")):
                add(peer, time, "X", f"input {frame:.0f} of peer {sender}", dur=1, tid=2)
                add(peer, time, phase, "input", cat="input", id=number, tid=2, bp="e")
    return found
