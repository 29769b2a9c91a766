"""`Game(data=...)` is compared on joining and on replaying."""

import enum
from array import array
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
import pytest
from fieldkit import Card
from games import SHOOTER, Pick, shooter
from netkit import Table

import retick as rt
from retick import Fixed, Vec2


@dataclass
class Move:
    damage: int


def moves(damage):
    return shooter(data={"names": ["jab"], "moves": {"jab": {"damage": damage}}})


def terms(**data):
    return shooter(data=data)._terms()


def test_a_guest_whose_data_differs_in_one_number_is_refused_by_the_entrys_name():
    table = Table(moves(5), guests=0, players=2, frames=30)
    table.peers.append(other := table.network.join(moves(6)))
    table.run(until=lambda: not other.running)
    assert other.ending.reason is rt.Reason.REFUSED
    assert "data moves is" in other.ending.message
    table.peers.append(same := table.network.join(moves(5)))
    table.run()
    table.assert_lawful(30, [same])


def test_the_last_of_the_most_entries_is_still_named():
    data = {f"{number:0100}": [number] for number in range(200)}
    table = Table(shooter(data=data), guests=0, players=2)
    table.peers.append(other := table.network.join(shooter(data=data | {max(data): 0})))
    table.run(until=lambda: not other.running)
    assert max(data) in other.ending.message


def test_a_replay_names_the_entry_even_if_it_changed_after_the_game_was_made(tmp_path):
    game = moves(5)
    rt.Log(game, players=1).save(tmp_path / "file")
    rt.replay(moves(5), tmp_path / "file")
    game.data["moves"]["jab"]["damage"] = 6
    for other in (game, SHOOTER):
        with pytest.raises(rt.ReplayError, match="data moves is"):
            rt.replay(other, tmp_path / "file")


def values():
    return [
        *(None, 0, 1, True, 1.0, "1", b"1", "", b"", [], {}, set(), 10**5000, "\ud800", Fraction(1, 2)),
        *([1, 2], [2, 1], [[1], 2], ["1,2"], {1, 2}, {1: 2}, {"a": 1, "b": 2}, {"b": 2, "a": 1}, range(2)),
        *(Fixed(1), Vec2(1, 2), Vec2(2, 1), Card(1), Card(2), Move(1), Move(2), Pick(power=1), Pick()),
        *(rt.IntArray([1, 2]), rt.FixedArray([1, 2]), rt.Vec2Array([1], [2]), rt.IntArray([1, 2]) > 1),
        *(np.zeros(4, np.int64), np.zeros((2, 2), np.int64), np.zeros(4), np.array(["a"]), array("b", [1])),
        *(np.arange(5000), np.arange(5000) * (np.arange(5000) != 2500), enum.Enum("E", "A").A),
        *(
            rt.TileMap(rt.IntArray([[1]]), 16),
            rt.TileMap(rt.IntArray([[2]]), 16),
            rt.Box(Vec2(0, 0), Vec2(1, 1)),
        ),
    ]


def test_values_that_the_rules_can_tell_apart_differ_and_others_do_not():
    described = [tuple(terms(x=value)) for value in values()]
    assert described == [tuple(terms(x=value)) for value in values()]
    assert len(set(described)) == len(described)
    grid = np.arange(6).reshape(2, 3)
    assert terms(a=grid, b={0, 8}) == terms(b={8, 0}, a=np.asfortranarray(grid).astype(">i8"))
    assert terms() == SHOOTER._terms()


def test_the_digest_is_pinned_because_replays_hold_it():
    assert dict(terms(x=values()))["data x"] == "digest 3e05fa409d70644b"


def test_data_that_cannot_be_compared_is_refused_at_once():
    loop = []
    loop.append(loop)
    for data, words in [
        ({"rules": [print]}, r"data\['rules'\] holds a builtin"),
        ({"loop": loop}, "contains itself"),
        ({1: 1}, "named by text"),
        ([1], "must be a dict"),
        (dict.fromkeys(map(str, range(201))), "the limit is 200"),
    ]:
        with pytest.raises((TypeError, ValueError), match=words):
            shooter(data=data)
