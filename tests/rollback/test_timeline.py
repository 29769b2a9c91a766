"""Rollback, history and effects, held to `rt.run`."""

import random
import tracemalloc
from collections import Counter

import pytest
from games import SHOOTER, Pad, Shot, shooter, step
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

import retick as rt
from retick.rollback.ledger import Ledger

pads = st.builds(Pad, dx=st.integers(-1, 1), shield=st.booleans(), fire=st.booleans())


class AnyOrder(RuleBasedStateMachine):
    """Inputs arrive in any order, some of them provisional. The model predicts for itself."""

    @initialize(history_bytes=st.sampled_from([None, 5000, 20_000]))
    def start(self, history_bytes):
        self.timeline = rt.Timeline(SHOOTER, players=2, seed=5, history_bytes=history_bytes)
        self.given, self.final, self.events = {}, set(), []

    def expected(self, frames):
        rows, last = [], [Pad(), Pad()]
        for frame in range(frames):
            guesses = [pad and Pad(dx=pad.dx, shield=pad.shield) for pad in last]
            last = [self.given.get((seat, frame), guesses[seat]) for seat in range(2)]
            rows.append(last)
        return rt.run(SHOOTER, rows, seed=5, players=2)

    def give(self, seat, frame, pad, final):
        if (seat, frame) not in self.final:
            self.timeline.add_input(seat, frame, pad, final=final)
            self.given[seat, frame] = pad
            self.final |= {(seat, frame)} if final else set()

    @rule(seat=st.integers(0, 1), back=st.integers(-3, 60), pad=st.none() | pads, final=st.booleans())
    def deliver(self, seat, back, pad, final):
        self.give(seat, max(0, self.timeline.frame - back), pad, final)

    @rule(seat=st.integers(0, 1), count=st.integers(1, 20), pad=pads)
    def deliver_the_oldest(self, seat, count, pad):
        for frame in range(self.timeline.confirmed_frame, self.timeline.confirmed_frame + count):
            self.give(seat, frame, pad, True)

    @precondition(lambda self: self.timeline.frame < 90)
    @rule(count=st.integers(1, 30))
    def advance(self, count):
        for _ in range(count):
            self.events += self.timeline.advance()

    @rule(share=st.fractions(0, 1))
    def read_the_past(self, share):
        frame = int(share * self.timeline.frame)
        assert self.timeline.state_at(frame) == self.expected(frame)

    @rule()
    def read_the_present(self):
        assert rt.checksum(self.timeline.state) == rt.checksum(self.expected(self.timeline.frame))

    @invariant()
    def history_stays_inside_its_budget(self):
        history = self.timeline._engine.history
        assert history.bytes_used <= 2 * history._half

    def teardown(self):
        if not hasattr(self, "timeline"):
            return
        frames = self.timeline.frame
        for seat, frame in [(seat, frame) for seat in range(2) for frame in range(frames)]:
            self.give(seat, frame, Pad(), True)
        self.events += self.timeline.poll()
        assert self.timeline.confirmed_frame == frames
        assert self.timeline.state == rt.run(SHOOTER, self.timeline.log) == self.expected(frames)
        started = [event.id for event in self.events if isinstance(event, rt.Started)]
        closed = [event.id for event in self.events if not isinstance(event, rt.Started)]
        assert sorted(started) == sorted(closed) == sorted(set(started))
        shots = [frame for (_, frame), pad in self.given.items() if pad and pad.fire and frame < frames]
        assert [event.frame for event in self.events if isinstance(event, rt.Confirmed)] == sorted(shots)


TestAnyOrder = AnyOrder.TestCase
TestAnyOrder.settings = settings(max_examples=80, stateful_step_count=25)


def counting(players=2, rules=step, **options):
    """A timeline, and how often each frame has been stepped."""
    steps = Counter()

    def counted(world, pads, ctx):
        steps[ctx.frame] += 1
        rules(world, pads, ctx)

    return rt.Timeline(shooter(step=counted), players=players, **options), steps


