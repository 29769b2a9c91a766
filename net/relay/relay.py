"""`Relay`: a relay without I/O. A packet and the time go in, and at most one packet comes out."""

from __future__ import annotations

import hashlib
import hmac
import secrets
from collections import Counter
from typing import TypedDict

from ...sim.codec import Malformed
from ..transports.address import Address
from . import wire
from .limits import COOKIE_S, PACKET_COST_BYTES, Limits
from .rooms import Rooms
from .wire import FORWARD_HEADER_BYTES, MAX_PACKET_BYTES, NOBODY, Refusal

_FORWARD = bytes([wire.FORWARD])


class Counts(TypedDict):
    rooms: int
    members: int
    rooms_opened: int
    packets: int  # that were forwarded
    bytes: int
    refusals: dict[str, int]  # by cause


class Relay:
    """It keeps nothing for an address until a cookie has come back from there.

    No answer is larger than its question, so a forged sender gains nothing by way of the relay.
    With a `token`, only those who know it can open rooms.
    """

    def __init__(self, now: float, limits: Limits, token: str | None = None) -> None:
        self.limits = limits
        self.refusals = Counter[str]()
        self._rooms = Rooms(now, limits)
        self._token = token
        self._cookie_key = secrets.token_bytes(32)
        self._packets = 0
        self._bytes = 0

    def receive(self, now: float, source: Address, data: bytes) -> tuple[Address, bytes] | None:
        if len(data) > MAX_PACKET_BYTES:
            self.refusals["too large"] += 1
            return None
        if data[:1] == _FORWARD and len(data) > FORWARD_HEADER_BYTES:  # nearly all, so they are not decoded
            return self._forward(now, source, data)
        try:
            answer = self._answer(now, source, wire.decode(data))
        except Malformed:
            self.refusals["malformed"] += 1
            return None
        return None if answer is None else (source, answer.encode())

    def _forward(self, now: float, source: Address, data: bytes) -> tuple[Address, bytes] | None:
        sender = self._rooms.members.get(source)
        if sender is None:
            self.refusals["stranger"] += 1
            return source, wire.Stranger().encode()
        sender.heard_at = now
        room = sender.room
        receiver = room.members.get(data[1:FORWARD_HEADER_BYTES])
        cost = len(data) + PACKET_COST_BYTES
        if receiver is None:
            self.refusals["no such member"] += 1
        elif sender.name != room.host and not sender.allowance.take(now, cost):
            self.refusals["guest rate"] += 1
        elif not room.allowance.take(now, cost):
            self.refusals["room rate"] += 1
        else:
            self._packets += 1
            self._bytes += len(data)
            return receiver.address, _FORWARD + sender.name + data[FORWARD_HEADER_BYTES:]
        return None

    def _answer(
        self, now: float, source: Address, packet: wire.Packet
    ) -> wire.Cookie | wire.Joined | wire.Refused | None:
        if isinstance(packet, wire.Join):
            return self._on_join(now, source, packet)
        if isinstance(packet, wire.OtherVersion):
            return self._refuse(wire.name_of(packet.secret), Refusal.VERSION)
        if not isinstance(packet, wire.Leave):
            raise Malformed("a packet that only a relay sends")
        member = self._rooms.members.get(source)
        if member and member.name == wire.name_of(packet.secret):
            self._rooms.remove(member)
        return None

    def _on_join(
        self, now: float, source: Address, join: wire.Join
    ) -> wire.Cookie | wire.Joined | wire.Refused:
        name = wire.name_of(join.secret)
        cookies = self._cookie(now, source), self._cookie(now - COOKIE_S, source)
        if not any(hmac.compare_digest(join.cookie, cookie) for cookie in cookies):
            return wire.Cookie(name, cookies[0], source)
        has_token = self._token is None or hmac.compare_digest(
            join.access, wire.access_of(self._token, join.cookie)
        )
        room = self._rooms.enter(now, source, join, has_token=has_token)
        if isinstance(room, Refusal):
            return self._refuse(name, room)
        return wire.Joined(name, room.host if room.host in room.members else NOBODY)

    def _cookie(self, now: float, source: Address) -> bytes:
        text = f"{now // COOKIE_S} {source} {source.tcp}"
        return hashlib.blake2s(text.encode(), key=self._cookie_key, digest_size=wire.COOKIE_BYTES).digest()

    def _refuse(self, name: bytes, why: Refusal) -> wire.Refused:
        self.refusals[why.name.lower().replace("_", " ")] += 1
        return wire.Refused(name, why)

    def has_member_at(self, address: Address) -> bool:
        return address in self._rooms.members

    def sweep(self, now: float) -> None:
        """Call this every few seconds."""
        self._rooms.sweep(now)

    def counts(self) -> Counts:
        """The rooms and members are those of this moment. The rest is since the start."""
        return Counts(
            rooms=len(self._rooms.rooms),
            members=len(self._rooms.members),
            rooms_opened=self._rooms.opened,
            packets=self._packets,
            bytes=self._bytes,
            refusals=dict(sorted(self.refusals.items())),
        )
