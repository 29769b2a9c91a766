"""What a host and a guest share: the tick, local inputs, and the traffic with one other peer.

A protocol does no I/O. It takes the time and bytes, and leaves bytes in `outbox` and events in `events`.
"""

from __future__ import annotations

import logging
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

from ..rollback.effects import Event
from ..rollback.engine import Engine
from ..sim.codec import Malformed
from ..sim.game import Game
from ..sim.inputs import NEUTRAL, Input
from ..sim.origin import origin_of
from . import pacing
from .channel import Channel
from .clock import FrameClock
from .events import MatchBegan, MatchEnded, Phase, Reason, Stats
from .limits import MAX_AHEAD, MAX_CONTROL_BYTES, MAX_STEPS_PER_TICK
from .messages import CHUNK, INPUTS, LAST_CHUNK, RECEIPT, Control, LastInputs, decode, encode
from .streams import Run, Stream

log = logging.getLogger("retick")
REASONS = list(Reason)
NO_END = 1 << 62
_IDLE_TICK_S = 0.02
_FROZEN_S = 1.0
_LOGGED_FAULTS = 20


@dataclass(frozen=True)
class Options:
    """What each peer chooses for itself."""

    delay: int | None  # None follows the link
    timeout_s: float
    history_bytes: int | None


class Remote:
    """The other end of one connection."""

    def __init__(self, key: bytes, now: float) -> None:
        self.key, self.heard_at = key, now
        self.channel = Channel(MAX_CONTROL_BYTES)
        self.rtt_s = 0.0
        self.acked = 0  # it has our inputs before this frame

    def tell(self, message: Control) -> None:
        self.channel.send(encode(message))


