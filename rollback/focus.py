"""Predicting only what is near: the focus that a game gives, and the states that come of it."""

from __future__ import annotations

from ..sim.geometry.contacts import MAX_RADIUS
from ..sim.numbers.circle import Circle
from ..sim.numbers.fixed import Fixed
from ..sim.numbers.vec2 import Vec2


def checked_focus(focus: Circle[Vec2] | None) -> Circle[Vec2] | None:
    """The focus as a step gets it, which is with a `Fixed` radius."""
    if focus is None:
        return None
    if not (isinstance(focus, Circle) and type(focus.pos) is Vec2 and isinstance(focus.radius, Fixed | int)):
        raise TypeError(f"a focus is None, or an rt.Circle of a Vec2 and a Fixed or an int, not {focus!r}")
    radius = Fixed(focus.radius)
    if not 0 <= radius.raw < MAX_RADIUS:
        raise ValueError(f"a focus's radius must be from 0 to below 16384, not {focus.radius}")
    return Circle(focus.pos, radius)


class Glimpses:
    """The states of focused runs that a view needs. No run starts from one, so the rest go unsaved."""

    def __init__(self) -> None:
        self.states: dict[int, bytes] = {}  # by frame, of the latest run
        self.drawn: int | None = None  # the frame that a view drew last, if there is a view

    def wants(self, frame: int, present: int) -> bool:
        """A view blends the last two states, and compares the two that it drew with what became of them."""
        return self.drawn is not None and (frame >= present - 1 or self.drawn - 1 <= frame <= self.drawn)

    def keep(self, frame: int, saved: bytes, present: int) -> None:
        self.states = {at: kept for at, kept in self.states.items() if self.wants(at, present)}
        self.states[frame] = saved
