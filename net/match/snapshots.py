"""`Snapshots`: a thin client's replica."""

from __future__ import annotations

import math
from collections import deque
from statistics import median
from typing import Any

from xxhash import xxh3_64_intdigest

from ...rollback.effects import Event
from ...rollback.engine import Engine
from ...rollback.thin.cues import Cue, Cues
from ...rollback.thin.own import OwnView
from ...rollback.thin.prediction import Prediction
from ...rollback.view.views import DelayedView, Playhead, Received
from ...sim.codec import Malformed
from ...sim.storage.arena import HEADER_BYTES
from .. import limits
from ..stats import Stats
from ..wire.effects import EffectCodec, key_digest
from ..wire.forecast import decode_picture
from ..wire.messages import Picture, decode_cue

_KEPT_S = 2.0
_MAX_KEPT = 64
_AGES = 15
_JITTER_S = 0.05
_MAX_LEAP_FRAMES = 1 << 30


class Snapshots:
    """It never runs the step. Its engine only holds the newest of the host's states, with an empty past."""

    def __init__(
        self,
        engine: Engine,
        seats: tuple[int, ...],
        view_delay_s: float,
        stats: Stats,
        before: Snapshots | None,
    ) -> None:
        game = engine.game
        layout = game._layout(engine.origin.players)
        self.engine = engine
        self.first_frame = engine.frame
        self.confirmed = engine.frame
        self.finished_at: int | None = None
        self.drawn_at: float | None = None  # the time in frames that the last view showed of the others
        self.seats = seats
        self._stats = stats
        self._fps = game.fps
        self._layout = layout.without_past() if layout else None
        self._max_bytes = layout.present_bytes if layout else game._max_state_bytes(engine.origin.players)
        self._empty_past = bytes(layout.size - layout.present_bytes if layout else 0)
        self._view_delay_s = view_delay_s
        first = engine.saved_at(engine.frame)[: self._max_bytes]
        self._states = deque([Received(engine.frame, first)], maxlen=_MAX_KEPT)
        self._bases = deque([(engine.frame, first if engine.origin.state else b"")], maxlen=2)
        self._early: dict[int, Picture] = {}  # by the frame of the state that each follows
        self._ages: deque[float] = deque(maxlen=_AGES)  # how old the newest state was when the next one came
        self._typical_age = 0.0
        self._playhead = Playhead(game.fps)
        self._view: DelayedView | None = None
        self._drawn: tuple[float, float] | None = None  # the time of the last view, and the clock's position
        self._codec = EffectCodec(game)
        self._cues: Cues = Cues(before._cues if before else None)
        self._prediction: Prediction | None = None  # once this peer plays, if the game has `predict`
        self._own_view: OwnView | None = None

    @property
    def _present(self) -> int:
        return max(self._prediction.frame, self.confirmed) if self._prediction else self.confirmed

    def give(self, seat: int, code: int, start: int, end: int) -> None:
        """One of this peer's inputs, for these frames."""
        if self.engine.game.predict is None:
            return
        if self._prediction is None:
            self._prediction = Prediction(
                self.engine.game, self.engine.origin, self.seats, self._states[-1].saved
            )
        self._prediction.give(seat, code, start, end)

    def start_over(self) -> None:
        """The next states come over a new connection, whose first is a delta from nothing."""
        self._bases = deque([(self.confirmed, b"")], maxlen=2)
        self._early.clear()

    def take(self, picture: Picture, position: float) -> None:
        """Move on to a state of the host's, once the one before is here. `position` is the time in frames."""
        if picture.after < self.confirmed:  # a copy has come first
            return
        if not picture.after < picture.frame <= picture.after + _MAX_LEAP_FRAMES:
            raise Malformed("a state of a frame that cannot be")
        if picture.after == self.confirmed or len(self._early) < limits.MAX_EARLY_PICTURES:
            self._early[picture.after] = picture
        while self.confirmed in self._early:
            self._move_on(self._early.pop(self.confirmed), position)

    def _move_on(self, picture: Picture, position: float) -> None:
        frame = picture.frame
        if any(handle >> 63 for handle in picture.jumped):
            raise Malformed("a handle that is out of range")
        if picture.substituted > len(self.seats) * _MAX_LEAP_FRAMES:
            raise Malformed("more replaced inputs than there can be")
        if not HEADER_BYTES <= picture.size <= self._max_bytes:
            raise Malformed("a state has the wrong size")
        saved = decode_picture(self._layout, self._bases, frame, picture.size, picture.delta)
        if xxh3_64_intdigest(saved) != picture.checksum:
            raise Malformed("a state does not match its checksum")
        whole = saved + self._empty_past
        try:
            self.engine.validate(whole)
        except ValueError as error:
            raise Malformed(str(error)) from None
        last = self.confirmed
        self._bases.append((frame, saved))
        self._ages.append(position - last)
        self._typical_age = median(self._ages)
        if self.engine.game._remembers:  # a shot at a guessed place would miss, so wait out the jitter too
            self._typical_age = min(max(self._ages), self._typical_age + _JITTER_S * self._fps)
        self._states.append(Received(frame, saved, picture.jumped))
        while len(self._states) > 2 and self._states[1].frame < frame - _KEPT_S * self._fps:
            self._states.popleft()
        self.engine.jump(frame, whole)
        self.confirmed = frame
        self._stats.states_received += 1
        self._stats.substituted_inputs += picture.substituted
        if self._prediction:
            gap = self._prediction.take(frame, saved, picture.jumped)
            self._stats.mispredictions += gap is not None
            self._stats.prediction_error = gap or 0.0
        self._take_effects(picture, last)

    def _take_effects(self, picture: Picture, start: int) -> None:
        """A bad effect is reported, but takes neither the state nor the other effects with it."""
        cues = []
        fault = None
        for data in picture.effects:
            try:
                frame, key, effect = decode_cue(data)
                if not start <= frame < picture.frame:
                    raise Malformed("an effect of another frame")
                cues.append(Cue(frame, self._codec.decode(effect), key))
            except Malformed as found:
                fault = found
        self._cues.confirmed(picture.frame, cues, self._present)
        if fault:
            raise fault

    def play_to(self, frame: int, now: float, position: float, limit: int) -> list[Event]:
        """Predict this peer's own rows up to `frame`, and give the effects that are due."""
        if self._prediction:
            for ran, predicted in self._prediction.play_to(min(frame, limit)):
                emitted = (
                    entry for entry in predicted.emitted if entry[2] is None or entry[2] & {*self.seats}
                )
                if cues := [Cue(ran, effect, key_digest(key)) for effect, key, _ in emitted]:
                    self._cues.predicted(ran, cues, self._present)
        if self._layout is None:  # there is no view, and the game draws the newest state
            return self._cues.due(self.confirmed)
        return self._cues.due(self._advance(now, position, limit))

    def close(self) -> list[Event]:
        """No more states will come. Gives what becomes of the effects that are left."""
        return self._cues.close(self.confirmed, self._present)

    def _advance(self, now: float, position: float, limit: int) -> float:
        """The delay is the one asked for, or more where states typically come too late for that."""
        delay = max(self._view_delay_s * self._fps, self._typical_age + 1)
        if (
            self.engine.game._remembers and len(self._ages) < _AGES
        ):  # it is still finding out how late they come
            return self._playhead.set(now, position, delay, limit)
        return self._playhead.advance(now, position, delay, limit)

    def view(
        self, now: float, position: float | None = None, limit: int | None = None, own: float = math.inf
    ) -> Any:
        """The state to draw. With no clock's `position`, the view runs on to the newest state and rests.

        `own` is the time in frames at which to draw the rows that this peer predicts.
        """
        if position is None and self._drawn:
            position = self._drawn[1] + (now - self._drawn[0]) * self._fps
        if self._layout is None or position is None:
            return self.engine.state
        if self._view is None:
            self._view = DelayedView(self._layout, now, self._states, self._fps)
        self._drawn = now, position
        self.drawn_at = self._view.draw(
            now, self._advance(now, position, self.confirmed if limit is None else limit)
        )
        if self._prediction:
            self._own_view = self._own_view or OwnView(self._prediction, now)
            self._own_view.draw_over(self._view, now, own)
        return self._view.world
