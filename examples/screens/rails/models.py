"""The things that are drawn, all made here from numbers."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from panda3d import core

from retick import Fixed, Vec3, geometry3
from retick.examples import rails
from retick.examples.levels import yard

Node: TypeAlias = Any  # a `core.NodePath`; Panda3D has no type hints
Colour: TypeAlias = tuple[float, float, float]

SEAT_COLOURS: tuple[Colour, ...] = (
    *((0.3, 0.85, 1.0), (1.0, 0.25, 0.2), (0.4, 1.0, 0.35), (1.0, 0.35, 0.85)),
    *((1.0, 0.9, 0.2), (0.65, 0.5, 1.0), (1.0, 0.6, 0.1), (1.0, 1.0, 1.0)),
)
SKY: Colour = 0.5, 0.68, 0.88
_PAINTS: dict[str, Colour] = {
    "ground": (0.5, 0.52, 0.55),
    "wall": (0.62, 0.6, 0.58),
    "deck": (0.42, 0.5, 0.6),
    "tower": (0.4, 0.5, 0.62),
    "pillar": (0.78, 0.76, 0.72),
    "way": (0.8, 0.62, 0.38),
    "crate": (0.62, 0.48, 0.34),
}
_TO_THE_SUN = Vec3(4, 8, 3).normalized()
_SHADOW_CELL = 0.5  # metres


def place(vector: Vec3) -> core.Point3:
    """Panda3D has z up and y ahead."""
    x, y, z = vector.to_float()
    return core.Point3(x, -z, y)


def _sheets(sheets: Sequence[Any]) -> Node:
    """A node of grids of vertices. Each vertex is a place, a colour and a place in the texture."""
    array = core.GeomVertexArrayFormat()
    for name, parts, meaning in (
        ("vertex", 3, "C_point"),
        ("color", 3, "C_color"),
        ("texcoord", 2, "C_texcoord"),
    ):
        array.add_column(name, parts, core.Geom.NT_float32, getattr(core.Geom, meaning))
    data = core.GeomVertexData("sheets", core.GeomVertexFormat.register_format(array), core.Geom.UH_static)
    rows = np.concatenate([sheet.reshape(-1, 8) for sheet in sheets]).astype(np.float32)
    data.modify_array_handle(0).set_data(rows.tobytes())
    triangles = core.GeomTriangles(core.Geom.UH_static)
    first = 0
    for sheet in sheets:
        high, wide = sheet.shape[:2]
        for row, column in itertools.product(range(high - 1), range(wide - 1)):
            at = first + row * wide + column
            triangles.add_vertices(at, at + 1, at + wide + 1)
            triangles.add_vertices(at, at + wide + 1, at + wide)
        first += high * wide
    geom = core.Geom(data)
    geom.add_primitive(triangles)
    node = core.GeomNode("sheets")
    node.add_geom(geom)
    path = core.NodePath(node)
    path.set_attrib(core.ColorAttrib.make_vertex())
    return path


def _sunlight(points: Any, normal: Vec3) -> Any:
    """How much of the sun reaches each point of a face. The game's own rays cast the shadows."""
    facing = float(normal.dot(_TO_THE_SUN))
    light = np.zeros(points.shape[:2])
    for at in np.ndindex(light.shape) if facing > 0 else ():
        start = Vec3(*map(Fixed.from_float, points[at])) + (normal + _TO_THE_SUN) / 16
        if geometry3.raycast(start, start + _TO_THE_SUN * 20, yard.MESH) is None:
            light[at] = facing
    padded = np.pad(light, 1, mode="edge")
    return (4 * light + padded[:-2, 1:-1] + padded[2:, 1:-1] + padded[1:-1, :-2] + padded[1:-1, 2:]) / 8


def _lit_face(face: yard.Face) -> Any:
    a, b, c, d = (np.array(corner.to_float()) for corner in face.corners)
    normal = (face.corners[2] - face.corners[0]).cross(face.corners[3] - face.corners[1]).normalized()
    across = np.linspace(0, 1, 2 + int(np.linalg.norm(b - a) / _SHADOW_CELL))[None, :, None]
    up = np.linspace(0, 1, 2 + int(np.linalg.norm(d - a) / _SHADOW_CELL))[:, None, None]
    points = (a + (b - a) * across) * (1 - up) + (d + (c - d) * across) * up
    x, y, z = normal.to_float()
    skylight = (0.56 + 0.1 * y + 0.06 * x) * np.array((0.92, 0.98, 1.12))
    colours = _PAINTS[face.paint] * (skylight + _sunlight(points, normal)[..., None] * (0.72, 0.64, 0.48))
    flat = np.delete(points, int(np.argmax(np.abs((x, y, z)))), axis=-1) / 2
    return np.concatenate((points[..., (0, 2, 1)] * (1, -1, 1), colours.clip(0, 1), flat), axis=-1)


