"""How long a compiled game takes to be ready in a new process, against the first release."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

from . import brawler, first_release
from .timing import ratio, row, shown

_ROUNDS = 5
_PROGRAM = """
import sys, time
import retick as rt
from retick.examples import arena, armies, swarm
import brawler
if sys.argv[1:] == ["warm"]:
    from retick.sim.compiler.backend import native  # which `import retick` has loaded already
    native._object_code = lambda text: sys.exit("a warm launch ran LLVM")
game = {game}
start = time.process_time()
rt.Timeline(game, players=2)
print(time.process_time() - start)
"""
_GAMES = {
    "`swarm`": "swarm.game(1000, 'compiled')",
    "`arena`": "arena.game",
    "`armies`": "armies.game",
    f"a fighting game of {brawler.SOURCE.count(chr(10))} lines": "brawler.game",
}


def _launch_s(python: Path | str, folder: Path, game: str, env: dict[str, str], *flags: str) -> float:
    """With bytecode, as an installed package has it."""
    env = env | {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": str(folder / "bytecode")}
    command = [python, "-c", _PROGRAM.format(game=game), *flags]
    return float(subprocess.check_output(command, env=env, cwd=folder))


def launches() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "brawler.py").write_text(brawler.SOURCE)
        first_python = first_release.install(folder)
        for title, game in _GAMES.items():
            times = []
            for _ in range(_ROUNDS):
                env = os.environ | {"RETICK_CACHE": tempfile.mkdtemp(dir=folder)}
                cold = _launch_s(sys.executable, folder, game, env)
                warm = _launch_s(sys.executable, folder, game, env, "warm")
                times.append((cold, warm, _launch_s(first_python, folder, game, first_release.environment())))
            cold, warm, first = map(median, zip(*times, strict=True))
            ratio(f"a warm launch of {title}, against the first release's", warm, first, 0.25)
            row(f"a launch of {title} with an empty cache", f"{cold / first:.2f}× ({shown(cold)})")
