"""Progress: once the faults have stopped, everyone who should be in must get in, catch up and agree."""

from __future__ import annotations

from ..net.events import Phase
from ..net.match.match import NO_END
from .faults import Relink
from .plan import Plan
from .referee import Referee
from .runner import Runner

_SPARE_S = 10.0
_SPARE_ROUND_TRIPS = 20
_IN_STEP_S = 1.0  # how far a guest's confirmed frame may lie behind the host's, besides a round trip


class RollCall:
    """Knows when the last fault stopped, and who has been seen in step with the host since."""

    def __init__(self, plan: Plan, fps: int) -> None:
        rtt_s = max([plan.link.rtt_ms, *(fault.rtt_ms for fault in plan.of(Relink))]) / 1000
        # A guest that died unnoticed can hold the others up for a whole timeout.
        self.limit_s = plan.timeout_s + _SPARE_S + _SPARE_ROUND_TRIPS * rtt_s
        if plan.migrate:  # and so can the wait before a fork
            self.limit_s += plan.timeout_s
        self.quiet_at = 0.0
        self.answered: set[int] = set()
        self._slack_frames = (_IN_STEP_S + rtt_s) * fps
        self._quiet_frame: int | None = None  # the host's, when the faults stopped

    def disturb(self, until: float) -> None:
        """Something goes on until this time, after which everyone must answer anew."""
        if until > self.quiet_at:
            self.quiet_at = until
            self.answered.clear()
            self._quiet_frame = None

    def ask_again(self, time: float) -> None:
        """Everyone has answered in time. Go on asking, to notice a match that gets stuck without a fault."""
        self.disturb(time)

    def take(self, time: float, host: Runner, expected: list[Runner], referee: Referee) -> None:
        """Note which of these peers are in step."""
        if time <= self.quiet_at or host.peer.phase is not Phase.PLAYING:
            return
        if self._quiet_frame is None:
            self._quiet_frame = host.peer.frame
        for runner in expected:
            if runner.number not in self.answered and self._in_step(runner, host, referee):
                self.answered.add(runner.number)

    def _in_step(self, runner: Runner, host: Runner, referee: Referee) -> bool:
        peer = runner.peer
        match = peer._local.match
        assert self._quiet_frame is not None
        return (
            peer.phase is Phase.PLAYING
            and runner.seed == host.seed
            and any(member.peer == peer.number for member in host.peer.members)
            and peer.confirmed_frame > self._quiet_frame
            and peer.confirmed_frame >= host.peer.confirmed_frame - self._slack_frames
            and not runner.damaged
            and (not peer.seats or bool(match and match.stamped_to != NO_END))
            and all(map(referee.is_filled, peer.seats))
        )

    def is_over(self, time: float) -> bool:
        """Whether the time to get back in has run out."""
        return time > self.quiet_at + self.limit_s
