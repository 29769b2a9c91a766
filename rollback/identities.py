"""Which row is which across a rollback.

A handle counts its pool's spawns, so a spawn that arrives late gives every later row another row's handle.
Here a row is known by its pool, the frame of its spawn and the values that it began with. Spawns are only
noted as they happen. They are compared when a view, an effect or the game asks.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from struct import Struct
from typing import Any, TypeAlias

from ..sim.schema.handles import SERIAL_SHIFT
from ..sim.storage.arena import Layout
from ..sim.storage.records import Record
from .spawns import Naming, PoolReader, Spawns

_FIRST_SPARE_ID = 1 << 61  # above every handle
_KEPT_RUNS = 4  # of one frame, in case a correction is itself corrected
_MIN_PRUNED = 256


@dataclass(slots=True)
class Birth:
    """One pool's spawns on one frame that is not confirmed."""

    frame: int
    pool: PoolReader
    spawns: Spawns | None = None  # in the latest run of the frame
    named: Spawns | None = None  # those that the ids in force were chosen for
    runs: list[Naming] = field(default_factory=list)  # newest first


Mark: TypeAlias = list[tuple[Birth, Spawns]]


def renamed_since(mark: Mark) -> dict[int, int]:
    """For each handle that may no longer name the same row: that row's handle now, or 0 if in doubt."""
    renamed: dict[int, int] = {}
    for birth, old in mark:
        if birth.spawns != old:
            renamed.update(dict.fromkeys(old.handles, 0))
            if birth.spawns:
                renamed.update(birth.pool.certain_pairs(old, birth.spawns))
    return renamed


def handle_of(row: object) -> int:
    """The handle that a game means by a row or a handle."""
    if isinstance(row, Record):
        return row.handle
    if not isinstance(row, int) or isinstance(row, bool):
        raise TypeError(f"row_id takes a row of a table or pool, or its handle, not {row!r}")
    return row


