"""What carries over to a new host, and the stages in which one can take over."""

from collections import Counter

import pytest
from games import GENERAL, Orders, Pick, Rules
from migratekit import Court, Orderly, commands_in

import retick as rt

BOTH_WAYS = pytest.mark.parametrize("how", ["kill", "close"])


@BOTH_WAYS
def test_the_lobby_goes_on_with_its_settings_profiles_and_readiness(how):
    court = Court(guests=0, players=3, frames=60, seed=9, settings=Rules(rounds=4), ready_up=True)
    ready = court.join(profile=Pick(power=3))
    unready = court.join(profile=Pick(power=5))
    court.await_heirs()
    court.host.set_settings(Rules(rounds=7))
    court.run(seconds=0.5)
    ready.ready()
    court.run(seconds=0.5)
    court.replace_host(how)
    newcomer = court.join()
    court.run(seconds=1)
    assert {one.peer: one.ready for one in newcomer.members} == {
        ready.number: True,
        unready.number: False,
        3: False,
    }
    unready.ready()
    newcomer.ready()
    court.run()
    court.assert_one_line(60)
    assert (newcomer.settings, newcomer.seats) == (Rules(rounds=7), (0,))
    assert [newcomer.profiles[peer.seats[0]].power for peer in (ready, unready)] == [3, 5]


@BOTH_WAYS
def test_the_loading_goes_on(how):
    court = Court(guests=2, players=4, frames=60, timeout_s=2)
    slow = court.join(loading=True)
    court.await_heirs()
    court.replace_host(how)
    court.run(seconds=1)
    assert all(peer.phase == "lobby" for peer in court.peers)
    slow.loaded()
    court.run()
    court.assert_one_line(60)
    assert all(len(court.of(peer, rt.Loading)) == 1 and peer.log.start == 0 for peer in court.peers)
    assert all(pads[0] is None and None not in pads[1:] for pads in slow.log)


@BOTH_WAYS
def test_a_guests_pause_goes_on_and_the_hosts_own_ends_with_it(how):
    court = Court(guests=4, frames=150)
    court.play_to(30)
    pauser = next(peer for peer in court.peers[1:] if peer not in court.heirs())
    pauser.pause()
    court.run(until=lambda: all(peer.phase == "paused" for peer in court.peers))
    frame = pauser.frame
    court.replace_host(how)
    court.await_heirs()
    assert {(peer.phase, peer.frame, peer.confirmed_frame) for peer in court.peers} == {
        ("paused", frame, frame)
    }
    pauser.resume()
    court.play_to(frame + 10)
    court.host.pause()
    court.run(until=lambda: all(peer.phase == "paused" for peer in court.peers))
    court.replace_host(how)
    court.run()
    court.assert_one_line(150)
    assert all(len(court.of(peer, rt.Paused)) == len(court.of(peer, rt.Resumed)) == 2 for peer in court.peers)


@BOTH_WAYS
def test_a_rematch_has_the_next_seed_under_the_next_host(how):
    court = Court(guests=2, frames=50, rematch=True, min_players=2, ready_up=True)
    court.await_heirs()
    for peer in court.peers:
        peer.ready()
    court.run(until=lambda: all(court.of(peer, rt.MatchEnded) for peer in court.peers))
    seed = court.host.log.seed
    court.replace_host(how)
    for peer in court.peers:
        peer.ready()
    court.run(until=lambda: all(len(court.of(peer, rt.MatchEnded)) == 2 for peer in court.peers))
    court.assert_lawful(50)
    assert {(peer.log.seed, peer.phase) for peer in court.peers} == {(seed + 1, "lobby")}


@pytest.mark.parametrize("early", range(0, 16, 3))
def test_a_host_that_dies_on_the_last_frames_leaves_a_match_that_finishes_once(early):
    court = Court(frames=60, rematch=True, seed=early)
    court.run(until=lambda: court.host.confirmed_frame >= 60 - early)
    court.replace_host()
    court.run(seconds=1.5)
    court.assert_one_line(60)
    assert [len(court.of(peer, rt.MatchEnded)) for peer in court.peers] == [1, 1, 1]


