"""The rows that a game sees: bodies, shapes and joints. The `inner` record of each is the engine's own."""

from __future__ import annotations

from enum import IntEnum

from ..numbers.arrays import IntArray
from ..numbers.choose import clamp
from ..numbers.fixed import Fixed
from ..numbers.vec2 import Vec2
from ..schema.declare import array, blend, bounded
from ..schema.handles import Handle
from ..storage.records import Record
from .fine import ONE
from .hulls import ONE_WAY, TILE_EDGE
from .limits import ALL_LAYERS, MAX_CORNERS, MAX_OFFSET, MAX_SPEED, MAX_SPIN, MAX_UNIT

COMPILABLE = True

CHANGED = -1  # as a digest of settings: one that no settings have, so the next step wakes the body
NORMAL_BITS = 2  # a stored normal has this many fewer than the engine's, so that it fits 32


class Kind(IntEnum):
    """What moves a body: nothing, only its own velocity, or also forces and contacts.

    Examples:
        >>> space.add(rt.Circle(Vec2(0, 0), 1), kind="static").kind is physics.Kind.STATIC
        True
    """

    DYNAMIC = 0
    KINEMATIC = 1
    STATIC = 2


class JointKind(IntEnum):
    """Which of the five joints a `Joint` is.

    Examples:
        >>> a, b = space.add(rt.Circle(Vec2(0, 0), 1)), space.add(rt.Circle(Vec2(3, 0), 1))
        >>> space.join(a, b, physics.Weld(a.pos)).kind is physics.JointKind.WELD
        True
    """

    DISTANCE = 0
    REVOLUTE = 1
    PRISMATIC = 2
    WELD = 3
    WHEEL = 4


class BodyInner(Record):
    """The pose is in the engine's numbers. If `pos` or `angle` is not its rounding, the game wrote that."""

    x: int
    y: int
    angle: int
    cos: int = ONE
    sin: int
    center: Vec2 = blend("snap")  # of mass, in the body's frame
    gyration: Fixed = blend("snap")  # the moment of inertia is the mass times its square
    reach: Fixed = blend("snap")  # of the shapes, from `pos`
    settings: int = CHANGED  # a digest of those that wake the body when they change
    island: int  # which bodies that fell asleep together share; zero while awake
    rest: int = bounded(0, 0xFFFF)  # frames for which it has been slow
    unit: int = bounded(1, MAX_UNIT)


class Body(Record):
    """A rigid body, which `Space.add` makes. Write its fields freely: the next step wakes it if need be.

    `vel` is that of its centre of mass, in lengths a second, and `spin` is in radians a second.

    Examples:
        >>> crate = space.add(rt.Box(Vec2(0, 0), Vec2(1, 1)))
        >>> crate.apply_impulse(Vec2(8, 0))
        >>> crate.mass, crate.vel
        (Fixed(4), Vec2(2, 0))
    """

    pos: Vec2
    angle: Fixed = blend("angle")
    """In radians, from +x toward +y. It counts whole turns too."""
    vel: Vec2
    spin: Fixed
    kind: Kind
    asleep: bool
    fixed_rotation: bool
    mass: Fixed = blend("snap", default=1)
    """From its shapes, whenever one is attached or removed."""
    damping: Fixed = blend("snap")
    """The speed falls to 37% in `1 / damping` seconds."""
    spin_damping: Fixed = blend("snap")
    """The same for the spin."""
    gravity_scale: Fixed = blend("snap", default=1)
    force: Vec2 = blend("snap")
    """It acts during the next step, and is then cleared. So is `torque`."""
    torque: Fixed = blend("snap")
    inner: BodyInner

    @property
    def center(self) -> Vec2:
        """Where the body turns about: its centre of mass if it is dynamic, and else its `pos`."""
        return self.to_world(self.inner.center) if self.kind == Kind.DYNAMIC else self.pos

    @property
    def inertia(self) -> Fixed:
        """The moment of inertia about the centre of mass. It follows `mass`."""
        return self.mass * self.inner.gyration * self.inner.gyration

    def to_world(self, point: Vec2) -> Vec2:
        """Where a point of the body's own frame is."""
        return self.pos + point.rotated(self.angle)

    def to_local(self, point: Vec2) -> Vec2:
        """A point of the world in the body's own frame.

        Examples:
            >>> ball = space.add(rt.Circle(Vec2(5, 0), 1))
            >>> ball.to_local(Vec2(6, 0))
            Vec2(1, 0)
        """
        return (point - self.pos).rotated(-self.angle)

    def velocity_at(self, point: Vec2) -> Vec2:
        """The velocity of the part of the body that is at this point of the world.

        Examples:
            >>> crate = space.add(rt.Box(Vec2(0, 0), Vec2(1, 1)))
            >>> crate.spin = Fixed(2)
            >>> crate.velocity_at(Vec2(1, 0))
            Vec2(0, 2)
        """
        arm = point - self.center
        return self.vel + Vec2(-arm.y, arm.x) * self.spin

    def apply_force(self, force: Vec2, at: Vec2 | None = None) -> None:
        """Push for the next step, at a point of the world or at the centre of mass.

        Examples:
            >>> crate = space.add(rt.Box(Vec2(0, 0), Vec2(1, 1)))
            >>> crate.apply_force(Vec2(240, 0))
            >>> space.step(ctx)
            >>> rt.round(crate.vel.x)
            1
        """
        self.force += force
        if at is not None:
            self.torque += (at - self.center).cross(force)

    def apply_torque(self, torque: Fixed | int) -> None:
        """Twist for the next step."""
        self.torque += torque

    def apply_impulse(self, impulse: Vec2, at: Vec2 | None = None) -> None:
        """Strike a dynamic body now, at a point of the world or at its centre. Speed stops at its limit."""
        if self.kind != Kind.DYNAMIC:
            return
        change = impulse / self.mass
        vel = self.vel + change
        most = MAX_SPEED * self.inner.unit
        fastest = max(abs(vel.x), abs(vel.y))
        if fastest > most:
            vel = vel * most / fastest
        self.vel = vel
        if at is not None and self._turns():
            gyration = self.inner.gyration
            self._add_spin(((at - self.center) / gyration).cross(change) / gyration)

    def apply_spin_impulse(self, impulse: Fixed | int) -> None:
        """Change a dynamic body's angular momentum now. Spin stops at its limit."""
        if self._turns():
            self._add_spin(impulse / self.inner.gyration / self.mass / self.inner.gyration)

    def _turns(self) -> bool:
        return self.kind == Kind.DYNAMIC and not self.fixed_rotation and self.inner.gyration > 0

    def _add_spin(self, change: Fixed) -> None:
        self.spin = clamp(self.spin + change, -MAX_SPIN, MAX_SPIN)


