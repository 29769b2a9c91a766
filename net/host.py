"""The host's protocol: it admits guests, makes inputs final, passes them on, and publishes checkpoints."""

from __future__ import annotations

from dataclasses import dataclass

from ..sim.codec import Malformed
from ..sim.game import Game
from ..sim.inputs import ABSENT, NEUTRAL
from . import limits, pacing
from .checkpoints import Follower, Publisher
from .clock import answer_ping, units
from .events import Desynced, PeerJoined, PeerLeft, Phase, Reason
from .messages import (
    PING,
    Arrival,
    Begin,
    Bye,
    Control,
    Departure,
    Finish,
    Hello,
    LastInputs,
    Mismatch,
    Welcome,
    disagreement,
    hello,
)
from .play import NO_END, REASONS, Options, Player, Remote, reason_of
from .streams import Stream, decode_inputs, encode_inputs

_START_MARGIN_S = 0.05
_TIDY_S = 0.25


@dataclass(frozen=True)
class Match:
    """What the host chooses for everyone."""

    players: int
    seats: int  # the host's own
    seed: int
    max_prediction: int
    deadline: bool
    frames: int | None


class _Guest(Follower):
    number = 0  # 0 until it is admitted
    seats: tuple[int, ...] = ()
    streams: tuple[Stream, ...] = ()  # those that it is sent
    timed = False  # it has measured its round trip
    finished = False
    gone_at: float | None = None  # it is kept a while longer, so that the last messages get through
    mismatch = -1


