"""Views, effects and `row_id` follow a row, whichever handle a rollback gives it."""

import itertools
import random
from collections import Counter

import pytest
from compilekit import really_compiled

import retick as rt
from retick import Fixed, Vec2
from retick.net import limits
from retick.rollback.engine import Engine
from retick.rollback.view.views import PredictedView
from retick.sim.origin import origin_of
from retick.testing import Network

GRID = 1009  # mines stand on multiples of this, so that a place on the way between two is never one


class Pad(rt.Input):
    lay: bool = rt.held()
    clear: bool = rt.tap()
    move: bool = rt.held()
    dx: int = rt.held(-1, 1)


class Mine(rt.Record):
    pos: Vec2
    owner: int


class World(rt.State):
    mines: rt.Pool[Mine] = rt.pool(40)
    posts: rt.Table[Mine] = rt.per_seat()
    flag: Vec2


class Laid(rt.Effect):
    y: Fixed


def step(world: World, pads: rt.Inputs[Pad], ctx: rt.Context) -> None:
    """Nothing ever walks. A mine's y tells who laid it and when, and only a teleport changes its x."""
    for seat in ctx.present:
        if (pads[seat].clear or world.mines.free < 8) and len(world.mines):
            for at, mine in enumerate(world.mines):
                if at == ctx.frame % len(world.mines):
                    world.mines.kill(mine)
                    break
    for seat in ctx.present:
        pad = pads[seat]
        if pad.lay:
            mine = world.mines.spawn(pos=Vec2(0, GRID * (4 * ctx.frame + seat)), owner=seat)
            ctx.emit(Laid(y=mine.pos.y), key=mine)
        if pad.move:
            world.posts[seat].pos += Vec2(GRID, 0)
            ctx.teleport(world.posts[seat])
            world.flag += Vec2(GRID, 0)
            ctx.teleport(world)
            for at, mine in enumerate(world.mines):
                if at == (ctx.frame + seat) % len(world.mines):
                    mine.pos += Vec2(GRID, 0)
                    ctx.teleport(mine)


def mines(compiled=False, step=step, **options):
    return rt.Game(
        "mines", state=World, input=Pad, step=really_compiled(step) if compiled else step, **options
    )


class Screen:
    """What one peer has drawn and heard."""

    def __init__(self, peer):
        self.peer = peer
        self.mine_by_id = {}
        self.ids = {}
        self.handles = {}
        self.starts = Counter()

    def hear(self, events):
        self.starts.update(event.effect.y for event in events if isinstance(event, rt.Started))

    def draw(self):
        view = self.peer.view
        for place in (view.flag, *(row.pos for row in (*view.mines, *view.posts))):
            assert place.x % GRID == 0 and place.y % GRID == 0, f"frame {self.peer.frame}"
        for mine in view.mines:
            number = self.peer.row_id(mine)
            self.mine_by_id.setdefault(number, set()).add(mine.pos.y)
            self.ids.setdefault(mine.pos.y, set()).add(number)
            self.handles.setdefault(mine.pos.y, set()).add(mine.handle)

    @property
    def renamed(self):
        return sum(len(handles) > 1 for handles in self.handles.values())


@pytest.mark.parametrize("compiled", [False, True])
def test_two_mines_laid_two_frames_apart_stay_put_and_start_once(compiled):
    network, game = Network(seed=1), mines(compiled)
    host, guest = network.host(game, players=2), network.join(game, link=rt.Link(rtt_ms=150))
    screens = Screen(host), Screen(guest)
    laying = [62, 60]
    while host.frame < 120:
        network.advance(1 / 240)
        for screen, frame in zip(screens, laying, strict=True):
            screen.hear(screen.peer.update(Pad(lay=screen.peer.frame == frame)))
            screen.draw()
    assert screens[0].renamed == 1 and len(host.state.mines) == 2
    for screen in screens:
        assert all(screen.starts[mine.pos.y] == len(screen.ids[mine.pos.y]) == 1 for mine in host.state.mines)
        assert all(len(seen) == 1 for seen in screen.mine_by_id.values())
    assert [mine.handle for mine in host.state.mines] == [4098, 8194]


