"""A planned match in virtual time. It is held to the law on every tick, and must recover from its faults."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from ..net.events import HostChanged, Loading, MatchEnded, Phase, Reason
from ..rollback.effects import Event
from ..sim.game import Game
from ..sim.numbers.rng import Random
from ..sim.origin import origin_of
from .faults import Corrupt, Fault, Join, Kick, Kill, Leave, Partition, Restart
from .headless import simulated_faults_of
from .lineage import branch_of, term_of
from .lobby import Lobby
from .network import Network
from .plan import Plan
from .referee import Referee
from .report_keys import MatchReport
from .rollcall import RollCall
from .runner import Runner
from .verdict import Verdict, came_too_late

_ROLL_CALL_S = 0.1
_FIRST_RUN_ON_S = 3.0
_PROGRESS_FRAMES = 30
_SETTLED_S = 3.0
_GIVING_UP = Reason.HOST_LOST, Reason.HOST_LEFT, Reason.UNREACHABLE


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
        self._bench: dict[tuple[int | None, int], Referee] = {}  # by the seed of their match, and its branch
        self._running: list[Runner] = []
        self._stopped = False
        self._loaded = 0  # matches
        guests = range(1, plan.peers + plan.spectators)
        self._late = {number: plan.of(Join, number)[0].frame for number in guests if plan.of(Join, number)}
        self._waiting = [number for number in guests if number not in self._late]
        self._dead: dict[int, float] = {}  # when each killed guest starts again
        self._kicks = plan.of(Kick)
        options: dict[str, Any] = plan.host_options() | extra(0) | ({"identity": "0"} if plan.migrate else {})
        host = self.network.host(game, drift_percent=plan.drift(0), **options)
        self._verdict.host = self._newest = self._add(
            Runner(0, host, simulated_faults_of(plan, 0), readies=not self._lobby)
        )

    @property
    def _host(self) -> Runner:
        return self._verdict.host

    @property
    def _referees(self) -> dict[int | None, Referee]:
        """Those of the main line, by the seed of their match."""
        first = {seed: referee for (seed, branch), referee in self._bench.items() if not branch}
        return first | {
            seed: one for (seed, branch), one in self._bench.items() if branch == self._host.branch
        }

    def _referee_of(self, runner: Runner) -> Referee:
        key = runner.seed, runner.branch
        if key not in self._bench:
            assert runner.seed is not None
            origin = origin_of(self.game, self.plan.peers, runner.seed, self.plan.settings)
            self._bench[key] = Referee(self.game, origin)
        return self._bench[key]

    def _add(self, runner: Runner) -> Runner:
        for other in self.runners.values() if self.plan.migrate else ():
            self.network._hub.route(runner.end, other.end).change(self.plan.link)
        if runner.number in self.plan.focus:
            runner.player.wander(Random(self.plan.seed + runner.number))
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
            "reconnect_s": None if plan.migrate else math.inf,  # or else it is the roll call that gives up
            "thin": number in plan.thin,
        }
        if plan.migrate and number in self.runners:  # as on a real network, a dead process's backlog is gone
            for other in self.runners.values():
                other.end.drop_from(self.runners[number].end.key)
        peer = self.network.join(self.game, **options | self._extra(number))
        self._newest = self._add(Runner(number, peer, faults, readies=not self._lobby, first_seed=plan.seed))

    def _admit(self) -> None:
        """The first guests join one after another, so that each gets the seat that the plan knows it by."""
        host = self._host.peer
        if not self._host.is_alive:
            return
        if self._waiting and self._newest.peer.number is not None:
            number = self._waiting.pop(0)
            self._join(number, simulated_faults_of(self.plan, number))
        for number, frame in list(self._late.items()):
            if host.phase is Phase.PLAYING and host.frame >= frame:
                del self._late[number]
                self._join(number, simulated_faults_of(self.plan, number))
        for number, time in list(self._dead.items()):
            if self.network.time >= time:
                del self._dead[number]
                self._join(number, [*self.runners[number].player.faults, *self.plan.of(Corrupt, number)])

    def _kick(self) -> None:
        host = self._host.peer
        for kick in list(self._kicks):
            guest = self.runners.get(kick.peer)
            if (
                host.phase is not Phase.PLAYING
                or host.frame < kick.frame
                or guest in (None, self._host)
                or not self._host.hosts
            ):
                continue
            assert guest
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
        elif self.plan.migrate:  # a thin client confirms between ticks too
            self._follow_the_branch(runner, runner.peer._local.events)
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
            self._referee_of(runner).watch(runner)

    def _follow_the_branch(self, runner: Runner, events: list[Event]) -> None:
        """Only a peer that tells its game of a fork, or that loads a state, may leave its line of frames."""
        local = runner.peer._local
        branch = branch_of(runner)
        is_told = any(isinstance(event, HostChanged) and event.forked for event in events)
        if (
            is_told
            and runner.hosts
            and runner.seed is not None
            and (runner.seed, branch) not in self._bench
            and local.match
        ):
            self._bench[runner.seed, branch] = self._referee_of(runner).forked(runner.checked_to)
        if (is_told and local.match) or local.replica is not runner.replica:
            runner.branch = branch
        runner.replica = local.replica

    def _inflict(self, runner: Runner, fault: Fault, time: float) -> None:
        """Do the part of a fault that a peer cannot do to itself."""
        if isinstance(fault, Kill) and runner is self._host and time > self._roll.quiet_at + _SETTLED_S:
            self._verdict.lineage.check_heirs(runner)
        self._roll.disturb(time)
        if isinstance(fault, Leave | Kill):
            self._verdict.gone.add(runner.number)
        if not isinstance(fault, Partition):
            return
        until = time + fault.ms / 1000
        for number, other in self.runners.items():
            if other is not runner and (number in fault.others or not fault.others):
                for path, way in zip(runner.end.paths_with(other.end), ("up", "down"), strict=True):
                    if fault.direction in ("both", way):
                        path.cut(until)
                for one in (runner, other):
                    one.cut_off_until = max(one.cut_off_until, until)

    def _after_tick(self, runner: Runner, events: list[Event]) -> None:
        time = self.network.time
        for fault in runner.player.injected:
            self._inflict(runner, fault, time)
        runner.player.injected.clear()
        if self.plan.migrate:
            self._follow_the_branch(runner, events)
        for event in events:
            self._verdict.hear(runner, event, time)
            if isinstance(event, Loading) and runner is self._host:
                self._on_loading()
            elif isinstance(event, MatchEnded) and runner.seed is not None:
                self._watch(runner)
                self._referee_of(runner).close(runner)
                if runner is self._host and not self._in_last_match(runner):
                    self._roll.disturb(time)
        if self.plan.migrate:
            self._verdict.lineage.note_term(runner)
        if runner is self._host and self._kicks:
            self._kick()
        if self._lobby and runner.peer.phase is Phase.LOBBY:
            self._in_lobby(self._lobby, runner)

    def _on_loading(self) -> None:
        plan = self.plan
        played = self._loaded
        if plan.migrate:  # a new host may load a match again, or may not have been the first to
            played = self._host.peer._local.session.match
        self._loaded = played + 1
        seed = (plan.seed + played) % (1 << 64)
        if self._host.seed != seed or played == plan.matches:
            self._verdict.failures.append(f"a match with seed {self._host.seed} began that was not planned")
            self._stopped = True
            return
        if played:  # the faults are for the first match
            self._kicks.clear()
        self._referee_of(self._host)
        self._roll.disturb(self.network.time)
        if self._lobby:
            guests = [runner for runner in self._running if runner is not self._host]
            self._verdict.failures += self._lobby.on_loading(self._host, guests)

    def _in_lobby(self, lobby: Lobby, runner: Runner) -> None:
        host = self._host
        between_matches = host.seed is None or (host.ending and not self._in_last_match(host))
        if self.plan.migrate and host.hosts and not self._in_last_match(host):
            between_matches = host.peer._local.match is None  # a new host may have missed the ending
        if runner is host and between_matches:
            seated = sum(len(member.seats) for member in host.peer.members)
            short = seated < self.plan.host_options()["min_players"]
            if lobby.calm_at is not None:
                if short and host.ending:
                    lobby.lose_a_player()
            elif host.ending or not short:
                lobby.open(self.network.time, short_of_players=short)
        if runner.hosts and branch_of(runner) != branch_of(host):  # a fork plays no more matches
            self._verdict.gone.add(runner.number)
            runner.peer.close()
        lobby.act(runner, self.network.time)

    def _in_last_match(self, runner: Runner) -> bool:
        return runner.seed == self._verdict.last_seed

    def _retire_if_done(self, runner: Runner) -> None:
        peer = runner.peer
        finished = runner.ending and runner.ending.reason is Reason.FINISHED and self._in_last_match(runner)
        if killed := runner.player.killed:
            runner.end.unplug()
            peer._files.close()
            if isinstance(killed, Restart):
                self._restart(runner.number, self.network.time + killed.ms / 1000)
        elif finished or not peer.running:
            events = [] if finished else peer.update()
            runner.note(events)
            for event in events:
                self._verdict.hear(runner, event, self.network.time)
            peer.close()
            if runner.ending and runner.ending.reason is Reason.UNREACHABLE and self._host_was_frozen():
                self._restart(runner.number, self.network.time)  # as a player would try again
            elif self.plan.migrate and runner.ending and self._has_given_up(runner.ending):
                self._on_giving_up(runner)
        else:
            return
        self._running.remove(runner)

    def _has_given_up(self, ending: MatchEnded) -> bool:
        """A host that leaves with no heir ends the match, and rightly tells a guest that calls just then."""
        if not came_too_late(ending):
            return ending.reason in _GIVING_UP
        term = term_of(self._host)
        return term is not None and not term.heirs and not self._host.is_alive

    def _on_giving_up(self, runner: Runner) -> None:
        """A player who has lost every voter tries the invite again, if anyone is left to answer it."""
        verdict = self._verdict
        if verdict.ended_at is not None or runner.number in verdict.gone:
            return
        verdict.lineage.check_alone(runner, self.network.time, "gave up")
        if self._host.is_alive and self._host.hosts and self.network._hub.host is self._host.end:
            self._restart(runner.number, self.network.time)
        else:
            verdict.gone.add(runner.number)
            verdict.lineage.stranded.add(runner.number)

    def _host_was_frozen(self) -> bool:
        return 0 < self._host.asleep_until > self.network.time - self.plan.timeout_s - 1

    def _restart(self, number: int, time: float) -> None:
        self._dead[number] = time
        self._roll.disturb(time)

    def _call_the_roll(self, time: float) -> bool:
        """False if somebody has failed to get back in."""
        roll = self._roll
        expected = [runner for runner in self.runners.values() if self._verdict.expects(runner)]
        for runner in self.runners.values():
            roll.disturb(runner.troubled_until(time) if runner.end.open else 0)
        if self._lobby and self._lobby.calm_at:
            roll.disturb(self._lobby.calm_at)
        if self._host.seed is not None:
            roll.take(time, self._host, expected, self._referee_of(self._host))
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

    def report(self) -> MatchReport:
        if self.plan.migrate and self._verdict.ended_at is None and not self._running:
            self._verdict.gone.update(self._dead)  # nobody was left for them to come back to
        for runner in self._verdict.processes if self.plan.migrate else self.runners.values():
            if (runner.seed, runner.branch) in self._bench and runner.loaded_seed == runner.seed:
                self._referee_of(runner).close(runner)
        report = self._verdict.report(self.runners, self._referees, self._bench.values())
        report["virtual_s"] = round(self.network.time, 3)
        return report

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

    def run(self, progress: Callable[[int], None] | None = None) -> MatchReport:
        """Play to the end, and report. The match runs on for as long as a guest needs to get back in.

        Every peer is told the last frame when it loads, so running on means playing the seed again.
        """
        self.play(progress)
        report = self.report()
        if longer := self.longer_plan():
            return VirtualMatch(self.game, longer, self._extra).run(progress)
        return report
