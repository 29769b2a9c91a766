"""`Authority`: the part that makes a peer the host. It routes messages and time to its own parts."""

from __future__ import annotations

from ...sim.codec import Malformed
from .. import limits
from ..events import Desynced, Phase, Reason
from ..local import Local
from ..match.match import NO_END
from ..options import MatchOptions
from ..session.stages import CONNECTING, FINISHING, LOBBY, Undo
from ..succession.estate import last_finished
from ..succession.standing import Standing
from ..wire.messages import (
    AskPause,
    Bye,
    Choice,
    Control,
    Explanation,
    Finished,
    Hello,
    Inputs,
    Loaded,
    Mismatch,
    Owners,
    Rules,
    Runs,
    Say,
    Welcome,
    bye,
    reason_of,
)
from ..wire.migration import Contact, Rejoin
from ..wire.pings import Ping, Pong, Row
from ..wire.terms import Term, Voter
from .claims import Claims, owner_of
from .door import MATCH_IS_OVER, Door
from .guests import Guest
from .heirs import Heirs
from .inheritance import Reception, inherit_guests, inherit_match, register_of
from .links import Links
from .lobby import Lobby
from .play import HostPlay
from .timekeeper import Timekeeper

_CHORES_S = 0.25
_OVERDUE_S = 0.1


