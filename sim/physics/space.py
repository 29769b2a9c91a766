"""`Space`: the engine as a game sees it.

Its methods only bring their arguments to one form. The work is done by a few linked kernels, which are
machine code under an interpreted step too, and which a compiled step calls without compiling them again.
"""

from __future__ import annotations

from typing import Any, ClassVar, Literal

from ..compiler.entry import linked
from ..context import Context
from ..errors import StaleError
from ..numbers.fixed import Fixed
from ..numbers.vec2 import Vec2
from ..schema.handles import NO_HANDLE, Handle
from . import building, queries, stepping, touches
from .arguments import AnyJoint, filter_of, kind_of, material_of, placing_of, tuning_of
from .building import GONE, Material
from .figures import AnyShape, Convex, Figure, checked_vector, figure_of
from .joints import joining
from .joints.joining import Placing, Tuning
from .limits import ALL_LAYERS, shift_of
from .queries import Filter, Finding, Hit, Overlap, Search
from .rows import Body, Joint, Kind, Shape
from .state import Phase, SpaceState
from .touches import Touch

COMPILABLE = True

_FRICTION = Fixed("0.6")
_SLOW = "retick.physics is interpreted, hundreds of times slower: a match will not keep up with ten bodies"


@linked(_SLOW)
def _step(space: Space, fps: int) -> None:
    stepping.step(space, fps)


@linked()
def _add(space: Space, body: int, kind: Kind, figure: Figure, angle: Fixed, material: Material) -> int:
    return building.add(space, body, kind, figure, angle, material)


@linked()
def _remove(space: Space, handle: int) -> None:
    building.remove(space, handle)


@linked()
def _join(space: Space, a: int, b: int, placing: Placing, tuning: Tuning, collide: bool) -> int:
    return joining.join(space, a, b, placing, tuning, collide)


@linked()
def _search(space: Space, query: Search) -> tuple[Finding, ...]:
    return queries.search(space, query)


@linked()
def _corners(space: Space, handle: int) -> tuple[Vec2, ...]:
    return queries.corners(space, handle)


@linked()
def _listed(space: Space, first: Phase, last: Phase) -> tuple[Touch, ...]:
    return touches.listed(space, first, last)


def _hit(found: Finding) -> Hit:
    fraction = Fixed.from_raw((found.fraction + (1 << 15)) >> 16)
    return Hit(found.body, found.shape, found.point, found.normal, found.distance, fraction)


def handle_of(row: Any) -> int:
    if isinstance(row, int):
        return int(row)
    if not isinstance(row, (Body, Shape, Joint)):
        raise TypeError("expected a body, a shape or a joint of this space, or its handle")
    return int(row.handle)


