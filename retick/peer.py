"""`Peer`: the one loop that a game runs, whether it hosts, joins or plays alone."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, Generic, Self

from .controls import Controls
from .files import Files
from .net.events import MatchEnded, Phase, Stats
from .net.limits import LINGER_S
from .net.play import Player
from .net.transports.transport import Transport
from .net.visitor import Visitor
from .rollback.effects import Event
from .rollback.engine import Engine
from .sim.compiler.entry import Switches
from .sim.declare import whole_number
from .sim.game import P, W
from .sim.log import Log
from .sim.origin import origin_of

_LINGER_STEP_S = 0.02


class Peer(Controls, Generic[W, P]):
    """One participant in a match. Make it with `rt.host`, `rt.join` or `rt.local`, and close it after use."""

    def __init__(
        self, player: Player, transport: Transport, invite: str | None, files: Files | None = None
    ) -> None:
        self._files = files or Files({}, None)
        self._player, self._transport, self._invite = player, transport, invite
        self._closed = self._waited = self._on_tick = False
        self._drawn: W | None = None
        self._placeholder: Engine | None = None

    def update(self, *pads: P) -> list[Event]:
        """Give a pad for each seat in `seats`, run the frames that are due, and return what happened.

        It never blocks, and may be called at any rate. Outside play, pads are accepted and ignored.
        """
        player, transport = self._player, self._transport
        self._drawn, self._on_tick, self._waited = None, self._waited, False
        if player.phase is Phase.PLAYING:
            if len(pads) != len(player.seats):
                raise TypeError(f"update needs {len(player.seats)} pads, one for each of this peer's seats")
            player.hold(pads)
        elif isinstance(player, Visitor) and not self._closed and (failure := transport.failure()):
            player.unreachable(*failure)
        if not self._closed:
            now = transport.now()
            Switches.playing = True
            try:
                for key, data in transport.receive():
                    player.receive(now, key, data)
                player.update(now)
            finally:
                Switches.playing = False
            if player.outbox or player.forgotten:
                self._send()
            if player.evidence:
                self._files.report_desyncs(player)
            if self._files.busy:
                self._files.write(player)
        events, player.events = player.events, []
        return events

    def _send(self) -> None:
        player = self._player
        outbox, player.outbox = player.outbox, []
        for _, data, _ in outbox:
            player.stats.sent_bytes += len(data)
        self._transport.send(outbox)
        while player.forgotten:
            self._transport.forget(player.forgotten.pop())

    def _serve(self) -> None:
        """Take in messages and answer them, without running a frame."""
        arrived = self._transport.receive()
        now = self._transport.now()
        for key, data in arrived:
            self._player.receive(now, key, data)
        self._player.flush(now)
        if self._player.outbox:
            self._send()
        if self._files.busy:
            self._files.write(self._player)

    def due_in(self) -> float:
        """The seconds until `update` next has work to do."""
        return max(0.0, self._player.next_tick - self._transport.now())

    def wait(self) -> None:
        """Serve the network until the next frame is due."""
        self._waited = True
        while not self._closed and (timeout_s := self.due_in()) > 0:
            self._transport.wait(max(0.0, min(timeout_s, self._player.resend_at - self._transport.now())))
            self._serve()

    def close(self) -> None:
        """Leave the match. This waits up to a second for the last messages to get through."""
        if self._closed:
            return
        self._closed = True
        self._player.leave()
        self._files.write(self._player, closing=True)
        give_up = self._transport.now() + LINGER_S

        def serve() -> float | None:
            self._serve()
            return None if self._player.drained or self._transport.now() >= give_up else _LINGER_STEP_S

        self._transport.close(serve)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @property
    def phase(self) -> Phase:
        """Connecting, lobby, playing, paused or ended."""
        return self._player.phase

    @property
    def running(self) -> bool:
        """True until `update` has told of the end of the match, or this peer is closed."""
        return self._player.phase is not Phase.ENDED or bool(self._player.events and not self._closed)

    @property
    def ending(self) -> MatchEnded | None:
        """Why the match ended, once it has."""
        return self._player.ending

    @property
    def invite(self) -> str | None:
        """The text that lets a guest join. None for a local match."""
        return self._invite

    @property
    def number(self) -> int | None:
        """0 for the host, and 1, 2, … for guests in order of arrival. None until the host has answered."""
        return self._player.number

    @property
    def seats(self) -> tuple[int, ...]:
        """The seats that this peer plays. A guest has none until the host has answered."""
        return self._player.seats

    @property
    def _engine(self) -> Engine:
        try:
            return self._player.engine
        except AttributeError:  # no match has loaded yet, but there must be something to draw
            game, players = self._player.game, self._player.players
            if not self._placeholder or self._placeholder.origin.players != players:
                self._placeholder = Engine(game, origin_of(game, players, 0))
            return self._placeholder

    @property
    def frame(self) -> int:
        """The number of the present state, which may rest on predicted inputs."""
        player = self._player
        return player.finished_at or (player.engine.frame if hasattr(player, "engine") else 0)

    @property
    def confirmed_frame(self) -> int:
        """The last state that rests on final inputs alone."""
        return self._player.confirmed

    @property
    def state(self) -> W:
        """The exact present state: live and read-only."""
        state: W = self._engine.machine.state
        return state

    @property
    def profiles(self) -> tuple[Any, ...]:
        """Each seat's profile in the present state, as the step sees them."""
        return self._engine.machine.context.profiles

    @property
    def view(self) -> W:
        """The read-only state to draw: between frames, with corrections faded, as of the last `update`."""
        if self._drawn is None:
            loaded = hasattr(self._player, "engine")
            self._drawn = self._player.view(on_tick=self._on_tick) if loaded else self.state
        return self._drawn

    def state_at(self, frame: int) -> W:
        """A copy of any state since this peer joined the match."""
        saved = self._engine.saved_at(whole_number("frame", frame, self._engine.origin.frame, self.frame))
        state: W = self._engine.machine.restore(saved)
        return state

    @property
    def log(self) -> Log[P]:
        """A copy of the confirmed inputs. `rt.run` on it gives the confirmed state."""
        return self._engine.log(self.confirmed_frame)

    @property
    def stats(self) -> Stats:
        """A copy of this peer's counters."""
        stats = replace(self._player.stats, waiting_for=self._player.waiting_for)
        if engine := getattr(self._player, "engine", None):
            stats.rollbacks, stats.resimulated_frames = engine.rollbacks, engine.resimulated_frames
            stats.max_rollback, stats.last_rollback = engine.max_rollback, engine.last_rollback
            stats.step_ms = 1000 * engine.step_s
        return stats

    def __repr__(self) -> str:
        return f"<Peer of {self._player.game.name}: {self.phase}, frame {self.frame}>"
