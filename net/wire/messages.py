"""The messages of the wire format, which docs/protocol.md describes."""

from __future__ import annotations

from dataclasses import dataclass, fields
from typing import get_args, get_type_hints

from ...sim.codec import Malformed, Reader, varint, write
from ..events import Reason
from ..limits import PROTOCOL_VERSION
from .migration import Charter, Contact, Ran, Readmit, Register, Reign, Rejoin

_REASONS = list(Reason)


@dataclass(frozen=True)
class Hello:
    """A guest asks to play."""

    version: int
    seats: int
    fingerprint: int  # of all the terms
    terms: tuple[str, ...]  # names and descriptions in turn, as many as fit
    profiles: tuple[bytes, ...]
    lossy: int
    states_hz: int  # 0 unless the guest is a thin client
    seat: int = 0  # the first seat that it asks for plus one, or 0 for any
    lasting: int = 0  # 1 if its key outlives its process


@dataclass(frozen=True)
class Bye:
    """The sender is leaving, or the host turns the guest away."""

    reason: int
    text: str


@dataclass(frozen=True)
class Welcome:
    """The host admits a guest."""

    peer: int
    seats: tuple[int, ...]
    players: int
    max_prediction: int
    deadline: int  # 1 if the host substitutes late inputs
    host: int  # the host's own number
    dropping_in: int  # 1 if a match is under way


@dataclass(frozen=True)
class Rules:
    """The lobby's settings, and the version of the session that they make."""

    version: int
    settings: bytes


@dataclass(frozen=True)
class Roster:
    """A peer is here, or has changed."""

    peer: int
    seats: tuple[int, ...]
    ready: int
    profiles: tuple[bytes, ...]


@dataclass(frozen=True)
class Choice:
    """A guest's profiles, and whether it is ready for this version of the session."""

    version: int
    ready: int
    profiles: tuple[bytes, ...]


@dataclass(frozen=True)
class Departure:
    """Another peer has gone."""

    peer: int
    reason: int


@dataclass(frozen=True)
class Say:
    peer: int
    text: str


@dataclass(frozen=True)
class Load:
    """A match to play: from its beginning, or from a state."""

    epoch: int
    match: int
    seated: int  # 1 if the guest plays its seats from the first frame
    seed: int
    end: int  # the last frame plus one, or 0 if the game decides
    settings: bytes
    profiles: tuple[bytes, ...]
    frame: int
    checksum: int
    size: int  # 0 without a state
    delta: bytes


@dataclass(frozen=True)
class Loaded:
    """A guest is ready for the match to begin, or has caught up and wants its seats."""

    epoch: int


@dataclass(frozen=True)
class Begin:
    """Frame 0 is due at this time on the host's clock. The session has a new version: nobody is ready."""

    zero_time: int
    version: int


@dataclass(frozen=True)
class Grant:
    """The guest plays its seats from this frame on. The host has heard so many commands of each."""

    frame: int
    commands: tuple[int, ...]


@dataclass(frozen=True)
class Pause:
    """Nobody plays past this frame."""

    peer: int
    frame: int


@dataclass(frozen=True)
class Resume:
    """The pause is over, and frame 0 was due at this time."""

    peer: int
    zero_time: int


@dataclass(frozen=True)
class AskPause:
    """A guest wants a pause, or the end of the one on this frame, or else of its own."""

    paused: int
    frame: int


@dataclass(frozen=True)
class Checksum:
    """The host's checksum of a confirmed state."""

    frame: int
    checksum: int


@dataclass(frozen=True)
class Snapshot:
    """The host's confirmed state, as a delta from the last one that it sent to this guest, or as a patch."""

    frame: int
    checksum: int
    size: int
    delta: bytes
    patch_on: int = 0  # for a patch, the frame of its base plus one


@dataclass(frozen=True)
class Picture:
    """A confirmed state for a thin client, with the teleports and the effects since its last one."""

    frame: int
    checksum: int
    size: int
    delta: bytes
    jumped: tuple[int, ...]
    effects: tuple[bytes, ...] = ()  # each is a cue
    after: int = 0  # the frame of that last one
    substituted: int = 0  # how many of the client's inputs the host has replaced since


