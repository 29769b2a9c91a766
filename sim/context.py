"""`Context`: all that a step may know besides the state and the pads. Also the effects that it emits."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass
from typing import dataclass_transform

from .arena import FINISHED, RNG
from .errors import float_refused, is_float
from .records import Record
from .rng import Random


@dataclass_transform(kw_only_default=True, frozen_default=True)
class Effect:
    """Something for the player to see or hear, such as a sound. Subclasses are frozen dataclasses.

    Effects are not part of the state. The game receives each once as `Started`, then once as
    `Confirmed` or `Cancelled`.
    """

    def __init_subclass__(cls) -> None:
        dataclass(frozen=True, kw_only=True)(cls)


class Context:
    """What a step may know and do besides the state and the pads."""

    __slots__ = ("_effects", "_header", "fps", "frame", "joined", "left", "players", "present", "rng")

    frame: int
    """The number of this step. State `frame` is the world before it."""
    fps: int
    """Frames per second."""
    players: int
    """The number of seats, filled or not."""
    present: tuple[int, ...]
    """The seats that are filled on this frame, in order. In `setup`, all of them."""
    joined: tuple[int, ...]
    """The seats filled on this frame and not on the one before."""
    left: tuple[int, ...]
    """The seats filled on the frame before and not on this one."""
    rng: Random
    """The generator, which rolls back with the state."""

    def __init__(self, header: memoryview, players: int, fps: int) -> None:
        self._header = header.cast("Q")
        self._effects: list[tuple[Effect, Hashable]] = []
        self.frame, self.fps, self.players = 0, fps, players
        self.present, self.joined, self.left = tuple(range(players)), (), ()
        self.rng = Random._over(header[8 * RNG : 8 * RNG + 8])

    def emit(self, effect: Effect, *, key: Hashable = 0) -> None:
        """Tell the game about an effect.

        Across resimulations, an effect is known by its type, frame and key, and not by its fields.
        So give each source a key of its own, such as a seat or a handle.
        """
        if not isinstance(effect, Effect):
            raise TypeError(f"emit needs an instance of an Effect subclass, not {effect!r}")
        if type(key) is not int:
            if is_float(key):
                raise float_refused(key)
            key = key.handle if isinstance(key, Record) else key
            hash(key)
        for name, value in vars(effect).items():
            if isinstance(value, Record):
                raise TypeError(
                    f"{type(effect).__name__}.{name}: a row changes later; give its handle or fields"
                )
        self._effects.append((effect, key))

    def finish(self) -> None:
        """Make this the last step. The match ends once this frame is confirmed."""
        self._header[FINISHED] = self.frame + 1
