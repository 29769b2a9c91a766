"""The states and effects that the host streams to a thin client."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Hashable
from typing import Any

from xxhash import xxh3_64_intdigest

from ...rollback.engine import Engine
from ...rollback.teleports import at_most
from ...rollback.thin.sight import Sight
from ...sim.codec import write
from ...sim.context import Effect
from ...sim.game import Game
from ...sim.machine import Emitted
from .. import limits
from ..connection.connection import Connection
from ..local import log
from ..wire.effects import EffectCodec, Unsendable, key_digest
from ..wire.forecast import encode_picture
from ..wire.messages import Picture, encode, encode_cue

_CLEAN_S = 30  # without a loss, after which a link needs no copies
Shared = dict[Hashable, Any]  # the work of one tick that other clients can use


class Pictures:
    """For one client, a state every `period` frames: a delta from where the last two were heading.

    `first` is the state that it loads, as it may see it. That is empty if it can set the match up itself.
    """

    def __init__(
        self,
        connection: Connection,
        engine: Engine,
        seats: tuple[int, ...],
        period: int,
        frame: int,
        saved: bytes,
    ) -> None:
        game = engine.game
        self.substituted = 0  # of the client's inputs, since it was last told
        self._connection = connection
        self._period = period
        self._sight = Sight(game, engine.origin.players, seats)
        if game.hide:  # it cannot run `setup` without the seed
            saved = engine.saved_at(frame)
        self.first = self._sight.of(saved) if saved else b""
        self._sent = deque([(frame, self.first)], maxlen=2)
        self._sizes: deque[int] = deque(maxlen=256)
        self._codec = EffectCodec(game)
        self._effects: deque[tuple[int, bytes]] = deque()  # that are waiting for a state, with their frames
        self._effect_bytes = 0
        self._effects_to = frame
        self._unsendable: set[type] = set()
        self._copies: list[tuple[bytes, int]] = []  # each with how many more times it goes
        self._copied = -1  # the frame of the last state that had any
        self._lossy_on = frame  # a new link counts as lossy until it has shown otherwise
        engine.keep_effects()
        if frame < engine.settled:  # it had these frames from another host, or before it was cut off
            self._queue_effects(engine, engine.past_effects(frame), {})
            self._effects_to = engine.settled

    def send(self, engine: Engine, confirmed: int, stops: bool, acked: int, shared: Shared) -> None:
        """Send the newest state that is due, unless the client is behind. It must get one that `stops`.

        `acked` is the frame of the newest state that it has said it has.
        """
        self._gather_effects(engine, confirmed, shared)
        frame = confirmed if stops else confirmed - confirmed % self._period
        last, before = self._sent[-1]
        if frame <= last or (not stops and self._is_behind(engine.game.fps, acked)):
            return
        # A client that loaded without a state starts from no bytes, where one that dropped in has them all.
        seats = self._sight.seats if engine.game.hide else None
        key = frame, seats, *((at, len(base)) for at, base in self._sent)
        if key not in shared:
            saved = self._sight.of(engine.saved_at(frame))
            jumped = at_most(
                self._sight.jumped(before, saved, engine.teleported(last, frame)), limits.MAX_TELEPORTS
            )
            delta = encode_picture(self._sight.layout, self._sent, frame, saved)
            shared[key] = saved, xxh3_64_intdigest(saved), delta, tuple(jumped)
        saved, checksum, delta, marks = shared[key]
        channel = self._connection.channel
        backlog = channel.backlog
        effects = self._take_effects(frame)
        picture = Picture(frame, checksum, len(saved), delta, marks, effects, last, self.substituted)
        self.substituted = 0
        self._connection.tell(picture)
        self._plan_copies(engine.game, picture)
        self._sizes.append(channel.backlog - backlog)
        self._sent.append((frame, saved))

    def _plan_copies(self, game: Game, picture: Picture) -> None:
        """A lost state holds up all later ones for a round trip, in which the client can only guess.

        Where players aim at what they see, a small state therefore goes in the next inputs messages too.
        """
        if self._connection.report.loss_permille:
            self._lossy_on = picture.frame
        if (game.predict or game._remembers) and picture.frame < self._lossy_on + _CLEAN_S * game.fps:
            data = write(encode(picture))
            if count := min(limits.MAX_COPIES, limits.MAX_COPIED_BYTES // len(data)):
                self._copies = [*self._copies[1 - limits.MAX_COPIES :], (data, count)]
                self._copied = picture.frame

    def copies(self) -> bytes:
        """For the end of the next inputs message."""
        copies = self._copies
        self._copies = [(data, count - 1) for data, count in copies if count > 1]
        return b"".join(data for data, _ in copies)

    def _is_behind(self, fps: int, acked: int) -> bool:
        flying = math.ceil((self._connection.rtt_s + limits.THIN_SLACK_S) * fps / self._period)
        if self._copied > acked > self._sent[-1][0] - flying * self._period:  # the copies are getting through
            return False
        allowed = min(sum(list(self._sizes)[-flying:]), limits.WINDOW_CHUNKS * limits.CHUNK_BYTES)
        return len(self._sizes) >= flying and self._connection.channel.backlog >= allowed

    def _gather_effects(self, engine: Engine, confirmed: int, shared: Shared) -> None:
        self._queue_effects(engine, engine.final_effects(self._effects_to, confirmed), shared)
        self._effects_to = max(confirmed, self._effects_to)

    def _queue_effects(self, engine: Engine, frames: list[tuple[int, Emitted]], shared: Shared) -> None:
        """A client that is too far behind loses the oldest."""
        for frame, emitted in frames:
            for number, (effect, key, to) in enumerate(emitted):
                if to is not None and to.isdisjoint(self._sight.seats):
                    continue
                if ("effect", frame, number) not in shared:
                    digest = key_digest(key) if engine.game.predict else 0
                    shared["effect", frame, number] = self._encoded(frame, effect, digest)
                if data := shared["effect", frame, number]:
                    self._effects.append((frame, data))
                    self._effect_bytes += len(data)
        while self._effect_bytes > limits.MAX_EFFECT_BYTES:
            self._effect_bytes -= len(self._effects.popleft()[1])

    def _encoded(self, frame: int, effect: Effect, key: int) -> bytes:
        try:
            return encode_cue(frame, key, self._codec.encode(effect))
        except Unsendable as error:
            if type(effect) not in self._unsendable:
                self._unsendable.add(type(effect))
                log.warning("%s", error)
            return b""

    def _take_effects(self, end: int) -> tuple[bytes, ...]:
        taken = []
        while self._effects and self._effects[0][0] < end:
            taken.append(self._effects.popleft()[1])
            self._effect_bytes -= len(taken[-1])
        return tuple(taken)
