"""A guest's side of one match: it loads, follows the host's clock, claims its seats, and finishes."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import NamedTuple

from ...sim.codec import Malformed
from ...sim.origin import Origin
from .. import limits
from ..connection.connection import Connection
from ..events import Reason
from ..local import Local
from ..match.clock import FrameClock
from ..match.match import NO_END, Match
from ..match.replicas import Rollback
from ..match.snapshots import Snapshots
from ..match.verifier import Verifier
from ..session.session import decoded_profiles
from ..session.stages import FINISHING
from ..wire.delta import inflated
from ..wire.kinds import EPOCHS
from ..wire.messages import (
    Begin,
    Checksum,
    Control,
    Finish,
    Grant,
    Load,
    Loaded,
    Pause,
    Picture,
    Resume,
    Runs,
    Snapshot,
)
from ..wire.pings import seconds
from .checks import check
from .commands import CommandsInFlight
from .exchange import ADRIFT, GuestExchange

_MAX_FRAME = 1 << 41
_CAUGHT_UP_S = 0.25
_STEADY_S = 0.5  # of updates between two gaps, for them to count as separate accidents


class Outcome(NamedTuple):
    """Why a match is over for this guest."""

    reason: Reason
    text: str = ""


def load_match(local: Local, load: Load) -> Match:
    """The match that the host describes, once all of it is known to be safe."""
    game = local.game
    players = local.session.players
    last_start = _MAX_FRAME if load.size else 0  # a match without a state starts at the beginning
    if load.epoch >= EPOCHS or load.frame > last_start or 0 < load.end <= load.frame:
        raise Malformed("a match that cannot be")
    decoded_profiles(game, load.profiles, players)
    game.settings._decode(load.settings)
    origin = Origin(players, load.seed, load.settings, load.profiles, load.frame)
    if load.size:
        state = inflated(load.delta, b"", load.size, load.checksum, game._max_state_bytes(players))
        if local.options.states_hz and game._remembers:  # a thin client is sent no past
            state += bytes(game._max_state_bytes(players) - len(state))
        origin = replace(origin, state=state)
    replica = local.prepare(origin, foreign=True)
    if isinstance(replica, Rollback):
        replica.verifier = Verifier(replica.engine, local.session.me or 0, local.stats)
    return local.open_match(replica, load.end - 1 if load.end else NO_END)


class GuestPlay:
    def __init__(
        self,
        local: Local,
        host: Connection,
        match: Match,
        commands: list[CommandsInFlight],
        *,
        epoch: int,
        frame: int,
        seated: bool,
    ) -> None:
        self.exchange = GuestExchange(local, host, match, epoch, commands)
        self._local = local
        self._session = local.session
        self._host = host
        self._match = match
        self._verifier = match.replica.verifier if isinstance(match.replica, Rollback) else None
        self._from_the_start = seated  # or else it drops in
        self._loaded_frame = frame
        self._first_frame = match.engine.origin.frame  # a thin client's origin moves on with each state
        self._adrift = epoch == ADRIFT
        self._claimed = self._adrift
        self._braked_at = local.now
        self._excused_at = -math.inf
        self._lag = NO_END  # in frames, when this peer last gained on the clock
        self._gained_at = local.now

    def loaded(self) -> None:
        """The game has loaded. A guest that drops in must also catch up before it says so."""
        if self._from_the_start:
            self._claim()

    def _claim(self) -> None:
        if not self._claimed:
            self._claimed = True
            self._host.tell(Loaded(self.exchange.epoch))

    def excuse(self, now: float) -> None:
        """This peer was not updated for a while. Unless that keeps happening, its lag is not its fault."""
        if self._local.returned_at > self._excused_at + _STEADY_S:
            self._lag = NO_END
            self._gained_at = now
        self._excused_at = now

    def on_message(self, now: float, message: Control) -> None:
        session = self._session
        match = self._match
        playing = session.in_match
        match message:
            case Begin(zero_time, _):
                self._restart_clock(now, message, seconds(zero_time))
                self._begin(now)
            case Resume(_, zero_time):
                self._restart_clock(now, message, seconds(zero_time))
            case Grant(frame, heard) if playing and not self.exchange.seated:
                # Under a deadline the host may have played the seats for us while this was on its way.
                earliest = self._loaded_frame if session.deadline else match.engine.frontier
                in_reach = earliest <= frame <= match.due + 4 * limits.MAX_AHEAD
                if not in_reach or not heard or len(heard) != len(session.seats):
                    raise Malformed("seats that this peer cannot take")
                self.exchange.take_seats(frame, heard)
            case Pause(_, frame):
                if frame >= match.replica.confirmed:  # or else it was over before we heard of it
                    session.apply(message)
                    match.engine.retreat(frame)
            case Finish(frame, _) if frame >= match.engine.origin.frame:
                session.apply(message)
                match.end = frame
                if frame >= match.replica.confirmed:
                    match.engine.retreat(frame)
            case Runs() if playing:
                self.exchange.on_runs(message)
            case Checksum() if playing and self._verifier:
                self._verifier.on_checksum(message)
            case Snapshot() if playing and self._verifier:
                self._verifier.on_snapshot(message)
            case Picture() if playing and isinstance(match.replica, Snapshots):
                match.replica.take(message, match.position(now))
            case _:
                raise Malformed(f"an unexpected {type(message).__name__}")

    def _restart_clock(self, now: float, message: Begin | Resume, zero_time: float) -> None:
        self._session.apply(message)
        estimate = self._host.estimate
        estimate.restart_at(now, zero_time)
        clock = FrameClock(self._local.game.fps, now + zero_time - estimate.host_time(now))
        clock.steer(now, clock.position(now), estimate.speed)
        self._match.clock = clock
        self._match.brake = None

    def _begin(self, now: float) -> None:
        estimate = self._host.estimate
        window = self._session.window
        self._local.pads.follow_link(now, window, estimate.rtt_s, estimate.others_rtt_s, estimate.jitter_s)
        if self._from_the_start and self._session.seats:
            self.exchange.take_seats(self._match.engine.frame)

    def steer(self, now: float) -> Outcome | None:
        """The chores that go with a ping: follow the host's clock, and see that this peer keeps up."""
        match = self._match
        estimate = self._host.estimate
        fps = self._local.game.fps
        if self._adrift or (
            self._local.standing and not estimate.ready
        ):  # a new host's clock is not known yet
            return None
        target = (estimate.host_time(now) - estimate.zero_time) * fps
        self._local.stats.clock_offset_ms = 1000 * (match.clock.position(now) - target) / fps
        if self._session.stage is not FINISHING:  # by then the host's clock may be the next match's
            match.clock.steer(now, target, estimate.speed)
        if estimate.fresh_at > self._braked_at:
            match.brake = None
        self.exchange.forget_heard()
        lag = match.due - match.engine.frame
        if min(match.due, match.engine.frontier) - match.engine.frame < fps:  # it lacks inputs, not speed
            self._lag = NO_END
            self._gained_at = now
        elif lag < self._lag:
            self._lag = lag
            self._gained_at = now
        elif now - self._gained_at > limits.SLOW_S:
            cause = "this machine cannot run the game fast enough"
            if (now - self._local.returned_at) * fps > limits.MAX_STEPS_PER_TICK:
                cause = f"update is called too rarely, as it runs at most {limits.MAX_STEPS_PER_TICK} frames"
            return Outcome(Reason.TOO_SLOW, f"{cause}: this peer is {lag} frames behind")
        return None

    def tick(self, now: float, *, host_closed: bool) -> Outcome | None:
        local = self._local
        match = self._match
        due = match.clock.tick(now)
        local.next_tick = match.clock.next_tick
        if self._session.stage is FINISHING:  # the host has run every frame
            due = max(due, match.end + 1)
            match.brake = None
        started = due > self._first_frame
        in_reach = due <= match.engine.frontier + self._session.window + limits.MAX_CLOCK_LEAD
        braked = due if in_reach and not match.brake else self._brake(now, due)
        if started:
            self.exchange.stamp(braked)
        every = local.options.send_frames
        if (every == 1 or due // every != match.due // every) and not self._adrift:
            self._host.send(self.exchange.encode())
            if local.options.lossy and self._host.report.loss_permille:
                local.resend_at = now + 0.5 / local.game.fps
        pause = self._session.pause
        match.due = min(due, pause.frame) if pause else due
        if not started:
            return None
        match.play(braked, now - local.returned_at)
        if local.options.states_hz:
            match.follow(now)
        if self._verifier and (failure := self._verify(self._verifier)):
            return Outcome(Reason.DESYNC, failure)
        if not self._claimed and local.has_loaded and self._has_caught_up():
            self._claim()
        return self._finish(host_closed) if self._session.stage is FINISHING else None

    def _brake(self, now: float, due: int) -> int:
        """The frames to stamp and to run by now, which are those that are due unless the host has stopped.

        A host's clock waits for its simulation, and we hear of that only later. Inputs that were stamped by
        our own clock meanwhile would then lie far in the future, and newer ones would queue behind them.
        So we stop where the host would, and go on from there until a fresh pong says where it really is.
        """
        match = self._match
        fps = self._local.game.fps
        final_to = match.engine.frontier
        trip = math.ceil(self._host.rtt_s * fps)
        if self._verifier:
            reach = final_to + max(self._session.window, trip // 2)
        else:
            next_state = final_to + fps // self._local.options.states_hz
            reach = max(next_state, self.exchange.acked) + max(self._session.window, trip)
        reach += limits.MAX_CLOCK_LEAD
        if match.brake:
            due = min(due, max(match.brake.tick(now), final_to - self._local.pads.delay_frames))
        if min(due, match.stop_frame()) > reach:
            due = reach
            match.brake = FrameClock(fps, now - (reach - 0.5) / fps)
            self._braked_at = now
        return due

    def _verify(self, verifier: Verifier) -> str | None:
        local = self._local
        engine = self._match.engine
        confirmed = self._match.replica.confirmed
        while local.corruptions and local.corruptions[0] <= confirmed:
            if (frame := local.corruptions.popleft()) >= engine.origin.frame:
                engine.corrupt(frame)
        return check(local, verifier, self._host) if verifier.has_work(confirmed) else None

    def _has_caught_up(self) -> bool:
        slack_s = _CAUGHT_UP_S + self._host.rtt_s
        if not self._verifier:  # a thin client's states may come a second apart
            slack_s += 1
        return self._match.engine.frame >= self._match.due - slack_s * self._local.game.fps

    def _finish(self, host_closed: bool) -> Outcome | None:
        match = self._match
        agreed = self._verifier.agreed if self._verifier else match.replica.confirmed
        if agreed >= match.end:
            return Outcome(Reason.FINISHED)
        can_go_on = match.replica.confirmed < match.end <= match.engine.frontier
        if host_closed and not can_go_on:
            return Outcome(Reason.HOST_LEFT, "the host left before the last state was agreed")
        return None