@pytest.mark.parametrize("seed", range(8))
def test_a_row_that_stands_still_is_only_drawn_where_it_stood(seed, tmp_path):
    rng, network, game = random.Random(seed), Network(seed=seed), mines(compiled=seed % 2)
    link = rt.Link(rtt_ms=rng.choice([80, 150, 250]), jitter_ms=20, loss_percent=3, kind="datagram")
    host = network.host(game, players=3, frames=400, record=tmp_path / "match.replay")
    peers = [host, network.join(game, link=link), network.join(game, link=link, thin=True, states_hz=10)]
    screens = list(map(Screen, peers))
    pads = [Pad()] * 3
    outages = 0
    while host.running:
        network.advance(rng.choice([1 / 144, 1 / 144, 1 / 60, 1 / 20]))
        if host.frame > 80 * (outages + 1):
            network.cut(peers[1 + outages % 2], rng.uniform(0.1, 0.6))
            outages += 1
        for at, screen in enumerate(screens):
            if rng.random() < 0.3:
                pads[at] = Pad(lay=rng.random() < 0.4, clear=rng.random() < 0.3, move=rng.random() < 0.3)
            screen.hear(screen.peer.update(pads[at]))
            if screen.peer.frame and rng.random() < 0.8:
                screen.draw()
    assert host.frame == 400 and outages >= 4 and len(screens[2].ids) > 30
    for screen in screens[:2]:
        assert screen.renamed > 10
        assert all(len(seen) == 1 for seen in screen.mine_by_id.values())
        assert all(len(ids) == 1 for ids in screen.ids.values()) and max(screen.starts.values()) == 1
    host.close()
    with rt.replay(game, tmp_path / "match.replay") as replay:
        screen = Screen(replay)
        for _ in range(40):
            replay.step(rng.randint(-20, 40))
            screen.draw()
            engine = replay._engine
            view = PredictedView(engine, 0)
            view.draw(0, engine.frame - 0.5)
            assert all(mine.pos.x % GRID == 0 for mine in view.world.mines)
        assert all(len(ids) == 1 for ids in screen.ids.values()) and len(screen.ids) > 30


def test_ids_of_confirmed_rows_outlast_a_reconnection_and_none_is_given_twice():
    network, game = Network(seed=1), mines()
    host = network.host(game, players=2, timeout_s=2)
    screen = Screen(network.join(game, link=rt.Link(rtt_ms=150), timeout_s=2, reconnect_s=20))
    guest, events, cut = screen.peer, [], False
    while host.frame < 600:
        network.advance(1 / 60)
        host.update(Pad(lay=host.frame % 25 == 8))
        events += guest.update(Pad(lay=guest.frame % 25 == 10 or guest.frame == 103))
        if guest.frame:
            screen.draw()
        if guest.frame >= 100 and not cut:
            network.cut(guest, 4)
            cut = True
    early = [mine for mine in guest.state.mines if mine.pos.y < GRID * 4 * 80]
    assert any(isinstance(event, rt.Reconnected) for event in events)
    assert any(guest.row_id(mine) != mine.handle for mine in early)
    assert all(len(screen.ids[mine.pos.y]) == 1 for mine in early)
    assert all(len(seen) == 1 for seen in screen.mine_by_id.values())


class Shot(rt.Record):
    pos: Vec2
    owner: int
    serial: int


class Range(rt.State):
    shots: rt.Pool[Shot] = rt.pool(50)
    guns: rt.Table[Shot] = rt.per_seat()
    fired: int


class Fired(rt.Effect):
    owner: int


def range_of(key=lambda shot: shot, numbered=False):
    def rules(world, pads, ctx):
        """Seat 0's stick moves every gun and every shot."""
        for row in (*world.guns, *world.shots):
            row.pos += Vec2(10 * pads[0].dx, 0)
        for seat in ctx.present:
            if pads[seat].clear:
                world.fired += numbered
                place = world.guns[seat].pos + Vec2(0, 100 * seat)
                shot = world.shots.spawn(pos=place, owner=seat, serial=world.fired)
                ctx.emit(Fired(owner=seat), key=key(shot))
                if pads[seat].move:
                    world.shots.kill(shot)
        if pads[0].lay:
            world.shots.kill(world.shots.handles)

    return rt.Game("range", state=Range, input=Pad, step=rules)


