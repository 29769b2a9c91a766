"""Overlaps and rays on raw values. Like `kernels.py`, they run unchanged on ints, on arrays and compiled.

A shape is its centre, its half sides and its radius: a circle has no sides, and a box no radius.
"""

from ..numbers.kernels import Raw, anywhere, bit_length, clip, pick, positive, shifted_root, signed

TRUSTED = True  # compiled, this file's arithmetic needs no checks

Shape = tuple[Raw, Raw, Raw, Raw, Raw]
MISS = 1 << 62
MAX_PLACE, MAX_RADIUS, MAX_MOVE = 1 << 60, 1 << 30, 1 << 31
_BITS = 30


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
    corner, sideways = (gap_x > 0) & (gap_y > 0), gap_x >= gap_y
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


def ray_to_circle(x: int, y: int, dx: int, dy: int, circle: Shape) -> Raw:
    """How far the ray goes before it enters, or `MISS`."""
    (along_x, along_y, length), radius = direction(dx, dy), circle[4]
    to_x, to_y = clip(circle[0] - x, 1 << 32), clip(circle[1] - y, 1 << 32)
    ahead, aside = _rounded(to_x * along_x + to_y * along_y), abs(_rounded(to_x * along_y - to_y * along_x))
    near = clip(aside, radius)
    distance = positive(ahead - shifted_root(radius * radius - near * near, 0))
    outside = 1 - overlap((x, y, 0, 0, 0), circle)
    return pick(outside & (aside <= radius) & (ahead > 0) & (distance <= length), distance, MISS)


def _slab(offset: Raw, half: Raw, move: int) -> tuple[Raw, Raw]:
    """When a ray enters and leaves a box's extent on one axis, as fractions of the ray with 31 bits."""
    ahead, size = signed(offset, move < 0), abs(move)
    near, far = ahead - half, ahead + half
    if not size:
        return pick((near <= 0) & (far >= 0), -1, MISS), MISS
    leaving = pick(far > 0, (clip(far, size + 1) << 31) // size, -1)
    return (clip(near, size + 1) << 31) // size, leaving


def ray_to_box(x: int, y: int, dx: int, dy: int, box: Shape) -> tuple[Raw, Raw]:
    """How far the ray goes before it enters, or `MISS`; and whether it enters by a left or right side."""
    (enter_x, leave_x), (enter_y, leave_y) = _slab(box[0] - x, box[2], dx), _slab(box[1] - y, box[3], dy)
    sideways = enter_x > enter_y
    enter = pick(sideways, enter_x, enter_y)
    hit = (enter >= 0) & (enter <= 1 << 31) & (enter <= leave_x) & (enter <= leave_y)
    return pick(hit, (enter * hit * direction(dx, dy)[2] + (1 << 30)) >> 31, MISS), sideways
