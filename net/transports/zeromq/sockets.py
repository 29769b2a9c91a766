"""What the host's transport and a guest's have in common: a ZeroMQ context, and its sockets."""

from __future__ import annotations

import math
import secrets
import socket
import sys
import time
from collections.abc import Callable
from functools import cache
from typing import Any

import zmq

from ....sim.errors import NetworkError
from ...limits import MAX_MESSAGE_BYTES

ID_BYTES = 16  # of a routing id: its lane plus one, its program's run, and random bytes
_RUN_BYTES = 4
# Plain ints, as these are used for every message and pyzmq's enums are slow.
MORE = int(zmq.RCVMORE)
NOW = int(zmq.DONTWAIT)
NOW_AND_MORE = int(zmq.DONTWAIT | zmq.SNDMORE)
_DEAD_S = 6
_WINDOWS_TCP_MAXRT = 5


@cache
def _can_limit_retransmission() -> bool:
    """Wine lacks this socket option, and ZeroMQ drops every connection on which it fails to set it."""
    if sys.platform == "win32":
        try:
            with socket.socket() as probe:
                probe.setsockopt(socket.IPPROTO_TCP, _WINDOWS_TCP_MAXRT, _DEAD_S)
        except OSError:
            return False
    return True


def run_of(routing_id: bytes) -> bytes:
    return routing_id[1 : 1 + _RUN_BYTES]


class Sockets:
    def __init__(self) -> None:
        if not zmq.has("curve"):
            raise NetworkError("this build of ZeroMQ has no CURVE encryption; install pyzmq from its wheel")
        self.context = zmq.Context()
        self.poller = zmq.Poller()  # of every socket, for waiting
        self._run = secrets.token_bytes(_RUN_BYTES)

    def routing_id(self, lane: int) -> bytes:
        return bytes([lane + 1]) + self._run + secrets.token_bytes(ID_BYTES - 1 - _RUN_BYTES)

    def open(self, kind: int, endpoint: str, queue_messages: int) -> Any:
        made = self.context.socket(kind)
        made.linger = 0
        made.ipv6 = "[" in endpoint
        made.sndhwm = queue_messages
        made.maxmsgsize = MAX_MESSAGE_BYTES + 1024
        made.handshake_ivl = 1000 * _DEAD_S
        # TCP itself finds the dead connections. ZeroMQ's heartbeats would abort the process if one came due
        # while a queue is full, as it is at a breakpoint.
        if _can_limit_retransmission():
            made.tcp_maxrt = 1000 * _DEAD_S
        made.tcp_keepalive = 1
        made.tcp_keepalive_idle = _DEAD_S
        made.tcp_keepalive_intvl = 2
        self.poller.register(made, zmq.POLLIN)
        return made

    def wait(self, timeout_s: float) -> None:
        if timeout_s < 0.001:  # ZeroMQ waits in whole milliseconds
            time.sleep(timeout_s)
        else:
            self.poller.poll(math.floor(timeout_s * 1000))

    def serve_until_done(self, serve: Callable[[], float | None]) -> None:
        while (timeout_s := serve()) is not None:
            self.wait(timeout_s)

    def destroy(self) -> None:
        self.context.destroy(linger=100)
