"""Finding the pieces of a figure that lie along a line, and each one as a hull. Coordinates here are raw."""

from __future__ import annotations

from dataclasses import dataclass

from ..numbers.arrays import IntArray
from ..numbers.quat import MATRIX_BITS, matrix_of
from ..numbers.vec3 import raws_of
from .hulls import Hull, box_hull, segment_hull, triangle_hull
from .mesh import MAX_COORDINATE, NODE_WORDS, TRIANGLE_WORDS
from .shapes import MANY, MESH, Figure, check_point
from .triples import EXTRA_BITS, UNIT_BITS, Triple, as_lengths, minus, plus, widened

TRUSTED = True

_END = 1 << 61  # of a line, as a time
_MARGIN = 8  # more than rounding can move a line


@dataclass
class Search:
    """A box that moves along a line, and how far the search for what it meets has come."""

    start: Triple
    motion: Triple
    reach: Triple  # from its centre
    pace: Triple  # the time that it takes for a step along each axis
    until: int = _END
    node: int = 1  # the next one to look at; 0 after the last
    pending: int = 0  # a bit for each depth at which the other half is still to come
    piece: int = 0
    last: int = 0  # of the current leaf, plus one


def reach_of(figure: Figure) -> Triple:
    """From the centre of one of a figure's shapes to the corner of an upright box that holds it."""
    x, y, z = raws_of(figure.half)
    if not figure.is_box:
        radius = figure.radius.raw
        return abs(x) + radius, abs(y) + radius, abs(z) + radius
    a, b, c = matrix_of(figure.rotation)
    return _turned_reach(a, x, y, z), _turned_reach(b, x, y, z), _turned_reach(c, x, y, z)


def _turned_reach(row: Triple, x: int, y: int, z: int) -> int:
    shift = MATRIX_BITS - 30
    return ((abs(row[0]) >> shift) * x + (abs(row[1]) >> shift) * y + (abs(row[2]) >> shift) * z >> 30) + 4


def search(figure: Figure, start: Triple, motion: Triple, reach: Triple) -> Search:
    pace = _END // max(abs(motion[0]), 1), _END // max(abs(motion[1]), 1), _END // max(abs(motion[2]), 1)
    return Search(start, motion, plus(plus(reach, reach_of(figure)), (_MARGIN, _MARGIN, _MARGIN)), pace)


def shorten(line: Search, share: int) -> None:
    """Pass over all that is further along than this share of the line."""
    line.until = 2 * max(share, 0)


def _slab(low: int, high: int, move: int, pace: int) -> tuple[int, int]:
    """When a point that starts at 0 comes between two others on one axis, and when it leaves."""
    near, far = (-high, -low) if move < 0 else (low, high)
    if far < 0 or near > abs(move):
        return 1, 0
    return max(near, 0) * pace, min(far, abs(move) + 1) * pace


def _meets(line: Search, low: Triple, high: Triple) -> bool:
    low = minus(minus(low, line.start), line.reach)
    high = plus(minus(high, line.start), line.reach)
    enters_x, leaves_x = _slab(low[0], high[0], line.motion[0], line.pace[0])
    enters_y, leaves_y = _slab(low[1], high[1], line.motion[1], line.pace[1])
    enters_z, leaves_z = _slab(low[2], high[2], line.motion[2], line.pace[2])
    return max(enters_x, enters_y, enters_z) <= min(leaves_x, leaves_y, leaves_z, line.until)


def _triple(words: IntArray, at: int) -> Triple:
    return words[at], words[at + 1], words[at + 2]


def _triangle_at(words: IntArray, piece: int) -> int:
    return (2 * NODE_WORDS << words[1]) + TRIANGLE_WORDS * piece


def corners_of(words: IntArray, piece: int) -> tuple[Triple, Triple, Triple]:
    at = _triangle_at(words, piece)
    return _triple(words, at), _triple(words, at + 3), _triple(words, at + 6)


def _find_leaf(line: Search, words: IntArray) -> bool:
    """Go on to the next leaf that the line meets. The nearer half of each node comes first."""
    count = words[0]
    first_leaf = 1 << words[1]
    node = line.node
    pending = line.pending
    found = False
    while node and not found:
        at = NODE_WORDS * node
        if _meets(line, _triple(words, at), _triple(words, at + 3)):
            if node < first_leaf:
                axis = words[at + 6]
                move = line.motion[0] if axis == 0 else line.motion[1] if axis == 1 else line.motion[2]
                node = 2 * node + (move < 0)
                pending = 2 * pending + 1
                continue
            found = True
            line.piece = (node - first_leaf) * count >> words[1]
            line.last = (node - first_leaf + 1) * count >> words[1]
        finished = (pending & -pending).bit_length() - 1  # the depths at which both halves are done
        node, pending = (node >> finished ^ 1, pending >> finished ^ 1) if pending else (0, 0)
    line.node = node
    line.pending = pending
    return found


def _next_triangle(line: Search, words: IntArray) -> int:
    while line.piece < line.last or _find_leaf(line, words):
        if line.piece < line.last:  # the one leaf of an empty mesh has none
            a, b, c = corners_of(words, line.piece)
            line.piece += 1
            low = min(a[0], b[0], c[0]), min(a[1], b[1], c[1]), min(a[2], b[2], c[2])
            high = max(a[0], b[0], c[0]), max(a[1], b[1], c[1]), max(a[2], b[2], c[2])
            if _meets(line, low, high):
                return line.piece - 1
    return -1


def _centre(figure: Figure, piece: int) -> Triple:
    return raws_of(figure.places[piece] if figure.form == MANY else figure.pos)


def next_piece(line: Search, figure: Figure) -> int:
    """The next piece whose upright box the search meets, or -1."""
    if figure.form == MESH:
        return _next_triangle(line, figure.mesh._words)
    while line.piece < (len(figure.places) if figure.form == MANY else 1):
        centre = _centre(figure, line.piece)
        if min(centre) <= -MAX_COORDINATE or max(centre) >= MAX_COORDINATE:
            check_point(figure.places[line.piece])
        line.piece += 1
        if _meets(line, centre, centre):
            return line.piece - 1
    return -1


def number_of(figure: Figure, piece: int) -> int:
    """What the caller knows a piece by. A mesh keeps its triangles in another order."""
    words = figure.mesh._words
    return words[_triangle_at(words, piece) + TRIANGLE_WORDS - 1] if figure.form == MESH else piece


def hull_of(figure: Figure, piece: int, origin: Triple) -> Hull:
    """A piece that is near the origin, as seen from there."""
    if figure.form == MESH:
        a, b, c = corners_of(figure.mesh._words, piece)
        return triangle_hull(minus(a, origin), minus(b, origin), minus(c, origin))
    centre = widened(minus(_centre(figure, piece), origin))
    if not figure.is_box:
        return segment_hull(centre, as_lengths(figure.half), figure.radius.raw << EXTRA_BITS)
    a, b, c = matrix_of(figure.rotation)
    up = UNIT_BITS - MATRIX_BITS
    x = a[0] << up, b[0] << up, c[0] << up
    y = a[1] << up, b[1] << up, c[1] << up
    z = a[2] << up, b[2] << up, c[2] << up
    return box_hull(centre, as_lengths(figure.half), (x, y, z))
