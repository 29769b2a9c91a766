"""What each peer chooses for itself, and what the host chooses for everyone. `arguments.py` checks them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from ..sim.origin import Origin

WhenEmpty = Literal["play", "end", "lobby"]


@dataclass(frozen=True, kw_only=True)
class Options:
    seats: int
    profiles: tuple[bytes, ...]  # empty for a seat whose player has chosen none
    delay: int | None  # None follows the link
    send_frames: int  # inputs are sent on every so many ticks
    loading: bool  # the game says when it has loaded
    timeout_s: float
    reconnect_s: float
    history_bytes: int | None
    timer: Callable[[], float]  # only for the statistics
    repair: bool  # after a desync, or else stop
    states_hz: int  # 0 unless this is a thin client
    view_delay_s: float
    lossy: bool = False  # the link may lose messages for good, so once it is seen to, inputs are sent twice
    seat: int | None = None  # the first of the seats that it asks for
    key: bytes = b""  # as a host knows it, if it has an identity that outlives its process
    share_address: bool = True  # other guests may call it, in a match that can migrate


@dataclass(frozen=True, kw_only=True)
class MatchOptions:
    origin: Origin
    min_players: int
    max_prediction: int
    deadline: bool
    frames: int | None
    ready_up: bool
    bots: bool
    rematch: bool
    when_empty: WhenEmpty
    owners: tuple[bytes, ...] = ()  # of the seats of a resumed save
    migrate: bool = False
