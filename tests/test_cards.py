"""The rules of the cards example, and its clicks."""

import pygame
import pytest
from portability.checksums import GOLDEN

import retick as rt
from retick.examples import cards
from retick.examples.cards import Card, Draw, Pad, Play, Suit
from retick.examples.screens import cards as screen
from retick.examples.screens.base import Controls
from retick.testing import states

EIGHT = Card(Suit.CLUBS, 8)
MISFIT = Card(Suit.SPADES, 2)
HEART = Card(Suit.HEARTS, 3)


def deal(world, ctx):
    world.players[0].hand = [EIGHT, MISFIT, HEART]
    world.players[1].hand = [Card(Suit.HEARTS, 9)]
    world.pile = [Card(Suit.CLUBS, 1), Card(Suit.HEARTS, 5)]
    world.suit = Suit.HEARTS


DEALT = rt.Game("dealt", state=cards.World, input=Pad, setup=deal, step=cards.step)


def after(*frames):
    """The world after these frames, each a move or None for each of two seats."""
    return rt.run(DEALT, [[Pad(moves=() if move is None else (move,)) for move in moves] for moves in frames])


def play(card, names=Suit.DIAMONDS):
    return Play(card=card, names=names)


@pytest.mark.parametrize(
    "moves",
    [(play(MISFIT), None), (play(Card(Suit.HEARTS, 9)), None), (None, play(Card(Suit.HEARTS, 9)))],
    ids=["does not fit", "not in the hand", "out of turn"],
)
def test_a_move_against_the_rules_does_nothing(moves):
    assert after(moves) == after((None, None))


def test_only_an_eight_names_the_suit():
    assert after((play(EIGHT), None)).suit is Suit.DIAMONDS
    assert after((play(HEART), None)).suit is Suit.HEARTS


def test_an_empty_deck_is_refilled_from_the_pile_and_then_a_draw_passes():
    world = after((Draw(), None), (None, Draw()))
    assert world.players[0].hand == [Card(Suit.CLUBS, 1), EIGHT, MISFIT, HEART]
    assert (len(world.players[1].hand), len(world.pile), world.turn) == (1, 1, 0)


def test_a_slow_player_draws_and_an_empty_seat_is_skipped():
    world = rt.run(DEALT, [[Pad(), None]] * (cards.TURN_FRAMES + 1))
    assert (len(world.players[0].hand), len(world.players[1].hand), world.turn) == (4, 1, 0)


def test_no_card_is_lost_or_doubled():
    log = rt.Log.load(cards.game, GOLDEN / "cards.replay")
    for _, world in states(cards.game, log):
        held = [card for player in world.players for card in player.hand]
        everything = world.deck + world.pile + held
        assert len(everything) == len(set(everything)) == cards.PACK


def test_clicks_draw_play_and_name_a_suit():
    world = after((None, None))
    player = screen.Screen(DEALT)
    places = dict(screen.own_hand(world, 0))

    def click(place):
        event = pygame.Event(pygame.MOUSEBUTTONDOWN, button=pygame.BUTTON_LEFT, pos=place.center)
        return player.pad(Controls([], [event], place.center), world, 0).moves

    assert click(screen.DECK) == (Draw(),)
    assert click(places[HEART]) == (play(HEART, Suit.HEARTS),)
    assert click(screen.CHOICES[Suit.SPADES]) == click(places[EIGHT]) == ()
    assert click(screen.CHOICES[Suit.SPADES]) == (play(EIGHT, Suit.SPADES),)