class Authority:
    """It opens a new session, or takes over the one that its peer is in, with the match if there is one."""

    def __init__(self, local: Local, options: MatchOptions) -> None:
        if options.migrate and not local.standing:
            local.standing = Standing(Term(number=0, voters=(Voter(0, 0, b"", b""),)), local.key, 0)
        standing = local.standing
        owners = standing.register[0].claims if standing and standing.register else options.owners
        self.door = Door(local, Claims(owners, options.origin.profiles), self._on_departure)
        self.lobby = Lobby(local, options, self.door)
        self.play: HostPlay | None = None
        self._local = local
        self._session = local.session
        self._options = options
        self._time = Timekeeper(local.now, local.game.fps)
        self._chores_at = local.now
        self._had_players = False
        self._deserted = False  # whether the match is being cut short because they have all left
        self._links = Links(local, self.door.guests)
        self._held_pings: list[tuple[Guest, Ping, float]] = []  # each with the time at which it came
        self.heirs = Heirs(local, standing, self.door, options) if standing else None
        self._reception = Reception(local, standing, self.door) if standing else None
        self._has_said_goodbye = False
        if standing and local.session.stage is not CONNECTING:
            self._take_over(standing)
        else:
            self._open_session()

    def _open_session(self) -> None:
        local = self._local
        options = self._options
        players = options.origin.players
        offered = list(range(local.options.seat or 0, players))
        if local.options.seat is None:
            offered = self.door.claims.in_order(offered, owner_of(local.options.key))
        seats = tuple(sorted(offered[: local.options.seats]))
        self._session.apply(Welcome(0, seats, players, options.max_prediction, options.deadline, 0, False))
        self._session.apply(Rules(1, options.origin.settings))
        if options.owners:
            self._session.apply(Owners(options.owners))
        self.lobby.announce()
        local.events.clear()  # the game knows what it has asked for
        local.prepare(self.lobby.next_origin())  # so that a faulty setup raises at once
        self._in_lobby(local.now)

    def _take_over(self, standing: Standing) -> None:
        local = self._local
        session = self._session
        inherit_guests(local, standing, self.door)
        if session.stage is FINISHING:
            session.apply(Undo())
        if not local.match:
            session.match = last_finished(local, standing)
            local.replica = local.replica or local.prepare(self.lobby.next_origin())
        else:
            inherit_match(local, standing, local.match)
            self.play = HostPlay(local, local.match, self.door, self._time, self._options)
            if session.in_match:
                self.play.carry_on(local.now)
        self.lobby.announce()

    def step_down(self) -> None:
        """Another peer has become the host. This one keeps what it would need to be the host again."""
        local = self._local
        assert local.standing
        local.standing.charter = self._options
        local.standing.register = register_of(local, local.standing, self.door, local.now), local.now

    @property
    def can_migrate(self) -> bool:
        """A host that has seen the last match to its end needs no successor."""
        ending = self._session.ending
        return not ending or ending.reason is Reason.LEFT

    # Time

    def tick(self, now: float) -> None:
        in_lobby = self._session.phase is Phase.LOBBY
        if now >= self._chores_at or in_lobby:
            self._chores(now)
        if in_lobby:
            self._in_lobby(now)
        elif self.play and self.play.tick(now):
            self._finish(self.play, rematch=self._session.rematch)
        while self._held_pings:
            self._answer(now, *self._held_pings.pop(0))

    def _in_lobby(self, now: float) -> None:
        if self._session.stage is LOBBY and self.lobby.is_agreed():
            self._load()
        if self.play and self.play.loader.has_loaded(now) and (not self.heirs or self.heirs.is_settled(now)):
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
        self._deserted = False
        local.pads.clear()
        self.play = HostPlay(local, match, self.door, self._time, self._options)
        self.play.loader.load()

    def _chores(self, now: float) -> None:
        """What need not be done on every tick."""
        local = self._local
        assert local.replica
        self._chores_at = now + _CHORES_S
        engine = local.replica.engine
        state_bytes = len(engine.saved_at(local.confirmed)) + len(self._session.settings)
        self.door.sweep(now, limits.MAX_BACKLOG_BYTES + 3 * state_bytes)
        worst_s = self._links.worst_rtt_s()
        local.stats.rtt_ms = 1000 * worst_s
        local.pads.follow_link(now, self._session.window, 0, worst_s, 0)
        if self.play and self._session.in_match:
            self.play.chores(now)
        if self._options.when_empty != "play":
            self._mind_the_seats(now)

    def _mind_the_seats(self, now: float) -> None:
        """End the match once every player has left, and no seat is kept for one that may come back."""
        session = self._session
        if any(member.seats for member in session.members.values()) or self.door.keeps_seats(now):
            self._had_players = True
        elif self._had_players and self.play and session.in_match:
            self._deserted = True
            self.play.end_early(rematch=self._options.when_empty == "lobby")
        elif session.stage is LOBBY and session.match >= 0 and self._options.when_empty == "end":
            self._local.stop(Reason.FINISHED, "every player has left")

    def _finish(self, play: HostPlay, *, rematch: bool) -> None:
        play.hand_over()
        self._local.finish_match(
            rematch=rematch, cause=", as every player has left" if self._deserted else ""
        )
        self.play = None
        for guest in list(self.door.guests):
            if guest.attendance:
                guest.straggles = not guest.has_finished
                guest.left_behind_at = self._local.now
                guest.attendance = None
            elif not rematch and not guest.straggles:
                self.door.dismiss(guest, Reason.REFUSED, MATCH_IS_OVER)

    def excuse(self, now: float, seconds: float) -> None:
        """This peer was not updated for so long, so that gap says nothing about the guests."""
        for caller in self.door.callers.values():
            caller.connection.excuse(now, seconds)
        for peer in self.door.awaited:
            self.door.awaited[peer] += seconds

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
                elif isinstance(message, Runs):
                    if self.play and self._session.in_match:
                        self.play.exchange.on_runs(guest, message)
                elif isinstance(message, Ping):
                    self._on_ping(now, guest, message)
                elif guest.rates.controls.take(now):
                    self._on_message(now, guest, message)
                else:
                    self.door.dismiss(guest, Reason.MISBEHAVED, "this peer sent too many messages")
            except Malformed as error:
                self._local.report(error)

    def _on_ping(self, now: float, guest: Guest, ping: Ping) -> None:
        """A packet's headers outweigh a pong, so on a datagram link it leaves with the next inputs."""
        if guest.lossy and guest.attendance and now < self._local.next_tick:
            self._held_pings.append((guest, ping, now))
        else:
            self._answer(now, guest, ping, now)

    def _answer(self, now: float, guest: Guest, ping: Ping, came_at: float) -> None:
        if self.play and self._session.in_match and now > self._local.next_tick + _OVERDUE_S:
            self.play.hold_the_clock(now)  # or the pong would tell of frames that are not going to be due
        time = self._time
        others_rtt_s = self._links.worst_rtt_s(but=guest)
        pong = Pong(ping.id, time.host_time(came_at), time.zero_time, others_rtt_s, held_s=now - came_at)
        guest.connection.send(pong.encode(self._links.board_for(now, guest) if ping.report else b""))

    def remotes(self) -> list[Row]:
        return self._links.rows()

    def _on_message(self, now: float, guest: Guest, message: Control) -> None:
        match message:
            case Rejoin() if self._reception:
                guest.rejoin = message
            case Hello() if self._reception:
                self._reception.greet(now, guest, message, self.play)
            case Contact(card=card) if self.heirs and len(card) <= limits.MAX_CARD_BYTES:
                guest.card = card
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
            case Explanation(frame, agrees, text) if guest.owes_explanation:
                guest.owes_explanation = False
                self._local.events.append(Desynced(guest.number, frame, text, bool(agrees)))
            case Finished() if guest.straggles:
                guest.straggles = False
                guest.has_finished = True
            case Mismatch() | Loaded() if guest.straggles:  # it has been sent the last state already
                guest.owes_explanation |= isinstance(message, Mismatch)
            case _ if self.play and guest.attendance:
                self.play.on_message(now, guest, guest.attendance, message)
            case _:
                raise Malformed(f"an unexpected {type(message).__name__}")

    def _on_departure(self, peer: int, guest: Guest | None) -> None:
        if self.play:
            self.play.on_departure(peer, guest)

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
        return [guest for guest in self.door.guests if self._session.rematch or not guest.has_finished]

    def leave(self) -> None:
        """Say goodbye, or leave the match to an heir. The owner then goes on serving for `linger_s`."""
        standing = self._local.standing
        has_heirs = bool(standing and standing.term.heirs)
        if self.play and self._session.stage is FINISHING:
            self._finish(self.play, rematch=has_heirs and self._session.rematch)
        elif self.play and self._session.in_match:
            self.play.hand_over()
        self._local.stop(Reason.LEFT, "you left the match" if has_heirs else "you closed the match")
        self.play = None
        if not (has_heirs and self.can_migrate):
            self.say_goodbye()

    def say_goodbye(self) -> None:
        if not self._has_said_goodbye:
            self._has_said_goodbye = True
            for guest in self._awaiting_goodbye():
                guest.connection.tell(bye(Reason.HOST_LEFT, "the host left"))

    def linger_s(self, now: float) -> float:
        """How long to wait in all, after `leave`, for the guests to acknowledge what matters."""
        waiting = [guest for guest in self._awaiting_goodbye() if guest.connection.channel.backlog]
        if any(guest.straggles and guest.connection.silence_s(now) < limits.LINGER_S for guest in waiting):
            return limits.MAX_LINGER_S
        return limits.LINGER_S if waiting else 0.0
