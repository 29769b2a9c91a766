"""The life of a match: the lobby, people who come and go, bots, pauses, chat and rematches."""

import itertools

import pytest
from compilekit import really_compiled
from games import GENERAL, SHOOTER, Move, Orders, Pad, Pick, Rules, shooter, step
from netkit import Table, connections

import retick as rt
from retick.net import limits

FAR = rt.Link(rtt_ms=120, jitter_ms=10, loss_percent=2)
POLICIES = [{"late": "wait"}, {"late": "deadline"}, {"max_prediction": 0}]


def presence(table, seat):
    """The frames on which a seat's presence changes."""
    filled = [pads[seat] is not None for pads in table.host.log]
    return [frame for frame in range(1, len(filled)) if filled[frame] != filled[frame - 1]]


def test_the_lobby_has_settings_profiles_ready_up_and_a_loading_barrier():
    table = Table(GENERAL, guests=0, players=3, ready_up=True, frames=60, profile=Pick(name="host"))
    host, guest = (
        table.host,
        table.join(seats=2, profile=[Pick(name="Åsa 👩‍🚀"), Pick(power=3)], loading=True, link=FAR),
    )
    guest.ready()
    table.run(until=lambda: len(host.members) == 2 and host.members[1].ready)
    rules = Rules(rounds=5, tiles=[[0, 0, 0], [0, 0, 7]])
    host.set_settings(rules)
    host.ready()
    table.run(seconds=1)
    assert (host.phase, guest.settings, guest.members) == ("lobby", rules, host.members)
    assert table.of(guest, rt.SettingsChanged)[-1].settings == rules and not host.members[1].ready
    guest.set_profile(Pick(name="Åsa 👩‍🚀"), Pick(power=9))
    guest.ready()
    table.run(seconds=2)
    assert all(table.of(peer, rt.Loading) and peer.phase == "lobby" for peer in table.peers)
    guest.loaded()
    table.run()
    table.assert_lawful(60)
    assert guest.log == host.log and guest.log.settings == rules
    assert [(pick.name, pick.power) for pick in guest.log.profiles] == [
        ("host", 0),
        ("Åsa 👩‍🚀", 0),
        ("bot", 9),
    ]
    assert guest.state != rt.run(GENERAL, guest.log[:], seed=guest.log.seed)


@pytest.mark.parametrize("policy", POLICIES)
def test_a_player_and_a_spectator_drop_in_without_pausing_anyone(policy):
    link = rt.Link(rtt_ms=100)
    table = Table(GENERAL, players=3, min_players=2, link=link, frames=400, **policy)
    table.run(until=lambda: table.host.frame >= 100)
    stalls = [peer.stats.stalled_ticks for peer in table.peers]
    player, spectator = table.join(link=link, profile=Pick(power=4)), table.join(seats=0, link=link)
    table.run()
    table.assert_lawful(400)
    assert [peer.stats.stalled_ticks for peer in table.peers[:2]] == stalls
    assert 100 < player.log.start < presence(table, 2)[0] < 200 and len(presence(table, 2)) == 1
    assert player.state == spectator.state == rt.run(GENERAL, player.log) == rt.run(GENERAL, table.host.log)
    assert table.host._engine.machine.context.profiles[2].power == 4
    assert all(event.frame >= spectator.log.start for event in table.of(spectator, rt.Started))


def test_a_late_joiner_has_the_same_handles():
    class Enemy(rt.Record):
        angry: bool

    class Dungeon(rt.State):
        enemies: rt.Pool[Enemy] = rt.pool(40)
        room: rt.IntArray = rt.array(40)

    def rules(world, pads, ctx):
        if ctx.frame == 5:
            world.room = world.enemies.spawn_many(40)
        for handle in world.room if ctx.frame == 150 else ():
            world.enemies.get(handle).angry = True

    table = Table(rt.Game("dungeon", state=Dungeon, input=Pad, step=rules), frames=160)
    table.run(until=lambda: table.host.frame >= 30)
    late = table.join(seats=0)
    table.run()
    assert 5 < late.log.start < 150 and [peer.frame for peer in table.peers] == [160] * 3
    for peer in table.peers:
        assert len(set(peer.state.room)) == sum(enemy.angry for enemy in peer.state.enemies) == 40


