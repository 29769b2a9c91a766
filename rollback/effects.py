"""Effects reach the game once as started, and once as confirmed or cancelled."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Collection, Hashable, Iterator
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np

from ..sim.context import Effect
from ..sim.machine import Emitted
from ..sim.schema.handles import Handle

_KEPT_FRAMES = 16
_Identity: TypeAlias = tuple[type, Hashable, int]


class Event:
    """Something that `update` or `advance` tells the game. Ignore the kinds that you do not know."""

    __slots__ = ()


@dataclass(frozen=True, slots=True)
class _EffectEvent(Event):
    effect: Effect
    frame: int
    """The frame whose step emitted the effect."""
    late_frames: int
    """How many frames have been played since that one."""
    id: int
    """The same for an effect's start and for its confirmation or cancellation."""


class Started(_EffectEvent):
    """An effect appeared, perhaps on a predicted frame. Play it."""

    __slots__ = ()


class Confirmed(_EffectEvent):
    """An effect's frame is confirmed: it really happened, with these fields."""

    __slots__ = ()


class Cancelled(_EffectEvent):
    """A started effect came from a wrong guess, and never happened."""

    __slots__ = ()


class _Told(NamedTuple):
    id: int
    effect: Effect
    as_written: _Identity  # with the key that the step gave, and not the ids of the rows in it


def _numbers(key: Hashable) -> Iterator[int]:
    if isinstance(key, int):
        yield key
    elif isinstance(key, np.integer):
        yield int(key)
    elif isinstance(key, tuple | frozenset):
        for part in key:
            yield from _numbers(part)


def _with_ids(key: Hashable, id_of: Callable[[int], int]) -> Hashable:
    if isinstance(key, int | np.integer):
        return id_of(int(key))
    if isinstance(key, tuple):
        return tuple(_with_ids(part, id_of) for part in key)
    if isinstance(key, frozenset):
        return frozenset(_with_ids(part, id_of) for part in key)
    return key


def _numbered(kind: type, key: Hashable, seen: dict[tuple[type, Hashable], int]) -> _Identity:
    """Effects of one type and key are told apart by their order."""
    count = seen[kind, key] = seen.get((kind, key), 0) + 1
    return kind, key, count


def _follow_plain_keys(
    effects: dict[_Identity, tuple[Effect, _Identity]], told: dict[_Identity, _Told]
) -> None:
    """A plain int may be a handle from an `IntArray`, or may only look like one.

    So an effect that following the row has left without a match still matches its key as it was written.
    """
    vanished = {entry.as_written: identity for identity, entry in told.items() if identity not in effects}
    for identity, (_, as_written) in effects.items():
        if identity in told or as_written not in vanished:
            continue
        if not any(isinstance(number, Handle) for number in _numbers(as_written[1])):
            told[identity] = told.pop(vanished[as_written])


class EffectTracker:
    """Compares what each open frame emits now with what the game has been told.

    An effect that vanishes is cancelled only when its frame is confirmed, because until then another
    correction can bring it back. A handle in a key stands for its row, whose id `id_of` gives.
    """

    def __init__(self, id_of: Callable[[int], int]) -> None:
        self._id_of = id_of
        self.emitted: dict[int, Emitted] = {}  # by the latest run of each frame
        self.closed_to = 0
        self.seats: Collection[int] | None = None  # those that the game plays; with None it gets every effect
        self._compared: dict[int, Emitted] = {}
        self._told: dict[int, dict[_Identity, _Told]] = {}
        self._issued = 0
        self.owed: list[Event] = []
        self.final: deque[tuple[int, Emitted]] | None = None  # of the last confirmed frames, if it is wanted

    def continue_from(self, before: EffectTracker, present: int) -> None:
        """Nobody will learn what became of the other's open effects, so they count as cancelled."""
        self._issued = before._issued
        self.owed = before.owed
        for frame, told in sorted(before._told.items()):
            self.owed += [
                Cancelled(entry.effect, frame, present - 1 - frame, entry.id) for entry in told.values()
            ]

    def open_numbers(self) -> set[int]:
        """Every number in the key of an effect that has started and is not settled."""
        entries = (entry for told in self._told.values() for entry in told.values())
        return {number for entry in entries for number in _numbers(entry.as_written[1])}

    def collect(self, present: int, confirmed: int) -> list[Event]:
        """The events that are due, now that these many frames are played and confirmed."""
        events = self.owed
        self.owed = []
        while self.final and self.final[0][0] < self.closed_to - _KEPT_FRAMES:
            self.final.popleft()
        for frame in sorted(self.emitted):
            emitted = self.emitted[frame]
            if frame >= self.closed_to and (frame < confirmed or self._compared.get(frame) is not emitted):
                self._compared[frame] = emitted
                self._compare(frame, present - 1 - frame, frame < confirmed, events)
                if self.final is not None and frame < confirmed:
                    self.final.append((frame, emitted))
            if frame < confirmed:
                del self.emitted[frame]
                self._compared.pop(frame, None)
        self.closed_to = confirmed
        return events

    def _identified(self, emitted: Emitted) -> dict[_Identity, tuple[Effect, _Identity]]:
        """Each effect, with its identity as written, by its identity with the ids of rows."""
        followed: dict[tuple[type, Hashable], int] = {}
        written: dict[tuple[type, Hashable], int] = {}
        effects = {}
        for effect, key, to in emitted:
            if to is not None and self.seats is not None and to.isdisjoint(self.seats):
                continue
            identity = _numbered(type(effect), _with_ids(key, self._id_of), followed)
            effects[identity] = effect, _numbered(type(effect), key, written)
        return effects

    def _compare(self, frame: int, late: int, final: bool, events: list[Event]) -> None:
        effects = self._identified(self.emitted[frame])
        told = self._told.setdefault(frame, {})
        if not told.keys() <= effects.keys():
            _follow_plain_keys(effects, told)
        if final:
            gone = (entry for identity, entry in self._told.pop(frame).items() if identity not in effects)
            events += [Cancelled(entry.effect, frame, late, entry.id) for entry in gone]
        for identity, (effect, as_written) in effects.items():
            if identity not in told:
                self._issued += 1
                told[identity] = _Told(self._issued, effect, as_written)
                events.append(Started(effect, frame, late, self._issued))
            if final:
                events.append(Confirmed(effect, frame, late, told[identity].id))
