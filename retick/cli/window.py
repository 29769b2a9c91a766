"""The window of `retick play`: its loop, the lobby, the overlay and a replay's seek bar."""

from __future__ import annotations

import textwrap
import time
from collections.abc import Callable
from typing import Any

import pygame

from ..examples.screens.base import DIM, INK, PAPER, STONE, Controls, Screen, places, write
from ..net.events import HostChanged, MatchEnded, Phase, Reachable, Unreachable
from ..peer import Peer
from ..replays import Replay
from ..rollback.effects import Event
from .effects import Effects

_MAX_HZ = 240
_FOOTER = 26
_MAX_MARKS = 300
_NEWS_S = 4.0


class Window:
    def __init__(self, screen: Screen, peer: Peer[Any, Any]) -> None:
        pygame.display.init()
        pygame.font.init()
        pygame.display.set_caption(f"retick: {screen.game.name}")
        self._screen = screen
        self._peer = peer
        self._effects = Effects(screen)
        self._surface = pygame.display.set_mode((screen.size[0], screen.size[1] + _FOOTER), depth=32)
        self._field = self._surface.subsurface((0, 0), screen.size)
        self._bar = pygame.Rect(0, screen.size[1] - 14, screen.size[0], 14)
        self._overlay = False
        self._result = ""
        self._relay_trouble = ""
        self._news = "", 0.0  # a line about the host, and until when it is shown

    def run(self, each_turn: Callable[[], object], note: Callable[[Event], object]) -> None:
        """Play until the window is closed."""
        peer = self._peer
        clock = pygame.Clock()
        while True:
            events = pygame.event.get()
            controls = Controls(pygame.key.get_pressed(), events, pygame.mouse.get_pos())
            if controls.pressed(pygame.K_ESCAPE) or any(event.type == pygame.QUIT for event in events):
                return
            self._command(controls)
            each_turn()
            playing = peer.phase is Phase.PLAYING
            pads = [self._screen.pad(controls, peer.state, seat) for seat in peer.seats if playing]
            for event in peer.update(*pads):
                self._effects.take(event, time.perf_counter())
                self._result = event.message if isinstance(event, MatchEnded) else self._result
                if isinstance(event, Reachable | Unreachable):
                    self._relay_trouble = event.message if isinstance(event, Unreachable) else ""
                if isinstance(event, HostChanged):
                    self._news = self._who_hosts(), time.perf_counter() + _NEWS_S
                note(event)
            self._draw()
            clock.tick(_MAX_HZ)

    def _command(self, controls: Controls) -> None:
        peer = self._peer
        replaying = isinstance(self._peer, Replay)
        self._overlay ^= controls.pressed(pygame.K_TAB)
        if controls.pressed(pygame.K_RETURN) and peer.phase is Phase.LOBBY:
            peer.ready()
        if (peer.seats or replaying) and controls.pressed(pygame.K_p, *[pygame.K_SPACE] * replaying):
            (peer.resume if peer.phase is Phase.PAUSED else peer.pause)()
        if isinstance(peer, Replay):
            if pygame.mouse.get_pressed()[0] or controls.clicked(pygame.BUTTON_LEFT):
                share = min(max(controls.mouse[0] / self._bar.width, 0), 1)
                if controls.mouse[1] >= self._bar.top - 20:
                    peer.seek(peer.frames[round(share * (len(peer.frames) - 1))])
            if frames := controls.pressed(pygame.K_RIGHT) - controls.pressed(pygame.K_LEFT):
                peer.step(frames)
            peer.speed = min(
                max(
                    peer.speed * 2 ** (controls.pressed(pygame.K_UP) - controls.pressed(pygame.K_DOWN)),
                    1 / 16,
                ),
                16,
            )

    def _draw(self) -> None:
        peer = self._peer
        field = self._field
        keys = f"{self._screen.keys}; P pauses"
        self._surface.fill(PAPER)
        self._screen.draw(field, peer)
        for effect, age in self._effects.flashes(time.perf_counter()):
            self._screen.flash(field, effect, age)
        if self._overlay:
            self._draw_overlay()
        if isinstance(peer, Replay):
            done = self._bar.width * peer.frames.index(peer.frame) / max(len(peer.frames) - 1, 1)
            pygame.draw.rect(field, STONE, self._bar)
            pygame.draw.rect(field, INK, (self._bar.topleft, (done, self._bar.height)))
            keys = f"frame {peer.frame} at {peer.speed:g}×: space pauses, the arrows step and set the speed"
        elif peer.phase is not Phase.PLAYING:
            self._draw_notice()
        self._draw_news()
        write(
            self._surface, f"{keys}; Tab shows the network", 20, DIM, midleft=(8, field.height + _FOOTER / 2)
        )
        pygame.display.flip()

    def _who_hosts(self) -> str:
        peer = self._peer
        return "you are hosting" if peer.host == peer.number else f"peer {peer.host} is hosting"

    def _draw_news(self) -> None:
        text, until = self._news
        if time.perf_counter() < until:
            middle = self._field.width / 2
            self._field.fill(PAPER, (middle - 130, 50, 260, 36))
            write(self._field, f"{text} now", 28, center=(middle, 68))

    def _draw_notice(self) -> None:
        peer = self._peer
        lines = self._wrapped(self._result if peer.phase is Phase.ENDED else peer.phase.value)
        if peer.phase is Phase.LOBBY:
            lines = self._wrapped(self._result or "lobby") + self._how_to_join()
            for member in peer.members:
                names = (
                    ", ".join(getattr(profile, "name", "player") for profile in member.profiles) or "watching"
                )
                marks = [
                    mark for mark, has in (("host", member.peer == peer.host), ("ready", member.ready)) if has
                ]
                lines.append(", ".join([f"peer {member.peer}: {names}", *marks]))
            lines.append("press Enter when you are ready" if peer.seats else "")
        top = self._field.height / 2 - 17 * len(lines)
        self._field.fill(PAPER, (0, top - 30, self._field.width, 34 * len(lines) + 26))
        for at, line in enumerate(lines):
            size = 46 if line == peer.code else 28
            write(self._field, line, size, center=(self._field.width / 2, top + 34 * at))

    def _wrapped(self, text: str) -> list[str]:
        return textwrap.wrap(text, self._field.width // 11, break_on_hyphens=False)

    def _how_to_join(self) -> list[str]:
        invite = self._peer.invite
        code = self._peer.code
        if not invite or not code:
            return [f"invite: {invite}"] if invite else []
        relay = invite.rpartition("/")[0]
        return [f"room code, at {relay}:", code, *self._wrapped(self._relay_trouble)]

    def _draw_overlay(self) -> None:
        stats = self._peer.stats
        self._screen.draw_exact(self._field, self._peer.state)
        for world, colour, radius, width in (
            (self._peer.state, "magenta", 7, 2),
            (self._peer.view, "white", 3, 0),
        ):
            for table in places(world):
                for place in self._screen.pixels(table[:_MAX_MARKS]):
                    pygame.draw.circle(self._field, colour, place, radius, width)
        lines = [
            f"round trip {stats.rtt_ms:.0f} ms, delay {stats.delay_frames}, step {stats.step_ms:.2f} ms",
            f"{stats.rollbacks} rollbacks (deepest {stats.max_rollback}), {stats.stalled_ticks} stalls",
            "rings are exact places, and dots are drawn ones",
        ]
        if stats.path:
            code = self._peer.code
            lines[:0] = self._who_hosts(), f"{stats.path} path" + (f", room code {code}" if code else "")
        self._field.fill(PAPER, (52, 76, 380, 22 * len(lines) + 6))
        for at, line in enumerate(lines):
            write(self._field, line, 22, topleft=(58, 82 + 22 * at))
