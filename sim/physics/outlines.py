"""Chains and tile maps as segments, each of which knows the normals of its neighbours."""

from __future__ import annotations

from ..subset import never_inlined
from .figures import LOOP, Figure
from .fine import ONE, rotation, rounded, turned
from .hulls import ONE_WAY, TILE_EDGE, TWO_SIDED, Hull, hull_through, new_points, placed_points
from .limits import MAX_OFFSET, TOO_LARGE

TRUSTED = True


def _segment(start: tuple[int, int], end: tuple[int, int], form: int) -> Hull:
    ends = new_points()
    ends.append(start)
    ends.append(end)
    hull = hull_through(ends, 0)
    hull.form = form
    return hull


@never_inlined
def add_chain(hulls: list[Hull], figure: Figure, x: int, y: int, angle: int, shift: int) -> None:
    """Add the segments of a chain whose `pos` is at (x, y) to an empty list."""
    points = placed_points(figure, x, y, angle, shift)
    if len(points) < (3 if figure.sort == LOOP else 2):
        raise ValueError("a chain needs at least 2 different points, and a loop 3")
    if figure.sort == LOOP and points[0] != points[len(points) - 1]:
        points.append(points[0])
    for at in range(len(points) - 1):
        hulls.append(_segment(points[at], points[at + 1], ONE_WAY if figure.one_way else TWO_SIDED))
    for at in range(len(hulls) if figure.sort == LOOP else len(hulls) - 1):
        first, second = hulls[at], hulls[(at + 1) % len(hulls)]
        first.after = second.corners[0].nx, second.corners[0].ny
        second.before = first.corners[0].nx, first.corners[0].ny


def _is_solid(tiles: Figure, column: int, row: int) -> bool:
    at = row * tiles.columns + column
    return 0 <= column < tiles.columns and 0 <= at < len(tiles.cells) and tiles.cells[at] != 0


@never_inlined
def _is_bare(tiles: Figure, column: int, row: int, nx: int, ny: int) -> bool:
    """Whether a tile is solid, and its neighbour in this direction is not."""
    return _is_solid(tiles, column, row) and not _is_solid(tiles, column + nx, row + ny)


@never_inlined
def _tile_corner(tiles: Figure, column: int, row: int, cos: int, sin: int, shift: int) -> tuple[int, int]:
    x, y = turned(column * tiles.radius.raw << 16, row * tiles.radius.raw << 16, cos, sin)
    return rounded(x, 16) << shift, rounded(y, 16) << shift


@never_inlined
def add_tiles(hulls: list[Hull], tiles: Figure, angle: int, shift: int) -> None:
    """Add a segment for each straight run of a tile map's outline."""
    rows = len(tiles.cells) // max(tiles.columns, 1)
    if tiles.radius.raw > MAX_OFFSET // max(rows, tiles.columns, 1):
        raise ValueError(TOO_LARGE)
    cos, sin = rotation(angle << 16)
    nx, ny = 1, 0
    for _ in range(4):
        nx, ny = -ny, nx
        tx, ty = -ny, nx
        for at in range(len(tiles.cells)):
            row, column = at // tiles.columns, at % tiles.columns
            if not _is_bare(tiles, column, row, nx, ny) or _is_bare(tiles, column - tx, row - ty, nx, ny):
                continue
            start = _tile_corner(tiles, column + (nx - tx > 0), row + (ny - ty > 0), cos, sin, shift)
            before = ONE if _is_solid(tiles, column - tx, row - ty) else -ONE
            while _is_bare(tiles, column + tx, row + ty, nx, ny):
                column += tx
                row += ty
            end = _tile_corner(tiles, column + (nx + tx > 0), row + (ny + ty > 0), cos, sin, shift)
            after = -ONE if _is_solid(tiles, column + tx, row + ty) else ONE
            hull = _segment(start, end, TILE_EDGE)
            hull.before = turned(tx * before, ty * before, cos, sin)
            hull.after = turned(tx * after, ty * after, cos, sin)
            hulls.append(hull)
