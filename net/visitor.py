"""A guest's side of the connection: the greeting, the lobby's news, timeouts and reconnection."""

from __future__ import annotations

import math
from abc import abstractmethod
from dataclasses import replace

from ..sim.arena import MAX_STATE_BYTES
from ..sim.codec import Malformed
from ..sim.game import Game
from . import limits
from .connection.channel import session_of
from .events import (
    Chat,
    Member,
    PeerChanged,
    PeerJoined,
    PeerLeft,
    Phase,
    Reason,
    Reconnected,
    Reconnecting,
    SettingsChanged,
)
from .match.clock import HostEstimate
from .options import Options
from .play import IN_MATCH, REASONS, Player, reason_of
from .remote import Remote
from .transports.transport import HOST_KEY, PONG, RECEIPT
from .wire.delta import max_delta_bytes
from .wire.messages import Bye, Control, Departure, Pause, Resume, Roster, Rules, Say, Welcome, hello

_TIDY_S, _ANNOUNCE_S = 0.25, 0.1


class Visitor(Player):
    """`process` is a random number that tells this run of a program from others with the same key."""

    def __init__(self, game: Game, options: Options, now: float, process: int) -> None:
        super().__init__(game, options, now)
        self._session, self._tidy_at = process, now
        self._deadline = self._rematch = self._finishing = self._host_closed = False
        self._announce_at, self._announced_at = math.inf, -math.inf
        self._met, self._seats_of = set[int](), dict[int, tuple[int, ...]]()  # from before a reconnection
        self._connect(now, options.timeout_s)

    @abstractmethod
    def _on_play(self, now: float, message: Control) -> None: ...

    def _connect(self, now: float, patience_s: float) -> None:
        self._session += 1 << 32
        self._host = self._remotes[HOST_KEY] = Remote(HOST_KEY, self._session, now)
        layout = self.game._layout(self.game.max_players)
        state_bytes = max_delta_bytes(layout.size if layout else MAX_STATE_BYTES)
        self._host.channel.max_bytes += (
            state_bytes + self.game.settings._max_bytes + self.players * self.game._profile_bytes
        )
        self._host.tell(hello(self.game, replace(self.options, profiles=self.profiles)))
        self.phase, self._estimate, self._give_up_at = Phase.CONNECTING, HostEstimate(), now + patience_s

    def _reconnect(self, now: float, reason: Reason, message: str) -> None:
        if not self.options.reconnect_s or self._finishing:
            self._stop(reason, message)
            return
        self.events.append(Reconnecting(message))
        self._connect(now, self.options.reconnect_s)

    def _excuse(self, seconds: float) -> None:
        super()._excuse(seconds)
        self._give_up_at += seconds

    def _keep_in_touch(self, now: float) -> None:
        estimate, timeout_s = self._estimate, self.options.timeout_s
        self.outbox.append((HOST_KEY, estimate.ping(now), False))
        if now >= self._announce_at and self.phase is not Phase.CONNECTING:
            self._announce_at, self._announced_at = math.inf, now
            self._host.tell(Roster(0, (), self.is_ready, self.profiles))
        if now < self._tidy_at:
            return
        self._tidy_at, self._host.rtt_s = now + _TIDY_S, estimate.rtt_s
        self.stats.rtt_ms, self.stats.jitter_ms = 1000 * estimate.rtt_s, 1000 * estimate.jitter_s
        self._follow_link(now, estimate.rtt_s, estimate.others_rtt_s, estimate.jitter_s)
        if self.phase is not Phase.CONNECTING:
            if now - self._host.heard_at > timeout_s:
                self._reconnect(now, Reason.HOST_LOST, f"the host has been silent for {timeout_s:g} s")
        elif now > self._give_up_at and self.number is None:
            advice = "check the address, that the host is running, and that its port is open"
            self._stop(Reason.UNREACHABLE, f"no answer from the host in {timeout_s:g} s; {advice}")
        elif now > self._give_up_at:
            self._stop(
                Reason.HOST_LOST, f"the host is gone: no answer to {self.options.reconnect_s:g} s of calls"
            )

    def _sender(self, now: float, key: bytes, kind: int, data: bytes) -> Remote | None:
        return self._host if kind > RECEIPT or session_of(data) == self._session else None

    def _on_timing(self, now: float, remote: Remote, data: bytes) -> None:
        if data[0] != PONG:
            raise Malformed("an unknown message")
        self._estimate.on_pong(now, data)

    def _on_control(self, now: float, remote: Remote, message: Control) -> None:
        if self.phase is Phase.ENDED or remote is not self._host:
            return
        match message:
            case Welcome() if self.phase is Phase.CONNECTING:
                self._enter(message)
            case Bye() if self._finishing:
                self._host_closed = True
            case Bye(reason, text) if reason_of(reason) is Reason.TIMED_OUT:
                self._reconnect(now, Reason.TIMED_OUT, text)
            case Bye(reason, text):
                refused = reason_of(reason) is Reason.REFUSED
                self._stop(reason_of(reason), f"the host refused: {text}" if refused else text)
            case _ if self.phase is Phase.CONNECTING:
                raise Malformed("a message before the welcome")
            case Rules(settings):
                if settings != self.settings:
                    self.events.append(SettingsChanged(self.game.settings._decode(settings)))
                    self.settings = settings
            case Roster():
                self._on_roster(message)
            case Departure(peer, reason) if peer in self.members:
                self.events.append(PeerLeft(peer, self.members[peer].seats, reason_of(reason)))
                del self.members[peer]
            case Say(peer, text):
                self.events.append(Chat(peer, text))
            case _:
                self._on_play(now, message)

    def _on_roster(self, message: Roster) -> None:
        peer, seats = message.peer, message.seats
        if any(seat >= self.players for seat in seats) or len(self.members) > limits.MAX_PEERS:
            raise Malformed("a seat that does not exist, or too many peers")
        member = Member(
            peer, seats, bool(message.ready), self._decoded_profiles(message.profiles, len(seats))
        )
        before, self.members[peer] = self.members.get(peer), member
        if (
            peer == self.number
            and before
            and before.ready
            and not member.ready
            and self._announce_at == math.inf
        ):
            self.is_ready = False  # the match began, or the settings changed
        if before and before != member:
            self.events.append(PeerChanged(member))
        elif not before and peer != self.number and peer not in self._met:
            self.events.append(PeerJoined(peer, seats))
        self._met.discard(peer)
        if peer == self.number:  # it comes last in a welcome, so the others went while we were away
            self.events += [PeerLeft(gone, self._seats_of[gone], Reason.LEFT) for gone in sorted(self._met)]
            self._met.clear()

    def _enter(self, welcome: Welcome) -> None:
        seats, players = welcome.seats, welcome.players
        if not (
            1 <= players <= self.game.max_players
            and len(set(seats) & set(range(players))) == len(seats) == self.options.seats
            and welcome.max_prediction <= limits.MAX_PREDICTION
        ):
            self._quit(Reason.REFUSED, f"the host's match of {players} players does not suit this game")
            return
        if self.number is not None:
            self.events.append(Reconnected())
        self._seats_of = {peer: member.seats for peer, member in self.members.items()}
        self._met, self.members = set(self.members), {}
        self.phase, self.number, self.seats, self.players = Phase.LOBBY, welcome.peer, seats, players
        self._window, self._deadline, self._rematch = (
            welcome.max_prediction,
            bool(welcome.deadline),
            bool(welcome.rematch),
        )
        if self.is_ready:
            self.announce()

    def announce(self) -> None:
        self._announce_at = self._announced_at + _ANNOUNCE_S

    def say(self, text: str) -> None:
        self._host.tell(Say(0, text))

    def set_paused(self, paused: bool) -> None:
        if self.phase in IN_MATCH:
            self._host.tell(Pause(0, 0) if paused else Resume(0, 0))

    def unreachable(self, reason: Reason, message: str) -> None:
        """The transport knows that no connection will be made."""
        if self.phase is Phase.CONNECTING:
            self._stop(reason, message)

    def _quit(self, reason: Reason, message: str) -> None:
        self._host.tell(Bye(REASONS.index(reason), ""))
        self._stop(reason, message)

    @property
    def drained(self) -> bool:
        ours = Reason.FINISHED, Reason.LEFT, Reason.DESYNC, Reason.TOO_SLOW
        gone = (
            self._host_closed
            or not self.stats.received_bytes
            or (self.ending and self.ending.reason not in ours)
        )
        return bool(gone) or not self._host.channel.backlog

    def leave(self) -> None:
        if self.phase is not Phase.ENDED:
            self._quit(Reason.LEFT, "you left the match")
