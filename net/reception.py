"""The host's side of who is here: admission, seats, the lobby's news, departures and the guards."""

from __future__ import annotations

from abc import abstractmethod
from collections import deque
from dataclasses import dataclass, field
from typing import Any

from ..sim.codec import Malformed
from ..sim.game import Game
from . import limits
from .authority.pictures import Feeder
from .checkpoints import Follower
from .connection.channel import session_of
from .events import Chat, Member, PeerChanged, PeerJoined, PeerLeft, Phase, Reason, SettingsChanged
from .match.feeds import Feed
from .options import Match, Options
from .play import NO_END, REASONS, Player, reason_of
from .remote import Allowance, Remote
from .transports.transport import RECEIPT
from .wire.messages import Bye, Control, Departure, Hello, Roster, Rules, Say, Welcome, disagreement, hello
from .wire.streams import Stream

_GOODBYE_S = 5.0  # how long a dropped guest is kept, so that the last messages get through


@dataclass
class _Known:
    """What the host remembers of a key, also between its connections."""

    sessions: Allowance
    past: deque[int] = field(default_factory=lambda: deque(maxlen=16))
    number: int = 0
    seats: tuple[int, ...] = ()
    reserved_until: float = 0.0
    process: int = -1
    loads: int = 0
    commands_heard: list[int] = field(default_factory=list)  # from that process, for each of its seats


class Caller(Follower):
    """One connection. It is a guest once it has a number."""

    def __init__(self, key: bytes, session: int, now: float, known: _Known) -> None:
        super().__init__(key, session, now)
        self.known, self.met_at = known, now
        self.number, self.seats, self.profiles = 0, tuple[int, ...](), tuple[bytes, ...]()
        self.ready = self.lossy = self.timed = False  # timed: it has measured its round trip
        self.states_hz = 0
        self.gone_at: float | None = None
        self.messages, self.bytes = Allowance(limits.MESSAGE_RATE, now), Allowance(limits.BYTE_RATE, now)
        self.controls, self.chatter = Allowance(limits.CONTROL_RATE, now), Allowance(limits.CHAT_RATE, now, 2)
        self.prompt, self.repairs = Allowance(limits.FORWARD_RATE, now), Allowance(limits.REPAIR_RATE, now)
        self.leave_match()

    def leave_match(self) -> None:
        self.epoch = -1
        self.listening = self.loaded = self.finished = False
        self.others: list[Stream] = []  # of the seats that are not its own
        self.feeder: Feeder | None = None  # if it is a thin client
        self.feeds: list[Feed] = []  # of its seats, once it plays them
        self.seated_at, self.mismatch, self.explained = NO_END, -1, True
        self.base_frame, self.base = -1, b""


