"""`Patience`: how long a guest waits to be let in for the first time, and what it says when it gives up."""

from __future__ import annotations

from ...events import Reason
from . import excuses
from .call import Call
from .invitation import Invitation

_FROZEN_S = 1.0  # a longer gap between updates says nothing about the host
_AHEAD_S = 0.1  # of the protocol's own timeout, which knows less about the cause


class Patience:
    def __init__(self, now: float, timeout_s: float, invitation: Invitation) -> None:
        self._longest_s = timeout_s - _AHEAD_S
        self._invitation = invitation
        self._waited_s = 0.0
        self._asked_at = now

    def failure(self, now: float, call: Call) -> tuple[Reason, str] | None:
        if now - self._asked_at <= _FROZEN_S:
            self._waited_s += now - self._asked_at
        self._asked_at = now
        if call.wrong_code:
            return Reason.REFUSED, excuses.WRONG_CODE
        if cause := self._invitation.dead_end(self._waited_s):
            return Reason.UNREACHABLE, cause
        if self._waited_s < self._longest_s:
            return None
        if call.is_kept_waiting(now):
            return Reason.UNREACHABLE, excuses.BUSY
        return Reason.UNREACHABLE, self._invitation.silence()
