"""The transport that an address, a relay or an invite asks for.

Each is imported only when it is wanted, so that local play needs neither, and ZeroMQ no extra.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from .extras import extra
from .net.limits import MAX_PEERS
from .net.transports.invite import Invite, is_udp, new_secret, parse_address, parse_relay
from .net.transports.link import Impaired, Link
from .net.transports.names import dialable
from .net.transports.transport import Transport
from .rollback.effects import Event

if TYPE_CHECKING:
    from .net.transports.quic.carrier import Carrier
    from .net.transports.quic.endpoint import Endpoint

Tell = Callable[[Event], None]


class _Default(str):
    """Tells an address that was left out from the same text that was given."""


DEFAULT_ADDRESS: str = _Default("0.0.0.0:7700")


def token_of(token: str | None) -> str | None:
    if not isinstance(token, str | None):
        raise TypeError(f"relay_token must be text, not {type(token).__name__}")
    return (token or "").strip() or None


def need_quic() -> None:
    """Raise if the extra is not installed."""
    for library in ("qh3", "spake2", "cryptography"):
        extra(library, "internet")


def _quic_sockets(host: str, port: int) -> Carrier:
    need_quic()
    from .net.transports.quic.sockets import Sockets

    return Sockets(host, port)


def _endpoint(
    carrier: Carrier, invite: Invite, identity: bytes | None, token: str | None, tell: Tell, *, own: bool
) -> Endpoint:
    from .net.transports.quic.endpoint import Endpoint
    from .net.transports.quic.invitation import Invitation
    from .net.transports.quic.keys import Keys

    return Endpoint(carrier, Keys(identity), Invitation(carrier, invite, token, tell, own=own))


@dataclass(frozen=True)
class Listening:
    """Where a host listens, and how its guests get there."""

    host: str
    port: int
    quic: bool
    advertise: str | None
    relay: tuple[str, int] | None
    token: str | None

    @staticmethod
    def of(address: str, advertise: str | None, relay: str | None, token: str | None) -> Listening:
        """It raises for arguments that are wrong."""
        host, port = parse_address(address)
        if advertise is not None and not parse_address(advertise, default_port=0)[0]:
            raise ValueError(f"advertise needs a host name or an address, not {advertise!r}")
        if relay is None:
            if token_of(token):
                raise ValueError("a relay's token goes with a relay; give its address too")
            return Listening(host, port, is_udp(address), advertise, None, None)
        if advertise is not None:
            raise ValueError("an invite through a relay holds the relay's address, so leave out advertise")
        if address.strip().lower().startswith("tcp://"):
            raise ValueError(
                f"a host with a relay listens on UDP, not on {address}; write udp://, or leave it out"
            )
        if isinstance(address, _Default):
            host, port = "", 0
        return Listening(host, port, True, None, parse_relay(relay), token_of(token))

    def capacity(self) -> tuple[int, str]:
        """How many guests the transport can hold, and why."""
        if self.quic:
            return MAX_PEERS, ""
        from .net.transports.zeromq.host import capacity

        return capacity()

    def open(self, identity: bytes | None, tell: Tell) -> Transport:
        if not self.quic:
            from .net.transports.zeromq.mesh import Mesh

            return Mesh.hosting(self.host, self.port, self.advertise, identity)
        sockets = _quic_sockets(self.host, self.port)
        endpoint = _endpoint(sockets, self._invite(sockets.port), identity, self.token, tell, own=True)
        endpoint.lead(())
        return endpoint

    def _invite(self, bound_port: int) -> Invite:
        if self.relay:
            return Invite(*self.relay, new_secret("relay"), "relay")
        host, port = parse_address(self.advertise or "", default_port=0)
        bound_host = "::" if self.host in ("", "*") else self.host  # these take IPv6 too
        return Invite(host or dialable(bound_host), port or bound_port, new_secret("udp"), "udp")


def dial(
    invite: Invite, identity: bytes | None, token: str | None, link: Link | None, timeout_s: float, tell: Tell
) -> Transport:
    """A guest's transport, which has begun to call the host."""
    if invite.kind == "zeromq":
        from .net.transports.zeromq.mesh import Mesh

        mesh = Mesh.joining(invite, identity)
        return Impaired(mesh, link) if link else mesh
    carrier = _quic_sockets("", 0)
    if link:
        from .net.transports.quic.troubled import Troubled

        carrier = Troubled(carrier, link)
    endpoint = _endpoint(carrier, invite, identity, token, tell, own=False)
    endpoint.join(timeout_s)
    return endpoint
