"""Resuming a save: whose seat is whose, and what may change."""

from itertools import permutations

import pytest
from games import GENERAL, SHOOTER, Pick, Rules
from netkit import Table

import retick as rt

LINK = rt.Link(rtt_ms=60)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "match.save"


def arrive(table, name=None, **options):
    guest = table.join(identity=name, link=LINK, **options)
    table.run(until=lambda: guest.number is not None or not guest.running)
    return guest


def played(names, game=SHOOTER, **options):
    """A finished match of these players, of whom the first hosts."""
    table = Table(game, guests=0, players=len(names), identity=names[0], frames=40, **options)
    for name in names[1:]:
        arrive(table, name)
    table.run()
    return table


def assert_plays_on(table, peers):
    table.run()
    for peer in peers:
        assert peer.frame == table.host.log.start + 20
        assert peer.state == rt.run(table.game, table.host.log)
        assert not peer.stats.desyncs


@pytest.mark.parametrize("saver", range(3))
def test_each_player_gets_its_own_seat_whoever_saved_hosts_or_comes_first(path, saver):
    played("abc").peers[saver].save(path)
    for order in permutations("abc"):
        table = Table(guests=0, players=3, identity=order[0], resume=path, frames=20)
        peers = [table.host, *(arrive(table, name) for name in order[1:])]
        assert [peer.seats for peer in peers] == [("abc".index(name),) for name in order]
        assert_plays_on(table, peers)


def test_unknown_players_take_the_unclaimed_seats_in_order(path):
    played([None, "b", None, None]).host.save(path)
    table = Table(guests=0, players=4, resume=path)
    peers = [table.host, arrive(table, "x"), arrive(table), arrive(table, "b")]
    assert [peer.seats for peer in peers] == [(0,), (2,), (3,), (1,)]


def test_a_stranger_who_waits_in_a_seat_makes_way_for_its_owner_and_keeps_the_one_it_plays(path):
    played("abc").host.save(path)
    table = Table(guests=0, players=3, identity="a", resume=path, frames=20)
    stranger = arrive(table, "x")
    assert stranger.seats == (1,)
    owner = arrive(table, "b")
    assert_plays_on(table, table.peers)
    assert (owner.seats, stranger.seats) == ((1,), (2,))
    owner.save(path, overwrite=True)
    table = Table(guests=0, players=3, identity="x", resume=path)
    assert table.host.seats == (2,)


def test_an_absent_players_seat_outlasts_a_session_without_it_and_it_can_drop_in(path):
    played("abc").host.save(path)
    table = Table(guests=0, players=3, identity="a", resume=path, min_players=1, frames=200)
    late = arrive(table, "x", seats=0, thin=True)
    table.run()
    late.save(path, overwrite=True)
    table = Table(guests=0, players=3, identity="a", resume=path, min_players=1)
    table.run(until=lambda: table.host.frame > 260)
    assert [arrive(table, name).seats for name in "cb"] == [(2,), (1,)]


def test_a_player_whose_seat_the_host_has_taken_is_told_and_not_moved(path):
    played("ab").host.save(path)
    table = Table(guests=0, players=2, resume=path)
    assert "the host plays seat 0" in arrive(table, "a").ending.message
    assert arrive(table, "a", seat=1).seats == (1,)


def test_a_guest_gets_the_seat_that_it_asks_for_or_the_reason():
    table = Table(guests=0, players=5, frames=20)
    assert arrive(table, seat=3, seats=2).seats == (3, 4)
    for seat, words in [(0, "seat 0 is taken"), (4, "seat 4 is taken"), (5, "there is no seat 5")]:
        assert words in arrive(table, seat=seat).ending.message
    for wrong in ({"seat": -1}, {"seat": 8}, {"seat": 1, "seats": 0}):
        with pytest.raises(ValueError, match="seat"):
            table.join(**wrong)
    peers = [arrive(table, seat=2), arrive(table)]
    assert [peer.seats for peer in peers] == [(2,), (1,)]
    assert_plays_on(table, peers)


@pytest.mark.parametrize("source", ["save", "replay", "log"])
def test_new_profiles_and_settings_are_applied_and_the_rest_are_kept(tmp_path, source):
    table = Table(GENERAL, guests=0, players=3, frames=40, profile=Pick(name="a"), record=tmp_path / "replay")
    for name in "bc":
        arrive(table, profile=Pick(name=name, power=4))
    table.run()
    table.host.save(tmp_path / "save")
    table.host.close()
    resume = table.host.log if source == "log" else tmp_path / source
    table = Table(GENERAL, guests=0, players=3, resume=resume, frames=20, profile=Pick(name="A", power=1))
    table.host.set_settings(Rules(rounds=7))
    peers = [table.host, arrive(table), arrive(table, profile=Pick())]
    assert_plays_on(table, peers)
    for peer in peers:
        assert (
            peer.profiles == peer.log.profiles == (Pick(name="A", power=1), Pick(name="b", power=4), Pick())
        )
        assert peer.log.settings == Rules(rounds=7)


def test_a_guest_saves_what_is_confirmed_and_never_what_it_knows_to_be_wrong(path):
    table = Table(guests=0, players=2, frames=400)
    guest = table.join(link=rt.Link(rtt_ms=200), delay=0)
    with pytest.raises(ValueError, match="no state to save"):
        guest.save(path)
    guest._local.corruptions.append(100)
    for moment in (lambda: guest.frame > 50, lambda: guest._local.replica.verifier.differs):
        table.run(until=moment)
        guest.save(path, overwrite=True)
        again = Table(guests=0, players=2, resume=path).host
        assert 30 < again.frame < min(guest.frame, 101)
        assert again.state == rt.run(SHOOTER, table.host.log.head(again.frame))
