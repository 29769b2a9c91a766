"""Cards on screen. An eight that waits for its suit is the player's own business, and not in the state."""

import pygame

import retick as rt
from retick.examples import cards
from retick.examples.cards import Card, Draw, Pad, Play, Suit, World

from . import base
from .base import COLOURS, Controls, Tone, write

CARD_SIZE = 76, 108
DECK = pygame.Rect((380, 210), CARD_SIZE)
PILE = pygame.Rect((504, 210), CARD_SIZE)
CHOICES = {suit: pygame.Rect(364 + 60 * suit, 350, 52, 52) for suit in Suit}
RANKS = {1: "A", 11: "J", 12: "Q", 13: "K"}
RED = "#d62828"
BLACK = "#11151c"
GREY = "#9aa0a8"
# Where the other hands lie, by the number of other hands.
ACROSS = {1: (480,), 2: (280, 680), 3: (170, 480, 790)}

Points = list[tuple[float, float]]
STEM: Points = [(0, 0), (-0.35, 1), (0.35, 1)]
# Each suit's circles and polygons, because the default font has no suits.
SHAPES: dict[Suit, tuple[Points, list[Points]]] = {
    Suit.CLUBS: ([(0, -0.5), (-0.5, 0.2), (0.5, 0.2), (0, 0)], [STEM]),
    Suit.DIAMONDS: ([], [[(0, -1), (0.75, 0), (0, 1), (-0.75, 0)]]),
    Suit.SPADES: ([(-0.42, 0.2), (0.42, 0.2), (0, 0)], [STEM, [(0, -1), (0.8, -0.05), (-0.8, -0.05)]]),
    Suit.HEARTS: ([(-0.42, -0.4), (0.42, -0.4)], [[(0, 0.95), (0.8, -0.15), (0, -0.4), (-0.8, -0.15)]]),
}


def fan(count: int, centre: tuple[int, int], width: int) -> list[pygame.Rect]:
    """The places of a hand's cards, which overlap if they must."""
    gap = min(CARD_SIZE[0] + 8, (width - CARD_SIZE[0]) / max(count - 1, 1))
    card = pygame.Rect((0, 0), CARD_SIZE)
    return [card.move_to(center=(centre[0] + gap * (at - (count - 1) / 2), centre[1])) for at in range(count)]


def own_hand(world: World, seat: int) -> list[tuple[Card, pygame.Rect]]:
    hand = world.players[seat].hand
    return list(zip(hand, fan(len(hand), (480, 500), 920), strict=True))


def draw_suit(surface: pygame.Surface, suit: Suit, centre: tuple[int, int], size: int) -> None:
    colour = RED if suit in (Suit.DIAMONDS, Suit.HEARTS) else BLACK
    circles, polygons = SHAPES[suit]
    for x, y in circles:
        pygame.draw.circle(surface, colour, (centre[0] + x * size, centre[1] + y * size), 0.47 * size)
    for corners in polygons:
        pygame.draw.polygon(
            surface, colour, [(centre[0] + x * size, centre[1] + y * size) for x, y in corners]
        )


def draw_blank(surface: pygame.Surface, place: pygame.Rect, colour: str) -> None:
    pygame.draw.rect(surface, colour, place, border_radius=8)
    pygame.draw.rect(surface, base.PAPER, place, 2, border_radius=8)


def draw_face(surface: pygame.Surface, place: pygame.Rect, card: Card, paper: str = "white") -> None:
    draw_blank(surface, place, paper)
    write(surface, RANKS.get(card.rank, str(card.rank)), 26, BLACK, midtop=(place.left + 15, place.top + 7))
    draw_suit(surface, card.suit, (place.left + 15, place.top + 34), 8)
    draw_suit(surface, card.suit, (place.centerx + 6, place.centery + 16), 22)


class Screen(base.Screen):
    keys = "click a card to play it, or the deck to draw"

    def __init__(self, game: rt.Game) -> None:
        super().__init__(game)
        self._eight: Card | None = None

    def pad(self, controls: Controls, world: World, seat: int) -> Pad:
        if world.turn != seat:
            self._eight = None
            return Pad()
        for event in controls.events:
            if event.type == pygame.MOUSEBUTTONDOWN and event.button == pygame.BUTTON_LEFT:
                move = self._click(event.pos, world, seat)
                if move is not None:
                    return Pad(moves=(move,))
        return Pad()

    def _click(self, pointer: tuple[int, int], world: World, seat: int) -> Play | Draw | None:
        eight = self._eight
        self._eight = None
        for suit, place in CHOICES.items():
            if eight and place.collidepoint(pointer):
                return Play(card=eight, names=suit)
        if DECK.collidepoint(pointer):
            return Draw()
        for card, place in reversed(own_hand(world, seat)):  # the last is on top
            if place.collidepoint(pointer):
                if card.rank != cards.WILD:
                    return Play(card=card, names=card.suit)
                self._eight = card
                break
        return None

    def draw(self, surface: pygame.Surface, peer: rt.Peer[World, Pad]) -> None:
        world = peer.view
        seats = len(world.players)
        own = peer.seats[0] if peer.seats else 0
        for card, place in own_hand(world, own):
            if card == cards.FACE_DOWN:  # to a spectator
                draw_blank(surface, place, COLOURS[own])
                continue
            playable = world.turn == own and cards.fits(world, card)
            draw_face(surface, place.move(0, -12 if playable else 0), card, "white" if playable else GREY)
        self._draw_label(surface, world, own, "you" if peer.seats else "seat 0", (480, 574))
        for after, x in enumerate(ACROSS.get(seats - 1, ()), 1):
            seat = (own + after) % seats
            for place in fan(len(world.players[seat].hand), (x, 110), 240):
                draw_blank(surface, place, COLOURS[seat])
            self._draw_label(surface, world, seat, f"seat {seat}", (x, 30))
        self._draw_middle(surface, world)

    def _draw_label(
        self, surface: pygame.Surface, world: World, seat: int, name: str, centre: tuple[int, int]
    ) -> None:
        count = len(world.players[seat].hand)
        write(surface, f"{name}: {count}" if count else f"{name} won", 28, COLOURS[seat], center=centre)
        if world.turn == seat and count:
            width = 160 * (1 - world.waited_frames / cards.TURN_FRAMES)
            pygame.draw.rect(surface, COLOURS[seat], (centre[0] - width / 2, centre[1] + 14, width, 4))

    def _draw_middle(self, surface: pygame.Surface, world: World) -> None:
        draw_blank(surface, DECK, base.STONE)
        write(surface, str(len(world.deck)), 32, center=DECK.center)
        draw_face(surface, PILE, world.pile[-1])
        if world.pile[-1].rank == cards.WILD:
            pygame.draw.circle(surface, "white", (PILE.right + 44, PILE.centery), 26)
            draw_suit(surface, world.suit, (PILE.right + 44, PILE.centery), 16)
        if self._eight:
            write(
                surface, "name a suit", midright=(CHOICES[Suit.CLUBS].left - 12, CHOICES[Suit.CLUBS].centery)
            )
            for suit, place in CHOICES.items():
                draw_blank(surface, place, "white")
                draw_suit(surface, suit, place.center, 16)

    def tone(self, effect: rt.Effect) -> Tone:
        drew = isinstance(effect, cards.Moved) and effect.drew
        return Tone(260, 180, 0.08) if drew else Tone(500, 760, 0.08)
