"""The bits of the maths, the generator and the examples never change."""

import json
import shutil

import pytest
from games import SHOOTER, shooter, step
from portability.checksums import GOLDEN, bodies, example, numbers, routes, space, walks

from retick.sim.replayfile import ReplayFile
from retick.testing import Failed, golden


def test_the_maths_and_the_generator():
    assert numbers() == json.loads((GOLDEN / "numbers.json").read_text())


def test_bodies():
    assert bodies() == json.loads((GOLDEN / "bodies.json").read_text())


def test_paths():
    assert routes() == json.loads((GOLDEN / "paths.json").read_text())


def test_characters():
    assert walks() == json.loads((GOLDEN / "characters.json").read_text())


def test_three_dimensions():
    assert space() == json.loads((GOLDEN / "space.json").read_text())


def test_tag():
    world = example("tag")
    assert (world.it, world.safe_until) == (0, 997)  # seat 0 is tagged last, on frame 937


def test_swarm():
    assert example("swarm").collisions == 8648


def test_duel():
    assert [fighter.wins for fighter in example("duel").fighters] == [2, 0]
    assert ReplayFile(GOLDEN / "duel.replay").end == 1213  # seat 0 wins on that frame


def test_arena():
    assert [ship.score for ship in example("arena").ships] == [240, 87]


def test_armies():
    assert len(example("armies").units) == 2192  # of 5,000, after 25 seconds


def test_carball():
    assert example("carball").scores.tolist() == [1, 0]  # after ten seconds


def test_cards():
    assert [len(player.hand) for player in example("cards").players] == [2, 4, 0, 19]
    assert ReplayFile(GOLDEN / "cards.replay").end == 2648  # seat 2 plays its last card on that frame


def test_rails():
    assert [soldier.frags for soldier in example("rails").soldiers] == [0, 2, 1, 0]  # after ten seconds


def test_a_changed_rule_is_named_by_frame_and_field(tmp_path, monkeypatch):
    def changed(world, pads, ctx):
        step(world, pads, ctx)
        world.ships[1].hp -= ctx.frame == 123

    path = tmp_path / "new" / "shooter.replay"
    with pytest.raises(Failed, match="is now recorded"):
        golden(SHOOTER, path)
    assert golden(SHOOTER, path).shots > 10
    with pytest.raises(
        Failed, match=r"(?s)after state 120, by state 130.*ships\[1\].hp is 2 now and 3 in the file"
    ):
        golden(shooter(step=changed), path)
    with pytest.raises(Failed, match="another game"):
        golden(SHOOTER, shutil.copy(GOLDEN / "tag.replay", tmp_path))
    monkeypatch.setenv("RETICK_RECORD", "1")
    assert golden(shooter(step=changed), path).ships[1].hp == 2
