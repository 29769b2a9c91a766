"""The life of a connection, as two tables. docs/protocol.md shows them."""

from __future__ import annotations

from enum import Enum
from typing import get_args

from ..wire.messages import Bye, Control, Hello, Welcome
from ..wire.migration import Readmit, Rejoin
from ..wire.pings import Ping


class ConnectionPhase(Enum):
    GREETING = "greeting"  # the guest has not been welcomed yet
    OPEN = "open"
    CLOSING = "closing"  # only chunks and receipts still move, so that the last messages get through


class Turn(Enum):
    """What moves a connection on."""

    WELCOME = "welcome"  # the host has given one, or the guest has accepted it
    GOODBYE = "goodbye"  # either side has said it, or has been silent for too long


GREETING, OPEN, CLOSING = ConnectionPhase

NEXT_PHASE = {
    GREETING: {Turn.WELCOME: OPEN, Turn.GOODBYE: CLOSING},
    OPEN: {Turn.GOODBYE: CLOSING},
    CLOSING: {Turn.GOODBYE: CLOSING},
}

# The messages that each phase passes on to the connection's owner.
PASSES: dict[ConnectionPhase, frozenset[type]] = {
    GREETING: frozenset({Rejoin, Hello, Welcome, Readmit, Bye, Ping}),
    OPEN: frozenset({*get_args(Control), Ping} - {Rejoin, Hello, Welcome, Readmit}),
    CLOSING: frozenset(),
}
