"""All that a space remembers. It is declared state, so rollback, saves and diffs need no code for it."""

from __future__ import annotations

from enum import IntEnum

from ..numbers.vec2 import Vec2
from ..schema.declare import blend, bounded, pool, table
from ..schema.handles import Handle
from ..storage.pools import Pool
from ..storage.records import Record
from ..storage.state import Group
from ..storage.tables import Table
from .limits import MAX_OFFSET, MAX_SUBSTEPS, MAX_UNIT
from .rows import Body, Joint, Shape

DEFAULT_BODIES = 100


def shapes_for(bodies: int) -> int:
    return 2 * bodies + 256


def contacts_for(bodies: int) -> int:
    """In a dense pile each body touches up to eight others, and two share each contact."""
    return 5 * bodies + 128


class Phase(IntEnum):
    """Of the contacts between one shape and one chain or tile map, all but one are `QUIET`."""

    QUIET = 0
    BEGAN = 1
    TOUCHING = 2
    ENDED = 3


class Contact(Record):
    """Two shapes that touched on the last step. Lengths and strengths are the raw values of a `Fixed`."""

    shape_a: Handle[Shape]
    shape_b: Handle[Shape]
    whole_a: Handle[Shape]
    a: Handle[Body]
    b: Handle[Body]
    phase: Phase
    sensor: bool
    x: int
    y: int
    nx: int = bounded(-MAX_OFFSET, MAX_OFFSET)
    ny: int = bounded(-MAX_OFFSET, MAX_OFFSET)
    strength: int
    speed: int
    # The last substep's impulses, from which the next one starts.
    first: int
    second: int
    friction: int


class SpaceInner(Record):
    unit: int = bounded(1, MAX_UNIT)
    contacts: int  # the rows in use, which come first; the others are zeros
    began: int
    ended: int
    gravity: Vec2 = blend("snap")  # on the last step
    fps: int = 60  # of the last step


class SpaceState(Group):
    """The fields of a `Space`, which the stages of the engine work on."""

    gravity: Vec2 = blend("snap")
    """In lengths a second, each second."""
    sleep: bool = True
    """Whether bodies at rest fall asleep."""
    substeps: int = bounded(0, MAX_SUBSTEPS)
    """In each step. 0 leaves it to the engine."""
    inner: SpaceInner
    bodies: Pool[Body] = pool(DEFAULT_BODIES)
    shapes: Pool[Shape] = pool(shapes_for(DEFAULT_BODIES))
    joints: Pool[Joint] = pool(DEFAULT_BODIES)
    contacts: Table[Contact] = table(contacts_for(DEFAULT_BODIES))
