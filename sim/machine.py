"""One running copy of a game, behind the three calls that everything else needs: step, save and load."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from typing import Any

from xxhash import xxh3_64_intdigest

from .codec import Malformed
from .context import Audience, Context, Effect
from .game import Game
from .gate import Gate
from .origin import Origin, origin_of
from .schema.inputs import NEUTRAL
from .storage.arena import FINISHED, HEADER_BYTES, MAX_STATE_BYTES, PRESENT, RNG, Arena, Layout
from .storage.past import Past
from .storage.state import State

Emitted = Sequence[tuple[Effect, Hashable, Audience]]
_Decoded = tuple[Any, tuple[int, ...], int, list[tuple[int, bytes]]]  # pads, seats, their bits, profiles
Frames = Iterable[tuple[int, tuple[int, ...]]]  # each frame with its input codes
_CACHE_ENTRIES = 1024


def checksum(state: Any) -> int:
    """The xxh3-64 hash of a state's bytes. Equal states have equal checksums, on every machine."""
    if isinstance(state, State):
        state._arena.settle()
        return xxh3_64_intdigest(state._arena.view)
    if not callable(getattr(state, "save", None)):
        raise TypeError(f"checksum needs a state, or a simulation with save(), not {type(state).__name__}")
    return xxh3_64_intdigest(state.save())


class Machine(ABC):
    """A game's state with its context. `world` is for the step, and `state` for those who only look."""

    world: Any
    state: Any
    max_bytes: int
    layout: Layout[Any] | None = None
    memory: memoryview  # the present state's bytes, live; only with a layout

    def __init__(self, game: Game, origin: Origin, header: memoryview, gate: Gate) -> None:
        self._gate = gate
        self._open_between_steps = True
        self.game = game
        self.origin = origin
        self.players = origin.players
        settings = game.settings._decode(origin.settings)
        self.head_bytes = len(header)
        self.context: Context = Context(header, origin.players, game.fps, settings, game.profile, gate)
        for seat, profile in enumerate(origin.profiles):
            self.context._set_profile(seat, game.profile._decode(profile)._encode())
        self.header = self.context._header
        self.header[RNG] = origin.seed
        self._pads: dict[int, Any] = {}
        self._frames: dict[tuple[int, ...], _Decoded] = {}

    @staticmethod
    def start(game: Game, players: int, seed: int) -> Machine:
        """A machine at state 0, with the default settings and profiles."""
        return Machine.at(game, origin_of(game, players, seed))

    @staticmethod
    def at(game: Game, origin: Origin, *, foreign: bool = False, set_up: bool = True) -> Machine:
        """A machine at an origin's state. One that is `foreign`, from another peer, may raise `Malformed`.

        An origin that has a state can do without the game's `setup`, if that is not to be `set_up` again.
        """
        layout = game._layout(game._seats(origin.players))
        machine = _Declared(game, origin, layout, set_up) if layout else _Existing(game, origin)
        if origin.state is not None:
            if foreign:
                try:
                    machine.validate(origin.state)
                except ValueError as error:
                    raise Malformed(str(error)) from None
            machine.load(origin.state)
        return machine

    @property
    def finished_at(self) -> int | None:
        """The first state after the step that called `finish`."""
        return self.header[FINISHED] or None

    def pad(self, code: int) -> Any:
        """The pad with this code. A code that no pad has raises `ValueError`."""
        pad = self._pads.get(code)
        if pad is None:
            if len(self._pads) >= _CACHE_ENTRIES:
                self._pads.clear()
            kind = self.game._coded
            fields, profile, commands = kind._split(code or NEUTRAL)
            if profile is not None and not (self.game.profile._decode(profile) and self.game._profile_bytes):
                raise ValueError("this game has no profiles")
            pad = self._pads[code] = kind._decode(kind._with_extras(fields, commands))
        return pad

    def _decode(self, codes: tuple[int, ...]) -> _Decoded:
        if len(self._frames) >= _CACHE_ENTRIES:
            self._frames.clear()
        present = tuple(seat for seat, code in enumerate(codes) if code)
        profiles = [self.game._coded._split(code)[1] for code in codes if self.game._profile_bytes]
        arriving = [(seat, profile) for seat, profile in enumerate(profiles) if profile is not None]
        self._frames[codes] = tuple(map(self.pad, codes)), present, sum(1 << s for s in present), arriving
        return self._frames[codes]

    def step(self, frame: int, codes: tuple[int, ...]) -> Emitted:
        """Run one frame, and return its effects. If this raises, the state is torn: load another."""
        header = self.header
        context = self.context
        if header[FINISHED]:
            context._teleports = []
            return ()
        pads, context.present, now, arriving = self._frames.get(codes) or self._decode(codes)
        for seat, profile in arriving:
            context._set_profile(seat, profile)
        context.frame = frame
        before = header[PRESENT]
        if now != before:
            header[PRESENT] = now
            context.joined = tuple(seat for seat in context.present if not before >> seat & 1)
            context.left = tuple(seat for seat in range(self.players) if (before & ~now) >> seat & 1)
        else:
            context.joined = context.left = ()
        effects = context._effects = []
        context._teleports = []
        gate = self._gate
        gate.is_open = True
        try:
            self._step(pads)
        except Exception as error:
            shown = [pad if code else None for pad, code in zip(pads, codes, strict=True)]
            error.add_note(f"in the step of {self.game.name}, on frame {frame}, with the inputs {shown}")
            raise
        finally:
            gate.is_open = self._open_between_steps
        return effects

    def guard(self) -> None:
        """From now on, refuse changes through the world and the context except during a step."""
        self._open_between_steps = self._gate.is_open = False

    @abstractmethod
    def replayed(self, saved: bytes, frames: Frames) -> bytes:
        """The state that these frames lead to from a saved one. The present state stays as it is."""

    def _play(self, saved: bytes, frames: Frames) -> bytes:
        self.load(saved)
        for frame, codes in frames:
            self.step(frame, codes)
        return self.save()

    @abstractmethod
    def _step(self, pads: tuple[Any, ...]) -> None: ...

    @abstractmethod
    def save(self) -> bytes: ...

    @abstractmethod
    def load(self, saved: bytes) -> None: ...

    def holds(self, saved: bytes) -> bool:
        """Whether these are the present state's bytes."""
        return self.save() == saved

    @abstractmethod
    def restore(self, saved: bytes) -> Any:
        """A state of its own with these bytes."""

    @abstractmethod
    def checksum(self, saved: bytes) -> int:
        """What `checksum` gives for the state with these bytes."""

    def validate(self, saved: bytes) -> None:
        """Raise `ValueError` unless these bytes, which come from elsewhere, are safe to load."""
        if len(saved) < self.head_bytes:
            raise ValueError(f"the state has only {len(saved)} bytes")
        self.context._profiles_in(saved[HEADER_BYTES : self.head_bytes])


