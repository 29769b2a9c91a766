"""The host's exchange of inputs: it hears each guest's, makes them final, and sends everyone the rest."""

from __future__ import annotations

import math

from ...sim.codec import Malformed, varint
from .. import limits
from ..events import Reason
from ..local import Local
from ..match.match import NO_END, Match
from ..succession.standing import Standing
from ..wire.kinds import INPUTS, KINDS, OTHER_INPUTS
from ..wire.messages import Inputs, Runs
from ..wire.streams import Run, Stream, decode_inputs, decode_runs, encode_inputs
from .door import Door
from .guests import Attendance, Guest


class HostExchange:
    """For one match."""

    def __init__(self, local: Local, match: Match, door: Door) -> None:
        self._local = local
        self._session = local.session
        self._standing = local.standing
        self._match = match
        self._door = door
        self._turn = 0

    def _owed(self, attendance: Attendance) -> tuple[int, int, list[Stream]]:
        """The kind of a guest's inputs message, how far we have heard it, and the seats to send it.

        Its own inputs go back to it only if they may have changed.
        """
        have = NO_END if attendance.feeds else attendance.acked
        for feed in attendance.feeds:
            if feed.heard_to < have:
                have = feed.heard_to
        if attendance.pictures:
            return OTHER_INPUTS, have, []
        if attendance.acked >= attendance.seated_at and not self._session.deadline:
            return INPUTS, have, attendance.others
        return OTHER_INPUTS, have, self._match.streams

    def encode(self, attendance: Attendance) -> bytes:
        """The inputs message for one guest."""
        kind, have, streams = self._owed(attendance)
        for stream in streams:
            if stream.crowded:
                streams = attendance.overflow.divert(self._local.now, have, attendance.acked, streams)
                break
        data = encode_inputs(kind + KINDS * attendance.epoch, have, attendance.acked, streams, self._turn)
        if attendance.pictures:
            data += attendance.pictures.copies()
        if standing := self._standing:
            return data + varint(standing.safe_to) + varint(standing.term.fork)
        return data

    def secure(self, standing: Standing) -> None:
        """Call the frames safe that an heir holds too, or all of them if there is no heir."""
        frame = self._match.engine.frontier
        term = standing.term
        if term.heirs:
            acked = 0
            for guest in self._door.guests:
                if guest.attendance and term.rank_of(guest.connection.key, guest.ticket.process):
                    acked = max(acked, guest.attendance.acked)
            frame = min(frame, acked)
        standing.secure(standing.vouch(frame))

    def hand_over(self, guest: Guest, attendance: Attendance) -> None:
        """Send a guest all the inputs that it lacks, as control messages, for there will be no more ticks."""
        _, have, streams = self._owed(attendance)
        for stream in streams:
            attendance.overflow.send(have, attendance.acked, stream, max_backlog=math.inf)
        guest.connection.tell(Inputs(self.encode(attendance)))

    def send(self, *, again: bool) -> None:
        """Send every guest its message. Those whose link loses some get it `again` half a tick later."""
        self._turn += 1
        for guest in self._door.guests:
            attendance = guest.attendance
            repeats = guest.lossy and guest.connection.report.loss_permille
            if attendance and attendance.listening and not guest.has_finished and (repeats or not again):
                guest.connection.send(self.encode(attendance))
                if repeats and not again:
                    self._local.resend_at = self._local.now + 0.5 / self._local.game.fps

    def on_inputs(self, guest: Guest, data: bytes) -> None:
        attendance = guest.attendance
        if not attendance or not data or data[0] // KINDS != attendance.epoch:
            return
        seats = guest.seats if data[0] % KINDS == INPUTS else ()
        if len(seats) > len(attendance.feeds):
            raise Malformed("inputs for seats that the guest does not play")
        wanted = []
        for at, seat in enumerate(seats):
            wanted.append((seat, attendance.feeds[at].heard_to))
        ack, runs = decode_inputs(data, wanted)
        if ack > self._match.due + 2 * limits.MAX_AHEAD:
            raise Malformed("an acknowledgement of what was never sent")
        self._match.check_runs(self._local.now, runs, from_host=False)
        attendance.listening = True
        if ack > attendance.acked:
            attendance.acked = ack
        if runs:
            self._hear(guest, attendance, runs)

    def on_runs(self, guest: Guest, message: Runs) -> None:
        attendance = guest.attendance
        if not attendance or message.epoch != attendance.epoch:
            return
        if message.seat not in guest.seats or not attendance.feeds:
            raise Malformed("inputs for a seat that the guest does not play")
        runs = decode_runs(message, attendance.feeds[guest.seats.index(message.seat)].heard_to)
        self._match.check_runs(self._local.now, runs, from_host=False)
        self._hear(guest, attendance, runs)

    def _hear(self, guest: Guest, attendance: Attendance, runs: list[Run]) -> None:
        match = self._match
        final_to = match.engine.final_to
        pause = self._session.pause
        limit = pause.frame if pause else NO_END
        try:
            for seat, code, end in runs:
                feed = attendance.feeds[guest.seats.index(seat)]
                for final in feed.hear(code, end if end < limit else limit, final_to[seat]):
                    match.finalise(seat, *final)
        except OverflowError as error:
            self._door.dismiss(guest, Reason.MISBEHAVED, str(error))
        if not self._session.window and guest.rates.forwards.take(self._local.now):
            self._forward(guest)

    def _forward(self, sender: Guest) -> None:
        """In lockstep every moment counts, so the other players do not wait for the next tick."""
        for guest in self._door.guests:
            if guest is not sender and guest.attendance and guest.attendance.feeds:
                guest.connection.send(self.encode(guest.attendance))

    def forget_heard(self) -> None:
        """Let go of the inputs that every guest has."""
        acked = [guest.attendance.acked for guest in self._door.guests if guest.attendance]
        needed = min([self._match.replica.confirmed, *acked])
        for stream in self._match.streams:
            stream.forget(needed)
