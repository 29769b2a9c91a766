"""Effects for `retick play`: a late one starts part-way, and a cancelled one fades."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np
import pygame

from ..examples.screens.base import Screen, Tone
from ..rollback.effects import Cancelled, Event, Started
from ..sim.context import Effect

RATE = 22_050
_FLASH_S = 0.3
_FADE_MS = 60


@cache
def _samples(tone: Tone) -> Any:
    count = round(tone.seconds * RATE)
    phase = np.cumsum(np.linspace(tone.start_hz, tone.end_hz, count)) / RATE
    return (np.sign(np.sin(2 * np.pi * phase)) * np.linspace(2500, 0, count)).astype(np.int16)


class Effects:
    """Without a sound device there is no sound, and all else works."""

    def __init__(self, screen: Screen) -> None:
        self._screen = screen
        self._live: dict[int, tuple[Effect, float, pygame.mixer.Sound | None]] = {}  # with when each happened
        try:
            pygame.mixer.init(RATE, -16, 1, allowedchanges=0)
        except pygame.error:
            return

    def take(self, event: Event, now: float) -> None:
        if isinstance(event, Started):
            late_s = event.late_frames / self._screen.game.fps
            tone = self._screen.tone(event.effect)
            sound = None
            if tone and pygame.mixer.get_init() and len(rest := _samples(tone)[round(late_s * RATE) :]):
                sound = pygame.mixer.Sound(buffer=rest)
                sound.play()
            self._live[event.id] = event.effect, now - late_s, sound
        elif (
            isinstance(event, Cancelled) and event.id in self._live and (sound := self._live.pop(event.id)[2])
        ):
            sound.fadeout(_FADE_MS)

    def flashes(self, now: float) -> Iterator[tuple[Effect, float]]:
        """The effects to draw, each with its age from 0 to 1."""
        self._live = {number: entry for number, entry in self._live.items() if now < entry[1] + 2}
        return (
            (effect, (now - at) / _FLASH_S) for effect, at, _ in self._live.values() if now < at + _FLASH_S
        )
