"""A character mover: slopes, steps, platforms and pushing, among shapes or in a `physics.Space`."""

from .sim.characters.mover import move
from .sim.characters.pieces import Platform
from .sim.characters.solving import Move

__all__ = ["Move", "Platform", "move"]
