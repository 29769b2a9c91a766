"""A character's own move: walking, stepping up, keeping to the ground, and flying."""

from __future__ import annotations

from dataclasses import dataclass

from ..geometry3.gaps import GRAZE, Gap
from ..geometry3.triples import (
    SLACK,
    STEP,
    UNIT,
    UNIT_BITS,
    ZERO,
    Triple,
    along,
    cross,
    dot,
    flattened,
    largest,
    measured,
    minus,
    negated,
    over,
    plus,
    scaled,
    times,
)
from ..numbers.wide import wide_root
from .scene import NO_FOOTING, TOUCH, Footing, Scene, first_contact, footing_at, is_ceiling, is_floor

TRUSTED = True

_MAX_SLIDES = 8
_MAX_STRIDES = 64
_UPRIGHT = UNIT >> 20  # a normal with a smaller level part has no side


@dataclass
class Walker:
    """Where a character is so far, what is left of its velocity, and what it has met."""

    scene: Scene
    snap: bool
    at: Triple
    motion: Triple
    velocity: Triple
    floor: Footing = NO_FOOTING
    wall: Triple = ZERO
    ceiling: Triple = ZERO
    last_side: Triple = ZERO  # the level direction out of the last wall


def _advance(walker: Walker, way: Triple, length: int) -> Gap:
    """Move up to the first contact. Returns how far, and with no contact a normal of zero."""
    contact = first_contact(walker.scene, walker.at, way, length, -1)
    gone = min(contact.distance, length)
    walker.at = along(walker.at, way, gone)
    return Gap(gone, contact.normal, contact.point)


def _not_into(motion: Triple, normal: Triple) -> Triple:
    return flattened(motion, normal) if dot(motion, normal) < 0 else motion


def _between(motion: Triple, side: Triple, last_side: Triple) -> Triple:
    """A level motion along a wall, or none if that leads back into the wall before."""
    slide = _not_into(motion, side)
    return ZERO if dot(slide, last_side) < -SLACK else slide


def _side_of(scene: Scene, normal: Triple, floor: Triple) -> Triple:
    """The level direction straight away from the line where a surface meets a floor, or zero."""
    level = minus(scaled(normal, dot(floor, scene.up)), scaled(floor, dot(normal, scene.up)))
    side, size = measured(level)
    return side if size > _UPRIGHT else ZERO


def _stop_at(walker: Walker, normal: Triple, side: Triple) -> None:
    """Note a wall or a ceiling, and take from the velocity its level part into it."""
    up = walker.scene.up
    if is_ceiling(walker.scene, normal):
        walker.ceiling = normal
    else:
        walker.wall = normal
    level = _between(flattened(walker.motion, up), side, walker.last_side)
    walker.velocity = along(level, up, dot(walker.velocity, up))
    walker.last_side = side


