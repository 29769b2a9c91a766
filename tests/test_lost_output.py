"""Every command ends quietly when its reader goes away, and with one line when the disk is full."""

import os
import subprocess
from pathlib import Path

import pytest
from clikit import COMMAND

pytestmark = pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
FORMATS = Path(__file__).parent / "formats"
COMMANDS = [
    "--help",
    "replay info FILE",
    "replay info FILE --json",
    "replay info missing --json",
    "replay verify tag FILE",
    "replay show tag FILE --json",
    "replay diff tag FILE --frame 1 --to 90",
    "replay export tag FILE --field it",
    "plot FOLDER --out a.json --json",
    "simulate tag --frames 20",
    "host tag --address 127.0.0.1:0",
]


def run(command, stdout, folder):
    words = [
        {"FILE": FORMATS / "replay-1.replay", "FOLDER": FORMATS}.get(word, word) for word in command.split()
    ]
    done = subprocess.run([*COMMAND, *words], stdout=stdout, stderr=-1, text=True, cwd=folder, timeout=100)
    assert "Traceback" not in done.stderr and "Error" not in done.stderr
    return done.returncode, done.stderr


@pytest.mark.parametrize("command", COMMANDS)
def test_a_full_disk_is_one_line(command, tmp_path):
    with open("/dev/full", "w") as full:
        status, err = run(command, full, tmp_path)
    assert (status, err.splitlines()[-1]) == (
        2,
        "retick: cannot write to standard output: No space left on device",
    )


@pytest.mark.parametrize(
    "command", [*COMMANDS[:3], COMMANDS[7], f"{COMMANDS[7]} --out /dev/stdout --overwrite"]
)
def test_a_closed_pipe_is_quiet(command, tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "w") as pipe:
        assert run(command, pipe, tmp_path) == (141, "")
