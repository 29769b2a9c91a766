"""The table of contacts: reading the last step's, writing this one's, and telling which began and ended."""

from __future__ import annotations

from typing import NamedTuple

from ..errors import PoolFull
from ..numbers.fixed import Fixed
from ..numbers.vec2 import Vec2, vector
from ..schema.handles import Handle
from ..storage.places import place_of, row_at
from ..subset import never_inlined
from .colliders import may_meet
from .fine import rounded
from .limits import SLOP
from .narrow_phase import whole_of
from .rows import Body, Shape
from .scene import Earlier, Meeting, Scene
from .state import Contact, Phase, SpaceState

TRUSTED = True


class Touch(NamedTuple):
    """Two shapes that touch, with the handles of their bodies. A chain or a tile map counts as one shape.

    Examples:
        >>> goal = space.add(rt.Box(Vec2(0, 0), Vec2(2, 2)), kind="static", sensor=True)
        >>> ball = space.add(rt.Circle(Vec2(0, 0), 1))
        >>> space.step(ctx)
        >>> [touch.sensor and ball.handle in (touch.a, touch.b) for touch in space.began]
        [True]
    """

    a: Handle[Body]
    b: Handle[Body]
    shape_a: Handle[Shape]
    shape_b: Handle[Shape]
    point: Vec2
    normal: Vec2
    """The unit vector from `a` toward `b`."""
    strength: Fixed
    """The impulse that kept them apart during the step."""
    speed: Fixed
    """How fast they were closing before it."""
    sensor: bool
    """Whether one of the shapes is a sensor."""


def _in_use(space: SpaceState) -> int:
    """A state may come from another peer, so the count is held to the table."""
    return max(min(space.inner.contacts, len(space.contacts)), 0)


def listed(space: SpaceState, first: Phase, last: Phase) -> tuple[Touch, ...]:
    """The contacts whose phases are in a range."""
    found = []
    for row in range(_in_use(space)):
        c = space.contacts[row]
        if first <= c.phase <= last:
            point = vector(c.x, c.y)
            normal = vector(c.nx, c.ny)
            strength = Fixed.from_raw(c.strength)
            speed = Fixed.from_raw(c.speed)
            found.append(Touch(c.a, c.b, c.whole_a, c.shape_b, point, normal, strength, speed, c.sensor))
    return tuple(found)


@never_inlined
def load_earlier(space: SpaceState, scene: Scene) -> None:
    for row in range(_in_use(space)):
        contact = space.contacts[row]
        if contact.phase == Phase.ENDED:
            continue
        a, b = place_of(space.shapes, contact.shape_a), place_of(space.shapes, contact.shape_b)
        earlier = Earlier(row, a, b, -1, False)
        if a >= 0 and b >= 0:
            first, second = scene.colliders[a], scene.colliders[b]
            is_alike = contact.sensor == (first.sensor or second.sensor)
            earlier.holds = is_alike and may_meet(first, second, scene.exemptions)
            earlier.next = second.first_earlier
            second.first_earlier = len(scene.earlier)
        scene.earlier.append(earlier)


@never_inlined
def _give_phases(space: SpaceState, scene: Scene, meetings: list[Meeting]) -> None:
    """Where a shape touches several segments of one chain, the first meeting stands for all."""
    for number in range(len(meetings)):
        meeting = meetings[number]
        if not meeting.touches:
            continue
        at = meeting.b.first_meeting if meeting.a.is_segment else -1
        while at >= 0 and whole_of(space, meetings[at].a) != whole_of(space, meeting.a):
            at = meetings[at].next
        if at >= 0:
            meetings[at].strength += meeting.strength
            meetings[at].speed = max(meetings[at].speed, meeting.speed)
            continue
        meeting.phase = Phase.TOUCHING if meeting.leader >= 0 else Phase.BEGAN
        if meeting.leader >= 0:
            scene.earlier[meeting.leader].goes_on = True
        if meeting.a.is_segment:
            meeting.next = meeting.b.first_meeting
            meeting.b.first_meeting = number


@never_inlined
def _keep_earlier(space: SpaceState, scene: Scene) -> int:
    """Move the contacts that are asleep or have just ended to the front. Returns their number."""
    count = ended = 0
    for earlier in scene.earlier:
        if earlier.goes_on:
            continue
        contact = space.contacts[earlier.row]
        sleeps = earlier.holds and not (
            scene.colliders[earlier.a].solid.active or scene.colliders[earlier.b].solid.active
        )
        if contact.phase != Phase.QUIET:
            contact.phase = Phase.TOUCHING if sleeps else Phase.ENDED
            ended += not sleeps
        elif not sleeps:
            continue
        if count != earlier.row:
            space.contacts[count] = contact
        count += 1
    space.inner.ended = ended
    return count


def _write(space: SpaceState, contact: Contact, meeting: Meeting, shift: int) -> None:
    shape_a, shape_b = row_at(space.shapes, meeting.a.place), row_at(space.shapes, meeting.b.place)
    found = meeting.manifold
    solid = meeting.a.solid
    one = found.first
    two = found.second
    if one.gap > two.gap + SLOP:
        one = two
    elif two.gap > one.gap + SLOP:
        two = one
    contact.shape_a = shape_a.handle
    contact.shape_b = shape_b.handle
    contact.whole_a = shape_a.inner.whole
    contact.a = shape_a.body
    contact.b = shape_b.body
    contact.phase = meeting.phase
    contact.sensor = meeting.a.sensor or meeting.b.sensor
    contact.x = rounded(((one.x + two.x) >> 1) + solid.dx, shift)
    contact.y = rounded(((one.y + two.y) >> 1) + solid.dy, shift)
    contact.nx = rounded(found.nx, 16)
    contact.ny = rounded(found.ny, 16)
    contact.strength = meeting.strength
    contact.speed = rounded(meeting.speed, shift)
    contact.first = meeting.first
    contact.second = meeting.second
    contact.friction = meeting.friction


@never_inlined
def store_contacts(space: SpaceState, scene: Scene, meetings: list[Meeting]) -> None:
    before = _in_use(space)
    _give_phases(space, scene, meetings)
    count = _keep_earlier(space, scene)
    began = 0
    for meeting in meetings:
        if meeting.phase != Phase.QUIET or meeting.first or meeting.second:
            if count == len(space.contacts):
                raise PoolFull(
                    f"the space has more than its {count} contacts; raise physics.space(contacts=...)"
                )
            _write(space, space.contacts[count], meeting, scene.clock.shift)
            began += meeting.phase == Phase.BEGAN
            count += 1
    if count < before:
        blank = Contact()
        for row in range(count, before):
            space.contacts[row] = blank
    space.inner.contacts = count
    space.inner.began = began
