"""`replay`: a recorded match behind the same loop as a live one."""

from __future__ import annotations

import warnings
from typing import Any

from .arguments import PeerArguments, options_of
from .net.events import MatchEnded, Phase, Reason
from .net.local import Local
from .net.match.playback import Playback
from .net.node import Node
from .net.transports.offline import Offline
from .net.wire.messages import Rules, Welcome
from .peer import Peer
from .rollback.effects import Event
from .rollback.replay.reel import Reel
from .rollback.timeline import Timeline
from .sim.compiler.entry import PLAYING
from .sim.disk import FilePath
from .sim.game import F_co, Game, P, S_co, W
from .sim.log import Log
from .sim.schema.declare import whole_number


class Replay(Peer[W, P, S_co, F_co]):
    """A peer that plays a file. Make it with `rt.replay`. Its `update` ignores any pads."""

    def __init__(self, local: Local, reel: Reel) -> None:
        super().__init__(Node(local), Offline(), None)
        origin = reel.file.origin
        local.session.apply(Welcome(0, (), origin.players, 0, False, 0, False))
        local.session.apply(Rules(1, origin.settings))
        local.events.clear()
        self._playback = Playback(reel, local.events, local.options.timer, local.now)
        local.replica = self._playback.replica

    def update(self, *pads: P) -> list[Event]:
        """Run the frames that are due, and return what happened."""
        self._start_turn()
        self._local.now = self._transport.now()
        token = PLAYING.set(True)
        try:
            if not self._closed:
                self._playback.update(self._local.now)
        finally:
            PLAYING.reset(token)
        return self._local.take_events()

    def due_in(self) -> float:
        """The seconds until `update` next has work to do."""
        return max(0.0, self._playback.next_tick - self._transport.now())

    def wait(self) -> None:
        """Sleep until the next frame is due."""
        self._waited = True
        while not self._closed and (timeout_s := self.due_in()) > 0:
            self._transport.wait(timeout_s)

    def close(self) -> None:
        """Stop playing."""
        self._closed = True
        self._playback.stop(Reason.LEFT, "you closed the replay")

    @property
    def phase(self) -> Phase:
        """Playing, paused or ended."""
        return self._playback.phase

    @property
    def ending(self) -> MatchEnded | None:
        """Why the replay ended, once it has."""
        return self._playback.ending

    def _set_paused(self, paused: bool) -> None:
        self._playback.set_paused(paused)

    def _draw(self) -> Any:
        playback = self._playback
        now = self._local.now
        if self._on_tick or playback.phase is not Phase.PLAYING:
            return playback.replica.view(now)
        return playback.replica.view(now, playback.position(now))

    @property
    def frames(self) -> range:
        """The states that the file holds."""
        return range(self._playback.reel.file.start, self._playback.reel.file.end + 1)

    @property
    def speed(self) -> float:
        """How fast it plays: 1 is real time."""
        return self._playback.speed

    @speed.setter
    def speed(self, speed: float) -> None:
        if not 0.01 <= speed <= 100:
            raise ValueError(f"speed must be from 0.01 to 100, not {speed}; to stop, call pause()")
        self._playback.speed = speed

    def seek(self, frame: int) -> None:
        """Go to any state, without the effects on the way. A replay that has ended plays again."""
        self._playback.seek(frame)
        self._local.replica = self._playback.replica
        self._drawn = None

    def step(self, frames: int = 1) -> None:
        """Pause, and move by this many frames, forward or back."""
        frame = min(
            max(self.frame + whole_number("frames", frames, -(1 << 40), 1 << 40), self.frames[0]),
            self.frames[-1],
        )
        if frame < self.frame:
            self.seek(frame)
        self._playback.play_to(frame)
        self.pause()
        self._drawn = None

    def state_at(self, frame: int) -> W:
        """A copy of any state in the file."""
        state: W = self._playback.reel.machine.restore(self._playback.reel.saved_at(frame))
        return state

    @property
    def log(self) -> Log[P]:
        """All the inputs in the file."""
        return self._playback.reel.log()

    def branch(self, frame: int) -> Timeline[W, P]:
        """Like `Timeline.branch`."""
        reel = self._playback.reel
        return Timeline._from(self._local.game, reel.origin_at(frame), reel.codes(frame, reel.file.end))


def replay(game: Game[W, P, S_co, F_co], path: FilePath, *, rerun: bool = False) -> Replay[W, P, S_co, F_co]:
    """Open a replay file, at its first frame. Of a damaged file it plays what is whole, with a warning.

    With `rerun` its inputs are played under today's rules, whatever its checksums and `version` say.
    """
    options = options_of(game, 0, {}, PeerArguments)
    reel = Reel(game, path, rerun=rerun)
    for damage in reel.file.damage:
        warnings.warn(damage, RuntimeWarning, stacklevel=2)
    return Replay(Local(game, options, Offline.now()), reel)