def _panels() -> core.Texture:
    """Squares with dark joints, which show distance and speed."""
    shade = np.random.default_rng(1).integers(243, 256, (128, 128), np.uint8)
    shade[:64, :64] -= 12
    shade[64:, 64:] -= 12
    shade[::64] = shade[:, ::64] = 175
    texture = core.Texture()
    texture.setup_2d_texture(128, 128, core.Texture.T_unsigned_byte, core.Texture.F_luminance)
    texture.set_ram_image(shade.tobytes())
    texture.set_minfilter(core.SamplerState.FT_linear_mipmap_linear)
    return texture


def lathe(outline: Sequence[tuple[float, float]], colour: Colour = (1, 1, 1), sides: int = 16) -> Node:
    """An outline of radii and heights, turned about the upright axis. It is lighter toward its top."""
    radius, height = (np.array(column)[:, None] for column in zip(*outline, strict=True))
    angle = np.linspace(0, math.tau, sides + 1)[None, :]
    shade = np.linspace(0.6, 0.88, len(outline))[:, None] + 0.12 * np.sin(angle + 0.7)
    parts = radius * np.cos(angle), radius * np.sin(angle), height, *(shade * part for part in colour), 0, 0
    return _sheets([np.stack(np.broadcast_arrays(*parts), axis=-1)])


def level() -> Node:
    root = core.NodePath("level")
    faces = _sheets([_lit_face(face) for face in yard.FACES])
    faces.set_texture(_panels())
    faces.reparent_to(root)
    for radius, height, colour in ((1.0, 0.03, (0.2, 0.2, 0.25)), (0.8, 0.06, (0.3, 1.1, 1.1))):
        pad = lathe([(radius, 0), (radius, height), (0, height)], colour, 32)
        pad.set_pos(place(yard.JUMP_PAD))
        pad.reparent_to(root)
    return root


def gun(colour: Colour) -> Node:
    """It points along y. Its coils are a node of their own, which dims while it reloads."""
    root = core.NodePath("gun")
    outline = [(0, 0), (0.05, 0), (0.06, 0.25), (0.03, 0.3), (0.03, 0.75), (0, 0.75)]
    parts = root.attach_new_node("parts")
    parts.set_p(-90)
    lathe(outline, (0.3, 0.32, 0.36), 8).reparent_to(parts)
    coils = parts.attach_new_node("coils")
    for at in (0.36, 0.46, 0.56, 0.66):
        lathe([(0, at), (0.048, at), (0.048, at + 0.04), (0, at + 0.04)], colour).reparent_to(coils)
    return root


def soldier(colour: Colour) -> Node:
    """Just the capsule that a rail hits, with a visor and a gun that follow its pitch."""
    radius = float(rails.RADIUS)
    half = float(rails.HALF.y)
    angles = np.linspace(-math.pi / 2, math.pi / 2, 10)
    root = core.NodePath("soldier")
    outline = [(radius * math.cos(a), radius * math.sin(a) + math.copysign(half, a)) for a in angles]
    lathe(outline, colour).reparent_to(root)
    head = root.attach_new_node("head")
    head.set_z(half)
    visor = lathe([(0, -0.04), (0.3, -0.04), (0.3, 0.16), (0, 0.16)], (0.08, 0.08, 0.12))
    visor.set_y(0.14)
    visor.reparent_to(head)
    weapon = gun(colour)
    weapon.set_pos(0.42, 0.05, -0.3)
    weapon.reparent_to(head)
    return root


def rail(start: core.Point3, end: core.Point3, colour: Colour) -> Node:
    """A white core in a spiral, along the node's y."""
    length = (end - start).length()
    lines = core.LineSegs()
    lines.set_thickness(3)
    lines.draw_to(0, 0, 0)
    lines.draw_to(0, length, 0)
    lines.set_color(*colour, 1)
    lines.move_to(0, 0, 0)
    for along in np.arange(0, min(length, 50), 0.06):
        radius = min(along / 20, 0.1)
        lines.draw_to(radius * math.cos(along * 10), along, radius * math.sin(along * 10))
    node = core.NodePath(lines.create())
    node.set_pos(start)
    node.look_at(end)
    return node


def shards(colour: Colour) -> Node:
    """Splinters around a point. Scaling the node makes them fly."""
    root = core.NodePath("shards")
    for way in np.random.default_rng(2).normal(0, 0.3, (40, 3)):
        shard = lathe([(0, -0.05), (0.025, 0), (0, 0.05)], colour, 3)
        shard.set_pos_hpr(core.Point3(*way), core.Vec3(*way * 999))
        shard.reparent_to(root)
    root.flatten_strong()
    return root
