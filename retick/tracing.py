"""A peer's trace, which docs/formats.md describes. It is made by looking, so it costs nothing when off."""

from __future__ import annotations

import json
from typing import Any

from .net.play import IN_MATCH, Player
from .rollback.engine import Engine
from .rollback.view.motion import Comparer

FORMAT, VERSION = "retick trace", 1
_CLOCK_S = 0.1
_COUNTERS = {
    "stalled_ticks": "stall",
    "substituted_inputs": "substituted",
    "checksums_compared": "checkpoint",
}
_COUNTERS |= {"desyncs": "desync", "repairs": "repair"}


class Tracer:
    def __init__(self, player: Player) -> None:
        self._player, self._clock_at = player, player.now
        header = {"format": FORMAT, "version": VERSION, "game": player.game.name, "fps": player.game.fps}
        self._lines: list[Any] = [header | {"peer": player.number}]
        self._engine: Engine | None = None
        self._counts, self._published = dict.fromkeys(_COUNTERS, 0), -1

    def _note(self, kind: str, *values: Any) -> None:
        self._lines.append([round(self._player.now, 5), kind, *values])

    def take(self) -> bytes:
        lines, self._lines = self._lines, []
        return "".join(json.dumps(line, separators=(",", ":")) + "\n" for line in lines).encode()

    def observe(self) -> None:
        player = self._player
        if player.now >= self._clock_at and (host_time := player.host_time()) is not None:
            self._clock_at = player.now + _CLOCK_S
            self._note("clock", round(host_time, 5), round(player.stats.rtt_ms, 1))
        if player.phase not in IN_MATCH:
            return
        engine = player.engine
        if engine is not self._engine:
            self._engine, self._comparer, self._rollbacks = engine, Comparer(engine.machine), engine.rollbacks
            self._ends, self._last = [engine.origin.frame] * player.players, (engine.origin.frame, b"")
            self._note("match", engine.origin.seed, engine.origin.frame, list(player.seats))
        for seat, end in enumerate(player.heard_to()):
            own = seat in player.seats
            if (end := player._streams[seat].end if own else end) > self._ends[seat]:
                self._note("sent" if own else "received", seat, self._ends[seat], end)
                self._ends[seat] = end
        self._observe_steps(engine)
        for name, kind in _COUNTERS.items():
            if (count := getattr(player.stats, name)) > self._counts[name]:
                self._note(kind, engine.frame, count - self._counts[name])
                self._counts[name] = count
        if player.published not in (-1, self._published):
            self._published = player.published
            self._note("checkpoint", player.published, 1)

    def _observe_steps(self, engine: Engine) -> None:
        frame, saved = self._last
        if engine.rollbacks > self._rollbacks:
            moved = self._comparer.distance(saved, engine.saved_at(frame)) if saved else 0.0
            self._note("rollback", engine.frame, engine.last_rollback, round(moved, 4))
        if engine.frame != frame:
            self._note("step", engine.frame, self._player.confirmed, round(1000 * engine.step_s, 4))
        self._rollbacks, self._last = engine.rollbacks, (engine.frame, engine.history.recent[-1])
