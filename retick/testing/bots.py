"""Pads for players who are not there: from the game's bot, or at random from the input's declaration."""

from __future__ import annotations

from typing import Any, Generic

from ..sim.game import Game, P
from ..sim.rng import Random
from ..sim.schema import Leaf

CHANGE_FRAMES = 10


def _random_raw(leaf: Leaf, rng: Random) -> int:
    if leaf.enum:
        return int(rng.choice(list(leaf.enum)))
    if leaf.high - leaf.low > 8 and not rng.below(4):  # the ends of a range find more faults than its middle
        return rng.choice((leaf.low, leaf.default, leaf.high))
    return rng.between(leaf.low, leaf.high)


def random_pad(pad: type[P], rng: Random) -> P:
    """Any pad that the declaration allows."""
    fields = pad._fields.values()
    return pad(
        **{field.name: field.value([_random_raw(leaf, rng) for leaf in field.leaves]) for field in fields}
    )


class RandomPlayer(Generic[P]):
    """Changes its pad about every ten frames. A tap lasts one frame."""

    def __init__(self, pad: type[P], rng: Random) -> None:
        self._kind, self._rng, self._held = pad, rng, pad()

    def next(self) -> P:
        if self._rng.below(CHANGE_FRAMES):
            return self._held
        pad = random_pad(self._kind, self._rng)
        self._held = self._kind._decode(pad._code & self._kind._held)
        return pad


class Driver(Generic[P]):
    """Plays one seat."""

    def __init__(self, game: Game[Any, P], seat: int, seed: int) -> None:
        self._game, self._seat = game, seat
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
