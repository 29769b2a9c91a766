"""Overlaps and rays on raw values. Like `kernels.py`, they run unchanged on ints, on arrays and compiled.

A shape is its centre, its half sides and its radius: a circle has no sides, and a box no radius.
"""

from ..numbers.kernels import Raw, anywhere, bit_length, clip, pick, positive, shifted_root, signed

TRUSTED = True  # compiled, this file's arithmetic needs no checks

Shape = tuple[Raw, Raw, Raw, Raw, Raw]
MISS = 1 << 62
MAX_PLACE = 1 << 60
MAX_RADIUS = 1 << 30
MAX_MOVE = 1 << 31
_BITS = 30
_LIMB = (1 << 31) - 1


def checked_shape(x: Raw, y: Raw, wide: Raw, high: Raw, radius: Raw) -> Shape:
    if anywhere((wide < 0) | (high < 0) | (radius < 0) | (radius >= MAX_RADIUS)):
        raise ValueError("a shape's size must not be negative, and a radius must be below 16384")
    far = (x <= -MAX_PLACE) | (x >= MAX_PLACE) | (y <= -MAX_PLACE) | (y >= MAX_PLACE)
    if anywhere(far | (wide >= MAX_PLACE) | (high >= MAX_PLACE)):
        raise OverflowError("a shape's place and size must be within about ±1.7e13")
    return x, y, wide, high, radius


def check_move(dx: int, dy: int) -> None:
    if not (-MAX_MOVE < dx < MAX_MOVE and -MAX_MOVE < dy < MAX_MOVE):
        raise ValueError("a ray or a move must be shorter than 32768 along each axis")


def _gaps(a: Shape, b: Shape) -> tuple[Raw, Raw, Raw]:
    """The room between two shapes' boxes along each axis, and the sum of their radii."""
    return abs(a[0] - b[0]) - a[2] - b[2], abs(a[1] - b[1]) - a[3] - b[3], a[4] + b[4]


def overlap(a: Shape, b: Shape) -> Raw:
    gap_x, gap_y, reach = _gaps(a, b)
    x, y = clip(positive(gap_x), reach), clip(positive(gap_y), reach)
    return (gap_x < reach) & (gap_y < reach) & ((x * x + y * y < reach * reach) | (reach == 0))


def _enlarged(x: Raw, y: Raw) -> tuple[Raw, Raw, Raw]:
    """A vector of at most 31 bits a side with at least 30, and its length rounded down."""
    up = positive(_BITS - bit_length(x | y))
    x, y = x << up, y << up
    return x, y, shifted_root(x * x + y * y, 0) + ((x | y) == 0)


