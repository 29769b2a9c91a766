"""`Peer`: the one loop that a game runs, whether it hosts, joins or plays alone."""

from __future__ import annotations

from dataclasses import replace
from typing import Generic, Self

from .net.events import MatchEnded, Phase, Reason, Stats
from .net.guest import Guest
from .net.limits import LINGER_S
from .net.play import Player
from .net.transport import Transport
from .rollback.effects import Event
from .rollback.engine import Engine
from .sim.compiler.entry import Switches
from .sim.declare import whole_number
from .sim.game import P, W
from .sim.log import Log
from .sim.origin import origin_of

_LINGER_STEP_S = 0.02


class Peer(Generic[W, P]):
    """One participant in a match. Make it with `rt.host`, `rt.join` or `rt.local`, and close it after use."""

    def __init__(self, player: Player, transport: Transport, invite: str | None) -> None:
        self._player, self._transport, self._invite = player, transport, invite
        self._closed = False
        self._placeholder: Engine | None = None

    def update(self, *pads: P) -> list[Event]:
        """Give a pad for each seat in `seats`, run the frames that are due, and return what happened.

        It never blocks, and may be called at any rate. Outside play, pads are accepted and ignored.
        """
        player, transport = self._player, self._transport
        if player.phase is Phase.PLAYING:
            if len(pads) != len(player.seats):
                raise TypeError(f"update needs {len(player.seats)} pads, one for each of this peer's seats")
            player.hold(pads)
        elif isinstance(player, Guest) and not self._closed and (failure := transport.failure()):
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
            if player.outbox:
                self._send()
        events, player.events = player.events, []
        return events

    def _send(self) -> None:
        player = self._player
        outbox, player.outbox = player.outbox, []
        for _, data, _ in outbox:
            player.stats.sent_bytes += len(data)
        self._transport.send(outbox)

    def _serve(self) -> None:
        """Take in messages and answer them, without running a frame."""
        arrived = self._transport.receive()
        now = self._transport.now()
        for key, data in arrived:
            self._player.receive(now, key, data)
        self._player.flush(now)
        if self._player.outbox:
            self._send()

    def due_in(self) -> float:
        """The seconds until `update` next has work to do."""
        return max(0.0, self._player.next_tick - self._transport.now())

    def wait(self) -> None:
        """Serve the network until the next frame is due."""
        while not self._closed and (timeout_s := self.due_in()) > 0:
            self._transport.wait(timeout_s)
            self._serve()

    def close(self) -> None:
        """Leave the match. This waits up to a second for the last messages to get through."""
        if self._closed:
            return
        self._closed = True
        self._player.leave()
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
        """Connecting, lobby, playing or ended."""
        return self._player.phase

    @property
    def running(self) -> bool:
        """True until the match has ended for this peer."""
        return self._player.phase is not Phase.ENDED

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
        return self._player.number if hasattr(self._player, "engine") else None

    @property
    def seats(self) -> tuple[int, ...]:
        """The seats that this peer plays. A guest has none until the host has answered."""
        return self._player.seats

    @property
    def _engine(self) -> Engine:
        try:
            return self._player.engine
        except AttributeError:  # not admitted yet: there must still be something to draw
            game = self._player.game
            self._placeholder = self._placeholder or Engine(game, origin_of(game, game.max_players, 0))
            return self._placeholder

    @property
    def frame(self) -> int:
        """How many frames have been played, predicted ones included."""
        ending = self._player.ending
        if ending and ending.reason is Reason.FINISHED:
            return ending.frame
        return self._engine.frame if self.number is not None else 0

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
    def view(self) -> W:
        """The read-only state to draw."""
        return self.state

    def state_at(self, frame: int) -> W:
        """A copy of any state since the start."""
        saved = self._engine.saved_at(whole_number("frame", frame, 0, self.frame))
        state: W = self._engine.machine.restore(saved)
        return state

    @property
    def log(self) -> Log[P]:
        """A copy of the confirmed inputs. `rt.run` on it gives the confirmed state."""
        return self._engine.log(self.confirmed_frame)

    @property
    def stats(self) -> Stats:
        """A copy of this peer's counters."""
        stats = replace(self._player.stats)
        if self.number is not None:
            engine = self._engine
            stats.rollbacks, stats.max_rollback = engine.rollbacks, engine.max_rollback
            stats.resimulated_frames = engine.resimulated_frames
        return stats

    def __repr__(self) -> str:
        return f"<Peer of {self._player.game.name}: {self.phase}, frame {self.frame}>"
