"""Adding bodies and shapes to a space, and taking them out. A call that is refused changes nothing."""

from __future__ import annotations

from typing import NamedTuple

from ..errors import PoolFull, StaleError
from ..numbers.fixed import Fixed
from ..numbers.vec2 import Vec2
from ..subset import never_inlined
from .figures import CONVEX, TILES, Figure
from .fine import rounded
from .hulls import SOLID, Hull, convex_hull, inner_radius, width
from .limits import (
    BAD_MATERIAL,
    MAX_ANGLE,
    MAX_DENSITY,
    MAX_FACTOR,
    MAX_OFFSET,
    MAX_PLACE,
    MIN_WIDTH,
    NOT_DYNAMIC,
    TOO_FAR,
    TOO_LARGE,
    TOO_THIN,
    shift_of,
    within,
)
from .masses import Heft, check_dynamic, combined, heft_of, no_heft, set_heft
from .outlines import add_chain, add_tiles
from .poses import own_frame, placed_hull
from .rows import CHANGED, NORMAL_BITS, Body, Kind, Shape
from .state import SpaceState

TRUSTED = True

GONE = "this body is not in this space; it was removed, or belongs to another"


class Material(NamedTuple):
    density: Fixed
    friction: Fixed
    bounce: Fixed
    layer: int
    mask: int
    sensor: bool


@never_inlined
def _hulls(figure: Figure, x: int, y: int, angle: int, unit: int) -> list[Hull]:
    """A figure in its body's frame, with its `pos` at (x, y)."""
    shift = shift_of(unit)
    hulls: list[Hull] = []
    if not within(x, y, MAX_OFFSET):
        raise ValueError(TOO_LARGE)
    if figure.sort == CONVEX:
        hulls.append(convex_hull(figure, x, y, angle, shift))
        if width(hulls[0]) < MIN_WIDTH * unit << shift:
            raise ValueError(TOO_THIN)
    elif figure.sort != TILES:
        add_chain(hulls, figure, x, y, angle, shift)
    elif figure.radius.raw < MIN_WIDTH * unit:
        raise ValueError(TOO_THIN)
    else:
        add_tiles(hulls, figure, angle, shift)
    for hull in hulls:
        for corner in hull.corners:
            if not within(corner.x, corner.y, MAX_OFFSET << shift):
                raise ValueError(TOO_LARGE)
    return hulls


def _check(space: SpaceState, figure: Figure, material: Material, kind: Kind, shapes: int) -> None:
    if not (
        0 <= material.friction.raw <= MAX_FACTOR << 16
        and 0 <= material.bounce.raw <= 1 << 16
        and 0 <= material.density.raw <= MAX_DENSITY << 16
    ):
        raise ValueError(BAD_MATERIAL)
    if figure.sort != CONVEX and kind == Kind.DYNAMIC:
        raise ValueError(NOT_DYNAMIC)
    if figure.sort == TILES and material.sensor:
        raise ValueError("a tile map cannot be a sensor, as only its outline is kept; use space.overlapping")
    if shapes > space.shapes.free:
        raise PoolFull(
            f"this needs {shapes} of the space's {space.shapes.capacity} shapes, and {space.shapes.free} "
            "are free; raise physics.space(shapes=...)"
        )


def _set_normal(shape: Shape, at: int, normal: tuple[int, int]) -> None:
    shape.inner.nxs[at] = rounded(normal[0], NORMAL_BITS)
    shape.inner.nys[at] = rounded(normal[1], NORMAL_BITS)


def _store(shape: Shape, hull: Hull, shift: int) -> None:
    inner = shape.inner
    inner.form = hull.form
    inner.corners = len(hull.corners)
    inner.x = hull.x >> shift
    inner.y = hull.y >> shift
    inner.radius = hull.radius >> shift
    inner.core = inner_radius(hull) >> shift
    for at in range(len(hull.corners)):
        corner = hull.corners[at]
        inner.xs[at] = corner.x >> shift
        inner.ys[at] = corner.y >> shift
        _set_normal(shape, at, (corner.nx, corner.ny))
        inner.half_x = max(inner.half_x, abs(inner.xs[at] - inner.x))
        inner.half_y = max(inner.half_y, abs(inner.ys[at] - inner.y))
    if hull.form != SOLID:
        _set_normal(shape, 2, hull.before)
        _set_normal(shape, 3, hull.after)


