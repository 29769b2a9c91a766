"""The host's checksums and states, and a guest's comparison with them and repair from them."""

from __future__ import annotations

from collections import deque
from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import Any

from xxhash import xxh3_64_intdigest

from ..rollback.diagnose.desyncs import Evidence
from ..rollback.effects import Event
from ..rollback.engine import Engine
from ..sim.arena import HEADER_BYTES, RNG
from ..sim.codec import Malformed
from ..sim.log import Log
from ..sim.machine import Machine
from . import limits
from .events import Repaired, Stats
from .remote import Remote
from .wire.delta import decode_delta, encode_delta
from .wire.messages import Checksum, Mismatch, Snapshot


class Follower(Remote):
    """A guest, with what the host must remember to send it states."""

    base_frame, base = -1, b""  # the last state sent, which the next is a delta from


class Publisher:
    """Sends each checkpoint once, when its frame is confirmed."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._period = max(1, engine.machine.game.fps // limits.CHECKSUMS_PER_SECOND)
        self.next_frame = engine.frame
        self._next_state = engine.frame + round(limits.STATE_PERIOD_S * engine.machine.game.fps)
        self.frame = -1
        self._recent = deque([(-1, b"")], maxlen=limits.KEPT_CHECKPOINTS)
        self._deltas: dict[int, bytes] = {}  # of the newest checkpoint, by the frame of their base

    def publish(self, frame: int, guests: Collection[Follower]) -> None:
        """Send the checksum of this confirmed state, and the state itself if one is due."""
        self.next_frame = frame + self._period
        if not guests or frame == self.frame:
            return
        self.frame, saved, self._deltas = frame, self._engine.saved_at(frame), {}
        self._recent.append((frame, saved))
        checksum = xxh3_64_intdigest(saved)
        for guest in guests:
            guest.tell(Checksum(frame, checksum))
            if frame >= self._next_state and guest.channel.backlog < limits.CHUNK_BYTES:
                self.send_state(guest)
        if self._deltas:
            period_s = max(
                limits.STATE_PERIOD_S,
                max(map(len, self._deltas.values())) / limits.STATE_SENT_BYTES_PER_S,
                len(saved) / limits.STATE_RAW_BYTES_PER_S,
            )
            self._next_state = frame + round(period_s * self._engine.machine.game.fps)

    def send_state(self, guest: Follower, frame: int | None = None) -> None:
        """Send a recent checkpoint's state, or else the newest one's, unless this guest has been sent it."""
        frame, saved = next((entry for entry in self._recent if entry[0] == frame), self._recent[-1])
        if guest.base_frame < frame:
            deltas = self._deltas if frame == self.frame else {}
            if guest.base_frame not in deltas:
                deltas[guest.base_frame] = encode_delta(saved, guest.base)
            guest.tell(Snapshot(frame, xxh3_64_intdigest(saved), len(saved), deltas[guest.base_frame]))
            guest.base_frame, guest.base = frame, saved


def _inflated(machine: Machine, delta: bytes, base: bytes, size: int, checksum: int) -> bytes:
    if not HEADER_BYTES <= size <= machine.max_bytes:
        raise Malformed("a state has the wrong size")
    saved = decode_delta(delta, base, size)
    if xxh3_64_intdigest(saved) != checksum:
        raise Malformed("a state does not match its checksum")
    return saved


def state_of(machine: Machine, delta: bytes, base: bytes, size: int, checksum: int) -> bytes:
    """A state from the host, once it is known to be safe to load."""
    saved = _inflated(machine, delta, base, size, checksum)
    try:
        machine.validate(saved)
    except ValueError as error:
        raise Malformed(str(error)) from None
    return saved


class Verifier:
    """Holds each checkpoint until its frame is confirmed here, and then compares."""

    def __init__(self, engine: Engine, host: Remote, peer: int, stats: Stats) -> None:
        self._engine, self._host, self._peer, self._stats = engine, host, peer, stats
        self.waiting: deque[tuple[int, int, bytes | None]] = deque()
        self.agreed = engine.frame - 1  # the last state known to be the host's
        self.agreed_state = b""
        self._ours: list[tuple[int, bytes]] = []  # while this peer differs
        self._held: deque[tuple[int, int, bytes | None]] = deque(maxlen=64)  # checksums for after the repair
        self._strayed_at = -1
        self._newest = -1
        self._base_frame, self._base = (
            (engine.frame, engine.origin.state) if engine.origin.state else (-1, b"")
        )
        self._repaired_at: deque[float] = deque(maxlen=limits.MAX_REPAIRS_PER_MINUTE + 1)

    @property
    def hopeless(self) -> bool:
        """Whether repairs have come too often to be worth going on."""
        times = self._repaired_at
        return len(times) == times.maxlen and times[-1] - times[0] < 60

    def on_checksum(self, message: Checksum) -> None:
        if message.frame > self._newest and len(self.waiting) < limits.MAX_WAITING_CHECKPOINTS:
            self._newest = message.frame
            self.waiting.append((message.frame, message.checksum, None))

    def on_snapshot(self, message: Snapshot) -> None:
        if message.frame <= self._base_frame:
            return
        saved = _inflated(self._engine.machine, message.delta, self._base, message.size, message.checksum)
        self._base_frame, self._base = message.frame, saved
        self._stats.states_received += 1
        states = [entry for entry in self.waiting if entry[2]]
        if len(states) >= limits.MAX_WAITING_STATES:
            self.waiting.remove(states[-1])
        self.waiting.append((message.frame, message.checksum, saved))

    def compare(self, now: float, confirmed: int) -> Iterator[Event | Evidence]:
        """Go through the checkpoints whose frames are confirmed. Evidence comes before its repair."""
        while self.waiting and self.waiting[0][0] <= confirmed:
            frame, checksum, saved = self.waiting.popleft()
            if frame <= self.agreed or (frame < self._strayed_at and self._ours):
                continue
            if not self._ours:
                self._stats.checksums_compared += 1
                if xxh3_64_intdigest(ours := self._engine.saved_at(frame)) == checksum:
                    self.agreed, self.agreed_state = frame, ours
                    continue
                self._stray(frame, ours)
            elif not saved:
                self._held.append((frame, checksum, None))
            if saved and self._is_safe(saved):
                yield self._evidence(frame, saved)
                self._repair(now, frame, saved)
                yield Repaired(self._peer, frame)

    def _stray(self, frame: int, ours: bytes) -> None:
        """Keep the states since the last agreed one, while the history still has them."""
        history = self._engine.history
        self._ours = [
            (at, history.nearest(at)[1]) for at in range(max(self.agreed + 1, history.start), frame)
        ]
        self._ours.append((frame, ours))
        self._strayed_at = frame
        self._stats.desyncs += 1
        self._host.tell(Mismatch(frame))

    def _is_safe(self, saved: bytes) -> bool:
        try:
            self._engine.machine.validate(saved)
        except ValueError:
            self._stats.malformed_messages += 1
            return False
        return True

    def _evidence(self, frame: int, hosts: bytes) -> Evidence:
        engine = self._engine
        origin = (
            replace(engine.origin, frame=self.agreed, state=self.agreed_state)
            if self.agreed_state
            else engine.origin
        )
        ours = self._ours + ([(frame, engine.saved_at(frame))] if frame > self._strayed_at else [])
        log: Log[Any] = Log._of(engine.machine.game, origin, engine.ledger.span(origin.frame, frame))
        return Evidence(self._peer, log, self._strayed_at, ours, hosts)

    def _repair(self, now: float, frame: int, saved: bytes) -> None:
        self._engine.replace(frame, saved, agreed=self.agreed)
        self.agreed, self.agreed_state, self._ours = frame, saved, []
        self.waiting.extendleft(reversed(self._held))
        self._held.clear()
        self._stats.repairs += 1
        self._repaired_at.append(now)


def corrupt(engine: Engine, frame: int) -> None:
    """Change a confirmed state on purpose. The generator is the one value whose difference always lasts."""
    saved = bytearray(engine.saved_at(frame))
    saved[8 * RNG] = (saved[8 * RNG] + 1) % 256
    earlier, start = engine.history.recent[: max(frame - engine.history.start, 0)], engine.history.start
    engine.replace(frame, bytes(saved), agreed=frame - 1)
    if earlier and engine.history.start == frame:  # a real fault would leave these, and they narrow it down
        engine.history.recent[:0], engine.history.start = earlier, start
