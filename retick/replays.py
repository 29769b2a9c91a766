"""`replay`: a recorded match behind the same loop as a live one."""

from __future__ import annotations

import warnings

from .arguments import PeerArguments, options_of
from .net.match.playback import Playback
from .net.transports.sockets import Offline
from .peer import Peer
from .rollback.effects import Event
from .rollback.replay.reel import Reel
from .rollback.timeline import Timeline
from .sim.declare import whole_number
from .sim.game import Game, P, W
from .sim.log import Log
from .sim.replayfile import FilePath


class Replay(Peer[W, P]):
    """A peer that plays a file. Make it with `rt.replay`. Its `update` ignores any pads."""

    _player: Playback

    def update(self, *pads: P) -> list[Event]:
        """Run the frames that are due, and return what happened."""
        return super().update()

    @property
    def frames(self) -> range:
        """The states that the file holds."""
        return range(self._player.reel.file.start, self._player.reel.file.end + 1)

    @property
    def speed(self) -> float:
        """How fast it plays: 1 is real time."""
        return self._player.speed

    @speed.setter
    def speed(self, speed: float) -> None:
        if not 0.01 <= speed <= 100:
            raise ValueError(f"speed must be from 0.01 to 100, not {speed}; to stop, call pause()")
        self._player.speed = speed

    def seek(self, frame: int) -> None:
        """Go to any state, without the effects on the way. A replay that has ended plays again."""
        self._player.seek(frame)
        self._drawn = None

    def step(self, frames: int = 1) -> None:
        """Pause, and move by this many frames, forward or back."""
        frame = min(
            max(self.frame + whole_number("frames", frames, -(1 << 40), 1 << 40), self.frames[0]),
            self.frames[-1],
        )
        if frame < self.frame:
            self.seek(frame)
        self._player.play_to(frame)
        self.pause()
        self._drawn = None

    def state_at(self, frame: int) -> W:
        """A copy of any state in the file."""
        state: W = self._player.reel.machine.restore(self._player.reel.saved_at(frame))
        return state

    @property
    def log(self) -> Log[P]:
        """All the inputs in the file."""
        return Log._read(self._player.reel.machine, self._player.reel.file)

    def branch(self, frame: int) -> Timeline[W, P]:
        """Like `Timeline.branch`."""
        reel = self._player.reel
        return Timeline._from(self._player.game, reel.origin_at(frame), reel.codes(frame, reel.file.end))


def replay(game: Game[W, P], path: FilePath) -> Replay[W, P]:
    """Open a replay file, at its first frame. Of a damaged file it plays what is whole, with a warning."""
    options, reel = options_of(game, 0, {}, PeerArguments), Reel(game, path)
    for damage in reel.file.damage:
        warnings.warn(damage, RuntimeWarning, stacklevel=2)
    return Replay(Playback(reel, options, Offline.now()), Offline(), None)
