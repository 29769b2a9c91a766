"""`Scene`: all that the stages of one step share. None of it outlasts the step."""

from __future__ import annotations

from dataclasses import dataclass

from ..storage.places import close_gaps, place_of, row_at
from ..subset import never_inlined
from .broad_phase import new_colliders
from .colliders import Collider, Exemption, load_collider
from .hulls import new_hull
from .manifolds import Manifold
from .solids import Clock, Solid, clock_of, load_solid
from .state import Phase, SpaceState

TRUSTED = True


@dataclass(slots=True)
class Earlier:
    """A contact that the last step left. Its shapes' places are -1 if they are gone."""

    row: int
    a: int
    b: int
    next: int  # with the same second shape
    holds: bool  # whether the two may still meet as they did
    goes_on: bool = False  # whether this step has found that they still touch


@dataclass(slots=True)
class Meeting:
    """Two shapes that may touch in this step. If one is a segment, it is `a`."""

    a: Collider
    b: Collider
    manifold: Manifold
    lead_x: int  # how far `b` moves, as seen from `a`, before the manifold applies
    lead_y: int
    row: int  # of their contact on the last step, or -1
    leader: int  # the earlier contact that stood for `b` touching the whole of `a`, or -1
    # What the solver found.
    touches: bool = False
    first: int = 0
    second: int = 0
    friction: int = 0
    strength: int = 0  # the raw value of a Fixed
    speed: int = 0
    # What is to be stored.
    phase: Phase = Phase.QUIET
    next: int = -1  # of those that are not quiet, with the same second shape


@dataclass(slots=True)
class Scene:
    clock: Clock
    solids: list[Solid]
    colliders: list[Collider]
    joined: list[tuple[int, int]]  # the places of each joint's bodies
    exemptions: list[Exemption]
    earlier: list[Earlier]
    woken: list[int]  # islands that are yet to be woken


def new_solids() -> list[Solid]:
    """An empty list. Compiled, lists from one place have one type, and share their code."""
    return []


@never_inlined
def _close_gaps(space: SpaceState) -> None:
    close_gaps(space.bodies)
    close_gaps(space.shapes)
    close_gaps(space.joints)


@never_inlined
def _drop_orphans(space: SpaceState) -> None:
    """A game may kill a body in its pool, which leaves its shapes and joints."""
    for place in range(len(space.shapes)):
        shape = row_at(space.shapes, place)
        if place_of(space.bodies, shape.body) < 0:
            space.shapes.kill(shape)
    for place in range(len(space.joints)):
        joint = row_at(space.joints, place)
        a, b = place_of(space.bodies, joint.a), place_of(space.bodies, joint.b)
        if a < 0 or b < 0:
            space.joints.kill(joint)
            if max(a, b) >= 0:
                row_at(space.bodies, max(a, b)).asleep = False


def _exempt(scene: Scene, a: int, b: int) -> None:
    scene.exemptions.append(Exemption(b, scene.solids[a].first_joint))
    scene.solids[a].first_joint = len(scene.exemptions) - 1


@never_inlined
def load_scene(space: SpaceState, fps: int) -> Scene:
    _close_gaps(space)
    _drop_orphans(space)
    _close_gaps(space)
    clock = clock_of(space, fps)
    scene = Scene(clock, new_solids(), new_colliders(), [], [], [], [])
    for place in range(len(space.bodies)):
        scene.solids.append(load_solid(row_at(space.bodies, place), place, clock, scene.woken))
    no_hull = new_hull(0, 0, 0)
    for place in range(len(space.shapes)):
        shape = row_at(space.shapes, place)
        solid = scene.solids[place_of(space.bodies, shape.body)]
        scene.colliders.append(load_collider(shape, place, solid, clock, no_hull))
    for place in range(len(space.joints)):
        joint = row_at(space.joints, place)
        a, b = place_of(space.bodies, joint.a), place_of(space.bodies, joint.b)
        scene.joined.append((a, b))
        if not joint.collide:
            _exempt(scene, a, b)
            _exempt(scene, b, a)
    return scene
