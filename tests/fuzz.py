"""`python tests/fuzz.py TARGET [libFuzzer flags]`: atheris on what reads bytes from strangers.

An input that finds a fault is saved in the current folder.
"""

import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["retick"]):
    from fuzzing import QUICK, SLOW

QUICK_INPUTS = 1_000_000
SLOW_SECONDS = 300
# Every decoder reads each input, and tracing a long one is slow. The `wire` target sends long messages.
FLAGS = {"decoders": ["-max_len=128"]}


def main(name, *flags):
    target, corpus = (QUICK | SLOW)[name]
    limit = f"-runs={QUICK_INPUTS}" if name in QUICK else f"-max_total_time={SLOW_SECONDS}"
    with tempfile.TemporaryDirectory() as folder:
        for number, data in enumerate(corpus()):
            Path(folder, str(number)).write_bytes(data)
        limits = [limit, "-rss_limit_mb=1024", "-timeout=20", *FLAGS.get(name, ())]
        atheris.Setup([sys.argv[0], folder, *limits, *flags], target)
        atheris.Fuzz()


if __name__ == "__main__":
    main(*sys.argv[1:])
