"""The judgement on a simulated match: what went wrong that the plan did not order, and who is excused."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from typing import Any

from ..net.authority.door import MATCH_IS_OVER
from ..net.events import Desynced, HostChanged, MatchEnded, PeerJoined, PeerLeft, Reason, WriteFailed
from ..rollback.effects import Event
from .lineage import Lineage, branch_of, term_of
from .plan import Plan
from .referee import Referee
from .report_keys import MatchReport
from .reports import KILLED, match_report, peer_report
from .rollcall import RollCall
from .runner import Runner

# How it may end for a guest that is away when the host finishes and closes.
_MISSED = Reason.UNREACHABLE, Reason.HOST_LOST, Reason.HOST_LEFT, Reason.TIMED_OUT
# A guest is refused after its admission only when the match is over, and is judged by its own ending.
_NO_FAULT_OF_THE_HOST = Reason.LEFT, Reason.TIMED_OUT, Reason.REFUSED, Reason.HOST_LEFT, Reason.HOST_LOST


def came_too_late(ending: MatchEnded) -> bool:
    """Whether a guest was refused because the match was over."""
    return ending.reason is Reason.REFUSED and ending.message.endswith(MATCH_IS_OVER)


class Verdict:
    host: Runner  # of the main line. It may be dead

    def __init__(self, plan: Plan, roll: RollCall) -> None:
        self.failures: list[str] = []
        self.gone: set[int] = set()  # the guests that the plan has made leave, or has had kicked
        self.processes: list[Runner] = []  # all that have run, in order
        self.last_seed = (plan.seed + plan.matches - 1) % (1 << 64)
        self.ended_at: float | None = None  # when the host finished the last match
        self.lineage = Lineage(self.processes, self.failures)
        self._kicked: dict[int | None, Runner] = {}  # who has kicked each guest, by the host's numbers
        self._plan = plan
        self._roll = roll

    def expect_kick(self, guest: Runner) -> None:
        self.gone.add(guest.number)
        self._kicked[guest.peer.number] = self.host

    def expects(self, runner: Runner) -> bool:
        """Whether a peer should see the match to its end."""
        return runner.number not in self.gone and not self._has_forked_away(runner)

    def _has_forked_away(self, runner: Runner) -> bool:
        return term_of(runner) is not None and branch_of(runner) != branch_of(self.host)

    def hear(self, runner: Runner, event: Event, time: float) -> None:
        """Take an event that a peer has given its game."""
        if isinstance(event, WriteFailed):
            self.failures.append(event.message)
        elif isinstance(event, HostChanged):
            if self.lineage.hear(runner, event, time, self.host) and self.ended_at is None:
                self.host = runner
                self._roll.disturb(time)
        elif runner is not self.host or not runner.hosts:
            return
        elif isinstance(event, MatchEnded) and runner.seed == self.last_seed:
            if event.reason is not Reason.LEFT:
                self.ended_at = time
        elif isinstance(event, PeerJoined) and self._kicked.get(event.peer) is runner:
            self.failures.append(f"the host let its guest {event.peer} back in after a kick")
        elif isinstance(event, PeerLeft) and event.reason is Reason.KICKED and event.peer in self._kicked:
            return
        elif isinstance(event, PeerLeft) and event.reason not in _NO_FAULT_OF_THE_HOST:
            self.failures.append(f"the host dropped its guest {event.peer} unasked: {event.reason}")

    def _is_done(self, runner: Runner, referee: Referee | None) -> bool:
        """Whether a peer saw the last match to its end, in its seat."""
        if referee is None or runner.ending is None or runner.seed != self.last_seed:
            return False
        return runner.ending.reason is Reason.FINISHED and all(map(referee.is_filled, runner.peer.seats))

    def _was_cut_short(self, runner: Runner) -> bool:
        """Whether the last match ended while this guest still had time to get in."""
        if self.ended_at is None or runner.number in self._roll.answered:
            return False
        ending = runner.ending
        if ending is None or ending.reason in (Reason.FINISHED, *_MISSED):
            return True
        return came_too_late(ending)

    def _game_finished(self) -> bool:
        """Whether the game itself ended the last match, which therefore cannot run on."""
        return self.host.peer._engine.finished_at is not None

    def ended_too_soon(
        self, runners: Mapping[int, Runner], referees: Mapping[Any, Referee], absent: Collection[int]
    ) -> bool:
        """Whether nothing is wrong, except that some guests would have needed a longer match."""
        if self.ended_at is None or self._game_finished() or self.failures:
            return False
        referee = referees[self.last_seed]
        undone = [r for r in runners.values() if self.expects(r) and not self._is_done(r, referee)]
        return bool(undone or absent) and all(map(self._was_cut_short, undone))

    def _entry(self, runner: Runner, referee: Referee | None) -> dict[str, Any]:
        entry = peer_report(runner.peer, 0, runner.ending)
        entry["peer"] = runner.number
        entry["step_ms"] = 0
        if runner.player.killed:
            entry["message"] = KILLED
        entry["lost_messages"] = sum(path.losses for path in runner.end.paths_with(self.processes[0].end))
        entry["excused"] = not self._is_done(runner, referee) and (
            not self.expects(runner) or (self._was_cut_short(runner) and self._game_finished())
        )
        return entry

    def _check_seats(self, referees: Mapping[Any, Referee]) -> None:
        """A guest keeps its seat through restarts and reconnections, and each seat runs its commands once."""
        held: dict[int, set[int]] = {}
        for process in self.processes:
            held.setdefault(process.number, set()).update(process.seats)
        for number, seats in held.items():
            if len(seats) > 1:
                self.failures.append(f"peer {number} did not get its own seat back: it had {sorted(seats)}")
        for seed, referee in referees.items():
            for seat in range(self._plan.peers):
                holders = [process for process in self.processes if seat in process.seats]
                if holders:
                    given = [holder.commands.get(seed, []) for holder in holders]
                    referee.check_commands(holders[-1].number, seat, given)

    def report(
        self, runners: Mapping[int, Runner], referees: Mapping[Any, Referee], everyone: Iterable[Referee]
    ) -> MatchReport:
        """`referees` are those of the main line, and `everyone` those of all forks too."""
        host = self.host
        for runner in runners.values():
            runner.peer._files.write(runner.peer._node, closing=True)
        if not self.lineage.forks:  # a fork may lose a command, and give a seat away
            self._check_seats(referees)
        for referee in everyone:
            self.failures += [f"peer {number} {text}" for number, text in referee.failures.items()]
        entries = {number: self._entry(runner, referees.get(host.seed)) for number, runner in runners.items()}
        # The referees have checked the guests that got no further than an earlier match.
        present = [
            entries[number]
            for number, runner in runners.items()
            if runner.seed == host.seed and runner.branch == host.branch
        ]
        log = referees[host.seed].log if self._plan.migrate and host.seed in referees else host.peer.log
        report = match_report(log, present, self._plan, endings=None)
        self.failures += report["failures"]
        failures = list(dict.fromkeys(self.failures))
        for number, entry in entries.items():
            if not entry["excused"] and not self._is_done(runners[number], referees.get(host.seed)):
                failures.append(self._what_became_of(entry))
        if self._plan.migrate:
            report["host"] = host.number
            report["host_changes"] = self.lineage.changes
            report["forks"] = self.lineage.forks
            report["stranded"] = len(self.lineage.stranded)
        report["ok"] = not failures
        report["failures"] = failures
        report["extra_frames"] = max(report["frames"] - self._plan.frames, 0)
        report["frames"] = min(report["frames"], self._plan.frames)
        report["peers"] = [entries[number] for number in sorted(entries)]
        report["warnings"] = [*host.player.warnings.values(), *self._losses()]
        report["desyncs"] = self._desyncs()
        return report

    @staticmethod
    def _what_became_of(entry: dict[str, Any]) -> str:
        if entry["ended"] == Reason.FINISHED:
            return f"peer {entry['peer']} was not playing when the last match finished"
        return f"peer {entry['peer']} stopped on frame {entry['confirmed_frame']}: {entry['message']}"

    def _losses(self) -> list[str]:
        stranded = ", ".join(map(str, sorted(self.lineage.stranded)))
        return [f"neither the host nor an heir was left for peers {stranded} to follow"] if stranded else []

    def _desyncs(self) -> list[str]:
        lines = []
        for event in (event for runner in self.processes for event in runner.events):
            if isinstance(event, Desynced) and event.differences:
                lines.append(f"{event.message} Saved in {event.report}" if event.report else event.message)
        return lines
