"""`Network`: the real host and guest code in one process, in virtual time."""

from __future__ import annotations

from typing import Any

from ..net.guest import HOST_KEY, Guest
from ..net.host import Host
from ..net.link import Link
from ..net.memory import End, Hub
from ..peer import Peer
from ..sim.declare import whole_number
from ..sim.game import Game, P, W
from ..sim.origin import seed_of
from ..start import DEFAULT_TIMEOUT_S, DEFAULT_WINDOW, Delay, Late, checked_game, match_of, options_of

_CLOCK_GAP_S = 1000.0  # between any two peers' clocks, so that nothing can rely on their agreeing


class Network:
    """One host and its guests, on a clock that moves only in `advance` and in a peer's `wait`.

    All that is random about it comes from the seed.
    """

    def __init__(self, *, seed: int = 0) -> None:
        self._hub = Hub(seed_of(seed))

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
        game: Game[W, P],
        *,
        players: int,
        seats: int = 1,
        seed: int | None = None,
        frames: int | None = None,
        delay: Delay = "auto",
        max_prediction: int = DEFAULT_WINDOW,
        late: Late | None = None,
        timeout_s: float = DEFAULT_TIMEOUT_S,
        history_bytes: int | None = None,
    ) -> Peer[W, P]:
        """Like `rt.host`. The match's seed defaults to the network's."""
        if HOST_KEY in self._hub.ends:
            raise ValueError("this network already has its host")
        match = match_of(
            game, players, seats, self._hub.seed if seed is None else seed, max_prediction, late, frames
        )
        player = Host(game, match, options_of(delay, timeout_s, history_bytes), self._hub.time)
        return Peer(player, End(self._hub, HOST_KEY, Link()), None)

    def join(
        self,
        game: Game[W, P],
        *,
        seats: int = 1,
        delay: Delay = "auto",
        link: Link | None = None,
        timeout_s: float = DEFAULT_TIMEOUT_S,
        history_bytes: int | None = None,
    ) -> Peer[W, P]:
        """Like `rt.join`, with no invite."""
        seats = whole_number("seats", seats, 0, checked_game(game).max_players)
        options, count = options_of(delay, timeout_s, history_bytes), len(self._hub.ends) + 1
        end = End(self._hub, b"%d" % count, link or Link(), offset_s=count * _CLOCK_GAP_S)
        return Peer(Guest(game, seats, options, end.now()), end, None)

    def cut(
        self, guest: Peer[Any, Any], seconds: float, *, to_host: bool = True, from_host: bool = True
    ) -> None:
        """Lose all that is sent over a guest's link for a while, in one direction or both."""
        end = guest._transport
        if not isinstance(end, End) or end not in self._hub.ends.values() or guest.number == 0:
            raise ValueError("only a guest of this network has a link to cut")
        end.cut(seconds, up=to_host, down=from_host)
