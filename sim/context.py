"""`Context`: all that a step may know besides the state and the pads. Also the effects that it emits."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass
from types import GenericAlias
from typing import TYPE_CHECKING, Any, Generic, dataclass_transform

from .codec import Reader, write
from .errors import float_refused, is_float
from .gate import Gate, outside_the_step
from .numbers.rng import Random
from .storage.arena import FINISHED, HEADER_BYTES, RNG
from .storage.lists import List
from .storage.records import Record

if TYPE_CHECKING:
    from typing_extensions import TypeVar

    S_co = TypeVar("S_co", covariant=True, default=Any)
    F_co = TypeVar("F_co", covariant=True, default=Any)
else:
    from typing import TypeVar

    S_co, F_co = TypeVar("S_co", covariant=True), TypeVar("F_co", covariant=True)


@dataclass_transform(kw_only_default=True, frozen_default=True)
class Effect:
    """Something for the player to see or hear, such as a sound. Subclasses are frozen dataclasses.

    Effects are not part of the state. The game receives each once as `Started`, then once as
    `Confirmed` or `Cancelled`.
    """

    def __init_subclass__(cls) -> None:
        dataclass(frozen=True, kw_only=True)(cls)


def _with_handles(part: Any) -> Any:
    """A key's part with a handle in place of each row, because a row object does not outlast a rollback."""
    if isinstance(part, Record) and part._handle and not part._prefix:
        return part.handle
    return tuple(map(_with_handles, part)) if type(part) is tuple else part


class Context(Generic[S_co, F_co]):
    """What a step may know and do besides the state and the pads. Type it as `Context[Rules, Pick]`."""

    __slots__ = (
        *("_effects", "_gate", "_header", "_picks", "_profile", "_read", "_seats", "_teleports"),
        *("fps", "frame", "joined", "left", "players", "present", "rng", "settings"),
    )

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

    settings: S_co
    """The host's choices."""

    def __init__(
        self, header: memoryview, players: int, fps: int, settings: Any, profile: Any, gate: Gate
    ) -> None:
        self._gate = gate
        self._header, self._seats = header[:HEADER_BYTES].cast("Q"), header[HEADER_BYTES:]
        self.settings, self._profile = settings, profile
        self._read, self._picks = bytes(len(self._seats)), (profile(),) * players
        self._teleports: list[int] = []
        self._effects: list[tuple[Effect, Hashable]] = []
        self.frame, self.fps, self.players = 0, fps, players
        self.present, self.joined, self.left = tuple(range(players)), (), ()
        self.rng = Random._over(header[8 * RNG : 8 * RNG + 8], gate)

    @property
    def profiles(self) -> tuple[F_co, ...]:
        """Each seat's profile. It changes on the frame on which another player takes the seat."""
        if self._seats.nbytes and (now := self._seats.tobytes()) != self._read:
            self._read, self._picks = now, self._profiles_in(now)
        return self._picks

    def _profiles_in(self, seats: bytes) -> tuple[Any, ...]:
        size = len(seats) // self.players
        slots = (seats[seat * size : (seat + 1) * size] for seat in range(self.players * bool(size)))
        return tuple(self._profile._decode(Reader(slot).read(bytes)) for slot in slots)

    def _set_profile(self, seat: int, profile: bytes) -> None:
        size = len(self._seats) // self.players
        self._seats[seat * size : (seat + 1) * size] = write(profile).ljust(size, b"\0")[:size]

    if not TYPE_CHECKING:

        def __class_getitem__(cls, kinds: Any) -> Any:
            return GenericAlias(cls, kinds)  # which lets the profile's type be left out

    def emit(self, effect: Effect, *, key: Hashable = 0) -> None:
        """Tell the game about an effect.

        Across resimulations, an effect is known by its type, frame and key, and not by its fields.
        So give each source a key of its own, such as a seat, a row or a handle. A row or handle, also
        in a tuple, stands for the same thing even if a rollback gives that another handle.
        """
        if not self._gate.is_open:
            raise outside_the_step("ctx.emit")
        if not isinstance(effect, Effect):
            raise TypeError(f"emit needs an instance of an Effect subclass, not {effect!r}")
        if type(key) is not int:
            if is_float(key):
                raise float_refused(key)
            key = key.handle if isinstance(key, Record) else _with_handles(key)
            hash(key)
        for name, value in vars(effect).items():
            if isinstance(value, Record):
                raise TypeError(
                    f"{type(effect).__name__}.{name}: a row changes later; give its handle or fields"
                )
            if type(value) is List:
                raise TypeError(f"{type(effect).__name__}.{name}: a list changes later; give tuple(items)")
        self._effects.append((effect, key))

    def teleport(self, row: Record) -> None:
        """Say that a row has jumped on this frame, so that views do not draw it on the way."""
        if not self._gate.is_open:
            raise outside_the_step("ctx.teleport")
        if not isinstance(row, Record):
            raise TypeError(f"teleport takes a row, or the world for its own fields, not {row!r}")
        self._teleports.append(row._handle)

    def finish(self) -> None:
        """Make this the last step. The match ends once this frame is confirmed."""
        if not self._gate.is_open:
            raise outside_the_step("ctx.finish")
        self._header[FINISHED] = self.frame + 1
