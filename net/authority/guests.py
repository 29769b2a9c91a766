"""What the host keeps about a guest: of its key, of its connection, and of its part in a match."""

from __future__ import annotations

from collections import deque
from dataclasses import dataclass, field

from ..connection.connection import Connection
from ..connection.overflow import Overflow
from ..connection.rates import Allowance, Rates
from ..match.feeds import Feed
from ..match.match import NO_END
from ..wire.migration import Rejoin
from ..wire.streams import Stream
from .pictures import Pictures


@dataclass
class Ticket:
    """What the host remembers of a key, also between its connections."""

    calls: Allowance
    serials: deque[int] = field(default_factory=lambda: deque(maxlen=16))  # of its last connections
    number: int | None = None
    seats: tuple[int, ...] = ()
    reserved_until: float = 0.0
    yields: bool = False  # a lost host's seats go to a newcomer for whom there are no others
    process: int = -1
    loads: int = 0
    commands_heard: list[int] = field(default_factory=list)  # from that process, for each of its seats


@dataclass
class Attendance:
    """A guest's part in the match, from when it is sent the match to load."""

    epoch: int  # its inputs count only if they carry this
    acked: int  # it has the final inputs before this frame
    others: list[Stream]  # of the seats that are not its own
    base_frame: int  # of the last state sent to it, which the next is a delta from
    base: bytes
    pictures: Pictures | None  # for a thin client
    overflow: Overflow
    allowed_lag: float  # how many frames `acked` may be behind
    feeds: list[Feed] = field(default_factory=list)  # of its seats, once it plays them
    seated_at: int = NO_END
    listening: bool = False  # whether it is ready for inputs
    loaded: bool = False
    substituted: int = 0  # of its inputs
    mismatch: int = -1  # the last checkpoint on which it has differed


@dataclass(eq=False)
class Guest:
    """One connection to the host. It has a number and seats once it is admitted."""

    connection: Connection
    rates: Rates
    ticket: Ticket
    number: int = -1
    seats: tuple[int, ...] = ()
    owner: bytes = b""  # the digest of its identity, if that outlives its process
    lossy: bool = False
    states_hz: int = 0
    attendance: Attendance | None = None
    has_finished: bool = False  # it has agreed on the last state of the match that it was last in
    straggles: bool = False  # it has yet to reach the end of a match that is over for the host
    left_behind_at: float = 0.0  # when it began to straggle
    owes_explanation: bool = False  # of a desync
    board_at: float = 0.0  # when it may next be sent the figures of the others
    # In a match that can migrate.
    rejoin: Rejoin | None = None  # what it said that it has
    card: bytes = b""
    sits_out: int = -1  # a match that it had finished under the former host
    commands_to: int | None = None  # it is still to be told which of its commands ran from this frame on
