"""How long `retick check` takes on compiled games, against the first release. That needs git and numba."""

import importlib.util
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from .timing import ratio, row

_FIRST_RELEASE = "4b40f6c"
_ROOT = Path(__file__).parents[1]
_GAMES = {
    "armies": ["armies"],
    "swarm of 100": ["swarm", "--set", "style=compiled", "--set", "entities=100"],
    "swarm of 1,000": ["swarm", "--set", "style=compiled"],
}


def _cpu_s(source: Path, game: list[str]) -> float:
    """Of all its processes, with an empty cache of machine code."""
    with tempfile.TemporaryDirectory() as folder:
        env = os.environ | {"PYTHONPATH": str(source), "RETICK_CACHE": folder}
        before = os.times()
        command = [sys.executable, "-m", "retick", "check", *game]
        subprocess.run(command, env=env, cwd=folder, check=True, capture_output=True)
        after = os.times()
    return after.children_user + after.children_system - before.children_user - before.children_system


def against_the_first_release() -> None:
    if not importlib.util.find_spec("numba"):
        row("`retick check` against the first release", "not measured: that release compiles with numba")
        return
    with tempfile.TemporaryDirectory() as released:
        archive = subprocess.check_output(["git", "archive", _FIRST_RELEASE], cwd=_ROOT)
        subprocess.run(["tar", "-x"], input=archive, cwd=released, check=True)
        for name, game in _GAMES.items():
            times = _cpu_s(_ROOT, game), _cpu_s(Path(released), game)
            ratio(f"CPU time of `retick check`, {name}, against the first release", *times, 0.33)
