"""The last guard against tunnelling: the core of a shape never crosses a wall, or a body that it met.

The narrow phase sees what a body will meet at the velocity that it begins the step with. This catches one
that was struck or set spinning during the step, or that something heavy is squeezing through a wall.
"""

from __future__ import annotations

from ..storage.places import row_at
from ..subset import never_inlined
from .broad_phase import new_colliders
from .colliders import Bounds, Collider, hull_in_world, may_meet, overlap
from .fine import ONE, mul, rotation, turned
from .gaps import MISS, TOUCH, sweep
from .hulls import round_hull
from .limits import MARGIN
from .poses import in_world
from .rows import Kind
from .scene import Meeting, Scene
from .state import SpaceState

TRUSTED = True

_SLIDES = 2  # along as many walls; at the next one the body stops


@never_inlined
def _guard(space: SpaceState, scene: Scene, collider: Collider, walls: list[Collider]) -> None:
    solid = collider.solid
    inner = row_at(space.shapes, collider.place).inner
    shift = scene.clock.shift
    x, y = in_world(solid.pose, inner.x << shift, inner.y << shift)
    core = round_hull(x, y, inner.core << shift >> 1)
    cos, sin = rotation(solid.turn)
    swing_x, swing_y = turned(x - solid.x, y - solid.y, cos - ONE, sin)
    for slide in range(_SLIDES + 1):
        dx, dy = solid.dx + swing_x, solid.dy + swing_y
        left = x + min(dx, 0) - core.radius
        low = y + min(dy, 0) - core.radius
        path = Bounds(left, low, left + abs(dx) + 2 * core.radius, low + abs(dy) + 2 * core.radius)
        first = MISS
        back_x = 0
        back_y = 0
        for wall in walls:
            if not overlap(path, wall.bounds) or not may_meet(wall, collider, scene.exemptions):
                continue
            own_x, own_y = dx - wall.solid.dx, dy - wall.solid.dy
            fraction, found = sweep(hull_in_world(space, wall, scene.clock), core, own_x, own_y)
            if fraction >= first:
                continue
            rest_x, rest_y = mul(own_x, ONE - fraction), mul(own_y, ONE - fraction)
            depth = -mul(rest_x, found.nx) - mul(rest_y, found.ny)
            if depth > TOUCH:
                first = fraction
                back_x = mul(found.nx, depth) if slide < _SLIDES else -rest_x
                back_y = mul(found.ny, depth) if slide < _SLIDES else -rest_y
        if first == MISS:
            return
        solid.dx += back_x
        solid.dy += back_y


def _core(space: SpaceState, scene: Scene, collider: Collider) -> int:
    return row_at(space.shapes, collider.place).inner.core << scene.clock.shift


def _guard_pair(space: SpaceState, scene: Scene, a: Collider, b: Collider) -> None:
    """The heavier of two dynamic bodies is the wall. One that turns much is not where its hull says."""
    light, heavy = (a, b) if a.solid.mass < b.solid.mass else (b, a)
    moved = abs(a.solid.dx - b.solid.dx) + abs(a.solid.dy - b.solid.dy)
    if moved > MARGIN and moved > _core(space, scene, light) and heavy.sway < moved // 4:
        walls = new_colliders()
        walls.append(heavy)
        _guard(space, scene, light, walls)


@never_inlined
def keep_from_tunnelling(space: SpaceState, scene: Scene, meetings: list[Meeting]) -> None:
    for meeting in meetings:
        if meeting.a.solid.mass and meeting.b.solid.mass:
            _guard_pair(space, scene, meeting.a, meeting.b)
    walls = new_colliders()
    suspects = new_colliders()
    for collider in scene.colliders:
        solid = collider.solid
        if collider.sensor:
            continue
        if solid.kind != Kind.DYNAMIC:
            walls.append(collider)
        elif solid.active:
            core = _core(space, scene, collider)
            if solid.pressed or 4 * (abs(solid.dx) + abs(solid.dy) + collider.sway) > core:
                suspects.append(collider)
    for collider in suspects:
        _guard(space, scene, collider, walls)
