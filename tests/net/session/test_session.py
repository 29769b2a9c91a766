"""The session alone: its table of stages, and the events that changes give."""

import copy

import pytest
from games import GENERAL, Pick, Rules

import retick as rt
from retick.net.session import stages
from retick.net.session.session import Session
from retick.net.session.stages import NEXT_STAGE, Stage
from retick.net.wire import messages as m
from retick.sim.codec import Malformed

WELCOME = m.Welcome(2, (1,), 3, 8, 0, 0, 0)
STEPS = [
    WELCOME,
    m.Load(0, 0, 1, 5, 0, b"", (), 0, 0, 0, b""),
    m.Begin(0, 2),
    m.Pause(1, 40),
    stages.Halt(),
    m.Resume(0, 0),
    m.Finish(90, 1),
    stages.Return(90, "over"),
    stages.Lose("gone"),
    stages.Stop(rt.Reason.HOST_LOST, "gone for good", 90),
]


def roster(peer, seat, ready=0):
    return m.Roster(peer, (seat,), ready, (Pick()._encode(),))


def after(changes):
    events = []
    session = Session(GENERAL, events)
    for change in changes:
        session.apply(change)
    return session, events


def test_a_whole_life_visits_every_stage_and_tells_the_game_of_each_step():
    visited = [after(STEPS[:count])[0].stage for count in range(len(STEPS) + 1)]
    assert set(visited) == set(Stage)
    assert after(STEPS)[1] == [
        rt.Loading(),
        rt.MatchBegan(),
        rt.Paused(1, 40),
        rt.Resumed(0),
        rt.MatchEnded(rt.Reason.FINISHED, "over", 90),
        rt.Reconnecting("gone"),
        rt.MatchEnded(rt.Reason.HOST_LOST, "gone for good", 90),
    ]


@pytest.mark.parametrize("count", range(len(STEPS) + 1))
def test_a_change_that_the_table_does_not_list_is_refused_and_does_nothing(count):
    session, events = after(STEPS[:count])
    before = copy.copy(vars(session)), len(events)
    wrong = [step for step in STEPS if type(step) not in NEXT_STAGE[session.stage]]
    for change in [*wrong, roster(1, 3), m.departure(9, rt.Reason.LEFT), m.Rules(5, b"\xff")]:
        with pytest.raises(Malformed):
            session.apply(change)
    assert wrong and (vars(session), len(events)) == before


def test_a_reconnection_tells_only_of_what_has_changed_meanwhile():
    session, events = after(
        [WELCOME, m.Rules(1, Rules()._encode()), roster(0, 0), roster(1, 2), roster(2, 1)]
    )
    events.clear()
    again = [WELCOME, m.Rules(1, Rules()._encode()), roster(0, 0), roster(3, 2), roster(2, 1)]
    for change in [stages.Lose("gone"), WELCOME, stages.Lose("again"), *again]:
        session.apply(change)
    comings = [event for event in events if not isinstance(event, rt.Reconnecting | rt.Reconnected)]
    assert comings == [rt.PeerJoined(3, (2,)), rt.PeerLeft(1, (2,), rt.Reason.LEFT)]
    assert (sorted(session.members), session.free_seats()) == ([0, 2, 3], [])
