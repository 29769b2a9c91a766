"""`Log`: all that decides a match. Also `run`, the plain offline loop that every other run must equal."""

from __future__ import annotations

from array import array
from collections.abc import Iterable, Iterator, MutableSequence, Sequence
from typing import Any, Generic, overload

from .game import Game, P, W
from .inputs import Input
from .machine import Machine, seed_of


def packed_codes(pad: type[Input]) -> MutableSequence[int]:
    """An empty sequence for codes of this input, as narrow as they allow."""
    kind = next((kind for kind in "BHIQ" if pad._bits <= 8 * array(kind).itemsize), None)
    return array(kind) if kind else []


class Log(Generic[P]):
    """All that decides a match: the seed, the seats, and each frame's inputs.

    `log[frame]` is a tuple with a pad for each seat, or None where the seat is empty.
    """

    def __init__(self, game: Game[Any, P], *, players: int, seed: int = 0) -> None:
        self.players, self.seed = game._seats(players), seed_of(seed)
        self._game, self._codes = game, packed_codes(game.input)

    def append(self, pads: Sequence[P | None]) -> None:
        """Add a frame: a pad for each seat, or None where the seat is empty."""
        if isinstance(pads, Input) or len(pads) != self.players:
            raise ValueError(f"frame {len(self)} needs a list of {self.players} pads, not {pads!r}")
        self._codes.extend([self._game.input._encode(pad) for pad in pads])

    def __len__(self) -> int:
        return len(self._codes) // self.players

    def _frame(self, frame: int) -> tuple[int, ...]:
        return tuple(self._codes[frame * self.players : (frame + 1) * self.players])

    @overload
    def __getitem__(self, frame: int) -> tuple[P | None, ...]: ...
    @overload
    def __getitem__(self, frame: slice) -> list[tuple[P | None, ...]]: ...
    def __getitem__(self, frame: int | slice) -> Any:
        if isinstance(frame, slice):
            return [self[at] for at in range(len(self))[frame]]
        if not -len(self) <= frame < len(self):
            raise IndexError(f"the log has {len(self)} frames, and no frame {frame}")
        return tuple(self._game.input._decode(c) if c else None for c in self._frame(frame % len(self)))

    def __iter__(self) -> Iterator[tuple[P | None, ...]]:
        return (self[frame] for frame in range(len(self)))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Log):
            return NotImplemented
        return (self.players, self.seed, self._codes) == (other.players, other.seed, other._codes)

    def __repr__(self) -> str:
        return f"<Log of {self._game.name}: {self.players} players, seed {self.seed}, {len(self)} frames>"


def as_log(game: Game[Any, P], inputs: Any, seed: int | None, players: int | None) -> Log[P]:
    """A log, from itself or from the shorthand that `run` takes."""
    if not isinstance(game, Game):
        raise TypeError(f"expected an rt.Game, not {game!r}")
    if isinstance(inputs, Log):
        if seed not in (None, inputs.seed) or players not in (None, inputs.players):
            raise ValueError("a Log has its own seed and players; leave those out")
        if list(inputs._game.input._terms()) != list(game.input._terms()):
            raise ValueError(
                f"this log holds the inputs of {inputs._game.name}, which {game.name} cannot read"
            )
        return inputs
    frames = list(inputs)
    if players is None:
        players = len(frames[0]) if frames and not isinstance(frames[0], Input) else game.max_players
    log = Log(game, players=players, seed=seed or 0)
    for pads in frames:
        log.append(pads)
    return log


def run(
    game: Game[W, P],
    inputs: Log[P] | Iterable[Sequence[P | None]],
    *,
    seed: int | None = None,
    players: int | None = None,
) -> W:
    """Play a game offline, and return its last state.

    `inputs` is a `Log`, or `inputs[frame][seat]` with None for an empty seat. In the second form `seed`
    defaults to 0, and `players` is needed only when there are no frames (it defaults to the most).
    """
    log = as_log(game, inputs, seed, players)
    machine = Machine.start(game, log.players, log.seed)
    for frame in range(len(log)):
        machine.step(frame, log._frame(frame))
    world: W = machine.world
    return world
