"""One frame of a character: riding, being shoved, walking, stepping and flying."""

from __future__ import annotations

from dataclasses import dataclass

from ..physics.fine import ONE, direction, div, mul
from .overlaps import freed
from .sweeps import CLEAR, LAST_BIT, NOTHING, PARALLEL, Contact, Scene, earlier, is_moving, sweep, sweep_one

COMPILABLE = True

_MAX_SLIDES = 8
_MAX_STRIDES = 64
_PROBE_GRAZES = 4  # a floor this near is under the character's feet


@dataclass
class Walker:
    """Where a character is so far, and what it has met."""

    scene: Scene
    snap: bool
    steepest: int  # the rise of the steepest floor over a run of one
    reach: int  # the scene has every solid within this distance of the character's start
    met: list[Contact]  # all but floors
    x: int = 0
    y: int = 0
    carried_x: int = 0
    carried_y: int = 0
    floor: Contact = CLEAR
    wall: Contact = CLEAR
    ceiling: Contact = CLEAR
    blocked: int = 0  # the side on which a wall stopped it: -1, 0 or 1
    stuck: bool = False


def _sign(value: int) -> int:
    return (value > 0) - (value < 0)


def _advance(walker: Walker, dx: int, dy: int, still_only: bool) -> tuple[Contact, int, int]:
    """Move up to the first contact. Returns it, and the rest of the move."""
    contact = sweep(walker.scene, walker.x, walker.y, dx, dy, still_only)
    gone_x, gone_y = dx, dy
    if contact.solid != NOTHING:
        ux, uy, _ = direction(dx, dy)
        gone_x, gone_y = mul(ux, contact.distance), mul(uy, contact.distance)
    walker.x += gone_x
    walker.y += gone_y
    return contact, dx - gone_x, dy - gone_y


def _into(contact: Contact, dx: int, dy: int) -> int:
    return -mul(dx, contact.nx) - mul(dy, contact.ny)


def _along(contact: Contact, dx: int, dy: int) -> tuple[int, int]:
    """A move without its part into a surface."""
    depth = _into(contact, dx, dy)
    return dx + mul(depth, contact.nx), dy + mul(depth, contact.ny)


def _is_wedged(earlier_contact: Contact, dx: int, dy: int) -> bool:
    """Whether sliding along one surface leads back into the one before it."""
    ux, uy, _ = direction(dx, dy)
    return _into(earlier_contact, ux, uy) > PARALLEL


def glide(walker: Walker, dx: int, dy: int, still_only: bool) -> Contact:
    """Move and slide with no regard to up and down. Returns the last contact."""
    last = CLEAR
    for _ in range(_MAX_SLIDES):
        contact, dx, dy = _advance(walker, dx, dy, still_only)
        if contact.solid == NOTHING:
            break
        if not still_only:
            walker.met.append(contact)
        dx, dy = _along(contact, dx, dy)
        if _is_wedged(last, dx, dy):
            return contact
        last = contact
    return last


def _ride(walker: Walker) -> None:
    """Go with the floor that the character stood on before the solids moved."""
    scene = walker.scene
    best = CLEAR
    for number, solid in enumerate(scene.solids):
        under = sweep_one(scene, number, solid.moved_x, solid.moved_y, 0, -_PROBE_GRAZES * scene.graze)
        if under.floor:
            best = earlier(best, under)
    if best.solid != NOTHING:
        glide(walker, scene.solids[best.solid].moved_x, scene.solids[best.solid].moved_y, True)
        walker.carried_x = walker.x
        walker.carried_y = walker.y


def _give_way(walker: Walker) -> None:
    """As a solid that moved sees it, the character has come from the far end of that move."""
    for number, solid in enumerate(walker.scene.solids):
        dx, dy = walker.x - solid.moved_x, walker.y - solid.moved_y
        if not is_moving(solid) or abs(dx) + abs(dy) <= LAST_BIT:
            continue
        contact = sweep_one(walker.scene, number, solid.moved_x, solid.moved_y, dx, dy)
        if contact.solid != NOTHING:
            ux, uy, length = direction(dx, dy)
            depth = mul(length - contact.distance, _into(contact, ux, uy))
            if contact.ny >= walker.scene.flat:
                glide(walker, 0, div(depth, contact.ny), True)
            else:
                glide(walker, mul(depth, contact.nx), mul(depth, contact.ny), True)
                walker.met.append(contact)


def push_out(walker: Walker) -> None:
    body = walker.scene.body
    walker.x, walker.y, is_free = freed(walker.scene, walker.x, walker.y, 2 * max(body.right, body.top))
    walker.stuck = not is_free


