"""`Quat`: a rotation in 3D, as a unit quaternion.

Its parts have 32 fraction bits. With 16, a minute of small turns adds up to an error of tens of degrees.
"""

from __future__ import annotations

from typing import Any, TypeAlias, final, overload

from ..subset import assemble, compiled_as, declared, refuse
from .fixed import Fixed
from .maths import atan2
from .vec3 import Vec3, Vec3Array, raws_of, vector3
from .wide import FINE_BITS, Fine, fine, wide_divide, wide_multiply, wide_root

COMPILABLE = True

Parts: TypeAlias = tuple[int, int, int, int]  # raw w, x, y and z
_BITS = 56  # of the numbers from −1 to 1 in this file, before they are rounded to a `Fine`
MATRIX_BITS = _BITS
_ONE = 1 << _BITS
_SPARE = _BITS - FINE_BITS
_HALF_PI = 0x1921FB54442D184  # times 2**56
_UNIT_SLACK = 16 << _SPARE  # how far rounding may leave the sum of the squares from 1
_AT_POLE = 1 << 40  # a cosine of the pitch below this leaves yaw and roll the same turn


def _times(a: int, b: int) -> int:
    return wide_multiply(a, b, _BITS)


def _rounded(raw: int, bits: int) -> int:
    """Without its last bits, to the nearest. A value and its negative round alike."""
    size = (abs(raw) + (1 << bits >> 1)) >> bits
    return -size if raw < 0 else size


def _dot(a: Parts, b: Parts) -> int:
    return _times(a[0], b[0]) + _times(a[1], b[1]) + _times(a[2], b[2]) + _times(a[3], b[3])


def _unit(parts: Parts) -> Parts:
    """Scaled to length 1 from any scale. Four zeros give no rotation."""
    w, x, y, z = parts
    largest = max(abs(w), abs(x), abs(y), abs(z))
    if not largest:
        return _ONE, 0, 0, 0
    down = max(largest.bit_length() - _BITS, 0)
    up = max(_BITS - largest.bit_length(), 0)
    w, x, y, z = w >> down << up, x >> down << up, y >> down << up, z >> down << up
    scale = wide_divide(_ONE, wide_root(_dot((w, x, y, z), (w, x, y, z)), _BITS), _BITS)
    return _times(w, scale), _times(x, scale), _times(y, scale), _times(z, scale)


@compiled_as(lambda w, x, y, z: assemble(Quat, w, x, y, z))
def _holding(w: Fine, x: Fine, y: Fine, z: Fine) -> Quat:
    out = object.__new__(Quat)
    out._w, out._x, out._y, out._z = w, x, y, z
    return out


def _quat(parts: Parts) -> Quat:
    w, x, y, z = _unit(parts)
    return _holding(
        fine(_rounded(w, _SPARE)),
        fine(_rounded(x, _SPARE)),
        fine(_rounded(y, _SPARE)),
        fine(_rounded(z, _SPARE)),
    )


def from_members(w: Fine, x: Fine, y: Fine, z: Fine) -> Quat:
    """A stored rotation, unchanged. Other numbers, as another peer might send, are scaled to length 1."""
    raws = w.raw, x.raw, y.raw, z.raw
    square = sum(raw * raw for raw in raws) >> (2 * FINE_BITS - _BITS)
    if abs(square - _ONE) <= _UNIT_SLACK and max(map(abs, raws)) <= 1 << FINE_BITS:
        return _holding(w, x, y, z)
    return _quat(raws)


def _wide(q: Quat) -> Parts:
    return q._w.raw << _SPARE, q._x.raw << _SPARE, q._y.raw << _SPARE, q._z.raw << _SPARE


def _product(a: Parts, b: Parts) -> Parts:
    w, x, y, z = b
    return (
        _dot(a, (w, -x, -y, -z)),
        _dot(a, (x, w, z, -y)),
        _dot(a, (y, -z, w, x)),
        _dot(a, (z, y, -x, w)),
    )


