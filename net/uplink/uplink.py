"""`Uplink`: a guest's connection to the host, through the greeting, the lobby and any reconnections."""

from __future__ import annotations

import math
from dataclasses import replace

from ...sim.codec import Malformed
from .. import limits
from ..connection.connection import Connection
from ..connection.phases import OPEN, Turn
from ..events import Reason, Reconnected, Reconnecting
from ..local import Local
from ..session.session import NO_VERSION
from ..session.stages import CONNECTING, ENDED, FINISHING, Lose, News
from ..succession.standing import Standing
from ..transports.transport import HOST_KEY
from ..wire.delta import max_delta_bytes
from ..wire.forecast import max_picture_bytes
from ..wire.greeting import hello
from ..wire.messages import (
    AskPause,
    Bye,
    Choice,
    Control,
    Finished,
    Inputs,
    Load,
    Rules,
    Runs,
    Say,
    Snapshot,
    Welcome,
    bye,
    reason_of,
)
from ..wire.migration import Contact, Readmit, Reign
from ..wire.pings import Ping, Row, milliseconds
from ..wire.terms import Term
from .commands import CommandsInFlight
from .play import GuestPlay, Outcome, load_match
from .rejoining import Briefing, cast_off, on_briefing, readmit

_CHORES_S = 0.25
_ANNOUNCE_S = 0.1  # the least time between two announcements
_FORK_NEWS_S = 2.5  # an heir forks when a guest would give up, so the other guests wait a little longer
_NOBODY_WAITS = Reason.FINISHED, Reason.HOST_LEFT, Reason.HOST_LOST
_OUR_OWN_ENDINGS = Reason.FINISHED, Reason.LEFT, Reason.DESYNC, Reason.TOO_SLOW


