"""What simulated players do in the lobby, and the check that a match begins only when they have agreed."""

from __future__ import annotations

from collections.abc import Collection

from ..net.events import Phase
from ..sim.bots import random_form
from ..sim.game import Game
from ..sim.numbers.rng import Random
from .plan import Plan
from .runner import Runner

_BUSY_S = 0.5  # besides two round trips
_TICKS_PER_ACTION = 5
_CHAT_GAP_S = 0.6  # keeps within the limit on chat


class Lobby:
    """Before each match everyone acts at random for a while, so that their actions cross on the way.

    They end on the planned settings and the default profiles, so the step meets no others.
    """

    def __init__(self, game: Game, plan: Plan) -> None:
        self._game = game
        self._plan = plan
        self._rng = Random(plan.seed ^ 0x10BB1)
        self._busy_s = _BUSY_S + 2 * plan.link.rtt_ms / 1000 if plan.busy_lobby else 0
        self._settings = plan.settings or game.settings()
        self._said_at: dict[int, float] = {}
        self._next_round()

    def _next_round(self) -> None:
        self.calm_at: float | None = None  # None until the round has opened
        self._forces = self._plan.busy_lobby and not self._rng.below(4)  # the host will not wait for anyone
        self._started = False
        self._readied: set[int] = set()

    def open(self, time: float, *, short_of_players: bool) -> None:
        """Everyone who is going to come is here."""
        self.calm_at = time + self._busy_s
        self._forces |= short_of_players

    def lose_a_player(self) -> None:
        """Too few are left for the next match to begin by itself."""
        self._forces = True

    def act(self, runner: Runner, time: float) -> None:
        """Let a peer do something, if it is in the lobby."""
        if self.calm_at is None or runner.peer.phase is not Phase.LOBBY:
            return
        if time >= self.calm_at:
            self._settle(runner)
        elif not self._rng.below(_TICKS_PER_ACTION):
            self._fidget(runner, time)

    def _fidget(self, runner: Runner, time: float) -> None:
        peer = runner.peer
        choice = self._rng.below(4)
        if choice == 0 and time >= self._said_at.get(runner.number, -_CHAT_GAP_S) + _CHAT_GAP_S:
            self._said_at[runner.number] = time
            peer.say("hello")
        elif choice == 1 and not self._forces:
            peer.ready(False)
            peer.set_profile(*(random_form(self._game.profile, self._rng) for _ in peer.seats))
        elif runner.hosts:
            peer.set_settings(random_form(self._game.settings, self._rng))
        else:
            self._set_ready(runner, choice == 2)

    def _set_ready(self, runner: Runner, ready: bool) -> None:
        peer = runner.peer
        if runner.number not in self._readied or self._plan.busy_lobby:
            peer.set_profile(*(self._game.profile() for _ in peer.seats))
        peer.ready(ready)
        if ready:
            self._readied.add(runner.number)

    def _settle(self, runner: Runner) -> None:
        peer = runner.peer
        if runner.hosts:
            peer.set_settings(self._settings)
        if runner.hosts and self._forces:
            self._started = True
            peer.start()
        else:
            self._set_ready(runner, True)

    def on_loading(self, host: Runner, guests: Collection[Runner]) -> list[str]:
        """The host has begun to load a match. Gives what is wrong with that, and closes the round."""
        failures = []
        if self._started:
            host.peer.start()  # a second click, which must not start the next match too
        elif self._plan.busy_lobby or host.peer._local.session.match:  # or else it does not wait for that
            players = {member.peer for member in host.peer.members if member.seats}
            for guest in guests:
                agreed = guest.number in self._readied and guest.peer.settings == self._settings
                if guest.peer.number in players and not agreed:
                    failures.append(f"a match began before peer {guest.number} was ready for its settings")
        self._next_round()
        return failures
