"""A few sounds, made here from numbers. Without a sound device they are silent."""

from __future__ import annotations

import io
import wave
from typing import Any

import numpy as np
from panda3d import core

_RATE = 22_050
# Each slides from one pitch to another in some seconds, with a share of noise.
_SOUNDS = {
    "rail": (1400, 90, 0.5, 0.3),
    "jump": (170, 260, 0.09, 0.1),
    "launch": (120, 700, 0.4, 0.1),
    "score": (900, 1400, 0.14, 0.0),
    "burst": (160, 40, 0.5, 0.7),
}
_FOLDER = "/rails-sounds"  # in Panda3D's own files, which are in memory


def _wave(start_hz: int, end_hz: int, seconds: float, noise: float) -> bytes:
    count = round(seconds * _RATE)
    tone = np.sin(2 * np.pi * np.cumsum(np.geomspace(start_hz, end_hz, count)) / _RATE)
    mixed = tone * (1 - noise) + np.random.default_rng(1).uniform(-noise, noise, count)
    data = io.BytesIO()
    with wave.open(data, "wb") as file:
        file.setparams((1, 2, _RATE, count, "NONE", ""))
        file.writeframes((mixed * np.linspace(100, 0, count) ** 2).astype("<i2").tobytes())
    return data.getvalue()


class Sounds:
    def __init__(self, loader: Any) -> None:
        files = core.VirtualFileSystem.get_global_ptr()
        files.mount(core.VirtualFileMountRamdisk(), _FOLDER, 0)
        self._sounds = {}
        for name, recipe in _SOUNDS.items():
            files.write_file(f"{_FOLDER}/{name}.wav", _wave(*recipe), False)
            self._sounds[name] = loader.load_sfx(f"{_FOLDER}/{name}.wav")

    def play(self, name: str, metres_away: float = 0) -> None:
        sound = self._sounds[name]
        sound.set_volume(1 / (1 + metres_away / 8))
        sound.play()
