"""What ZeroMQ calls an address, and what answers at one."""

from __future__ import annotations

import socket

from ..address import Address
from ..names import family_of, sockaddr_of

_ZEROMQ_SIGNATURE = b"\xff"  # the first byte that a ZeroMQ socket sends


def endpoint_of(address: Address) -> str:
    """It is numeric, because a slow lookup inside ZeroMQ would stall every socket."""
    return f"tcp://{address}"


class Probe:
    """Finds out, without blocking, whether it is ZeroMQ that answers at an address.

    A host hangs up on a wrong invite, and so does a tunnel whose far end has not started. Only the host
    greets first, and ZeroMQ does not say whether it was greeted.
    """

    def __init__(self, address: Address) -> None:
        self._socket = socket.socket(family_of(address), socket.SOCK_STREAM)
        self._socket.setblocking(False)
        self._socket.connect_ex(sockaddr_of(address))

    def finish(self) -> bool:
        """Whether it has been greeted by now."""
        with self._socket:
            try:
                return self._socket.recv(1) == _ZEROMQ_SIGNATURE
            except OSError:
                return False
