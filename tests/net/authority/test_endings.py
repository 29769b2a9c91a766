"""The end of a match: spectators who are not there for it, and a host that everyone has left."""

import pytest
from games import SHOOTER
from netkit import Table

import retick as rt

LINK = rt.Link(rtt_ms=100)


def time_of_the_end(table):
    table.run(until=lambda: table.of(table.host, rt.MatchEnded))
    return table.network.time


@pytest.mark.parametrize("options", [{}, {"thin": True}, {"seats": 1, "loading": True}], ids=str)
@pytest.mark.parametrize("frame", [100, 295])
@pytest.mark.parametrize("closes", [True, False])
def test_a_frozen_guest_that_only_watches_delays_nobody_and_finishes_when_it_wakes(options, frame, closes):
    def table_with_watcher():
        table = Table(link=LINK, players=3, min_players=2, frames=300)
        table.run(until=lambda: table.host.frame > 10)
        return table, table.join(**{"seats": 0, "link": LINK} | options)

    table, watcher = table_with_watcher()
    table.run(until=lambda: watcher.frame >= frame - 10 * bool(options))
    table.asleep.add(watcher)
    watcher._local.corruptions.append(298)
    assert time_of_the_end(table) == pytest.approx(time_of_the_end(table_with_watcher()[0]), abs=0.02)
    if closes:
        table.host.close()
    table.run(seconds=3)
    table.asleep.clear()
    table.run()
    assert watcher.ending.reason is rt.Reason.FINISHED and not watcher.stats.malformed_messages
    table.assert_lawful(300)


def test_a_spectator_that_sleeps_through_the_end_drops_in_on_the_rematch():
    table = Table(link=LINK, frames=200, rematch=True)
    watcher = table.join(seats=0, link=LINK)
    table.run(until=lambda: watcher.frame > 150)
    table.asleep.add(watcher)
    time_of_the_end(table)
    for peer in table.peers[:2]:
        peer.ready()
    table.run(until=lambda: len(table.of(table.host, rt.MatchBegan)) == 2)
    table.asleep.clear()
    table.run(until=lambda: len(table.of(watcher, rt.MatchEnded)) == 2)
    assert [event.frame for event in table.of(watcher, rt.MatchEnded)] == [200, 200]
    table.assert_lawful(200)


def deserted(**options):
    table = Table(guests=2, link=LINK, seats=0, players=2, timeout_s=1, **options)
    watcher = table.join(seats=0, link=LINK)
    table.run(until=lambda: watcher.frame > 50)
    table.peers[1].close()
    table.run(seconds=1)
    assert table.host.phase == "playing"
    return table, watcher


@pytest.mark.parametrize("options", [{}, {"bots": True}, {"rematch": True}], ids=str)
def test_a_host_can_end_when_every_player_has_left(options):
    table, watcher = deserted(when_empty="end", **options)
    table.peers[2].close()
    table.run(seconds=1)
    assert table.host.ending.reason is watcher.ending.reason is rt.Reason.FINISHED
    assert "every player has left" in table.host.ending.message and watcher.frame == table.host.frame < 170
    assert watcher.state == table.host.state == rt.run(SHOOTER, table.host.log)


@pytest.mark.parametrize("min_players", [0, 2])
def test_a_host_can_return_to_the_lobby_and_wait_for_new_players(min_players):
    table = Table(guests=1, link=LINK, seats=0, players=2, min_players=min_players, when_empty="lobby")
    for round in (1, 2):
        players = [table.join(link=LINK) for _ in range(round)] + table.peers[1:2] * (round == 1)
        table.run(until=lambda: all(peer.frame > 60 for peer in players))  # noqa: B023
        for peer in players:
            peer.close()
        table.run(seconds=3)
        assert table.host.phase == "lobby" and len(table.of(table.host, rt.MatchEnded)) == round


def test_a_host_waits_for_a_player_who_timed_out_and_by_default_plays_on():
    table, _ = deserted(when_empty="end")
    table.kill(table.peers[2])
    table.run(seconds=100, rate=20)
    assert table.host.phase == "playing"
    table.run(seconds=25, rate=20)
    assert table.host.phase == "ended"
    table, _ = deserted()
    table.peers[2].close()
    table.run(seconds=3)
    assert table.host.phase == "playing"
    with pytest.raises(ValueError, match="'play', 'end' or 'lobby'"):
        rt.local(SHOOTER, players=1, when_empty="stop")


def test_a_host_ends_when_every_player_leaves_between_two_matches():
    table = Table(guests=1, seats=0, players=1, frames=30, rematch=True, when_empty="end")
    time_of_the_end(table)
    table.peers[1].close()
    table.run(seconds=1)
    assert table.host.ending.message == "every player has left"


@pytest.mark.parametrize("kind", ["tcp", "datagram"])
def test_a_drop_in_that_is_far_behind_at_the_end_finishes_at_once_although_the_next_match_has_begun(kind):
    table = Table(link=LINK, players=3, min_players=2, frames=700, rematch=True)
    table.run(until=lambda: table.host.frame > 240)
    late = table.join(seats=0, link=rt.Link(rtt_ms=100, kind=kind))
    table.run(until=lambda: table.of(late, rt.Loading))
    table.asleep.add(late)
    time_of_the_end(table)
    for peer in table.peers[:2]:
        peer.ready()
    table.run(until=lambda: len(table.of(table.host, rt.MatchBegan)) == 2)
    table.asleep.clear()
    table.run(seconds=3, until=lambda: table.of(late, rt.MatchEnded))
    assert late.confirmed_frame == 700 and late.log.start < 700 - 400
    assert not late.stats.malformed_messages and not late.stats.desyncs
    table.run(seconds=1, until=lambda: len(table.of(late, rt.MatchBegan)) == 2)
