"""The control messages that only a match that can migrate has."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Reign:
    """The match can migrate, and this is its term."""

    term: bytes


@dataclass(frozen=True)
class Contact:
    """How to call a peer. A guest gives its own card, and the host passes on those of the players."""

    peer: int
    key: bytes
    card: bytes


@dataclass(frozen=True)
class Charter:
    """The host's options, for a guest that may become its heir."""

    min_players: int
    frames: int  # 0 if the game decides
    ready_up: int
    bots: int
    rematch: int
    when_empty: str
    seed: int  # of the first match
    profiles: tuple[bytes, ...]
    frame: int  # of a save that is still to be resumed
    checksum: int
    size: int  # 0 without a state
    delta: bytes


@dataclass(frozen=True)
class Register:
    """What the host remembers of its guests, for a guest that may become its heir."""

    matches: int  # how many have finished
    locked: int
    last_number: int
    claims: tuple[bytes, ...]  # the owners whom the seats of a resumed save still wait for
    kicked: tuple[bytes, ...]
    keys: tuple[bytes, ...]
    tickets: tuple[tuple[int, ...], ...]  # for each key: number, process, ms reserved, 1 if it yields, seats


@dataclass(frozen=True)
class Rejoin:
    """Before its Hello, a guest says what it was and what it has."""

    reign: int
    peer: int
    seats: tuple[int, ...]
    has: int  # one of the four numbers below
    match: int  # the number of the last that it loaded, plus one
    origin: int  # a digest of how that match began
    frame: int  # it has the inputs before this one
    seated: int  # 1 if it has been playing its seats
    epoch: int  # one that it has not used lately
    commands_to: int  # it knows which of its commands ran before this frame
    inputs: bytes  # numbers: the frame, the place among its seats and the code of each unconfirmed input


HAS_NOTHING, HAS_SESSION, HAS_FINISHED, HAS_MATCH = range(4)


@dataclass(frozen=True)
class Readmit:
    """In place of Welcome: the guest goes on with what it has. Without a match, only `members` counts."""

    members: tuple[int, ...]
    epoch: int = 0
    seated_at: int = 0  # the frame from which it plays its seats plus one, or 0 if it must claim them
    end: int = 0  # as in Load
    time: int = 0  # on the host's clock
    zero_time: int = 0
    pause: tuple[int, ...] = ()  # its peer and its frame


@dataclass(frozen=True)
class Ran:
    """The commands that a guest's seats ran on confirmed frames whose inputs it does not get.

    A guest that drops in is also told those of `all_seats`, so that as the host it could tell another.
    """

    start: int
    end: int
    commands: tuple[tuple[int, ...], ...]  # each is a frame, a place among the guest's seats, and a digest
    all_seats: int = 0
