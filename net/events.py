"""What a peer tells the game about the match, besides effects."""

from __future__ import annotations

from dataclasses import dataclass
from enum import StrEnum

from ..rollback.effects import Event


class Phase(StrEnum):
    """Where a peer is in the life of a match."""

    CONNECTING = "connecting"
    LOBBY = "lobby"
    PLAYING = "playing"
    ENDED = "ended"


class Reason(StrEnum):
    """Why a match ended for this peer, or why another peer went."""

    # On the wire a reason is its place in this list, so new ones go last.
    REFUSED = "refused"
    FINISHED = "finished"
    LEFT = "left"
    TIMED_OUT = "timed out"
    UNREACHABLE = "unreachable"
    HOST_LEFT = "host left"
    HOST_LOST = "host lost"
    DESYNC = "desync"


@dataclass(frozen=True, slots=True)
class PeerJoined(Event):
    """Another peer is in the match. The host is peer 0."""

    peer: int
    seats: tuple[int, ...]


@dataclass(frozen=True, slots=True)
class PeerLeft(Event):
    """Another peer has gone. The step learns of it through `ctx.left`."""

    peer: int
    seats: tuple[int, ...]
    reason: Reason


@dataclass(frozen=True, slots=True)
class MatchBegan(Event):
    """The phase is now playing, and frame 0 is about to run."""


@dataclass(frozen=True, slots=True)
class MatchEnded(Event):
    """The match is over for this peer. `message` says why, in words for the player."""

    reason: Reason
    message: str
    frame: int


@dataclass(frozen=True, slots=True)
class Desynced(Event):
    """A guest's confirmed state differs from the host's on this frame. Both of them get the event."""

    peer: int
    frame: int


@dataclass(frozen=True, slots=True)
class Repaired(Event):
    """This guest has loaded the host's state of this frame, and resimulated from there."""

    peer: int
    frame: int


@dataclass(slots=True)
class Stats:
    """A peer's counters since it started, and its present view of the link."""

    rollbacks: int = 0
    resimulated_frames: int = 0
    max_rollback: int = 0
    """The deepest rollback, in frames."""
    stalled_ticks: int = 0
    """Ticks on which the prediction window held back a due frame."""
    substituted_inputs: int = 0
    """This peer's own inputs that the host replaced, because they came too late."""
    checksums_compared: int = 0
    states_received: int = 0
    desyncs: int = 0
    repairs: int = 0
    sent_bytes: int = 0
    received_bytes: int = 0
    malformed_messages: int = 0
    rtt_ms: float = 0.0
    """The round trip to the host; on the host, to the farthest guest."""
    delay_frames: int = 0
    """How many frames pass before a local input takes effect."""
