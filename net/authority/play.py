"""The host's side of one match: loading, the tick, drop-ins, pauses and the finish."""

from __future__ import annotations

import math
from collections.abc import Hashable

from xxhash import xxh3_64_intdigest

from ...sim.codec import Malformed
from .. import limits
from ..events import Desynced, Reason
from ..local import Local
from ..match.match import NO_END, Match
from ..session.stages import FINISHING, LOADING
from ..wire.delta import encode_delta
from ..wire.kinds import EPOCHS
from ..wire.messages import (
    AskPause,
    Begin,
    Control,
    Explanation,
    Finish,
    Load,
    Loaded,
    Mismatch,
    Pause,
    Resume,
)
from ..wire.pings import units
from .door import Door
from .exchange import HostExchange
from .guests import Attendance, Guest
from .pictures import Pictures
from .publisher import Publisher
from .seating import Seating
from .timekeeper import Timekeeper

_START_MARGIN_S = 0.25  # time for one lost message to be sent again


class HostPlay:
    def __init__(self, local: Local, match: Match, door: Door, time: Timekeeper, *, bots: bool) -> None:
        match.take_charge()
        self.exchange = HostExchange(local, match, door)
        self.publisher = Publisher(match.engine, match.replica.confirmed)
        self._seating = Seating(local, match, door.guests, bots=bots)
        self._local = local
        self._session = local.session
        self._match = match
        self._door = door
        self._time = time
        self._waiting_since = local.now  # for the guests to load, or to finish

    def _tell_those_in_the_match(self, message: Control) -> None:
        for guest in self._door.guests:
            if guest.attendance:
                guest.connection.tell(message)

    # Loading

    def load(self) -> None:
        """Send the match to every guest that is here."""
        self._session.apply(self._load_message(self._session.match + 1, 0, True, None))
        for guest in self._door.guests:
            guest.ticket.commands_heard = [0] * len(guest.seats)
            if guest.connection.timed:
                attendance = self._send_match(guest, self._match.engine.origin.state, seated=True)
                attendance.listening = True
                self._seating.seat_from_the_start(guest, attendance)

    def _load_message(self, number: int, epoch: int, seated: bool, saved: bytes | None) -> Load:
        match = self._match
        origin = match.engine.origin
        return Load(
            epoch=epoch,
            match=number,
            seated=seated,
            seed=origin.seed,
            end=0 if match.end == NO_END else match.end + 1,
            settings=origin.settings,
            profiles=origin.profiles,
            frame=match.replica.confirmed,
            checksum=xxh3_64_intdigest(saved) if saved else 0,
            size=len(saved or b""),
            delta=encode_delta(saved, b"") if saved else b"",
        )

    def _send_match(self, guest: Guest, saved: bytes | None, *, seated: bool) -> Attendance:
        frame = self._match.replica.confirmed
        pictures = None
        if guest.states_hz:
            period = max(1, round(self._local.game.fps / min(guest.states_hz, 60)))
            pictures = Pictures(guest.connection, period, frame, saved or b"")
        attendance = guest.attendance = Attendance(
            epoch=guest.ticket.loads % EPOCHS,
            acked=frame,
            others=[stream for seat, stream in enumerate(self._match.streams) if seat not in guest.seats],
            base_frame=frame if saved else -1,
            base=saved or b"",
            pictures=pictures,
        )
        guest.ticket.loads += 1
        guest.connection.tell(self._load_message(self._session.match, attendance.epoch, seated, saved))
        return attendance

    def has_loaded(self, now: float) -> bool:
        """Whether the host and every player have. Those that take too long are dropped."""
        for guest in list(self._door.guests):
            if guest.attendance and guest.attendance.feeds and not guest.attendance.loaded:
                if now - self._waiting_since <= limits.LOADING_S:
                    return False
                self._door.dismiss(guest, Reason.TOO_SLOW, "this peer took too long to load")
        return self._local.has_loaded

    def _when_all_have_heard(self, now: float) -> float:
        if not self._door.guests:
            return now
        return now + (1.5 * self._local.stats.rtt_ms / 1000 + _START_MARGIN_S)

    def begin(self, now: float) -> None:
        match = self._match
        self._time.start(match, match.engine.frame, self._when_all_have_heard(now))
        self._session.apply(Begin(units(self._time.zero_time), self._session.version + 1))
        match.sit_down(match.engine.frame, match.finalise)
        self._seating.fill(match.engine.frame)

    def announce_beginning(self) -> None:
        self._tell_those_in_the_match(Begin(units(self._time.zero_time), self._session.version))

    def carry_on(self, now: float) -> None:
        """Go on with a match that another host began, from where its clock is."""
        match = self._match
        self._time.start(match, match.clock.position(now), now)
        match.sit_down(
            max((match.streams[seat].end for seat in self._session.seats), default=0), match.finalise
        )

    # Playing

    def chores(self) -> None:
        """Let guests drop in, and drop those that do not keep up."""
        match = self._match
        confirmed = match.replica.confirmed
        for guest in list(self._door.guests):
            if guest.attendance is None:
                if guest.connection.timed and self._session.stage is not FINISHING:
                    self._drop_in(guest)
            elif confirmed - guest.attendance.acked > limits.MAX_UNACKNOWLEDGED_S * self._local.game.fps:
                self._door.dismiss(guest, Reason.TIMED_OUT, "this peer did not keep up with the host")
        self.exchange.forget_heard()

    def _drop_in(self, guest: Guest) -> None:
        self._send_match(guest, self._match.engine.saved_at(self._match.replica.confirmed), seated=False)
        guest.connection.tell(Begin(units(self._time.zero_time), self._session.version))
        if pause := self._session.pause:
            guest.connection.tell(Pause(pause.peer, pause.frame))

    def tick(self, now: float) -> bool:
        """True once the match has finished, and nobody needs waiting for."""
        local = self._local
        match = self._match
        engine = match.engine
        tick = due = match.clock.tick(now)
        local.next_tick = match.clock.next_tick
        stop = match.stop_frame()
        lead = (due if due < stop else stop) - engine.frame - limits.MAX_CLOCK_LEAD
        if lead > 0:  # the clock waits for a stalled or frozen host, so that nobody becomes late
            self._time.slip(match, lead)
            due -= lead
        if due > engine.origin.frame:
            if self._session.pause:
                due = min(due, stop)
            match.stamp(due, engine.frontier, match.finalise)
            if self._seating.open:
                self._seating.fill(due)
            if self._session.deadline:
                self._seating.substitute(now, due)
            match.play(due)
            if self._session.stage is not FINISHING:
                self._publish(now)
            if self._session.stage is FINISHING and self._all_have_finished(now):
                return True
        every = local.options.send_frames
        if every == 1 or tick // every != match.due // every:
            self.exchange.send(again=False)
        match.due = due if due > engine.frame else engine.frame
        return False

    def _publish(self, now: float) -> None:
        match = self._match
        guests = self._door.guests
        if last := match.engine.finished_at:
            match.end = match.replica.confirmed = min(match.end, last)
        confirmed = match.replica.confirmed
        while self.publisher.next_frame <= confirmed:
            self.publisher.publish(self.publisher.next_frame, guests)
        deltas: dict[Hashable, bytes] = {}
        for guest in guests:
            if guest.attendance and guest.attendance.pictures:
                guest.attendance.pictures.send(
                    match.engine, confirmed, confirmed == match.stop_frame(), deltas
                )
        if confirmed >= match.end:
            self._session.apply(Finish(match.end))
            self.publisher.publish(match.end, guests)
            self._tell_those_in_the_match(Finish(match.end))
            self._waiting_since = now

    def _all_have_finished(self, now: float) -> bool:
        for guest in list(self._door.guests):
            if guest.attendance and not guest.attendance.finished:
                if now - self._waiting_since <= limits.MAX_UNACKNOWLEDGED_S:
                    return False
                self._door.dismiss(guest, Reason.TOO_SLOW, "this peer did not reach the last frame")
        return True

    def set_paused(self, paused: bool, peer: int) -> None:
        session = self._session
        match = self._match
        if session.stage in (LOADING, FINISHING) or paused == bool(session.pause):
            return
        message: Pause | Resume
        if session.pause:
            # A pause can be over before it has begun, and then the clock runs on as it was.
            when = self._when_all_have_heard(self._local.now)
            self._time.start(match, session.pause.frame, when, never_earlier=True)
            message = Resume(peer, units(self._time.zero_time))
        else:
            frame = match.due + math.ceil(self._local.stats.rtt_ms / 1000 * self._local.game.fps) + 1
            message = Pause(peer, max(frame, *match.engine.final_to))
        session.apply(message)
        self._tell_those_in_the_match(message)

    def on_ask_pause(self, guest: Guest, ask: AskPause) -> None:
        """A request to resume must not end a pause that its sender had not heard of."""
        pause = self._session.pause
        if ask.paused or (pause and (pause.frame == ask.frame or pause.peer == guest.number)):
            self.set_paused(bool(ask.paused), guest.number)

    def on_departure(self, guest: Guest) -> None:
        if self._session.pause and self._session.pause.peer == guest.number:
            self.set_paused(False, guest.number)
        self._seating.vacate(guest)

    def on_message(self, now: float, guest: Guest, attendance: Attendance, message: Control) -> None:
        match message:
            case Loaded(epoch):
                attendance.loaded |= epoch == attendance.epoch
            case Mismatch(frame) if (
                not attendance.pictures and attendance.mismatch < frame <= self._match.replica.confirmed
            ):
                attendance.mismatch = frame
                attendance.explained = False
                if not guest.rates.repairs.take(now, 60):
                    self._door.dismiss(guest, Reason.DESYNC, "this peer differed from the host too often")
                elif attendance.base_frame < frame:
                    self.publisher.send_state(guest, frame)
            case Explanation(frame, agrees, text) if not attendance.explained:
                attendance.explained = True
                self._local.events.append(Desynced(guest.number, frame, text, bool(agrees)))
            case Finish() if self._session.stage is FINISHING:
                attendance.finished = True
            case _:
                raise Malformed(f"an unexpected {type(message).__name__}")
