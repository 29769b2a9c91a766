"""One peer of `retick match`, in a process of its own. It talks to the parent through a pipe."""

from __future__ import annotations

import os
import shlex
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from .. import start
from ..net.events import (
    Chat,
    Desynced,
    HostChanged,
    Lagging,
    MatchBegan,
    MatchEnded,
    NoHeir,
    Paused,
    PeerJoined,
    PeerLeft,
    Reachable,
    Reconnected,
    Reconnecting,
    Repaired,
    Resumed,
    Unreachable,
    WriteFailed,
)
from ..net.transports.link import Drifting, Link
from ..peer import Peer
from ..rollback.effects import Event
from ..sim.compiler.prepare import prepare
from ..testing.headless import Headless, faults_of
from ..testing.loading import GameName, explain
from ..testing.plan import Plan
from ..testing.reports import KILLED, peer_report

_REPORT_TICKS = 10


def _program() -> list[str]:
    """How to start this retick from a shell, which may not have its environment on the PATH."""
    script = Path(sys.argv[0])
    if script.stem != "retick" or not script.is_file():
        return [sys.executable, "-m", "retick"]
    found = shutil.which("retick")
    return ["retick" if found and script.samefile(found) else str(script.absolute())]


def _verify_command(name: GameName, report: Path) -> str:
    words = [*_program(), "replay", "verify", name.text, str(report)]
    words += [f"--set={setting}" for setting in name.settings]
    return subprocess.list2cmdline(words) if sys.platform == "win32" else shlex.join(words)


def describe(event: Event, name: GameName) -> str | None:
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
        case MatchEnded(message=message) | WriteFailed(message) | Lagging(_, message):
            return message
        case Chat(peer, text):
            return f"peer {peer} says: {text}"
        case Paused(peer, frame):
            return f"peer {peer} paused the match on frame {frame}"
        case Resumed(peer):
            return f"peer {peer} resumed the match"
        case Reconnecting(message):
            return f"{message}; calling the host again"
        case Reachable(invite):
            return f"the relay has opened the room of {invite}"
        case Unreachable(message):
            return f"nobody new can join: {message}"
        case HostChanged(peer, forked):
            return f"peer {peer} is the host now" + (", in a fork: there was no majority" if forked else "")
        case NoHeir(message):
            return message
        case Reconnected():
            return "the host is back"
        case Desynced(message=message, report=report):
            return f"{message}\nTo run it again: {_verify_command(name, report)}" if report else message
        case Repaired(peer, frame):
            return f"peer {peer} is repaired, from the host's state of frame {frame}"
    return None


def summary(peer: Peer[Any, Any]) -> str:
    """The few figures that go beside a progress bar."""
    stats = peer.stats
    return f"{stats.rollbacks} rollbacks, {stats.stalled_ticks} stalls, {stats.repairs} repairs"


def _die(pipe: Connection, peer: Peer[Any, Any]) -> None:
    """Report what this peer has confirmed, which the law covers too, and end as a crash would."""
    pipe.send(("match", (peer.log.start, peer.log._codes, [])))
    pipe.send(("done", peer_report(peer, os.getpid(), None) | {"message": KILLED, "excused": True}))
    os.kill(os.getpid(), getattr(signal, "SIGKILL", signal.SIGTERM))


def _play(pipe: Connection, name: GameName, plan: Plan, number: int, files: Any) -> None:
    game = name.load()
    hosting = number == 0
    if hosting:
        peer = start.host(game, **plan.host_options(), **files)
        pipe.send(("invite", peer.invite))
    else:
        prepare(game)
        link = plan.link if plan.link != Link() or plan.faults else None
        own: Any = {
            "delay": plan.delay,
            "link": link,
            "timeout_s": plan.timeout_s,
            "thin": number in plan.thin,
        }
        peer = start.join(game, pipe.recv(), **own, **files)
    if drift := plan.drift(number):
        peer._transport = Drifting(peer._transport, drift)
    with peer:
        player = Headless(peer, faults_of(plan, number))
        ticks = 0
        while peer.running:
            for event in player.tick():
                if isinstance(event, WriteFailed if hosting else Desynced | Repaired | WriteFailed):
                    pipe.send(("note", describe(event, name)))
                elif isinstance(event, HostChanged) and event.peer == peer.number:
                    pipe.send(("note", describe(event, name)))
                    pipe.send(("host", event))
                elif isinstance(event, PeerJoined) and hosting:
                    pipe.send(("invite", peer.invite))
            if player.killed:
                _die(pipe, peer)
            if player.frozen_s:
                time.sleep(player.frozen_s)
                player.frozen_s = 0
            if not (ticks := ticks + 1) % _REPORT_TICKS:  # this also finds out if the parent has died
                pipe.send(("progress", (peer.number, peer.confirmed_frame, summary(peer))))
            peer.wait()
    if peer.number == peer.host:
        pipe.send(("match", (peer.log.start, peer.log._codes, list(player.warnings.values()))))
    pipe.send(("done", peer_report(peer, os.getpid(), peer.ending)))


def work(pipe: Connection, name: GameName, plan: Plan, number: int, files: Any) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent ends its children
    sys.stdout = sys.stderr
    try:
        _play(pipe, name, plan, number, files)
    except Exception as error:
        with suppress(OSError):
            pipe.send(("error", explain(error)))
