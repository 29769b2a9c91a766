"""The host's side of one match: its beginning, the tick, pauses and the finish."""

from __future__ import annotations

import math

from xxhash import xxh3_64_intdigest

from ...sim.codec import Malformed
from .. import limits
from ..events import Reason
from ..local import Local
from ..match.match import NO_END, Match
from ..options import MatchOptions
from ..session.stages import FINISHING, LOADING
from ..wire.messages import (
    AskPause,
    Begin,
    Checksum,
    Control,
    Finish,
    Finished,
    Loaded,
    Mismatch,
    Pause,
    Resume,
)
from ..wire.migration import Readmit, Rejoin
from ..wire.pings import units
from .advice import Adviser
from .door import Door
from .exchange import HostExchange
from .guests import Attendance, Guest
from .loader import Loader
from .pictures import Shared
from .publisher import Publisher
from .seating import Seating
from .timekeeper import Timekeeper

_START_MARGIN_S = 0.25  # time for one lost message to be sent again


class HostPlay:
    def __init__(
        self, local: Local, match: Match, door: Door, time: Timekeeper, options: MatchOptions
    ) -> None:
        self.exchange = HostExchange(local, match, door)
        self.publisher = Publisher(match.engine, match.replica.confirmed)
        self._seating = Seating(local, match, door.guests, bots=options.bots)
        self.loader = Loader(local, match, door, self._seating, time)
        self._local = local
        self._session = local.session
        self._match = match
        self._door = door
        self._time = time
        self._adviser = Adviser(local, match)
        self._lead = limits.MAX_CLOCK_LEAD  # how far the clock may lead the simulation
        self._rematch = options.rematch
        self._waiting_since = local.now  # for the players to finish

    def _tell_those_in_the_match(self, message: Control) -> None:
        for guest in self._door.guests:
            if guest.attendance:
                guest.connection.tell(message)

    # Beginning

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
        """Go on with a match that another host began, from the inputs that this peer holds."""
        match = self._match
        session = self._session
        frame = match.engine.frontier
        match.recall(match.replica.confirmed)
        position = min(match.position(now), match.engine.frame + limits.MAX_CLOCK_LEAD - 1)
        match.set_clock(now, position)
        self._time.start(match, position, now)
        if session.pause and (session.pause.peer not in session.members or session.pause.frame < frame):
            self.set_paused(False, session.pause.peer)
        self._seating.patient_until = now + limits.GRACE_S
        for peer in self._door.awaited:
            self._seating.keep(session.members[peer].seats)
        if match.seated_at <= frame and all(match.engine.code(seat, frame - 1) for seat in session.seats):
            match.sit_again(frame, match.finalise)
        else:
            self._seating.seat_the_host()
            match.sit_down(frame + 1, match.finalise)

    def take_back(self, now: float, guest: Guest, rejoin: Rejoin) -> Readmit:
        """Let a guest go on from the inputs that it has."""
        match = self._match
        pause = self._session.pause
        attendance = self.loader.attend(guest, rejoin.frame, None)
        attendance.listening = True
        if rejoin.seated:
            self._seating.hand_back(guest, attendance, rejoin.inputs)
        others = [other.attendance.acked for other in self._door.guests if other.attendance]
        match.recall(min(match.replica.confirmed, rejoin.frame, *others))
        return Readmit(
            members=tuple(self._session.members),
            epoch=attendance.epoch,
            seated_at=attendance.seated_at + 1 if attendance.feeds else 0,
            end=0 if match.end == NO_END else match.end + 1,
            time=units(self._time.host_time(now)),
            zero_time=units(self._time.zero_time),
            pause=(pause.peer, pause.frame) if pause else (),
        )

    def on_return(self, guest: Guest) -> None:
        """A guest has called a new host. Seats that it has not been handed back are open."""
        self._seating.release(guest.seats)
        if guest.attendance and self._session.stage is FINISHING:
            end = self._match.end
            guest.connection.tell(Finish(end, self._session.rematch))
            if guest.attendance.pictures:
                guest.attendance.pictures.send(self._match.engine, end, True, guest.attendance.acked, {})
            else:
                guest.connection.tell(Checksum(end, xxh3_64_intdigest(self._match.engine.saved_at(end))))

    # Playing

    def chores(self, now: float) -> None:
        """What need not be done on every tick."""
        self.loader.chores(now)
        self.exchange.forget_heard()
        for advice in self._adviser.observe(now, self._door.guests):
            self._door.decide(advice)

    def hold_the_clock(self, now: float) -> int:
        """The clock waits for a stalled or frozen host, so that nobody becomes late. Gives the frames lost.

        Guests go on predicting for a window while the host is not updated, and it keeps up with those.
        """
        match = self._match
        away = math.ceil((now - self._local.returned_at) * self._local.game.fps)
        if self._door.guests or away <= limits.MAX_STEPS_PER_TICK:
            self._lead = max(self._lead, min(away, self._session.window + limits.MAX_CLOCK_LEAD))
        lost = max(min(match.clock.tick(now), match.stop_frame()) - match.engine.frame - self._lead, 0)
        self._time.slip(match, lost)
        self._adviser.slipped_frames += lost
        return lost

    def tick(self, now: float) -> bool:
        """True once the match has finished, and nobody needs waiting for."""
        local = self._local
        match = self._match
        engine = match.engine
        tick = due = match.clock.tick(now)
        local.next_tick = match.clock.next_tick
        if due - engine.frame > limits.MAX_CLOCK_LEAD:
            due -= self.hold_the_clock(now)
        if due > engine.origin.frame:
            if self._session.pause:
                due = min(due, match.stop_frame())
            match.stamp(due, engine.frontier, match.finalise)
            if self._seating.open:
                self._seating.fill(due)
            if self._session.deadline:
                self._seating.substitute(now, due)
            if local.standing:
                self.exchange.secure(local.standing)
            match.play(due, now - local.returned_at)
            if self._lead > limits.MAX_CLOCK_LEAD:
                self._lead = min(self._lead, max(due - engine.frame, 0) + limits.MAX_CLOCK_LEAD)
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
        shared: Shared = {}
        for guest in guests:
            if guest.attendance and guest.attendance.pictures:
                guest.attendance.pictures.send(
                    match.engine, confirmed, confirmed == match.stop_frame(), guest.attendance.acked, shared
                )
        if confirmed >= match.end:
            finish = Finish(match.end, self._rematch)
            self._session.apply(finish)
            self.publisher.publish(match.end, guests)
            self._tell_those_in_the_match(finish)
            self._waiting_since = now

    def end_early(self, *, rematch: bool) -> None:
        """Finish on the first frame that no peer can have confirmed yet."""
        match = self._match
        match.end = min(match.end, max(match.engine.frame, *match.engine.final_to))
        self._rematch = rematch

    def hand_over(self) -> None:
        """Give each guest that has not finished all that it needs to do so without us."""
        for guest in self._door.guests:
            if guest.attendance and not guest.has_finished:
                self.exchange.hand_over(guest, guest.attendance)
                if self._session.stage is FINISHING and not guest.attendance.pictures:
                    self.publisher.send_state(guest, self._match.end)

    def _all_have_finished(self, now: float) -> bool:
        """Whether every player has agreed on the last state. Those who only watch are not waited for."""
        for guest in list(self._door.guests):
            if guest.attendance and guest.attendance.feeds and not guest.has_finished:
                if now - self._waiting_since <= limits.MAX_UNACKNOWLEDGED_S:
                    return False
                self._door.dismiss(guest, Reason.TOO_SLOW, "this peer did not reach the last frame")
        return not self._seating.kept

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

    def on_departure(self, peer: int, guest: Guest | None) -> None:
        if self._session.pause and self._session.pause.peer == peer:
            self.set_paused(False, peer)
        if guest:
            self._seating.vacate(guest)
        else:
            self._seating.release(self._session.members[peer].seats)

    def on_message(self, now: float, guest: Guest, attendance: Attendance, message: Control) -> None:
        match message:
            case Loaded(epoch):
                attendance.loaded |= epoch == attendance.epoch
            case Mismatch(frame, agreed) if (
                not attendance.pictures and attendance.mismatch < frame <= self._match.replica.confirmed
            ):
                attendance.mismatch = frame
                guest.owes_explanation = True
                if not guest.rates.repairs.take(now, 60):
                    self._door.dismiss(guest, Reason.DESYNC, "this peer differed from the host too often")
                elif attendance.base_frame < frame:
                    self.publisher.send_state(guest, frame, agreed - 1)
            case Finished() if self._session.stage is FINISHING:
                guest.has_finished = True
            case _:
                raise Malformed(f"an unexpected {type(message).__name__}")
