"""`Origin`: all that decides a match's first state."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from .codec import write
from .game import Game
from .schema.declare import whole_number
from .schema.forms import Form, Profile, Settings
from .storage.arena import HEADER_BYTES


@dataclass(frozen=True)
class Origin:
    """Settings and profiles are encoded. With a `state`, history starts there, on `frame`."""

    players: int
    seed: int
    settings: bytes = b""
    profiles: tuple[bytes, ...] = ()
    frame: int = 0
    state: bytes | None = None


def with_profiles(game: Game, origin: Origin, profiles: tuple[bytes, ...]) -> Origin:
    """An origin that has a state, with other profiles in that state's head."""
    assert origin.state is not None
    size = game._profile_bytes
    seats = b"".join(write(profile).ljust(size, b"\0") for profile in profiles) if size else b""
    state = origin.state[:HEADER_BYTES] + seats + origin.state[HEADER_BYTES + len(seats) :]
    return replace(origin, profiles=profiles, state=state)


def seed_of(seed: int) -> int:
    """A seed, checked."""
    return whole_number("seed", seed, 0, (1 << 64) - 1)


def encoded(name: str, kind: type[Form], value: Any) -> bytes:
    """Settings or a profile, checked. None stands for the defaults."""
    if value is not None and type(value) is not kind:
        wanted = (
            f"declares no {name}" if kind in (Settings, Profile) else f"takes a {kind.__name__} as {name}"
        )
        raise TypeError(f"this game {wanted}, not {value!r}")
    return (kind() if value is None else value)._encode()


def origin_of(
    game: Game,
    players: int,
    seed: int,
    settings: Settings | None = None,
    profiles: Sequence[Profile | None] | None = None,
) -> Origin:
    """An author's arguments, checked."""
    if not isinstance(game, Game):
        raise TypeError(f"expected an rt.Game, not {game!r}")
    players = game._seats(players)
    if profiles is not None and (isinstance(profiles, Profile) or len(profiles) != players):
        raise ValueError(f"profiles needs one for each of the {players} seats")
    chosen = tuple(encoded("profile", game.profile, profile) for profile in profiles or [None] * players)
    return Origin(players, seed_of(seed), encoded("settings", game.settings, settings), chosen)
