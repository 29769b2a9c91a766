"""Rigid bodies that roll back: `space: physics.Space = physics.space(bodies=100)` in the state."""

from .sim.physics.declaring import space
from .sim.physics.figures import Capsule, Chain, Polygon
from .sim.physics.joints.distance import Distance
from .sim.physics.joints.prismatic import Prismatic
from .sim.physics.joints.revolute import Revolute
from .sim.physics.joints.weld import Weld
from .sim.physics.joints.wheel import Wheel
from .sim.physics.queries import Hit, Overlap
from .sim.physics.rows import Body, Joint, JointKind, Kind, Shape
from .sim.physics.space import Space
from .sim.physics.touches import Touch

# fmt: off
__all__ = [  # noqa: RUF022
    "Space", "space", "Body", "Kind", "Shape", "Touch", "Hit", "Overlap",
    "Capsule", "Polygon", "Chain",
    "Joint", "JointKind", "Distance", "Revolute", "Prismatic", "Weld", "Wheel",
]
# fmt: on
