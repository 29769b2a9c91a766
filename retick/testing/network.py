"""`Network`: the real host and guest code in one process, in virtual time."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, Unpack

from ..arguments import GuestArguments, HostArguments, match_of, options_of
from ..files import Files
from ..net.node import Node
from ..net.transports.link import Link
from ..net.transports.memory import End, Hub
from ..peer import Peer
from ..sim.game import F_co, Game, P, S_co, W
from ..sim.origin import seed_of

_CLOCK_GAP_S = 1000.0  # between any two peers' clocks, so that nothing can rely on their agreeing


def _key_of(identity: str | None) -> bytes:
    return b"" if identity is None else f"={identity}".encode()


class Network:
    """One host and its guests, on a clock that moves only in `advance` and in a peer's `wait`.

    All that is random about it comes from the seed.
    """

    def __init__(self, *, seed: int = 0) -> None:
        self._hub = Hub(seed_of(seed))
        self._has_host = False

    @property
    def time(self) -> float:
        """The virtual seconds since the network was made."""
        return self._hub.time

    def advance(self, seconds: float) -> None:
        """Move the clock on. Peers notice when they are next updated."""
        if not seconds >= 0:
            raise ValueError(f"time cannot move by {seconds} s")
        self._hub.advance_to(self._hub.time + seconds)

    def host(
        self,
        game: Game[W, P, S_co, F_co],
        *,
        players: int | None = None,
        seats: int = 1,
        identity: str | None = None,
        drift_percent: float = 0,
        **options: Unpack[HostArguments],
    ) -> Peer[W, P, S_co, F_co]:
        """Like `rt.host`, with a clock that may run fast. The match's seed defaults to the network's."""
        if self._has_host:
            raise ValueError("this network already has its host")
        if options.get("seed") is None and options.get("resume") is None:
            options["seed"] = self._hub.seed
        match = match_of(game, players, seats, options)
        own = replace(options_of(game, seats, options, HostArguments), key=_key_of(identity))
        end = End(self._hub, own.key or b"host", Link(), hosts=True, drift_percent=drift_percent)
        self._has_host = True
        return Peer(Node.hosting(game, own, match, end.now()), end, Files(options, None))

    def join(
        self,
        game: Game[W, P, S_co, F_co],
        *,
        seats: int = 1,
        seat: int | None = None,
        identity: str | None = None,
        drift_percent: float = 0,
        **options: Unpack[GuestArguments],
    ) -> Peer[W, P, S_co, F_co]:
        """Like `rt.join`, with no invite. `identity` is any name, and not a file."""
        own = replace(options_of(game, seats, options, GuestArguments, seat), key=_key_of(identity))
        count = self._hub.made + 1
        key = own.key or b"%d" % count
        link = options.get("link") or Link()
        end = End(self._hub, key, link, drift_percent=drift_percent, offset_s=count * _CLOCK_GAP_S)
        return Peer(Node.joining(game, own, end.now(), count), end, Files(options, None))

    def _end_of(self, peer: Peer[Any, Any]) -> End | None:
        end = peer._transport
        return end if isinstance(end, End) and end in self._hub.ends.values() else None

    def cut(
        self, guest: Peer[Any, Any], seconds: float, *, to_host: bool = True, from_host: bool = True
    ) -> None:
        """Lose all that is sent over a guest's link for a while, in one direction or both."""
        end = self._end_of(guest)
        if end is None or end is self._hub.host:
            raise ValueError("only a guest of this network has a link to cut")
        end.cut(seconds, up=to_host, down=from_host)

    def set_link(self, one: Peer[Any, Any], other: Peer[Any, Any], link: Link) -> None:
        """Change the link between any two peers, at any time. What is on its way arrives as before.

        Between two guests it starts as their two links to the host in series.

        Examples:
            >>> network = testing.Network()
            >>> host = network.host(game, players=2)
            >>> network.set_link(host, network.join(game), rt.Link(rtt_ms=250))
        """
        if not isinstance(link, Link):
            raise TypeError(f"link must be an rt.Link, as in rt.Link(rtt_ms=100), not {link!r}")
        first, second = self._end_of(one), self._end_of(other)
        if first is None or second is None or first is second:
            raise ValueError("a link joins two different peers of this network")
        self._hub.route(first, second).change(link)
