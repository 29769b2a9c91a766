"""One planned peer of a simulated match, for as long as its process lives."""

from __future__ import annotations

from typing import Any

from ..net.events import Loading, MatchEnded, Repaired
from ..net.transports.memory import End
from ..peer import Peer
from ..rollback.effects import Event
from .faults import Corrupt
from .headless import Headless


class Runner:
    """`number` is the plan's name for it, which for a late joiner need not be the host's."""

    def __init__(
        self, number: int, peer: Peer[Any, Any], faults: list[Any], *, readies: bool, first_seed: int = 0
    ) -> None:
        assert isinstance(peer._transport, End)
        self.number = number
        self.peer = peer
        self.end = peer._transport
        self.player = Headless(peer, faults, readies=readies)
        self.events: list[Event] = []
        self.seed: int | None = None  # of the match that it loaded last
        self.ending: MatchEnded | None = None  # of that match, or of the peer before it loaded one
        self.seats: set[int] = set()  # all that it has played
        self.commands: dict[int | None, list[bytes]] = {}  # that its bot has given, by the match's seed
        self.checked_to = 0  # the referee has seen its states up to this one
        self.asleep_until = 0.0
        self.replica: object = None  # as of its last tick
        self.branch = 0  # of the fork that its game knows that it is on
        self.cut_off_until = 0.0  # by a partition
        self._damage = [fault.frame for fault in faults if isinstance(fault, Corrupt)]
        self._to_come = list(self._damage)  # of those, as of the last tick
        self._repaired = -1
        self._first_seed = first_seed
        self._set_timer()

    @property
    def loaded_seed(self) -> int:
        """Of the match that it has now. A guest of a game with secrets is told only the match's number."""
        local = self.peer._local
        if local.game.hide and local.options.states_hz:
            return (self._first_seed + local.session.match) % (1 << 64)
        return self.peer._engine.origin.seed

    @property
    def hosts(self) -> bool:
        return self.peer.number == self.peer.host

    @property
    def is_alive(self) -> bool:
        return self.end.open and self.peer.running

    @property
    def damaged(self) -> bool:
        """Whether there is an injected corruption that no repair has undone yet."""
        if not self._damage:
            return False
        clean_to = max(self._repaired, self.peer._engine.origin.frame - 1)
        return any(clean_to < frame <= self.peer.confirmed_frame for frame in self._damage)

    def troubled_until(self, time: float) -> float:
        """When the lasting faults that have befallen it so far are over. That may be in the past."""
        if self.player.resume_at is not None:
            return max(time, self.asleep_until)
        if self.hosts:
            return max(self.asleep_until, self.cut_off_until)
        return max(
            self.asleep_until, self.cut_off_until, *(path.clear_at for path in self.end.paths_with_host())
        )

    def wakes_at(self) -> float:
        """This runs for every peer on every event, so it does without `min` and `max`."""
        inbox = self.end.inbox
        if inbox and inbox[0][0] < self._due_at:
            return inbox[0][0] if inbox[0][0] > self.asleep_until else self.asleep_until
        return self._due_at

    def _set_timer(self) -> None:
        local = self.peer._local
        self._due_at = max(self.end.hub_time(min(local.next_tick, local.resend_at)), self.asleep_until)

    def act(self, time: float) -> list[Event] | None:
        """Do a turn of the game loop and give its events, or between ticks just serve the network."""
        if time < self.end.hub_time(self.peer._local.next_tick):
            self.peer._serve()
            self._set_timer()
            return None
        events = self.player.tick()
        self.note(events)
        for pad in self.player.pads:
            self.seats.update(self.peer.seats)
            if pad._code >> pad._bits:
                self.commands.setdefault(self.seed, []).extend(pad._split(pad._code)[2])
        if self.player.frozen_s:
            self.asleep_until = time + self.player.frozen_s
            self.player.frozen_s = 0
        self._set_timer()
        return events

    def note(self, events: list[Event]) -> None:
        self.events += events
        for event in events:
            if isinstance(event, Repaired):
                self._repaired = max(self._repaired, event.frame)
            elif isinstance(event, MatchEnded):
                self.ending = event
            elif isinstance(event, Loading):
                self._enter_match()
        self._to_come = list(self.peer._local.corruptions)

    def _enter_match(self) -> None:
        if self.seed is not None:  # the faults are for the first match
            # But the tick that has loaded this one may also have caught up with a corruption, and done it.
            self._damage = [frame for frame in self._to_come if frame not in self.peer._local.corruptions]
            self._repaired = -1
            self.player.call_off_faults()
        self.seed = self.loaded_seed
        self.ending = None
        self.checked_to = 0