FIRE = Pad(clear=True)


def guessed(game, *inputs):
    """A timeline ten frames on, with these inputs, none of them final."""
    timeline = rt.Timeline(game, players=2)
    for seat, frame in itertools.product(range(2), range(10)):
        timeline.add_input(seat, frame, Pad(), final=False)
    for seat, frame, pad in inputs:
        timeline.add_input(seat, frame, pad, final=False)
    return timeline, [event for _ in range(10) for event in timeline.advance()]


def corrected(timeline, *inputs):
    for seat, frame, pad in inputs:
        timeline.add_input(seat, frame, pad, final=False)
    return timeline.poll()


def ids(timeline):
    return {shot.owner: timeline.row_id(shot) for shot in timeline.state.shots}


KEYS = {
    "row": lambda shot: shot,
    "handle": lambda shot: shot.handle,
    "int": lambda shot: int(shot.handle),
    "tuple": lambda shot: ("shot", (shot, 1)),
}


@pytest.mark.parametrize("key", KEYS)
@pytest.mark.parametrize("late", [3, 5])
@pytest.mark.parametrize("numbered", [False, True])
def test_a_late_spawn_takes_the_handle_but_not_the_id_or_the_effect(key, late, numbered):
    timeline, (first,) = guessed(range_of(KEYS[key], numbered), (1, 5, FIRE))
    before, handle = ids(timeline), timeline.state.shots.handles[0]
    (second,) = corrected(timeline, (0, late, FIRE))
    assert timeline.state.shots.handles[0] == handle and (first.effect.owner, second.effect.owner) == (1, 0)
    assert ids(timeline)[1] == before[1] != ids(timeline)[0] == timeline.row_id(handle)


def test_a_row_that_dies_in_the_step_of_its_birth_starts_its_effect_once():
    timeline, _ = guessed(range_of(), (1, 5, Pad(clear=True, move=True)))
    assert [event.effect.owner for event in corrected(timeline, (0, 3, FIRE))] == [0]
    assert not corrected(timeline, (1, 5, FIRE)) and len(timeline.state.shots) == 2


def test_a_number_that_only_looks_like_a_handle_starts_its_effect_once():
    timeline, _ = guessed(range_of(lambda shot: 4098), (1, 5, FIRE))
    assert [event.effect.owner for event in corrected(timeline, (0, 3, FIRE))] == [0]


def test_an_id_outlasts_a_corrected_birthplace_and_a_wrong_correction_but_not_another_owner():
    timeline, _ = guessed(range_of(), (1, 5, FIRE))
    before = ids(timeline)
    assert not corrected(timeline, (0, 2, Pad(dx=1))) and ids(timeline) == before
    assert len(corrected(timeline, (1, 5, Pad()), (0, 5, FIRE))) == 1 and ids(timeline)[0] != before[1]
    assert not corrected(timeline, (1, 5, FIRE), (0, 5, Pad())) and ids(timeline) == before
    with pytest.raises(TypeError, match="row_id takes"):
        timeline.row_id("shot")


def test_a_row_that_comes_back_has_the_first_claim_to_its_id():
    def rules(world, pads, ctx):
        for seat in ctx.present:
            if pads[seat].clear:
                world.mines.spawn(pos=Vec2(seat, 0))

    def named():
        return {int(mine.pos.x): timeline.row_id(mine) for mine in timeline.state.mines}

    timeline, _ = guessed(mines(step=rules), (1, 5, FIRE))
    first = named()[1]
    corrected(timeline, (1, 5, Pad()), (0, 5, FIRE))
    assert named() == {0: first}  # nothing tells this from a corrected place
    corrected(timeline, (1, 5, FIRE))
    assert named()[1] == first != named()[0]


def test_ids_last_through_a_long_match_in_bounded_memory():
    timeline, known = rt.Timeline(range_of(), players=2), {}
    for frame in range(1500):
        timeline.add_input(1, frame, FIRE)
        if frame >= 4:
            timeline.add_input(0, frame - 4, Pad(clear=frame % 2 == 0, lay=frame % 20 == 1))
        timeline.advance()
        mine = [shot for shot in timeline.state.shots if shot.owner == 1]
        for age, shot in enumerate(reversed(mine)):
            assert known.setdefault(frame - age, timeline.row_id(shot)) == timeline.row_id(shot)
    assert len(set(known.values())) == len(known) > 1400
    assert len(timeline._engine.identities._aliases) < 500


