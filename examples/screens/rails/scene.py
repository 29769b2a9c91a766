"""The 3D picture: the level, the soldiers, the camera, and the effects that fade."""

from __future__ import annotations

import math
from typing import NamedTuple

from panda3d import core

import retick as rt
from retick.examples import rails

from . import models
from .models import SEAT_COLOURS, Node, place

_FADE_S = 0.8
_TOO_NEAR = 0.9  # metres
_STAIRS_S = 0.06  # how long the eye lags behind a stair


class Flash(NamedTuple):
    node: Node
    began_s: float
    growth: tuple[float, float, float]


class Scene:
    def __init__(self, root: Node, camera: Node) -> None:
        self._root = root
        self._camera = camera
        self._flashes: dict[int, Flash] = {}  # by the id of the effect
        self._soldiers = [models.soldier(colour) for colour in SEAT_COLOURS]
        self._shards = [models.shards(colour) for colour in SEAT_COLOURS]
        self._guns = [models.gun(colour) for colour in SEAT_COLOURS]
        self._drawn_s = 0.0
        for soldier, gun in zip(self._soldiers, self._guns, strict=True):
            soldier.reparent_to(root)
            soldier.set_transparency(True)
            gun.reparent_to(camera)
            gun.set_scale(0.3)  # small and near, so that it never reaches into a wall

    def start(self, event: rt.Started, began_s: float) -> None:
        effect = event.effect
        if isinstance(effect, rails.Fired):
            start, end = place(effect.start), place(effect.end)
            ahead = (end - start).normalized()
            muzzle = start + ahead * 0.6 + ahead.cross((0, 0, 1)) * 0.2 - core.Vec3(0, 0, 0.17)
            flash = Flash(models.rail(muzzle, end, SEAT_COLOURS[effect.seat]), began_s, (1.5, 0, 1.5))
            flash.node.reparent_to(self._root)
        elif isinstance(effect, rails.Fragged) and not self._blocks_the_view(effect.pos):
            flash = Flash(self._shards[effect.seat].copy_to(self._root), began_s, (4, 4, 4))
            flash.node.set_pos(place(effect.pos))
        else:
            return
        flash.node.set_transparency(True)
        self._flashes[event.id] = flash

    def _blocks_the_view(self, pos: rt.Vec3) -> bool:
        """Soldiers pass through each other, and so through the camera."""
        return bool((place(pos) - self._camera.get_pos()).length() < _TOO_NEAR)

    def cancel(self, effect_id: int) -> None:
        if flash := self._flashes.pop(effect_id, None):
            flash.node.remove_node()

    def draw(self, world: rails.World | None, eyes_of: int | None, now_s: float) -> None:
        """Place all that moves. The soldier whose eyes the camera has is drawn only as a gun."""
        soldiers = list(world.soldiers) if world else []
        for seat, (node, gun) in enumerate(zip(self._soldiers, self._guns, strict=True)):
            node.hide()
            gun.hide()
            if seat >= len(soldiers) or not soldiers[seat].alive:
                continue
            soldier = soldiers[seat]
            if seat == eyes_of:
                self._draw_gun(gun, soldier, now_s)
                continue
            if self._blocks_the_view(soldier.pos):
                continue
            node.show()
            node.set_pos(place(soldier.pos))
            node.set_h(math.degrees(soldier.yaw))
            node.find("head").set_p(math.degrees(soldier.pitch) / 2)
            node.set_alpha_scale(0.4 if soldier.safe else 1)
        for effect_id, (node, began_s, growth) in list(self._flashes.items()):
            age = max(now_s - began_s, 0) / _FADE_S
            node.set_alpha_scale(max(1 - age, 0))
            node.set_scale(*(1 + part * math.sqrt(age) for part in growth))
            if age >= 1:
                self.cancel(effect_id)

    def _draw_gun(self, gun: Node, soldier: rails.Soldier, now_s: float) -> None:
        spent = soldier.reload / rails.RELOAD_FRAMES
        sway = 0.004 * float(soldier.vel.length() / rails.SPEED) * soldier.grounded
        gun.show()
        gun.set_pos(
            0.13 + sway * math.sin(7 * now_s), 0.15 - 0.06 * spent**4, -0.12 + sway * math.cos(14 * now_s) / 2
        )
        glow = 0.55 - 0.4 * spent if spent else 1
        gun.find("**/coils").set_color_scale(glow, glow, glow, 1)

    def look_from(self, soldier: rails.Soldier, yaw: float, pitch: float, now_s: float) -> None:
        eye = place(soldier.pos + rails.EYE)
        lag = self._camera.get_z() - eye.z
        if soldier.grounded and abs(lag) < 0.6:
            eye.z += lag * math.exp((self._drawn_s - now_s) / _STAIRS_S)
        self._drawn_s = now_s
        self._camera.set_pos_hpr(eye, (math.degrees(yaw), math.degrees(pitch), 0))

    def look_at(self, soldier: rails.Soldier, other: rails.Soldier) -> None:
        """From where a soldier fell, toward the one who shot it."""
        self._camera.set_pos(place(soldier.pos + rails.EYE))
        if other.pos != soldier.pos:
            self._camera.look_at(place(other.pos))

    def circle(self, now_s: float) -> None:
        self._camera.set_pos(15 * math.sin(now_s / 10), -15 * math.cos(now_s / 10), 10)
        self._camera.look_at(0, 0, 2)
