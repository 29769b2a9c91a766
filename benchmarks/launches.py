"""How long a compiled game takes to be ready, with an empty cache of machine code and with a full one."""

import os
import subprocess
import sys
import tempfile
from statistics import median

from .timing import row, shown

_PROGRAM = """
import time
import retick as rt
from retick.examples import arena, swarm
game = {game}
start = time.perf_counter()
rt.Timeline(game, players=2)
print(time.perf_counter() - start)
"""
_GAMES = {"swarm": "swarm.game(1000, 'compiled')", "arena": "arena.game"}


def launch_s(game: str, cache: str, bytecode: str) -> float:
    """With bytecode, as an installed package has it."""
    env = os.environ | {"RETICK_CACHE": cache, "PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": bytecode}
    return float(subprocess.check_output([sys.executable, "-c", _PROGRAM.format(game=game)], env=env))


def launches() -> None:
    with tempfile.TemporaryDirectory() as folder:
        bytecode = f"{folder}/bytecode"
        for name, game in _GAMES.items():
            launch_s(game, f"{folder}/first", bytecode)
            caches = (f"{folder}/{name}-{turn}" for turn in range(5))
            pairs = [(launch_s(game, cache, bytecode), launch_s(game, cache, bytecode)) for cache in caches]
            cold, warm = map(median, zip(*pairs, strict=True))
            result = f"{warm / cold:.2f}× ({shown(warm)} against {shown(cold)})"
            row(f"preparing `{name}` in a new process, with the cache against without", result)
