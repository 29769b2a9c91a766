"""The packets between a peer and a relay. docs/relay.md describes them.

Their first bytes are below 64, and those of QUIC's packets never are, so both can share a socket.
"""

from __future__ import annotations

import hashlib
import hmac
import struct
from enum import IntEnum
from typing import NamedTuple

from ...sim.codec import Malformed
from ..transports.address import ADDRESS_BYTES, Address

VERSION = 1
DEFAULT_PORT = 7701
JOIN, COOKIE, JOINED, REFUSED, FORWARD, STRANGER, LEAVE = range(16, 23)

SECRET_BYTES = 16
NAME_BYTES = 8
COOKIE_BYTES = 16
ROOM_BYTES = 4
MAX_HEIRS = 2
FORWARD_HEADER_BYTES = 1 + NAME_BYTES
MAX_PAYLOAD_BYTES = 1200  # the least that QUIC needs, which any path can carry
MAX_PACKET_BYTES = FORWARD_HEADER_BYTES + MAX_PAYLOAD_BYTES

NOBODY = bytes(NAME_BYTES)
NO_COOKIE = bytes(COOKIE_BYTES)

_JOIN = struct.Struct(f"!BB{SECRET_BYTES}s{COOKIE_BYTES}s16s{ROOM_BYTES}s??{MAX_HEIRS * NAME_BYTES}s")
_JOIN_START = struct.Struct(f"!BB{SECRET_BYTES}s")  # which keeps its form in every version
_COOKIE = struct.Struct(f"!B{NAME_BYTES}s{COOKIE_BYTES}s{ADDRESS_BYTES}s")
_JOINED = struct.Struct(f"!B{NAME_BYTES}s{NAME_BYTES}s")
_REFUSED = struct.Struct(f"!B{NAME_BYTES}sB")
_LEAVE = struct.Struct(f"!B{SECRET_BYTES}s")


class Refusal(IntEnum):
    """Why a peer is not let into a room. The numbers are on the wire."""

    VERSION = 0
    TOKEN = 1
    NO_ROOM = 2
    NO_ROOM_YET = 3  # the relay has only just started, and the room's host may be about to come back
    TAKEN = 4
    ROOM_FULL = 5
    RELAY_FULL = 6
    ROOMS_OF_HOME = 7
    MEMBERS_OF_HOME = 8
    LOOKUPS = 9


def name_of(secret: bytes) -> bytes:
    """What the others call a member. Only the holder of the secret can join under this name."""
    return hashlib.sha256(secret).digest()[:NAME_BYTES]


def access_of(token: str, cookie: bytes) -> bytes:
    """Proof of the relay's token, which is of no use from another address."""
    return hmac.digest(token.encode(errors="replace"), cookie, "sha256")[:16]


class Join(NamedTuple):
    """Asks for a place in a room, or keeps it. Without a good cookie it is only answered with one."""

    secret: bytes
    cookie: bytes
    access: bytes
    room: bytes
    claims: bool  # it wants to be the room's host
    returns: bool  # it has been in this room before, so it opens the room again if that is gone
    heirs: tuple[bytes, ...]  # who may claim the room after it

    def encode(self) -> bytes:
        return _JOIN.pack(JOIN, VERSION, *self[:-1], b"".join(self.heirs))


class OtherVersion(NamedTuple):
    """A `Join` that cannot be read."""

    secret: bytes


class Cookie(NamedTuple):
    name: bytes
    cookie: bytes
    seen: Address  # where the `Join` came from

    def encode(self) -> bytes:
        return _COOKIE.pack(COOKIE, self.name, self.cookie, self.seen.pack())


class Joined(NamedTuple):
    name: bytes
    host: bytes  # or NOBODY

    def encode(self) -> bytes:
        return _JOINED.pack(JOINED, *self)


class Refused(NamedTuple):
    name: bytes
    why: Refusal

    def encode(self) -> bytes:
        return _REFUSED.pack(REFUSED, *self)


class Forward(NamedTuple):
    name: bytes  # of the receiver on the way to the relay, and of the sender on the way from it
    payload: bytes

    def encode(self) -> bytes:
        return bytes([FORWARD]) + self.name + self.payload


class Stranger(NamedTuple):
    """The answer to a `Forward` from an address that is in no room."""

    def encode(self) -> bytes:
        return bytes([STRANGER])


class Leave(NamedTuple):
    secret: bytes

    def encode(self) -> bytes:
        return _LEAVE.pack(LEAVE, self.secret)


Packet = Join | OtherVersion | Cookie | Joined | Refused | Forward | Stranger | Leave


def decode(data: bytes) -> Packet:
    try:
        return _decode(data)
    except (struct.error, ValueError, IndexError):
        raise Malformed("not a packet of a relay") from None


def _decode(data: bytes) -> Packet:
    kind = data[0]
    if kind == FORWARD and FORWARD_HEADER_BYTES < len(data) <= MAX_PACKET_BYTES:
        return Forward(data[1:FORWARD_HEADER_BYTES], data[FORWARD_HEADER_BYTES:])
    if kind == JOIN:
        return _decode_join(data)
    if kind == COOKIE:
        _, name, cookie, seen = _COOKIE.unpack(data)
        return Cookie(name, cookie, Address.unpack(seen))
    if kind == JOINED:
        return Joined(*_JOINED.unpack(data)[1:])
    if kind == REFUSED:
        _, name, why = _REFUSED.unpack(data)
        return Refused(name, Refusal(why))
    if kind == LEAVE:
        return Leave(_LEAVE.unpack(data)[1])
    if kind == STRANGER and len(data) == 1:
        return Stranger()
    raise ValueError


def _decode_join(data: bytes) -> Join | OtherVersion:
    _, version, secret = _JOIN_START.unpack_from(data)
    if version != VERSION:
        return OtherVersion(secret)
    *_, cookie, access, room, claims, returns, names = _JOIN.unpack(data)
    if not room.isalnum():
        raise ValueError
    heirs = [names[at : at + NAME_BYTES] for at in range(0, len(names), NAME_BYTES)]
    return Join(secret, cookie, access, room, claims, returns, tuple(n for n in heirs if n != NOBODY))
