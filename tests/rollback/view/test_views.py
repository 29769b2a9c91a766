"""What the player sees: `peer.view`, and thin clients."""

import itertools

import pytest
from compilekit import really_compiled
from games import GENERAL, Build, Orders, Pad
from netkit import Table, connections

import retick as rt
from retick import Fixed, Vec2
from retick.rollback.view.views import DelayedView, Received
from retick.sim.machine import Machine
from retick.testing import Network


class Body(rt.Record):
    pos: Vec2
    heading: Fixed = rt.blend("angle")
    mode: Fixed = rt.blend("snap", default=Fixed(7))


class World(rt.State):
    bodies: rt.Table[Body] = rt.per_seat()
    sparks: rt.Pool[Body] = rt.pool(4)
    frame: int


def step(world, pads, ctx):
    """Bodies move 10 a frame. Spark n lives at y = 100n, and the oldest goes as a new one comes."""
    world.frame += 1
    for seat in ctx.present:
        body = world.bodies[seat]
        body.pos += Vec2(10 * pads[seat].dx, 0)
        body.heading, body.mode = (body.heading + 1) % rt.TAU, body.mode + 1
        if pads[seat].fire:
            body.pos += Vec2(0, 1000)
            ctx.teleport(body)
    for spark in world.sparks:
        spark.pos += Vec2(1, 0)
        if spark.pos.x == 20:
            world.sparks.kill(spark)
    if ctx.frame % 10 == 0:
        world.sparks.spawn(pos=Vec2(0, 10 * ctx.frame))


GAME = rt.Game("motion", state=World, input=Pad, step=step)


def film(
    pad,
    *,
    seconds=5,
    link=None,
    rate=144,
    game=GAME,
    read=lambda view: float(view.bodies[0].pos.x),
    during=None,
    **options,
):
    """What a guest draws and what it holds, after the first second, while the host plays `pad(frame)`."""
    network = Network(seed=1)
    host, guest, drawn, exact = (
        network.host(game, players=2),
        network.join(game, link=link, **options),
        [],
        [],
    )
    while host.frame < 60 * seconds:
        network.advance(1 / rate)
        host.update(pad(host.frame))
        guest.update(Pad(dx=1))
        if during:
            during(network, host, guest)
        view = guest.view
        if host.frame > 60:
            drawn.append(read(view))
            exact.append(read(guest.state))
    return drawn, exact


def moves(places):
    return [b - a for a, b in itertools.pairwise(places)]


@pytest.mark.parametrize("thin", [False, True])
def test_steady_motion_is_drawn_steadily_on_a_rough_link(thin):
    link = rt.Link(rtt_ms=100, jitter_ms=20, loss_percent=1)
    drawn, exact = film(lambda frame: Pad(dx=1), seconds=20, link=link, thin=thin)
    assert 0 < min(moves(drawn)) <= max(moves(drawn)) < 1.5 * 600 / 144 < max(moves(exact))


def test_a_reversal_fades_in_and_the_view_comes_back_to_the_state():
    drawn, exact = film(lambda frame: Pad(dx=(frame < 100) - (100 <= frame < 200)), link=rt.Link(rtt_ms=150))
    assert max(map(abs, moves(drawn))) < max(map(abs, moves(exact))) / 3 and drawn[-1] == exact[-1]


