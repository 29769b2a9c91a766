"""`Node`: one peer without I/O. It takes the time and bytes, and leaves bytes and events in its `Local`."""

from __future__ import annotations

import math
from dataclasses import replace

from ..sim.codec import Malformed
from ..sim.game import Game
from . import limits
from .authority.authority import Authority
from .connection.rates import Allowance
from .events import Phase
from .local import Local
from .options import MatchOptions, Options
from .stats import Stats, remote_stats
from .succession.succession import Succession
from .uplink.rejoining import start_afresh
from .uplink.uplink import Uplink
from .wire.kinds import HINT, VOTE

_IDLE_TICK_S = 0.02
_FROZEN_S = 1.0


class Node:
    """Its `role` is an `Authority` on the host and an `Uplink` on a guest. A replay has neither."""

    def __init__(self, local: Local) -> None:
        self.local = local
        self.role: Authority | Uplink | None = None
        self.succession: Succession | None = None  # in a match that can migrate
        self._ticked_at = local.now
        self._chat = Allowance(limits.CHAT_RATE, local.now)

    @staticmethod
    def hosting(game: Game, options: Options, match: MatchOptions, now: float) -> Node:
        node = Node(Local(game, options, now))
        node.role = Authority(node.local, match)
        return node

    @staticmethod
    def joining(game: Game, options: Options, now: float, process: int) -> Node:
        """`process` is a random number that tells this run of a program from others with the same key."""
        node = Node(Local(game, options, now))
        node.role = Uplink(node.local, process)
        return node

    def name(self, key: bytes) -> None:
        """Say what other peers call this one. That is known only once there is a transport."""
        self.local.key = key
        if standing := self.local.standing:
            standing.key = key
            standing.term = replace(standing.term, voters=(standing.term.host._replace(key=key),))

    def _on_reign(self, keeps_match: bool) -> None:
        """The match has another host, which may be this peer."""
        local = self.local
        standing = local.standing
        assert standing
        if isinstance(self.role, Authority):
            self.role.step_down()
        if local.session.host == local.session.me:
            assert standing.charter
            self.role = Authority(local, standing.charter)
            return
        if not keeps_match:
            start_afresh(local, standing)
        self.role = Uplink(local, standing.serial)

    def receive(self, now: float, key: bytes, data: bytes) -> None:
        """Take one message. A malformed one is dropped and counted."""
        assert self.role
        local = self.local
        local.now = now
        local.stats.received_bytes += len(data)
        try:
            if self.succession:
                self._route(self.succession, now, key, data)
            else:
                self.role.receive(now, key, data)
        except Malformed as error:
            local.report(error)

    def _route(self, succession: Succession, now: float, key: bytes, data: bytes) -> None:
        """Any peer of a match that can migrate may call any other, but a guest has only one host."""
        assert self.role and self.local.standing
        key = succession.standby.name_of(key)
        if data and data[0] in (VOTE, HINT):
            succession.receive(now, key, data)
        elif isinstance(self.role, Authority) or key == self.local.standing.term.host.key:
            self.role.receive(now, key, data)
            if self.local.standing.announced:
                succession.follow_the_host(now)

    def update(self, now: float) -> None:
        """Do a tick if one is due, and queue whatever there is to send."""
        assert self.role
        local = self.local
        local.now = now
        if now >= local.next_tick:
            if now - self._ticked_at > _FROZEN_S:
                self.role.excuse(now, now - self._ticked_at)
            self._ticked_at = now
            local.next_tick = now + _IDLE_TICK_S
            self.role.tick(now)
        self.flush(now)

    def flush(self, now: float) -> None:
        """Queue what is due to be sent, without a tick."""
        assert self.role
        if now >= self.local.resend_at:
            self.local.resend_at = math.inf
            if self.local.session.in_match:
                self.role.repeat_inputs()
        if self.local.standing:
            self.succession = self.succession or Succession(self.local, self.local.standing, self._on_reign)
            self.succession.update(now, self.role)
        self.role.transmit(now)

    def linger_s(self, now: float) -> float:
        """How long to go on serving in all, after the role has said goodbye."""
        assert self.role
        linger_s = self.role.linger_s(now)
        if self.succession and self.role.can_migrate and self.succession.holds_up_closing(now):
            return max(linger_s, limits.LINGER_S)
        return linger_s

    def set_ready(self, ready: bool) -> None:
        if self.local.is_ready != ready:
            self.local.ready_for = self.local.session.version if ready else None
            if self.role:
                self.role.announce()

    def set_profiles(self, profiles: tuple[bytes, ...]) -> None:
        self.local.profiles = profiles
        if self.role:
            self.role.announce()

    def loaded(self) -> None:
        self.local.has_loaded = True
        if isinstance(self.role, Uplink):
            self.role.loaded()

    def say(self, text: str) -> bool:
        """False if there is no host, or it is too soon."""
        if not self.role or self.local.session.phase in (Phase.CONNECTING, Phase.ENDED):
            return False
        if not self._chat.take(self.local.now):
            return False
        self.role.say(text)
        return True

    def set_paused(self, paused: bool) -> None:
        """A guest's pauses count toward its rate of chat."""
        if not self.role or not self.local.session.in_match:
            return
        if isinstance(self.role, Authority) or self._chat.take(self.local.now):
            self.role.set_paused(paused)

    def remote_keys(self) -> list[bytes]:
        """What the transport calls a guest's host, or a host's guests."""
        if isinstance(self.role, Authority):
            return list(self.role.door.callers)
        return [self.role.host.key] if self.role else []

    def stats(self) -> Stats:
        """A copy of the counters, with the figures that the parts keep for themselves."""
        local = self.local
        stats = replace(local.stats, delay_frames=local.pads.delay_frames)
        if self.role:
            stats.remotes = {row.peer: remote_stats(row) for row in self.role.remotes()}
        if isinstance(self.role, Uplink):
            stats.download_percent = self.role.host.download_percent()
        if local.match:
            stats.waiting_for = local.match.waiting_for()
        if local.replica:
            effort = local.replica.engine.effort
            stats.rollbacks = effort.rollbacks
            stats.resimulated_frames = effort.resimulated_frames
            stats.max_rollback = effort.max_rollback
            stats.last_rollback = effort.last_rollback
            stats.step_ms = 1000 * effort.step_s
        return stats
