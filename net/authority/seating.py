"""The inputs that the host makes up: for empty seats, for bots, at a handover, and for the late."""

from __future__ import annotations

import math
from collections.abc import Sequence

from ...sim.bots import Driver
from ...sim.codec import Malformed, varints
from ...sim.schema.inputs import ABSENT, NEUTRAL, profile_extra
from ...sim.schema.lag import postponed
from ..local import Local
from ..match import pacing
from ..match.feeds import Feed
from ..match.match import Match
from ..wire.messages import Grant
from .guests import Attendance, Guest

_GRANT_MARGIN_FRAMES = 8


class Seating:
    """For one match. A seat is *open* while no peer plays it."""

    def __init__(self, local: Local, match: Match, guests: Sequence[Guest], *, bots: bool) -> None:
        seats = range(local.session.players)
        # The feed of an open seat holds what its last owner sent too late for a frame.
        self.open = {seat: Feed(local.game._coded, 0) for seat in seats if seat not in local.session.seats}
        self.kept: dict[int, Feed] = {}  # by a new host, for the players who have yet to call it
        self.patient_until = -math.inf  # no input is replaced before this time
        self._local = local
        self._match = match
        self._guests = guests
        self._has_bots = bots
        self._bots: dict[int, Driver] = {}

    def seat_from_the_start(self, guest: Guest, attendance: Attendance) -> None:
        frame = self._match.engine.frame
        attendance.feeds = [Feed(self._local.game._coded, frame) for _ in guest.seats]
        attendance.seated_at = frame
        for seat in guest.seats:
            del self.open[seat]

    def seat_the_host(self) -> None:
        """A new host that had not been handed its seats yet takes them."""
        session = self._local.session
        for seat, profile in zip(session.seats, session.roster_of(session.host).profiles, strict=True):
            self._give_profile(seat, profile)

    def keep(self, seats: Sequence[int]) -> None:
        """A player's seats stay its own through a takeover, if it was playing them."""
        engine = self._match.engine
        frame = engine.frontier
        codes = [engine.code(seat, frame - 1) for seat in seats]
        if all(codes):
            for seat, code in zip(seats, codes, strict=True):
                del self.open[seat]
                self.kept[seat] = Feed(self._local.game._coded, frame)
                self.kept[seat].latch(code & self._local.game._coded._held)

    def hand_back(self, guest: Guest, attendance: Attendance, inputs: bytes) -> None:
        """Give a guest the seats that were kept for it, if any were, from after the inputs that it brings."""
        if not guest.seats or guest.seats[0] not in self.kept:
            return
        match = self._match
        feeds = attendance.feeds = [self.kept.pop(seat) for seat in guest.seats]
        for frame, codes in self._brought(guest, inputs):
            for seat, feed, code in zip(guest.seats, feeds, codes, strict=True):
                for run, end in (feed.latched & self._local.game._coded._held, frame), (code, frame + 1):
                    for final in feed.hear(run, end, match.engine.final_to[seat]):
                        match.finalise(seat, *final)
        attendance.seated_at = feeds[0].heard_to

    def _brought(self, guest: Guest, inputs: bytes) -> list[tuple[int, list[int]]]:
        """Each frame that is due, with a code for each of the guest's seats. Bad ones count as none."""
        match = self._match
        width = 3 * len(guest.seats)
        reach = min(match.due + 1, match.stop_frame())
        try:
            numbers = varints(inputs)
            starts = range(0, len(numbers) - width + 1, width)
            rows = [(numbers[at], numbers[at + 2 : at + width : 3]) for at in starts if numbers[at] < reach]
            runs = [(0, code, frame) for frame, codes in rows for code in codes]
            match.check_runs(self._local.now, runs, from_host=False)
            if any(code >> self._local.game._coded._bits for _, code, _ in runs):
                raise Malformed("commands among the inputs that a guest brings")
        except Malformed as error:
            self._local.report(error)
            return []
        return rows

    def release(self, seats: Sequence[int]) -> None:
        for seat in seats:
            if seat in self.kept:
                self.open[seat] = self.kept.pop(seat)

    def vacate(self, guest: Guest) -> None:
        """A guest has gone. Its seats are open from the first frame that has no input of theirs."""
        if guest.attendance and guest.attendance.feeds:
            feeds = guest.attendance.feeds
            guest.ticket.commands_heard = [feed.commands_heard for feed in feeds]
            self.open.update(zip(guest.seats, feeds, strict=True))

    def fill(self, due: int) -> None:
        """Give the open seats their inputs, and hand them to the guests that are waiting for them."""
        end = min(due + self._lead_frames(), self._match.stop_frame())
        for seat, feed in self.open.items():
            self._fill_seat(seat, feed, end)
        for guest in self._guests:
            attendance = guest.attendance
            if attendance and attendance.loaded and guest.seats and not attendance.feeds:
                self._grant(guest, attendance, due)

    def _lead_frames(self) -> int:
        """Bots play with the host's delay. An empty seat is filled early enough to hold nobody up."""
        local = self._local
        if self._has_bots and local.session.window:
            return local.pads.delay_frames
        flight = math.ceil(local.stats.rtt_ms / 2000 * local.game.fps)
        return max(flight + 2 + local.options.send_frames, local.pads.delay_frames)

    def _fill_seat(self, seat: int, feed: Feed, end: int) -> None:
        match = self._match
        stream = match.streams[seat]
        while stream.end < end and feed.pending:
            match.finalise(seat, feed.take(), stream.end + 1)
        if stream.end >= end:
            return
        if not self._has_bots:
            match.finalise(seat, ABSENT, end)
            return
        if seat not in self._bots:
            self._bots[seat] = Driver(self._local.game, seat, match.engine.origin.seed + stream.end)
            self._give_profile(seat, self._local.game.profile()._encode())
        feed.latch(self._bots[seat].pad(match.engine.state)._code)
        while stream.end < end:
            match.finalise(seat, feed.take(), stream.end + 1)

    def _give_profile(self, seat: int, profile: bytes) -> None:
        game = self._local.game
        code = game._coded._with_extras(NEUTRAL, [profile_extra(profile)]) if game._profile_bytes else NEUTRAL
        self._match.finalise(seat, code, self._match.streams[seat].end + 1)

    def _grant(self, guest: Guest, attendance: Attendance, due: int) -> None:
        """Hand seats to a guest that has caught up, from a frame that it will hear of in time."""
        game = self._local.game
        session = self._local.session
        streams = self._match.streams
        frame = due + math.ceil(1.5 * guest.connection.rtt_s * game.fps) + _GRANT_MARGIN_FRAMES
        frame = max(frame, *(streams[seat].end + 1 for seat in guest.seats))
        if session.pause or frame >= self._match.end or any(self.open[seat].waiting for seat in guest.seats):
            return
        profiles = session.roster_of(guest.number).profiles
        for seat, profile, heard in zip(guest.seats, profiles, guest.ticket.commands_heard, strict=True):
            if streams[seat].end < frame - 1:
                self._match.finalise(seat, streams[seat].code & game._coded._held, frame - 1)
            self._give_profile(seat, profile)
            del self.open[seat]
            self._bots.pop(seat, None)
            feed = Feed(game._coded, frame)
            feed.commands_heard = heard
            attendance.feeds.append(feed)
        attendance.seated_at = frame
        guest.connection.tell(Grant(frame, tuple(guest.ticket.commands_heard)))

    def substitute(self, now: float, due: int) -> None:
        """Make the prediction final for each input that has missed the deadline."""
        match = self._match
        session = self._local.session
        fps = self._local.game.fps
        frames = pacing.deadline(session.window, self._local.stats.rtt_ms / 1000, fps)
        end = min(due - frames, match.end)
        if session.pause and due >= session.pause.frame and match.clock.position(now) > due + frames:
            end = due
        if match.engine.frontier >= end or now < self.patient_until:
            return
        players = [(guest, guest.attendance) for guest in self._guests if guest.attendance]
        silent = [guest.connection.silence_s(now) > frames / fps / 2 for guest, part in players if part.feeds]
        if len(silent) > 1 and all(silent):  # the fault is on the host's side, so wait
            return
        for seat, feed in self.kept.items():
            if match.engine.final_to[seat] < end:
                match.finalise(seat, feed.take(), end)
        for guest, attendance in players:
            for seat, feed in zip(guest.seats, attendance.feeds, strict=False):
                for frame in range(match.engine.final_to[seat], end):
                    match.finalise(seat, self._substitute(feed, frame), frame + 1)
                    attendance.substituted += 1
                    if attendance.pictures:  # it is sent no inputs, so it cannot count for itself
                        attendance.pictures.substituted += 1

    def _substitute(self, feed: Feed, frame: int) -> int:
        """A tap that missed its frame was still aimed at what its player saw, which is longer ago by now."""
        game = self._local.game
        if game._remembers and feed.pending:
            return postponed(game._coded, feed.take(), frame - (feed.heard_to - 1))
        return feed.take()
