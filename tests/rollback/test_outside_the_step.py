"""What the code around a match may do with the things that the step was given."""

import pytest
from fieldkit import Body, Card, Pad, Player, game, step
from netkit import Table

import retick as rt
from retick import Vec2


class Dealt(rt.Effect):
    cards: object = ()


def keeping(kept):
    def rules(world, pads, ctx):
        step(world, pads, ctx)
        kept.update(world=world, ctx=ctx, rng=ctx.rng, column=world.players.col(Player.stats.attack))

    return game(step=rules)


@pytest.mark.parametrize(
    "statement",
    [
        "ctx.rng.below(6)",
        "rng.uniform(0, 1, size=3)",
        "rng.shuffle([1, 2])",
        "ctx.finish()",
        "ctx.emit(Dealt())",
        "ctx.teleport(world.players[0])",
        "world.space.gravity = 3",
        "world.space.anchors[0].at = Vec2(1, 1)",
        "world.players[0].bag.gold += 1",
        "world.players[0] = world.players[1]",
        "world.players[0].trail[0] = Vec2(9, 9)",
        "world.pile.append(Card(1))",
        "world.ghosts.spawn()",
        "world.space.bodies.kill(world.space.bodies.handles)",
        "column += 1",
    ],
)
def test_what_drawing_code_kept_cannot_change_the_state(statement):
    kept = {"Dealt": Dealt, "Card": Card, "Vec2": Vec2}
    table = Table(keeping(kept), guests=0)
    table.run(until=lambda: table.host.frame == 60)
    before = rt.checksum(table.host.state)
    with pytest.raises(rt.StaleError, match="after the step"):
        exec(statement, kept)
    assert rt.checksum(table.host.state) == before
    assert (kept["ctx"].fps, kept["world"].space.gravity) == (60, 2)
    table.run(until=lambda: table.host.frame == 70)


def test_the_context_is_stale_after_setup_and_after_a_step_that_raised():
    kept = []
    timeline = rt.Timeline(game(setup=lambda world, ctx: kept.append(ctx), step=lambda *_: 1 // 0), players=1)
    for _ in range(2):
        with pytest.raises(rt.StaleError):
            kept[0].rng.below(2)
        timeline.advance()


class Dice:
    def __init__(self, ctx):
        self.ctx, self.total = ctx, ctx.rng.below(6)

    def step(self, pads):
        self.total += self.ctx.rng.below(6)

    def save(self):
        return self.total.to_bytes(4)

    def load(self, data):
        self.total = int.from_bytes(data)


def test_a_simulation_uses_its_context_in_its_step_and_a_copy_of_it_at_any_time():
    timeline = rt.Timeline(rt.Game("dice", input=Pad, simulation=Dice), players=1, history_bytes=1000)
    totals = [timeline.state.total]
    for _ in range(50):
        timeline.advance()
        totals.append(timeline.state.total)
    with pytest.raises(rt.StaleError):
        timeline.state.ctx.rng.below(6)
    past = timeline.state_at(7)
    past.step([Pad()])
    assert (past.total, timeline.state.total) == (totals[8], totals[50])


def test_an_effect_cannot_carry_a_live_list():
    with pytest.raises(TypeError, match=r"Dealt\.cards: a list changes later"):
        rt.run(game(step=lambda world, pads, ctx: ctx.emit(Dealt(cards=world.pile))), [[Pad()]])


@pytest.mark.parametrize("source", ["timeline", "peer", "replay"])
def test_reading_an_old_state_leaves_the_columns_of_the_present_one_alone(source, tmp_path):
    table = Table(game(), guests=0)
    table.pad = lambda peer, seat: Pad(dx=1, draw=True)
    table.run(until=lambda: table.host.confirmed_frame >= 100)
    match, log = table.host, table.host.log
    if source == "timeline":
        match = rt.Timeline(game(), players=1, seed=log.seed)
        for frame, (pad,) in enumerate(log):
            match.add_input(0, frame, pad)
            match.advance()
    elif source == "replay":
        log.save(tmp_path / "match.replay")
        match = rt.replay(game(), tmp_path / "match.replay")
        match.seek(100)
    column = match.state.space.bodies.col(Body.pos)
    places = column.tolist()
    assert match.state_at(9) == rt.run(game(), log.head(9))
    assert column.tolist() == places != []
