"""How long `retick check` takes on compiled games, against the first release."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from . import first_release
from .timing import ratio

_GAMES = {
    "armies": ["armies"],
    "swarm of 100": ["swarm", "--set", "style=compiled", "--set", "entities=100"],
    "swarm of 1,000": ["swarm", "--set", "style=compiled"],
}


def _cpu_s(python: Path | str, env: dict[str, str], game: list[str]) -> float:
    """Of all its processes, with an empty cache of machine code."""
    with tempfile.TemporaryDirectory() as folder:
        env = env | {"RETICK_CACHE": folder}
        before = os.times()
        command = [python, "-m", "retick", "check", *game]
        subprocess.run(command, env=env, cwd=folder, check=True, capture_output=True)
        after = os.times()
    return after.children_user + after.children_system - before.children_user - before.children_system


def against_the_first_release() -> None:
    with tempfile.TemporaryDirectory() as folder:
        first = first_release.install(Path(folder))
        for name, game in _GAMES.items():
            times = (
                _cpu_s(sys.executable, dict(os.environ), game),
                _cpu_s(first, first_release.environment(), game),
            )
            ratio(f"CPU time of `retick check`, {name}, against the first release", *times, 0.33)
