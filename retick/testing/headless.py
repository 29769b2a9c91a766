"""A peer played by bots, which injects its planned faults and reports how it went."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from xxhash import xxh3_64_hexdigest

from ..net.events import Phase, Reason
from ..net.guest import Guest
from ..peer import Peer
from ..rollback.effects import Event
from ..sim.bots import Driver
from ..sim.codec import varint
from ..sim.log import Log
from ..sim.machine import checksum
from .plan import Corrupt, Fault, Freeze, Leave, Outage, Pause, Plan, Restart
from .runs import states


class Headless:
    """`faults` are those that are still to come for this peer."""

    def __init__(self, peer: Peer[Any, Any], faults: Sequence[Any] = ()) -> None:
        self.peer, self._drivers = peer, dict[int, Driver[Any]]()
        self.faults = sorted(
            (fault for fault in faults if not isinstance(fault, Corrupt)), key=lambda f: f.frame
        )
        self.frozen_s = 0.0  # the loop's owner does the freezing, and the killing
        self.killed: Restart | None = None
        self._resume_at: float | None = None
        if isinstance(peer._player, Guest):
            peer._player.corruptions.extend(sorted(f.frame for f in faults if isinstance(f, Corrupt)))

    def tick(self) -> list[Event]:
        """One turn of the game loop, without the wait."""
        peer = self.peer
        while self.faults and peer.phase is Phase.PLAYING and self.faults[0].frame <= peer.frame:
            self._inject(self.faults.pop(0))
        if self._resume_at is not None and peer._transport.now() >= self._resume_at:
            peer.resume()
            self._resume_at = None
        if peer.phase is not Phase.PLAYING:
            peer.ready(peer.phase is Phase.LOBBY)
            return peer.update()
        for seat in peer.seats:
            if seat not in self._drivers:
                self._drivers[seat] = Driver(peer._player.game, seat, peer._engine.origin.seed)
        return peer.update(*[self._drivers[seat].pad(peer.state) for seat in peer.seats])

    def _inject(self, fault: Fault) -> None:
        transport: Any = self.peer._transport
        if isinstance(fault, Outage):
            transport.cut(fault.ms / 1000, up=fault.direction != "down", down=fault.direction != "up")
        elif isinstance(fault, Freeze):
            self.frozen_s += fault.ms / 1000
        elif isinstance(fault, Pause):
            self.peer.pause()
            self._resume_at = transport.now() + fault.ms / 1000
        elif isinstance(fault, Leave):
            self.peer.close()
        elif isinstance(fault, Restart):
            self.killed = fault


def faults_of(plan: Plan, peer: int) -> list[Any]:
    """What a peer must do to itself on some frame. The guests cut their links for an outage of the host's."""
    own = plan.of(Corrupt | Freeze | Pause | Leave | Restart, peer)
    return own + (plan.of(Outage, peer) + plan.of(Outage, 0) if peer else [])


def _digest(codes: Sequence[int]) -> str:
    return xxh3_64_hexdigest(b"".join(map(varint, codes)))


def peer_report(peer: Peer[Any, Any], pid: int) -> dict[str, Any]:
    """One entry of a report's `peers`."""
    stats, ending, log = asdict(peer.stats), peer.ending, peer.log
    return {
        "peer": peer.number,
        "seats": list(peer.seats),
        "pid": pid,
        "first_frame": log.start,
        "confirmed_frame": peer.confirmed_frame,
        "checksum": f"{checksum(peer.state_at(peer.confirmed_frame)):016x}",
        "inputs_checksum": _digest(log._codes),
        **{key: round(value, 3) if type(value) is float else value for key, value in stats.items()},
        "waiting_for": list(stats["waiting_for"]),
        "ended": str(ending.reason) if ending else None,
        "message": ending.message if ending else "the match made no progress",
    }


def match_report(
    log: Log[Any],
    peers: list[dict[str, Any]],
    plan: Plan | None = None,
    endings: Sequence[Reason] = (Reason.FINISHED,),
) -> dict[str, Any]:
    """The whole report: each peer against a plain offline run of the confirmed inputs."""
    last, failures = log.start + len(log), []
    wanted = {last, *(peer["confirmed_frame"] for peer in peers)}
    offline = {frame: f"{checksum(state):016x}" for frame, state in states(log._game, log) if frame in wanted}
    for peer in peers:
        name, frame, ended = f"peer {peer['peer']}", peer["confirmed_frame"], peer["ended"]
        injected = len(plan.of(Corrupt, peer["peer"])) if plan else 0
        first, end = ((peer[key] - log.start) * log.players for key in ("first_frame", "confirmed_frame"))
        if ended not in endings and not peer.get("excused"):
            failures.append(f"{name} stopped on frame {frame}: {peer['message']}")
        elif peer["inputs_checksum"] != _digest(log._codes[first:end]) or (
            ended == Reason.FINISHED and frame != last
        ):
            failures.append(f"{name} confirmed other inputs than the host")
        elif peer["checksum"] != offline[frame] and (ended in endings or (end > first and not injected)):
            failures.append(f"{name} ended on {peer['checksum']}, and the offline run on {offline[frame]}")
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
    }
