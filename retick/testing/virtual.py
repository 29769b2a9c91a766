"""A planned match in virtual time, held to the law on every tick."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

from xxhash import xxh3_64_intdigest

from ..net.events import Repaired
from ..net.link import Link
from ..net.memory import End
from ..rollback.effects import Event
from ..sim.game import Game
from ..sim.log import Log
from ..sim.machine import Machine
from ..start import DEFAULT_WINDOW, Delay, Late, checked_game
from .failed import Failed
from .headless import Headless, match_report, peer_report
from .network import Network
from .plan import Corrupt, Fault, Outage, Plan

_STUCK_S = 20.0


class _Referee:
    """Final inputs never change, and every confirmed state equals a plain offline run of them."""

    def __init__(self, game: Game, plan: Plan) -> None:
        self._machine = Machine.start(game, plan.peers, plan.seed)
        self._log: Log[Any] = Log(game, players=plan.peers, seed=plan.seed)
        self._sums = [xxh3_64_intdigest(self._machine.save())]
        self.failures: dict[int | None, str] = {}  # the first of each peer

    def watch(self, seat: _Seat) -> None:
        peer, log = seat.player.peer, self._log
        start, seat.checked_to = seat.checked_to, peer.confirmed_frame
        engine = peer._engine
        for frame in range(start, seat.checked_to):
            codes = engine.ledger.row(frame)
            if frame == len(log):
                log._codes.extend(codes)
                self._machine.step(frame, codes)
                self._sums.append(xxh3_64_intdigest(self._machine.save()))
            elif codes != log._frame(frame):
                self.failures.setdefault(peer.number, f"confirmed other inputs on frame {frame}")
        excused = seat.damaged_since is not None
        if not excused and xxh3_64_intdigest(engine.saved_at(seat.checked_to)) != self._sums[seat.checked_to]:
            self.failures.setdefault(
                peer.number, f"confirmed another state {seat.checked_to} than the offline run"
            )

    def close(self, seat: _Seat) -> None:
        peer = seat.player.peer
        if peer.log._codes != self._log._codes[: len(peer.log._codes)]:
            self.failures.setdefault(peer.number, "changed inputs that were final")


class _Seat:
    """One peer, with what the loop must remember about it."""

    def __init__(self, player: Headless, plan: Plan, number: int) -> None:
        end = player.peer._transport
        assert isinstance(end, End)
        self.player, self.end = player, end
        self.events: list[Event] = []
        self.checked_to = 0
        self._damage = sorted(f.frame for f in plan.faults if isinstance(f, Corrupt) and f.peer == number)

    @property
    def damaged_since(self) -> int | None:
        """The frame of an injected corruption that no repair has undone yet."""
        if not self._damage or self._damage[0] > self.player.peer.confirmed_frame:
            return None
        repaired = max((event.frame for event in self.events if isinstance(event, Repaired)), default=-1)
        return next((f for f in self._damage if repaired < f <= self.player.peer.confirmed_frame), None)

    def tick_at(self) -> float:
        return self.end.hub_time(self.player.peer._player.next_tick)

    def wakes_at(self) -> float:
        return min(self.tick_at(), self.end.inbox[0][0] if self.end.inbox else math.inf)


class VirtualMatch:
    def __init__(self, game: Game, plan: Plan) -> None:
        plan.check(game)
        self._game, self._plan = game, plan
        self.network, self._referee = Network(seed=plan.seed), _Referee(game, plan)
        self.seats = [_Seat(Headless(self.network.host(game, **plan.host_options()), plan.faults), plan, 0)]
        self._progress_at = 0.0
        self._patience_s = _STUCK_S + sum(f.ms for f in plan.faults if isinstance(f, Outage)) / 1000

    def _admit(self) -> None:
        """Guests join one after another, so that each gets the number that the plan knows it by."""
        if len(self.seats) < self._plan.peers and self.seats[-1].player.peer.number is not None:
            guest = self.network.join(self._game, delay=self._plan.delay, link=self._plan.link)
            self.seats.append(_Seat(Headless(guest, self._plan.faults), self._plan, len(self.seats)))

    def step(self) -> bool:
        """Let the peer that is due next act. False once the match is over, or stuck."""
        self._admit()
        running = [seat for seat in self.seats if seat.player.peer.running]
        hub = self.network._hub
        if not running or hub.time > self._progress_at + self._patience_s:
            return False
        seat = min(running, key=_Seat.wakes_at)
        hub.advance_to(seat.wakes_at())
        peer = seat.player.peer
        if hub.time >= seat.tick_at():
            seat.events += seat.player.tick()
        else:
            peer._serve()
        if peer.confirmed_frame > seat.checked_to:
            self._referee.watch(seat)
            self._progress_at = hub.time
        if not peer.running:
            seat.events += peer.update()
            peer.close()
        return True

    def report(self) -> dict[str, Any]:
        for seat in self.seats:
            self._referee.close(seat)
        peers = [
            peer_report(seat.player.peer, 0) | {"lost_messages": seat.end.up.losses + seat.end.down.losses}
            for seat in self.seats
        ]
        report = match_report(self.seats[0].player.peer.log, peers, self._plan.faults)
        report["failures"] += [f"peer {number} {text}" for number, text in self._referee.failures.items()]
        return report | {"ok": not report["failures"], "virtual_s": round(self.network.time, 3)}

    def run(self, progress: Callable[[int], None] | None = None) -> dict[str, Any]:
        shown = 0
        while self.step():
            if progress and (frame := self.seats[0].checked_to) >= shown + 30:
                progress(shown := frame)
        return self.report()


def simulate(
    game: Game,
    *,
    peers: int | None = None,
    frames: int = 600,
    seed: int = 0,
    link: Link | None = None,
    delay: Delay = "auto",
    max_prediction: int = DEFAULT_WINDOW,
    late: Late | None = None,
    faults: Sequence[Fault] = (),
) -> dict[str, Any]:
    """Play a match of bots in virtual time, with the real host and guest code, and return its report.

    It raises `Failed` if a confirmed state ever differs from the offline run, or if the match gets stuck.
    Equal arguments give equal reports.
    """
    count = min(4, checked_game(game).max_players) if peers is None else peers
    options: dict[str, Any] = {"delay": delay, "max_prediction": max_prediction, "late": late}
    plan = Plan(peers=count, frames=frames, seed=seed, link=link or Link(), faults=tuple(faults), **options)
    report = VirtualMatch(game, plan).run()
    if not report["ok"]:
        raise Failed("\n".join(report["failures"]), report)
    return report