class Identities:
    """The ids of one engine's rows. A row's id is its first handle, unless another row has had that id."""

    def __init__(self, layout: Layout[Any] | None, frame: int, saved: bytes) -> None:
        blocks = layout.blocks if layout else []
        self.pools = [PoolReader(number, block) for number, block in enumerate(blocks) if block.pool]
        self.counts_in = _counter_reader(self.pools)  # how many rows each pool of a state has ever spawned
        self.counts = self.counts_in(saved)  # in the engine's newest state
        self.open: dict[tuple[int, int], Birth] = {}  # by frame and tag
        self._closed_to = frame
        self._aliases: dict[int, int] = {}  # the ids that differ from their handles
        self._retired = {pool.tag: 0 for pool in self.pools}  # handles up to these may be other rows' ids
        self._spare_id = _FIRST_SPARE_ID
        self._prune_at = _MIN_PRUNED
        self._asked = False  # until an id is given out, none has to be kept
        self._outdated = False

    # Following the engine

    def note(self, frame: int, saved: bytes) -> None:
        """The step of this frame has spawned rows, and left this state."""
        before = self.counts
        self.counts = self.counts_in(saved)
        if frame < self._closed_to:
            return
        self._outdated = True
        for pool, old, new in zip(self.pools, before, self.counts, strict=True):
            if old != new:
                birth = self.open.get((frame, pool.tag))
                if birth is None:
                    birth = self.open[frame, pool.tag] = Birth(frame, pool)
                birth.spawns = pool.spawns(saved, old, new)

    def rewind(self, frame: int, saved: bytes) -> None:
        """The engine goes on from this state."""
        self.counts = self.counts_in(saved)
        for birth in self.open.values():
            if birth.frame >= frame:
                birth.spawns = None
                self._outdated = True

    def close(self, confirmed: int) -> None:
        """The spawns before this frame are final."""
        self._closed_to = max(self._closed_to, confirmed)
        if closed := [key for key in self.open if key[0] < confirmed]:
            if self._asked:
                self._name()
            for key in closed:
                del self.open[key]

    @property
    def crowded(self) -> bool:
        return len(self._aliases) > self._prune_at

    def prune(self, confirmed: bytes, needed: Collection[int]) -> None:
        """Forget the rows that have died by this confirmed state, except for the `needed` handles."""
        kept = set(needed)
        newest = {}
        for pool, count in zip(self.pools, self.counts_in(confirmed), strict=True):
            kept.update(pool.live_handles(confirmed))
            newest[pool.tag] = pool.handle(count)
        self._aliases = {
            handle: alias
            for handle, alias in self._aliases.items()
            if handle in kept or handle > newest[_tag(handle)]
        }
        self._prune_at = 2 * len(self._aliases) + _MIN_PRUNED

    # States from elsewhere

    def newest_final(self) -> dict[int, int]:
        """By tag, the last handle that each pool gave out on a confirmed frame."""
        newest = {pool.tag: pool.handle(count) for pool, count in zip(self.pools, self.counts, strict=True)}
        for (_, tag), birth in self.open.items():
            if birth.spawns:
                newest[tag] = min(newest[tag], birth.spawns.handles.start - birth.spawns.handles.step)
        return newest

    def repaired(self, before: dict[int, int], saved: bytes) -> None:
        """A pool whose `newest_final` a repair has changed had other rows, so all of them get new ids."""
        if not self._asked:
            return
        self._name()
        now = self.newest_final()
        for pool in self.pools:
            if now[pool.tag] != before[pool.tag]:
                self._retired[pool.tag] = max(self._retired[pool.tag], before[pool.tag])
                self._renew(handle for handle in pool.live_handles(saved) if handle <= now[pool.tag])

    def continue_from(self, before: Identities, saved: bytes) -> None:
        """Keep the ids of the other's confirmed rows. What became of its predicted ones is in doubt."""
        if not before._asked:
            return
        final = before.newest_final()
        for birth in before.open.values():
            birth.spawns = None
        before._outdated = True
        before._name()
        self._asked = True
        self._retired = dict(before._retired)
        self._spare_id = before._spare_id
        for pool in self.pools:
            live = pool.live_handles(saved)
            self._aliases.update(
                {handle: before._aliases[handle] for handle in before._aliases.keys() & live}
            )
            self._renew(handle for handle in live if final[pool.tag] < handle <= self._retired[pool.tag])

    # Answers

    def mark(self) -> Mark:
        """The spawns that a rollback could still change, for `renamed_since`."""
        return [(birth, birth.spawns) for birth in self.open.values() if birth.spawns]

    def id_of(self, handle: int) -> int:
        """The id of the row that has this handle now. Any other number is given back as it is."""
        if _tag(handle) not in self._retired or handle >> SERIAL_SHIFT <= 0:
            return handle
        self._asked = True
        if self._outdated:
            self._name()
        return self._aliases.get(handle, handle)

    def _renew(self, handles: Iterable[int]) -> None:
        for handle in handles:
            self._aliases[handle] = self._new_id()

    def _new_id(self) -> int:
        self._spare_id += 1
        return self._spare_id

    def _name(self) -> None:
        """Bring the ids up to date with the latest run of each frame."""
        if not self._outdated:
            return
        self._outdated = False
        changed = [birth for birth in self.open.values() if birth.spawns != birth.named]
        for birth in changed:
            if birth.named:
                tag = birth.pool.tag
                self._retired[tag] = max(self._retired[tag], birth.named.handles[-1])
                for handle in birth.named.handles:
                    self._aliases.pop(handle, None)
        for birth in changed:
            birth.named = birth.spawns
            if birth.spawns:
                self._name_run(birth, Naming(birth.spawns))

    def _name_run(self, birth: Birth, run: Naming) -> None:
        if birth.runs:
            run.match(birth.pool, birth.runs)
            if birth.runs[0].spawns.columns == run.spawns.columns and len(birth.runs[0].ids) == len(run.ids):
                del birth.runs[0]  # only the handles have changed, so it has nothing more to tell
        birth.runs = [run, *birth.runs[: _KEPT_RUNS - 1]]
        retired = self._retired[birth.pool.tag]
        for handle in run.spawns.handles:
            if handle not in run.ids:
                run.ids[handle] = handle if handle > retired else self._new_id()
        self._aliases.update({handle: alias for handle, alias in run.ids.items() if alias != handle})


def _tag(handle: int) -> int:
    return handle % (1 << SERIAL_SHIFT)


def _counter_reader(pools: list[PoolReader]) -> Callable[[bytes | memoryview], tuple[int, ...]]:
    """One call reads every pool's count of spawns, because this runs after each step."""
    layout = "<"
    end = 0
    for pool in pools:
        layout += f"{pool.spawned_at - end}xq"
        end = pool.spawned_at + 8
    return Struct(layout).unpack_from
