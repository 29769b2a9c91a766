"""`Tunnel`: one QUIC connection, as a carrier of messages. Only this file touches qh3."""

from __future__ import annotations

import logging
import math
import ssl
from dataclasses import replace

from qh3.quic import events
from qh3.quic.configuration import QuicConfiguration
from qh3.quic.connection import QuicConnection
from xxhash import xxh3_64_intdigest

from ....sim.codec import Malformed
from ...limits import CHUNK_BYTES, MAX_MESSAGE_BYTES, MAX_WINDOW_CHUNKS
from ...relay.wire import MAX_PAYLOAD_BYTES
from .keys import Keys, fingerprint_of

log = logging.getLogger("retick")
logging.getLogger("quic").addHandler(logging.NullHandler())  # or a stranger could make qh3 print warnings

_ID_BYTES = 8
_LONG_HEADER = 0x80
_FIRST_PACKET = 0xC0  # the upper half of the first byte of an Initial packet
_DATAGRAM_BYTES = 1100  # the longest message that is sure to fit one packet
_MAX_QUEUED_BYTES = 2 * MAX_WINDOW_CHUNKS * CHUNK_BYTES
_ACK_WAIT_S = 0.025  # an acknowledgement waits this long for a message to ride along with
_BULK_BYTES = 600  # a longer packet is part of a download, whose sender needs acknowledgements at once
_NOWHERE = ("0.0.0.1", 1)  # QUIC always sees this address, because the paths lie beneath it
# Each side has three streams that run one way.
_OWN, _CONTROL, _LARGE_INPUTS = _STREAMS = range(3)

_DIALLING = QuicConfiguration(
    alpn_protocols=["retick"],
    connection_id_length=_ID_BYTES,
    idle_timeout=86_400,  # the protocol has timeouts of its own
    initial_rtt=0.1,
    max_data=MAX_WINDOW_CHUNKS * CHUNK_BYTES,
    max_stream_data=MAX_WINDOW_CHUNKS * CHUNK_BYTES,
    max_datagram_size=MAX_PAYLOAD_BYTES,
    max_datagram_frame_size=MAX_PAYLOAD_BYTES,
    probe_datagram_size=False,
    verify_mode=ssl.CERT_NONE,  # admission.py checks the certificate's fingerprint
)


def id_of(packet: bytes) -> bytes:
    """The id of the tunnel that a packet is for."""
    if packet[0] & _LONG_HEADER:
        return packet[6 : 6 + _ID_BYTES]
    return packet[1 : 1 + _ID_BYTES]


def is_first(packet: bytes) -> bool:
    """Whether this could be the first packet of a call."""
    return len(packet) >= MAX_PAYLOAD_BYTES and packet[0] & 0xF0 == _FIRST_PACKET and packet[5] == _ID_BYTES


