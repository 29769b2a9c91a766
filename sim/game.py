"""`Game`: a declaration and its rules, ready to be run."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from itertools import zip_longest
from types import GenericAlias
from typing import TYPE_CHECKING, Any, Generic

from .codec import printable
from .context import Context
from .data import data_terms
from .numbers.rng import Random
from .schema.declare import whole_number
from .schema.forms import Profile, Settings
from .schema.inputs import Input
from .schema.lag import lagged
from .storage.arena import MAX_STATE_BYTES, Layout
from .storage.state import State

if TYPE_CHECKING:
    from typing_extensions import TypeVar

    W = TypeVar("W", default=Any)
    P = TypeVar("P", bound=Input, default=Any)
    S_co = TypeVar("S_co", bound=Settings, covariant=True, default=Any)
    F_co = TypeVar("F_co", bound=Profile, covariant=True, default=Any)
else:
    from typing import TypeVar

    W, P = TypeVar("W"), TypeVar("P")
    S_co = TypeVar("S_co", covariant=True)
    F_co = TypeVar("F_co", covariant=True)

MAX_PLAYERS = 64
MAX_NAME = 100


class Game(Generic[W, P, S_co, F_co]):
    """A game: its state, its input and its rules.

    Give `state` and `step`, with `setup` to prepare state 0. Or plug in an existing simulation with
    `simulation`: a function, or a class, that takes the `Context` and makes a new object with
    `save() -> bytes`, `load(data)` and `step(pads)`.

    Peers play together only if their name, version, fps and declarations agree, so change `version`
    with the rules. `capacity` overrides the sizes of tables and pools by name. `settings` and `profile`
    are the classes of the host's and each player's choices. `bot(world, seat, rng)` returns a pad.

    `data` names the plain values that the rules read besides their code; joining and replaying compare it.
    `upgrade(save, world, ctx)` completes the state of a save from another version or declaration.

    `predict(world, seat, pad, ctx)` is the part of the step that moves one seat; a thin client runs it for
    its own. `hide(world, seats)` blanks or kills, on a copy, what these seats may not know; every guest of
    such a game is a thin client.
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
        settings: type[S_co] = Settings,  # type: ignore[assignment]
        profile: type[F_co] = Profile,  # type: ignore[assignment]
        bot: Callable[[W, int, Random], P] | None = None,
        data: Mapping[str, object] | None = None,
        upgrade: Callable[[Any, W, Context], object] | None = None,
        predict: Callable[[W, int, P, Context], object] | None = None,
        hide: Callable[[W, tuple[int, ...]], object] | None = None,
    ) -> None:
        for label, text in (("name", name), ("version", version)):
            if not isinstance(text, str):
                raise TypeError(f"a game's {label} must be text, not {text!r}")
            if not 0 < len(text) <= MAX_NAME or not text.isprintable():
                raise ValueError(f"a game's {label} must be 1 to {MAX_NAME} printable characters")
        if not (isinstance(input, type) and issubclass(input, Input)):
            raise TypeError(f"input must be a subclass of rt.Input, not {input!r}")
        for label, kind, base in (("settings", settings, Settings), ("profile", profile, Profile)):
            if not (isinstance(kind, type) and issubclass(kind, base)):
                raise TypeError(f"{label} must be a subclass of rt.{base.__name__}, not {kind!r}")
        functions: dict[str, object] = {"step": step, "setup": setup, "simulation": simulation, "bot": bot}
        functions |= {"upgrade": upgrade, "predict": predict, "hide": hide}
        for label, function in functions.items():
            if function is not None and not callable(function):
                raise TypeError(f"{label} must be a function, not {function!r}")
        if simulation is not None:
            if state or step or setup or capacity:
                raise TypeError("a game with simulation= takes no state, step, setup or capacity")
            if predict or hide:
                raise TypeError("predict= and hide= need a declared state, and not simulation=")
        elif not (isinstance(state, type) and issubclass(state, State)) or step is None:
            raise TypeError("a game needs state= (a subclass of rt.State) and step=, or else simulation=")
        self.name = name
        self.version = version
        self.state = state
        self.input = input
        self.simulation = simulation
        self.step = step
        self.setup = setup
        self.bot = bot
        self.settings = settings
        self.profile = profile
        self._has_extras = bool(input._commands or profile._fields)
        # A seat's profile in a state: two bytes of length and its bytes, in whole words.
        self._profile_bytes = (profile._max_bytes + 9) // 8 * 8 if profile._fields else 0
        self.fps = whole_number("fps", fps, 1, 1000)
        self.max_players = whole_number("max_players", max_players, 1, MAX_PLAYERS)
        self.capacity = dict(capacity or {})
        layout = self._layout(self.max_players)
        self._remembers = bool(layout and layout.remembers)
        self._coded: type[Input] = lagged(input) if self._remembers else input  # it knows the match's codes
        if predict and layout and not layout.seat_tables:
            raise TypeError("predict= moves a seat's rows, so the state needs a table of rt.per_seat()")
        self.predict = predict
        self.hide = hide
        self.upgrade = upgrade
        self.data: Mapping[str, Any] = {} if data is None else data
        data_terms(self.data)  # so that what cannot be compared raises here

    if not TYPE_CHECKING:

        def __class_getitem__(cls, kinds: Any) -> Any:
            return GenericAlias(cls, kinds)  # which lets the last types be left out

    def _layout(self, players: int) -> Layout[Any] | None:
        state: Any = self.state
        return None if state is None else Layout(state, players, self.capacity, self._profile_bytes)

    def _max_state_bytes(self, players: int) -> int:
        layout = self._layout(players)
        return layout.size if layout else MAX_STATE_BYTES

    def _seats(self, players: int) -> int:
        return whole_number(f"the players of {self.name}", players, 1, self.max_players)

    def _terms(self) -> list[tuple[str, str]]:
        """All that two peers must agree on, as names and descriptions."""
        layout = self._layout(1)
        return [
            ("game", self.name),
            ("version", self.version),
            ("fps", str(self.fps)),
            *data_terms(self.data),
            *self.input._terms(),
            *self.settings._terms("settings"),
            *self.profile._terms("profile"),
            *(layout.terms() if layout else [("state", "an existing simulation")]),
        ]

    def __repr__(self) -> str:
        return f"<Game {self.name} {self.version}>"


def first_difference(
    first: Sequence[tuple[str, str]], second: Sequence[tuple[str, str]], here: str, there: str
) -> str | None:
    """The first thing on which two games' terms differ, with both values."""
    ours, theirs = dict(first), dict(second)
    for name in (*ours, *theirs):
        if ours.get(name) != theirs.get(name):
            a, b = (repr(side[name]) if name in side else "missing" for side in (ours, theirs))
            return printable(f"{name} is {a} {here} and {b} {there}")
    for a, b in zip_longest(ours, theirs):
        if a != b:
            return printable(f"the fields are in another order: {a} {here}, {b} {there}")
    return None
