"""`Log`: all that decides a match. Also `run`, the plain offline loop that every other run must equal."""

from __future__ import annotations

import logging
import warnings
from array import array
from collections.abc import Iterable, Iterator, MutableSequence, Sequence
from contextlib import suppress
from typing import Any, Generic, overload

from xxhash import xxh3_64_intdigest

from .checksums import SPACING_FRAMES, Checksums
from .disk import FilePath, whole_file
from .errors import ReplayError
from .game import Game, P, W
from .machine import Machine
from .origin import Origin, origin_of
from .replaychecks import checked_rows, open_machine
from .replayfile import ReplayFile
from .replaywriter import Writer
from .schema.forms import Profile, Settings
from .schema.inputs import Input


def packed_codes(game: Game) -> MutableSequence[int]:
    """An empty sequence for a game's input codes, as narrow as they allow."""
    kind = next((kind for kind in "BHIQ" if game._coded._bits <= 8 * array(kind).itemsize), None)
    return array(kind) if kind and not game._has_extras else []


class Log(Generic[P]):
    """All that decides a match: the seed, the seats, the settings, the profiles and each frame's inputs.

    `log[n]` is a tuple with a pad for each seat, or None where the seat is empty. A late joiner's log
    begins with the state of frame `start`, and its item n is frame `start + n`.

    The log of a match or a file also holds checksums of its states, by which changed rules are noticed.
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
        self._game = game
        self._codes = packed_codes(game)
        self._checksums = Checksums(0)
        self._recorded_to = 0  # the frames before this one were played once; later ones were appended
        # The inputs that followed a head, as far as the first checksum that depends on all of it.
        self._sequel: Sequence[int] = ()

    @staticmethod
    def _of(
        game: Game[Any, P], origin: Origin, codes: Iterable[int] = (), checksums: Checksums | None = None
    ) -> Log[P]:
        """With `checksums`, however few, the inputs count as a match that was played."""
        log = Log(game, players=origin.players)
        log._origin = origin
        log._codes.extend(iter(codes))
        log._checksums = Checksums(origin.frame) if checksums is None else checksums
        log._recorded_to = origin.frame if checksums is None else origin.frame + len(log)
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
        self._codes.extend([self._game._coded._encode(pad) for pad in pads])

    def head(self, frames: int) -> Log[P]:
        """A copy with only the first frames."""
        count = len(range(len(self))[:frames])
        recorded_to = min(self.start + count, self._recorded_to)
        checked_to = self.start
        if recorded_to > self.start:
            checked_to = self._checksums.first_from(recorded_to) or recorded_to
        codes = self._codes[: count * self.players]
        log = Log._of(self._game, self._origin, codes, self._checksums.between(self.start, checked_to))
        log._recorded_to = recorded_to
        log._sequel = self._recorded_codes(recorded_to, checked_to)
        return log

    def _recorded_codes(self, start: int, end: int) -> list[int]:
        """The codes of some frames as they were played, even past the end of a head."""
        first = (start - self.start) * self.players
        last = (end - self.start) * self.players
        own = (self._recorded_to - self.start) * self.players
        return [*self._codes[first : min(last, own)], *self._sequel[max(first - own, 0) : max(last - own, 0)]]

    def _rerun(self, game: Game, taken: Checksums | None = None) -> Machine:
        """A machine at the last state, if every checksum holds. New ones are added to `taken` on the way."""
        machine = Machine.at(game, self._origin)
        known = dict(self._checksums)
        end = self.start + len(self)
        vouched_to = min(self._checksums.last, self._recorded_to)  # by then, every known one has held
        for frame in range(self.start, end + 1):
            if frame > self.start:
                machine.step(frame - 1, self._frame(frame - 1 - self.start))
            if frame in known and frame <= self._recorded_to:
                self._compare(machine, frame, known[frame])
            if frame == self._recorded_to and self._sequel:
                self._check_sequel(machine, known[self._checksums.last])
            if taken is not None and frame >= max(min(taken.last + SPACING_FRAMES, end), vouched_to):
                taken.note(frame, machine.save())
        return machine

    def _check_sequel(self, machine: Machine, checksum: int) -> None:
        saved = machine.save()
        for item, at in enumerate(range(0, len(self._sequel), self.players)):
            machine.step(self._recorded_to + item, tuple(self._sequel[at : at + self.players]))
        self._compare(machine, self._checksums.last, checksum)
        machine.load(saved)

    def _compare(self, machine: Machine, frame: int, checksum: int) -> None:
        if xxh3_64_intdigest(machine.save()) != checksum:
            agreed = self._checksums.between(self.start, frame - 1).last
            raise ReplayError(
                f"the game no longer gives state {frame} of this log: its rules have changed, or it is not "
                f"deterministic. It agrees up to state {agreed}. To keep a match across a change, use "
                "peer.save; to run these inputs under today's rules, use Log.load(game, path, rerun=True)"
            )

    def _end(self, game: Game) -> Machine:
        """A machine at the last state, to resume from. A past that may have changed is never silent."""
        machine = self._rerun(game)
        if self._checksums.last < self._recorded_to:
            message = (
                f"frames {self._checksums.last} to {self._recorded_to} of this log have no checksum, so the "
                "rules could not be checked; if they have changed, so has the resumed match"
            )
            if self._checksums:  # a guest that left in mid-match has a few such frames
                logging.getLogger("retick").warning("%s", message)
            else:
                warnings.warn(message, RuntimeWarning, stacklevel=2)
        return machine

    def save(self, path: FilePath, *, overwrite: bool = False) -> None:
        """Write a replay file, whole or not at all, with these inputs and checksums of their states.

        If the last state has no checksum yet, as in a log made by `append` or `head`, this runs the game.
        """
        end = self.start + len(self)
        checksums = self._checksums.between(self.start, self._recorded_to)
        with whole_file(path, overwrite) as file:
            if checksums.last < end:
                # Inputs on which the step raises, or which it now plays differently, are worth keeping.
                with suppress(Exception):
                    self._rerun(self._game, checksums)
            writer = Writer(file, self._game, self._origin)
            for frame, checksum in (*checksums, (end, None)):
                first = (writer.frame - self.start) * self.players
                writer.inputs(self._codes[first : (frame - self.start) * self.players], checksum)
            writer.end()

    @staticmethod
    def load(game: Game[Any, P], path: FilePath, *, rerun: bool = False) -> Log[P]:
        """The inputs of a replay file. Of a damaged one it gives what is whole, with a warning.

        With `rerun` they are taken for today's rules: the file's checksums and `version` are ignored.
        """
        file = ReplayFile(path)
        log = Log._read(open_machine(game, file, rerun=rerun), file, rerun=rerun)
        for damage in file.damage:
            warnings.warn(damage, RuntimeWarning, stacklevel=2)
        return log

    @staticmethod
    def _read(machine: Machine, file: ReplayFile, *, rerun: bool = False) -> Log[Any]:
        codes = packed_codes(machine.game)
        checksums = Checksums(file.start)
        for record in file.blocks:
            frame, rows, checksum = checked_rows(machine, file, record.frame)
            codes.extend(code for row in rows for code in row)
            if checksum is not None:
                checksums.add(frame + len(rows), checksum)
        return Log._of(machine.game, machine.origin, codes, None if rerun else checksums)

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
        return tuple(self._game._coded._decode(c) if c else None for c in self._frame(item % len(self)))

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


def as_log(
    game: Game[Any, P], inputs: Any, seed: int | None = None, players: int | None = None, **more: Any
) -> Log[P]:
    """A log, from itself or from the shorthand that `run` takes."""
    if not isinstance(game, Game):
        raise TypeError(f"expected an rt.Game, not {game!r}")
    if isinstance(inputs, Log):
        if seed not in (None, inputs.seed) or players not in (None, inputs.players) or any(more.values()):
            raise ValueError("a Log has its own seed, players, settings and profiles; leave those out")
        same_fields = list(inputs._game.input._terms()) == list(game.input._terms())
        if not same_fields or inputs._game._remembers != game._remembers:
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
    machine = Machine.at(game, log._origin)
    start = log.start
    for item in range(len(log)):
        machine.step(start + item, log._frame(item))
    world: W = machine.world
    return world
