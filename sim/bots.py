"""Pads for players who are not there: from the game's bot, or at random from the input's declaration."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, Generic, TypeVar

from .game import Game, P
from .numbers.rng import Random
from .schema.fields import Kind, Leaf
from .schema.forms import Form, FormField

F = TypeVar("F", bound=Form)
CHANGE_FRAMES = 10
# A command's numbers need no range, so these stand in for one.
_PLAUSIBLE = {
    Kind.INT: 1000,
    Kind.HANDLE: 1 << 16,
    Kind.FIXED: 1000 << 16,
    Kind.VEC2: 1000 << 16,
    Kind.FINE: 1000 << 32,
}


def _random_raw(leaf: Leaf, rng: Random) -> int:
    if leaf.kind is Kind.FLAGS:
        return rng.between(0, (1 << leaf.high.bit_length()) - 1) & leaf.high
    if leaf.enum:
        return int(rng.choice([member.value for member in leaf.enum]))
    if leaf.high - leaf.low > 8 and not rng.below(4):  # the ends of a range find more faults than its middle
        return rng.choice((leaf.low, leaf.default, leaf.high))
    return rng.between(leaf.low, leaf.high)


def _random_value(field: FormField, rng: Random) -> Any:
    plain = field.plain
    if plain is None:
        return "retick"[: rng.below((field.limit or 0) + 1)]
    if plain.kind is Kind.ARRAY:
        return _random_raw(plain.leaves[0], rng)
    leaves = [
        leaf if leaf.limited else replace(leaf, low=0, high=_PLAUSIBLE[leaf.kind]) for leaf in plain.leaves
    ]
    values = [plain.held.from_raws([_random_raw(leaf, rng) for leaf in leaves]) for _ in range(8)]
    return values[0] if field.limit is None else values[: rng.below(min(field.limit, 8) + 1)]


def random_form(kind: type[F], rng: Random) -> F:
    """Any settings, profile or command that the declaration allows."""
    return kind(**{name: _random_value(field, rng) for name, field in kind._fields.items()})


def random_pad(pad: type[P], rng: Random) -> P:
    """Any pad that the declaration allows."""
    values = {name: f.value([_random_raw(leaf, rng) for leaf in f.leaves]) for name, f in pad._fields.items()}
    if pad._commands and rng.below(2):
        values[pad._commands.name] = random_form(rng.choice(pad._commands.kinds), rng)
    return pad(**values)


class RandomPlayer(Generic[P]):
    """Changes its pad about every ten frames. A tap lasts one frame."""

    def __init__(self, pad: type[P], rng: Random) -> None:
        self._kind = pad
        self._rng = rng
        self._held = pad()

    def next(self) -> P:
        if self._rng.below(CHANGE_FRAMES):
            return self._held
        pad = random_pad(self._kind, self._rng)
        self._held = self._kind._decode(pad._code & self._kind._held)
        return pad


class Driver(Generic[P]):
    """Plays one seat."""

    def __init__(self, game: Game[Any, P], seat: int, seed: int) -> None:
        self._game = game
        self._seat = seat
        self._rng = Random(Random(seed).below(1 << 64) + Random(seat).below(1 << 64))
        self._random = RandomPlayer(game.input, self._rng)

    def pad(self, world: Any) -> P:
        game = self._game
        if game.bot is None:
            return self._random.next()
        pad = game.bot(world, self._seat, self._rng)
        if type(pad) is not game.input:
            raise TypeError(f"the bot of {game.name} must return a {game.input.__name__}, not {pad!r}")
        return pad
