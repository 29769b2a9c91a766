"""Every bound on what a stranger can make a relay keep or send. docs/relay.md lists them."""

from __future__ import annotations

from dataclasses import dataclass

KEEP_ALIVE_S = 10.0  # how often a member repeats its Join, which also keeps its router's mapping
COOKIE_S = 60.0  # a cookie is good for this long at least, and for twice as long at most
STARTING_S = KEEP_ALIVE_S + 5  # by when the hosts have come back to a relay that was restarted
PACKET_COST_BYTES = 200  # what each packet counts for in a rate, besides its own bytes


@dataclass(frozen=True, kw_only=True)
class Limits:
    """A *home* is one IPv4 address, or a /64 of IPv6. A rate is for a second, and for a burst."""

    rooms: int = 10_000
    members: int = 50_000
    members_of_room: int = 257  # a host and all its guests
    rooms_of_home: int = 32
    members_of_home: int = 128
    lookup_rate: tuple[int, int] = 2, 64  # of one home: tries to enter a room that it is not in
    homes: int = 65_536  # whose lookups are remembered
    guest_rate: tuple[int, int] = 250_000, 500_000  # bytes from a member that is not the room's host
    room_rate: tuple[int, int] = 2_000_000, 4_000_000  # bytes from all members
    idle_s: float = 150.0  # longer than a match waits for a peer that is loading
    streams: int = 4096  # TCP connections
    streams_of_home: int = 64
    stream_queue_bytes: int = 64 << 10
    stream_rate: tuple[int, int] = 4_000_000, 8_000_000  # bytes that are read from one, whatever they are
    stream_grace_s: float = 15.0  # for a TCP connection that is in no room
