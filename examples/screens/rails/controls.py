"""The mouse and the keys: as pads, as commands and as chat."""

from __future__ import annotations

import math
from typing import Any

from panda3d import core

import retick as rt
from retick import Fixed
from retick.examples import rails

_RADIANS_A_PIXEL = 0.0025
_MAX_CHAT = 80


class Controls:
    """The view's angles live here and not in the state, so that looking around has no delay."""

    def __init__(self, app: Any) -> None:
        self.yaw = 0.0
        self.pitch = 0.0
        self.typed: str | None = None  # the line of chat so far, while one is being typed
        self._app = app
        self._pressed: list[str] = []  # since the last picture
        self._characters: list[str] = []
        self._captured = False
        self._layout = {}
        if app.buttonThrowers:
            keyboard = app.win.get_keyboard_map()
            self._layout = {key: keyboard.get_mapped_button(key) or key for key in "wasd"}
            thrower = app.buttonThrowers[0].node()
            thrower.set_modifier_buttons(core.ModifierButtons())
            thrower.set_button_down_event("button")
            thrower.set_keystroke_event("character")
        app.accept("button", self._pressed.append)
        app.accept("character", self._characters.append)

    def is_down(self, *keys: str) -> bool:
        """By their places on a US keyboard, so that W, A, S and D are together on any."""
        watcher = self._app.mouseWatcherNode
        if self.typed is not None or watcher is None:
            return False
        return any(watcher.is_button_down(self._layout.get(key, key)) for key in keys)

    def pressed(self, key: str) -> bool:
        return self.typed is None and key in self._pressed

    def end_picture(self) -> None:
        self._pressed.clear()
        self._characters.clear()

    def chat(self) -> str:
        """Take this picture's typing. Returns a line once it is finished."""
        if self.typed is None:
            if "t" not in self._pressed:
                return ""
            self.typed = ""
            del self._characters[:1]
        line = self.typed
        for character in self._characters:
            line = line[:-1] if character == "\b" else line + character * character.isprintable()
        self.typed = line = line[:_MAX_CHAT]
        sent = "enter" in self._pressed
        if sent or "escape" in self._pressed:
            self.typed = None
            self.end_picture()
        return line.strip() if sent else ""

    def look(self, wanted: bool) -> None:
        """Turn by the mouse's move, while it is wanted and the window is in front."""
        window = self._app.win
        if not isinstance(window, core.GraphicsWindow):
            return
        wanted = wanted and window.get_properties().get_foreground()
        centre = window.get_x_size() // 2, window.get_y_size() // 2
        pointer = window.get_pointer(0)
        if wanted != self._captured:
            mode = core.WindowProperties.M_confined if wanted else core.WindowProperties.M_absolute
            window.request_properties(core.WindowProperties(cursor_hidden=wanted, mouse_mode=mode))
        if wanted and window.move_pointer(0, *centre) and self._captured:
            self.yaw = math.remainder(self.yaw - (pointer.x - centre[0]) * _RADIANS_A_PIXEL, math.tau)
            self.pitch -= (pointer.y - centre[1]) * _RADIANS_A_PIXEL
            self.pitch = min(max(self.pitch, -float(rails.MAX_PITCH)), float(rails.MAX_PITCH))
        self._captured = wanted

    def pad(self) -> rails.Pad:
        return rails.Pad(
            forward=self.is_down("w", "arrow_up") - self.is_down("s", "arrow_down"),
            right=self.is_down("d", "arrow_right") - self.is_down("a", "arrow_left"),
            yaw=rt.clamp(Fixed.from_float(self.yaw), -rt.PI, rt.PI),
            pitch=Fixed.from_float(self.pitch),
            jump=self.is_down("space") or self.pressed("space"),
            fire=self.is_down("mouse1") or self.pressed("mouse1"),
        )
