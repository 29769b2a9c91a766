"""A planned match in virtual time. It is held to the law on every tick, and must recover from its faults."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from ..net.events import Loading, MatchEnded, Phase, Reason
from ..rollback.effects import Event
from ..sim.game import Game
from ..sim.origin import origin_of
from .faults import Corrupt, Join, Kick, Leave
from .headless import faults_of
from .lobby import Lobby
from .network import Network
from .plan import Plan
from .referee import Referee
from .rollcall import RollCall
from .runner import Runner
from .verdict import Verdict

_ROLL_CALL_S = 0.1
_FIRST_RUN_ON_S = 3.0
_PROGRESS_FRAMES = 30


class VirtualMatch:
    """`extra` gives more options for each peer, by its number."""

    def __init__(
        self, game: Game, plan: Plan, extra: Callable[[int], dict[str, Any]] = lambda number: {}
    ) -> None:
        plan.check(game)
        self.game = game
        self.plan = plan
        self.network = Network(seed=plan.seed)
        self.runners: dict[int, Runner] = {}  # the newest process of each planned peer
        self._extra = extra
        self._lobby = Lobby(game, plan) if plan.busy_lobby or plan.matches > 1 else None
        self._roll = RollCall(plan, game.fps)
        self._roll_at = 0.0
        self._verdict = Verdict(plan, self._roll)
        self._referees: dict[int | None, Referee] = {}  # by the seed of their match
        self._running: list[Runner] = []
        self._stopped = False
        guests = range(1, plan.peers + plan.spectators)
        self._late = {number: plan.of(Join, number)[0].frame for number in guests if plan.of(Join, number)}
        self._waiting = [number for number in guests if number not in self._late]
        self._dead: dict[int, float] = {}  # when each killed guest starts again
        self._kicks = plan.of(Kick)
        host = self.network.host(game, drift_percent=plan.drift(0), **plan.host_options(), **extra(0))
        self._host = self._newest = self._add(Runner(0, host, faults_of(plan, 0), readies=not self._lobby))

    def _add(self, runner: Runner) -> Runner:
        self.runners[runner.number] = runner
        self._running = [
            runner for runner in self.runners.values() if runner.end.open and runner.peer.running
        ]
        self._verdict.processes.append(runner)
        self._roll.disturb(self.network.time)
        return runner

    def _join(self, number: int, faults: list[Any]) -> None:
        plan = self.plan
        options: dict[str, Any] = {
            "seats": 1 if number < plan.peers else 0,
            "identity": str(number),
            "drift_percent": plan.drift(number),
            "delay": plan.delay,
            "link": plan.link,
            "timeout_s": plan.timeout_s,
            "reconnect_s": math.inf,  # it is the roll call that gives up
            "thin": number in plan.thin,
        }
        peer = self.network.join(self.game, **options | self._extra(number))
        self._newest = self._add(Runner(number, peer, faults, readies=not self._lobby, first_seed=plan.seed))

    def _admit(self) -> None:
        """The first guests join one after another, so that each gets the seat that the plan knows it by."""
        host = self._host.peer
        if not host.running:
            return
        if self._waiting and self._newest.peer.number is not None:
            number = self._waiting.pop(0)
            self._join(number, faults_of(self.plan, number))
        for number, frame in list(self._late.items()):
            if host.phase is Phase.PLAYING and host.frame >= frame:
                del self._late[number]
                self._join(number, faults_of(self.plan, number))
        for number, time in list(self._dead.items()):
            if self.network.time >= time:
                del self._dead[number]
                self._join(number, [*self.runners[number].player.faults, *self.plan.of(Corrupt, number)])

    def _kick(self) -> None:
        host = self._host.peer
        for kick in list(self._kicks):
            guest = self.runners.get(kick.peer)
            if host.phase is not Phase.PLAYING or host.frame < kick.frame or guest is None:
                continue
            if any(member.peer == guest.peer.number for member in host.members):
                assert guest.peer.number is not None
                self._kicks.remove(kick)
                host.kick(guest.peer.number)
                self._verdict.expect_kick(guest)
                self._roll.disturb(self.network.time)

    def step(self) -> bool:
        """Let the peer that is due next act. False once the match is over, or has failed to recover."""
        if self._waiting or self._late or self._dead:
            self._admit()
        if not self._running:
            return False
        hub = self.network._hub
        runner = min(self._running, key=Runner.wakes_at)
        hub.advance_to(runner.wakes_at())
        events = runner.act(hub.time)
        if events is not None:
            self._after_tick(runner, events)
        if self._stopped:
            return False
        if runner.peer.confirmed_frame > runner.checked_to and runner.seed is not None:
            self._watch(runner)
        if events is not None or not runner.peer.running:
            self._retire_if_done(runner)
        if hub.time >= self._roll_at:
            self._roll_at = hub.time + _ROLL_CALL_S
            return self._call_the_roll(hub.time)
        return True

    def _watch(self, runner: Runner) -> None:
        """A peer may load the next match between two ticks, before it has told of that."""
        if runner.loaded_seed == runner.seed:
            self._referees[runner.seed].watch(runner)

    def _after_tick(self, runner: Runner, events: list[Event]) -> None:
        time = self.network.time
        for fault in runner.player.injected:
            self._roll.disturb(time)
            if isinstance(fault, Leave):
                self._verdict.gone.add(runner.number)
        runner.player.injected.clear()
        for event in events:
            self._verdict.hear(runner, event, time)
            if isinstance(event, Loading) and runner is self._host:
                self._on_loading()
            elif isinstance(event, MatchEnded) and runner.seed is not None:
                self._watch(runner)
                self._referees[runner.seed].close(runner)
                if runner is self._host and not self._in_last_match(runner):
                    self._roll.disturb(time)
        if runner is self._host and self._kicks:
            self._kick()
        if self._lobby and runner.peer.phase is Phase.LOBBY:
            self._in_lobby(self._lobby, runner)

    def _on_loading(self) -> None:
        plan = self.plan
        seed = (plan.seed + len(self._referees)) % (1 << 64)
        if self._host.seed != seed or len(self._referees) == plan.matches:
            self._verdict.failures.append(f"a match with seed {self._host.seed} began that was not planned")
            self._stopped = True
            return
        if self._referees:  # the faults are for the first match
            self._kicks.clear()
        self._referees[seed] = Referee(self.game, origin_of(self.game, plan.peers, seed, plan.settings))
        self._roll.disturb(self.network.time)
        if self._lobby:
            guests = [runner for runner in self._running if runner.number]
            self._verdict.failures += self._lobby.on_loading(self._host, guests)

    def _in_lobby(self, lobby: Lobby, runner: Runner) -> None:
        host = self._host
        between_matches = host.seed is None or (host.ending and not self._in_last_match(host))
        if runner is host and between_matches and lobby.calm_at is None:
            seated = sum(len(member.seats) for member in host.peer.members)
            short = seated < self.plan.host_options()["min_players"]
            if host.ending or not short:
                lobby.open(self.network.time, short_of_players=short)
        lobby.act(runner, self.network.time)

    def _in_last_match(self, runner: Runner) -> bool:
        return runner.seed == self._verdict.last_seed

    def _retire_if_done(self, runner: Runner) -> None:
        peer = runner.peer
        finished = runner.ending and runner.ending.reason is Reason.FINISHED and self._in_last_match(runner)
        if killed := runner.player.killed:
            runner.end.unplug()
            peer._files.close()
            self._restart(runner.number, self.network.time + killed.ms / 1000)
        elif finished or not peer.running:
            events = [] if finished else peer.update()
            runner.note(events)
            for event in events:
                self._verdict.hear(runner, event, self.network.time)
            peer.close()
            if runner.ending and runner.ending.reason is Reason.UNREACHABLE and self._host_was_frozen():
                self._restart(runner.number, self.network.time)  # as a player would try again
        else:
            return
        self._running.remove(runner)

    def _host_was_frozen(self) -> bool:
        return 0 < self._host.asleep_until > self.network.time - self.plan.timeout_s - 1

    def _restart(self, number: int, time: float) -> None:
        self._dead[number] = time
        self._roll.disturb(time)

    def _call_the_roll(self, time: float) -> bool:
        """False if somebody has failed to get back in."""
        roll = self._roll
        expected = [runner for runner in self.runners.values() if runner.number not in self._verdict.gone]
        for runner in self.runners.values():
            roll.disturb(runner.troubled_until(time) if runner.end.open else 0)
        if self._lobby and self._lobby.calm_at:
            roll.disturb(self._lobby.calm_at)
        if self._host.seed is not None:
            roll.take(time, self._host, expected, self._referees[self._host.seed])
        if self._verdict.ended_at is not None:  # those who still call the host will never be answered
            return time < self._verdict.ended_at + roll.limit_s
        if not roll.is_over(time):
            return True
        missing = [runner.number for runner in expected if runner.number not in roll.answered]
        for number in missing:
            late = f"peer {number} was not in step {roll.limit_s:.0f} s after the faults had stopped"
            self._verdict.failures.append(late)
        roll.ask_again(time)
        return not missing

    def report(self) -> dict[str, Any]:
        report = self._verdict.report(self.runners, self._referees)
        return report | {"virtual_s": round(self.network.time, 3)}

    def play(self, progress: Callable[[int], None] | None = None) -> None:
        shown = 0
        while self.step():
            if progress and abs(self._host.checked_to - shown) >= _PROGRESS_FRAMES:
                shown = self._host.checked_to
                progress(min(shown, self.plan.frames))

    def longer_plan(self) -> Plan | None:
        """If the match was over before a guest had had its time to get in, the same one with more frames."""
        absent = [*self._waiting, *self._late]
        if not self._verdict.ended_too_soon(self.runners, self._referees, absent):
            return None
        assert self._verdict.ended_at is not None
        seconds = max(self._roll.quiet_at - self._verdict.ended_at, 0) + _FIRST_RUN_ON_S
        return replace(
            self.plan, extra_frames=2 * self.plan.extra_frames + math.ceil(seconds * self.game.fps)
        )

    def run(self, progress: Callable[[int], None] | None = None) -> dict[str, Any]:
        """Play to the end, and report. The match runs on for as long as a guest needs to get back in.

        Every peer is told the last frame when it loads, so running on means playing the seed again.
        """
        self.play(progress)
        report = self.report()
        if longer := self.longer_plan():
            return VirtualMatch(self.game, longer, self._extra).run(progress)
        return report
