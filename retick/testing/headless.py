"""A peer played by bots, which injects its planned faults."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ..net.events import Lagging, Phase
from ..peer import Peer
from ..rollback.effects import Event
from ..sim.bots import Driver
from ..sim.numbers.rng import Random
from ..sim.schema.inputs import Input
from .faults import Corrupt, Fault, Freeze, Kill, Leave, Outage, Partition, Pause, Relink, Restart
from .focusing import random_focus
from .plan import Plan

_ASK_AGAIN_S = 1.0
_FOCUS_TICKS = 10  # between two moves of a focus, on average


class Headless:
    """`faults` are those that are still to come for this peer. In a lobby it is ready, if it `readies`."""

    def __init__(self, peer: Peer[Any, Any], faults: Sequence[Any] = (), *, readies: bool = True) -> None:
        self.peer = peer
        self.faults = sorted(
            (fault for fault in faults if not isinstance(fault, Corrupt)), key=lambda fault: fault.frame
        )
        self.injected: list[Fault] = []
        self.warnings: dict[int, str] = {}  # the first about each peer
        self.pads: Sequence[Input] = ()  # those of the last tick
        self.frozen_s = 0.0  # the loop's owner does the freezing, and the killing
        self.killed: Restart | Kill | None = None
        self.resume_at: float | None = None  # while it keeps the match paused
        self._has_paused = False
        self._readies = readies
        self._wandering: Random | None = None
        self._drivers: dict[int, Driver[Any]] = {}
        peer._local.corruptions.extend(sorted(f.frame for f in faults if isinstance(f, Corrupt)))

    def tick(self) -> list[Event]:
        """One turn of the game loop, without the wait."""
        peer = self.peer
        while self.faults and peer.phase is Phase.PLAYING and self.faults[0].frame <= peer.frame:
            self.injected.append(self.faults.pop(0))
            self._inject(self.injected[-1])
        if self.resume_at is not None and peer._transport.now() >= self.resume_at:
            peer.resume()
            self.resume_at = None
        if peer.phase is Phase.PAUSED and peer._local.standing:
            self._resume_again()
        if peer.phase is Phase.PLAYING:
            if self._wandering and not self._wandering.below(_FOCUS_TICKS):
                self._move_the_focus(self._wandering)
            self.pads = [self._pad(seat) for seat in peer.seats]
        else:
            self.pads = ()
            if self._readies:
                peer.ready(peer.phase is Phase.LOBBY)
        events = peer.update(*self.pads)
        for event in events:
            if isinstance(event, Lagging):
                self.warnings.setdefault(event.peer, event.message)
        return events

    def wander(self, rng: Random) -> None:
        """From now on, play with a focus that moves at random, and now and then with none."""
        self._wandering = rng

    def _move_the_focus(self, rng: Random) -> None:
        self.peer.focus = random_focus(self.peer._engine.machine, rng) if rng.below(8) else None

    def _resume_again(self) -> None:
        """A request to resume is lost with the host that it was sent to, so a player asks once more."""
        pause = self.peer._local.session.pause
        if self._has_paused and self.resume_at is None and pause and pause.peer == self.peer.number:
            self.resume_at = self.peer._transport.now() + _ASK_AGAIN_S

    def call_off_faults(self) -> None:
        self.faults.clear()
        self.peer._local.corruptions.clear()

    def _pad(self, seat: int) -> Any:
        if seat not in self._drivers:
            self._drivers[seat] = Driver(self.peer._local.game, seat, self.peer._engine.origin.seed)
        game = self.peer._local.game
        looks = game.predict or game.hide or game._remembers  # as a player does, and so with a lag
        return self._drivers[seat].pad(self.peer.view if looks else self.peer.state)

    def _inject(self, fault: Fault) -> None:
        transport: Any = self.peer._transport
        if isinstance(fault, Outage):
            transport.cut(fault.ms / 1000, up=fault.direction != "down", down=fault.direction != "up")
        elif isinstance(fault, Relink):
            for path in transport.paths_with_host():
                path.link = fault._applied_to(path.link)
        elif isinstance(fault, Freeze):
            self.frozen_s += fault.ms / 1000
        elif isinstance(fault, Pause):
            self.peer.pause()
            self._has_paused = True
            self.resume_at = transport.now() + fault.ms / 1000
        elif isinstance(fault, Leave):
            self.peer.close()
        elif isinstance(fault, Restart | Kill):
            self.killed = fault


def faults_of(plan: Plan, peer: int) -> list[Any]:
    """What a peer must do to itself on some frame. The guests cut their links for an outage of the host's."""
    own = plan.of(Corrupt | Freeze | Pause | Leave | Restart | Relink | Kill | Partition, peer)
    return own + (plan.of(Outage, peer) + plan.of(Outage, 0) if peer else [])


def simulated_faults_of(plan: Plan, peer: int) -> list[Any]:
    """Where guests have links to each other, an outage cuts a peer off from all the rest."""
    if not plan.migrate:
        return faults_of(plan, peer)
    faults = [fault for fault in faults_of(plan, peer) if not isinstance(fault, Outage)]
    for outage in plan.of(Outage, peer):
        flipped: Any = {"up": "down", "down": "up"}.get(outage.direction, "both")
        faults.append(Partition(peer, outage.frame, outage.ms, (), outage.direction if peer else flipped))
    return faults