@pytest.mark.parametrize("frame", [0, 50])
def test_a_guest_leaves_before_frame_0_or_when_it_is_caught_up(frame):
    table = Table(guests=2, frames=100, delay=0)
    leaver = table.peers[2]
    table.run(until=lambda: leaver.phase == "playing" and leaver.frame >= frame)
    leaver.close()
    table.run()
    table.assert_lawful(100, table.peers[:2])
    assert [pads[2] is not None for pads in table.host.log] == [at < leaver.frame for at in range(100)]


@pytest.mark.parametrize("notices", [True, False], ids=["after the timeout", "before it"])
def test_a_killed_process_gets_its_own_seat_back_and_nobody_else_pauses(notices):
    table = Table(guests=0, players=4, min_players=3, frames=1500, timeout_s=3 if notices else 30)
    first, _ = table.join(identity="c", link=FAR), table.join(link=FAR)
    table.run(until=lambda: table.host.frame >= 600)
    table.kill(first)
    table.run(seconds=5)
    stranger = table.join()
    table.run(seconds=5)
    table.host.lock()
    again, refused = table.join(identity="c", link=FAR), table.join(seats=0)
    table.run()
    assert (again.number, again.seats, stranger.seats) == (first.number, first.seats, (3,))
    assert "locked" in refused.ending.message and len(presence(table, first.seats[0])) == 2
    table.assert_lawful(1500, [table.host, again, stranger])
    assert not any(peer.stats.stalled_ticks for peer in table.peers[:2])


@pytest.mark.parametrize("policy", POLICIES)
def test_a_guest_reconnects_by_itself_after_an_outage_longer_than_the_timeout(policy):
    table = Table(guests=0, players=2, frames=900, timeout_s=2, **policy)
    guest = table.join(link=FAR, timeout_s=2, reconnect_s=20)
    table.run(until=lambda: guest.frame >= 100)
    table.network.cut(guest, 6)
    table.run()
    table.assert_lawful(900)
    kinds = rt.MatchBegan, rt.Reconnecting, rt.Reconnected, rt.MatchEnded
    assert tuple(map(type, table.of(guest, kinds))) == kinds and len(presence(table, 1)) == 2
    assert table.of(table.host, rt.PeerLeft) == [rt.PeerLeft(1, (1,), rt.Reason.TIMED_OUT)]
    assert sorted(e.id for e in table.of(guest, rt.Started)) == sorted(
        e.id for e in table.of(guest, (rt.Confirmed, rt.Cancelled))
    )


def test_bots_fill_the_empty_seats_and_hand_them_over():
    game = shooter(bot=lambda world, seat, rng: Pad(dx=-1))
    table = Table(game, guests=0, players=2, min_players=1, bots=True, frames=400)
    table.pad = lambda peer, seat: Pad(dx=1)
    table.run(until=lambda: table.host.frame >= 50)
    guest = table.join(link=FAR)
    table.run(until=lambda: table.host.frame >= 250)
    guest.close()
    table.run()
    table.assert_lawful(400, [table.host])
    moves = [pads[1].dx for pads in table.host.log if pads[1].dx]
    assert [move for at, move in enumerate(moves) if move != moves[at - 1] or not at] == [-1, 1, -1]
    assert not presence(table, 1)


