"""`Circle`. The other shapes are in `geometry`, but a step's context needs this one for its focus."""

from __future__ import annotations

from typing import Generic, NamedTuple, TypeVar

from .arrays import FixedArray, IntArray
from .fixed import Fixed
from .vec2 import Vec2, Vec2Array

V = TypeVar("V", Vec2, Vec2Array)


class Circle(NamedTuple, Generic[V]):
    """A circle around `pos`, or one around each of many points."""

    pos: V
    radius: Fixed | int | FixedArray | IntArray
