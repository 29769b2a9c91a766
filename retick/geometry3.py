"""Shapes and meshes in three dimensions, with rays, casts and overlaps."""

from .sim.geometry3.mesh import Mesh
from .sim.geometry3.queries import Hit, cast, overlapping, overlaps, raycast, separation
from .sim.geometry3.shapes import Box, Capsule, Sphere

__all__ = [  # noqa: RUF022
    "Sphere", "Capsule", "Box", "Mesh", "Hit", "raycast", "cast", "overlaps", "overlapping", "separation",
]  # fmt: skip
