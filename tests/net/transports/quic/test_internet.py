"""The real QUIC transport and the real relay behind routers, in virtual time."""

import pytest
from games import SHOOTER, World, shooter
from internetkit import RELAY, Internet
from netkit import Table

import retick as rt
from retick.net.relay.limits import Limits
from retick.net.transports.invite import Invite


def paths(table):
    return {peer.stats.path for peer in table.peers}


def playing(*homes, **options):
    internet = Internet(*homes)
    table = Table(network=internet, **options)
    table.run(until=lambda: table.host.confirmed_frame > 30, rate=60)
    return internet, table


def plays_on(table, seconds):
    """The match has kept pace for this long, less at most a second, and nobody has had to reconnect."""
    frame = table.host.frame + 60 * (seconds - 1)
    table.run(seconds=seconds + 0.3, rate=60)
    table.assert_lawful(frame)
    assert not any(table.of(peer, rt.Reconnecting | rt.PeerLeft) for peer in table.peers)


def is_direct(source, target, packet):
    return RELAY.host not in (source.host, target.host)


KINDS = "cone", "symmetric", "forwarded", "blocked"
PAIRS = [(host, guest) for host in KINDS for guest in KINDS]
PAIRS += [("cone in cone", "cone in cone"), ("cone in symmetric", "cone"), ("public", "symmetric")]


@pytest.mark.parametrize("homes", PAIRS, ids=" and ".join)
def test_any_two_homes_finish_a_match_and_directly_where_that_can_be(homes):
    internet = Internet(*homes)
    table = Table(network=internet, frames=60)
    table.run(until=lambda: table.peers[1].number, rate=60)
    assert internet.time < (3 if "blocked" in homes else 2)
    table.run(rate=60)
    table.assert_lawful(60)
    punches = "symmetric" not in " ".join(homes) or {"forwarded", "public"} & set(homes)
    assert paths(table) == {"direct" if punches and "blocked" not in homes else "relayed"}
    assert bool(internet.counts["by tcp"]) == ("blocked" in homes)


@pytest.mark.parametrize("kind", ["cone", "symmetric", "blocked"])
def test_two_machines_in_one_home_find_each_other(kind):
    internet = Internet()
    home = internet.home(kind)
    table = Table(guests=0, network=internet, home=home, players=2)
    guest = table.join(home=home)
    table.run(seconds=4)
    assert guest.confirmed_frame > 60 and guest.stats.rtt_ms < 10 and paths(table) == {"direct"}


def test_a_host_with_an_open_port_needs_no_relay():
    internet, table = playing("public", "symmetric", relay=None)
    assert table.host.invite.startswith("udp://198.51.100.") and table.host.code is None
    internet.machine_of[table.peers[1]].home.forget()
    plays_on(table, 3)
    assert not internet.counts["by udp"] and paths(table) == {"direct"}


def test_a_guest_joins_by_the_code_alone_where_the_game_knows_the_relay():
    table = Table(guests=0, network=Internet(), players=2)
    assert table.host.invite == f"relay.test:7701/{table.host.code}"
    guest = table.join(invite=table.host.code.lower().replace("-", " "), relay="relay.test")
    table.run(until=lambda: guest.confirmed_frame > 5)
    assert (guest.invite, guest.code) == (table.host.invite, table.host.code)
    assert table.of(table.host, rt.Reachable | rt.Unreachable) == [rt.Reachable(table.host.invite)]


@pytest.mark.parametrize("homes", [("cone", "cone"), ("symmetric", "symmetric")], ids=["direct", "relayed"])
@pytest.mark.parametrize("frozen", [False, True])
def test_a_player_that_loads_for_90_s_keeps_its_mapping_and_its_place(homes, frozen):
    internet = Internet(*homes)
    table = Table(guests=0, network=internet, players=2, timeout_s=100)
    guest = table.join(loading=True, timeout_s=100)
    table.run(until=lambda: table.of(guest, rt.Loading), rate=60)
    table.run(seconds=1, rate=60)
    before = paths(table)
    if frozen:  # then its router forgets it too
        table.asleep.add(guest)
    table.run(seconds=90, rate=10)
    assert internet.relay.counts()["members"] == 2 and table.host.phase == "lobby"
    table.asleep.clear()
    guest.loaded()
    table.run(seconds=3, rate=60)
    assert table.host.confirmed_frame > 10
    plays_on(table, 2)
    assert paths(table) == before