def test_own_movement_is_immediate_while_others_are_corrected():
    network = Network()
    host, guest = network.host(GAME, players=2, delay=0), network.join(GAME, link=rt.Link(rtt_ms=150))
    faded = 0
    while host.frame < 120:
        host.update(Pad(dx=host.frame // 7 % 3 - 1))
        guest.update(Pad(dx=host.frame // 9 % 3 - 1))
        assert host.view.bodies[0].pos == host.state.bodies[0].pos
        faded += host.view.bodies[1].pos != host.state.bodies[1].pos
        host.wait()
    assert faded > 50


@pytest.mark.parametrize("thin", [False, True])
@pytest.mark.parametrize("compiled", [False, True])
def test_angles_snaps_teleports_and_rows_by_handle(thin, compiled):
    def read(view):
        body = view.bodies[0]
        return float(view.bodies[1].heading), body.mode, body.pos.y, [spark.pos.y for spark in view.sparks]

    game = rt.Game("motion", state=World, input=Pad, step=really_compiled(step)) if compiled else GAME
    drawn, _ = film(
        lambda frame: Pad(fire=frame % 50 == 20), link=rt.Link(rtt_ms=100), game=game, read=read, thin=thin
    )
    headings, modes, heights, sparks = zip(*drawn, strict=True)
    assert all(0.3 < turn % float(rt.TAU) < 0.55 for turn in moves(headings))
    assert not any(mode % 1 for mode in modes) and len(set(heights)) > 3
    assert not any(height % 1000 for height in heights) and not any(y % 100 for row in sparks for y in row)
    for y in {y for row in sparks for y in row}:
        assert sum(shown for shown, _ in itertools.groupby(y in row for row in sparks)) == 1


@pytest.mark.parametrize("field", ["aim", "trail"])
def test_with_secrets_a_teleport_holds_whichever_field_has_jumped(field):
    class Turret(rt.Record):
        pos: Vec2
        aim: Fixed

    class Snake(rt.Record):
        trail: rt.FixedArray = rt.array(2)

    class Yard(rt.State):
        turrets: rt.Table[Turret] = rt.table(1)
        snakes: rt.Table[Snake] = rt.table(1)

    def jump(world, pads, ctx):
        if ctx.frame % 20 == 0:
            world.turrets[0].aim += 100
            world.snakes[0].trail[1] += 100
            ctx.teleport(world.turrets[0])
            ctx.teleport(world.snakes[0])

    game = rt.Game("yard", state=Yard, input=Pad, step=jump, hide=lambda world, seats: None)
    read = {"aim": lambda view: view.turrets[0].aim, "trail": lambda view: view.snakes[0].trail[1]}[field]
    drawn, _ = film(lambda frame: Pad(), seconds=3, game=game, read=read)
    assert len(set(drawn)) > 3 and not any(value % 100 for value in drawn)


def test_two_states_viewed_between_and_after():
    machine, states = Machine.start(GAME, 1, 0), []
    for frame, place in ((0, 100), (50, 150)):
        machine.world.bodies[0].pos = Vec2(place, place)
        states.append(Received(frame, machine.save()))
    view = DelayedView(machine.layout, 0, states, 1000)
    for time_ms, place in ((-20, 100), (25, 125), (75, 175), (9000, 400)):
        view.draw(0, time_ms)
        assert view.world.bodies[0].pos == Vec2(place, place)


def test_a_thin_client_draws_100_ms_in_the_past_and_blends_back_after_starving():
    cuts = []

    def cut(network, host, guest):
        if host.frame == 120 and not cuts:
            cuts.append(network.cut(guest, 0.3, to_host=False))
        if host.frame == 100:
            assert guest.view.frame == pytest.approx(host.frame - 7, abs=1)

    drawn, exact = film(lambda frame: Pad(dx=frame < 125), link=rt.Link(rtt_ms=20), thin=True, during=cut)
    assert max(drawn) > exact[-1] + 50 and drawn[-1] == exact[-1] and min(moves(drawn)) > -20


@pytest.mark.parametrize("policy", [{"late": "wait"}, {"late": "deadline"}, {"max_prediction": 0}])
def test_thin_clients_play_and_watch_without_running_the_step(policy):
    class Guarded(rt.Game):
        step = property(lambda game: lambda *arguments: pytest.fail("the step ran"), lambda game, step: None)

    thin = Guarded(
        **{
            name: getattr(GENERAL, name)
            for name in ("name", "state", "input", "step", "setup", "settings", "profile")
        }
    )
    table, link = (
        Table(GENERAL, guests=0, players=3, min_players=2, frames=301, **policy),
        rt.Link(rtt_ms=80, loss_percent=5, kind="datagram"),
    )
    table.pad = lambda peer, seat: Orders(dx=1)
    table.peers.append(first := table.network.join(thin, thin=True, link=link, states_hz=20))
    table.run(until=lambda: first.frame > 60)
    table.peers += [table.network.join(thin, thin=True, link=link, seats=seats) for seats in (1, 0)]
    first.update(Orders(orders=[Build(number=5)]))
    first.pause()
    table.run(until=lambda: all(peer.phase == "paused" for peer in table.peers))
    first.resume()
    table.run()
    assert all(peer.state == table.host.state == rt.run(GENERAL, peer.log) for peer in table.peers)
    assert all(ship.pos.x > 100 * seat + 200 for seat, ship in enumerate(first.state.ships))
    assert [pads[1].orders for pads in table.host.log if pads[1].orders] == [(Build(number=5),)]
    assert 80 < first.stats.states_received <= 102


def test_a_slow_thin_client_gets_fewer_states_and_no_growing_queue():
    table = Table(GAME, guests=0, players=1, frames=600)
    client = table.join(seats=0, thin=True)
    table.run(until=lambda: client.frame > 30)
    table.asleep.add(client)
    table.run(seconds=5)
    (remote,) = connections(table.host)
    assert len(remote.channel._flying) + len(remote.channel._queue) < 15
    table.asleep.clear()
    table.run()
    assert client.state == table.host.state and client.stats.states_received < 180


def test_a_player_who_leaves_disappears_once_from_a_thin_clients_view():
    class Room(rt.State):
        avatars: rt.Pool[Body] = rt.pool(2)
        handles: rt.IntArray = rt.array(2)

    def rules(world, pads, ctx):
        for seat in ctx.joined:
            world.handles[seat] = world.avatars.spawn().handle
        for seat in ctx.left:
            world.avatars.kill(world.handles[seat])

    table, counts = Table(rt.Game("room", state=Room, input=Pad, step=rules), frames=200), []
    client = table.join(
        seats=0, thin=True, view_delay_ms=400, link=rt.Link(rtt_ms=60, jitter_ms=25, kind="datagram")
    )
    table.run(until=lambda: table.host.frame > 100)
    table.peers[1].close()
    while client.running:
        table.run(seconds=1 / 240)
        counts.append((len(client.view.avatars), len(client.state.avatars)))
    assert [both for both, _ in itertools.groupby(counts)] == [(2, 2), (2, 1), (1, 1)]


def test_a_wrong_blend_is_refused():
    with pytest.raises(TypeError, match="cannot blend"):

        class Wrong(rt.Record):
            hp: int = rt.blend("linear")
