"""Builds swarm.c, and calls it."""

import ctypes
import subprocess
import tempfile
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any


@cache
def _library() -> Any:
    with tempfile.TemporaryDirectory() as folder:
        source, built = Path(__file__).with_name("swarm.c"), Path(folder, "swarm.so")
        subprocess.run(["gcc", "-O3", "-march=native", "-shared", "-fPIC", source, "-o", built], check=True)
        library = ctypes.CDLL(str(built))
    library.swarm_new.argtypes, library.swarm_new.restype = [ctypes.c_int64] * 2, ctypes.c_void_p
    library.swarm_step.argtypes, library.swarm_step.restype = [ctypes.c_void_p] * 5, ctypes.c_int64
    return library


def stepper(columns: list[Any], side: int) -> Callable[[], int]:
    """A function that steps these raw x, y, vx and vy in place."""
    library = _library()
    arguments = library.swarm_new(len(columns[0]), side), *(column.ctypes.data for column in columns)
    step = partial(library.swarm_step, *arguments)
    step.columns = columns  # which must last as long as their addresses are used
    return step
