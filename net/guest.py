"""A guest's side of a match: it follows the host's clock, sends its inputs, and checks its own state."""

from __future__ import annotations

from collections import deque
from dataclasses import replace

from ..rollback.diagnose.desyncs import Evidence, diagnose
from ..sim.codec import Malformed
from ..sim.game import Game
from ..sim.machine import Machine
from ..sim.origin import Origin
from . import limits
from .checkpoints import Verifier, corrupt, state_of
from .events import Desynced, Loading, MatchBegan, Paused, Phase, Reason
from .match.clock import FrameClock, seconds
from .options import Options
from .play import IN_MATCH, NO_END
from .remote import Remote
from .transports.transport import EPOCHS, HOST_KEY, INPUTS, KINDS, OTHER_INPUTS
from .visitor import Visitor
from .wire.messages import (
    Begin,
    Checksum,
    Control,
    Explanation,
    Finish,
    Grant,
    LastInputs,
    Load,
    Loaded,
    Pause,
    Resume,
    Snapshot,
)
from .wire.streams import Stream, decode_inputs, encode_inputs

_HOPELESS = "this peer's rules differ from the host's, or the step is not deterministic"
_MAX_FRAME, _CAUGHT_UP_S = 1 << 41, 0.25


class Guest(Visitor):
    """Any peer but the host."""

    _verifier: Verifier

    def __init__(self, game: Game, options: Options, now: float, process: int) -> None:
        super().__init__(game, options, now, process)
        self.corruptions: deque[int] = deque()  # frames to damage on purpose, in order
        self._match = -1  # how many the host had begun before this one
        self._seated = self._has_loaded = self._claimed = self._begun = False
        self._seated_at = 0
        self._own: list[Stream] = []
        self._turn, self._slow = 0, (now, 0)  # slow: since when it has not gained, and on what lag
        # For each seat: the commands that the host may not have heard, by frame, and how many it has.
        self._unheard = [deque[tuple[int, bytes]]() for _ in self._feeds]
        self._heard = [0] * options.seats

    def _tick(self, now: float) -> None:
        if self.phase is not Phase.ENDED and now >= self._estimate.next_ping:
            self._keep_in_touch(now)
            if self.phase in IN_MATCH:
                self._steer(now)
        if self.phase in IN_MATCH:
            due = self.clock.tick(now)
            self.next_tick = self.clock.next_tick
            if due > self.engine.origin.frame:
                self._stamp(due)
            self._send_on_tick(due)
            self._due = min(due, self._pause.frame) if self._pause else due
            if due > self.engine.origin.frame:
                self._play(due)
                self._after_play(now)

    def _steer(self, now: float) -> None:
        estimate, fps = self._estimate, self.game.fps
        target = (estimate.host_time(now) - estimate.origin) * fps
        self.stats.clock_offset_ms = 1000 * (self.clock.position(now) - target) / fps
        self.clock.steer(now, target, estimate.speed)
        for at, stream in enumerate(self._own):
            stream.forget(self._host.acked)
            while self._unheard[at] and self._unheard[at][0][0] < self._host.acked:
                self._unheard[at].popleft()
                self._heard[at] += 1
        lag = min(self._due, self.engine.ledger.frontier) - self.engine.frame
        if lag < max(fps, self._slow[1]):
            self._slow = now, lag
        elif now - self._slow[0] > limits.SLOW_S:
            self._quit(
                Reason.TOO_SLOW, f"this machine cannot run the game fast enough: it is {lag} frames behind"
            )

    def _excuse(self, seconds: float) -> None:
        super()._excuse(seconds)
        self._slow = self.now, NO_END

    def _after_play(self, now: float) -> None:
        engine, verifier = self.engine, self._verifier
        while self.corruptions and self.corruptions[0] <= self.confirmed:
            if (frame := self.corruptions.popleft()) >= engine.origin.frame:
                corrupt(engine, frame)
        if verifier.waiting and verifier.waiting[0][0] <= self.confirmed:
            for found in verifier.compare(now, self.confirmed):
                if not isinstance(found, Evidence):
                    self.events.append(found)
                elif not self._explain(found):
                    return
            if verifier.hopeless:
                count = limits.MAX_REPAIRS_PER_MINUTE
                self._quit(Reason.DESYNC, f"over {count} repairs in a minute: {_HOPELESS}")
        if not self._claimed:
            self._claim_when_caught_up()
        if self._finishing and self.phase in IN_MATCH:
            if verifier.agreed == self._end:
                self._complete()
            elif self._host_closed and (self.confirmed == self._end or engine.ledger.frontier < self._end):
                self._stop(Reason.HOST_LEFT, "the host left before the last state was agreed")

    def _claim_when_caught_up(self) -> None:
        slack_frames = (_CAUGHT_UP_S + self._host.rtt_s) * self.game.fps + self.game.fps * bool(
            self.options.states_hz
        )
        if not self._claimed and self._has_loaded and self.engine.frame >= self._due - slack_frames:
            self._claim()

    def _complete(self) -> None:
        self._host.tell(Finish(self._end))
        self._host.epoch, self._finishing = -1, not self._rematch
        self._finish(self._rematch and not self._host_closed)

    def _explain(self, evidence: Evidence) -> bool:
        """Tell the game and the host about a desync. False if this peer stops there."""
        found = diagnose(evidence)
        event = Desynced(evidence.peer, found.frame, found.message, found.rerun_agrees, found.differences)
        self.events.append(event)
        self.evidence.append((evidence, found, event))
        self._host.tell(
            Explanation(found.frame, found.rerun_agrees, found.message.replace(" here", " there"))
        )
        if not self.options.repair:
            self._quit(Reason.DESYNC, found.message)
        return self.options.repair

    def verified(self) -> tuple[int, bytes] | None:
        verifier = self._verifier
        return (verifier.agreed, verifier.agreed_state) if verifier.agreed_state else None

    def host_time(self) -> float | None:
        return self._estimate.host_time(self.now) if self._estimate.ready else None

    def _claim(self) -> None:
        self._claimed = True
        self._host.tell(Loaded(self._host.epoch))

    def loaded(self) -> None:
        self._has_loaded = True
        if self._seated and not self._claimed and self._host.epoch >= 0:
            self._claim()

    def _inputs(self) -> bytes:
        kind, host = INPUTS if self._own else OTHER_INPUTS, self._host
        self._turn += 1
        return encode_inputs(
            kind + KINDS * host.epoch, self.engine.ledger.frontier, host.acked, self._own, self._turn
        )

    def _send_inputs(self, again: bool) -> None:
        self.outbox.append((HOST_KEY, self._inputs(), False))
        if self.options.lossy and not again:
            self.resend_at = self.now + 0.5 / self.game.fps

    def _own_input(self, seat: int, code: int, end: int) -> None:
        if code >> self.game.input._bits:
            commands = self.game.input._split(code)[2]
            self._unheard[self.seats.index(seat)] += [(end - 1, command) for command in commands]
        self._enter_input(seat, code, end)
        self._streams[seat].extend(code, end)

    def _enter_input(self, seat: int, code: int, end: int) -> None:
        start, ledger = self._streams[seat].end, self.engine.ledger
        if not self._deadline and ledger.final_to[seat] == start:
            ledger.extend(seat, code, end)
        else:  # under a deadline it is final only when it comes back
            for frame in range(max(start, ledger.final_to[seat]), end):
                ledger.put(seat, frame, code, not self._deadline)

    def _on_inputs(self, host: Remote, data: bytes) -> None:
        ledger, omitted = self.engine.ledger, self.seats if data[0] % KINDS == INPUTS else ()
        ack, runs = decode_inputs(
            data, [entry for entry in enumerate(ledger.final_to) if entry[0] not in omitted]
        )
        if self._own and ack > self._stamped_to:
            raise Malformed("an acknowledgement of what was never sent")
        self._check_codes(runs, from_host=True)
        if self._own and ack > host.acked:
            host.acked = ack
            if not self._deadline:  # the host empties a seat from the first frame that it has not heard
                self.engine.sure_to = ack
        for seat, code, end in runs:
            if self._deadline and self._own and seat in self.seats:
                self._count_substitutes(seat, code, end, ack)
            ledger.extend(seat, code, end)

    def _count_substitutes(self, seat: int, code: int, end: int, heard_to: int) -> None:
        """An input was replaced if it came back changed, or before the host had heard it."""
        ledger = self.engine.ledger
        for frame in range(max(ledger.final_to[seat], self._seated_at), min(end, self._end)):
            self.stats.substituted_inputs += frame >= heard_to or ledger.code(seat, frame) != code

    def _on_play(self, now: float, message: Control) -> None:
        playing, loading = self.phase in IN_MATCH, self.phase is Phase.LOBBY and self._host.epoch >= 0
        match message:
            case Load() if self.phase is Phase.LOBBY:
                self._load(message)
            case Begin(origin) if loading:
                self._begin(now, origin)
            case Grant(frame, heard) if playing and not self._own and len(heard) == len(self.seats):
                if not self.engine.ledger.frontier <= frame <= self._due + 4 * limits.MAX_AHEAD:
                    raise Malformed("seats from a frame that is out of reach")
                self._take_seats(frame, heard)
            case Pause(peer, frame) if playing and frame >= self.confirmed:
                self._pause = Paused(peer, frame)
                self.engine.retreat(frame)
            case Resume(peer, origin) if playing:
                self._set_clock(now, origin)
                self._resumed(peer)
            case Checksum() if playing:
                self._verifier.on_checksum(message)
            case Snapshot() if playing:
                self._verifier.on_snapshot(message)
            case Finish(frame) if playing and not self._finishing and frame >= self.engine.origin.frame:
                self._finishing, self._end = True, frame
                self._resumed(0)
            case _:
                raise Malformed(f"an unexpected {type(message).__name__}")

    def _load(self, load: Load) -> None:
        if load.epoch >= EPOCHS or load.frame > _MAX_FRAME * bool(load.size) or 0 < load.end <= load.frame:
            raise Malformed("a match that cannot be")
        self._decoded_profiles(load.profiles, self.players)
        self.game.settings._decode(load.settings)
        origin = Origin(self.players, load.seed, load.settings, load.profiles, load.frame)
        if load.size:
            machine = Machine.at(self.game, origin)
            origin = replace(origin, state=state_of(machine, load.delta, b"", load.size, load.checksum))
        self._open(origin, load.end - 1 if load.end else NO_END)
        self._host.epoch, self._host.acked, self._own = load.epoch, load.frame, []
        self._verifier = Verifier(self.engine, self._host, self.number or 0, self.stats)
        self._seated, self._claimed, self._finishing, self._slow = (
            bool(load.seated),
            False,
            False,
            (self.now, NO_END),
        )
        if load.match != self._match:
            self._match, self._has_loaded, self._begun = load.match, False, False
            self._unheard, self._heard = [deque() for _ in self.seats], [0] * len(self.seats)
            self.events.append(Loading())
        if self._has_loaded or not self.options.loading:
            self.loaded()

    def _set_clock(self, now: float, origin: int) -> None:
        estimate = self._estimate
        estimate.origin = seconds(origin)
        estimate.forget_pings()
        self.clock = FrameClock(self.game.fps, now + estimate.origin - estimate.host_time(now))
        self.clock.steer(now, self.clock.position(now), estimate.speed)

    def _begin(self, now: float, origin: int) -> None:
        estimate = self._estimate
        self._set_clock(now, origin)
        self._follow_link(now, estimate.rtt_s, estimate.others_rtt_s, estimate.jitter_s)
        self.phase = Phase.PLAYING
        if not self._begun:
            self._begun = True
            self.events.append(MatchBegan())
        if self._seated and self.seats:
            self._take_seats(self.engine.frame, tuple(self._heard))

    def _take_seats(self, frame: int, heard: tuple[int, ...]) -> None:
        """Commands that the host missed before a reconnection are sent again."""
        for at, seat in enumerate(self.seats):
            missed = [extra for _, extra in self._unheard[at]][max(heard[at] - self._heard[at], 0) :]
            self._feeds[at].waiting.extendleft(reversed(missed))
            self._unheard[at], self._heard[at], self._streams[seat] = deque(), heard[at], Stream(frame)
        self._own, self._seated_at, self._host.acked = (
            [self._streams[seat] for seat in self.seats],
            frame,
            frame,
        )
        if not self._deadline:
            self.engine.sure_to = frame
        self._sit_down(frame)

    def _quit(self, reason: Reason, message: str) -> None:
        if self.phase in IN_MATCH:
            self._host.tell(LastInputs(self._inputs()))
        super()._quit(reason, message)
