"""`Connection`: one remote peer. Bytes and the time go in; messages and bytes come out."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator

from ...sim.codec import Malformed
from ..limits import MAX_CONTROL_BYTES
from ..wire.kinds import INPUTS, OTHER_INPUTS, PING, PONG, RECEIPT, kind_of
from ..wire.messages import Control, Inputs, decode, encode
from ..wire.pings import Ping, Pong
from .channel import Channel, serial_of
from .estimate import Estimate
from .phases import CLOSING, GREETING, NEXT_PHASE, OPEN, PASSES, Turn
from .rates import Rates

Outgoing = tuple[bytes, bytes, bool]  # a key, a message, and whether it is for the control lane
_MAX_RTT_S = 2.0  # a guest that claims more would slow everyone down


class Connection:
    """The host has one for each guest, and a guest has one for the host.

    `serial` tells it from other connections with the same key. What it sends goes to `outbox`, and what is
    wrong with a single control message goes to `report`. The host gives `rates`; guests trust their host.
    """

    def __init__(
        self,
        key: bytes,
        serial: int,
        now: float,
        outbox: list[Outgoing],
        report: Callable[[Malformed], None],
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
        self.channel = Channel(max_bytes, serial)
        self.estimate = Estimate()  # fed by the side that pings, which is the guest
        self.rtt_s = 0.0
        self.timed = False  # whether the round trip is known
        self._outbox = outbox
        self._report = report

    def turn(self, turn: Turn, now: float) -> None:
        self.phase = NEXT_PHASE[self.phase][turn]
        self.phase_began = now

    def receive(self, now: float, data: bytes) -> Iterable[Control | Ping]:
        """The messages that these bytes bring. It raises `Malformed` if they are no good as a whole."""
        kind = kind_of(data)
        rates = self.rates
        if rates and not (rates.messages.take(now) and rates.bytes.take(now, len(data))):
            raise Malformed("a guest sends too much")
        messages: Iterable[Control | Ping] = ()
        if kind == INPUTS or kind == OTHER_INPUTS:  # noqa: SIM109, as this runs for every message
            if self.phase is OPEN:
                messages = (Inputs(data),)
        elif kind == PING:
            if self.phase is not CLOSING:
                messages = (self._on_ping(data),)
        elif kind == PONG:
            self.estimate.on_pong(now, Pong.decode(data))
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
        if ping.rtt_s is not None:
            self.rtt_s = min(ping.rtt_s, _MAX_RTT_S)
            self.timed = True
        return ping

    def _unpacked(self, whole: list[bytes]) -> Iterator[Control]:
        """One at a time, because the owner's answer to one message may change the phase for the next."""
        for data in whole:
            try:
                message = decode(data)
            except Malformed as error:
                self._report(error)
                continue
            if type(message) in PASSES[self.phase]:
                yield message
            elif self.phase is not CLOSING:
                self._report(Malformed(f"a {type(message).__name__} while {self.phase.value}"))

    def tell(self, message: Control) -> None:
        """Send a message that arrives in order and exactly once."""
        self.channel.send(encode(message))

    def send(self, data: bytes) -> None:
        """Send a message that may be lost."""
        self._outbox.append((self.key, data, False))

    def ping(self, now: float) -> None:
        self.send(self.estimate.ping(now).encode())

    def transmit(self, now: float) -> None:
        """Send the chunks and the receipt that are due."""
        for data in self.channel.transmit(now, self.rtt_s):
            self._outbox.append((self.key, data, True))

    def silence_s(self, now: float) -> float:
        """How long the other side has said nothing. Before a welcome, and after a goodbye, nothing counts."""
        return now - (self.heard_at if self.phase is OPEN else self.phase_began)

    def excuse(self, now: float, seconds: float) -> None:
        """This peer was not updated for so long, so that gap says nothing about the other."""
        self.heard_at = min(now, self.heard_at + seconds)
        if self.phase is GREETING:
            self.phase_began = min(now, self.phase_began + seconds)
