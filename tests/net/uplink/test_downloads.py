"""Dropping in with a large state."""

import numpy as np
import pytest
from games import Pad
from netkit import Table

import retick as rt
from retick.net import limits


def noisy_game(size):
    """Its state does not compress."""

    class World(rt.State):
        noise: rt.IntArray = rt.array(size // 8)
        total: int

    def setup(world, ctx):
        world.noise = np.random.default_rng(1).integers(-(1 << 62), 1 << 62, size // 8)

    def step(world, pads, ctx):
        world.total += sum(pad.dx for pad in pads) + len(ctx.present)

    return rt.Game("noisy", state=World, input=Pad, setup=setup, step=step, fps=10)


@pytest.mark.parametrize(
    ("size", "kbit_per_s", "seconds"), [(8_000_000, None, 3.5), (1_000_000, 200, 50)], ids=["far", "narrow"]
)
def test_a_drop_in_takes_as_long_as_its_link_needs_and_shows_its_progress(size, kbit_per_s, seconds):
    table = Table(noisy_game(size), guests=0, players=2, min_players=1)
    table.run(until=lambda: table.host.frame > 5, rate=60)
    guest = table.join(link=rt.Link(rtt_ms=350, kbit_per_s=kbit_per_s))
    shown = []
    table.run(
        seconds, lambda: shown.append(guest.stats.download_percent) or guest.phase == "playing", rate=60
    )
    progress = [percent for percent in shown if percent is not None]
    assert progress == sorted(progress) and len(set(progress)) > 3 and shown[-1] is None
    assert (table.network.time > limits.MAX_UNACKNOWLEDGED_S + 5) == bool(kbit_per_s)
    table.run(until=lambda: table.host.log[-1][1] is not None, rate=60)
    table.assert_lawful(guest.confirmed_frame)
    assert not table.of(table.host, rt.PeerLeft) and table.host.stats.sent_bytes < 1.2 * size


def test_a_download_counts_as_life_while_a_resumed_match_loads(monkeypatch):
    monkeypatch.setattr(limits, "LOADING_S", 3)
    game = noisy_game(300_000)
    saved = rt.Log(game, players=2)
    saved.append([Pad(), Pad()])
    table = Table(game, link=rt.Link(rtt_ms=50, kbit_per_s=300), resume=saved, seed=0, frames=10)
    table.run(rate=60)
    assert table.network.time > 8 and table.peers[1].state == table.host.state
    assert table.peers[1].ending.reason is rt.Reason.FINISHED
