"""The rules that turn round trips into an input delay and a deadline. All results are in frames."""

from __future__ import annotations

import math

from ..limits import MAX_DELAY

_MAX_DEADLINE = 10
_MARGIN = 5
_MIN_DELAY = 2
_MAX_ROLLBACK_DELAY = 15


def deadline(window: int, worst_rtt_s: float, fps: int) -> int:
    """How long the host waits for an input. Its substitute must reach every guest inside the window."""
    return max(1, min(_MAX_DEADLINE, window - math.ceil(worst_rtt_s * fps / 2) - 2))


def roomy_window(worst_rtt_s: float, fps: int) -> int:
    """The smallest window that allows the longest deadline."""
    return _MAX_DEADLINE + math.ceil(worst_rtt_s * fps / 2) + 2


def auto_delay(window: int, rtt_s: float, others_rtt_s: float, jitter_s: float, fps: int) -> int:
    """The delay that lets a peer's inputs beat the deadline, or in lockstep reach everyone in time."""
    if not window:
        return min(MAX_DELAY, math.ceil(((rtt_s + others_rtt_s) / 2 + 2 * jitter_s) * fps) + 2)
    delay = math.ceil(rtt_s * fps / 2) + _MARGIN - deadline(window, max(rtt_s, others_rtt_s), fps)
    return max(_MIN_DELAY, min(_MAX_ROLLBACK_DELAY, delay))


def state_period(fps: int, states_hz: int) -> int:
    """A thin client gets the states whose frames are multiples of this."""
    return max(1, round(fps / min(states_hz, 60)))