def test_a_host_that_waits_alone_for_ten_minutes_can_still_be_joined():
    table = Table(guests=0, network=Internet("symmetric"), players=2)
    table.run(seconds=600, rate=2)
    guest = table.join()
    table.run(seconds=2)
    assert guest.confirmed_frame > 0


@pytest.mark.parametrize("ways", ["both", "to the host", "from the host"])
def test_when_the_direct_path_dies_play_moves_to_the_relay_and_later_back(ways):
    internet, table = playing()
    assert paths(table) == {"direct"}
    host = internet.machine_of[table.host].home.wan

    def is_cut(source, target, packet):
        way = "to the host" if target.host == host else "from the host"
        return is_direct(source, target, packet) and ways in ("both", way)

    internet.drops = is_cut
    plays_on(table, 5)
    assert paths(table) == {"relayed"} and internet.counts["lost"]
    assert max(peer.stats.stalled_ticks for peer in table.peers) <= 5
    internet.drops = lambda *packet: False
    plays_on(table, 7)
    assert paths(table) == {"direct"}


@pytest.mark.parametrize("mover", [0, 1], ids=["host", "guest"])
@pytest.mark.parametrize(
    ("before", "after", "path"),
    [
        ("cone", "cone", "direct"),
        ("cone", "symmetric", "relayed"),
        ("symmetric", "cone", "direct"),
        ("symmetric", "blocked", "relayed"),
        ("cone", "blocked", "relayed"),
        ("blocked", "cone", "direct"),
    ],
)
def test_a_player_moves_to_another_network_in_mid_match(mover, before, after, path):
    internet, table = playing(*(["cone"] * mover), before)
    internet.machine_of[table.peers[mover]].move_to(internet.home(after))
    internet.streams = {}
    table.run(seconds=2, rate=60)
    plays_on(table, 12 if before == "blocked" else 3)
    assert paths(table) == {path}


@pytest.mark.parametrize("homes", [("cone", "cone"), ("symmetric", "symmetric"), ("blocked", "blocked")])
def test_the_relay_restarts_and_the_code_still_works(homes):
    internet, table = playing(*homes, players=3, min_players=2, late="wait")
    internet.relay = None
    table.run(seconds=3, rate=60)
    internet.restart_relay()
    late = table.join(seats=0)
    table.run(until=lambda: late.confirmed_frame, rate=60)
    table.run(seconds=1, rate=60)
    plays_on(table, 2)
    stalls = table.host.stats.stalled_ticks
    assert stalls == 0 if homes[0] == "cone" else 60 < stalls < 300
    assert internet.relay.counts()["members"] >= 2 and late.code == table.host.code


def ending_of(table, **options):
    began = table.network.time
    guest = table.join(**options)
    table.run(until=lambda: not guest.running, rate=60)
    return guest.ending.reason, guest.ending.message, table.network.time - began


def test_each_way_of_not_getting_in_has_its_own_message():
    table = Table(guests=0, network=Internet(), players=2)
    table.run(seconds=20, rate=10)
    real = Invite.parse(table.host.invite)
    other = "ZY"[real.secret[0] == "Z"]
    wrong_secret = Invite(real.host, real.port, real.secret[:4] + "ABCDEFG", "relay")
    wrong_room = Invite(real.host, real.port, other + real.secret[1:], "relay")
    for invite, reason, words, longest_s in [
        (wrong_secret, "refused", "does not accept this code", 1),
        (wrong_room, "unreachable", "has no match with this code", 4),
        (f"relay.test:7702/{real.code}", "unreachable", "no relay answers at relay.test:7702", 10),
        (f"nowhere.test:7701/{real.code}", "unreachable", "cannot find the address of 'nowhere.test'", 0.1),
        (f"slow.test:7701/{real.code}", "unreachable", "the name server does not answer", 10),
        (f"udp://198.51.100.200:7700/{real.code}", "unreachable", "that its UDP port is open", 10),
    ]:
        ending = ending_of(table, invite=str(invite))
        assert ending[0] == reason and words in ending[1] and ending[2] <= longest_s, ending
    assert table.host.stats.received_bytes == 0
    table.asleep.add(table.host)
    assert "its host does not answer" in ending_of(table)[1]
    table.host.close()
    assert "has no match with this code" in ending_of(table)[1]


def test_a_guest_that_loads_for_a_while_before_its_first_update_still_gets_in():
    table = Table(network=Internet())
    table.asleep.add(table.peers[1])
    table.run(seconds=40, rate=10)
    table.asleep.clear()
    table.run(until=lambda: table.host.confirmed_frame > 5)


