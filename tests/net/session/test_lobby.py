"""Lobby actions that cross each other on the way."""

import itertools

import pytest
from games import GENERAL, Build, Orders, Pad, Pick, Rules, shooter
from netkit import Table

import retick as rt

FAR = rt.Link(rtt_ms=200)


def lobby(game=GENERAL, **options):
    table = Table(game, link=FAR, **{"ready_up": True, "frames": 30} | options)
    table.run(seconds=1)
    return table, *table.peers


@pytest.mark.parametrize("head_start_s", [0, 0.05, 0.15])
@pytest.mark.parametrize("and_back", [False, True])
def test_a_ready_in_flight_does_not_count_for_new_settings(head_start_s, and_back):
    table, host, guest = lobby()
    guest.ready()
    table.run(seconds=head_start_s + 0.01)
    host.set_settings(Rules(rounds=7))
    if and_back:
        host.set_settings(Rules())
    host.ready()
    table.run(seconds=2)
    assert not table.of(host, rt.Loading) and not guest.members[1].ready
    guest.ready()
    table.run()
    assert guest.log.settings == host.settings and guest.frame == 30


GUEST_ACTIONS = {
    "ready": lambda guest: guest.ready(),
    "ready, and not": lambda guest: (guest.ready(), guest.ready(False)),
    "profile": lambda guest: guest.set_profile(Pick(power=5)),
    "chat": lambda guest: guest.say("hi"),
    "leave": lambda guest: guest.close(),
}
HOST_ACTIONS = {
    "ready": lambda host: host.ready(),
    "settings": lambda host: host.set_settings(Rules(rounds=7)),
    "profile": lambda host: host.set_profile(Pick(power=2)),
    "lock": lambda host: host.lock(),
    "start": lambda host: host.start(),
    "kick": lambda host: host.kick(1),
}


@pytest.mark.parametrize(("ours", "theirs"), list(itertools.product(GUEST_ACTIONS, HOST_ACTIONS)))
@pytest.mark.parametrize("gap_s", [0.01, 0.25])
def test_every_lobby_action_survives_crossing_every_other(ours, theirs, gap_s):
    table, host, guest = lobby(rematch=True)
    GUEST_ACTIONS[ours](guest)
    table.run(seconds=gap_s)
    HOST_ACTIONS[theirs](host)
    table.run(seconds=3)
    stays = ours != "leave" and theirs != "kick"
    began = theirs == "start" or (theirs == ours == "ready")
    assert (len(table.of(host, rt.MatchEnded)), host.phase, len(host.members)) == (began, "lobby", 1 + stays)
    assert host.settings.rounds == (7 if theirs == "settings" else 2)
    assert host.members[0].profiles[0].power == (2 if theirs == "profile" else 0)
    assert not host.stats.malformed_messages and not guest.stats.malformed_messages
    if stays:
        assert (guest.members, guest.settings) == (host.members, host.settings)
        assert host.members[1].ready == (ours == "ready" and theirs in ("profile", "lock"))
        assert host.members[1].profiles[0].power == (5 if ours == "profile" else 0)
        assert len(table.of(guest, rt.Chat)) == (ours == "chat")


def test_changing_ones_mind_quickly_leaves_the_last_word():
    table, host, guest = lobby()
    for ready in (True, False, True):
        guest.ready(ready)
        table.run(seconds=0.12)
    table.run(seconds=1)
    guest.set_profile(Pick(power=1))
    table.run(seconds=1)
    assert host.members[1] == rt.Member(1, (1,), True, (Pick(power=1),))


@pytest.mark.parametrize("gap_s", [0, 0.05, 0.3])
def test_start_twice_in_a_row_starts_one_match(gap_s):
    table, host, _ = lobby(rematch=True)
    host.start()
    if gap_s:
        table.run(seconds=gap_s)
    host.start()
    table.run(seconds=5)
    assert [len(table.of(peer, rt.MatchBegan)) for peer in table.peers] == [1, 1] and host.phase == "lobby"


@pytest.mark.parametrize("kbit_per_s", [None, 4000])
def test_of_large_settings_that_change_quickly_only_the_newest_need_arrive(kbit_per_s):
    class Map(rt.Settings):
        tiles: rt.IntArray = rt.array((512, 512), low=0, high=127)

    table = Table(shooter(settings=Map), link=rt.Link(rtt_ms=200, kbit_per_s=kbit_per_s), ready_up=True)
    host, guest = table.peers
    table.run(seconds=1)
    for number in range(1, 101):
        host.set_settings(Map(tiles=number))
        table.run(seconds=0.05)
    table.run(seconds=3 if kbit_per_s else 0.6)
    assert guest.settings == Map(tiles=100) and len(table.of(guest, rt.SettingsChanged)) < 100
    assert not table.of(host, rt.PeerLeft) and not table.of(guest, rt.Reconnecting)


def test_of_a_flood_of_profiles_only_the_newest_need_arrive():
    table, host, guest = lobby()
    for number in range(3000):
        host.set_profile(Pick(name=f"{number:016}"))
    table.run(seconds=1)
    assert guest.members == host.members and len(host.members) == 2 and guest.stats.received_bytes < 10_000


def test_a_kick_reaches_a_guest_that_has_just_timed_out():
    table = Table(guests=0, players=2, timeout_s=1)
    guest = table.join(timeout_s=1, reconnect_s=9)
    table.run(until=lambda: guest.frame > 10)
    table.network.cut(guest, 2)
    table.run(until=lambda: table.of(table.host, rt.PeerLeft))
    table.host.kick(1)
    newcomer = table.join()
    table.run(until=lambda: not guest.running)
    assert "removed" in guest.ending.message and newcomer.seats == (1,)
    with pytest.raises(ValueError, match="no guest 7"):
        table.host.kick(7)


def test_a_request_to_resume_does_not_end_a_later_pause():
    table = Table(link=FAR, frames=200)
    host, guest = table.peers
    table.run(until=lambda: guest.frame > 20)
    host.pause()
    table.run(until=lambda: guest.phase == "paused")
    guest.resume()
    host.resume()
    host.pause()
    table.run(seconds=3)
    assert host.phase == guest.phase == "paused"


def test_commands_do_not_leak_into_the_next_match_through_a_reconnection():
    table = Table(GENERAL, guests=1, players=3, frames=120, rematch=True, timeout_s=1)
    guest = table.join(timeout_s=3, reconnect_s=9, link=rt.Link(rtt_ms=20, kind="datagram"))
    table.pad = lambda peer, seat: Orders()
    table.run(until=lambda: guest.frame > 20)
    table.network.cut(guest, 4)
    table.run(seconds=2.5)
    guest.update(Orders(orders=[Build(number=1)]))
    table.run(until=lambda: table.of(guest, rt.Reconnected) and len(guest.members) == 3)
    for peer in table.peers:
        peer.ready()
    table.run(until=lambda: len(table.of(table.host, rt.MatchEnded)) == 2)
    assert set(table.host.log) == {(Orders(),) * 3}


def test_a_thin_client_drops_in_on_frame_0_beside_one_that_loaded_without_a_state():
    table = Table(guests=0, players=2, frames=120)
    table.pad = lambda peer, seat: Pad(dx=1)
    first = table.join(thin=True, link=rt.Link(rtt_ms=400))
    table.run(until=lambda: table.of(table.host, rt.MatchBegan))
    second = table.join(seats=0, thin=True)
    table.run(until=lambda: table.of(second, rt.Loading))
    assert second.frame == 0
    table.run()
    assert first.state == second.state == table.host.state and not second.stats.malformed_messages
