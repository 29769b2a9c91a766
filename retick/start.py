"""The ways to make a `Peer`."""

from __future__ import annotations

import secrets
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Unpack

from .arguments import GuestArguments, HostArguments, match_of, options_of
from .dialling import DEFAULT_ADDRESS, Listening, dial, token_of
from .files import DEFAULT_REPORTS, Files
from .net.authority.authority import Authority
from .net.node import Node
from .net.transports.identity import identity_at, key_of
from .net.transports.invite import Invite
from .net.transports.offline import Offline
from .net.transports.transport import Transport
from .peer import Peer
from .sim.disk import FilePath
from .sim.game import F_co, Game, P, S_co, W


def _peer(
    node: Node,
    transport: Transport,
    options: Mapping[str, Any],
    identity: FilePath | None = None,
) -> Peer[Any, Any]:
    try:
        return Peer(node, transport, Files(options, DEFAULT_REPORTS, identity))
    except BaseException:
        transport.close(lambda: None)
        raise


def host(
    game: Game[W, P, S_co, F_co],
    address: str = DEFAULT_ADDRESS,
    *,
    players: int | None = None,
    seats: int = 1,
    advertise: str | None = None,
    identity: FilePath | None = None,
    relay: str | None = None,
    relay_token: str | None = None,
    **options: Unpack[HostArguments],
) -> Peer[W, P, S_co, F_co]:
    """Listen for guests, and return at once. The match begins when all `players` seats are taken.

    Only with `resume=` may `players` be left out. Port 0 picks a free one. `seats` is how many this peer
    plays, and `advertise` is the address to put in the invite. `identity` is a file as for `join`, by which
    a resumed save knows this player's seats.

    With the address of a `relay`, guests join from anywhere by a room code, and no port need be open.
    `relay_token` is for a relay that asks for one. An `address` that begins with `udp://` uses QUIC too,
    with no relay. Both need the `internet` extra. docs/networking.md lists the other options.
    """
    match = match_of(game, players, seats, options)
    own = options_of(game, seats, options, HostArguments)
    listening = Listening.of(address, advertise, relay, relay_token)
    private = None if identity is None else identity_at(identity)
    own = replace(own, key=key_of(private) if private else b"", lossy=listening.quic)
    node = Node.hosting(game, own, match, Offline.now())
    assert isinstance(node.role, Authority)
    node.role.door.limit_capacity(*listening.capacity())
    return _peer(node, listening.open(private, node.local.events.append), options, identity)


def join(
    game: Game[W, P, S_co, F_co],
    invite: str,
    *,
    seats: int = 1,
    seat: int | None = None,
    identity: FilePath | None = None,
    relay: str | None = None,
    relay_token: str | None = None,
    **options: Unpack[GuestArguments],
) -> Peer[W, P, S_co, F_co]:
    """Start connecting to a host, and return at once. A refusal or silence ends the peer, with the reason.

    With no `seats` this peer is a spectator. `seat` asks for that one, and for those after it if there are
    more. `identity` is a file that keeps this guest's key, so that a restarted program gets its seats back,
    also in a resumed save.

    `invite` may be a room code alone, if the game gives its `relay`. Only a guest that may come to host
    needs the `relay_token`. docs/networking.md lists the other options.
    """
    own = options_of(game, seats, options, GuestArguments, seat)
    parsed = Invite.parse(invite, relay)
    token = token_of(relay_token)
    private = None if identity is None else identity_at(identity)
    own = replace(own, key=key_of(private) if private else b"", lossy=own.lossy or parsed.kind != "zeromq")
    node = Node.joining(game, own, Offline.now(), secrets.randbits(32))
    transport = dial(parsed, private, token, options.get("link"), own.timeout_s, node.local.events.append)
    return _peer(node, transport, options, identity)


def local(
    game: Game[W, P, S_co, F_co],
    *,
    players: int | None = None,
    seats: int | None = None,
    **options: Unpack[HostArguments],
) -> Peer[W, P, S_co, F_co]:
    """A match on this machine alone, with the same loop as the others and no input delay.

    This peer plays every seat, unless `seats` says fewer: the others are then empty, or have `bots`.
    """
    given: dict[str, Any] = {"delay": 0, "min_players": 0, **options}
    match = match_of(game, players, seats, given)
    own = options_of(game, match.origin.players if seats is None else seats, given, HostArguments)
    own = replace(own, seat=0)  # whoever had the first seats in a save
    return _peer(Node.hosting(game, own, match, Offline.now()), Offline(), options)
