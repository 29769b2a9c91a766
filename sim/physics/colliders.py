"""`Collider`: a shape for the length of one step, and the rules for which two may meet."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from ..storage.places import row_at
from .fine import ONE, mul
from .hulls import SOLID, Hull
from .limits import MARGIN, NOT_DYNAMIC
from .poses import extent, placed_hull
from .rows import Kind, Shape
from .solids import Clock, Solid
from .state import SpaceState

TRUSTED = True


class Bounds(NamedTuple):
    left: int
    low: int
    right: int
    high: int


class Exemption(NamedTuple):
    """A joint keeps a body from colliding with the one in this place. `next` is the body's next such."""

    place: int
    next: int


@dataclass(slots=True)
class Collider:
    solid: Solid
    place: int  # of its row
    bounds: Bounds  # of all that it may reach in this step
    sway: int  # how far the body's spin may move its surface
    layer: int
    mask: int
    sensor: bool
    is_segment: bool
    hull: Hull  # without corners until `hull_in_world` is asked
    first_earlier: int = -1  # of its contacts as the second shape, on the last step and on this one
    first_meeting: int = -1


def load_collider(shape: Shape, place: int, solid: Solid, clock: Clock, no_hull: Hull) -> Collider:
    is_segment = shape.inner.form != SOLID
    if is_segment and solid.kind == Kind.DYNAMIC:
        raise ValueError(f"the body {shape.body}: {NOT_DYNAMIC}")
    x, y, half_x, half_y = extent(shape, solid.pose, clock.shift)
    dx = dy = sway = 0
    if solid.active:
        dx, dy = mul(solid.vx, clock.frame_time), mul(solid.vy, clock.frame_time)
        arm = abs(x - solid.x) + abs(y - solid.y) + ((shape.inner.half_x + shape.inner.half_y) << clock.shift)
        sway = mul(arm, min(mul(abs(solid.spin), clock.frame_time), ONE))
    half_x += sway + MARGIN // 2
    half_y += sway + MARGIN // 2
    bounds = Bounds(
        x - half_x + min(dx, 0), y - half_y + min(dy, 0), x + half_x + max(dx, 0), y + half_y + max(dy, 0)
    )
    return Collider(solid, place, bounds, sway, shape.layer, shape.mask, shape.sensor, is_segment, no_hull)


def hull_in_world(space: SpaceState, collider: Collider, clock: Clock) -> Hull:
    """Where the step began. Most shapes of a level and of a sleeping pile never need theirs."""
    if len(collider.hull.corners) == 0:
        collider.hull = placed_hull(row_at(space.shapes, collider.place), collider.solid.pose, clock.shift)
    return collider.hull


def overlap(a: Bounds, b: Bounds) -> bool:
    return ((b.right - a.left) | (a.right - b.left) | (b.high - a.low) | (a.high - b.low)) >= 0


def may_meet(a: Collider, b: Collider, exemptions: list[Exemption]) -> bool:
    first, second = a.solid, b.solid
    if first.place == second.place or a.layer & b.mask == 0 or b.layer & a.mask == 0:
        return False
    if a.sensor or b.sensor:
        both_static = first.kind == Kind.STATIC and second.kind == Kind.STATIC
        return a.sensor != b.sensor and not both_static and not (a.is_segment and b.is_segment)
    at = first.first_joint
    while at >= 0:
        if exemptions[at].place == second.place:
            return False
        at = exemptions[at].next
    return first.kind == Kind.DYNAMIC or second.kind == Kind.DYNAMIC
