"""A planned match in virtual time, held to the law on every tick."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from ..arguments import DEFAULT_WINDOW, Late
from ..controls import Delay
from ..net.events import Desynced, Phase, Reason, Repaired, WriteFailed
from ..net.link import Link
from ..net.memory import End
from ..peer import Peer
from ..rollback.effects import Event
from ..sim.forms import Settings
from ..sim.game import Game
from ..sim.origin import origin_of
from .failed import Failed
from .headless import Headless, faults_of, match_report, peer_report
from .network import Network
from .plan import Corrupt, Fault, Freeze, Join, Leave, Outage, Plan, Restart
from .referee import Referee

_STUCK_S, _RESEND_MS, _BACKOFF_MS = 30.0, 1000, 2000
_MISSED = Reason.REFUSED, Reason.UNREACHABLE, Reason.HOST_LOST, Reason.HOST_LEFT, Reason.TIMED_OUT


class _Runner:
    """One planned peer, with what the loop must remember about it. Its `peer` changes with a restart."""

    def __init__(self, number: int, peer: Peer[Any, Any], faults: list[Any]) -> None:
        end = peer._transport
        assert isinstance(end, End)
        self.number, self.peer, self.end, self.player = number, peer, end, Headless(peer, faults)
        self.checked_to, self.asleep_until, self._repaired = 0, 0.0, -1
        self._damage = [fault.frame for fault in faults if isinstance(fault, Corrupt)]
        self.events: list[Event] = []

    @property
    def damaged(self) -> bool:
        """Whether there is an injected corruption that no repair has undone yet."""
        clean_to = max(self._repaired, self.peer._engine.origin.frame - 1)
        return any(clean_to < frame <= self.peer.confirmed_frame for frame in self._damage)

    def tick_at(self) -> float:
        return self.end.hub_time(self.peer._player.next_tick)

    def wakes_at(self) -> float:
        player, inbox = self.peer._player, self.end.inbox
        due = self.end.hub_time(player.next_tick if player.next_tick < player.resend_at else player.resend_at)
        due = inbox[0][0] if inbox and inbox[0][0] < due else due  # on every event, so without `min`
        return due if due > self.asleep_until else self.asleep_until

    def act(self, time: float) -> None:
        if time < self.tick_at():
            self.peer._serve()
            return
        events = self.player.tick()
        self.events += events
        self._repaired = max(
            [self._repaired, *(event.frame for event in events if isinstance(event, Repaired))]
        )
        if self.player.frozen_s:
            self.asleep_until, self.player.frozen_s = time + self.player.frozen_s, 0


class VirtualMatch:
    """`extra` gives more options for each peer, by its number."""

    def __init__(
        self, game: Game, plan: Plan, extra: Callable[[int], dict[str, Any]] = lambda number: {}
    ) -> None:
        plan.check(game)
        self._game, self._plan, self._extra = game, plan, extra
        self.network = Network(seed=plan.seed)
        self._referee = Referee(game, origin_of(game, plan.peers, plan.seed, plan.settings))
        host = self.network.host(game, drift_percent=plan.drift(0), **plan.host_options(), **extra(0))
        self.runners = {0: _Runner(0, host, faults_of(plan, 0))}
        guests = range(1, plan.peers + plan.spectators)
        self._late = {number: plan.of(Join, number)[0].frame for number in guests if plan.of(Join, number)}
        self._waiting = [number for number in guests if number not in self._late]
        self._dead: dict[int, float] = {}  # when each killed guest starts again
        self._progress_at, self._newest = 0.0, host
        self._patience_s = _STUCK_S + sum(getattr(fault, "ms", 0) for fault in plan.faults) / 1000

    def _join(self, number: int, faults: list[Any]) -> None:
        plan = self._plan
        options: dict[str, Any] = {"delay": plan.delay, "link": plan.link, "timeout_s": plan.timeout_s}
        options |= {"drift_percent": plan.drift(number), **self._extra(number)}
        self._newest = self.network.join(
            self._game, seats=int(number < plan.peers), identity=str(number), **options
        )
        self.runners[number] = _Runner(number, self._newest, faults)

    def _admit(self) -> None:
        """The first guests join one after another, so that each gets the seat that the plan knows it by."""
        host = self.runners[0].peer
        if self._waiting and self._newest.number is not None:
            number = self._waiting.pop(0)
            self._join(number, faults_of(self._plan, number))
        for number, frame in list(self._late.items()):
            if host.phase is Phase.PLAYING and host.frame >= frame:
                del self._late[number]
                self._join(number, faults_of(self._plan, number))
        for number, time in list(self._dead.items()):
            if self.network.time >= time and host.running:
                del self._dead[number]
                player = self.runners[number].player
                self._join(number, [*player.faults, *self._plan.of(Corrupt, number)])

    def step(self) -> bool:
        """Let the peer that is due next act. False once the match is over, or stuck."""
        if self._waiting or self._late or self._dead:
            self._admit()
        hub = self.network._hub
        running = [runner for runner in self.runners.values() if runner.peer.running and runner.end.open]
        if not running or hub.time > self._progress_at + self._patience_s:
            return False
        runner = min(running, key=_Runner.wakes_at)
        hub.advance_to(runner.wakes_at())
        runner.act(hub.time)
        peer = runner.peer
        if peer.confirmed_frame > runner.checked_to:
            self._referee.watch(runner.number, peer, runner.checked_to, damaged=runner.damaged)
            runner.checked_to, self._progress_at = peer.confirmed_frame, hub.time
        if killed := runner.player.killed:
            runner.end.unplug()
            peer._files.close()
            self._dead[runner.number] = hub.time + killed.ms / 1000
        elif not peer.running:
            runner.events += peer.update()
            peer.close()
        return True

    def _excused(self, runner: _Runner) -> bool:
        """Whether a guest missed the end as planned: it left, or the match was over before it was back."""
        plan, host, ending = self._plan, self.runners[0], runner.peer.ending
        if ending and ending.reason is Reason.LEFT:
            return bool(plan.of(Leave, runner.number))
        faults = [*plan.of(Outage | Freeze, runner.number), *plan.of(Outage | Freeze, 0)]
        silent_ms = sum(fault.ms for fault in faults)
        silent_ms += max(_RESEND_MS, min(silent_ms, _BACKOFF_MS))  # TCP's backoff can double an outage
        timed_out = silent_ms + 2 * plan.link.rtt_ms > 1000 * plan.timeout_s
        away = plan.of(Join | Restart, runner.number) or runner.number >= plan.peers or timed_out
        missed = not ending or ending.reason in _MISSED
        return bool(away and missed and runner.number and not host.peer.running)

    def report(self) -> dict[str, Any]:
        peers = []
        for number, runner in self.runners.items():
            self._referee.close(number, runner.peer)
            more = {
                "peer": number,
                "lost_messages": runner.end.up.losses + runner.end.down.losses,
                "step_ms": 0,
            }
            peers.append(peer_report(runner.peer, 0) | more | {"excused": self._excused(runner)})
            runner.peer._files.write(runner.peer._player, closing=True)
        report = match_report(self.runners[0].peer.log, peers, self._plan)
        report["failures"] += [f"peer {number} {text}" for number, text in self._referee.failures.items()]
        told = [event for runner in self.runners.values() for event in runner.events]
        report["desyncs"] = [
            e.message + f" Saved in {e.report}" * bool(e.report)
            for e in told
            if isinstance(e, Desynced) and e.differences
        ]
        report["failures"] += [event.message for event in told if isinstance(event, WriteFailed)]
        return report | {"ok": not report["failures"], "virtual_s": round(self.network.time, 3)}

    def run(self, progress: Callable[[int], None] | None = None) -> dict[str, Any]:
        shown = 0
        while self.step():
            if progress and (frame := self.runners[0].checked_to) >= shown + 30:
                progress(shown := frame)
        return self.report()


def simulate(
    game: Game,
    *,
    peers: int | None = None,
    spectators: int = 0,
    frames: int = 600,
    seed: int = 0,
    settings: Settings | None = None,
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
    count = min(4, getattr(game, "max_players", 4)) if peers is None else peers
    options: dict[str, Any] = {
        "delay": delay,
        "max_prediction": max_prediction,
        "late": late,
        "spectators": spectators,
        "settings": settings,
    }
    plan = Plan(peers=count, frames=frames, seed=seed, link=link or Link(), faults=tuple(faults), **options)
    report = VirtualMatch(game, plan).run()
    if not report["ok"]:
        raise Failed("\n".join(report["failures"]), report)
    return report
