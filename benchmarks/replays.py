"""An hour's replay: its size, seeking in it, and verifying it."""

import random
import tempfile
from pathlib import Path
from unittest.mock import patch

import numpy as np

import retick as rt
from retick.rollback.replay.recording import verify
from retick.sim.bots import RandomPlayer
from retick.sim.replayfile import ReplayFile
from retick.sim.replaywriter import _Chains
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


class Land(World):
    heights: rt.IntArray = rt.array(1 << 20, low=0, high=255)


def _raise_land(world: Land, ctx: rt.Context) -> None:
    world.heights[:] = rt.IntArray(np.random.default_rng(1).integers(0, 256, 1 << 20))


def _record(game: rt.Game, path: Path, frames: int) -> None:
    players = [RandomPlayer(Pad, rt.Random(seat)) for seat in range(2)]
    with Network().host(game, players=2, seats=2, frames=frames, record=path) as peer:
        while peer.running:
            peer.update(*[player.next() for player in players])
            peer.wait()


def table() -> None:
    """The baseline is five minutes with every keyframe whole, as in format 1."""
    game = rt.Game("land", state=Land, input=Pad, setup=_raise_land, step=step)
    with tempfile.TemporaryDirectory() as folder:
        patched = Path(folder, "patched.replay")
        whole = Path(folder, "whole.replay")
        _record(game, patched, 216_000)
        with patch.object(_Chains, "add", return_value=None):
            _record(game, whole, 18_000)
        size = patched.stat().st_size
        result = f"{size / 1e6:.2f} MB, against {12 * whole.stat().st_size / 1e6:.0f} MB with whole keyframes"
        row("an hour's replay with 1 MiB of noise that never changes", result, "≤ 3 MB", size <= 3e6)
        rng = random.Random(1)
        ours = rt.replay(game, patched)
        baseline = rt.replay(game, whole)
        cases = {
            "ours": lambda: ours.seek(rng.choice(ours.frames)),
            "baseline": lambda: baseline.seek(rng.choice(baseline.frames)),
        }
        ratio("seeking in it, against whole keyframes", *medians(cases, rounds=201).values(), 2)
