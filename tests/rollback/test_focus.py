"""With a focus, only what is near is predicted, and the law holds whatever the step does with it."""

import random
from collections import Counter
from contextlib import nullcontext
from itertools import pairwise

import pytest
from compilekit import really_compiled
from games import SHOOTER, Pad, Shot, shooter, step

import retick as rt
from retick import Fixed, Vec2
from retick.examples import swarm
from retick.sim.compiler.entry import interpreted
from retick.testing import Failed, Network, check, simulate

HERE = rt.Circle(Vec2(0, 0), 50)


def reckless(world, pads, ctx):
    """On a focused run it draws other numbers, spawns, emits, and even finishes."""
    if ctx.focus is not None:
        world.mix += ctx.rng.below(100) + rt.floor(ctx.focus.radius)
        ctx.emit(Shot(pos=ctx.focus.pos), key=99)
        if world.bullets.free:
            world.bullets.spawn(pos=ctx.focus.pos, vel=Vec2(0, 300))
        if ctx.frame % 7 == 0:
            ctx.finish()
    step(world, pads, ctx)


@pytest.mark.parametrize("rules", [reckless, rt.compiled(reckless)], ids=["interpreted", "compiled"])
@pytest.mark.parametrize("seed", range(6))
def test_confirmed_states_and_effects_are_those_of_an_offline_run(seed, rules):
    rng = random.Random(seed)
    frames = [[Pad(dx=rng.randint(-1, 1), fire=rng.random() < 0.2) for _ in range(2)] for _ in range(120)]
    due = [(at + rng.randrange(-2, 12), seat, at) for at in range(120) for seat in range(2)]
    timeline = rt.Timeline(shooter(step=rules), players=2, seed=seed)
    plain = rt.Timeline(SHOOTER, players=2, seed=seed)
    for at, pads in enumerate(frames):
        for seat, pad in enumerate(pads):
            plain.add_input(seat, at, pad)
    expected = [event for _ in frames for event in plain.advance()]
    events = []
    for now in range(135):
        if rng.random() < 0.3:
            timeline.focus = rng.choice([None, HERE, rt.Circle(Vec2(now, 0), Fixed("0.5"))])
        for seat, at in [(seat, at) for when, seat, at in due if max(when, 0) == now]:
            timeline.add_input(seat, at, frames[at][seat])
        events += timeline.advance() if now < 120 else timeline.poll()
        assert timeline.checksum(timeline.confirmed_frame) == plain.checksum(timeline.confirmed_frame)
        assert timeline.checksum() == rt.checksum(timeline.state) and timeline.finished_frame is None

    def confirmed(found):
        return [(event.frame, event.effect) for event in found if isinstance(event, rt.Confirmed)]

    assert timeline.confirmed_frame == 120 and confirmed(events) == confirmed(expected) != []
    started = Counter(event.id for event in events if isinstance(event, rt.Started))
    settled = Counter(event.id for event in events if not isinstance(event, rt.Started))
    assert started == settled and set(started.values()) == {1}
    assert sum(isinstance(event, rt.Cancelled) and event.effect.pos == HERE.pos for event in events) > 10


def test_each_frame_runs_in_full_once_and_no_focused_state_is_saved():
    runs = Counter()
    saves = []

    class Counting:
        def __init__(self, ctx):
            self.ctx = ctx
            self.total = 0

        def save(self):
            saves.append(self.ctx.focus)
            return self.total.to_bytes(8, signed=True)

        def load(self, data):
            self.total = int.from_bytes(data, signed=True)

        def step(self, pads):
            runs[self.ctx.frame, self.ctx.focus] += 1
            self.total += pads[0].dx

    timeline = rt.Timeline(rt.Game("counting", input=Pad, simulation=Counting), players=1)
    timeline.focus = HERE
    for now in range(40):
        if now >= 8:
            timeline.add_input(0, now - 8, Pad(dx=now % 2))
        timeline.advance()
    assert {key: count for key, count in runs.items() if not key[1]} == {(at, None): 1 for at in range(32)}
    assert runs[20, HERE] == 8 and saves == [None] * 33


@pytest.mark.parametrize("style", swarm.STYLES)
def test_the_swarm_predicts_the_discs_in_its_focus_and_no_others(style):
    full, focused = (rt.Timeline(swarm.game(400, style), players=1, seed=3) for _ in range(2))
    focused.focus = rt.Circle(Vec2(300, 300), 200)
    start = full.state.discs.col(swarm.Disc.pos).tolist()
    for _ in range(4):
        full.advance()
        focused.advance()
    seen = Counter()
    for was, true, guessed in zip(start, full.state.discs, focused.state.discs, strict=True):
        distance = was.distance_to(Vec2(300, 300))
        if distance < 120 or distance > 200:
            assert guessed.pos == (true.pos if distance < 120 else was) and true.pos != was
            seen[distance < 120] += 1
    assert min(seen[True], seen[False]) > 20 and 0 < focused.state.collisions < full.state.collisions
    assert rt.checksum(focused.state_at(3)) == full.checksum(3)
    focused.focus = None
    assert focused.checksum() == full.checksum()


