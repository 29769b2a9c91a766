"""One peer of `retick match`, in a process of its own. It talks to the parent through a pipe."""

from __future__ import annotations

import os
import signal
import sys
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any

from .. import start
from ..net.events import Desynced, MatchBegan, PeerJoined, PeerLeft, Repaired
from ..net.link import Link
from ..peer import Peer
from ..rollback.effects import Event
from ..testing.headless import Headless, peer_report
from ..testing.loading import GameName, explain
from ..testing.plan import Plan

_REPORT_TICKS = 10


def describe(event: Event) -> str | None:
    """An event as a line for the log, if it is worth one."""
    match event:
        case PeerJoined(peer, seats):
            return f"peer {peer} is here, " + (
                f"in seat {', '.join(map(str, seats))}" if seats else "with no seat"
            )
        case PeerLeft(peer, _, reason):
            return f"peer {peer} is gone: {reason}"
        case MatchBegan():
            return "the match begins"
        case Desynced(peer, frame):
            return f"peer {peer} differs from the host on frame {frame}"
        case Repaired(peer, frame):
            return f"peer {peer} is repaired, from the host's state of frame {frame}"
    return None


def summary(peer: Peer[Any, Any]) -> str:
    """The few figures that go beside a progress bar."""
    stats = peer.stats
    return f"{stats.rollbacks} rollbacks, {stats.stalled_ticks} stalls, {stats.repairs} repairs"


def _play(pipe: Connection, name: GameName, plan: Plan, hosting: bool) -> None:
    game = name.load()
    if hosting:
        peer = start.host(game, "127.0.0.1:0", **plan.host_options())
        pipe.send(("invite", peer.invite))
    else:
        link = plan.link if plan.link != Link() or plan.faults else None
        peer = start.join(game, pipe.recv(), delay=plan.delay, link=link)
    with peer:
        player, ticks = Headless(peer, plan.faults), 0
        while peer.running:
            for event in player.tick():
                if isinstance(event, Desynced | Repaired) and not hosting:
                    pipe.send(("note", describe(event)))
            if not (ticks := ticks + 1) % _REPORT_TICKS:  # this also finds out if the parent has died
                pipe.send(("progress", (peer.number, peer.confirmed_frame, summary(peer))))
            peer.wait()
    pipe.send(("done", (peer_report(peer, os.getpid()), peer.log._codes if hosting else None)))


def work(pipe: Connection, name: GameName, plan: Plan, hosting: bool) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent ends its children
    sys.stdout = sys.stderr
    try:
        _play(pipe, name, plan, hosting)
    except Exception as error:
        with suppress(OSError):
            pipe.send(("error", explain(error)))
