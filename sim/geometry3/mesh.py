"""`Mesh`: triangles that never move, and the building of the tree that finds them."""

from __future__ import annotations

from collections.abc import Iterable
from typing import final

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..errors import is_float
from ..numbers.arrays import FixedArray, IntArray, integers
from ..numbers.checked import Ints
from ..numbers.vec3 import Vec3, Vec3Array, vectors3
from ..subset import compiled_as, declared, refuse

MAX_COORDINATE = 1 << 60  # raw, as are the two below
MAX_SIZE = 1 << 30
MAX_MOVE = 1 << 31
MAX_TRIANGLES = 1 << 22

# The words of a mesh are its nodes and then its triangles. Node 1 is the root, and the halves of node n are
# 2n and 2n + 1. In the place of node 0 are the number of triangles and the depth of the leaves.
NODE_WORDS = 7  # the low corner, the high corner, and the axis along which the first half comes first
TRIANGLE_WORDS = 10  # three corners, and the number that the triangle was given


def _in_threes(name: str, values: NDArray[np.generic]) -> NDArray[np.generic]:
    if not values.size or (values.ndim == 1 and values.size % 3 == 0):
        return values.reshape(-1, 3)
    if values.ndim != 2 or values.shape[1] != 3:
        raise ValueError(f"a mesh needs its {name} in rows of three, and these have the shape {values.shape}")
    return values


def _raw_vertices(vertices: Vec3Array | Iterable[Vec3] | ArrayLike) -> Ints:
    if isinstance(vertices, list | tuple) and vertices and isinstance(vertices[0], Vec3):
        vertices = Vec3Array(vertices)
    if isinstance(vertices, Vec3Array):
        return np.stack([part.copy().raw.ravel() for part in (vertices.x, vertices.y, vertices.z)], axis=1)
    rows = _in_threes("vertices", np.asarray(vertices))
    numbers = FixedArray.from_float(rows) if is_float(rows) else FixedArray(rows.ravel().tolist())
    return numbers.raw.reshape(-1, 3)


def _corners(vertices: Ints, triangles: Ints) -> Ints:
    """The three corners of each triangle, which are checked against the limits."""
    if vertices.size and not -MAX_COORDINATE < vertices.min() <= vertices.max() < MAX_COORDINATE:
        raise OverflowError("the coordinates of a mesh must be within about ±1.7e13")
    wrong = np.flatnonzero(((triangles < 0) | (triangles >= len(vertices))).any(axis=1))
    if len(wrong):
        raise ValueError(
            f"triangle {wrong[0]} has the corners {triangles[wrong[0]].tolist()}, "
            f"but the mesh has {len(vertices):,} vertices, counted from 0"
        )
    corners: Ints = vertices[triangles.astype(np.intp)]
    large = np.flatnonzero((np.ptp(corners, axis=1) >= MAX_SIZE).any(axis=1))
    if len(large):
        raise ValueError(f"triangle {large[0]} is 16384 or more across; split it, or use a larger unit")
    return corners


def _starts(count: int, depth: int) -> NDArray[np.intp]:
    """The first triangle of each node at this depth."""
    return ((np.arange(1 << depth, dtype=np.int64) * count) >> depth).astype(np.intp)


def _tree(corners: Ints) -> Ints:
    """Each node is halved along its longest axis. Only ints and stable sorts decide how."""
    has_area = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]).any(axis=1)
    order = np.flatnonzero(has_area)
    count = len(order)
    leaf_depth = max((count - 1).bit_length() - 3, 0)  # so that a leaf holds at most eight triangles
    nodes = np.zeros((2 << leaf_depth, NODE_WORDS), np.int64)
    nodes[0, :2] = count, leaf_depth
    lows, highs = corners.min(axis=1), corners.max(axis=1)
    for depth in range(leaf_depth + 1 if count else 0):
        starts = _starts(count, depth)
        level = nodes[1 << depth : 2 << depth]
        level[:, :3] = np.minimum.reduceat(lows[order], starts)
        level[:, 3:6] = np.maximum.reduceat(highs[order], starts)
        centres = lows[order] + highs[order]
        level[:, 6] = (np.maximum.reduceat(centres, starts) - np.minimum.reduceat(centres, starts)).argmax(1)
        node = np.repeat(np.arange(len(starts)), np.diff(starts, append=count))
        order = order[np.lexsort((centres[np.arange(count), level[node, 6].astype(np.intp)], node))]
    triangles = np.column_stack((corners[order].reshape(-1, 9), order))
    return np.concatenate((nodes.ravel(), triangles.ravel()))


@final
@compiled_as(lambda vertices, triangles: refuse("make a Mesh once, outside the step"))
@declared(None, _words=IntArray)
class Mesh:
    """Triangles that never move, and are solid from both sides. Make it once, outside the step.

    `vertices` are `Vec3` values, or rows of three numbers; floats are rounded to the nearest step.
    `triangles` are rows of three indices into those. A triangle with no area is never hit.

    Examples:
        >>> floor = geometry3.Mesh([[-9, 0, -9], [-9, 0, 9], [9, 0, 0]], [[0, 1, 2]])
        >>> geometry3.raycast(Vec3(0, 3, 0), Vec3(0, -3, 0), floor).distance
        Fixed(3)
    """

    def __init__(
        self, vertices: Vec3Array | Iterable[Vec3] | ArrayLike, triangles: IntArray | ArrayLike
    ) -> None:
        rows = _in_threes("triangles", np.asarray(triangles))
        if len(rows) > MAX_TRIANGLES:
            raise ValueError(f"a mesh holds at most {MAX_TRIANGLES:,} triangles, not {len(rows):,}")
        if rows.size and is_float(rows):
            raise TypeError("a mesh takes its vertices first, and then its triangles as whole numbers")
        self._vertices = _raw_vertices(vertices)
        self._triangles = integers(rows) if rows.size else np.zeros((0, 3), np.int64)
        self._words = IntArray(_tree(_corners(self._vertices, self._triangles)))

    @property
    def vertices(self) -> Vec3Array:
        """A copy of the vertices."""
        return vectors3(*(FixedArray.from_raw(part.copy()) for part in self._vertices.T))

    @property
    def triangles(self) -> IntArray:
        """A copy of the triangles, each as a row of three indices."""
        return IntArray(self._triangles)

    def __repr__(self) -> str:
        return f"<Mesh of {len(self._triangles):,} triangles>"
