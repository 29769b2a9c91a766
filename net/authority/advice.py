"""Noticing that a player's link and settings do not suit each other, and saying what to change."""

from __future__ import annotations

import math
from dataclasses import dataclass

from ..local import Local
from ..match import pacing
from ..match.match import Match
from ..wire.messages import Advice
from .guests import Guest

_PERIOD_S = 1.0
_PERIODS = 2  # in a row, so that one outage is not enough
_LATE_SHARE = 0.25
_SLOW_SHARE = 0.1
_AGAIN_S = 60.0
_GAP_S = 0.3


@dataclass
class _Watch:
    """One guest's counters at the start of this period."""

    substituted: int
    strikes: int = 0
    was_cut_off: bool = False  # in either direction
    held_up: bool = False  # the host has been seen waiting for its inputs
    quiet_until: float = 0.0


class Adviser:
    """For one match."""

    def __init__(self, local: Local, match: Match) -> None:
        self.slipped_frames = 0  # by which the host's clock has waited in this period
        self._local = local
        self._match = match
        self._since = local.now
        self._watches: dict[Guest, _Watch] = {}

    def observe(self, now: float, guests: list[Guest]) -> list[Advice]:
        """Call this several times a second."""
        players = {guest: guest.attendance for guest in guests if guest.attendance and guest.attendance.feeds}
        self._watches = {
            guest: self._watches.get(guest) or _Watch(part.substituted) for guest, part in players.items()
        }
        waiting_for = self._match.waiting_for()
        for guest, watch in self._watches.items():
            unheard_s = (self._match.replica.confirmed - players[guest].acked) / self._local.game.fps
            watch.was_cut_off |= (
                max(guest.connection.silence_s(now), unheard_s - guest.connection.rtt_s) > _GAP_S
            )
            watch.held_up |= any(seat in waiting_for for seat in guest.seats)
        if now < self._since + _PERIOD_S:
            return []
        frames = (now - self._since) * self._local.game.fps
        slow = self.slipped_frames / frames
        advice = []
        for guest, watch in self._watches.items():
            part = players[guest]
            late = (part.substituted - watch.substituted) / len(guest.seats) / frames
            troubled = late > _LATE_SHARE or (watch.held_up and slow > _SLOW_SHARE)
            strikes = watch.strikes + 1 if troubled and not watch.was_cut_off else 0
            if strikes >= _PERIODS and now >= watch.quiet_until:
                watch.quiet_until = now + _AGAIN_S
                text = self._on_late(guest, late) if late > _LATE_SHARE else self._on_slow(guest, slow)
                advice.append(Advice(guest.number, text))
            self._watches[guest] = _Watch(part.substituted, strikes, quiet_until=watch.quiet_until)
        self._since = now
        self.slipped_frames = 0
        return advice

    def _facts(self, guest: Guest) -> str:
        rtt_ms = 1000 * guest.connection.rtt_s
        delay = guest.connection.report.delay_frames
        window = self._local.session.window
        return f"its round trip is {rtt_ms:.0f} ms, its delay is {delay} and max_prediction is {window}"

    def _better_delay(self, guest: Guest) -> str:
        connection = guest.connection
        worst_s = self._local.stats.rtt_ms / 1000
        wanted = pacing.auto_delay(
            self._local.session.window, connection.rtt_s, worst_s, 0, self._local.game.fps
        )
        if wanted > connection.report.delay_frames:
            return f"Give it a delay of {wanted} or 'auto'"
        return "Its link is unsteady or its game is slow, so give it a longer delay"

    def _on_late(self, guest: Guest, share: float) -> str:
        local = self._local
        cures = [self._better_delay(guest)]
        window = pacing.roomy_window(local.stats.rtt_ms / 1000, local.game.fps)
        if window > local.session.window:
            cures.append(f"raise the host's max_prediction to {window}")
        cures.append("let the host wait, with late='wait'")
        trouble = f"{min(share, 1):.0%} of the inputs of peer {guest.number} come too late and are replaced"
        return f"{trouble}: {self._facts(guest)}. {', or '.join(cures)}."

    def _on_slow(self, guest: Guest, share: float) -> str:
        local = self._local
        cures = [self._better_delay(guest)]
        window = math.ceil(local.stats.rtt_ms / 1000 * local.game.fps) + 2
        if window > local.session.window:
            cures.append(f"raise the host's max_prediction to {window} with late='wait'")
        trouble = f"the match runs at {max(1 - share, 0):.0%} of its speed, waiting for peer {guest.number}"
        return f"{trouble}: {self._facts(guest)}. {', or '.join(cures)}."