def _cos_sin(angle: int, bits: int) -> tuple[int, int]:
    """Of an angle with this many fraction bits, by Taylor's series within an eighth of a turn."""
    quarters = (wide_divide(angle, _HALF_PI, _BITS + 1 - bits) + 1) >> 1
    x = (angle - wide_multiply(quarters, _HALF_PI, _BITS - bits)) << (_BITS - bits)
    square = _times(x, x)
    cosine = sine = _ONE
    for power in range(14, 0, -2):
        cosine = _ONE - _times(cosine, square) // (power * (power - 1))
        sine = _ONE - _times(sine, square) // (power * (power + 1))
    sine = _times(sine, x)
    if quarters & 1:
        cosine, sine = -sine, cosine
    return (-cosine, -sine) if quarters & 2 else (cosine, sine)


def _about(axis: Parts, half_angle: int, bits: int) -> Parts:
    """A turn about the x, y and z of a unit quaternion."""
    cosine, sine = _cos_sin(half_angle, bits)
    return cosine, _times(axis[1], sine), _times(axis[2], sine), _times(axis[3], sine)


def _by_angle(axis: Parts, angle: Fixed | int) -> Parts:
    return _about(axis, wide_multiply(Fixed(angle).raw, 1 << (FINE_BITS - 17), 0), FINE_BITS)


def _direction(vector: Vec3) -> Parts:
    if not isinstance(vector, Vec3):
        refuse("expected a Vec3")
    if not vector:
        raise ValueError("(0, 0, 0) has no direction")
    x, y, z = raws_of(vector)
    return _unit((0, x, y, z))


def _angle(sine: int, cosine: int) -> Fixed:
    return atan2(Fixed.from_raw(sine), Fixed.from_raw(cosine))


def _from_to(start: Quat, end: Quat) -> tuple[Parts, int]:
    """The shorter turn between two rotations, in the first one's own axes: its axis, and half its angle."""
    if not isinstance(end, Quat):
        refuse("expected a Quat")
    w, x, y, z = _product(_wide(start.inverse()), _wide(end))
    axis = _unit((0, -x, -y, -z) if w < 0 else (0, x, y, z))
    sine = abs(_dot(axis, (0, x, y, z)))
    guess = _angle(sine, abs(w)).raw << (_BITS - 16)
    near_cosine, near_sine = _cos_sin(guess, _BITS)
    return axis, guess + _times(sine, near_cosine) - _times(abs(w), near_sine)  # one step of Newton's method


def matrix_of(q: Quat) -> tuple[tuple[int, int, int], tuple[int, int, int], tuple[int, int, int]]:
    """Its rows, with `MATRIX_BITS` fraction bits."""
    w, x, y, z = _wide(q)
    if x or y or z:
        w, x, y, z = _unit((w, x, y, z))  # so that a right angle is exact
    xx, yy, zz = _times(x, 2 * x), _times(y, 2 * y), _times(z, 2 * z)
    xy, xz, yz = _times(x, 2 * y), _times(x, 2 * z), _times(y, 2 * z)
    wx, wy, wz = _times(w, 2 * x), _times(w, 2 * y), _times(w, 2 * z)
    return (
        (_ONE - yy - zz, xy - wz, xz + wy),
        (xy + wz, _ONE - xx - zz, yz - wx),
        (xz - wy, yz + wx, _ONE - xx - yy),
    )


def _along(row: tuple[int, int, int], vector: Vec3) -> int:
    """One row of a matrix times a vector. The terms keep four more bits than the result."""
    x, y, z = raws_of(vector)
    shift = _BITS - 4
    total = Fixed.from_raw(wide_multiply(row[0], x, shift))  # a `Fixed` is checked in the interpreter too
    total += Fixed.from_raw(wide_multiply(row[1], y, shift))
    total += Fixed.from_raw(wide_multiply(row[2], z, shift))
    return ((total.raw >> 3) + 1) >> 1


def _made(w: Any = 1, x: Any = 0, y: Any = 0, z: Any = 0) -> Quat:
    parts = Fixed(w).raw, Fixed(x).raw, Fixed(y).raw, Fixed(z).raw
    if parts == (0, 0, 0, 0):
        raise ValueError("four zeros are not a rotation; Quat() is the one that turns nothing")
    return _quat(parts)


def _narrow(part: Fine) -> Fixed:
    return Fixed.from_raw(_rounded(part.raw, FINE_BITS - 16))


