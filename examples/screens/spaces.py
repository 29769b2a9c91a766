"""Drawing any `physics.Space`: its shapes, its joints and its contacts."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

import pygame
from pygame import FRect, Vector2

import retick as rt
from retick import physics

_KINDS = {physics.Kind.STATIC: "#8d99ae", physics.Kind.KINEMATIC: "#b388eb", physics.Kind.DYNAMIC: "#4cc9f0"}
_ASLEEP = "#52708a"
_SENSOR = "#80ed99"
_JOINT = "#fee440"
_CONTACT = "#ff595e"
_NORMAL_PIXELS = 12
_LEAST_VIEW_METRES = 12
_FARTHEST_PIXELS = 30_000  # pygame fills a shape row by row, also far off the surface


@dataclass
class Camera:
    """Shows `area` of the world as large as it fits, in the middle of a surface of `size`."""

    area: FRect
    size: tuple[int, int]
    y_up: bool

    @property
    def scale(self) -> float:
        return min(self.size[0] / self.area.width, self.size[1] / self.area.height)

    def pixel(self, point: rt.Vec2 | Iterable[float]) -> Vector2:
        x, y = (Vector2(*map(float, point)) - self.area.center) * self.scale
        x, y = (pygame.math.clamp(part, -_FARTHEST_PIXELS, _FARTHEST_PIXELS) for part in (x, y))
        return Vector2(self.size[0] / 2 + x, self.size[1] / 2 + (-y if self.y_up else y))


def _bounds(space: physics.Space, shape: physics.Shape) -> FRect:
    xs, ys = zip(*(corner.to_float() for corner in space.corners(shape)), strict=True)
    across = 2 * float(shape.radius) + space.unit / 100  # pygame takes a flat rectangle for an empty one
    return FRect(min(xs), min(ys), max(xs) - min(xs), max(ys) - min(ys)).inflate(across, across)


class Follower:
    """A camera that widens to keep what moves in sight, but not what has fallen off the level."""

    def __init__(self, size: tuple[int, int]) -> None:
        self._size = size
        self._seen: FRect | None = None
        self._range: FRect | None = None  # a body outside this has fallen off the level

    def camera(self, space: physics.Space) -> Camera:
        still: list[FRect] = []
        moving: list[FRect] = []
        for shape in space.shapes:
            if body := space.get(shape.body):
                (still if body.kind == physics.Kind.STATIC else moving).append(_bounds(space, shape))
        least = _LEAST_VIEW_METRES * space.unit
        level = still[0].unionall(still) if still else None
        if self._range:
            moving = [box for box in moving if self._range.colliderect(box)]
        elif level:
            self._range = level.unionall(moving).inflate(least, 2 * least)
        if moving:
            self._seen = (self._seen or moving[0]).unionall(moving)
        area = self._seen or level or FRect(0, 0, least, least)
        area = area.inflate(max(least - area.width, 0), max(least / 2 - area.height, 0))
        if level:  # a small level is shown whole, and of a vast floor only what is near
            area = area.union(level.clip(area.inflate(2 * area.width, 2 * area.width)) or area)
        return Camera(area.scale_by(1.08), self._size, space.gravity.y < 0)


def draw_shape(
    surface: pygame.Surface,
    camera: Camera,
    space: physics.Space,
    shape: physics.Shape,
    line: str,
    fill: str | pygame.Color | None = None,
) -> None:
    """A polygon, a segment, a capsule, or a circle with a spoke that shows how it turns."""
    points = [camera.pixel(corner) for corner in space.corners(shape)]
    radius = min(float(shape.radius) * camera.scale, _FARTHEST_PIXELS)
    if radius:
        start, end = points[0], points[-1]
        way = (end - start).normalize() * radius if end != start else Vector2(radius, 0)
        turns = range(-90, 91, 30 if radius < 8 else 10)
        points = [end + way.rotate(turn) for turn in turns] + [start - way.rotate(turn) for turn in turns]
    if len(points) == 2:
        pygame.draw.line(surface, line, points[0], points[1], 1 if shape.one_way else 3)
    elif points:
        if fill:
            pygame.draw.polygon(surface, fill, points)
        pygame.draw.aalines(surface, line, True, points)
    if radius and start == end and (body := space.get(shape.body)):
        spoke = Vector2(radius, 0).rotate_rad(float(-body.angle if camera.y_up else body.angle))
        pygame.draw.aaline(surface, line, start, start + spoke)


def draw_contacts(surface: pygame.Surface, camera: Camera, space: physics.Space) -> None:
    """Each joint as a line between its anchors, and each contact as a dot with its normal."""
    for joint in space.joints:
        if space.get(joint.a) and space.get(joint.b):
            ends = [camera.pixel(anchor) for anchor in space.anchors(joint)]
            pygame.draw.aaline(surface, _JOINT, ends[0], ends[1])
            for end in ends:
                pygame.draw.circle(surface, _JOINT, end, 3, 1)
    for touch in space.touches:
        if not touch.sensor:
            point = camera.pixel(touch.point)
            x, y = touch.normal.to_float()
            pygame.draw.circle(surface, _CONTACT, point, 3)
            pygame.draw.aaline(
                surface, _CONTACT, point, point + Vector2(x, -y if camera.y_up else y) * _NORMAL_PIXELS
            )


def _colour(body: physics.Body) -> str:
    return _ASLEEP if body.asleep and body.kind == physics.Kind.DYNAMIC else _KINDS[body.kind]


def draw_space(surface: pygame.Surface, camera: Camera, space: physics.Space) -> None:
    """Every shape in the colour of its body's kind, dimmed while it sleeps. A sensor is an outline."""
    for shape in space.shapes:
        if body := space.get(shape.body):
            line = _SENSOR if shape.sensor else _colour(body)
            fill = None if shape.sensor else pygame.Color(line).lerp("black", 0.65)
            draw_shape(surface, camera, space, shape, line, fill)
    draw_contacts(surface, camera, space)