class Uplink:
    def __init__(self, local: Local, process: int) -> None:
        self.play: GuestPlay | None = None
        self._local = local
        self._session = local.session
        self._serial = process
        self._commands: list[CommandsInFlight] = []
        self._chores_at = local.now
        self._announce_at = math.inf
        self._announced_at = -math.inf
        self._host_closed = False  # it has said goodbye while we were finishing
        self._in_touch_at = local.now  # when a host that had let this peer in was last heard
        self._timed_out = False  # the game has been told that this peer is reconnecting
        self._offered = b""  # the card that the host has been given
        self._connect(local.now)

    @property
    def can_migrate(self) -> bool:
        """A host that has seen the last match to its end needs no successor."""
        ending = self._session.ending
        return not self._host_closed and not (ending and ending.reason in _NOBODY_WAITS)

    def _connect(self, now: float) -> None:
        local = self._local
        game = local.game
        self._serial += 1 << 32
        largest = max_picture_bytes if local.options.states_hz else max_delta_bytes
        state_bytes = largest(game._max_state_bytes(game.max_players))
        lobby_bytes = game.settings._max_bytes + game.max_players * game._profile_bytes
        max_bytes = limits.MAX_CONTROL_BYTES + state_bytes + lobby_bytes
        standing = local.standing
        key = standing.host_key if standing else HOST_KEY
        self.host = Connection(key, self._serial, now, local.outbox, local.report, max_bytes=max_bytes)
        greeting = hello(game, replace(local.options, profiles=local.profiles))
        if standing:
            standing.serial = self._serial
            self._offered = b""
            self.play = cast_off(local, standing, self.host)
            greeting = replace(greeting, terms=())
        self.host.tell(greeting)

    def _reconnect(self, now: float, reason: Reason, text: str) -> None:
        if self._local.standing and (self._local.options.reconnect_s or reason is Reason.HOST_LOST):
            self._call_again(now, reason, text)
            return
        if not self._local.options.reconnect_s or self._session.stage is FINISHING:
            self._stop(reason, text)
            return
        self._session.apply(Lose(text))
        self._local.drop_match()
        if reason is Reason.HOST_LOST:
            self._local.forgotten.append(HOST_KEY)  # so that the transport dials anew
        self.play = None
        self._connect(now)

    def _call_again(self, now: float, reason: Reason, text: str) -> None:
        """In a match that can migrate a guest keeps its log, as the next host may be itself."""
        if not self._timed_out and self._session.stage is not CONNECTING:
            self._timed_out = True
            self._local.events.append(Reconnecting(text))
        if reason is Reason.HOST_LOST:
            self._local.forgotten.append(self.host.key)
        self._connect(now)

    def _stop(self, reason: Reason, text: str) -> None:
        self._local.stop(reason, text)
        self.play = None
        self.host.turn(Turn.GOODBYE, self._local.now)

    def _quit(self, reason: Reason, text: str) -> None:
        if self.play and self._session.in_match and self.host.phase is OPEN:
            self.host.tell(Inputs(self.play.exchange.encode()))
        self.host.tell(bye(reason, ""))
        self._stop(reason, text)

    # Time

    def tick(self, now: float) -> None:
        session = self._session
        if session.stage is not ENDED and now >= self.host.estimate.next_ping:
            self._keep_in_touch(now)
            if self.play and session.in_match and (outcome := self.play.steer(now)):
                self._conclude(outcome)
        if self.play and session.in_match and (outcome := self.play.tick(now, host_closed=self._host_closed)):
            self._conclude(outcome)

    def _conclude(self, outcome: Outcome) -> None:
        if outcome.reason is Reason.FINISHED:
            self.host.tell(Finished())
            self._local.finish_match(rematch=self._session.rematch and not self._host_closed)
            self.play = None
            if self._session.stage is ENDED:
                self.host.turn(Turn.GOODBYE, self._local.now)
        elif outcome.reason is Reason.HOST_LEFT:
            self._stop(*outcome)
        else:
            self._quit(*outcome)

    def _keep_in_touch(self, now: float) -> None:
        local = self._local
        estimate = self.host.estimate
        self.host.ping(now, local.pads.delay_frames)
        if local.standing and local.standing.card != self._offered and self.host.phase is OPEN:
            self._offered = local.standing.card
            self.host.tell(Contact(0, b"", self._offered))
        if now >= self._announce_at and self.host.phase is OPEN:
            self._announce_at = math.inf
            self._announced_at = now
            ready = local.is_ready and self._session.version != NO_VERSION
            self.host.tell(Choice(self._session.version, ready, local.profiles))
        if now >= self._chores_at:
            self._chores_at = now + _CHORES_S
            self.host.rtt_s = estimate.rtt_s
            local.stats.rtt_ms = 1000 * estimate.rtt_s
            local.stats.jitter_ms = 1000 * estimate.jitter_s
            window = self._session.window
            local.pads.follow_link(now, window, estimate.rtt_s, estimate.others_rtt_s, estimate.jitter_s)
            self._mind_the_silence(now)

    def _mind_the_silence(self, now: float) -> None:
        timeout_s = self._local.options.timeout_s
        reconnect_s = self._local.options.reconnect_s
        silence_s = self.host.silence_s(now)
        if self.host.phase is OPEN:
            self._in_touch_at = self.host.heard_at
        if self._local.standing and now - self._in_touch_at > timeout_s + reconnect_s + _FORK_NEWS_S:
            self._stop(Reason.HOST_LOST, "the host is gone, and no other peer has taken over")
        elif self._local.standing or self._session.stage is not CONNECTING:
            if silence_s > timeout_s and not self._host_closed:
                self._reconnect(now, Reason.HOST_LOST, f"the host has been silent for {timeout_s:g} s")
        elif self._session.me is None:
            if silence_s > timeout_s:
                advice = "check the address, that the host is running, and that its port is open"
                self._stop(Reason.UNREACHABLE, f"no answer from the host in {timeout_s:g} s; {advice}")
        elif silence_s > reconnect_s:
            self._stop(Reason.HOST_LOST, f"the host is gone: no answer to {reconnect_s:g} s of calls")

    def excuse(self, now: float, seconds: float) -> None:
        """This peer was not updated for so long, so that gap says nothing about the host."""
        self.host.excuse(now, seconds)
        self._in_touch_at = min(now, self._in_touch_at + seconds)
        if self.play:
            self.play.excuse(now)

    def host_time(self) -> float | None:
        """Now, on the host's clock, once that is known."""
        estimate = self.host.estimate
        return estimate.host_time(self._local.now) if estimate.ready else None

    def remotes(self) -> list[Row]:
        """Our own link stands for the host. The others are as the host last reported them."""
        host = self.host
        session = self._session
        if session.host not in session.members:
            return []
        report = host.estimate.report(self._local.now, host.board.host_delay_frames)
        own = Row(
            session.host, milliseconds(host.estimate.rtt_s), *report, host.sent_bytes, host.received_bytes
        )
        rows = {row.peer: row for row in host.board.rows} | {session.host: own}
        others = sorted(session.members.keys() - {session.me})
        return [rows.get(peer) or Row(peer, 0, 0, 0, 0, 0, 0) for peer in others]

    # Messages

    def repeat_inputs(self) -> None:
        if self.play and self.host.phase is OPEN:
            self.host.send(self.play.exchange.encode())

    def transmit(self, now: float) -> None:
        if self.host.channel.pending:
            self.host.transmit(now)

    def receive(self, now: float, key: bytes, data: bytes) -> None:
        host = self.host
        for message in host.receive(now, data):
            if host is not self.host:  # an earlier message has made us reconnect
                return
            try:
                if type(message) is not Inputs:
                    self._on_message(now, message)
                elif self.play and self._session.in_match:
                    self.play.exchange.on_inputs(message.data)
            except Malformed as error:
                self._local.report(error)

    def _on_message(self, now: float, message: Control | Ping) -> None:
        if isinstance(message, Welcome):
            self._on_welcome(now, message)
        elif isinstance(message, Reign):
            self._on_reign(Term.decode(message.term))
        elif isinstance(message, Readmit) and self._local.standing:
            self._on_readmit(now, self._local.standing, message)
        elif isinstance(message, Briefing) and self._local.standing:
            on_briefing(self._local, self._local.standing, message)
        elif isinstance(message, Bye):
            self._on_bye(now, reason_of(message.reason), message.text)
        elif isinstance(message, News):
            self._on_news(message)
        elif isinstance(message, Load):
            self._on_load(message)
        elif self.play and not isinstance(message, Ping):
            self.play.on_message(now, message)
        elif isinstance(message, Ping) and self._local.standing:
            return  # from when its host was this peer's guest
        elif not isinstance(message, Runs | Snapshot):  # these may come for a match that we have finished
            raise Malformed(f"an unexpected {type(message).__name__}")

    def _on_welcome(self, now: float, welcome: Welcome) -> None:
        local = self._local
        seats = welcome.seats
        suits = (
            1 <= welcome.players <= local.game.max_players
            and len(set(seats)) == len(seats) == local.options.seats
            and all(seat < welcome.players for seat in seats)
            and welcome.max_prediction <= limits.MAX_PREDICTION
        )
        if not suits:
            self._quit(
                Reason.REFUSED, f"the host's match of {welcome.players} players does not suit this game"
            )
            return
        if local.standing and local.standing.bound:  # it may yet be chosen for the log that it has now
            self._connect(now)
            return
        if self._session.stage is not CONNECTING:
            self._session.apply(
                Lose("" if self._timed_out else "the host cannot go on from this peer's state")
            )
            local.drop_match()
            self.play = None
        self._timed_out = False
        self.host.turn(Turn.WELCOME, now)
        self._session.apply(welcome)
        if local.is_ready:
            self.announce()

    def _on_reign(self, term: Term) -> None:
        local = self._local
        if local.standing:
            local.standing.announced = term
        else:
            local.standing = Standing(term, local.key, self._serial)

    def _on_readmit(self, now: float, standing: Standing, message: Readmit) -> None:
        self.play = readmit(self._local, standing, self.host, message)
        self.host.turn(Turn.WELCOME, now)
        if self._timed_out:
            self._timed_out = False
            self._local.events.append(Reconnected())
        self.announce()

    def _on_bye(self, now: float, reason: Reason, text: str) -> None:
        if self._session.stage is FINISHING:
            self._host_closed = True
        elif reason is Reason.TIMED_OUT:
            self._reconnect(now, reason, text)
        else:
            self._stop(reason, f"the host refused: {text}" if reason is Reason.REFUSED else text)

    def _on_news(self, news: News) -> None:
        local = self._local
        if isinstance(news, Rules) and news.version < self._session.version:
            local.ready_for = None  # a new host has missed a version, and may use its number for another
        self._session.apply(news)
        if local.ready_for == NO_VERSION != self._session.version:
            local.ready_for = self._session.version  # it was ready before it knew of any settings
            self.announce()

    def _on_load(self, load: Load) -> None:
        local = self._local
        self._session.stage_after(load)
        match = load_match(local, load)
        if load.match != self._session.match:
            self._commands = [CommandsInFlight() for _ in self._session.seats]
            local.pads.clear()
            local.has_loaded = not local.options.loading
        self._session.apply(load)
        local.note_loading()
        if local.standing:
            local.standing.epoch = load.epoch
            self._commands = [CommandsInFlight() for _ in self._session.seats]
        self.play = GuestPlay(
            local,
            self.host,
            match,
            self._commands,
            epoch=load.epoch,
            frame=load.frame,
            seated=bool(load.seated),
        )
        if local.has_loaded:
            self.play.loaded()

    # What the game asks for

    def announce(self) -> None:
        """Tell the host of this peer's readiness and profiles, soon."""
        self._announce_at = self._announced_at + _ANNOUNCE_S

    def loaded(self) -> None:
        if self.play:
            self.play.loaded()

    def say(self, text: str) -> None:
        self.host.tell(Say(0, text))

    def set_paused(self, paused: bool) -> None:
        pause = self._session.pause
        self.host.tell(AskPause(paused, pause.frame if pause else 0))

    def unreachable(self, reason: Reason, text: str) -> None:
        """The transport knows that no connection will be made."""
        if self._session.stage is CONNECTING:
            self._stop(reason, text)

    def leave(self) -> None:
        """Say goodbye. The owner then goes on serving for `linger_s`."""
        if self._session.stage is not ENDED:
            self._quit(Reason.LEFT, "you left the match")

    def linger_s(self, now: float) -> float:
        """How long to wait in all, after `leave`, for the host to acknowledge what matters."""
        ending = self._session.ending
        host_is_gone = self._host_closed or (ending is not None and ending.reason not in _OUR_OWN_ENDINGS)
        if host_is_gone or not self._local.stats.received_bytes or not self.host.channel.backlog:
            return 0.0
        return limits.LINGER_S