class Tunnel:
    """Whatever goes wrong inside it makes it `broken`, and raises nothing."""

    def __init__(self, quic: QuicConnection, ids: tuple[bytes, ...]) -> None:
        self.ids = ids  # that its incoming packets carry
        self.established = False
        self.broken = False
        self.due_at = -math.inf  # when `packets` should next be called, even if nothing more is sent
        # What has arrived. The owner empties these lists.
        self.messages: list[bytes] = []  # of the protocol
        self.own_messages: list[bytes] = []  # of the transport
        self._quic = quic
        self._first_stream = 2 if quic.configuration.is_client else 3
        self._unread = [bytearray() for _ in _STREAMS]
        self._queued: set[int] = set()  # hashes of the control messages since the streams were last empty
        self._backed_up = False

    @staticmethod
    def dialling(now: float) -> Tunnel:
        quic = QuicConnection(configuration=_DIALLING)
        quic.connect(_NOWHERE, now)
        return Tunnel(quic, (quic.host_cid,))

    @staticmethod
    def answering(keys: Keys, first_packet: bytes) -> Tunnel:
        # A stranger can make it hold this much, so it is less than a caller's, which downloads states.
        settings = replace(_DIALLING, is_client=False, max_data=1 << 20, max_stream_data=1 << 20)
        settings.load_cert_chain(keys.certificate_pem, keys.signer_pem)
        quic = QuicConnection(configuration=settings, original_destination_connection_id=id_of(first_packet))
        return Tunnel(quic, (quic.host_cid, id_of(first_packet)))

    @property
    def fingerprint(self) -> bytes:
        """Of the certificate that the called peer has proved to be its own."""
        certificate = self._quic.get_peercert()
        return fingerprint_of(certificate.public_bytes()) if certificate else b""

    def _break(self, error: Exception) -> None:
        log.info("dropped a QUIC connection: %r", error)
        self.broken = True

    def receive(self, now: float, packet: bytes) -> None:
        quic = self._quic
        try:
            quic.receive_datagram(packet, _NOWHERE, now)
            while event := quic.next_event():
                if type(event) is events.DatagramFrameReceived:
                    self.messages.append(event.data)
                else:
                    self._on_event(event)
        except Exception as error:
            self._break(error)
        if self._backed_up or len(packet) > _BULK_BYTES or not self.established:
            self.due_at = now
        elif now + _ACK_WAIT_S < self.due_at:
            self.due_at = now + _ACK_WAIT_S

    def _on_event(self, event: events.QuicEvent) -> None:
        if isinstance(event, events.StreamDataReceived):
            self._on_stream(event.stream_id // 4, event.data)
        elif isinstance(event, events.HandshakeCompleted):
            self.established = True
            self.due_at = -math.inf
        elif isinstance(event, events.ConnectionTerminated):
            raise Malformed(f"it has ended: {event.reason_phrase[:100]}")

    def _on_stream(self, stream: int, data: bytes) -> None:
        """Each message comes after two bytes of length."""
        if stream not in _STREAMS:
            raise Malformed("an unknown stream")
        unread = self._unread[stream]
        unread += data
        arrived = self.own_messages if stream == _OWN else self.messages
        while len(unread) >= 2 and len(unread) >= (end := 2 + int.from_bytes(unread[:2])):
            arrived.append(bytes(unread[2:end]))
            del unread[:end]

    def send(self, data: bytes, control: bool) -> None:
        """A control message is delivered, unless the tunnel breaks. Any other may be lost."""
        try:
            if control:
                self._send_control(data)
            elif len(data) <= _DATAGRAM_BYTES:
                self._quic.send_datagram_frame(data)
            elif not self._waiting_bytes(_LARGE_INPUTS):  # the next such message will hold all of this one
                self._write(_LARGE_INPUTS, data)
        except Exception as error:
            self._break(error)

    def _send_control(self, data: bytes) -> None:
        """On a slow link the protocol repeats chunks that have not left yet. Those copies are left out."""
        waiting_bytes = self._waiting_bytes(_CONTROL)
        if not waiting_bytes:
            self._queued.clear()
        digest = xxh3_64_intdigest(data)
        if digest not in self._queued and waiting_bytes < _MAX_QUEUED_BYTES:
            self._queued.add(digest)
            self._write(_CONTROL, data)

    def send_own(self, data: bytes) -> None:
        try:
            self._write(_OWN, data)
        except Exception as error:
            self._break(error)

    def _waiting_bytes(self, stream: int) -> int:
        return self._quic.get_send_buffer_size(self._first_stream + 4 * stream)

    def _write(self, stream: int, data: bytes) -> None:
        if len(data) <= MAX_MESSAGE_BYTES:
            self._quic.send_stream_data(self._first_stream + 4 * stream, len(data).to_bytes(2) + data)
            self._backed_up = True
            self.due_at = -math.inf

    def packets(self, now: float) -> list[bytes]:
        """Those that should leave now."""
        quic = self._quic
        try:
            timer = quic.get_timer()
            if timer is not None and timer <= now:
                quic.handle_timer(now)
            packets = [packet for packet, _ in quic.datagrams_to_send(now)]
            timer = quic.get_timer()
            if self._backed_up:
                self._backed_up = quic.get_send_buffer_size() > 0
        except Exception as error:
            self._break(error)
            self.due_at = math.inf
            return []
        soonest = now + (0.001 if self._backed_up or not self.established else _ACK_WAIT_S)
        if timer is None:
            timer = math.inf
        self.due_at = timer if timer > soonest else soonest  # quicker than `max`, for every packet
        return packets
