"""A thin client's effects: its own at once, the others' when the view reaches them, each exactly once."""

import logging
import random
from collections import Counter

import pytest
from thinkit import Jumped, Pad, Rig, Scored, move, shooting_range, step

import retick as rt
from retick.sim.machine import Machine

STEADY = rt.Link(rtt_ms=150)


def test_its_own_effect_starts_at_once_and_is_confirmed_under_the_same_id():
    rig = Rig(link=STEADY)
    rig.press(rig.guest, Pad(jump=True))
    rig.run(1 / 60)
    (started,) = rig.of(rig.guest, rt.Started)
    assert started.late_frames == 0 and not rig.of(rig.guest, rt.Confirmed)
    rig.run(1)
    (confirmed,) = rig.of(rig.guest, rt.Confirmed)
    assert (confirmed.id, confirmed.frame) == (started.id, started.frame)
    assert rig.of(rig.guest, rt.Started) == [started]


def test_anothers_effect_starts_when_the_view_shows_it():
    rig = Rig(guests=[{"thin": True, "view_delay_ms": 400}], link=STEADY)
    rig.run(1)
    rig.press(rig.host, Pad(jump=True))
    heights = []
    rig.run(until=lambda: heights.append(rig.guest.view.soldiers[0].pos.y) or rig.of(rig.guest, rt.Started))
    assert rig.guest.state.soldiers[0].pos.y > 10 and heights[-5] == 0 < heights[-1] <= 3


def test_an_effect_that_the_host_never_had_is_cancelled():
    def without_jumps(world, pads, ctx):
        step(world, [Pad()] * 2, ctx)

    rig = Rig(shooting_range(step=without_jumps))
    rig.press(rig.guest, Pad(jump=True))
    rig.run(1)
    (started,), (cancelled,) = rig.of(rig.guest, rt.Started), rig.of(rig.guest, rt.Cancelled)
    assert started.id == cancelled.id and not rig.of(rig.guest, rt.Confirmed)


@pytest.mark.parametrize("predict", [move, None])
@pytest.mark.parametrize("kind", ["tcp", "datagram"])
def test_every_peer_confirms_each_effect_for_its_seats_exactly_once(kind, predict):
    guests = [{"thin": True}, {"thin": True, "states_hz": 7}, {}, {"thin": True, "seats": 0}]
    link = rt.Link(rtt_ms=120, jitter_ms=30, loss_percent=8, kind=kind)
    rig = Rig(shooting_range(predict=predict), guests[::-1], link, frames=300)
    rng = random.Random(2)

    def hand(view):
        return Pad(
            jump=rng.random() < 0.1, shove=rng.random() < 0.01, fire=rng.random() < 0.1, aim=view.targets[0].x
        )

    rig.hands = dict.fromkeys(rig.peers, hand)
    rig.run(until=lambda: not any(peer.running for peer in rig.peers))
    log = rig.host.log
    machine = Machine.at(rig.game, log._origin)
    offline = [(frame, *entry) for frame in range(300) for entry in machine.step(frame, log._frame(frame))]
    for peer in rig.peers:
        expected = [
            (frame, effect)
            for frame, effect, seat, _ in offline
            if type(effect) is Jumped or seat in peer.seats
        ]
        assert Counter((e.frame, e.effect) for e in rig.of(peer, rt.Confirmed)) == Counter(expected)
        assert bool(rig.of(peer, rt.Confirmed, Scored)) == bool(peer.seats)
        started = [event.id for event in rig.of(peer, rt.Started)]
        assert (
            sorted(event.id for event in rig.of(peer, rt.Confirmed | rt.Cancelled))
            == sorted(set(started))
            == started
        )
        assert isinstance(rig.events[peer][-1], rt.MatchEnded)


def test_a_reconnection_settles_what_had_started_and_ids_go_on():
    rig = Rig(guests=[{"thin": True, "timeout_s": 1, "reconnect_s": 9}], link=STEADY, late="deadline")
    rig.hands[rig.guest] = lambda view: Pad(jump=True)
    rig.run(1)
    rig.network.cut(rig.guest, 2)
    rig.run(6)
    del rig.hands[rig.guest]
    rig.run(1)
    assert any(isinstance(event, rt.Reconnected) for event in rig.events[rig.guest])
    started = [event.id for event in rig.of(rig.guest, rt.Started)]
    assert sorted(event.id for event in rig.of(rig.guest, rt.Confirmed | rt.Cancelled)) == started
    assert rig.of(rig.guest, rt.Cancelled) and rig.of(rig.guest, rt.Confirmed)[-1].frame > 400


def test_an_effect_that_cannot_be_sent_is_warned_of_once_and_the_match_goes_on(caplog):
    class Odd(rt.Effect):
        thing: object

    def odd(world, pads, ctx):
        ctx.emit(Odd(thing=object()))

    with caplog.at_level(logging.WARNING, "retick"):
        rig = Rig(shooting_range(step=odd))
        rig.run(1)
    assert ["Odd cannot reach thin clients, as it holds a object" in text for text in caplog.messages] == [
        True
    ]
    assert rig.guest.frame > 50 and not rig.of(rig.guest, rt.Started)


@pytest.mark.parametrize("style", [lambda function: function, rt.compiled], ids=["interpreted", "compiled"])
def test_an_audience_is_checked(style):
    def whisper(world, pads, ctx):
        ctx.emit(Scored(hits=0), to=ctx.present)
        ctx.emit(Scored(hits=1), to=1)
        ctx.emit(Scored(hits=2), to=[ctx.frame + 1])

    with pytest.raises(
        IndexError, match=r"(?s)ctx.emit: the seats are 0 to 1, and there is no seat 2.*frame 1"
    ):
        rt.run(shooting_range(step=style(whisper)), [[Pad(), Pad()]] * 2)
