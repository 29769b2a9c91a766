"""What `retick play` needs from a game's screen. This one suits any game.

It draws spaces, and the rows of tables and pools as dots.
"""

from __future__ import annotations

import inspect
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any, NamedTuple

import pygame

import retick as rt
from retick import physics

from .spaces import Camera, Follower, draw_contacts, draw_shape, draw_space

COLOURS = "#4cc9f0", "#f77f00", "#80ed99", "#f15bb5", "#fee440", "#b388eb", "#ff595e", "#e0e1dd"
INK = "#e0e1dd"
DIM = "#8d99ae"
PAPER = "#11151c"
STONE = "#364156"


class Controls(NamedTuple):
    """The keys that are down, this picture's new events, and the pointer."""

    keys: Sequence[bool]
    events: list[pygame.Event]
    mouse: tuple[int, int]

    def axes(self) -> tuple[int, int]:
        """From the arrow keys, or from W, A, S and D."""
        pairs = (
            (pygame.K_RIGHT, pygame.K_d),
            (pygame.K_LEFT, pygame.K_a),
            (pygame.K_DOWN, pygame.K_s),
            (pygame.K_UP, pygame.K_w),
        )
        right, left, down, up = (self.keys[arrow] or self.keys[letter] for arrow, letter in pairs)
        return right - left, down - up

    def pressed(self, *keys: int) -> bool:
        return any(event.type == pygame.KEYDOWN and event.key in keys for event in self.events)

    def clicked(self, button: int) -> bool:
        return any(event.type == pygame.MOUSEBUTTONDOWN and event.button == button for event in self.events)


class Tone(NamedTuple):
    """A sound that slides from one pitch to another."""

    start_hz: int
    end_hz: int
    seconds: float


@cache
def _font(size: int) -> pygame.Font:
    pygame.register_quit(_font.cache_clear)
    return pygame.Font(None, size)


def write(
    surface: pygame.Surface, text: str, size: int = 24, colour: str = INK, **anchor: tuple[float, float]
) -> None:
    picture = _font(size).render(text, True, colour)
    surface.blit(picture, picture.get_rect(**anchor))


@cache
def _fields(kind: type) -> list[str]:
    """The fields of a state or a record, with those that it inherits, in the order of their declaration."""
    names = (name for base in reversed(kind.__mro__) for name in inspect.get_annotations(base))
    return [name for name in names if not name.startswith("_")]


def places(world: Any) -> Iterator[Any]:
    """For each table and pool, the first `Vec2` field of its rows, as floats."""
    for rows in (getattr(world, name, None) for name in _fields(world.__class__)):
        if isinstance(rows, rt.Table | rt.Pool) and len(rows):
            row = next(iter(rows))
            vectors = [name for name in _fields(row.__class__) if type(getattr(row, name, None)) is rt.Vec2]
            if vectors:
                yield rows.col(getattr(type(row), vectors[0])).to_float()


def spaces(world: Any) -> list[physics.Space]:
    fields = (getattr(world, name, None) for name in _fields(world.__class__))
    return [field for field in fields if isinstance(field, physics.Space)]


class Screen:
    size = 960, 600
    keys = "arrows set dx and dy; space sets every bool"
    players = 2
    thin = False

    def __init__(self, game: rt.Game) -> None:
        self.game = game
        self.scale = 1.0
        self.camera: Camera | None = None  # for a game with a space; other games are only scaled
        self._follower = Follower(self.size)

    def hosting(self) -> dict[str, Any]:
        """Options for `rt.host`."""
        return {}

    def profile(self, name: str) -> rt.Profile | None:
        return None

    def pad(self, controls: Controls, world: Any, seat: int) -> rt.Input:
        kind = self.game.input
        values = dict(zip(("dx", "dy"), controls.axes(), strict=True))
        values |= {
            name: controls.keys[pygame.K_SPACE] for name in dir(kind) if type(getattr(kind, name)) is bool
        }
        return kind(**{name: value for name, value in values.items() if hasattr(kind, name)})  # type: ignore[no-any-return]

    def pixels(self, table: Any) -> list[Any]:
        """Where one of the tables of `places` is drawn."""
        return list(map(self.camera.pixel, table) if self.camera else (table * self.scale).tolist())

    def draw(self, surface: pygame.Surface, peer: rt.Peer) -> None:
        tables = list(places(peer.view))
        if found := spaces(peer.view):
            self.camera = self._follower.camera(found[0])
            for space in found:
                draw_space(surface, self.camera, space)
        else:
            reach = max((float((table / self.size).max()) for table in tables), default=0)
            self.scale = min(self.scale, 1 / reach) if reach > 1 else self.scale
        for table in tables:
            for at, place in enumerate(self.pixels(table)):
                pygame.draw.circle(
                    surface, COLOURS[at % 8] if len(table) <= 8 else DIM, place, max(2, 8 * self.scale)
                )

    def draw_exact(self, surface: pygame.Surface, world: Any) -> None:
        """For the overlay: the outlines and contacts of each space, where the state has them."""
        if self.camera:
            for space in spaces(world):
                for shape in space.shapes:
                    draw_shape(surface, self.camera, space, shape, "magenta")
                draw_contacts(surface, self.camera, space)

    def tone(self, effect: rt.Effect) -> Tone | None:
        return None

    def flash(self, surface: pygame.Surface, effect: rt.Effect, age: float) -> None:
        """Draw an effect, from age 0 when it happened to 1 when it is over."""
