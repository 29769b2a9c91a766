"""The report of a headless match: how it went for each peer, against a plain offline run."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from xxhash import xxh3_64_hexdigest

from ..net.events import MatchEnded, Reason
from ..peer import Peer
from ..sim.codec import varint
from ..sim.log import Log
from ..sim.machine import checksum
from .faults import Corrupt
from .plan import Plan
from .report_keys import MatchReport
from .runs import states
from .thin_referee import as_shown

KILLED = "its process was killed"


def _digest(codes: Sequence[int]) -> str:
    return xxh3_64_hexdigest(b"".join(map(varint, codes)))


def peer_report(peer: Peer[Any, Any], pid: int, ending: MatchEnded | None) -> dict[str, Any]:
    """One entry of a report's `peers`."""
    stats = asdict(peer.stats)
    log = peer.log
    return {
        "peer": peer.number,
        "seats": list(peer.seats),
        "thin": bool(peer._local.options.states_hz),
        "pid": pid,
        "first_frame": log.start,
        "confirmed_frame": peer.confirmed_frame,
        "checksum": f"{checksum(peer.state_at(peer.confirmed_frame)):016x}",
        "inputs_checksum": _digest(log._codes),
        **{key: round(value, 3) if type(value) is float else value for key, value in stats.items()},
        "waiting_for": list(stats["waiting_for"]),
        "remotes": [{"peer": number, **remote} for number, remote in stats["remotes"].items()],
        "ended": str(ending.reason) if ending else None,
        "message": ending.message if ending else "the match made no progress",
    }


def match_report(
    log: Log[Any],
    peers: list[dict[str, Any]],
    plan: Plan | None = None,
    endings: Sequence[Reason] | None = (Reason.FINISHED,),
) -> MatchReport:
    """The whole report: each peer against a plain offline run of the confirmed inputs.

    A peer fails unless it has one of the `endings`. With None, the caller judges those.
    """
    last = log.start + len(log)
    failures = []
    wanted = {last, *(peer["confirmed_frame"] for peer in peers)}
    offline = {}
    expected = {}  # of each peer, by its place in the list
    for frame, state in states(log._game, log):
        if frame in wanted:
            offline[frame] = f"{checksum(state):016x}"
            for at, peer in enumerate(peers):
                if peer["confirmed_frame"] == frame:
                    expected[at] = offline[frame]
                    if peer["thin"] and len(log):  # or else the log is the thin client's own
                        expected[at] = f"{checksum(as_shown(log._game, state, tuple(peer['seats']))):016x}"
    for at, peer in enumerate(peers):
        name = f"peer {peer['peer']}"
        frame = peer["confirmed_frame"]
        ended = peer["ended"]
        injected = len(plan.of(Corrupt, peer["peer"])) if plan else 0
        first, end = ((peer[key] - log.start) * log.players for key in ("first_frame", "confirmed_frame"))
        if endings is not None and ended not in endings and not peer.get("excused"):
            failures.append(f"{name} stopped on frame {frame}: {peer['message']}")
        elif peer["inputs_checksum"] != _digest(log._codes[first:end]) or (
            ended == Reason.FINISHED and frame != last
        ):
            failures.append(f"{name} confirmed other inputs than the host")
        elif peer["checksum"] != expected[at] and (
            ended in (endings or [Reason.FINISHED]) or (end > first and not injected)
        ):
            failures.append(f"{name} ended on {peer['checksum']}, and the offline run on {expected[at]}")
        if peer["desyncs"] > injected:
            failures.append(f"{name} had {peer['desyncs'] - injected} desyncs that were not injected")
    return {
        "ok": not failures,
        "game": log._game.name,
        "seed": log.seed,
        "frames": len(log),
        "offline_checksum": offline[last],
        "failures": failures,
        "peers": sorted(peers, key=lambda peer: peer["peer"] or 0),
        "warnings": [],
    }
