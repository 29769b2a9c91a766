"""A guest's comparison of its states with the host's checkpoints, and its repair from them."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from xxhash import xxh3_64_intdigest

from ...rollback.diagnose.desyncs import Evidence
from ...rollback.engine import Engine
from ...sim.codec import Malformed
from .. import limits
from ..events import Repaired
from ..stats import Stats
from ..wire.delta import inflated, patched
from ..wire.messages import Checksum, Mismatch, Snapshot

_MAX_HELD = 64


class _Checkpoint(NamedTuple):
    frame: int
    checksum: int
    saved: bytes | None


class Verifier:
    """Holds each checkpoint until its frame is confirmed here, and then compares."""

    def __init__(self, engine: Engine, peer: int, stats: Stats) -> None:
        origin = engine.origin
        self.agreed = engine.frame - 1  # the last state known to be the host's
        self.agreed_state = b""
        self._engine = engine
        self._peer = peer
        self._stats = stats
        self._max_bytes = engine.game._max_state_bytes(origin.players)
        self._waiting: deque[_Checkpoint] = deque()
        self._newest = -1  # the frame of the last checksum
        self._base_frame = origin.frame if origin.state else -1  # of the state that the next is a delta from
        self._base = origin.state or b""
        self._repaired_at: deque[float] = deque(maxlen=limits.MAX_REPAIRS_PER_MINUTE + 1)
        # While this peer differs: where it was noticed, its own states, and the checksums for afterwards.
        self._strayed_at = -1
        self._ours: list[tuple[int, bytes]] = []
        self._held: deque[_Checkpoint] = deque()
        # What is left of explaining the last desync in a large state. Each item is one update's work.
        self.explaining: Iterator[None] | None = None
        self._decoded_large = False  # since the last comparison

    @property
    def hopeless(self) -> bool:
        """Whether repairs have come too often to be worth going on."""
        times = self._repaired_at
        return len(times) == times.maxlen and times[-1] - times[0] < 60

    @property
    def differs(self) -> bool:
        """Whether this peer's state is known not to be the host's, and has yet to be repaired."""
        return bool(self._ours)

    def on_checksum(self, message: Checksum) -> None:
        if message.frame > self._newest and len(self._waiting) < limits.MAX_WAITING_CHECKPOINTS:
            self._newest = message.frame
            self._waiting.append(_Checkpoint(message.frame, message.checksum, None))
        else:
            self._stats.checksums_skipped += 1

    def abandon(self) -> None:
        """The match is over for this peer, or it starts anew from another state."""
        self.finish_explaining()
        self._skip(*self._waiting, *self._held)
        self._waiting.clear()
        self._held.clear()

    def start_over(self) -> None:
        """The next checkpoints come over a new connection, whose first state is a delta from nothing."""
        self.abandon()
        self._newest = -1
        self._base_frame = -1
        self._base = b""

    def finish_explaining(self) -> None:
        deque(self.explaining or (), maxlen=0)
        self.explaining = None

    def _skip(self, *checkpoints: _Checkpoint) -> None:
        self._stats.checksums_skipped += sum(not checkpoint.saved for checkpoint in checkpoints)

    def on_snapshot(self, message: Snapshot) -> None:
        if message.frame <= self._base_frame:
            return
        saved = self._decode(message)
        self._decoded_large = len(saved) >= limits.LARGE_STATE_BYTES
        self._base_frame = message.frame
        self._base = saved
        self._stats.states_received += 1
        states = [checkpoint for checkpoint in self._waiting if checkpoint.saved]
        if len(states) >= limits.MAX_WAITING_STATES:
            self._waiting.remove(states[-1])
        self._waiting.append(_Checkpoint(message.frame, message.checksum, saved))

    def _decode(self, message: Snapshot) -> bytes:
        if not message.patch_on:
            return inflated(message.delta, self._base, message.size, message.checksum, self._max_bytes)
        base = {self.agreed: self.agreed_state, self._base_frame: self._base}.get(message.patch_on - 1)
        if not base:
            raise Malformed("a patch on a state that this peer does not have")
        return patched(message.delta, base, message.checksum, self._max_bytes)

    def has_work(self, confirmed: int) -> bool:
        return self.explaining is not None or self._can_compare(confirmed)

    def _can_compare(self, confirmed: int) -> bool:
        return bool(self._waiting) and self._waiting[0].frame <= confirmed

    def rest(self) -> bool:
        """Do a piece of the work that is spread over updates, and say whether this one has done enough."""
        if self.explaining:
            for _ in self.explaining:
                return True
            self.explaining = None
            return True
        enough = self._decoded_large
        self._decoded_large = False
        return enough

    def compare(self, now: float, confirmed: int) -> Iterator[Mismatch | Evidence | Repaired]:
        """Go through the checkpoints whose frames are confirmed. Evidence comes before its repair."""
        while self._can_compare(confirmed) and not self.explaining:
            checkpoint = self._waiting.popleft()
            frame, checksum, saved = checkpoint
            if frame <= self.agreed or (frame < self._strayed_at and self._ours):
                self._skip(checkpoint)
                continue
            if not self._ours:
                self._stats.checksums_compared += 1
                ours = self._engine.saved_at(frame)
                if xxh3_64_intdigest(ours) == checksum:
                    self.agreed = frame
                    self.agreed_state = ours
                    continue
                self._stray(frame, ours)
                yield Mismatch(frame, self.agreed + 1 if self.agreed_state else 0)
            elif not saved:
                self._held.append(checkpoint)
                if len(self._held) > _MAX_HELD:
                    self._skip(self._held.popleft())
            if saved and self._is_safe(saved):
                yield self._evidence(frame, saved)
                self._repair(now, frame, saved)
                yield Repaired(self._peer, frame)

    def _stray(self, frame: int, ours: bytes) -> None:
        """Keep the states since the last agreed one, while the history still has them."""
        self._ours = [*self._engine.recent_states(self.agreed + 1, frame), (frame, ours)]
        self._strayed_at = frame
        self._stats.desyncs += 1

    def _is_safe(self, saved: bytes) -> bool:
        try:
            self._engine.validate(saved)
        except ValueError:
            self._stats.malformed_messages += 1
            return False
        return True

    def _evidence(self, frame: int, hosts: bytes) -> Evidence:
        engine = self._engine
        origin = engine.origin
        if self.agreed_state:
            origin = replace(origin, frame=self.agreed, state=self.agreed_state)
        ours = list(self._ours)
        if frame > self._strayed_at:
            ours.append((frame, engine.saved_at(frame)))
        return Evidence(self._peer, engine.log(frame, origin), self._strayed_at, ours, hosts)

    def _repair(self, now: float, frame: int, saved: bytes) -> None:
        self._engine.replace(frame, saved, agreed=self.agreed)
        self.agreed = frame
        self.agreed_state = saved
        self._ours = []
        self._waiting.extendleft(reversed(self._held))
        self._held.clear()
        self._stats.repairs += 1
        self._repaired_at.append(now)