def give(timeline, seat, frames, pad=Pad()):  # noqa: B008
    for frame in frames:
        timeline.add_input(seat, frame, pad)


def play(timeline, count):
    return [event for _ in range(count) for event in timeline.advance()]


def test_only_the_frames_from_the_first_wrong_guess_run_again():
    timeline, steps = counting()
    play(timeline, 10)
    give(timeline, 1, range(6))
    timeline.add_input(0, 3, Pad(dx=1), final=False)
    timeline.add_input(0, 3, Pad())
    timeline.poll()
    assert set(steps.values()) == {1}
    give(timeline, 1, [8, 6], Pad(dx=1))
    timeline.advance()
    assert [steps[frame] for frame in range(11)] == [1] * 6 + [2] * 4 + [1]


def test_a_tap_is_never_predicted_and_a_held_input_is():
    timeline = rt.Timeline(SHOOTER, players=1)
    timeline.add_input(0, 0, Pad(dx=1, fire=True))
    play(timeline, 4)
    assert (timeline.state.shots, timeline.state.ships[0].pos.x) == (1, 10)


def test_a_final_input_may_be_repeated_but_not_contradicted():
    timeline = rt.Timeline(SHOOTER, players=2)
    give(timeline, 0, [5, 5], Pad(dx=1))
    with pytest.raises(ValueError, match=r"final input Pad\(dx=1\) on frame 5"):
        timeline.add_input(0, 5, Pad())


def test_a_correction_is_applied_while_stalled():
    timeline = rt.Timeline(SHOOTER, players=3, max_prediction=7)
    give(timeline, 0, range(30))
    give(timeline, 1, range(12))
    give(timeline, 2, range(10))
    play(timeline, 30)
    assert timeline.frame == 17
    give(timeline, 1, range(12, 30), Pad(dx=1))
    timeline.advance()
    assert (timeline.frame, timeline.state.ships[1].pos.x) == (17, 100 + rt.Fixed("12.5"))
    give(timeline, 2, range(10, 30))
    play(timeline, 13)
    assert timeline.state == rt.run(SHOOTER, timeline.log)


def test_an_earlier_correction_after_a_later_one_makes_two_rollbacks():
    timeline, steps = counting(3)
    for seat, known in enumerate((16, 10, 15)):
        give(timeline, seat, range(known))
    play(timeline, 16)
    timeline.add_input(2, 15, Pad(dx=1))
    timeline.poll()
    give(timeline, 1, [10])
    give(timeline, 1, range(11, 16), Pad(dx=-1))
    assert timeline.state == rt.run(SHOOTER, timeline.log)
    assert [steps[frame] for frame in (10, 11, 15)] == [1, 2, 3]


def test_a_predicted_spawn_that_never_happened_leaves_no_trace_in_handles():
    timeline = rt.Timeline(SHOOTER, players=2)
    timeline.add_input(1, 20, Pad(fire=True), final=False)
    give(timeline, 0, range(25))
    timeline.add_input(0, 25, Pad(fire=True))
    play(timeline, 26)
    assert len(timeline.state.bullets) == 2
    give(timeline, 1, range(26))
    assert timeline.state.bullets.handles.tolist() == rt.run(SHOOTER, timeline.log).bullets.handles.tolist()


def test_any_frame_of_a_long_match_can_be_corrected_and_read_inside_the_budget():
    game, rng = shooter(capacity={"bullets": 500}), random.Random(4)
    rows = [[Pad(dx=rng.choice([-1, 1]))] for _ in range(3000)]
    tracemalloc.start()
    timeline = rt.Timeline(game, players=1, history_bytes=1_000_000)
    for frame, (pad,) in enumerate(rows):
        if frame != 2:
            timeline.add_input(0, frame, pad)
        timeline.advance()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1_500_000  # 3,000 of these states would take 75 MB
    timeline.add_input(0, 2, rows[2][0])
    for frame in (3000, 0, 3, 1234):
        assert timeline.state_at(frame) == rt.run(game, rows[:frame], players=1)


