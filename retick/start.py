"""The three ways to make a `Peer`, and the checking of their options."""

from __future__ import annotations

import math
import secrets
from typing import Literal

from .net import limits
from .net.guest import Guest
from .net.host import Host, Match
from .net.invite import Invite, new_secret, parse_address
from .net.link import Impaired, Link
from .net.play import Options
from .net.sockets import GuestSockets, HostSockets, Offline, dialable
from .net.transport import Transport
from .peer import Peer
from .sim.compiler.prepare import prepare
from .sim.declare import whole_number
from .sim.game import Game, P, W
from .sim.origin import seed_of

Delay = int | Literal["auto"]
Late = Literal["wait", "deadline"]
DEFAULT_WINDOW = 32
DEFAULT_TIMEOUT_S = 10.0


def options_of(
    delay: Delay = "auto", timeout_s: float = DEFAULT_TIMEOUT_S, history_bytes: int | None = None
) -> Options:
    """A peer's own options, checked."""
    if isinstance(delay, str) and delay != "auto":
        raise ValueError(f"delay must be a number of frames or 'auto', not {delay!r}")
    if not isinstance(timeout_s, int | float) or not 0 < timeout_s <= math.inf:
        raise ValueError(f"timeout_s must be a positive number of seconds, not {timeout_s!r}")
    frames = None if delay == "auto" else whole_number("delay", delay, 0, limits.MAX_DELAY)
    return Options(frames, timeout_s, history_bytes)


def checked_game(game: Game[W, P]) -> Game[W, P]:
    """The game, compiled and ready to play."""
    if not isinstance(game, Game):
        raise TypeError(f"expected an rt.Game, not {game!r}")
    prepare(game)
    return game


def match_of(
    game: Game[W, P],
    players: int,
    seats: int = 1,
    seed: int | None = None,
    max_prediction: int = DEFAULT_WINDOW,
    late: Late | None = None,
    frames: int | None = None,
) -> Match:
    """The host's options, checked."""
    players = checked_game(game)._seats(players)
    seats = whole_number("seats", seats, 0, players)
    window = whole_number("max_prediction", max_prediction, 0, limits.MAX_PREDICTION)
    if late not in (None, "wait", "deadline"):
        raise ValueError(f"late must be 'wait' or 'deadline', not {late!r}")
    if late == "deadline" and not window:
        raise ValueError("lockstep always waits, so late='deadline' needs a max_prediction above 0")
    deadline = late == "deadline" or (late is None and window > 0 and players - seats > 1)
    length = None if frames is None else whole_number("frames", frames, 1, 1 << 40)
    return Match(
        players, seats, secrets.randbits(32) if seed is None else seed_of(seed), window, deadline, length
    )


def host(
    game: Game[W, P],
    address: str = "0.0.0.0:7700",
    *,
    players: int,
    seats: int = 1,
    seed: int | None = None,
    frames: int | None = None,
    delay: Delay = "auto",
    max_prediction: int = DEFAULT_WINDOW,
    late: Late | None = None,
    advertise: str | None = None,
    timeout_s: float = DEFAULT_TIMEOUT_S,
    history_bytes: int | None = None,
) -> Peer[W, P]:
    """Listen for guests, and return at once. The match begins when all `players` seats are taken.

    Port 0 picks a free one. `seats` is how many this peer plays, `seed` is random unless given, and
    `frames` ends the match after that many. `delay` is how many frames a local input waits.
    `max_prediction` is how far any peer may run past the confirmed frame; 0 is lockstep. With
    `late="wait"` everyone stalls there, and with `"deadline"` the host replaces a late input by its
    prediction, which is the default with two or more remote seats. `advertise` is the address to put in
    the invite. A guest that is silent for `timeout_s` is dropped.
    """
    match = match_of(game, players, seats, seed, max_prediction, late, frames)
    name, port = parse_address(address)
    if advertise is not None and not parse_address(advertise, default_port=0)[0]:
        raise ValueError(f"advertise needs a host name or an address, not {advertise!r}")
    player, secret = (
        Host(game, match, options_of(delay, timeout_s, history_bytes), Offline.now()),
        new_secret(),
    )
    sockets = HostSockets(name, port, secret)
    shown, port = parse_address(advertise, default_port=0) if advertise else (dialable(name), 0)
    return Peer(player, sockets, str(Invite(shown, port or sockets.port, secret)))


def join(
    game: Game[W, P],
    invite: str,
    *,
    seats: int = 1,
    delay: Delay = "auto",
    link: Link | None = None,
    timeout_s: float = DEFAULT_TIMEOUT_S,
    history_bytes: int | None = None,
) -> Peer[W, P]:
    """Start connecting to a host, and return at once. A refusal or silence ends the peer, with the reason.

    `link` adds delay, jitter and loss to the connection, to try a game as it would feel far away.
    """
    seats = whole_number("seats", seats, 0, checked_game(game).max_players)
    options, parsed = options_of(delay, timeout_s, history_bytes), Invite.parse(invite)
    if not isinstance(link, Link | None):
        raise TypeError(f"link must be an rt.Link, as in rt.Link(rtt_ms=100), not {link!r}")
    sockets: Transport = GuestSockets(parsed)
    if link:
        sockets = Impaired(sockets, link)
    return Peer(Guest(game, seats, options, sockets.now()), sockets, str(parsed))


def local(
    game: Game[W, P],
    *,
    players: int,
    seed: int | None = None,
    frames: int | None = None,
    delay: int = 0,
    history_bytes: int | None = None,
) -> Peer[W, P]:
    """A match with every seat on this machine, and no network. It has the same loop as the others."""
    match = match_of(game, players, players, seed, frames=frames)
    return Peer(
        Host(game, match, options_of(delay, history_bytes=history_bytes), Offline.now()), Offline(), None
    )
