"""What vectors of two and of three parts share, whether there is one or an array of them."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar, Generic, NoReturn, Self, TypeVar, overload

from ..subset import compiled_as, refuse
from .arrays import FixedArray, IntArray, operand
from .fixed import ONE, Fixed, make

S = TypeVar("S", Fixed, FixedArray)  # a part: one number, or one for each vector
One = TypeVar("One")
Many = TypeVar("Many")
FACTORS = Fixed, int, FixedArray, IntArray


class Vectors(Generic[S, One, Many]):
    """One vector or many. Each dimension says how to reach its parts, and all else is written once."""

    __slots__ = ()
    __array_ufunc__: ClassVar[None] = None

    if TYPE_CHECKING:

        def _parts(self) -> tuple[S, ...]: ...
        def _map(self, function: Callable[[S], Any]) -> Any:
            """The vector or the array whose parts are the function of these."""

        def _pairs(self, other: object) -> tuple[tuple[S, Any], ...]:
            """Each part with the same part of the other, which must have the same dimension."""

        def _zip(self, function: Callable[[S, Any], Any], other: object) -> Any:
            """`_map` over `_pairs`."""

    def _scaled(self, function: Callable[[Any, Any], Any], factor: object) -> Any:
        if operand(factor) is None:
            return NotImplemented
        return self._map(lambda part: function(part, factor))

    def length_squared(self) -> S:
        """`dot` with itself: cheaper than `length`, for comparing distances.

        Examples:
            >>> Vec3(2, 3, 6).length_squared()
            Fixed(49)
        """
        vector: Any = self
        square: S = vector.dot(vector)
        return square

    @overload
    def reflect(self, normal: One) -> Self: ...
    @overload
    def reflect(self, normal: Many) -> Many: ...
    def reflect(self: Any, normal: Any) -> Any:
        """Bounced off a surface with this unit normal: the part along the normal is reversed.

        Examples:
            >>> Vec2(3, -4).reflect(Vec2(0, 1))
            Vec2(3, 4)
        """
        return self - normal * (2 * self.dot(normal))


def moved_toward(point: Any, target: Any, step: Fixed | int) -> Any:
    if step < 0:
        raise ValueError("move_toward needs a step that is not negative")
    distance = point.distance_to(target)
    if distance <= step:
        return target
    return point + (target - point) * step / distance


def immutable(name: str, axis: str) -> Callable[[object, object], NoReturn]:
    """The setter of one part of a vector."""
    message = f"a {name} is immutable; write `ship.pos = ship.pos.with_{axis}(...)`"

    @compiled_as(lambda self, value: refuse(message))
    def assign(self: object, value: object) -> NoReturn:
        raise AttributeError(message)

    return assign


def written(name: str, *raws: int) -> str:
    """The call that makes a vector with these raw parts."""
    parts = (f'"{make(raw)}"' if raw % ONE else str(raw >> 16) for raw in raws)
    return f"{name}({', '.join(parts)})"
