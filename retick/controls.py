"""What a game can ask of its `Peer` besides playing: the lobby, chat, pauses and the host's powers."""

from __future__ import annotations

from typing import Literal

from .net import limits
from .net.authority.authority import Authority
from .net.events import Member
from .net.local import Local
from .net.node import Node
from .sim.codec import printable
from .sim.origin import encoded
from .sim.schema.declare import whole_number
from .sim.schema.forms import Profile, Settings

Delay = int | Literal["auto"]


def delay_frames(delay: Delay) -> int | None:
    if isinstance(delay, str) and delay != "auto":
        raise ValueError(f"delay must be a number of frames or 'auto', not {delay!r}")
    return None if delay == "auto" else whole_number("delay", delay, 0, limits.MAX_DELAY)


class Controls:
    _node: Node
    _local: Local

    def _as_host(self, action: str) -> Authority:
        if not isinstance(self._node.role, Authority):
            raise TypeError(f"only the host can {action}")
        return self._node.role

    @property
    def members(self) -> list[Member]:
        """Every peer that is here, this one included, in order of number."""
        return [member for _, member in sorted(self._local.session.members.items())]

    def set_settings(self, settings: Settings) -> None:
        """Change the settings for the next match, which makes everyone unready. For the host."""
        lobby = self._as_host("change the settings").lobby
        lobby.set_settings(encoded("settings", self._local.game.settings, settings))

    def set_profile(self, *profiles: Profile) -> None:
        """Give a profile for each of this peer's seats. It counts from when they are next taken."""
        seats = self._local.options.seats
        if len(profiles) != seats:
            raise TypeError(f"set_profile needs {seats} profiles, one for each of this peer's seats")
        kind = self._local.game.profile
        self._node.set_profiles(tuple(encoded("profile", kind, profile) for profile in profiles))

    def ready(self, ready: bool = True) -> None:
        """Say whether this peer is ready for the next match."""
        self._node.set_ready(bool(ready))

    def start(self) -> None:
        """Start the match now, whoever is missing or not ready. For the host."""
        self._as_host("start the match").lobby.start()

    def loaded(self) -> None:
        """Answer a `Loading` event, if this peer was made with `loading=True`."""
        self._node.loaded()

    def say(self, text: str) -> bool:
        """Send chat to every peer. False if it was not sent: there is no host, or it is too soon."""
        if not isinstance(text, str):
            raise TypeError(f"say takes text, not {text!r}")
        if len(text) > limits.MAX_CHAT:
            raise ValueError(f"chat holds at most {limits.MAX_CHAT} characters, and this has {len(text)}")
        return self._node.say(printable(text))

    def _set_paused(self, paused: bool) -> None:
        session = self._local.session
        if session.me not in (None, session.host) and not session.seats:
            raise TypeError("a spectator cannot pause or resume the match")
        self._node.set_paused(paused)

    def pause(self) -> None:
        """Stop every peer on one frame, a moment from now. For the host and for players."""
        self._set_paused(True)

    def resume(self) -> None:
        """End a pause, whoever began it. It also ends when that peer goes."""
        self._set_paused(False)

    def kick(self, peer: int) -> None:
        """Remove a guest, also one that has just gone, and refuse its key from now on. For the host."""
        self._as_host("kick a guest").door.kick(peer)

    def lock(self, locked: bool = True) -> None:
        """Refuse new guests. One that timed out can still come back. For the host."""
        self._as_host("lock the match").door.locked = bool(locked)

    def set_delay(self, delay: Delay) -> None:
        """Change this peer's input delay, at any time."""
        self._local.pads.set_delay(delay_frames(delay))
