"""An hour's replay: its size, seeking in it, and verifying it."""

import random
import tempfile
from pathlib import Path

import retick as rt
from retick.rollback.replay.recording import verify
from retick.sim.bots import RandomPlayer
from retick.sim.replayfile import ReplayFile
from retick.testing import Network

from .network import GAME, Pad, World, step
from .timing import medians, ratio, row, shown


def hour() -> None:
    with tempfile.TemporaryDirectory() as folder:
        path, players = Path(folder, "hour.replay"), [RandomPlayer(Pad, rt.Random(seat)) for seat in range(2)]
        with Network().host(GAME, players=2, seats=2, frames=216_000, record=path) as peer:
            while peer.running:
                peer.update(*[player.next() for player in players])
                peer.wait()
        size, log, steps = path.stat().st_size, peer.log, []
        row("an hour's replay of 2 players with 2-byte inputs", f"{size / 1e6:.2f} MB", "≤ 1 MB", size <= 1e6)

        counted = rt.Game(GAME.name, state=World, input=Pad, step=lambda *a: (steps.append(1), step(*a)))
        replay, rng, most = rt.replay(counted, path), random.Random(1), 0
        for frame in rng.sample(replay.frames, 500):
            steps.clear()
            replay.seek(frame)
            most = max(most, len(steps))
        seek_s = medians({"": lambda: replay.seek(rng.choice(replay.frames))}, rounds=101)[""]
        row("seeking in it", f"at most {most} steps, typically {shown(seek_s)}", "≤ 300 steps", most <= 300)

        times = medians(
            {"verify": lambda: verify(GAME, ReplayFile(path)), "run": lambda: rt.run(GAME, log)}, rounds=7
        )
        ratio("verifying it against `rt.run`", *times.values(), 1.5)
