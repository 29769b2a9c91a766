"""`retick join --json`, which also writes to standard error how long `rt.join` took to reach the lobby."""

import json
import os
import sys
import time

import retick as rt
from retick.testing.headless import Headless
from retick.testing.reports import match_report, peer_report

from ..network import GAME

began = time.perf_counter()
with rt.join(GAME, sys.argv[1]) as peer:
    player = Headless(peer)
    while peer.phase is rt.Phase.CONNECTING:
        player.tick()
        peer.wait()
    print(time.perf_counter() - began, file=sys.stderr, flush=True)
    while peer.running:
        player.tick()
        peer.wait()
print(json.dumps(match_report(peer.log, [peer_report(peer, os.getpid(), peer.ending)])))
