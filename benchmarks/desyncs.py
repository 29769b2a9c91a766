"""What one wrong value in a large state costs `update`, in copies of the state."""

import tempfile
from collections import deque
from statistics import median
from time import process_time

import numpy as np

import retick as rt
from retick.testing import Network

from .network import Pad
from .timing import ratio, row, shown

_STRAY_FRAME = 200  # late enough for the history to have stopped growing


def _game(megabytes: int, *, strays: bool) -> rt.Game:
    shape = 125 * megabytes, 1000

    class World(rt.State):
        cells: rt.IntArray = rt.array(shape)
        frame: int

    def setup(world: World, ctx: rt.Context) -> None:
        world.cells[:] = rt.IntArray(np.random.default_rng(1).integers(0, 1 << 40, shape))

    def step(world: World, pads: rt.Inputs[Pad], ctx: rt.Context) -> None:
        world.frame = ctx.frame
        if strays and ctx.frame == _STRAY_FRAME:
            world.cells[5, 7] += 1

    return rt.Game("large", state=World, input=Pad, setup=setup, step=step)


def _longest_update_s(megabytes: int, *, strays: bool) -> float:
    """In CPU time, on the host or the guest, in the second after the frame on which the guest may stray."""
    network = Network(seed=1)
    longest = 0.0
    with tempfile.TemporaryDirectory() as folder:
        host = network.host(_game(megabytes, strays=False), players=2)
        guest = network.join(_game(megabytes, strays=strays), link=rt.Link(rtt_ms=50), desync_reports=folder)
        while guest.frame < _STRAY_FRAME + 60:
            for peer in (host, guest):
                start = process_time()
                peer.update(*[Pad()] * len(peer.seats))
                if guest.frame >= _STRAY_FRAME:
                    longest = max(longest, process_time() - start)
            network.advance(1 / 60)
    assert guest.stats.repairs == strays
    return longest


def _copy_s(megabytes: int, kept: int) -> float:
    """With none `kept`, each copy goes to memory that the processor's cache still holds."""
    state = bytearray(np.random.default_rng(1).bytes(megabytes * 10**6))
    copies: deque[bytes] = deque(maxlen=kept)
    times = []
    for _ in range(kept + 21):
        start = process_time()
        copies.append(bytes(state))
        times.append(process_time() - start)
    return median(times[kept:])


def repair() -> None:
    for megabytes in (10, 50):
        longest = median(_longest_update_s(megabytes, strays=True) for _ in range(3))
        usual = _longest_update_s(megabytes, strays=False)
        row(
            f"the longest `update` in a desync of {megabytes} MB",
            f"{shown(longest)}; {shown(usual)} with none",
        )
        ratio("against a copy of the state into a history of 16", longest, _copy_s(megabytes, 16), 20)
        ratio("against a copy to the same place each time", longest, _copy_s(megabytes, 0), 20)