def test_a_room_that_is_taken_gives_the_host_a_new_code(monkeypatch):
    internet = Internet()
    first = Table(guests=0, network=internet, players=2)
    first.run(seconds=1)
    taken = Invite.parse(first.host.invite).secret[:4] + "0000000"
    monkeypatch.setattr("retick.dialling.new_secret", lambda kind: taken)
    second = Table(guests=0, network=internet, players=2)
    at_first = second.host.invite
    second.run(seconds=1)
    assert second.events[second.host] == [rt.Reachable(second.host.invite)] != [rt.Reachable(at_first)]
    assert Invite.parse(second.host.invite).room != taken[:4].encode()
    for table in (first, second):
        guest = table.join(invite=table.host.invite)
        table.run(until=lambda guest=guest: guest.confirmed_frame > 5)


def test_a_host_is_told_that_the_relay_is_away_and_that_it_is_back():
    internet = Internet()
    internet.relay = None
    table = Table(guests=0, network=internet, players=2)
    table.run(seconds=60, rate=10)
    internet.restart_relay()
    table.run(seconds=3, rate=10)
    away, back = table.events[table.host]
    assert "no relay answers at relay.test:7701" in away.message and back == rt.Reachable(table.host.invite)


def test_a_relay_with_a_token_opens_rooms_only_for_those_who_know_it_and_guests_need_none():
    internet = Internet(token="sesame")
    for token in (None, "Sesame"):
        table = Table(guests=0, network=internet, players=2, relay_token=token)
        table.run(seconds=3, rate=20)
        assert ["access token" in event.message for event in table.events[table.host]] == [True]
    assert internet.relay.counts()["rooms"] == 0
    table = Table(guests=0, network=internet, players=2, relay_token=" sesame\n")
    guest = table.join(invite=table.host.invite)
    table.run(until=lambda: guest.confirmed_frame > 5)


def test_a_guest_is_told_that_the_room_is_full():
    _, table = playing()
    table.network.relay._rooms._limits = Limits(members_of_room=2)
    assert "no place left in this match's room" in ending_of(table, seats=0)[1]


def test_a_guest_that_the_host_has_long_forgotten_dials_anew():
    _, table = playing(late="deadline", timeout_s=2)
    host, guest = table.peers
    table.asleep.add(guest)
    table.run(seconds=40, rate=60)
    assert not host._transport._open
    table.asleep.clear()
    table.run(seconds=14, rate=60)
    assert table.of(guest, rt.Reconnected) and host.log[-1][1] and paths(table) == {"direct"}


@pytest.mark.parametrize("seed", range(3))
def test_a_guest_gets_in_and_plays_at_20_percent_loss(seed):
    internet = Internet("cone", ["cone", "symmetric", "cone"][seed], loss_percent=20, seed=seed)
    table = Table(network=internet, frames=600)
    table.run(rate=60)
    table.assert_lawful(600)
    assert internet.counts["lost"] > 200 and table.host.stats.stalled_ticks == 0


def test_a_megabyte_for_a_joiner_at_20_percent_loss_stalls_nobody():
    class Large(World):
        noise: rt.IntArray = rt.array(125_000)

    def setup(world, ctx):
        world.noise[:] = rt.IntArray([ctx.rng.below(1 << 62) for _ in range(125_000)])

    internet = Internet(loss_percent=20)
    table = Table(shooter(state=Large, setup=setup), network=internet, players=3, min_players=2)
    table.run(until=lambda: table.host.frame > 60, rate=60)
    joiner = table.join()
    table.run(seconds=300, until=lambda: joiner.confirmed_frame and table.host.log[-1][2], rate=60)
    assert [peer.stats.stalled_ticks for peer in table.peers[:2]] == [0, 0]
    assert 950_000 < joiner.stats.received_bytes < 1_500_000 and not table.of(joiner, rt.Reconnecting)
    assert joiner.state_at(joiner.confirmed_frame) == table.host.state_at(joiner.confirmed_frame)


@pytest.mark.parametrize(("loss_percent", "packets"), [(0, range(60, 64)), (10, range(125, 143))])
def test_a_host_sends_one_packet_a_frame_and_two_only_once_some_are_lost(loss_percent, packets):
    """Under loss QUIC also acknowledges each gap at once, and the guest's 120 packets a second have 12."""
    internet = Internet(loss_percent=loss_percent)
    table = Table(SHOOTER, network=internet)
    table.run(until=lambda: table.host.frame > 240)
    sent = []
    send = internet.machine_of[table.host].send
    internet.machine_of[table.host].send = lambda *packet: (sent.append(packet), send(*packet))
    table.run(seconds=5)
    assert len(sent) // 5 in packets and table.host.confirmed_frame > 500
    assert abs(table.peers[1].stats.rtt_ms - 104) < 6  # a pong's wait for the next packet does not count