def test_kicks_the_lock_reservations_and_bots_carry_over():
    court = Court(guests=2, players=6, min_players=5, bots=True, timeout_s=1)
    kicked = court.join(identity="kicked")
    absent = court.join(identity="absent")
    court.play_to(30)
    court.host.kick(kicked.number)
    court.host.lock()
    court.run(seconds=0.5)
    court.lose(kicked, "close")
    court.lose(absent)
    court.run(until=lambda: len(court.host.members) == 3)
    court.await_heirs()
    court.replace_host()
    callers = [court.join(identity=name) for name in ("kicked", "stranger", "absent")]
    court.run(until=lambda: callers[2].confirmed_frame and not (callers[0].running or callers[1].running))
    assert "removed from the match" in callers[0].ending.message and "locked" in callers[1].ending.message
    assert (callers[2].number, callers[2].seats) == (absent.number, absent.seats)
    assert None not in court.host.log[-1] and len({pads[0] for pads in court.host.log[-30:]}) > 1


def test_a_save_is_resumed_by_the_next_host(tmp_path):
    first = Court(guests=2, frames=40)
    first.run()
    first.host.save(tmp_path / "a.save")
    court = Court(guests=2, frames=40, resume=tmp_path / "a.save", ready_up=True, min_players=2, seed=2)
    court.await_heirs()
    court.replace_host()
    court.host.start()
    court.run()
    assert all(peer.state_at(40) == first.host.state and peer.confirmed_frame == 80 for peer in court.peers)


@BOTH_WAYS
def test_effects_commands_recordings_thin_clients_and_spectators_go_on(how, tmp_path):
    court = Court(guests=1, players=4, frames=300)
    recorder = court.join(record=tmp_path / "a.replay")
    thin = court.join(thin=True)
    spectator = court.join(seats=0)
    court.pad = orders = Orderly()
    court.play_to(60)
    assert thin not in court.heirs()
    court.replace_host(how)
    court.play_to(220)
    orders.on = False
    court.run()
    recorder.close()

    court.assert_one_line(300)
    log = court.host.log
    assert thin.state == spectator.state == rt.run(GENERAL, log)
    assert commands_in(log, thin.seats[0]) == orders.given[thin.seats[0]]
    assert rt.Log.load(GENERAL, tmp_path / "a.replay")[:] == log[:] and len(list(tmp_path.iterdir())) == 1
    shots = Counter(frame for frame, pads in enumerate(log) for pad in pads if (pad or Orders()).fire)
    for peer in court.peers:
        assert Counter(event.frame for event in court.of(peer, rt.Confirmed)) == shots
        ended = court.of(peer, rt.Confirmed) + court.of(peer, rt.Cancelled)
        assert sorted(one.id for one in court.of(peer, rt.Started)) == sorted(one.id for one in ended)


def test_a_guest_that_is_away_for_long_gets_a_state_and_its_commands_run_once(monkeypatch):
    monkeypatch.setattr("retick.net.limits.MAX_REJOIN_S", 1)
    court = Court(frames=520, late="deadline")
    court.pad = orders = Orderly(every=23)
    court.play_to(60)
    away = next(peer for peer in court.peers[1:] if peer not in court.heirs())
    court.cut(away, court.peers[:1], 100, out=False)
    court.run(seconds=0.5)
    court.cut(away, [peer for peer in court.peers[1:] if peer is not away], 3.5)
    court.lose(court.host)
    court.play_to(430)
    orders.on = False
    court.run()
    court.assert_lawful(520)
    assert away.log.start > 150 and commands_in(court.host.log, away.seats[0]) == orders.given[away.seats[0]]


def test_a_host_that_joined_while_a_guest_was_away_knows_which_of_its_commands_ran():
    court = Court(guests=0, players=2, frames=600, late="deadline")
    stays = court.join(seats=0)
    away = court.join(share_address=False)
    court.pad = orders = Orderly(every=11)
    court.play_to(40)
    court.cut(away, [court.host], 100, out=False)
    court.run(seconds=0.5)
    court.cut(away, [court.host], 100)
    court.cut(away, [stays], 3.5)
    successor = court.join(seats=0)
    court.await_heirs()
    court.cut(stays, [court.host], 100)  # so that the other heir holds more
    court.run(seconds=0.3)
    court.lose(court.host)
    court.play_to(500)
    orders.on = False
    court.run()
    assert court.host is successor and successor.log.start > 60
    assert commands_in(stays.log, 1) == orders.given[1]