def _remembering(past: Past, step: Any) -> Any:
    """A step that first notes the state before it."""

    def rules(world: Any, pads: tuple[Any, ...], context: Context) -> None:
        past.begin(context.frame, pads)
        step(world, pads, context)

    return rules


class _Declared(Machine):
    def __init__(self, game: Game, origin: Origin, layout: Layout[Any], set_up: bool) -> None:
        self._arena = Arena(layout)
        super().__init__(game, origin, self._arena.view[: layout.head_bytes], self._arena.gate)
        self.world = self._arena.world()
        self.state = self._arena.world(frozen=True)
        self.max_bytes = layout.size
        self.layout = layout
        self.memory = self._arena.view
        self._rules: Any = game.step
        if layout.remembers:
            self.context._past = Past(self._arena, origin.players)
            self._rules = _remembering(self.context._past, self._rules)
        if game.setup and (set_up or origin.state is None):
            try:
                game.setup(self.world, self.context)
            except Exception as error:
                seats = f"{origin.players} seats, of the game's max_players={game.max_players}"
                error.add_note(f"in the setup of {game.name} for {seats}")
                raise
            self._arena.settle()
        self._spare: _Declared | None = None

    def replayed(self, saved: bytes, frames: Frames) -> bytes:
        # On a second machine, as a load would outdate the columns and rows that the game holds of this one.
        if self._spare is None:
            self._spare = _Declared(self.game, replace(self.origin, state=saved), self._arena.layout, False)
            self._spare.guard()
        return self._spare._play(saved, frames)

    def _step(self, pads: tuple[Any, ...]) -> None:
        self._rules(self.world, pads, self.context)
        for pool in self._arena.pools:
            pool._settle()

    def save(self) -> bytes:
        return self._arena.view.tobytes()

    def load(self, saved: bytes) -> None:
        self._arena.load(saved)

    def holds(self, saved: bytes) -> bool:
        return len(saved) == self.max_bytes and saved.startswith(self._arena.view)  # which makes no copy

    def restore(self, saved: bytes) -> Any:
        return self._arena.layout.restore(saved)

    def checksum(self, saved: bytes) -> int:
        return xxh3_64_intdigest(saved)

    def validate(self, saved: bytes) -> None:
        super().validate(saved)
        self._arena.layout.validate(saved)


class _Existing(Machine):
    """An author's own simulation. Its saved bytes follow retick's header."""

    max_bytes = MAX_STATE_BYTES

    def __init__(self, game: Game, origin: Origin) -> None:
        self._head = memoryview(bytearray(HEADER_BYTES + origin.players * game._profile_bytes))
        super().__init__(game, origin, self._head, Gate())
        make: Any = game.simulation
        self.world = self.state = make(self.context)
        for method in ("save", "load", "step"):
            if not callable(getattr(self.world, method, None)):
                raise TypeError(f"the simulation {type(self.world).__name__} needs a {method} method")

    def replayed(self, saved: bytes, frames: Frames) -> bytes:
        present = self.save()
        try:
            return self._play(saved, frames)
        finally:
            self.load(present)

    def _step(self, pads: tuple[Any, ...]) -> None:
        self.world.step(pads)

    def save(self) -> bytes:
        data = self.world.save()
        if not isinstance(data, bytes | bytearray | memoryview):
            raise TypeError(f"{type(self.world).__name__}.save must return bytes, not {type(data).__name__}")
        saved = self._head.tobytes() + data
        if len(saved) > MAX_STATE_BYTES:
            raise ValueError(f"the simulation saved {len(saved):,} bytes; the limit is {MAX_STATE_BYTES:,}")
        return saved

    def load(self, saved: bytes) -> None:
        self._head[:] = saved[: self.head_bytes]
        self.world.load(saved[self.head_bytes :])

    def restore(self, saved: bytes) -> Any:
        other = _Existing(self.game, self.origin)
        if other.world is self.world:
            raise TypeError("simulation= must make a new object on each call")
        other.load(saved)
        return other.world

    def checksum(self, saved: bytes) -> int:
        return xxh3_64_intdigest(memoryview(saved)[self.head_bytes :])

    def validate(self, saved: bytes) -> None:
        super().validate(saved)
        try:
            self.restore(saved)
        except Exception as error:  # the author's `load` may raise anything on bytes that it did not save
            raise ValueError(f"the simulation cannot load the state: {error!r}") from error
