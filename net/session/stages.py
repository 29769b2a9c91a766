"""The life of a match, as one table. docs/protocol.md shows it."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum

from ..events import Phase, Reason
from ..wire.messages import (
    Advice,
    Begin,
    Departure,
    Finish,
    Load,
    Owners,
    Pause,
    Resume,
    Roster,
    Rules,
    Say,
    Welcome,
)


class Stage(Enum):
    """Where a session is. A game sees the coarser `Phase`."""

    CONNECTING = "connecting"
    LOBBY = "lobby"
    LOADING = "loading"
    PLAYING = "playing"
    PAUSING = "pausing"  # the frame of a pause is known, and this peer has not reached it
    PAUSED = "paused"
    FINISHING = "finishing"  # the last frame is known, and peers are agreeing on its state
    ENDED = "ended"


# What a peer finds out for itself. These move its session as the host's messages do, but are never sent.


@dataclass(frozen=True)
class Halt:
    """This peer has reached the frame of the pause."""


@dataclass(frozen=True)
class Return:
    """The match has finished on this frame, and the lobby is open for the next."""

    frame: int
    text: str


@dataclass(frozen=True)
class Lose:
    """This guest has lost the host, and calls it again. Without a text, the game knows already."""

    text: str


@dataclass(frozen=True)
class Succeed:
    """That peer is the host from now on, and the former one has gone for this reason."""

    peer: int
    forked: bool
    reason: Reason


@dataclass(frozen=True)
class Undo:
    """The loading or the finish was a lost host's, and the next one will announce it again."""


@dataclass(frozen=True)
class Stop:
    """It is all over for this peer."""

    reason: Reason
    text: str
    frame: int


News = Rules | Roster | Departure | Say | Advice | Owners
Change = (
    Welcome | News | Load | Begin | Pause | Resume | Finish | Halt | Return | Lose | Succeed | Undo | Stop
)

CONNECTING, LOBBY, LOADING, PLAYING, PAUSING, PAUSED, FINISHING, ENDED = Stage

# A succession may come in any stage, and news in any but the first. They change none. All else is listed.
NEXT_STAGE: dict[Stage, dict[type, Stage]] = {
    CONNECTING: {Welcome: LOBBY, Lose: CONNECTING, Stop: ENDED},
    LOBBY: {Load: LOADING, Lose: CONNECTING, Stop: ENDED},
    LOADING: {Begin: PLAYING, Undo: LOBBY, Lose: CONNECTING, Stop: ENDED},
    PLAYING: {Pause: PAUSING, Resume: PLAYING, Finish: FINISHING, Lose: CONNECTING, Stop: ENDED},
    PAUSING: {Halt: PAUSED, Resume: PLAYING, Finish: FINISHING, Lose: CONNECTING, Stop: ENDED},
    PAUSED: {Resume: PLAYING, Finish: FINISHING, Lose: CONNECTING, Stop: ENDED},
    FINISHING: {Return: LOBBY, Undo: PLAYING, Lose: CONNECTING, Stop: ENDED},
    ENDED: {},
}

PHASES = {
    CONNECTING: Phase.CONNECTING,
    LOBBY: Phase.LOBBY,
    LOADING: Phase.LOBBY,
    PLAYING: Phase.PLAYING,
    PAUSING: Phase.PLAYING,
    PAUSED: Phase.PAUSED,
    FINISHING: Phase.PLAYING,
    ENDED: Phase.ENDED,
}