def fragile(world, pads, ctx):
    world.mix += 1
    world.shots += 10 // (pads[0].dx + (ctx.frame == 3))


def test_an_exception_on_a_wrong_guess_waits_for_the_real_input():
    timeline = rt.Timeline(shooter(step=fragile), players=1)
    timeline.add_input(0, 0, Pad(dx=-1))
    play(timeline, 8)
    assert (timeline.frame, timeline.state.mix) == (8, 3)
    give(timeline, 0, range(1, 9), Pad(dx=1))
    timeline.advance()
    assert timeline.state.mix == timeline.confirmed_frame == 9


def test_an_exception_on_final_inputs_names_them_and_leaves_the_state_whole():
    timeline = rt.Timeline(shooter(step=fragile), players=1)
    give(timeline, 0, range(9), Pad(dx=-1))
    with pytest.raises(ZeroDivisionError, match=r"frame 3, with the inputs \[Pad\(dx=-1\)\]"):
        play(timeline, 8)
    assert timeline.state.mix == timeline.frame == 3


def test_the_state_is_read_only_outside_the_step():
    state = rt.Timeline(SHOOTER, players=1).state
    for write in (
        lambda: setattr(state, "shots", 1),
        lambda: setattr(state.ships[0], "pos", rt.Vec2(1, 1)),
        lambda: state.bullets.spawn(),
        lambda: state.ships.col(type(state.ships[0]).hp).__iadd__(1),
    ):
        with pytest.raises(TypeError, match="read-only"):
            write()


def test_an_effect_that_is_resimulated_three_times_starts_once_and_is_confirmed_once():
    timeline, steps = counting()
    give(timeline, 0, range(20))
    timeline.add_input(0, 20, Pad(fire=True))
    events = play(timeline, 22)
    for frame, dx in enumerate((1, -1, 1)):
        timeline.add_input(1, frame, Pad(dx=dx))
        events += timeline.poll()
    give(timeline, 1, range(3, 22), Pad(dx=1))
    events += timeline.poll()
    assert steps[20] == 4
    assert [(type(event), type(event.effect), event.frame) for event in events] == [
        (rt.Started, Shot, 20),
        (rt.Confirmed, Shot, 20),
    ]


class Hit(rt.Effect):
    pass


class Block(rt.Effect):
    pass


def test_a_hit_that_turns_out_to_be_a_block_is_cancelled_and_the_block_is_marked_late():
    def rules(world, pads, ctx):
        if ctx.frame == 20:
            ctx.emit(Block() if pads[0].shield else Hit())

    timeline, _ = counting(1, rules)
    (hit,) = play(timeline, 25)
    give(timeline, 0, range(21), Pad(shield=True))
    cancelled, started, confirmed = timeline.advance()
    assert (type(hit), hit.late_frames, type(cancelled), cancelled.id) == (
        rt.Started,
        0,
        rt.Cancelled,
        hit.id,
    )
    assert (type(started), started.effect, started.late_frames) == (rt.Started, Block(), 5)
    assert (type(confirmed), confirmed.id) == (rt.Confirmed, started.id)


def test_the_last_frame_is_known_only_once_it_is_confirmed():
    game = shooter(step=lambda world, pads, ctx: ctx.finish() if ctx.frame == 2 else None)
    timeline = rt.Timeline(game, players=1)
    for _ in range(3):
        timeline.advance()
    assert timeline.finished_frame is None
    for frame in range(3):
        timeline.add_input(0, frame, Pad())
    assert timeline.finished_frame == 3


def test_final_inputs_that_came_ahead_count_once_a_run_reaches_them():
    """A guest that drops in stamps its own last inputs before the host's run up to its first has come."""
    ledger = Ledger(SHOOTER, 1, 0)
    for frame in (3, 4):
        ledger.put(0, frame, 5, True)
    ledger.put(0, 5, 7, False)
    ledger.extend(0, 0, 3)
    assert (ledger.frontier, ledger.span(0, 5)) == (5, [0, 0, 0, 5, 5])