class Space(SpaceState):
    """Rigid bodies and all that their solver remembers, as a field of the state. See `physics.space`.

    `gravity` starts as (0, 0). `bodies`, `shapes` and `joints` are pools, in the order of adding.

    Examples:
        >>> space.gravity = Vec2(0, -10)
        >>> ball = space.add(rt.Circle(Vec2(0, 100), 1))
        >>> for _ in range(ctx.fps):
        ...     space.step(ctx)
        >>> rt.round(ball.vel.y)
        -10
    """

    _kernels: ClassVar[Any] = _step, _add, _remove, _join, _search, _corners, _listed

    @property
    def unit(self) -> int:
        """How many of the game's lengths make a metre."""
        return self.inner.unit

    def step(self, ctx: Context[Any, Any]) -> None:
        """Move everything on by one frame, at `ctx.fps`."""
        _step(self, ctx.fps)

    # Bodies, shapes and joints

    def add(
        self,
        shape: AnyShape,
        *,
        kind: Literal["dynamic", "kinematic", "static"] | Kind = "dynamic",
        angle: Fixed | int = 0,
        density: Fixed | int = 1,
        friction: Fixed | int = _FRICTION,
        bounce: Fixed | int = 0,
        layer: int = 1,
        mask: int = ALL_LAYERS,
        sensor: bool = False,
    ) -> Body:
        """Make a body at the shape's `pos`, turned by `angle`. `density` is the mass of a square metre.

        Examples:
            >>> space.add(rt.Box(Vec2(0, 0), Vec2(1, 1)), density=2).mass
            Fixed(8)
        """
        material = material_of(density, friction, bounce, layer, mask, sensor)
        body = self.bodies.get(_add(self, 0, kind_of(kind), figure_of(shape), Fixed(angle), material))
        assert body is not None
        return body

    def attach(
        self,
        body: Body | Handle[Body],
        shape: AnyShape,
        *,
        angle: Fixed | int = 0,
        density: Fixed | int = 1,
        friction: Fixed | int = _FRICTION,
        bounce: Fixed | int = 0,
        layer: int = 1,
        mask: int = ALL_LAYERS,
        sensor: bool = False,
    ) -> Shape:
        """Give a body another shape, whose `pos` and `angle` are in the body's frame, and weigh it anew.

        Examples:
            >>> crate = space.add(rt.Box(Vec2(0, 0), Vec2(1, 1)))
            >>> lid = space.attach(crate, rt.Box(Vec2(0, 2), Vec2(1, 1)))
            >>> crate.mass, crate.center
            (Fixed(8), Vec2(0, 1))
        """
        owner = self.bodies.get(handle_of(body))
        if owner is None:
            raise StaleError(GONE)
        material = material_of(density, friction, bounce, layer, mask, sensor)
        made = self.shapes.get(
            _add(self, handle_of(owner), owner.kind, figure_of(shape), Fixed(angle), material)
        )
        assert made is not None
        return made

    def join(
        self,
        a: Body | Handle[Body],
        b: Body | Handle[Body],
        joint: AnyJoint,
        *,
        limits: tuple[Fixed | int, Fixed | int] | None = None,
        hertz: Fixed | int = 0,
        damping: Fixed | int = 0,
        motor_speed: Fixed | int = 0,
        motor_force: Fixed | int = 0,
        collide: bool = False,
    ) -> Joint:
        """Join two bodies as they stand. The joint's points and axis are in the world's frame.

        `hertz` above 0 gives it a spring, where a `damping` of 1 is just enough not to overshoot.
        `motor_force` above 0 gives it a motor, and is the most force or torque that this has.

        Examples:
            >>> a = space.add(rt.Circle(Vec2(0, 0), 1))
            >>> b = space.add(rt.Circle(Vec2(4, 0), 1))
            >>> rope = space.join(a, b, physics.Distance(a.pos, b.pos), limits=(0, 6))
        """
        tuning = tuning_of(limits, hertz, damping, motor_speed, motor_force)
        made = self.joints.get(
            _join(self, handle_of(a), handle_of(b), placing_of(joint), tuning, bool(collide))
        )
        assert made is not None
        return made

    def get(self, handle: Handle[Body]) -> Body | None:
        """The body with this handle, or None if it was removed."""
        return self.bodies.get(handle)

    def remove(self, row: Body | Shape | Joint | Handle[Any]) -> None:
        """Remove a body with its shapes and joints, or one shape, or one joint. Stale handles are ignored.

        Examples:
            >>> ball = space.add(rt.Circle(Vec2(5, 0), 1))
            >>> handle = ball.handle
            >>> space.remove(ball)
            >>> space.get(handle) is None
            True
        """
        _remove(self, handle_of(row))

    def corners(self, shape: Shape | Handle[Shape]) -> tuple[Vec2, ...]:
        """Where a shape's corners are: one for a circle, and two for a capsule or a segment.

        Examples:
            >>> rod = space.add(physics.Capsule(Vec2(5, 0), Vec2(2, 0), 1))
            >>> [space.corners(shape) for shape in space.shapes]
            [(Vec2(3, 0), Vec2(7, 0))]
        """
        return _corners(self, handle_of(shape))

    def anchors(self, joint: Joint | Handle[Joint]) -> tuple[Vec2, Vec2]:
        """Where a joint holds each of its bodies.

        Examples:
            >>> a = space.add(rt.Circle(Vec2(0, 0), 1))
            >>> b = space.add(rt.Circle(Vec2(4, 0), 1))
            >>> space.anchors(space.join(a, b, physics.Revolute(Vec2(2, 0))))
            (Vec2(2, 0), Vec2(2, 0))
        """
        row = self.joints.get(handle_of(joint))
        if row is None:
            raise StaleError("this joint has been removed")
        a, b = self.bodies.get(row.a), self.bodies.get(row.b)
        if a is None or b is None:
            raise StaleError(GONE)
        inner = row.inner
        shift = shift_of(self.unit)
        at_a = Vec2(Fixed.from_raw(inner.a_x >> shift), Fixed.from_raw(inner.a_y >> shift))
        at_b = Vec2(Fixed.from_raw(inner.b_x >> shift), Fixed.from_raw(inner.b_y >> shift))
        return a.to_world(at_a), b.to_world(at_b)

    # Contacts

    @property
    def began(self) -> tuple[Touch, ...]:
        """The pairs of shapes that came to touch on the last step.

        Examples:
            >>> zone = space.add(rt.Box(Vec2(5, 0), Vec2(2, 2)), kind="static", sensor=True)
            >>> ball = space.add(rt.Circle(Vec2(5, 0), 1))
            >>> space.step(ctx)
            >>> [touch.sensor for touch in space.began]
            [True]
        """
        return _listed(self, Phase.BEGAN, Phase.BEGAN) if self.inner.began else ()

    @property
    def ended(self) -> tuple[Touch, ...]:
        """The pairs that parted on the last step, or lost a shape before it, as they last touched."""
        return _listed(self, Phase.ENDED, Phase.ENDED) if self.inner.ended else ()

    @property
    def touches(self) -> tuple[Touch, ...]:
        """All the pairs that touched on the last step, awake or asleep."""
        return _listed(self, Phase.BEGAN, Phase.TOUCHING)

    # Queries

    def _cast(
        self, shape: Any, angle: Fixed | int, motion: Vec2, only_first: bool, wanted: Filter
    ) -> tuple[Finding, ...]:
        way = checked_vector(motion, "the motion of a cast")
        return _search(self, Search(figure_of(shape), Fixed(angle), way, Fixed(0), False, only_first, wanted))

    def raycast(
        self,
        start: Vec2,
        end: Vec2,
        *,
        mask: int = ALL_LAYERS,
        ignore: Body | Handle[Body] = NO_HANDLE,
        sensors: bool = False,
    ) -> Hit | None:
        """The first shape that the line from `start` to `end` enters, but for one that holds the start.

        A query sees the shapes whose layer is in `mask`, except those of the body to `ignore`.

        Examples:
            >>> ball = space.add(rt.Circle(Vec2(5, 0), 1))
            >>> space.raycast(Vec2(0, 0), Vec2(10, 0)).point
            Vec2(4, 0)
        """
        way = checked_vector(end, "a ray's end") - checked_vector(start, "a ray's start")
        found = self._cast(start, 0, way, True, filter_of(mask, handle_of(ignore), sensors))
        return _hit(found[0]) if len(found) else None

    def raycast_all(
        self,
        start: Vec2,
        end: Vec2,
        *,
        mask: int = ALL_LAYERS,
        ignore: Body | Handle[Body] = NO_HANDLE,
        sensors: bool = False,
    ) -> tuple[Hit, ...]:
        """Every shape that the line enters, nearest first.

        Examples:
            >>> a = space.add(rt.Circle(Vec2(0, 0), 1))
            >>> b = space.add(rt.Circle(Vec2(4, 0), 1))
            >>> [hit.distance for hit in space.raycast_all(Vec2(-5, 0), Vec2(10, 0))]
            [Fixed(4), Fixed(8)]
        """
        way = checked_vector(end, "a ray's end") - checked_vector(start, "a ray's start")
        return tuple(map(_hit, self._cast(start, 0, way, False, filter_of(mask, handle_of(ignore), sensors))))

    def cast(
        self,
        shape: Convex,
        motion: Vec2,
        *,
        angle: Fixed | int = 0,
        mask: int = ALL_LAYERS,
        ignore: Body | Handle[Body] = NO_HANDLE,
        sensors: bool = False,
    ) -> Hit | None:
        """The first shape that this one meets on its way. One that it starts in is met if it goes deeper.

        Examples:
            >>> ball = space.add(rt.Circle(Vec2(5, 0), 1))
            >>> space.cast(rt.Circle(Vec2(0, 0), 1), Vec2(10, 0)).distance
            Fixed(3)
        """
        found = self._cast(shape, angle, motion, True, filter_of(mask, handle_of(ignore), sensors))
        return _hit(found[0]) if len(found) else None

    def cast_all(
        self,
        shape: Convex,
        motion: Vec2,
        *,
        angle: Fixed | int = 0,
        mask: int = ALL_LAYERS,
        ignore: Body | Handle[Body] = NO_HANDLE,
        sensors: bool = False,
    ) -> tuple[Hit, ...]:
        """Every shape that this one meets on its way, nearest first."""
        found = self._cast(shape, angle, motion, False, filter_of(mask, handle_of(ignore), sensors))
        return tuple(map(_hit, found))

    def overlapping(
        self,
        shape: Convex | Vec2,
        *,
        angle: Fixed | int = 0,
        margin: Fixed | int = 0,
        mask: int = ALL_LAYERS,
        ignore: Body | Handle[Body] = NO_HANDLE,
        sensors: bool = False,
    ) -> tuple[Overlap, ...]:
        """The shapes and segments that a shape or a point overlaps, or is nearer to than the margin.

        Examples:
            >>> ball = space.add(rt.Circle(Vec2(5, 0), 1))
            >>> [found.body == ball.handle for found in space.overlapping(Vec2(5, 0))]
            [True]
        """
        wanted = filter_of(mask, handle_of(ignore), sensors)
        query = Search(figure_of(shape), Fixed(angle), Vec2(0, 0), Fixed(margin), True, False, wanted)
        return tuple(Overlap(f.body, f.shape, f.point, f.normal, -f.distance) for f in _search(self, query))
