"""Who is the host in a simulated match that migrates, which peers have forked away, and whether rightly."""

from __future__ import annotations

from collections.abc import Collection

from ..net import limits
from ..net.events import HostChanged
from ..net.wire.terms import Term, Voter
from .runner import Runner

_JUST_OVER_S = 3.0  # for peers to find each other again


def term_of(runner: Runner) -> Term | None:
    standing = runner.peer._local.standing
    return standing.term if standing else None


def branch_of(runner: Runner) -> int:
    term = term_of(runner)
    return term.branch if term else 0


class Lineage:
    """The *main line* is the one that the plan goes on with. Peers on any other must only keep the law."""

    def __init__(self, processes: Collection[Runner], failures: list[str]) -> None:
        self.changes = 0
        self.forks = 0
        self.stranded: set[int] = set()  # the peers that had no voter left to follow
        self._processes = processes
        self._failures = failures
        self._terms: dict[Runner, Term] = {}  # each one's, as of its last tick

    def note_term(self, runner: Runner) -> None:
        if term := term_of(runner):
            self._terms[runner] = term

    def hear(self, runner: Runner, event: HostChanged, time: float, host: Runner) -> bool:
        """Whether this peer has become the host of the main line, in place of `host`."""
        if event.peer != runner.peer.number:
            return False
        if event.forked:
            self.forks += 1
            self.check_alone(runner, time, "forked")
        else:
            self.changes += 1
        theirs = term_of(runner)
        ours = term_of(host)
        assert theirs and ours
        if theirs.branch == ours.branch:
            return theirs.number >= ours.number
        return not (host.is_alive and host.hosts)

    def _process_of(self, voter: Voter) -> Runner | None:
        for runner in self._processes:
            standing = runner.peer._local.standing
            if standing and (standing.key, standing.process) == (voter.key, voter.process):
                return runner
        return None

    def check_alone(self, runner: Runner, time: float, deed: str) -> None:
        """Two voters that can reach each other are a majority, and any guest can follow a host."""
        term = self._terms.get(runner)
        voters = [self._process_of(voter) for voter in term.voters] if term else []
        for other in voters:
            if not other or other is runner or not other.is_alive or not term:
                continue
            role = other.peer._node.role
            could_help = role and role.can_migrate and (runner in voters or other.hosts)
            cleared = (path.clear_at for path in runner.end.paths_with(other.end))  # TCP backs off in a cut
            until = max(*cleared, *(max(one.asleep_until, one.cut_off_until) for one in (runner, other)))
            if could_help and branch_of(other) == term.branch and until < time - _JUST_OVER_S:
                self._failures.append(
                    f"peer {runner.number} {deed}, though it could reach peer {other.number}"
                )

    def check_heirs(self, host: Runner) -> None:
        """A host that has been left in peace has all the heirs that it can have."""
        term = term_of(host)
        members = {member.peer for member in host.peer.members}
        able = [
            runner
            for runner in self._processes
            if runner.is_alive and runner.peer.number in members and not runner.peer._local.options.states_hz
        ]
        if term and len(term.heirs) < min(len(able) - 1, limits.MAX_HEIRS):
            self._failures.append(f"the host had {len(term.heirs)} heirs, and {len(able) - 1} guests to pick")
