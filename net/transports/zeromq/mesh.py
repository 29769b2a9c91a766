"""`Mesh`: one peer's ZeroMQ transport. It has a port, calls to other peers' ports, or both."""

from __future__ import annotations

import secrets
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

import zmq
from zmq.utils import z85

from ....sim.errors import NetworkError
from ...events import Reason
from ..identity import key_of
from ..invite import Invite, host_key, new_secret, parse_address
from ..names import dialable, own_host_toward, resolve
from ..transport import HOST_KEY, PathKind
from .guest import GuestSockets
from .host import HostSockets
from .sockets import Sockets


class Mesh:
    """Every port of a match has the CURVE key of the invite's secret, so a card is just an address."""

    now = staticmethod(time.perf_counter)

    def __init__(self, invite: Invite, identity: bytes | None) -> None:
        private = identity or secrets.token_bytes(32)
        self._sockets = Sockets()
        self.key = key_of(private)
        self._invite = invite
        self._own: Invite | None = None  # the invite that leads to this peer's port
        self._port_key = z85.encode(host_key(invite.secret))
        self._call_keys = zmq.curve_public(self._port_key), z85.encode(private)
        self._port: HostSockets | None = None
        self._calls: dict[bytes, GuestSockets] = {}
        self._leads = False

    @staticmethod
    def hosting(name: str, port: int, advertise: str | None, identity: bytes | None) -> Mesh:
        mesh = Mesh(Invite(name, port, new_secret()), identity)
        try:
            mesh._port = HostSockets(mesh._sockets, name, port, mesh._port_key)
        except BaseException:
            mesh._sockets.destroy()
            raise
        shown, port = parse_address(advertise, default_port=0) if advertise else (dialable(name), 0)
        mesh._own = replace(mesh._invite, host=shown, port=port or mesh._port.port)
        mesh.lead(())
        return mesh

    @staticmethod
    def joining(invite: Invite, identity: bytes | None) -> Mesh:
        addresses = resolve(invite.host, invite.port)
        mesh = Mesh(invite, identity)
        mesh._calls[HOST_KEY] = GuestSockets(
            mesh._sockets, HOST_KEY, invite.address, addresses, mesh._call_keys
        )
        return mesh

    @property
    def invite(self) -> str:
        return str(self._invite)

    def send(self, messages: Sequence[tuple[bytes, bytes, bool]]) -> None:
        """A port learns a caller's lanes from what comes on them, so only the host prefers its port."""
        port = self._port
        for key, data, control in messages:
            call = self._calls.get(key)
            by_port = self._leads or not (call and call.address)
            if not (port and by_port and port.send(key, data, control)) and call:
                call.send(data, control)

    def receive(self) -> Sequence[tuple[bytes, bytes]]:
        arrived = self._port.receive() if self._port else []
        for call in self._calls.values():
            arrived += call.receive()
        return arrived

    def wait(self, timeout_s: float) -> None:
        self._sockets.wait(timeout_s)

    def forget(self, key: bytes) -> None:
        if self._port:
            self._port.forget(key)
        if key in self._calls:
            self._calls[key].redial()

    def listen(self) -> bytes:
        """A guest takes any free port, on the one address from which it reaches the host."""
        if not self._port:
            reached = next((call.address for call in self._calls.values() if call.address), None)
            if reached and (name := own_host_toward(reached)):
                with suppress(NetworkError, zmq.ZMQError):
                    self._port = HostSockets(self._sockets, name, 0, self._port_key)
                    self._own = replace(self._invite, host=name, port=self._port.port)
        return self._own.address.encode() if self._own else b""

    def call(self, key: bytes, card: bytes) -> None:
        shown = card.decode(errors="replace")
        if key in self._calls and self._calls[key].shown == shown:
            return
        with suppress(ValueError, NetworkError, zmq.ZMQError):
            addresses = resolve(*parse_address(shown), numeric=True)
            self.hang_up(key)
            self._calls[key] = GuestSockets(self._sockets, key, shown, addresses, self._call_keys)

    def hang_up(self, key: bytes) -> None:
        if key in self._calls:
            self._calls.pop(key).hang_up()

    def lead(self, heirs: Sequence[bytes]) -> None:
        self._leads = True
        self._invite = self._own or self._invite

    def resign(self) -> None:
        self._leads = False

    def path(self, key: bytes) -> PathKind | None:
        call = self._calls.get(key)
        return "direct" if (call and call.address) or (self._port and self._port.knows(key)) else None

    def failure(self) -> tuple[Reason, str] | None:
        return self._calls[HOST_KEY].failure() if HOST_KEY in self._calls else None

    def close(self, serve: Callable[[], float | None]) -> None:
        try:
            self._sockets.serve_until_done(serve)
        finally:
            for call in self._calls.values():
                call.stop_watching()
            self._sockets.destroy()