@pytest.mark.parametrize("kbit_per_s", [56, 64, 128])
def test_a_guest_gets_in_over_a_link_that_takes_one_large_packet_at_a_time(kbit_per_s):
    table = Table(network=Internet(), link=rt.Link(rtt_ms=50, kbit_per_s=kbit_per_s))
    table.run(seconds=4, until=lambda: table.peers[1].number, rate=60)
    table.run(seconds=6, rate=60)
    table.assert_lawful(240)
    assert table.peers[1]._transport._carrier.route.up.losses


@pytest.mark.parametrize("homes", [("cone", "cone"), ("symmetric", "blocked")], ids=["direct", "by tcp"])
def test_a_guest_gets_in_and_plays_at_a_round_trip_of_a_second(homes):
    table = Table(network=Internet(*homes, rtt_ms=1000))
    table.run(seconds=8, until=lambda: table.peers[1].number, rate=60)
    table.run(seconds=10, rate=60)
    table.assert_lawful(200)
    assert not any(table.of(peer, rt.Reconnecting | rt.Unreachable) for peer in table.peers)


def test_a_host_that_is_updated_ten_times_a_second_lets_a_crowd_in():
    table = Table(guests=0, network=Internet(), players=2)
    crowd = [table.join(seats=0) for _ in range(32)]
    table.run(seconds=4.5, until=lambda: all(guest.number for guest in crowd), rate=10)


def test_of_two_programs_with_one_identity_the_newer_plays_and_the_older_ends(tmp_path):
    table = Table(guests=0, network=Internet(), players=2)
    older = table.join(identity=tmp_path / "key", timeout_s=4)
    table.run(until=lambda: older.confirmed_frame > 30, rate=60)
    newer = table.join(identity=tmp_path / "key")
    table.run(seconds=2, rate=60)
    frame = table.host.frame
    table.run(seconds=10, rate=60)
    assert not older.running and newer.seats == (1,) and newer.confirmed_frame > frame + 570


def test_a_path_that_dies_after_a_peer_was_frozen_is_given_up_as_soon_as_ever():
    """The probes that waited for the frozen peer are answered late, which says nothing about the path."""
    internet = Internet()
    table = Table(guests=0, network=internet, players=3, timeout_s=100)
    guest = table.join(timeout_s=100)
    table.run(seconds=2, rate=60)
    table.asleep.add(guest)
    table.run(seconds=20, rate=10)
    table.asleep.clear()
    table.run(seconds=1, rate=60)
    assert paths(table) == {"direct"}
    internet.drops = is_direct
    table.run(seconds=3, rate=60)
    assert paths(table) == {"relayed"}


def test_guests_that_wait_for_a_restarted_relays_room_do_not_lock_their_own_home_out():
    """With a token only the host can open the room again, and it shares its address with all of them."""
    internet = Internet(token="sesame", limits=Limits(lookup_rate=(2, 12)))
    home = internet.home("cone")
    table = Table(guests=0, network=internet, home=home, players=2, relay_token="sesame")
    guests = [table.join(seats=0, home=home) for _ in range(8)]
    table.run(until=lambda: all(guest.number for guest in guests), rate=20)
    table.run(seconds=1, rate=20)
    internet.restart_relay()
    table.asleep.add(table.host)
    for guest in guests:  # as if their next keep-alive were due
        guest._transport._membership._ask_soon()
    table.run(seconds=4, rate=20)
    assert internet.relay.counts()["refusals"].keys() == {"no room yet", "stranger"}
    table.asleep.clear()
    table.run(seconds=7, until=lambda: internet.relay.counts()["members"] == 9, rate=20)
    assert not table.of(table.host, rt.Unreachable)


def test_a_host_that_closes_before_the_relays_answer_leaves_no_room_behind():
    internet = Internet()
    table = Table(guests=0, network=internet, players=2)
    table.run(until=lambda: internet.relay.counts()["rooms"])
    table.host.close()
    internet.advance(1)
    assert not table.of(table.host, rt.Reachable) and internet.relay.counts()["rooms"] == 0
