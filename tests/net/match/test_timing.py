"""Pacing, and commands that arrive exactly once whatever the link does."""

import pytest
from games import GENERAL, Build, Move, Orders, Pad, shooter, step
from netkit import Table

import retick as rt
from retick.net import limits

LINK = rt.Link(rtt_ms=100)


@pytest.mark.parametrize("drift", [3, -3])
def test_a_guest_that_starts_early_with_a_drifting_clock_is_in_step_after_five_seconds(drift):
    table = Table(guests=0, players=2)
    guest = table.join(link=LINK, drift_percent=drift)
    table.run(until=lambda: guest.frame)
    guest._local.match.clock.slip(-3)
    table.run(seconds=5)
    for _ in range(50):
        table.run(seconds=0.1)
        assert abs(guest.frame - table.host.frame) <= 1
    assert abs(guest.stats.clock_offset_ms) < 17 and guest.stats.rtt_ms == pytest.approx(100, rel=0.15)


@pytest.mark.parametrize(("seats", "seconds"), [(1, 5), (0, 10)], ids=["dragged window", "spectator"])
def test_a_frozen_peer_stalls_nobody_and_catches_up_with_bounded_work(seats, seconds):
    table = Table(guests=2, players=3 + seats, link=LINK, frames=1000, timeout_s=12)
    sleeper = table.join(seats=seats, link=LINK)
    table.run(until=lambda: sleeper.frame >= 60)
    table.asleep.add(sleeper)
    table.run(seconds=seconds)
    table.asleep.clear()
    for turn in range(round(seconds * 0.4 * 240)):
        before = sleeper.frame
        table.run(seconds=1 / 240)
        assert sleeper.frame - before <= (4 if turn else limits.MAX_STEPS_PER_TICK)
    assert abs(sleeper.frame - table.host.frame) <= 1
    table.run()
    table.assert_lawful(1000)
    assert not any(peer.stats.stalled_ticks for peer in table.peers[:3])


def test_inputs_that_arrive_in_bunches_keep_their_own_frames():
    table = Table(guests=0, players=2, frames=200, send_hz=10)
    guest = table.join(send_hz=10, delay=2, link=LINK)
    table.pad = lambda peer, seat: Pad(dx=peer.frame % 3 - 1)
    table.run()
    table.assert_lawful(200)
    assert [pads[1].dx for pads in table.host.log[10:]] == [(frame - 2) % 3 - 1 for frame in range(10, 200)]
    assert guest._transport.paths_with_host()[0]._turn < 120  # 200 frames, with the pings


def test_the_delay_follows_the_link_and_can_be_changed_in_mid_match():
    table = Table(guests=1, players=3, link=rt.Link(rtt_ms=40), frames=600)
    far = table.join(link=rt.Link(rtt_ms=400))
    table.pad = lambda peer, seat: Pad()
    table.run(until=lambda: far.frame >= 60)
    near = table.peers[1]
    assert near.stats.delay_frames == 2 < 7 <= far.stats.delay_frames
    for delay, frames in ((20, 20), (0, 0), (9, 9), ("auto", 2)):
        near.set_delay(delay)
        near.update(Pad(fire=True))
        table.run(seconds=4.5 if delay == "auto" else 1)
        assert near.stats.delay_frames == frames
    table.run()
    table.assert_lawful(600)
    assert far.state.shots == 4 and far.stats.substituted_inputs < 10 and near.stats.step_ms > 0


def test_the_stats_say_who_is_being_waited_for():
    table = Table(guests=2, late="wait", max_prediction=8)
    table.run(until=lambda: table.host.frame >= 30)
    table.network.cut(table.peers[2], 1)
    table.run(seconds=0.8)
    assert table.host.stats.waiting_for == table.peers[1].stats.waiting_for == (2,)
    table.run(seconds=2)
    assert table.host.stats.waiting_for == ()


