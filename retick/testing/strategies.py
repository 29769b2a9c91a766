"""Hypothesis strategies. They need the `testing` extra."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ..extras import extra
from ..net.transports.link import Link
from ..sim.game import Game, P
from ..sim.log import Log
from ..sim.numbers.fixed import RAW_MAX, RAW_MIN, Fixed
from ..sim.numbers.quat import Quat
from ..sim.numbers.vec2 import Vec2
from ..sim.numbers.vec3 import Vec3
from ..sim.schema.fields import Kind, Leaf
from ..sim.schema.forms import FormField, Settings

if TYPE_CHECKING:
    from hypothesis.strategies import SearchStrategy

_MAX_RUN_FRAMES = 40


def _st() -> Any:
    return extra("hypothesis.strategies", "testing")


def fixeds(low: Fixed | int | None = None, high: Fixed | int | None = None) -> SearchStrategy[Fixed]:
    """`Fixed` values from `low` to `high`, by default over the whole range, and often whole numbers."""
    st = _st()
    start, end = RAW_MIN if low is None else Fixed(low).raw, RAW_MAX if high is None else Fixed(high).raw
    first, last = -(-start >> 16), end >> 16
    wholes = st.integers(first, last).map(Fixed) if first <= last else st.nothing()
    found: SearchStrategy[Fixed] = wholes | st.integers(start, end).map(Fixed.from_raw)
    return found


def vectors(low: Fixed | int | None = None, high: Fixed | int | None = None) -> SearchStrategy[Vec2]:
    """`Vec2` values with both parts from `low` to `high`."""
    found: SearchStrategy[Vec2] = _st().builds(Vec2, fixeds(low, high), fixeds(low, high))
    return found


def vectors3(low: Fixed | int | None = None, high: Fixed | int | None = None) -> SearchStrategy[Vec3]:
    """`Vec3` values with every part from `low` to `high`.

    Examples:
        >>> from hypothesis import given
        >>> @given(testing.vectors3(-10, 10))
        ... def test_it_is_short(vector):
        ...     assert vector.length() < 18
        >>> test_it_is_short()
    """
    found: SearchStrategy[Vec3] = _st().builds(Vec3, fixeds(low, high), fixeds(low, high), fixeds(low, high))
    return found


def quats() -> SearchStrategy[Quat]:
    """Any rotation, and often one by right angles.

    Examples:
        >>> from hypothesis import given
        >>> @given(testing.quats())
        ... def test_it_keeps_a_length(turn):
        ...     assert rt.round((turn * Vec3(5, 0, 0)).length()) == 5
        >>> test_it_keeps_a_length()
    """
    parts = _st().tuples(*[fixeds(-1, 1)] * 4).filter(any)
    found: SearchStrategy[Quat] = parts.map(lambda given: Quat(*given))
    return found


def _raws(leaves: tuple[Leaf, ...]) -> Any:
    """Each shrinks toward its default."""
    st = _st()
    parts = []
    for leaf in leaves:
        if leaf.kind is Kind.FLAGS:
            bits = st.integers(0, (1 << leaf.high.bit_length()) - 1)
            parts.append(bits.map(leaf.high.__and__).map(leaf.default.__xor__))
        elif leaf.enum:
            parts.append(st.sampled_from(sorted(map(int, leaf.enum), key=lambda raw: raw != leaf.default)))
        else:
            parts.append(
                st.integers(leaf.low - leaf.default, leaf.high - leaf.default).map(leaf.default.__add__)
            )
    return st.tuples(*parts).map(list)


def _command_values(field: FormField) -> Any:
    st = _st()
    plain = field.plain
    if plain is None:
        return st.text(st.characters(categories=["L", "N", "P"]), max_size=field.limit)
    if plain.kind is Kind.ARRAY:
        return st.integers(plain.leaves[0].low, plain.leaves[0].high)
    one = _raws(plain.leaves).map(plain.held.from_raws)
    return one if field.limit is None else st.lists(one, max_size=min(field.limit, 8))


def pads(kind: type[P]) -> SearchStrategy[P]:
    """Every pad that an `Input` class allows."""
    st = _st()
    values = {name: _raws(field.leaves).map(field.value) for name, field in kind._fields.items()}
    if commands := kind._commands:
        kinds = [
            st.builds(k, **{name: _command_values(f) for name, f in k._fields.items()})
            for k in commands.kinds
        ]
        values[commands.name] = st.lists(st.one_of(kinds), max_size=min(commands.per_frame, 2))
    found: SearchStrategy[P] = st.fixed_dictionaries(values).map(lambda given: kind(**given))
    return found


def inputs(
    game: Game[Any, P],
    *,
    players: int | None = None,
    frames: int = 120,
    absences: bool = False,
    settings: Settings | None = None,
) -> SearchStrategy[Log[P]]:
    """A `Log` of this many frames, with any seed. Pads are held for a while, as people hold them.

    With `absences`, seats are sometimes empty.
    """
    st = _st()
    kind = game.input
    seats = game._seats(min(game.max_players, 2) if players is None else players)
    one = pads(kind) | st.none() if absences else pads(kind)
    runs = st.lists(st.tuples(one, st.integers(1, _MAX_RUN_FRAMES)), min_size=frames // 30, max_size=frames)

    def build(seed: int, columns: list[list[tuple[P | None, int]]]) -> Log[P]:
        log = Log(game, players=seats, seed=seed, settings=settings)
        filled = []
        for column in columns:
            codes = []
            for pad, length in column:
                code = game._coded._encode(pad)
                codes += [code] + [code & game._coded._held] * (length - 1)
            filled.append((codes + [1] * frames)[:frames])
        log._codes.extend(code for row in zip(*filled, strict=True) for code in row)
        return log

    seeds = st.integers(0, (1 << 64) - 1)
    found: SearchStrategy[Log[P]] = st.builds(build, seeds, st.lists(runs, min_size=seats, max_size=seats))
    return found


def arrivals(log: Log[P]) -> SearchStrategy[list[tuple[int, int, P | None]]]:
    """A log's inputs in any order, each as the seat, frame and pad that `Timeline.add_input` takes."""
    found: SearchStrategy[Any] = _st().permutations(
        [(seat, frame, pad) for frame, row in enumerate(log, log.start) for seat, pad in enumerate(row)]
    )
    return found


def links(*, max_rtt_ms: int = 300, max_loss_percent: int = 20) -> SearchStrategy[Link]:
    """Networks, from a perfect one to a very bad one."""
    st = _st()
    found: SearchStrategy[Link] = st.builds(
        Link,
        rtt_ms=st.integers(0, max_rtt_ms),
        jitter_ms=st.integers(0, max_rtt_ms // 6),
        loss_percent=st.integers(0, max_loss_percent),
        kind=st.sampled_from(["tcp", "datagram"]),
    )
    return found