@pytest.mark.parametrize("policy", POLICIES)
def test_a_pause_of_a_minute_with_a_timeout_of_five_seconds(policy):
    table = Table(guests=2, link=FAR, timeout_s=5, frames=300, **policy)
    table.run(until=lambda: table.host.frame >= 100)
    table.peers[1].pause()
    table.run(seconds=30, rate=60)
    watcher = table.join(seats=0)
    table.run(seconds=30, rate=60)
    (paused,) = {table.of(peer, rt.Paused)[0] for peer in table.peers}
    assert {(peer.phase, peer.frame) for peer in table.peers} == {
        ("paused", paused.frame)
    } and paused.peer == 1
    with pytest.raises(TypeError, match="spectator"):
        watcher.resume()
    table.peers[2].resume()
    table.run(seconds=1)
    assert all(20 < peer.frame - paused.frame <= 60 for peer in table.peers)
    table.run()
    table.assert_lawful(300)
    assert all(
        table.of(peer, rt.Resumed) == [rt.Resumed(2)] and not table.of(peer, rt.PeerLeft)
        for peer in table.peers
    )


@pytest.mark.parametrize("policy", POLICIES)
def test_a_pause_ends_when_its_guest_is_cut_off(policy):
    table = Table(guests=0, players=2, frames=400, timeout_s=1, **policy)
    guest = table.join(link=FAR, timeout_s=1, reconnect_s=10)
    table.run(until=lambda: guest.frame >= 50)
    guest.pause()
    table.run(until=lambda: table.host.phase == "paused")
    table.network.cut(guest, 2)
    table.run()
    table.assert_lawful(400)
    assert table.of(table.host, rt.Resumed) == [rt.Resumed(1)] and table.of(guest, rt.Reconnected)


def test_a_guest_that_hears_of_a_pause_late_goes_back_to_its_frame():
    table = Table(link=rt.Link(rtt_ms=40), frames=200)
    table.run(until=lambda: table.host.frame >= 50)
    table.network.cut(table.peers[1], 0.4, to_host=False)
    table.host.pause()
    table.run(seconds=0.35)
    assert table.peers[1].frame > table.host.frame + 5
    table.run(seconds=1)
    assert table.peers[1].frame == table.host.frame and table.peers[1].state == table.host.state
    table.host.resume()
    table.run()
    table.assert_lawful(200)


def test_chat_arrives_in_one_order_stays_text_and_has_limits():
    table = Table(guests=2, link=FAR)
    table.run(until=lambda: table.host.frame)
    assert table.peers[1].say("[red]gg\x1b[2J\nété 👋") and table.host.say("hi")
    assert [table.peers[2].say("spam") for _ in range(12)] == [True] * 10 + [False] * 2
    with pytest.raises(ValueError, match="at most 250"):
        table.host.say("x" * 251)
    table.run(seconds=2)
    (heard,) = {tuple(table.of(peer, rt.Chat)) for peer in table.peers}
    assert len(heard) == 12 and rt.Chat(1, "[red]gg\ufffd[2J\ufffdété 👋") in heard


def test_a_kicked_key_stays_out_and_all_that_it_held_is_freed():
    table = Table(guests=0, players=2)
    guest = table.join(identity="pest")
    table.run(until=lambda: guest.frame > 10)
    table.host.kick(guest.number)
    table.run(seconds=1)
    again = table.join(identity="pest")
    table.run(seconds=7)
    assert (guest.ending.reason, again.ending.reason) == (rt.Reason.KICKED, rt.Reason.REFUSED)
    assert table.of(table.host, rt.PeerLeft)[0].reason is rt.Reason.KICKED and table.host.frame > 400
    assert not connections(table.host) and [member.peer for member in table.host.members] == [0]
    with pytest.raises(TypeError, match="only the host"):
        guest.kick(0)


def test_a_rematch_ignores_the_messages_of_the_last_match():
    table = Table(link=rt.Link(rtt_ms=60, kind="datagram", loss_percent=5), frames=90, rematch=True)
    host, guest, old, send = *table.peers, [], table.peers[1]._transport.send
    guest._transport.send = lambda batch: (old.extend(batch), send(batch))
    table.run(until=lambda: table.of(host, rt.MatchEnded))
    first, stale = host.log, old.copy()
    table.run(seconds=1)
    assert {(peer.phase, peer.frame, peer.running) for peer in table.peers} == {("lobby", 90, True)}
    table.assert_lawful(90)
    table.pad = lambda peer, seat: Pad()
    for peer in table.peers:
        peer.ready()
    table.run(until=lambda: host.phase == "playing")
    send(stale)
    table.run(until=lambda: len(table.of(host, rt.MatchEnded)) == 2)
    table.assert_lawful(90)
    assert host.log.seed != first.seed and set(host.log) == {(Pad(), Pad())} != set(first)
    assert len(table.of(guest, rt.MatchBegan)) == 2 and not host.stats.malformed_messages


