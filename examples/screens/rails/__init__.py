"""Rails on screen, drawn with Panda3D. It has a window of its own, as the other screens draw in 2D."""

from typing import Any

import retick as rt
from retick.examples import rails

from . import models
from .window import Window


class Screen:
    players = 4
    thin = True  # alone, the player is a thin client of a headless host

    def __init__(self, game: rt.Game) -> None:
        self.game = game
        self._level = models.level()  # now, as lighting it would keep a host waiting

    def hosting(self) -> dict[str, Any]:
        return {"bots": True, "min_players": 1, "ready_up": True, "rematch": True}

    def profile(self, name: str) -> rails.Player:
        return rails.Player(name=name)

    def window(self, peer: rt.Peer[rails.World, rails.Pad]) -> Window:
        return Window(peer, self.game.fps, self._level)
