"""A peer's trace, which docs/formats.md describes. It is made by looking, so it costs nothing when off."""

from __future__ import annotations

import json
from typing import Any

from .net.authority.authority import Authority
from .net.events import Paused, PeerJoined, PeerLeft, Resumed
from .net.match.match import Match
from .net.node import Node
from .rollback.effects import Event
from .rollback.engine import Engine
from .rollback.view.motion import Comparer

FORMAT = "retick trace"
VERSION = 1
_CLOCK_S = 0.1
_COUNTERS = {
    "stalled_ticks": "stall",
    "substituted_inputs": "substituted",
    "checksums_compared": "checkpoint",
    "desyncs": "desync",
    "repairs": "repair",
}
_NEWS: dict[type[Event], str] = {PeerJoined: "join", PeerLeft: "leave", Paused: "pause", Resumed: "resume"}


class Tracer:
    def __init__(self, node: Node) -> None:
        local = node.local
        self._node = node
        self._local = local
        self._clock_at = local.now
        header = {"format": FORMAT, "version": VERSION, "game": local.game.name, "fps": local.game.fps}
        self._lines: list[Any] = [header | {"peer": local.session.me}]
        self._engine: Engine | None = None
        self._counts = dict.fromkeys(_COUNTERS, 0)
        self._published = -1
        self._states = 0  # that a thin client had received at the last look
        self._news: list[Any] = []  # the events of the last look, which the game may not have taken yet

    def _note(self, kind: str, *values: Any) -> None:
        self._lines.append([round(self._local.now, 5), kind, *values])

    def take(self) -> bytes:
        text = "".join(json.dumps(line, separators=(",", ":")) + "\n" for line in self._lines)
        self._lines.clear()
        return text.encode()

    def observe(self) -> None:
        local = self._local
        role = self._node.role
        if role and local.now >= self._clock_at and (host_time := role.host_time()) is not None:
            self._clock_at = local.now + _CLOCK_S
            self._note("clock", round(host_time, 5), round(local.stats.rtt_ms, 1))
        seen = self._news
        self._news = [event for event in local.events if type(event) in _NEWS]
        if not local.match or not local.session.in_match:
            return
        engine = local.match.engine
        if engine is not self._engine:
            self._enter(engine)
            seen = [event for event in self._news if isinstance(event, PeerJoined | PeerLeft)]  # the lobby's
        for event in self._news:
            if not any(event is other for other in seen):
                self._note(_NEWS[type(event)], engine.frame, event.peer)
        self._observe_inputs(local.match)
        self._observe_steps(engine)
        stats = local.stats
        if stats.states_received > self._states and local.options.states_hz and engine.game.predict:
            self._states = stats.states_received
            self._note("prediction", engine.frame, round(stats.prediction_error, 4))
        for name, kind in _COUNTERS.items():
            if (count := getattr(local.stats, name)) > self._counts[name]:
                self._note(kind, engine.frame, count - self._counts[name])
                self._counts[name] = count
        published = role.play.publisher.frame if isinstance(role, Authority) and role.play else -1
        if published not in (-1, self._published):
            self._published = published
            self._note("checkpoint", published, 1)

    def _enter(self, engine: Engine) -> None:
        origin = engine.origin
        self._engine = engine
        self._comparer = Comparer(engine.machine)
        self._rollbacks = engine.effort.rollbacks
        self._ends = [origin.frame] * origin.players
        self._last = origin.frame, b""
        self._states = self._local.stats.states_received
        # A guest of a game with secrets does not know the seed, and a trace is no place for it.
        name = self._local.session.match if engine.game.hide else origin.seed
        self._note("match", name, origin.frame, list(self._local.session.seats))

    def _observe_inputs(self, match: Match) -> None:
        """What the host has heard of a guest may be short of what it has made final for it."""
        own = self._local.session.seats
        ends = list(match.engine.final_to)
        for seat in own:
            ends[seat] = match.streams[seat].end
        for guest in self._node.role.door.guests if isinstance(self._node.role, Authority) else ():
            for seat, feed in zip(
                guest.seats, guest.attendance.feeds if guest.attendance else (), strict=False
            ):
                ends[seat] = feed.heard_to
        for seat, end in enumerate(ends):
            if end > self._ends[seat]:
                self._note("sent" if seat in own else "received", seat, self._ends[seat], end)
                self._ends[seat] = end

    def _observe_steps(self, engine: Engine) -> None:
        effort = engine.effort
        frame, saved = self._last
        if effort.rollbacks > self._rollbacks:
            again = engine.at_hand(frame) if engine.focus else engine.saved_at(frame)
            moved = self._comparer.distance(saved, again) if saved and again else 0.0
            self._note("rollback", engine.frame, effort.last_rollback, round(moved, 4))
        if engine.frame != frame:
            self._note("step", engine.frame, self._local.confirmed, round(1000 * effort.step_s, 4))
        self._rollbacks = effort.rollbacks
        self._last = engine.frame, engine.saved_at(engine.frame)
