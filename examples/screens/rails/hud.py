"""All that is written over the picture: the clock, the score, chat, the scoreboard and the lobby."""

from __future__ import annotations

import math
from collections import deque
from typing import NamedTuple

from panda3d import core

import retick as rt
from retick.examples import rails

from .models import SEAT_COLOURS, Colour, Node

KEYS = "mouse aims and fires    W A S D run    space jumps    Tab: scores    T: chat    P: pause    Esc: quit"
_LINE_S = 7
_WHITE: Colour = 1, 1, 1
_COLUMNS = ("", -0.62), ("frags", 0.12), ("deaths", 0.37), ("hits", 0.62)


class Score(NamedTuple):
    seat: int
    name: str
    frags: int
    deaths: int
    shots: int


def name_of(peer: rt.Peer, seat: int) -> str:
    name: str = peer.profiles[seat].name
    return f"bot {seat + 1}" if name == rails.Player().name else name


def scores_in(peer: rt.Peer, world: rails.World) -> list[Score]:
    scores = [
        Score(seat, name_of(peer, seat), soldier.frags, soldier.deaths, soldier.shots)
        for seat, soldier in enumerate(world.soldiers)
        if soldier.here
    ]
    return sorted(scores, key=lambda score: (-score.frags, score.deaths))


def _text(
    parent: Node, x: float, y: float, size: float, align: int, colour: Colour = _WHITE
) -> core.TextNode:
    text = core.TextNode("text")
    text.set_align(align)
    text.set_text_color(*colour, 1)
    text.set_shadow(0.05, 0.05)
    node = parent.attach_new_node(text)
    node.set_pos(x, 0, y)
    node.set_scale(size)
    return text


def _card(parent: Node, frame: tuple[float, float, float, float], *colour: float) -> Node:
    maker = core.CardMaker("card")
    maker.set_frame(*frame)
    node = parent.attach_new_node(maker.generate())
    node.set_color(*colour)
    node.set_transparency(True)
    return node


class Lines:
    """A few lines, each of which goes after some seconds."""

    def __init__(self, text: core.TextNode, count: int, lasts_s: float) -> None:
        self._text = text
        self._lasts_s = lasts_s
        self._lines: deque[tuple[float, str]] = deque(maxlen=count)

    def add(self, line: str, now_s: float) -> None:
        self._lines.append((now_s, line))

    def draw(self, now_s: float, *more: str) -> None:
        fresh = [line for added_s, line in self._lines if now_s < added_s + self._lasts_s]
        write(self._text, "\n".join([*fresh, *more]))


def write(text: core.TextNode, words: str) -> None:
    if text.text != words:  # laying text out is slow
        text.text = words


class Hud:
    def __init__(self, centre: Node, left: Node, right: Node) -> None:
        """The three nodes are the middle of the window, and its two top corners."""
        align_left = core.TextNode.A_left
        middle = core.TextNode.A_center
        align_right = core.TextNode.A_right
        self._tint = _card(centre, (-9, 9, -1, 1), 0.6, 0, 0, 0.3)
        self._sight = centre.attach_new_node("sight")
        for half, colour in ((0.009, (0, 0, 0, 0.7)), (0.005, (1, 1, 1, 1))):
            _card(self._sight, (-half, half, -half, half), *colour)
        self._reload = _card(self._sight, (-0.06, 0.06, -0.06, -0.052), 1, 1, 1, 0.8)
        self._clock = _text(centre, 0, 0.88, 0.11, middle)
        self._standing = _text(centre, 0, 0.81, 0.055, middle)
        self._network = _text(left, 0.03, -0.06, 0.04, align_left)
        _text(centre, 0, -0.97, 0.042, middle).text = KEYS
        self.banner = Lines(_text(centre, 0, 0.3, 0.08, middle), 1, 2)
        self.frags = Lines(_text(right, -0.03, -0.07, 0.05, align_right), 5, _LINE_S)
        self.chat = Lines(_text(left, 0.03, -1.55, 0.05, align_left, (1, 1, 0.7)), 5, 2 * _LINE_S)
        self._board = centre.attach_new_node("board")
        _card(self._board, (-0.75, 0.75, -0.52, 0.72), 0.04, 0.05, 0.08, 0.8)
        self._title = _text(self._board, 0, 0.58, 0.1, middle)
        self._footer = _text(self._board, 0, -0.22, 0.05, middle)
        self._footer.set_wordwrap(28)
        self._rows = [
            [
                _text(self._board, x, 0.46 - 0.07 * row, 0.06, align_right if title else align_left)
                for title, x in _COLUMNS
            ]
            for row in range(1 + len(SEAT_COLOURS))
        ]

    def draw_play(self, world: rails.World | None, seat: int | None, scores: list[Score], fps: int) -> None:
        """With no world, there is no match to tell of."""
        soldier = world.soldiers[seat] if world and seat is not None else None
        (self._sight.show if soldier and soldier.alive else self._sight.hide)()
        (self._tint.show if soldier and soldier.waiting else self._tint.hide)()
        self._reload.set_sx(max(soldier.reload / rails.RELOAD_FRAMES if soldier else 0, 1e-3))
        seconds = math.ceil(world.frames_left / fps) if world else 0
        write(self._clock, f"{seconds // 60}:{seconds % 60:02}" if world else "")
        standing = ""
        for rank, score in enumerate(scores if soldier else (), 1):
            if score.seat == seat:
                standing = f"{score.name}    frags {score.frags}    rank {rank} of {len(scores)}"
        write(self._standing, standing)

    def draw_network(self, stats: rt.Stats, pictures_a_second: float) -> None:
        corrections = f"corrections: {stats.mispredictions}"
        write(self._network, f"{pictures_a_second:.0f} fps    {stats.rtt_ms:.0f} ms    {corrections}")

    def draw_board(self, title: str, scores: list[Score], footer: str) -> None:
        """With no title, it is put away."""
        (self._board.show if title else self._board.hide)()
        if not title:
            return
        write(self._title, title)
        write(self._footer, footer)
        table = [(_WHITE, [heading for heading, _ in _COLUMNS])] if scores else []
        for seat, name, frags, deaths, shots in scores:
            cells = [name, str(frags), str(deaths), f"{frags / shots:.0%}" if shots else "-"]
            table.append((SEAT_COLOURS[seat], cells))
        table += [(_WHITE, [""] * len(_COLUMNS))] * (len(self._rows) - len(table))
        for row, (colour, cells) in zip(self._rows, table, strict=True):
            for text, cell in zip(row, cells, strict=True):
                text.set_text_color(*colour, 1)
                write(text, cell)
