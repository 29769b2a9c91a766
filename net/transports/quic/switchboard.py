"""`Switchboard`: an endpoint's lines, and the way of each packet to and from them."""

from __future__ import annotations

import math

from ..address import Address
from .carrier import Carrier
from .line import Line
from .membership import Membership
from .paths import ECHO, PROBE, Route, tag_of
from .tunnel import id_of

_QUIC = 0x40  # this bit of the first byte is set in QUIC's packets, and in no others


class Switchboard:
    def __init__(self, carrier: Carrier, membership: Membership | None) -> None:
        self.due_at = -math.inf  # no line has anything to send before this
        self._carrier = carrier
        self._membership = membership
        self._lines: list[Line] = []
        self._by_id: dict[bytes, Line] = {}
        self._by_tag: dict[bytes, Line] = {}

    def add(self, line: Line) -> None:
        self._lines.append(line)
        for tunnel_id in line.tunnel.ids:
            self._by_id.setdefault(tunnel_id, line)
        self.due_at = -math.inf

    def take_probes_for(self, line: Line) -> None:
        self._by_tag.setdefault(line.paths.tag, line)

    def drop(self, line: Line) -> None:
        """Nothing is sent: the protocol has said its goodbyes, and the other side notices the silence."""
        if line not in self._lines:
            return
        self._lines.remove(line)
        for tunnel_id in line.tunnel.ids:
            if self._by_id.get(tunnel_id) is line:
                del self._by_id[tunnel_id]
        if self._by_tag.get(line.paths.tag) is line:
            del self._by_tag[line.paths.tag]

    def receive(self, now: float) -> list[tuple[Route, bytes]]:
        """The QUIC packets that have come, each after its route. The others are dealt with here."""
        arrived: list[tuple[Route, bytes]] = []
        for source, packet in self._carrier.receive():
            if not packet:
                continue
            if packet[0] & _QUIC:
                arrived.append((source, packet))
            elif packet[0] in (PROBE, ECHO):
                self._on_probe(now, source, packet)
            elif self._membership and (relayed := self._membership.receive(now, source, packet)):
                arrived.append(relayed)
        return arrived

    def line_of(self, packet: bytes) -> Line | None:
        return self._by_id.get(id_of(packet))

    def _on_probe(self, now: float, source: Address, probe: bytes) -> None:
        line = self._by_tag.get(tag_of(probe))
        if line and not source.tcp and (echo := line.paths.on_probe(now, source, probe)):
            self._carrier.send(source, echo)

    def flush(self, now: float, line: Line) -> None:
        packets = line.tunnel.packets(now)
        if line.opening:
            packets = line.opening.on_sending(now, packets)
        self._send(now, line, packets)
        if line.tunnel.due_at < self.due_at:
            self.due_at = line.tunnel.due_at

    def _send(self, now: float, line: Line, packets: list[bytes]) -> None:
        for packet in packets:
            for route in line.paths.routes:
                if isinstance(route, Address):
                    self._carrier.send(route, packet)
                elif self._membership:
                    self._membership.forward(now, route, packet)

    def flush_due(self, now: float) -> None:
        self.due_at = math.inf
        for line in self._lines:
            if line.tunnel.due_at <= now:
                self.flush(now, line)
            elif line.tunnel.due_at < self.due_at:
                self.due_at = line.tunnel.due_at

    def tend(self, now: float) -> list[Line]:
        """Send the probes and repeats that are due, and give the lines that are broken."""
        for line in self._lines:
            for address, probe in line.paths.tend(now):
                self._carrier.send(address, probe)
            if line.opening:
                self._send(now, line, line.opening.repeats(now))
        return [line for line in self._lines if line.tunnel.broken]
