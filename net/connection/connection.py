"""`Connection`: one remote peer. Bytes and the time go in; messages and bytes come out."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator

from ...sim.codec import Malformed
from ..limits import CHUNK_BYTES, MAX_CONTROL_BYTES, MAX_WINDOW_CHUNKS
from ..wire.kinds import INPUTS, KIND_OF, OTHER_INPUTS, PING, PONG, RECEIPT
from ..wire.messages import Control, Download, Inputs, decode, encode
from ..wire.pings import Board, Ping, Pong, Report
from .channel import Channel, serial_of
from .estimate import Estimate
from .phases import CLOSING, GREETING, NEXT_PHASE, OPEN, PASSES, Turn
from .rates import Rates

Outgoing = tuple[bytes, bytes, bool]  # a key, a message, and whether it is for the control lane
_INPUTS = INPUTS, OTHER_INPUTS
_MAX_RTT_S = 2.0  # a guest that claims more would slow everyone down
_DOWNLOAD_BYTES = 4 * CHUNK_BYTES  # a longer message is announced, so that its progress can be shown


class Connection:
    """The host has one for each guest, and a guest has one for the host.

    `serial` tells it from other connections with the same key. What it sends goes to `outbox`, and what is
    wrong with a single control message goes to `on_fault`. The host gives `rates`; guests trust their host.
    """

    def __init__(
        self,
        key: bytes,
        serial: int,
        now: float,
        outbox: list[Outgoing],
        on_fault: Callable[[Malformed], None],
        *,
        max_bytes: int = MAX_CONTROL_BYTES,
        rates: Rates | None = None,
    ) -> None:
        self.key = key
        self.serial = serial
        self.phase = GREETING
        self.phase_began = now
        self.heard_at = now
        self.rates = rates
        if rates:  # only the host has states to send
            self.channel = Channel(max_bytes, serial, send_chunks=MAX_WINDOW_CHUNKS)
        else:
            self.channel = Channel(max_bytes, serial, receive_chunks=MAX_WINDOW_CHUNKS)
        self.estimate = Estimate()  # fed by the side that pings, which is the guest
        self.rtt_s = 0.0
        self.timed = False  # whether the round trip is known
        self.report = Report()  # the last from the guest
        self.board = Board()  # the last from the host
        self.sent_bytes = 0
        self.received_bytes = 0
        self._download_bytes = 0
        self._outbox = outbox
        self._on_fault = on_fault

    def turn(self, turn: Turn, now: float) -> None:
        self.phase = NEXT_PHASE[self.phase][turn]
        self.phase_began = now

    def receive(self, now: float, data: bytes) -> Iterable[Control | Ping]:
        """The messages that these bytes bring. It raises `Malformed` if they are no good as a whole."""
        self.received_bytes += len(data)
        kind = KIND_OF.get(data[:1])
        if kind is None:
            raise Malformed("an unknown message")
        if self.rates and not self.rates.admit(now, len(data)):
            raise Malformed("a guest sends too much")
        if kind in _INPUTS:
            self.heard_at = now
            return (Inputs(data),) if self.phase is OPEN else ()
        messages: Iterable[Control | Ping] = ()
        if kind == PING:
            if self.phase is not CLOSING:
                messages = (self._on_ping(data),)
        elif kind == PONG:
            pong = Pong.decode(data)
            self.estimate.on_pong(now, pong)
            self.board = pong.board or self.board
        elif serial_of(data) != self.serial:
            return ()
        elif kind == RECEIPT:
            self.channel.on_receipt(now, data)
        else:
            messages = self._unpacked(self.channel.on_chunk(data))
        self.heard_at = now
        return messages

    def _on_ping(self, data: bytes) -> Ping:
        ping = Ping.decode(data)
        self.report = ping.report or self.report
        if ping.rtt_ms is not None:
            self.rtt_s = min(ping.rtt_ms / 1000, _MAX_RTT_S)
            self.timed = True
        return ping

    def _unpacked(self, whole: list[bytes]) -> Iterator[Control]:
        """One at a time, because the owner's answer to one message may change the phase for the next."""
        for data in whole:
            try:
                message = decode(data)
            except Malformed as error:
                self._on_fault(error)
                continue
            self._download_bytes = 0
            if isinstance(message, Download) and not self.rates:
                self._download_bytes = message.size
            elif type(message) in PASSES[self.phase]:
                yield message
            elif self.phase is not CLOSING:
                self._on_fault(Malformed(f"a {type(message).__name__} while {self.phase.value}"))

    def tell(self, message: Control, topic: Hashable = None) -> None:
        """Send a message that arrives in order and exactly once, unless a later one has the same topic."""
        if topic is not None:
            self.channel.withdraw(topic)
        data = encode(message)
        if len(data) > _DOWNLOAD_BYTES and self.rates:
            self.channel.send(encode(Download(len(data))), topic)
        self.channel.send(data, topic)

    def send(self, data: bytes) -> None:
        """Send a message that may be lost."""
        self.sent_bytes += len(data)
        self._outbox.append((self.key, data, False))

    def ping(self, now: float, delay_frames: int) -> None:
        ping = self.estimate.ping(now, delay_frames)
        self.report = ping.report or self.report
        self.send(ping.encode())

    def transmit(self, now: float) -> None:
        """Send the chunks and the receipt that are due."""
        for data in self.channel.transmit(now, self.rtt_s):
            self.sent_bytes += len(data)
            self._outbox.append((self.key, data, True))

    def download_percent(self) -> float | None:
        """How much has come of a long message, while one is on its way."""
        if not self._download_bytes:
            return None
        return min(100 * self.channel.incoming_bytes / self._download_bytes, 100.0)

    def silence_s(self, now: float) -> float:
        """How long the other side has said nothing. Before a welcome, and after a goodbye, nothing counts."""
        return now - (self.heard_at if self.phase is OPEN else self.phase_began)

    def excuse(self, now: float, seconds: float) -> None:
        """This peer was not updated for so long, so that gap says nothing about the other."""
        self.heard_at = min(now, self.heard_at + seconds)
        if self.phase is GREETING:
            self.phase_began = min(now, self.phase_began + seconds)
