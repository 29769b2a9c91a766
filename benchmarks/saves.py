"""Saves: resuming does not depend on the match's length, and writing one costs little beyond its bytes."""

import tempfile
import zlib
from functools import partial
from pathlib import Path

import numpy as np

import retick as rt
from retick.sim.disk import whole_file
from retick.testing import Network

from .network import GAME, Pad
from .timing import medians, ratio


class Large(rt.State):
    cells: rt.IntArray = rt.array(1_250_000)


def _fill(world: Large, ctx: rt.Context) -> None:
    world.cells = rt.IntArray(np.random.default_rng(1).integers(0, 1000, len(world.cells)))


def resuming() -> None:
    with tempfile.TemporaryDirectory() as folder:
        cases = {}
        for frames in (216_000, 60):
            path = Path(folder, f"{frames}.save")
            with Network().host(GAME, players=2, seats=2, frames=frames) as peer:
                while peer.running:
                    peer.update(Pad(), Pad())
                    peer.wait()
                peer.save(path)
            cases[str(frames)] = partial(rt.local, GAME, players=2, resume=path)
        ratio("resuming an hour's save against a second's", *medians(cases, rounds=101).values(), 1.2)

        game = rt.Game("large", state=Large, input=Pad, setup=_fill, step=lambda *_: None)
        with rt.local(game, players=1) as peer:
            cells = peer.state.cells.raw.tobytes()

            def plain() -> None:
                with whole_file(path, True) as file:
                    file.write(zlib.compress(cells, 1))

            times = medians({"save": partial(peer.save, path, overwrite=True), "plain": plain}, rounds=7)
        ratio("saving a 10 MB state against compressing and writing its bytes", *times.values(), 1.5)
