"""The swarm on screen."""

import pygame

import retick as rt
from retick.examples import swarm

from . import base


class Screen(base.Screen):
    size = 720, 720
    keys = "arrows steer"

    def draw(self, surface: pygame.Surface, peer: rt.Peer[swarm.World, swarm.Pad]) -> None:
        self.scale = self.size[0] / peer.view.side
        places = (peer.view.discs.col(swarm.Disc.pos).to_float() * self.scale).tolist()
        radius = swarm.RADIUS * self.scale
        for place in places:
            pygame.draw.circle(surface, base.STONE, place, max(radius, 1))
        for seat, place in enumerate(places[: len(peer.profiles)]):
            pygame.draw.circle(surface, base.COLOURS[seat], place, max(radius, 5))
