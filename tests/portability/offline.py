"""Plays a local match and watches its replay, on a Python that has no ZeroMQ."""

import importlib.util
import tempfile
from pathlib import Path

import retick as rt
from retick.examples.tag import Pad, game

FRAMES = 30

if importlib.util.find_spec("zmq"):
    raise SystemExit("zmq is installed here, so this would prove nothing")

with tempfile.TemporaryDirectory() as folder:
    path = Path(folder, "tag.replay")
    with rt.local(game, players=1, seed=1, frames=FRAMES, record=path) as peer:
        while peer.running:
            peer.update(Pad(dx=1))
            peer.wait()
    with rt.replay(game, path) as again:
        while again.frame < FRAMES:
            again.update()
            again.wait()

if peer.state.runners[0].pos == peer.state_at(0).runners[0].pos:
    raise SystemExit("the inputs did not reach the match")
if again.state != peer.state:
    raise SystemExit("the replay ends in another state than its match")
print(f"the same state after {again.frame} frames")
