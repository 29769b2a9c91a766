"""The host's checkpoints: checksums for every guest, and states now and then or for a repair."""

from __future__ import annotations

from collections import deque
from collections.abc import Collection

from xxhash import xxh3_64_intdigest

from ...rollback.engine import Engine
from .. import limits
from ..wire.delta import encode_delta
from ..wire.messages import Checksum, Snapshot
from .guests import Guest


class Publisher:
    """Sends each checkpoint once, when its frame is confirmed."""

    def __init__(self, engine: Engine, frame: int) -> None:
        fps = engine.game.fps
        self.next_frame = frame
        self.frame = -1  # of the newest checkpoint
        self._engine = engine
        self._period = max(1, fps // limits.CHECKSUMS_PER_SECOND)
        self._next_state = frame + round(limits.STATE_PERIOD_S * fps)
        self._recent = deque([(-1, b"")], maxlen=limits.KEPT_CHECKPOINTS)
        self._deltas: dict[int, bytes] = {}  # of the newest checkpoint, by the frame of their base

    def publish(self, frame: int, everyone: Collection[Guest]) -> None:
        """Send the checksum of this confirmed state, and the state itself if one is due."""
        self.next_frame = frame + self._period
        guests = [guest for guest in everyone if guest.attendance and not guest.attendance.pictures]
        if not guests or frame == self.frame:
            return
        saved = self._engine.saved_at(frame)
        self.frame = frame
        self._deltas = {}
        self._recent.append((frame, saved))
        checksum = Checksum(frame, xxh3_64_intdigest(saved))
        for guest in guests:
            guest.connection.tell(checksum)
            if frame >= self._next_state and guest.connection.channel.backlog < limits.CHUNK_BYTES:
                self.send_state(guest, frame)
        if self._deltas:
            period_s = max(
                limits.STATE_PERIOD_S,
                max(map(len, self._deltas.values())) / limits.STATE_SENT_BYTES_PER_S,
                len(saved) / limits.STATE_RAW_BYTES_PER_S,
            )
            self._next_state = frame + round(period_s * self._engine.game.fps)

    def send_state(self, guest: Guest, wanted: int) -> None:
        """Send a recent checkpoint's state, or else the newest one's, unless this guest has been sent it."""
        attendance = guest.attendance
        assert attendance
        frame, saved = next((entry for entry in self._recent if entry[0] == wanted), self._recent[-1])
        if attendance.base_frame >= frame:
            return
        deltas = self._deltas if frame == self.frame else {}
        if attendance.base_frame not in deltas:
            deltas[attendance.base_frame] = encode_delta(saved, attendance.base)
        delta = deltas[attendance.base_frame]
        guest.connection.tell(Snapshot(frame, xxh3_64_intdigest(saved), len(saved), delta))
        attendance.base_frame = frame
        attendance.base = saved