class Host(Player):
    """Peer 0, the one authority."""

    def __init__(self, game: Game, match: Match, options: Options, now: float) -> None:
        super().__init__(game, options, now)
        self._match, self._hello = match, hello(game, 0)
        self._prepare(match.players, match.seed, tuple(range(match.seats)))
        self._window = match.max_prediction
        self._end = NO_END if match.frames is None else match.frames
        self._publisher = Publisher(self.engine)
        self._guests: list[_Guest] = []  # admitted, and still here
        self._admitted = 0
        self._free = list(range(match.seats, match.players))
        self._heard_to = [0] * match.players  # short of `final_to` where inputs were substituted
        self._newest = [NEUTRAL] * match.players  # the last held input heard, with taps that came too late
        self._epoch, self._origin, self._tidy_at = now, 0.0, now
        self._finishing = False
        if not self._free:
            self._start(now)

    def _start(self, now: float) -> None:
        wait_s = 1.5 * self.stats.rtt_ms / 1000 + _START_MARGIN_S if self._guests else 0
        self._origin = now + wait_s - self._epoch
        self._begin(now + wait_s)
        for guest in self._guests:
            guest.tell(Begin(units(self._origin)))

    def _tick(self, now: float) -> None:
        if now >= self._tidy_at or self.phase is Phase.LOBBY:
            self._tidy(now)
        if self.phase is Phase.PLAYING:
            self._advance(now)
            self._send_inputs()
        elif self.phase is Phase.LOBBY and not self._free and all(guest.timed for guest in self._guests):
            self._start(now)

    def _tidy(self, now: float) -> None:
        """The chores that need not run on every tick."""
        self._tidy_at = now + _TIDY_S
        for remote in list(self._remotes.values()):
            assert isinstance(remote, _Guest)
            if now - (remote.heard_at if remote.gone_at is None else remote.gone_at) > self.options.timeout_s:
                if remote in self._guests:
                    self._drop(now, remote, Reason.TIMED_OUT)
                    remote.tell(Bye(REASONS.index(Reason.TIMED_OUT), "the host heard nothing for too long"))
                else:
                    del self._remotes[remote.key]
        worst_s = max((guest.rtt_s for guest in self._guests), default=0.0)
        self.stats.rtt_ms = 1000 * worst_s
        self._follow_link(now, 0, worst_s, 0)
        needed = min((guest.acked for guest in self._guests), default=NO_END)
        for stream in self._streams:
            stream.forget(needed)

    def _advance(self, now: float) -> None:
        due = self.clock.tick(now)
        self.next_tick = self.clock.next_tick
        lead = min(due, self._end) - self.engine.frame - limits.MAX_CLOCK_LEAD
        if lead > 0:  # the clock waits for a stalled or frozen host, so that nobody becomes late
            self.clock.slip(lead)
            self._origin += lead / self.game.fps
            due -= lead
        if due <= 0:
            return
        self._due = due
        self._stamp(due)
        for seat in self._free:
            if self._streams[seat].end < min(due + limits.MAX_DELAY, self._end):
                self._own_input(seat, ABSENT, min(due + 2 * limits.MAX_DELAY, self._end))
        if self._match.deadline:
            self._substitute(now, due)
        self._play(due)
        self._publish()

    def _substitute(self, now: float, due: int) -> None:
        """Make the prediction final for each input that has missed the deadline."""
        frames = pacing.deadline(self._window, self.stats.rtt_ms / 1000, self.game.fps)
        end, ledger = min(due - frames, self._end), self.engine.ledger
        if ledger.frontier >= end:
            return
        silent = [now - guest.heard_at > frames / self.game.fps / 2 for guest in self._guests]
        if len(silent) > 1 and all(silent):  # the fault is on the host's side, so wait
            return
        for guest in self._guests:
            for seat in guest.seats:
                while ledger.final_to[seat] < end:
                    self._own_input(seat, self._newest[seat], ledger.final_to[seat] + 1)
                    self._newest[seat] &= self.game.input._held

    def _publish(self) -> None:
        publisher = self._publisher
        if not self._finishing:
            self._end = min(self._end, self.engine.finished_at or NO_END)
            self.confirmed = min(self.confirmed, self._end)
            while publisher.next_frame <= self.confirmed:
                publisher.publish(publisher.next_frame, self._guests)
            if self.confirmed < self._end:
                return
            self._finishing = True
            publisher.publish(self._end, self._guests)
            for guest in self._guests:
                guest.tell(Finish(self._end))
        if all(guest.finished for guest in self._guests):
            self._stop(Reason.FINISHED, f"the match finished on frame {self._end}")

    def _inputs_for(self, guest: _Guest) -> bytes:
        have = self._heard_to[guest.seats[0]] if guest.seats else guest.acked
        return encode_inputs(have, guest.acked, guest.streams)

    def _send_inputs(self) -> None:
        for guest in self._guests:
            if not guest.finished:
                self.outbox.append((guest.key, self._inputs_for(guest), False))

    def _on_inputs(self, remote: Remote, data: bytes) -> None:
        assert isinstance(remote, _Guest)
        if self.phase is not Phase.PLAYING or remote.gone_at is not None:
            return
        ack, runs = decode_inputs(data, remote.seats, self._heard_to)
        if not remote.number or ack > self._due + 2 * limits.MAX_AHEAD:
            raise Malformed("inputs from a stranger, or an acknowledgement of what was never sent")
        self._check_codes(runs, absent=False)
        if ack > remote.acked:
            remote.acked = ack
        held, final_to = self.game.input._held, self.engine.ledger.final_to
        for seat, code, end in runs:
            late_taps = self._newest[seat] & ~held
            if end <= final_to[seat]:
                self._newest[seat] = code | late_taps
            else:
                if late_taps and end > final_to[seat] + 1:
                    self._own_input(seat, code | late_taps, final_to[seat] + 1)
                    late_taps = 0
                self._own_input(seat, code | late_taps, end)
                self._newest[seat] = code & held
            self._heard_to[seat] = end
        if runs and not self._window and len(self._guests) > 1:  # in lockstep every moment counts
            others = (guest for guest in self._guests if guest is not remote)
            self.outbox += [(guest.key, self._inputs_for(guest), False) for guest in others]

    def _on_timing(self, now: float, remote: Remote, data: bytes) -> None:
        assert isinstance(remote, _Guest)
        if not data or data[0] != PING:
            raise Malformed("an unknown message")
        others_s = max((guest.rtt_s for guest in self._guests if guest is not remote), default=0.0)
        pong, rtt_s = answer_ping(data, now - self._epoch, self._origin, others_s)
        if rtt_s is not None:
            remote.rtt_s, remote.timed = min(rtt_s, 2.0), True
        if remote.gone_at is None:
            self.outbox.append((remote.key, pong, False))

    def _meet(self, key: bytes, now: float) -> Remote:
        if len(self._remotes) >= limits.MAX_PEERS:
            raise Malformed("too many connections")
        return self._remotes.setdefault(key, _Guest(key, now))

    def _on_control(self, now: float, remote: Remote, message: Control) -> None:
        assert isinstance(remote, _Guest)
        if remote.gone_at is not None:
            return
        match message:
            case Hello() if not remote.number:
                self._greet(now, remote, message)
            case Bye():
                reason = Reason.DESYNC if reason_of(message.reason) is Reason.DESYNC else Reason.LEFT
                self._drop(now, remote, reason)
            case Mismatch(frame) if remote.number and remote.mismatch < frame <= self.confirmed:
                remote.mismatch = frame
                self.events.append(Desynced(remote.number, frame))
                if remote.base_frame < frame:
                    self._publisher.send_state(remote)
            case Finish() if self._finishing:
                remote.finished = True
            case _:
                raise Malformed(f"an unexpected {type(message).__name__}")

    def _refusal(self, message: Hello) -> str | None:
        if difference := disagreement(self._hello, message):
            return difference
        if self.phase is not Phase.LOBBY:
            return "the match has already begun"
        if message.seats > len(self._free):
            return f"the guest asked for {message.seats} seats, and {len(self._free)} are free"
        return None

    def _greet(self, now: float, guest: _Guest, message: Hello) -> None:
        if refusal := self._refusal(message):
            guest.tell(Bye(REASONS.index(Reason.REFUSED), refusal))
            guest.gone_at = now
            return
        match = self._match
        self._admitted += 1
        guest.number, guest.seats = self._admitted, tuple(self._free[: message.seats])
        del self._free[: message.seats]
        echoed = (seat for seat in range(match.players) if match.deadline or seat not in guest.seats)
        guest.streams = tuple(self._streams[seat] for seat in echoed)
        length = 0 if match.frames is None else match.frames + 1
        guest.tell(
            Welcome(
                guest.number, guest.seats, match.players, match.seed, self._window, match.deadline, length
            )
        )
        guest.tell(Arrival(0, self.seats))
        for other in self._guests:
            guest.tell(Arrival(other.number, other.seats))
            other.tell(Arrival(guest.number, guest.seats))
        self._guests.append(guest)
        self.events.append(PeerJoined(guest.number, guest.seats))

    def _drop(self, now: float, guest: _Guest, reason: Reason) -> None:
        """Its seats are empty from the first frame that has no input of theirs."""
        guest.gone_at, guest.base = now, b""
        if guest in self._guests:
            self._guests.remove(guest)
            self._free = sorted(self._free + list(guest.seats))
            if not guest.finished:
                self.events.append(PeerLeft(guest.number, guest.seats, reason))
                for other in self._guests:
                    other.tell(Departure(guest.number, guest.seats, REASONS.index(reason)))

    @property
    def drained(self) -> bool:
        return not any(guest.channel.backlog for guest in self._guests if not guest.finished)

    def leave(self) -> None:
        for guest in self._guests:
            if not guest.finished:
                if self.phase is Phase.PLAYING:
                    guest.tell(LastInputs(self._inputs_for(guest)))
                guest.tell(Bye(REASONS.index(Reason.HOST_LEFT), "the host left"))
        self._stop(Reason.FINISHED if self._finishing else Reason.LEFT, "you closed the match")
