"""Arena on screen."""

import math
from typing import Any

import pygame

import retick as rt
from retick.examples import arena

from . import base
from .base import COLOURS, Controls, Tone, write


class Screen(base.Screen):
    keys = "W A S D move, the mouse aims, its left button fires, its right one the rail gun"
    players = 4

    def hosting(self) -> dict[str, Any]:
        return {"bots": True, "min_players": 1, "ready_up": True, "rematch": True}

    def profile(self, name: str) -> arena.Pilot:
        return arena.Pilot(name=name)

    def pad(self, controls: Controls, world: arena.World, seat: int) -> arena.Pad:
        dx, dy = controls.axes()
        x, y = world.ships[seat].pos.to_float()
        aim = round(math.atan2(controls.mouse[1] - y, controls.mouse[0] - x) / math.tau * 256) % 256
        fire = pygame.mouse.get_pressed()[0] or controls.keys[pygame.K_SPACE]
        return arena.Pad(dx=dx, dy=dy, aim=aim, fire=fire, rail=controls.clicked(pygame.BUTTON_RIGHT))

    def draw(self, surface: pygame.Surface, peer: rt.Peer[arena.World, arena.Pad]) -> None:
        world = peer.view
        bullets = world.bullets.col(arena.Bullet.pos).to_float().tolist()
        for place, seat in zip(bullets, world.bullets.col(arena.Bullet.seat), strict=True):
            pygame.draw.circle(surface, COLOURS[seat], place, 2)
        for place in world.enemies.col(arena.Enemy.pos).to_float().tolist():
            pygame.draw.circle(surface, "#c1121f", place, arena.ENEMY_RADIUS)
        ships = [(seat, ship) for seat, ship in enumerate(world.ships) if ship.here]
        for seat, ship in ships:
            centre = pygame.Vector2(ship.pos.to_float())
            turn = float(ship.aim)
            corners = [
                centre + pygame.Vector2(x, y).rotate_rad(turn) for x, y in ((17, 0), (-10, 11), (-10, -11))
            ]
            pygame.draw.polygon(surface, COLOURS[seat], corners, 2 if ship.safe // 6 % 2 else 0)
            if seat in peer.seats:
                pygame.draw.circle(surface, COLOURS[seat], centre, 24, 1 if ship.rail else 3)
        for rank, (seat, ship) in enumerate(sorted(ships, key=lambda entry: -entry[1].score)):
            write(
                surface,
                f"{peer.profiles[seat].name}  {ship.score}",
                26,
                COLOURS[seat],
                topright=(950, 10 + 24 * rank),
            )
        write(surface, str(math.ceil(world.frames_left / self.game.fps)), 44, midtop=(480, 8))

    def tone(self, effect: rt.Effect) -> Tone:
        if isinstance(effect, arena.Burst):
            return Tone(260, 40, 0.5) if effect.ship else Tone(140, 60, 0.08)
        return Tone(1500, 200, 0.25)

    def flash(self, surface: pygame.Surface, effect: rt.Effect, age: float) -> None:
        width = 1 + round(4 * (1 - age))
        if isinstance(effect, arena.Beam):
            pygame.draw.line(surface, "white", effect.start.to_float(), effect.end.to_float(), width)
        elif isinstance(effect, arena.Burst):
            pygame.draw.circle(
                surface, "#ffba08", effect.pos.to_float(), 8 + (70 if effect.ship else 16) * age, width
            )
