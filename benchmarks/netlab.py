"""`make netlab`: matches over the kernel's TCP, in network namespaces of their own, beside the simulator.

It needs root, and Debian's iproute2, nftables, vde-switch and vde-wirefilter. No packet leaves them.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from statistics import median
from typing import Any

import retick as rt
from retick.testing import Outage

from .network import FRAMES, matches, peers_of

PREFIX = f"retick{os.getpid()}"
RETICK = [sys.executable, "-m", "retick"]
CUT_AFTER_S = 20
CASES = [
    ("2 peers, 100 ms", 2, rt.Link(rtt_ms=100), 0),
    ("2 peers, 200 ms, 20 ms jitter, 5% loss", 2, rt.Link(rtt_ms=200, jitter_ms=20, loss_percent=5), 0),
    ("4 peers, 200 ms, 20 ms jitter, 5% loss", 4, rt.Link(rtt_ms=200, jitter_ms=20, loss_percent=5), 0),
    ("4 peers, 100 ms, one cut off for 2 s", 4, rt.Link(rtt_ms=100), 2),
]


def inside(space: object, *command: object) -> list[str]:
    return ["ip", "netns", "exec", f"{PREFIX}-{space}", *map(str, command)]


def run(space: object, line: str) -> str:
    return subprocess.run(inside(space, *line.split()), check=True, capture_output=True, text=True).stdout


def start(stack: ExitStack, command: list[str], **options: Any) -> subprocess.Popen[str]:
    process = stack.enter_context(subprocess.Popen(command, text=True, stderr=subprocess.DEVNULL, **options))
    stack.callback(process.kill)
    return process


def _plug(stack: ExitStack, number: int, link: rt.Link, folder: str) -> None:
    """Join a peer's namespace to the bridge: the host's directly, and a guest's through wirefilter."""
    run("wan", f"ip link add v{number} type veth peer name eth0 netns {PREFIX}-{number}")
    run(number, f"ip link set eth0 address 02:00:00:00:00:{number + 1:02x} up")
    run(number, f"ip address add 10.77.0.{number + 1}/24 dev eth0")
    if not number:
        run("wan", "ip link set v0 master hub up")
        return
    run("wan", f"ip link add s{number} up type bridge")
    run("wan", f"ip link set v{number} master s{number} up")
    for tap, bridge in ((f"a{number}", f"s{number}"), (f"b{number}", "hub")):
        run("wan", f"ip tuntap add {tap} mode tap")
        run("wan", f"ip link set {tap} master {bridge} up")
    socket, quiet = f"{folder}/{number}", {"stdin": subprocess.PIPE, "stdout": subprocess.DEVNULL}
    start(stack, inside("wan", "vde_switch", "--hub", "--tap", f"a{number}", "--sock", socket), **quiet)
    time.sleep(0.5)
    delay = f"{link.rtt_ms / 2:g}+{link.jitter_ms:g}"
    start(stack, inside("wan", "wirefilter", "-v", f"{socket}:tap://b{number}", "-d", delay), **quiet)


@contextmanager
def network(peers: int, link: rt.Link) -> Iterator[ExitStack]:
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        for space in ("wan", *range(peers)):
            subprocess.run(["ip", "netns", "add", f"{PREFIX}-{space}"], check=True)
            stack.callback(subprocess.run, ["ip", "netns", "delete", f"{PREFIX}-{space}"])
        run("wan", "ip link add name hub up type bridge")
        for number in range(peers):
            _plug(stack, number, link, folder)
            for other in set(range(peers)) - {number}:
                run(
                    number,
                    f"ip neighbour add 10.77.0.{other + 1} lladdr 02:00:00:00:00:{other + 1:02x} dev eth0",
                )
            # Packets are dropped as they arrive, so that the sender's kernel does not know.
            run(number, "nft add table ip lab")
            run(number, "nft add set ip lab cut { type ipv4_addr ; }")
            run(number, "nft add chain ip lab in { type filter hook prerouting priority 0 ; }")
            run(number, "nft add rule ip lab in ip saddr @cut drop")
            if link.loss_percent:
                run(number, f"nft add rule ip lab in numgen random mod 100 lt {link.loss_percent:g} drop")
        yield stack


def real(peers: int, link: rt.Link, cut_s: float) -> tuple[list[dict[str, Any]], float]:
    """Each peer's report, and the bytes a second that the host put on the wire."""
    game = "benchmarks.network:GAME"
    with network(peers, link) as stack:
        options = (
            "--address",
            "10.77.0.1:7700",
            "--players",
            peers,
            "--seats",
            1,
            "--frames",
            FRAMES,
            "--json",
        )
        host = stack.enter_context(
            subprocess.Popen(inside(0, *RETICK, "host", game, *options), text=True, stdout=-1, stderr=-1)
        )
        stack.callback(host.kill)
        invite = host.stderr.readline().split()[-1]
        guests = [
            start(stack, inside(n, *RETICK, "join", game, invite, "--json"), stdout=-1)
            for n in range(1, peers)
        ]
        if cut_s:
            time.sleep(CUT_AFTER_S)
            for verb in ("add", "delete"):
                run(0, f"nft {verb} element ip lab cut {{ 10.77.0.{peers} }}")
                run(peers - 1, f"nft {verb} element ip lab cut {{ 10.77.0.1 }}")
                time.sleep(cut_s)
        reports = [json.loads(process.communicate(timeout=180)[0]) for process in (host, *guests)]
        wire = json.loads(run(0, "ip -json -stats link show eth0"))[0]["stats64"]["tx"]["bytes"]
    if (
        not all(report["ok"] for report in reports)
        or len({report["offline_checksum"] for report in reports}) > 1
    ):
        raise SystemExit(f"the match failed: {reports}")
    return [report["peers"][0] for report in reports], wire / (FRAMES / 60)


def figures(runs: list[list[dict[str, Any]]], cut: bool) -> str:
    def worst(key: str, peers: slice = slice(None)) -> float:
        return median(max(peer[key] for peer in one[peers]) for one in runs)

    stalls = worst("stalled_ticks", slice(-1 if cut else None))
    depth = worst("max_rollback", slice(1))
    return f"{stalls:g} stalls, {worst('substituted_inputs'):g} substituted, the host rolls back {depth:g}"


if __name__ == "__main__":
    if os.geteuid() or not all(map(shutil.which, ("ip", "nft", "vde_switch", "wirefilter"))):
        raise SystemExit("this needs root, and: apt-get install iproute2 nftables vde-switch vde-wirefilter")
    print("| Case | Real TCP | Simulated | The host sends |\n|---|---|---|---|")
    for name, peers, link, cut_s in CASES:
        reports, wire = real(peers, link, cut_s)
        faults = (Outage(peers - 1, 60 * CUT_AFTER_S, 1000 * cut_s),) if cut_s else ()
        simulated = list(map(peers_of, matches(peers=peers, link=link, faults=faults)))
        sent = f"{reports[0]['sent_bytes'] / (FRAMES / 60):,.0f} B/s, as {wire:,.0f} B/s on the wire"
        print(
            f"| {name} | {figures([reports], bool(cut_s))} | {figures(simulated, bool(cut_s))} | {sent} |",
            flush=True,
        )
