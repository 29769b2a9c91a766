"""A thin client predicts its own rows, and sees everything else in the past."""

import random
from itertools import pairwise

import pytest
from thinkit import LINK, Jumped, Pad, Rig, World, move, shooting_range, step

import retick as rt

STEADY = rt.Link(rtt_ms=150)


def own(peer):
    return peer.view.soldiers[peer.seats[0]]


def test_a_key_shows_within_three_frames_and_without_predict_only_after_a_round_trip():
    def frames_until_it_shows(game):
        rig = Rig(game)
        rig.hands[rig.guest] = lambda view: Pad(dx=1)
        pressed = rig.network.time
        rig.run(until=lambda: own(rig.guest).pos.x > 0)
        return (rig.network.time - pressed) * 60

    assert frames_until_it_shows(shooting_range()) <= 3
    assert frames_until_it_shows(shooting_range(predict=None)) > 9


@pytest.mark.parametrize("compiled", [False, True])
def test_a_seat_that_nobody_touches_is_predicted_exactly_with_its_jumps(compiled):
    game = shooting_range(predict=rt.compiled(move), step=rt.compiled(step)) if compiled else shooting_range()
    rig = Rig(game, [{"thin": True}, {"thin": True}])
    rng = random.Random(1)
    rig.hands = dict.fromkeys(rig.peers, lambda view: Pad(dx=rng.randint(-1, 1), jump=rng.random() < 0.05))
    rig.run(6)
    stats = rig.guest.stats
    assert stats.states_received > 150 and len(rig.of(rig.guest, rt.Confirmed, Jumped)) > 20
    assert sum(path.losses for path in rig.guest._transport.paths_with_host()) > 5
    assert (stats.mispredictions, stats.prediction_error) == (0, 0)


def test_it_draws_itself_ahead_and_the_others_behind_and_its_state_is_the_hosts():
    rig = Rig(link=STEADY)
    rig.hands = dict.fromkeys(rig.peers, lambda view: Pad(dx=1))
    rig.run(2)
    other, ours = (soldier.pos.x for soldier in rig.guest.view.soldiers)
    truth = rig.host.state_at(rig.guest.frame)
    assert rig.guest.state.soldiers[1].pos == truth.soldiers[1].pos
    assert ours > rig.host.state.soldiers[1].pos.x and other < truth.soldiers[0].pos.x + 1


def test_a_jump_on_the_first_frame_after_a_correction_is_predicted_exactly():
    rig = Rig(link=STEADY)
    rig.hands[rig.guest] = lambda view: Pad(dx=1)
    rig.run(1)
    rig.press(rig.host, Pad(shove=True))
    drawn = []
    rig.run(until=lambda: drawn.append(own(rig.guest).pos.x) or rig.guest.stats.mispredictions)
    assert rig.guest.stats.prediction_error == 20
    rig.press(rig.guest, Pad(dx=1, jump=True))
    rig.hands[rig.guest] = lambda view: drawn.append(view.soldiers[1].pos.x) or Pad(dx=1)
    rig.run(1.5)
    (started,) = rig.of(rig.guest, rt.Started)
    (confirmed,) = rig.of(rig.guest, rt.Confirmed)
    assert started.effect == confirmed.effect and rig.guest.stats.mispredictions == 1
    moves = [float(later - earlier) for earlier, later in pairwise(drawn)]
    assert 1 < max(moves) < 4 and moves[-1] == pytest.approx(0.5, abs=0.05)


def test_its_own_teleport_is_not_smoothed():
    def with_respawns(world, pads, ctx):
        step(world, pads, ctx)
        if ctx.frame == 90:
            world.soldiers[1].pos = rt.Vec2(500, 0)
            ctx.teleport(world.soldiers[1])

    rig = Rig(shooting_range(step=with_respawns))
    drawn = set()
    rig.run(until=lambda: drawn.add(own(rig.guest).pos.x) or rig.host.frame > 150)
    assert drawn == {0, 500} and not rig.guest.stats.mispredictions


def test_two_seats_a_late_join_a_pause_and_the_end():
    rig = Rig(players=4, min_players=2, frames=420)
    late = rig.network.join(rig.game, thin=True, seats=2, link=LINK)
    rig.peers.append(late)
    rig.hands[late] = lambda view: Pad(dx=1)
    rig.run(until=lambda: rig.host.frame > 240)
    assert all(late.view.soldiers[seat].pos.x > late.state.soldiers[seat].pos.x + 5 for seat in (2, 3))
    rig.host.pause()
    rig.run(1.5)
    assert own(late).pos == rig.host.state.soldiers[2].pos
    rig.host.resume()
    rig.run(until=lambda: not late.running)
    rig.run(0.5)
    assert own(late).pos == rig.host.state.soldiers[2].pos and late.stats.mispredictions == 0


@pytest.mark.parametrize("style", [lambda function: function, rt.compiled], ids=["interpreted", "compiled"])
def test_the_generator_raises_in_predict(style):
    def gambling(world, seat, pad, ctx):
        world.soldiers[seat].shots = ctx.rng.below(6)

    with pytest.raises(rt.RetickError, match=r"predict drew from ctx\.rng"):
        Rig(shooting_range(predict=style(gambling))).run(1)


def test_predict_needs_rows_of_its_own():
    class Crowd(rt.State):
        size: int

    with pytest.raises(TypeError, match=r"needs a table of rt\.per_seat"):
        shooting_range(state=Crowd)
    with pytest.raises(TypeError, match="need a declared state"):
        rt.Game("own", input=Pad, simulation=World, predict=move)


def test_a_thin_client_is_told_how_many_of_its_inputs_came_too_late():
    rig = Rig(link=STEADY, late="deadline")
    rig.run(1)
    assert rig.guest.stats.substituted_inputs == 0
    rig.network.set_link(rig.host, rig.guest, rt.Link(rtt_ms=1500))
    rig.run(1)
    rig.network.set_link(rig.host, rig.guest, STEADY)
    rig.run(5)
    (guest,) = rig.host._node.role.door.guests
    assert rig.guest.stats.substituted_inputs == guest.attendance.substituted > 10
