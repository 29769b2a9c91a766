"""The host's side of a match: it makes inputs final, passes them on, and publishes checkpoints."""

from __future__ import annotations

import math
from typing import Any

from xxhash import xxh3_64_intdigest

from ..sim.codec import Malformed
from ..sim.game import Game
from ..sim.origin import Origin
from . import limits
from .authority.pictures import Feeder
from .authority.seating import Seating
from .checkpoints import Publisher
from .events import Desynced, Loading, MatchBegan, Paused, Phase, Reason
from .match.clock import FrameClock, answer_ping, units
from .match.feeds import Feed
from .options import Match, Options
from .play import IN_MATCH, NO_END, REASONS
from .reception import Caller
from .transports.transport import EPOCHS, INPUTS, KINDS, OTHER_INPUTS, PING
from .wire.delta import encode_delta
from .wire.messages import (
    Begin,
    Bye,
    Control,
    Explanation,
    Finish,
    LastInputs,
    Load,
    Loaded,
    Mismatch,
    Pause,
    Resume,
)
from .wire.streams import decode_inputs, encode_inputs

_START_MARGIN_S = 0.25  # time for one lost message to be sent again
_TIDY_S = 0.25


class Host(Seating):
    """Peer 0, the one authority."""

    _publisher: Publisher

    def __init__(self, game: Game, match: Match, options: Options, now: float) -> None:
        super().__init__(game, match, options, now)
        self.started = False  # the game has asked for the match to start as it is
        self._born, self._origin, self._tidy_at = now, 0.0, now  # origin: when frame 0 is due, from birth
        self._played = self._turn = 0
        self._finishing_since = now
        self._loading_since: float | None = None
        self._loaded = self._finishing = False
        self._open(self._next_origin(), NO_END)  # so that a faulty setup raises at once
        self._in_lobby(now)

    def _next_origin(self) -> Origin:
        """A rematch has the next seed, and starts from the beginning."""
        origin, profiles = self._match.origin, [self.game.profile()._encode()] * self.players
        if origin.state is not None and not self._played:
            return origin
        for member in self.members.values():
            for seat, profile in zip(member.seats, member.profiles, strict=True):
                profiles[seat] = profile._encode()
        return Origin(self.players, (origin.seed + self._played) % (1 << 64), self.settings, tuple(profiles))

    def _tick(self, now: float) -> None:
        if now >= self._tidy_at or self.phase is Phase.LOBBY:
            self._tidy(now)
        if self.phase is Phase.LOBBY:
            self._in_lobby(now)
        elif self.phase is not Phase.ENDED:
            self._advance(now)

    def _in_lobby(self, now: float) -> None:
        seated = [guest for guest in self._guests if guest.seats]
        if self._loading_since is None:
            ready = all(member.ready for member in self.members.values() if member.seats)
            full = self.players - len(self._free) >= self._match.min_players
            agreed = full and (ready or not (self._match.ready_up or self._played))
            if not ((agreed or self.started) and all(guest.timed for guest in seated)):
                return
            self._load(now)
        assert self._loading_since is not None
        for guest in (guest for guest in seated if guest.feeds and not guest.loaded):
            if now - self._loading_since <= limits.LOADING_S:
                return
            self._dismiss(guest, Reason.TOO_SLOW, "this peer took too long to load")
        if self._loaded:
            self._begin(now)

    def _load(self, now: float) -> None:
        origin, frames = self._next_origin(), self._match.frames
        self._open(origin, NO_END if frames is None else origin.frame + frames)
        self._publisher, self._finishing, self.started = Publisher(self.engine), False, False
        self._loading_since, self._loaded, self._bots = now, not self.options.loading, {}
        self._open_seats = {seat: Feed(self.game.input, 0) for seat in self._free}
        self.events.append(Loading())
        for guest in self._guests:
            guest.known.commands_heard = [0] * len(guest.seats)
            if guest.timed:
                self._send_match(guest, origin.state, seated=True)
                guest.feeds = [Feed(self.game.input, origin.frame) for _ in guest.seats]
                guest.seated_at, guest.listening = origin.frame, True

    def _send_match(self, guest: Caller, saved: bytes | None, *, seated: bool) -> None:
        origin, frame = self.engine.origin, self.confirmed
        guest.epoch, guest.acked = guest.known.loads % EPOCHS, frame
        guest.known.loads += 1
        guest.others = [stream for seat, stream in enumerate(self._streams) if seat not in guest.seats]
        state = (xxh3_64_intdigest(saved), len(saved), encode_delta(saved, b"")) if saved else (0, 0, b"")
        guest.base_frame, guest.base = (frame, saved) if saved else (-1, b"")
        if guest.states_hz:
            guest.feeder = Feeder(
                guest, max(1, round(self.game.fps / min(guest.states_hz, 60))), frame, saved or b""
            )
        end = 0 if self._end == NO_END else self._end + 1
        guest.tell(
            Load(
                guest.epoch,
                self._played - (not seated),
                seated,
                origin.seed,
                end,
                origin.settings,
                origin.profiles,
                frame,
                *state,
            )
        )

    def verified(self) -> tuple[int, bytes] | None:
        return self.confirmed, self.engine.saved_at(self.confirmed)

    def heard_to(self) -> list[int]:
        feeds = {
            seat: feed for guest in self._guests for seat, feed in zip(guest.seats, guest.feeds, strict=False)
        }
        return [feeds[seat].heard_to if seat in feeds else end for seat, end in enumerate(super().heard_to())]

    def host_time(self) -> float | None:
        return self.now - self._born

    @property
    def published(self) -> int:
        return self._publisher.frame

    def loaded(self) -> None:
        self._loaded = True

    def _set_clock(self, now: float, frame: int) -> int:
        """Let this frame be due once every guest can have heard of it."""
        wait_s = 1.5 * self.stats.rtt_ms / 1000 + _START_MARGIN_S if self._guests else 0
        self._origin = now + wait_s - frame / self.game.fps - self._born
        self.clock = FrameClock(self.game.fps, self._born + self._origin)
        return units(self._origin)

    def _begin(self, now: float) -> None:
        origin = self._set_clock(now, self.engine.frame)
        self.phase, self._loading_since = Phase.PLAYING, None
        self._played += 1
        self.events.append(MatchBegan())
        self._sit_down(self.engine.frame)
        self._fill_open_seats(self.engine.frame)
        self._unready()
        for guest in self._guests:
            if guest.epoch >= 0:
                guest.tell(Begin(origin))

    def _tidy(self, now: float) -> None:
        """The chores that need not run on every tick."""
        self._tidy_at = now + _TIDY_S
        state_bytes = len(self.engine.history.recent[-1]) + len(self.settings)
        self._sweep(now, limits.MAX_BACKLOG_BYTES + 3 * state_bytes)
        worst_s = max((guest.rtt_s for guest in self._guests if guest.seats), default=0.0)
        self.stats.rtt_ms = 1000 * worst_s
        self._follow_link(now, 0, worst_s, 0)
        if self.phase not in IN_MATCH:
            return
        for guest in list(self._guests):
            if guest.epoch < 0 and guest.timed and not self._finishing:
                self._send_match(guest, self.engine.saved_at(self.confirmed), seated=False)
                guest.tell(Begin(units(self._origin)))
                if self._pause:
                    guest.tell(Pause(self._pause.peer, self._pause.frame))
            elif (
                guest.epoch >= 0
                and self.confirmed - guest.acked > limits.MAX_UNACKNOWLEDGED_S * self.game.fps
            ):
                self._dismiss(guest, Reason.TIMED_OUT, "this peer did not keep up with the host")
        needed = min([self.confirmed, *(guest.acked for guest in self._followers())])
        for stream in self._streams:
            stream.forget(needed)

    def _followers(self) -> list[Caller]:
        return [guest for guest in self._guests if guest.epoch >= 0]

    def _advance(self, now: float) -> None:
        tick = due = self.clock.tick(now)
        self.next_tick = self.clock.next_tick
        limit = min(self._end, self._pause.frame) if self._pause else self._end
        lead = (due if due < limit else limit) - self.engine.frame - limits.MAX_CLOCK_LEAD
        if lead > 0:  # the clock waits for a stalled or frozen host, so that nobody becomes late
            self.clock.slip(lead)
            self._origin += lead / self.game.fps
            due -= lead
        if due > self.engine.origin.frame:
            due = min(due, limit) if self._pause else due
            self._stamp(due)
            if self._open_seats:
                self._fill_open_seats(due)
            if self._match.deadline:
                self._substitute(now, due)
            self._play(due)
            self._publish(now)
        self._send_on_tick(tick)
        self._due = due if due > self.engine.frame else self.engine.frame

    def _publish(self, now: float) -> None:
        publisher = self._publisher
        if not self._finishing:
            if last := self.engine.finished_at:
                self._end = self.confirmed = min(self._end, last)
            while publisher.next_frame <= self.confirmed:
                publisher.publish(publisher.next_frame, [g for g in self._followers() if not g.feeder])
            deltas: dict[Any, bytes] = {}
            for guest in self._guests:
                if guest.feeder:
                    stops = self.confirmed == self._end or bool(
                        self._pause and self.confirmed == self._pause.frame
                    )
                    guest.feeder.feed(self.engine, self.confirmed, stops, deltas)
            if self.confirmed < self._end:
                return
            self._finishing = True
            self._resumed(0)
            publisher.publish(self._end, [g for g in self._followers() if not g.feeder])
            for guest in self._followers():
                guest.tell(Finish(self._end))
            self._finishing_since = now
        for guest in self._followers():
            if not guest.finished:
                if now - self._finishing_since <= limits.MAX_UNACKNOWLEDGED_S:
                    return
                self._dismiss(guest, Reason.TOO_SLOW, "this peer did not reach the last frame")
        self._finish(self._match.rematch)
        for guest in list(self._guests):
            if self._match.rematch:
                guest.leave_match()
            elif not guest.finished:
                self._dismiss(guest, Reason.REFUSED, "the match is over")

    def _inputs_for(self, guest: Caller) -> bytes:
        have = guest.feeds[0].heard_to if guest.feeds else guest.acked
        for feed in guest.feeds:
            have = have if have < feed.heard_to else feed.heard_to
        streams, kind = self._streams, OTHER_INPUTS
        if guest.feeder:
            streams = []
        elif guest.acked >= guest.seated_at and not self._match.deadline:
            streams, kind = guest.others, INPUTS
        return encode_inputs(kind + KINDS * guest.epoch, have, guest.acked, streams, self._turn)

    def _send_inputs(self, again: bool) -> None:
        self._turn += 1
        for guest in self._guests:
            if guest.listening and not guest.finished and (guest.lossy or not again):
                self.outbox.append((guest.key, self._inputs_for(guest), False))
                if guest.lossy and not again:
                    self.resend_at = self.now + 0.5 / self.game.fps

    def _on_inputs(self, guest: Caller, data: bytes) -> None:
        seats, known = guest.seats if data[0] % KINDS == INPUTS else (), []
        if len(seats) > len(guest.feeds):
            raise Malformed("inputs for seats that the guest does not play")
        for at, seat in enumerate(seats):
            known.append((seat, guest.feeds[at].heard_to))
        ack, runs = decode_inputs(data, known)
        if ack > self._due + 2 * limits.MAX_AHEAD:
            raise Malformed("an acknowledgement of what was never sent")
        self._check_codes(runs, from_host=False)
        guest.listening = True
        if ack > guest.acked:
            guest.acked = ack
        final_to, limit = self.engine.ledger.final_to, self._pause.frame if self._pause else NO_END
        try:
            for seat, code, end in runs:
                for final in guest.feeds[seats.index(seat)].hear(
                    code, end if end < limit else limit, final_to[seat]
                ):
                    self._own_input(seat, *final)
        except OverflowError as error:
            self._dismiss(guest, Reason.MISBEHAVED, str(error))
        if runs and not self._window:  # in lockstep every moment counts
            others = (other for other in self._guests if other is not guest and other.feeds)
            if guest.prompt.take(self.now):
                self.outbox += [(other.key, self._inputs_for(other), False) for other in others]

    def _on_timing(self, now: float, guest: Caller, data: bytes) -> None:
        if data[0] != PING:
            raise Malformed("an unknown message")
        others_s = max(
            (other.rtt_s for other in self._guests if other.seats and other is not guest), default=0.0
        )
        pong, rtt_s = answer_ping(data, now - self._born, self._origin, others_s)
        if rtt_s is not None:
            guest.rtt_s, guest.timed = min(rtt_s, 2.0), True
        self.outbox.append((guest.key, pong, False))

    def set_paused(self, paused: bool, peer: int = 0) -> None:
        if self.phase not in IN_MATCH or self._finishing or paused == bool(self._pause):
            return
        if self._pause:
            self._end_pause(peer, self._pause.frame)
        else:
            frame = self._due + math.ceil(self.stats.rtt_ms / 1000 * self.game.fps) + 1
            self._pause = Paused(peer, max(frame, *self.engine.ledger.final_to))
            self._broadcast_to_followers(Pause(peer, self._pause.frame))

    def _end_pause(self, peer: int, frame: int) -> None:
        before = self._origin
        self._set_clock(self.now, frame)
        if self._origin < before:  # the pause was over before it began
            self._origin, self.clock = before, FrameClock(self.game.fps, self._born + before)
        self._resumed(peer)
        self._broadcast_to_followers(Resume(peer, units(self._origin)))

    def _broadcast_to_followers(self, message: Control) -> None:
        for guest in self._followers():
            guest.tell(message)

    def _on_play(self, now: float, guest: Caller, message: Control) -> None:
        match message:
            case Loaded(epoch):
                guest.loaded |= epoch == guest.epoch
            case Pause() | Resume() if guest.seats and guest.chatter.take(now):
                self.set_paused(isinstance(message, Pause), guest.number)
            case Mismatch(frame) if (
                guest.epoch >= 0 and not guest.feeder and guest.mismatch < frame <= self.confirmed
            ):
                guest.mismatch, guest.explained = frame, False
                if not guest.repairs.take(now, 60):
                    self._dismiss(guest, Reason.DESYNC, "this peer differed from the host too often")
                elif guest.base_frame < frame:
                    self._publisher.send_state(guest, frame)
            case Explanation(frame, agrees, text) if not guest.explained:
                guest.explained = True
                self.events.append(Desynced(guest.number, frame, text, bool(agrees)))
            case Finish() if self._finishing and guest.epoch >= 0:
                guest.finished = True
            case _:
                raise Malformed(f"an unexpected {type(message).__name__}")

    @property
    def drained(self) -> bool:
        return not any(guest.channel.backlog for guest in self._guests if self._awaits_goodbye(guest))

    def _awaits_goodbye(self, guest: Caller) -> bool:
        return self._match.rematch or not guest.finished

    def leave(self) -> None:
        for guest in filter(self._awaits_goodbye, self._guests):
            if self.phase in IN_MATCH and guest.listening:
                guest.tell(LastInputs(self._inputs_for(guest)))
            guest.tell(Bye(REASONS.index(Reason.HOST_LEFT), "the host left"))
        finished = self._finishing and self.phase in IN_MATCH
        self.finished_at = self._end if finished else self.finished_at
        self._stop(Reason.FINISHED if finished else Reason.LEFT, "you closed the match")
