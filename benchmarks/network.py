"""Matches on bad links, in virtual time: the median over 11 seeds of the worst peer."""

from collections.abc import Callable, Iterator
from statistics import median
from typing import Any

import retick as rt
from retick.testing import Drift, Freeze, Outage
from retick.testing.plan import Plan
from retick.testing.virtual import VirtualMatch

from .timing import row

FRAMES, SEEDS = 3600, range(11)
_OUTAGES = tuple(Outage(1, frame, 250) for frame in range(150, FRAMES, 300))
STALL_CASES = [  # each with the most stalls that the simulator's datagram link may give
    ("100 ms, 20% loss", rt.Link(rtt_ms=100, loss_percent=20, kind="datagram"), (), 0),
    ("200 ms, 20% loss", rt.Link(rtt_ms=200, loss_percent=20, kind="datagram"), (), 3),
    ("300 ms, 5% loss", rt.Link(rtt_ms=300, loss_percent=5, kind="datagram"), (), 40),
    ("100 ms, a 250 ms outage every 5 s", rt.Link(rtt_ms=100, kind="datagram"), _OUTAGES, 120),
]


class Pad(rt.Input):
    """Two bytes."""

    value: int = rt.held(0, 65535)


class World(rt.State):
    total: int


def step(world: World, pads: rt.Inputs[Pad], ctx: rt.Context) -> None:
    world.total = (world.total * 31 + sum(pad.value for pad in pads)) % 1_000_003


GAME = rt.Game("small", state=World, input=Pad, step=step, max_players=32)


def matches(
    extra: Callable[[int], dict[str, Any]] = lambda number: {}, **plan: Any
) -> Iterator[VirtualMatch]:
    return (VirtualMatch(GAME, Plan(**{"frames": FRAMES, "seed": seed} | plan), extra) for seed in SEEDS)


def peers_of(match: VirtualMatch) -> list[dict[str, Any]]:
    report = match.run()
    if not report["ok"]:
        raise SystemExit(f"seed {report['seed']}: {report['failures']}")
    return report["peers"]


def worst(runs: list[list[dict[str, Any]]], key: str, peers: slice = slice(None)) -> float:
    return median(max(peer[key] for peer in run[peers]) for run in runs)


def stalls() -> None:
    for name, link, faults, target in STALL_CASES:
        runs = list(map(peers_of, matches(peers=2, link=link, delay=2, max_prediction=8, faults=faults)))
        found = worst(runs, "stalled_ticks")
        row(
            f"2 peers, datagrams, delay 2, window 8: {name}",
            f"{found:g} stalls",
            f"≤ {target}",
            found <= target,
        )


def defaults() -> None:
    for peers in (2, 4, 8):
        runs = list(
            map(peers_of, matches(peers=peers, link=rt.Link(rtt_ms=200, jitter_ms=20, loss_percent=5)))
        )
        found, share = worst(runs, "stalled_ticks"), worst(runs, "substituted_inputs") / FRAMES
        result = f"{found:g} stalls, {share:.2%} substituted"
        row(f"{peers} peers, 200 ms, 20 ms jitter, 5% loss", result, "0, < 1%", not found and share < 0.01)


def _gaps(match: VirtualMatch, peer: int) -> Iterator[tuple[float, int]]:
    """The time, and how many frames a guest is from the host, whenever anything happens in play."""
    while match.step():
        host, guest = match.runners[0].peer, match.runners.get(peer)
        if guest and 0 < host.frame < match.plan.frames - 30:
            yield match.network.time, abs(host.frame - guest.peer.frame)


def one_bad_peer() -> None:
    for fault in (Outage(3, 600, 250), Outage(3, 600, 2000), Freeze(3, 600, 5000)):
        runs, recoveries = [], []
        for match in matches(peers=4, link=rt.Link(rtt_ms=100), faults=(fault,)):
            began, last_out = None, 0.0
            for time, gap in _gaps(match, 3):
                began = began or (time if match.runners[3].peer.frame >= fault.frame else None)
                last_out = time if gap > 1 else last_out
            recoveries.append(max(0, last_out - began - fault.ms / 1000))
            runs.append(peers_of(match))
        found, back = worst(runs, "stalled_ticks", slice(3)), median(recoveries)
        measure = f"4 peers, 100 ms, one with a {fault.ms / 1000:g} s {type(fault).__name__.lower()}"
        row(
            measure,
            f"{found:g} stalls for the others; in step after {back:.2f} s",
            "0; ≤ 2 s",
            not found and back <= 2,
        )
    far = matches(
        lambda number: {"link": rt.Link(rtt_ms=400)} if number == 3 else {}, peers=4, link=rt.Link(rtt_ms=40)
    )
    share = worst(list(map(peers_of, far)), "substituted_inputs") / FRAMES
    row("one guest at 400 ms among 40 ms peers", f"{share:.2%} substituted", "< 2%", share < 0.02)


def pacing() -> None:
    drifting, gaps = matches(peers=3, link=rt.Link(rtt_ms=100), faults=(Drift(1, 3), Drift(2, -3))), []
    for match in drifting:
        frames = ([r.peer.frame for r in match.runners.values()] for _ in _gaps(match, 1))
        gaps.append(max(max(now) - min(now) for now in frames if now[0] > 300))
    row(
        "clocks that drift by +3% and −3%, after 5 s",
        f"at most {median(gaps):g} frame apart",
        "≤ 1",
        median(gaps) <= 1,
    )
    found = worst(
        list(map(peers_of, matches(peers=4, link=rt.Link(rtt_ms=100), max_prediction=0))), "stalled_ticks"
    )
    row("lockstep, 4 peers, 100 ms", f"{found:g} stalls", "0", not found)


def traffic() -> None:
    runs = list(map(peers_of, matches(peers=2, link=rt.Link(rtt_ms=100))))
    down, up = (worst(runs, "sent_bytes", slice(at, at + 1)) / (FRAMES / 60) for at in (0, 1))
    result = f"{down:.0f} B/s from the host, {up:.0f} B/s to it"
    row(
        "payload of 2 peers, 2-byte inputs that change every 10 frames, 100 ms",
        result,
        "≤ 1,040",
        max(down, up) <= 1040,
    )


def crowd() -> None:
    """One seed: it is slow."""
    match = next(matches(peers=32, spectators=32, link=rt.Link(rtt_ms=100)))
    gap = max(gap for _, gap in _gaps(match, 31))
    peers = peers_of(match)
    desyncs, found = (sum(peer[key] for peer in peers) for key in ("desyncs", "stalled_ticks"))
    result = f"{found} stalls, {desyncs} desyncs, at most {gap} frame apart"
    row("32 seats and 32 spectators, 100 ms", result, "in step, no desync", not desyncs and gap <= 1)
