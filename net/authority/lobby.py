"""The host's side of the lobby: settings, readiness, and when the next match is to be loaded."""

from __future__ import annotations

from dataclasses import replace

from ...sim.origin import Origin, with_profiles
from ..local import Local
from ..options import MatchOptions
from ..session.stages import LOBBY
from ..wire.messages import Choice, Roster, Rules
from .claims import owner_of
from .door import Door
from .guests import Guest


class Lobby:
    def __init__(self, local: Local, options: MatchOptions, door: Door) -> None:
        self._started = False  # the game has asked for the match to start as it is
        self._local = local
        self._session = local.session
        self._options = options
        self._door = door

    def _publish(self, roster: Roster) -> None:
        if roster.peer not in self._session.members or roster != self._session.roster_of(roster.peer):
            self._door.decide(roster)

    def announce(self) -> None:
        """Tell everyone of the host's own readiness and profiles."""
        local = self._local
        profiles = self._door.claims.profiles_for(self._session.seats, local.profiles)
        self._publish(Roster(self._session.host, self._session.seats, local.is_ready, profiles))

    def on_choice(self, guest: Guest, choice: Choice) -> None:
        """A guest that answers an older version has not seen what it would be agreeing to."""
        ready = bool(choice.ready) and choice.version == self._session.version
        profiles = self._door.claims.profiles_for(guest.seats, choice.profiles)
        self._publish(Roster(guest.number, guest.seats, ready, profiles))

    def set_settings(self, settings: bytes) -> None:
        if settings != self._session.settings:
            self._door.decide(Rules(self._session.version + 1, settings))
            self.unready()

    def unready(self) -> None:
        for peer in self._session.members:
            self._publish(replace(self._session.roster_of(peer), ready=False))

    def start(self) -> None:
        """Start the next match as it is. While one is loading or running, this does nothing."""
        self._started = self._session.stage is LOBBY

    def on_loading(self) -> None:
        """The seats now belong to those who have them. A host with no identity leaves its own as they are."""
        self._started = False
        if key := self._local.options.key:
            self._door.record_owner(self._session.seats, owner_of(key))
        for guest in self._door.guests:
            self._door.settle(guest)

    def is_agreed(self) -> bool:
        """Whether the next match should be loaded now."""
        session = self._session
        players = [member for member in session.members.values() if member.seats]
        agreed = sum(len(member.seats) for member in players) >= self._options.min_players
        again = session.match >= 0
        if again and self._options.when_empty != "play" and not players:
            agreed = False
        if self._options.ready_up or (again and self._options.rematch):
            agreed = agreed and all(member.ready for member in players)
        timed = all(guest.connection.timed for guest in self._door.guests if guest.seats)
        return timed and not self._door.awaited and (agreed or self._started)

    def next_origin(self) -> Origin:
        """A rematch has the next seed, and starts from the beginning."""
        session = self._session
        first = self._options.origin
        played = session.match + 1
        resumed = first.state is not None and not played
        profiles = (
            list(first.profiles) if resumed else [self._local.game.profile()._encode()] * session.players
        )
        for member in session.members.values():
            for seat, profile in zip(member.seats, member.profiles, strict=True):
                profiles[seat] = profile._encode()
        if resumed:
            return with_profiles(self._local.game, replace(first, settings=session.settings), tuple(profiles))
        return Origin(session.players, (first.seed + played) % (1 << 64), session.settings, tuple(profiles))