class Reception(Player):
    def __init__(self, game: Game, match: Match, options: Options, now: float) -> None:
        super().__init__(game, options, now)
        self._match, self._hello = match, hello(game, options)
        self.phase, self.number, self.seats = Phase.LOBBY, 0, tuple(range(options.seats))
        self.players, self.settings, self._window = (
            match.origin.players,
            match.origin.settings,
            match.max_prediction,
        )
        self.locked = False
        self._guests: list[Caller] = []  # admitted, and still here
        self._free = list(range(options.seats, self.players))
        self._known: dict[bytes, _Known] = {}
        self._kicked: dict[bytes, None] = {}
        self._admitted = 0
        self.announce()
        self.events.clear()

    @abstractmethod
    def _seats_emptied(self, guest: Caller) -> None: ...

    @abstractmethod
    def _on_play(self, now: float, guest: Caller, message: Control) -> None: ...

    def _broadcast(self, message: Control, but: Caller | None = None) -> None:
        for guest in self._guests:
            if guest is not but:
                guest.tell(message)

    def _sender(self, now: float, key: bytes, kind: int, data: bytes) -> Remote | None:
        caller: Any = self._remotes.get(key)
        if caller and not (caller.messages.take(now) and caller.bytes.take(now, len(data))):
            raise Malformed("a guest sends too much")
        if kind > RECEIPT or (caller and session_of(data) == caller.channel.session):
            return caller if caller and (kind <= RECEIPT or caller.gone_at is None) else None
        return None if kind == RECEIPT else self._meet(now, key, session_of(data), caller)

    def _meet(self, now: float, key: bytes, session: int, before: Caller | None) -> Caller | None:
        if key not in self._known and len(self._known) >= limits.MAX_REMEMBERED_KEYS:
            idle = (
                k for k, known in self._known.items() if k not in self._remotes and known.reserved_until < now
            )
            self._known.pop(next(idle, b""), None)
        known = self._known.get(key) or _Known(Allowance(limits.SESSION_RATE, now))
        if session in known.past or not known.sessions.take(now):
            return None
        if not before and len(self._remotes) >= limits.MAX_PEERS:
            self.forgotten.append(key)
            raise Malformed("too many connections")
        if before:
            self._drop(now, before, Reason.TIMED_OUT)
        known.past.append(session)
        self._known[key] = known
        caller = self._remotes[key] = Caller(key, session, now, known)
        return caller

    def _sweep(self, now: float, max_backlog: int) -> None:
        """Drop the guests that are silent or do not keep up, and let go of those that have gone."""
        for caller in list(self._remotes.values()):
            assert isinstance(caller, Caller)
            if caller.gone_at is not None:
                if now - caller.gone_at > _GOODBYE_S:
                    self.forgotten.append(self._remotes.pop(caller.key).key)
            elif now - (caller.heard_at if caller.number else caller.met_at) > self.options.timeout_s:
                self._dismiss(caller, Reason.TIMED_OUT, "the host heard nothing for too long")
            elif caller.channel.backlog > max_backlog:
                self._dismiss(caller, Reason.TIMED_OUT, "this peer did not keep up with the host")

    def _on_control(self, now: float, guest: Caller, message: Control) -> None:
        if guest.gone_at is not None:
            return
        if not guest.controls.take(now):
            self._dismiss(guest, Reason.MISBEHAVED, "this peer sent too many messages")
            return
        match message:
            case Hello() if not guest.number:
                self._greet(now, guest, message)
            case Bye(reason):
                own = reason_of(reason) in (Reason.DESYNC, Reason.TOO_SLOW)
                self._drop(now, guest, reason_of(reason) if own else Reason.LEFT)
            case _ if not guest.number:
                raise Malformed("a message before the greeting")
            case Roster(ready=ready, profiles=profiles):
                self._decoded_profiles(profiles, len(guest.seats))
                guest.ready, guest.profiles = bool(ready), profiles
                self._publish_member(guest.number, guest.seats, guest.ready, profiles)
            case Say(text=text):
                if len(text) > limits.MAX_CHAT or not guest.chatter.take(now):
                    raise Malformed("a guest says too much")
                self._relay(guest.number, text)
            case _:
                self._on_play(now, guest, message)

    def _publish_member(
        self, peer: int, seats: tuple[int, ...], ready: bool, profiles: tuple[bytes, ...]
    ) -> None:
        member = Member(peer, seats, ready, self._decoded_profiles(profiles, len(seats)))
        if (before := self.members.get(peer)) != member:
            self.members[peer] = member
            self.events.append(PeerChanged(member) if before else PeerJoined(peer, seats))
            self._broadcast(Roster(peer, seats, ready, profiles))

    def announce(self) -> None:
        self._publish_member(0, self.seats, self.is_ready, self.profiles)

    def _unready(self) -> None:
        self.is_ready = False
        self.announce()
        for guest in self._guests:
            guest.ready = False
            self._publish_member(guest.number, guest.seats, False, guest.profiles)

    def set_settings(self, settings: bytes) -> None:
        if settings != self.settings:
            self.settings = settings
            self.events.append(SettingsChanged(self.game.settings._decode(settings)))
            self._broadcast(Rules(settings))
            self._unready()

    def _relay(self, peer: int, text: str) -> None:
        self.events.append(Chat(peer, text))
        self._broadcast(Say(peer, text))

    def say(self, text: str) -> None:
        self._relay(0, text)

    def _seats_for(self, now: float, known: _Known, count: int) -> list[int]:
        """The free seats that a key may have, its former ones first."""
        others = (
            other for other in self._known.values() if other is not known and other.reserved_until > now
        )
        reserved = {seat for other in others for seat in other.seats}
        offered = [seat for seat in self._free if seat not in reserved]
        return sorted(sorted(offered, key=lambda seat: seat not in known.seats)[:count])

    def _refusal(self, now: float, guest: Caller, message: Hello) -> str | None:
        if guest.key in self._kicked:
            return "this peer was removed from the match"
        if difference := disagreement(self._hello, message):
            return difference
        if self.phase is Phase.ENDED:
            return "the match is over"
        if self.locked and guest.known.reserved_until <= now:
            return "the match is locked"
        if message.seats > (free := len(self._seats_for(now, guest.known, self.players))):
            return f"the guest asked for {message.seats} seats, and {free} are free"
        try:
            self._decoded_profiles(message.profiles, message.seats)
        except Malformed as error:
            return str(error)
        return None

    def _greet(self, now: float, guest: Caller, message: Hello) -> None:
        if refusal := self._refusal(now, guest, message):
            self._dismiss(guest, Reason.REFUSED, refusal)
            return
        known, match, process = guest.known, self._match, guest.channel.session & 0xFFFFFFFF
        self._admitted += not known.number
        guest.number = known.number = known.number or self._admitted
        guest.seats = known.seats = tuple(self._seats_for(now, known, message.seats))
        guest.profiles, guest.lossy, known.reserved_until = message.profiles, bool(message.lossy), 0.0
        guest.states_hz = message.states_hz
        if (known.process, len(known.commands_heard)) != (process, message.seats):
            known.process, known.commands_heard = process, [0] * message.seats
        self._free = [seat for seat in self._free if seat not in guest.seats]
        guest.tell(
            Welcome(guest.number, guest.seats, self.players, self._window, match.deadline, match.rematch)
        )
        guest.tell(Rules(self.settings))
        for other in self.members.values():
            profiles = tuple(profile._encode() for profile in other.profiles)
            guest.tell(Roster(other.peer, other.seats, other.ready, profiles))
        self._guests.append(guest)
        self._publish_member(guest.number, guest.seats, False, guest.profiles)

    def kick(self, peer: int) -> None:
        guest = next((guest for guest in self._guests if guest.number == peer), None)
        if guest is None:
            raise ValueError(f"there is no guest {peer!r} to kick")
        self._kicked[guest.key] = None
        if len(self._kicked) > limits.MAX_REMEMBERED_KEYS:
            del self._kicked[next(iter(self._kicked))]
        self._dismiss(guest, Reason.KICKED, "the host removed you from the match")

    def _dismiss(self, guest: Caller, reason: Reason, text: str) -> None:
        self._drop(self.now, guest, reason)
        guest.tell(Bye(REASONS.index(reason), text))

    def _drop(self, now: float, guest: Caller, reason: Reason) -> None:
        """Its seats are empty from the first frame that has no input of theirs."""
        guest.gone_at = now
        if guest not in self._guests:
            return
        self._guests.remove(guest)
        del self.members[guest.number]
        self._free = sorted(self._free + list(guest.seats))
        self._seats_emptied(guest)
        if reason is Reason.TIMED_OUT:
            guest.known.reserved_until = now + limits.RESERVED_S
        if not guest.finished or self._match.rematch:
            self.events.append(PeerLeft(guest.number, guest.seats, reason))
            self._broadcast(Departure(guest.number, REASONS.index(reason)))
        guest.leave_match()
