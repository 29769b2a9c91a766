"""A desync in a large state: what is sent, what is copied, and that no event or report is lost."""

import numpy as np
import pytest
from games import Pad
from netkit import Table, connections

import retick as rt
from retick.net.wire.messages import Snapshot
from retick.rollback.diagnose.desyncs import diagnose, load_report
from retick.sim.replayfile import ReplayFile
from retick.sim.storage.arena import Arena

CELLS = 300_001
NOISE = rt.IntArray(np.random.default_rng(1).integers(0, 1 << 40, CELLS))


class Land(rt.State):
    cells: rt.IntArray = rt.array(CELLS)
    walked: int
    lit: bool


def land(stray=lambda world, frame: None):
    def setup(world, ctx):
        world.cells[:] = NOISE
        stray(world, -1)

    def step(world, pads, ctx):
        world.walked += ctx.frame
        stray(world, ctx.frame)

    return rt.Game("land", state=Land, input=Pad, setup=setup, step=step)


def once_on(frame):
    done = []

    def stray(world, now):
        if now == frame and (not done or world is done[0]):
            done.append(world)
            world.cells[123_456] += 1

    return stray


def table_with(tmp_path, stray, frames=150, rtt_ms=80, **options):
    table = Table(land(), guests=0, players=2, frames=frames)
    table.pad = lambda peer, seat: Pad()
    guest = table.network.join(land(stray), link=rt.Link(rtt_ms=rtt_ms), desync_reports=tmp_path, **options)
    table.peers.append(guest)
    return table, guest


@pytest.mark.parametrize(("frame", "rtt_ms"), [(3, 80), (67, 80), (67, 900), (128, 80), (149, 80)])
def test_one_value_is_found_and_repaired_without_sending_the_state(tmp_path, frame, rtt_ms):
    table, guest = table_with(tmp_path, once_on(frame), rtt_ms=rtt_ms)

    def reported():
        return all(not ReplayFile(event.report).damage for event in table.of(guest, rt.Desynced))

    table.run(until=lambda: table.of(guest, rt.Desynced), rate=60)
    assert reported() and guest.stats.received_bytes < (3e6 if frame == 149 else 50_000)
    table.run(rate=60)
    table.assert_lawful(150)
    kinds = [type(e) for e in table.events[guest] if isinstance(e, rt.Desynced | rt.Repaired | rt.MatchEnded)]
    assert kinds == [rt.Desynced, rt.Repaired, rt.MatchEnded]
    (event,) = table.of(guest, rt.Desynced)
    value = NOISE[123_456]
    assert event.rerun_agrees and event.differences == (rt.Difference("cells[123456]", value + 1, value),)
    assert event.frame == frame + 1 or rtt_ms > 500
    assert diagnose(load_report(land(), ReplayFile(event.report))).differences == event.differences
    assert event.report.stat().st_size < 1.01 * 8 * CELLS and len(table.of(table.host, rt.Desynced)) == 1


def test_explaining_makes_one_state_and_not_one_for_each_frame(tmp_path, monkeypatch):
    table, guest = table_with(tmp_path, once_on(67))
    table.run(until=lambda: guest.stats.repairs, rate=60)
    made = []
    load = Arena.load
    monkeypatch.setattr(Arena, "load", lambda arena, saved: (made.append(arena), load(arena, saved)))
    kind = type(guest._engine.machine)
    save = kind.save
    own = guest._engine.machine, table.host._engine.machine
    monkeypatch.setattr(
        kind, "save", lambda machine: (machine in own or made.append(machine), save(machine))[1]
    )
    assert not table.of(guest, rt.Desynced)
    table.run(until=lambda: table.of(guest, rt.Desynced), rate=60)
    assert 0 < len(made) <= 2


@pytest.mark.parametrize("updates", [1, 6, 10])
def test_a_match_that_ends_during_the_explanation_still_tells_of_it(tmp_path, updates):
    table, guest = table_with(tmp_path, once_on(67), rtt_ms=0)
    table.run(until=lambda: guest.stats.repairs, rate=60)
    table.run(seconds=updates / 60, rate=60)
    assert not table.of(guest, rt.Desynced)
    table.host.kick(guest.number)
    table.run(until=lambda: not guest.running, rate=60)
    (event,) = table.of(guest, rt.Desynced)
    assert isinstance(table.events[guest][-1], rt.MatchEnded) and not ReplayFile(event.report).damage


def test_another_first_state_and_a_state_that_differs_all_over_are_repaired_too(tmp_path):
    def stray(world, frame):
        if frame in (-1, 70):
            world.cells += 1

    table, guest = table_with(tmp_path, stray, frames=240)
    table.run(rate=60)
    assert guest.stats.repairs == len(table.of(guest, rt.Desynced)) == 2
    assert guest.state == rt.run(land(), table.host.log) and guest.frame == 240


def test_a_patch_on_an_unknown_state_or_of_nonsense_is_counted_and_dropped(tmp_path):
    table, guest = table_with(tmp_path, lambda world, frame: None, frames=90)
    table.run(until=lambda: guest.frame > 40, rate=60)
    agreed = guest._local.replica.verifier.agreed
    for base in (7, agreed):
        connections(table.host)[0].tell(Snapshot(80, 1, 8 * CELLS, b"nonsense", base + 1))
    table.run(rate=60)
    table.assert_lawful(90)
    assert guest.stats.malformed_messages == 2
