"""`python -m benchmarks.netlab [NAME ...]` prints the last tables of docs/performance.md."""

import os
import shutil
import sys

from . import homes, links, takeover

TABLES = {
    "homes": homes.pairs,
    "takeover": takeover.kill_the_host,
    "links": links.against_the_simulator,
    "stalls": links.stalls,
}

if unknown := set(sys.argv[1:]) - set(TABLES):
    raise SystemExit(f"there is no table {', '.join(sorted(unknown))}; there are: {', '.join(TABLES)}")
if os.geteuid() or not all(map(shutil.which, ("ip", "nft", "vde_switch", "wirefilter"))):
    raise SystemExit("this needs root, and: apt-get install iproute2 nftables vde-switch vde-wirefilter")
for name in sys.argv[1:] or TABLES:
    TABLES[name]()
    print()
