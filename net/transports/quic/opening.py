"""`Opening`: repeats the first packets of a line, until the other side has answered them all.

QUIC waits twice as long after each loss, so on a bad link its handshake alone can outlast the timeout.
"""

from __future__ import annotations

from collections import deque

_REPEAT_S = 0.15
_PACKETS = 8
_AMPLIFICATION = 3  # QUIC's own bound on what may be sent to an address that could be forged


class Opening:
    def __init__(self, now: float, *, calling: bool) -> None:
        self._packets: deque[bytes] = deque(maxlen=_PACKETS)
        self._sent_at = now
        self._turn = 0
        self._calling = calling
        self._credit_bytes = 0
        self._has_shaken_hands = False

    def on_received(self, packet: bytes, *, established: bool) -> None:
        """Once the tunnel is `established`, the large packets that led to that have all arrived."""
        self._credit_bytes += _AMPLIFICATION * len(packet)
        if established and not self._has_shaken_hands:
            self._has_shaken_hands = True
            self._packets.clear()

    def on_sending(self, now: float, packets: list[bytes]) -> list[bytes]:
        """Keep these, and give those that may leave."""
        if packets:
            self._packets += packets
            self._sent_at = now
        return self._within_credit(packets)

    def repeats(self, now: float) -> list[bytes]:
        if now < self._sent_at + _REPEAT_S:
            return []
        self._sent_at = now
        # A narrow link drops the end of each burst, so every packet has its turn at the front.
        self._turn += 1
        packets = self._packets.copy()
        packets.rotate(-self._turn)
        return self._within_credit(list(packets))

    def _within_credit(self, packets: list[bytes]) -> list[bytes]:
        size = sum(map(len, packets))
        if size > self._credit_bytes and not self._calling:
            return []
        self._credit_bytes -= size
        return packets
