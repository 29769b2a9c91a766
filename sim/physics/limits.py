"""What a space can hold, and the tolerances of its solver. Within these, no product passes 64 bits.

The engine divides the game's lengths by the largest power of two that is not above the space's `unit`.
That loses nothing, and leaves about a metre in each of its own lengths, so the tolerances are constants.
"""

from __future__ import annotations

from .fine import ONE

TRUSTED = True

MAX_UNIT = 1024
MAX_SUBSTEPS = 64
MAX_CORNERS = 8
ALL_LAYERS = (1 << 32) - 1

# In metres, kilograms, radians and seconds.
MAX_PLACE = 1_000_000
MAX_SPEED = 1000
MAX_SPIN = 400
MAX_ANGLE = 1_000_000_000
MAX_REACH = 1000  # of a dynamic body's shapes, and of a joint's anchors
MAX_MASS = 10_000_000
MAX_DENSITY = 100_000
MAX_FACTOR = 1000  # friction, damping, gravity scale and a spring's hertz
MAX_GRAVITY = 10_000

# As the raw values of a `Fixed`.
MAX_OFFSET = (1 << 31) - 1  # of a corner from its body, and of a cast, in the game's lengths
MIN_MASS = 6
MIN_WIDTH = 650  # in metres, and a little less than is stated, for rounding

# In the engine's lengths.
SLOP = ONE // 200  # shapes that are this near touch
MARGIN = 4 * SLOP  # shapes that are this near have a contact
MAX_PUSH_SPEED = 3 * ONE  # at which an overlap is undone
MAX_IMPULSE = ONE << 16  # of a joint, and of a contact from one frame to the next

TOO_FAR = "a position must be within 1,000,000 metres of (0, 0) along each axis, and an angle within ±1e9"
TOO_LARGE = "a shape's corners and radius must be within 32,767 lengths of its body's pos along each axis"
TOO_THIN = "a shape must be at least 0.01 metres across"
TOO_LONG = "a ray, a cast or a margin must be shorter than 32,768 along each axis"
_UNIT = "if your lengths are pixels, say how many make a metre with physics.space(unit=...)"
TOO_FAST = f"vel must be within 1,000 metres a second along each axis, and spin within ±400; {_UNIT}"
TOO_WIDE = f"a dynamic body's shapes must be within 1,000 metres of its pos; {_UNIT}"
BAD_MASS = "a dynamic body's mass must be from 0.0001 to 10,000,000"
BAD_DAMPING = "damping and spin_damping must be from 0 to 1,000, and gravity_scale within ±1,000"
BAD_GRAVITY = f"a space's gravity must be within 10,000 metres a second squared along each axis; {_UNIT}"
BAD_MATERIAL = "friction must be from 0 to 1,000, bounce from 0 to 1, and density from 0 to 100,000"
NOT_DYNAMIC = 'a chain or a tile map has no mass, so its body must have kind="static" or "kinematic"'


def shift_of(unit: int) -> int:
    """How far to shift the raw value of a `Fixed` length to get one of the engine's."""
    return 17 - unit.bit_length()


def within(x: int, y: int, most: int) -> bool:
    return -most <= x <= most and -most <= y <= most
