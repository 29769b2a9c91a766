"""Bringing guests into a match: at its start, or as drop-ins that download a state and catch up."""

from __future__ import annotations

from dataclasses import replace

from xxhash import xxh3_64_intdigest

from .. import limits
from ..connection.overflow import Overflow
from ..events import Reason
from ..local import Local
from ..match.match import NO_END, Match
from ..match.outstanding import account_of
from ..match.pacing import state_period
from ..session.stages import FINISHING
from ..wire.delta import encode_delta
from ..wire.kinds import EPOCHS
from ..wire.messages import Begin, Load, Pause
from ..wire.migration import Ran
from ..wire.pings import units
from .door import Door
from .guests import Attendance, Guest
from .pictures import Pictures
from .seating import Seating
from .timekeeper import Timekeeper

_DOWNLOAD_GAP_S = 5.0  # between two chunks of a download that is advancing


class Loader:
    """For one match."""

    def __init__(self, local: Local, match: Match, door: Door, seating: Seating, time: Timekeeper) -> None:
        self._local = local
        self._session = local.session
        self._match = match
        self._door = door
        self._seating = seating
        self._time = time
        self._max_lag = limits.MAX_UNACKNOWLEDGED_S * local.game.fps
        self._waiting_since = local.now

    def load(self) -> None:
        """Send the match to every guest that is here."""
        self._session.apply(self._load_message(self._session.match + 1, 0, True, None))
        self._local.note_loading()
        for guest in self._door.guests:
            guest.ticket.commands_heard = [0] * len(guest.seats)
            if guest.connection.timed and not guest.straggles:
                self._load_from_the_start(guest)

    def _load_from_the_start(self, guest: Guest) -> None:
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
            seed=0 if self._local.game.hide else origin.seed,
            end=0 if match.end == NO_END else match.end + 1,
            settings=origin.settings,
            profiles=origin.profiles,
            frame=match.replica.confirmed,
            checksum=xxh3_64_intdigest(saved) if saved else 0,
            size=len(saved or b""),
            delta=encode_delta(saved, b"") if saved else b"",
        )

    def _send_match(self, guest: Guest, saved: bytes | None, *, seated: bool) -> Attendance:
        attendance = self.attend(guest, self._match.replica.confirmed, saved)
        saved = attendance.base or None  # as a thin client may see it
        guest.connection.tell(self._load_message(self._session.match, attendance.epoch, seated, saved))
        return attendance

    def attend(self, guest: Guest, frame: int, saved: bytes | None) -> Attendance:
        """From now on a guest gets the inputs from this frame on. `saved` is the state that it is sent."""
        pictures = None
        if guest.states_hz:
            period = state_period(self._local.game.fps, guest.states_hz)
            pictures = Pictures(
                guest.connection, self._match.engine, guest.seats, period, frame, saved or b""
            )
            saved = pictures.first
        attendance = guest.attendance = Attendance(
            epoch=guest.ticket.loads % EPOCHS,
            acked=frame,
            others=[stream for seat, stream in enumerate(self._match.streams) if seat not in guest.seats],
            base_frame=frame if saved else -1,
            base=saved or b"",
            pictures=pictures,
            overflow=Overflow(guest.connection, guest.ticket.loads % EPOCHS, self._match.streams),
            allowed_lag=self._max_lag,
        )
        guest.has_finished = False
        guest.ticket.loads += 1
        return attendance

    def has_loaded(self, now: float) -> bool:
        """Whether the host and every player have. Those that take too long are dropped."""
        for guest in self._door.guests:
            if guest.rejoin and not guest.attendance and not guest.straggles:  # the former host began this
                if not guest.connection.timed:
                    return False
                self._load_from_the_start(guest)
        for guest in list(self._door.guests):
            if guest.attendance and guest.attendance.feeds and not guest.attendance.loaded:
                since = max(self._waiting_since, guest.connection.channel.advanced_at)
                if now - since <= limits.LOADING_S:
                    return False
                self._door.dismiss(guest, Reason.TOO_SLOW, "this peer took too long to load")
        return self._local.has_loaded and not self._door.awaited

    def chores(self, now: float) -> None:
        """Let guests drop in, and drop those that do not keep up."""
        for guest in list(self._door.guests):
            if guest.attendance:
                self._mind_the_lag(now, guest, guest.attendance)
            elif guest.straggles or guest.sits_out == self._session.match:
                continue
            elif guest.connection.timed and self._session.stage is not FINISHING:
                self._drop_in(guest)

    def _mind_the_lag(self, now: float, guest: Guest, attendance: Attendance) -> None:
        """A guest is not to blame for the frames that pass while its download advances."""
        lag = self._match.replica.confirmed - attendance.acked
        downloads = not attendance.listening and now - guest.connection.channel.advanced_at < _DOWNLOAD_GAP_S
        if downloads or lag + self._max_lag < attendance.allowed_lag:
            attendance.allowed_lag = max(lag, 0) + self._max_lag
        if lag > attendance.allowed_lag:
            self._door.dismiss(guest, Reason.TIMED_OUT, "this peer did not keep up with the host")

    def _drop_in(self, guest: Guest) -> None:
        self._send_match(guest, self._match.engine.saved_at(self._match.replica.confirmed), seated=False)
        if self._local.standing and self._local.game.input._commands and not guest.states_hz:
            self._tell_of_the_past(guest, self._local.standing.past)
        guest.connection.tell(Begin(units(self._time.zero_time), self._session.version))
        if pause := self._session.pause:
            guest.connection.tell(Pause(pause.peer, pause.frame))

    def _tell_of_the_past(self, guest: Guest, past: Ran | None) -> None:
        """If this guest becomes the host, a player who has been away will ask it which commands have run."""
        end = self._match.replica.confirmed
        start = end - round(limits.RESERVED_S * self._local.game.fps)
        account = account_of(self._match.engine, past, range(self._session.players), start, end)
        guest.connection.tell(replace(account, all_seats=True))
