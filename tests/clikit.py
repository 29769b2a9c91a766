"""Running the real command in tests."""

import json
import subprocess
import sys

COMMAND = [sys.executable, "-m", "retick"]


def start(*arguments, **options):
    return subprocess.Popen([*COMMAND, *map(str, arguments)], stdout=-1, stderr=-1, text=True, **options)


def finish(process):
    """The exit status, standard output and standard error. There is never a traceback."""
    try:
        out, err = process.communicate(timeout=200)
    finally:
        process.kill()
    assert "Traceback" not in err
    return process.returncode, out, err


def retick(*arguments, **options):
    return finish(start(*arguments, **options))


def report(*arguments, status=0, **options):
    got, out, err = retick(*arguments, "--json", **options)
    assert got == status, err
    return json.loads(out)
