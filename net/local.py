"""`Local`: all that a peer has whether it is the host or a guest, and keeps if that changes."""

from __future__ import annotations

import logging
import math
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from ..rollback.diagnose.desyncs import Diagnosis, Evidence
from ..rollback.effects import Event
from ..rollback.engine import Engine
from ..sim.codec import Malformed
from ..sim.game import Game
from ..sim.numbers.circle import Circle
from ..sim.numbers.vec2 import Vec2
from ..sim.origin import Origin, origin_of
from .connection.connection import Outgoing
from .events import Desynced, Reason
from .match.match import Match
from .match.outstanding import Outstanding
from .match.pads import Pads
from .match.replicas import Replica, Rollback
from .match.snapshots import Snapshots
from .options import Options
from .session.session import Session
from .session.stages import ENDED, Return, Stop
from .stats import Stats
from .succession.standing import Standing
from .transports.transport import Transport

log = logging.getLogger("retick")
_LOGGED_FAULTS = 20


class Desync(NamedTuple):
    evidence: Evidence
    diagnosis: Diagnosis
    event: Desynced


class Local:
    def __init__(self, game: Game, options: Options, now: float) -> None:
        self.game = game
        self.options = options
        self.key = b""  # what other peers call this one
        self.now = now
        self.returned_at = now  # when the last update returned to the game
        self.stats = Stats()
        # What the parts leave for the peer's owner, who empties these lists in place.
        self.events: list[Event] = []
        self.outbox: list[Outgoing] = []
        self.forgotten: list[bytes] = []  # keys that the transport may let go of
        self.orders: list[Callable[[Transport], object]] = []  # to carry out before the outbox is sent
        self.desyncs: list[Desync] = []  # to be saved as reports
        # When the parts next have work.
        self.next_tick = now
        self.resend_at = math.inf
        # The parts that every peer has.
        self.session = Session(game, self.events)
        self.pads = Pads(game, options, now)
        self.match: Match | None = None
        self.replica: Replica | None = None  # of the last match that was loaded
        self.standing: Standing | None = None  # in a match that can migrate
        self._placeholder: Engine | None = None
        # What the game has said.
        self.profiles = options.profiles
        self.ready_for: int | None = None  # the version of the session that it has said it is ready for
        self.has_loaded = False
        self.focus: Circle[Vec2] | None = None
        self.corruptions: deque[int] = deque()  # frames to damage on purpose, in order

    @property
    def is_ready(self) -> bool:
        return self.ready_for == self.session.version

    @property
    def confirmed(self) -> int:
        return self.replica.confirmed if self.replica else 0

    def set_focus(self, focus: Circle[Vec2] | None) -> None:
        self.focus = focus
        if self.replica:
            self.replica.engine.focus = focus

    def take_events(self) -> list[Event]:
        events = self.events.copy()
        self.events.clear()
        return events

    def engine(self) -> Engine:
        """The replica's. Before any match has loaded there must still be something to draw."""
        if self.replica:
            return self.replica.engine
        session = self.session
        is_guess = session.me is None
        placeholder = self._placeholder
        is_outdated = placeholder and not is_guess and placeholder.origin.players != session.players
        if not placeholder or (is_outdated and not session.dropping_in):
            placeholder = self._placeholder = self._guess() if is_guess else self._stand_in(session.players)
        return placeholder

    def _stand_in(self, players: int) -> Engine:
        return Engine(self.game, origin_of(self.game, players, 0))

    def _guess(self) -> Engine:
        """The host has not said how many seats there are, so take the most that `setup` is ready for."""
        for players in range(self.session.players, 1, -1):
            with suppress(Exception):  # a real fault of `setup` raises once the number is known
                return self._stand_in(players)
        return self._stand_in(1)

    def prepare(self, origin: Origin, *, foreign: bool = False) -> Replica:
        """Make the replica for a match, unless the one at hand is at that origin and unused."""
        before = self.replica
        if (
            before
            and not foreign
            and before.engine.origin == origin
            and before.engine.frontier == origin.frame
        ):
            return before
        options = self.options
        set_up = not before and not self._placeholder  # a loaded state needs no second run of `setup`
        engine = Engine(
            self.game, origin, options.history_bytes, timer=options.timer, foreign=foreign, set_up=set_up
        )
        engine.focus = self.focus
        self._placeholder = None
        if before:
            engine.continue_from(before.engine)
        if options.states_hz:
            earlier = before if isinstance(before, Snapshots) else None
            self.replica = Snapshots(engine, self.session.seats, options.view_delay_s, self.stats, earlier)
        else:
            self.replica = Rollback(engine, self.session.seats)
        return self.replica

    def open_match(self, replica: Replica, end: int) -> Match:
        self.match = Match(self.session, replica, end, self.pads, self.stats, self.events)
        return self.match

    def note_loading(self) -> None:
        """The session has taken the number of the match that was just opened."""
        if self.standing and self.match:
            fresh = Outstanding(self.game._coded, self.pads, self.match.engine.frame)
            self.standing.open(self.match, self.session.match, fresh)

    def drop_match(self) -> None:
        self.match = None
        self._play_last_effects()
        if isinstance(self.replica, Rollback) and self.replica.verifier:
            self.replica.verifier.abandon()

    def _play_last_effects(self) -> None:
        if isinstance(self.replica, Snapshots):
            self.events += self.replica.close()

    def finish_match(self, *, rematch: bool, cause: str = "") -> None:
        """The last state is agreed. Go back to the lobby, or stop."""
        assert self.match
        end = self.match.replica.finished_at = self.match.end
        text = f"the match finished on frame {end}{cause}"
        if rematch:
            self._play_last_effects()
            self.session.apply(Return(self.confirmed, text))
            self.drop_match()
        else:
            self.stop(Reason.FINISHED, text)

    def stop(self, reason: Reason, text: str) -> None:
        if self.session.stage is not ENDED:
            if isinstance(self.replica, Rollback) and self.replica.verifier:
                self.replica.verifier.finish_explaining()  # so that the match's end is the last event
            self._play_last_effects()
            self.session.apply(Stop(reason, text, self.confirmed))
            self.drop_match()

    def report(self, error: Malformed) -> None:
        """Count a message that has been dropped. A remote peer's faults never raise into the game."""
        self.stats.malformed_messages += 1
        if self.stats.malformed_messages <= _LOGGED_FAULTS:
            log.info("dropped a message: %s", error)
