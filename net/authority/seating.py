"""The inputs that the host makes up: for empty seats, for bots, at a handover, and for the late."""

from __future__ import annotations

import math
from abc import abstractmethod

from ...sim.bots import Driver
from ...sim.game import Game
from ...sim.inputs import ABSENT, NEUTRAL, profile_extra
from ..match import pacing
from ..match.feeds import Feed
from ..options import Match, Options
from ..play import NO_END
from ..reception import Caller, Reception
from ..wire.messages import Grant

_GRANT_MARGIN_FRAMES = 8


class Seating(Reception):
    def __init__(self, game: Game, match: Match, options: Options, now: float) -> None:
        super().__init__(game, match, options, now)
        self._open_seats: dict[int, Feed] = {}  # those that the host fills, with what their owners left
        self._bots: dict[int, Driver] = {}

    @abstractmethod
    def _end_pause(self, peer: int, frame: int) -> None: ...

    def _fill_open_seats(self, due: int) -> None:
        """An open seat is a bot's, or empty. What its last owner sent too late comes first."""
        lead = math.ceil(self.stats.rtt_ms / 2000 * self.game.fps) + 2 + self.options.send_frames
        lead = (
            self.stats.delay_frames
            if self._match.bots and self._window
            else max(lead, self.stats.delay_frames)
        )
        end = min(due + lead, self._pause.frame if self._pause else NO_END, self._end)
        for seat, feed in list(self._open_seats.items()):
            stream = self._streams[seat]
            while stream.end < end and feed.pending:
                self._own_input(seat, feed.take(), stream.end + 1)
            if stream.end < end and not self._match.bots:
                self._own_input(seat, ABSENT, end)
            elif stream.end < end:
                if seat not in self._bots:
                    self._bots[seat] = Driver(self.game, seat, self.engine.origin.seed + stream.end)
                    self._give_profile(seat, b"")
                feed.latch(self._bots[seat].pad(self.engine.machine.state)._code)
                while stream.end < end:
                    self._own_input(seat, feed.take(), stream.end + 1)
        for guest in self._guests:
            if guest.loaded and guest.seats and not guest.feeds:
                self._grant(guest, due)

    def _give_profile(self, seat: int, profile: bytes) -> None:
        extras = [profile_extra(profile or self.game.profile()._encode())] * bool(self.game._profile_bytes)
        self._own_input(seat, self.game.input._with_extras(NEUTRAL, extras), self._streams[seat].end + 1)

    def _grant(self, guest: Caller, due: int) -> None:
        """Hand seats to a guest that has caught up, from a frame that it will hear of in time."""
        frame = due + math.ceil(1.5 * guest.rtt_s * self.game.fps) + _GRANT_MARGIN_FRAMES
        frame = max(frame, *(self._streams[seat].end + 1 for seat in guest.seats))
        if self._pause or frame >= self._end or any(self._open_seats[seat].waiting for seat in guest.seats):
            return
        for seat, profile, heard in zip(guest.seats, guest.profiles, guest.known.commands_heard, strict=True):
            stream = self._streams[seat]
            if stream.end < frame - 1:
                self._own_input(seat, stream.code & self.game.input._held, frame - 1)
            self._give_profile(seat, profile)
            del self._open_seats[seat]
            self._bots.pop(seat, None)
            guest.feeds.append(Feed(self.game.input, frame))
            guest.feeds[-1].commands_heard = heard
        guest.seated_at = frame
        guest.tell(Grant(frame, tuple(guest.known.commands_heard)))

    def _seats_emptied(self, guest: Caller) -> None:
        if self._pause and self._pause.peer == guest.number:
            self._end_pause(guest.number, self._pause.frame)
        if guest.feeds:
            guest.known.commands_heard = [feed.commands_heard for feed in guest.feeds]
            self._open_seats.update(zip(guest.seats, guest.feeds, strict=True))

    def _substitute(self, now: float, due: int) -> None:
        """Make the prediction final for each input that has missed the deadline."""
        frames = pacing.deadline(self._window, self.stats.rtt_ms / 1000, self.game.fps)
        end, ledger = min(due - frames, self._end), self.engine.ledger
        if self._pause and due >= self._pause.frame and self.clock.position(now) > due + frames:
            end = due
        if ledger.frontier >= end:
            return
        silent = [now - guest.heard_at > frames / self.game.fps / 2 for guest in self._guests if guest.feeds]
        if len(silent) > 1 and all(silent):  # the fault is on the host's side, so wait
            return
        for guest in self._guests:
            for seat, feed in zip(guest.seats, guest.feeds, strict=False):
                while ledger.final_to[seat] < end:
                    self._own_input(seat, feed.take(), ledger.final_to[seat] + 1)