def encode_cue(frame: int, key: int, effect: bytes) -> bytes:
    """An effect, after its frame and the digest of its key."""
    return varint(frame) + varint(key) + effect


def decode_cue(data: bytes) -> tuple[int, int, bytes]:
    reader = Reader(data)
    return reader.number(), reader.number(), reader.rest()


@dataclass(frozen=True)
class Mismatch:
    """A guest's state differs from a checkpoint."""

    frame: int
    agreed: int = 0  # the frame of the last checkpoint that was equal plus one, if there was one


@dataclass(frozen=True)
class Explanation:
    """What a guest has found out about its desync."""

    frame: int
    rerun_agrees: int
    text: str


@dataclass(frozen=True)
class Finish:
    """This is the last state."""

    frame: int
    rematch: int  # 1 if the lobby opens again afterwards


@dataclass(frozen=True)
class Finished:
    """A guest has the last state too."""


@dataclass(frozen=True)
class Runs:
    """One seat's inputs from `start` on. Each code holds up to its end. `have` is as in an inputs message."""

    epoch: int
    have: int
    seat: int
    start: int
    ends: tuple[int, ...]
    codes: tuple[bytes, ...]  # each is one number


@dataclass(frozen=True)
class Download:
    """The next message has this many bytes."""

    size: int


@dataclass(frozen=True)
class Advice:
    """A guest's inputs keep coming too late."""

    peer: int
    text: str


@dataclass(frozen=True)
class Owners:
    """For each seat, the digest of the identity that has played it last, or nothing. Saves keep them."""

    owners: tuple[bytes, ...]


@dataclass(slots=True)
class Inputs:
    """An inputs message. It travels as a control message only when it must arrive."""

    data: bytes


Control = (
    Hello
    | Bye
    | Welcome
    | Rules
    | Roster
    | Departure
    | Say
    | Load
    | Loaded
    | Begin
    | Grant
    | Pause
    | Resume
    | Checksum
    | Snapshot
    | Mismatch
    | Finish
    | Inputs
    | Explanation
    | Picture
    | Choice
    | AskPause
    | Finished
    | Runs
    | Download
    | Advice
    | Owners
    | Reign
    | Contact
    | Charter
    | Register
    | Rejoin
    | Readmit
    | Ran
)
# A message's number is its place here. The first two keep their form in every version.
_KINDS: tuple[type, ...] = get_args(Control)
_FIELDS = [tuple(get_type_hints(kind).values()) for kind in _KINDS]


def encode(message: Control) -> bytes:
    parts = (write(getattr(message, field.name)) for field in fields(message))
    return varint(_KINDS.index(type(message))) + b"".join(parts)


def decode(data: bytes) -> Control:
    reader = Reader(data)
    number = reader.number()
    if number >= len(_KINDS):
        raise Malformed("an unknown control message")
    if _KINDS[number] is Hello and (version := Reader(data[1:]).number()) != PROTOCOL_VERSION:
        return Hello(version, 0, 0, (), (), 0, 0)
    message: Control = _KINDS[number](*(reader.read(kind) for kind in _FIELDS[number]))
    if reader.rest():
        raise Malformed("the message has bytes left over")
    return message


def reason_of(number: int) -> Reason:
    if number >= len(_REASONS):
        raise Malformed("an unknown reason")
    return _REASONS[number]


def bye(reason: Reason, text: str) -> Bye:
    return Bye(_REASONS.index(reason), text)


def departure(peer: int, reason: Reason) -> Departure:
    return Departure(peer, _REASONS.index(reason))


def split_pictures(data: bytes) -> tuple[bytes, list[Picture]]:
    """The host's inputs message to a thin client, without the copies of pictures at its end; and those."""
    reader = Reader(data)
    inputs = varint(reader.number()) + varint(reader.number())
    pictures = []
    while not reader.done:
        message = decode(reader.read(bytes))
        if not isinstance(message, Picture):
            raise Malformed(f"a {type(message).__name__} among the inputs")
        pictures.append(message)
    return inputs, pictures
