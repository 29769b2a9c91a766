"""Carball on screen."""

import math
from typing import Any

import pygame
from pygame import Vector2

import retick as rt
from retick import physics
from retick.examples import carball
from retick.examples.carball import GOAL_DEPTH, GOAL_HEIGHT, GOAL_LINE, Car, World, body_of

from . import base
from .base import COLOURS, DIM, INK, PAPER, STONE, Controls, Tone, write
from .spaces import Camera, draw_shape

TEAMS = "Blue", "Orange"
SKY = "#1b2433"
CRATE = "#b08968"
FLAME = "#ffba08"


def _shade(colour: str, amount: float) -> pygame.Color:
    return pygame.Color(colour).lerp(SKY, amount)


class Screen(base.Screen):
    camera: Camera
    keys = "A and D drive, space jumps (twice), shift boosts, W and S tilt in the air"

    def __init__(self, game: rt.Game) -> None:
        super().__init__(game)
        self.camera = Camera(pygame.FRect(-20.5, -2, 41, 25.6), self.size, y_up=True)

    def hosting(self) -> dict[str, Any]:
        return {"bots": True, "min_players": 1, "ready_up": True, "rematch": True}

    def pad(self, controls: Controls, world: World, seat: int) -> carball.Pad:
        dx, dy = controls.axes()
        boost = controls.keys[pygame.K_LSHIFT] or controls.keys[pygame.K_RSHIFT]
        return carball.Pad(dx=dx, tilt=-dy, boost=boost, jump=controls.pressed(pygame.K_SPACE))

    def draw(self, surface: pygame.Surface, peer: rt.Peer[World, carball.Pad]) -> None:
        world = peer.view
        self._draw_pitch(surface, body_of(world, world.ball))
        colours: dict[int, tuple[str, str | pygame.Color]] = {world.ball: (DIM, INK)}
        colours |= {crate: (CRATE, _shade(CRATE, 0.5)) for crate in world.crates}
        for seat, car in enumerate(world.cars):
            self._draw_flame(surface, body_of(world, car.body), car, peer.frame)
            colours[car.body] = INK, _shade(COLOURS[seat % 2], 0.3 * (seat // 2))
            colours[car.left.body] = colours[car.right.body] = INK, PAPER
        for shape in world.space.shapes:
            if shape.body in colours:
                draw_shape(surface, self.camera, world.space, shape, *colours[shape.body])
        for seat, car in enumerate(world.cars):
            self._draw_driver(surface, body_of(world, car.body), car, seat in peer.seats)
        self._draw_score(surface, world)

    def _draw_pitch(self, surface: pygame.Surface, ball: physics.Body) -> None:
        pixel = self.camera.pixel
        outline = carball.outline()
        pygame.draw.polygon(surface, SKY, [pixel(point) for point in outline])
        for team, side in enumerate((-1, 1)):
            front, back = side * GOAL_LINE, side * (GOAL_LINE + GOAL_DEPTH)
            net = [pixel(p) for p in ((front, 0), (back, 0), (back, GOAL_HEIGHT - 1), (front, GOAL_HEIGHT))]
            pygame.draw.polygon(surface, _shade(COLOURS[team], 0.75), net)
            pygame.draw.line(surface, COLOURS[team], net[0], net[3], 2)
        pygame.draw.line(surface, STONE, pixel((0, 0)), pixel((0, carball.ROOF)))
        pygame.draw.lines(surface, DIM, True, [pixel(point) for point in outline], 3)
        shadow = pygame.FRect(0, 0, max(56 - 2 * float(ball.pos.y), 16), 5)
        pygame.draw.ellipse(surface, DIM, shadow.move_to(midtop=pixel(ball.pos.with_y(0)) + Vector2(0, 5)))

    def _on_car(self, hull: physics.Body, car: Car, *points: tuple[float, float]) -> list[Vector2]:
        """The pixels of points whose x runs toward a car's nose."""
        centre = Vector2(hull.pos.to_float())
        angle = float(hull.angle)
        return [self.camera.pixel(centre + Vector2(x * car.facing, y).rotate_rad(angle)) for x, y in points]

    def _draw_flame(self, surface: pygame.Surface, hull: physics.Body, car: Car, frame: int) -> None:
        if car.boosting:
            for colour, reach, width in ((COLOURS[6], 3.4, 0.32), (FLAME, 2.6, 0.2)):
                tip = -reach - frame % 3 * 0.25, 0
                pygame.draw.polygon(
                    surface, colour, self._on_car(hull, car, (-1.3, width), tip, (-1.3, -width))
                )

    def _draw_driver(self, surface: pygame.Surface, hull: physics.Body, car: Car, is_ours: bool) -> None:
        """The windscreen shows which way a car faces, and the bar over our own shows its fuel."""
        window = self._on_car(hull, car, (-0.2, 0.48), (0.4, 0.48), (0.9, 0.18), (-0.2, 0.18))
        pygame.draw.polygon(surface, PAPER, window)
        if is_ours:
            bar = pygame.FRect(0, 0, 44, 5).move_to(center=self.camera.pixel(hull.pos) - Vector2(0, 36))
            pygame.draw.rect(surface, STONE, bar)
            pygame.draw.rect(surface, FLAME, bar.move_to(width=bar.width * car.fuel / carball.FULL_TANK))

    def _draw_score(self, surface: pygame.Surface, world: World) -> None:
        minutes, seconds = divmod(math.ceil(world.frames_left / self.game.fps), 60)
        write(surface, f"{minutes}:{seconds:02}", 40, center=(480, 52))
        for team, x in enumerate((380, 580)):
            write(surface, str(world.scores[team]), 76, COLOURS[team], center=(x, 52))
        if not world.frames_left:
            lead = world.scores[0] - world.scores[1]
            text, colour = (f"{TEAMS[lead < 0]} wins", COLOURS[lead < 0]) if lead else ("A draw", INK)
            write(surface, text, 56, colour, center=(480, 112))
        elif world.countdown:
            write(
                surface,
                str(math.ceil(3 * world.countdown / carball.COUNTDOWN_FRAMES)),
                120,
                center=(480, 240),
            )
        elif world.cheering:
            team = world.scorer
            write(surface, f"{TEAMS[team]} scores!", 90, COLOURS[team], center=(480, 240))

    def tone(self, effect: rt.Effect) -> Tone:
        if isinstance(effect, carball.Knock):
            return Tone(110 + 12 * int(effect.speed), 70, 0.07)
        return Tone(330, 990, 0.6)

    def flash(self, surface: pygame.Surface, effect: rt.Effect, age: float) -> None:
        width = 1 + round(5 * (1 - age))
        if isinstance(effect, carball.Knock):
            pygame.draw.circle(
                surface, INK, self.camera.pixel(effect.pos), 4 + age * 2 * float(effect.speed), 1
            )
        elif isinstance(effect, carball.Goal):
            pygame.draw.circle(
                surface, COLOURS[effect.team], self.camera.pixel(effect.pos), 30 + 260 * age, width
            )
