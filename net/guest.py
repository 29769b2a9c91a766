"""A guest's protocol: it follows the host's clock, sends its inputs, and checks its own state."""

from __future__ import annotations

from collections import deque

from ..sim.codec import Malformed
from ..sim.game import Game
from . import limits
from .checkpoints import Verifier, corrupt
from .clock import UNITS_PER_S, HostEstimate
from .delta import max_delta_bytes
from .events import PeerJoined, PeerLeft, Phase, Reason
from .messages import (
    PONG,
    Arrival,
    Begin,
    Bye,
    Checksum,
    Control,
    Departure,
    Finish,
    LastInputs,
    Snapshot,
    Welcome,
    hello,
)
from .play import REASONS, Options, Player, Remote, reason_of
from .streams import Stream, decode_inputs, encode_inputs

HOST_KEY = b""
_TIDY_S = 0.25


class Guest(Player):
    """Any peer but the host."""

    _verifier: Verifier

    def __init__(self, game: Game, seats: int, options: Options, now: float) -> None:
        super().__init__(game, options, now)
        self._host = self._remotes[HOST_KEY] = Remote(HOST_KEY, now)
        self._host.tell(hello(game, seats))
        self._wanted, self._estimate = seats, HostEstimate()
        self._deadline = self._finishing = self._host_closed = False
        self._heard: tuple[int, ...] = ()  # the seats that the host sends
        self._own: tuple[Stream, ...] = ()
        self._tidy_at = now
        self.corruptions: deque[int] = deque()  # frames to damage on purpose, in order

    def _tick(self, now: float) -> None:
        if self.phase is Phase.ENDED:
            return
        estimate = self._estimate
        if now >= estimate.next_ping:
            self.outbox.append((HOST_KEY, estimate.ping(now), False))
            if self.phase is Phase.PLAYING:
                self.clock.steer(
                    now, (estimate.host_time(now) - estimate.origin) * self.game.fps, estimate.speed
                )
            if now >= self._tidy_at:
                self._tidy(now)
        if self.phase is Phase.PLAYING:
            due = self.clock.tick(now)
            self.next_tick = self.clock.next_tick
            if due > 0:
                self._advance(now, due)
            else:
                self.outbox.append((HOST_KEY, self._inputs(), False))

    def _tidy(self, now: float) -> None:
        """The chores that need not run on every tick."""
        estimate, silence_s = self._estimate, now - self._host.heard_at
        self._tidy_at = now + _TIDY_S
        self._host.rtt_s, self.stats.rtt_ms = estimate.rtt_s, 1000 * estimate.rtt_s
        self._follow_link(now, estimate.rtt_s, estimate.others_rtt_s, estimate.jitter_s)
        for stream in self._own:
            stream.forget(self._host.acked)
        if silence_s > self.options.timeout_s and self.phase is Phase.CONNECTING:
            advice = "check the address, that the host is running, and that its port is open"
            self._stop(
                Reason.UNREACHABLE, f"no answer from the host in {self.options.timeout_s:g} s; {advice}"
            )
        elif silence_s > self.options.timeout_s:
            self._stop(Reason.HOST_LOST, f"the host has been silent for {self.options.timeout_s:g} s")

    def _advance(self, now: float, due: int) -> None:
        self._due = due
        self._stamp(due)
        self.outbox.append((HOST_KEY, self._inputs(), False))
        self._play(due)
        while self.corruptions and self.corruptions[0] <= self.confirmed:
            corrupt(self.engine, self.corruptions.popleft())
        verifier = self._verifier
        if verifier.waiting and verifier.waiting[0][0] <= self.confirmed:
            self.events += verifier.compare(now, self.confirmed)
            if verifier.hopeless:
                count = limits.MAX_REPAIRS_PER_MINUTE
                self._quit(Reason.DESYNC, f"over {count} repairs in a minute: the step is not deterministic")
        if self._finishing:
            if verifier.agreed == self._end:
                self._host.tell(Finish(self._end))
                self._stop(Reason.FINISHED, f"the match finished on frame {self._end}")
            elif self._host_closed and (
                self.confirmed == self._end or self.engine.ledger.frontier < self._end
            ):
                self._stop(Reason.HOST_LEFT, "the host left before the last state was agreed")

    def _inputs(self) -> bytes:
        final_to = self.engine.ledger.final_to
        have = min(map(final_to.__getitem__, self._heard)) if self._heard else 0
        return encode_inputs(have, self._host.acked, self._own)

    def _own_input(self, seat: int, code: int, end: int) -> None:
        stream, ledger = self._streams[seat], self.engine.ledger
        if not self._deadline:
            ledger.extend(seat, code, end)
        else:  # it is final only when it comes back
            for frame in range(stream.end, end):
                if frame >= ledger.final_to[seat]:
                    ledger.put(seat, frame, code, False)
        stream.extend(code, end)

    def _on_inputs(self, remote: Remote, data: bytes) -> None:
        if self.phase is not Phase.PLAYING:
            return
        ledger = self.engine.ledger
        ack, runs = decode_inputs(data, self._heard, ledger.final_to)
        if self.seats and ack > self._stamped_to:
            raise Malformed("an acknowledgement of what was never sent")
        self._check_codes(runs, absent=True)
        if ack > remote.acked:
            remote.acked = ack
        for seat, code, end in runs:
            if self._deadline and seat in self.seats:
                self._count_substitutes(seat, code, end, ack)
            ledger.extend(seat, code, end)

    def _count_substitutes(self, seat: int, code: int, end: int, heard_to: int) -> None:
        """An input was replaced if it came back changed, or before the host had heard it."""
        ledger = self.engine.ledger
        for frame in range(ledger.final_to[seat], min(end, self._end)):
            self.stats.substituted_inputs += frame >= heard_to or ledger.code(seat, frame) != code

    def _on_timing(self, now: float, remote: Remote, data: bytes) -> None:
        if not data or data[0] != PONG:
            raise Malformed("an unknown message")
        self._estimate.on_pong(now, data)

    def _on_control(self, now: float, remote: Remote, message: Control) -> None:
        if self.phase is Phase.ENDED:
            return
        playing = self.phase is Phase.PLAYING
        match message:
            case Welcome() if self.phase is Phase.CONNECTING:
                self._enter(message)
            case Begin(origin) if self.phase is Phase.LOBBY:
                estimate = self._estimate
                estimate.origin = max(estimate.origin, origin / UNITS_PER_S)
                self._follow_link(now, estimate.rtt_s, estimate.others_rtt_s, estimate.jitter_s)
                self._begin(now + estimate.origin - estimate.host_time(now))
            case Arrival(peer, seats):
                self.events.append(PeerJoined(peer, self._valid(seats)))
            case Departure(peer, seats, reason):
                self.events.append(PeerLeft(peer, self._valid(seats), reason_of(reason)))
            case Checksum() if playing:
                self._verifier.on_checksum(message)
            case Snapshot() if playing:
                self._verifier.on_snapshot(message)
            case Finish(frame) if playing and not self._finishing:
                self._finishing, self._end = True, frame
            case Bye() if self._finishing:
                self._host_closed = True
            case Bye(reason, text):
                refused = reason_of(reason) is Reason.REFUSED
                self._stop(reason_of(reason), f"the host refused: {text}" if refused else text)
            case _:
                raise Malformed(f"an unexpected {type(message).__name__}")

    def _valid(self, seats: tuple[int, ...]) -> tuple[int, ...]:
        if self.phase is Phase.CONNECTING or any(seat >= self.engine.machine.players for seat in seats):
            raise Malformed("a seat that does not exist")
        return seats

    def _enter(self, welcome: Welcome) -> None:
        seats, players = welcome.seats, welcome.players
        if not (
            1 <= players <= self.game.max_players
            and len(set(seats) & set(range(players))) == len(seats) == self._wanted
            and welcome.max_prediction <= limits.MAX_PREDICTION
        ):
            self._quit(Reason.REFUSED, f"the host's match of {players} players does not suit this game")
            return
        self._prepare(players, welcome.seed, seats)
        self.number, self._window, self._deadline = (
            welcome.peer,
            welcome.max_prediction,
            bool(welcome.deadline),
        )
        if welcome.frames:
            self._end = welcome.frames - 1
        self._heard = tuple(seat for seat in range(players) if self._deadline or seat not in seats)
        self._own = tuple(self._streams[seat] for seat in seats)
        self._verifier = Verifier(self.engine, self._host, self.number, self.stats)
        self._host.channel.max_bytes = max(
            limits.MAX_CONTROL_BYTES, max_delta_bytes(self.engine.machine.max_bytes)
        )

    def unreachable(self, reason: Reason, message: str) -> None:
        """The transport knows that no connection will be made."""
        if self.phase is Phase.CONNECTING:
            self._stop(reason, message)

    def _quit(self, reason: Reason, message: str) -> None:
        if self.phase is Phase.PLAYING:
            self._host.tell(LastInputs(self._inputs()))
        self._host.tell(Bye(REASONS.index(reason), ""))
        self._stop(reason, message)

    @property
    def drained(self) -> bool:
        gone = self.ending and self.ending.reason not in (Reason.FINISHED, Reason.LEFT, Reason.DESYNC)
        return bool(gone) or self._host_closed or not self.stats.received_bytes or super().drained

    def leave(self) -> None:
        if self.phase is not Phase.ENDED:
            self._quit(Reason.LEFT, "you left the match")
