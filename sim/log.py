"""`Log`: all that decides a match. Also `run`, the plain offline loop that every other run must equal."""

from __future__ import annotations

import warnings
from array import array
from collections.abc import Iterable, Iterator, MutableSequence, Sequence
from dataclasses import replace
from typing import Any, Generic, overload

from .codec import Malformed
from .errors import ReplayError
from .game import Game, P, W
from .machine import Machine
from .origin import Origin, origin_of
from .replayfile import Block, FilePath, Record, ReplayFile, Writer, create
from .schema.forms import Profile, Settings
from .schema.inputs import Input


def packed_codes(game: Game) -> MutableSequence[int]:
    """An empty sequence for a game's input codes, as narrow as they allow."""
    kind = next((kind for kind in "BHIQ" if game.input._bits <= 8 * array(kind).itemsize), None)
    return array(kind) if kind and not game._has_extras else []


class Log(Generic[P]):
    """All that decides a match: the seed, the seats, the settings, the profiles and each frame's inputs.

    `log[n]` is a tuple with a pad for each seat, or None where the seat is empty. A late joiner's log
    begins with the state of frame `start`, and its item n is frame `start + n`.
    """

    def __init__(
        self,
        game: Game[Any, P],
        *,
        players: int,
        seed: int = 0,
        settings: Settings | None = None,
        profiles: Sequence[Profile | None] | None = None,
    ) -> None:
        self._origin = origin_of(game, players, seed, settings, profiles)
        self._game, self._codes = game, packed_codes(game)

    @staticmethod
    def _of(game: Game[Any, P], origin: Origin, codes: Iterable[int] = ()) -> Log[P]:
        log = Log(game, players=origin.players)
        log._origin = origin
        log._codes.extend(iter(codes))
        return log

    @property
    def players(self) -> int:
        """The number of seats."""
        return self._origin.players

    @property
    def seed(self) -> int:
        """The seed of the generator."""
        return self._origin.seed

    @property
    def start(self) -> int:
        """The first frame: 0, unless the match was joined late or resumed."""
        return self._origin.frame

    @property
    def settings(self) -> Any:
        """The match's settings."""
        return self._game.settings._decode(self._origin.settings)

    @property
    def profiles(self) -> tuple[Any, ...]:
        """Each seat's profile when the match began."""
        return tuple(map(self._game.profile._decode, self._origin.profiles or [b""] * self.players))

    def append(self, pads: Sequence[P | None]) -> None:
        """Add a frame: a pad for each seat, or None where the seat is empty."""
        if isinstance(pads, Input) or len(pads) != self.players:
            raise ValueError(f"frame {len(self)} needs a list of {self.players} pads, not {pads!r}")
        self._codes.extend([self._game.input._encode(pad) for pad in pads])

    def head(self, frames: int) -> Log[P]:
        """A copy with only the first frames."""
        return Log._of(self._game, self._origin, self._codes[: len(range(len(self))[:frames]) * self.players])

    def save(self, path: FilePath, *, overwrite: bool = False) -> None:
        """Write a replay file that holds these inputs."""
        try:
            with create(path, overwrite) as file:
                writer = Writer(file, self._game, self._origin)
                writer.inputs(self._codes)
                writer.end()
        except OSError as error:
            raise ReplayError(f"cannot write {path}: {error.strerror}") from None

    @staticmethod
    def load(game: Game[Any, P], path: FilePath) -> Log[P]:
        """The inputs of a replay file. Of a damaged one it gives what is whole, with a warning."""
        file = ReplayFile(path)
        log = Log._read(open_machine(game, file), file)
        for damage in file.damage:
            warnings.warn(damage, RuntimeWarning, stacklevel=2)
        return log

    @staticmethod
    def _read(machine: Machine, file: ReplayFile) -> Log[Any]:
        rows = (row for record in file.blocks for row in checked_rows(machine, file, record.frame).rows)
        return Log._of(machine.game, machine.origin, (code for row in rows for code in row))

    def __len__(self) -> int:
        return len(self._codes) // self._origin.players

    def _frame(self, item: int) -> tuple[int, ...]:
        players = self._origin.players
        return tuple(self._codes[item * players : (item + 1) * players])

    @overload
    def __getitem__(self, item: int) -> tuple[P | None, ...]: ...
    @overload
    def __getitem__(self, item: slice) -> list[tuple[P | None, ...]]: ...
    def __getitem__(self, item: int | slice) -> Any:
        if isinstance(item, slice):
            return [self[at] for at in range(len(self))[item]]
        if not -len(self) <= item < len(self):
            raise IndexError(f"the log has {len(self)} frames, and no frame {item}")
        return tuple(self._game.input._decode(c) if c else None for c in self._frame(item % len(self)))

    def __iter__(self) -> Iterator[tuple[P | None, ...]]:
        return (self[item] for item in range(len(self)))

    def __eq__(self, other: object) -> bool:
        return (
            (self._origin, self._codes) == (other._origin, other._codes)
            if isinstance(other, Log)
            else NotImplemented
        )

    def __repr__(self) -> str:
        return f"<Log of {self._game.name}: {self.players} players, seed {self.seed}, {len(self)} frames>"