def test_a_correction_fades_on_a_row_whose_handle_changed():
    timeline, _ = guessed(range_of(), (1, 5, FIRE))
    view = PredictedView(timeline._engine, 0)
    view.draw(0, 10)
    corrected(timeline, (0, 3, FIRE), (0, 7, Pad(dx=1)))
    drawn = []
    for now in (0, 0.1, 5):
        view.draw(now, 10)
        drawn.append([round(float(shot.pos.x)) for shot in view.world.shots])
    assert drawn == [[10, 0], [10, 6], [10, 10]]


def test_a_repair_snaps_and_renews_the_ids_of_a_pool_that_had_other_rows():
    game = mines()
    engines = [Engine(game, origin_of(game, 2, 0)) for _ in range(2)]
    for seat, engine in enumerate(engines):
        engine.finalise(seat, Pad(lay=True)._code, 2 + seat)
        for each in range(2):
            engine.finalise(each, Pad()._code, 9)
        engine.play_to(9)
        engine.settle()
    ours, view = engines[0], PredictedView(engines[0], 0)
    view.draw(0, 9)
    before = {ours.row_id(mine) for mine in ours.state.mines}
    ours.replace(6, engines[1].saved_at(6), agreed=0)
    view.draw(0, 9)
    assert view.world == ours.state and len(before | set(map(ours.row_id, ours.state.mines))) == 5


def test_a_correction_does_not_outlast_a_teleport_that_no_picture_showed():
    def rules(world, pads, ctx):
        world.flag += Vec2(pads[0].dx, 0)
        if ctx.frame == 11:
            world.flag = Vec2(GRID, 0)
            ctx.teleport(world)

    timeline, _ = guessed(mines(step=rules))
    view = PredictedView(timeline._engine, 0)
    view.draw(0, 10)
    corrected(timeline, (0, 7, Pad(dx=1)))
    view.draw(0, 10)
    assert view.world.flag != timeline.state.flag
    for _ in range(4):
        timeline.advance()
    view.draw(0.01, 14)
    assert view.world.flag == Vec2(GRID, 0)


def test_a_thin_client_that_misses_seconds_of_teleports_does_not_slide():
    def rules(world, pads, ctx):
        ctx.teleport(world)
        if ctx.frame % 450 == 120:
            world.posts[0].pos += Vec2(GRID, 0)
            ctx.teleport(world.posts[0])

    network, game = Network(seed=1), mines(step=rules)
    host = network.host(game, players=1, timeout_s=30)
    screen, frames = Screen(network.join(game, seats=0, thin=True, timeout_s=30, view_delay_ms=300)), [0]
    while host.frame < 560:
        network.advance(1 / 120)
        host.update(Pad())
        if not 60 < host.frame < 480:
            screen.peer.update()
            if screen.peer.frame:
                screen.draw()
                frames.append(screen.peer.frame)
    assert max(b - a for a, b in itertools.pairwise(frames)) > 300
    assert screen.peer.view.posts[0].pos.x == GRID


def test_more_teleports_than_a_message_lists_all_hold_and_other_rows_still_glide():
    count = limits.MAX_TELEPORTS + 50

    def rules(world, pads, ctx):
        world.flag += Vec2(1, 0)
        if ctx.frame == 0:
            world.mines.spawn_many(count)
        if ctx.frame == 30:
            for mine in world.mines:
                mine.pos += Vec2(GRID, 0)
                ctx.teleport(mine)

    network = Network(seed=1)
    game = mines(step=rules, capacity={"mines": count})
    host, client = network.host(game, players=1), network.join(game, seats=0, thin=True)
    places, flags = set(), []
    while host.frame < 60:
        network.advance(1 / 240)
        host.update(Pad())
        client.update()
        if host.frame > 25:
            places.update(client.view.mines.col(Mine.pos).x.raw.tolist())
            flags.append(client.view.flag.x)
    assert places == {0, Fixed(GRID).raw} and max(b - a for a, b in itertools.pairwise(flags)) < 1
