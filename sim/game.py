"""`Game`: a declaration and its rules, ready to be run."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, Generic

from .arena import Layout
from .context import Context
from .declare import whole_number
from .inputs import Input
from .rng import Random
from .state import State

if TYPE_CHECKING:
    from typing_extensions import TypeVar

    W = TypeVar("W", default=Any)
    P = TypeVar("P", bound=Input, default=Any)
else:
    from typing import TypeVar

    W, P = TypeVar("W"), TypeVar("P")

MAX_PLAYERS = 64
MAX_NAME = 100


class Game(Generic[W, P]):
    """A game: its state, its input and its rules.

    Give `state` and `step`, with `setup` to prepare state 0. Or plug in an existing simulation with
    `simulation`: a function, or a class, that takes the `Context` and makes a new object with
    `save() -> bytes`, `load(data)` and `step(pads)`.

    Peers play together only if their name, version, fps and declarations agree, so change `version`
    with the rules. `capacity` overrides the sizes of tables and pools by name. `bot(world, seat, rng)`
    returns a pad, and drives the headless players of the command line.
    """

    def __init__(
        self,
        name: str,
        *,
        input: type[P],
        state: type[W] | None = None,
        step: Callable[[W, tuple[P, ...], Context], object] | None = None,
        setup: Callable[[W, Context], object] | None = None,
        simulation: Callable[[Context], W] | None = None,
        version: str = "1",
        fps: int = 60,
        max_players: int = 8,
        capacity: Mapping[str, int] | None = None,
        bot: Callable[[W, int, Random], P] | None = None,
    ) -> None:
        for label, text in (("name", name), ("version", version)):
            if not isinstance(text, str):
                raise TypeError(f"a game's {label} must be text, not {text!r}")
            if not 0 < len(text) <= MAX_NAME or not text.isprintable():
                raise ValueError(f"a game's {label} must be 1 to {MAX_NAME} printable characters")
        if not (isinstance(input, type) and issubclass(input, Input)):
            raise TypeError(f"input must be a subclass of rt.Input, not {input!r}")
        for label, function in (("step", step), ("setup", setup), ("simulation", simulation), ("bot", bot)):
            if function is not None and not callable(function):
                raise TypeError(f"{label} must be a function, not {function!r}")
        if simulation is not None:
            if state or step or setup or capacity:
                raise TypeError("a game with simulation= takes no state, step, setup or capacity")
        elif not (isinstance(state, type) and issubclass(state, State)) or step is None:
            raise TypeError("a game needs state= (a subclass of rt.State) and step=, or else simulation=")
        self.name, self.version = name, version
        self.state, self.input, self.simulation = state, input, simulation
        self.step, self.setup, self.bot = step, setup, bot
        self.fps = whole_number("fps", fps, 1, 1000)
        self.max_players = whole_number("max_players", max_players, 1, MAX_PLAYERS)
        self.capacity = dict(capacity or {})
        self._layout(self.max_players)

    def _layout(self, players: int) -> Layout[Any] | None:
        state: Any = self.state
        return None if state is None else Layout(state, players, self.capacity)

    def _seats(self, players: int) -> int:
        return whole_number(f"the players of {self.name}", players, 1, self.max_players)

    def _terms(self) -> list[tuple[str, str]]:
        """All that two peers must agree on, as names and descriptions."""
        layout = self._layout(1)
        return [
            ("game", self.name),
            ("version", self.version),
            ("fps", str(self.fps)),
            *self.input._terms(),
            *(layout.terms() if layout else [("state", "an existing simulation")]),
        ]

    def __repr__(self) -> str:
        return f"<Game {self.name} {self.version}>"
