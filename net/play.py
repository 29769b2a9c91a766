"""What a host and a guest share: the tick, local inputs, and the reading of messages.

A protocol does no I/O. It takes the time and bytes, and leaves bytes in `outbox` and events in `events`.
"""

from __future__ import annotations

import logging
import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

from ..rollback.diagnose.desyncs import Diagnosis, Evidence
from ..rollback.effects import Event
from ..rollback.engine import Engine
from ..rollback.view.views import PredictedView, View
from ..sim.codec import Malformed
from ..sim.game import Game
from ..sim.inputs import Input
from ..sim.origin import Origin
from . import limits
from .events import MatchEnded, Member, Paused, Phase, Reason, Resumed, Stats
from .match import pacing
from .match.clock import FrameClock
from .match.feeds import Feed
from .options import Options
from .remote import Allowance, Remote
from .transports.transport import CHUNK, EPOCHS, INPUTS, KINDS, LAST_CHUNK, OTHER_INPUTS, RECEIPT
from .wire.messages import Control, LastInputs, decode
from .wire.streams import Run, Stream

log = logging.getLogger("retick")
REASONS = list(Reason)
NO_END = 1 << 62
IN_MATCH = Phase.PLAYING, Phase.PAUSED
_IDLE_TICK_S = 0.02
_FROZEN_S = 1.0
_LOGGED_FAULTS = 20


