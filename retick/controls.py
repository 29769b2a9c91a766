"""What a game can ask of its `Peer` besides playing: the lobby, chat, pauses and the host's powers."""

from __future__ import annotations

from typing import Any, Literal

from .net import limits
from .net.events import Member, Phase
from .net.host import Host
from .net.play import Player
from .sim.codec import printable
from .sim.declare import whole_number
from .sim.forms import Profile, Settings
from .sim.origin import encoded

Delay = int | Literal["auto"]


def delay_frames(delay: Delay) -> int | None:
    if isinstance(delay, str) and delay != "auto":
        raise ValueError(f"delay must be a number of frames or 'auto', not {delay!r}")
    return None if delay == "auto" else whole_number("delay", delay, 0, limits.MAX_DELAY)


class Controls:
    _player: Player

    def _as_host(self, action: str) -> Host:
        if not isinstance(self._player, Host):
            raise TypeError(f"only the host can {action}")
        return self._player

    @property
    def members(self) -> list[Member]:
        """Every peer that is here, this one included, in order of number."""
        return [member for _, member in sorted(self._player.members.items())]

    @property
    def settings(self) -> Any:
        """The lobby's settings. A match keeps those that it began with."""
        return self._player.game.settings._decode(self._player.settings)

    def set_settings(self, settings: Settings) -> None:
        """Change the settings for the next match, which makes everyone unready. For the host."""
        self._as_host("change the settings").set_settings(
            encoded("settings", self._player.game.settings, settings)
        )

    def set_profile(self, *profiles: Profile) -> None:
        """Give a profile for each of this peer's seats. It counts from when they are next taken."""
        player = self._player
        if len(profiles) != player.options.seats:
            raise TypeError(
                f"set_profile needs {player.options.seats} profiles, one for each of this peer's seats"
            )
        player.profiles = tuple(encoded("profile", player.game.profile, profile) for profile in profiles)
        player.announce()

    def ready(self, ready: bool = True) -> None:
        """Say whether this peer is ready for the next match."""
        if self._player.is_ready != bool(ready):
            self._player.is_ready = bool(ready)
            self._player.announce()

    def start(self) -> None:
        """Start the match now, whoever is missing or not ready. For the host."""
        host = self._as_host("start the match")
        host.started = host.phase is Phase.LOBBY

    def loaded(self) -> None:
        """Answer a `Loading` event, if this peer was made with `loading=True`."""
        self._player.loaded()

    def say(self, text: str) -> bool:
        """Send chat to every peer. False if it was not sent: there is no host, or it is too soon."""
        if not isinstance(text, str):
            raise TypeError(f"say takes text, not {text!r}")
        if len(text) > limits.MAX_CHAT:
            raise ValueError(f"chat holds at most {limits.MAX_CHAT} characters, and this has {len(text)}")
        sent = self._player.phase not in (Phase.CONNECTING, Phase.ENDED) and self._player.may_speak()
        if sent:
            self._player.say(printable(text))
        return sent

    def _set_paused(self, paused: bool) -> None:
        player = self._player
        if player.number and not player.seats:
            raise TypeError("a spectator cannot pause or resume the match")
        if player.phase in (Phase.PLAYING, Phase.PAUSED) and (not player.number or player.may_speak()):
            player.set_paused(paused)

    def pause(self) -> None:
        """Stop every peer on one frame, a moment from now. For the host and for players."""
        self._set_paused(True)

    def resume(self) -> None:
        """End a pause, whoever began it. It also ends when that peer goes."""
        self._set_paused(False)

    def kick(self, peer: int) -> None:
        """Remove a guest, and refuse its key from now on. For the host."""
        self._as_host("kick a guest").kick(peer)

    def lock(self, locked: bool = True) -> None:
        """Refuse new guests. One that timed out can still come back. For the host."""
        self._as_host("lock the match").locked = bool(locked)

    def set_delay(self, delay: Delay) -> None:
        """Change this peer's input delay, at any time."""
        self._player.set_delay(delay_frames(delay))
