"""`Peer`: the one loop that a game runs, whether it hosts, joins or plays alone."""

from __future__ import annotations

from types import GenericAlias
from typing import TYPE_CHECKING, Any, Generic, Self

from .controls import Controls
from .files import Files
from .net.events import MatchEnded, Phase
from .net.match.replicas import Rollback
from .net.node import Node
from .net.stats import Stats
from .net.transports.invite import Invite
from .net.transports.transport import Transport
from .net.uplink.uplink import Uplink
from .rollback.effects import Event
from .rollback.engine import Engine
from .rollback.focus import checked_focus
from .sim.compiler.entry import PLAYING
from .sim.disk import FilePath
from .sim.game import F_co, P, S_co, W
from .sim.log import Log
from .sim.numbers.circle import Circle
from .sim.numbers.vec2 import Vec2
from .sim.saves.savefile import write_save
from .sim.saves.sheets import capture
from .sim.schema.declare import whole_number
from .sim.storage.records import Record

_LINGER_STEP_S = 0.02


class Peer(Controls, Generic[W, P, S_co, F_co]):
    """One participant in a match. Make it with `rt.host`, `rt.join` or `rt.local`, and close it after use."""

    def __init__(self, node: Node, transport: Transport, files: Files | None = None) -> None:
        self._node = node
        self._local = node.local
        self._transport = transport
        node.name(transport.key)
        self._files = files or Files({}, None)
        self._closed = False
        self._waited = False  # since the last update
        self._on_tick = False  # whether the last update came straight after a wait
        self._drawn: W | None = None

    if not TYPE_CHECKING:

        def __class_getitem__(cls, kinds: Any) -> Any:
            return GenericAlias(cls, kinds)  # which lets the last types be left out

    def update(self, *pads: P) -> list[Event]:
        """Give a pad for each seat in `seats`, run the frames that are due, and return what happened.

        It never blocks, and may be called at any rate. Outside play, pads are accepted and ignored.
        """
        node = self._node
        local = self._local
        transport = self._transport
        self._start_turn()
        if local.session.phase is Phase.PLAYING:
            local.pads.hold(pads)
        elif isinstance(node.role, Uplink) and not self._closed and (failure := transport.failure()):
            node.role.unreachable(*failure)
        if not self._closed:
            now = transport.now()
            token = PLAYING.set(True)
            try:
                for key, data in transport.receive():
                    node.receive(now, key, data)
                node.update(now)
            finally:
                PLAYING.reset(token)
            if local.outbox or local.forgotten or local.orders:
                self._send()
            if local.desyncs:
                self._files.report_desyncs(local)
            if self._files.busy:
                self._files.write(node)
            local.returned_at = transport.now()
        return local.take_events() if local.events else []

    def _start_turn(self) -> None:
        self._drawn = None
        self._on_tick = self._waited
        self._waited = False

    def _send(self) -> None:
        local = self._local
        while local.orders:
            local.orders.pop(0)(self._transport)
        for message in local.outbox:
            local.stats.sent_bytes += len(message[1])
        self._transport.send(local.outbox)
        local.outbox.clear()
        while local.forgotten:
            self._transport.forget(local.forgotten.pop())

    def _serve(self) -> None:
        """Take in messages and answer them, without running a frame."""
        arrived = self._transport.receive()
        now = self._transport.now()
        for key, data in arrived:
            self._node.receive(now, key, data)
        self._node.flush(now)
        if self._local.outbox or self._local.forgotten or self._local.orders:
            self._send()
        if self._files.busy:
            self._files.write(self._node)

    def due_in(self) -> float:
        """The seconds until `update` next has work to do."""
        return max(0.0, self._local.next_tick - self._transport.now())

    def wait(self) -> None:
        """Serve the network until the next frame is due."""
        self._waited = True
        while not self._closed and (timeout_s := self.due_in()) > 0:
            self._transport.wait(max(0.0, min(timeout_s, self._local.resend_at - self._transport.now())))
            self._serve()

    def close(self) -> None:
        """Leave the match. This waits up to a second for the last messages to get through.

        After a finished match, a host gives a spectator that still answers up to five. With `migrate=True`
        a host hands the match to an heir.
        """
        role = self._node.role
        if self._closed or not role:
            return
        self._closed = True
        role.leave()
        self._files.write(self._node, closing=True)
        began = self._transport.now()

        def serve() -> float | None:
            self._serve()
            now = self._transport.now()
            return _LINGER_STEP_S if now - began < self._node.linger_s(now) else None

        self._transport.close(serve)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @property
    def phase(self) -> Phase:
        """Connecting, lobby, playing, paused or ended."""
        return self._local.session.phase

    @property
    def running(self) -> bool:
        """True until `update` has told of the end of the match, or this peer is closed."""
        return self.phase is not Phase.ENDED or bool(self._local.events and not self._closed)

    @property
    def ending(self) -> MatchEnded | None:
        """Why the match ended, once it has."""
        return self._local.session.ending

    @property
    def invite(self) -> str | None:
        """The text that lets a guest join. None for a local match."""
        return self._transport.invite

    @property
    def code(self) -> str | None:
        """The room code, for a game that knows its relay: `7KQ4-M9XA-2TDC`. None without a relay."""
        invite = Invite.parse(self.invite) if self.invite else None
        return invite.code if invite and invite.kind == "relay" else None

    @property
    def number(self) -> int | None:
        """0 for the first host, and 1, 2, … for guests in order of arrival. None until it is admitted."""
        return self._local.session.me

    @property
    def host(self) -> int:
        """The host's number. It is 0 unless the match has migrated."""
        return self._local.session.host

    @property
    def seats(self) -> tuple[int, ...]:
        """The seats that this peer plays. A guest has none until the host has answered."""
        return self._local.session.seats

    @property
    def _engine(self) -> Engine:
        return self._local.engine()

    @property
    def frame(self) -> int:
        """The number of the present state, which may rest on predicted inputs."""
        replica = self._local.replica
        return (replica.finished_at or replica.engine.frame) if replica else 0

    @property
    def confirmed_frame(self) -> int:
        """The last state that rests on final inputs alone."""
        return self._local.confirmed

    @property
    def state(self) -> W:
        """The exact present state: live and read-only."""
        state: W = self._engine.state
        return state

    @property
    def settings(self) -> S_co:
        """The lobby's settings. A match keeps those that it began with."""
        settings: S_co = self._local.game.settings._decode(self._local.session.settings)
        return settings

    @property
    def profiles(self) -> tuple[F_co, ...]:
        """Each seat's profile in the present state, as the step sees them."""
        return self._engine.machine.context.profiles

    @property
    def view(self) -> W:
        """The read-only state to draw: between frames, with corrections faded, as of the last `update`."""
        if self._drawn is None:
            self._drawn = self._draw()
        return self._drawn

    @property
    def focus(self) -> Circle[Vec2] | None:
        """What predicted runs of the step get as `ctx.focus`. None, the default, predicts everything.

        Set it as often as the camera moves: `peer.focus = rt.Circle(my_place, 400)`.
        """
        return self._local.focus

    @focus.setter
    def focus(self, focus: Circle[Vec2] | None) -> None:
        self._local.set_focus(checked_focus(focus))

    def _draw(self) -> Any:
        local = self._local
        if local.match:
            return local.match.view(local.now, on_tick=self._on_tick)
        return local.replica.view(local.now) if local.replica else self.state

    def row_id(self, row: Record | int) -> int:
        """A number for a row of `view` or `state`, or for its handle, that a rollback keeps.

        Bind sprites to it. No other row of this match has it, and it means nothing to another peer.

        Examples:
            >>> sprites = {peer.row_id(runner): "a sprite" for runner in peer.view.runners}
        """
        return self._engine.row_id(row)

    def state_at(self, frame: int) -> W:
        """A copy of any state since this peer joined the match."""
        saved = self._engine.saved_at(whole_number("frame", frame, self._engine.origin.frame, self.frame))
        state: W = self._engine.machine.restore(saved)
        return state

    @property
    def log(self) -> Log[P]:
        """A copy of the confirmed inputs. `rt.run` on it gives the confirmed state."""
        return self._engine.log(self.confirmed_frame)

    def save(self, path: FilePath, *, overwrite: bool = False) -> None:
        """Write the confirmed state, and whose seat is whose, for `resume=`: whole, or not at all.

        A guest that knows of a desync writes the last state on which it agreed with the host.

        Examples:
            >>> peer.save("evening.save", overwrite=True)
            >>> rt.local(game, resume="evening.save").close()
        """
        replica = self._local.replica
        if replica is None:
            raise ValueError("this peer has not loaded a match yet, so it has no state to save")
        if self._local.game.hide and not isinstance(replica, Rollback):
            raise ValueError("a guest of a game with secrets lacks some of the state; save on the host")
        self._files.refuse_own(path)
        frame = replica.confirmed
        if isinstance(replica, Rollback) and replica.verifier and replica.verifier.differs:
            frame = max(replica.verifier.agreed, replica.engine.origin.frame)
        saved = replica.engine.saved_at(frame)
        write_save(path, capture(replica.engine.machine, frame, saved, self._local.session.owners), overwrite)

    @property
    def stats(self) -> Stats:
        """A copy of this peer's counters."""
        stats = self._node.stats()
        paths = {self._transport.path(key) for key in self._node.remote_keys()}
        if "relayed" in paths:
            stats.path = "relayed"
        elif "direct" in paths:
            stats.path = "direct"
        return stats

    def __repr__(self) -> str:
        return f"<Peer of {self._local.game.name}: {self.phase}, frame {self.frame}>"
