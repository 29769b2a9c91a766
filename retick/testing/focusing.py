"""A focus for a game that is only being tested, and what `check` asks of a step that is given one."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ..sim.game import Game
from ..sim.log import Log
from ..sim.machine import Machine
from ..sim.numbers.circle import Circle
from ..sim.numbers.fixed import Fixed
from ..sim.numbers.rng import Random
from ..sim.numbers.vec2 import Vec2, vector
from ..sim.schema.leaves import Kind
from .loading import explain

CLAIM = "the step can predict with a focus"
_DEPTH = 8  # how many focused runs follow each other
_SPACING = 32  # between the states that they start from


def _random_place(machine: Machine, rng: Random) -> Vec2:
    """The first `Vec2` of some row, which is most often where it is."""
    places = []
    for block in machine.layout.blocks if machine.layout else ():
        parts = [column for column in block.columns if column.leaf.kind is Kind.VEC2]
        if parts and block.size:
            places.append((block.size, parts[0], parts[1]))
    if not places:
        return Vec2()
    rows, x, y = rng.choice(places)
    row = rng.below(1 + rng.below(rows))  # a pool's live rows are its first
    memory = np.frombuffer(machine.memory, np.uint8)
    return vector(int(x.over(memory)[row]), int(y.over(memory)[row]))


def random_focus(machine: Machine, rng: Random) -> Circle[Vec2]:
    """A circle around something in the machine's state. It may hold next to nothing, or everything."""
    return Circle(_random_place(machine, rng), Fixed(rng.below(1 << rng.between(1, 13))))


def focus_trials(game: Game, log: Log[Any], states: Sequence[bytes]) -> Iterator[tuple[str, str | None]]:
    """The claim with what is wrong, if a focus makes any difference to this game. `states` are the log's.

    In a match, an error in such a run would only make the picture stand still.
    """
    machine = Machine.at(game, log._origin)
    rng = Random(log.seed)
    matters = False
    for start in range(0, len(states) - 1, _SPACING):
        machine.load(states[start])
        machine.context.focus = focus = random_focus(machine, rng)
        end = min(start + _DEPTH, len(states) - 1)
        for frame in range(start, end):
            try:
                machine.step(frame, log._frame(frame))
            except Exception as error:
                yield (
                    CLAIM,
                    f"{game.name} raised on frame {frame} with the focus {focus}:\n  {explain(error)}",
                )
                return
        matters = matters or not machine.holds(states[end])
    if matters:
        yield CLAIM, None