class Player(ABC):
    """One peer's side of a match."""

    engine: Engine  # from the first loading on
    clock: FrameClock  # from the start of play

    def __init__(self, game: Game, options: Options, now: float) -> None:
        self.game, self.options, self.now = game, options, now
        self.phase = Phase.CONNECTING
        self.ending: MatchEnded | None = None
        self.number: int | None = None
        self.seats: tuple[int, ...] = ()
        self.players, self.settings = game.max_players, b""
        self.members: dict[int, Member] = {}
        self.is_ready, self.profiles, self.delay = False, options.profiles, options.delay
        self.outbox: list[tuple[bytes, bytes, bool]] = []  # a key, a message, and whether it is control
        self.forgotten: list[bytes] = []  # keys that the transport may let go of
        self.events: list[Event] = []
        self.evidence: list[tuple[Evidence, Diagnosis, Event]] = []  # of desyncs, for the owner to save
        self.stats = Stats(delay_frames=options.delay or 0)
        self.next_tick, self.resend_at, self.confirmed = now, math.inf, 0
        self.finished_at: int | None = None  # the last state of a match that has finished
        self._window, self._end, self._due = 0, NO_END, 0
        self._pause: Paused | None = None
        self._view: View | None = None
        self._streams: list[Stream] = []
        self._feeds = [Feed(game.input, 0) for _ in range(options.seats)]  # of the local seats
        self._stamped_to = NO_END
        self._ticked_at = self._delay_set_at = now
        self._remotes: dict[bytes, Remote] = {}
        self._chatter = Allowance(limits.CHAT_RATE, now)

    def _open(self, origin: Origin, end: int) -> None:
        """Make the engine for a match."""
        before: Engine | None = getattr(self, "engine", None)
        if not before or before.origin != origin or before.frame != origin.frame:
            self.engine = Engine(self.game, origin, self.options.history_bytes)
            self.engine.continue_from(before)
        self.engine.timer = self.options.timer
        self._streams = [Stream(origin.frame) for _ in range(origin.players)]
        self.confirmed = self._due = origin.frame
        self._end, self._stamped_to, self._pause, self.finished_at = end, NO_END, None, None

    def _stop(self, reason: Reason, message: str) -> None:
        if self.phase is not Phase.ENDED:
            self.phase, self.ending = Phase.ENDED, MatchEnded(reason, message, self.confirmed)
            self.events.append(self.ending)

    def _finish(self, rematch: bool) -> None:
        self.finished_at = self._end
        self._stop(Reason.FINISHED, f"the match finished on frame {self._end}")
        if rematch:
            self.phase, self.ending = Phase.LOBBY, None
            self._feeds = [Feed(self.game.input, 0) for _ in self._feeds]

    def hold(self, pads: Sequence[Input]) -> None:
        """Take the newest pads. A tap or a command is kept until a frame takes it."""
        for pad in pads:
            if type(pad) is not self.game.input:
                raise TypeError(f"update needs a {self.game.input.__name__} for each seat, not {pad!r}")
        for at, pad in enumerate(pads):
            self._feeds[at].latch(pad._code)

    def update(self, now: float) -> None:
        """Do a tick if one is due, and queue whatever there is to send."""
        self.now = now
        if now >= self.next_tick:
            if now - self._ticked_at > _FROZEN_S:  # the silence was ours
                self._excuse(now - self._ticked_at)
            self._ticked_at, self.next_tick = now, now + _IDLE_TICK_S
            self._tick(now)
        self.flush(now)

    def _excuse(self, seconds: float) -> None:
        for remote in self._remotes.values():
            remote.heard_at = min(self.now, remote.heard_at + seconds)

    def flush(self, now: float) -> None:
        if now >= self.resend_at:
            self.resend_at = math.inf
            if self.phase in IN_MATCH:
                self._send_inputs(True)
        for remote in self._remotes.values():
            if remote.channel.pending:
                self.outbox += [
                    (remote.key, part, True) for part in remote.channel.transmit(now, remote.rtt_s)
                ]

    def _send_on_tick(self, due: int) -> None:
        every = self.options.send_frames
        if every == 1 or due // every != self._due // every:
            self._send_inputs(False)

    def _follow_link(self, now: float, rtt_s: float, others_rtt_s: float, jitter_s: float) -> None:
        """An automatic delay rises at once, and falls by a frame each half second."""
        if self.delay is None:
            waiting_s = (self.options.send_frames - 1) / self.game.fps
            wanted = pacing.auto_delay(
                self._window, rtt_s + 2 * waiting_s, others_rtt_s, jitter_s, self.game.fps
            )
            if wanted >= self.stats.delay_frames or now - self._delay_set_at >= 0.5:
                self.stats.delay_frames = max(wanted, self.stats.delay_frames - 1)
                self._delay_set_at = now

    def set_delay(self, frames: int | None) -> None:
        self.delay = frames
        if frames is not None:
            self.stats.delay_frames = frames

    def _sit_down(self, frame: int) -> None:
        """Play the local seats from this frame on. The first inputs go early, for lockstep's sake."""
        self._stamped_to = max(
            frame, min(max(self._due, self.engine.frame) + self.stats.delay_frames, self._end)
        )
        for seat in self.seats if self._stamped_to > frame else ():
            self._own_input(seat, 1, self._stamped_to)

    def _stamp(self, due: int) -> None:
        """Give the latched pads to the clock's frame plus the delay, whether or not this peer is stalled.

        Frames that were skipped get what the others will have predicted for them.
        """
        end = min(
            due + self.stats.delay_frames,
            self._stamp_limit(),
            self._pause.frame if self._pause else self._end,
            self._end,
        )
        if end > self._stamped_to:
            for at, seat in enumerate(self.seats):
                if end - 1 > self._stamped_to:
                    self._own_input(seat, self._streams[seat].code & self.game.input._held, end - 1)
                self._own_input(seat, self._feeds[at].take(), end)
            self._stamped_to = end

    def _stamp_limit(self) -> int:
        return self.engine.ledger.frontier + limits.MAX_AHEAD // 2

    def _own_input(self, seat: int, code: int, end: int) -> None:
        self._streams[seat].extend(code, end)
        self.engine.ledger.extend(seat, code, end)

    def _play(self, due: int) -> None:
        """Resimulate if a guess was wrong, and step toward the clock as far as the window allows."""
        engine, pause = self.engine, self._pause
        frame, allowed = engine.frame, engine.ledger.frontier + self._window
        target = due
        if due > frame + 1 or due > self._end or pause:
            target = min(due, frame + limits.MAX_STEPS_PER_TICK, pause.frame if pause else NO_END, self._end)
        if target > allowed:
            target = allowed
            self.stats.stalled_ticks += 1
        engine.play_to(target if target > frame else frame)
        self.events += engine.events()
        self.confirmed = engine.closed_to if engine.closed_to < self._end else self._end
        if pause:
            self._notice_pause()

    def _notice_pause(self) -> None:
        if self._pause and self.engine.frame >= self._pause.frame and self.phase is Phase.PLAYING:
            self.phase = Phase.PAUSED
            self.events.append(self._pause)

    def position(self, now: float) -> float:
        """The time in frames."""
        return self.clock.position(now)

    def view(self, *, on_tick: bool) -> Any:
        """The state to draw now. A loop that draws once on each tick needs nothing between frames."""
        engine = self.engine
        if engine.machine.layout is None or self.finished_at:
            return engine.machine.state
        if not isinstance(self._view, PredictedView) or self._view.engine is not engine:
            self._view = PredictedView(engine.machine.layout, self.now, engine)
        self._view.draw(
            self.now, math.inf if on_tick or self.phase is not Phase.PLAYING else self.position(self.now)
        )
        return self._view.world

    def _resumed(self, peer: int) -> None:
        if self.phase is Phase.PAUSED:
            self.phase = Phase.PLAYING
            self.events.append(Resumed(peer))
        self._pause = None

    @property
    def waiting_for(self) -> tuple[int, ...]:
        """The seats whose inputs hold back the next frame."""
        if self.phase is not Phase.PLAYING or self.engine.frame >= min(self._due, self._end):
            return ()
        needed = self.engine.frame - self._window
        return tuple(seat for seat, end in enumerate(self.engine.ledger.final_to) if end <= needed)

    def _check_codes(self, runs: list[Run], *, from_host: bool) -> None:
        machine, kind = self.engine.machine, self.game.input
        for _, code, end in runs:
            if end > self._due + limits.MAX_AHEAD and end > self.engine.ledger.frontier + limits.MAX_AHEAD:
                raise Malformed("an input is too far in the future")
            try:
                machine.pad(code)
            except ValueError as error:
                raise Malformed(str(error)) from None
            if not from_host and (not code or (code >> kind._bits and kind._split(code)[1] is not None)):
                raise Malformed("only the host empties a seat, or gives it a profile")

    def receive(self, now: float, key: bytes, data: bytes) -> None:
        """Take one message. A malformed one is dropped and counted."""
        self.stats.received_bytes += len(data)
        self.now = now
        try:
            if not data or not data[0] % KINDS or data[0] >= KINDS * EPOCHS:
                raise Malformed("an unknown message")
            kind = data[0] % KINDS
            if (remote := self._sender(now, key, kind, data)) is None:
                return
            if kind in (INPUTS, OTHER_INPUTS):
                self._inputs_if_current(remote, data)
            elif kind in (CHUNK, LAST_CHUNK):
                for message in remote.channel.on_chunk(data):
                    self._unpack(now, remote, message)
            elif kind == RECEIPT:
                remote.channel.on_receipt(now, data)
            else:
                self._on_timing(now, remote, data)
            remote.heard_at = now
        except Malformed as error:
            self._count(error)

    def _inputs_if_current(self, remote: Remote, data: bytes) -> None:
        if data and data[0] // KINDS == remote.epoch and self.phase in IN_MATCH:
            self._on_inputs(remote, data)

    def _unpack(self, now: float, remote: Remote, data: bytes) -> None:
        try:
            message = decode(data)
            if isinstance(message, LastInputs):
                self._inputs_if_current(remote, message.message)
            else:
                self._on_control(now, remote, message)
        except Malformed as error:
            self._count(error)

    def _count(self, error: Malformed) -> None:
        self.stats.malformed_messages += 1
        if self.stats.malformed_messages <= _LOGGED_FAULTS:
            log.info("dropped a message: %s", error)

    def _decoded_profiles(self, profiles: tuple[bytes, ...], seats: int) -> tuple[Any, ...]:
        if len(profiles) != seats:
            raise Malformed("a peer needs one profile for each of its seats")
        return tuple(map(self.game.profile._decode, profiles))

    def verified(self) -> tuple[int, bytes] | None:
        """The newest state that is known to be the host's, with its frame."""
        return None

    def heard_to(self) -> list[int]:
        """For each seat, the first frame whose input has not come."""
        return self.engine.ledger.final_to

    def host_time(self) -> float | None:
        """Now, on the host's clock, once that is known."""
        return None

    @property
    def published(self) -> int:
        """The frame of the last checkpoint that this peer sent, or -1."""
        return -1

    def may_speak(self) -> bool:
        """Whether chat and pauses are still within their rate."""
        return self._chatter.take(self.now)

    @abstractmethod
    def _sender(self, now: float, key: bytes, kind: int, data: bytes) -> Remote | None:
        """Who a message is from. None if it is from a connection that is over."""

    @abstractmethod
    def _tick(self, now: float) -> None: ...

    @abstractmethod
    def _send_inputs(self, again: bool) -> None: ...

    @abstractmethod
    def _on_inputs(self, remote: Any, data: bytes) -> None: ...

    @abstractmethod
    def _on_timing(self, now: float, remote: Any, data: bytes) -> None: ...

    @abstractmethod
    def _on_control(self, now: float, remote: Any, message: Control) -> None: ...

    @abstractmethod
    def announce(self) -> None:
        """Tell the others that `is_ready` or `profiles` has changed."""

    @abstractmethod
    def loaded(self) -> None: ...

    @abstractmethod
    def say(self, text: str) -> None: ...

    @abstractmethod
    def set_paused(self, paused: bool) -> None: ...

    @abstractmethod
    def leave(self) -> None:
        """Say goodbye. The owner then goes on serving until `drained`, for a short while."""

    @property
    @abstractmethod
    def drained(self) -> bool:
        """Whether every control message that matters has been acknowledged."""


def reason_of(number: int) -> Reason:
    if number >= len(REASONS):
        raise Malformed("an unknown reason")
    return REASONS[number]
