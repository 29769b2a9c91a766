"""The states that the host streams to a thin client."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Hashable

from xxhash import xxh3_64_intdigest

from ...rollback.engine import Engine
from ...rollback.teleports import at_most
from .. import limits
from ..connection.connection import Connection
from ..wire.delta import encode_delta, extrapolated
from ..wire.messages import Picture


class Pictures:
    """For one client, a state every `period` frames: a delta from where the last two were heading."""

    def __init__(self, connection: Connection, period: int, frame: int, saved: bytes) -> None:
        self._connection = connection
        self._period = period
        self._sent = deque([(frame, saved)], maxlen=2)
        self._sizes: deque[int] = deque(maxlen=256)

    def send(self, engine: Engine, confirmed: int, stops: bool, deltas: dict[Hashable, bytes]) -> None:
        """Send the newest state that is due, unless the client is behind. It must get one that `stops`.

        Clients that have been sent the same states share their `deltas`.
        """
        frame = confirmed if stops else confirmed - confirmed % self._period
        last = self._sent[-1][0]
        if frame <= last or (not stops and self._is_behind(engine.game.fps)):
            return
        saved = engine.saved_at(frame)
        # A client that loaded without a state starts from no bytes, where one that dropped in has them all.
        key = frame, *((at, len(base)) for at, base in self._sent)
        if key not in deltas:
            deltas[key] = encode_delta(saved, extrapolated(self._sent, frame))
        jumped = tuple(at_most(engine.teleported(last, frame), limits.MAX_TELEPORTS))
        channel = self._connection.channel
        before = channel.backlog
        self._connection.tell(Picture(frame, xxh3_64_intdigest(saved), len(saved), deltas[key], jumped))
        self._sizes.append(channel.backlog - before)
        self._sent.append((frame, saved))

    def _is_behind(self, fps: int) -> bool:
        flying = math.ceil((self._connection.rtt_s + limits.THIN_SLACK_S) * fps / self._period)
        allowed = min(sum(list(self._sizes)[-flying:]), limits.WINDOW_CHUNKS * limits.CHUNK_BYTES)
        return len(self._sizes) >= flying and self._connection.channel.backlog >= allowed
