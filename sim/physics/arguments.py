"""What an author passes to a space, brought to the one form that its kernels take."""

from __future__ import annotations

from operator import index
from typing import Any, TypeAlias

from ..numbers.fixed import Fixed
from ..numbers.vec2 import Vec2
from ..subset import compiled_as, folded
from .building import Material
from .figures import checked_vector
from .joints.distance import Distance
from .joints.joining import Placing, Tuning
from .joints.prismatic import Prismatic
from .joints.revolute import Revolute
from .joints.weld import Weld
from .joints.wheel import Wheel
from .limits import ALL_LAYERS
from .queries import Filter
from .rows import JointKind, Kind

COMPILABLE = True

AnyJoint: TypeAlias = Distance | Revolute | Prismatic | Weld | Wheel
_ANY_AXIS = Vec2(1, 0)


@folded
@compiled_as(lambda kind: Kind(kind))
def kind_of(kind: Any) -> Kind:
    if isinstance(kind, int):
        return Kind(kind)
    found = Kind.__members__.get(kind.strip().upper()) if isinstance(kind, str) else None
    if found is None:
        raise ValueError(f'a body\'s kind is "dynamic", "kinematic" or "static", not {kind!r}')
    return found


def _layers(bits: int) -> int:
    """A negative number, as `~` gives, stands for its lowest 32 bits."""
    number = int(index(bits))
    if not -ALL_LAYERS - 1 <= number <= ALL_LAYERS:
        raise ValueError("a layer or a mask has 32 bits")
    return number & ALL_LAYERS


def material_of(
    density: Fixed | int, friction: Fixed | int, bounce: Fixed | int, layer: int, mask: int, sensor: bool
) -> Material:
    return Material(
        Fixed(density), Fixed(friction), Fixed(bounce), _layers(layer), _layers(mask), bool(sensor)
    )


def filter_of(mask: int, ignore: int, sensors: bool) -> Filter:
    return Filter(_layers(mask), ignore, bool(sensors))


def placing_of(joint: AnyJoint) -> Placing:
    if isinstance(joint, Distance):
        at_a, at_b = checked_vector(joint.at_a, "an anchor"), checked_vector(joint.at_b, "an anchor")
        return Placing(JointKind.DISTANCE, at_a, at_b, _ANY_AXIS)
    if not isinstance(joint, (Revolute, Prismatic, Weld, Wheel)):
        raise TypeError("a joint is a physics.Distance, Revolute, Prismatic, Weld or Wheel")
    at = checked_vector(joint.at, "an anchor")
    if isinstance(joint, (Revolute, Weld)):
        return Placing(JointKind.WELD if isinstance(joint, Weld) else JointKind.REVOLUTE, at, at, _ANY_AXIS)
    kind = JointKind.WHEEL if isinstance(joint, Wheel) else JointKind.PRISMATIC
    return Placing(kind, at, at, checked_vector(joint.axis, "a joint's axis"))


def tuning_of(
    limits: tuple[Fixed | int, Fixed | int] | None,
    hertz: Fixed | int,
    damping: Fixed | int,
    motor_speed: Fixed | int,
    motor_force: Fixed | int,
) -> Tuning:
    lower = upper = 0
    if limits is not None:
        if len(limits) != 2:
            raise ValueError("a joint's limits are a lower and an upper one")
        lower, upper = Fixed(limits[0]).raw, Fixed(limits[1]).raw
    spring = Fixed(hertz).raw, Fixed(damping).raw
    return Tuning(
        limits is not None, lower, upper, *spring, 0, Fixed(motor_speed).raw, Fixed(motor_force).raw
    )
