"""Cards: Crazy Eights for two to four, with lists and commands. Its drawing is in screens/cards.py.

Play a card of the same suit or rank as the last, or an eight, which names the next suit. Or draw one.
The first empty hand wins. Only the host knows the deck and every hand.
"""

from enum import IntEnum
from typing import NamedTuple

import retick as rt

PACK = 52
DEALT = 5
WILD = 8
TURN_FRAMES = 15 * 60  # then the player draws
BOT_THINKS_FRAMES = 40


class Suit(IntEnum):
    CLUBS = 0
    DIAMONDS = 1
    SPADES = 2
    HEARTS = 3


class Card(NamedTuple):
    suit: Suit
    rank: int  # from 1, the ace, to 13


FACE_DOWN = Card(Suit.CLUBS, 0)


class Play(rt.Command):
    card: Card
    names: Suit  # counts only for an eight


class Draw(rt.Command):
    pass


class Pad(rt.Input):
    moves: tuple[Play | Draw, ...] = rt.commands(per_frame=1)


class Player(rt.Record):
    hand: rt.List[Card] = rt.many(PACK)


class World(rt.State):
    players: rt.Table[Player] = rt.per_seat()
    deck: rt.List[Card] = rt.many(PACK)
    pile: rt.List[Card] = rt.many(PACK)  # face up, with the last card played on top
    suit: Suit  # to follow
    turn: int  # a seat
    waited_frames: int


class Moved(rt.Effect):
    drew: bool


def setup(world: World, ctx: rt.Context) -> None:
    world.deck = [Card(suit, rank) for suit in Suit for rank in range(1, 14)]
    ctx.rng.shuffle(world.deck)
    for player in world.players:
        player.hand = sorted(world.deck.pop() for _ in range(DEALT))
    world.pile.append(world.deck.pop())
    world.suit = world.pile[-1].suit


def fits(world: World, card: Card) -> bool:
    return card.suit == world.suit or card.rank in (world.pile[-1].rank, WILD)


def draw(world: World, hand: rt.List[Card], ctx: rt.Context) -> None:
    if not world.deck:
        world.deck = world.pile[:-1]
        del world.pile[:-1]
        ctx.rng.shuffle(world.deck)
    if world.deck:
        hand.append(world.deck.pop())
        hand.sort()


def step(world: World, pads: rt.Inputs[Pad], ctx: rt.Context) -> None:
    hand = world.players[world.turn].hand
    world.waited_frames += 1
    # A command may be late, repeated or forged, so one that is out of turn or against the rules does nothing.
    move = next(iter(pads[world.turn].moves), None)
    if isinstance(move, Play) and move.card in hand and fits(world, move.card):
        hand.remove(move.card)
        world.pile.append(move.card)
        world.suit = move.names if move.card.rank == WILD else move.card.suit
        ctx.emit(Moved(drew=False))
    elif isinstance(move, Draw) or world.waited_frames >= TURN_FRAMES:
        draw(world, hand, ctx)
        ctx.emit(Moved(drew=True))
    elif world.turn in ctx.present:
        return
    if not hand:
        ctx.finish()  # the turn stays with the winner
        return
    world.turn = (world.turn + 1) % ctx.players
    world.waited_frames = 0


def hide(world: World, seats: tuple[int, ...]) -> None:
    """Everyone may count the cards of the deck and of the other hands, and nobody may read them."""
    world.deck = [FACE_DOWN] * len(world.deck)
    for seat, player in enumerate(world.players):
        if seat not in seats:
            player.hand = [FACE_DOWN] * len(player.hand)


def bot(world: World, seat: int, rng: rt.Random) -> Pad:
    """It keeps its eights for last, and names the suit that it has most of."""
    if world.turn != seat or world.waited_frames < BOT_THINKS_FRAMES:
        return Pad()
    hand = world.players[seat].hand
    playable = [card for card in hand if fits(world, card)]
    if not playable:
        return Pad(moves=(Draw(),))
    plain = [card for card in playable if card.rank != WILD]
    suits = [card.suit for card in hand if card.rank != WILD]
    return Pad(moves=(Play(card=rng.choice(plain or playable), names=max(Suit, key=suits.count)),))


game = rt.Game("cards", state=World, input=Pad, setup=setup, step=step, hide=hide, bot=bot, max_players=4)
