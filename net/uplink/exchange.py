"""A guest's exchange of inputs with the host: its own go up, and the final ones come down."""

from __future__ import annotations

from ...sim.codec import Malformed
from ..connection.connection import Connection
from ..connection.overflow import Overflow
from ..local import Local
from ..match.match import Match
from ..match.replicas import Rollback
from ..match.snapshots import Snapshots
from ..wire.kinds import INPUTS, KINDS, OTHER_INPUTS
from ..wire.messages import Runs, split_pictures
from ..wire.streams import Run, Stream, decode_inputs, decode_runs, encode_inputs, split_last
from .commands import CommandsInFlight

ADRIFT = -1  # the epoch of a guest that plays on by prediction, while it calls a host


class GuestExchange:
    """For one loading of a match. Only inputs that carry its `epoch` count."""

    def __init__(
        self, local: Local, host: Connection, match: Match, epoch: int, commands: list[CommandsInFlight]
    ) -> None:
        self.epoch = epoch
        self.acked = match.engine.frame  # the host has heard our inputs before this frame
        self._local = local
        self._session = local.session
        self._standing = local.standing
        self._match = match
        self._engine = match.engine
        self._predicts = isinstance(match.replica, Rollback)
        self._commands = commands  # for each of our seats
        self._streams: list[Stream] = []  # of our seats, once we play them
        self._overflow = Overflow(host, epoch, match.streams)
        self._seated_at = 0
        self._turn = 0

    @property
    def seated(self) -> bool:
        return bool(self._streams)

    def take_seats(self, frame: int, heard: tuple[int, ...] | None = None, *, again: bool = False) -> None:
        """Play from this frame on. `heard` says how many commands of each seat the host has had.

        A guest takes them `again` when a new host has kept them for it.
        """
        for at, seat in enumerate(self._session.seats):
            if heard is not None and not self._standing:
                self._commands[at].send_again(heard[at], self._local.pads.feeds[at])
            self._match.streams[seat] = Stream(frame)
            self._streams.append(self._match.streams[seat])
        self._seated_at = frame
        self._acknowledge(frame)
        sit = self._match.sit_again if again else self._match.sit_down
        sit(frame, self._propose)

    def stamp(self, due: int) -> None:
        heard_to = self._engine.frontier if self._predicts else max(self.acked, self._engine.frame)
        self._match.stamp(due, heard_to, self._propose)

    def _propose(self, seat: int, code: int, end: int) -> None:
        kind = self._local.game._coded
        if code >> kind._bits:
            self._commands[self._session.seats.index(seat)].add(end - 1, kind._split(code)[2])
        stream = self._match.streams[seat]
        if self._predicts:
            self._predict(seat, code, stream.end, end)
        elif isinstance(self._match.replica, Snapshots):
            self._match.replica.give(seat, code, stream.end, end)
        stream.extend(code, end)

    def _predict(self, seat: int, code: int, start: int, end: int) -> None:
        """A host that waits takes our input as it is. Under a deadline it is final when it comes back."""
        final = not self._session.deadline and self.epoch != ADRIFT
        final_to = self._engine.final_to[seat]
        if final and final_to == start:
            self._engine.finalise(seat, code, end)
        else:
            for frame in range(max(start, final_to), end):
                self._engine.put(seat, frame, code, final)

    def _acknowledge(self, frame: int) -> None:
        self.acked = frame
        # The host empties a seat from the first frame that it has not heard. With heirs it says what is safe.
        if not self._session.deadline and not self._standing:
            self._engine.confirm_at_most(frame)

    def forget_heard(self) -> None:
        for stream, commands in zip(self._streams, self._commands, strict=False):
            stream.forget(self.acked)
            commands.acknowledge(self.acked)

    def encode(self) -> bytes:
        """The inputs message to send now."""
        kind = INPUTS if self._streams else OTHER_INPUTS
        self._turn += 1
        have = self._engine.frontier
        streams = self._streams
        if self._standing and self._predicts:
            have = self._standing.vouch(self._held_to())
        for stream in streams:
            if stream.crowded:
                streams = self._overflow.divert(self._local.now, have, self.acked, streams)
                break
        return encode_inputs(kind + KINDS * self.epoch, have, self.acked, streams, self._turn)

    def _held_to(self) -> int:
        """The first frame on which this peer may lack an input, or have one that the host has not taken."""
        if self._streams and not self._session.deadline:
            return min(self._engine.frontier, self.acked)
        return self._engine.frontier

    def on_inputs(self, data: bytes) -> None:
        if not data or data[0] // KINDS != self.epoch:
            return
        session = self._session
        wanted = []
        safe_to = 0
        may_confirm = True
        if self._standing:
            data, fork = split_last(data)
            data, safe_to = split_last(data)
            may_confirm = fork == self._standing.term.fork  # the game must hear of a fork first
        if self._predicts:
            omitted = session.seats if data[0] % KINDS == INPUTS else ()
            for entry in enumerate(self._engine.final_to):
                if entry[0] not in omitted:
                    wanted.append(entry)
        elif isinstance(self._match.replica, Snapshots):
            data, pictures = split_pictures(data)
            for picture in pictures if may_confirm else ():
                self._match.replica.take(picture, self._match.position(self._local.now))
        self._take(*decode_inputs(data, wanted))
        if self._standing and self._predicts:
            self._standing.held_to = self._held_to()
            if may_confirm:
                self._standing.secure(min(safe_to, self._standing.held_to))

    def on_runs(self, message: Runs) -> None:
        if message.seat >= self._session.players or not self._predicts:
            raise Malformed("inputs of a seat that this peer does not follow")
        if message.epoch == self.epoch:
            self._take(message.have, decode_runs(message, self._engine.final_to[message.seat]))

    def _take(self, ack: int, runs: list[Run]) -> None:
        session = self._session
        if self._streams and ack > self._match.stamped_to:
            raise Malformed("an acknowledgement of what was never sent")
        self._match.check_runs(self._local.now, runs, from_host=True)
        if self._streams and ack > self.acked:
            self._acknowledge(ack)
        for seat, code, end in runs:
            if session.deadline and self._streams and seat in session.seats:
                self._count_substitutes(seat, code, end, ack)
            # Our own final inputs may have followed on from the last run.
            if end > self._engine.final_to[seat]:
                self._engine.finalise(seat, code, end)

    def _count_substitutes(self, seat: int, code: int, end: int, heard_to: int) -> None:
        """An input was replaced if it came back changed, or before the host had heard it."""
        for frame in range(max(self._engine.final_to[seat], self._seated_at), min(end, self._match.end)):
            if frame >= heard_to or self._engine.code(seat, frame) != code:
                self._local.stats.substituted_inputs += 1