def open_machine(game: Game, file: ReplayFile) -> Machine:
    """A machine at a file's first state, all of which has been checked."""
    if not isinstance(game, Game):
        raise TypeError(f"expected an rt.Game, not {game!r}")
    file.require(game)
    if file.origin.players > game.max_players:
        raise ReplayError(f"{file.path} has {file.origin.players} seats, and the game {game.max_players}")
    try:
        machine = Machine.at(game, file.origin)
    except Malformed as error:
        raise ReplayError(f"{file.path} has {error}") from None
    if file.resumed:
        if not file.keyframes or file.keyframes[0].frame != file.start:
            raise ReplayError(f"{file.path} is cut short or damaged before its first state")
        machine.origin = replace(file.origin, state=checked_state(machine, file, file.keyframes[0]))
        machine.load(machine.origin.state or b"")
    return machine


def checked_state(machine: Machine, file: ReplayFile, record: Record) -> bytes:
    saved = file.state(record, machine.max_bytes)
    try:
        machine.validate(saved)
    except ValueError as error:
        raise ReplayError(f"{file.path} has an impossible state at frame {record.frame}: {error}") from None
    return saved


def checked_rows(machine: Machine, file: ReplayFile, frame: int) -> Block:
    """The block of a file that holds a frame, once every code in it is known to be good."""
    block = file.block(frame)
    try:
        for code in {code for row in set(block.rows) for code in row}:
            machine.pad(code)
    except ValueError as error:
        raise ReplayError(f"{file.path} has an impossible input near frame {frame}: {error}") from None
    return block


def as_log(
    game: Game[Any, P], inputs: Any, seed: int | None = None, players: int | None = None, **more: Any
) -> Log[P]:
    """A log, from itself or from the shorthand that `run` takes."""
    if not isinstance(game, Game):
        raise TypeError(f"expected an rt.Game, not {game!r}")
    if isinstance(inputs, Log):
        if seed not in (None, inputs.seed) or players not in (None, inputs.players) or any(more.values()):
            raise ValueError("a Log has its own seed, players, settings and profiles; leave those out")
        if list(inputs._game.input._terms()) != list(game.input._terms()):
            raise ValueError(
                f"this log holds the inputs of {inputs._game.name}, which {game.name} cannot read"
            )
        return inputs
    frames = list(inputs)
    if players is None:
        players = len(frames[0]) if frames and not isinstance(frames[0], Input) else game.max_players
    log = Log(game, players=players, seed=seed or 0, **more)
    for pads in frames:
        log.append(pads)
    return log


def run(
    game: Game[W, P],
    inputs: Log[P] | Iterable[Sequence[P | None]],
    *,
    seed: int | None = None,
    players: int | None = None,
    settings: Settings | None = None,
    profiles: Sequence[Profile | None] | None = None,
) -> W:
    """Play a game offline, and return its last state.

    `inputs` is a `Log`, or `inputs[frame][seat]` with None for an empty seat. In the second form `seed`
    defaults to 0, and `players` is needed only when there are no frames (it defaults to the most).
    """
    log = as_log(game, inputs, seed, players, settings=settings, profiles=profiles)
    machine, start = Machine.at(game, log._origin), log.start
    for item in range(len(log)):
        machine.step(start + item, log._frame(item))
    world: W = machine.world
    return world
