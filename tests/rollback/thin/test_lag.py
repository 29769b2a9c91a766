"""Lag compensation over a network: a shot hits what its player drew."""

import pytest
from thinkit import LINK, RANGE, Pad, Rig, shooting_range, step

import retick as rt
from retick import Fixed
from retick.sim.schema.lag import with_lag


def at_the_target(view):
    return Pad(fire=True, aim=view.targets[0].x)


def shoot(rig, peer, count):
    for _ in range(count):
        rig.hands[peer] = at_the_target
        rig.turn()
        rig.hands[peer] = lambda view: Pad(aim=view.targets[0].x)
        rig.run(0.075)
    rig.run(1)
    return rig.host.state.soldiers[peer.seats[0]]


@pytest.mark.parametrize("compiled", [False, True])
@pytest.mark.parametrize("who", ["thin", "full", "host"])
def test_a_shot_at_the_drawn_centre_of_a_fast_thin_target_hits(who, compiled):
    rig = Rig(shooting_range(step=rt.compiled(step)) if compiled else RANGE, [{"thin": who == "thin"}])
    soldier = shoot(rig, rig.host if who == "host" else rig.guest, 40)
    assert (soldier.shots, soldier.hits, soldier.plain_hits) == (40, 40, 0)
    frame = rig.host.confirmed_frame
    assert rt.run(rig.game, rig.host.log) == rig.host.state_at(frame)
    assert rig.guest.stats.desyncs == rig.guest.stats.malformed_messages == 0


def test_a_shot_at_where_a_target_stood_before_it_respawned_does_not_hurt_the_new_life():
    rig = Rig()
    rig.run(1)
    rig.press(rig.host, Pad(respawn=True))
    rig.run(0.05)
    assert (shoot(rig, rig.guest, 1).shots, shoot(rig, rig.guest, 1).hits) == (1, 1)


@pytest.mark.parametrize(("claim", "behind"), [(-1000, 30), (1000, 0)], ids=["long past", "future"])
def test_a_claim_to_have_seen_another_time_is_clamped(claim, behind):
    seen = {}

    def watching(world, pads, ctx):
        step(world, pads, ctx)
        seen[ctx.frame] = ctx.seen(1, world.targets[0]).x

    rig = Rig(shooting_range(step=watching))
    rig.run(1)
    rig.guest._local.pads.drawn_at = rig.host.frame + claim
    rig.run(1)
    frame = rig.host.confirmed_frame - 1
    assert seen[frame] == Fixed(frame - behind)


def test_a_shot_that_misses_its_frame_is_still_aimed_at_what_was_drawn():
    rig = Rig(link=rt.Link(rtt_ms=60), late="deadline", max_prediction=8, guests=[{"thin": True, "delay": 0}])
    rig.network.set_link(rig.host, rig.guest, rt.Link(rtt_ms=200))
    rig.run(3)
    soldier = shoot(rig, rig.guest, 10)
    assert rig.host._node.role.door.guests[0].attendance.substituted > 60
    assert soldier.hits == soldier.shots == 10


def test_the_past_is_not_streamed_to_a_thin_client_also_when_it_drops_in():
    class Crowd(rt.State):
        places: rt.FixedArray = rt.remembered(rt.array(200), frames=100)

    def stir(world, pads, ctx):
        world.places[ctx.frame % 200] = ctx.rng.uniform(0, 1000)

    def scatter(world, ctx):
        world.places = ctx.rng.uniform(0, 1000, size=200)

    rig = Rig(
        rt.Game("crowd", state=Crowd, input=Pad, setup=scatter, step=stir), [{}], players=3, min_players=2
    )
    rig.run(2)
    thin, full = (rig.network.join(rig.game, thin=thin, seats=0, link=LINK) for thin in (True, False))
    rig.peers += thin, full
    rig.run(until=lambda: thin.stats.states_received and full.stats.checksums_compared)
    assert thin.stats.received_bytes < 4000 < full.stats.received_bytes and not full.stats.desyncs
    assert (thin.state.places == rig.host.state_at(thin.frame).places).all()


def test_a_game_that_remembers_nothing_keeps_its_input_codes():
    class Plain(rt.State):
        count: int

    plain = rt.Game("plain", state=Plain, input=Pad, step=lambda world, pads, ctx: None)
    rig = Rig(plain)
    rig.hands = dict.fromkeys(rig.peers, lambda view: Pad(dx=1))
    rig.run(1)
    assert set(rig.host.log._codes) == {Pad()._code, Pad(dx=1)._code}
    assert with_lag(RANGE._coded, Pad(dx=1)._code, 0) == Pad(dx=1)._code


@pytest.mark.parametrize("compiled", [False, True])
@pytest.mark.parametrize(("kind", "states_hz"), [("tcp", 30), ("datagram", 15)])
def test_a_target_that_zigzags_is_hit_where_it_was_drawn_between_two_states(kind, states_hz, compiled):
    def zigzag(world, pads, ctx):
        if ctx.rng.below(4) == 0:
            world.targets[0].speed *= -1
        step(world, pads, ctx)

    game = shooting_range(step=rt.compiled(zigzag) if compiled else zigzag)
    link = rt.Link(rtt_ms=150, jitter_ms=10, kind=kind)
    rig = Rig(game, [{"thin": True, "states_hz": states_hz}], link)
    rig.run(1)
    soldier = shoot(rig, rig.guest, 60)
    assert soldier.hits == soldier.shots == 60 and soldier.plain_hits < 30


@pytest.mark.parametrize("kind", ["tcp", "datagram"])
def test_a_lost_state_does_not_hold_up_the_next_ones(kind):
    rig = Rig(link=rt.Link(rtt_ms=150, loss_percent=2, kind=kind))
    behind = []
    rig.run(until=lambda: behind.append(rig.host.confirmed_frame - rig.guest.frame) or rig.host.frame > 600)
    assert sum(path.losses for path in rig.guest._transport.paths_with_host()) > 20
    assert max(behind) <= 12  # 5 on the way, 2 between two states, and no round trip of 9 for a resend


def test_a_lossy_link_brings_copies_of_states_and_a_clean_one_soon_does_not():
    def bytes_a_second(loss_percent):
        rig = Rig(link=rt.Link(rtt_ms=50, loss_percent=loss_percent))
        rig.run(31, rate=60)
        before = rig.guest.stats.received_bytes
        rig.run(1, rate=60)
        return rig.guest.stats.received_bytes - before

    assert bytes_a_second(5) > 2 * bytes_a_second(0)


def test_a_save_leaves_out_the_past_and_the_resumed_match_compensates_as_before(tmp_path):
    first = Rig()
    first.run(1)
    first.host.save(tmp_path / "save")
    second = Rig(resume=tmp_path / "save")
    second.run(until=lambda: second.guest.frame > 120)
    assert second.host.log.start > 50 and shoot(second, second.guest, 5).hits == 5