@never_inlined
def _spawn_shapes(space: SpaceState, body: int, hulls: list[Hull], material: Material) -> int:
    """Returns the first one's handle."""
    whole = 0
    for hull in hulls:
        shape = space.shapes.spawn(
            body=body,
            friction=material.friction,
            bounce=material.bounce,
            layer=material.layer,
            mask=material.mask,
            sensor=material.sensor,
        )
        whole = whole or int(shape.handle)
        shape.inner.whole = whole  # type: ignore[assignment]
        shape.inner.density = material.density.raw
        _store(shape, hull, shift_of(space.inner.unit))
    return whole


def _new_heft(hulls: list[Hull], material: Material, unit: int) -> Heft:
    heft = no_heft()
    for hull in hulls:
        heft = combined(heft, heft_of(hull, material.density.raw, unit))
    return heft


@never_inlined
def _hefts(space: SpaceState, body: int, without: int) -> tuple[Heft, Heft]:
    """Of a body's solid shapes and of its sensors, but for one shape."""
    solid = no_heft()
    sensors = no_heft()
    unit = space.inner.unit
    for shape in space.shapes:
        if shape.body == body and shape.inner.whole != without:
            heft = heft_of(placed_hull(shape, own_frame(), shift_of(unit)), shape.inner.density, unit)
            both = combined(sensors if shape.sensor else solid, heft)
            solid, sensors = (solid, both) if shape.sensor else (both, sensors)
    return solid, sensors


def _reweigh(body: Body, solid: Heft, sensors: Heft, unit: int) -> None:
    """Sensors have weight only in a body that has no other."""
    heft = (solid if solid.mass else sensors)._replace(reach=max(solid.reach, sensors.reach))
    if body.kind == Kind.DYNAMIC:
        check_dynamic(heft, unit)
    set_heft(body, heft, unit)


def add(space: SpaceState, body: int, kind: Kind, figure: Figure, angle: Fixed, material: Material) -> int:
    """Give a figure to a body, and return the shape's handle. With no body, make one and return its."""
    unit = space.inner.unit
    is_new = body == 0
    if not within(angle.raw, 0, MAX_ANGLE << 16):
        raise ValueError(TOO_FAR)
    if is_new and not within(figure.pos.x.raw, figure.pos.y.raw, MAX_PLACE * unit << 16):
        raise ValueError(TOO_FAR)
    pos = Vec2(0, 0) if is_new else figure.pos
    hulls = _hulls(figure, pos.x.raw, pos.y.raw, 0 if is_new else angle.raw, unit)
    _check(space, figure, material, kind, len(hulls))
    heft = _new_heft(hulls, material, unit)
    if is_new:
        if kind == Kind.DYNAMIC:
            check_dynamic(heft, unit)
        if space.bodies.free == 0:
            raise PoolFull(
                f"the space is full at {space.bodies.capacity} bodies; check `bodies.free` first, "
                "or raise physics.space(bodies=...)"
            )
        made = space.bodies.spawn(pos=figure.pos, angle=angle, kind=kind)
        made.inner.unit = unit
        set_heft(made, heft, unit)
        body = int(made.handle)
    else:
        owner = space.bodies.get(body)
        if owner is None:
            raise StaleError(GONE)
        if len(hulls) == 0:
            raise ValueError("this tile map has no solid tile, so there is no shape to attach")
        solid, sensors = _hefts(space, body, 0)
        both = combined(sensors if material.sensor else solid, heft)
        _reweigh(owner, solid if material.sensor else both, both if material.sensor else sensors, unit)
    whole = _spawn_shapes(space, body, hulls, material)
    return body if is_new else whole


def _wake(space: SpaceState, handle: int) -> None:
    body = space.bodies.get(handle)
    if body is not None:
        body.inner.settings = CHANGED


def remove(space: SpaceState, handle: int) -> None:
    """Remove the body, the shape or the joint with this handle, if there is one."""
    whole = 0
    doomed = space.shapes.get(handle)
    if doomed is not None:
        whole = int(doomed.inner.whole)
        owner = space.bodies.get(doomed.body)
        if owner is not None:
            solid, sensors = _hefts(space, int(doomed.body), whole)
            _reweigh(owner, solid, sensors, space.inner.unit)
    for shape in space.shapes:
        if shape.body == handle or shape.inner.whole == whole:
            space.shapes.kill(shape)
    for joint in space.joints:
        if joint.handle == handle or joint.a == handle or joint.b == handle:
            _wake(space, int(joint.a))
            _wake(space, int(joint.b))
            space.joints.kill(joint)
    body = space.bodies.get(handle)
    if body is not None:
        space.bodies.kill(body)
