"""What a peer tells the game about the match, besides effects."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Any

from ..rollback.diagnose.diffs import Difference
from ..rollback.effects import Event


class Phase(StrEnum):
    """Where a peer is in the life of a match."""

    CONNECTING = "connecting"
    LOBBY = "lobby"
    PLAYING = "playing"
    PAUSED = "paused"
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
    KICKED = "kicked"
    MISBEHAVED = "misbehaved"
    TOO_SLOW = "too slow"


@dataclass(frozen=True, slots=True)
class Member:
    """One peer as the lobby shows it, with a profile for each of its seats."""

    peer: int
    seats: tuple[int, ...]
    ready: bool
    profiles: tuple[Any, ...]


@dataclass(frozen=True, slots=True)
class PeerJoined(Event):
    """Another peer is in the match. The first host is peer 0."""

    peer: int
    seats: tuple[int, ...]


@dataclass(frozen=True, slots=True)
class PeerLeft(Event):
    """Another peer has gone. The step learns of it through `ctx.left`."""

    peer: int
    seats: tuple[int, ...]
    reason: Reason


@dataclass(frozen=True, slots=True)
class PeerChanged(Event):
    """A peer, which may be this one, has another profile or readiness."""

    member: Member


@dataclass(frozen=True, slots=True)
class SettingsChanged(Event):
    """The lobby has these settings now, and nobody is ready."""

    settings: Any


@dataclass(frozen=True, slots=True)
class Chat(Event):
    """A peer, which may be this one, said something. The text holds no control characters."""

    peer: int
    text: str


@dataclass(frozen=True, slots=True)
class Loading(Event):
    """The match's first state is in `peer.state`. With `loading=True`, load and then call `peer.loaded()`."""


@dataclass(frozen=True, slots=True)
class Paused(Event):
    """Everyone has stopped on this frame, because that peer asked."""

    peer: int
    frame: int


@dataclass(frozen=True, slots=True)
class Resumed(Event):
    """That peer has ended the pause."""

    peer: int


@dataclass(frozen=True, slots=True)
class Lagging(Event):
    """The inputs of that peer, which may be this one, keep coming too late. `message` says what to change.

    Examples:
        >>> for event in peer.update(Pad()):
        ...     if isinstance(event, rt.Lagging) and event.peer == peer.number:
        ...         print(event.message)
    """

    peer: int
    message: str


@dataclass(frozen=True, slots=True)
class Reconnecting(Event):
    """This guest has lost the host, and is calling it again."""

    message: str


@dataclass(frozen=True, slots=True)
class Reconnected(Event):
    """The host has taken this guest back. In a match, its history starts again from the host's state."""


@dataclass(frozen=True, slots=True)
class Reachable(Event):
    """The relay has opened this host's room, so the invite works. It is a new one if the room was taken.

    Examples:
        >>> for event in peer.update(Pad()):
        ...     if isinstance(event, rt.Reachable):
        ...         print("friends can join with", event.invite)
    """

    invite: str


@dataclass(frozen=True, slots=True)
class Unreachable(Event):
    """Nobody new can join this host through the relay. `message` says why. The host keeps trying.

    Examples:
        >>> for event in peer.update(Pad()):
        ...     if isinstance(event, rt.Unreachable):
        ...         print(event.message)
    """

    message: str


@dataclass(frozen=True, slots=True)
class HostChanged(Event):
    """That peer, which may be this one, is the host now.

    If the match has `forked`, it goes on without a majority: peers that were only cut off may be playing on
    apart from it.

    Examples:
        >>> for event in peer.update(Pad()):
        ...     if isinstance(event, rt.HostChanged):
        ...         print(f"peer {event.peer} is hosting")
    """

    peer: int
    forked: bool


@dataclass(frozen=True, slots=True)
class NoHeir(Event):
    """For a host with `migrate=True`: no guest could take over from it. `message` says why.

    Examples:
        >>> for event in peer.update(Pad()):
        ...     if isinstance(event, rt.NoHeir):
        ...         print(event.message)
    """

    message: str


@dataclass(frozen=True, slots=True)
class MatchBegan(Event):
    """The phase is now playing, and the first frame is about to run."""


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
    message: str = field(default="", compare=False)
    """The first frame, the fields and the likely cause, in words."""
    rerun_agrees: bool = field(default=False, compare=False)
    """Whether the guest got the host's result when it ran the same inputs again."""
    differences: tuple[Difference, ...] = field(default=(), compare=False)
    """The guest's values, then the host's. Only the guest has these."""
    report: Path | None = field(default=None, compare=False)
    """Where the guest has saved the evidence."""


@dataclass(frozen=True, slots=True)
class WriteFailed(Event):
    """A replay, a desync report or a trace could not be written. The match goes on without it."""

    message: str


@dataclass(frozen=True, slots=True)
class Repaired(Event):
    """This guest has loaded the host's state of this frame, and resimulated from there."""

    peer: int
    frame: int
