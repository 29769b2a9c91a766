"""Sleep. Bodies that touch or are joined form an island, which falls asleep and wakes as one."""

from __future__ import annotations

from ..storage.places import place_of, row_at
from ..subset import never_inlined
from .fine import mul
from .rows import Kind
from .scene import Meeting, Scene
from .solids import Clock, Solid
from .state import SpaceState

TRUSTED = True


def disturb(scene: Scene, solid: Solid) -> None:
    """Have a body's island woken, if it is asleep."""
    if solid.island != 0:
        scene.woken.append(solid.island)


def _spread(scene: Scene, a: Solid, b: Solid) -> None:
    if a.active != b.active:
        disturb(scene, b if a.active else a)


@never_inlined
def disturb_neighbours(space: SpaceState, scene: Scene) -> None:
    """What rested on a body that has moved or gone, and what is joined to one that has moved."""
    for earlier in scene.earlier:
        contact = space.contacts[earlier.row]
        if contact.sensor and earlier.a >= 0 and earlier.b >= 0 and not earlier.holds:
            disturb(scene, scene.colliders[earlier.a].solid)
            disturb(scene, scene.colliders[earlier.b].solid)
        elif contact.sensor:
            continue
        elif earlier.holds:
            _spread(scene, scene.colliders[earlier.a].solid, scene.colliders[earlier.b].solid)
        else:
            for handle in (contact.a, contact.b):
                place = place_of(space.bodies, handle)
                if place >= 0:
                    disturb(scene, scene.solids[place])
    for a, b in scene.joined:
        _spread(scene, scene.solids[a], scene.solids[b])


@never_inlined
def disturb_touched(scene: Scene, meetings: list[Meeting]) -> None:
    for meeting in meetings:
        _spread(scene, meeting.a.solid, meeting.b.solid)


@never_inlined
def wake(scene: Scene) -> bool:
    """Wake the islands that were disturbed. Returns whether there were any."""
    if len(scene.woken) == 0:
        return False
    islands = set(scene.woken)
    for solid in scene.solids:
        if solid.island in islands:
            solid.island = 0
            solid.active = True
    scene.woken.clear()
    return True


def _root(parents: list[int], place: int) -> int:
    while parents[place] != place:
        parents[place] = parents[parents[place]]
        place = parents[place]
    return place


def _connect(parents: list[int], restless: list[bool], a: Solid, b: Solid) -> None:
    if a.mass and b.mass:
        first, second = _root(parents, a.place), _root(parents, b.place)
        parents[max(first, second)] = min(first, second)
    elif a.active and b.active:  # one is a platform on the move
        restless[a.place if a.mass else b.place] = True


def _count_rest(solid: Solid, clock: Clock) -> None:
    """By how far it really moved: a body that is squeezed in a pile can have a velocity and stay put."""
    moved = abs(solid.dx) + abs(solid.dy) + mul(abs(solid.turn), solid.reach // 2)
    solid.rest = min(solid.rest + 1, clock.fps) if moved < clock.slow_speed // clock.fps else 0


@never_inlined
def fall_asleep(space: SpaceState, scene: Scene, moving: list[Solid], meetings: list[Meeting]) -> None:
    """Put to sleep each island whose bodies have all been slow for half a second."""
    needed = scene.clock.fps // 2 + 1
    longest = 0
    for solid in moving:
        if solid.kind == Kind.DYNAMIC:
            _count_rest(solid, scene.clock)
            longest = max(longest, solid.rest)
    if longest < needed:
        return
    parents = [solid.place for solid in scene.solids]
    restless = [solid.rest < needed for solid in scene.solids]
    for meeting in meetings:
        _connect(parents, restless, meeting.a.solid, meeting.b.solid)
    for a, b in scene.joined:
        _connect(parents, restless, scene.solids[a], scene.solids[b])
    for solid in moving:
        if restless[solid.place]:
            restless[_root(parents, solid.place)] = True
    for solid in moving:
        root = _root(parents, solid.place)
        if solid.kind == Kind.DYNAMIC and not restless[root]:
            solid.island = int(row_at(space.bodies, root).handle)
            solid.vx = solid.vy = solid.spin = solid.rest = 0
