"""The options of `host`, `join` and `local`, and their checking. docs/networking.md describes each."""

from __future__ import annotations

import math
import secrets
from collections.abc import Mapping, Sequence
from time import perf_counter
from typing import Any, Literal, TypedDict

from .controls import Delay, delay_frames
from .net import limits
from .net.options import MatchOptions, Options, WhenEmpty
from .net.transports.link import Link
from .resuming import Resumption, resumption
from .sim.compiler.prepare import prepare
from .sim.disk import FilePath
from .sim.errors import no_such
from .sim.game import Game
from .sim.log import Log
from .sim.origin import encoded, origin_of
from .sim.schema.declare import whole_number
from .sim.schema.forms import Profile, Settings

Late = Literal["wait", "deadline"]
DEFAULT_WINDOW = 32
DEFAULT_TIMEOUT_S = 10.0


class PeerArguments(TypedDict, total=False):
    profile: Profile | Sequence[Profile] | None
    delay: Delay
    send_hz: int | None
    loading: bool
    timeout_s: float
    history_bytes: int | None
    record: FilePath | None
    overwrite: bool
    trace: FilePath | None


class GuestArguments(PeerArguments, total=False):
    link: Link | None
    reconnect_s: float | None
    on_desync: Literal["repair", "stop"]
    desync_reports: FilePath | None
    thin: bool
    states_hz: int
    view_delay_ms: int
    share_address: bool


class HostArguments(PeerArguments, total=False):
    seed: int | None
    frames: int | None
    settings: Settings | None
    min_players: int | None
    ready_up: bool
    bots: bool
    rematch: bool
    max_prediction: int
    late: Late | None
    resume: FilePath | Log[Any] | None
    when_empty: WhenEmpty
    migrate: bool


def _seconds(name: str, value: Any, *, zero: bool = False) -> float:
    if not isinstance(value, int | float) or not (0 < value <= math.inf or (zero and value == 0)):
        raise ValueError(f"{name} must be a positive number of seconds, not {value!r}")
    return value


def options_of(
    game: Game, seats: int, given: Mapping[str, Any], allowed: Any, seat: int | None = None
) -> Options:
    """A peer's own options, checked. The game is then compiled, and ready to play."""
    if not isinstance(game, Game):
        raise TypeError(f"expected an rt.Game, not {game!r}")
    for name in given.keys() - allowed.__annotations__.keys():
        raise TypeError(no_such("this call", name, allowed.__annotations__, "option"))
    seats = whole_number("seats", seats, 0, game.max_players)
    profile = given.get("profile")
    link = given.get("link")
    profiles = list(profile) if isinstance(profile, Sequence) else [profile] * seats
    if len(profiles) != seats:
        raise ValueError(f"profile needs one for all of the {seats} seats, or one for each")
    if not isinstance(link, Link | None):
        raise TypeError(f"link must be an rt.Link, as in rt.Link(rtt_ms=100), not {link!r}")
    timeout_s = _seconds("timeout_s", given.get("timeout_s", DEFAULT_TIMEOUT_S))
    reconnect_s = given.get("reconnect_s")
    send_hz = given.get("send_hz")
    if (policy := given.get("on_desync", "repair")) not in ("repair", "stop"):
        raise ValueError(f"on_desync must be 'repair' or 'stop', not {policy!r}")
    thin = bool(given.get("thin") or (game.hide and allowed is GuestArguments))
    if thin and given.get("record") is not None:
        raise ValueError("a thin client gets no inputs, so it cannot record; record on the host")
    if not thin and given.keys() & {"states_hz", "view_delay_ms"}:
        raise ValueError("states_hz and view_delay_ms are for a thin client; give thin=True")
    if seat is not None:
        if not seats:
            raise ValueError("a spectator has no seat; leave out seat, or give seats=1")
        seat = whole_number("seat", seat, 0, game.max_players - seats)
    options = Options(
        seat=seat,
        states_hz=whole_number("states_hz", given.get("states_hz", 30), 1, 60) if thin else 0,
        view_delay_s=whole_number("view_delay_ms", given.get("view_delay_ms", 100), 0, 1000) / 1000,
        repair=policy == "repair",
        seats=seats,
        profiles=tuple(b"" if one is None else encoded("profile", game.profile, one) for one in profiles),
        delay=delay_frames(given.get("delay", "auto")),
        send_frames=1
        if send_hz is None
        else max(1, round(game.fps / whole_number("send_hz", send_hz, 10, 1000))),
        loading=bool(given.get("loading")),
        timeout_s=timeout_s,
        reconnect_s=timeout_s if reconnect_s is None else _seconds("reconnect_s", reconnect_s, zero=True),
        history_bytes=given.get("history_bytes"),
        timer=perf_counter,
        share_address=bool(given.get("share_address", True)),
        lossy=bool(link and link.kind == "datagram"),
    )
    prepare(game)
    return options


def _resumed(game: Game, players: int | None, given: Mapping[str, Any]) -> Resumption:
    resumed = resumption(game, given["resume"], given.get("settings"))
    origin = resumed.origin
    if players not in (None, origin.players):
        raise ValueError(f"the match to resume has {origin.players} players, not {players}")
    if given.get("seed") not in (None, origin.seed):
        raise ValueError(f"the match to resume has its own seed, {origin.seed}; leave that out")
    return resumed


def match_of(game: Game, players: int | None, seats: int | None, given: Mapping[str, Any]) -> MatchOptions:
    """The host's options for everyone, checked. With `seats` of None it plays every seat."""
    if players is None and given.get("resume") is None:
        raise TypeError("give players=, the number of seats; only a match to resume knows its own")
    seed, frames, late, least = (given.get(name) for name in ("seed", "frames", "late", "min_players"))
    bits = 64 if getattr(game, "hide", None) else 32  # a guest could try every short seed against its hand
    if seed is None:
        seed = secrets.randbits(bits)
    fresh = origin_of(game, 1 if players is None else players, seed, given.get("settings"))  # it checks them
    start = Resumption(fresh) if given.get("resume") is None else _resumed(game, players, given)
    players = start.origin.players
    seats = players if seats is None else whole_number("seats", seats, 0, players)
    window = whole_number(
        "max_prediction", given.get("max_prediction", DEFAULT_WINDOW), 0, limits.MAX_PREDICTION
    )
    if late not in (None, "wait", "deadline"):
        raise ValueError(f"late must be 'wait' or 'deadline', not {late!r}")
    if late == "deadline" and not window:
        raise ValueError("lockstep always waits, so late='deadline' needs a max_prediction above 0")
    when_empty = given.get("when_empty", "play")
    if when_empty not in ("play", "end", "lobby"):
        raise ValueError(f"when_empty must be 'play', 'end' or 'lobby', not {when_empty!r}")
    if given.get("migrate") and game.hide:
        raise ValueError(
            f"{game.name} has secrets, so no guest holds its whole state and none could take over; "
            "leave out migrate"
        )
    return MatchOptions(
        when_empty=when_empty,
        origin=start.origin,
        owners=start.owners,
        min_players=players if least is None else whole_number("min_players", least, 0, players),
        max_prediction=window,
        deadline=late == "deadline" or (late is None and window > 0 and players - seats > 1),
        frames=None if frames is None else whole_number("frames", frames, 1, 1 << 40),
        ready_up=bool(given.get("ready_up")),
        bots=bool(given.get("bots")),
        rematch=bool(given.get("rematch")),
        migrate=bool(given.get("migrate")),
    )