def _step_up(walker: Walker, heading: Triple, run: int) -> int:
    """Go up, a little way across, and down onto a floor. Returns that way, or stays put and returns 0."""
    scene = walker.scene
    start = walker.at
    if dot(start, scene.up) > scene.climb:
        return 0
    footing = footing_at(scene, start)
    feet = dot(start, scene.up) + scene.feet
    base = feet if footing.normal == ZERO else max(footing.height, feet)
    raised = _advance(walker, scene.up, base - feet + scene.step).distance
    across = _advance(walker, heading, min(max(run, 2 * GRAZE), scene.body.radius // 2)).distance
    if across > GRAZE:
        _advance(walker, negated(scene.up), raised + scene.step)
        footing = footing_at(scene, walker.at)
        if footing.normal != ZERO and footing.height - base <= scene.step + GRAZE:
            return across
    walker.at = start
    return 0


def _along_floor(walker: Walker, heading: Triple, floor: Triple) -> Triple:
    up = walker.scene.up
    climb = -dot(heading, floor)
    if climb < 0 and not walker.snap:
        return heading
    return measured(plus(scaled(heading, dot(floor, up)), scaled(up, climb)))[0]


def _stride(walker: Walker, floor: Triple, wish: Triple) -> None:
    """Cover a level motion's length along the floor, and along each floor and wall that follows."""
    scene = walker.scene
    rest = wish  # with what walls have taken from it
    last_side = ZERO
    slides = 0
    for _ in range(_MAX_STRIDES):
        heading, run = measured(rest)
        if run <= SLACK or slides == _MAX_SLIDES:
            return
        contact = _advance(walker, _along_floor(walker, heading, floor), run)
        if contact.normal == ZERO:
            return
        gone = contact.distance
        if is_floor(scene, contact.normal):
            floor = contact.normal
        elif scene.step and (across := _step_up(walker, heading, run - gone)):
            floor = scene.up
            gone += across
        else:
            side = _side_of(scene, contact.normal, floor)
            _stop_at(walker, contact.normal, side)
            rest = ZERO if side == ZERO else _between(wish, side, last_side)
            last_side = side
            slides += 1
        left = over(max(run - gone, 0), run)
        wish = scaled(wish, left)
        rest = scaled(rest, left)


def _drop_over(run: int, cosine: int) -> int:
    """How far a slope falls over a level run."""
    sine = wide_root(max(UNIT - times(cosine, cosine), 0), UNIT_BITS)
    return over(times(run, sine), cosine)


def _walk(walker: Walker, floor: Triple, wish: Triple) -> None:
    """Walk, and come down on the floor if it has only fallen away as floors do."""
    scene = walker.scene
    start = walker.at
    _stride(walker, floor, wish)
    walker.floor = footing_at(scene, walker.at)
    if walker.floor.normal != ZERO or not walker.snap:
        return
    top = walker.at
    near = scene.step + max(dot(minus(top, start), scene.up), 0) + 2 * GRAZE
    run = measured(wish)[1]
    below = _advance(walker, negated(scene.up), near + _drop_over(run, scene.flat))
    footing = footing_at(scene, walker.at)
    slope = max(dot(below.normal, scene.up), scene.flat)
    if footing.normal != ZERO and below.distance <= near + _drop_over(run, slope):
        walker.floor = footing
    else:
        walker.at = top


def _slide(scene: Scene, wish: Triple, normal: Triple, last: Triple) -> Triple:
    """A motion through the air along a surface, and along the crease if that leads into the one before."""
    slide = wish
    if dot(normal, scene.up) > 0 and not is_floor(scene, normal):  # running at a steep slope gains no height
        slide = _not_into(slide, _side_of(scene, normal, scene.up))
    slide = _not_into(slide, normal)
    if dot(slide, last) >= -SLACK:
        return slide
    crease, size = measured(cross(normal, last))
    slide = scaled(crease, dot(wish, crease))
    if dot(slide, scene.up) > max(dot(wish, scene.up), 0) + SLACK:
        slide = scaled(crease, times(dot(wish, scene.up), dot(crease, scene.up)))
    return slide if size > _UPRIGHT else ZERO


def _is_wedged(scene: Scene, normal: Triple, last: Triple) -> bool:
    """Whether two steep surfaces hold a character up, as they meet in a line that it could walk."""
    crease, size = measured(cross(normal, last))
    held = flattened(scene.up, crease)
    is_between = dot(cross(normal, held), crease) > 0 and dot(cross(held, last), crease) > 0
    return size > _UPRIGHT and is_between and measured(held)[1] >= scene.flat


def _fly(walker: Walker, wish: Triple) -> Triple:
    """Move through the air, and along what is not a floor. Returns the level motion that a landing leaves."""
    scene = walker.scene
    is_rising = dot(wish, scene.up) > SLACK
    is_falling = dot(wish, scene.up) < -SLACK
    start = walker.at
    rest = wish
    last = ZERO
    for _ in range(_MAX_SLIDES):
        way, length = measured(rest)
        if length <= SLACK:
            return ZERO
        contact = _advance(walker, way, length)
        if contact.normal == ZERO:
            return ZERO
        wish = scaled(wish, over(length - contact.distance, length))
        if not is_rising and (footing := footing_at(scene, walker.at)).normal != ZERO:
            walker.floor = footing
            return flattened(wish, scene.up)
        if is_falling and _is_wedged(scene, contact.normal, last):
            walker.floor = Footing(scene.up, 0, True, 0)
        if scene.up == ZERO:
            walker.wall = contact.normal
            walker.velocity = _slide(scene, walker.motion, contact.normal, last)
        elif is_rising and is_ceiling(scene, contact.normal):
            walker.ceiling = contact.normal
        elif not is_floor(scene, contact.normal):
            _stop_at(walker, contact.normal, _side_of(scene, contact.normal, scene.up))
        rest = _slide(scene, wish, contact.normal, last)
        last = contact.normal
    if is_falling and walker.at == start:  # three or more steep sides hold it
        walker.floor = Footing(scene.up, 0, True, 0)
    return ZERO


def _settle(walker: Walker) -> None:
    """Close what little is left between the feet and their floor, or rounding would add up to a hover."""
    down = negated(walker.scene.up)
    contact = first_contact(walker.scene, walker.at, down, 16 * GRAZE, -1)
    if contact.normal != ZERO:
        walker.at = along(walker.at, down, contact.distance)


def travel(walker: Walker) -> None:
    scene = walker.scene
    motion = walker.motion
    rise = dot(motion, scene.up)
    under = NO_FOOTING if rise > STEP // 2 else footing_at(scene, walker.at)
    if under.normal != ZERO:
        _walk(walker, under.normal, flattened(motion, scene.up))
        if walker.floor.normal == ZERO:
            _fly(walker, scaled(scene.up, rise))
    else:
        rest = _fly(walker, motion)
        if largest(rest) > SLACK:
            _walk(walker, walker.floor.normal, rest)
    if walker.floor.normal == ZERO and rise <= STEP // 2:
        walker.floor = footing_at(scene, walker.at)
    if walker.floor.gap > TOUCH:
        _settle(walker)
    if (walker.floor.normal != ZERO and rise < 0) or (walker.ceiling != ZERO and rise > 0):
        walker.velocity = flattened(walker.velocity, scene.up)
