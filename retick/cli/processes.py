"""Running a planned match as real processes, and gathering their reports."""

from __future__ import annotations

import multiprocessing
import signal
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from multiprocessing.connection import wait
from typing import Any

from ..dialling import need_quic
from ..net.events import HostChanged
from ..sim.game import Game
from ..sim.log import Log
from ..testing.faults import Kill
from ..testing.loading import GameName
from ..testing.plan import Plan
from ..testing.report_keys import MatchReport
from ..testing.reports import match_report
from .output import Failure
from .relay import own_relay
from .worker import work

_START_S = 180.0
_STUCK_S = 30.0


def checked_transport(transport: str) -> str:
    if transport not in ("zmq", "udp", "relay"):
        raise ValueError(f"--transport takes zmq, udp or relay, not {transport!r}")
    if transport != "zmq":
        need_quic()
    return transport


@contextmanager
def _listening(transport: str) -> Iterator[dict[str, str]]:
    """The arguments of `host` that choose a transport."""
    if transport == "relay":
        with own_relay() as server:
            yield {"address": "udp://127.0.0.1:0", "relay": str(server.address)}
    else:
        yield {"address": "udp://127.0.0.1:0" if transport == "udp" else "127.0.0.1:0"}


@contextmanager
def _children(name: GameName, plan: Plan, files: list[Any]) -> Iterator[dict[Any, Any]]:
    """The processes by their pipes, the host first. None outlives this block."""
    context = multiprocessing.get_context("spawn")
    children = {}
    try:
        for number in range(plan.peers):
            ours, theirs = context.Pipe()
            child = context.Process(
                target=work, args=(theirs, name, plan, number, files[bool(number)]), daemon=True
            )
            before = signal.signal(signal.SIGINT, signal.SIG_IGN)  # inherited, so that it starts up quietly
            try:
                child.start()
                children[ours] = child
            finally:
                signal.signal(signal.SIGINT, before)
            theirs.close()
        yield children
    finally:
        for child in children.values():
            child.kill()
        for pipe, child in children.items():
            child.join()
            pipe.close()


def run_processes(
    game: Game,
    name: GameName,
    plan: Plan,
    transport: str,
    files: list[Any],
    show: Callable[[str, int, str], None],
    note: Callable[[str], None],
) -> MatchReport:
    log: Log[Any] = Log(game, players=plan.peers, seed=plan.seed)
    faults_s = sum(getattr(fault, "ms", 0) for fault in plan.faults) / 1000
    faults_s += 2 * plan.timeout_s * len(plan.of(Kill))
    reports = []
    furthest = 0
    give_up = time.perf_counter() + _START_S
    warnings: list[str] = []
    takeovers: list[HostChanged] = []
    with _listening(transport) as where, _children(name, plan, [files[0] | where, files[1]]) as children:
        waiting = list(children)
        uninvited = list(children)[1:]
        while waiting:
            if time.perf_counter() > give_up:
                raise Failure(f"the match made no progress past frame {furthest}")
            pipe: Any
            for pipe in wait(waiting, timeout=1):
                try:
                    kind, body = pipe.recv()
                except (EOFError, OSError):
                    raise Failure(f"the peer in process {children[pipe].pid} died") from None
                if kind == "error":
                    raise Failure(body)
                if kind == "invite":
                    if uninvited:  # one at a time, so that each gets the number that the plan knows it by
                        uninvited.pop(0).send(body)
                elif kind == "note":
                    note(body)
                elif kind == "done":
                    waiting.remove(pipe)
                    reports.append(body)
                elif kind == "match":
                    start, codes, said = body
                    warnings += said
                    if start <= len(log):  # each host adds its part, and all peers are held to the whole
                        log._codes.extend(codes[(len(log) - start) * plan.peers :])
                elif kind == "host":
                    takeovers.append(body)
                elif body[0] is not None:
                    show(f"peer {body[0]}", *body[1:])
                    if body[1] > furthest:
                        furthest = body[1]
                        give_up = time.perf_counter() + _STUCK_S + faults_s
    report = match_report(log, reports, plan)
    report["warnings"] = warnings
    if plan.migrate:
        report["host"] = takeovers[-1].peer if takeovers else 0
        report["forks"] = sum(takeover.forked for takeover in takeovers)
        report["host_changes"] = len(takeovers) - report["forks"]
    return report
