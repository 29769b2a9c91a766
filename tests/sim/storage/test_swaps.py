"""Assignments with several targets, whose values are live views."""

import ast
import copy
import dis
import importlib
import inspect
import itertools
import random

import pytest
from fieldkit import Bag, Card, Player, World
from games import once

import retick as rt
from retick import Vec2
from retick.sim.storage.swaps import _multiple_stores


@pytest.fixture
def world():
    def fill(world, ctx):
        for n, player in enumerate(world.players):
            player.bag, player.hand, player.trail, player.heat = Bag(gold=n), [Card(n)], Vec2(n, n), n

    return once(World, fill)


def run(world, statement):
    """The statement inside a loop and a function, as it would be in a step."""
    source = f"def step(t, a, b, c):\n  for _ in range(1):\n    {statement}\n"
    names = {"copy": copy.copy, "Bag": Bag, "Player": Player, "memoryview": memoryview, "world": world}
    exec(source, names)
    names["step"](world.players, *world.players)
    return [player.bag.gold for player in world.players]


@pytest.mark.parametrize(
    "statement",
    [
        "t[0], t[1] = t[1], t[0]",
        "t[0], t[1] = b, a",
        "t[0], t[1], t[2] = t[1], t[2], t[0]",
        "t[0], t[1] = Player(), t[0]",
        "t[0], x, t[1] = b, 5, a",
        "t[0], x, y, t[1], z = b, 5, 6, a, 7",
        "t[0], (t[1], t[2]) = c, (a, b)",
        "t[0], t[1 if a else 2] = b, a",
        "t[0], t[2 if a is None else 1] = b, a",
        "pair = [b, a]; t[0], t[1] = pair",
        "a.bag, b.bag = b.bag, a.bag",
        "t[0], b.bag = t[1], a.bag",
        "a.bag, t[1] = b.bag, a",
        "a.hand, b.hand = b.hand, a.hand",
        "a.hand[:], b.hand[:] = b.hand, a.hand",
        "a.hand, world.pile = [], a.hand",
        "a.trail, b.trail = b.trail, a.trail",
        "a.heat, b.heat = b.heat, a.heat[::-1]",
        pytest.param(
            "; ".join(f"_ and t.n{n}" for n in range(300)) + "; a.bag, b.bag = b.bag, a.bag", id="many names"
        ),
    ],
)
def test_an_assignment_that_would_lose_a_value_is_refused(world, statement):
    with pytest.raises(TypeError, match=r"World\..*already overwritten.*copy\.copy"):
        run(world, statement)


@pytest.mark.parametrize(
    ("statement", "gold"),
    [
        ("t[0] = t[1]", [1, 1, 2]),
        ("t[0] = t[1]; t[2] = t[0]", [1, 1, 1]),
        ("t[0] = b; t[1] = a", [1, 1, 2]),
        ("t[0], x = t[1], 5; t[2] = a", [1, 1, 1]),
        ("t[0], x = pair = [b, 5]; t[2] = a", [1, 1, 1]),
        ("t[0] = t[1] = t[2]", [2, 2, 2]),
        ("t[0] = t[1] = t[0]", [0, 0, 2]),
        ("t[0], t[1] = t[1], t[2]", [1, 2, 2]),
        ("t[1], t[1] = t[1], t[1]", [0, 1, 2]),
        ("a.hand, b.bag = b.hand, a.bag", [0, 0, 2]),
        ("a.bag.gold, b.bag.gold = b.bag.gold, a.bag.gold", [1, 0, 2]),
        ("t[0], t[1] = copy(t[1]), copy(t[0])", [1, 0, 2]),
        ("a.bag, c.bag = c.bag, copy(a.bag)", [2, 1, 0]),
        ("with memoryview(b''): t[0] = b\n    t[2] = a", [1, 1, 1]),
        ("for n in (1,): t[0] = b\n    t[2] = a", [1, 1, 1]),
        ("for i, j, k in ((0, 1, 2), (0, 0, 0)): t[i], t[j] = t[k], t[k]", [2, 2, 2]),
    ],
)
def test_an_assignment_that_loses_nothing_copies(world, statement, gold):
    assert run(world, statement) == gold


def test_copies_of_rows_can_be_put_in_any_order(world):
    rows = [copy.copy(player) for player in world.players]
    for order in itertools.permutations(rows):
        world.players[0], world.players[1], world.players[2] = order
        assert list(map(repr, world.players)) == list(map(repr, order))
    assert len(set(map(repr, rows))) == 3


def test_shuffling_rows_is_refused_before_anything_changes(world):
    before = copy.copy(world)
    for rows in (world.players, world.players[1].heat, world.players.col(Player.trail)):
        with pytest.raises(TypeError, match="shuffle a list of their indices"):
            rt.Random(1).shuffle(rows)
    assert world == before
    with pytest.raises(TypeError, match="already overwritten"):
        random.Random(1).shuffle(world.players)


def pairs_in_source(source):
    """Where each two attribute or item targets of one statement end, according to the parser."""

    def ends(target):
        if isinstance(target, ast.Attribute | ast.Subscript):
            return [(target.end_lineno, target.end_col_offset)]
        inner = [target.value] if isinstance(target, ast.Starred) else getattr(target, "elts", ())
        return [end for part in inner for end in ends(part)]

    for node in ast.walk(ast.parse(source)):
        targets = node.targets if isinstance(node, ast.Assign) else [getattr(node, "target", None)]
        yield from itertools.combinations([end for target in targets for end in ends(target)], 2)


def pairs_in_bytecode(code):
    places, names = list(code.co_positions()), {i.offset: i.opname for i in dis.get_instructions(code)}
    for later, earlier in _multiple_stores(code).items():
        if names[later] in ("STORE_ATTR", "STORE_SUBSCR", "STORE_SLICE"):
            yield from ((places[first // 2][1::2], places[later // 2][1::2]) for first in earlier)
    for inner in filter(inspect.iscode, code.co_consts):
        yield from pairs_in_bytecode(inner)


@pytest.mark.parametrize("module", ["collections", "difflib", "random", "statistics", "tarfile", "threading"])
def test_the_bytecode_is_read_as_the_parser_reads_the_source(module):
    source = inspect.getsource(importlib.import_module(module))
    assert set(pairs_in_bytecode(compile(source, module, "exec"))) == set(pairs_in_source(source))
