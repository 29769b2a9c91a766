"""The host's checkpoints: checksums for every guest, and states now and then or for a repair."""

from __future__ import annotations

from collections import deque
from collections.abc import Collection

from xxhash import xxh3_64_intdigest

from ...rollback.engine import Engine
from .. import limits
from ..wire.delta import encode_delta, encode_patch
from ..wire.messages import Checksum, Snapshot
from .guests import Attendance, Guest

_MAX_WHOLE_BYTES = 2 * limits.LARGE_STATE_BYTES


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
        self._snapshots: dict[int, Snapshot] = {}  # of the newest checkpoint, by the frame of their base

    def publish(self, frame: int, everyone: Collection[Guest]) -> None:
        """Send the checksum of this confirmed state, and the state itself if one is due."""
        self.next_frame = frame + self._period
        guests = [guest for guest in everyone if guest.attendance and not guest.attendance.pictures]
        if not guests or frame == self.frame:
            return
        saved = self._engine.saved_at(frame)
        self.frame = frame
        self._snapshots = {}
        self._recent.append((frame, saved))
        checksum = Checksum(frame, xxh3_64_intdigest(saved))
        for guest in guests:
            guest.connection.tell(checksum)
            due = frame >= self._next_state and guest.connection.channel.backlog < limits.CHUNK_BYTES
            # A large state is not worth sending whole, as a repair can build on the last agreed one.
            if due and guest.attendance and (guest.attendance.base or len(saved) <= _MAX_WHOLE_BYTES):
                self.send_state(guest, frame)
        if self._snapshots:
            period_s = max(
                limits.STATE_PERIOD_S,
                max(len(sent.delta) for sent in self._snapshots.values()) / limits.STATE_SENT_BYTES_PER_S,
                len(saved) / limits.STATE_RAW_BYTES_PER_S,
            )
            self._next_state = frame + round(period_s * self._engine.game.fps)

    def send_state(self, guest: Guest, wanted: int, agreed: int = -1) -> None:
        """Send a recent checkpoint's state, or else the newest one's, unless this guest has been sent it.

        `agreed` is the frame of a state that the guest says it has.
        """
        attendance = guest.attendance
        assert attendance
        frame, saved = next((entry for entry in self._recent if entry[0] == wanted), self._recent[-1])
        if attendance.base_frame >= frame:
            return
        snapshot = None
        oldest = max(self._engine.origin.frame, wanted - self._engine.game.fps, attendance.base_frame + 1)
        if len(saved) >= limits.LARGE_STATE_BYTES and oldest <= agreed < min(wanted, frame):
            base = dict(self._recent).get(agreed) or self._engine.saved_at(agreed)
            snapshot = _as_patch(frame, saved, agreed, base)
        guest.connection.tell(snapshot or self._after_last_sent(frame, saved, attendance))
        attendance.base_frame = frame
        attendance.base = saved

    def _after_last_sent(self, frame: int, saved: bytes, attendance: Attendance) -> Snapshot:
        made = self._snapshots if frame == self.frame else {}
        snapshot = made.get(attendance.base_frame)
        if not snapshot and attendance.base and len(saved) >= limits.LARGE_STATE_BYTES:
            snapshot = _as_patch(frame, saved, attendance.base_frame, attendance.base)
        if not snapshot:
            delta = encode_delta(saved, attendance.base)
            snapshot = Snapshot(frame, xxh3_64_intdigest(saved), len(saved), delta)
        made[attendance.base_frame] = snapshot
        return snapshot


def _as_patch(frame: int, saved: bytes, base_frame: int, base: bytes) -> Snapshot | None:
    patch = encode_patch(saved, base)
    if patch is None:
        return None
    return Snapshot(frame, xxh3_64_intdigest(saved), len(saved), patch, base_frame + 1)