def test_a_guest_that_cannot_keep_up_says_so():
    """Each of its steps takes two frames' time."""
    table = Table(guests=1, players=3, timeout_s=30)

    def slow_step(world, pads, ctx):
        step(world, pads, ctx)
        table.run(seconds=2 / 60, rate=60)

    slow = table.network.join(shooter(step=slow_step))
    while slow.running and table.network.time < 20:
        slow.update(Pad())
        table.run(seconds=1 / 60, rate=60)
    table.run(seconds=1)
    assert slow.ending.reason == table.of(table.host, rt.PeerLeft)[0].reason == rt.Reason.TOO_SLOW
    assert "this machine" in slow.ending.message


def orders_of(table, seat):
    return [order for pads in table.host.log if pads[seat] for order in pads[seat].orders]


def test_a_held_direction_is_predicted_and_a_command_is_not():
    seen = []
    game = shooter(input=Orders, step=lambda world, pads, ctx: seen.append(pads[1]))
    timeline = rt.Timeline(game, players=2)
    timeline.add_input(1, 0, Orders(dx=1, orders=[Build(number=4)]))
    for _ in range(3):
        timeline.advance()
    assert [(pad.dx, pad.orders) for pad in seen] == [(1, (Build(number=4),)), (1, ()), (1, ())]


def test_commands_of_0_3_and_200_units_arrive_and_201_raises_at_the_sender():
    table = Table(GENERAL, link=LINK, frames=120)
    table.pad, guest = lambda peer, seat: Orders(), table.peers[1]
    table.run(until=lambda: guest.frame > 10)
    moves = [
        Move(units=[rt.Handle(n << 40) for n in range(count)], to=rt.Vec2(-1, "0.5")) for count in (0, 3, 200)
    ]
    for move in moves:
        guest.update(Orders(orders=(move,)))
    with pytest.raises(ValueError, match="at most 200, and was given 201"):
        Move(units=range(201))
    table.run()
    table.assert_lawful(120)
    assert orders_of(table, 1) == moves


@pytest.mark.parametrize("late", ["wait", "deadline"])
@pytest.mark.parametrize("outage", [{}, {"to_host": False}, {"from_host": False}])
@pytest.mark.parametrize("seconds", [0.7, 4], ids=["late", "reconnects"])
def test_commands_arrive_once_and_in_order_through_an_outage(late, outage, seconds):
    table = Table(GENERAL, guests=0, players=2, late=late, frames=800, timeout_s=2)
    guest, sent = (
        table.join(link=rt.Link(rtt_ms=80, loss_percent=10, kind="datagram"), timeout_s=2, reconnect_s=9),
        [],
    )
    table.pad = lambda peer, seat: Orders()
    table.run(until=lambda: guest.frame > 10)
    for turn in range(200):
        if turn == 20:
            table.network.cut(guest, seconds, **outage)
        if guest.phase == "playing":
            sent += [Build(number=turn // 3)] * 2
            guest.update(Orders(orders=sent[-2:]))
        table.run(seconds=1 / 30)
    table.run()
    table.assert_lawful(800)
    assert orders_of(table, 1) == sent and bool(table.of(guest, rt.Reconnected)) == (seconds > 2)


def test_the_largest_commands_of_many_seats_on_one_frame_all_get_through():
    class Huge(rt.Command):
        numbers: tuple[int, ...] = rt.many(1200)

    class Heavy(Pad):
        orders: tuple[Huge, ...] = rt.commands(per_frame=1)

    table, huge = (
        Table(shooter(input=Heavy), guests=1, players=8, seats=7, frames=60),
        Huge(numbers=[-(1 << 62)] * 1200),
    )
    table.pad = lambda peer, seat: Heavy()
    table.run(until=lambda: table.host.frame > 5)
    sizes, send = [], table.host._transport.send
    table.host._transport.send = lambda batch: (sizes.extend(len(data) for _, data, _ in batch), send(batch))
    table.host.update(*[Heavy(orders=[huge])] * 7)
    table.run()
    table.assert_lawful(60)
    assert [orders_of(table, seat) for seat in range(7)] == [[huge]] * 7
    assert 40_000 < max(sizes) <= limits.MAX_MESSAGE_BYTES
