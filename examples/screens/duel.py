"""Duel on screen."""

import pygame

import retick as rt
from retick.examples import duel

from . import base
from .base import COLOURS, Controls, Tone, write


def rectangle(box: rt.Box[rt.Vec2]) -> pygame.FRect:
    assert isinstance(box.half, rt.Vec2)
    return pygame.FRect((box.pos - box.half).to_float(), (box.half * 2).to_float())


class Screen(base.Screen):
    size = 960, 560
    keys = "left and right run, up jumps, space punches"

    def pad(self, controls: Controls, world: duel.World, seat: int) -> duel.Pad:
        jump = controls.pressed(pygame.K_UP, pygame.K_w)
        punch = controls.pressed(pygame.K_SPACE)
        return duel.Pad(dx=controls.axes()[0], jump=jump, punch=punch)

    def draw(self, surface: pygame.Surface, peer: rt.Peer[duel.World, duel.Pad]) -> None:
        world = peer.view
        size = int(duel.LEVEL.size)
        for y, row in enumerate(duel.PLAN.split()):
            for x in (x for x, tile in enumerate(row) if tile == "#"):
                pygame.draw.rect(surface, base.STONE, (x * size, y * size, size - 1, size - 1))
        for seat, fighter in enumerate(world.fighters):
            colour = "white" if fighter.stun // 3 % 2 else COLOURS[seat]
            body = rectangle(rt.Box(fighter.pos, duel.BODY))
            pygame.draw.rect(surface, colour, body, border_radius=10)
            pygame.draw.circle(surface, base.PAPER, (body.centerx + 7 * fighter.facing, body.top + 14), 4)
            if fighter.punch > duel.PUNCH_LANDS - 6:
                pygame.draw.rect(surface, colour, rectangle(duel.fist_of(fighter)), border_radius=10)
            left = 70 + 500 * seat
            pygame.draw.rect(surface, base.STONE, (left, 24, 320, 18))
            pygame.draw.rect(surface, COLOURS[seat], (left, 24, 320 * fighter.health / duel.HEALTH, 18))
            write(surface, "you" if seat in peer.seats else "", colour=COLOURS[seat], topleft=(left, 48))
        write(surface, " : ".join(str(fighter.wins) for fighter in world.fighters), 44, center=(480, 34))
        if world.break_left:
            write(surface, "K.O.", 120, center=(480, 130))

    def tone(self, effect: rt.Effect) -> Tone:
        if isinstance(effect, duel.Struck):
            return Tone(300, 40, 0.8) if effect.knockout else Tone(180, 70, 0.15)
        return Tone(300, 620, 0.12)

    def flash(self, surface: pygame.Surface, effect: rt.Effect, age: float) -> None:
        if isinstance(effect, duel.Struck):
            pygame.draw.circle(
                surface, "white", effect.pos.to_float(), 10 + 45 * age, 1 + round(7 * (1 - age))
            )
