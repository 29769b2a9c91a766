"""One frame of a space, stage by stage."""

from __future__ import annotations

from ..storage.places import row_at
from . import bounces, contact_solver, impacts, islands, touches
from .broad_phase import find_pairs
from .continuous import keep_from_tunnelling
from .fine import ONE
from .joints import links, solver
from .limits import SLOP
from .narrow_phase import find_meetings, sense
from .rows import Kind
from .scene import Meeting, Scene, load_scene, new_solids
from .solids import Solid, accelerate, advance, prepare_dynamic, store_solid
from .state import SpaceState

TRUSTED = True


def _collide(space: SpaceState, scene: Scene) -> tuple[list[Meeting], list[Meeting]]:
    """A body that is struck wakes with its island, whose own meetings are then needed too."""
    while True:
        islands.wake(scene)
        islands.disturb_neighbours(space, scene)
        if len(scene.woken) == 0:
            solid, sensed = find_meetings(space, scene, find_pairs(scene.colliders))
            islands.disturb_touched(scene, solid)
            if len(scene.woken) == 0:
                return solid, sensed


def _moving(space: SpaceState, scene: Scene) -> list[Solid]:
    moving = new_solids()
    for solid in scene.solids:
        if solid.active and solid.kind != Kind.STATIC:
            moving.append(solid)
            if solid.kind == Kind.DYNAMIC:
                prepare_dynamic(solid, row_at(space.bodies, solid.place), scene.clock)
    return moving


def _solve(space: SpaceState, scene: Scene, moving: list[Solid], meetings: list[Meeting]) -> None:
    clock = scene.clock
    soft = contact_solver.contact_softness(clock)
    constraints = [contact_solver.prepare(space, meeting, soft) for meeting in meetings]
    landing = impacts.find_impacts(meetings, constraints)
    rebounds = bounces.find_rebounds(space, meetings, constraints)
    joints = links.load_links(space, scene)
    for _ in range(clock.substeps):
        accelerate(moving, clock)
        bounces.note_approach(rebounds)
        solver.warm_start(joints)
        contact_solver.warm_start(constraints)
        solver.solve(joints, clock, False)
        impacts.land(landing, clock.rate, 4 * ONE)
        contact_solver.solve(constraints, clock.rate, False)
        advance(moving, clock)
        links.follow(joints)
        solver.solve(joints, clock, True)
        impacts.land(landing, clock.rate, SLOP)
        contact_solver.solve(constraints, clock.rate, True)
        bounces.bounce(rebounds, clock)
    for at in range(len(meetings)):
        contact_solver.report(space, constraints[at], meetings[at], clock)
    links.store_links(space, joints, clock)


def step(space: SpaceState, fps: int) -> None:
    scene = load_scene(space, fps)
    space.inner.fps = fps
    space.inner.gravity = space.gravity
    touches.load_earlier(space, scene)
    links.disturb_changed(space, scene)
    meetings, sensed = _collide(space, scene)
    moving = _moving(space, scene)
    _solve(space, scene, moving, meetings)
    keep_from_tunnelling(space, scene, meetings)
    if space.sleep:
        islands.fall_asleep(space, scene, moving, meetings)
    for meeting in sensed:
        sense(space, scene, meeting)
        meetings.append(meeting)
    touches.store_contacts(space, scene, meetings)
    for solid in moving:
        store_solid(space, solid, scene.clock)
