"""Matches over links with delay from vde's wirefilter and loss from nftables, on each transport."""

import tempfile
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from statistics import median
from typing import Any, NamedTuple

import retick as rt
from retick.testing import Outage

from ..network import FRAMES, STALL_CASES, matches, peers_of
from .spaces import GAME, RETICK, Lab, Space, reports_of

SCHEMES = {"QUIC": "udp://", "ZeroMQ": ""}
CASES = [
    ("2 peers, 100 ms", 2, rt.Link(rtt_ms=100), ()),
    ("2 peers, 200 ms, 20 ms jitter, 5% loss", 2, rt.Link(rtt_ms=200, jitter_ms=20, loss_percent=5), ()),
    ("4 peers, 200 ms, 20 ms jitter, 5% loss", 4, rt.Link(rtt_ms=200, jitter_ms=20, loss_percent=5), ()),
    ("4 peers, 100 ms, one cut off for 2 s", 4, rt.Link(rtt_ms=100), (Outage(3, 1200, 2000),)),
]
_STALL_MATCHES = 3


class Result(NamedTuple):
    peers: list[dict[str, Any]]
    wire_bytes_per_s: float  # from the host, from the match's beginning until it has exited


def _plug(lab: Lab, wan: Space, number: int, link: rt.Link) -> Space:
    """A peer's namespace on the bridge: the host's directly, and a guest's through wirefilter."""
    space = Space(lab, number)
    wan.ip(f"link add v{number} type veth peer name eth0 netns {space.name}")
    space.ip(
        f"link set eth0 address 02:00:00:00:00:{number + 1:02x} up",
        f"address add 10.77.0.{number + 1}/24 dev eth0",
    )
    if not number:
        wan.ip("link set v0 master hub up")
        return space
    wan.ip(f"link add s{number} up type bridge", f"link set v{number} master s{number} up")
    for tap, bridge in ((f"a{number}", f"s{number}"), (f"b{number}", "hub")):
        wan.ip(f"tuntap add {tap} mode tap", f"link set {tap} master {bridge} up")
    socket = lab.enter_context(tempfile.TemporaryDirectory()) + "/switch"
    wan.start("vde_switch", "--hub", "--tap", f"a{number}", "--sock", socket)
    time.sleep(0.5)
    wan.start(
        "wirefilter", "-v", f"{socket}:tap://b{number}", "-d", f"{link.rtt_ms / 2:g}+{link.jitter_ms:g}"
    )
    return space


def _network(lab: Lab, peers: int, link: rt.Link) -> list[Space]:
    wan = Space(lab, "wan")
    wan.ip("link add name hub up type bridge")
    spaces = [_plug(lab, wan, number, link) for number in range(peers)]
    for number, space in enumerate(spaces, 1):
        others = set(range(1, peers + 1)) - {number}
        space.ip(*(f"neighbour add 10.77.0.{n} lladdr 02:00:00:00:00:{n:02x} dev eth0" for n in others))
        # Packets are dropped as they arrive, so that the sender's kernel does not know.
        space.nft("""add table ip lab
            add set ip lab cut { type ipv4_addr; flags timeout; }
            add chain ip lab in { type filter hook prerouting priority 0; }
            add rule ip lab in ip saddr @cut drop""")
        if link.loss_percent:
            space.nft(f"add rule ip lab in numgen random mod 100 lt {link.loss_percent:g} drop")
    return spaces


def play(
    transport: str, peers: int, link: rt.Link, outages: Sequence[Outage], *, tight: bool = False
) -> Result:
    """A `tight` match has a delay of 2 and a window of 8."""
    own = ("--delay", 2) if tight else ()
    window = ("--max-prediction", 8) if tight else ()
    with Lab() as lab:
        spaces = _network(lab, peers, link)
        address = f"{SCHEMES[transport]}10.77.0.1:7700"
        host, invite = spaces[0].host(
            "--address", address, "--players", peers, "--frames", FRAMES, *own, *window
        )
        guests = []
        for space in spaces[1:]:  # one at a time, so that each has the number of its namespace
            guests.append(space.start(*RETICK, "join", GAME, invite, "--json", "--timeout", 30, *own))
            next(line for line in host.stderr if "is here" in line)
        next(line for line in host.stderr if "the match begins" in line)
        began, sent_before = time.perf_counter(), spaces[0].sent_bytes()
        for outage in outages:
            time.sleep(max(0, began + outage.frame / 60 - time.perf_counter()))
            for here, there in ((0, outage.peer), (outage.peer, 0)):
                element = f"{{ 10.77.0.{there + 1} timeout {outage.ms}ms }}"
                spaces[here].start("nft", "add", "element", "ip", "lab", "cut", element)
        reports = reports_of([host, *guests])
        return Result(reports, (spaces[0].sent_bytes() - sent_before) / (FRAMES / 60))


def _figures(runs: list[list[dict[str, Any]]], cut: bool) -> str:
    def worst(key: str, peers: slice = slice(None)) -> float:
        return median(max(peer[key] for peer in one[peers]) for one in runs)

    stalls = worst("stalled_ticks", slice(-1 if cut else None))
    return f"{stalls:g}, {worst('substituted_inputs'):g}, {worst('max_rollback', slice(1)):g}"


def against_the_simulator() -> None:
    """Each cell has the stalls, the substituted inputs and the host's deepest rollback."""
    print("| Case | QUIC | ZeroMQ | Simulated TCP | On the wire, QUIC | ZeroMQ |\n|---|---|---|---|---|---|")
    for name, peers, link, outages in CASES:
        with ThreadPoolExecutor() as pool:
            playing = [pool.submit(play, transport, peers, link, outages) for transport in SCHEMES]
        results = [match.result() for match in playing]
        simulated = list(map(peers_of, matches(peers=peers, link=link, faults=outages)))
        cells = [_figures(runs, bool(outages)) for runs in (*([one.peers] for one in results), simulated)]
        cells += [f"{one.wire_bytes_per_s:,.0f} B/s" for one in results]
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


def stalls() -> None:
    """The worse peer's, as the median of a few matches that run side by side."""
    print("| 2 peers, delay 2, window 8 | QUIC | ZeroMQ | Target for QUIC |\n|---|---|---|---|")
    for (name, link, outages, _), target in zip(STALL_CASES, (3, 6, 40, 120), strict=True):
        found = []
        for transport in SCHEMES:
            with ThreadPoolExecutor() as pool:
                playing = [
                    pool.submit(play, transport, 2, link, outages, tight=True) for _ in range(_STALL_MATCHES)
                ]
            found.append(median(max(p["stalled_ticks"] for p in one.result().peers) for one in playing))
        missed = " (missed)" if found[0] > target else ""
        print(f"| {name} | {found[0]:,} stalls | {found[1]:,} stalls | ≤ {target}{missed} |", flush=True)
