"""`rt.List`, with Python's list as the oracle."""

import copy
import itertools
import operator
import random

import pytest
from fieldkit import Bag, Card, Player, Suit, World
from games import once

import retick as rt

CAPACITY = 5


def any_card(rng):
    return Card(rng.randrange(3), rng.choice(list(Suit)), rng.random() < 0.2)


def any_operation(rng):
    """A function of one list, whose arguments are already chosen."""
    card, cards = any_card(rng), [any_card(rng) for _ in range(rng.randrange(5))]
    at, end, times = rng.randint(-7, 7), rng.randint(-7, 7), rng.randint(-1, 3)
    part = slice(rng.choice([at, None]), rng.choice([end, None]), rng.choice([None, None, 2, -1, -2]))
    backward = rng.random() < 0.5
    compare = rng.choice([operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge])
    return rng.choice(
        [
            lambda x: x.append(card),
            lambda x: x.insert(at, card),
            lambda x: x.extend(iter(cards)),
            lambda x: x.extend(x),
            lambda x: x.pop(),
            lambda x: x.pop(at),
            lambda x: x.remove(card),
            lambda x: x.clear(),
            lambda x: x.reverse(),
            lambda x: x.sort(),
            lambda x: x.sort(key=lambda item: item.rank, reverse=backward),
            lambda x: (x.count(card), card in x, len(x), bool(x), repr(x), x.copy(), list(reversed(x))),
            lambda x: x.index(card),
            lambda x: x.index(card, at, end),
            lambda x: x[at],
            lambda x: x[part],
            lambda x: operator.setitem(x, at, card),
            lambda x: operator.setitem(x, part, cards),
            lambda x: operator.setitem(x, part, x),
            lambda x: operator.delitem(x, at),
            lambda x: operator.delitem(x, part),
            lambda x: (x + cards, cards + x, x + x, x * times, times * x),
            lambda x: operator.iadd(x, tuple(cards)) is x,
            lambda x: operator.imul(x, times) is x,
            lambda x: (compare(x, cards), compare(cards, x), compare(x, x), x == tuple(x)),
            lambda x: [x.remove(item) for item in x if item.rank == card.rank],
            lambda x: [x.pop() for _ in reversed(x) if len(x) > 1],
            lambda x: rt.Random(at).shuffle(x),
            lambda x: rt.Random(at).choice(x),
        ]
    )


def outcome(operation, items):
    try:
        return repr(operation(items))
    except (IndexError, ValueError, OverflowError) as error:
        return type(error)


@pytest.mark.parametrize("seed", range(4))
def test_a_list_does_what_pythons_does_and_its_bytes_follow_from_its_items(seed):
    rng, model, overflows = random.Random(seed), [], 0
    world, fresh = once(World, lambda world, ctx: None), once(World, lambda world, ctx: None)
    hand = world.players[1].hand
    for _ in range(1500):
        operation, after = any_operation(rng), model.copy()
        expected = outcome(operation, after)
        if len(after) > CAPACITY:
            expected, after, overflows = OverflowError, model, overflows + 1
        assert outcome(operation, hand) == expected
        model = after
        assert repr(list(hand)) == repr(model)
        other = copy.copy(fresh)
        other.players[1].hand = model
        assert world == other
    assert overflows > 10


@pytest.mark.parametrize(
    ("change", "error", "words"),
    [
        (lambda p: p.hand.extend([Card(1)] * 4), OverflowError, r"World\.players\[0\]\.hand holds at most 5"),
        (lambda p: setattr(p, "hand", itertools.repeat(Card(1))), OverflowError, "at most 5"),
        (lambda p: operator.imul(p.hand, 10**15), OverflowError, "at most 5"),
        (
            lambda p: p.hand.extend([Card(1), Card(0.5)]),
            TypeError,
            r"hand\[3\]\.rank: cannot store the float",
        ),
        (lambda p: p.hand.insert(0, Card(1, 0)), ValueError, r"hand\[0\]\.suit: 0 is not a Suit"),
        (lambda p: p.hand.append((1, 1, True)), TypeError, "use a Card"),
        (lambda p: setattr(p, "hand", 3), TypeError, "hand: cannot store int; use a list"),
        (lambda p: p.hand.sort(key=lambda card: 1 // (card.rank - 1)), ZeroDivisionError, "zero"),
    ],
)
def test_a_refused_change_leaves_the_list_alone(change, error, words):
    player = once(World, lambda world, ctx: None).players[0]
    player.hand = [Card(2), Card(1)]
    with pytest.raises(error, match=words):
        change(player)
    assert player.hand == [Card(2), Card(1)]


def test_assigning_takes_any_iterable_even_the_list_itself():
    bag = Bag(coins=range(3))
    bag.coins = bag.coins
    bag.coins += [7]
    bag.coins = reversed(bag.coins)
    bag.coins = (coin + 1 for coin in bag.coins)
    assert bag.coins == [8, 3, 2, 1]
    assert type(copy.copy(bag.coins)) is list


def test_a_list_follows_its_row_and_goes_stale_with_it():
    ghosts = once(World, lambda world, ctx: None).ghosts
    first, second = ghosts.spawn(bag=Bag(coins=[1])), ghosts.spawn(bag=Bag(coins=[2]))
    killed, moved = first.bag.coins, second.bag.coins
    ghosts.kill(first)
    ghosts.col(Player.status)  # closes the gap
    moved.append(3)
    assert (second.bag.coins, ghosts.spawn().bag.coins) == ([2, 3], [])
    for use in (len, list, lambda x: x.append(1), lambda x: x.clear(), lambda x: first.hand):
        with pytest.raises(rt.StaleError):
            use(killed)


def test_a_list_outside_the_step_is_read_only():
    world = once(World, lambda world, ctx: world.pile.append(Card(1)))
    pile = world._arena.world(frozen=True).pile
    for change in (list.pop, list.clear, list.sort, list.reverse):
        with pytest.raises(TypeError, match=r"World\.pile: this state is read-only"):
            getattr(pile, change.__name__)()
    assert pile == [Card(1)]


@pytest.mark.parametrize(
    ("path", "cell", "byte", "words"),
    [
        ("pile", 0, 9, "pile is out of range"),
        ("pile", 0, 2, r"pile\[\]\.suit is out of range"),
        ("pile", 0, 0, "past its end"),
        ("pile[].suit", 0, 0, "out of range"),
        ("pile[].suit", 1, 1, "past its end"),
        ("pile[].face_up", 0, 2, "out of range"),
        ("pile[].face_up", 7, 2, "past its end"),
    ],
)
def test_a_foreign_state_must_hold_a_list_in_its_one_form(path, cell, byte, words):
    arena = once(World, lambda world, ctx: world.pile.append(Card(1)))._arena
    saved = bytearray(arena.save())
    arena.layout.validate(bytes(saved))
    (column,) = (column for column in arena.layout.blocks[0].columns if column.leaf.path == path)
    saved[column.offset + cell] = byte
    with pytest.raises(ValueError, match=words):
        arena.layout.validate(bytes(saved))
