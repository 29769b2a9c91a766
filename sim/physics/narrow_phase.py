"""From pairs whose bounds overlap to meetings with manifolds.

A pair that is apart but closing fast gets the manifold of the moment at which it will meet. The solver
then lets it close just the gap that it has now, so fast bodies do not pass through each other.
"""

from __future__ import annotations

from ..storage.places import row_at
from ..subset import never_inlined
from .colliders import Collider, hull_in_world, may_meet
from .fine import ONE, mul
from .gaps import gap, sweep
from .hulls import ONE_WAY
from .limits import MARGIN, SLOP
from .manifolds import apart, manifold, single
from .scene import Meeting, Scene
from .state import Phase, SpaceState

TRUSTED = True


def new_meetings() -> list[Meeting]:
    """An empty list. Compiled, lists from one place have one type, and share their code."""
    return []


def whole_of(space: SpaceState, collider: Collider) -> int:
    return int(row_at(space.shapes, collider.place).inner.whole)


def _recall(space: SpaceState, scene: Scene, a: Collider, b: Collider) -> tuple[int, int]:
    """A meeting's `row` and `leader`."""
    row = leader = -1
    at = b.first_earlier
    whole = whole_of(space, a)
    while at >= 0:
        earlier = scene.earlier[at]
        contact = space.contacts[earlier.row]
        if earlier.holds and contact.whole_a == whole:
            if earlier.a == a.place:
                row = earlier.row
            if contact.phase != Phase.QUIET:
                leader = at
        at = earlier.next
    return row, leader


def _meet(space: SpaceState, scene: Scene, a: Collider, b: Collider, meetings: list[Meeting]) -> None:
    clock = scene.clock
    hull_a, hull_b = hull_in_world(space, a, clock), hull_in_world(space, b, clock)
    margin = MARGIN + a.sway + b.sway
    lead_x = lead_y = 0
    found = manifold(hull_a, hull_b, 0, 0, margin)
    if found.points == 0:
        dx = mul(b.solid.vx - a.solid.vx, clock.frame_time)
        dy = mul(b.solid.vy - a.solid.vy, clock.frame_time)
        if abs(dx) + abs(dy) <= MARGIN:
            return
        fraction, _ = sweep(hull_a, hull_b, dx, dy)
        if fraction > ONE:
            return
        lead_x, lead_y = mul(dx, fraction), mul(dy, fraction)
        found = manifold(hull_a, hull_b, lead_x, lead_y, margin)
        if found.points == 0:
            return
    row, leader = _recall(space, scene, a, b)
    is_passing = hull_a.form == ONE_WAY and leader < 0 and min(found.first.gap, found.second.gap) < -MARGIN
    if not is_passing:
        meetings.append(Meeting(a, b, found, lead_x, lead_y, row, leader))


@never_inlined
def find_meetings(
    space: SpaceState, scene: Scene, pairs: list[tuple[int, int]]
) -> tuple[list[Meeting], list[Meeting]]:
    """Those of solid shapes, and those with a sensor, which `sense` looks at once the bodies have moved."""
    solid = new_meetings()
    sensed = new_meetings()
    for first, second in pairs:
        a, b = scene.colliders[min(first, second)], scene.colliders[max(first, second)]
        if b.is_segment:
            a, b = b, a
        if not may_meet(a, b, scene.exemptions):
            continue
        if a.sensor or b.sensor:
            row, leader = _recall(space, scene, a, b)
            sensed.append(Meeting(a, b, apart(), 0, 0, row, leader))
        else:
            _meet(space, scene, a, b, solid)
    return solid, sensed


@never_inlined
def sense(space: SpaceState, scene: Scene, meeting: Meeting) -> None:
    """A sensor touches what overlaps it after the step, and what has passed right through it."""
    a, b = meeting.a.solid, meeting.b.solid
    hull_a, hull_b = (
        hull_in_world(space, meeting.a, scene.clock),
        hull_in_world(space, meeting.b, scene.clock),
    )
    dx, dy = b.dx - a.dx, b.dy - a.dy
    found = gap(hull_a, hull_b, dx, dy)
    meeting.touches = found.distance < 0
    if not meeting.touches and meeting.leader < 0 and abs(dx) + abs(dy) > SLOP:
        fraction, found = sweep(hull_a, hull_b, dx, dy)
        meeting.touches = (
            fraction <= ONE and mul(-mul(found.nx, dx) - mul(found.ny, dy), ONE - fraction) > SLOP
        )
    meeting.manifold = single(found)
    meeting.speed = max(mul(found.nx, a.vx - b.vx) + mul(found.ny, a.vy - b.vy), 0)
