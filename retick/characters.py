"""A character mover: slopes, steps, platforms and pushing, among shapes or in a `physics.Space`."""

from .sim.characters.mover import move
from .sim.characters.pieces import Platform
from .sim.characters.solving import Move
from .sim.characters3.move import Move3, move3

__all__ = ["Move", "Move3", "Platform", "move", "move3"]
