"""`Authority`: the part that makes a peer the host. It routes messages and time to its own parts."""

from __future__ import annotations

from ...sim.codec import Malformed
from .. import limits
from ..events import Phase, Reason
from ..local import Local
from ..match.match import NO_END
from ..match.replicas import Rollback
from ..options import MatchOptions
from ..session.stages import CONNECTING, FINISHING, LOADING, LOBBY, Succeed
from ..wire.messages import (
    AskPause,
    Bye,
    Choice,
    Control,
    Hello,
    Inputs,
    Rules,
    Say,
    Welcome,
    bye,
    departure,
    reason_of,
)
from ..wire.pings import Ping, Pong
from .door import MATCH_IS_OVER, Door
from .guests import Guest
from .lobby import Lobby
from .play import HostPlay
from .timekeeper import Timekeeper

_CHORES_S = 0.25


class Authority:
    """It opens a new session, or takes over the one that its peer is in, with the match if there is one."""

    def __init__(self, local: Local, options: MatchOptions) -> None:
        self.door = Door(local, self._on_departure)
        self.lobby = Lobby(local, options, self.door)
        self.play: HostPlay | None = None
        self._local = local
        self._session = local.session
        self._options = options
        self._time = Timekeeper(local.now, local.game.fps)
        self._chores_at = local.now
        if local.session.stage is CONNECTING:
            self._open_session()
        else:
            self._take_over()

    def _open_session(self) -> None:
        local = self._local
        options = self._options
        seats = tuple(range(local.options.seats))
        players = options.origin.players
        self._session.apply(
            Welcome(0, seats, players, options.max_prediction, options.deadline, options.rematch)
        )
        self._session.apply(Rules(1, options.origin.settings))
        self.lobby.announce()
        local.events.clear()  # the game knows what it has asked for
        local.prepare(self.lobby.next_origin())  # so that a faulty setup raises at once
        self._in_lobby(local.now)

    def _take_over(self) -> None:
        """The other peers have no connection to this one, so they count as gone until they call."""
        local = self._local
        session = self._session
        assert session.stage is not LOADING and not local.options.states_hz
        for peer in [peer for peer in session.members if peer != session.me]:
            session.apply(departure(peer, Reason.HOST_LOST))
        session.apply(Succeed())
        if local.match:
            assert isinstance(local.match.replica, Rollback)
            self.play = HostPlay(local, local.match, self.door, self._time, bots=self._options.bots)
            self.play.carry_on(local.now)
            self.play.set_paused(False, session.host)

    # Time

    def tick(self, now: float) -> None:
        in_lobby = self._session.phase is Phase.LOBBY
        if now >= self._chores_at or in_lobby:
            self._chores(now)
        if in_lobby:
            self._in_lobby(now)
        elif self.play and self.play.tick(now):
            self._finish()

    def _in_lobby(self, now: float) -> None:
        if self._session.stage is LOBBY and self.lobby.is_agreed():
            self._load()
        if self.play and self.play.has_loaded(now):
            self.play.begin(now)
            self.lobby.unready()
            self.play.announce_beginning()

    def _load(self) -> None:
        local = self._local
        frames = self._options.frames
        origin = self.lobby.next_origin()
        match = local.open_match(local.prepare(origin), NO_END if frames is None else origin.frame + frames)
        local.has_loaded = not local.options.loading
        self.lobby.on_loading()
        local.pads.clear()
        self.play = HostPlay(local, match, self.door, self._time, bots=self._options.bots)
        self.play.load()

    def _chores(self, now: float) -> None:
        """What need not be done on every tick."""
        local = self._local
        assert local.replica
        self._chores_at = now + _CHORES_S
        engine = local.replica.engine
        state_bytes = len(engine.saved_at(engine.frame)) + len(self._session.settings)
        self.door.sweep(now, limits.MAX_BACKLOG_BYTES + 3 * state_bytes)
        worst_s = self._worst_rtt_s()
        local.stats.rtt_ms = 1000 * worst_s
        local.pads.follow_link(now, self._session.window, 0, worst_s, 0)
        if self.play and self._session.in_match:
            self.play.chores()

    def _worst_rtt_s(self, but: Guest | None = None) -> float:
        worst_s = 0.0
        for guest in self.door.guests:
            if guest.seats and guest is not but and guest.connection.rtt_s > worst_s:
                worst_s = guest.connection.rtt_s
        return worst_s

    def _finish(self) -> None:
        self._local.finish_match(rematch=self._session.rematch)
        self.play = None
        for guest in list(self.door.guests):
            if self._session.rematch:
                guest.attendance = None
            elif not guest.attendance:
                self.door.dismiss(guest, Reason.REFUSED, MATCH_IS_OVER)

    def excuse(self, now: float, seconds: float) -> None:
        """This peer was not updated for so long, so that gap says nothing about the guests."""
        for caller in self.door.callers.values():
            caller.connection.excuse(now, seconds)

    def host_time(self) -> float:
        return self._time.host_time(self._local.now)

    # Messages

    def repeat_inputs(self) -> None:
        if self.play:
            self.play.exchange.send(again=True)

    def transmit(self, now: float) -> None:
        for caller in self.door.callers.values():
            if caller.connection.channel.pending:
                caller.connection.transmit(now)

    def receive(self, now: float, key: bytes, data: bytes) -> None:
        guest = self.door.caller_of(now, key, data)
        if guest is None:
            return
        for message in guest.connection.receive(now, data):
            try:
                if isinstance(message, Inputs):
                    if self.play and self._session.in_match:
                        self.play.exchange.on_inputs(guest, message.data)
                elif isinstance(message, Ping):
                    self._answer(now, guest, message)
                elif guest.rates.controls.take(now):
                    self._on_message(now, guest, message)
                else:
                    self.door.dismiss(guest, Reason.MISBEHAVED, "this peer sent too many messages")
            except Malformed as error:
                self._local.report(error)

    def _answer(self, now: float, guest: Guest, ping: Ping) -> None:
        pong = Pong(ping.id, self._time.host_time(now), self._time.zero_time, self._worst_rtt_s(but=guest))
        guest.connection.send(pong.encode())

    def _on_message(self, now: float, guest: Guest, message: Control) -> None:
        match message:
            case Hello():
                self.door.greet(now, guest, message)
            case Bye(number):
                reason = reason_of(number)
                self.door.drop(guest, reason if reason in (Reason.DESYNC, Reason.TOO_SLOW) else Reason.LEFT)
            case Choice():
                self.lobby.on_choice(guest, message)
            case Say(_, text):
                if len(text) > limits.MAX_CHAT or not guest.rates.chat.take(now):
                    raise Malformed("a guest says too much")
                self.door.decide(Say(guest.number, text))
            case AskPause() if guest.seats and guest.rates.chat.take(now):
                if self.play:
                    self.play.on_ask_pause(guest, message)
            case _ if self.play and guest.attendance:
                self.play.on_message(now, guest, guest.attendance, message)
            case _:
                raise Malformed(f"an unexpected {type(message).__name__}")

    def _on_departure(self, guest: Guest) -> None:
        if self.play:
            self.play.on_departure(guest)

    # What the game asks for

    def announce(self) -> None:
        self.lobby.announce()

    def say(self, text: str) -> None:
        self.door.decide(Say(self._session.host, text))

    def set_paused(self, paused: bool) -> None:
        if self.play:
            self.play.set_paused(paused, self._session.host)

    def _awaiting_goodbye(self) -> list[Guest]:
        """A guest that has finished the last match needs none."""
        return [
            guest
            for guest in self.door.guests
            if self._session.rematch or not (guest.attendance and guest.attendance.finished)
        ]

    def leave(self) -> None:
        """Say goodbye. The owner then goes on serving until `drained`, for a short while."""
        local = self._local
        for guest in self._awaiting_goodbye():
            if self.play and self._session.in_match and guest.attendance and guest.attendance.listening:
                guest.connection.tell(Inputs(self.play.exchange.encode(guest.attendance)))
            guest.connection.tell(bye(Reason.HOST_LEFT, "the host left"))
        if self._session.stage is FINISHING:
            local.finish_match(rematch=False)
        local.stop(Reason.LEFT, "you closed the match")
        self.play = None

    def drained(self) -> bool:
        """Whether every control message that matters has been acknowledged."""
        return not any(guest.connection.channel.backlog for guest in self._awaiting_goodbye())