def separation(a: Shape, b: Shape) -> tuple[Raw, Raw]:
    gap_x, gap_y, reach = _gaps(a, b)
    corner = (gap_x > 0) & (gap_y > 0)
    sideways = gap_x >= gap_y
    x, y, length = _enlarged(clip(positive(gap_x), reach), clip(positive(gap_y), reach))
    # Rounded up, so that the shapes really part.
    push_x = pick(corner, (x * reach + length - 1) // length - gap_x, (reach - gap_x) * sideways)
    push_y = pick(corner, (y * reach + length - 1) // length - gap_y, (reach - gap_y) * (1 - sideways))
    touching = overlap(a, b)
    return signed(push_x * touching, a[0] < b[0]), signed(push_y * touching, a[1] < b[1])


def direction(dx: int, dy: int) -> tuple[int, int, int]:
    """A ray's unit vector with 30 fractional bits, and its length."""
    x, y, length = _enlarged(abs(dx), abs(dy))
    along_x, along_y = (x << _BITS) // length, (y << _BITS) // length
    return signed(along_x, dx < 0), signed(along_y, dy < 0), shifted_root(dx * dx + dy * dy, 0)


def _rounded(value: Raw) -> Raw:
    return signed((abs(value) + (1 << (_BITS - 1))) >> _BITS, value < 0)


def point_along(dx: int, dy: int, distance: int) -> tuple[int, int]:
    along_x, along_y, _ = direction(dx, dy)
    return _rounded(along_x * distance), _rounded(along_y * distance)


def _wide_product(a: Raw, b: Raw) -> tuple[Raw, Raw]:
    """The exact product of values below 2**62 and 2**63, as its bits from the 62nd up and those below."""
    lowest = (a & _LIMB) * (b & _LIMB)
    first = (a & _LIMB) * (b >> 31) + (lowest >> 31)
    second = (a >> 31) * (b & _LIMB) + (first & _LIMB)
    high = (a >> 31) * (b >> 31) + (first >> 31) + (second >> 31)
    return high, ((second & _LIMB) << 31) | (lowest & _LIMB)


def _passes_within(x: Raw, y: Raw, wide: int, high: int, radius: Raw) -> Raw:
    """Whether a ray from (0, 0) to (wide, high) comes within the radius of (x, y) between its ends.

    The test is exact, so that it cannot differ for the ray that runs back. Nothing overflows while
    the ray runs toward +x and +y, and the point is within the radius of the box around the ray.
    """
    between = (x * wide > -y * high) & ((x - wide) * wide < (high - y) * high)
    cross = clip(abs(x * high - y * wide), (1 << 62) - 1)
    aside_high, aside_low = _wide_product(cross, cross)
    reach_high, reach_low = _wide_product(radius * radius, wide * wide + high * high)
    return between & ((aside_high < reach_high) | ((aside_high == reach_high) & (aside_low <= reach_low)))


def ray_to_circle(x: int, y: int, dx: int, dy: int, circle: Shape) -> Raw:
    """How far the ray goes before it enters, or `MISS`."""
    radius = circle[4]
    to_x, to_y = signed(circle[0] - x, dx < 0), signed(circle[1] - y, dy < 0)  # as if it ran to +x and +y
    wide, high = abs(dx), abs(dy)
    close = (to_x >= -radius) & (to_x <= wide + radius) & (to_y >= -radius) & (to_y <= high + radius)
    if not anywhere(close):
        return to_x * 0 + MISS
    to_x, to_y = to_x * close, to_y * close
    enters = _passes_within(to_x, to_y, wide, high, radius) | overlap((x + dx, y + dy, 0, 0, 0), circle)
    outside = 1 - overlap((x, y, 0, 0, 0), circle)

    along_x, along_y, length = direction(wide, high)
    ahead = _rounded(to_x * along_x + to_y * along_y)
    aside = abs(_rounded(to_x * along_y - to_y * along_x))
    near = clip(aside, radius)
    distance = positive(ahead - shifted_root(radius * radius - near * near, 0))
    return pick(close & outside & enters, clip(distance, length), MISS)


def _extent(offset: Raw, half: Raw, move: int) -> tuple[Raw, Raw]:
    """How far along one axis a ray meets a box's near side and its far side, up to just past its length."""
    ahead = signed(offset, move < 0)
    limit = abs(move) + 1
    return clip(ahead - half, limit), clip(ahead + half, limit)


def _entry(near: Raw, far: Raw, size: int) -> Raw:
    """When a ray enters a box's extent on one axis, as a fraction of the ray with 31 bits, or `MISS`."""
    if not size:
        return pick((near <= 0) & (far >= 0), near * 0 - 1, MISS)
    return pick(far > 0, (near << 31) // size, MISS)


def ray_to_box(x: int, y: int, dx: int, dy: int, box: Shape) -> tuple[Raw, Raw]:
    """How far the ray goes before it enters, or `MISS`; and whether it enters by a left or right side."""
    near_x, far_x = _extent(box[0] - x, box[2], dx)
    near_y, far_y = _extent(box[1] - y, box[3], dy)
    wide, high = abs(dx), abs(dy)
    enter_x, enter_y = _entry(near_x, far_x, wide), _entry(near_y, far_y, high)
    sideways = enter_x > enter_y
    enter = pick(sideways, enter_x, enter_y)
    # Products are exact. Rounded fractions would let a ray clip a corner that it misses on its way back.
    meets = (near_x * high <= far_y * wide) & (near_y * wide <= far_x * high)
    hit = meets & (enter >= 0) & (enter < 1 << 31)
    return pick(hit, (enter * hit * direction(dx, dy)[2] + (1 << 30)) >> 31, MISS), sideways
