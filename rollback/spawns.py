"""The rows that one step added to a pool, and which of them another run of that step added too.

All of it is read from saved states, so it does not matter whether the step was compiled.
"""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

from ..sim.schema.handles import SERIAL_SHIFT
from ..sim.storage.arena import Block
from ..sim.storage.pools import LIVE, SPAWNED

_NEXT_HANDLE = 1 << SERIAL_SHIFT
_WORD = 8


class Likeness(Enum):
    """What two new rows have in common, from the best evidence that they are one thing to the worst."""

    EVERY_FIELD = auto()
    BLENDING_FIELDS = auto()  # the same place, with another serial number or another roll of the dice
    SNAPPING_FIELDS = auto()  # the same owner and kind, at a corrected place
    NO_VALUES = auto()  # one of them died in the step of its birth, so nothing tells them apart


class Spawns(NamedTuple):
    """What one run of one step added to one pool."""

    handles: range
    survivors: bytes  # the handles of those that the same step did not kill
    columns: tuple[bytes, ...]  # the survivors' values after the step

    @property
    def deaths(self) -> int:
        return len(self.handles) - len(self.survivors) // _WORD


class PoolReader:
    """Reads one pool from the bytes of a state."""

    def __init__(self, number: int, block: Block) -> None:
        assert block.pool
        counters, handles = block.pool
        self.tag = number << 1
        self.spawned_at = counters.offset + _WORD * SPAWNED
        self._live_at = counters.offset + _WORD * LIVE
        self._handles_at = handles.offset
        self._columns = [(column.offset, column.bytes // max(column.rows, 1)) for column in block.columns]
        blends = [column.leaf.blend != "snap" for column in block.columns]
        self._compared = {
            Likeness.EVERY_FIELD: list(range(len(blends))),
            Likeness.BLENDING_FIELDS: [at for at, blend in enumerate(blends) if blend],
            Likeness.SNAPPING_FIELDS: [at for at, blend in enumerate(blends) if not blend],
        }

    def handle(self, serial: int) -> int:
        return serial << SERIAL_SHIFT | self.tag

    def live_handles(self, saved: bytes) -> memoryview:
        live = int.from_bytes(saved[self._live_at : self._live_at + _WORD], "little")
        return memoryview(saved)[self._handles_at : self._handles_at + _WORD * live].cast("q")

    def spawns(self, saved: bytes, before: int, after: int) -> Spawns:
        """The rows that took the pool's count of spawns from `before` to `after`. They are its last."""
        live = self.live_handles(saved)
        start = bisect_right(live, self.handle(before))
        end = len(live)
        columns = [saved[offset + start * width : offset + end * width] for offset, width in self._columns]
        handles = range(self.handle(before + 1), self.handle(after + 1), _NEXT_HANDLE)
        return Spawns(handles, live[start:].tobytes(), tuple(columns))

    def values(self, spawns: Spawns, likeness: Likeness) -> dict[int, Hashable]:
        """What is compared of each survivor, by its handle."""
        handles = memoryview(spawns.survivors).cast("q").tolist()
        fields = [_cells(spawns.columns[at], self._columns[at][1]) for at in self._compared[likeness]]
        if not fields:
            return dict.fromkeys(handles, ())
        return dict(zip(handles, zip(*fields, strict=True), strict=True))

    def pairs(
        self, old: Spawns, olds: Sequence[int], new: Spawns, news: Sequence[int], likeness: Likeness
    ) -> Iterator[tuple[int, int]]:
        """Pair off those of the handles `olds` and `news` whose rows are alike.

        Several rows that are alike pair off in order, but only if both runs have equally many of them.
        """
        if likeness is Likeness.BLENDING_FIELDS and not self._compared[likeness]:
            return
        if likeness is Likeness.NO_VALUES:
            if len(olds) == len(news):
                lived = set(memoryview(old.survivors).cast("q"))
                lives = set(memoryview(new.survivors).cast("q"))
                yield from (
                    (a, b) for a, b in zip(olds, news, strict=True) if a not in lived or b not in lives
                )
            return
        before = _grouped(olds, self.values(old, likeness))
        for values, handles in _grouped(news, self.values(new, likeness)).items():
            if len(before.get(values, ())) == len(handles):
                yield from zip(before[values], handles, strict=True)

    def certain_pairs(self, old: Spawns, new: Spawns) -> Iterable[tuple[int, int]]:
        """The old and the new handle of each row that began with the very same values in both runs."""
        if old.columns == new.columns and _pattern(old) == _pattern(new):
            return zip(old.handles, new.handles, strict=True)
        return self.pairs(old, old.handles, new, new.handles, Likeness.EVERY_FIELD)


@dataclass(slots=True)
class Naming:
    """The ids that one run's spawns were given."""

    spawns: Spawns
    ids: dict[int, int] = field(default_factory=dict)  # by handle
    guessed: set[int] = field(
        default_factory=set
    )  # the handles that took the id of a row that was only similar
    _seen: dict[Likeness, set[Hashable]] = field(default_factory=dict)

    def _values(self, pool: PoolReader, likeness: Likeness) -> set[Hashable]:
        if likeness not in self._seen:
            self._seen[likeness] = set(pool.values(self.spawns, likeness).values())
        return self._seen[likeness]

    def _may_match(self, pool: PoolReader, other: Naming, likeness: Likeness) -> bool:
        """A quick no for rows that are all different in each run, as a shower of random sparks is."""
        if self.spawns.deaths or other.spawns.deaths:
            return True
        if likeness is Likeness.NO_VALUES:
            return False
        return not self._values(pool, likeness).isdisjoint(other._values(pool, likeness))

    def inherit(self, earlier: Naming, pairs: Iterable[tuple[int, int]], *, exact: bool) -> None:
        for old, new in pairs:
            self.ids[new] = earlier.ids[old]
            if not exact or old in earlier.guessed:
                self.guessed.add(new)

    def match(self, pool: PoolReader, earlier: list[Naming]) -> None:
        """Give each row the id of the row most like it in the earlier runs, which come newest first."""
        latest = earlier[0]
        same = latest.spawns.columns == self.spawns.columns
        if not latest.guessed and (same or self._may_match(pool, latest, Likeness.EVERY_FIELD)):
            self.inherit(latest, pool.certain_pairs(latest.spawns, self.spawns), exact=True)
        if len(self.ids) == len(self.spawns.handles):
            return
        # The row that an id was made for has the first claim to it, before one that took it by a guess.
        searches = [(run, Likeness.EVERY_FIELD, False) for run in earlier if run.guessed or run is not latest]
        searches += [(run, Likeness.EVERY_FIELD, True) for run in earlier if run.guessed]
        for likeness in (Likeness.BLENDING_FIELDS, Likeness.SNAPPING_FIELDS, Likeness.NO_VALUES):
            searches += [(run, likeness, True) for run in earlier]
        for run, likeness, guesses_too in searches:
            if len(self.ids) == len(self.spawns.handles):
                return
            if not self._may_match(pool, run, likeness):
                continue
            taken = set(self.ids.values())
            olds = [old for old in run.spawns.handles if run.ids[old] not in taken]
            if not guesses_too:
                olds = [old for old in olds if old not in run.guessed]
            if olds:
                news = [new for new in self.spawns.handles if new not in self.ids]
                pairs = pool.pairs(run.spawns, olds, self.spawns, news, likeness)
                self.inherit(run, pairs, exact=likeness is Likeness.EVERY_FIELD)


def _pattern(spawns: Spawns) -> tuple[int, Sequence[int]]:
    """How many rows were spawned, and which of them survived the step if not all did."""
    survivors = memoryview(spawns.survivors).cast("q")
    if len(survivors) == len(spawns.handles):
        return len(survivors), ()
    return len(spawns.handles), [-1, *map(spawns.handles.index, survivors)]


def _cells(column: bytes, width: int) -> Sequence[Hashable]:
    if width == _WORD:
        return memoryview(column).cast("q").tolist()
    return [column[at : at + width] for at in range(0, len(column), width)]


def _grouped(handles: Iterable[int], values: dict[int, Hashable]) -> dict[Hashable, list[int]]:
    """The rows that died in the step of their birth left no values, and form one group."""
    groups: dict[Hashable, list[int]] = {}
    for handle in handles:
        groups.setdefault(values.get(handle), []).append(handle)
    return groups
