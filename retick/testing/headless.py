"""A peer played by bots, which injects its planned faults and reports how it went."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from xxhash import xxh3_64_hexdigest

from ..net.events import Phase, Reason
from ..net.guest import Guest
from ..net.link import Linked
from ..peer import Peer
from ..rollback.effects import Event
from ..sim.codec import varint
from ..sim.log import Log, run
from ..sim.machine import checksum
from .bots import Driver
from .plan import Corrupt, Fault, Outage


class Headless:
    def __init__(self, peer: Peer[Any, Any], faults: Sequence[Fault] = ()) -> None:
        self.peer, self._faults = peer, faults
        self._drivers: list[Driver[Any]] | None = None
        self._outages: list[Outage] = []

    def _enter(self) -> list[Driver[Any]]:
        """Seats and faults go by the peer's number, which the host gives out."""
        peer, player = self.peer, self.peer._player
        if isinstance(player, Guest):
            ours = sorted(
                (fault for fault in self._faults if fault.peer in (0, peer.number)), key=lambda f: f.frame
            )
            player.corruptions.extend(fault.frame for fault in ours if isinstance(fault, Corrupt))
            self._outages = [fault for fault in ours if isinstance(fault, Outage)]
        return [Driver(player.game, seat, player.engine.origin.seed) for seat in peer.seats]

    def tick(self) -> list[Event]:
        """One turn of the game loop, without the wait."""
        peer = self.peer
        if self._drivers is None and peer.number is not None:
            self._drivers = self._enter()
        while self._outages and peer.phase is Phase.PLAYING and self._outages[0].frame <= peer.frame:
            self._cut(self._outages.pop(0))
        return peer.update(*[driver.pad(peer.state) for driver in self._drivers or ()])

    def _cut(self, outage: Outage) -> None:
        link = self.peer._transport
        assert isinstance(link, Linked)
        link.cut(outage.ms / 1000, up=outage.direction != "down", down=outage.direction != "up")


def _digest(log: Log[Any]) -> str:
    return xxh3_64_hexdigest(b"".join(map(varint, log._codes)))


def peer_report(peer: Peer[Any, Any], pid: int) -> dict[str, Any]:
    """One entry of a report's `peers`."""
    stats, ending = peer.stats, peer.ending
    stats.rtt_ms = round(stats.rtt_ms, 1)
    return {
        "peer": peer.number,
        "seats": list(peer.seats),
        "pid": pid,
        "confirmed_frame": peer.confirmed_frame,
        "checksum": f"{checksum(peer.state_at(peer.confirmed_frame)):016x}",
        "inputs_checksum": _digest(peer.log),
        **asdict(stats),
        "ended": str(ending.reason) if ending else None,
        "message": ending.message if ending else "the match made no progress",
    }


def match_report(
    log: Log[Any],
    peers: list[dict[str, Any]],
    faults: Sequence[Fault] = (),
    endings: Sequence[Reason] = (Reason.FINISHED,),
) -> dict[str, Any]:
    """The whole report: each peer against a plain offline run of the confirmed inputs."""
    offline, digest, failures = f"{checksum(run(log._game, log)):016x}", _digest(log), []
    for peer in peers:
        injected = sum(isinstance(fault, Corrupt) and fault.peer == peer["peer"] for fault in faults)
        name = f"peer {peer['peer']}"
        if peer["ended"] not in endings:
            failures.append(f"{name} stopped on frame {peer['confirmed_frame']}: {peer['message']}")
        elif peer["inputs_checksum"] != digest:
            failures.append(f"{name} confirmed other inputs than the host")
        elif peer["checksum"] != offline:
            failures.append(f"{name} ended on {peer['checksum']}, and the offline run on {offline}")
        if peer["desyncs"] > injected:
            failures.append(f"{name} had {peer['desyncs'] - injected} desyncs that were not injected")
    return {
        "ok": not failures,
        "game": log._game.name,
        "seed": log.seed,
        "frames": len(log),
        "offline_checksum": offline,
        "failures": failures,
        "peers": sorted(peers, key=lambda peer: peer["peer"] or 0),
    }
