"""Armies on screen. The selection is the player's own business, so it is not in the state."""

import random
from collections import deque
from typing import Any

import numpy as np
import pygame

import retick as rt
from retick.examples import armies
from retick.examples.armies import MAX_SELECTED, TILE, Move, Orders, Unit

from . import base
from .base import COLOURS, Controls, Tone, write

LIT = "#1f2836"  # the ground that is not in the fog


class Screen(base.Screen):
    keys = "drag to select, right-click to move"

    def __init__(self, game: rt.Game) -> None:
        super().__init__(game)
        self._selected = rt.IntArray()
        self._moves = deque[Move]()
        self._corner: tuple[int, int] | None = None

    def hosting(self) -> dict[str, Any]:
        if self.game is armies.walled:
            return {"max_prediction": 0}
        return {"max_prediction": 0, "settings": armies.rocky(random.getrandbits(32))}

    def _dragged(self, mouse: tuple[int, int]) -> pygame.Rect:
        (left, right), (top, bottom) = map(sorted, zip(self._corner or mouse, mouse, strict=True))
        return pygame.Rect(left - 2, top - 2, right - left + 4, bottom - top + 4)

    def pad(self, controls: Controls, world: armies.World, seat: int) -> Orders:
        for event in controls.events:
            if event.type == pygame.MOUSEBUTTONDOWN and event.button == pygame.BUTTON_LEFT:
                self._corner = event.pos
            elif event.type == pygame.MOUSEBUTTONUP and event.button == pygame.BUTTON_LEFT:
                area = self._dragged(event.pos)
                pos = world.units.col(Unit.pos)
                inside = (
                    (pos.x >= area.left)
                    & (pos.x <= area.right)
                    & (pos.y >= area.top)
                    & (pos.y <= area.bottom)
                )
                self._selected = world.units.handles[inside & (world.units.col(Unit.seat) == seat)]
                self._corner = None
            elif event.type == pygame.MOUSEBUTTONDOWN and event.button == pygame.BUTTON_RIGHT:
                handles = list(map(rt.Handle[Unit], self._selected))
                for start in range(
                    0, len(handles), MAX_SELECTED
                ):  # a large army goes as blocks, side by side
                    shift = rt.Vec2(0, (2 * start + MAX_SELECTED - len(handles)) * 66 // MAX_SELECTED)
                    to = rt.Vec2(*event.pos)
                    if len(handles) > MAX_SELECTED:
                        to += shift
                    self._moves.append(Move(units=tuple(handles[start : start + MAX_SELECTED]), to=to))
        return Orders(orders=(self._moves.popleft(),) if self._moves else ())

    def draw(self, surface: pygame.Surface, peer: rt.Peer[armies.World, Orders]) -> None:
        if self.game is armies.fogged and peer.seats:
            lit = armies.in_sight(peer.view, peer.seats).raw.reshape(armies.ROWS, armies.COLUMNS)
            for row, column in np.argwhere(lit).tolist():
                pygame.draw.rect(surface, LIT, (column * TILE, row * TILE, TILE, TILE))
        rocks = armies.WALLS.cells if self.game is armies.walled else peer.settings.rocks
        for row, column in np.argwhere(np.asarray(rocks)).tolist():
            pygame.draw.rect(surface, base.STONE, (column * TILE, row * TILE, TILE, TILE))
        units = peer.view.units
        seats = units.col(Unit.seat).raw
        colours = np.array([surface.map_rgb(pygame.Color(colour)) for colour in COLOURS])[seats]
        colours[units.locate(self._selected)[1].raw] = surface.map_rgb((255, 255, 255))
        x, y = units.col(Unit.pos).to_float().clip(0, np.subtract(self.size, 3)).astype(int).T
        pixels = pygame.surfarray.pixels2d(surface)
        for dx, dy in np.ndindex(3, 3):
            pixels[x + dx, y + dy] = colours
        del pixels  # which unlocks the surface
        if self._corner:
            pygame.draw.rect(surface, "white", self._dragged(pygame.mouse.get_pos()), 1)
        for seat, count in enumerate(np.bincount(seats).tolist()):
            write(
                surface,
                f"{count:,} (you)" if seat in peer.seats else f"{count:,}",
                28,
                COLOURS[seat],
                midtop=(300 + 120 * seat, 8),
            )

    def tone(self, effect: rt.Effect) -> Tone:
        return Tone(900, 500, 0.03)
