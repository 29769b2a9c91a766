"""`Match`: one match on one peer, from its loading to its end."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from ...rollback.effects import Event
from ...sim.codec import Malformed
from ...sim.schema.inputs import NEUTRAL
from .. import limits
from ..events import Phase
from ..session.session import Session
from ..session.stages import FINISHING, PAUSING, Halt
from ..stats import Stats
from ..wire.streams import Run, Stream
from .clock import FrameClock
from .outstanding import Outstanding
from .pads import Pads
from .replicas import Replica, Rollback
from .snapshots import Snapshots

NO_END = 1 << 62
# Takes one of this peer's inputs: the seat, the code, and the frame before which it holds.
Give = Callable[[int, int, int], None]


class Match:
    """It paces the frames, stamps this peer's pads, and keeps the inputs that others may still need.

    It does not know who makes inputs final. That is the `Authority` or the `Uplink` that drives it.
    """

    def __init__(
        self, session: Session, replica: Replica, end: int, pads: Pads, stats: Stats, events: list[Event]
    ) -> None:
        engine = replica.engine
        self.replica = replica
        self.engine = engine
        self.end = end  # the last frame, if that is known
        self.due = engine.frame  # how many frames were due on the last tick
        self.clock = FrameClock(engine.game.fps, 0)  # set anew when the match begins
        self.brake: FrameClock | None = None  # a guest runs by this while the host may be standing still
        self.streams = [Stream(engine.frame) for _ in range(session.players)]
        self.stamped_to = NO_END  # this peer's seats have inputs before this frame, once it plays them
        self.seated_at = NO_END  # the frame from which it has played them
        self.outstanding: Outstanding | None = None  # if the match can migrate
        self._session = session
        self._bits = engine.game._coded._bits  # of a code without commands or a profile
        self._pads = pads
        self._stats = stats
        self._events = events

    def position(self, now: float) -> float:
        """The time in frames."""
        position = self.clock.position(now)
        return min(position, self.brake.position(now)) if self.brake else position

    def stop_frame(self) -> int:
        """The frame that nobody may pass: a pause's, or the last."""
        pause = self._session.pause
        return pause.frame if pause and pause.frame < self.end else self.end

    def finalise(self, seat: int, code: int, end: int) -> None:
        """Make an input final, and keep it for the guests. Only the host does this."""
        self.streams[seat].extend(code, end)
        self.engine.finalise(seat, code, end)

    def recall(self, frame: int) -> None:
        """Fill the streams anew with the final inputs from this frame on, for guests that lack them."""
        engine = self.engine
        for seat, stream in enumerate(self.streams):
            stream.restart(frame)
            for past in range(frame, engine.final_to[seat]):
                stream.extend(engine.code(seat, past), past + 1)

    def set_clock(self, now: float, position: float) -> None:
        """Go on from this time in frames, under another host. Frames that ran far past it are taken back."""
        fps = self.engine.game.fps
        self.clock = FrameClock(fps, now - position / fps)
        self.brake = None
        self.due = min(self.clock.tick(now), self.stop_frame())
        frame = max(self.due, self.engine.frontier)
        if self.engine.frame > frame + limits.MAX_CLOCK_LEAD:
            self.engine.retreat(frame)
            self.engine.drop_guesses(frame + self._pads.delay_frames)

    def sit_again(self, frame: int, give: Give) -> None:
        """Play on from this frame under another host, with the inputs that were stamped for the last one.

        Their commands are left out: `outstanding` gives those again that need it.
        """
        assert self.outstanding
        self.outstanding.sit_down(frame)
        end = min(self.due + self._pads.delay_frames, self.stop_frame())
        self.stamped_to = frame
        self.outstanding.forget_from(end)
        for past, at, code in self.outstanding.stamped_from(frame):
            seat = self._session.seats[at]
            if self.streams[seat].end < past:
                give(seat, self.streams[seat].code & self.engine.game._coded._held, past)
            give(seat, code, past + 1)
            self.stamped_to = past + 1

    def sit_down(self, frame: int, give: Give) -> None:
        """Play this peer's seats from this frame on. The first inputs go early, for lockstep's sake.

        If we hear of the seats late, the host may have stood still meanwhile, waiting for us.
        """
        host_reach = max(frame, self.engine.frontier) + self._session.window + limits.MAX_CLOCK_LEAD
        early = min(min(max(self.due, self.engine.frame), host_reach) + self._pads.delay_frames, self.end)
        self.stamped_to = max(frame, early)
        self.seated_at = frame
        if self.outstanding:
            self.outstanding.sit_down(frame)
            self.outstanding.forget_from(0)
        for seat in self._session.seats:
            if self.streams[seat].end < self.stamped_to:
                give(seat, NEUTRAL, self.stamped_to)

    def stamp(self, due: int, heard_to: int, give: Give) -> None:
        """Give the held pads to the clock's frame plus the delay, whether or not this peer is stalled.

        They go no further past `heard_to` than the others accept. Frames that were skipped get what the
        others will have predicted for them.
        """
        stop = self.stop_frame() if self._session.pause else self.end
        end = min(due + self._pads.delay_frames, heard_to + limits.MAX_AHEAD // 2, stop)
        if end > self.stamped_to:
            if self._pads.made_at is not None:
                self._pads.aim_at(end - 1)
            for at, seat in enumerate(self._session.seats):
                if end - 1 > self.stamped_to:
                    give(seat, self.streams[seat].code & self.engine.game._coded._held, end - 1)
                code = self._pads.feeds[at].take()
                if self.outstanding:
                    code = self.outstanding.screen(end - 1, at, code)
                give(seat, code, end)
            self.stamped_to = end

    def play(self, due: int, away_s: float) -> None:
        """Resimulate if a guess was wrong, and step toward the clock as far as the window allows.

        The frames that came due in `away_s`, since the last update returned, are all run. Those that came
        due during that update are not, or each update of a slow game would take longer than the last.
        """
        session = self._session
        engine = self.engine
        if isinstance(self.replica, Rollback):
            frame = engine.frame
            target = due
            if due > frame + 1 or due > self.end or session.pause:
                steps = max(1, round(away_s * engine.game.fps)) + limits.CATCH_UP_STEPS
                target = min(due, frame + min(steps, limits.MAX_STEPS_PER_TICK), self.stop_frame())
            allowed = engine.frontier + session.window
            if target > allowed:
                target = allowed
                self._stats.stalled_ticks += 1
            self._events += self.replica.play_to(target if target > frame else frame, self.end)
        if self.outstanding:
            self.outstanding.check(engine, session.seats, self.replica.confirmed)
        if session.pause and session.stage is PAUSING and engine.frame >= session.pause.frame:
            session.apply(Halt())

    def follow(self, now: float) -> None:
        """On a thin client: predict its own rows as far as its inputs go, and play the due effects."""
        assert isinstance(self.replica, Snapshots)
        self._events += self.replica.play_to(self.stamped_to, now, self.position(now), self.stop_frame())

    def check_runs(self, now: float, runs: list[Run], *, from_host: bool) -> None:
        """Raise `Malformed` unless these inputs from another peer are pads of this game, and in reach."""
        for _, code, end in runs:
            if end > self.due + limits.MAX_AHEAD and not (from_host and self._host_may_have(now, end)):
                raise Malformed("an input is too far in the future")
            if end > self.engine.frame + limits.MAX_LEAP:
                raise Malformed("an input is too far past this peer's state")
            try:
                self.engine.check_code(code)
            except ValueError as error:
                raise Malformed(str(error)) from None
            if not from_host and (not code or (code >> self._bits and self._has_profile(code))):
                raise Malformed("only the host empties a seat, or gives it a profile")

    def _host_may_have(self, now: float, end: int) -> bool:
        """Whether the host can have inputs up to here, although our last tick was long before that."""
        reached = max(self.engine.frontier, self.clock.position(now))
        if self._session.stage is FINISHING:
            reached = max(reached, self.end)
        return end <= reached + limits.MAX_AHEAD

    def _has_profile(self, code: int) -> bool:
        return self.engine.game._coded._split(code)[1] is not None

    def waiting_for(self) -> tuple[int, ...]:
        """The seats whose inputs hold back the next frame."""
        if self._session.phase is not Phase.PLAYING or isinstance(self.replica, Snapshots):
            return ()
        if self.engine.frame >= min(self.due, self.end):
            return ()
        needed = self.engine.frame - self._session.window
        return tuple(seat for seat, end in enumerate(self.engine.final_to) if end <= needed)

    def view(self, now: float, *, on_tick: bool) -> Any:
        """The state to draw now. A loop that draws once on each tick needs nothing between frames."""
        if not self._session.in_match:
            return self.replica.view(now)
        position = math.inf if on_tick or self._session.phase is not Phase.PLAYING else self.position(now)
        if isinstance(self.replica, Snapshots):
            own = position + self._pads.delay_frames
            world = self.replica.view(now, self.position(now), self.stop_frame(), own)
        else:
            world = self.replica.view(now, position)
        if self.engine.game._remembers:
            self._pads.drawn_at = self.replica.drawn_at
        return world
