"""What mypy and pyright make of a user's program."""

import json
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

PROGRAM = Path(__file__).with_name("typed_game.py")
WRONG = {n for n, line in enumerate(PROGRAM.read_text().splitlines(), 1) if line.endswith("# wrong")}


def output(*command):
    root = PROGRAM.parents[1]
    if (root / "retick/sim").is_dir():
        return subprocess.run(command, capture_output=True, text=True, cwd=root).stdout
    # In a clone without symbolic links, a type checker finds the layers only in a copy laid out as installed.
    layers = ("sim", "rollback", "net", "examples")
    with tempfile.TemporaryDirectory() as folder:
        stand_ins = {*layers, *(f"{layer}.py" for layer in layers)}
        shutil.copytree(root / "retick", Path(folder, "retick"))
        for name in stand_ins:
            Path(folder, "retick", name).unlink()
        for layer in layers:
            shutil.copytree(root / layer, Path(folder, "retick", layer))
        return subprocess.run(command, capture_output=True, text=True, cwd=folder).stdout


def test_mypy_refuses_just_the_wrong_lines():
    pytest.importorskip("mypy")
    out = output(sys.executable, "-m", "mypy", "--strict", PROGRAM)
    assert set(map(int, re.findall(r"typed_game\.py:(\d+): error", out))) == WRONG, out


def test_pyright_refuses_just_the_wrong_lines():
    pytest.importorskip("pyright")
    if not shutil.which("node"):
        pytest.skip("pyright needs node")
    out = output(sys.executable, "-m", "pyright", "--outputjson", "--pythonpath", sys.executable, PROGRAM)
    found = json.loads(out)["generalDiagnostics"]
    assert {item["range"]["start"]["line"] + 1 for item in found} == WRONG, out


def test_the_types_of_settings_and_profiles_may_be_left_out_at_run_time():
    import typed_game

    import retick as rt

    assert typed_game.draw.__annotations__["peer"].__origin__ is rt.Peer
    assert rt.Game[typed_game.World, typed_game.Pad].__origin__ is rt.Game
    assert rt.Replay[typed_game.World, typed_game.Pad].__origin__ is rt.Replay