def meet_the_solids(walker: Walker) -> None:
    """All that happens to a character before its own move."""
    if any(is_moving(solid) for solid in walker.scene.solids):
        _ride(walker)
        _give_way(walker)
    push_out(walker)


def _step_up(walker: Walker, run: int) -> tuple[Contact, int]:
    """Go up, across and down onto a floor. Returns that floor, or else stays put, and the rest of the run."""
    scene = walker.scene
    start_x = walker.x
    start_y = walker.y
    if scene.step and start_y + scene.step <= walker.reach:
        _advance(walker, 0, scene.step, False)
        # A shorter way across would only graze the top of the step.
        _, rest, _ = _advance(walker, _sign(run) * max(abs(run), 2 * scene.graze), 0, False)
        if abs(walker.x - start_x) > 2 * LAST_BIT:
            floor, _, _ = _advance(walker, 0, start_y - walker.y - scene.step, False)
            touches_at = walker.y + mul(
                scene.body.hull.radius, ONE - floor.ny
            )  # up the curve of a round foot
            if floor.floor and touches_at - start_y <= scene.step + scene.graze:
                return floor, _sign(run) * min(abs(rest), abs(run))
    walker.x = start_x
    walker.y = start_y
    return CLEAR, run


def _stride(walker: Walker, floor: Contact, run: int) -> None:
    """Cover a distance along the floor, and along each floor that follows it."""
    for _ in range(_MAX_STRIDES):
        if abs(run) < PARALLEL:
            return
        # On the corner of a ledge, the normal says nothing about the slope.
        dx, dy = (run, 0) if floor.ledge else (mul(run, floor.ny), -mul(run, floor.nx))
        contact, _, _ = _advance(walker, dx, dy, False)
        if contact.solid == NOTHING:
            return
        run = _sign(run) * max(abs(run) - contact.distance, 0)
        floor = contact
        if contact.ny < walker.scene.flat and run:
            floor, run = _step_up(walker, run)
            if floor.solid == NOTHING:
                walker.wall = contact
                walker.blocked = _sign(run)
                walker.met.append(contact)
                return


def _walk(walker: Walker, floor: Contact, run: int) -> bool:
    """Walk, and come down on the floor if it has only fallen away as floors do. Returns whether it did."""
    scene = walker.scene
    start_y = walker.y
    _stride(walker, floor, run)
    near = _PROBE_GRAZES * scene.graze
    slope = 0
    if walker.snap:
        near += scene.step + max(walker.y - start_y, 0)
        slope = mul(abs(run), walker.steepest)
    below = sweep(scene, walker.x, walker.y, 0, -near - slope, False)
    if below.floor and not below.ledge:
        slope = min(slope, mul(abs(run), div(abs(below.nx), below.ny)))
    if not below.floor or below.distance > near + slope:
        return False
    walker.y -= below.distance
    walker.floor = below
    return True


def _note_in_the_air(walker: Walker, contact: Contact, dy: int) -> None:
    if contact.ny >= walker.scene.flat:
        return
    walker.met.append(contact)
    if dy > 0 and contact.ny <= -walker.scene.flat:
        walker.ceiling = contact
    else:
        walker.wall = contact
        walker.blocked = -_sign(contact.nx)


def _fly(walker: Walker, dx: int, dy: int) -> int:
    """Move through the air, and along what is not a floor. Returns the run that is left on landing."""
    is_rising = dy > 0
    last = CLEAR
    for _ in range(_MAX_SLIDES):
        contact, dx, dy = _advance(walker, dx, dy, False)
        if contact.solid == NOTHING:
            break
        if contact.floor and not is_rising:
            walker.floor = contact
            return dx
        _note_in_the_air(walker, contact, dy)
        slide_x, slide_y = _along(contact, dx, dy)
        if contact.ny < walker.scene.flat and slide_y > max(dy, 0) + PARALLEL:
            dx = 0  # running at a steep slope gains no height
        elif _is_wedged(last, slide_x, slide_y):
            if is_rising:
                walker.ceiling = contact
            elif dy < 0:  # it rests between two steep sides, and must be able to jump out
                walker.floor = Contact(contact.solid, 0, 0, ONE, True, 0)
            break
        else:
            dx, dy = slide_x, slide_y
        last = contact
    return 0


def travel(walker: Walker, dx: int, dy: int) -> None:
    """The character's own move."""
    scene = walker.scene
    under = CLEAR if dy > 0 else sweep(scene, walker.x, walker.y, 0, -_PROBE_GRAZES * scene.graze, False)
    if under.floor:
        walker.y -= under.distance
        if not _walk(walker, under, dx):
            _fly(walker, 0, dy)
    elif run := _fly(walker, dx, dy):
        landed = walker.floor
        walker.floor = CLEAR
        _walk(walker, landed, run)
