"""`Context`: all that a step may know besides the state and the pads. Also the effects that it emits."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from operator import index
from types import GenericAlias
from typing import TYPE_CHECKING, Any, Generic, cast, dataclass_transform

from .codec import Reader, write
from .errors import float_refused, is_float
from .gate import Gate, outside_the_step
from .numbers.circle import Circle
from .numbers.fixed import Fixed
from .numbers.rng import Random
from .numbers.vec2 import Vec2
from .storage.arena import FINISHED, HEADER_BYTES, RNG
from .storage.lists import List
from .storage.past import Past
from .storage.records import Record
from .storage.seen import NOT_A_ROW, nothing_remembered
from .storage.tables import R

if TYPE_CHECKING:
    from typing_extensions import TypeVar

    S_co = TypeVar("S_co", covariant=True, default=Any)
    F_co = TypeVar("F_co", covariant=True, default=Any)
else:
    from typing import TypeVar

    S_co = TypeVar("S_co", covariant=True)
    F_co = TypeVar("F_co", covariant=True)


@dataclass_transform(kw_only_default=True, frozen_default=True)
class Effect:
    """Something for the player to see or hear, such as a sound. Subclasses are frozen dataclasses.

    Effects are not part of the state. The game receives each once as `Started`, then once as
    `Confirmed` or `Cancelled`.
    """

    def __init_subclass__(cls) -> None:
        dataclass(frozen=True, kw_only=True)(cls)


ANY_FOCUS = Circle(Vec2(), Fixed(0))  # every focus has the types of this one
Audience = frozenset[int] | None  # the seats that an effect is for, or None for everyone


def no_such_seat(what: str, seat: int, players: int) -> IndexError:
    return IndexError(f"{what}: the seats are 0 to {players - 1}, and there is no seat {seat}")


def _with_handles(part: Any) -> Any:
    """A key's part with a handle in place of each row, because a row object does not outlast a rollback."""
    if isinstance(part, Record) and part._handle and not part._prefix:
        return part.handle
    return tuple(map(_with_handles, part)) if type(part) is tuple else part


class Context(Generic[S_co, F_co]):
    """What a step may know and do besides the state and the pads. Type it as `Context[Rules, Pick]`."""

    __slots__ = (
        *("_effects", "_gate", "_header", "_packed", "_past", "_picks", "_profile", "_read", "_seats"),
        *("_teleports", "focus", "fps", "frame", "joined", "left", "players", "present", "rng", "settings"),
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
    focus: Circle[Vec2] | None
    """What this peer cares about, on a run that only predicts: the step may skip all that lies outside.

    It is None on every run that counts, and unless the game has set `peer.focus`.
    """

    settings: S_co
    """The host's choices."""

    def __init__(
        self, header: memoryview, players: int, fps: int, settings: Any, profile: Any, gate: Gate
    ) -> None:
        self._gate = gate
        self._header = header[:HEADER_BYTES].cast("Q")
        self._seats = header[HEADER_BYTES:]
        self.settings = settings
        self._profile = profile
        self._read = bytes(len(self._seats))
        self._picks = (profile(),) * players
        self.focus = None
        self._packed: dict[tuple[Any, ...], Any] = {}  # a compiled step's recent arguments
        self._teleports: list[int] = []
        self._past: Past | None = None  # if the game remembers any field
        self._effects: list[tuple[Effect, Hashable, Audience]] = []
        self.frame = 0
        self.fps = fps
        self.players = players
        self.present = tuple(range(players))
        self.joined = ()
        self.left = ()
        self.rng = Random._over(header[8 * RNG : 8 * RNG + 8], gate)

    @property
    def profiles(self) -> tuple[F_co, ...]:
        """Each seat's profile. It changes on the frame on which another player takes the seat."""
        if self._seats.nbytes and (now := self._seats.tobytes()) != self._read:
            self._read = now
            self._picks = self._profiles_in(now)
        return self._picks

    def _profiles_in(self, seats: bytes) -> tuple[Any, ...]:
        size = len(seats) // self.players
        if not size:
            return ()
        slots = (seats[seat * size : (seat + 1) * size] for seat in range(self.players))
        return tuple(self._profile._decode(Reader(slot).read(bytes)) for slot in slots)

    def _set_profile(self, seat: int, profile: bytes) -> None:
        size = len(self._seats) // self.players
        self._seats[seat * size : (seat + 1) * size] = write(profile).ljust(size, b"\0")[:size]

    if not TYPE_CHECKING:

        def __class_getitem__(cls, kinds: Any) -> Any:
            return GenericAlias(cls, kinds)  # which lets the profile's type be left out

    def emit(self, effect: Effect, *, key: Hashable = 0, to: Iterable[int] | int | None = None) -> None:
        """Tell the game about an effect.

        Across resimulations, an effect is known by its type, frame and key, and not by its fields.
        So give each source a key of its own, such as a seat, a row or a handle. A row or handle, also
        in a tuple, stands for the same thing even if a rollback gives that another handle.

        With `to`, only the peers that play one of those seats get the effect.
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
        self._effects.append((effect, key, None if to is None else self._audience(to)))

    def _audience(self, to: Iterable[int] | int) -> Audience:
        seats = to if isinstance(to, Iterable) else (to,)
        return frozenset(self._seat("ctx.emit", seat) for seat in seats)

    def _seat(self, what: str, seat: int) -> int:
        if not hasattr(seat, "__index__"):
            raise TypeError(f"{what}: a seat is an int, not {seat!r}")
        if not 0 <= seat < self.players:
            raise no_such_seat(what, seat, self.players)
        return index(seat)

    def teleport(self, row: Record) -> None:
        """Say that a row has jumped on this frame, so that views do not draw it on the way."""
        if not self._gate.is_open:
            raise outside_the_step("ctx.teleport")
        if not isinstance(row, Record):
            raise TypeError(f"teleport takes a row, or the world for its own fields, not {row!r}")
        self._note_teleport(row._handle)

    def _note_teleport(self, handle: int) -> None:
        self._teleports.append(handle)
        if self._past:
            self._past.forget(handle)

    def seen(self, seat: int, row: R) -> R | None:
        """A row's remembered fields as this seat drew them when it made this frame's input.

        It is None if the row has been born or has teleported since. A pad that was made without a view, such
        as a bot's or one given to `rt.run`, sees the present. Reading any other field of the result raises.
        """
        if not isinstance(row, Record):
            raise TypeError(f"{NOT_A_ROW}, not {row!r}")
        if self._past is None:
            raise TypeError(nothing_remembered(type(row)))
        return cast("R | None", self._past.seen(self.frame, self._seat("ctx.seen", seat), row))

    @property
    def _past_address(self) -> int:
        return self._past.address if self._past else 0

    def finish(self) -> None:
        """Make this the last step. The match ends once this frame is confirmed."""
        if not self._gate.is_open:
            raise outside_the_step("ctx.finish")
        self._header[FINISHED] = self.frame + 1
