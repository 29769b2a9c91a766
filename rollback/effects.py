"""Effects reach the game once as started, and once as confirmed or cancelled."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass
from typing import TypeAlias

from ..sim.context import Effect
from ..sim.machine import Emitted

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


def _identified(emitted: Emitted) -> dict[_Identity, Effect]:
    seen: Counter[tuple[type, Hashable]] = Counter()
    effects = {}
    for effect, key in emitted:
        seen[type(effect), key] += 1
        effects[type(effect), key, seen[type(effect), key]] = effect
    return effects


class EffectTracker:
    """Compares what each open frame emits now with what the game has been told.

    An effect that vanishes is cancelled only when its frame is confirmed, because until then another
    correction can bring it back.
    """

    def __init__(self) -> None:
        self.emitted: dict[int, Emitted] = {}  # by the latest run of each frame
        self.closed_to = 0
        self._compared: dict[int, Emitted] = {}
        self._told: dict[int, dict[_Identity, tuple[int, Effect]]] = {}
        self._issued = 0
        self.owed: list[Event] = []

    def continue_from(self, before: EffectTracker, present: int) -> None:
        """Nobody will learn what became of the other's open effects, so they count as cancelled."""
        self._issued, self.owed = before._issued, before.owed
        for frame, told in sorted(before._told.items()):
            self.owed += [
                Cancelled(effect, frame, present - 1 - frame, number) for number, effect in told.values()
            ]

    def collect(self, present: int, confirmed: int) -> list[Event]:
        """The events that are due, now that these many frames are played and confirmed."""
        events, self.owed = self.owed, []
        for frame in sorted(self.emitted):
            emitted = self.emitted[frame]
            if frame >= self.closed_to and (frame < confirmed or self._compared.get(frame) is not emitted):
                self._compared[frame] = emitted
                self._compare(frame, present - 1 - frame, frame < confirmed, events)
            if frame < confirmed:
                del self.emitted[frame]
                self._compared.pop(frame, None)
        self.closed_to = confirmed
        return events

    def _compare(self, frame: int, late: int, final: bool, events: list[Event]) -> None:
        effects, told = _identified(self.emitted[frame]), self._told.setdefault(frame, {})
        if final:
            gone = (entry for identity, entry in self._told.pop(frame).items() if identity not in effects)
            events += [Cancelled(effect, frame, late, number) for number, effect in gone]
        for identity, effect in effects.items():
            if identity not in told:
                self._issued += 1
                told[identity] = self._issued, effect
                events.append(Started(effect, frame, late, self._issued))
            if final:
                events.append(Confirmed(effect, frame, late, told[identity][0]))