def test_a_focused_run_that_raises_holds_the_state_back_and_stops_nothing():
    def fragile(world, pads, ctx):
        step(world, pads, ctx)
        assert ctx.focus is None or ctx.frame != 5

    timeline = rt.Timeline(shooter(step=fragile), players=1)
    timeline.focus = HERE
    timeline.add_input(0, 0, Pad(dx=1))
    for _ in range(8):
        timeline.advance()
    assert timeline.state.ships[0].pos.x == 5 * Fixed("2.5")
    for frame in range(1, 6):
        timeline.add_input(0, frame, Pad(dx=1))
    assert (timeline.confirmed_frame, timeline.state.ships[0].pos.x) == (6, 8 * Fixed("2.5"))
    with pytest.raises(Failed, match=r"(?s)raised on frame \d+ with the focus Circle.*ZeroDivisionError"):
        check(lambda: shooter(step=lambda world, pads, ctx: 1 // (ctx.focus is None)), frames=40, save=None)


LEAKS = []


def leaky(world, pads, ctx):
    step(world, pads, ctx)
    if ctx.focus is not None:
        LEAKS.append(ctx.frame)
    elif LEAKS:
        world.shots += LEAKS.pop() + 1


def test_check_finds_a_focused_run_that_leaves_a_trace_and_passes_one_that_does_not():
    with pytest.raises(Failed, match="differs with a rollback on every frame"):
        check(lambda: shooter(step=leaky), frames=40, save=None)
    assert check(lambda: shooter(step=reckless), frames=40, save=None)["focus"]


@pytest.mark.parametrize("migrate", [False, True])
def test_peers_with_a_focus_agree_with_those_without(migrate):
    link = rt.Link(rtt_ms=120, jitter_ms=10, loss_percent=2)
    game = shooter(step=reckless)
    report = simulate(game, peers=3, frames=240, link=link, focus=(0, 2), migrate=migrate)
    assert [peer["confirmed_frame"] for peer in report["peers"]] == [240] * 3
    again = [peer["resimulated_frames"] for peer in report["peers"]]
    assert again[2] > 1.5 * again[1] > 0


@pytest.mark.parametrize("rate", [30, 144])
def test_a_view_moves_smoothly_in_the_focus_outside_it_and_across_its_edge(rate):
    def drift(world, pads, ctx):
        for ship in world.ships:
            if ctx.focus is None or ship.pos.distance_to(ctx.focus.pos) < ctx.focus.radius:
                ship.pos += Vec2(1, 0)

    game = shooter(step=drift, setup=None)
    network = Network(seed=1)
    host = network.host(game, players=2)
    guest = network.join(game, link=rt.Link(rtt_ms=300), delay=0)
    guest.focus = rt.Circle(Vec2(300, 0), 100)
    drawn = []
    while guest.frame < 540:
        host.update(Pad())
        guest.update(*[Pad()] * len(guest.seats))
        if guest.frame > 100:
            drawn.append((guest.frame, float(guest.view.ships[0].pos.x)))
        network.advance(1 / rate)
    moves = [(after[1] - before[1]) * rate / 60 for before, after in pairwise(drawn)]
    assert min(moves) > -0.01 and max(moves) < 6  # the depth of 18 frames fades in 6; a jump gives 10 or 44
    behind = {frame // 50: frame - x for frame, x in drawn}
    assert behind[2] > 10 and behind[6] < 2 and behind[9] > 10


@pytest.mark.parametrize(
    "focus", [(Vec2(), 5), rt.Box(Vec2(), Vec2()), rt.Circle(rt.Vec2Array(), 5), rt.Circle(Vec2(), 0.5)]
)
def test_a_focus_that_is_no_circle_is_refused(focus):
    timeline = rt.Timeline(SHOOTER, players=1)
    with pytest.raises(TypeError, match=r"a focus is None, or an rt\.Circle"):
        timeline.focus = focus
    with pytest.raises(ValueError, match="from 0 to below 16384, not -1"):
        timeline.focus = rt.Circle(Vec2(), -1)
    assert timeline.focus is None


def inside(points, circle):
    return rt.within(points, circle)


@pytest.mark.parametrize("backend", [interpreted, nullcontext], ids=["numpy", "compiled"])
def test_within_equals_brute_force(backend):
    rng = random.Random(1)
    found = 0
    for count in [0, 1, 63, 64, 65, 200] * 8:
        unit = rng.choice([1, 65536, 2**26])
        centre = rng.choice([0, 2**59, -(2**59)])
        raws = [[centre + unit * rng.randint(-6, 6) for _ in "xy"] for _ in range(count)]
        raws[:2] = [[-(2**63), centre], [centre, 2**63 - 1]][:count]
        points = rt.Vec2Array([Vec2(*map(Fixed.from_raw, raw)) for raw in raws])
        radius = unit * rng.choice([0, 1, 5, 15])
        circle = rt.Circle(Vec2(Fixed.from_raw(centre), Fixed.from_raw(centre)), Fixed.from_raw(radius))
        expected = [at for at, (x, y) in enumerate(raws) if (x - centre) ** 2 + (y - centre) ** 2 < radius**2]
        with backend():
            assert rt.within(points, circle).tolist() == expected
        assert really_compiled(inside)(points, circle).tolist() == expected
        found += len(expected)
    assert found > 500
    with backend(), pytest.raises(TypeError, match=r"one rt\.Circle"):
        rt.within(points, None)
