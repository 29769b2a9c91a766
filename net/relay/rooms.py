"""Who is in which room, and who may come in."""

from __future__ import annotations

import logging
from collections import Counter
from dataclasses import dataclass, field

from ..connection.rates import Allowance
from ..transports.address import Address
from .limits import STARTING_S, Limits
from .wire import NOBODY, Join, Refusal, name_of

log = logging.getLogger("retick.relay")


@dataclass(slots=True, eq=False)
class Room:
    code: bytes
    home: bytes  # of whoever opened it
    allowance: Allowance
    members: dict[bytes, Member] = field(default_factory=dict)  # by name
    host: bytes = NOBODY
    heirs: tuple[bytes, ...] = ()

    @property
    def is_led(self) -> bool:
        """Whether its host is here, or someone who may take over."""
        return any(name in self.members for name in (self.host, *self.heirs))


@dataclass(slots=True, eq=False)
class Member:
    name: bytes
    room: Room
    address: Address
    home: bytes  # from which it first joined
    allowance: Allowance
    heard_at: float


@dataclass(slots=True)
class _Asker:
    """A home that has tried to enter rooms."""

    allowance: Allowance
    missing: bytes = b""  # the room that it last asked for in vain


class Rooms:
    def __init__(self, now: float, limits: Limits) -> None:
        self.rooms: dict[bytes, Room] = {}
        self.members: dict[Address, Member] = {}
        self.opened = 0
        self._limits = limits
        self._started_at = now
        self._rooms_of = Counter[bytes]()  # by home
        self._members_of = Counter[bytes]()
        self._lookups: dict[bytes, _Asker] = {}

    def enter(self, now: float, source: Address, join: Join, *, has_token: bool) -> Room | Refusal:
        """Let a peer into its room, or keep it there. It has shown that it gets what is sent to `source`."""
        name = name_of(join.secret)
        former = self.members.get(source)
        if former and (former.name, former.room.code) != (name, join.room):
            self.remove(former)
        room = self.rooms.get(join.room)
        member = room.members.get(name) if room else None
        if member is None:
            if (refusal := self._refusal(now, source.home, room, join, has_token)) is not None:
                return refusal
            member = self._add(now, source, room or self._open(now, source, join.room), name)
        del self.members[member.address]
        self.members[source] = member
        member.address = source
        member.heard_at = now
        room = member.room
        if join.claims and self._may_claim(room, name, has_token):
            room.host = name
            room.heirs = join.heirs
        return room

    @staticmethod
    def _may_claim(room: Room, name: bytes, has_token: bool) -> bool:
        return name == room.host or name in room.heirs or (has_token and not room.is_led)

    def _refusal(
        self, now: float, home: bytes, room: Room | None, join: Join, has_token: bool
    ) -> Refusal | None:
        """Why a peer that is not in the room may not come in."""
        asker = self._asker(now, home)
        finds_none = not join.claims and not self._is_there(room, join, has_token)
        # Guests ask again and again until their host is there. That tells them nothing new, so it is free.
        asks_again = finds_none and join.room == asker.missing
        if not asks_again and not asker.allowance.take(now):
            return Refusal.LOOKUPS
        if finds_none:
            asker.missing = join.room
            return Refusal.NO_ROOM_YET if now < self._started_at + STARTING_S else Refusal.NO_ROOM
        is_new_host = join.claims and not join.returns
        if not has_token and (is_new_host or room is None):
            return Refusal.TOKEN
        if is_new_host and room and name_of(join.secret) != room.host:
            return Refusal.TAKEN
        return self._lack_of_space(home, room)

    @staticmethod
    def _is_there(room: Room | None, join: Join, has_token: bool) -> bool:
        """Whether a guest finds its room. One that returns needs no host there, and may open it again."""
        if join.returns:
            return room is not None or has_token
        return room is not None and room.is_led

    def _lack_of_space(self, home: bytes, room: Room | None) -> Refusal | None:
        limits = self._limits
        if len(self.members) >= limits.members or (room is None and len(self.rooms) >= limits.rooms):
            return Refusal.RELAY_FULL
        if self._members_of[home] >= limits.members_of_home:
            return Refusal.MEMBERS_OF_HOME
        if room is None and self._rooms_of[home] >= limits.rooms_of_home:
            return Refusal.ROOMS_OF_HOME
        if room and len(room.members) >= limits.members_of_room:
            return Refusal.ROOM_FULL
        return None

    def _asker(self, now: float, home: bytes) -> _Asker:
        asker = self._lookups.pop(home, None) or _Asker(Allowance(self._limits.lookup_rate, now))
        self._lookups[home] = asker  # so that the first is the one that has asked least recently
        if len(self._lookups) > self._limits.homes:
            del self._lookups[next(iter(self._lookups))]
        return asker

    def _open(self, now: float, source: Address, code: bytes) -> Room:
        room = self.rooms[code] = Room(code, source.home, Allowance(self._limits.room_rate, now))
        self._rooms_of[room.home] += 1
        self.opened += 1
        log.info("room opened", extra={"details": {"room": code.decode(), "by": source.host}})
        return room

    def _add(self, now: float, source: Address, room: Room, name: bytes) -> Member:
        member = Member(name, room, source, source.home, Allowance(self._limits.guest_rate, now), now)
        room.members[name] = self.members[source] = member
        self._members_of[member.home] += 1
        return member

    def remove(self, member: Member) -> None:
        room = member.room
        del room.members[member.name]
        del self.members[member.address]
        count_down(self._members_of, member.home)
        if not room.members:
            del self.rooms[room.code]
            count_down(self._rooms_of, room.home)
            log.info("room closed", extra={"details": {"room": room.code.decode()}})

    def sweep(self, now: float) -> None:
        """Forget the members that have been silent for too long, and the homes that have stopped asking."""
        for member in list(self.members.values()):
            if now - member.heard_at > self._limits.idle_s:
                self.remove(member)
        self._lookups = {
            home: asker for home, asker in self._lookups.items() if not asker.allowance.is_full(now)
        }


def count_down(counts: Counter[bytes], home: bytes) -> None:
    """A home with nothing left takes no memory."""
    counts[home] -= 1
    if not counts[home]:
        del counts[home]