class Player(ABC):
    """One peer's side of a match."""

    engine: Engine  # from the lobby on
    clock: FrameClock  # from the start of play

    def __init__(self, game: Game, options: Options, now: float) -> None:
        self.game, self.options = game, options
        self.phase = Phase.CONNECTING
        self.ending: MatchEnded | None = None
        self.number, self.seats = 0, tuple[int, ...]()
        self.outbox: list[tuple[bytes, bytes, bool]] = []  # a key, a message, and whether it is control
        self.events: list[Event] = []
        self.stats = Stats(delay_frames=options.delay or 0)
        self.next_tick, self.confirmed = now, 0
        self._window, self._end, self._due = 0, NO_END, 0
        self._streams: list[Stream] = []
        self._latched: list[int] = []  # for each local seat, the newest pad with every tap not yet stamped
        self._stamped_to = 0
        self._ticked_at = self._delay_set_at = now
        self._remotes: dict[bytes, Remote] = {}

    def _prepare(self, players: int, seed: int, seats: tuple[int, ...]) -> None:
        self.engine = Engine(self.game, origin_of(self.game, players, seed), self.options.history_bytes)
        self._streams = [Stream(players, self.game.input._bits) for _ in range(players)]
        self.seats, self._latched = seats, [NEUTRAL] * len(seats)
        self.phase = Phase.LOBBY

    def _begin(self, origin: float) -> None:
        self.clock = FrameClock(self.game.fps, origin)
        self.phase = Phase.PLAYING
        self.events.append(MatchBegan())
        self._stamped_to = min(self.stats.delay_frames, self._end)
        for seat in self.seats:  # known before frame 0 is due, so that lockstep need not wait for them
            self._own_input(seat, NEUTRAL, self._stamped_to)

    def _stop(self, reason: Reason, message: str) -> None:
        if self.phase is not Phase.ENDED:
            self.phase, self.ending = Phase.ENDED, MatchEnded(reason, message, self.confirmed)
            self.events.append(self.ending)

    def hold(self, pads: Sequence[Input]) -> None:
        """Take the newest pads. A tap is kept until a frame takes it."""
        kind, latched = self.game.input, self._latched
        for at, pad in enumerate(pads):
            if type(pad) is not kind:
                raise TypeError(f"update needs a {kind.__name__} for each seat, not {pad!r}")
            latched[at] = pad._code | latched[at] & ~kind._held

    def update(self, now: float) -> None:
        """Do a tick if one is due, and queue whatever there is to send."""
        if now >= self.next_tick:
            if now - self._ticked_at > _FROZEN_S:  # the silence was ours
                for remote in self._remotes.values():
                    remote.heard_at = min(now, remote.heard_at + now - self._ticked_at)
            self._ticked_at, self.next_tick = now, now + min(_IDLE_TICK_S, 1 / self.game.fps)
            self._tick(now)
        self.flush(now)

    def flush(self, now: float) -> None:
        for remote in self._remotes.values():
            if remote.channel.pending:
                self.outbox += [
                    (remote.key, part, True) for part in remote.channel.transmit(now, remote.rtt_s)
                ]

    @property
    def drained(self) -> bool:
        """Whether every control message has been acknowledged."""
        return not any(remote.channel.backlog for remote in self._remotes.values())

    def _follow_link(self, now: float, rtt_s: float, others_rtt_s: float, jitter_s: float) -> None:
        """An automatic delay rises at once, and falls by a frame each half second."""
        if self.options.delay is None:
            wanted = pacing.auto_delay(self._window, rtt_s, others_rtt_s, jitter_s, self.game.fps)
            if wanted >= self.stats.delay_frames or now - self._delay_set_at >= 0.5:
                self.stats.delay_frames = max(wanted, self.stats.delay_frames - 1)
                self._delay_set_at = now

    def _stamp(self, due: int) -> None:
        """Give the latched pads to the clock's frame plus the delay, whether or not this peer is stalled.

        Frames that were skipped get what the others will have predicted for them.
        """
        end = min(due + self.stats.delay_frames, self.engine.ledger.frontier + MAX_AHEAD // 2, self._end)
        if end > self._stamped_to:
            held, latched = self.game.input._held, self._latched
            for at, seat in enumerate(self.seats):
                if end - 1 > self._stamped_to:
                    self._own_input(seat, self._streams[seat].code & held, end - 1)
                self._own_input(seat, latched[at], end)
                latched[at] &= held
            self._stamped_to = end

    def _own_input(self, seat: int, code: int, end: int) -> None:
        self._streams[seat].extend(code, end)
        self.engine.ledger.extend(seat, code, end)

    def _play(self, due: int) -> None:
        """Resimulate if a guess was wrong, and step toward the clock as far as the window allows."""
        engine = self.engine
        frame, allowed = engine.frame, engine.ledger.frontier + self._window
        target = min(due, frame + MAX_STEPS_PER_TICK, self._end)
        if target > allowed:
            target = allowed
            self.stats.stalled_ticks += 1
        engine.play_to(target if target > frame else frame)
        self.events += engine.events()
        self.confirmed = min(engine.ledger.frontier, engine.reached, self._end)

    def _check_codes(self, runs: list[Run], *, absent: bool) -> None:
        for _, code, end in runs:
            if end > self._due + MAX_AHEAD and end > self.engine.ledger.frontier + MAX_AHEAD:
                raise Malformed("an input is too far in the future")
            try:
                if code or not absent:
                    self.engine.machine.pad(code or -1)
            except ValueError as error:
                raise Malformed(str(error)) from None

    def receive(self, now: float, key: bytes, data: bytes) -> None:
        """Take one message. A malformed one is dropped and counted."""
        self.stats.received_bytes += len(data)
        try:
            remote, kind = self._remotes.get(key) or self._meet(key, now), data[0] if data else 0
            if kind == INPUTS:
                self._on_inputs(remote, data)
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

    def _unpack(self, now: float, remote: Remote, data: bytes) -> None:
        try:
            message = decode(data)
            if isinstance(message, LastInputs):
                self._on_inputs(remote, message.message)
            else:
                self._on_control(now, remote, message)
        except Malformed as error:
            self._count(error)

    def _count(self, error: Malformed) -> None:
        self.stats.malformed_messages += 1
        if self.stats.malformed_messages <= _LOGGED_FAULTS:
            log.info("dropped a message: %s", error)

    def _meet(self, key: bytes, now: float) -> Remote:
        raise Malformed("a message from an unknown peer")

    @abstractmethod
    def _tick(self, now: float) -> None: ...

    @abstractmethod
    def _on_inputs(self, remote: Remote, data: bytes) -> None: ...

    @abstractmethod
    def _on_timing(self, now: float, remote: Remote, data: bytes) -> None: ...

    @abstractmethod
    def _on_control(self, now: float, remote: Remote, message: Control) -> None: ...

    @abstractmethod
    def leave(self) -> None:
        """Say goodbye. The owner then goes on serving until `drained`, for a short while."""


def reason_of(number: int) -> Reason:
    if number >= len(REASONS):
        raise Malformed("an unknown reason")
    return REASONS[number]
