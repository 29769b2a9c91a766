"""Losing the host, and hints, in virtual time: the median and the worst of 50 seeds."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import mean, median
from typing import Any

import retick as rt
from retick.testing import Kill, Leave
from retick.testing.plan import Plan
from retick.testing.virtual import VirtualMatch

from .network import GAME, peers_of
from .timing import row

SEEDS = range(50)
NEAR = rt.Link(rtt_ms=100)
FAR = rt.Link(rtt_ms=200)


def _match(seed: int, guests: dict[str, Any] | None = None, **plan: Any) -> VirtualMatch:
    """Four players. With `migrate`, any two have the plan's link between them."""
    return VirtualMatch(GAME, Plan(peers=4, seed=seed, **plan), lambda number: (number and guests) or {})


def _spread(values: Sequence[float], unit: str = " s", digits: int = 2) -> str:
    return f"{median(values):.{digits}f}{unit}, at worst {max(values):.{digits}f}{unit}"


@dataclass
class _Loss:
    """What the worst survivor saw."""

    resumed_s: float = 0.0  # until it confirmed a frame for which the lost host never had all inputs
    still_s: float = 0.0  # the longest wait for a new frame to draw, beyond the usual
    stalls: int = 0


def _lose_the_host(seed: int, fault: Callable[[int, int], Any]) -> _Loss:
    match = _match(seed, frames=300, link=NEAR, migrate=True, faults=(fault(0, 100 + seed),))
    first = match.runners[0]
    loss = _Loss()
    lost_at = None
    drawn: dict[int, tuple[int, float]] = {}
    while match.step():
        now = match.network.time
        if first.is_alive:
            continue
        lost_at = lost_at or now
        for number in (1, 2, 3):
            peer = match.runners[number].peer
            if peer.confirmed_frame <= first.peer._engine.frontier:
                loss.resumed_s = now - lost_at
            frame, since = drawn.get(number, (-1, now))
            if peer.frame > frame:
                drawn[number] = peer.frame, now
                loss.still_s = max(loss.still_s, now - since - 1 / GAME.fps)
    report = match.report()
    if not report["ok"] or (report["host_changes"], report["forks"]) != (1, 0):
        raise SystemExit(f"seed {seed}: {report['failures']}")
    loss.stalls = max(peer["stalled_ticks"] for peer in report["peers"])
    return loss


def losing_the_host() -> None:
    deaths = [_lose_the_host(seed, Kill) for seed in SEEDS]
    resumed = [loss.resumed_s for loss in deaths]
    row(
        "4 peers, 100 ms, the host dies: confirmations resume",
        _spread(resumed),
        "≤ 1.5 s",
        max(resumed) <= 1.5,
    )
    still = [loss.still_s for loss in deaths]
    row("the picture stands still", _spread(still), "≤ 1 s", max(still) <= 1)
    closings = [_lose_the_host(seed, Leave) for seed in SEEDS]
    resumed = [loss.resumed_s for loss in closings]
    row("the host closes: confirmations resume", _spread(resumed), "≤ 0.4 s", max(resumed) <= 0.4)
    stalls = max(loss.stalls for loss in closings)
    still_ms = 1000 * max(loss.still_s for loss in closings)
    result = f"{stalls} stalls; a frame is at worst {still_ms:.0f} ms late"
    row("the picture stands still", result, "never", not stalls and still_ms < 1000 / GAME.fps)


def _calm(seed: int, migrate: bool) -> tuple[int, int, float]:
    """All peers' stalls and rollbacks, and the mean milliseconds from a frame's run to its confirmation."""
    match = _match(seed, frames=300, link=NEAR, migrate=migrate)
    gaps = []
    sample_at = 0.0
    while match.step():
        if match.network.time >= sample_at and 30 < match.runners[0].peer.frame < 270:
            sample_at = match.network.time + 0.007
            gaps += [runner.peer.frame - runner.peer.confirmed_frame for runner in match.runners.values()]
    peers = match.report()["peers"]
    stalls, rollbacks = (sum(peer[key] for peer in peers) for key in ("stalled_ticks", "rollbacks"))
    return stalls, rollbacks, 1000 * mean(gaps) / GAME.fps


def without_a_fault() -> None:
    runs = [(_calm(seed, True), _calm(seed, False)) for seed in SEEDS]
    stalls = [sum(pair[side][0] for pair in runs) for side in (0, 1)]
    row(
        "no fault, against `migrate=False`: stalls",
        f"{stalls[0]} against {stalls[1]}",
        "no more",
        stalls[0] <= stalls[1],
    )
    shares = [ours[1] / theirs[1] for ours, theirs in runs]
    row("rollbacks", _spread(shares, "×"), "no more", max(shares) <= 1)
    row("frames are confirmed later by", _spread([ours[2] - theirs[2] for ours, theirs in runs], " ms", 0))


def _depth(seed: int, *, share_address: bool) -> float:
    """The mean depth of the guests' rollbacks. The host's are not touched by hints."""
    guests = peers_of(_match(seed, {"share_address": share_address}, frames=300, link=FAR, migrate=True))[1:]
    return sum(peer["resimulated_frames"] for peer in guests) / sum(peer["rollbacks"] for peer in guests)


def hints() -> None:
    runs = [(_depth(seed, share_address=True), _depth(seed, share_address=False)) for seed in SEEDS]
    shares = [ours / theirs for ours, theirs in runs]
    depths = " against ".join(f"{median(side):.1f}" for side in zip(*runs, strict=True))
    result = f"{_spread(shares, '×')} ({depths} frames)"
    row("hints, 4 players, 200 ms: the guests' mean rollback", result, "≤ 0.6×", max(shares) <= 0.6)
