"""The rules of the carball example."""

import retick as rt
from retick import Vec2
from retick.examples.carball import COUNTDOWN_FRAMES, GOAL_LINE, ROOF, Pad, Rules, body_of, bot, game, put


def played(pad, frames, players=2, game=game, **options):
    timeline, rng = rt.Timeline(game, players=players, **options), rt.Random(1)
    for frame in range(frames):
        for seat in range(players):
            timeline.add_input(seat, frame, pad(timeline.state, seat, rng))
        timeline.advance()
        yield timeline.state


def test_the_stack_stands_until_it_is_hit():
    *_, world = played(lambda *_: Pad(), COUNTDOWN_FRAMES + 150)
    assert body_of(world, world.ball).pos.distance_to(Vec2(0, "4.3")) < rt.Fixed("0.1")


def test_the_bot_beats_a_parked_car_from_either_side():
    for side in (0, 1):
        *_, world = played(lambda w, seat, rng, s=side: bot(w, seat, rng) if seat == s else Pad(), 3000)
        assert world.scores[side] >= world.scores[1 - side] + 2


def test_nothing_leaves_the_pitch_and_the_clock_ends_the_match():
    for frame, world in enumerate(played(bot, 3000, players=4, settings=Rules(seconds=30))):
        if frame % 10 == 0:
            assert all(abs(b.pos.x) < GOAL_LINE + 3 and -1 < b.pos.y < ROOF for b in world.space.bodies)
        if not world.frames_left:
            break
    assert not world.frames_left and frame >= 30 * 60


def test_a_car_on_its_roof_gets_back_on_its_wheels():
    def upside_down(world, ctx):
        game.setup(world, ctx)
        car = world.cars[0]
        for handle, x, y in ((car.body, 0, 70), (car.left.body, 90, 105), (car.right.body, -90, 105)):
            put(world, handle, Vec2(x - 1000, y) / 100, ctx)
        body_of(world, car.body).angle = rt.PI

    flipped = rt.Game(
        "flipped", state=game.state, input=Pad, setup=upside_down, step=game.step, settings=Rules
    )
    *_, world = played(lambda w, *_: Pad(jump=w.frames_left == 7199), 240, players=1, game=flipped)
    assert world.cars[0].grounded and rt.cos(body_of(world, world.cars[0].body).angle) > rt.Fixed("0.99")
