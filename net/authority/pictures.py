"""The states that the host streams to a thin client."""

from __future__ import annotations

import math
from collections import deque
from typing import Any

from xxhash import xxh3_64_intdigest

from ...rollback.engine import Engine
from .. import limits
from ..remote import Remote
from ..wire.delta import encode_delta, extrapolated
from ..wire.messages import Picture


class Feeder:
    """For one client. Each state is a delta from where the last two were heading."""

    def __init__(self, remote: Remote, period: int, frame: int, saved: bytes) -> None:
        self._remote, self._period = remote, period
        self._sent = deque([(frame, saved)], maxlen=2)
        self._sizes: deque[int] = deque(maxlen=256)

    def feed(self, engine: Engine, confirmed: int, stops: bool, deltas: dict[Any, bytes]) -> None:
        """Send the newest state that is due, unless the client is behind. It must get one that `stops`."""
        frame, last = confirmed if stops else confirmed - confirmed % self._period, self._sent[-1][0]
        if frame <= last:
            return
        flying = math.ceil(
            (self._remote.rtt_s + limits.THIN_SLACK_S) * engine.machine.game.fps / self._period
        )
        allowed = min(sum(list(self._sizes)[-flying:]), limits.WINDOW_CHUNKS * limits.CHUNK_BYTES)
        if self._remote.channel.backlog >= allowed and len(self._sizes) >= flying and not stops:
            return
        saved, key = engine.saved_at(frame), (frame, *(at for at, _ in self._sent))
        if key not in deltas:
            deltas[key] = encode_delta(saved, extrapolated(self._sent, frame))
        jumped = {
            handle for at, handles in engine.teleports.items() if last <= at < frame for handle in handles
        }
        before = self._remote.channel.backlog
        picture = Picture(
            frame,
            xxh3_64_intdigest(saved),
            len(saved),
            deltas[key],
            tuple(sorted(jumped))[: limits.MAX_TELEPORTS],
        )
        self._remote.tell(picture)
        self._sizes.append(self._remote.channel.backlog - before)
        self._sent.append((frame, saved))