class ShapeInner(Record):
    """A hull in its body's frame. Lengths are the raw values of a `Fixed`."""

    form: int = bounded(0, TILE_EDGE)
    whole: Handle[Shape]  # the first segment of its chain or tile map, or else itself
    corners: int = bounded(1, MAX_CORNERS)
    xs: IntArray = array(MAX_CORNERS, low=-MAX_OFFSET, high=MAX_OFFSET)
    ys: IntArray = array(MAX_CORNERS, low=-MAX_OFFSET, high=MAX_OFFSET)
    # After a segment's own two normals come those of the segments before and after it.
    nxs: IntArray = array(MAX_CORNERS, low=-MAX_OFFSET, high=MAX_OFFSET)
    nys: IntArray = array(MAX_CORNERS, low=-MAX_OFFSET, high=MAX_OFFSET)
    x: int = bounded(-MAX_OFFSET, MAX_OFFSET)  # the middle
    y: int = bounded(-MAX_OFFSET, MAX_OFFSET)
    half_x: int = bounded(0, 2 * MAX_OFFSET)  # how far the corners are from the middle at most
    half_y: int = bounded(0, 2 * MAX_OFFSET)
    radius: int = bounded(0, MAX_OFFSET)
    core: int = bounded(0, 2 * MAX_OFFSET)  # the radius of a circle about the middle that is inside it
    density: int


class Shape(Record):
    """One convex shape of a body, or one segment of a chain or a tile map.

    Two shapes meet if each has a bit of its `layer` in the other's `mask`.

    Examples:
        >>> cart = space.add(rt.Box(Vec2(0, 0), Vec2(2, 1)))
        >>> bumper = space.attach(cart, rt.Circle(Vec2(2, 0), 1))
        >>> bumper.bounce = Fixed("0.9")
        >>> bumper.body == cart.handle
        True
    """

    body: Handle[Body]
    friction: Fixed = blend("snap")
    """Two shapes use the geometric mean of theirs."""
    bounce: Fixed = blend("snap")
    """From 0 to 1. Two shapes use the greater of theirs."""
    layer: int = bounded(0, ALL_LAYERS, default=1)
    mask: int = bounded(0, ALL_LAYERS, default=ALL_LAYERS)
    sensor: bool
    """Whether it only reports touches, and pushes nothing."""
    inner: ShapeInner

    @property
    def radius(self) -> Fixed:
        """How far the shape reaches beyond its corners. It is 0 except for circles and capsules."""
        return Fixed.from_raw(self.inner.radius)

    @property
    def one_way(self) -> bool:
        """Whether it is a segment of a one-way chain."""
        return self.inner.form == ONE_WAY


class JointInner(Record):
    """In the engine's numbers. The anchors are in their bodies' frames, and the axis in that of `a`."""

    a_x: int
    a_y: int
    b_x: int
    b_y: int
    axis_x: int
    axis_y: int
    angle: int  # between the bodies when they were joined
    settings: int = CHANGED
    # The last substep's impulses, from which the next one starts.
    first: int
    second: int
    spring: int
    lower: int
    upper: int
    motor: int


class Joint(Record):
    """What `Space.join` makes. Its limits, spring and motor may be written at any time.

    `position` is the length, the angle or the travel that those act on, and `force` is what holds the
    anchors together. The step writes both.

    Examples:
        >>> a, b = space.add(rt.Circle(Vec2(0, 0), 1)), space.add(rt.Circle(Vec2(3, 0), 1))
        >>> hinge = space.join(a, b, physics.Revolute(a.pos), motor_force=100)
        >>> hinge.motor_speed = Fixed(2)
    """

    a: Handle[Body]
    b: Handle[Body]
    kind: JointKind
    collide: bool
    """Whether the two bodies collide."""
    limited: bool
    """Whether `position` is kept from `lower` to `upper`."""
    lower: Fixed = blend("snap")
    upper: Fixed = blend("snap")
    hertz: Fixed = blend("snap")
    """The frequency of a spring toward `rest`; 0 for none."""
    damping: Fixed = blend("snap")
    """Of the spring. 1 is just enough not to overshoot."""
    rest: Fixed = blend("snap")
    motor_speed: Fixed = blend("snap")
    motor_force: Fixed = blend("snap")
    """The most force or torque with which the motor seeks `motor_speed`; 0 for none."""
    position: Fixed = blend("snap")
    force: Fixed = blend("snap")
    inner: JointInner
