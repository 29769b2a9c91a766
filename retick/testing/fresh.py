"""Calling a function on a game in a new Python process."""

from __future__ import annotations

import importlib
import multiprocessing
import os
import pickle
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

from ..sim.compiler.prepare import declared_types, reachable
from ..sim.errors import CompileError
from ..sim.game import Game
from .loading import explain, import_file

Call: TypeAlias = Callable[[Game], Any]

_FORKS = sys.platform == "linux"  # macOS has fork, but its own libraries do not survive one
_INSIDE = "RETICK_CHECK_CHILD"
# The junk moves every later object to another address.
_PROGRAM = (
    "import sys; junk = [bytes(n % 400) for n in range(int(sys.argv[2]))]; del junk[::3]\n"
    f"from {__name__} import serve; serve(sys.argv[1])"
)


def _attribute(module: str, name: str) -> Any:
    return getattr(importlib.import_module(module), name)


@dataclass(frozen=True)
class Source:
    """How another process gets the same game. The pickles pass only between a process and its child."""

    loader: bytes
    script: str | None = None  # the file that is `__main__` here, if the game needs it

    @staticmethod
    def of(game: Game, make: Callable[[], Game] | None = None) -> Source | None:
        """None if neither the game nor all of its parts have names that can be imported."""
        loaders: list[Any] = [make] if make else []
        home = getattr(game.step or game.simulation, "__module__", None)
        for name in sorted(sys.modules, key=lambda name: name != home):
            held = getattr(sys.modules[name], "__dict__", {})
            if name == home or not loaders:
                loaders += [partial(_attribute, name, key) for key, value in held.items() if value is game]
        for loader in (*loaders, partial(_same, game)):
            try:
                data = pickle.dumps(loader)
            except (pickle.PicklingError, AttributeError, TypeError):
                continue
            script = getattr(sys.modules["__main__"], "__file__", None)
            if b"__main__" not in data or (script and os.path.isfile(script)):
                return Source(data, script if b"__main__" in data else None)
        return None

    def load(self) -> Game:
        if self.script:
            sys.modules["__main__"] = import_file(Path(self.script))
        game: Game = pickle.loads(self.loader)()
        return game

    def call(self, function: Call, environment: dict[str, str], junk: int = 0) -> Any:
        """`function(game)` in a new process."""
        return self._launch([function], environment, junk)[0]

    def call_each(self, functions: Sequence[Call], environment: dict[str, str]) -> list[Any]:
        """Each `function(game)`, in a process of its own that has run no step before."""
        results: list[Any] = []
        while len(results) < len(functions):
            left = functions[len(results) :]
            results += self._launch(left if _FORKS else left[:1], environment)
        return results

    def _launch(self, functions: Sequence[Call], environment: dict[str, str], junk: int = 0) -> list[Any]:
        """The results of the first function, and of the others too if the new process can fork."""
        path = os.pathsep.join(entry or os.getcwd() for entry in sys.path)
        with tempfile.TemporaryDirectory() as folder:
            exchange = Path(folder, "call")
            exchange.write_bytes(pickle.dumps((self, functions)))
            done = subprocess.run(
                [sys.executable, "-P", "-c", _PROGRAM, exchange, str(junk)],
                env=os.environ | {"PYTHONPATH": path, _INSIDE: "1"} | environment,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                check=False,
            )
            if done.returncode:
                last = done.stderr.decode(errors="replace").strip()[-1000:]
                raise ChildProcessError(
                    f"the game failed in a new process: {last or f'status {done.returncode}'}"
                )
            results: list[Any] = pickle.loads(exchange.read_bytes())
            return results


def _same(game: Game) -> Game:
    return game


def refuse_nesting() -> None:
    if _INSIDE in os.environ:
        raise RuntimeError(
            'importing the game runs check again; put that call under `if __name__ == "__main__":`'
        )


def _compile(game: Game) -> None:
    """Compile once for all forks. Unlike `prepare`, this never tries a step, which could fill a cache."""
    for function in reachable(game):
        if function.usable() and (kinds := declared_types(function, game)) is not None:
            with suppress(CompileError):  # if its annotations say too little, its first call compiles it
                function.compile(kinds)


def _answer(function: Call, game: Game, exchange: Path) -> None:
    try:
        exchange.write_bytes(pickle.dumps(function(game)))
    except Exception as error:
        raise SystemExit(explain(error)) from None


def _in_a_fork(function: Call, game: Game, exchange: Path) -> Any:
    fork = multiprocessing.get_context("fork").Process(target=_answer, args=(function, game, exchange))
    fork.start()
    fork.join()
    if fork.exitcode:
        raise SystemExit(fork.exitcode)
    return pickle.loads(exchange.read_bytes())


def serve(path: str) -> None:
    exchange = Path(path)
    try:
        source, functions = pickle.loads(exchange.read_bytes())
        game = source.load()
        if len(functions) > 1 and threading.active_count() == 1:
            _compile(game)
            results = [_in_a_fork(function, game, exchange) for function in functions]
        else:
            results = [functions[0](game)]
    except Exception as error:
        raise SystemExit(explain(error)) from None
    exchange.write_bytes(pickle.dumps(results))
