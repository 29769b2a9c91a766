"""The window's loop: read the controls, update the peer, and draw its view."""

from __future__ import annotations

import time
from collections.abc import Callable

from direct.showbase.ShowBase import ShowBase
from panda3d import core

import retick as rt
from retick.examples import rails

from .controls import Controls
from .hud import Hud, Score, name_of, scores_in
from .models import SKY, Node, place
from .scene import Scene
from .sounds import Sounds

_SETTINGS = """
window-title retick: rails
aux-display p3tinydisplay
clock-mode limited
clock-frame-rate 240
text-pixels-per-unit 60
notify-level fatal
print-pipe-types false
"""
_WIDTH = 1280
_FIELD_OF_VIEW = 70  # degrees, from top to bottom


class Window:
    def __init__(self, peer: rt.Peer[rails.World, rails.Pad], fps: int, level: Node) -> None:
        core.load_prc_file_data("rails", _SETTINGS)
        self._peer = peer
        self._fps = fps
        self._app = app = ShowBase(windowType="none")
        app.make_default_pipe()
        width = min(_WIDTH, app.pipe.get_display_width() or _WIDTH)
        app.open_default_window(size=(width, width * 9 // 16))
        app.disable_mouse()
        app.set_background_color(*SKY, 1)
        app.camLens.set_min_fov(_FIELD_OF_VIEW)
        app.camLens.set_near_far(0.05, 200)
        app.finalizeExit = self._close  # in place of `sys.exit`, so that the peer says goodbye
        level.reparent_to(app.render)
        self._scene = Scene(app.render, app.camera)
        self._hud = Hud(app.aspect2d, app.a2dTopLeft, app.a2dTopRight)
        self._controls = Controls(app)
        self._sounds = Sounds(app.loader)
        self._open = True
        self._scores: list[Score] = []
        self._result = ""
        self._killer = 0
        self._watched = 0  # the seat that a spectator follows
        self._counted_s = 0.0

    def _close(self) -> None:
        self._open = False

    def run(self, each_turn: Callable[[], object], note: Callable[[rt.Event], object]) -> None:
        """Play until the window is closed."""
        peer = self._peer
        controls = self._controls
        try:
            while self._open:
                playing = peer.phase is rt.Phase.PLAYING
                self._command()
                controls.look(playing and bool(peer.seats))
                each_turn()
                for event in peer.update(*[controls.pad()] * len(peer.seats)):
                    self._take(event, time.perf_counter())
                    note(event)
                self._draw(time.perf_counter())
                controls.end_picture()
                self._app.task_mgr.step()
        finally:
            self._app.destroy()

    def _command(self) -> None:
        peer = self._peer
        controls = self._controls
        replaying = isinstance(peer, rt.Replay)
        if not replaying and (line := controls.chat()) and not peer.say(line):
            self._hud.chat.add("(that was not sent)", time.perf_counter())
        if controls.pressed("escape"):
            self._close()
        if controls.pressed("enter") and peer.phase is rt.Phase.LOBBY:
            peer.ready(not any(member.ready for member in peer.members if member.peer == peer.number))
        if controls.pressed("p") and (peer.seats or replaying):
            (peer.resume if peer.phase is rt.Phase.PAUSED else peer.pause)()
        self._watched += controls.pressed("mouse1")

    def _take(self, event: rt.Event, now_s: float) -> None:
        if isinstance(event, rt.Started):
            self._scene.start(event, now_s - event.late_frames / self._fps)
            self._announce(event.effect, now_s)
        elif isinstance(event, rt.Cancelled):
            self._scene.cancel(event.id)
        elif isinstance(event, rt.Chat):
            speakers = (member for member in self._peer.members if member.peer == event.peer)
            names = [profile.name for member in speakers for profile in member.profiles]
            self._hud.chat.add(f"{', '.join(names) or 'someone'}: {event.text}", now_s)
        elif isinstance(event, rt.MatchEnded):
            self._result = event.message
            if event.reason is rt.Reason.FINISHED:  # the view is a little behind the last frame
                self._scores = scores_in(self._peer, self._peer.state)
                winners = [score.name for score in self._scores if score.frags == self._scores[0].frags]
                self._result = f"{winners[0]} wins" if len(winners) == 1 else "a draw"

    def _announce(self, effect: rt.Effect, now_s: float) -> None:
        own = self._peer.seats
        camera = self._app.camera.get_pos()
        if isinstance(effect, rails.Fired):
            self._sounds.play("rail", (place(effect.start) - camera).length())
        elif isinstance(effect, rails.Jumped) and effect.seat in own:
            self._sounds.play("launch" if effect.launched else "jump")
        elif isinstance(effect, rails.Spawned) and effect.seat in own:
            self._controls.yaw = float(effect.yaw)
            self._controls.pitch = 0
        elif isinstance(effect, rails.Fragged):
            killer = name_of(self._peer, effect.by)
            victim = name_of(self._peer, effect.seat)
            self._hud.frags.add(f"{killer} railed {victim}", now_s)
            self._sounds.play("burst", (place(effect.pos) - camera).length())
            if effect.by in own:
                self._hud.banner.add(f"you railed {victim}", now_s)
                self._sounds.play("score")
            elif effect.seat in own:
                self._hud.banner.add(f"{killer} railed you", now_s)
                self._killer = effect.by

    def _draw(self, now_s: float) -> None:
        peer = self._peer
        hud = self._hud
        world = peer.view if peer.phase in (rt.Phase.PLAYING, rt.Phase.PAUSED) else None
        seat = None
        if world:
            self._scores = scores_in(peer, world)
            seat = peer.seats[0] if peer.seats else self._watched % len(world.soldiers)
        self._aim_camera(world, seat, now_s)
        self._scene.draw(world, seat, now_s)
        hud.draw_play(world, seat, self._scores, self._fps)
        hud.draw_board(self._title(), self._scores, self._lobby() if peer.phase is rt.Phase.LOBBY else "")
        hud.banner.draw(now_s)
        hud.frags.draw(now_s)
        hud.chat.draw(now_s, "" if self._controls.typed is None else f"say: {self._controls.typed}_")
        if now_s > self._counted_s + 0.5:
            self._counted_s = now_s
            hud.draw_network(peer.stats, self._app.clock.get_average_frame_rate())

    def _aim_camera(self, world: rails.World | None, seat: int | None, now_s: float) -> None:
        if world is None or seat is None or not world.soldiers[seat].here:
            self._scene.circle(now_s)
            return
        soldier = world.soldiers[seat]
        if not self._peer.seats:
            self._scene.look_from(soldier, float(soldier.yaw), float(soldier.pitch), now_s)
        elif soldier.alive:
            self._scene.look_from(soldier, self._controls.yaw, self._controls.pitch, now_s)
        else:
            self._scene.look_at(soldier, world.soldiers[self._killer])

    def _title(self) -> str:
        phase = self._peer.phase
        if phase is rt.Phase.PLAYING:
            return "scores" if self._controls.is_down("tab") else ""
        if phase in (rt.Phase.LOBBY, rt.Phase.ENDED):
            return self._result or "rails"
        return phase.value

    def _lobby(self) -> str:
        peer = self._peer
        lines = [
            f"{profile.name} is {'ready' if member.ready else 'not ready'}"
            for member in peer.members
            for profile in member.profiles
        ]
        prompt = "press Enter for a rematch" if self._scores else "press Enter when you are ready"
        return "\n".join([prompt if peer.seats else "waiting for the players", ", ".join(lines)])