def test_the_host_can_start_with_empty_seats_and_a_guest_that_never_loads_is_dropped(monkeypatch):
    monkeypatch.setattr(limits, "LOADING_S", 2)
    table = Table(guests=0, players=4, frames=30)
    idle = table.join(loading=True)
    table.run(seconds=1)
    table.host.start()
    table.run()
    assert (idle.ending.reason, table.host.frame) == (rt.Reason.TOO_SLOW, 30)


def test_compiled_code_reads_settings_and_profiles():
    def rules(world, pads, ctx):
        step(world, pads, ctx)
        world.mix += ctx.settings.tiles[1, 2] * ctx.settings.rounds + ctx.profiles[1].power

    options = {"settings": Rules(tiles=4), "profiles": [None, Pick(power=3)]}
    slow, fast = (
        rt.run(shooter(step=f, input=Orders, settings=Rules, profile=Pick), [[Orders()] * 2] * 3, **options)
        for f in (rules, really_compiled(rules))
    )
    assert slow == fast and slow.mix != rt.run(SHOOTER, [[Pad()] * 2] * 3).mix


@pytest.mark.parametrize(
    ("make", "error", "words"),
    [
        (lambda: Rules(rounds=10), ValueError, "1 to 9"),
        (lambda: Rules(tiles=[[1]]), ValueError, "2x3"),
        (lambda: Rules().tiles.__setitem__(0, 1), TypeError, "immutable"),
        (lambda: Pick(name="x" * 17), ValueError, "at most 16"),
        (lambda: Pick(name="a\nb"), ValueError, "control character"),
        (lambda: Move(units=range(10**10)), ValueError, "at most 200, and was given 10000000000"),
        (lambda: Move(units=itertools.count()), ValueError, "at most 200, and was given more"),
        (lambda: rt.local(SHOOTER, players=1, minefield=1), TypeError, "no option 'minefield'"),
        (lambda: Pick(nam="a"), TypeError, "did you mean 'name'"),
        (lambda: rt.local(SHOOTER, players=1, settings=Rules()), TypeError, "declares no settings"),
        (lambda: rt.local(SHOOTER, players=1, ready=True), TypeError, "did you mean 'ready_up'"),
    ],
)
def test_bad_settings_profiles_and_options_are_explained(make, error, words):
    with pytest.raises(error, match=words):
        make()


@pytest.mark.parametrize("late", ["wait", "deadline"])
@pytest.mark.parametrize("seconds", [0.7, 3, 6.5])
def test_a_guest_that_hears_of_its_seat_late_still_plays_it_and_its_keys_show_at_once(late, seconds):
    table = Table(guests=0, players=2, min_players=1, late=late)
    table.pad = lambda peer, seat: Pad()
    table.run(until=lambda: table.host.frame > 60)
    guest = table.join(link=rt.Link(rtt_ms=100, kind="datagram"))
    table.run(until=lambda: table.of(guest, rt.MatchBegan) and guest._node.role.play._claimed)
    table.network.cut(guest, seconds, to_host=False)
    table.run(seconds=seconds + 2.5)
    guest.update(Pad(fire=True))
    table.run(seconds=0.25)
    assert (
        table.host.state.shots == 1
        and not table.host.stats.malformed_messages + guest.stats.malformed_messages
    )
    table.assert_lawful(guest.confirmed_frame)


def test_a_full_host_still_hears_who_is_ready(monkeypatch):
    monkeypatch.setattr(limits, "MAX_PEERS", 3)
    table = Table(guests=3, ready_up=True, frames=30)
    table.run(seconds=1)
    for peer in table.peers:
        peer.ready()
    table.run()
    table.assert_lawful(30)