@final
@compiled_as(_made)
@declared(from_members, _w=Fine, _x=Fine, _y=Fine, _z=Fine)
class Quat:
    """An immutable rotation. `Quat()` turns nothing, and `Quat(w, x, y, z)` is scaled to length 1.

    `q * vector` turns a `Vec3` or a `Vec3Array`. `a * b` is the rotation `b` and then `a`.

    Examples:
        >>> Quat.from_axis_angle(Vec3(0, 0, 1), rt.radians(90)) * Vec3(1, 0, 0)
        Vec3(0, 1, 0)
    """

    __slots__ = ("_w", "_x", "_y", "_z")
    _w: Fine
    _x: Fine
    _y: Fine
    _z: Fine

    def __new__(
        cls,
        w: Fixed | int | str = 1,
        x: Fixed | int | str = 0,
        y: Fixed | int | str = 0,
        z: Fixed | int | str = 0,
    ) -> Quat:
        return _made(w, x, y, z)

    @property
    def w(self) -> Fixed:
        """The cosine of half the angle, to the nearest step."""
        return _narrow(self._w)

    @property
    def x(self) -> Fixed:
        """The x of the axis times the sine of half the angle, to the nearest step."""
        return _narrow(self._x)

    @property
    def y(self) -> Fixed:
        """The same for y."""
        return _narrow(self._y)

    @property
    def z(self) -> Fixed:
        """The same for z."""
        return _narrow(self._z)

    @staticmethod
    def from_axis_angle(axis: Vec3, angle: Fixed | int) -> Quat:
        """A turn in radians about an axis of any length, counter-clockwise as seen from its tip.

        Examples:
            >>> Quat.from_axis_angle(Vec3(0, 0, 1), rt.radians(90)) * Vec3(1, 0, 0)
            Vec3(0, 1, 0)
        """
        return _quat(_by_angle(_direction(axis), angle))

    @staticmethod
    def from_euler(yaw: Fixed | int = 0, pitch: Fixed | int = 0, roll: Fixed | int = 0) -> Quat:
        """A roll about z, then a pitch about x, then a yaw about y: a camera's angles, if y is up.

        Examples:
            >>> Quat.from_euler(yaw=rt.radians(90)) * Vec3(0, 0, -1)
            Vec3(-1, 0, 0)
        """
        aimed = _product(_by_angle((0, 0, _ONE, 0), yaw), _by_angle((0, _ONE, 0, 0), pitch))
        return _quat(_product(aimed, _by_angle((0, 0, 0, _ONE), roll)))

    @staticmethod
    def between(start: Vec3, end: Vec3) -> Quat:
        """The smallest rotation that turns one direction into another.

        Examples:
            >>> Quat.between(Vec3(1, 0, 0), Vec3(0, 1, 0)) * Vec3(2, 0, 0)
            Vec3(0, 2, 0)
        """
        a = _direction(start)
        b = _direction(end)
        halfway = 0, a[1] + b[1], a[2] + b[2], a[3] + b[3]
        if max(abs(halfway[1]), abs(halfway[2]), abs(halfway[3])) < 1 << _SPARE:  # they are opposite
            return _quat((0, -a[3], 0, a[1]) if abs(a[2]) < _ONE * 3 // 4 else (0, 0, -a[3], a[2]))
        return _quat(_product(_unit(halfway), (0, -a[1], -a[2], -a[3])))

    def to_euler(self) -> tuple[Fixed, Fixed, Fixed]:
        """The yaw, pitch and roll that `from_euler` takes. Straight up or down, the roll is 0.

        Examples:
            >>> Quat.from_euler(yaw=1, pitch=Fixed("0.5")).to_euler()
            (Fixed(1), Fixed("0.5"), Fixed(0))
        """
        first, second, third = matrix_of(self)
        level = wide_root(_times(second[0], second[0]) + _times(second[1], second[1]), _BITS)
        pitch = _angle(-second[2], level)
        if level < _AT_POLE:
            return _angle(-third[0], first[0]), pitch, Fixed(0)
        return _angle(first[2], third[2]), pitch, _angle(second[0], second[1])

    def inverse(self) -> Quat:
        """The rotation that undoes this one.

        Examples:
            >>> turn = Quat.from_euler(yaw=1)
            >>> turn.inverse() * (turn * Vec3(0, 0, 4))
            Vec3(0, 0, 4)
        """
        return _holding(self._w, -self._x, -self._y, -self._z)

    def spun(self, spin: Vec3, fps: int) -> Quat:
        """One frame later, at an angular velocity in radians a second about the world's axes.

        The frame's share of the spin is not rounded to a `Fixed`, so a slow turn keeps its rate.

        Examples:
            >>> Quat().spun(Vec3(0, 15, 0), 60).to_euler()
            (Fixed("0.25"), Fixed(0), Fixed(0))
        """
        if fps <= 0:
            raise ValueError("spun needs the frames in a second, as in ship.aim.spun(ship.spin, ctx.fps)")
        if spin == Vec3():
            return self
        axis = _direction(spin)
        x, y, z = raws_of(spin)
        shift = _BITS - 24
        rate = wide_multiply(axis[1], x, shift) + wide_multiply(axis[2], y, shift)
        rate = Fixed.from_raw(rate + wide_multiply(axis[3], z, shift)).raw  # with 40 fraction bits
        return _quat(_product(_about(axis, rate // (2 * fps), 40), _wide(self)))

    def angle_to(self, other: Quat) -> Fixed:
        """The angle of the smallest turn from this rotation to the other, from 0 to π.

        Examples:
            >>> rt.round(rt.degrees(Quat().angle_to(Quat.from_euler(yaw=rt.radians(30)))))
            30
        """
        return Fixed.from_raw(_rounded(2 * _from_to(self, other)[1], _BITS - 16))

    def slerp(self, other: Quat, t: Fixed | int) -> Quat:
        """The share `t` of the way to the other: the short way round, at a steady rate, and not clamped.

        Examples:
            >>> half = Quat().slerp(Quat.from_euler(yaw=1), Fixed("0.5"))
            >>> half.angle_to(Quat())
            Fixed("0.5")
        """
        axis, half_angle = _from_to(self, other)
        if t == 0 or t == 1:
            return self if t == 0 else other
        part = wide_multiply(half_angle, Fixed(t).raw, _BITS + 16 - 40)
        return _quat(_product(_wide(self), _about(axis, part, 40)))

    def to_float(self) -> tuple[float, float, float, float]:
        """The nearest floats to w, x, y and z, for drawing."""
        return float(self._w), float(self._x), float(self._y), float(self._z)

    @overload
    def __mul__(self, other: Quat) -> Quat: ...
    @overload
    def __mul__(self, other: Vec3) -> Vec3: ...
    @overload
    def __mul__(self, other: Vec3Array) -> Vec3Array: ...
    def __mul__(self, other: Any) -> Any:
        if isinstance(other, Quat):
            return _quat(_product(_wide(self), _wide(other)))
        if not isinstance(other, (Vec3, Vec3Array)):
            return NotImplemented
        a, b, c = matrix_of(self)
        if isinstance(other, Vec3):
            return vector3(_along(a, other), _along(b, other), _along(c, other))
        return Vec3Array([vector3(_along(a, each), _along(b, each), _along(c, each)) for each in other])

    def __eq__(self, other: object) -> bool:
        return _wide(self) == _wide(other) if isinstance(other, Quat) else NotImplemented

    def __hash__(self) -> int:
        return hash(_wide(self))

    def __reduce__(self) -> tuple[Any, ...]:
        return _from_raws, (self._w.raw, self._x.raw, self._y.raw, self._z.raw)

    def __repr__(self) -> str:
        return f"<Quat w={self._w} x={self._x} y={self._y} z={self._z}>"


def _from_raws(*raws: int) -> Quat:
    return from_members(*map(fine, raws))


def stored_between(earlier: Parts, later: Parts, share: Fixed) -> Parts:
    """`slerp` on the raw parts that a state holds."""
    start = _holding(fine(earlier[0]), fine(earlier[1]), fine(earlier[2]), fine(earlier[3]))
    end = _holding(fine(later[0]), fine(later[1]), fine(later[2]), fine(later[3]))
    between = start.slerp(end, share) if share else start
    return between._w.raw, between._x.raw, between._y.raw, between._z.raw
