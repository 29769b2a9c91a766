"""`Hull`: a convex shape in the engine's numbers. Every circle, capsule, polygon and segment is one."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from ..subset import never_inlined
from .figures import CONVEX, Figure
from .fine import FAR, ONE, direction, dot, mul, rotation, rounded, turned
from .limits import MAX_ANGLE, MAX_CORNERS, MAX_OFFSET, TOO_FAR, TOO_LARGE, within

TRUSTED = True

# What a hull is. The last three are segments: of a chain, of a one-way chain, and of a tile map's outline.
SOLID, TWO_SIDED, ONE_WAY, TILE_EDGE = range(4)
_STRAIGHT = ONE >> 20  # the sine of a bend that is no corner
_NOT_CONVEX = "a polygon must be convex, with its points in order; attach several to make other shapes"


class Corner(NamedTuple):
    """A corner, and the outward normal of the face from it to the next. Corners go from +x toward +y."""

    x: int
    y: int
    nx: int
    ny: int


@dataclass(slots=True)
class Hull:
    """All that is within `radius` of the polygon, the line or the point that `corners` give."""

    corners: list[Corner]
    radius: int
    x: int  # the mean of the corners
    y: int
    form: int = SOLID
    before: tuple[int, int] = (0, 0)  # the normals of a segment's neighbours, or zeros at a chain's end
    after: tuple[int, int] = (0, 0)


def new_hull(x: int, y: int, radius: int) -> Hull:
    """A hull that is yet to get its corners."""
    return Hull([], radius, x, y)


def round_hull(x: int, y: int, radius: int) -> Hull:
    hull = new_hull(x, y, radius)
    hull.corners.append(Corner(x, y, 0, 0))
    return hull


def box_hull(x: int, y: int, half_x: int, half_y: int) -> Hull:
    hull = new_hull(x, y, 0)
    hull.corners.append(Corner(x - half_x, y - half_y, 0, -ONE))
    hull.corners.append(Corner(x + half_x, y - half_y, ONE, 0))
    hull.corners.append(Corner(x + half_x, y + half_y, 0, ONE))
    hull.corners.append(Corner(x - half_x, y + half_y, -ONE, 0))
    return hull


@never_inlined
def hull_through(points: list[tuple[int, int]], radius: int) -> Hull:
    """The hull with these corners, which are in order."""
    hull = new_hull(0, 0, radius)
    count = len(points)
    first_x, first_y = points[0]
    for at in range(count):
        x, y = points[at]
        next_x, next_y = points[(at + 1) % count]
        along_x, along_y, _ = direction(next_x - x, next_y - y)
        hull.corners.append(Corner(x, y, along_y, -along_x))
        hull.x += x - first_x
        hull.y += y - first_y
    hull.x = first_x + hull.x // count
    hull.y = first_y + hull.y // count
    return hull


def new_points() -> list[tuple[int, int]]:
    """An empty list of points. Compiled, lists from one place have one type, and share their code."""
    points = [(0, 0)]  # gives the list its type, which spares the compiler a pass
    points.clear()
    return points


@never_inlined
def placed_points(figure: Figure, x: int, y: int, angle: int, shift: int) -> list[tuple[int, int]]:
    """A figure's points, turned by an angle and moved to (x, y), all three raw. Repeats are left out."""
    if not within(angle, 0, MAX_ANGLE << 16):
        raise ValueError(TOO_FAR)
    cos, sin = rotation(angle << 16)
    points = new_points()
    for given in figure.points:
        if not within(given.x.raw, given.y.raw, MAX_OFFSET) or figure.radius.raw > MAX_OFFSET:
            raise ValueError(TOO_LARGE)
        across, up = turned(given.x.raw << 16, given.y.raw << 16, cos, sin)
        point = (x + rounded(across, 16)) << shift, (y + rounded(up, 16)) << shift
        if len(points) == 0 or point != points[len(points) - 1]:
            points.append(point)
    return points


def _true_corners(rough: Hull) -> list[tuple[int, int]]:
    """A polygon's corners from +x toward +y, without those on a straight line."""
    points = new_points()
    winding = 0
    before = rough.corners[len(rough.corners) - 1]
    for corner in rough.corners:
        bend = mul(before.nx, corner.ny) - mul(before.ny, corner.nx)
        if abs(bend) > _STRAIGHT or mul(before.nx, corner.nx) + mul(before.ny, corner.ny) < 0:
            points.append((corner.x, corner.y))
            winding += bend
        before = corner
    if winding < 0:
        last = len(points) - 1
        for at in range(len(points) // 2):
            points[at], points[last - at] = points[last - at], points[at]
    return points


@never_inlined
def convex_hull(figure: Figure, x: int, y: int, angle: int, shift: int) -> Hull:
    """A convex figure with its `pos` at (x, y)."""
    if figure.sort != CONVEX:
        raise TypeError("a chain or a tile map cannot be cast or overlapped; use a convex shape")
    points = placed_points(figure, x, y, angle, shift)
    if len(points) > 1 and points[0] == points[len(points) - 1]:
        points.pop()
    hull = hull_through(points, figure.radius.raw << shift)
    if len(points) < 3:
        return hull
    points = _true_corners(hull)
    if len(points) < 3:
        raise ValueError("a polygon's points cannot all be on one line")
    if len(points) > MAX_CORNERS:
        raise ValueError("a polygon has at most 8 corners; attach several, or use a chain")
    hull = hull_through(points, hull.radius)
    for face in hull.corners:
        for corner in hull.corners:
            across = corner.x - face.x
            up = corner.y - face.y
            if mul(face.nx, across) + mul(face.ny, up) > (2 << shift) + ((abs(across) + abs(up)) >> 20):
                raise ValueError(_NOT_CONVEX)
    return hull


def hull_of(figure: Figure, angle: int = 0, shift: int = 16) -> Hull:
    """A convex figure where it is, turned by a raw angle."""
    return convex_hull(figure, figure.pos.x.raw, figure.pos.y.raw, angle, shift)


def bounds(hull: Hull) -> tuple[int, int, int, int]:
    """The least x and y, and the greatest."""
    left = low = FAR
    right = high = -FAR
    for corner in hull.corners:
        left, right = min(left, corner.x), max(right, corner.x)
        low, high = min(low, corner.y), max(high, corner.y)
    return left - hull.radius, low - hull.radius, right + hull.radius, high + hull.radius


def height_over(face: Corner, x: int, y: int) -> int:
    """How far a point is outside a face's line."""
    return dot(face.nx, x - face.x, face.ny, y - face.y)


def width(hull: Hull) -> int:
    """Where the hull is thinnest."""
    least = FAR
    for face in hull.corners:
        deepest = 0
        for corner in hull.corners:
            deepest = max(deepest, -height_over(face, corner.x, corner.y))
        least = min(least, deepest)
    return least + 2 * hull.radius


def inner_radius(hull: Hull) -> int:
    """Of the largest circle about the hull's middle that is inside it."""
    least = FAR
    for face in hull.corners:
        least = min(least, -height_over(face, hull.x, hull.y))
    return max(least, 0) + hull.radius
