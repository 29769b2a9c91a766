"""`retick play`: a game in a window."""

import importlib.util
import os
import secrets
import time
from collections.abc import Callable
from contextlib import ExitStack
from typing import Annotated, Any

import typer
from typer import Option

from .. import start
from ..extras import extra
from ..net.events import HostChanged, Reason
from ..peer import Peer
from ..replays import replay as open_replay
from ..rollback.effects import Event
from ..sim.game import Game
from ..testing.headless import Headless
from ..testing.loading import GameName
from ..testing.network import Network
from . import options as o
from .match_files import spare_the_game
from .output import BAD_INPUT, FAILED, Output
from .replays import Rerun
from .worker import describe

_SCREENS = "retick.examples.screens"
_MAX_SLICES = 8
_BOT_RTT_MS = 120


def _nothing() -> None:
    pass


def _screen_for(game: Game) -> Any:
    os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
    package, _, name = getattr(game.state, "__module__", "").rpartition(".")
    is_example = package == "retick.examples"
    if is_example and name == "rails":
        extra("panda3d", "play3d")
    else:
        extra("pygame", "play")
    own = is_example and importlib.util.find_spec(f"{_SCREENS}.{name}")
    return importlib.import_module(f"{_SCREENS}.{name if own else 'base'}").Screen(game)


def _window_for(screen: Any, peer: Peer[Any, Any]) -> Any:
    if hasattr(screen, "window"):
        return screen.window(peer)
    from .window import Window

    return Window(screen, peer)


def _against_a_bot(
    game: Game, hosting: dict[str, Any], link: Any, thin: bool
) -> tuple[Peer[Any, Any], Callable[[], None]]:
    """The peer to play, and what keeps the simulated network and the bot's peer up with the real clock.

    A `thin` player is the one guest of a headless host, whose bots fill the other seats.
    """
    network = Network(seed=secrets.randbits(32))
    if thin:
        profile = hosting.pop("profile")
        bots = [Headless(network.host(game, seats=0, **hosting))]
        peer = network.join(game, link=link, thin=True, profile=profile)
    else:
        guests = min(hosting["players"] - 1, 1 if hosting.get("bots") else game.max_players)
        hosting["min_players"] = 1 + guests
        peer = network.host(game, **hosting)
        bots = [Headless(network.join(game, link=link)) for _ in range(guests)]
    began = time.perf_counter()

    def keep_up() -> None:
        behind_s = max(time.perf_counter() - began - network.time, 0)
        slices = min(1 + int(behind_s * game.fps), _MAX_SLICES)  # a slow window must not slow the others
        for _ in range(slices):
            network.advance(behind_s / slices)
            for bot in bots:
                if bot.peer.due_in():
                    bot.peer._serve()
                else:
                    bot.tick()

    return peer, keep_up


def play(
    context: typer.Context,
    game: o.GameArgument,
    host: Annotated[bool, Option("--host", help="Host a match, and print its invite.")] = False,
    join: Annotated[str | None, Option(metavar="INVITE", help="Play in someone's match.")] = None,
    watch: Annotated[str | None, Option(metavar="INVITE", help="Watch someone's match.")] = None,
    replay: Annotated[str | None, Option(metavar="FILE", help="Watch a replay.")] = None,
    thin: Annotated[bool, Option("--thin", help="Join or watch without running the game.")] = False,
    name: Annotated[str, Option(metavar="TEXT", help="Your name, in a game that has names.")] = "player",
    players: Annotated[int | None, Option(metavar="N", help="How many seats the match has.")] = None,
    address: o.Address = None,
    advertise: o.Advertise = None,
    identity: o.Identity = None,
    seed: o.Seed = None,
    settings: o.Settings = None,
    rtt: Annotated[float | None, Option(metavar="MS", help="Added round trip: 120 against the bot.")] = None,
    jitter: o.Jitter = 0,
    loss: o.Loss = 0,
    link: o.LinkKind = "tcp",
    record: o.Record = None,
    trace: o.Trace = None,
    overwrite: o.Overwrite = False,
    rerun: Rerun = False,
    relay: o.Relay = None,
    relay_token: o.RelayToken = None,
    migrate: Annotated[
        bool, Option(help="With --host, let a guest take over if you go, unless the game has secrets.")
    ] = True,
) -> None:
    """Play in a window: against a bot over a simulated laggy link, unless a flag says otherwise."""
    out = Output(False)
    invite = join or watch
    each_turn: Callable[[], None] = _nothing
    with ExitStack() as stack:
        with out.guarded(BAD_INPUT):
            if sum(map(bool, (host, join, watch, replay))) > 1 or (thin and not invite):
                raise ValueError(
                    "give one of --host, --join, --watch and --replay; --thin goes with the middle two"
                )
            if rerun and not replay:
                raise ValueError("--rerun goes with --replay")
            if relay and not (host or invite):
                raise ValueError("--relay goes with --host, --join or --watch")
            spare_the_game(context.params)
            loaded = GameName(game, tuple(settings or ())).load()
            screen = _screen_for(loaded)
            if rtt is None:
                rtt = 0 if invite else _BOT_RTT_MS
            added = o.link_of(context.params | {"rtt": rtt})
            own: dict[str, Any] = {
                "record": record,
                "trace": trace,
                "overwrite": overwrite,
                "profile": screen.profile(name),
            }
            seats = min(screen.players, loaded.max_players) if players is None else players
            hosting = own | screen.hosting() | {"players": seats, "seed": seed}
            peer: Peer[Any, Any]
            own |= o.relay_of(context.params)
            if replay:
                peer = open_replay(loaded, replay, rerun=rerun)
            elif invite:
                peer = start.join(
                    loaded, invite, seats=int(not watch), identity=identity, thin=thin, link=added, **own
                )
            elif host:
                peer = start.host(
                    loaded,
                    o.address_of(address),
                    **o.relay_of(context.params),
                    advertise=advertise,
                    identity=identity,
                    migrate=migrate and not loaded.hide,
                    **hosting,
                )
                out.results.print(f"invite: {peer.invite}")
            else:
                peer, each_turn = _against_a_bot(loaded, hosting, added, screen.thin)
            stack.enter_context(peer)

        def note(event: Event) -> None:
            if line := describe(event, GameName(game, tuple(settings or ()))):
                out.notes.print(line)
            if isinstance(event, HostChanged) and event.peer == peer.number:
                out.results.print(f"invite: {peer.invite}")

        with out.guarded(FAILED):
            _window_for(screen, peer).run(each_turn, note)
        failed = peer.ending and peer.ending.reason not in (Reason.FINISHED, Reason.HOST_LEFT)
    out.finish(FAILED if failed else 0, {})
