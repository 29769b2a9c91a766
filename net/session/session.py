"""`Session`: the record that all peers share. It changes only in `apply`, on the host as on a guest."""

from __future__ import annotations

from typing import Any

from ...rollback.effects import Event
from ...sim.codec import Malformed
from ...sim.game import Game
from .. import limits
from ..events import (
    Chat,
    HostChanged,
    Lagging,
    Loading,
    MatchBegan,
    MatchEnded,
    Member,
    Paused,
    PeerChanged,
    PeerJoined,
    PeerLeft,
    Phase,
    Reason,
    Reconnected,
    Reconnecting,
    Resumed,
    SettingsChanged,
)
from ..wire.messages import (
    Advice,
    Begin,
    Departure,
    Finish,
    Load,
    Owners,
    Pause,
    Resume,
    Roster,
    Rules,
    Say,
    Welcome,
    reason_of,
)
from .stages import (
    CONNECTING,
    NEXT_STAGE,
    PAUSED,
    PHASES,
    Change,
    Halt,
    Lose,
    News,
    Return,
    Stage,
    Stop,
    Succeed,
)

NO_VERSION = 0  # before a guest has heard the settings


def decoded_profiles(game: Game, profiles: tuple[bytes, ...], seats: int) -> tuple[Any, ...]:
    if len(profiles) != seats:
        raise Malformed("a peer needs one profile for each of its seats")
    return tuple(map(game.profile._decode, profiles))


class Session:
    """What the game should hear of a change goes to `events`."""

    def __init__(self, game: Game, events: list[Event]) -> None:
        self.stage = CONNECTING
        self.phase = Phase.CONNECTING  # as the game sees the stage
        self.in_match = False  # from the beginning of a match until its end
        self.me: int | None = None
        self.host = 0
        self.seats: tuple[int, ...] = ()  # this peer's
        self.members: dict[int, Member] = {}
        self.players = game.max_players
        self.owners: tuple[bytes, ...] = ()  # of each seat, unless none has one
        self.window = 0  # how many frames may be predicted
        self.deadline = False  # whether the host replaces late inputs
        self.rematch = False  # whether the lobby opens again after the match that is finishing
        self.settings = b""
        self.version = NO_VERSION  # it rises with each change of settings, and when a match begins
        self.match = -1  # the number of the match that was loaded last, from 0
        self.dropping_in = False  # whether a match was under way when this peer was welcomed
        self.pause: Paused | None = None
        self.ending: MatchEnded | None = None
        self._game = game
        self._events = events
        self._begun = -1  # the last match that the game has seen begin
        self._from_before: dict[int, Member] = {}  # members that a reconnection has not confirmed yet

    def stage_after(self, change: Change) -> Stage:
        """It raises `Malformed` if the change is out of place."""
        if isinstance(change, Succeed) or (isinstance(change, News) and self.stage is not CONNECTING):
            return self.stage
        if type(change) not in NEXT_STAGE[self.stage]:
            raise Malformed(f"a {type(change).__name__} while {self.stage.value}")
        return NEXT_STAGE[self.stage][type(change)]

    def apply(self, change: Change) -> None:
        """Make one change. One that is out of place or does not fit raises `Malformed`, and does nothing."""
        stage = self.stage_after(change)
        self._record(change)
        self.stage = stage
        self.phase = PHASES[stage]
        self.in_match = self.phase in (Phase.PLAYING, Phase.PAUSED)
        if not self.in_match:
            self.pause = None

    def _record(self, change: Change) -> None:
        events = self._events
        match change:
            case Welcome():
                self._on_welcome(change)
            case Rules(version, settings):
                if settings != self.settings:
                    events.append(SettingsChanged(self._game.settings._decode(settings)))
                self.settings = settings
                self.version = version
            case Roster():
                self._on_roster(change)
            case Departure(peer, reason):
                self._on_departure(peer, reason_of(reason))
            case Owners(owners):
                if len(owners) != self.players or any(len(one) > limits.OWNER_BYTES for one in owners):
                    raise Malformed("owners that do not fit the seats")
                self.owners = owners
            case Say(peer, text):
                events.append(Chat(peer, text))
            case Advice(peer, text):
                events.append(Lagging(peer, text))
            case Load(match=number) if number != self.match:
                self.match = number
                events.append(Loading())
            case Begin(version=version):
                if self._begun != self.match:
                    events.append(MatchBegan())
                self._begun = self.match
                self.version = version
            case Pause(peer, frame):
                self.pause = Paused(peer, frame)
            case Halt() if self.pause:
                events.append(self.pause)
            case Resume(peer):
                self._end_pause(peer)
            case Finish(_, rematch):
                self.rematch = bool(rematch)
                self._end_pause(self.host)
            case Return(frame, text):
                events.append(MatchEnded(Reason.FINISHED, text, frame))
            case Lose(text) if text:
                events.append(Reconnecting(text))
            case Succeed(peer, forked, reason):
                if self.host not in (peer, self.me) and self.host in self.members:
                    self._on_departure(self.host, reason)
                self.host = peer
                events.append(HostChanged(peer, forked))
            case Stop(reason, text, frame):
                self.ending = MatchEnded(reason, text, frame)
                events.append(self.ending)

    def _on_welcome(self, welcome: Welcome) -> None:
        if self.me is not None:
            self._events.append(Reconnected())
        self._from_before |= self.members
        self.members = {}
        self.me = welcome.peer
        self.seats = welcome.seats
        self.players = welcome.players
        self.window = welcome.max_prediction
        self.deadline = bool(welcome.deadline)
        self.host = welcome.host
        self.dropping_in = bool(welcome.dropping_in)

    def _on_roster(self, roster: Roster) -> None:
        peer = roster.peer
        full = peer not in self.members and len(self.members) > limits.MAX_PEERS  # the host is one more
        if full or any(seat >= self.players for seat in roster.seats):
            raise Malformed("a seat that does not exist, or too many peers")
        profiles = decoded_profiles(self._game, roster.profiles, len(roster.seats))
        member = Member(peer, roster.seats, bool(roster.ready), profiles)
        before = self.members.get(peer)
        self.members[peer] = member
        known = self._from_before.pop(peer, None)
        if before and before != member:
            self._events.append(PeerChanged(member))
        elif not before and not known and peer != self.me:
            self._events.append(PeerJoined(peer, member.seats))
        if peer == self.me:  # it comes last in a welcome, so whoever is missing went while we were away
            for gone in sorted(self._from_before):
                self._events.append(PeerLeft(gone, self._from_before.pop(gone).seats, Reason.LEFT))

    def _on_departure(self, peer: int, reason: Reason) -> None:
        if peer not in self.members:
            raise Malformed("the departure of a peer that is not here")
        member = self.members.pop(peer)
        if reason is not Reason.FINISHED:  # it is no news that a peer goes after the last match
            self._events.append(PeerLeft(peer, member.seats, reason))

    def _end_pause(self, peer: int) -> None:
        if self.stage is PAUSED:
            self._events.append(Resumed(peer))
        self.pause = None

    def free_seats(self) -> list[int]:
        taken = {seat for member in self.members.values() for seat in member.seats}
        return [seat for seat in range(self.players) if seat not in taken]

    def roster_of(self, peer: int) -> Roster:
        """The message that describes a member."""
        member = self.members[peer]
        return Roster(peer, member.seats, member.ready, tuple(one._encode() for one in member.profiles))
