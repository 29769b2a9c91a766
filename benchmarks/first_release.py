"""The first release as a baseline: installed from the repository's history, with numba, on its own."""

import os
import subprocess
import sys
from pathlib import Path

COMMIT = "4b40f6c"


def environment() -> dict[str, str]:
    """The variables to run it with, which must not lead to this checkout."""
    return {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}


def install(folder: Path) -> Path:
    """Its interpreter."""
    source, python = folder / "first", folder / "venv/bin/python"
    subprocess.run(["git", "clone", "--quiet", Path(__file__).parents[1], source], check=True)
    subprocess.run(["git", "-C", source, "checkout", "--quiet", COMMIT], check=True)
    subprocess.run([sys.executable, "-m", "venv", folder / "venv"], check=True)
    command = [python, "-m", "pip", "install", "--quiet", f"{source}[jit]"]
    subprocess.run(command, check=True, env=environment(), capture_output=True)
    return python
