"""A body's mass, its centre and its inertia, from its shapes."""

from __future__ import annotations

from typing import NamedTuple

from ..numbers.fixed import Fixed
from ..numbers.vec2 import vector
from ..numbers.wide import wide_multiply, wide_root
from ..subset import never_inlined
from .fine import ONE, PI, div, length, mul, rounded
from .hulls import Hull
from .limits import BAD_MASS, MAX_MASS, MAX_REACH, MIN_MASS, TOO_WIDE, shift_of
from .rows import CHANGED, Body

TRUSTED = True


class Heft(NamedTuple):
    """`spread` is the inertia about the centre (x, y) over the mass. The mass is the raw value of a Fixed."""

    mass: int
    x: int
    y: int
    spread: int
    reach: int  # from the body's pos


def no_heft() -> Heft:
    return Heft(0, 0, 0, 0, 0)


def _of_capsule(hull: Hull) -> tuple[int, int, int, int]:
    """The area, the centre and the spread. A circle is a capsule of no length."""
    radius = hull.radius
    half = length(hull.corners[0].x - hull.x, hull.corners[0].y - hull.y)
    ends = mul(PI, mul(radius, radius))
    middle = 4 * mul(radius, half)
    of_ends = mul(radius, radius) // 2 + mul(half, half + div(8 * radius, 3 * PI))
    of_middle = (mul(radius, radius) + mul(half, half)) // 3
    return ends + middle, hull.x, hull.y, of_ends + mul(of_middle - of_ends, div(middle, ends + middle))


def _of_polygon(hull: Hull) -> tuple[int, int, int, int]:
    """The same, as running means over the triangles that meet in the middle, so nothing is cubed."""
    area = x = y = spread = 0
    last = hull.corners[len(hull.corners) - 1]
    ax, ay = last.x - hull.x, last.y - hull.y
    for corner in hull.corners:
        bx, by = corner.x - hull.x, corner.y - hull.y
        part = (mul(ax, by) - mul(ay, bx)) // 2
        area += part
        share = div(part, area)
        x += mul((ax + bx) // 3 - x, share)
        y += mul((ay + by) // 3 - y, share)
        own = (mul(ax, ax + bx) + mul(bx, bx) + mul(ay, ay + by) + mul(by, by)) // 6
        spread += mul(own - spread, share)
        ax, ay = bx, by
    return area, hull.x + x, hull.y + y, spread - mul(x, x) - mul(y, y)


@never_inlined
def heft_of(hull: Hull, density: int, unit: int) -> Heft:
    """A hull that is too large for a dynamic body has only a reach."""
    metre = unit << 16 << shift_of(unit)
    reach = 0
    for corner in hull.corners:
        reach = max(reach, length(corner.x, corner.y) + hull.radius)
    if reach > MAX_REACH * metre:
        return Heft(0, 0, 0, 0, reach)
    area, x, y, spread = _of_capsule(hull) if len(hull.corners) < 3 else _of_polygon(hull)
    return Heft(rounded(wide_multiply(density, div(div(area, metre), metre), 31), 1), x, y, spread, reach)


@never_inlined
def combined(a: Heft, b: Heft) -> Heft:
    share = div(b.mass, a.mass + b.mass)
    dx, dy = b.x - a.x, b.y - a.y
    apart = mul(mul(dx, dx) + mul(dy, dy), mul(share, ONE - share))
    spread = a.spread + mul(b.spread - a.spread, share) + apart
    return Heft(a.mass + b.mass, a.x + mul(dx, share), a.y + mul(dy, share), spread, max(a.reach, b.reach))


@never_inlined
def check_dynamic(heft: Heft, unit: int) -> None:
    if heft.reach > MAX_REACH * unit << 16 << shift_of(unit):
        raise ValueError(TOO_WIDE)
    if not MIN_MASS <= heft.mass <= MAX_MASS << 16:
        raise ValueError(f"{BAD_MASS}, not {Fixed.from_raw(heft.mass)}; change its density or its size")


@never_inlined
def set_heft(body: Body, heft: Heft, unit: int) -> None:
    inner = body.inner
    shift = shift_of(unit)
    body.mass = Fixed.from_raw(heft.mass)
    inner.center = vector(rounded(heft.x, shift), rounded(heft.y, shift))
    inner.gyration = Fixed.from_raw(rounded(wide_root(max(heft.spread, 0), 32), shift))
    inner.reach = Fixed.from_raw(heft.reach >> shift)
    inner.settings = CHANGED
