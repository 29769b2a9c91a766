"""`python -m benchmarks [NAME ...]` prints the tables of docs/performance.md."""

import sys

from . import steps

SUITES = {"columns": steps.columns, "saving": steps.saving}

if unknown := set(sys.argv[1:]) - set(SUITES):
    raise SystemExit(f"there is no benchmark {', '.join(sorted(unknown))}; there are: {', '.join(SUITES)}")
print("| Measure | Result | Target |\n|---|---|---|")
for name in sys.argv[1:] or SUITES:
    SUITES[name]()
